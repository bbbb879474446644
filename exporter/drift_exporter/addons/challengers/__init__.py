"""Another model's answer, held against an output."""
