"""The relocation types that cidx acts on, by e_machine, with the numbers of each processor's ELF ABI."""

from functools import cache
from typing import NamedTuple

from elftools.elf import enums

from cidx.indexer.formats.elf.relocations.apply import (
    A64_ADR,
    A64_LOW_12,
    A64_PAGE,
    ADD,
    SET,
    SET_RELATIVE,
    SET_ULEB,
    SUBTRACT,
    SUBTRACT_ULEB,
)


class Branch(NamedTuple):
    adds_displacement: bool  # the displacement in the instruction is the addend, or compensates for it
    distance: int = 0  # from the place to the instruction that transfers control
    names_callee: bool = False  # the symbol is the callee of a call through a register or the GOT


class RelocationTypes(NamedTuple):
    actions: dict[int, int]  # enough for debug information and jump tables
    branches: dict[int, Branch] = {}  # noqa: RUF012
    relative: int = -1
    ifunc: int = -1
    enum: str = ""  # the suffix of pyelftools' ENUM_RELOC_TYPE_ table
    # Types in DWARF that only locate a variable (a thread-local, for example), or whose value is already stored.
    ignored_in_dwarf: tuple[int, ...] = ()
    # The supported types in code and data. A supported type that is not in `branches` sets no branch target.
    # Empty if no indexed value depends on relocations in code and data.
    supported: tuple[range, ...] = ()


def _make_branches(branch: Branch, *types: int) -> dict[int, Branch]:
    return dict.fromkeys(types, branch)


def _make_actions(operation: int, first_type: int, *widths: int) -> dict[int, int]:
    return {first_type + index: operation + width for index, width in enumerate(widths)}


_ENCODED, _EXACT = Branch(True), Branch(False)
_SPARC = RelocationTypes({3: SET + 4, 23: SET + 4, 32: SET + 8, 54: SET + 8}, ignored_in_dwarf=(76, 77))
_POWERPC_BRANCHES = _make_branches(_EXACT, 2, 7, 8, 9, 10, 11, 12, 13, 18, 23)

TYPES = {
    "X86_64": RelocationTypes(
        {
            1: SET + 8,
            10: SET + 4,
            11: SET + 4,
            2: SET_RELATIVE + 4,
            4: SET_RELATIVE + 4,
            24: SET_RELATIVE + 8,
        },
        _make_branches(_ENCODED, 2, 4, 13, 15) | _make_branches(Branch(False, 0, True), 9, 41),
        8,
        37,
        "x64",
        (17, 21),
        (range(52), range(250, 252)),
    ),
    "386": RelocationTypes(
        {1: SET + 4, 2: SET_RELATIVE + 4},
        _make_branches(_ENCODED, 2, 4, 21, 23),
        8,
        42,
        "i386",
        (9, 32, 36),
        (range(44), range(250, 252)),
    ),
    "AARCH64": RelocationTypes(
        _make_actions(SET, 257, 8, 4, 2)
        | _make_actions(SET_RELATIVE, 260, 8, 4, 2)
        | {274: A64_ADR + 4, 275: A64_PAGE + 4, 277: A64_LOW_12 + 4},
        _make_branches(_EXACT, 279, 280, 282, 283),
        1027,
        1032,
        "AARCH64",
        (256, 1029),
        (range(1), range(256, 318), range(512, 574), range(580, 598)),
    ),
    "ARM": RelocationTypes(
        {2: SET + 4, 3: SET_RELATIVE + 4},
        _make_branches(_ENCODED, 1, 10, 15, 16, 27, 28, 29, 30, 51, 52, 102, 103),
        23,
        160,
        "ARM",
        (9, 18, 106),
        (range(91), range(92, 93), range(94, 112), range(129, 139), range(160, 168)),
    ),
    "RISCV": RelocationTypes(
        _make_actions(SET, 1, 4, 8)
        | _make_actions(ADD, 33, 1, 2, 4, 8)
        | _make_actions(SUBTRACT, 37, 1, 2, 4, 8)
        | _make_actions(SET, 54, 1, 2, 4)
        | {57: SET_RELATIVE + 4, 60: SET_ULEB + 1, 61: SUBTRACT_ULEB + 1},
        _make_branches(_EXACT, 16, 17, 44, 45) | _make_branches(Branch(False, 4, True), 18, 19),
        3,
        58,
        "RISCV",
        (8, 9, 51),
        (range(66),),
    ),
    "LOONGARCH": RelocationTypes(
        _make_actions(SET, 1, 4, 8)
        | _make_actions(ADD, 47, 1, 2, 3, 4, 8)
        | _make_actions(SUBTRACT, 52, 1, 2, 3, 4, 8)
        | {107: SET_ULEB + 1, 108: SUBTRACT_ULEB + 1},
        {},
        3,
        12,
        "LOONGARCH",
        (8, 9, 100),
    ),
    "PPC": RelocationTypes(
        {1: SET + 4, 24: SET + 4, 26: SET_RELATIVE + 4},
        _POWERPC_BRANCHES,
        22,
        248,
        "PPC",
        (78,),
        (range(38), range(67, 121), range(246, 256)),
    ),
    "PPC64": RelocationTypes(
        {1: SET + 4, 24: SET + 4, 38: SET + 8, 43: SET + 8, 26: SET_RELATIVE + 4},
        _POWERPC_BRANCHES | _make_branches(_EXACT, 116, 124),
        22,
        248,
        "PPC64",
        (78,),
        (range(152), range(240, 255)),
    ),
    "S390": RelocationTypes(
        {4: SET + 4, 22: SET + 8, 5: SET_RELATIVE + 4},
        _make_branches(_ENCODED, 17, 18, 19, 20),
        12,
        61,
        "S390X",
        (52, 53),
        (range(66), range(250, 252)),
    ),
    "MIPS": RelocationTypes(
        {2: SET + 4, 18: SET + 8},
        {4: _EXACT, 37: Branch(False, 0, True)} | _make_branches(_ENCODED, 10, 60, 61),
        3,
        128,
        "MIPS",
        (39, 41),
        (range(66), range(100, 178), range(248, 255)),
    ),
    "SPARC": _SPARC,
    "SPARC32PLUS": _SPARC,
    "SPARCV9": _SPARC,
    "AMDGPU": RelocationTypes({3: SET + 8, 6: SET + 4}, {10: Branch(False, -4)}, supported=(range(14),)),
    "CUDA": RelocationTypes({1: SET + 4, 2: SET + 8, 3: SET + 4, 4: SET + 8}),
    "BPF": RelocationTypes({2: SET + 8, 3: SET + 4}, enum="BPF"),
    "QDSP6": RelocationTypes({6: SET + 4}, ignored_in_dwarf=(47,)),
    "68K": RelocationTypes({1: SET + 4}, ignored_in_dwarf=(31,)),
    "AVR": RelocationTypes({1: SET + 4, 4: SET + 2}, ignored_in_dwarf=(30, 31, 32)),
    "MSP430": RelocationTypes({1: SET + 4, 3: SET + 2, 5: SET + 2}),
}
UNKNOWN = RelocationTypes({})

# Names that pyelftools lacks or has wrong (AArch64's dynamic types): consecutive types by their first number.
_EXTRA_NAMES = {
    "x64": ("X86_64", {32: "SIZE32 SIZE64", 38: "RELATIVE64", 41: "GOTPCRELX"}),
    "i386": ("386", {38: "SIZE32", 43: "GOT32X"}),
    "ARM": ("ARM", {90: "TLS_GOTDESC TLS_CALL TLS_DESCSEQ THM_TLS_CALL", 160: "IRELATIVE"}),
    "PPC": ("PPC", {68: "DTPMOD32", 73: "TPREL32", 78: "DTPREL32", 248: "IRELATIVE"}),
    "AARCH64": (
        "AARCH64",
        {
            0: "NONE",
            299: "LDST128_ABS_LO12_NC",
            313: "LD64_GOTPAGE_LO15",
            562: "TLSDESC_ADR_PAGE21 TLSDESC_LD64_LO12 TLSDESC_ADD_LO12",
            569: "TLSDESC_CALL",
            1028: "TLS_DTPMOD64 TLS_DTPREL64 TLS_TPREL64 TLSDESC IRELATIVE",
        },
    ),
    "RISCV": (
        "RISCV",
        {
            0: "NONE 32 64 RELATIVE COPY JUMP_SLOT TLS_DTPMOD32 TLS_DTPMOD64 TLS_DTPREL32 TLS_DTPREL64",
            10: "TLS_TPREL32 TLS_TPREL64 TLSDESC",
            16: "BRANCH JAL CALL CALL_PLT GOT_HI20 TLS_GOT_HI20 TLS_GD_HI20 PCREL_HI20 PCREL_LO12_I",
            25: "PCREL_LO12_S HI20 LO12_I LO12_S TPREL_HI20 TPREL_LO12_I TPREL_LO12_S TPREL_ADD",
            33: "ADD8 ADD16 ADD32 ADD64 SUB8 SUB16 SUB32 SUB64",
            43: "ALIGN RVC_BRANCH RVC_JUMP",
            51: "RELAX SUB6 SET6 SET8 SET16 SET32 32_PCREL IRELATIVE PLT32 SET_ULEB128 SUB_ULEB128",
        },
    ),
}


@cache
def get_type_names(enum: str) -> dict[int, str]:
    numbers_by_name = getattr(enums, f"ENUM_RELOC_TYPE_{enum}", {})
    names = {number: name for name, number in numbers_by_name.items() if name.startswith("R_")}
    prefix, runs = _EXTRA_NAMES.get(enum, ("", {}))
    for first, run in runs.items():
        names.update(enumerate((f"R_{prefix}_{name}" for name in run.split()), first))
    return names
