"""Builds on a real Dask cluster, on the loopback interface."""

import os
import signal
import socket
import sys
import threading
import time

import pytest

import cidx
from cidx.indexer import cluster
from cidx.indexer.cluster import cluster_executor
from tests.support import SOURCES, build_test_index, make_cidx_environment, run_cidx
from tests.support.contents import assert_same_rows

distributed = pytest.importorskip("distributed")


def start_local_cluster(workers, **options):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=60,
        **options,
    )


@pytest.fixture(scope="module")
def dask():
    with start_local_cluster(2, env={"PYTHONPATH": make_cidx_environment()["PYTHONPATH"]}) as running:
        yield running


@pytest.fixture(scope="module")
def input_directory(module_work):
    work = module_work
    work.run_gxx("-O2", "-g", "-shared", "-fPIC", SOURCES / "ledger.cc", out="in/ledger.so")
    plain = work.run_gcc(
        "-O2", "-g", "-shared", "-fPIC", "-Wl,--build-id=none", SOURCES / "inlined.c", out="plain.so"
    )
    for number in range(50):
        work.run_objcopy(plain, f"--add-symbol=mark{number}={number}", out=f"in/lib{number}.so")
    work.write("in/notes.txt", "not code")
    return work / "in"


def test_command_gives_the_rows_of_a_local_build(dask, input_directory, work):
    (work / "cut.so").write_bytes((input_directory / "ledger.so").read_bytes()[:100])
    result = run_cidx(
        "build",
        input_directory,
        work / "cut.so",
        "--scheduler",
        dask.scheduler_address,
        "--db",
        work / "cluster.db",
    )
    assert result.status == 1 and "indexed 51 objects" in result.stderr and "1 failed" in result.stderr, (
        result.stderr
    )
    assert_same_rows(work / "cluster.db", build_test_index(input_directory, db=work / "local.db").db)


def test_killed_worker_costs_no_row(dask, input_directory, work):
    killed = []

    def kill_busiest_worker(outcome, progress):
        if outcome and outcome.status == "indexed" and not killed:
            busiest = max(
                dask.scheduler.workers.values(),
                key=lambda worker: len(worker.has_what) + len(worker.processing),
            )
            killed.append((busiest.pid, len(busiest.has_what) + len(busiest.processing)))
            os.kill(busiest.pid, signal.SIGKILL)

    with (
        cluster_executor(dask.scheduler_address) as (executor, worker_count),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("cidx.indexer.storage.transactions._COST_PER_SECOND", 0)
        report = cidx.build(
            input_directory,
            work / "cluster.db",
            jobs=worker_count,
            executor=executor,
            listener=kill_busiest_worker,
        )
    assert worker_count == 2 and killed[0][1] > 0 and not report.failed
    assert_same_rows(work / "cluster.db", build_test_index(input_directory, db=work / "local.db").db)


def test_unreachable_scheduler_is_one_line(input_directory, work):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        result = run_cidx("build", input_directory, "--scheduler", address, cwd=work.directory)
    [line] = result.stderr.splitlines()
    assert result.status == 2 and f"{address}: no Dask scheduler answers" in line
    assert not list(work.directory.iterdir())


def test_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cidx.BadRequest, match="pip install distributed"), cluster_executor("127.0.0.1:1"):
        pass


def test_cluster_without_workers_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_TIMEOUT_SECONDS", 0.2)
    with start_local_cluster(0) as empty, pytest.raises(cidx.BadRequest, match="no workers"):  # noqa: SIM117
        with cluster_executor(empty.scheduler_address):
            pass


def test_worker_with_another_cidx_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cidx, "__version__", "0.1")
    with pytest.raises(cidx.BadRequest, match=r"needs cidx 0\.1"), cluster_executor(dask.scheduler_address):
        pass


def test_lost_scheduler_ends_the_wait():
    with start_local_cluster(1, processes=False, protocol="tcp://") as closing_cluster:  # noqa: SIM117
        with cluster_executor(closing_cluster.scheduler_address) as (executor, _):
            task = executor.submit(time.sleep, 2)
            closer = threading.Timer(0.2, lambda: closing_cluster.sync(closing_cluster.scheduler.close))
            closer.start()
            with pytest.raises(cidx.BadRequest, match="lost the connection"):
                task.result()
            closer.join()
