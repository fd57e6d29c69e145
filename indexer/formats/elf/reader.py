"""An ELF file as a code object."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import compress
from typing import cast

from elftools.elf.enums import ENUM_SH_TYPE_BASE

from cidx.core.addresses import to_signed
from cidx.core.columns import new_record
from cidx.core.demangle import demangle
from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error
from cidx.indexer.formats.dwarf.eh_frame import list_fde_extents
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.call_frames import ElfCallFrames
from cidx.indexer.formats.elf.debug.debug_files import find_supplement
from cidx.indexer.formats.elf.dynamic import make_dynamic_rows, read_dynamic_entries
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.machines import describe_machine
from cidx.indexer.formats.elf.overlays import find_overlays
from cidx.indexer.formats.elf.plt import PLT_SECTIONS, iter_plt_symbols
from cidx.indexer.formats.elf.recovered_sections import recover_sections
from cidx.indexer.formats.elf.relocations.reader import Relocations
from cidx.indexer.formats.elf.section_types import find_unknown_sections
from cidx.indexer.formats.elf.symbols import ElfSymbols
from cidx.indexer.formats.elf.tables import THREAD_LOCAL, WRITABLE, ElfSection
from cidx.indexer.formats.strings import make_string_rows
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import (
    DWARF_SECTIONS,
    Batch,
    BranchRelocation,
    CodeObject,
    DebugSections,
    Extent,
    FrameExtent,
    Options,
    ProbeResult,
    Problem,
    Section,
    Segment,
    Slot,
    Symbol,
    make_stub_symbol,
)
from cidx.indexer.model.references import DataRelocations
from cidx.indexer.model.regions import compute_regions
from cidx.isa.model import Machine
from cidx.unwind.entries import Fde

_TYPE_NAMES = {number: name[4:] for name, number in ENUM_SH_TYPE_BASE.items() if name.startswith("SHT_")}
_IN_GROUP = 0x200
_SEGMENT_EXECUTABLE = 1
_STRING_SECTIONS = (".rodata", ".srodata", ".interp", ".modinfo", "__ksymtab_strings", ".init.rodata")


class ElfObject(CodeObject):
    machine: Machine
    cost_per_code_byte = 1  # in the unit of ProbeResult.estimated_cost

    def __init__(self, probe_result: ProbeResult, elf: ElfFile | None = None) -> None:
        super().__init__()
        self.path, self._supplement_path = probe_result.path, probe_result.supplement_path
        self.elf = elf = elf or ElfFile(probe_result.source.open())
        self.machine = describe_machine(elf)[1]
        self.is_relocatable = elf.is_relocatable
        self.has_fixed_addresses = elf.header.e_type == "ET_EXEC"
        self.big_endian_data = elf.big_endian
        self.sections = [self._make_section(section) for section in elf.sections[1:]]
        self.segments = [
            Segment(
                str(segment.p_type).removeprefix("PT_"),
                to_signed(segment.p_vaddr),
                to_signed(segment.p_memsz),
                None if elf.is_debug_only else to_signed(segment.p_offset),
                None if elf.is_debug_only else to_signed(segment.p_filesz),
                segment.p_flags,
                is_loaded=segment.p_type == "PT_LOAD",
                is_executable=bool(segment.p_flags & _SEGMENT_EXECUTABLE),
            )
            for segment in elf.segments
        ]
        self._overlay_sections = find_overlays(elf)
        overlays = [self._make_section(section) for section in self._overlay_sections]
        self.regions = compute_regions(self.sections, [] if elf.is_relocatable else self.segments, overlays)
        if not elf.has_section_table:
            recover_sections(elf, self.problems)
        self.problems += [
            Problem(
                "unsupported", f"section {section.name} was not read: its type {section.type:#x} is unknown"
            )
            for section in find_unknown_sections(elf)
        ]

    def _make_section(self, section: ElfSection) -> Section:
        in_file = section.type != file.NOBITS and not self.elf.is_debug_only
        fields = (
            section.name,
            section.address if section.is_loaded else None,
            to_signed(section.size),
            to_signed(section.offset) if in_file else None,
            to_signed(section.flags),
            _TYPE_NAMES.get(section.type) or hex(section.type),
            section.is_code,
            section.flags & THREAD_LOCAL != 0,
        )
        return cast(Section, new_record(Section, fields))

    def _select_sections(self, elf: ElfFile) -> list[bool]:
        """Return for each section of `elf` (the file or its MiniDebugInfo) whether it belongs to this object."""
        overlays = set(find_overlays(elf))
        return [section.is_loaded and section not in overlays for section in elf.sections]

    def _open_symbol_tables(self, is_for_search: bool) -> dict[int, ElfSymbols]:
        sections = (
            self.elf.list_sections_of_type(file.DYNSYM)[:1] + self.elf.list_sections_of_type(file.SYMTAB)[:1]
        )
        selected = self._select_sections(self.elf)
        return {section.index: ElfSymbols(self.elf, section, selected, is_for_search) for section in sections}

    @cached_property
    def _tables(self) -> dict[int, ElfSymbols]:
        return self._open_symbol_tables(False)

    @cached_property
    def _search_tables(self) -> dict[int, ElfSymbols]:
        return self._open_symbol_tables(True)

    @cached_property
    def _all_tables(self) -> list[ElfSymbols]:
        """The symbol tables, including MiniDebugInfo: an xz-compressed ELF file with the symbols not in .dynsym."""
        tables = list(self._tables.values())
        if section := self.elf.get_section(".gnu_debugdata"):
            try:
                mini_debug_info = ElfFile(
                    self.elf.get_compressed_blob(section)._replace(method="xz").decompress()
                )
                selected = self._select_sections(mini_debug_info)
                tables += [
                    ElfSymbols(mini_debug_info, table, selected)
                    for table in mini_debug_info.list_sections_of_type(file.SYMTAB)[:1]
                ]
            except (BadInput, *PARSE_ERRORS) as error:
                self.problems.append(
                    Problem("damaged", f"MiniDebugInfo was left out: {describe_read_error(error)}")
                )
        return tables

    @cached_property
    def _relocations(self) -> Relocations:
        return Relocations(self.elf, self._tables, self.problems)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(
            (
                region.address,
                self.elf.blob.slice(region.file_offset, region.size, region.section or "a segment"),
            )
            for region in self.regions
            if region.file_offset is not None
        )

    def get_memory(self) -> Memory:
        return self._memory

    @cached_property
    def _linked_memory(self) -> Memory:
        return Memory(
            (section.address, partial(self._relocations.relocate_section, section))
            for section in self.elf.sections
            if section.is_loaded and section.size
        )

    def get_linked_memory(self) -> Memory:
        return self._linked_memory if self.is_relocatable else self._memory

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        symbols = [symbol for table in self._all_tables for symbol in table.defined]
        self.problems += [problem for table in self._all_tables for problem in table.list_problems()]
        if self.elf.machine == "PPC64" and (descriptors := self.elf.get_section(".opd")):
            symbols = [self._resolve_descriptor(symbol, descriptors, image) for symbol in symbols]
        if self.elf.machine == "MIPS":  # an import's value is its stub
            stubs = self.elf.get_section(".MIPS.stubs")
            symbols += [
                make_stub_symbol(name, value, 0)
                for name, *_, value in self._list_imports()
                if stubs and 0 <= value - stubs.address < stubs.size
            ]
        return [*symbols, *iter_plt_symbols(self.elf, self.get_slots())]

    def read_symbols_containing(self, address: int) -> list[Symbol] | None:
        # `read_symbols` moves symbols or adds some for these sections.
        stub_sections = filter(None, map(self.elf.get_section, (*PLT_SECTIONS, ".MIPS.stubs")))
        if any(map(self.elf.get_section, (".opd", ".gnu_debugdata"))) or any(
            0 <= address - section.address < section.size for section in stub_sections
        ):
            return None
        return [symbol for table in self._search_tables.values() for symbol in table.read_containing(address)]

    def _resolve_descriptor(self, symbol: Symbol, descriptors: ElfSection, image: CodeObject) -> Symbol:
        """Return `symbol` at its code address, which in PowerPC ELFv1 is the first word of its descriptor."""
        if (
            symbol.kind in ("function", "ifunc")
            and 0 <= symbol.address - descriptors.address < descriptors.size
        ):
            entry = image.get_linked_memory().read(symbol.address, 8)
            if len(entry) == 8:
                return symbol._replace(
                    address=int.from_bytes(entry, "big" if self.elf.big_endian else "little", signed=True)
                )
        return symbol

    def get_modes(self) -> dict[int, str | None]:
        isa = self.machine.isa
        mode_by_letter = {"a": "a32", "t": "t32", "x": isa, "d": None}
        modes = {
            address: mode_by_letter[letter]
            for table in self._all_tables
            for address, letter in table.mapping_symbols.items()
        }
        thumb_by_address = {
            address: is_thumb
            for table in self._all_tables
            for address, is_thumb in table.thumb_by_address.items()
        }
        if self.elf.machine == "MIPS" and any(
            thumb_by_address.values()
        ):  # no decoder for MIPS16 and microMIPS
            return {address: None if is_thumb else isa for address, is_thumb in thumb_by_address.items()}
        if self.elf.machine != "ARM" or self.machine.cpu or any(modes.values()):
            return modes
        return self._infer_arm_modes(thumb_by_address)

    def _infer_arm_modes(self, thumb_by_address: dict[int, bool]) -> dict[int, str | None]:
        """Infer modes without mapping symbols: from each entry point's low bit, and the majority mode elsewhere."""
        tags = dict(read_dynamic_entries(self.elf))
        for entry in filter(None, (self.elf.header.e_entry, tags.get("INIT"), tags.get("FINI"))):
            thumb_by_address[entry & ~1] = bool(entry & 1)
        default_mode = (
            "t32"
            if 2 * sum(thumb_by_address.values()) > len(thumb_by_address) or self.elf.header.e_entry & 1
            else "a32"
        )
        modes: dict[int, str | None] = {
            symbol.address + symbol.size: default_mode
            for table in self._all_tables
            for symbol in table.defined
            if symbol.address in thumb_by_address
        }
        for region in self.regions:
            if region.executable:
                modes[region.address] = "a32" if region.section in (".plt", ".iplt") else default_mode
        return modes | {
            address: "t32" if is_thumb else "a32" for address, is_thumb in thumb_by_address.items()
        }

    @cached_property
    def _call_frames(self) -> ElfCallFrames:
        return ElfCallFrames(self.elf, self.machine.isa, self.problems)

    def read_extents(self) -> list[Extent]:
        return list_fde_extents(self._call_frames.eh_fdes)

    def read_fdes(self) -> list[Fde]:
        return self._call_frames.eh_fdes if self._call_frames.is_stored else []

    def read_debug_fdes(self) -> list[Fde]:
        return self._call_frames.debug_fdes if self._call_frames.is_stored else []

    def read_frame_extents(self) -> list[FrameExtent]:
        return self._call_frames.read_frame_extents(self._relocations if self.is_relocatable else None)

    def read_branch_relocations(self) -> list[BranchRelocation]:
        return self._relocations.list_branches()

    def read_data_relocations(self) -> DataRelocations:
        return self._relocations.list_data_targets(self._memory, self.has_fixed_addresses)

    @cached_property
    def _slots(self) -> dict[int, Slot]:
        ifuncs = [symbol for table in self._all_tables for symbol in table.defined if symbol.kind == "ifunc"]
        ifuncs.sort(
            key=lambda symbol: (
                symbol.binding != "local",
                not symbol.name.startswith("_"),
                symbol.binding != "weak",
            )
        )
        return self._relocations.read_slots({symbol.address: symbol.name for symbol in ifuncs})

    def get_slots(self) -> dict[int, Slot]:
        return self._slots

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        # Only a relocatable file's DWARF has relocations, and preparing them reads the symbol tables.
        load_section = (
            self._relocations.relocate_dwarf if self.is_relocatable else self.elf.get_compressed_blob
        )
        names = (*DWARF_SECTIONS, "aranges") if options.is_for_lookup else DWARF_SECTIONS
        sections = {
            name: load_section(section) for name, section in _select_dwarf_sections(self.elf, names).items()
        }
        if not sections:  # a stripped file may still name a supplement
            return None
        supplement_file = find_supplement(
            self.elf, self.path, options.debug_dirs, self.problems, self._supplement_path
        )
        supplement = (
            {
                name: supplement_file.get_compressed_blob(section)
                for name, section in _select_dwarf_sections(supplement_file, DWARF_SECTIONS).items()
            }
            if supplement_file
            else {}
        )
        return DebugSections(sections, supplement, self.elf.big_endian, (self.path,))

    def _list_imports(self) -> list[tuple[str, str, str, str, int]]:
        """Return the imports of .dynsym, which alone has versions, or of .symtab if there is no .dynsym."""
        return next((table.list_imports() for table in self._tables.values()), [])

    def iter_extra_batches(self) -> Iterator[Batch]:
        yield make_dynamic_rows(self.elf)
        rows = [(name, demangle(name), *rest) for name, *rest, _ in self._list_imports()]
        yield Batch.from_rows("imports", "name demangled version library binding", rows)
        yield from self._relocations.iter_rows()
        yield from self._iter_string_rows()

    def _iter_string_rows(self) -> Iterator[Batch]:
        for section in compress(self.elf.sections, self._select_sections(self.elf)):
            # The kernel's .rodata is marked writable because of __ro_after_init.
            is_constant = not section.flags & WRITABLE or section.name == ".rodata"
            if is_constant and section.name.startswith(_STRING_SECTIONS):
                yield make_string_rows(self.elf.read_section(section), section.address)


def _select_dwarf_sections(elf: ElfFile, names: tuple[str, ...]) -> dict[str, ElfSection]:
    """Return the DWARF sections of `elf` by name. Prefer one without SHF_GROUP: grouped ones hold type units."""
    sections_by_name = elf.group_debug_sections()
    return {
        name: min(sections_by_name[name], key=lambda section: section.flags & _IN_GROUP)
        for name in names
        if name in sections_by_name
    }
