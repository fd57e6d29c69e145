"""Finding a skeleton unit's split unit, in a package or a .dwo file (DWARF 5, 7.3.2 and 7.3.5)."""

import os
import struct
from collections.abc import Iterator, Sequence
from functools import cached_property

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.debug_search import find_first_match
from cidx.indexer.formats.dwarf import entries, headers
from cidx.indexer.formats.dwarf.headers import UnitHeader
from cidx.indexer.formats.dwarf.units import DwarfFile, Unit
from cidx.indexer.formats.elf.debug.debug_files import read_stat_signatures
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.model.objects import Problem

_SHARED_SECTION_NAMES = ("abbrev", "str", "str_offsets", "rnglists")
# The sections by package index column. GNU version 2 gives 8 another meaning, but has no .debug_rnglists.
_SECTION_BY_COLUMN = {1: "info", 3: "abbrev", 6: "str_offsets", 8: "rnglists"}


def _read_debug_blobs(elf: ElfFile, name: str) -> list[Blob]:
    return [
        elf.get_compressed_blob(section).decompress() for section in elf.group_debug_sections().get(name, [])
    ]


def _read_shared_sections(elf: ElfFile) -> dict[str, Blob]:
    return {name: blob for name in _SHARED_SECTION_NAMES for blob in _read_debug_blobs(elf, f"{name}.dwo")}


def _find_split_unit(sections: dict[str, Blob], skeleton: Unit) -> Unit | None:
    file = DwarfFile(sections, skeleton.file.big_endian, None)
    for offset in file.get_unit_offsets():
        header = UnitHeader(file.get_section("info"), offset, file.big_endian)
        if header.kind in (headers.COMPILE, headers.SPLIT_COMPILE):
            unit = Unit(file, header, skeleton)
            if unit.get_dwo_id() == skeleton.get_dwo_id():
                return unit
    return None


class DwarfPackage:
    """A DWARF package (.dwp) file."""

    def __init__(self, elf: ElfFile) -> None:
        self._sections = _read_shared_sections(elf) | {"info": _read_debug_blobs(elf, "info.dwo")[0]}
        index = b"".join(blob.read_all() for blob in _read_debug_blobs(elf, "cu_index"))
        self._order, self._index = elf.byte_order, index
        # GNU's version 2 takes 4 bytes; version 5 takes 2, and padding follows.
        if index[:4] not in (struct.pack(f"{elf.byte_order}I", 2), struct.pack(f"{elf.byte_order}H2x", 5)):
            raise BadInput(f"its .debug_cu_index has the unsupported version field {index[:4].hex()}")
        self._column_count, self._unit_count, slot_count = struct.unpack_from(
            f"{elf.byte_order}III", index, 4
        )
        ids = struct.unpack_from(f"{elf.byte_order}{slot_count}q", index, 16)
        self._row_by_dwo_id = dict(
            zip(
                ids,
                struct.unpack_from(f"{elf.byte_order}{slot_count}I", index, 16 + 8 * slot_count),
                strict=True,
            )
        )
        self._table_offset = 16 + 12 * slot_count

    def _read_row(self, number: int) -> tuple[int, ...]:
        return struct.unpack_from(
            f"{self._order}{self._column_count}I",
            self._index,
            self._table_offset + 4 * self._column_count * number,
        )

    def find_unit(self, skeleton: Unit) -> Unit | None:
        row = self._row_by_dwo_id.get(skeleton.get_dwo_id())
        if not row:
            return None
        sections = dict(self._sections)
        for column, offset, size in zip(
            self._read_row(0), self._read_row(row), self._read_row(self._unit_count + row), strict=True
        ):
            if _SECTION_BY_COLUMN.get(column) in sections:
                section = sections[_SECTION_BY_COLUMN[column]]
                sections[_SECTION_BY_COLUMN[column]] = Blob.from_bytes(section.read(offset, size))
        return _find_split_unit(sections, skeleton)


class SplitUnitFinder:
    def __init__(self, object_paths: Sequence[str]) -> None:
        self._object_paths = object_paths
        self._package_paths = [f"{path.removesuffix('.debug')}.dwp" for path in object_paths]
        self._package_errors: list[str] = []
        self.problems: list[Problem] = []

    @cached_property
    def _package(self) -> DwarfPackage | None:
        packages: list[DwarfPackage] = []
        find_first_match(
            self._package_paths, ElfFile, lambda elf: packages.append(DwarfPackage(elf)), self._package_errors
        )
        return packages[0] if packages else None

    def _iter_dwo_paths(self, name: str, compile_directory: str) -> Iterator[str]:
        for directory in map(os.path.dirname, self._object_paths):
            yield os.path.join(directory, compile_directory, name)
            yield os.path.join(directory, name)
            yield os.path.join(directory, os.path.basename(name))

    def find(self, skeleton: Unit) -> Unit | None:
        if self._package and (unit := self._package.find_unit(skeleton)):
            return unit
        name = skeleton.read_string(skeleton.root, entries.DWO_NAME)
        paths = list(
            dict.fromkeys(self._iter_dwo_paths(name, skeleton.read_string(skeleton.root, entries.COMP_DIR)))
        )
        units: list[Unit] = []

        def get_unit_mismatch(elf: ElfFile) -> str | None:
            sections = _read_shared_sections(elf)
            matches = (
                _find_split_unit(sections | {"info": info}, skeleton)
                for info in _read_debug_blobs(elf, "info.dwo")
            )
            units.extend(filter(None, matches))
            return None if units else "it is from another compilation"

        rejections: list[str] = []
        if find_first_match(paths, ElfFile, get_unit_mismatch, rejections):
            return units[0]
        cause = "; ".join([*self._package_errors, *rejections]) or f"{name} was not found"
        message = f"a unit's inlined functions are unknown: {cause}"
        self.problems.append(
            Problem("missing", message, read_stat_signatures([*self._package_paths, *paths]))
        )
        return None
