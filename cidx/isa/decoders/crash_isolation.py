"""Runs calls that may crash in a child process, at the cost of one fork for thousands of calls.

The process forks at the first call. The child executes the rest of the `with` block, making the calls and
writing their results to shared memory. The parent then executes the same block and reads the results. If the
child crashes, the current call's result is empty, and the next call forks again.

The block must therefore be deterministic given the results, and have no side effect outside its process.
"""

import ctypes
import faulthandler
import gc
import mmap
import os
import resource
import signal
from collections import deque
from collections.abc import Callable
from types import TracebackType
from typing import Self

from cidx.core.errors import CidxError

JOURNAL_SIZE = 8 << 20
MAX_RESULT_SIZE = 4096
RESULT_TERMINATOR = b"\x01"
PR_SET_PDEATHSIG = 1
EXTERNAL_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
PYTHON_ERROR_STATUS = 99


class CrashIsolator:
    def __init__(self) -> None:
        self._results: deque[bytes] = deque()
        self._journal: mmap.mmap | None = None  # set only in the child

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._journal is not None:
            os._exit(0 if error is None else PYTHON_ERROR_STATUS)

    def call(self, function: Callable[[bytes], bytes], argument: bytes) -> bytes:
        """Return `function(argument)`, a short text, or empty bytes if the call crashed the child."""
        if self._journal is None and not self._results:
            self._fork_child()
        if self._journal is None:
            return self._results.popleft()
        result = function(argument)
        self._journal.write(result + RESULT_TERMINATOR)
        if self._journal.tell() > JOURNAL_SIZE - MAX_RESULT_SIZE:
            os._exit(0)
        return result

    def _fork_child(self) -> None:
        journal = mmap.mmap(-1, JOURNAL_SIZE)
        parent_pid = os.getpid()
        child_pid = os.fork()
        if child_pid == 0:
            self._journal = journal
            _configure_child(parent_pid)
            return
        with journal:
            status = _wait_for_exit(child_pid)
            self._results.extend(journal[: journal.find(b"\0")].split(RESULT_TERMINATOR)[:-1])
        if -status in EXTERNAL_SIGNALS:
            raise CidxError(f"the disassembler's process was stopped by {signal.Signals(-status).name}")
        if status == PYTHON_ERROR_STATUS and not self._results:
            raise CidxError("the disassembler's process failed before returning a result")
        if status not in (0, PYTHON_ERROR_STATUS):
            self._results.append(b"")


def _wait_for_exit(child_pid: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
    except KeyboardInterrupt:
        os.kill(child_pid, signal.SIGKILL)
        os.waitpid(child_pid, 0)
        raise


def terminate_with_parent(parent_pid: int) -> None:
    """Have this process killed when its parent exits. Call in the child, immediately after the fork."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        os._exit(0)


def _configure_child(parent_pid: int) -> None:
    """Make this child terminate with its parent, and crash with no output or core dump."""
    terminate_with_parent(parent_pid)
    gc.disable()  # the parent's garbage may have finalizers
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
