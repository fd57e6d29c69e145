"""A PE file as a code object. Its addresses are virtual addresses at its preferred image base."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from cidx.core.addresses import to_signed
from cidx.core.demangle import demangle
from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error
from cidx.indexer.formats.coff import IMPORT_SLOT_PREFIX, get_architecture, make_sections, make_segments
from cidx.indexer.formats.pe import linking
from cidx.indexer.formats.pe.code_scan import CodeFacts, UnwindCoverage
from cidx.indexer.formats.pe.file import PeFile
from cidx.indexer.formats.pe.linking import Export, Import
from cidx.indexer.formats.pe.symbols import iter_coff_symbols
from cidx.indexer.formats.pe.unwind import iter_x64_frames, list_a64_fragments, read_function_ranges
from cidx.indexer.formats.pe.x86_scan import X86Scanner
from cidx.indexer.formats.strings import make_string_rows
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import (
    Batch,
    BranchRelocation,
    CodeObject,
    DebugSections,
    Extent,
    FrameExtent,
    Options,
    ProbeResult,
    Problem,
    Slot,
    Symbol,
    make_stub_symbol,
)
from cidx.indexer.model.references import ABSOLUTE, FILLS_SLOT, DataRelocations, collect_relocations
from cidx.indexer.model.regions import compute_regions
from cidx.isa.model import Machine

_Entry = TypeVar("_Entry")


class PeObject(CodeObject):
    machine: Machine

    def __init__(self, probe_result: ProbeResult) -> None:
        super().__init__()
        self._path = probe_result.path
        self._pe = pe = PeFile(probe_result.source.open())
        self.machine = get_architecture(pe.machine, "a PE file").machine
        self._base = pe.image_base
        self.sections = make_sections(pe.sections, pe.image_base, not pe.is_debug_only)
        self.segments = make_segments(pe.sections, pe.image_base, pe.header_size, not pe.is_debug_only)
        # What a section has beyond its bytes in the file is zero-filled, and belongs only to its segment.
        file_backed = [
            section._replace(size=header.file_size) if section.file_offset is not None else section
            for section, header in zip(self.sections, pe.sections, strict=True)
        ]
        zero_filled = [section._replace(file_offset=None) for section in self.sections]
        self.regions = compute_regions(file_backed + zero_filled, self.segments)

    def _read_table(self, description: str, read: Callable[[PeFile], Iterable[_Entry]]) -> list[_Entry]:
        """Return the entries that `read` gives before any damage. A debug-only file has none of these tables."""
        entries: list[_Entry] = []
        try:
            for entry in () if self._pe.is_debug_only else read(self._pe):
                entries.append(entry)
        except (BadInput, *PARSE_ERRORS) as error:
            self.problems.append(
                Problem("damaged", f"{description} were left out: {describe_read_error(error)}")
            )
        return entries

    @cached_property
    def _imports(self) -> list[Import]:
        return self._read_table("imports", linking.iter_imports)

    @cached_property
    def _exports(self) -> list[Export]:
        return self._read_table("exports", linking.iter_exports)

    @cached_property
    def _relocations(self) -> list[tuple[int, int]]:
        return self._read_table("base relocations", linking.read_base_relocations)

    @cached_property
    def _unwind_ranges(self) -> dict[int, list[tuple[int, int]]]:
        return dict(
            self._read_table("unwind entries", lambda pe: read_function_ranges(pe, self.machine.isa).items())
        )

    @cached_property
    def _names_by_slot(self) -> dict[int, str]:
        return {entry.slot_rva: entry.name for entry in self._imports}

    @cached_property
    def _coverage(self) -> UnwindCoverage:
        return UnwindCoverage(self._unwind_ranges)

    @cached_property
    def _facts(self) -> CodeFacts:
        pe, facts, slots = self._pe, CodeFacts(), set(self._names_by_slot)
        pointers = linking.read_pointer_targets(pe, self._relocations)
        for section in pe.code_sections:
            code = pe.get_section_blob(section).read_all()
            if self.machine.isa == "a64":
                from cidx.indexer.formats.pe.a64_scan import scan_a64_code

                scan_a64_code(code, section.rva, self._coverage, facts, slots, pointers)
            else:
                scanner = X86Scanner(code, section.rva, self._base, pe.pointer_size, self._coverage)
                scanner.scan(facts, slots, pointers)
        return facts

    def _infer_function_ranges(self) -> dict[int, list[tuple[int, int]]]:
        """Return the RVA ranges of each function. One without unwind information ends where other code starts."""
        pe, facts, coverage, is_a64 = self._pe, self._facts, self._coverage, self.machine.isa == "a64"
        functions = dict(self._unwind_ranges)
        if pe.symbol_count:  # then every function has a symbol
            return functions
        entries = {*facts.entries, *facts.thunks, pe.entry_rva, *(export.rva for export in self._exports)}
        fragments = self._read_table("unwind entries", list_a64_fragments) if is_a64 else []
        entries.update(rva for rva in fragments if pe.read(rva - 4, 4) == bytes(4))  # after padding
        entries = {rva for rva in entries if not coverage.contains(rva)}
        starts = sorted(entries.union(coverage.starts))
        for start, next_start in pairwise([*starts, 1 << 32]):
            has_fragments = fragments and bisect_left(fragments, start) < bisect_left(fragments, next_start)
            if start in facts.thunks or not (start in entries or has_fragments):
                continue
            section = pe.find_section(start)
            if section and section.is_code:
                size = len(pe.read(start, next_start - start).rstrip(b"\0" if is_a64 else b"\xcc"))
                if size:
                    functions[start] = [(start, start + size + (-size % 4 if is_a64 else 0))]
        return functions

    @cached_property
    def _memory(self) -> Memory:
        return Memory(
            (
                region.address,
                self._pe.blob.slice(region.file_offset, region.size, region.section or "its header"),
            )
            for region in self.regions
            if region.file_offset is not None
        )

    def get_memory(self) -> Memory:
        return self._memory

    def _make_export_symbol(self, export: Export) -> Symbol:
        section = self._pe.find_section(export.rva)
        kind = "function" if section and section.is_code else "object"
        return Symbol(export.name, self._base + export.rva, 0, kind, exported=True)

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        pe, base = self._pe, self._base
        stubs = [
            make_stub_symbol(self._names_by_slot[slot], base + rva, size)
            for rva, (size, slot) in self._facts.thunks.items()
        ]
        symbols = self._read_coff_symbols()
        symbols += [self._make_export_symbol(export) for export in self._exports if not export.forwarder]
        symbols += [
            Symbol(IMPORT_SLOT_PREFIX + name, base + rva, pe.pointer_size, "object", "local")
            for rva, name in self._names_by_slot.items()
        ]
        return symbols + stubs

    def _read_coff_symbols(self) -> list[Symbol]:
        try:
            return list(iter_coff_symbols(self._pe))
        except BadInput as error:
            self.problems.append(Problem("damaged", f"COFF symbols were left out: {error}"))
            return []

    def read_extents(self) -> list[Extent]:
        return [
            Extent("", [(self._base + start, self._base + end) for start, end in ranges])
            for ranges in self._infer_function_ranges().values()
        ]

    def read_frame_extents(self) -> list[FrameExtent]:
        frames = self._read_table("unwind entries", iter_x64_frames) if self.machine.isa == "x86-64" else []
        return [(self._base + start, self._base + end, size) for start, end, size in frames]

    def get_modes(self) -> dict[int, str | None]:
        tables = self._facts.tables
        modes: dict[int, str | None] = {self._base + end: self.machine.isa for end in tables.values()}
        return modes | {self._base + start: None for start in tables}

    def read_branch_relocations(self) -> list[BranchRelocation]:
        return [
            BranchRelocation(self._base + rva, self._names_by_slot[slot], None, False, True)
            for rva, slot in sorted(self._facts.import_calls.items())
        ]

    def read_data_relocations(self) -> DataRelocations:
        pe, base = self._pe, self._base
        slots = [(base + rva, FILLS_SLOT, 0, name) for rva, name in self._names_by_slot.items()]
        pointers = [
            (base + rva, ABSOLUTE, to_signed(int.from_bytes(pe.read(rva, pe.pointer_size), "little")), "")
            for rva, relocation_type in self._relocations
            if relocation_type in linking.POINTER_TYPES
        ]
        return collect_relocations(slots + pointers)

    def get_slots(self) -> dict[int, Slot]:
        return {self._base + rva: Slot(name, None) for rva, name in self._names_by_slot.items()}

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        sections = self._pe.list_dwarf_sections()
        return DebugSections(sections, {}, False, (self._path,)) if sections else None

    def iter_extra_batches(self) -> Iterator[Batch]:
        pe = self._pe
        if pe.is_debug_only:
            return
        yield linking.make_dynamic_rows(linking.read_library_name(pe), self._imports, self._exports)
        rows = [(entry.name, demangle(entry.name), entry.library, "global") for entry in self._imports]
        yield Batch.from_rows("imports", "name demangled library binding", rows)
        yield from linking.iter_relocation_batches(self._relocations, self._base)
        for section in pe.sections:
            if section.name in (".rdata", ".rodata"):
                yield make_string_rows(pe.get_section_blob(section).read_all(), self._base + section.rva)
