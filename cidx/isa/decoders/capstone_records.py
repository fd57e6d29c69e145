"""Reads arrays of capstone 5's `cs_insn` as plain bytes, with no object per field."""

from collections.abc import Callable
from typing import Final

from librt.strings import read_i64_le, read_u16_le
from mypy_extensions import i64

from cidx.isa.decode_request import DecodeBatch

RECORD_SIZE: Final = 248
ADDRESS_OFFSET: Final = 8
SIZE_OFFSET: Final = 16
MNEMONIC_OFFSET: Final = 42
OPERANDS_OFFSET: Final = 74

MAX_CHUNK_SIZE: Final = 256  # entries per call, so that their records stay in the CPU cache
MIN_CHUNK_SIZE: Final = 4


def fill_batch(batch: DecodeBatch, disassemble: Callable[[int, int], bytes]) -> None:
    """Fill the text of `batch`.

    `disassemble(start, end)` returns records whose addresses are code offsets.
    """
    count: i64 = len(batch.starts)
    entry: i64 = 0
    chunk_size: i64 = MAX_CHUNK_SIZE
    while entry < count:
        stop = min(entry + chunk_size, count)
        records = disassemble(batch.get_end(entry - 1) if entry else 0, batch.get_end(stop - 1))
        first_unfilled = _copy_texts(batch, entry, stop, records)
        # Records after a failure are discarded, so shrink the chunk where failures are frequent.
        chunk_size = (
            min(chunk_size * 2, i64(MAX_CHUNK_SIZE))
            if first_unfilled == stop
            else max(chunk_size >> 1, i64(MIN_CHUNK_SIZE))
        )
        entry = min(first_unfilled + 1, stop)


def fill_gaps(batch: DecodeBatch, disassemble: Callable[[int, int], bytes]) -> None:
    """Fill the text of only the unverified entries of `batch`, with one `disassemble` call for each."""
    for entry in batch.find_unverified_entries():
        _copy_texts(
            batch,
            entry,
            entry + 1,
            disassemble(batch.get_end(entry - 1) if entry else 0, batch.get_end(entry)),
        )


def _copy_texts(batch: DecodeBatch, entry: i64, stop: i64, records: bytes) -> i64:
    """Copy texts while `records` match the entries' boundaries.

    Return the index of the first unfilled entry.
    """
    for offset in range(i64(0), i64(len(records)), RECORD_SIZE):
        start = read_i64_le(records, offset + ADDRESS_OFFSET)
        if entry == stop or start > batch.starts[entry]:
            break
        if start == batch.starts[entry]:
            if start + i64(read_u16_le(records, offset + SIZE_OFFSET)) != batch.get_end(entry):
                break
            batch.mnemonics[entry] = _read_text(records, offset + MNEMONIC_OFFSET)
            batch.operands[entry] = _read_text(records, offset + OPERANDS_OFFSET)
            entry += 1
    return entry


def _read_text(records: bytes, start: i64) -> str:
    end = start
    while records[end] != 0:
        end += 1
    while end > start and records[end - 1] == 0x20:
        end -= 1
    return records[start:end].decode("latin-1")
