"""x86 lengths and classes (Intel SDM volume 2, appendix A; Intel APX specification, chapter 3).

The length follows from the encoding alone, so an instruction that no decoder supports is still one row.
"""

from typing import Final, final

from librt.strings import read_i8, read_i16_le, read_i32_le, read_i64_le
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BARRIER, BRANCH, DATA, PLAIN, SYSCALL, TRAP, WAIT
from cidx.isa.classifier import (
    CALLS,
    CALLS_INDIRECTLY,
    CONDITIONAL_BY_ENCODING,
    JUMPS,
    JUMPS_INDIRECTLY,
    MAY_BE_MISDECODED,
    READS_PC,
    RETURNS_EXPLICITLY,
    RETURNS_FROM_EXCEPTION,
    TRUNCATED,
    Classifier,
)
from cidx.isa.model import (
    CONDITIONAL,
    PADDING,
    SHOWS_TARGET,
    SIZE_SHIFT,
    THROUGH_SLOT,
)

MAX_LENGTH: Final = 15
UNDEFINED: Final = DATA | 1 << SIZE_SHIFT

# Operand shapes: the bytes that follow each opcode. The tables have sixteen opcodes per line.
NO_OPERANDS: Final = 0x2E  # .
PREFIX: Final = 0x70  # p
INVALID: Final = 0x78  # x
MODRM: Final = 0x6D  # m
MODRM_BYTE: Final = 0x42  # B
MODRM_FULL: Final = 0x5A  # Z
REGISTERS: Final = 0x72  # r: a ModRM byte whose mode is ignored
BYTE: Final = 0x62  # b
WORD: Final = 0x77  # w
FULL: Final = 0x7A  # z: 2 or 4 bytes, by operand size
WIDEST: Final = 0x76  # v: 2, 4 or 8 bytes, by operand size
NEAR: Final = 0x6A  # j: the displacement of a near branch
FAR: Final = 0x66  # f: an offset and a segment
ABSOLUTE: Final = 0x61  # a: an address
FRAME: Final = 0x65  # e: the three bytes of ENTER
ONE_BYTE_32: Final = (
    b"mmmmbz..mmmmbz.."
    b"mmmmbz..mmmmbz.."
    b"mmmmbzp.mmmmbzp."
    b"mmmmbzp.mmmmbzp."
    b"................"
    b"................"
    b"..mmppppzZbB...."
    b"bbbbbbbbbbbbbbbb"
    b"BZBBmmmmmmmmmmmm"
    b"..........f....."
    b"aaaa....bz......"
    b"bbbbbbbbvvvvvvvv"
    b"BBw.mmBZe.w..b.."
    b"mmmmbb..mmmmmmmm"
    b"bbbbbbbbjjfb...."
    b"p.pp..mm......mm"
)
ONE_BYTE_64: Final = (
    b"mmmmbzxxmmmmbzx."
    b"mmmmbzxxmmmmbzxx"
    b"mmmmbzpxmmmmbzpx"
    b"mmmmbzpxmmmmbzpx"
    b"pppppppppppppppp"
    b"................"
    b"xxxmppppzZbB...."
    b"bbbbbbbbbbbbbbbb"
    b"BZxBmmmmmmmmmmmm"
    b"..........x....."
    b"aaaa....bz......"
    b"bbbbbbbbvvvvvvvv"
    b"BBw.xxBZe.w..bx."
    b"mmmmxxx.mmmmmmmm"
    b"bbbbbbbbjjxb...."
    b"p.pp..mm......mm"
)
TWO_BYTE: Final = (
    b"mmmmx.....x.xm.B"
    b"mmmmmmmmmmmmmmmm"
    b"rrrrxxxxmmmmmmmm"
    b"......x.mxBxxxxx"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
    b"BBBBmmm.mmxxmmmm"
    b"jjjjjjjjjjjjjjjj"
    b"mmmmmmmmmmmmmmmm"
    b"...mBmrr...mBmmm"
    b"mmmmmmmmmmBmmmmm"
    b"mmBmBBBm........"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
    b"mmmmmmmmmmmmmmmm"
)

# Flags for the prefixes of the current instruction.
OPERAND_SIZE: Final = 1
ADDRESS_SIZE: Final = 2
REPEAT: Final = 4
REPEAT_NOT: Final = 8
THREAD_SEGMENT: Final = 16
REX_W: Final = 32
REX_B: Final = 64


def _read_byte(code: bytes, position: i64) -> i64:
    """Return the byte at `position`, or 0 past the end: the length is checked once, when it is known."""
    return i64(code[position]) if position < len(code) else 0


def _add_prefix(prefixes: i64, byte: i64) -> i64:
    prefixes &= ~(REX_W | REX_B)  # REX applies only immediately before the opcode
    if byte >> 4 == 4:
        return prefixes | (REX_W if byte & 8 else 0) | (REX_B if byte & 1 else 0)
    if byte == 0x66:
        return prefixes | OPERAND_SIZE
    if byte == 0x67:
        return prefixes | ADDRESS_SIZE
    if byte == 0xF3:
        return prefixes | REPEAT
    if byte == 0xF2:
        return prefixes | REPEAT_NOT
    return prefixes | THREAD_SEGMENT if byte == 0x64 or byte == 0x65 else prefixes


def _is_undefined(opcode: i64, modrm: i64) -> bool:
    """Return whether `modrm` selects an undefined entry in the group of the one-byte `opcode`."""
    extension = (modrm >> 3) & 7
    if opcode == 0xFF:
        return extension == 7 or (modrm >= 0xC0 and (extension == 3 or extension == 5))
    if opcode == 0xFE:
        return extension > 1
    if opcode == 0xC6 or opcode == 0xC7:
        return extension != 0 and modrm != 0xF8
    return (opcode == 0x8F and extension != 0) or (opcode == 0x8D and modrm >= 0xC0)


def _get_vector_shape(opcode_map: i64, opcode: i64) -> i64:
    """Return the operand shape of a VEX, EVEX or XOP `opcode` in `opcode_map`."""
    if opcode_map == 1:
        if opcode == 0x77:
            return NO_OPERANDS
        return MODRM_BYTE if TWO_BYTE[opcode] == MODRM_BYTE else MODRM
    if opcode_map == 4:  # APX: promoted one-byte opcodes, and SHLD and SHRD by a constant
        if opcode == 0x69 or opcode == 0x81:
            return MODRM_FULL
        if opcode == 0x24 or opcode == 0x2C or ONE_BYTE_64[opcode] == MODRM_BYTE:
            return MODRM_BYTE
        return MODRM
    if opcode_map == 3 or opcode_map == 8:
        return MODRM_BYTE
    if opcode_map == 7 or opcode_map == 10:
        return MODRM_FULL
    return MODRM if opcode_map == 2 or opcode_map == 5 or opcode_map == 6 or opcode_map == 9 else INVALID


@final
class X86(Classifier):
    def __init__(self, big_endian: bool, address_bits: i64) -> None:
        super().__init__(False, address_bits)
        self.alignment = 1
        self.variable_length = True
        self._shapes = ONE_BYTE_64 if self.is_64_bit else ONE_BYTE_32
        self.prefixes: i64 = 0
        self.modrm_start: i64 = 0  # the offset of the last ModRM byte that was read
        self._start: i64 = 0
        self._base_address: i64 = 0  # the address of the first byte of the code

    def classify(self, code: bytes, offset: i64, address: i64) -> i64:
        self.target = NO_VALUE
        self.offset_size = 0
        self._start = offset
        self._base_address = address - offset
        self.prefixes = 0
        position = offset
        opcode = _read_byte(code, position)
        while self._shapes[opcode] == PREFIX and position - offset < MAX_LENGTH:
            self.prefixes = _add_prefix(self.prefixes, opcode)
            position += 1
            opcode = _read_byte(code, position)
        self.prefix_size = position - offset
        next_byte = _read_byte(code, position + 1)
        if opcode == 0x0F:
            return self._classify_two_byte(code, position + 2, next_byte)
        if opcode == 0xC4 or opcode == 0xC5 or opcode == 0x62:
            if self.is_64_bit or next_byte >= 0xC0:
                return self._classify_vector(code, position, opcode)
        elif opcode == 0x8F and next_byte & 0x1F >= 8:
            return self._classify_vector(code, position, opcode)
        elif opcode == 0xD5 and self.is_64_bit:
            return self._classify_rex2(code, position + 3, next_byte, _read_byte(code, position + 2))
        return self._classify_one_byte(code, position + 1, opcode)

    def _make_size_traits(self, code: bytes, end: i64) -> i64:
        """Return size-only traits for the instruction that ends at `end`, or TRUNCATED or UNDEFINED."""
        if end < 0 or end - self._start > MAX_LENGTH:
            return UNDEFINED
        return TRUNCATED if end > len(code) else (end - self._start) << SIZE_SHIFT

    def _find_operands_end(self, code: bytes, position: i64, shape: i64) -> i64:
        """Return the end offset of the operands that start at `position`, or -1 for an invalid opcode."""
        if shape == MODRM:
            return self.find_modrm_end(code, position)
        if shape == NO_OPERANDS:
            return position
        if shape == BYTE or shape == REGISTERS:
            return position + 1
        if shape == MODRM_BYTE:
            return self.find_modrm_end(code, position) + 1
        operand_size: i64 = 2 if self.prefixes & (OPERAND_SIZE | REX_W) == OPERAND_SIZE else 4
        if shape == NEAR:
            return position + (4 if self.is_64_bit else operand_size)
        if shape == MODRM_FULL:
            return self.find_modrm_end(code, position) + operand_size
        if shape == WIDEST and self.prefixes & REX_W:
            return position + 8
        if shape == FULL or shape == WIDEST:
            return position + operand_size
        if shape == ABSOLUTE:
            address_size: i64 = 8 if self.is_64_bit else 4
            return position + (address_size >> 1 if self.prefixes & ADDRESS_SIZE else address_size)
        if shape == FAR:
            return position + operand_size + 2
        if shape == WORD:
            return position + 2
        return position + 3 if shape == FRAME else -1

    def find_modrm_end(self, code: bytes, position: i64) -> i64:
        self.modrm_start = position
        modrm = _read_byte(code, position)
        mode = modrm >> 6
        base = modrm & 7
        if mode == 3:
            return position + 1
        if not self.is_64_bit and self.prefixes & ADDRESS_SIZE:
            return position + 1 + (2 if mode == 0 and base == 6 else mode)
        if base == 4:
            position += 1
            base = _read_byte(code, position) & 7
        if mode == 2 or (mode == 0 and base == 5):
            return position + 5
        return position + 1 + mode

    def _classify_vector(self, code: bytes, position: i64, escape: i64) -> i64:
        opcode_map: i64 = 1
        self.prefixes &= ADDRESS_SIZE
        if escape == 0xC5:
            position += 2
        elif escape == 0x62:
            opcode_map = _read_byte(code, position + 1) & 7
            if opcode_map == 4 and _read_byte(code, position + 2) & 0x83 == 1:
                self.prefixes |= OPERAND_SIZE
            position += 4
        else:
            opcode_map = _read_byte(code, position + 1) & 0x1F
            if (opcode_map >= 8) != (escape == 0x8F) or opcode_map == 4 or opcode_map == 6:
                return UNDEFINED
            position += 3
        opcode = _read_byte(code, position)
        end = self._find_operands_end(code, position + 1, _get_vector_shape(opcode_map, opcode))
        if opcode_map == 4:
            end = self._skip_test_immediate(code, position + 1, opcode, end)
        size_traits = self._make_size_traits(code, end)
        return size_traits | MAY_BE_MISDECODED if escape == 0x62 and size_traits != TRUNCATED else size_traits

    def _skip_test_immediate(self, code: bytes, position: i64, opcode: i64, end: i64) -> i64:
        """Return `end`, advanced past the immediate of a TEST: no other opcode in its group has one."""
        if opcode & 0xFE == 0xF6 and _read_byte(code, position) & 0x30 == 0:
            return self._find_operands_end(code, end, FULL if opcode & 1 else BYTE)
        return end

    def _classify_rex2(self, code: bytes, position: i64, payload: i64, opcode: i64) -> i64:
        self.prefixes = _add_prefix(self.prefixes, 0x40 | payload & 9) | (REX_B if payload & 0x10 else 0)
        row = opcode >> 4
        if payload & 0x80:
            return UNDEFINED if row == 3 or row == 8 else self._classify_two_byte(code, position, opcode)
        if opcode == 0xA1 and payload & 8 == 0:  # JMPABS
            size_traits = self._make_size_traits(code, position + 8)
            if size_traits == TRUNCATED or size_traits == UNDEFINED:
                return size_traits
            self.set_target(read_i64_le(code, position))
            return size_traits | JUMPS
        if row == 7 or row == 0xA or row == 0xE or opcode == 0x0F:
            return UNDEFINED
        return self._classify_one_byte(code, position, opcode)

    def _classify_one_byte(self, code: bytes, position: i64, opcode: i64) -> i64:
        end = self._skip_test_immediate(
            code, position, opcode, self._find_operands_end(code, position, i64(self._shapes[opcode]))
        )
        modrm = _read_byte(code, position)
        if _is_undefined(opcode, modrm):
            return UNDEFINED
        size_traits = self._make_size_traits(code, end)
        if size_traits == TRUNCATED or size_traits == UNDEFINED:
            return size_traits
        if opcode >= 0xC2:
            return size_traits | self._classify_high_opcode(code, position, end, opcode)
        if opcode >> 4 == 7:
            return size_traits | self._classify_relative(code, position, end, JUMPS | CONDITIONAL_BY_ENCODING)
        if opcode == 0x9A:
            return size_traits | CALLS_INDIRECTLY
        if opcode == 0x90 and self.prefixes & (REPEAT | REX_B) == 0:
            return size_traits | PADDING
        if opcode == 0 and modrm == 0 and self.prefix_size == 0:
            return size_traits | PADDING
        if not self.is_64_bit and _is_self_move(code, position, end, opcode):
            return size_traits | PADDING
        return size_traits

    def _classify_high_opcode(self, code: bytes, position: i64, end: i64, opcode: i64) -> i64:
        if opcode == 0xE8:
            if (
                not self.is_64_bit and _read_byte(code, end) >> 3 == 0x0B and _is_zero(code, position, end)
            ):  # then a POP
                return self._classify_relative(code, position, end, READS_PC)
            return self._classify_relative(code, position, end, CALLS)
        if opcode == 0xE9 or opcode == 0xEB:
            return self._classify_relative(code, position, end, JUMPS)
        if opcode & 0xFC == 0xE0:  # LOOP, JRCXZ
            return self._classify_relative(code, position, end, JUMPS | CONDITIONAL_BY_ENCODING)
        if opcode & 0xF6 == 0xC2:
            return RETURNS_EXPLICITLY
        if opcode == 0xFF:
            return self._classify_indirect(code, position, end)
        if opcode == 0xC7 and code[position] == 0xF8:  # XBEGIN goes to its target only on an abort
            return self._classify_relative(code, position + 1, end, BRANCH | CONDITIONAL | SHOWS_TARGET)
        if opcode == 0xCC:
            return TRAP | PADDING
        if opcode == 0xCD:
            return SYSCALL
        if opcode == 0xCF:
            return RETURNS_FROM_EXCEPTION
        if opcode == 0xEA:
            return JUMPS_INDIRECTLY
        return WAIT if opcode == 0xF4 else PLAIN

    def _classify_relative(self, code: bytes, position: i64, end: i64, traits: i64) -> i64:
        if end - position == 4:
            self.set_target(self._base_address + end + i64(read_i32_le(code, position)))
        elif end - position == 1:
            self.set_target(self._base_address + end + i64(read_i8(code, position)))
        else:
            self.set_target(self._base_address + end + i64(read_i16_le(code, position)))
        if not self.is_64_bit and self.prefixes & OPERAND_SIZE:
            self.target &= 0xFFFF
        if self.prefix_size == 0:  # with prefixes it may be invalid, and then all its bytes are shown
            self.offset_size = end - position
        return traits

    def _classify_indirect(self, code: bytes, position: i64, end: i64) -> i64:
        modrm = i64(code[position])
        extension = (modrm >> 3) & 7
        if extension < 2 or extension > 5:
            return PLAIN
        traits: i64 = CALLS_INDIRECTLY if extension < 4 else JUMPS_INDIRECTLY
        if extension & 1 or self.prefixes & (THREAD_SEGMENT | ADDRESS_SIZE):
            return traits
        if modrm & 0xC7 == 5:
            self.set_target(
                (self._base_address + end if self.is_64_bit else 0) + i64(read_i32_le(code, end - 4))
            )
        elif modrm & 0xC7 == 4 and code[position + 1] == 0x25 and position == self._start + 1:
            self.set_target(i64(read_i32_le(code, end - 4)))
        else:
            return traits
        return traits | THROUGH_SLOT

    def _classify_two_byte(self, code: bytes, position: i64, opcode: i64) -> i64:
        shape = i64(TWO_BYTE[opcode])
        is_three_byte = opcode == 0x38 or opcode == 0x3A
        end = self._find_operands_end(code, position + 1 if is_three_byte else position, shape)
        if opcode == 0x78 and self.prefixes & (OPERAND_SIZE | REPEAT_NOT):  # EXTRQ, INSERTQ
            end += 2
        size_traits = self._make_size_traits(code, end)
        if size_traits == TRUNCATED or size_traits == UNDEFINED:
            return size_traits
        if shape == NEAR:
            return size_traits | self._classify_relative(code, position, end, JUMPS | CONDITIONAL_BY_ENCODING)
        if is_three_byte:
            return size_traits | MAY_BE_MISDECODED if self.prefixes & (REPEAT | REPEAT_NOT) else size_traits
        return size_traits | _classify_system(
            opcode, _read_byte(code, position), self.prefixes & (OPERAND_SIZE | REPEAT | REPEAT_NOT)
        )


def _classify_system(opcode: i64, modrm: i64, mandatory_prefixes: i64) -> i64:
    """Classify a two-byte opcode. New instructions are often encoded as old ones with a prefix."""
    if opcode == 0x1F:
        return PADDING
    if opcode == 0x0B:
        return TRAP
    if opcode == 0xB9 or opcode == 0xFF:  # UD1, UD0
        return TRAP | MAY_BE_MISDECODED
    if opcode == 0x05 or opcode == 0x34:
        return SYSCALL
    if opcode == 0x07 or opcode == 0x35:
        return RETURNS_FROM_EXCEPTION
    if opcode == 0xAE and modrm >= 0xE8 and mandatory_prefixes == 0:  # the fences
        return BARRIER
    if opcode == 0x01 and mandatory_prefixes == 0:
        if modrm == 0xE8:  # SERIALIZE
            return BARRIER
        if modrm == 0xC9 or modrm == 0xFB:  # MWAIT, MWAITX
            return WAIT
    if opcode == 0x01 and (
        (modrm == 0xEC and mandatory_prefixes == REPEAT) or (modrm == 0xCA and mandatory_prefixes > 1)
    ):
        return RETURNS_FROM_EXCEPTION | MAY_BE_MISDECODED  # UIRET; ERETS, ERETU
    if opcode == 0x0D or (opcode >= 0x18 and opcode <= 0x1C):
        return MAY_BE_MISDECODED
    if mandatory_prefixes and (opcode <= 0x01 or opcode == 0x09 or opcode == 0xAE or opcode == 0xC7):
        return MAY_BE_MISDECODED
    return PLAIN


def _is_zero(code: bytes, start: i64, end: i64) -> bool:
    for position in range(start, end):
        if code[position] != 0:
            return False
    return True


def _is_self_move(code: bytes, position: i64, end: i64, opcode: i64) -> bool:
    """Return whether the instruction is 32-bit GNU as padding: `mov esi, esi` or `lea esi, [esi + 0]`."""
    if opcode != 0x89 and opcode != 0x8D:
        return False
    modrm = i64(code[position])
    register = (modrm >> 3) & 7
    if opcode == 0x89:
        return modrm == 0xF6
    if modrm & 7 == 4:
        return (
            register >= 6 and i64(code[position + 1]) == 0x20 | register and _is_zero(code, position + 2, end)
        )
    return register >= 6 and modrm & 7 == register and _is_zero(code, position + 1, end)
