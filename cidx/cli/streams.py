"""Standard streams: handling of closed descriptors, and incremental input for commands that act as filters."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn

_READ_SIZE = 4 << 20


class _ClosedStream(io.FileIO):
    """A stream whose every read and write raises an OSError that contains the stream's name."""

    def _raise_closed(self, *arguments: Any) -> NoReturn:
        raise OSError(errno.EBADF, "it is closed", self.name)

    read = readall = readinto = write = _raise_closed


def _open_closed_stream(name: str, mode: str) -> _ClosedStream:
    # Open for the opposite direction, so that direct use of the descriptor fails too.
    stream = _ClosedStream(os.open(os.devnull, os.O_WRONLY if mode == "r" else os.O_RDONLY), mode)
    stream.name = name
    return stream


def replace_closed_streams() -> None:
    """Replace the standard streams that Python set to None, so that no other file takes their descriptors."""
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BufferedReader(_open_closed_stream("standard input", "r")))
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(_open_closed_stream("standard output", "w")))
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", errors="backslashreplace")  # noqa: SIM115


def close_failed_output() -> None:
    """Flush standard output, or close it if that fails, so that the interpreter does not fail again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def iter_available_lines(stream: io.BufferedReader) -> Iterator[bytes]:
    """Yield all of `stream` in chunks of the complete lines read so far. The last line may lack a newline."""
    partial_chunks: list[bytes] = []
    while data := stream.read1(_READ_SIZE):
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            yield b"".join([*partial_chunks, lines, newline])
            partial_chunks.clear()
        partial_chunks.append(rest)
    if last_line := b"".join(partial_chunks):
        yield last_line
