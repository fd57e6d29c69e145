"""LLVM's symbolizer markup in `cidx symbolize`."""

import os
import subprocess

import pytest

import cidx
from tests.support import SOURCES, build_test_index, find_marker_line, get_symbol_address, run_cidx
from tests.support.debuginfod import read_build_id

SOURCE = SOURCES / "crashing.c"


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.run_clang(
        "-g", "-O1", "-fsanitize=undefined", "-fno-sanitize=null", "-Wl,--build-id", SOURCE
    )


@pytest.fixture(scope="module")
def db(program):
    return build_test_index(program).db


def test_sanitizers_markup_is_symbolized(program, db):
    env = os.environ | {"UBSAN_OPTIONS": "enable_symbolizer_markup=1"}
    log = subprocess.run([program, "crash"], env=env, capture_output=True, text=True, timeout=120).stderr
    assert "{{{bt:0:" in log
    records = run_cidx("symbolize", "--db", db, "--format", "json", stdin=log).records
    assert [[frame["line"] for frame in record["frames"]] for record in records[:2]] == [
        [find_marker_line(SOURCE, "STORE"), find_marker_line(SOURCE, "INLINED")],
        [find_marker_line(SOURCE, "CALL_OUTER")],
    ]
    assert [record["doubtful"] for record in records[:2]] == [None, None]


def test_modules_are_matched_by_build_id_until_a_reset(program, db):
    address = get_symbol_address(program, "outer")
    elements = [
        f"module:7:renamed:elf:{read_build_id(program)}",
        "mmap:0x7f0000001000:0x100000:load:7:rx:0x1000",
        f"pc:{0x7F0000000000 + address:#x}",
        "pc:not a number",
        "reset",
        f"module:7:{program}:elf:0123456789",
        "mmap:0x7f0000001000:0x100000:load:7:rx:0x1000",
        f"bt:0:{0x7F0000000000 + address:#x}:pc",
    ]
    with cidx.open(db) as index:
        first, second = index.symbolizer().finish(
            f"[1.5] app: {{{{{{{element}}}}}}}\r\n" for element in elements
        )
    assert (first.line_number, first.location.symbol, first.location.address) == (3, "outer", address)
    assert (second.line_number, second.location.reason) == (8, cidx.Reason.NOT_INDEXED)
