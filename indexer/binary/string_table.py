"""A table of NUL-terminated names, as ELF and Mach-O have."""

from typing import final

from mypy_extensions import i64

from cidx.core.cursor import read_c_string
from cidx.core.errors import BadInput
from cidx.indexer.binary.limits import NAME_BYTES_PER_BYTE


@final
class StringTable:
    def __init__(self, data: bytes) -> None:
        self._data = data + b"\0"
        self._remaining_bytes: i64 = NAME_BYTES_PER_BYTE * len(data) + (64 << 20)

    def get_string(self, offset: i64) -> str:
        text = read_c_string(self._data, offset)
        self._remaining_bytes -= len(text)
        if self._remaining_bytes < 0:
            raise BadInput(f"its names are over {NAME_BYTES_PER_BYTE} times the size of their string table")
        return text
