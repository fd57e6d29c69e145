"""Recognizing the files that pprof reads, without importing their parsers."""

import re
import struct
from typing import BinaryIO

from cidx.queries.profiles.readers.events import Recording

_GZIP_MAGIC = b"\x1f\x8b"
# gperftools' header is the words 0, 3 and 0. The values are `struct` formats of a word.
_GPERFTOOLS_WORD_FORMATS = {
    struct.pack(f"{order}3{code}", 0, 3, 0): order + code for code in "QI" for order in "<>"
}
# A field tag of Profile, and soon after it a nested one that no text contains.
_UNCOMPRESSED_START = re.compile(
    rb"[\x0a\x12\x1a\x22\x2a\x32\x38\x40\x48\x50\x5a\x60\x68\x6a\x70].{0,32}?[\x08\x10\x12]|2\0[\x08-\x70][^\0]",
    re.DOTALL,
)


def read_if_pprof(name: str, file: BinaryIO, start: bytes) -> Recording | None:
    """Read `file`, whose first bytes are `start`, if it is profile.proto or a CPU profile from gperftools."""
    for magic, word_format in _GPERFTOOLS_WORD_FORMATS.items():
        if start.startswith(magic):
            from cidx.queries.profiles.readers.gperftools import read_gperftools

            return read_gperftools(name, file, word_format)
    if start.startswith(_GZIP_MAGIC) or _UNCOMPRESSED_START.match(start):
        from cidx.queries.profiles.readers.pprof import read_pprof

        return read_pprof(name, file, is_compressed=start.startswith(_GZIP_MAGIC))
    return None
