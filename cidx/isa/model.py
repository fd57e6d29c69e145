"""The input and output types of decoding. Addresses are signed, as in the database."""

from typing import Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

# An instruction's traits are one integer: its flow (cidx.core.enums), its size, and flags.
FLOW_MASK: Final = 0xF
SIZE_SHIFT: Final = 4
SIZE_MASK: Final = 0x1F
MAX_ROW_SIZE: Final = 16
CONDITIONAL: Final = 0x200  # may be skipped, by its own condition, a predicate or an IT block
PADDING: Final = 0x400  # a no-op or filler of the kind that tools put between blocks and functions
DELAYED: Final = 0x800  # the next instruction is a delay slot (MIPS)
SHOWS_TARGET: Final = 0x1000  # the operands omit the trailing target; printing appends it as 0x...
THROUGH_SLOT: Final = 0x2000  # jumps through a pointer at a fixed address, which `targets` holds

# Attributes that hardware trace depends on. They describe the encoding, whereas flow describes its use.
OWN_CONDITION: Final = 0x4000  # the encoding has a condition; an IT block gives CONDITIONAL alone
DIRECT_JUMP: Final = 0x8000  # writes the program counter with a target that is in the encoding
INDIRECT_JUMP: Final = 0x10000  # writes the program counter from a register or memory
LINKS: Final = 0x20000  # saves a return address
SWITCHES_ISA: Final = 0x40000  # the target is in the other of A32 and T32
DETAIL_MASK: Final = 0x700000  # selects zero or one of the following values:
EXPLICIT_RETURN: Final = 0x100000
EXCEPTION_RETURN: Final = 0x200000
IMPLIED_RETURN: Final = 0x300000  # a general instruction used as a return: `bx lr`, `pop {pc}`
INSTRUCTION_BARRIER: Final = 0x400000  # ISB
DATA_BARRIER: Final = 0x500000  # DSB, DMB
WAITS_FOR_EVENT: Final = 0x600000  # WFI, WFE, WFIT, WFET
STARTS_TRANSACTION: Final = 0x700000  # TSTART
LIKELY: Final = 0x800000  # with DELAYED: the next instruction runs only if the branch is taken

AMDGCN: Final = "amdgcn"
SASS: Final = "sass"  # NVIDIA's instruction set; nvdisasm disassembles a whole cubin at a time


class Machine(NamedTuple):
    """The instruction set, byte order and CPU with which to decode a range of code."""

    isa: str  # x86-64, i386, a64, a32, t32, riscv32, riscv64, ppc32, ppc64, s390x, mips32, mips64...
    big_endian: bool = False  # the byte order of instructions, which in BE8 is not that of data
    cpu: str = ""  # a model that changes decoding: "cortex-m", "gfx90a", "mips32r6"
    features: str = ""  # in LLVM's spelling: "+wavefrontsize64"


class DecoderChoice(NamedTuple):
    name: str = "capstone"  # or "llvm"
    library: str | None = None  # the path of a libLLVM to use instead of the system's


class DecodedRows(NamedTuple):
    """Rows that cover a range of bytes without gaps. A form is a distinct text and traits, stored once."""

    addresses: vec[i64]
    forms: vec[i64]  # each row's index into the form columns
    targets: vec[i64]  # NO_VALUE unless the code alone determines the target
    form_mnemonics: list[str]
    form_operands: list[str]
    form_traits: vec[i64]
    form_isas: list[str]
