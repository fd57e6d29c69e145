"""A forked worker, and the message buffers that carry its tasks and their results."""

import ctypes
import gc
import mmap
import os
import pickle
import signal
import struct
import traceback
from contextlib import suppress
from typing import NoReturn

from cidx.indexer.binary.blobs import Blob, Descriptor
from cidx.isa.decoders.crash_isolation import terminate_with_parent

# A task's sequence number, from 1, and its buffer index. A pipe write of this size is atomic.
TASK_ID = struct.Struct("qq")
# The writer is the bottleneck, so it should have priority on a core that it shares with a worker.
_NICENESS = 5
_MAX_RETAINED_BUFFER_SIZE = 8 << 20
_MFD_CLOEXEC = 1


def choose_worker_niceness(load_file: str = "/proc/loadavg") -> int:
    """Return the workers' niceness: 0 if other processes load every core, as the workers would yield to them too."""
    with suppress(OSError), open(load_file, "rb") as load:
        other_runnable_count = int(load.read().split()[3].partition(b"/")[0]) - 1
        if other_runnable_count >= (os.cpu_count() or 1):
            return 0
    return _NICENESS


def _create_memory_file() -> int:
    """Call libc directly: a Python built against an old glibc, such as conda's, has no `os.memfd_create`."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"cidx", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "memfd_create")
    return descriptor


class MessageBuffer(Descriptor):
    """An in-memory file. Unlike a socket, it accepts a whole message while no process is reading."""

    def __init__(self) -> None:
        super().__init__(_create_memory_file())

    def write_message(self, message: bytes) -> None:
        self.write(8, message)
        self.write(0, len(message).to_bytes(8))

    def read_message(self) -> bytes:
        size = int.from_bytes(os.pread(self.fileno(), 8, 0))
        message = Blob(self, 8, size).read_all()
        if size > _MAX_RETAINED_BUFFER_SIZE:
            os.ftruncate(self.fileno(), 0)
        return message


class Worker:
    """A process that reads task ids from a shared pipe, and returns each through `completion_fd` when done."""

    def __init__(
        self, task_read_fd: int, buffers: list[MessageBuffer], niceness: int, first_task_id: bytes
    ) -> None:
        self._niceness = niceness
        # A task id is read directly into shared memory, so that it is not lost if the worker dies.
        self.task_id = mmap.mmap(-1, TASK_ID.size)
        self.task_id.write(first_task_id)
        self.completion_fd, completion_write_fd = os.pipe()
        parent_pid = os.getpid()
        self.pid = os.fork()
        if self.pid == 0:
            self._serve_tasks(parent_pid, task_read_fd, completion_write_fd, buffers, bool(first_task_id))
        os.close(completion_write_fd)

    def _serve_tasks(
        self,
        parent_pid: int,
        task_read_fd: int,
        completion_write_fd: int,
        buffers: list[MessageBuffer],
        has_task: bool,
    ) -> NoReturn:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            terminate_with_parent(parent_pid)
            os.nice(self._niceness)
            gc.freeze()
            while has_task or os.readv(task_read_fd, [self.task_id]):
                _execute_task(buffers[TASK_ID.unpack(self.task_id)[1]])
                os.write(completion_write_fd, self.task_id)
                gc.collect(0)
                has_task = False
        finally:
            os._exit(0)

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)

    def reap(self) -> str:
        """Wait for the process to exit, and return the name of the fatal signal or its exit status."""
        exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        os.close(self.completion_fd)
        return signal.Signals(-exit_code).name if exit_code < 0 else f"exit status {exit_code}"


def _execute_task(buffer: MessageBuffer) -> None:
    try:
        function, arguments = pickle.loads(buffer.read_message())
        buffer.write_message(pickle.dumps((function(*arguments), None), pickle.HIGHEST_PROTOCOL))
    except Exception as error:
        error.add_note(traceback.format_exc())
        buffer.write_message(pickle.dumps((None, error)))
