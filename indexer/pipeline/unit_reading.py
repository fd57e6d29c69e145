"""Reading some DWARF units of an object into a chunk, for a build or for a single lookup."""

from typing import NamedTuple

from cidx.core.columns import BoxedColumn, make_int_column
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.dwarf.reader import DwarfReader
from cidx.indexer.formats.dwarf.units import DwarfFile
from cidx.indexer.formats.elf.debug.split_dwarf import SplitUnitFinder
from cidx.indexer.model.objects import Problem, Region
from cidx.indexer.model.source_chunk import SourceChunk


class DwarfInput(NamedTuple):
    sections: dict[str, Blob]
    supplement: dict[str, Blob]
    big_endian: bool
    search_paths: tuple[str, ...]
    code_ranges: list[tuple[int, int]]


def list_code_ranges(regions: list[Region]) -> list[tuple[int, int]]:
    return [(region.address, region.address + region.size) for region in regions if region.executable]


class UnitReader:
    def __init__(self, dwarf: DwarfInput) -> None:
        supplement = DwarfFile(dwarf.supplement, dwarf.big_endian, None) if dwarf.supplement else None
        self.file = DwarfFile(dwarf.sections, dwarf.big_endian, supplement)
        self.code_starts: BoxedColumn = make_int_column(start for start, _ in dwarf.code_ranges)
        self.code_ends: BoxedColumn = make_int_column(end for _, end in dwarf.code_ranges)
        self._split_units = SplitUnitFinder(dwarf.search_paths)

    def read_units(self, offsets: list[int]) -> tuple[SourceChunk, list[Problem]]:
        """Read the units at `offsets`, or the line tables at `offsets` if the file has no units."""
        reader = DwarfReader(self.file, self.code_starts, self.code_ends, self._split_units.find)
        if "info" in self.file.sections:
            reader.read_units(offsets)
        else:
            for offset in offsets:
                reader.read_table(offset, "", [])
        problems, self._split_units.problems = self._split_units.problems, []
        return reader.output.build_chunk(), problems + [
            Problem("damaged", message) for message in reader.error_messages
        ]
