"""Damaged values are reported as damage, and programming errors are not."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import cidx
from cidx.store.connection import find_damage, translate_sqlite_errors
from tests.migrations.test_formats import FORMATS
from tests.support import run_cidx

LIBRARY = {"object": "libsample.so"}
DAMAGED_LOOKUPS = {
    "UPDATE files SET id = id + 64": lambda index: index.where("sum", **LIBRARY),
    "UPDATE _lines SET scope_id = scope_id + 4096": lambda index: index.where("sum", **LIBRARY),
    "UPDATE _scopes SET ranges = x'0D12'": lambda index: index.symbol("square"),
    "UPDATE _line_cells SET cells = x'0AA1'": lambda index: index.line("sample.c:1-60"),
    "UPDATE files SET path = CAST(x'ff' AS TEXT)": lambda index: index.where("sum", **LIBRARY),
    "UPDATE _profiles SET stacks = '[['": lambda index: index.profile("monday"),
    "DROP TABLE _symbol_ranges": lambda index: index.where("sum", **LIBRARY),
}


@pytest.fixture(scope="module")
def valid_db(module_work):
    path = shutil.copy(FORMATS / "format_1.db", module_work / "valid.db")
    cidx.upgrade(path)
    return str(path)


def copy_with_change(valid_db, work, statement):
    path = shutil.copy(valid_db, work / "changed.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)
    return str(path)


@pytest.mark.parametrize("statement", DAMAGED_LOOKUPS)
def test_library_reports_damage(valid_db, work, statement):
    db = copy_with_change(valid_db, work, statement)
    with cidx.open(db) as index, pytest.raises(cidx.UnusableIndex, match=r"changed\.db: the file is damaged"):
        DAMAGED_LOOKUPS[statement](index)


@pytest.mark.parametrize(
    ("table", "assignment"),
    [
        ("_instructions", "form_id = form_id + 65536"),
        ("_forms", "traits = traits | 15"),
        ("_blocks", "ending = ending | 7"),
        ("_blocks", "target = target + 1"),
        ("_loops", "parent_id = id"),
        ("_stored_names", "scopes = x'4096'"),
        ("_stored_names", "scopes = '[0]'"),
        ("_stored_names", "first_part_id = 1, name_parts = x'1AA2'"),
        ("_scopes", "ranges = x'0A1A2F'"),
        ("_scopes", "ranges = x'0A1E2F'"),
        ("_lines", "earlier = x'0A1B2F'"),
        ("_lines", "earlier = x'4096A1A2'"),
        ("_instructions", "address = address + (1 << 20)"),
        ("_profiles", "stacks = '[[[0],3,3]]'"),
        ("symbols", "size = 'x'"),
    ],
)
def test_evidence_names_the_damaged_table(valid_db, work, table, assignment):
    db = copy_with_change(valid_db, work, f"UPDATE {table} SET {assignment}")
    assert find_damage(db).startswith(f"a row of {table} has")


@pytest.mark.parametrize(
    ("statement", "arguments"),
    [
        ("UPDATE files SET id = id + 64", ["where", "sum"]),
        # This one fails outside the lookup, when its answer is printed.
        ("UPDATE _blocks SET target = target + 1", ["cfg", "sum", "-o", "libsample.so"]),
    ],
)
def test_command_reports_damage(valid_db, work, statement, arguments):
    result = run_cidx(*arguments, "--db", copy_with_change(valid_db, work, statement))
    assert result.status == 2 and "the file is damaged" in result.stderr and "Traceback" not in result.stderr


def test_check_reports_a_value_of_the_wrong_type(valid_db, work):
    with cidx.open(copy_with_change(valid_db, work, "UPDATE functions SET size = 'large'")) as index:
        assert "a row of functions has a value of the wrong type" in [
            finding.message for finding in index.check()
        ]


def test_programming_error_is_not_damage(valid_db, kernel_db, work):
    dangling_user_row = (
        "CREATE TABLE user_table (id REFERENCES symbols (id)); INSERT INTO user_table VALUES (-1)"
    )
    for db in (str(kernel_db), copy_with_change(valid_db, work, dangling_user_row)):
        assert find_damage(db) is None
        with pytest.raises(KeyError), translate_sqlite_errors(db):
            raise KeyError(1)


def test_definition_that_sqlite_cannot_parse_is_not_damage(valid_db, work):
    add_view = """PRAGMA writable_schema = ON;
        INSERT INTO sqlite_schema VALUES ('view', 'future', 'future', 0, 'CREATE VIEW future AS SELECT 1 =>> 2')"""
    with pytest.raises(cidx.UnusableIndex, match=r"cannot parse.*\(future\).*newer SQLite"):
        cidx.open(copy_with_change(valid_db, work, add_view))
