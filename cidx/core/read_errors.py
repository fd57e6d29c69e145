"""Errors that readers raise, and the reasons that are shown for them."""

import struct

from cidx.core.errors import BadInput

# What a reader raises when it follows a damaged size, offset or index.
PARSE_ERRORS = (struct.error, ValueError, LookupError, OverflowError)

# The messages of these exceptions describe Python's objects, or are empty.
_REASONS = (
    (LookupError, "an index or offset in one of its tables is out of range"),
    (OverflowError, "a size or address in it is too large"),
    (ValueError, "a field in it has a value that its format does not allow"),
)


# These are not in a compiled module: once Dask is imported, only an exception with a __dict__ can be pickled.
class DwarfFormatError(ValueError):
    """The data violates a rule of the DWARF format."""


class UnsupportedDwarfEncoding(DwarfFormatError):
    """An encoding that the DWARF reader does not implement. Data that does not depend on it is still valid."""


class GoTableError(ValueError):
    """The data violates a rule of Go's function table."""


class UnsupportedEncoding(BadInput):
    """The input may be valid, but uses an encoding that cidx does not implement."""


def describe_read_error(error: Exception) -> str:
    """Return why reading failed, in terms of the input. The result is never empty."""
    if isinstance(error, OSError):
        return error.strerror or "the operating system could not read it"
    if isinstance(error, BadInput | DwarfFormatError | GoTableError) and str(error):
        return str(error)
    reasons = (reason for error_type, reason in _REASONS if isinstance(error, error_type))
    return next(reasons, "a header or table in it ends before its last field")


def get_problem_kind(error: Exception) -> str:
    """Return the value of `problems.kind` for a part of an object that raised `error`."""
    return "unsupported" if isinstance(error, UnsupportedEncoding) else "damaged"
