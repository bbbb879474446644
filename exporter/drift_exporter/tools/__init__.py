"""The work of every command but `serve` and `metrics`. The exporter runs without these."""
