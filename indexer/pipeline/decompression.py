"""Decompressing sections into the workers' scratch file, so that they share one copy."""

import time
from concurrent.futures import Future

from cidx.indexer.binary.blobs import Blob, Descriptor
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.executors.worker_pool import CompletedFuture, WorkerPool

_PROGRESS_STEPS = 255
_POLL_INTERVAL_SECONDS = 0.002


class PartialBuffer(Blob):
    """A buffer that a worker is still writing, so that a read may block.

    The byte before it holds the number of remaining progress steps.
    """

    def __init__(self, store: Descriptor, offset: int, size: int) -> None:
        super().__init__(store, offset, size)
        self._remaining_steps, self._written_size = Blob(store, offset - 1, 1), 0
        self.task: Future[Blob] | None = (
            None  # set in the pool's process, which must poll it to detect completion
        )

    def set_written_size(self, written_size: int) -> None:
        remaining_steps = _PROGRESS_STEPS - written_size * _PROGRESS_STEPS // self.size
        self._remaining_steps.write(0, bytes([remaining_steps]))

    def read(self, offset: int, size: int) -> bytes:
        while self._written_size < min(offset + size, self.size):
            remaining_steps = int.from_bytes(self._remaining_steps.read(0, 1))
            previous_size, self._written_size = (
                self._written_size,
                self.size * (_PROGRESS_STEPS - remaining_steps) // _PROGRESS_STEPS,
            )
            if self._written_size == previous_size and not (self.task and self.task.done()):
                time.sleep(_POLL_INTERVAL_SECONDS)
        return super().read(offset, size)

    def __reduce__(self) -> tuple[object, ...]:
        return PartialBuffer, (self.store, self.offset, self.size)


def _decompress_into(scratch: Blob, section: CompressedBlob) -> Blob:
    written_size = 0
    for chunk in section.iter_chunks():
        scratch.write(written_size, chunk)
        written_size += len(chunk)
        if isinstance(scratch, PartialBuffer):
            scratch.set_written_size(written_size)
    return scratch


def submit_decompression(section: CompressedBlob, pool: WorkerPool) -> Future[Blob]:
    """Decompress `section` into storage that the workers of `pool` can read."""
    needs_copy = section.method or isinstance(section.blob.store, bytes)
    if needs_copy and (scratch := pool.reserve_scratch(section.size)) is not None:
        return pool.submit(_decompress_into, scratch, section)
    return CompletedFuture(section.decompress)


def submit_streaming_decompression(
    section: CompressedBlob, pool: WorkerPool
) -> tuple[PartialBuffer, Future[Blob]] | None:
    """Start to decompress `section` in a worker. Return None if `pool` has no scratch file.

    The bytes can be read at once, but are known to be correct only when the task has succeeded.
    """
    scratch = pool.reserve_scratch(1 + section.size)
    if scratch is None:
        return None
    assert isinstance(scratch.store, Descriptor)
    buffer = PartialBuffer(scratch.store, scratch.offset + 1, section.size)
    buffer.set_written_size(0)
    task = buffer.task = pool.submit(_decompress_into, buffer, section)
    # Unblock the readers if the task fails.
    task.add_done_callback(lambda _: buffer.set_written_size(buffer.size))
    return buffer, task
