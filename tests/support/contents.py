"""An index's rows in a form that does not depend on which ids they were given."""

import sqlite3
from contextlib import closing

from cidx.store.schema import tables

_VOLATILE_COLUMNS = {"indexed_at", "stamp"}
_ORPHANED_FORMS = """
SELECT id FROM instruction_forms WHERE id NOT IN (SELECT form_id FROM instructions)
UNION ALL SELECT form_id FROM instructions i WHERE NOT EXISTS
  (SELECT 1 FROM form_ranges WHERE object_id = i.object_id AND form_id BETWEEN first_form_id AND last_form_id)
UNION ALL SELECT first_form_id FROM _released_forms
"""


def dump_tables(db, *, without=()):
    """Return the rows of every table, by table name, omitting the tables and columns in `without`.

    An object id becomes its path and hash, a form id its text, and any other id its ordinal in the object.
    """
    rows_by_table = {}
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        canonical_ids = {
            "objects": {row[0]: row[1:] for row in connection.execute("SELECT id, path, sha256 FROM objects")}
        }
        canonical_ids["_forms"] = {row[0]: row[1:] for row in connection.execute("SELECT * FROM _forms")}
        assert connection.execute(_ORPHANED_FORMS).fetchall() == []
        object_tables = [table for table in tables.tables.values() if "object_id" in table.columns]
        object_tables.remove(tables.tables["form_ranges"])
        for table in object_tables:
            if "id" in table.columns:
                numbered = (
                    f"SELECT id, row_number() OVER (PARTITION BY object_id ORDER BY id) FROM {table.name}"
                )
                canonical_ids[table.name] = dict(connection.execute(numbered))
        for table in [tables.tables["objects"], *object_tables]:
            columns = [
                column for column in table.columns if column.name not in {*_VOLATILE_COLUMNS, *without}
            ]
            targets = [
                table.name
                if column.name == "id"
                else next((key.column.table.name for key in column.foreign_keys), None)
                for column in columns
            ]
            names = ", ".join(f'"{column.name}"' for column in columns)
            rows = [
                tuple(
                    canonical_ids.get(target, {}).get(value, value)
                    for value, target in zip(row, targets, strict=True)
                )
                for row in connection.execute(f"SELECT {names} FROM {table.name}")
            ]
            if table.name not in without:
                rows_by_table[table.name] = sorted(rows, key=repr)
    return rows_by_table


def assert_same_rows(db, expected_db, *, without=()):
    actual, expected = dump_tables(db, without=without), dump_tables(expected_db, without=without)
    assert expected["_instructions"]
    for table in expected:
        assert actual[table] == expected[table], table
