"""The tables that the Windows loader reads: imports, delay imports, exports and base relocations."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from cidx.core.columns import make_int_column
from cidx.core.errors import BadInput
from cidx.indexer.binary.limits import NAME_BYTES_PER_BYTE
from cidx.indexer.formats.pe import file
from cidx.indexer.formats.pe.file import PeFile
from cidx.indexer.model.objects import Batch

_IMPORT_DESCRIPTOR = struct.Struct("<I8xII")  # the lookup table, the DLL's name, the address table
_DELAY_DESCRIPTOR = struct.Struct("<II4xII12x")  # attributes, the DLL's name, the address and lookup tables
_DELAY_USES_RVAS = 1
_HINT_SIZE = 2
_EXPORT_HEADER = struct.Struct("<12x7I")
POINTER_TYPES = (3, 10)
_RELOCATION_TYPES = {1: "HIGH", 2: "LOW", 3: "HIGHLOW", 4: "HIGHADJ", 10: "DIR64"}


class Import(NamedTuple):
    name: str  # LIBRARY#ORDINAL if it is imported by ordinal
    library: str
    slot_rva: int  # in the import address table
    is_delayed: bool


class Export(NamedTuple):
    name: str  # LIBRARY#ORDINAL if it is exported only by ordinal
    ordinal: int
    rva: int
    forwarder: str | None  # LIBRARY.NAME or LIBRARY.#ORDINAL, if another DLL defines it


def format_ordinal_name(library: str, ordinal: int) -> str:
    return f"{library}#{ordinal}"


class _NameReader:
    """Reads the names of one table. They can overlap, so their total size is limited."""

    def __init__(self, pe: PeFile) -> None:
        self._pe = pe
        self._budget = NAME_BYTES_PER_BYTE * pe.blob.size // 16

    def charge(self, name: str) -> str:
        self._budget -= len(name) + 16
        if self._budget < 0:
            raise BadInput("its entries overlap too many times")
        return name

    def read_name(self, rva: int) -> str:
        return self.charge(self._pe.read_string(rva))


def _iter_descriptors(pe: PeFile, directory: int, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
    """Yield descriptors up to the null one. The loader ignores the directory's size."""
    first_rva = pe.directories[directory][0]
    for rva in count(first_rva, layout.size) if first_rva else ():
        fields = layout.unpack(pe.read(rva, layout.size))
        if not fields[1]:
            break
        yield fields


def _iter_libraries(pe: PeFile) -> Iterator[tuple[int, int, int, int, bool]]:
    """Yield for each DLL the RVAs of its name, lookup table and slots, the base of its names, and `is_delayed`."""
    for lookup_rva, name_rva, slots_rva in _iter_descriptors(pe, file.IMPORTS, _IMPORT_DESCRIPTOR):
        yield name_rva, lookup_rva or slots_rva, slots_rva, 0, False
    for attributes, name_rva, slots_rva, lookup_rva in _iter_descriptors(
        pe, file.DELAY_IMPORTS, _DELAY_DESCRIPTOR
    ):
        base = 0 if attributes & _DELAY_USES_RVAS else pe.image_base
        yield name_rva - base, lookup_rva - base, slots_rva - base, base, True


def iter_imports(pe: PeFile) -> Iterator[Import]:
    size, names = pe.pointer_size, _NameReader(pe)
    for name_rva, lookup_rva, slots_rva, base, is_delayed in _iter_libraries(pe):
        library = names.read_name(name_rva)
        for offset in count(0, size):
            entry = int.from_bytes(pe.read(lookup_rva + offset, size), "little", signed=True)
            if not entry:
                break
            name = (
                names.charge(format_ordinal_name(library, entry & 0xFFFF))
                if entry < 0
                else names.read_name(entry - base + _HINT_SIZE)
            )
            if name and library:
                yield Import(name, library, slots_rva + offset, is_delayed)


def read_library_name(pe: PeFile) -> str:
    """Return the name under which the file exports, or "" if it has no export table."""
    header = pe.read_directory(file.EXPORTS)[: _EXPORT_HEADER.size]
    return pe.read_string(_EXPORT_HEADER.unpack(header)[0]) if len(header) == _EXPORT_HEADER.size else ""


def iter_exports(pe: PeFile) -> Iterator[Export]:
    directory_rva, directory_size = pe.directories[file.EXPORTS]
    if not directory_rva:
        return
    _, first_ordinal, address_count, name_count, addresses_rva, names_rva, indexes_rva = (
        _EXPORT_HEADER.unpack(pe.read(directory_rva, _EXPORT_HEADER.size))
    )
    library, names = read_library_name(pe), _NameReader(pe)
    names_by_index: dict[int, list[str]] = {}
    for name_rva, index in zip(
        struct.unpack(f"<{name_count}I", pe.read(names_rva, 4 * name_count)),
        struct.unpack(f"<{name_count}H", pe.read(indexes_rva, 2 * name_count)),
        strict=True,
    ):
        if name := names.read_name(name_rva):
            names_by_index.setdefault(index, []).append(name)
    for index, rva in enumerate(
        struct.unpack(f"<{address_count}I", pe.read(addresses_rva, 4 * address_count))
    ):
        if rva:
            ordinal = first_ordinal + index
            forwarder = names.read_name(rva) if 0 <= rva - directory_rva < directory_size else None
            for name in names_by_index.get(index) or [names.charge(format_ordinal_name(library, ordinal))]:
                yield Export(name, ordinal, rva, forwarder)


def read_base_relocations(pe: PeFile) -> list[tuple[int, int]]:
    """Return the RVA and type of each address that the loader adjusts."""
    data, offset, relocations = pe.read_directory(file.BASE_RELOCATIONS), 0, []
    while offset + 8 <= len(data):
        page, size = struct.unpack_from("<II", data, offset)
        if size < 8:
            break
        entries = struct.unpack_from(f"<{size // 2 - 4}H", data, offset + 8)
        relocations += [(page + (entry & 0xFFF), entry >> 12) for entry in entries if entry >> 12]
        offset += size
    return relocations


def read_pointer_targets(pe: PeFile, relocations: list[tuple[int, int]]) -> set[int]:
    """Return the RVAs that the pointers at `relocations` refer to."""
    places = sorted(rva for rva, _ in relocations)
    unpack = struct.Struct("<q" if pe.pointer_size == 8 else "<I").unpack_from
    addresses = set()
    for section in pe.sections:
        end = section.rva + section.file_size - pe.pointer_size + 1
        if contained := places[bisect_left(places, section.rva) : bisect_left(places, end)]:
            data = pe.get_section_blob(section).read_all()
            addresses.update([unpack(data, rva - section.rva)[0] for rva in contained])
    return {address - pe.image_base for address in addresses}


def iter_relocation_batches(relocations: list[tuple[int, int]], image_base: int) -> Iterator[Batch]:
    numbers = {kind: number for number, kind in enumerate({kind: None for _, kind in relocations})}
    yield Batch.from_rows(
        "_relocation_kinds",
        "number type",
        [
            (number, f"IMAGE_REL_BASED_{_RELOCATION_TYPES[kind]}" if kind in _RELOCATION_TYPES else str(kind))
            for kind, number in numbers.items()
        ],
    )
    yield Batch(
        "_relocations",
        {
            "address": make_int_column([image_base + rva for rva, _ in relocations]),
            "ordinal": make_int_column(range(len(relocations))),
            "kind": make_int_column([numbers[kind] for _, kind in relocations]),
        },
    )


def make_dynamic_rows(library: str, imports: list[Import], exports: list[Export]) -> Batch:
    """Return the rows of `dynamic_entries`, with which calls are bound across DLLs."""
    needed = {entry.library: entry.is_delayed for entry in reversed(imports)}
    rows = [
        *(("NEEDED", int(needed[name]), name) for name in dict.fromkeys(entry.library for entry in imports)),
        *([("SONAME", 0, library)] if library else []),
        *(("EXPORT", export.ordinal, export.name) for export in exports),
        *(("FORWARD", export.ordinal, export.forwarder) for export in exports if export.forwarder),
    ]
    return Batch.from_rows(
        "dynamic_entries", "ordinal tag value text", [(ordinal, *row) for ordinal, row in enumerate(rows)]
    )
