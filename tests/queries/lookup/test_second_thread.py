"""Work that a large lookup does on a second connection."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import cidx
from cidx.queries.lookup.parallel import run_in_background
from tests.support import build_test_index

RENAME = "UPDATE objects SET name = 'later'"


@pytest.fixture(scope="module")
def library(module_work):
    lines = [f"void spin{n}(volatile int *p) {{ while (*p) p[{n}]++; }}" for n in range(400)]
    source = module_work.write("loops.c", "\n".join(lines))
    return module_work.run_gcc("-g", "-shared", "-fPIC", source)


@pytest.fixture
def db(library):
    return build_test_index(library).db


def read_names_and_thread(session):
    return session.fetch_column(
        "SELECT name FROM objects"
    ), threading.current_thread() is threading.main_thread()


def execute_statement(db, statement):
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        connection.execute(statement)


def test_a_large_batch_gives_what_small_ones_do(db):
    with cidx.open(db) as index:
        [first], [last] = index.where_many(["spin0", "spin399"])
        addresses = range(first.address, last.address)
        small = [
            hits
            for start in range(0, len(addresses), 500)
            for hits in index.where_many(addresses[start:][:500])
        ]
        assert len(addresses) > 10_000 and any(hit.loops for [hit] in small)
        assert index.where_many(addresses) == small


def test_an_idle_index_is_read_on_another_thread_and_stays_locked(db, library):
    with cidx.open(db) as index, index.pool.acquire_session() as session:
        with run_in_background(session, read_names_and_thread) as get_result:
            assert get_result() == ([library.name], False)
        assert "locked" in subprocess.run(["sqlite3", db, RENAME], capture_output=True, text=True).stderr


def test_a_commit_since_the_call_began_is_not_seen(db, library):
    execute_statement(db, "PRAGMA journal_mode = WAL")
    with cidx.open(db) as index, index.pool.acquire_session() as session:
        read_names_and_thread(session)
        execute_statement(db, RENAME)
        with run_in_background(session, read_names_and_thread) as get_result:
            assert get_result() == ([library.name], True)


@pytest.mark.parametrize("is_replaced", [True, False])
def test_the_file_that_was_opened_is_the_one_read(db, library, is_replaced):
    other = shutil.copy(db, db.with_name("other.db"))
    execute_statement(other, RENAME)
    with cidx.open(db) as index, index.pool.acquire_session() as session:
        read_names_and_thread(session)
        os.replace(other, db) if is_replaced else db.unlink()
        with run_in_background(session, read_names_and_thread) as get_result:
            assert get_result() == ([library.name], True)


def test_a_waiting_writer_and_the_lookup_both_finish(db, library):
    with ThreadPoolExecutor(1) as pool, cidx.open(db) as index, index.pool.acquire_session() as session:
        read_names_and_thread(session)
        writer = pool.submit(execute_statement, db, RENAME)
        while subprocess.run(["sqlite3", db, "SELECT 1 FROM objects"], capture_output=True).returncode == 0:
            assert not writer.done()
            time.sleep(0.01)
        with run_in_background(session, read_names_and_thread) as get_result:
            assert get_result() == ([library.name], True)
    assert writer.exception() is None


def test_a_thread_that_outlives_the_main_thread_can_query(db):
    program = """
import sys, threading, cidx
def run_query():
    threading.main_thread().join()
    index = cidx.open(sys.argv[1])
    [[first]] = index.where_many(["spin0"])
    print(index.where_many(range(first.address, first.address + 10_000))[0][0].symbol)
threading.Thread(target=run_query).start()
"""
    completed = subprocess.run([sys.executable, "-c", program, db], capture_output=True, text=True)
    assert (completed.stdout, completed.stderr) == ("spin0\n", "")
