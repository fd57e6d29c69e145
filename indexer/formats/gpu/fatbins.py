"""NVIDIA's fat binaries. The format is not documented; cuobjdump is the reference."""

import struct
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob

MAGIC = b"\x50\xed\x55\xba"
_HEADER = struct.Struct("<4xHHQ")  # version, header size, total size of the entries
# Kind, header size, padded size, compressed size, model, flags, uncompressed size.
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_VERSION = 1
_PTX, _CUBIN, _NVVM_IR = 1, 2, 8
_LZ4, _ZSTD, _ARCH_SPECIFIC = 0x2000, 0x8000, 0x10_0000


class FatbinEntry(NamedTuple):
    cubin: CompressedBlob
    target: str


def parse_fatbin_entries(blob: Blob, unsupported: list[str]) -> tuple[list[FatbinEntry], int]:
    """Return the cubins of the fat binary at the start of `blob`, and its end offset.

    A description of each unknown version or entry kind is added to `unsupported`.
    """
    description = "a fat binary"
    version, offset, length = _HEADER.unpack(blob.slice(0, _HEADER.size, description).read_all())
    if offset < _HEADER.size:
        raise BadInput(f"damaged: {description} has a header of {offset} bytes")
    fatbin = blob.slice(0, offset + length, description)
    if version != _VERSION:
        unsupported.append(f"{description} has the unknown version {version}")
        return [], fatbin.size
    entries = []
    while offset < fatbin.size:
        fields = _ENTRY.unpack(fatbin.slice(offset, _ENTRY.size, description).read_all())
        kind, header_size, size, compressed_size, model, flags, uncompressed_size = fields
        if header_size < _ENTRY.size:
            raise BadInput(f"damaged: an entry of {description} has a header of {header_size} bytes")
        payload = fatbin.slice(offset + header_size, size, description)
        offset += header_size + size
        if kind == _CUBIN:
            cubin = CompressedBlob(payload, "a cubin")
            if flags & (_LZ4 | _ZSTD):
                method = "zstd" if flags & _ZSTD else "lz4"
                cubin = CompressedBlob(
                    payload.slice(0, compressed_size, description), "a cubin", method, uncompressed_size
                )
            entries.append(FatbinEntry(cubin, f"sm_{model}{'a' if flags & _ARCH_SPECIFIC else ''}"))
        elif kind not in (_PTX, _NVVM_IR):
            unsupported.append(f"an entry of {description} for sm_{model} has the unknown kind {kind:#x}")
    return entries, fatbin.size
