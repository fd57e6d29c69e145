"""Random access to the bytes of a core file, which may be compressed, truncated or a pipe, in bounded memory."""

import io
import lzma
import os
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, lru_cache
from importlib import import_module
from typing import IO, Any, Protocol

import zstandard

_BLOCK_SIZE = 1 << 18
_CACHED_BLOCK_COUNT = 32
# The name of each method, and the module whose `open` decompresses it.
_COMPRESSION_METHODS = {
    b"\x28\xb5\x2f\xfd": ("zstd", "zstandard"),
    b"\xfd7zXZ\0": ("xz", "lzma"),
    b"\x04\x22\x4d\x18": ("lz4", "lz4.frame"),
    b"\x1f\x8b\x08": ("gzip", "gzip"),
}
# gzip raises an OSError, and lz4 a RuntimeError.
_STREAM_ERRORS = (OSError, RuntimeError, lzma.LZMAError, zlib.error, zstandard.ZstdError)


class Storage(Protocol):
    damage: str | None  # why decompression stopped early, if it did

    def read(self, offset: int, size: int) -> bytes:
        """Read up to `size` bytes at `offset`; fewer if the data ends."""


class _FileStorage:
    damage: str | None = None

    def __init__(self, file: io.BufferedReader) -> None:
        self._descriptor, self._size = file.fileno(), os.fstat(file.fileno()).st_size

    def read(self, offset: int, size: int) -> bytes:
        return (
            os.pread(self._descriptor, min(size, self._size - offset), offset) if offset < self._size else b""
        )


class _StreamStorage:
    """Reads a stream once, as far as it is asked to, and keeps its complete blocks in a temporary file.

    Each block is compressed again on its own, so that file is about as large as the compressed core.
    """

    def __init__(self, read_stream: Callable[[int], bytes], method: str, resources: ExitStack) -> None:
        self._read_stream, self._method, self._resources = read_stream, method, resources
        self._block_offsets = [0]  # in the spool; the last is its end
        self._partial_block = bytearray()
        self._compressor = zstandard.ZstdCompressor(level=-1)
        self._read_block = lru_cache(_CACHED_BLOCK_COUNT)(self._load_block)
        self._size, self._is_exhausted = 0, False
        self.damage: str | None = None

    @cached_property
    def _spool(self) -> IO[bytes]:
        import tempfile

        return self._resources.enter_context(tempfile.TemporaryFile())

    def _advance(self, end_offset: int) -> None:
        """Read the stream up to `end_offset`, or to its end."""
        while self._size < end_offset and not self._is_exhausted:
            data = b""
            try:
                data = self._read_stream(min(end_offset - self._size, _BLOCK_SIZE - len(self._partial_block)))
            except EOFError:
                pass
            except _STREAM_ERRORS as error:
                self.damage = f"its {self._method} stream is damaged: {error}"
            self._size, self._is_exhausted = self._size + len(data), not data
            self._partial_block += data
            if len(self._partial_block) == _BLOCK_SIZE:
                self._spool.write(self._compressor.compress(self._partial_block))
                self._block_offsets.append(self._spool.tell())
                self._partial_block = bytearray()

    def _load_block(self, index: int) -> bytes:
        self._spool.flush()
        start, end = self._block_offsets[index : index + 2]
        return zstandard.decompress(os.pread(self._spool.fileno(), end - start, start))

    def read(self, offset: int, size: int) -> bytes:
        self._advance(offset + size)
        end_offset, parts = min(offset + size, self._size), []
        while offset < end_offset:
            index, start = divmod(offset, _BLOCK_SIZE)
            block = self._read_block(index) if index + 1 < len(self._block_offsets) else self._partial_block
            parts.append(block[start : start + end_offset - offset])
            offset += len(parts[-1])
        return b"".join(parts)


def open_storage(path: str, resources: ExitStack) -> Storage:
    """Open the file at `path`, which stays open until `resources` is closed."""
    file = resources.enter_context(open(path, "rb"))  # noqa: SIM115
    head = file.peek(8)
    for magic, (method, module_name) in _COMPRESSION_METHODS.items():
        if head.startswith(magic):
            stream: Any = resources.enter_context(import_module(module_name).open(file, "rb"))
            # `read` would discard the data before a damaged or missing end.
            return _StreamStorage(stream.read1, method, resources)
    return _FileStorage(file) if file.seekable() else _StreamStorage(file.read1, "input", resources)
