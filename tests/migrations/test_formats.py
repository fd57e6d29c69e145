"""An index of each released format upgrades without loss, and new indexes have the declared schema."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import cidx
from cidx.migrations.creation import ensure_index, list_builtin_relations
from cidx.migrations.definitions import load_definitions
from cidx.migrations.runner import migrate
from cidx.store.connection import FORMAT
from cidx.store.schema import tables, views
from cidx.store.schema.ddl import iter_schema_statements
from tests.support import build_test_index, find_marker_line, query_database, summarize_frames
from tests.support.libraries import build_scale_library

FORMATS = Path(__file__).parent / "formats"
SOURCE = FORMATS / "sample.c"


@pytest.fixture(params=sorted(int(path.stem.removeprefix("format_")) for path in FORMATS.glob("format_*.db")))
def db(request, work):
    path = shutil.copy(FORMATS / f"format_{request.param}.db", work / "sample.db")
    assert cidx.upgrade(path) == (request.param, FORMAT)
    return path


@pytest.fixture
def index(db):
    with cidx.open(db) as opened:
        yield opened


def test_sample_has_every_kind_of_row_and_is_valid(db, index):
    empty = [
        name for name in [*tables.tables, *views.tables] if not query_database(db, f"SELECT * FROM {name}")
    ]
    # _released_forms has rows only within a transaction, and a table that format 2 added may stay empty.
    assert [name for name in empty if name in load_definitions(1)] == ["_released_forms"]
    assert {finding.kind for finding in index.check()} == {"gone"}


def test_sample_answers_lookups(index):
    [inlined, *_] = index.line(f"sample.c:{find_marker_line(SOURCE, 'SQUARE')}", object="libsample.so")
    [hit] = index.where(inlined.start, object="libsample.so")
    assert summarize_frames(hit.frames) == [
        ("square", "sample.c", find_marker_line(SOURCE, "SQUARE")),
        ("sum", "sample.c", find_marker_line(SOURCE, "CALL")),
    ]
    assert [loop.line for loop in hit.loops] == [find_marker_line(SOURCE, "LOOP")]
    [folded] = index.where("left", object="libsample.so")
    assert {folded.symbol, *(alternative.symbol for alternative in folded.alternatives)} == {"left", "right"}
    assert index.symbol("square", label="old")[0].inlined is False
    assert index.where("x" * 320)[0].frames[0].function == "x" * 320
    assert index.where("jitted")[0].frames[0].line == 7
    assert "nest" in [kernel.name for kernel in index.kernels()]


def test_sample_keeps_what_was_imported_and_added(db, index):
    [rom] = index.where(0xFFFFFFC000080004)
    assert (rom.instruction.text, rom.frames[0].file, rom.frames[0].line) == ("ret", "rom.s", 12)
    assert [loop.blocks for loop in index.loops("spin")] == [1]
    groups = index.profile("monday", by="function")
    assert [(group.function, group.samples, group.inclusive) for group in groups] == [
        ("sum", 3, 3),
        ("choose", 0, 3),
    ]
    assert ("sum", "hot") in query_database(db, "SELECT * FROM noted")


def read_schema(path):
    declared = query_database(path, "SELECT name, sql FROM sqlite_schema WHERE tbl_name != '_revision'")
    return sorted(declared), sorted(query_database(path, "SELECT * FROM sqlite_stat1"))


def test_revisions_make_the_declared_schema(work):
    """After a change to the schema, run `python -m cidx.migrations.definitions`."""
    with closing(sqlite3.connect(work / "declared.db")) as connection, connection:
        for statement in iter_schema_statements():
            connection.execute(statement)
    assert migrate(str(work / "migrated.db")) == (0, FORMAT)
    assert read_schema(work / "migrated.db") == read_schema(work / "declared.db")


def test_recorded_creation_equals_alembics_own(work):
    migrate(str(work / "migrated.db"))
    ensure_index(str(work / "recorded.db"))
    assert read_schema(work / "recorded.db") == read_schema(work / "migrated.db")
    version_query = "SELECT * FROM _revision, pragma_application_id, pragma_user_version, pragma_page_size"
    assert query_database(work / "recorded.db", version_query) == query_database(
        work / "migrated.db", version_query
    )


def test_recorded_relations_are_those_that_the_source_declares():
    assert sorted(list_builtin_relations()) == sorted([*tables.tables, *views.tables, "_revision"])


def test_first_build_recreates_the_indexes_that_it_dropped(work):
    migrate(str(work / "migrated.db"))
    index = build_test_index(build_scale_library(work, "a.so", 3), build_scale_library(work, "b.so", 5))
    assert read_schema(index.db) == read_schema(work / "migrated.db") and not index.check()


def test_format_column_is_derived_and_equals_that_of_a_new_build(db, work):
    query = "SELECT DISTINCT kind, format FROM objects"
    upgraded = dict(query_database(db, query))
    assert (upgraded["shared"], upgraded["raw"], upgraded["jit"]) == ("elf", "raw", "jit")
    assert upgraded["graph"] is None
    work.run("ar", "rc", "sample.a", work.run_gcc("-c", work.write("f.c", "void f(void) {}"), out="f.o"))
    perf_map = work.write("perf-1.map", "1000 10 jitted")
    cidx.build([work / "sample.a", perf_map], db=work / "new.db")
    assert dict(query_database(work / "new.db", query)) == {
        "archive": "ar",
        "relocatable": "elf",
        "jit": "jit",
    }
