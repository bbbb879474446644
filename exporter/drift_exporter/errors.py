"""People are told about these failures. A message names the cause and holds no secret, row or id."""

import errno

TOO_LITTLE_MEMORY = "there is too little memory; raise the limit on this process, or free some"
# The loader, the interpreter and the drivers have no class for it, only these words.
_SIGNS_OF_NO_MEMORY = {
    "ImportError": ("failed to map segment", "cannot map zero-fill", "allocate memory", "bad_alloc"),
    "RuntimeError": ("can't start new thread", "can't allocate"),
    "DatabaseError": ("out of memory for query result", "cannot allocate memory for"),
    "SSLError": ("malloc failure",),
    "OutOfMemoryException": ("allocation failure", "bad allocation"),
    "MemoryError": ("",),
}


class DriftError(Exception):
    """Something failed at run time, as when a database does not answer."""

    exit_code = 1


class InputError(DriftError):
    """The usage, config or input is wrong, so trying again will not help."""

    exit_code = 2


def lacks_memory(error: BaseException | None) -> bool:
    """The error, or one that led to it, says that this process could get no more memory."""
    if error is None:
        return False
    signs = (sign for kind in type(error).__mro__ for sign in _SIGNS_OF_NO_MEMORY.get(kind.__name__, ()))
    return (
        getattr(error, "errno", None) == errno.ENOMEM
        or any(sign in str(error).lower() for sign in signs)
        or lacks_memory(error.__cause__ or error.__context__)
    )
