"""Every command, view and documented query on SQLite 3.34, which `.ci/install-sqlite` installs."""

import json
import re
import shutil
import sqlite3
import sys

import pytest

import cidx
from benchmarks.cases.cookbook import load_recipes
from cidx.cli.main import COMMANDS
from cidx.store.schema import views
from tests.migrations.test_formats import FORMATS, SOURCE
from tests.queries.cores.dumps import dump_core
from tests.support import (
    REPOSITORY,
    find_marker_line,
    get_symbol_address,
    make_cidx_environment,
    query_database,
    run_cidx,
    run_tool,
)
from tests.support.plans import find_full_scans

LIBRARY = REPOSITORY / ".venv/sqlite-3.34/lib/libsqlite3.so.0"
# A Python built against a newer SQLite imports these two functions, which 3.34 lacks and cidx does not call.
STUBS = (
    "void sqlite3_serialize(void) { __builtin_trap(); } void sqlite3_deserialize(void) { __builtin_trap(); }"
)
RUN_COMMANDS = """
import contextlib, io, json, sqlite3, sys
from cidx.cli.main import main
assert sqlite3.sqlite_version_info[:2] == (3, 34)
results = []
for command in json.load(sys.stdin):
    sys.argv[1:], output = command.split(), io.TextIOWrapper(io.BytesIO())
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            main()
    except SystemExit as system_exit:
        output.seek(0)
        results.append([system_exit.code or 0, output.read()])
json.dump(results, sys.stdout)
"""
RUN_QUERIES = """
import json, sqlite3, sys
from tests.support.plans import find_full_scans
connection = sqlite3.connect(sys.argv[1])
queries = json.load(sys.stdin)
results = [(connection.execute(*query).fetchall(), find_full_scans(connection, *query)) for query in queries]
json.dump(results, sys.stdout, default=repr)
"""


@pytest.fixture(scope="module")
def environment(module_work):
    if not LIBRARY.exists():
        pytest.skip("needs SQLite 3.34: run .ci/install-sqlite")
    stubs = module_work.run_gcc("-shared", "-fPIC", module_work.write("stubs.c", STUBS), out="stubs.so")
    return make_cidx_environment({"LD_PRELOAD": f"{stubs} {LIBRARY}"})


@pytest.fixture(scope="module")
def upgraded_db(module_work, environment):
    db = shutil.copy(FORMATS / "format_1.db", module_work / "upgraded.db")
    refused = run_cidx("where", "sum", "--db", db, env=environment)
    assert refused.status == 2 and 'run "cidx upgrade"' in refused.stderr
    assert run_cidx("upgrade", "--db", db, env=environment).status == 0
    return db


def test_upgrade_gives_the_same_database(upgraded_db, work):
    expected = shutil.copy(FORMATS / "format_1.db", work / "expected.db")
    cidx.upgrade(expected)
    tables = [
        name for (name,) in query_database(expected, "SELECT name FROM sqlite_schema WHERE type = 'table'")
    ]
    for query in ["SELECT name, sql FROM sqlite_schema", *(f"SELECT * FROM {name}" for name in tables)]:
        assert sorted(query_database(upgraded_db, query), key=repr) == sorted(
            query_database(expected, query), key=repr
        ), query


def test_revisions_run_on_an_empty_file(environment, work):
    """Installing the package runs the revisions on an empty file."""
    script = "import sys; from cidx.migrations.runner import migrate; migrate(sys.argv[1])"
    run_tool(sys.executable, "-c", script, work / "new.db", env=environment)
    assert query_database(work / "new.db", "SELECT count(*) FROM scope_ranges") == [(0,)]


def test_every_command_answers(environment, upgraded_db, work):
    earlier_build = work.run_gcc("-O2", "-g", "-shared", "-fPIC", SOURCE, out="libnew.so")
    assert run_cidx("build", earlier_build, cwd=work.directory, env=environment).status == 0
    library = work.run_gcc("-O1", "-g", "-shared", "-fPIC", SOURCE, out="libnew.so")
    work.run_gcc("-O0", "-g", "-shared", "-fPIC", SOURCE, out="libother.so")
    address = get_symbol_address(library, "sum")
    work.write("crash.log", f"    #0 {address:#x} ({library}+{address:#x})")
    work.write("samples.txt", "".join(f"{address + offset:#x} 1\n" for offset in range(32)))
    work.write("notes.csv", f"address,note\n{address:#x},hot")
    work.write("lines.csv", f"start,end,file,line\n{address:#x},{address + 1:#x},map.s,12")
    work.write("spin.dot", "digraph spin { start -> again -> again -> done }")
    crash_source = work.write("crash.c", "int main(void) { __builtin_trap(); }")
    core = dump_core(work.run_gcc("-g", "-static", crash_source, out="crash"))
    expected_outputs = {
        "build libnew.so": "replaced",
        "objects --history": "replaced",
        "diff libnew.so --instructions": "changed",
        "where sum -o id:1": "sample.c:",
        "build libother.so --label v1": "1 object",
        "where sum -o libnew.so": "sample.c:",
        f"line sample.c:{find_marker_line(SOURCE, 'SQUARE')}": "square",
        "symbol squ*": "inlined",
        "disasm sum": "ret",
        "cfg choose -o libnew.so": "return",
        "loops sum": f"sample.c:{find_marker_line(SOURCE, 'LOOP')}",
        "calls choose": "puts",
        "refs puts": "puts@got",
        f"follow {address:#x} -o libnew.so": "sum",
        "symbolize crash.log": "sample.c:",
        "profile samples.txt -o libnew.so --pc sample --save today": "sum",
        "annotate sum -o libnew.so": "sum",
        "import table notes notes.csv": "notes",
        "import lines lines.csv -o libnew.so": "1",
        "import cfg spin.dot": "spin",
        "sql --schema scopes": "call_line",
        "remove --label v1": "libother.so",
        "prune": "libnew.so",
        f"merge {upgraded_db}": "added",
        "where left -o libsample.so": "right",
        "kernels": "nest",
        "profile monday": "sum",
        "objects": "libthumb.a",
        "upgrade": "already",
        "size --by function": "sum",
        "export parquet --relation functions": "functions",
        f"build {core}": "indexed",
        f"backtrace {core}": "crash.c:1",
    }
    commands = [*expected_outputs, "check"]
    assert {command.split()[0] for command in commands} == set(COMMANDS)
    output = run_tool(
        sys.executable, "-c", RUN_COMMANDS, stdin=json.dumps(commands), cwd=work.directory, env=environment
    )
    *results, (_, findings) = json.loads(output)
    for (command, expected), (status, text) in zip(expected_outputs.items(), results, strict=True):
        assert status == 0 and expected in text, (command, text)
    assert "no longer on disk" in findings and "damaged" not in findings


def test_views_and_documented_queries_have_the_same_rows_and_scans(environment, upgraded_db, work):
    db = shutil.copy(upgraded_db, work / "copy.db")
    connection = sqlite3.connect(db, isolation_level=None)
    connection.execute("CREATE TABLE pcs AS SELECT address FROM functions")
    documented = [*load_recipes().values(), *load_recipes("other-languages.md").values()]
    queries = [(query, dict.fromkeys(re.findall(r":(\w+)", query), 2)) for query in documented]
    queries += [(f"SELECT * FROM {name}", {}) for name in views.tables]
    output = run_tool(sys.executable, "-c", RUN_QUERIES, db, stdin=json.dumps(queries), env=environment)
    for query, (rows, scans) in zip(queries, json.loads(output), strict=True):
        expected = json.loads(json.dumps(connection.execute(*query).fetchall(), default=repr))
        assert sorted(rows, key=repr) == sorted(expected, key=repr), query
        assert scans.items() <= find_full_scans(connection, *query).items(), query
    connection.close()


def test_no_lookup_scans(environment, work):
    arguments = ["-q", "-p", "no:cacheprovider", "--basetemp", work / "tests", "tests/store/test_plans.py"]
    run_tool(sys.executable, "-m", "pytest", *arguments, cwd=REPOSITORY, env=environment)


def test_older_sqlite_is_refused_by_version(kernel_db, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 0))
    with pytest.raises(cidx.UnusableIndex, match=r"needs SQLite 3\.34 or later"):
        cidx.open(kernel_db)
