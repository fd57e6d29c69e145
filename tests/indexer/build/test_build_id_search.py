"""Finding files by build id: in a flat debug directory, and on debuginfod servers."""

import shutil
import time
from types import SimpleNamespace

import pytest

import cidx
from tests.support import build_test_index, find_marker_line, run_cidx, run_tool, summarize_frames
from tests.support.debuginfod import find_free_port, read_build_id, serve_directory, serve_responses

SOURCE = """
    struct shared_by_both { int first, second, third; };
    static inline int square(struct shared_by_both *value) { return value->first * value->first; } // SQUARE
    int NAME(struct shared_by_both *value) { return square(value) + 1; } // CALL
"""
NAMES = ("alpha", "beta")


@pytest.fixture(scope="module")
def files(module_work):
    """Two stripped libraries, whose debug files have arbitrary names and share a dwz file."""
    work = module_work
    source = work.write("unit.c", SOURCE)
    libraries = [
        work.run_gcc(
            "-O2", "-gdwarf-4", "-shared", "-fPIC", f"-DNAME={name}", source, out=f"full/lib{name}.so"
        )
        for name in NAMES
    ]
    (work / "served").mkdir()
    work.run("dwz", "-m", "served/common", "-M", "/nonexistent/shared.debug", *libraries)
    debug_files = [
        work.run_objcopy(library, "--only-keep-debug", out=f"served/{number}.bin")
        for number, library in enumerate(libraries)
    ]
    stripped = [
        work.run_objcopy(library, "--strip-all", out=f"stripped/{library.name}") for library in libraries
    ]
    shutil.copy(stripped[0], work / "served/executable")
    (work / "served/README").write_text("not an ELF file")
    return SimpleNamespace(source=source, stripped=stripped, debug=debug_files, served=work / "served")


@pytest.fixture(scope="module")
def server(files):
    with serve_directory(files.served) as url:
        yield url


@pytest.fixture(autouse=True)
def cache(monkeypatch, work):
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(work / "cache"))
    return work / "cache"


def assert_has_lines(index, files, name):
    assert summarize_frames(index.lookup_address(name).frames) == [
        ("square", "unit.c", find_marker_line(files.source, "SQUARE")),
        (name, "unit.c", find_marker_line(files.source, "CALL")),
    ]
    assert index.sql("SELECT message FROM problems") == []


def list_cached_files(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def list_messages(index):
    return [outcome.message for outcome in index.report.outcomes if outcome.status == "skipped"]


@pytest.mark.parametrize("is_indexed_first", [False, True])
def test_flat_directory_gives_debug_and_common_files_by_build_id(files, work, is_indexed_first):
    if is_indexed_first:
        time.sleep(0.1)  # so that the stat signatures are stored
        build_test_index(*files.stripped, db=work / "a.db")
    index = build_test_index(*files.stripped, db=work / "a.db", debug_dirs=[files.served], jobs=2)
    for name in NAMES:
        assert_has_lines(index, files, name)
    assert sorted(index.query_column("SELECT debug_path FROM objects")) == list(map(str, files.debug))


def test_index_inside_a_debug_directory_is_built(files, work):
    directory = shutil.copytree(files.served, work / "flat")
    for library, name in zip(files.stripped, NAMES, strict=True):
        assert_has_lines(
            build_test_index(library, db=directory / "a.db", debug_dirs=[directory]), files, name
        )


@pytest.mark.parametrize("is_indexed_first", [False, True])
def test_server_gives_debug_and_common_files(files, server, work, monkeypatch, is_indexed_first):
    monkeypatch.setenv("DEBUGINFOD_URLS", f"ima:permissive {server}/")
    if is_indexed_first:
        build_test_index(*files.stripped, db=work / "a.db")
    index = build_test_index(*files.stripped, db=work / "a.db", debuginfod=True)
    for name in NAMES:
        assert_has_lines(index, files, name)


def test_debug_file_alone_gains_its_code(files, server, work, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    index = build_test_index(shutil.copy(files.debug[0], work / "libalpha.so.debug"), debuginfod=True)
    assert_has_lines(index, files, "alpha")
    assert index.sql("SELECT name, has_code FROM objects") == [("libalpha.so", 1)]


def test_cache_is_shared_with_elfutils_in_both_directions(files, server, monkeypatch, work):
    first_id, second_id = map(read_build_id, files.stripped)
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    build_test_index(files.stripped[0], db=work / "a.db", debuginfod=True)
    run_tool("debuginfod-find", "debuginfo", second_id, env={"DEBUGINFOD_URLS": server})
    with serve_responses(lambda handler: handler.send_error(404)) as (url, requests):
        path = run_tool("debuginfod-find", "debuginfo", first_id, env={"DEBUGINFOD_URLS": url})
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        assert_has_lines(
            build_test_index(files.stripped[1], db=work / "b.db", debuginfod=True), files, "beta"
        )
    assert (work / path.strip()).read_bytes() == files.debug[0].read_bytes()
    assert requests == []


def test_no_request_is_made_without_the_option(files, work):
    with serve_responses(lambda handler: handler.send_error(404)) as (url, requests):
        command, env = ["build", files.stripped[0], "--db", work / "a.db"], {"DEBUGINFOD_URLS": url}
        assert run_cidx(*command, env=env).status == 0
        assert requests == []
        for _ in range(2):  # the second build finds the miss in the cache
            assert run_cidx(*command, "--debuginfod", env=env).status == 0
    assert [request.path for request in requests] == [
        f"/buildid/{read_build_id(files.stripped[0])}/debuginfo"
    ]


def test_option_without_a_server_is_an_error(files, work, monkeypatch):
    monkeypatch.setenv("DEBUGINFOD_URLS", " ")
    with pytest.raises(cidx.BadRequest, match="DEBUGINFOD_URLS"):
        cidx.build(files.stripped, db=work / "a.db", debuginfod=True)


def send_slowly(handler):
    handler.send_body(b"", 1 << 20)
    while True:
        handler.wfile.write(b"x")
        time.sleep(0.05)


@pytest.mark.parametrize(
    "respond, cause",
    [
        (lambda handler: handler.rfile.read(), "timed out"),
        (send_slowly, "less than 100 KiB in 1 s"),
        (lambda handler: handler.send_body(b"\x7fELF", 1000), "4 of 1,000 bytes"),
        (lambda handler: handler.send_error(503), "503"),
        (lambda handler: handler.wfile.write(b"not HTTP\r\n"), "not HTTP"),
    ],
)
def test_failing_server_costs_one_message_and_the_next_is_used(
    files, server, work, monkeypatch, respond, cause
):
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    with serve_responses(respond) as (url, requests):
        monkeypatch.setenv("DEBUGINFOD_URLS", f"{url} {server}")
        index = build_test_index(*files.stripped, db=work / "a.db", debuginfod=True)
    [message] = list_messages(index)
    assert cause in message and len(requests) == 1
    assert_has_lines(index, files, "beta")


def test_server_that_is_down_loses_nothing_and_caches_no_miss(files, work, cache):
    env = {"DEBUGINFOD_URLS": f"http://user:secret@127.0.0.1:{find_free_port()}"}
    result = run_cidx("build", *files.stripped, "--debuginfod", "--db", work / "a.db", env=env)
    assert result.status == 0 and "indexed 2 objects" in result.stderr
    assert result.stderr.count("Connection refused") == 1 and "secret" not in result.stderr
    assert list_cached_files(cache) == []


@pytest.mark.parametrize("kind", ["other build", "page", "declared size", "undeclared size"])
def test_wrong_or_oversized_file_is_refused_and_not_cached(files, work, cache, monkeypatch, kind):
    body = {"other build": files.debug[1].read_bytes(), "page": b"<html>"}.get(
        kind, files.debug[0].read_bytes()
    )
    if "size" in kind:
        monkeypatch.setenv("DEBUGINFOD_MAXSIZE", str(len(body) - 1))
    declared_size = None if kind == "undeclared size" else len(body)
    with serve_responses(lambda handler: handler.send_body(body, declared_size)) as (url, _):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        index = build_test_index(files.stripped[0], db=work / "a.db", debuginfod=True)
    [message] = list_messages(index)
    expected_cause = {"other build": read_build_id(files.debug[1]), "page": "not an ELF file"}
    assert expected_cause.get(kind, "DEBUGINFOD_MAXSIZE") in message
    assert index.query_column("SELECT has_lines FROM objects") == [0]
    assert list_cached_files(cache) == []


def test_headers_are_sent_but_do_not_follow_a_redirect(files, work, monkeypatch):
    (work / "headers").write_bytes(b"\xef\xbb\xbfX-Token: secret\r\n \r\n")
    monkeypatch.setenv("DEBUGINFOD_HEADERS_FILE", str(work / "headers"))

    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", mirror_url + handler.path)
        handler.end_headers()

    with (
        serve_responses(lambda handler: handler.send_error(404)) as (mirror_url, mirror_requests),
        serve_responses(redirect) as (url, requests),
    ):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        build_test_index(files.stripped[0], db=work / "a.db", debuginfod=True)
    assert [request.headers["X-Token"] for request in requests + mirror_requests] == ["secret", None]
