"""Lookups in the lines of one unit."""

from bisect import bisect_right
from collections.abc import Callable, Container

from cidx.addr2line.symbolizer import FunctionStart
from cidx.core.addresses import NO_VALUE
from cidx.core.columns import new_record
from cidx.indexer.pipeline.partial_object import UnitLines
from cidx.queries.base.records import Frame
from cidx.queries.lookup.range_queries import Chain


class UnitTable:
    def __init__(self, unit: UnitLines, find_linkage_name: Callable[[str, int], str]) -> None:
        """`find_linkage_name` takes the name and the lowest address of a function that is not inlined."""
        self._unit, self._find_linkage_name = unit, find_linkage_name
        (
            self._addresses,
            self._sizes,
            self._files,
            self._lines,
            self._columns,
            self._discriminators,
            self._scopes,
        ) = (memoryview(column).cast("q") for column in unit.line_columns)
        (
            self._parents,
            self._names,
            self._call_files,
            self._call_lines,
            self._call_columns,
            self._scope_addresses,
            self._declaration_files,
            self._declaration_lines,
        ) = (memoryview(column).cast("q") for column in unit.scope_columns)
        # The name of each scope that has been asked about, and the frames of its callers.
        self._resolved_scopes: dict[int, tuple[str | None, Chain]] = {NO_VALUE: (None, ())}

    def find_row(self, address: int) -> int | None:
        row = bisect_right(self._addresses, address) - 1
        return row if row >= 0 and address - self._addresses[row] < self._sizes[row] else None

    def _list_scopes(self, scope: int, known_scopes: Container[int] = (NO_VALUE,)) -> list[int]:
        """Return `scope` and its ancestors, up to the first that is in `known_scopes`."""
        scopes = []
        while scope not in known_scopes:
            scopes.append(scope)
            scope = self._parents[scope]
        return scopes

    def _resolve_scope(self, scope: int) -> None:
        parent, name_index = self._parents[scope], self._names[scope]
        name = None if name_index == NO_VALUE else self._unit.names[name_index]
        callers: Chain = ()
        if parent != NO_VALUE:
            callers = self._make_chain(
                parent, self._call_files[scope], self._call_lines[scope], self._call_columns[scope]
            )
        elif name:
            name = self._find_linkage_name(name, self._scope_addresses[scope])
        self._resolved_scopes[scope] = name, callers

    def _make_chain(self, scope: int, file: int, line: int, column: int) -> Chain:
        name, callers = self._resolved_scopes[scope]
        fields = (
            name,
            None if file == NO_VALUE else self._unit.paths[file],
            None if line == NO_VALUE else line,
            None if column == NO_VALUE else column,
        )
        return (new_record(Frame, fields), *callers)

    def get_chain(self, row: int) -> Chain:
        for scope in reversed(self._list_scopes(self._scopes[row], self._resolved_scopes)):
            self._resolve_scope(scope)
        return self._make_chain(self._scopes[row], self._files[row], self._lines[row], self._columns[row])

    def get_discriminator(self, row: int) -> int | None:
        return None if self._discriminators[row] == NO_VALUE else self._discriminators[row]

    def _get_function_start(self, scope: int) -> FunctionStart:
        file, line = self._declaration_files[scope], self._declaration_lines[scope]
        return FunctionStart(
            None if self._unit.has_several_ranges[scope] else self._scope_addresses[scope],
            None if file == NO_VALUE else self._unit.paths[file],
            None if line == NO_VALUE else line,
        )

    def get_function_starts(self, row: int) -> tuple[FunctionStart, ...]:
        return tuple(map(self._get_function_start, self._list_scopes(self._scopes[row])))
