"""The symbols of an object's files as one table, with a size for each and an order among aliases."""

from collections.abc import Iterator
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, count_at_most, count_below, make_filled_column
from cidx.core.demangle import (
    GO_RUNTIME_SYMBOLS,
    demangle,
    derive_base_name,
    extract_base_name,
    format_stub_name,
    is_itanium_mangled,
    is_mangled,
    is_msvc_mangled,
)
from cidx.core.interval_map import IntervalMap
from cidx.indexer.model.objects import Batch, Extent, Region, Symbol, make_stub_symbol

_KIND_RANKS: Final = {"function": 0, "plt": 0, "ifunc": 1, "object": 2}
_LABEL_RANK: Final = 3


def _is_linker_stub_label(symbol: Symbol) -> bool:
    """Return whether `symbol` names a stub by a linker-specific convention."""
    return symbol.stub_target is not None and symbol.name != format_stub_name(symbol.stub_target)


def _make_stub_aliases(symbols: list[Symbol]) -> list[Symbol]:
    """Return a uniformly named alias for each linker stub label, even if its code is absent or unrecognised."""
    return [
        make_stub_symbol(symbol.stub_target or "", symbol.address, symbol.size)
        for symbol in symbols
        if _is_linker_stub_label(symbol)
    ]


def _get_alias_rank(symbol: Symbol) -> tuple[int, bool, bool, int, bool, int, str, str]:
    """Return a sort key that orders the alias used in source code first: malloc before __libc_malloc."""
    name = symbol.name
    is_old_version = bool(symbol.version) and not symbol.version.startswith("@@")
    return (
        _LABEL_RANK if _is_linker_stub_label(symbol) else _KIND_RANKS.get(symbol.kind, _LABEL_RANK),
        symbol.binding == "local",
        is_old_version,
        len(name) - len(name.lstrip("_")),
        symbol.binding == "weak",
        len(name),
        name,
        symbol.version,
    )


def _deduplicate_aliases(aliases: list[Symbol], is_go: bool) -> list[Symbol]:
    """Return the distinct `aliases`, which share an address, in rank order.

    Only .dynsym records versions, and only .symtab records source files.
    """
    if is_go:
        from cidx.core.dotted_names import find_go_runtime_spellings

        repeated_names = find_go_runtime_spellings([alias.name for alias in aliases])
        aliases = [alias for alias in aliases if alias.name not in repeated_names]
    # A Windows import library gives each thunk the name of its import, which would hide that it is a stub.
    stub_targets = {alias.stub_target for alias in aliases}
    aliases = [alias for alias in aliases if alias.exported or alias.name not in stub_targets]
    versioned = {alias.name for alias in aliases if alias.version}
    distinct: dict[tuple[str, str], Symbol] = {}
    for alias in aliases:
        if alias.version or alias.name not in versioned:
            key = (alias.name, alias.version)
            if key not in distinct or alias.exported:
                distinct[key] = alias
    return sorted(distinct.values(), key=_get_alias_rank) if len(distinct) > 1 else list(distinct.values())


def _merge_symbols(symbols: list[Symbol], is_go: bool) -> list[Symbol]:
    """Return `symbols` in address order, without duplicates."""
    order = argsort_column(vec[i64]([symbol.address for symbol in symbols]))
    merged: list[Symbol] = []
    first: i64 = 0
    while first < len(order):
        last = first + 1
        while last < len(order) and symbols[order[last]].address == symbols[order[first]].address:
            last += 1
        if last == first + 1:
            merged.append(symbols[order[first]])
        else:
            merged += _deduplicate_aliases([symbols[row] for row in order[first:last]], is_go)
        first = last
    return merged


@final
class SymbolTable:
    def __init__(self, symbols: list[Symbol], regions: list[Region], extents: list[Extent]) -> None:
        self.is_go = any(symbol.name in GO_RUNTIME_SYMBOLS for symbol in symbols)
        self.symbols = _merge_symbols(symbols + _make_stub_aliases(symbols), self.is_go)
        self.addresses = vec[i64]([symbol.address for symbol in self.symbols])
        self._demangled: list[str] = []
        self._flat_ranges: list[vec[i64]] = []
        count: i64 = len(self.symbols)
        self.sizes = vec[i64]([symbol.size for symbol in self.symbols])
        self.region_indexes = make_filled_column(count, NO_VALUE)  # NO_VALUE if the symbol is in no region
        self._regions = regions
        region_starts = vec[i64]([region.address for region in regions])
        for row, symbol in enumerate(self.symbols):
            index = count_at_most(region_starts, symbol.address) - 1
            if index >= 0 and symbol.kind != "tls" and symbol.kind != "absolute":
                region = regions[index]
                if symbol.address < region.address + region.size:
                    self.region_indexes[row] = index
        self._infer_sizes(extents)

    @property
    def demangled(self) -> list[str]:
        """The demangled names, made on first use: a single lookup needs none."""
        if not self._demangled:
            self._demangled = [demangle(symbol.name) for symbol in self.symbols]
        return self._demangled

    def _infer_sizes(self, extents: list[Extent]) -> None:
        """Extend each sizeless symbol to the next symbol, the next unwind entry or the end of its section."""
        entries = vec[i64](sorted([extent.ranges[0][0] for extent in extents]))
        next_address: i64 = NO_VALUE
        current_address: i64 = NO_VALUE
        for row in range(i64(len(self.symbols)) - 1, -1, -1):
            if self.region_indexes[row] == NO_VALUE:
                continue
            address = self.addresses[row]
            if address != current_address:
                next_address = current_address
                current_address = address
            if self.sizes[row] == 0:
                index = count_at_most(entries, address)
                end = min(next_address, self.get_region_end(row))
                self.sizes[row] = (min(end, entries[index]) if index < len(entries) else end) - address

    def get_region_end(self, row: i64) -> i64:
        region = self._regions[self.region_indexes[row]]
        return region.address + region.size

    def get_end_address(self, row: i64) -> i64:
        return self.addresses[row] + min(self.sizes[row], self.get_region_end(row) - self.addresses[row])

    def is_in_code(self, row: i64) -> bool:
        return self.region_indexes[row] != NO_VALUE and self._regions[self.region_indexes[row]].executable

    def list_code_addresses(self) -> vec[i64]:
        return vec[i64](
            [self.addresses[row] for row in range(i64(len(self.symbols))) if self.is_in_code(row)]
        )

    def list_data_in_code(self) -> list[tuple[int, int]]:
        """Return the (start, end) of each variable in an executable region, as in hand-written assembly."""
        return [
            (symbol.address, self.get_end_address(row))
            for row, symbol in enumerate(self.symbols)
            if symbol.kind == "object" and symbol.size > 0 and self.is_in_code(row)
            if all(self.symbols[alias].kind != "function" for alias in self.find_rows_at(symbol.address))
        ]

    def find_rows_at(self, address: i64) -> list[int]:
        """Return the rows of the symbols that start at `address`, the preferred alias first."""
        rows = range(count_below(self.addresses, address), count_at_most(self.addresses, address))
        return [row for row in rows if self.region_indexes[row] != NO_VALUE]

    def find_linkage_name(self, name: str, address: i64) -> str:
        """Return the linkage name of the function that the debug information calls `name`, at `address`.

        gcc gives a C++ function with internal linkage only its unqualified name; its symbol has the full
        name. CodeView gives no function its parameters.
        """
        for row in [] if is_mangled(name) else self.find_rows_at(address):
            symbol_name = self.symbols[row].name
            is_cxx = is_itanium_mangled(symbol_name) or is_msvc_mangled(symbol_name)
            if is_cxx and extract_base_name(demangle(symbol_name)) == extract_base_name(name):
                return symbol_name.partition(".")[0]
        return name

    def find_covering_row(self, address: i64) -> int | None:
        """Return the row of the symbol that `address` is attributed to."""
        if not self._flat_ranges:
            starts, ends, rows = self._flatten_ranges()
            self._flat_ranges = [starts, ends, rows]
        index = count_at_most(self._flat_ranges[0], address) - 1
        return (
            int(self._flat_ranges[2][index]) if index >= 0 and address < self._flat_ranges[1][index] else None
        )

    def _flatten_ranges(self) -> tuple[vec[i64], vec[i64], vec[i64]]:
        """Return disjoint ranges as (starts, ends, symbol rows).

        A sized symbol overrides a sizeless one, an inner an outer, and the preferred alias the others.
        """
        interval_map = IntervalMap()
        count: i64 = len(self.symbols)
        for is_sized in (False, True):
            first: i64 = 0
            while first < count:
                last = first + 1
                while last < count and self.addresses[last] == self.addresses[first]:
                    last += 1
                for row in range(last - 1, first - 1, -1):
                    if self.region_indexes[row] != NO_VALUE and (self.symbols[row].size > 0) == is_sized:
                        interval_map.assign_range(self.addresses[row], self.get_end_address(row), row)
                first = last
        return interval_map.get_ranges()

    def iter_batches(self) -> Iterator[Batch]:
        file_offsets = vec[i64]()
        inferred = vec[i64]()
        for row, symbol in enumerate(self.symbols):
            region = None if self.region_indexes[row] == NO_VALUE else self._regions[self.region_indexes[row]]
            if region is None or region.file_offset is None:
                file_offsets = append(file_offsets, NO_VALUE)
            else:
                file_offsets = append(file_offsets, region.file_offset + symbol.address - region.address)
            inferred = append(inferred, 1 if self.sizes[row] != symbol.size else 0)
        yield Batch(
            "symbols",
            {
                "name": [symbol.name for symbol in self.symbols],
                "demangled": self.demangled,
                "base_name": [
                    derive_base_name(symbol.name, self.demangled[row], self.is_go)
                    for row, symbol in enumerate(self.symbols)
                ],
                "address": self.addresses,
                "size": self.sizes,
                "size_inferred": inferred,
                "kind": [symbol.kind for symbol in self.symbols],
                "binding": [symbol.binding for symbol in self.symbols],
                "version": [symbol.version for symbol in self.symbols],
                "exported": vec[i64]([1 if symbol.exported else 0 for symbol in self.symbols]),
                "file_offset": file_offsets,
            },
        )
        starts, ends, symbol_rows = self._flatten_ranges()
        sizes = vec[i64]([ends[row] - starts[row] for row in range(i64(len(starts)))])
        yield Batch("_symbol_ranges", {"address": starts, "size": sizes, "symbol_id": symbol_rows})
