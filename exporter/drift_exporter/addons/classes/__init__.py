"""A classifier's precision and recall, overall and for each class."""
