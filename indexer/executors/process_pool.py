"""The pool that runs tasks in forked processes."""

import mmap
import os
import pickle
import select
import tempfile
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any, TypeVar

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob, Descriptor
from cidx.indexer.executors.worker import TASK_ID, MessageBuffer, Worker, choose_worker_niceness
from cidx.indexer.executors.worker_pool import Arguments, WorkerPool

T = TypeVar("T")
# Enough to keep the workers busy while this process writes and cannot dispatch tasks.
_EXTRA_BUFFER_COUNT = 32


class _ForkedFuture(Future[T]):
    """A task's future. The reply stays pickled, which is compact, until `result` is called."""

    def __init__(self, pool: "ForkedPool", request: bytes) -> None:
        super().__init__()
        self._pool = pool
        self.request, self.reply = request, b""
        self.is_retry = False

    def done(self) -> bool:
        if not self.reply:
            self._pool.poll_results(0)
        return bool(self.reply)

    def result(self, timeout: float | None = None) -> T:
        while not self.reply:
            self._pool.poll_results(None)
        value: T
        value, error = pickle.loads(self.reply)
        if error:
            raise error
        return value


def _release_file_space(descriptor: int, size: int) -> None:
    """Punch a hole of `size` bytes in a file.

    If that is unsupported, the space stays allocated until the next object.
    """
    with mmap.mmap(descriptor, 0) as mapped:
        mapped.madvise(mmap.MADV_REMOVE, 0, size - size % mmap.PAGESIZE)


class ForkedPool(WorkerPool):
    """Forked workers, so that a script needs no `__main__` guard, and a scratch file that all of them share.

    The pool starts no thread: in a multithreaded process, each lock that SQLite takes costs five times as much.
    ProcessPoolExecutor also fails every task when one worker dies. Here the dead worker's task is retried once.
    """

    def __init__(self, worker_count: int) -> None:
        self.worker_count = worker_count
        self._scratch = tempfile.TemporaryFile()  # noqa: SIM115
        self._scratch_size = 0
        self._buffers = [MessageBuffer() for _ in range(worker_count + _EXTRA_BUFFER_COUNT)]
        self._free_buffer_indexes = list(range(len(self._buffers)))
        self._queued_tasks = deque[_ForkedFuture[Any]]()
        self._dispatched_tasks: dict[bytes, _ForkedFuture[Any]] = {}  # by task id
        self._sequence_numbers = count(1)
        self._task_read_fd, self._task_write_fd = os.pipe()
        self._poll = select.poll()
        self._workers: dict[int, Worker] = {}
        self._niceness = choose_worker_niceness()
        for _ in range(worker_count):
            self._spawn_worker()

    def _spawn_worker(self, task_id: bytes = b"") -> None:
        worker = Worker(self._task_read_fd, self._buffers, self._niceness, task_id)
        self._workers[worker.completion_fd] = worker
        self._poll.register(worker.completion_fd, select.POLLIN)

    def reserve_scratch(self, size: int) -> Blob:
        """Reserve `size` bytes of the scratch file, which is unlinked and so cannot outlive the build."""
        self._scratch_size += size
        return Blob(Descriptor(self._scratch.fileno()), self._scratch_size - size, size)

    def release_scratch(self) -> None:
        self._scratch.truncate(0)

    def release_scratch_in_background(self) -> None:
        self.submit(_release_file_space, self._scratch.fileno(), self._scratch_size)

    def submit(self, function: Callable[[*Arguments], T], /, *arguments: *Arguments) -> Future[T]:
        task = _ForkedFuture[T](self, pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
        self._queued_tasks.append(task)
        self._dispatch_tasks()
        return task

    def submit_local_hint(
        self, function: Callable[[*Arguments], None], /, *arguments: *Arguments
    ) -> Future[None]:
        return self.submit(function, *arguments)

    def _dispatch_tasks(self) -> None:
        while self._queued_tasks and self._free_buffer_indexes:
            task = self._queued_tasks.popleft()
            if task.set_running_or_notify_cancel():
                buffer_index = self._free_buffer_indexes.pop()
                task_id = TASK_ID.pack(next(self._sequence_numbers), buffer_index)
                self._dispatched_tasks[task_id] = task
                self._buffers[buffer_index].write_message(task.request)
                os.write(self._task_write_fd, task_id)

    def poll_results(self, timeout_ms: int | None) -> None:
        """Receive the replies that arrive within `timeout_ms` (None blocks for the first), and dispatch more tasks."""
        for pipe, _ in self._poll.poll(timeout_ms):
            if task_id := os.read(pipe, TASK_ID.size):
                self._finish_task(task_id, self._buffers[TASK_ID.unpack(task_id)[1]].read_message())
            else:
                self._replace_worker(self._workers.pop(pipe))
        self._dispatch_tasks()

    def _finish_task(self, task_id: bytes, reply: bytes) -> None:
        task = self._dispatched_tasks.pop(task_id)
        task.request, task.reply = b"", reply
        task.set_result(None)  # runs the task's callbacks
        self._free_buffer_indexes.append(TASK_ID.unpack(task_id)[1])

    def _replace_worker(self, dead_worker: Worker) -> None:
        """Spawn a replacement for `dead_worker`, and retry or fail its task.

        The retry goes directly to the new worker, since the tasks in the pipe may be waiting for it.
        """
        self._poll.unregister(dead_worker.completion_fd)
        exit_reason, task_id = dead_worker.reap(), dead_worker.task_id[:]
        task = self._dispatched_tasks.get(task_id)
        if task and task.is_retry:
            error = BadInput(
                f"two consecutive workers died while processing it ({exit_reason}); memory may have run out"
            )
            self._finish_task(task_id, pickle.dumps((None, error)))
        elif task:
            task.is_retry = True
            self._buffers[TASK_ID.unpack(task_id)[1]].write_message(task.request)
        self._spawn_worker(task_id if task_id in self._dispatched_tasks else b"")

    def shutdown(self) -> None:
        for worker in self._workers.values():
            worker.kill()  # kill all before reaping any: each takes time to free its memory
        for worker in self._workers.values():
            worker.reap()
        for descriptor in (
            self._task_read_fd,
            self._task_write_fd,
            *(buffer.fileno() for buffer in self._buffers),
        ):
            os.close(descriptor)
        self._scratch.close()
