"""Lines-only builds, what later builds and merges add to them, and the commands that need instructions."""

import shutil
import time

import pytest

import cidx
from tests.support import SOURCES, build_test_index, get_symbol_address, read_llvm_frames, run_cidx
from tests.support.contents import assert_same_rows

CODE_TABLES = ("instructions", "_pages", "blocks", "calls", "strings", "relocations")


@pytest.fixture(scope="module")
def program(module_work):
    path = module_work.run_gcc("-g", "-O2", SOURCES / "crashing.c", out="app")
    time.sleep(0.1)  # so that its stat signature is old enough to be recorded
    return path


@pytest.fixture(scope="module")
def full(program):
    return build_test_index(program)


def build(work, *paths, **options):
    return build_test_index(*paths, db=work / "cidx.db", **options)


def get_statuses(index):
    return [outcome.status for outcome in index.report.outcomes]


def test_has_lines_symbols_and_file_offsets_but_no_code(work, program, full):
    index, address = build(work, program, lines_only=True), get_symbol_address(program, "outer")
    assert not any(index.query_value(f"SELECT count(*) FROM {table}") for table in CODE_TABLES)
    location = index.lookup_address(address)
    assert [frame.line for frame in location.frames] == [
        row[2] for row in read_llvm_frames(program, [address])[address]
    ]
    assert location == full.lookup_address(address)._replace(instruction=None, loops=())
    [record] = index.objects()
    assert (record.lines_only, record.has_code, record.has_lines) == (True, False, True)
    assert index.check() == []


def test_full_build_adds_the_code_and_keeps_the_lines(work, program, full):
    scope_ids = build(work, program, lines_only=True).query_column("SELECT id FROM scopes")
    assert get_statuses(build(work, program, lines_only=True)) == ["unchanged"]
    index = build(work, program)
    assert get_statuses(index) == ["enriched"] and index.query_column("SELECT id FROM scopes") == scope_ids
    assert_same_rows(index.db, full.db)
    copy = shutil.copy(program, work / "copy")
    assert get_statuses(build(work, program, copy, lines_only=True)) == ["unchanged"] * 2
    assert not index.objects()[0].lines_only


@pytest.mark.parametrize("order", [1, -1])
def test_merge_with_a_full_index_has_the_code(work, program, full, order):
    cidx.merge([build(work, program, lines_only=True).db, full.db][::order], db=work / "merged.db")
    assert_same_rows(work / "merged.db", full.db)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_merged", [False, True])
def test_debug_file_adds_lines_in_either_order(work, program, full, order, is_merged):
    paths = [work.run_objcopy(program, flag, out=flag[2:]) for flag in ("--strip-all", "--only-keep-debug")]
    for path in paths[::order]:
        index = build(work, path, lines_only=True) if not is_merged else build(work)
        if is_merged:
            cidx.merge([build_test_index(path, lines_only=True).db], db=work / "cidx.db")
    address = get_symbol_address(program, "outer")
    location, expected = index.lookup_address(address), full.lookup_address(address)
    assert (location.frames, location.file_offset) == (expected.frames, expected.file_offset)
    assert index.sql("SELECT lines_only, decoder FROM objects") == [(1, None)] and index.check() == []
    assert build(work, paths[0]).lookup_address(address).instruction == expected.instruction


@pytest.mark.parametrize(("command", "name"), [("ar rc", "lib.a"), ("tar cf", "app.tar")])
def test_full_build_adds_the_code_of_members(work, program, command, name):
    shutil.copy(program, work / "app")
    work.run(*command.split(), name, "app")
    time.sleep(0.1)
    count_query = "SELECT count(*) FROM instructions"
    assert build(work, work / name, lines_only=True).query_value(count_query) == 0
    assert build(work, work / name).query_value(count_query) == build_test_index(program).query_value(
        count_query
    )


def test_commands_that_need_instructions_say_so(work, program):
    assert "(lines only)" in run_cidx("build", "--lines-only", program, cwd=work.directory).stderr
    work.write("samples.txt", hex(get_symbol_address(program, "outer")))
    for command in (
        *(f"{name} outer" for name in ("disasm", "cfg", "loops", "calls")),
        *("loops", "profile samples.txt --by loop", "annotate outer samples.txt"),
    ):
        result = run_cidx(*command.split(), cwd=work.directory)
        assert f"{program} was indexed with --lines-only" in result.stdout + result.stderr, command
