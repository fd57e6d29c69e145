"""What a build can expect of each kind of `WorkerPool`."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest

import cidx
from cidx.indexer.executors.process_pool import ForkedPool
from cidx.indexer.executors.worker_pool import ExternalPool, InlinePool
from tests.support import build_test_index
from tests.support.contents import assert_same_rows


@pytest.fixture(scope="module")
def executor():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as running:
        yield running


@pytest.fixture(params=["inline", "forked", "external"])
def pool(request, executor):
    constructors = {
        "inline": InlinePool,
        "forked": lambda: ForkedPool(2),
        "external": lambda: ExternalPool(executor, 1),
    }
    with constructors[request.param]() as running:
        yield running


def test_task_error_is_raised_by_result_and_the_pool_continues(pool):
    failing_task, next_task = pool.submit(int, "x"), pool.submit(pow, 2, 10)
    with pytest.raises(ValueError, match="'x'"):
        failing_task.result()
    assert next_task.result() == 1024


def test_stage_tasks_can_read_the_open_files_of_the_caller(pool):
    stage_pool = pool.get_stage_pool()
    if (scratch := stage_pool.reserve_scratch(4)) is None:
        assert stage_pool.submit(os.getpid).result() == os.getpid()
    else:
        scratch.write(0, b"data")
        assert stage_pool.submit(scratch.read_all).result() == b"data"


def test_local_hint_runs_only_in_a_forked_worker(executor, work):
    with ForkedPool(1) as forked:
        pools = {"inline": InlinePool(), "forked": forked, "external": ExternalPool(executor, 1)}
        for name, pool in pools.items():
            pool.submit_local_hint(os.mkdir, work / name).result()
    assert [name for name in pools if (work / name).exists()] == ["forked"]


def test_build_on_a_user_executor_gives_the_same_rows_and_does_not_shut_it_down(executor, work):
    program = shutil.which("true")
    assert not cidx.build(program, work / "external.db", jobs=1, executor=executor).failed
    assert_same_rows(work / "external.db", build_test_index(program, db=work / "local.db").db)
    assert executor.submit(abs, -1).result() == 1
