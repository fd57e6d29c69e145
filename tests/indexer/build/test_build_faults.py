"""A build that is killed, runs out of space or runs concurrently leaves a consistent index."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

import cidx
from tests.support import BuiltIndex, build_test_index, make_cidx_environment, query_database, run_cidx
from tests.support.libraries import build_scale_library

FUNCTION_COUNT = 6000
LIBRARY_COUNT = 6
ROW_COUNTS = """
SELECT name, (SELECT count(*) FROM instructions WHERE object_id = o.id),
  (SELECT count(*) FROM line_ranges WHERE object_id = o.id),
  (SELECT count(*) FROM loops WHERE object_id = o.id) FROM objects o ORDER BY id
"""


@pytest.fixture(scope="module")
def libraries(module_work):
    """The paths of several libraries that are slow to index, and the expected row counts of each."""
    body = "\n".join(
        f"int f{n}(int x) {{ while (x > {n}) x = g(x) + {n}; return x; }}" for n in range(FUNCTION_COUNT)
    )
    part = module_work.run_gcc(
        "-g", "-c", "-fPIC", module_work.write("big.c", f"int g(int);\n{body}"), out="big.o"
    )
    paths = [
        module_work.run_gcc("-shared", f"-Wl,--build-id=0x{n:08x}", part, out=f"lib/lib{n}.so")
        for n in range(LIBRARY_COUNT)
    ]
    [(_, *row_counts)] = build_test_index(paths[0], db=module_work / "one.db").sql(ROW_COUNTS)
    assert row_counts[2] == FUNCTION_COUNT
    return paths, tuple(row_counts)


@pytest.fixture
def db(work):
    """An index of one small library, alone in its directory."""
    (work / "index").mkdir()
    (work / "tmp").mkdir()
    return build_test_index(build_scale_library(work), db=work / "index/cidx.db").db


def start_build(db, paths, **options):
    command = [sys.executable, "-m", "cidx", "build", "--jobs", "2", "--db", db, *paths]
    environment = make_cidx_environment({"TMPDIR": str(db.parent.parent / "tmp")})
    return subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def wait_for_workers(build):
    return wait_until(lambda: len(children := psutil.Process(build.pid).children()) == 2 and children)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def count_complete_objects(db, row_counts):
    """Assert that every object in `db` is complete, and return the number of large libraries committed."""
    rows = query_database(db, ROW_COUNTS)
    assert rows[0][0] == "libv.so" and rows[0][1] > 0
    assert all(row[1:] == row_counts for row in rows[1:])
    return len(rows) - 1


def assert_next_build_finishes(db, paths, row_counts):
    assert query_database(db, "PRAGMA integrity_check") == [("ok",)]
    committed_count = count_complete_objects(db, row_counts)
    assert not list((db.parent.parent / "tmp").iterdir())
    statuses = [outcome.status for outcome in cidx.build(paths, db, jobs=1).outcomes]
    assert statuses == ["unchanged"] * committed_count + ["indexed"] * (len(paths) - committed_count)
    assert count_complete_objects(db, row_counts) == len(paths)
    assert [path.name for path in db.parent.iterdir()] == ["cidx.db"]
    return committed_count


@pytest.mark.parametrize("min_committed_count", [0, 1, 3])
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_stopped_build_keeps_what_was_finished_and_nothing_else(
    db, libraries, signal_number, min_committed_count
):
    paths, row_counts = libraries
    # A shell starts its background jobs with SIGINT ignored, and a build would inherit that.
    build = start_build(db, paths, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    workers = wait_for_workers(build)
    wait_until(lambda: query_database(db, "SELECT count(*) FROM objects")[0][0] > min_committed_count)
    time.sleep(0.03)
    # Ctrl-C reaches the whole process group; SIGKILL goes to the parent alone.
    (os.killpg if signal_number == signal.SIGINT else os.kill)(build.pid, signal_number)
    assert "Traceback" not in build.communicate(timeout=60)[1]
    assert build.returncode == (130 if signal_number == signal.SIGINT else -signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, workers)))
    assert min_committed_count <= assert_next_build_finishes(db, paths, row_counts) < LIBRARY_COUNT


def test_killed_worker_loses_no_rows(db, libraries):
    paths, row_counts = libraries
    build = start_build(db, paths)
    for worker in wait_for_workers(build)[:1]:
        worker.kill()
    assert "Traceback" not in build.communicate(timeout=120)[1]
    assert (build.returncode, count_complete_objects(db, row_counts)) == (0, LIBRARY_COUNT)


def test_full_disk_is_one_clear_error(db, libraries):
    paths, row_counts = libraries
    limit = (paths[0].parent.parent / "one.db").stat().st_size * 5 // 2
    # Python ignores SIGXFSZ, so a write past the limit fails as one to a full disk does.
    build = start_build(
        db, paths, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    message = build.communicate(timeout=120)[1]
    assert build.returncode == 2 and "free some space" in message and "Traceback" not in message
    assert 0 < assert_next_build_finishes(db, paths, row_counts) < LIBRARY_COUNT


def test_readers_during_a_build_see_whole_objects(db, libraries):
    paths, row_counts = libraries
    build = start_build(db, paths)
    observed_counts = set()
    with cidx.open(db) as index:
        while build.poll() is None:
            observed_counts.add(count_complete_objects(db, row_counts))
            hits = [hit for hit in index.where("f77") if isinstance(hit, cidx.Location)]
            assert all(hit.instruction and hit.frames[0].line == 79 for hit in hits)
    assert build.communicate() and build.returncode == 0
    assert len(observed_counts) > 2


def test_idle_reader_does_not_fail_a_build_and_the_next_one_restores_the_journal_mode(db, work):
    with closing(sqlite3.connect(db)) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM objects")
        build_test_index(build_scale_library(work, "b.so", 5), db=db)
    assert (
        build_test_index(build_scale_library(work, "c.so", 7), db=db).query_value("PRAGMA journal_mode")
        == "delete"
    )


@pytest.mark.parametrize("is_new", [False, True], ids=["existing", "new"])
def test_concurrent_builds_are_serialized(db, libraries, is_new):
    paths, row_counts = libraries
    if is_new:
        db.unlink()
    builds = [start_build(db, paths[:4]), start_build(db, paths[:0:-1])]
    assert [(build.communicate(timeout=120), build.returncode)[1] for build in builds] == [0, 0]
    assert sorted(row for row in query_database(db, ROW_COUNTS) if row[0] != "libv.so") == [
        (path.name, *row_counts) for path in paths
    ]
    assert not BuiltIndex(db).check()


def test_check_lists_changed_and_missing_files(db, work):
    assert run_cidx("check", "--db", db).status == 0
    build_test_index(build_scale_library(work, "gone.so", 7), db=db)
    (work / "gone.so").unlink()
    build_scale_library(work, factor=5)
    result = run_cidx("check", "--db", db, "--format", "json")
    assert result.status == 1
    assert [(record["kind"], os.path.basename(record["object"])) for record in result.records] == [
        ("changed", "libv.so"),
        ("gone", "gone.so"),
    ]


@pytest.mark.parametrize(
    ("damage", "expected_message"),
    [
        (
            "DELETE FROM _instructions WHERE address = (SELECT min(address) FROM _instructions)",
            "each byte of code",
        ),
        ("UPDATE _lines SET size = size + 100", "line ranges are disjoint"),
        ("DELETE FROM files", "rows of _lines refer to rows that files lacks"),
        ("DROP VIEW instructions", "the relation instructions is missing"),
    ],
)
def test_check_finds_broken_rows(db, damage, expected_message):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(damage)
    result = run_cidx("check", "--db", db, "--format", "json")
    assert result.status == 2 and {record["kind"] for record in result.records} == {"damaged"}
    assert expected_message in result.stdout


def corrupt_page(db):
    [(page,)] = query_database(db, "SELECT rootpage FROM sqlite_schema WHERE name = '_instructions'")
    with db.open("r+b") as file:
        file.seek((page - 1) * query_database(db, "PRAGMA page_size")[0][0])
        file.write(b"\xff" * 64)


def test_check_reports_a_missing_relation_and_an_overwritten_page_together(db):
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("DROP VIEW instructions")
    corrupt_page(db)
    first, *others = run_cidx("check", "--db", db, "--format", "json").records
    assert first["message"] == "the relation instructions is missing"
    assert {record["kind"] for record in others} == {"damaged"}


def test_check_finds_an_overwritten_page(db):
    corrupt_page(db)
    for command in (["check"], ["where", "scale"]):
        result = run_cidx(*command, "--db", db)
        assert result.status == 2 and "damaged" in result.stderr and "Traceback" not in result.stderr


def test_first_build_killed_in_mid_write_leaves_an_empty_index(work, libraries):
    """The first build uses a rollback journal. A one-page cache spills to the file long before the commit."""
    paths, row_counts = libraries
    script = """
import os, sys, cidx
from cidx.indexer.build.object_writer import ObjectWriter
def write_then_die(writer, *rest, write=ObjectWriter._write_layers):
    writer.connection.execute("PRAGMA cache_size = 1")
    write(writer, *rest)
    os.kill(os.getpid(), 9)
ObjectWriter._write_layers = write_then_die
cidx.build(sys.argv[1], jobs=1)
"""
    killed = subprocess.run(
        [sys.executable, "-c", script, paths[0]], cwd=work.directory, env=make_cidx_environment()
    )
    assert killed.returncode == -signal.SIGKILL and (work / "cidx.db-journal").exists()
    uncommitted_size = (work / "cidx.db").stat().st_size
    with cidx.open(work / "cidx.db") as index:
        assert index.objects() == [] and index.check() == []
    assert (work / "cidx.db").stat().st_size < uncommitted_size
    cidx.build(paths[0], work / "cidx.db")
    assert query_database(work / "cidx.db", ROW_COUNTS) == [("lib0.so", *row_counts)]


def test_progress_increases_monotonically_within_one_file(work, libraries):
    progress_values = []
    cidx.build(
        libraries[0][0],
        work / "cidx.db",
        jobs=2,
        listener=lambda outcome, progress: progress_values.append(progress),
    )
    assert (
        progress_values == sorted(progress_values)
        and progress_values[-1] == 1
        and any(0.1 < progress < 0.9 for progress in progress_values)
    )


def test_progress_bar_is_drawn_on_a_terminal_and_erased(work, libraries):
    script = "from cidx.cli import main; from cidx.cli.render import build; build._SECONDS_BEFORE_BAR = 0; main.main()"
    command = [sys.executable, "-c", script, "build", "--db", work / "cidx.db", libraries[0][0]]
    master_fd, slave_fd = os.openpty()
    subprocess.run(command, stderr=slave_fd, env=make_cidx_environment({"TERM": "xterm"}), check=True)
    os.close(slave_fd)
    output = b""
    with suppress(OSError), open(master_fd, "rb", buffering=0) as stream:  # a closed terminal ends in EIO
        while part := stream.read(4096):
            output += part
    bar, _, summary = output.rpartition(b"\r\x1b[K")
    assert b"\rindexing [" in bar and summary.startswith(b"cidx: indexed 1 object")
