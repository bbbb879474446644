"""These modules lay a report out as text, JSON or HTML."""
