"""Queries that download the builds and sources which their input names."""

import shutil
from types import SimpleNamespace

import pytest

from tests.support import build_test_index, find_marker_line, get_symbol_address, query_database, run_cidx
from tests.support.debuginfod import read_build_id, serve_directory, serve_responses

SOURCE = """
    int main(void) { for (volatile long count = 0; count < 50000000; count++) {} return 0; } // SPIN
"""


@pytest.fixture(scope="module")
def program(module_work):
    """A program that only the server has, with a sanitizer's frame and a perf recording of it."""
    work = module_work
    source = work.write("spin.c", SOURCE)
    path = work.run_gcc("-O1", "-g", source, out="spin")
    work.run("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-o", "perf.data", path)
    build_id, start = read_build_id(path), get_symbol_address(path, "main")
    stripped = work.run_objcopy(path, "--strip-all", out="stripped/spin")
    (work / "served").mkdir()
    shutil.move(path, work / "served/spin")
    with serve_directory(work / "served") as url:
        yield SimpleNamespace(
            url=url,
            build_id=build_id,
            stripped=stripped,
            source=source,
            recording=work / "perf.data",
            log=f"    #0 0x55550000{start:04x}  ({path}+{start:#x}) (BuildId: {build_id})\n",
            position=f"spin.c:{find_marker_line(source, 'SPIN')}",
        )


def run_with_server(work, url, *args, stdin=""):
    env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(work / "cache"), "HOME": str(work.directory)}
    return run_cidx(*args, stdin=stdin, cwd=work.directory, env=env)


@pytest.mark.parametrize("is_stripped_copy_indexed", [False, True])
def test_symbolize_adds_the_build_of_a_frame(program, work, is_stripped_copy_indexed):
    if is_stripped_copy_indexed:
        build_test_index(program.stripped, db=work / "cidx.db")
    result = run_with_server(work, program.url, "symbolize", "--debuginfod", stdin=program.log * 2)
    assert result.stdout.count(program.position) == 2, result
    query = "SELECT name, has_code, has_lines FROM objects"
    assert query_database(work / "cidx.db", query) == [("spin", 1, 1)]
    assert [path.name for path in work.directory.glob("cidx.db*")] == ["cidx.db"]


def test_profile_and_build_download_the_recorded_program(program, work):
    assert (
        program.position
        in run_with_server(work, program.url, "profile", program.recording, "--debuginfod").stdout
    )
    shutil.rmtree(work / "cache")
    assert (
        run_with_server(work, program.url, "build", program.recording, "--debuginfod", "--db", "b.db").status
        == 0
    )
    assert query_database(work / "b.db", "SELECT has_lines FROM objects WHERE name = 'spin'") == [(1,)]


def test_missing_source_is_downloaded(program, work):
    source = work.write("moved dir/é.c", SOURCE)
    library = work.run_clang("-g", "-shared", "-Wl,--build-id", source, out="served/libspin.so")
    build_test_index(library, db=work / "cidx.db")
    with serve_directory(work / "served") as server, serve_responses(lambda handler: None) as (url, requests):
        text = source.read_text()
        assert run_with_server(work, url, "where", "main", "-C0", "--debuginfod").stdout.count("SPIN") == 1
        assert requests == []
        # The server reads the source at its recorded path, so the map hides that path from cidx.
        arguments = ["where", "main", "-C0", "--source-map", f"{source.parent}=/nonexistent"]
        assert "SPIN" not in run_with_server(work, server, *arguments).stdout
        assert text.strip() in run_with_server(work, server, *arguments, "--debuginfod").stdout


def test_unknown_build_is_requested_once_and_is_a_miss(program, work):
    with serve_responses(lambda handler: handler.send_error(404)) as (url, requests):
        build_test_index(work.run_gcc("-shared", "-xc", "/dev/null"), db=work / "cidx.db")
        assert "is not indexed" in run_with_server(work, url, "symbolize", stdin=program.log).stderr
        assert requests == []
        result = run_with_server(work, url, "symbolize", "--debuginfod", stdin=program.log * 3)
    assert result.stdout == program.log * 3 and "is not indexed" in result.stderr
    assert [request.path.rpartition("/")[2] for request in requests] == ["executable", "debuginfo"]
