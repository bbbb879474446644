"""The failures that people are told about. A message names the cause and holds no secret, row or id."""


class DriftError(Exception):
    """A failure at run time, such as a database that does not answer."""

    exit_code = 1


class InputError(DriftError):
    """Wrong usage, config or input: trying again will not help."""

    exit_code = 2
