"""The stored form of call-frame information: runs of FDEs in address order, each compressed on its own.

A chunk is a zstd frame of ULEB128 numbers. For each FDE it has the gap after the previous one, the size, the index
of the CIE within the chunk, that CIE if it is new, and the instructions. It has no pointers, which do not compress.
"""

from typing import Final

import zstandard
from librt.strings import BytesWriter
from mypy_extensions import i64

from cidx.core.cursor import CURSOR_ERRORS, Cursor
from cidx.unwind.entries import Cie, Fde, read_block

_FDES_PER_CHUNK: Final = 512
CHUNK_ERRORS: Final = (zstandard.ZstdError, *CURSOR_ERRORS)


def _write_number(writer: BytesWriter, value: i64) -> None:
    """Write the 64 bits of `value` as an unsigned LEB128."""
    while value < 0 or value > 0x7F:
        writer.append(value & 0x7F | 0x80)
        value = value >> 7 & (1 << 57) - 1
    writer.append(value)


def _write_block(writer: BytesWriter, data: bytes) -> None:
    _write_number(writer, len(data))
    writer.write(data)


def _write_cie(writer: BytesWriter, cie: Cie) -> None:
    for value in (cie.code_alignment, -cie.data_alignment, cie.return_register, cie.pointer_encoding):
        _write_number(writer, value)
    writer.append(1 if cie.is_signal_frame else 0)
    _write_block(writer, cie.instructions)


def _read_cie(cursor: Cursor) -> Cie:
    cie = Cie()
    cie.code_alignment = cursor.read_uleb()
    cie.data_alignment = -cursor.read_uleb()
    cie.return_register = cursor.read_uleb()
    cie.pointer_encoding = cursor.read_uleb()
    cie.is_signal_frame = cursor.read_byte() != 0
    cie.instructions = read_block(cursor)
    return cie


def _encode_fdes(fdes: list[Fde]) -> bytes:
    writer = BytesWriter()
    cie_indexes: dict[Cie, int] = {}
    previous_end = fdes[0].start
    for fde in fdes:
        cie_count = len(cie_indexes)
        cie_index = cie_indexes.setdefault(fde.cie, cie_count)
        _write_number(writer, fde.start - previous_end)
        _write_number(writer, fde.end - fde.start)
        _write_number(writer, cie_index)
        if cie_index == cie_count:
            _write_cie(writer, fde.cie)
        _write_block(writer, fde.instructions)
        previous_end = fde.end
    return writer.getvalue()


def _get_start(fde: Fde) -> int:
    return fde.start


def make_chunks(fdes: list[Fde], code_start: i64, code_end: i64) -> list[tuple[int, int, bytes]]:
    """Return the address, size and data of each chunk of the `fdes` between `code_start` and `code_end`.

    The others are of discarded code. Of overlapping FDEs, as of folded functions, the first is kept.
    """
    disjoint: list[Fde] = []
    for fde in sorted(fdes, key=_get_start):
        # A signal trampoline's FDE starts one byte early, which may be inside the previous function.
        start = fde.start + 1 if fde.cie.is_signal_frame and fde.start + 1 == code_start else fde.start
        if code_start <= start < code_end:
            disjoint.append(fde if start == fde.start else Fde(start, fde.end, fde.cie, fde.instructions))
            code_start = fde.end
    compressor = zstandard.ZstdCompressor(write_checksum=True)
    runs = [disjoint[first : first + _FDES_PER_CHUNK] for first in range(0, len(disjoint), _FDES_PER_CHUNK)]
    return [
        (run[0].start, run[-1].end - run[0].start, compressor.compress(_encode_fdes(run))) for run in runs
    ]


def decode_chunk(address: i64, data: bytes) -> list[Fde]:
    """Return the FDEs of the chunk that starts at `address`. Damaged `data` raises one of CHUNK_ERRORS."""
    cursor = Cursor(zstandard.decompress(data), 0, False)
    fdes: list[Fde] = []
    cies: list[Cie] = []
    while cursor.offset < len(cursor.data):
        start = address + cursor.read_uleb()
        address = start + cursor.read_uleb()
        cie_index = cursor.read_uleb()
        if cie_index == len(cies):
            cies.append(_read_cie(cursor))
        fdes.append(Fde(start, address, cies[cie_index], read_block(cursor)))
    return fdes
