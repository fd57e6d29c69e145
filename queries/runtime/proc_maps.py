"""Memory maps as text: /proc/PID/maps and smaps, which crash logs copy, and gdb's `info proc mappings`."""

import os
import re
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.core.failures import Failure, Reason
from cidx.queries.runtime.address_space import AddressSpace, MappedFile, Mapping
from cidx.store.connection import StrPath, escape_non_utf8

_HEX = "[0-9a-f]{1,16}"
_PERMISSIONS = "(?P<permissions>[-r][-w][-x][-ps])"
_PATH = r"(?:\s+(?P<path>.*))?"
_LINE_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<start>{_HEX})-(?P<end>{_HEX})\s+{_PERMISSIONS}\s+(?P<offset>{_HEX})\s+{_HEX}:{_HEX}\s+\d+{_PATH}",
        rf"0x(?P<start>{_HEX})\s+0x(?P<end>{_HEX})\s+0x{_HEX}\s+(?:0x)?(?P<offset>{_HEX})(?:\s+{_PERMISSIONS})?{_PATH}",
    )
]
_STARTS_AS_MAPPING = re.compile(r"\W*[0-9a-f]{4,}-[0-9a-f]{4,}\b", re.IGNORECASE)


class MapEntry(NamedTuple):
    start: int
    end: int
    file_offset: int
    path: str  # a file, a name such as [heap], or empty
    is_writable: bool
    is_executable: bool = False  # also False if the map shows no permissions


def parse_map_entry(line: str) -> MapEntry | None:
    line = line.strip()
    for pattern in _LINE_PATTERNS:
        if match := pattern.fullmatch(line):
            start, end, offset = (int(match[name], 16) for name in ("start", "end", "offset"))
            if start <= end:
                permissions = (match["permissions"] or "").lower()
                return MapEntry(
                    start, end, offset, match["path"] or "", "w" in permissions, "x" in permissions
                )
    return None


class MapReader:
    """Adds the entries of a memory map to an address space, one at a time."""

    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._file: MappedFile | None = None
        self._last: MapEntry | None = None

    def add(self, entry: MapEntry) -> None:
        last, self._last = self._last, entry
        if last and last.path and last.is_writable and not entry.path and last.end == entry.start:
            # Zero-filled data extends past its file's last page.
            entry = entry._replace(
                path=last.path, file_offset=last.file_offset + last.end - last.start, is_executable=False
            )
        if not entry.path or entry.path.startswith("["):
            message = f"in {escape_non_utf8(entry.path) or 'anonymous memory'}, which no file backs"
            self._space.add(
                Mapping(entry.start, entry.end, entry.start, False, Failure(Reason.ANONYMOUS_MEMORY, message))
            )
            return
        # In a small file from lld, several mappings start at offset 0.
        if self._file is None or self._file.path != entry.path:
            self._file = MappedFile(entry.path, None if entry.file_offset else entry.start)
        if entry.is_executable:
            self._file.add_code_range(entry.start, entry.end, entry.file_offset)
        self._space.add(
            Mapping(entry.start, entry.end, entry.start - entry.file_offset, True, file=self._file)
        )


def read_maps(path: StrPath, space: AddressSpace) -> None:
    reader, entry_count = MapReader(space), 0
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as lines:
            for line_number, line in enumerate(lines, 1):
                if entry := parse_map_entry(line):
                    reader.add(entry)
                    entry_count += 1
                elif _STARTS_AS_MAPPING.match(line):
                    raise BadInput(
                        f"{os.fspath(path)}: line {line_number} is not START-END PERMISSIONS OFFSET DEVICE INODE PATH"
                    )
    except OSError as error:
        raise BadInput(f"{os.fspath(path)}: {error.strerror}") from error
    if not entry_count:
        raise BadInput(f"{os.fspath(path)}: no mappings; it should be a copy of /proc/PID/maps, in UTF-8")
