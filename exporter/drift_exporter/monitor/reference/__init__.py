"""A reference is what a monitor compares each window with."""
