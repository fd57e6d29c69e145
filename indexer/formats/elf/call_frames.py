"""An ELF file's .eh_frame and .debug_frame, for function extents, frame sizes and unwinding."""

from functools import cached_property

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error, get_problem_kind
from cidx.indexer.formats.dwarf.eh_frame import list_section_problems
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.relocations.reader import Relocations
from cidx.indexer.model.objects import FrameExtent, Problem
from cidx.unwind.entries import Fde, read_debug_frame, read_eh_frame
from cidx.unwind.frame_sizes import STACK_REGISTERS, measure_frames

_UNWOUND_MACHINES = ("X86_64", "AARCH64")


class ElfCallFrames:
    """Reads each section on first use, and adds what it cannot read to `problems`."""

    def __init__(self, elf: ElfFile, isa: str, problems: list[Problem]) -> None:
        self._elf, self._problems = elf, problems
        self._stack_registers = STACK_REGISTERS.get(isa)
        self.is_stored = elf.machine in _UNWOUND_MACHINES and elf.bits == 64 and not elf.is_relocatable

    @cached_property
    def eh_fdes(self) -> list[Fde]:
        elf, header = self._elf, self._elf.get_section(".eh_frame")
        if header is None or elf.is_relocatable:
            return []
        section = read_eh_frame(elf.read_section(header), header.address, elf.bits // 8, elf.big_endian)
        # Without a section header the size of .eh_frame is unknown, and unrelated data may follow it.
        self._problems += list_section_problems(
            section if elf.has_section_table else section._replace(damage=None), ".eh_frame"
        )
        return section.fdes

    @cached_property
    def debug_fdes(self) -> list[Fde]:
        elf = self._elf
        if elf.is_relocatable or not (headers := elf.group_debug_sections().get("frame")):
            return []
        try:
            section = read_debug_frame(elf.read_section(headers[0]), elf.bits // 8, elf.big_endian)
        except (BadInput, *PARSE_ERRORS) as error:
            message = f".debug_frame was left out: {describe_read_error(error)}"
            self._problems.append(Problem(get_problem_kind(error), message))
            return []
        self._problems += list_section_problems(section, ".debug_frame")
        return section.fdes

    def read_frame_extents(self, relocations: Relocations | None) -> list[FrameExtent]:
        """`relocations` are those of a relocatable file."""
        if self._stack_registers is None:
            return []
        fdes = self._read_relocated_fdes(relocations) if relocations else self.eh_fdes + self.debug_fdes
        return measure_frames(fdes, self._stack_registers)

    def _read_relocated_fdes(self, relocations: Relocations) -> list[Fde]:
        elf, address_size = self._elf, self._elf.bits // 8
        fdes = []
        try:
            if header := elf.get_section(".eh_frame"):
                data = relocations.relocate_dwarf(header).decompress().read_all()
                fdes += read_eh_frame(data, header.address, address_size, elf.big_endian).fdes
            for header in elf.group_debug_sections().get("frame", []):
                data = relocations.relocate_dwarf(header).decompress().read_all()
                fdes += read_debug_frame(data, address_size, elf.big_endian).fdes
        except (BadInput, *PARSE_ERRORS):
            pass  # only frame sizes depend on these sections, and are null without them
        return fdes
