"""People are told about these failures. A message names the cause and holds no secret, row or id."""


class DriftError(Exception):
    """Something failed at run time, as when a database does not answer."""

    exit_code = 1


class InputError(DriftError):
    """The usage, config or input is wrong, so trying again will not help."""

    exit_code = 2
