"""Chunked decompression, which rejects a decompression bomb before it uses much memory."""

import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import lz4.block
import zstandard
from isal import isal_zlib

from cidx.core.errors import BadInput
from cidx.core.read_errors import UnsupportedEncoding
from cidx.indexer.binary.blobs import CHUNK_SIZE, Blob
from cidx.indexer.binary.limits import DECOMPRESSED_ALLOWANCE, DECOMPRESSION_RATIO

_FILE_SIGNATURES = {
    "xz": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18\x04\0\0\0....\x28\xb5",  # pzstd starts with a skippable frame
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "lzma": rb"\x5d\0\0..\xff{8}",
    "lz4 frame": rb"\x04\x22\x4d\x18",
}
_SIGNATURE_SIZE = 16
_STREAM_ERRORS: tuple[Any, ...] = (
    isal_zlib.error,
    zlib.error,
    lzma.LZMAError,
    lz4.block.LZ4BlockError,
    OverflowError,
    zstandard.ZstdError,
    EOFError,
)


def _iter_zlib_chunks(blob: Blob) -> Iterator[bytes]:
    decompressor = isal_zlib.decompressobj()
    for chunk in blob.iter_chunks():
        while decompressed := decompressor.decompress(chunk, 4 * CHUNK_SIZE):
            yield decompressed
            chunk = decompressor.unconsumed_tail
        if decompressor.eof:
            return
    raise EOFError("the stream ends early")


def _iter_read_chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    return iter(lambda: read(CHUNK_SIZE), b"")


class ChunkStream(io.RawIOBase):
    """A file that reads from an iterator of chunks, and so can only seek forward."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._chunk, self._chunk_start, self._position = b"", 0, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence != io.SEEK_SET or offset < self._position:
            raise ValueError(f"cannot seek from {self._position} to {offset}")
        self._position = offset
        return offset

    def read(self, size: int = -1, /) -> bytes:
        """Read `size` bytes, or fewer only at the end."""
        end, parts = self._position + size if size >= 0 else sys.maxsize, []
        while self._position < end:
            if part := self._chunk[self._position - self._chunk_start : end - self._chunk_start]:
                parts.append(part)
                self._position += len(part)
            elif (chunk := next(self._chunks, None)) is not None:
                self._chunk, self._chunk_start = chunk, self._chunk_start + len(self._chunk)
            else:
                break
        return b"".join(parts)

    def readinto(self, buffer: Any, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def skip_to_end(self) -> None:
        self.seek(sys.maxsize)
        self.read(1)


def _open_stream(blob: Blob) -> Any:
    return ChunkStream(blob.iter_chunks())


def _iter_file_chunks(module_name: str, blob: Blob) -> Iterator[bytes]:
    """Decompress `blob` with the `open` function of a module that few builds need."""
    try:
        yield from _iter_read_chunks(import_module(module_name).open(_open_stream(blob), "rb").read)
    except (OSError, RuntimeError) as error:  # how bz2 and lz4 report damage
        if getattr(error, "errno", None):
            raise
        raise EOFError(error) from error


_DECOMPRESSORS: dict[str, Callable[[Blob], Iterator[bytes]]] = {
    "zlib": _iter_zlib_chunks,
    "gzip": partial(_iter_file_chunks, "isal.igzip"),
    "xz": partial(_iter_file_chunks, "lzma"),
    "lzma": partial(_iter_file_chunks, "lzma"),
    "bzip2": partial(_iter_file_chunks, "bz2"),
    "lz4 frame": partial(_iter_file_chunks, "lz4.frame"),
    "zstd": lambda blob: _iter_read_chunks(
        zstandard.ZstdDecompressor().stream_reader(_open_stream(blob), read_across_frames=True).read
    ),
    "zstd frame": lambda blob: zstandard.ZstdDecompressor().read_to_iter(
        _open_stream(blob), write_size=CHUNK_SIZE
    ),
}
_decompression_cache: dict[bytes, Blob] = {}


def detect_file_compression(blob: Blob) -> str | None:
    """Return the method with which the whole file in `blob` is compressed, if any."""
    head = blob.read(0, _SIGNATURE_SIZE)
    return next(
        (method for method, signature in _FILE_SIGNATURES.items() if re.match(signature, head, re.DOTALL)),
        None,
    )


def get_decompression_limit(compressed_size: int) -> int:
    return max(DECOMPRESSED_ALLOWANCE, DECOMPRESSION_RATIO * compressed_size)


def clear_decompression_cache() -> None:
    _decompression_cache.clear()


class CompressedBlob(NamedTuple):
    """A blob and its compression method. `method` is None if the blob is not compressed."""

    blob: Blob
    description: str = ""  # names the data in error messages
    method: str | None = None
    declared_size: int | None = None
    cache_key: bytes = b""  # set if it contains several objects: each process then decompresses it once

    @property
    def size(self) -> int:
        """The declared uncompressed size, capped at the limit; `blob.size` if none is declared."""
        return self.blob.size if self.declared_size is None else min(self.declared_size, self._size_limit)

    @property
    def _size_limit(self) -> int:
        return get_decompression_limit(self.blob.size)

    def _iter_decompressed(self, method: str) -> Iterator[bytes]:
        if method == "lz4":  # a raw block, which does not record its uncompressed size
            return iter([lz4.block.decompress(self.blob.read(0, self.blob.size), self.size)])
        if method not in _DECOMPRESSORS:
            raise UnsupportedEncoding(f"{self.description} is compressed by the unknown method {method}")
        return _DECOMPRESSORS[method](self.blob)

    def iter_chunks(self) -> Iterator[bytes]:
        if self.method is None:
            yield from self.blob.iter_chunks()
            return
        limit_message = (
            f"{self.description} decompresses to more than {DECOMPRESSION_RATIO} times its size, "
            "which is the limit"
        )
        if (self.declared_size or 0) > self._size_limit:
            raise BadInput(limit_message)
        total_size = 0
        try:
            for chunk in self._iter_decompressed(self.method):
                total_size += len(chunk)
                if self.declared_size is not None and total_size > self.declared_size:
                    break
                if total_size > self._size_limit:
                    raise BadInput(limit_message)
                yield chunk
        except _STREAM_ERRORS as error:
            raise BadInput(f"{self.description} has a damaged {self.method} stream: {error}") from error
        if self.declared_size not in (None, total_size):
            raise BadInput(
                f"{self.description} does not decompress to its declared {self.declared_size} bytes"
            )

    def decompress(self) -> Blob:
        if self.method is None:
            return self.blob
        if decompressed := _decompression_cache.get(self.cache_key):
            return decompressed
        if self.cache_key:
            clear_decompression_cache()
        decompressed = Blob.from_bytes(b"".join(self.iter_chunks()))
        if self.cache_key:
            _decompression_cache[self.cache_key] = decompressed
        return decompressed


def parse_zdebug_section(blob: Blob, description: str) -> CompressedBlob:
    """Return the contents of a `zdebug` section: "ZLIB", a size and a stream, unless compression gained nothing."""
    if blob.read(0, 4) != b"ZLIB":
        return CompressedBlob(blob, description)
    stream = blob.slice(12, blob.size - 12, description)
    return CompressedBlob(stream, description, "zlib", int.from_bytes(blob.read(4, 8)))
