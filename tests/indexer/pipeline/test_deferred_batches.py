"""The order in which deferred batches are written."""

from concurrent.futures import Future

from cidx.indexer.model.objects import Batch
from cidx.indexer.pipeline.deferred_batches import DeferredBatches


def make_batches(*tables):
    return [Batch(table, {}) for table in tables]


def test_iterators_precede_the_queue_and_an_unfinished_task_does_not_block():
    deferred, task = DeferredBatches(), Future()
    deferred.add_task(task)
    deferred.enqueue(make_batches("queued"))
    deferred.add_iterator(iter(make_batches("iterated")))
    assert list(iter(deferred.pop_ready, None)) == make_batches("iterated", "queued")
    task.set_result(make_batches("first", "second"))
    assert deferred.pop_ready().table == "first"
    assert list(deferred.iter_remaining()) == make_batches("second")


def test_overflow_is_the_oldest_queued_batches():
    deferred = DeferredBatches()
    deferred.enqueue(make_batches("a", "b", "c"))
    assert list(deferred.iter_overflow(1)) == make_batches("a", "b")
    assert list(deferred.iter_remaining()) == make_batches("c")
