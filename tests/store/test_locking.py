"""A command that waits for a lock reports it, stops on Ctrl-C, and does not block readers."""

import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

import cidx
from cidx.indexer.storage.history.policy import open_object_transaction
from cidx.migrations.creation import ensure_index
from cidx.store import locking
from tests.migrations.test_formats import FORMATS
from tests.support import make_cidx_environment, query_database


@pytest.fixture
def db(kernel_db, work):
    return str(shutil.copy(kernel_db, work / "copy.db"))


@contextmanager
def acquire_lock(db, begin="BEGIN"):
    with closing(sqlite3.connect(db, isolation_level=None, check_same_thread=False)) as connection:
        connection.execute(begin)
        connection.execute("PRAGMA schema_version").fetchall()
        yield connection


def start_blocked_command(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "cidx", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        env=make_cidx_environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stderr.readline().startswith(f"cidx: {arguments[-1]}: waiting for another process")
    return process


@pytest.mark.parametrize("state", ["filled", "empty", "format 1"])
def test_waiting_writer_admits_readers_and_then_finishes(db, work, kernel, state):
    arguments, expected_count = ["remove", "kernel"], 0
    if state == "empty":
        ensure_index(db := str(work / "empty.db"))
        arguments, expected_count = ["build", kernel], 1
    elif state == "format 1":
        shutil.copy(FORMATS / "format_1.db", db)
        arguments, [(expected_count,)] = ["upgrade"], query_database(db, "SELECT count(*) FROM objects")
    with acquire_lock(db):
        process = start_blocked_command(*arguments, "--db", db)
        # In another process, since SQLite lets a second connection of this one share the lock.
        script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 3).execute('SELECT * FROM objects')"
        subprocess.run([sys.executable, "-c", script, db], check=True)
        assert process.poll() is None
    assert "waiting for" not in process.communicate(timeout=60)[1] and process.returncode == 0
    with cidx.open(db):
        assert query_database(db, "SELECT count(*) FROM objects") == [(expected_count,)]


@pytest.mark.parametrize("begin", ["BEGIN", "BEGIN EXCLUSIVE"])
def test_waiting_build_stops_on_interrupt(db, kernel, begin):
    with acquire_lock(db, begin):
        process = start_blocked_command("build", kernel, "--label", "v1", "--db", db)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=5)[1] and process.returncode == 130


def test_library_logs_the_wait_and_times_out(db, monkeypatch, caplog):
    monkeypatch.setattr(locking, "_REPORT_AFTER_SECONDS", 0)
    monkeypatch.setattr(locking, "LOCK_TIMEOUT_SECONDS", 0.5)
    with acquire_lock(db), pytest.raises(cidx.IndexBusy), open_object_transaction(db, []):
        pass
    assert [(record.name, "waiting" in record.message) for record in caplog.records] == [("cidx", True)]


def test_concurrent_creators_never_overwrite_each_others_rows(work):
    def create_and_write(number):
        ensure_index(db := str(work / f"{number // 4}.db"))
        with open_object_transaction(db, []) as connection:
            connection.execute(f"CREATE TABLE user_table_{number} (value)")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(create_and_write, range(12)))
    query = "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'user_table_*'"
    assert [query_database(work / f"{number}.db", query) for number in range(3)] == [[(4,)]] * 3


def test_writer_proceeds_when_another_commits(db):
    with acquire_lock(db, "BEGIN IMMEDIATE") as other:
        other.execute("CREATE TABLE notes (note)")
        timer = threading.Timer(0.3, other.commit)
        timer.start()
        with open_object_transaction(db, []) as connection:
            connection.execute("INSERT INTO notes VALUES (1)")
        timer.join()
    assert query_database(db, "SELECT * FROM notes") == [(1,)]
