"""The exception hierarchy."""


class CidxError(Exception):
    """The base of every error that cidx raises intentionally."""


class BadInput(CidxError):
    """An input file is missing, is damaged, or exceeds a limit."""


class BadRequest(CidxError):
    """An operand or an option is invalid."""


class UnknownObject(BadRequest):
    """No indexed object has the given name."""


class AmbiguousObject(BadRequest):
    """Several objects match where exactly one is required."""


class DecoderUnavailable(CidxError):
    """No decoder for the architecture is available. The message names a package to install, if any."""


class UnusableIndex(CidxError):
    """The database cannot be opened, read or written. `problem` is the message without `option_advice`."""

    def __init__(self, problem: str, option_advice: str | None = None) -> None:
        super().__init__(f"{problem}; {option_advice}" if option_advice else problem)
        self.problem = problem


class NotAnIndex(UnusableIndex):
    """The file is missing, or is not a cidx index."""


class WrongFormat(UnusableIndex):
    """The index comes from an older or a newer cidx."""


class IndexBusy(UnusableIndex):
    """Another process is writing to the index."""
