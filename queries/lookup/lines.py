"""Resolving a source line to its address ranges."""

import posixpath
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from cidx.core.addresses import to_unsigned
from cidx.core.enums import BAND_LINES
from cidx.core.failures import Reason
from cidx.core.packed_rows import COMMA, parse_number_rows
from cidx.queries.base.records import LineRange, Miss
from cidx.queries.base.selection import is_glob, to_sqlite_glob
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.range_queries import find_covering_symbols
from cidx.queries.lookup.suggestions import suggest_files

# A compiler's message adds a column and a colon.
_OPERAND = re.compile(r"(.+?):\s*(\d{1,10})(?:\s*-\s*(\d{1,10})|:\d+)?:?")
_FILES = (
    "SELECT id, path FROM files WHERE name {} :name AND +object_id IN (SELECT value FROM json_each(:ids))"
)
# The ranges in the lines' cells that may belong to those lines, or have overridden a row that does.
_IN_CELLS = f"""
FROM json_each(:files) j CROSS JOIN files f ON f.id = j.value
CROSS JOIN line_index c ON c.object_id = f.object_id AND c.file_id = f.id
  AND c.first_line BETWEEN :first - {BAND_LINES - 1} AND :last
CROSS JOIN {{table}} l ON l.object_id = f.object_id AND l.address BETWEEN c.first_address AND c.last_address
  AND (l.line BETWEEN :first AND :last
    OR l.earlier IS NOT NULL AND (:first != :last OR instr(hex(l.earlier), :mark)))
"""
_COLUMNS = "SELECT l.object_id, f.id, l.address, l.size, l.scope_id, l.file_id, l.line, l.earlier"
_CANDIDATES = f"""
{_COLUMNS}, NULL {_IN_CELLS.format(table="_lines")} UNION ALL
{_COLUMNS}, 'folded' {_IN_CELLS.format(table="_folded_lines")}
"""
_NEXT_BANDS = f"""
SELECT DISTINCT c.first_line FROM json_each(:files) j CROSS JOIN files f ON f.id = j.value
CROSS JOIN _line_cells c ON c.object_id = f.object_id AND c.file_id = f.id AND c.first_line > :line - {BAND_LINES}
ORDER BY 1
"""


def _normalize_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _has_path_suffix(path: str, suffix: str) -> bool:
    """Return whether `path` ends with the whole components of `suffix`.

    An absolute `suffix` also matches a relative `path` that it ends with.
    """
    if is_glob(suffix) and path != suffix:
        from fnmatch import fnmatchcase

        return fnmatchcase(f"/{path}", f"*/{suffix.lstrip('/')}") or f"/{path}".endswith(f"/{suffix}")
    if suffix.startswith("/"):
        return path == suffix or (
            not path.startswith("/") and suffix.endswith(f"/{re.sub(r'^([.][.]/)+', '', path)}")
        )
    return f"/{path}".endswith(f"/{re.sub(r'^([.][.]/)+', '', suffix)}")


def find_files(session: Session, ids: list[int], suffix: str) -> dict[int, str]:
    suffix = _normalize_path(suffix)
    parameters = {"ids": format_json_array(ids), "name": posixpath.basename(suffix)}
    rows = session.fetch_rows(_FILES.format("="), parameters)
    if not rows and is_glob(parameters["name"]):
        rows = session.fetch_rows(
            _FILES.format("GLOB"), parameters | {"name": to_sqlite_glob(parameters["name"])}
        )
    return {file_id: path for file_id, path in rows if _has_path_suffix(_normalize_path(path), suffix)}


def _query_ranges(session: Session, files: Iterable[int], first: int, last: int) -> list[tuple[Any, ...]]:
    """Return (object, file, line, address, size, scope, alternative kind) for the lines `first` to `last`."""
    parameters = {
        "files": format_json_array(files),
        "first": first,
        "last": last,
        "mark": f"{COMMA}{first}{COMMA}",
    }
    ranges = set()
    for object_id, file_id, address, size, scope_id, *position, earlier, kind in session.fetch_rows(
        _CANDIDATES, parameters
    ):
        own_file, own_line = position
        lines = {
            line: "earlier"
            for distance, line, _ in parse_number_rows(earlier)
            if own_file + distance == file_id
        }
        if own_file == file_id and own_line:
            lines[own_line] = kind
        for line, alternative in lines.items():
            if max(first, 1) <= line <= last:
                ranges.add((object_id, file_id, line, address, size, scope_id, alternative))
    return sorted(ranges, key=lambda row: (*row[:5], row[5] or 0, row[6] or ""))


def _find_next_line(session: Session, files: Iterable[int], line: int) -> int | None:
    for band in session.fetch_column(_NEXT_BANDS, {"files": format_json_array(files), "line": line}):
        if rows := _query_ranges(session, files, max(band, line), band + BAND_LINES - 1):
            return int(min(row[2] for row in rows))
    return None


def find_line_ranges(session: Session, ids: list[int], text: str) -> list[LineRange | Miss]:
    match = _OPERAND.fullmatch(text)
    if not match or int(match[3] or match[2]) < int(match[2]):
        return [Miss(text, "not of the form FILE:LINE or FILE:FIRST-LAST", Reason.INVALID_OPERAND)]
    files = find_files(session, ids, match[1])
    if not files:
        message = f"no indexed code comes from a file named {match[1]}{suggest_files(session, ids, match[1])}"
        return [Miss(text, message, Reason.UNKNOWN_NAME)]
    last = int(match[3] or match[2])
    rows = _query_ranges(session, files, int(match[2]), last)
    if not rows:
        next_line = _find_next_line(session, files, last + 1)
        return [
            Miss(
                text,
                f"no code there{f'; the next line with code is {next_line}' if next_line else ''}",
                Reason.NO_CODE,
            )
        ]
    session.frames.load([row[5] for row in rows], [])
    records: list[LineRange | Miss] = []
    for object_id, group in groupby(rows, lambda row: row[0]):
        records += _make_records(session, object_id, _merge_adjacent_ranges(list(group)), files)
    return records


def _merge_adjacent_ranges(rows: list[Any]) -> list[list[Any]]:
    """Merge the `rows` that are adjacent and differ only in their source columns."""
    merged: list[list[Any]] = []
    open_ends: dict[tuple[Any, ...], list[Any]] = {}
    for _, file_id, line, address, size, scope_id, alternative in rows:
        current = open_ends.pop((file_id, line, scope_id, alternative, address), None)
        if current is None:
            current = [file_id, line, address, 0, scope_id, alternative]
            merged.append(current)
        current[3] = address + size
        open_ends[file_id, line, scope_id, alternative, address + size] = current
    return merged


def _make_records(
    session: Session, object_id: int, ranges: list[list[Any]], files: dict[int, str]
) -> list[LineRange]:
    path = session.get_object_path(object_id)
    unscoped_starts = sorted({start for _, _, start, _, scope_id, _ in ranges if scope_id is None})
    symbols = dict(
        zip(unscoped_starts, find_covering_symbols(session, object_id, unscoped_starts), strict=True)
    )
    records = []
    for file_id, line, start, end, scope_id, alternative in ranges:
        frames = session.frames.get_frames(scope_id, None, None, None)
        symbol = symbols.get(start) if alternative != "folded" else None
        function = frames[-1].function or (symbol.demangled if symbol else None)
        # An overridden row may belong to any scope that encloses the code's scope.
        inlined = frames[0].function if len(frames) > 1 and alternative != "earlier" else None
        unsigned_start = to_unsigned(start)
        records.append(
            LineRange(
                path,
                object_id,
                files[file_id],
                line,
                unsigned_start,
                unsigned_start + end - start,
                function,
                inlined,
                alternative,
            )
        )
    return records
