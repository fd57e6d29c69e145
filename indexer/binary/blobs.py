"""Byte ranges, in a file or in memory, that can be sliced cheaply and sent to a worker."""

import hashlib
import os
import stat
from collections.abc import Iterator

from cidx.core.errors import BadInput
from cidx.core.file_stamps import LIVE_KALLSYMS_PATH, format_stat_signature

CHUNK_SIZE = 1 << 18  # fits in the CPU cache between processing steps
# For a larger write Linux allocates huge pages, which a virtual machine must first reclaim from its host.
_MAX_WRITE_SIZE = 1 << 16


class Descriptor:
    """An open file that forked workers inherit."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def write(self, offset: int, data: bytes) -> None:
        written_count = 0
        while written_count < len(data):
            written_count += os.pwrite(
                self._descriptor,
                memoryview(data)[written_count : written_count + _MAX_WRITE_SIZE],
                offset + written_count,
            )


class InputFile(Descriptor):
    """A regular file that each reading process reopens. It is rejected if its stat signature has changed."""

    def __init__(self, path: str, stat_signature: str | None = None) -> None:
        super().__init__(-1)
        self.path, self.stat_signature = path, stat_signature

    def fileno(self) -> int:
        if self._descriptor < 0:
            # Merely opening a device can have effects, and opening a FIFO waits for a writer.
            if not stat.S_ISREG(os.stat(self.path).st_mode):
                raise BadInput("not a regular file")
            self._descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
            self.check_unchanged()
        return self._descriptor

    def check_unchanged(self) -> None:
        current_signature = format_stat_signature(os.fstat(self.fileno()))
        self.stat_signature = self.stat_signature or current_signature
        if current_signature != self.stat_signature:
            raise BadInput("the file changed while it was being read; build again")

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    __del__ = close

    def __reduce__(self) -> tuple[object, ...]:
        return InputFile, (self.path, self.stat_signature)


class Blob:
    """A byte range of a file or of a `bytes` object.

    Files are read with pread, never mapped: a mapping turns a truncated file into SIGBUS.
    """

    def __init__(self, store: bytes | Descriptor, offset: int, size: int) -> None:
        self.store, self.offset, self.size = store, offset, size
        self._cached_bytes: bytes | None = None

    @classmethod
    def from_bytes(cls, data: bytes) -> "Blob":
        return cls(data, 0, len(data))

    @classmethod
    def from_file(cls, path: str) -> "Blob":
        if path == LIVE_KALLSYMS_PATH:  # it has no size, and is generated as it is read
            with open(path, "rb") as live_file:
                return cls.from_bytes(live_file.read())
        file = InputFile(path)
        return cls(file, 0, os.fstat(file.fileno()).st_size)

    def slice(self, offset: int, size: int, description: str) -> "Blob":
        if offset < 0 or size < 0 or offset + size > self.size:
            raise BadInput(f"truncated or damaged: {description} lies past the end of the file")
        return Blob(self.store, self.offset + offset, size)

    def read(self, offset: int, size: int) -> bytes:
        """Read up to `size` bytes at `offset`. Return `b""` if `offset` is out of range."""
        size = min(size, self.size - offset)
        if offset < 0 or size <= 0:
            return b""
        start = self.offset + offset
        if isinstance(self.store, bytes):
            return self.store[start : start + size]
        data = os.pread(self.store.fileno(), size, start)
        if 0 < len(data) < size:  # one call reads at most 2 GB
            return data + self.read(offset + len(data), size - len(data))
        return data

    def write(self, offset: int, data: bytes) -> None:
        assert isinstance(self.store, Descriptor)
        self.store.write(self.offset + offset, data)

    def read_all(self) -> bytes:
        if self._cached_bytes is None:
            self._cached_bytes = self.read(0, self.size)
        return self._cached_bytes

    def iter_chunks(self) -> Iterator[bytes]:
        return (self.read(offset, CHUNK_SIZE) for offset in range(0, self.size, CHUNK_SIZE))

    def compute_sha256(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.iter_chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def __reduce__(self) -> tuple[object, ...]:
        if isinstance(self.store, bytes):
            return Blob, (self.read_all(), 0, self.size)
        return Blob, (self.store, self.offset, self.size)


EMPTY = Blob.from_bytes(b"")
