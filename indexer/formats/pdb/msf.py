"""The container of a PDB (MSF 7.00): numbered streams, each stored as a list of blocks."""

import struct
from itertools import accumulate

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob

_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
_SUPERBLOCK = struct.Struct("<32sI4xII4x")
_BLOCK_SIZES = tuple(1 << shift for shift in range(9, 17))
_DELETED_STREAM_SIZE = 0xFFFF_FFFF


class MsfFile:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        magic, self._block_size, block_count, directory_size = _SUPERBLOCK.unpack(
            blob.read(0, _SUPERBLOCK.size)
        )
        if magic != _MAGIC:
            raise BadInput("not a PDB")
        if self._block_size not in _BLOCK_SIZES:
            raise BadInput(f"damaged: its block size is {self._block_size}")
        if max(block_count * self._block_size, directory_size) > blob.size:
            raise BadInput("truncated or damaged: its blocks lie past the end of the file")
        # The superblock lists the blocks of the list of the directory's blocks.
        list_size = 4 * self._count_blocks(directory_size)
        list_blocks = blob.read(_SUPERBLOCK.size, 4 * self._count_blocks(list_size))
        self._directory = self._read_blocks(self._read_blocks(list_blocks, list_size), directory_size)
        (stream_count,) = struct.unpack_from("<I", self._directory)
        self._sizes = [
            0 if size == _DELETED_STREAM_SIZE else size
            for size in struct.unpack_from(f"<{stream_count}I", self._directory, 4)
        ]
        self._list_offsets = list(
            accumulate((4 * self._count_blocks(size) for size in self._sizes), initial=4 + 4 * stream_count)
        )
        if self._list_offsets[-1] > directory_size or sum(self._sizes) > blob.size:
            raise BadInput("damaged: its directory lists more blocks than it has")

    def _count_blocks(self, size: int) -> int:
        return int(-(-size // self._block_size))

    def _read_blocks(self, block_list: bytes, size: int) -> bytes:
        """Return the first `size` bytes of the blocks whose numbers are packed in `block_list`."""
        runs: list[list[int]] = []  # the first block and the end of each run of adjacent blocks
        for block in struct.unpack_from(f"<{self._count_blocks(size)}I", block_list):
            if runs and runs[-1][1] == block:
                runs[-1][1] += 1
            else:
                runs.append([block, block + 1])
        block_size = self._block_size
        return b"".join(
            self.blob.slice(first * block_size, (end - first) * block_size, "a stream").read_all()
            for first, end in runs
        )[:size]

    def get_stream_size(self, stream: int) -> int:
        """Return the size of `stream`, or 0 if there is none, as for the number 0xFFFF."""
        return self._sizes[stream] if stream < min(len(self._sizes), 0xFFFF) else 0

    def read_stream(self, stream: int, max_size: int = _DELETED_STREAM_SIZE) -> bytes:
        size = min(self.get_stream_size(stream), max_size)
        if not size:
            return b""
        return self._read_blocks(
            self._directory[self._list_offsets[stream] : self._list_offsets[stream + 1]], size
        )
