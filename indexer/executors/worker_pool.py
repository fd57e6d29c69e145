"""The interface through which a build runs tasks, and the pools that start no process of their own."""

import pickle
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Generic, Self, TypeVar, TypeVarTuple, cast

from cidx.indexer.binary.blobs import Blob

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class _LazyFuture(Future[T]):
    """Calls `function` when the result is requested."""

    def __init__(self, function: Callable[[], T]) -> None:
        # Future.__init__ is skipped: there is no state to lock, and a small object creates dozens.
        self._function = function

    def done(self) -> bool:
        return False

    def result(self, timeout: float | None = None) -> T:
        return self._function()


class CompletedFuture(Future[T]):
    """Calls `function` immediately. An exception is raised only when the result is requested."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._error: Exception | None = None
        try:
            self._value = function()
        except Exception as error:
            self._error = error

    def done(self) -> bool:
        return True

    def result(self, timeout: float | None = None) -> T:
        if self._error:
            raise self._error
        return self._value


class WorkerPool(ABC):
    """Runs tasks. The default methods suit a pool that shares no open file with other processes."""

    worker_count: int  # how many tasks can run in parallel with the caller

    @abstractmethod
    def submit(self, function: Callable[[*Arguments], T], /, *arguments: *Arguments) -> Future[T]:
        """Schedule `function(*arguments)`. The function, arguments and result must be picklable."""

    def submit_local_hint(
        self, function: Callable[[*Arguments], None], /, *arguments: *Arguments
    ) -> Future[None]:
        """Schedule an optional task in another process on this machine. Skip it if the pool has none."""
        return CompletedFuture(lambda: None)

    def get_stage_pool(self) -> "WorkerPool":
        """Return the pool for the stages of one object, whose tasks refer to this process's open files."""
        return self

    def get_task_size(self, total_size: int, tasks_per_worker: int) -> int:
        """Return the size that divides `total_size` evenly among the workers; unlimited if there are none."""
        return total_size // (self.worker_count * tasks_per_worker) if self.worker_count else sys.maxsize

    def reserve_scratch(self, size: int) -> Blob | None:
        """Return `size` bytes that every worker can read and write, or None if the pool has no scratch file."""
        return None

    def release_scratch(self) -> None:  # noqa: B027
        """Free all reserved scratch space."""

    def release_scratch_in_background(self) -> None:  # noqa: B027
        """Have a worker free the scratch space reserved so far. Later reservations are kept."""

    def shutdown(self) -> None:  # noqa: B027
        """Stop the processes that the pool started."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.shutdown()


class InlinePool(WorkerPool):
    """Runs each task in this process, when its result is requested."""

    worker_count = 0

    def submit(self, function: Callable[[*Arguments], T], /, *arguments: *Arguments) -> Future[T]:
        return _LazyFuture(lambda: function(*arguments))


class ExternalPool(WorkerPool):
    """Runs tasks on a user's `executor`, possibly on other machines. The user shuts it down."""

    def __init__(self, executor: Executor, worker_count: int) -> None:
        self._executor, self.worker_count = executor, worker_count

    def submit(self, function: Callable[[*Arguments], T], /, *arguments: *Arguments) -> Future[T]:
        return self._executor.submit(function, *arguments)

    def get_stage_pool(self) -> WorkerPool:
        return InlinePool()


class SharedValue(Generic[T]):
    """A value for later tasks. If it fits in `scratch` it is stored there, and not pickled again for each task."""

    def __init__(self, value: T, scratch: Blob | None) -> None:
        self._contents: T | Blob = value
        if scratch and len(pickled := pickle.dumps(value, pickle.HIGHEST_PROTOCOL)) <= scratch.size:
            scratch.write(0, pickled)
            self._contents = scratch.slice(0, len(pickled), "")

    def load(self) -> T:
        contents = self._contents
        return (
            cast(T, pickle.loads(contents.read(0, contents.size))) if isinstance(contents, Blob) else contents
        )
