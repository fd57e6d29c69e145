"""Resolving a name to its symbols and inlined copies."""

from collections.abc import Iterator
from itertools import groupby

from cidx.core.addresses import to_unsigned
from cidx.core.failures import Reason
from cidx.core.packed_rows import parse_number_rows
from cidx.queries.base.records import Miss, Span, SymbolMatch
from cidx.queries.base.selection import is_glob, to_sqlite_glob
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.range_queries import find_inline_chains
from cidx.queries.lookup.suggestions import suggest_symbols
from cidx.queries.lookup.symbol_search import (
    SymbolRow,
    find_symbols,
    make_name_parameters,
    matches_fortran_name,
    matches_name,
)

_NAMES = "SELECT id, name, linkage_name FROM _names WHERE {} AND {}object_id IN (SELECT value FROM json_each(:ids))"
_BY_NAME = _NAMES.format("base_name IN (SELECT value FROM json_each(:bases))", "+")
_BY_FORTRAN_NAME = _NAMES.format("base_name IN (SELECT value FROM json_each(:fortran_bases))", "+")
_BY_GLOB = _NAMES.format("(linkage_name GLOB :text OR name GLOB :text OR name GLOB :text || '(*')", "")
_FOLDED = """
SELECT l.address FROM json_each(:addresses) a CROSS JOIN _folded_lines l ON l.object_id = :id AND l.address = a.value
"""
_COPIES = """
SELECT s.object_id, n.name, n.linkage_name, s.address, s.ranges, s.parent_id, s.call_file_id, s.call_line
FROM json_each(?) j CROSS JOIN _names n ON n.id = j.value CROSS JOIN json_each(n.scopes) d
CROSS JOIN _scopes s ON s.id = n.first_scope_id + d.value
WHERE s.parent_id IS NOT NULL ORDER BY s.object_id, s.address
"""


def find_matches(session: Session, ids: list[int], text: str, with_inlined: bool) -> list[SymbolMatch | Miss]:
    matches: list[SymbolMatch | Miss] = []
    for object_id, rows in groupby(find_symbols(session, ids, text), lambda row: row.object_id):
        matches += _iter_symbol_matches(session, object_id, list(rows))
    if with_inlined:
        matches += _iter_inlined_copies(session, ids, text)
    if matches:
        return matches
    suggestions = suggest_symbols(session, ids, text, with_inlined=with_inlined)
    return [Miss(text, f"no symbol or inlined function has this name{suggestions}", Reason.UNKNOWN_NAME)]


def _iter_symbol_matches(session: Session, object_id: int, rows: list[SymbolRow]) -> Iterator[SymbolMatch]:
    path = session.get_object_path(object_id)
    entries = sorted({row.address for row in rows if row.kind in ("function", "ifunc", "label")})
    chains = dict(zip(entries, find_inline_chains(session, object_id, entries), strict=True))
    folded_addresses = set(
        session.fetch_column(_FOLDED, {"id": object_id, "addresses": format_json_array(entries)})
    )
    for row in rows:
        chain = chains.get(row.address) if row.kind != "absolute" else None
        frame = chain[-1] if chain else None
        if frame and row.address in folded_addresses and frame.function != row.demangled:
            frame = None  # the line belongs to another function
        yield SymbolMatch(
            path,
            object_id,
            row.name,
            row.demangled,
            to_unsigned(row.address),
            row.size,
            False,
            row.kind,
            row.binding,
            row.version,
            bool(row.size_inferred),
            row.file_offset,
            frame and frame.file,
            frame and frame.line,
            None,
        )


def _iter_inlined_copies(session: Session, ids: list[int], text: str) -> Iterator[SymbolMatch]:
    parameters = make_name_parameters(ids, text)
    names = [
        name_id
        for name_id, name, linkage in session.fetch_rows(_BY_NAME, parameters)
        if text in (name, linkage) or matches_name(name, text, linkage)
    ] or [
        name_id
        for name_id, name, linkage in session.fetch_rows(_BY_FORTRAN_NAME, parameters)
        if matches_fortran_name(linkage or name, name, text)
    ]
    if not names and is_glob(text):
        names = session.fetch_column(_BY_GLOB, {"ids": format_json_array(ids), "text": to_sqlite_glob(text)})
    copies = session.fetch_rows(_COPIES, [format_json_array(names)])
    session.frames.load([row[5] for row in copies], [row[6] for row in copies])
    for object_id, name, linkage, address, ranges, parent_id, file_id, line in copies:
        lowest_address = to_unsigned(address)
        spans = tuple(
            Span(lowest_address + offset, lowest_address + offset + size)
            for offset, size in sorted(parse_number_rows(ranges))
        )
        frames = session.frames.get_frames(parent_id, file_id, line, None)
        yield SymbolMatch(
            session.get_object_path(object_id),
            object_id,
            linkage or name,
            name,
            lowest_address,
            sum(span.end - span.start for span in spans),
            True,
            "function",
            None,
            None,
            False,
            None,
            frames[0].file,
            line,
            frames[-1].function,
            spans,
        )
