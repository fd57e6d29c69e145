"""Checksums of the parts that all files of one build share; equal build ids are not proof.

They use Adler-32 because a zlib stream ends with the Adler-32 of its contents, so compressed DWARF need not be
decompressed.
"""

import hashlib
from collections.abc import Iterable

from isal import isal_zlib

from cidx.indexer.binary.compression import CompressedBlob

_ADLER_SIZE = 4


def hash_values(values: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()[:16]


def _compute_checksum(contents: CompressedBlob) -> tuple[int, int]:
    """Return the decompressed size and Adler-32 of `contents`."""
    blob = contents.blob
    if contents.method == "zlib":
        return contents.size, int.from_bytes(blob.read(blob.size - _ADLER_SIZE, _ADLER_SIZE))
    checksum = 1
    for chunk in contents.iter_chunks():
        checksum = isal_zlib.adler32(chunk, checksum)
    return contents.size, checksum


def hash_contents(parts: Iterable[CompressedBlob]) -> str:
    return hash_values(map(_compute_checksum, parts))
