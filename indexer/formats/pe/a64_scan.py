"""Finding import thunks, calls of imports, switch tables and leaf functions in A64 code."""

from typing import Final

from librt.strings import read_u32_le
from mypy_extensions import i64

from cidx.core.columns import make_filled_column
from cidx.indexer.formats.pe.code_scan import CodeFacts, UnwindCoverage
from cidx.isa.classifier import sign_extend

_UNKNOWN: Final = -1
_FIRST_CALLEE_SAVED: Final = 19
_THUNK_REGISTER: Final = 16
_THUNK_SIZE: Final = 12
_MAX_TABLE_LOAD_DISTANCE: Final = 4  # in instructions, after the ADR of the table
_MAX_BOUNDS_CHECK_DISTANCE: Final = 16  # before it


def _read_word(code: bytes, offset: i64) -> i64:
    return i64(read_u32_le(code, offset))


def _decode_adr_distance(word: i64) -> i64:
    return sign_extend(word >> 5, 19) << 2 | (word >> 29) & 3


def scan_a64_code(
    code: bytes, start: i64, coverage: UnwindCoverage, facts: CodeFacts, slots: set[int], pointers: set[int]
) -> None:
    """Add to `facts` for the section `code` at the RVA `start`, as `X86Scanner.scan` does."""
    size: i64 = len(code) & ~3
    labels = bytearray(size // 4)
    called: set[int] = set()
    for offset in range(i64(0), size, 4):
        word = _read_word(code, offset)
        target: i64 = _UNKNOWN
        if word & 0x7C00_0000 == 0x1400_0000:  # B, BL
            target = offset + 4 * sign_extend(word, 26)
            if word >> 31:
                called.add(start + target)
        elif word & 0xFF00_0010 == 0x5400_0000 or word & 0x7E00_0000 == 0x3400_0000:  # B.cond, CBZ, CBNZ
            target = offset + 4 * sign_extend(word >> 5, 19)
        elif word & 0x7E00_0000 == 0x3600_0000:  # TBZ, TBNZ
            target = offset + 4 * sign_extend(word >> 5, 14)
        elif word & 0x9F00_0000 == 0x1000_0000:  # ADR
            table, table_size = offset + _decode_adr_distance(word), _measure_table(code, offset, size)
            if table_size > 0 and offset < table <= size - table_size:
                facts.tables[start + table] = start + table + table_size
        if 0 <= target < size:
            labels[target >> 2] = 1
    for rva in called | pointers:
        if start <= rva < start + size and rva % 4 == 0 and not coverage.contains(rva):
            facts.entries.add(rva)
    _find_import_calls(code, start, labels, facts, slots)


def _measure_table(code: bytes, offset: i64, size: i64) -> i64:
    """Return the size of the switch table whose address the ADR at `offset` takes, or 0 if it is not known."""
    register = _read_word(code, offset) & 31
    entry_size: i64 = 0
    for next_offset in range(offset + 4, min(offset + 4 * _MAX_TABLE_LOAD_DISTANCE, size), 4):
        word = _read_word(code, next_offset)
        if word & 0x3F20_0C00 == 0x3820_0800 and (word >> 5) & 31 == register:  # an indexed load
            entry_size = i64(1) << (word >> 30)
            break
    for check_offset in range(offset - 4, max(offset - 4 * _MAX_BOUNDS_CHECK_DISTANCE, 0), -4):
        if _read_word(code, check_offset) & 0xFF00_001F == 0x5400_0008:  # B.HI
            word = _read_word(code, check_offset - 4)
            is_comparison = word & 0x7FC0_001F == 0x7100_001F  # CMP with an immediate
            return (entry_size * (((word >> 10) & 0xFFF) + 1) + 3) & ~3 if is_comparison else i64(0)
    return 0


def _find_import_calls(code: bytes, start: i64, labels: bytearray, facts: CodeFacts, slots: set[int]) -> None:
    """Follow addresses from ADRP through ADD and LDR to BR or BLR, along code that no branch enters."""
    constants = make_filled_column(32, _UNKNOWN)
    sources = make_filled_column(32, _UNKNOWN)  # the address from which each register was loaded
    known: i64 = 0  # a bit for each register whose entries in both are current
    for offset in range(i64(0), 4 * i64(len(labels)), 4):
        word = _read_word(code, offset)
        if labels[offset >> 2]:
            known = 0
        destination, base = word & 31, (word >> 5) & 31
        has_constant_base = (known >> base) & 1 != 0 and constants[base] != _UNKNOWN
        constant: i64 = _UNKNOWN
        source: i64 = _UNKNOWN
        if word & 0x9F00_0000 == 0x9000_0000:  # ADRP
            constant = ((start + offset) & ~0xFFF) + (_decode_adr_distance(word) << 12)
        elif word & 0xFFC0_0000 == 0x9100_0000 and has_constant_base:  # ADD
            constant = constants[base] + ((word >> 10) & 0xFFF)
        elif word & 0xFFC0_0000 == 0xF940_0000 and has_constant_base:  # LDR
            source = constants[base] + 8 * ((word >> 10) & 0xFFF)
        elif word & 0xFFDF_FC1F == 0xD61F_0000 and (known >> base) & 1 and sources[base] in slots:  # BR, BLR
            facts.import_calls[start + offset] = sources[base]
            if _is_thunk(code, offset):
                facts.thunks[start + offset + 4 - _THUNK_SIZE] = (_THUNK_SIZE, sources[base])
        if word & 0xFC00_0000 == 0x9400_0000 or word & 0xFFFF_FC1F == 0xD63F_0000:  # BL, BLR
            known &= -1 << _FIRST_CALLEE_SAVED
        elif word & 0xFC00_0000 == 0x1400_0000 or word & 0xFE00_0000 == 0xD600_0000:  # B, BR, RET
            known = 0
        elif constant != _UNKNOWN or source != _UNKNOWN:
            constants[destination], sources[destination] = constant, source
            known |= i64(1) << destination
        else:
            known &= ~_get_written_registers(word)


def _get_written_registers(word: i64) -> i64:
    """Return a bit for each general register that the instruction `word` may write."""
    if word & 0xFF00_0010 == 0x5400_0000 or word & 0x7C00_0000 == 0x3400_0000:  # conditional branches
        return 0
    written = i64(1) << (word & 31)
    is_load_or_store = word & 0x0A00_0000 == 0x0800_0000
    if is_load_or_store and word & 0x3B00_0000 != 0x3900_0000:  # all but an unsigned offset may write more
        written |= i64(1) << ((word >> 5) & 31)
        if word & 0x3800_0000 != 0x3800_0000:  # a pair, or an exclusive access
            written |= i64(1) << ((word >> 10) & 31)
    return written


def _is_thunk(code: bytes, offset: i64) -> bool:
    """Return whether the BR at `offset` ends `adrp x16; ldr x16, [x16]; br x16`."""
    return (
        offset >= 8
        and _read_word(code, offset) == 0xD61F_0000 | _THUNK_REGISTER << 5
        and _read_word(code, offset - 8) & 0x9F00_001F == 0x9000_0000 | _THUNK_REGISTER
    )
