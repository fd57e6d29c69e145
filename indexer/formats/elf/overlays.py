"""Overlays: sections of a linked file that share addresses, and that a program loads one at a time."""

from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.tables import THREAD_LOCAL, ElfSection

_GPU_MACHINES = ("AMDGPU", "CUDA")  # every section of a cubin is at address 0


def find_overlays(elf: ElfFile) -> list[ElfSection]:
    """Return the overlays of `elf` in section order, which its separate debug file has too.

    Code that overlaps only data, such as a heap that reuses start-up code, is not an overlay.
    """
    if elf.is_relocatable or not elf.has_section_table or elf.machine in _GPU_MACHINES:
        return []
    loaded = [
        section
        for section in elf.sections
        if section.is_loaded and section.size and not section.flags & THREAD_LOCAL
    ]
    code_indexes = _find_overlapping([section for section in loaded if section.is_code])
    indexes = _find_overlapping(loaded)
    return [section for section in loaded if section.index in (code_indexes if section.is_code else indexes)]


def _find_overlapping(sections: list[ElfSection]) -> set[int]:
    """Return the indexes of the `sections` that overlap another of the `sections`."""
    indexes: set[int] = set()
    last_ending: ElfSection | None = None  # the visited section with the highest end address
    for section in sorted(sections, key=lambda section: section.address):
        if last_ending and section.address < last_ending.address + last_ending.size:
            indexes |= {last_ending.index, section.index}
        if not last_ending or section.address + section.size > last_ending.address + last_ending.size:
            last_ending = section
    return indexes
