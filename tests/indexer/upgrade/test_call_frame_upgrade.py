"""An index upgraded from format 1 gains its call-frame information from a build or a merge."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import cidx
from tests.migrations.test_formats import FORMATS
from tests.queries.cores.dumps import dump_core, list_symbols
from tests.support import SOURCES, build_test_index, query_database

AS_UPGRADED = """
DELETE FROM _call_frames; DELETE FROM _debug_call_frames; UPDATE _provenance
  SET is_image_outdated = 1, is_debug_outdated = 1, complete = 0;
"""
OBJECTS = "SELECT path, has_lines, debug_path, (SELECT count(*) FROM instructions) FROM objects"


def test_upgrade_marks_every_layer_that_came_from_a_file(work):
    db = shutil.copy(FORMATS / "format_1.db", work / "cidx.db")
    cidx.upgrade(db)
    query = """
    SELECT DISTINCT has_code = (is_image_outdated IS 1), has_lines <= (is_debug_outdated IS 1), complete
    FROM objects o JOIN _provenance v ON v.object_id = o.id WHERE kind IN ('shared', 'relocatable')"""
    assert query_database(db, query) == [(1, 1, 0)]


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize("flags", [[], ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]])
def test_outdated_object_gains_call_frames_once(work, flags, is_merged):
    whole = work.run_gcc("-O2", "-g", *flags, "-static", "-nostdlib", SOURCES / "freestanding.c", out="whole")
    debug_file = work.run_objcopy(whole, "--only-keep-debug", out="chain.debug")
    program = work.run_objcopy(whole, "--strip-all", f"--add-gnu-debuglink={debug_file}", out="chain")
    core, index = dump_core(program), build_test_index(program)
    expected_objects = index.sql(OBJECTS)
    with closing(sqlite3.connect(index.db)) as connection:
        connection.executescript(AS_UPGRADED)
    assert 'run "cidx build" on it again' in index.backtrace(core).threads[0].stopped

    if is_merged:
        cidx.merge([build_test_index(program).db], index.db)
    else:
        [outcome] = build_test_index(core, db=index.db).report.outcomes
        assert (outcome.status, outcome.message) == ("enriched", "added what an earlier format did not store")
    assert list_symbols(index.backtrace(core).threads[0])[:4] == ["inner", "middle", "outer", "run"]
    assert index.sql(OBJECTS) == expected_objects and not index.check()
    assert build_test_index(program, db=index.db).report.outcomes[0].status == "unchanged"
