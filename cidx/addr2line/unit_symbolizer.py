"""A symbolizer that reads only the DWARF units that it is asked about."""

from functools import cached_property, partial

from cidx.addr2line.symbolizer import FunctionStart, SectionRange, Symbolizer, SymbolRange
from cidx.addr2line.unit_store import UnitStore
from cidx.addr2line.unit_table import UnitTable
from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.demangle import is_mangled
from cidx.indexer.pipeline.partial_object import (
    PartialObject,
    ScanState,
    UnitFinder,
    UnitLines,
    WholeObjectRequired,
)
from cidx.queries.lookup.operands import split_offset
from cidx.queries.lookup.range_queries import Chain

_SCAN_KEY = "scan"


class UnitSymbolizer(Symbolizer):
    """Raises WholeObjectRequired, or a reader's error, for what only an index of the whole object can answer."""

    def __init__(self, partial_object: PartialObject, bits: int, store: UnitStore) -> None:
        inputs = partial_object.inputs
        super().__init__(partial_object.format, bits, inputs.image.is_relocatable, inputs.paths)
        self._object, self._store = partial_object, store
        self._tables: dict[int, UnitTable] = {}
        self._directory_lengths: dict[str, int] = {}  # by path, for the loaded units

    @cached_property
    def _finder(self) -> UnitFinder | None:
        reader = self._object.unit_reader
        state = ScanState(*self._store.load(_SCAN_KEY) or ())
        return (
            UnitFinder(reader, state, self._object.start_prefetch, partial(self._store.save, _SCAN_KEY))
            if reader
            else None
        )

    def _load_table(self, offset: int) -> UnitTable:
        if record := self._store.load(str(offset)):
            unit = UnitLines(*record)
        else:
            unit, lacks_file = self._object.read_unit(offset)
            if not lacks_file:
                self._store.save(str(offset), unit)
        self._directory_lengths.update(zip(unit.paths, unit.directory_lengths, strict=True))
        self._tables[offset] = UnitTable(unit, self._find_linkage_name)
        return self._tables[offset]

    def _find_linkage_name(self, name: str, address: int) -> str:
        if is_mangled(name):
            return name
        return self._object.get_symbols_around(address).find_linkage_name(name, address)

    def _find_row(self, address: int) -> tuple[UnitTable, int] | None:
        finder = self._finder
        while finder:
            offset = finder.find_unit(address)
            if offset is not None:
                table = self._tables.get(offset) or self._load_table(offset)
                if (row := table.find_row(address)) is not None:
                    return table, row
            if not finder.refine(address):
                break
        return None

    def estimate_unread_size(self, addresses: list[int]) -> int:
        """Return about how many bytes of units must be read for `addresses`."""
        sizes = self._finder.measure_units(addresses) if self._finder else {}
        return sum(
            size
            for offset, size in sizes.items()
            if offset not in self._tables and not self._store.has(str(offset))
        )

    def find_debug_chains(self, addresses: list[int], discriminators: dict[int, int]) -> list[Chain]:
        chains: list[Chain] = [()] * len(addresses)
        for index, address in enumerate(addresses):
            if match := self._find_row(address):
                table, row = match
                chains[index] = table.get_chain(row)
                if discriminator := table.get_discriminator(row):
                    discriminators[address] = discriminator
        return chains

    def find_function_starts(self, addresses: list[int]) -> list[tuple[FunctionStart, ...]]:
        return [
            match[0].get_function_starts(match[1]) if match else ()
            for match in map(self._find_row, addresses)
        ]

    def find_relative_path(self, path: str) -> str:
        return path[self._directory_lengths.get(path, 0) :]

    def find_image_base(self) -> int:
        segments = self._object.inputs.image.segments
        return min((segment.address for segment in segments if segment.is_loaded), default=0)

    def find_symbols(self, addresses: list[int]) -> list[SymbolRange | None]:
        ranges: list[SymbolRange | None] = [None] * len(addresses)
        for index, address in enumerate(addresses):
            table = self._object.get_symbols_around(address)
            if (row := table.find_covering_row(address)) is not None:
                symbol, size = table.symbols[row], table.sizes[row]
                ranges[index] = SymbolRange(
                    symbol.name, symbol.address, size, symbol.kind, size != symbol.size
                )
        return ranges

    def resolve_name(self, text: str) -> int | None:
        """Resolve the exact name of a symbol. Other spellings need the names of the index."""
        name, offset, size = split_offset(text)
        for symbol in self._object.symbol_table.symbols if size is None else []:
            if symbol.name == name and symbol.kind not in ("tls", "absolute"):
                return to_signed(to_unsigned(symbol.address + offset))
        raise WholeObjectRequired

    def list_sections(self) -> list[SectionRange]:
        sections = self._object.inputs.image.sections
        return [SectionRange(section.name, section.address, section.size) for section in sections]
