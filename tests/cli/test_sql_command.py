"""`cidx sql`."""

import shutil
import signal
import sqlite3
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.queries.base.sql_script import split_statements
from cidx.store.schema.define import list_public_relations
from tests.support import (
    get_symbol_address,
    make_cidx_environment,
    query_database,
    run_cidx,
    run_tool,
    to_stored_address,
)

INFINITE_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"


@pytest.fixture
def run_sql(kernel_db):
    return lambda *args, **options: run_cidx("sql", "--db", kernel_db, *args, **options)


def test_text_shows_addresses_in_hex_and_counts_in_decimal(run_sql, kernel):
    query = "SELECT address, min(s.address), count(address), address - address FROM symbols s WHERE name = 'outer'"
    outer = hex(get_symbol_address(kernel, "outer"))
    assert run_sql(query).stdout.splitlines()[1].split() == [outer, outer, "1", "0"]


def test_json_and_csv_contain_values_as_stored(run_sql, kernel):
    query = "SELECT address, x'0aff' AS b, NULL AS b FROM symbols WHERE name = 'outer'"
    stored = to_stored_address(get_symbol_address(kernel, "outer"))
    assert run_sql(query, "--format", "json").records == [{"address": stored, "b": "0aff", "b:1": None}]
    assert run_sql(query, "--format", "csv").stdout == f"address,b,b\n{stored},0aff,\n"


def test_hex_parameter_finds_a_high_address(run_sql, kernel):
    result = run_sql(
        "SELECT name FROM functions WHERE address = :at", "-p", f"at={get_symbol_address(kernel, 'outer'):#x}"
    )
    assert result.stdout.split() == ["name", "outer"]


def test_parameters_are_numbers_or_text_and_never_sql(run_sql):
    expected_values = {
        "31": 31,
        "-0X1F": -31,
        "0.5": 0.5,
        "'31'": "31",
        "007": "007",
        "12e4": "12e4",
        "": "",
        "a='; --": "a='; --",
    }
    options = [f"--param=:p{index}={text}" for index, text in enumerate(expected_values)]
    [record] = run_sql(
        f"SELECT {', '.join(f':p{n}' for n in range(len(expected_values)))}", *options, "--format=json"
    ).records
    assert list(record.values()) == list(expected_values.values())


def test_script_comes_from_a_file_or_standard_input(run_sql, work):
    script = "\ufeff-- set up;\rCREATE TEMP TABLE t AS SELECT 'a;b' AS x;\r\nSELECT x FROM t; -- done\r\n"
    (work / "q").write_bytes(script.encode())
    for result in (run_sql(work / "q"), run_sql("-f", work / "q"), run_sql("-", stdin=script)):
        assert result == (0, "x\na;b\n", "")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "give one of"),
        (["/* nothing */"], "no statement"),
        (["absent.sql"], "absent.sql: No such file"),
        (["SELECT :x"], ":x"),
        (["SELECT :x", "-p", "x"], "NAME=VALUE"),
        (["SELECT :x", "-p", "x=0x1ffffffffffffffff"], "too large"),
        (["SELECT * FROM absent"], "no such table: absent"),
        (["DELETE FROM objects"], "read-only"),
        (["VACUUM INTO 'copy.db'"], "VACUUM"),
        (["ATTACH 'new.db' AS new"], "read-only"),
        (["--schema", "absent"], "there are blocks, calls"),
    ],
)
def test_error_is_one_line(run_sql, work, args, cause):
    result = run_sql(*args, cwd=work.directory)
    [line] = result.stderr.splitlines()
    assert result.status != 0 and cause in line
    assert not list(work.directory.iterdir())


@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_rows_stream_and_a_closed_pipe_is_silent(kernel_db, format):
    command = [sys.executable, "-m", "cidx", "sql", INFINITE_QUERY, "--db", kernel_db, "--format", format]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=make_cidx_environment()
    ) as child:
        assert b"i" in child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", -signal.SIGPIPE)


def test_schema_option_and_sqlite3_show_every_description(run_sql, kernel_db):
    declared = [
        {
            "relation": relation.name,
            "relation_meaning": relation.comment,
            "column": column.name,
            "meaning": column.comment,
        }
        for relation in list_public_relations()
        for column in relation.columns
    ]
    assert run_sql("--schema", "--format", "json").records == declared
    schema_text = run_tool("sqlite3", kernel_db, ".schema")
    assert [
        row
        for row in declared
        if row["meaning"] not in schema_text or row["relation_meaning"] not in schema_text
    ] == []


def test_schema_of_one_relation_needs_no_sqlalchemy(run_sql):
    result = run_sql("--schema", "Needed_Libraries", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.stdout.splitlines()[2].split(None, 1) == ["name", "such as libc.so.6"]
    assert "sqlite3" in result.stderr and "sqlalchemy" not in result.stderr


def test_schema_lists_user_tables_and_tolerates_a_broken_view(kernel_db, work):
    db = shutil.copy(kernel_db, work / "mine.db")
    query_database(db, "CREATE TABLE hot (pc, hits)")
    query_database(db, "CREATE VIEW broken AS SELECT * FROM gone")
    result = run_cidx("sql", "--schema", "--db", db)
    assert "\nhot\n  pc\n  hits\n" in result.stdout and "broken cannot be read" in result.stderr


@pytest.mark.parametrize(
    ("script", "cause"), [("SELECT 1\0", "NUL"), ("SELECT a b c FROM functions", "near")]
)
def test_script_error_is_not_reported_as_index_damage(run_sql, script, cause):
    result = run_sql("-", stdin=script)
    assert result.status == 2 and result.stderr.startswith("cidx: SQL: ") and cause in result.stderr


@pytest.mark.parametrize(
    ("script", "parameters", "expected"),
    [
        ("CREATE TEMP TABLE t AS SELECT 1 AS x; SELECT x + ? FROM t", [5], (6,)),
        ("CREATE TEMP TABLE t AS SELECT ? AS x; SELECT x FROM t", [5], (5,)),
        ("CREATE TEMP TABLE t AS SELECT ? AS x, ? AS y; SELECT x, y, ? FROM t", [1, 2, 3], (1, 2, 3)),
        ("CREATE TEMP TABLE t AS SELECT ?2 AS x; SELECT x, ?1, ?2 FROM t", [1, 2], (2, 1, 2)),
        (
            "SELECT '?;' AS [?], 1 AS \"?\", 2 AS `:a`, 3 AS a$b /* ? */; -- ?\nSELECT ?; /* ?",
            [2**64 - 1],
            (-1,),
        ),
        ("CREATE TEMP TABLE t AS SELECT :a AS x; SELECT x, :b FROM t", {"a": 1, "b": 2}, (1, 2)),
    ],
)
def test_parameters_are_distributed_across_statements(kernel_db, script, parameters, expected):
    with cidx.open(kernel_db) as index:
        assert list(index.sql(script, parameters)) == [expected]


@pytest.mark.parametrize("parameters", [[], [1], [1, 2, 3]])
def test_wrong_parameter_count_is_rejected(kernel_db, parameters):
    with cidx.open(kernel_db) as index, pytest.raises(cidx.BadRequest, match="the script uses 2"):
        index.sql("SELECT ?; SELECT ?", parameters)


SQL_TOKENS = ["SELECT 1", "CREATE TEMP TRIGGER", "END", *";;;'\"`[]\n", "--", "/*", "*/", "EXPLAIN"]
# One byte per token, since drawing each token separately is much slower.
SCRIPTS = st.binary(min_size=14, max_size=14).map(
    lambda data: " ".join(SQL_TOKENS[byte % len(SQL_TOKENS)] for byte in data)
)


@given(st.lists(SCRIPTS, min_size=60, max_size=60))
def test_statement_boundaries_agree_with_sqlite(scripts):
    for script in scripts:
        expected, start = [], 0
        for end in range(1, len(script) + 1):
            if script[end - 1] == ";" and sqlite3.complete_statement(script[start:end]):
                expected.append(script[start:end])
                start = end
        expected = [text for text in expected if not sqlite3.complete_statement(f";{text[:-1]}")]
        assert split_statements(script)[: len(expected)] == expected


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO t VALUES " + "('main;f')," * 5000 + "('');",
        "CREATE TEMP TRIGGER t AFTER INSERT ON t BEGIN " + "SELECT 1;" * 5000 + " END;",
    ],
    ids=["strings", "trigger"],
)
def test_splitting_scans_each_character_a_bounded_number_of_times(script, monkeypatch):
    scanned_lengths, complete_statement = [], sqlite3.complete_statement
    monkeypatch.setattr(
        sqlite3,
        "complete_statement",
        lambda text: scanned_lengths.append(len(text)) or complete_statement(text),
    )
    assert split_statements(script) == [script]
    assert sum(scanned_lengths) < 4 * len(script)
