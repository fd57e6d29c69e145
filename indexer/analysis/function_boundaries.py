"""Dividing code into functions: by symbols, and where those are missing by debug and unwind information."""

import re
from collections.abc import Iterator
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import BoxedColumn, argsort_column, count_at_most, make_filled_column
from cidx.core.demangle import demangle
from cidx.core.interval_map import IntervalMap
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.indexer.model.objects import Batch, Extent, Region

# Cold code, and the sections of clang's -fbasic-block-sections: numbered ones and exception handlers.
_PART_SUFFIX: Final = re.compile(r"\.(?:cold(?:\.\d+)?|__part\.\d+|eh)$")


def get_part_owner_name(name: str) -> str:
    """Return the name of the function that the symbol `name` is a part of, or "" if it names no part."""
    match = _PART_SUFFIX.search(name) if "." in name else None
    return name[: match.start()] if match else ""


@final
class FunctionTable:
    """The functions of an object and their address ranges. Later `extents` take precedence over earlier ones."""

    def __init__(self, table: SymbolTable, extents: list[Extent], regions: list[Region]) -> None:
        self._table = table
        self._interval_map = IntervalMap()
        self._entries = vec[i64]()
        self._names: list[str] = []
        self._demangled: list[str] = []
        self._numbers_by_entry: dict[int, int] = {}
        self._stub_targets_by_entry: dict[int, str] = {}
        self._entry_of_part = {
            start: extent.ranges[0][0] for extent in extents for start, _ in extent.ranges[1:]
        }
        self._rows_by_name: dict[str, list[int]] = {}
        sized, sizeless = self._partition_code_symbols()
        self._assign_sizeless_symbols(sizeless)
        self._assign_extents(extents, sized)
        for row in sized:
            self._interval_map.assign_range(
                table.addresses[row], table.get_end_address(row), self._get_symbol_function(row)
            )
        self._clear_non_code_ranges(regions)
        starts, ends, owners = self._interval_map.get_ranges()
        self.names: list[str] = []
        self.demangled: list[str] = []
        self.stub_targets: dict[int, str] = {}  # by function number, the name that each stub jumps to
        self.ranges = self._assign_final_numbers(starts, ends, owners)

    def _partition_code_symbols(self) -> tuple[vec[i64], vec[i64]]:
        table = self._table
        sized = vec[i64]()
        sizeless = vec[i64]()
        owner_names = {get_part_owner_name(symbol.name) for symbol in table.symbols} - {""}
        for row, symbol in enumerate(table.symbols):
            if table.is_in_code(row) and symbol.kind != "object":
                if owner_names and symbol.name in owner_names:
                    self._rows_by_name.setdefault(symbol.name, []).append(row)
                if symbol.size > 0:
                    sized = append(sized, row)
                else:
                    sizeless = append(sizeless, row)
        return sized, sizeless

    def _get_or_add_function(
        self, entry: i64, name: str, demangled: str, stub_target: str | None = None
    ) -> i64:
        number: i64 = self._numbers_by_entry.get(entry, -1)
        if number < 0:
            number = len(self._names)
            self._numbers_by_entry[entry] = number
            self._entries = append(self._entries, entry)
            self._names.append(name)
            self._demangled.append(demangled)
            if stub_target is not None:
                self._stub_targets_by_entry[entry] = stub_target
        return number

    def _get_symbol_function(self, row: i64) -> i64:
        table = self._table
        owner = self._find_part_owner(row)
        while owner != row:  # an outlined name.cold.1 can have parts of its own
            row = owner
            owner = self._find_part_owner(row)
        address = table.addresses[row]
        while row > 0 and table.addresses[row - 1] == address and table.is_in_code(row - 1):
            row -= 1  # to the preferred alias
        symbol = table.symbols[row]
        return self._get_or_add_function(address, symbol.name, table.demangled[row], symbol.stub_target)

    def _find_part_owner(self, row: i64) -> i64:
        """Return the row of the symbol that symbol `row` is a part of, or else `row`."""
        symbols = self._table.symbols
        part = symbols[row]
        rows = self._rows_by_name.get(get_part_owner_name(part.name)) if self._rows_by_name else None
        if rows is None:
            return row
        if len(rows) > 1:
            rows = (
                [
                    candidate
                    for candidate in rows
                    if symbols[candidate].address == self._entry_of_part.get(part.address)
                ]
                or [
                    candidate
                    for candidate in rows
                    if symbols[candidate].unit == part.unit and symbols[candidate].binding == "local"
                ]
                or [candidate for candidate in rows if symbols[candidate].binding != "local"]
            )
        return rows[0] if len({symbols[candidate].address for candidate in rows}) == 1 else row

    def _assign_sizeless_symbols(self, rows: vec[i64]) -> None:
        """Assign ranges to the sizeless symbols in `rows`.

        In assembly with no .size, a local label continues the preceding function.
        """
        table = self._table
        number: i64 = -1
        end: i64 = NO_VALUE
        region: i64 = NO_VALUE
        for row in rows:
            symbol = table.symbols[row]
            is_local_label = symbol.kind == "label" and symbol.binding == "local"
            if not (is_local_label and symbol.address <= end and table.region_indexes[row] == region):
                number = self._get_symbol_function(row)
            end = table.get_end_address(row)
            region = table.region_indexes[row]
            self._interval_map.assign_range(symbol.address, end, number)

    def _assign_extents(self, extents: list[Extent], sized: vec[i64]) -> None:
        table = self._table
        sized_ranges = IntervalMap()
        for row in sized:
            sized_ranges.assign_range(table.addresses[row], table.get_end_address(row), 0)
        boundaries, covered = sized_ranges.flatten()
        names = {extent.ranges[0][0]: extent.name for extent in extents if extent.name}
        for extent in extents:
            entry = extent.ranges[0][0]
            for start, end in extent.ranges:
                boundary = count_at_most(boundaries, start) - 1
                if boundary >= 0 and covered[boundary] != NO_VALUE:
                    continue
                rows = table.find_rows_at(entry)
                name = names.get(entry, "")
                number = (
                    self._get_symbol_function(rows[0])
                    if rows
                    else self._get_or_add_function(entry, name, demangle(name))
                )
                # An unwind entry can span several stubs, as that of .plt does.
                self._interval_map.assign_range(
                    start,
                    min(end, boundaries[boundary + 1]) if boundary + 1 < len(boundaries) else end,
                    number,
                )

    def _clear_non_code_ranges(self, regions: list[Region]) -> None:
        end: i64 = -NO_VALUE - 1
        for region in regions:
            if region.executable:
                self._interval_map.assign_range(end, region.address, NO_VALUE)
                end = region.address + region.size
        self._interval_map.assign_range(end, NO_VALUE, NO_VALUE)

    def _assign_final_numbers(self, starts: vec[i64], ends: vec[i64], owners: vec[i64]) -> FunctionRanges:
        """Number the functions that own at least one byte, in address order."""
        self._sizes = vec[i64]()
        sizes = make_filled_column(len(self._entries), 0)
        for row in range(i64(len(owners))):
            sizes[owners[row]] += ends[row] - starts[row]
        numbers = make_filled_column(len(self._entries), NO_VALUE)
        entries = vec[i64]()
        for old_number in argsort_column(self._entries):
            if sizes[old_number] > 0:
                numbers[old_number] = len(entries)
                entries = append(entries, self._entries[old_number])
                self._sizes = append(self._sizes, sizes[old_number])
                self.names.append(self._names[old_number])
                self.demangled.append(self._demangled[old_number])
        for entry, target in self._stub_targets_by_entry.items():
            number = numbers[self._numbers_by_entry[entry]]
            if number != NO_VALUE:
                self.stub_targets[number] = target
        for row in range(i64(len(owners))):
            owners[row] = numbers[owners[row]]
        return FunctionRanges(starts, ends, owners, entries)

    def iter_batches(self, columns: dict[str, BoxedColumn]) -> Iterator[Batch]:
        """`columns` are the columns of `functions` that other stages determine."""
        ranges = self.ranges
        yield Batch(
            "functions",
            {"name": self.demangled, "address": ranges.entries, "size": self._sizes, **columns},
        )
        yield Batch(
            "function_ranges",
            {"start_address": ranges.starts, "end_address": ranges.ends, "function_id": ranges.owners},
        )
