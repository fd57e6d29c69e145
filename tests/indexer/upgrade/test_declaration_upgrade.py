"""An object upgraded from format 1 gains its declarations when its debug information is built again."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import SOURCES, build_test_index

AS_UPGRADED = """
DELETE FROM _declarations;
UPDATE functions SET file = NULL, line = NULL, frame_size = NULL;
UPDATE _provenance SET is_image_outdated = 1, is_debug_outdated = nullif(debug_grade > 0, 0), complete = 0;
"""
CONTENTS = "SELECT name, file, line, frame_size, (SELECT count(*) FROM _declarations) FROM functions"


def make_outdated(index):
    with closing(sqlite3.connect(index.db)) as connection:
        connection.executescript(AS_UPGRADED)


@pytest.mark.parametrize("kind", ["executable", "archive", "separate"])
def test_rebuild_adds_declarations_once(work, kind):
    paths = [work.run_gcc("-O2", "-g", *(["-c"] if kind == "archive" else []), SOURCES / "inlined.c")]
    if kind == "archive":
        work.run("ar", "rc", "lib.a", paths[0])
        paths = [work / "lib.a"]
    elif kind == "separate":
        paths = [
            work.run_objcopy(paths[0], flag, out=flag[2:]) for flag in ("--strip-all", "--only-keep-debug")
        ]
    index = build_test_index(*paths)
    expected = index.sql(CONTENTS)
    assert any(line for _, _, line, _, _ in expected)
    make_outdated(index)
    for expected_status in ("enriched", "unchanged"):
        for path in paths:
            assert build_test_index(path, db=index.db).report.outcomes[0].status == expected_status
    assert index.sql(CONTENTS) == expected and not index.check()


def test_rebuild_keeps_scopes_whose_dwo_file_is_gone(work):
    unit = work.run_gcc("-O2", "-g", "-gsplit-dwarf", "-c", SOURCES / "inlined.c", out="unit.o")
    program = work.run_gcc(unit)
    index = build_test_index(program)
    expected_scopes = index.query_column("SELECT name FROM scopes")
    make_outdated(index)
    (work / "unit.dwo").unlink()
    build_test_index(program, db=index.db)
    assert "inner" in expected_scopes and index.query_column("SELECT name FROM scopes") == expected_scopes
    assert index.query_value("SELECT frame_size FROM functions WHERE name = 'outer'") >= 8
