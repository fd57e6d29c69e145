"""Finding a Go program's pclntab and module data in its loaded bytes, with no symbols or section names.

External linkers merge both into other sections, and PE never has a section for either.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import Cursor
from cidx.core.read_errors import PARSE_ERRORS, GoTableError, describe_read_error
from cidx.indexer.formats.go.function_table import FunctionTable
from cidx.indexer.formats.go.source_reader import read_inline_tree, read_source_chunk
from cidx.indexer.model.objects import CodeObject, Problem, Region, Symbol
from cidx.indexer.model.regions import RegionMap
from cidx.indexer.model.source_chunk import SourceChunk

# The magic number, padding, the pc quantum and the pointer size.
_LITTLE_ENDIAN_HEADER = re.compile(rb"\xff\xff\xff(?<=[\xf0\xf1]...)\0\0[\1\2\4][\4\x08]")
_BIG_ENDIAN_HEADER = re.compile(rb"\xff\xff\xff[\xf0\xf1]\0\0[\1\2\4][\4\x08]")
# A program can embed other Go programs. Each candidate costs a search of the data.
_MAX_CANDIDATE_COUNT = 16

# The indexes of words in runtime.moduledata, whose first word is the address of the header.
_FUNCTION_COUNT_WORD = 17  # the length of ftab, which its capacity follows
_END_ADDRESS_WORD = 21
_TEXT_ADDRESS_WORD = 22
# gofunc is word 38 in Go 1.18 and 40 from 1.20. Releases add fields before it, so it is recognized by its contents.
_FUNCTION_DATA_WORDS = range(38, 48)
_SAMPLED_TREE_COUNT = 32
_FUNCTIONS_PER_CHUNK = 8192

# Returns the address that the pointer at an address has at run time, if the object is loaded where it was linked.
PointerReader = Callable[[int], int]


class GoModule:
    """The Go code of `image`. If its table cannot be read, there are no symbols or lines, and `image` has a problem."""

    def __init__(self, image: CodeObject, read_pointer: PointerReader) -> None:
        self._image, self._memory, self._read_pointer = image, image.get_memory(), read_pointer
        self._region_map = RegionMap(image.regions)
        self._table: FunctionTable | None = None
        self._module_address = self._text_address = 0
        self._functions: list[tuple[str, int, int]] = []
        try:
            self._load_table()
        except PARSE_ERRORS as error:
            self._report_problem("damaged", f"was left out: {describe_read_error(error)}")

    def _report_problem(self, kind: str, message: str) -> None:
        self._image.problems.append(Problem(kind, f"Go's function table {message}"))

    def _read_to_region_end(self, address: int) -> bytes:
        region = self._region_map.find_region(address)
        return self._memory.read(address, region.address + region.size - address) if region else b""

    def _iter_matches(self, pattern: re.Pattern[bytes], regions: list[Region]) -> Iterator[int]:
        for region in regions:
            for match in pattern.finditer(self._memory.read(region.address, region.size)):
                yield region.address + match.start()

    def _list_regions(self, *section_suffixes: str) -> list[Region]:
        """Return the regions in the order to search: those that `section_suffixes` name first, and code last."""
        return sorted(
            self._image.regions,
            key=lambda region: (not (region.section or "").endswith(section_suffixes), region.executable),
        )

    def _find_module_data(self, table: FunctionTable, table_address: int) -> int | None:
        # Search for integers, since a file may leave pointers for the loader to fill in.
        size = table.pointer_size
        byte_order: Literal["big", "little"] = "big" if self._image.big_endian_data else "little"
        counts = re.compile(re.escape(2 * int(table.function_count + 1).to_bytes(size, byte_order)))
        matches = self._iter_matches(counts, self._list_regions("module", "noptrdata", ".data"))
        addresses = (address - _FUNCTION_COUNT_WORD * size for address in matches)
        return next((address for address in addresses if self._read_pointer(address) == table_address), None)

    def _find_table(self) -> tuple[FunctionTable, int] | None:
        """Return the table and the address of the module data that refers to it."""
        big_endian = self._image.big_endian_data
        pattern = _BIG_ENDIAN_HEADER if big_endian else _LITTLE_ENDIAN_HEADER
        for match in islice(
            self._iter_matches(pattern, self._list_regions("gopclntab")), _MAX_CANDIDATE_COUNT
        ):
            address = match if big_endian else match - 1
            with suppress(*PARSE_ERRORS):
                table = FunctionTable(self._read_to_region_end(address), big_endian)
                if (module_address := self._find_module_data(table, address)) is not None:
                    return table, module_address
        return None

    def _load_table(self) -> None:
        match = self._find_table()
        if match is None:
            self._report_problem("unsupported", "was not found; cidx reads those of Go 1.18 and later")
            return
        table, module_address = match
        text_address = self._read_pointer(module_address + _TEXT_ADDRESS_WORD * table.pointer_size)
        end_address = self._read_pointer(module_address + _END_ADDRESS_WORD * table.pointer_size)
        if end_address != text_address + table.get_entry(table.function_count):
            self._report_problem("unsupported", "was left out: the linker moved some of its text sections")
            return
        if end_address - text_address > sum(
            region.size for region in self._image.regions if region.file_offset
        ):
            raise GoTableError("its functions are larger than the file")
        self._functions = table.list_functions()
        self._table, self._module_address, self._text_address = table, module_address, text_address

    def _is_code(self, offset: int, size: int) -> bool:
        address = self._text_address + offset
        region = self._region_map.find_region(address)
        return region is not None and region.executable and address + size <= region.address + region.size

    def list_symbols(self) -> list[Symbol]:
        return [
            Symbol(name, self._text_address + offset, size)
            for name, offset, size in self._functions
            if name and self._is_code(offset, size)
        ]

    def _find_function_data(self, table: FunctionTable) -> Cursor | None:
        """Return the bytes from the symbol go:func.*: the first candidate in which a sample of trees is valid."""
        numbers = range(table.function_count)
        with_trees = (
            number for number in numbers if table.get_inline_tree(table.get_record(number)) != NO_VALUE
        )
        sample = list(islice(with_trees, _SAMPLED_TREE_COUNT))
        for word in _FUNCTION_DATA_WORDS if sample else ():
            address = self._read_pointer(self._module_address + word * table.pointer_size)
            data = Cursor(self._read_to_region_end(address), 0, self._image.big_endian_data)
            with suppress(*PARSE_ERRORS):
                trees = [read_inline_tree(table, number, data) for number in sample]
                if any(any(tree.call_offsets) for tree in trees):  # zeros are valid too
                    return data
        if sample:
            self._report_problem("unsupported", "was read without inlined calls, whose data was not found")
        return None

    def read_source_chunks(self) -> list[SourceChunk]:
        if self._table is None:
            return []
        numbers = [number for number, (_, *extent) in enumerate(self._functions) if self._is_code(*extent)]
        try:
            function_data = self._find_function_data(self._table)
            return [
                read_source_chunk(
                    self._table,
                    self._text_address,
                    function_data,
                    numbers[first : first + _FUNCTIONS_PER_CHUNK],
                )
                for first in range(0, len(numbers), _FUNCTIONS_PER_CHUNK)
            ]
        except PARSE_ERRORS as error:
            self._report_problem("damaged", f"was read without lines: {describe_read_error(error)}")
            return []
