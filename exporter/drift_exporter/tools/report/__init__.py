"""What only the `report` and `compare` commands need: past windows, text and JSON."""
