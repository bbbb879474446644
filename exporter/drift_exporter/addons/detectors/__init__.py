"""Change detectors on the reviews, in order of arrival."""
