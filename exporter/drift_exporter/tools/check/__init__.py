"""What `check` says of a monitor."""
