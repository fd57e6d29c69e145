"""A Mach-O file as a code object."""

import struct
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain, pairwise

from cidx.core.addresses import to_signed
from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error, get_problem_kind
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.dwarf.eh_frame import read_unwind_extents
from cidx.indexer.formats.macho import file
from cidx.indexer.formats.macho.architectures import MACHINES, X86_64
from cidx.indexer.formats.macho.chained_fixups import iter_chained_fixups
from cidx.indexer.formats.macho.file import POINTER_SIZE, MachOFile, MachOSection, MachOSegment
from cidx.indexer.formats.macho.fixups import Fixup, iter_opcode_fixups
from cidx.indexer.formats.macho.jump_tables import find_jump_tables
from cidx.indexer.formats.macho.linking import iter_library_batches, iter_pointers, iter_relocation_batches
from cidx.indexer.formats.macho.relocations import Relocations
from cidx.indexer.formats.macho.symbols import (
    ENTRY_SIZE,
    MachOSymbols,
    read_export_trie,
    read_function_starts,
)
from cidx.indexer.formats.strings import make_string_rows
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import (
    DWARF_SECTIONS,
    Batch,
    BranchRelocation,
    CodeObject,
    DebugSections,
    Extent,
    Options,
    ProbeResult,
    Problem,
    Region,
    Section,
    Segment,
    Slot,
    Symbol,
    make_stub_symbol,
)
from cidx.indexer.model.references import DataRelocations, collect_relocations
from cidx.indexer.model.regions import RegionMap, compute_regions
from cidx.isa.model import Machine

_SECTION_TYPE_NAMES = """
    REGULAR ZEROFILL CSTRING_LITERALS 4BYTE_LITERALS 8BYTE_LITERALS LITERAL_POINTERS NON_LAZY_SYMBOL_POINTERS
    LAZY_SYMBOL_POINTERS SYMBOL_STUBS MOD_INIT_FUNC_POINTERS MOD_TERM_FUNC_POINTERS COALESCED GB_ZEROFILL
    INTERPOSING 16BYTE_LITERALS DTRACE_DOF LAZY_DYLIB_SYMBOL_POINTERS THREAD_LOCAL_REGULAR THREAD_LOCAL_ZEROFILL
    THREAD_LOCAL_VARIABLES THREAD_LOCAL_VARIABLE_POINTERS THREAD_LOCAL_INIT_FUNCTION_POINTERS INIT_FUNC_OFFSETS
"""
_SECTION_TYPES = dict(enumerate(_SECTION_TYPE_NAMES.split()))
_C_STRINGS, _STUBS = 0x2, 0x8
_POINTER_TYPES = (0x6, 0x7, 0x10)
_INDIRECT_LOCAL, _INDIRECT_ABSOLUTE = 0x8000_0000, 0x4000_0000  # in place of a symbol's index
_READABLE, _WRITABLE, _EXECUTABLE = 1, 2, 4


class MachOObject(CodeObject):
    machine: Machine

    def __init__(self, probe_result: ProbeResult) -> None:
        super().__init__()
        self._path = probe_result.path
        self._macho = macho = MachOFile(probe_result.source.open())
        self.machine = MACHINES[macho.cpu_type][1]
        self.is_relocatable = macho.is_relocatable
        self._writable_segments = {
            segment.name for segment in macho.segments if segment.protection & _WRITABLE
        }
        self.sections = [self._make_section(section) for section in macho.sections]
        if not macho.is_relocatable:
            self.segments = [
                self._make_segment(segment)
                for segment in macho.segments
                if segment.name != "__DWARF" and (segment.protection or segment.file_size)  # not __PAGEZERO
            ]
        self.regions = compute_regions(self.sections, self.segments)
        if macho.is_encrypted:
            self.problems.append(Problem("unsupported", "its code was left out: it is encrypted"))

    def _make_section(self, section: MachOSection) -> Section:
        """Convert `section`. Its flags become those that `sections.flags` defines for every format."""
        is_writable = section.segment_name in self._writable_segments or (
            self.is_relocatable and section.segment_name.startswith("__DATA")
        )
        return Section(
            section.name,
            section.address if section.is_loaded else None,
            to_signed(section.size),
            section.offset if self._macho.has_image and self._macho.is_in_file(section) else None,
            is_writable | section.is_loaded << 1 | section.is_code << 2,
            _SECTION_TYPES.get(section.type) or hex(section.type),
            section.is_code,
        )

    def _make_segment(self, segment: MachOSegment) -> Segment:
        """Convert `segment`. Its type and flags become those that `segments` defines for every format."""
        has_image, is_executable = self._macho.has_image, bool(segment.protection & _EXECUTABLE)
        return Segment(
            "LOAD",
            segment.address,
            to_signed(segment.size),
            to_signed(segment.offset) if has_image else None,
            to_signed(segment.file_size) if has_image else None,
            is_executable | segment.protection & _WRITABLE | (segment.protection & _READABLE) << 2,
            is_loaded=True,
            is_executable=is_executable,
        )

    def _report_loss(self, description: str, error: Exception) -> None:
        message = f"{description} were left out: {describe_read_error(error)}"
        self.problems.append(Problem(get_problem_kind(error), message))

    @cached_property
    def _symbols(self) -> MachOSymbols:
        macho = self._macho
        offset, count, strings_offset, strings_size = macho.unpack_command(file.SYMTAB, "4I")
        return MachOSymbols(
            macho.read_table(offset, count * ENTRY_SIZE, "the symbol table"),
            macho.read_table(strings_offset, strings_size, "the string table"),
        )

    @cached_property
    def _relocations(self) -> Relocations:
        return Relocations(self._macho, self._symbols)

    @cached_property
    def _fixups(self) -> list[Fixup]:
        if self.is_relocatable:
            return list(self._relocations.iter_fixups())
        try:
            return list(chain(iter_opcode_fixups(self._macho), iter_chained_fixups(self._macho)))
        except (BadInput, *PARSE_ERRORS) as error:
            self._report_loss("its rebases and binds", error)
            return []

    @cached_property
    def _loaded_sections(self) -> list[MachOSection]:
        macho = self._macho
        return [
            section for section in macho.sections if section.is_loaded and macho.get_contents(section).size
        ]

    def _make_memory(self, transform: Callable[[MachOSection], Blob]) -> Memory:
        return Memory((section.address, partial(transform, section)) for section in self._loaded_sections)

    @cached_property
    def _memory(self) -> Memory:
        has_chains = self._macho.has_command(file.DYLD_CHAINED_FIXUPS)
        return self._make_memory(self._decode_chained_pointers if has_chains else self._macho.get_contents)

    def get_memory(self) -> Memory:
        """Return the stored code and data, but with chained pointers decoded, as an older linker stores them."""
        return self._memory

    def get_linked_memory(self) -> Memory:
        return self._make_memory(self._relocations.relocate_section) if self.is_relocatable else self._memory

    @cached_property
    def _chained_pointers(self) -> list[tuple[int, int]]:
        """The address and value of each pointer, in ascending order. That of a bind is unknown, and is 0."""
        return sorted((fixup.address, 0 if fixup.symbol else fixup.addend or 0) for fixup in self._fixups)

    def _decode_chained_pointers(self, section: MachOSection) -> Blob:
        """Return the contents of `section` with plain pointers in place of the links of the chains."""
        contents, pointers = self._macho.get_contents(section), self._chained_pointers
        first = bisect_left(pointers, (section.address,))
        end = bisect_left(pointers, (section.address + section.size - POINTER_SIZE + 1,))
        if first >= end or section.is_code:
            return contents
        data = bytearray(contents.read_all())
        for address, value in pointers[first:end]:
            struct.pack_into("<q", data, address - section.address, value)
        return Blob.from_bytes(bytes(data))

    @cached_property
    def _defined_symbols(self) -> list[Symbol]:
        kinds = [
            "function" if section.is_code else "object" if section.is_loaded else ""
            for section in self._macho.sections
        ]
        return self._symbols.read_defined(kinds, self.is_relocatable)

    def _list_trie_only_exports(self) -> list[Symbol]:
        """Return the exports that stripping has removed from the symbol table."""
        macho = self._macho
        try:
            trie = macho.read_linkedit_data(file.DYLD_EXPORTS_TRIE, "the export trie")
            exports = read_export_trie(trie or macho.read_dyld_info(file.EXPORTS), macho.base_address)
        except (BadInput, *PARSE_ERRORS) as error:
            self._report_loss("the symbols in its export trie", error)
            return []
        known_names = {symbol.name for symbol in self._defined_symbols if symbol.exported}
        regions = RegionMap(self.regions)
        return [
            symbol._replace(kind="function")
            if symbol.kind == "object"
            and (region := regions.find_region(symbol.address))
            and region.executable
            else symbol
            for symbol in exports
            if symbol.name not in known_names
        ]

    def _iter_indirect_symbols(self, section: MachOSection, entry_size: int) -> Iterator[tuple[int, int]]:
        """Yield the address of each stub or pointer in `section`, and its entry in the indirect symbol table."""
        offset, count = self._macho.unpack_command(file.DYSYMTAB, "48xII")
        first = section.first_indirect_symbol
        count = min(count - first, section.size // entry_size) if entry_size else 0
        table = self._macho.read_table(offset + 4 * first, 4 * max(count, 0), "the indirect symbol table")
        for index, (entry,) in enumerate(struct.iter_unpack("<I", table)):
            yield section.address + index * entry_size, entry

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        stubs = [
            make_stub_symbol(self._symbols.get_name(entry), address, section.stub_size)
            for section in self._loaded_sections
            if section.type == _STUBS
            for address, entry in self._iter_indirect_symbols(section, section.stub_size)
            if entry < self._symbols.count
        ]
        named = [symbol for symbol in self._defined_symbols if not symbol.name.startswith(".L")]
        return [*named, *self._list_trie_only_exports(), *stubs]

    def get_slots(self) -> dict[int, Slot]:
        slots, symbols = {}, self._symbols
        for section in self._loaded_sections:
            is_table = section.type in _POINTER_TYPES
            for address, entry in self._iter_indirect_symbols(section, POINTER_SIZE) if is_table else ():
                if entry < symbols.count:
                    slots[address] = Slot(symbols.get_name(entry), symbols.get_address(entry))
                elif entry & (_INDIRECT_LOCAL | _INDIRECT_ABSOLUTE) == _INDIRECT_LOCAL:
                    pointer = self._memory.read(address, POINTER_SIZE)
                    slots[address] = Slot("", int.from_bytes(pointer, "little", signed=True) or None)
        return slots

    @cached_property
    def _function_starts(self) -> list[int]:
        """The addresses in LC_FUNCTION_STARTS, but for the labels within hand-written functions."""
        table = self._macho.read_linkedit_data(file.FUNCTION_STARTS, "the table of function starts")
        labels = {symbol.address for symbol in self._defined_symbols if symbol.kind == "label"}
        if labels:
            labels -= {symbol.address for symbol in self._defined_symbols if symbol.kind == "function"}
        return [
            start for start in read_function_starts(table, self._macho.base_address) if start not in labels
        ]

    def _iter_function_bounds(self, starts: list[int]) -> Iterator[tuple[Region, list[int]]]:
        """Yield each code region, with those of the sorted `starts` that it contains and then its end."""
        for region in self.regions:
            if region.executable:
                end = region.address + region.size
                yield region, [*starts[bisect_left(starts, region.address) : bisect_left(starts, end)], end]

    def get_modes(self) -> dict[int, str | None]:
        """Return the bounds of the data in code: jump tables and constants."""
        macho = self._macho
        table = macho.read_linkedit_data(file.DATA_IN_CODE, "the table of data in code")
        base_address = 0 if self.is_relocatable else macho.base_address
        ranges = [
            (base_address + offset, size) for offset, size in struct.iter_unpack("<IH2x", table) if size
        ]
        if macho.cpu_type == X86_64 and macho.has_image:
            listed_starts = sorted(start for start, _ in ranges)
            starts = self._function_starts or sorted(symbol.address for symbol in self._defined_symbols)
            for region, bounds in self._iter_function_bounds(starts):
                code = self._memory.read(region.address, region.size)
                ranges += find_jump_tables(code, region.address, bounds, listed_starts)
        modes: dict[int, str | None] = {start + size: self.machine.isa for start, size in ranges}
        return modes | {start: None for start, _ in ranges}

    def read_extents(self) -> list[Extent]:
        if not self._function_starts:
            return self._read_unwind_extents()
        return [
            Extent("", [function_range])
            for _, bounds in self._iter_function_bounds(self._function_starts)
            for function_range in pairwise(bounds)
        ]

    def _read_unwind_extents(self) -> list[Extent]:
        for section in () if self.is_relocatable else self._loaded_sections:
            if section.name == "__eh_frame":
                data = self._macho.get_contents(section).read_all()
                extents, problems = read_unwind_extents(data, section.address, POINTER_SIZE, False)
                self.problems += problems
                return extents
        return []

    def read_branch_relocations(self) -> list[BranchRelocation]:
        return self._relocations.list_branches() if self.is_relocatable else []

    def read_data_relocations(self) -> DataRelocations:
        if self.is_relocatable:
            return collect_relocations(self._relocations.iter_data_targets())
        fixups = self._fixups if self._macho.has_image else []
        return collect_relocations(iter_pointers(fixups, self.get_slots(), self._memory))

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        names = (*DWARF_SECTIONS, "aranges") if options.is_for_lookup else DWARF_SECTIONS
        sections = {
            name: CompressedBlob(self._relocations.relocate_section(section))
            if self.is_relocatable and section.relocation_count
            else self._macho.get_compressed_blob(section)
            for name, section in self._macho.find_dwarf_sections(names).items()
        }
        return DebugSections(sections, {}, False, (self._path,)) if sections else None

    def iter_extra_batches(self) -> Iterator[Batch]:
        yield from iter_library_batches(self._macho, self._symbols)
        yield from iter_relocation_batches(self._fixups)
        for section in self._loaded_sections:
            if section.type == _C_STRINGS or (section.segment_name, section.name) == ("__TEXT", "__const"):
                yield make_string_rows(self._macho.get_contents(section).read_all(), section.address)
