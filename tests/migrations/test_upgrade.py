"""`cidx upgrade`, tested with a temporary revision."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from cidx.store.connection import FORMAT
from tests.support import (
    REPOSITORY,
    ProcessResult,
    get_symbol_address,
    make_cidx_environment,
    query_database,
    run_cidx,
)
from tests.support.contents import dump_tables

REVISION = f"""
import os, signal
from alembic import op
from sqlalchemy import Column, Integer, MetaData
from cidx.store.schema import tables

revision, down_revision = "{FORMAT + 1}", "{FORMAT}"

def upgrade():
    op.execute("PRAGMA cache_size = 1")  # so that the file itself has changed by the time of a kill
    former = MetaData()
    for table in tables.tables.values():
        table.to_metadata(former)
    for name in ("symbols", "_imported_lines", "_instructions", "objects", "problems"):
        table = former.tables[name]
        with op.batch_alter_table(name, recreate="always", copy_from=table, table_kwargs=table.kwargs) as batch:
            batch.add_column(Column("extra", Integer, comment="new in this format"))
            exec(os.environ["INJECTED_CODE"])
"""
NEXT_CIDX = f"""
import sys
from cidx.store import connection
from cidx.migrations import runner
connection.FORMAT, runner.SCRIPTS = {FORMAT + 1}, sys.argv.pop(1)
from cidx.cli.main import main
main()
"""
ADDITIONS = """
INSERT INTO _imported_lines VALUES (1, 16, 4, 'shader.glsl', 7);
UPDATE sqlite_sequence SET seq = 5000 WHERE name = 'symbols';
INSERT INTO problems VALUES (41, 1, 'damaged', 'since cured'); DELETE FROM problems;
CREATE TABLE "my notes" (symbol_id REFERENCES symbols (id), note);
INSERT INTO "my notes" SELECT id, 'hot' FROM symbols WHERE name = 'outer';
CREATE VIEW noted AS SELECT name, note FROM "my notes" JOIN symbols ON id = symbol_id;
CREATE VIEW "also ""noted\"\"" AS SELECT * FROM noted;
CREATE INDEX large_symbols ON symbols (lower(name) DESC) WHERE kind = 'function';
CREATE INDEX by_note ON "my notes" (note);
CREATE TRIGGER forget AFTER DELETE ON symbols BEGIN DELETE FROM "my notes" WHERE symbol_id = old.id; END;
CREATE TRIGGER edit INSTEAD OF UPDATE ON noted BEGIN UPDATE "my notes" SET note = new.note; END;
"""


@pytest.fixture
def db(kernel_db, work):
    path = shutil.copy(kernel_db, work / "old.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(ADDITIONS)
    return path


@pytest.fixture
def next_cidx(work, db):
    """A function that runs cidx with the format version FORMAT + 1."""
    scripts = shutil.copytree(REPOSITORY / "migrations", work / "scripts")
    (scripts / "versions" / "temporary.py").write_text(REVISION)

    def run_next_cidx(*args, injected_code="pass"):
        command = [sys.executable, "-c", NEXT_CIDX, scripts, *args, "--db", db]
        result = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=make_cidx_environment({"INJECTED_CODE": injected_code}),
        )
        return ProcessResult(result.returncode, result.stdout, result.stderr)

    return run_next_cidx


def dump_database(db):
    return (
        dump_tables(db),
        sorted(query_database(db, "SELECT type, name, iif(type = 'table', '', sql) FROM sqlite_schema")),
        sorted(query_database(db, "SELECT * FROM sqlite_sequence WHERE seq")),
        sorted(query_database(db, "SELECT * FROM sqlite_stat1")),
        sorted(query_database(db, "SELECT name, wr FROM pragma_table_list")),
        query_database(db, 'SELECT * FROM "also ""noted"""'),
    )


def test_upgrade_keeps_imported_data_and_what_users_added(db, next_cidx, kernel):
    before = dump_database(db)
    result = next_cidx("upgrade")
    assert result.status == 0 and f"upgraded from format {FORMAT} to format {FORMAT + 1}" in result.stderr, (
        result.stderr
    )
    assert dump_database(db) == before
    assert before[0]["_imported_lines"] and before[-1] == [("outer", "hot")]
    assert "inlined.h" in next_cidx("where", hex(get_symbol_address(kernel, "probe"))).stdout
    schema_text = next_cidx("sql", "--schema", "symbols").stdout
    assert "new in this format" in schema_text and "without the Thumb bit" in schema_text
    assert "already in format" in next_cidx("upgrade").stderr
    assert "upgrade cidx" in run_cidx("objects", "--db", db).stderr


@pytest.mark.parametrize(
    ("injected_code", "status"),
    [
        ("name == 'objects' and os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL),
        ("name == 'objects' and signal.default_int_handler(2, None)", 130),
        ("name == 'objects' and op.execute('DELETE FROM absent')", 2),
        ("name == 'symbols' and batch.drop_column('kind')", 2),  # which the user's index needs
    ],
    ids=["killed", "interrupted", "failed", "refused"],
)
def test_unfinished_upgrade_loses_nothing(db, next_cidx, kernel, injected_code, status):
    before, image = dump_database(db), db.read_bytes()
    result = next_cidx("upgrade", injected_code=injected_code)
    assert result.status == status and "Traceback" not in result.stderr, result.stderr
    assert status != -signal.SIGKILL or db.read_bytes() != image
    assert "inlined.h" in run_cidx("where", hex(get_symbol_address(kernel, "probe")), "--db", db).stdout
    assert dump_database(db) == before and query_database(db, "PRAGMA user_version") == [(FORMAT,)]
    assert next_cidx("upgrade").status == 0


def test_commands_on_an_older_format_name_the_upgrade_and_change_nothing(db, next_cidx, kernel):
    image = db.read_bytes()
    for args in (["where", "0x10"], ["sql", "SELECT 1"], ["build", kernel]):
        result = next_cidx(*args)
        assert result.status == 2 and '"cidx upgrade"' in result.stderr
    assert db.read_bytes() == image


def test_upgrade_creates_no_index_and_leaves_other_databases_alone(work):
    assert "no index here" in run_cidx("upgrade", cwd=work.directory).stderr
    assert not list(work.directory.iterdir())
    sqlite3.connect(work / "other.db").execute("CREATE TABLE t (x)").connection.close()
    assert "not a cidx index" in run_cidx("upgrade", "--db", work / "other.db").stderr
