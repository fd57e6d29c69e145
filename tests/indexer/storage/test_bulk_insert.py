"""Property tests: for every parameter layout, the table stores the values that were given."""

import pickle
import random
import sqlite3
from contextlib import closing
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import make_int_column
from cidx.core.string_column import StringColumn
from cidx.indexer.model.objects import Batch
from cidx.indexer.storage.bulk_insert import write_rows

TABLES = """
CREATE TABLE parents (id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE keyed (object_id, sort_key NOT NULL, parent REFERENCES parents, a, b, c NOT NULL, short, long,
  PRIMARY KEY (object_id, sort_key)) WITHOUT ROWID;
CREATE TABLE numbered (id INTEGER PRIMARY KEY AUTOINCREMENT, a, b);
"""
ROW_COUNTS = (1, 2, 3, 15, 16, 25, 33, 500, 513, 20_001)


def generate_integers(generator, count, is_nullable=True):
    span = 1 << generator.choice([0, 1, 8, 16, 17, 30, 31, 32, 45, 61, 62, 63, 64])
    low = generator.choice([0, 1, -1, -(1 << 31), -(1 << 61), -(1 << 63), NO_VALUE - span, -span // 2])
    low = max(low, -(1 << 63))
    high = min(low + span, NO_VALUE) - 1
    null_fraction = generator.choice([0, 0, 0.3, 1]) if is_nullable else 0
    return [
        None
        if generator.random() < null_fraction
        else generator.choice([low, high, generator.randint(low, high)])
        for _ in range(count)
    ]


def make_column(values):
    return make_int_column([NO_VALUE if value is None else value for value in values])


def create_database():
    connection = sqlite3.connect(":memory:")
    connection.executescript(TABLES)
    return connection


@pytest.fixture
def connection():
    with closing(create_database()) as connection:
        yield connection


@pytest.mark.parametrize("count", ROW_COUNTS)
@settings(max_examples=10)
@given(seed=st.integers(0, 1 << 32), last_parent=st.sampled_from([1, 65_000, 1 << 40]))
def test_keyed_rows_are_stored_as_given(count, seed, last_parent):
    generator = random.Random(seed)  # 20,001 rows exceed the size of a Hypothesis example
    keys = list(accumulate(generator.randint(1, 9) for _ in range(count)))
    parents = [generator.choice([None, -1, generator.randrange(600)]) for _ in range(count)]
    a, b, c = (
        generate_integers(generator, count),
        generate_integers(generator, count),
        generate_integers(generator, count, False),
    )
    texts = [generator.choice(["", "1,2", "é'?"]) for _ in range(count)]
    bounds = list(accumulate(map(len, texts), initial=0))
    columns = {"sort_key": keys, "parent": parents, "a": a, "b": b, "c": c}
    batch = {name: make_column(values) for name, values in columns.items()}
    batch |= {
        "short": StringColumn("".join(texts), make_column(bounds[:-1]), make_column(bounds[1:])),
        "long": texts,
    }

    with closing(create_database()) as connection:
        connection.execute("INSERT INTO parents VALUES (?)", [last_parent])
        write_rows(connection, 7, [pickle.loads(pickle.dumps(Batch("keyed", batch)))])
        rows = connection.execute("SELECT * FROM keyed").fetchall()

    ids = [None if parent is None else last_parent + 1 + parent for parent in parents]
    stored = [text or None for text in texts]
    expected = list(zip([7] * count, keys, ids, a, b, c, stored, stored, strict=True))
    assert repr(rows) == repr(expected)  # 1.0 is not 1


@pytest.mark.parametrize("count", ROW_COUNTS)
def test_identical_rows_each_get_an_id(connection, count):
    write_rows(
        connection, 7, [Batch("numbered", {"a": make_column([5] * count), "b": make_column([None] * count)})]
    )
    rows = connection.execute("SELECT * FROM numbered").fetchall()
    assert rows == [(number + 1, 5, None) for number in range(count)]


def test_statement_is_prepared_once_for_all_its_rows(connection):
    prepared = []

    def record_insert(action, table, *_):
        prepared.extend([table] * (action == sqlite3.SQLITE_INSERT))
        return sqlite3.SQLITE_OK

    connection.set_authorizer(record_insert)
    write_rows(
        connection, 7, [Batch("numbered", {"a": make_column(range(5000)), "b": make_column(range(5000))})]
    )
    assert prepared == ["numbered"]
