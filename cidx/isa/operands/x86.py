"""The fields of an x86 instruction that can hold an address, and what the instruction does with it."""

from typing import Final

from mypy_extensions import i64

from cidx.core.enums import ADDRESS, READ, WRITE
from cidx.isa.arch.x86 import ADDRESS_SIZE, REX_W, THREAD_SEGMENT, X86
from cidx.isa.classifier import get_instruction_size

# A layout is one integer: the kind of access to memory, two field offsets (0 for none), and flags.
KIND_MASK: Final = 3
DISPLACEMENT_SHIFT: Final = 4
IMMEDIATE_SHIFT: Final = 8
OFFSET_MASK: Final = 0xF
IS_RELATIVE: Final = 0x1000  # the displacement is added to the address of the next instruction
IS_ABSOLUTE: Final = 0x2000  # the displacement is the whole address
IS_INDEXED: Final = 0x4000  # the displacement is added to registers of a pointer's size
HAS_POINTER_IMMEDIATE: Final = 0x8000  # the operation is one that compilers apply to an address
HAS_WIDE_FIELD: Final = 0x1_0000  # its only field has 8 bytes, not 4
TRUNCATES_ADDRESS: Final = 0x2_0000  # to 32 bits

_ADDRESS_MNEMONICS: Final = frozenset({"lea", "nop"})
_COMPARISONS: Final = frozenset({"cmp", "test", "bt"})
_EXCHANGES: Final = frozenset({"xchg", "xadd"})
# The prefixes of the mnemonics that write their only operand.
_UNARY_WRITERS: Final = (
    *("inc", "dec", "neg", "not", "pop", "set", "sh", "sa", "ro", "rc", "cmpxchg"),
    *("fst", "fnst", "fist", "fbstp", "fsave", "fnsave", "fxsave", "xsave"),
    *("st", "vstmxcsr", "sgdt", "sidt", "sldt", "smsw", "vmptrst"),
)
_POINTER_OPERATIONS: Final = frozenset({"cmp", "add", "sub"})


def _classify_access(name: str, operands: str) -> i64:
    if name in _ADDRESS_MNEMONICS:
        return ADDRESS
    comma = operands.find(",")
    if comma < 0:
        return WRITE if name.startswith(_UNARY_WRITERS) else READ
    is_destination = operands.find("[") < comma
    return WRITE if (is_destination and name not in _COMPARISONS) or name in _EXCHANGES else READ


def find_layout(classifier: X86, code: bytes, offset: i64, mnemonic: str, operands: str) -> i64:
    """Return the layout of the instruction at `offset`, whose text is given, or 0 if it has no such field."""
    classifier.modrm_start = 0
    end = offset + get_instruction_size(classifier.classify(code, offset, 0))
    opcode_offset = offset + classifier.prefix_size
    opcode = i64(code[opcode_offset])
    displacement: i64 = 0
    immediate: i64 = 0
    flags: i64 = 0
    if classifier.modrm_start:
        modrm_end = classifier.find_modrm_end(code, classifier.modrm_start)
        immediate = modrm_end if end - modrm_end == 4 else 0
        if modrm_end - classifier.modrm_start > 4:
            displacement, flags = modrm_end - 4, _classify_displacement(classifier, code)
    elif end - opcode_offset == 5 or end - opcode_offset == 9:
        flags = HAS_WIDE_FIELD if end - opcode_offset == 9 else 0
        if opcode & 0xFC == 0xA0:
            displacement, flags = opcode_offset + 1, flags | IS_ABSOLUTE
        elif opcode < 0xC0 and opcode != 0x0F and opcode != 0x9A:
            immediate = opcode_offset + 1
    if not displacement and not immediate:
        return 0
    name = mnemonic[mnemonic.rfind(" ") + 1 :]
    has_pointer_size = not classifier.is_64_bit or classifier.prefixes & REX_W != 0
    if classifier.prefixes & THREAD_SEGMENT or (name in _ADDRESS_MNEMONICS and not has_pointer_size):
        flags &= ~(IS_ABSOLUTE | IS_INDEXED)
    if displacement:
        flags |= _classify_access(name, operands) | (displacement - offset) << DISPLACEMENT_SHIFT
    if immediate:
        flags |= (immediate - offset) << IMMEDIATE_SHIFT
        is_pointer_operation = has_pointer_size and (opcode == 0xC7 or name in _POINTER_OPERATIONS)
        if opcode & 0xF8 == 0xB8 and not has_pointer_size:
            flags |= TRUNCATES_ADDRESS
        if is_pointer_operation or opcode & 0xF8 == 0xB8 or opcode == 0x68:  # MOV to a register, PUSH
            flags |= HAS_POINTER_IMMEDIATE
    return flags


def _classify_displacement(classifier: X86, code: bytes) -> i64:
    modrm = i64(code[classifier.modrm_start])
    flags: i64 = TRUNCATES_ADDRESS if classifier.prefixes & ADDRESS_SIZE or not classifier.is_64_bit else 0
    if modrm & 0xC7 == 5:
        return flags | (IS_RELATIVE if classifier.is_64_bit else IS_ABSOLUTE)
    is_absolute = modrm & 0xC7 == 4 and code[classifier.modrm_start + 1] == 0x25
    return flags | (IS_ABSOLUTE if is_absolute else IS_INDEXED)
