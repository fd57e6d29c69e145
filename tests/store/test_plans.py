"""No lookup, and no ordinary use of a large view, does a full scan of a large table."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import cidx
from cidx.store.schema.define import list_public_relations
from cidx.store.sqlite_access import connect_for_reading
from docs import schema_tables
from tests.support import SOURCES, build_test_index, find_marker_line, get_symbol_address, query_database
from tests.support.plans import find_full_scans

KEYS = {
    "instructions": "address",
    "line_ranges": "start_address",
    "blocks": "start_address",
    "calls": "address",
    "data_references": "target_address",
    "scopes": "id",
    "loops": "id",
}
ANY_ROW = r"SELECT 1 FROM \w+ WHERE object_id = \d+ LIMIT 1"
PROBE_LINE = find_marker_line(SOURCES / "inlined.h", "PROBE")
# Each lookup, and the tables in which it may scan all rows of one object.
LOOKUPS = {
    "where": (lambda index, address: index.where_many([address, "outer+4", 0x99999999]), ()),
    "where in an object": (lambda index, address: index.where(address, object="program"), ()),
    "where by offset": (lambda index, address: index.where(address, file_offset=True), ()),
    "where at run time": (
        lambda index, address: index.address_space(load_address=0x1000).where(address + 0x1001, pc="return"),
        (),
    ),
    "line": (lambda index, address: index.line(f"inlined.h:{PROBE_LINE}"), ()),
    "lines": (lambda index, address: index.line("sources/inlined.c:1-30", object="program"), ()),
    "symbol": (lambda index, address: index.symbol("inner") + index.symbol("outer"), ()),
    "symbol in an object": (lambda index, address: index.symbol("outer", object="program"), ()),
    "disasm": (
        lambda index, address: index.disasm("main") + index.disasm(f"{address:#x}..{address + 9:#x}"),
        (),
    ),
    "refs": (
        lambda index, address: index.refs("__libc_start_main") + index.refs("main") + index.refs(address),
        (),
    ),
    "where in data": (lambda index, address: index.where(".got"), ("sections",)),
    "objects": (lambda index, address: index.objects(), ()),
    "cfg": (lambda index, address: index.cfg("main"), ()),
    "loops": (lambda index, address: index.loops("main"), ()),
    # An imported graph has no imports, so the names in its calls are read.
    "calls": (lambda index, address: index.calls("outer"), ("imports", "_calls")),
    "annotate": (lambda index, address: index.annotate("outer"), ()),
    "follow": (lambda index, address: index.follower().follow(address), ()),
    "file offset": (lambda index, address: index.file_offset_of(address), ()),
}


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.run_gcc("-O2", "-g", SOURCES / "inlined.c", out="program")


@pytest.fixture(scope="module")
def db(program):
    return build_test_index(program).db


@pytest.fixture
def connection(db, work):
    with closing(sqlite3.connect(shutil.copy(db, work / "copy.db"))) as connection:
        connection.execute("CREATE TABLE user_table (object_id INTEGER, value INTEGER)")
        yield connection


def test_full_scans_are_detected(connection):
    assert find_full_scans(connection, "SELECT * FROM calls WHERE caller = 'main'") == {"_calls": "file"}
    assert find_full_scans(connection, "SELECT line FROM line_ranges WHERE object_id = 1") == {
        "_lines": "object"
    }
    assert find_full_scans(connection, "SELECT size FROM symbols WHERE object_id = 1") == {
        "symbols": "object"
    }


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN"])
@pytest.mark.parametrize("view", KEYS)
def test_join_to_a_large_view_uses_only_index_lookups(connection, view, join):
    for object_id in ("m.object_id", "1"):
        query = f"SELECT * FROM user_table m {join} {view} v ON v.object_id = {object_id} AND v.{KEYS[view]} = m.value"
        plan = str(connection.execute(f"EXPLAIN QUERY PLAN {query}").fetchall())
        assert not re.search("MATERIALIZE|BLOOM|AUTOMATIC", plan)
        assert find_full_scans(connection, query) == {}


@pytest.mark.parametrize("view", KEYS)
def test_counting_a_large_view_computes_no_column(connection, view):
    program = connection.execute(f"EXPLAIN SELECT count(*) FROM {view}").fetchall()
    operations = [row[1] for row in program]
    filter_column_count = int(view == "calls")  # it omits the calls that PLT stubs make
    assert operations.count("OpenRead") == 1 and operations.count("Column") == filter_column_count


@pytest.mark.parametrize("name", LOOKUPS)
def test_lookup_uses_only_index_lookups(db, program, connection, monkeypatch, name):
    lookup, allowed = LOOKUPS[name]
    statements = []

    def connect_with_tracing(*arguments):
        opened = connect_for_reading(*arguments)
        opened.set_trace_callback(statements.append)
        return opened

    monkeypatch.setattr("cidx.store.connection.connect_for_reading", connect_with_tracing)
    with cidx.open(db) as index:
        statements.clear()
        assert lookup(index, get_symbol_address(program, "probe"))
    queries = [statement for statement in statements if re.match(r"\s*(SELECT|WITH)", statement)]
    assert queries
    for query in (query for query in queries if not re.fullmatch(ANY_ROW, query)):
        scans = find_full_scans(connection, query)
        assert not scans.items() - {(table, "object") for table in allowed}, query


def test_schema_page_matches_the_schema(db):
    page = schema_tables.PAGE.read_text()
    assert page == schema_tables.render_page(), "run: python -m docs.schema_tables"
    columns = {
        relation.name: [
            name for (name,) in query_database(db, "SELECT name FROM pragma_table_info(?)", relation.name)
        ]
        for relation in list_public_relations()
    }
    assert columns == {relation.name: relation.columns.keys() for relation in list_public_relations()}
    links = re.findall(r"^    (\w+) \S+--\S+ (\w+) : (\w+)$", page, re.M)
    assert {name for link in links for name in link[:2]} == set(columns)
    assert [link for link in links if link[2] not in columns[link[1]]] == []
