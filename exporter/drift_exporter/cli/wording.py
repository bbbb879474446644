"""Failures of the operating system are put into words."""


def system_failure(error: OSError) -> str:
    """Return what went wrong, and with which file."""
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}"
