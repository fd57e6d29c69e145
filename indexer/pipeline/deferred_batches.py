"""Batches that no later stage depends on, kept to be written while the driver would otherwise wait."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import chain

from cidx.indexer.model.objects import Batch


class DeferredBatches:
    """Returns the batches of iterators first, then queued batches, then the results of tasks."""

    def __init__(self) -> None:
        self._iterators: list[Iterator[Batch]] = []
        self._queue: deque[Batch] = deque()
        self._tasks: list[Future[list[Batch]]] = []

    def add_iterator(self, batches: Iterator[Batch]) -> None:
        """Add `batches` without advancing it."""
        self._iterators.append(batches)

    def enqueue(self, batches: Iterable[Batch]) -> None:
        self._queue.extend(batches)

    def add_task(self, task: Future[list[Batch]]) -> None:
        self._tasks.append(task)

    def iter_overflow(self, max_queue_length: int) -> Iterator[Batch]:
        """Remove and yield the oldest queued batches until at most `max_queue_length` remain."""
        while len(self._queue) > max_queue_length:
            yield self._queue.popleft()

    def pop_ready(self) -> Batch | None:
        """Remove and return a batch that is available without waiting, if there is one."""
        if batch := next(chain(*self._iterators), None):
            return batch
        if self._queue:
            return self._queue.popleft()
        for task in self._tasks:
            if task.done():
                self._tasks.remove(task)
                self._iterators.append(iter(task.result()))
                return self.pop_ready()
        return None

    def iter_remaining(self) -> Iterator[Batch]:
        """Yield every remaining batch, waiting for the tasks."""
        yield from chain(*self._iterators, self._queue)
        for task in self._tasks:
            yield from task.result()
