"""One overlay of an ELF file as a code object: a member of the file's object, which has the other sections."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cidx.indexer.binary.limits import OVERLAY_COUNT
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.overlays import find_overlays
from cidx.indexer.formats.elf.reader import ElfObject
from cidx.indexer.model.objects import (
    Batch,
    CodeObject,
    DebugSections,
    Extent,
    FrameExtent,
    Options,
    Overlay,
    ProbeResult,
    Problem,
    Symbol,
)
from cidx.indexer.model.regions import compute_regions


def add_overlay_members(parent: ProbeResult, elf: ElfFile) -> None:
    """Add to `parent`, the probe result of `elf`, a member for each overlay."""
    overlays = find_overlays(elf)
    if len(overlays) > OVERLAY_COUNT:
        message = f"its {len(overlays)} overlays were left out: the limit is {OVERLAY_COUNT}"
        parent.problems.append(Problem("member", message))
        return
    for overlay_index, section in enumerate(overlays):
        parent.identity.sha256 = parent.identity.sha256 or elf.blob.compute_sha256()
        opener = partial(OverlayObject, overlay_index)
        member = replace(
            parent,
            opener=opener,
            path=f"{parent.path}({section.name})",
            name=section.name,
            kind="overlay",
            identity=replace(parent.identity, build_id=None),
            layers=replace(parent.layers),
            columns=parent.columns | {"member": len(parent.members)},
            debug_file=parent.debug_file and replace(parent.debug_file, opener=opener),
            members=[],
            has_all_members=True,
            problems=[],
        )
        parent.members.append(member)


class OverlayObject(ElfObject):
    def __init__(self, overlay_index: int, probe_result: ProbeResult) -> None:
        """`overlay_index` is the 0-based index among the overlays of the file."""
        super().__init__(probe_result)
        self._overlay_index = overlay_index
        self._overlay_section = self._overlay_sections[overlay_index]
        self.sections = [self._make_section(self._overlay_section)]
        self.segments = []
        self.regions = compute_regions(self.sections, [])
        self._call_frames.is_stored = False  # an FDE does not identify the overlay that it describes
        self.problems.clear()  # the parent object reports the problems of the whole file

    def _select_sections(self, elf: ElfFile) -> list[bool]:
        selected_sections = find_overlays(elf)[self._overlay_index : self._overlay_index + 1]
        return [section in selected_sections for section in elf.sections]

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        return [symbol for table in self._all_tables for symbol in table.defined if symbol.kind != "absolute"]

    def read_extents(self) -> list[Extent]:
        """Return no extents: an FDE does not identify the overlay that it describes."""
        return []

    def read_frame_extents(self) -> list[FrameExtent]:
        return []

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        return super().load_debug_sections(options) if self._overlay_section.is_code else None

    def list_overlays(self) -> list[Overlay]:
        current = self._overlay_section
        sections = [current] + [
            other
            for other in self._overlay_sections
            if other is not current
            and other.is_code
            and -other.size < other.address - current.address < current.size
        ]
        indexes = {section.index for section in sections}
        functions_by_table = [table.group_functions_by_section(indexes) for table in self._tables.values()]
        return [
            Overlay(
                section.address,
                section.address + section.size,
                [symbol for functions in functions_by_table for symbol in functions[section.index]],
            )
            for section in sections
        ]

    def iter_extra_batches(self) -> Iterator[Batch]:
        return self._iter_string_rows()
