"""Extracting strings from read-only data."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.indexer.model.objects import Batch

_MIN_STRING_SIZE: Final = 4
_ESCAPE: Final = 0x1B
_LOG_LEVEL_MARK: Final = 1
_LOG_LEVELS: Final = b"01234567c"


def _starts_log_level(data: bytes, offset: i64) -> bool:
    """Return whether a string starts at `offset` with the level that the Linux kernel prefixes to a message."""
    return (
        (offset == 0 or data[offset - 1] == 0) and offset + 1 < len(data) and data[offset + 1] in _LOG_LEVELS
    )


def make_string_rows(data: bytes, address: i64) -> Batch:
    addresses = vec[i64]()
    texts: list[str] = []
    start: i64 = 0
    for offset in range(i64(len(data))):
        byte: i64 = data[offset]
        if (byte >= 0x20 and byte != 0x7F) or ord("\t") <= byte <= ord("\r") or byte == _ESCAPE:
            continue
        if byte == _LOG_LEVEL_MARK and _starts_log_level(data, offset):
            start = offset
            continue
        if byte == 0 and offset - start >= _MIN_STRING_SIZE:
            # Other data may directly precede a string: keep what follows the last invalid UTF-8 byte.
            text = data[start:offset].decode("utf-8", "replace").rpartition("\ufffd")[2]
            size: i64 = len(text.encode())
            if size >= _MIN_STRING_SIZE:
                addresses = append(addresses, address + offset - size)
                texts.append(text)
        start = offset + 1
    return Batch("strings", {"address": addresses, "text": texts})
