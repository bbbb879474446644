"""A monitor's past, played again: for learned limits, backfills and backtests."""
