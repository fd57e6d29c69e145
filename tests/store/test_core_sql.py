"""Executing SQLAlchemy Core statements on a sqlite3 connection."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import bindparam, func, select

from cidx.store.core_sql import Statement, insert_rows, make_table, qualify_table, suppress_index

NOTES = make_table("notes", ["id", "body"])


@pytest.fixture
def connection():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, body TEXT)")
        insert_rows(connection, NOTES, [(1, "it's :a"), (2, "b"), (3, None)])
        yield connection


def test_constants_are_literals_and_other_values_are_parameters(connection):
    body = func.coalesce(NOTES.c.body, "c")
    query = Statement(select(NOTES.c.id).where(body.in_(["it's :a", "c"]), NOTES.c.id >= bindparam("first")))
    assert query.fetch_values(connection, first=1) == [1, 3]
    assert query.fetch_values(connection, first=2) == [3]
    assert not query.has_rows(connection, first=4)
    with pytest.raises(sqlite3.ProgrammingError):
        query.execute(connection)


def test_a_statement_runs_in_the_open_transaction_and_raises_sqlite3_errors(connection):
    insert = Statement(NOTES.insert().values(id=bindparam("id"), body="new"))
    connection.execute("BEGIN")
    with pytest.raises(sqlite3.IntegrityError):
        insert.execute_many(connection, [{"id": 4}, {"id": 1}])
    assert connection.execute("SELECT body FROM notes WHERE id = 4").fetchall() == [("new",)]
    connection.rollback()
    assert connection.execute("SELECT max(id) FROM notes").fetchone() == (3,)


def test_rows_are_copied_between_attached_databases(connection):
    connection.executescript("ATTACH ':memory:' AS other; CREATE TABLE other.notes (id, body)")
    source, destination = qualify_table(NOTES, "main"), qualify_table(NOTES, "other")
    rows = select(source.c.id + bindparam("shift"), source.c.body).where(source.c.id == 2)
    Statement(destination.insert().from_select(["id", "body"], rows)).execute(connection, shift=10)
    assert connection.execute("SELECT * FROM other.notes").fetchall() == [(12, "b")]


def test_a_table_and_its_columns_can_have_any_names(connection):
    connection.execute('CREATE TABLE "a ""b"".c" ("%(x)s", ":y?", "nothing", "keys")')
    table = make_table('a "b".c', ["keys", "nothing", ":y?", "%(x)s"], "main")
    insert_rows(connection, table, [(4, 3, 2, 1)])
    assert connection.execute('SELECT * FROM "a ""b"".c"').fetchall() == [(1, 2, 3, 4)]


def test_a_suppressed_index_is_not_searched(connection):
    query = Statement(select(NOTES.c.body).where(suppress_index(NOTES.c.id) == 2))
    assert query.fetch_values(connection) == ["b"]
    assert connection.execute(f"EXPLAIN QUERY PLAN {query.sql}").fetchone()[3].startswith("SCAN")
