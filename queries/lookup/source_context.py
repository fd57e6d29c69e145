"""The source lines around the position of a frame or an instruction."""

from functools import lru_cache
from typing import NamedTuple

from cidx.core.errors import BadRequest
from cidx.queries.base.records import Frame, Location
from cidx.queries.base.session import SessionPool
from cidx.queries.lookup.source_files import SourceReader, decode_source_line

_CACHED_FILE_COUNT = 256


class SourceLine(NamedTuple):
    line: int
    text: str


class SourceFrame(NamedTuple):
    """A `Frame` with the lines around its position. `source` is empty if they are unavailable."""

    function: str | None
    file: str | None
    line: int | None
    column: int | None
    source: tuple[SourceLine, ...]


class SourceViewer:
    """Reads `context` lines on each side of a source line. Why a file is missing or stale is sent as a notice."""

    def __init__(self, pool: SessionPool, reader: SourceReader, context: int) -> None:
        if context < 0:
            raise BadRequest(f"context must be 0 or more lines, not {context}")
        self._pool, self._reader, self._context = pool, reader, context
        self._read_file = lru_cache(_CACHED_FILE_COUNT)(self._read_uncached_file)

    def _read_uncached_file(self, object_id: int, file: str) -> list[bytes]:
        with self._pool.acquire_session() as session:
            lines, warning = self._reader.read_source(session, object_id, file)
            if warning:
                session.notify_once(warning)
        return lines

    def read_lines(self, object_id: int, file: str | None, line: int | None) -> tuple[SourceLine, ...]:
        """Return the lines around `line` of `file`, a path in the debug information of object `object_id`."""
        if not file or not line:
            return ()
        lines = self._read_file(object_id, file)
        if line > len(lines):
            if lines:
                with self._pool.acquire_session() as session:
                    session.notify_once(f"{self._reader.locate_file(file)} has no line {line}")
            return ()
        numbers = range(max(line - self._context, 1), min(line + self._context, len(lines)) + 1)
        return tuple(SourceLine(number, decode_source_line(lines[number - 1])) for number in numbers)

    def read_frames(
        self, location: Location, frames: tuple[Frame, ...] | None = None
    ) -> tuple[SourceFrame, ...]:
        """Return the frames of `location`, or the `frames` of one of its alternatives, with their source lines."""
        return tuple(
            SourceFrame(*frame, self.read_lines(location.object_id, frame.file, frame.line))
            for frame in (location.frames if frames is None else frames)
        )
