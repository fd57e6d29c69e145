"""Decompressing only as much of a section as is read."""

import threading
from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob

_MIN_PREFETCH_SIZE = 4 << 20


class _PrefixBlob(Blob):
    """Keeps the prefix that has been decompressed, since a stream cannot be entered in the middle."""

    def __init__(self, section: CompressedBlob) -> None:
        super().__init__(b"", 0, section.size)
        self._description, self._unread_chunks = section.description, section.iter_chunks()
        self._chunks: list[bytes] = []
        self._offsets = [0]  # of each chunk, and of the end of the last
        self._lock = threading.RLock()

    def _decompress_through(self, end: int) -> None:
        # The last chunk is followed by the stream's checksum.
        while self._offsets[-1] < end or self._offsets[-1] == self.size:
            chunk = next(self._unread_chunks, None)
            if chunk is None:
                break
            self._chunks.append(chunk)
            self._offsets.append(self._offsets[-1] + len(chunk))
        if self._offsets[-1] < end:  # an earlier read has failed
            raise BadInput(f"{self._description} is damaged")

    def read(self, offset: int, size: int) -> bytes:
        end = min(offset + size, self.size)
        if not 0 <= offset < end:
            return b""
        with self._lock:
            try:
                self._decompress_through(end)
            except BadInput:
                self._chunks, self._offsets = [], [0]
                raise
            chunks, offsets = self._chunks, self._offsets
            return b"".join(
                memoryview(chunks[index])[max(offset - offsets[index], 0) : end - offsets[index]]
                for index in range(bisect_right(offsets, offset) - 1, bisect_right(offsets, end - 1))
            )

    def read_all(self) -> bytes:
        if self._cached_bytes is None:
            with self._lock:
                self._chunks, self._offsets = [super().read_all()], [0, self.size]
        return self._cached_bytes or b""


def open_lazily(section: CompressedBlob) -> Blob:
    """Return the contents of `section`. A read raises BadInput if the stream is damaged before the read's end."""
    return _PrefixBlob(section) if section.method else section.blob


def prefetch_blobs(blobs: Iterable[Blob]) -> None:
    """Start to decompress those of `blobs` that are large and compressed, on another thread."""
    slow_blobs = [blob for blob in blobs if isinstance(blob, _PrefixBlob) and blob.size > _MIN_PREFETCH_SIZE]

    def read_blobs() -> None:
        with suppress(BadInput, OSError, MemoryError):  # the next read fails too
            for blob in slow_blobs:
                blob.read_all()

    if slow_blobs:
        threading.Thread(target=read_blobs, daemon=True).start()
