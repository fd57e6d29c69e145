"""A symbolizer that answers from an index."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cidx.addr2line.symbolizer import FunctionStart, SectionRange, Symbolizer, SymbolRange
from cidx.core.columns import new_record
from cidx.core.failures import Failure
from cidx.core.packed_rows import format_has_several_rows
from cidx.queries.base.bulk import fetch_rows_by_id, format_id_query
from cidx.queries.base.frame_cache import FrameCache
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import resolve_name
from cidx.queries.lookup.range_queries import (
    Chain,
    find_inline_chains,
    find_symbol_ids,
    get_probe_column,
    make_probe_query,
    probe,
)
from cidx.store.connection import translate_sqlite_errors

_OBJECT = "SELECT format, coalesce(bits, 64), kind, path, debug_path FROM objects WHERE id = ?"
_SECTIONS = "SELECT name, address, size FROM sections WHERE object_id = ? ORDER BY id"
_SYMBOLS = format_id_query("r.id, r.name, r.address, r.size, r.kind, r.size_inferred", "symbols")
_INNERMOST_SCOPES = make_probe_query("_lines", "r.scope_id")
_SCOPES = f"""
SELECT s.id, s.parent_id, iif({format_has_several_rows("s.ranges")}, NULL, s.address),
  (SELECT path FROM files WHERE id = d.file_id), d.line
FROM json_each(?) j CROSS JOIN _scopes s ON s.id = j.value
LEFT JOIN _declarations d ON d.object_id = s.object_id AND d.name_id = s.name_id AND d.scope_id = (
  SELECT max(scope_id) FROM _declarations WHERE object_id = s.object_id AND name_id = s.name_id AND scope_id <= s.id)
"""
_DIRECTORY_LENGTH = "SELECT directory_length FROM files WHERE name = ? AND path = ? AND object_id = ?"
_LOAD_ADDRESSES = "SELECT address FROM segments WHERE object_id = ? AND type = 'LOAD'"


class IndexSymbolizer(Symbolizer):
    def __init__(self, session: Session, object_id: int, path: str | None = None) -> None:
        """`path` is the file that was matched with the object, which may be a copy of the indexed one."""
        self._session, self._object_id = session, object_id
        session.frames = FrameCache(session.connection, mangled=True)
        session.frames.connections = session.connections
        with self._begin_read():
            [(format, bits, kind, *paths)] = session.fetch_rows(_OBJECT, [object_id])
        super().__init__(format, bits, kind == "relocatable", [*filter(None, [path, *paths])])

    @contextmanager
    def _begin_read(self) -> Iterator[Session]:
        with translate_sqlite_errors(self._session.path):
            self._session.begin()
            try:
                yield self._session
            finally:
                self._session.connection.rollback()  # a slow or idle caller must not block a build

    def find_debug_chains(self, addresses: list[int], discriminators: dict[int, int]) -> list[Chain]:
        with self._begin_read() as session:
            return find_inline_chains(session, self._object_id, addresses, discriminators)

    def find_function_starts(self, addresses: list[int]) -> list[tuple[FunctionStart, ...]]:
        scopes: dict[int, tuple[Any, ...]] = {}
        with self._begin_read() as session:
            rows = probe(session, _INNERMOST_SCOPES, self._object_id, addresses)
            innermost = dict(zip(get_probe_column(rows, 0, 2), get_probe_column(rows, 1, 2), strict=True))
            missing_ids = set(innermost.values()) - {None}
            while missing_ids:
                level = fetch_rows_by_id(session.connections, _SCOPES, missing_ids)
                scopes.update((row[0], row) for row in level)
                missing_ids = {row[1] for row in level if row[1] is not None and row[1] not in scopes}
        chains: dict[int | None, tuple[FunctionStart, ...]] = {None: ()}
        for scope_id in sorted(scopes):  # a parent's id is less than its children's
            row = scopes[scope_id]
            chains[scope_id] = (new_record(FunctionStart, row[2:]), *chains[row[1]])
        return [chains[innermost.get(index)] for index in range(len(addresses))]

    def find_relative_path(self, path: str) -> str:
        with self._begin_read() as session:
            file_name = path.replace("\\", "/").rpartition("/")[2]
            lengths = session.fetch_column(_DIRECTORY_LENGTH, [file_name, path, self._object_id])
        return path[lengths[0] :] if lengths else path

    def find_image_base(self) -> int:
        with self._begin_read() as session:
            return int(min(session.fetch_column(_LOAD_ADDRESSES, [self._object_id]), default=0))

    def find_symbols(self, addresses: list[int]) -> list[SymbolRange | None]:
        with self._begin_read() as session:
            ids = find_symbol_ids(session, self._object_id, addresses)
            rows = fetch_rows_by_id(session.connections, _SYMBOLS, set(ids) - {None})
        symbols = {row[0]: SymbolRange._make(row[1:]) for row in rows}
        return [symbols.get(symbol_id) for symbol_id in ids]

    def resolve_name(self, text: str) -> int | None:
        with self._begin_read() as session:
            matches = resolve_name(session, [self._object_id], text)
        return None if isinstance(matches, Failure) else matches[0].address

    def list_sections(self) -> list[SectionRange]:
        with self._begin_read() as session:
            return [SectionRange._make(row) for row in session.fetch_rows(_SECTIONS, [self._object_id])]
