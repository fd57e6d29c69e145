"""Making the rows of an object's references: those of its code, and the pointers in its data."""

from collections.abc import Iterator
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, count_at_most, count_below, gather_rows
from cidx.core.enums import POINTER, SLOT
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.model.objects import Batch, CodeObject
from cidx.indexer.model.references import (
    ABSOLUTE,
    FILLS_SLOT,
    PARTIAL,
    RESOLVED,
    AddressSpace,
    DataRelocations,
    References,
)
from cidx.isa.model import SASS

# The prefixes of the sections that only the loader and the unwinder read.
_METADATA_SECTIONS: Final = (
    *(".dyn", ".gnu", ".hash", ".interp", ".note", ".rel.", ".rela.", ".relr."),
    *(".eh_frame", ".gcc_except_table", ".ARM.ex", ".gopclntab"),
)
_GLOBAL_POINTER_SYMBOL: Final = "__global_pointer$"


def describe_address_space(image: CodeObject, table: SymbolTable) -> AddressSpace:
    regions = image.regions
    has_sections = any(region.section for region in regions)
    are_data = [
        not region.executable
        and (not region.section.startswith(_METADATA_SECTIONS) if region.section else not has_sections)
        for region in regions
    ]
    is_riscv = image.machine is not None and image.machine.isa.startswith("riscv")
    global_pointers = [
        symbol.address
        for symbol in (table.symbols if is_riscv else [])
        if symbol.name == _GLOBAL_POINTER_SYMBOL
    ]
    return AddressSpace(
        image.is_relocatable,
        image.has_fixed_addresses,
        image.big_endian_data,
        global_pointers[0] if global_pointers else None,
        vec[i64]([region.address for region in regions]),
        vec[i64]([region.address + region.size for region in regions]),
        vec[i64]([int(is_data) for is_data in are_data]),
        _list_named_addresses(image, table) if image.machine and image.machine.isa == SASS else {},
    )


def _list_named_addresses(image: CodeObject, table: SymbolTable) -> dict[str, int]:
    variables = {symbol.name: symbol.address for symbol in table.symbols if symbol.kind == "object"}
    return variables | {region.section: region.address for region in image.regions if region.section}


@final
class ReferenceTable:
    def __init__(self, image: CodeObject) -> None:
        self._image = image
        self._relocations: DataRelocations | None = None
        self._addresses = vec[i64]()
        self._kinds = vec[i64]()
        self._targets = vec[i64]()
        self._name_numbers = vec[i64]()
        self._offsets = vec[i64]()
        self._numbers_by_name: dict[str, int] = {}

    @property
    def relocations(self) -> DataRelocations:
        """The image's relocations, by place. They are read on first use."""
        if self._relocations is None:
            self._relocations = self._image.read_data_relocations()
            self._relocations.sort()
        return self._relocations

    def add_references(self, references: References) -> None:
        for row in range(i64(len(references.addresses))):
            kind = references.kinds[row]
            if kind != PARTIAL:
                self._add(references.addresses[row], kind, references.targets[row], references.names[row])

    def _add_pointers(self) -> None:
        relocations = self.relocations
        places = relocations.places
        for region in self._image.regions:
            first = count_below(places, region.address)
            end = first if region.executable else count_at_most(places, region.address + region.size - 1)
            for row in range(first, end):
                mode = relocations.modes[row]
                if mode == ABSOLUTE or mode == FILLS_SLOT or mode >= RESOLVED:
                    kind: i64 = (
                        POINTER if mode == ABSOLUTE else SLOT if mode == FILLS_SLOT else mode - RESOLVED
                    )
                    self._add(places[row], kind, relocations.values[row], relocations.names[row])

    def _add(self, address: i64, kind: i64, target: i64, name: str) -> None:
        last: i64 = len(self._addresses) - 1
        is_duplicate = last >= 0 and self._addresses[last] == address
        # Of several relocations at one place, the first is taken.
        if (
            is_duplicate and (kind == self._kinds[last] or kind == POINTER or kind == SLOT)
        ) or target == NO_VALUE:
            return
        self._addresses = append(self._addresses, address)
        self._kinds = append(self._kinds, kind)
        self._targets = append(self._targets, i64(NO_VALUE) if name else target)
        self._offsets = append(self._offsets, target if name else i64(NO_VALUE))
        number: i64 = self._numbers_by_name.setdefault(name, len(self._numbers_by_name)) if name else NO_VALUE
        self._name_numbers = append(self._name_numbers, number)

    def iter_batches(self) -> Iterator[Batch]:
        """Yield the rows. Call once, after the references of every chunk have been added."""
        self._add_pointers()
        yield Batch("_reference_names", {"name": list(self._numbers_by_name)})
        yield Batch("_data_references", self._sort_columns())

    def _sort_columns(self) -> dict[str, vec[i64]]:
        order = argsort_column(self._addresses)
        return {
            "address": gather_rows(self._addresses, order),
            "kind": gather_rows(self._kinds, order),
            "target": gather_rows(self._targets, order),
            "name_id": gather_rows(self._name_numbers, order),
            "name_offset": gather_rows(self._offsets, order),
        }
