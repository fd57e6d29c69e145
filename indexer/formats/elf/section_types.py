"""The section types that cidx reads, or that are known to contain nothing that it indexes."""

from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.tables import ElfSection

_COMMON_TYPES = frozenset(
    (
        *range(file.DYNSYM + 1),
        *range(14, file.RELR + 1),  # from SHT_INIT_ARRAY
        *file.RELOCATION_SECTION_TYPES,
        *range(0x6FFF_4700, 0x6FFF_4704),  # gold's incremental linking
        *range(0x6FFF_4C00, 0x6FFF_4C10),  # LLVM's linker hints, profiles and bitcode
        0x6FFF_FFF4,  # SHT_GNU_SFRAME
        *range(0x6FFF_FFF5, 0x6FFF_FFF9),  # SHT_GNU_ATTRIBUTES, SHT_GNU_HASH, SHT_GNU_LIBLIST, SHT_CHECKSUM
        *range(0x6FFF_FFFC, file.VERSYM + 1),  # from SHT_SUNW_syminfo
    )
)
_FIRST_PROCESSOR_TYPE = 0x7000_0000
# By e_machine, and relative to SHT_LOPROC: mostly unwind tables and build attributes.
_PROCESSOR_TYPES: dict[str, range | tuple[int, ...]] = {
    "X86_64": (1,),
    "386": (1,),
    "AARCH64": (3, 7, 8),
    "ARM": range(1, 6),
    "RISCV": (3,),
    "MSP430": (3,),
    "QDSP6": (0, 3),
    "CSKY": (1,),
    "ARC_COMPACT2": (1,),
    "IA_64": (0, 1),
    "PARISC": range(3),
    "MIPS": range(0x2C),
    "CUDA": range(0x100),
}


def find_unknown_sections(elf: ElfFile) -> list[ElfSection]:
    """Return the non-empty sections of `elf` whose type, and therefore contents, are unknown."""
    processor_types = _PROCESSOR_TYPES.get(elf.machine, ())
    return [
        section
        for section in elf.sections[1:]
        if section.type not in _COMMON_TYPES
        and section.type - _FIRST_PROCESSOR_TYPE not in processor_types
        and section.size
    ]
