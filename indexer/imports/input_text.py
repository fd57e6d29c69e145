"""Read a user's input text file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cidx.core.errors import BadInput


def read_text(path: str) -> str:
    """Read the UTF-8 file at `path`, or standard input if `path` is `-`."""
    try:
        with open(
            sys.stdin.fileno() if path == "-" else path, encoding="utf-8-sig", closefd=path != "-"
        ) as file:
            text = file.read()
    except OSError as error:
        raise BadInput(error.strerror) from error
    except UnicodeDecodeError as error:
        raise BadInput("not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise BadInput("not UTF-8 text, as it contains NUL bytes; save it as UTF-8")
    return text


@contextmanager
def prefix_input_errors(name: str) -> Iterator[None]:
    """Prefix the message of a BadInput raised in the context with the input's `name`."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{'standard input' if name == '-' else name}: {error}") from error
