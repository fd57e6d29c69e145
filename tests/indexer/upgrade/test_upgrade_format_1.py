"""What a user added to a real format 1 index survives `cidx upgrade`."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import cidx
from tests.migrations.test_formats import FORMATS
from tests.support import query_database

# Format 2 recreates `objects` and `problems`, and replaces the view `scopes`.
ADDITIONS = """
ALTER TABLE objects ADD COLUMN "owner, (team)" TEXT NOT NULL DEFAULT 'a,b)' COLLATE NOCASE /* ( */ CHECK (id > 0);
ALTER TABLE objects ADD COLUMN double_id GENERATED ALWAYS AS (max(id, 0) * 2);
UPDATE objects SET "owner, (team)" = 'Kernel' WHERE id = 2;
CREATE INDEX _mine_by_owner ON objects ("owner, (team)");
CREATE TABLE audit (object_id REFERENCES objects (id) ON DELETE CASCADE, event);
INSERT INTO audit VALUES (2, 'reviewed');
CREATE INDEX audit_by_event ON audit (event);
CREATE TRIGGER on_insert AFTER INSERT ON objects BEGIN INSERT INTO audit VALUES (new.id, 'added'); END;
CREATE TRIGGER on_update AFTER UPDATE ON _provenance BEGIN INSERT INTO audit VALUES (new.object_id, 'changed'); END;
CREATE TRIGGER on_view INSTEAD OF DELETE ON scopes BEGIN INSERT INTO audit VALUES (old.object_id, 'scope'); END;
CREATE VIEW large_scopes AS SELECT name, size FROM scopes WHERE size > 8;
CREATE VIEW stale AS SELECT * FROM dropped_long_ago;
UPDATE sqlite_sequence SET seq = 700 WHERE name = 'objects';
"""
QUERIES = [
    """SELECT id, double_id, "owner, (team)" FROM objects WHERE "owner, (team)" = 'KERNEL'""",
    "SELECT * FROM audit",
    "SELECT * FROM large_scopes",
    "SELECT * FROM scope_ranges",
    "SELECT * FROM line_alternatives",
    "SELECT * FROM noted",
    "SELECT path, label FROM object_paths WHERE label IS NOT NULL",
    "SELECT * FROM _imported_lines",
    "SELECT profile, object_id, address, samples FROM samples",
    "SELECT seq FROM sqlite_sequence WHERE name = 'objects'",
    "SELECT name, sql FROM sqlite_schema WHERE name GLOB 'on_*' OR name GLOB '*_by_[oe][wv]*' OR name = 'stale'",
]


def copy_format_1(work, script):
    path = shutil.copy(FORMATS / "format_1.db", work / "old.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_users_definitions_and_rows_are_kept(work):
    db = copy_format_1(work, ADDITIONS)
    expected = [sorted(query_database(db, query), key=repr) for query in QUERIES]
    assert all(expected) and len(expected[-1]) == 6
    cidx.upgrade(db)
    assert [sorted(query_database(db, query), key=repr) for query in QUERIES] == expected
    column = """SELECT "notnull", dflt_value FROM pragma_table_info('objects') WHERE name GLOB 'owner*'"""
    assert query_database(db, column) == [(1, "'a,b)'")]


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("CREATE TABLE _History (note); INSERT INTO _History VALUES (1)", "your table _History"),
        ("CREATE VIEW _history AS SELECT 1", "your view _history"),
        ("ALTER TABLE _provenance ADD COLUMN digests", "duplicate column name: digests"),
    ],
)
def test_name_collision_leaves_the_index_unchanged(work, script, expected_message):
    db = copy_format_1(work, script)
    image = db.read_bytes()
    with pytest.raises(cidx.UnusableIndex, match=expected_message):
        cidx.upgrade(db)
    assert db.read_bytes() == image
