"""A monitor's past is played again for learned limits, backfills and backtests."""
