"""Clang's offload bundles, which hold AMD code objects (the Clang Offload Bundler manual)."""

import os
import struct
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob

MAGIC, COMPRESSED_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_ALIGNMENT = 4096
_MAX_ID_LENGTH = 1024
_METHODS = {0: "zlib", 1: "zstd frame"}
# By version, the fields after the magic, version and method: total size, uncompressed size and hash.
_COMPRESSED_HEADERS = {1: struct.Struct("<8xI8x"), 2: struct.Struct("<8xII8x"), 3: struct.Struct("<8xQQ8x")}


class BundleEntry(NamedTuple):
    offset: int
    size: int
    target: str  # such as gfx90a:xnack-, or else the kind of the entry, such as host


def parse_bundle_entries(blob: Blob) -> tuple[list[BundleEntry], int]:
    """Return the non-empty entries of the bundle at the start of `blob`, and its end offset."""
    description = "an offload bundle"
    magic, count = struct.unpack("<24sQ", blob.slice(0, 32, description).read_all())
    if magic != MAGIC:
        raise BadInput("damaged: a compressed offload bundle does not contain a bundle")
    entries, header_offset = [], 32
    for _ in range(count):
        offset, size, length = struct.unpack("<QQQ", blob.slice(header_offset, 24, description).read_all())
        if not 0 < length <= _MAX_ID_LENGTH:
            raise BadInput(f"damaged: an entry of {description} has an id of {length} bytes")
        name = (
            blob.slice(header_offset + 24, length, description).read_all().decode(errors="backslashreplace")
        )
        header_offset += 24 + length
        if size:
            target = name[name.find("-gfx") + 1 :] if "-gfx" in name else name.partition("-")[0]
            entries.append(BundleEntry(offset, size, target.replace("/", "_")))
    if sum(entry.size for entry in entries if entry.offset + entry.size <= blob.size) > blob.size:
        raise BadInput(f"damaged: the entries of {description} overlap")
    return entries, max([header_offset, *(entry.offset + entry.size for entry in entries)])


def parse_compressed_bundle(blob: Blob) -> tuple[CompressedBlob, int]:
    """Return the stream of the compressed bundle at the start of `blob`, and the bundle's end offset."""
    description = "a compressed offload bundle"
    version, method = struct.unpack("<4xHH", blob.slice(0, 8, description).read_all())
    if version not in _COMPRESSED_HEADERS or method not in _METHODS:
        raise BadInput(
            f"{description} has version {version} and method {method}, which cidx does not support"
        )
    header = _COMPRESSED_HEADERS[version]
    *total, uncompressed_size = header.unpack(blob.slice(0, header.size, description).read_all())
    later_starts = (
        offset for offset in range(_ALIGNMENT, blob.size, _ALIGNMENT) if _starts_bundle(blob, offset)
    )
    end = total[0] if total else next(later_starts, blob.size)
    stream = blob.slice(header.size, end - header.size, description)
    return CompressedBlob(stream, description, _METHODS[method], uncompressed_size, os.urandom(8)), end


def _starts_bundle(blob: Blob, offset: int) -> bool:
    return blob.read(offset, len(MAGIC)).startswith((MAGIC, COMPRESSED_MAGIC))
