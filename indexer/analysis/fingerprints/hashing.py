"""A 64-bit hash that is the same in every process. It detects changes; it does not resist an adversary."""

from typing import Final

from librt.strings import read_i64_le
from mypy_extensions import i64

from cidx.core.interning import HASH_MULTIPLIER

SEED: Final = 0x1F83_D9AB_FB41_BD6B


def combine(digest: i64, value: i64) -> i64:
    digest = (digest ^ value) * HASH_MULTIPLIER
    return digest + (digest >> 29) + SEED


def read_word(data: bytes, offset: i64, size: i64) -> i64:
    """Return `size` bytes at `offset`, at most eight, as a little-endian integer."""
    if offset + 8 <= len(data):
        word = read_i64_le(data, offset)
        return word if size >= 8 else word & ((i64(1) << 8 * size) - 1)
    word = 0
    for index in range(min(size, i64(len(data)) - offset)):
        word |= i64(data[offset + index]) << 8 * index
    return word


def hash_bytes(data: bytes) -> i64:
    digest = combine(SEED, len(data))
    for offset in range(i64(0), len(data), 8):
        digest = combine(digest, read_word(data, offset, 8))
    return digest


def hash_text(text: str) -> i64:
    return hash_bytes(text.encode("utf-8", "backslashreplace"))
