"""Behaviour with shells, pipes, threads and read-only directories."""

import gc
import os
import pty
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import cidx
from cidx.core import gc_control
from cidx.indexer.storage.history.policy import open_object_transaction
from cidx.migrations.creation import ensure_index
from cidx.store import sqlite_access
from tests.support import (
    REPOSITORY,
    SOURCES,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    make_cidx_environment,
    query_database,
    run_cidx,
    run_tool,
    summarize_frames,
)

NOBODY = 65534
# Modules are loaded first, by a query as the current user: the other user may be unable to read them.
AS_ANOTHER_USER = f"""
import os, sys, cidx
def run_queries(db):
    with cidx.open(db) as index:
        return index.where(sys.argv[3])[0].frames[0].line, *next(iter(index.sql("SELECT name FROM objects")))
run_queries(sys.argv[1])
if os.getuid() == 0:
    os.setuid({NOBODY})
assert not os.access(os.path.dirname(sys.argv[2]), os.W_OK)
print(*run_queries(sys.argv[2]))
"""


def test_version_matches_pyproject():
    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["version"]
    assert run_cidx("--version") == (0, f"cidx {version}\n", "")


@pytest.mark.parametrize(("words", "expected"), [("cidx mer", ["merge"]), ("cidx sql --sch", ["--schema"])])
def test_bash_completes_commands_and_options(work, words, expected):
    work.write("bin/cidx", f'#!/bin/sh\nexec "{sys.executable}" -m cidx "$@"').chmod(0o755)
    script = f"""
        eval "$(cidx --show-completion)"
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        $(complete -p cidx | cut -d' ' -f5) cidx; echo "${{COMPREPLY[@]}}"
    """
    environment = make_cidx_environment({"PATH": f"{work / 'bin'}:{os.environ['PATH']}"})
    assert run_tool("bash", "-c", script, env=environment).split() == expected


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_terminal_is_coloured_unless_no_color_is_set(kernel, kernel_db, no_color, is_coloured):
    controller, terminal = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "cidx",
        "where",
        hex(get_symbol_address(kernel, "probe")),
        "--db",
        kernel_db,
    ]
    subprocess.run(
        command,
        stdout=terminal,
        env=make_cidx_environment({"NO_COLOR": no_color, "TERM": "xterm"}),
        check=True,
    )
    output = os.read(controller, 1 << 16)
    os.close(controller), os.close(terminal)
    assert b"outer" in output and (b"\x1b[" in output) == is_coloured


@pytest.mark.parametrize(
    "args", [["disasm", "outer"], ["objects"], ["symbol", "*", "--format=json"], ["sql", "--help"]]
)
def test_closed_pipe_is_silent(kernel_db, args):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "cidx", *args, "--db", kernel_db]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=make_cidx_environment())
    os.close(writer)
    assert result.stderr == b"" and result.returncode != 0


@pytest.mark.parametrize(
    ("command", "expected_status", "expected_error"),
    [
        ("where main >&-", 1, "cidx: standard output: it is closed\n"),
        ("sql 'SELECT 1' --format csv >&-", 1, "cidx: standard output: it is closed\n"),
        ("where - <&-", 1, "cidx: standard input: it is closed\n"),
        ("symbolize <&-", 1, "cidx: standard input: it is closed\n"),
        ("where main >/dev/full", 1, "cidx: output: No space left on device\n"),
        ("where main -o absent 2>&-", 2, ""),
        ("upgrade <&- >&- 2>&-", 0, ""),
    ],
)
def test_closed_stream_gives_one_message(kernel_db, command, expected_status, expected_error):
    script = f'exec "{sys.executable}" -m cidx {command} --db "{kernel_db}"'
    result = subprocess.run(["sh", "-c", script], capture_output=True, text=True, env=make_cidx_environment())
    assert (result.returncode, result.stdout, result.stderr) == (expected_status, "", expected_error)


def set_journal_mode(db, journal_mode):
    with closing(sqlite3.connect(db)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal_mode}")


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_index_is_read_from_a_read_only_directory(kernel, kernel_db, file_mode, journal_mode):
    with tempfile.TemporaryDirectory() as directory:  # other users cannot enter pytest's directories
        db = Path(shutil.copy(kernel_db, directory))
        set_journal_mode(db, journal_mode)
        db.chmod(file_mode)
        db.parent.chmod(0o555)
        probe = hex(get_symbol_address(kernel, "probe"))
        output = run_tool(
            sys.executable, "-c", AS_ANOTHER_USER, kernel_db, db, probe, env=make_cidx_environment()
        )
        assert output.split() == [str(find_marker_line(SOURCES / "inlined.h", "PROBE")), "kernel"]
        assert os.listdir(directory) == [db.name]


def test_index_read_without_locks_never_answers_from_a_changed_file(kernel_db, work, monkeypatch):
    db = shutil.copy(kernel_db, work / "copy.db")
    set_journal_mode(db, "WAL")
    monkeypatch.setattr(sqlite_access, "_needs_immutable", lambda path: True)
    with cidx.open(db) as index:
        assert index.symbol("main")
        with closing(sqlite3.connect(db)) as owner:
            owner.executescript("UPDATE symbols SET size = 7; CREATE TABLE notes (note)")
        with pytest.raises(cidx.IndexBusy, match="changed it while it was open"):
            index.symbol("main")
        assert index.symbol("main")[0].size == 7


def test_path_is_resolved_as_the_kernel_resolves_it(kernel_db, work):
    (work / "real/inner").mkdir(parents=True)
    (work / "link").symlink_to("real/inner")
    db = shutil.copy(kernel_db, work / "real/a?b#c%41.db")
    for path in (f"/{db}", f"{work.directory}/link/../{db.name}"):
        with cidx.open(path) as index:
            assert index.symbol("main")


@pytest.mark.parametrize("exists", [False, True])
def test_new_index_has_the_requested_mode_and_page_size(work, kernel, exists):
    db = work / "new.db"
    if exists:
        db.touch(0o644)
    ensure_index(str(db), 0o600, 1024)
    cidx.build(kernel, db, jobs=1)
    with open_object_transaction(str(db), []) as connection:
        connection.execute("CREATE TABLE notes (note)")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in work.directory.iterdir()}
    assert modes == dict.fromkeys(["new.db", "new.db-wal", "new.db-shm"], 0o600)
    assert query_database(db, "PRAGMA page_size") == [(1024,)]


def test_collector_is_enabled_after_any_interleaving_of_pauses(monkeypatch):
    """Another thread's pause ends just after this one has read the collector's state."""
    other_pause, is_enabled = gc_control.pause_gc(), gc.isenabled

    def read_state_then_switch_threads():
        state = is_enabled()
        other_pause.__exit__(None, None, None)
        return state

    other_pause.__enter__()
    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", read_state_then_switch_threads)
        with gc_control.pause_gc():
            pass
    assert gc.isenabled()


def test_one_index_serves_many_threads(kernel, kernel_db):
    probe, body = get_symbol_address(kernel, "probe"), get_symbol_range(kernel, "main")
    expected = ("inner", "inlined.h", find_marker_line(SOURCES / "inlined.h", "PROBE"))

    def run_queries(number):
        assert summarize_frames(index.where(probe)[0].frames)[0] == expected
        assert {hits[0].symbol for hits in index.where_many(body)} == {"main"}
        assert index.symbol("main")[0].address == body.start
        return next(iter(index.sql("SELECT ?", [number])))[0]

    with cidx.open(kernel_db) as index, ThreadPoolExecutor(16) as threads:
        assert list(threads.map(run_queries, range(300))) == list(range(300))
