"""The pool of forked workers."""

import os
import pickle
import signal
import threading

import pytest

import cidx
from cidx.indexer.executors.process_pool import ForkedPool
from cidx.indexer.executors.worker import choose_worker_niceness
from cidx.indexer.executors.worker_pool import SharedValue


def kill_worker_once(marker):
    if not marker.exists():
        marker.touch()
        signal.raise_signal(signal.SIGKILL)
    return "second try"


def test_task_whose_worker_dies_is_tried_again(work):
    with ForkedPool(1) as pool:
        tasks = [pool.submit(kill_worker_once, work / "marker"), pool.submit(abs, -3)]
        assert [task.result() for task in tasks] == ["second try", 3]


def test_task_that_kills_every_worker_is_one_error_and_the_pool_continues():
    with ForkedPool(2) as pool:
        with pytest.raises(cidx.BadInput, match="SIGKILL"):
            pool.submit(signal.raise_signal, signal.SIGKILL).result()
        assert [pool.submit(abs, -n).result() for n in range(4)] == [0, 1, 2, 3]


def test_death_of_an_idle_worker_repeats_no_task(work):
    with ForkedPool(1) as pool:
        pid = pool.submit(os.getpid).result()
        assert pool.submit(os.mkdir, work / "once").result() is None
        os.kill(pid, signal.SIGKILL)
        assert pool.submit(os.getpid).result() != pid


def test_any_number_of_tasks_of_any_size_can_be_queued_and_awaited_in_any_order():
    sizes = [3 << 20, 0, 1 << 16, *range(10_000)]
    with ForkedPool(2) as pool:
        tasks = [pool.submit(bytes.upper, b"a" * size) for size in sizes]
        assert all(task.result() == b"A" * size for task, size in zip(tasks[::-1], sizes[::-1], strict=True))


def test_pool_starts_no_thread_and_leaves_no_file_open():
    threads, files = threading.active_count(), len(os.listdir("/proc/self/fd"))
    with ForkedPool(2) as pool:
        assert pool.submit(abs, -1).result() == 1 and threading.active_count() == threads
    assert len(os.listdir("/proc/self/fd")) <= files


@pytest.mark.parametrize(("scratch_size", "fits"), [(10, False), (1 << 20, True)])
def test_shared_value_arrives_intact_and_stays_within_its_scratch_space(scratch_size, fits):
    value = list(range(10_000))
    with ForkedPool(2) as pool:
        scratch, next_scratch = pool.reserve_scratch(scratch_size), pool.reserve_scratch(4)
        next_scratch.write(0, b"next")
        shared_value = pool.submit(SharedValue, value, scratch).result()
        assert pool.submit(SharedValue.load, shared_value).result() == value
        assert next_scratch.read_all() == b"next"
    assert (len(pickle.dumps(shared_value)) < 1000) == fits


def test_workers_lower_their_priority_only_while_other_programs_leave_a_core_free(work):
    cores = os.cpu_count()
    assert choose_worker_niceness(work.write("idle", f"9.00 9.00 9.00 {cores}/300 77\n")) > 0
    assert choose_worker_niceness(work.write("busy", f"0.00 0.00 0.00 {cores + 1}/300 77\n")) == 0


def test_pool_needs_no_memfd_create_in_os(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with ForkedPool(1) as pool:
        assert pool.submit(pow, 2, 10).result() == 1024
