"""`cidx upgrade` gives a format 1 index the functions, calls and loops of a new build."""

import shutil
import tarfile
from types import SimpleNamespace

import pytest

from cidx.core.errors import DecoderUnavailable
from cidx.indexer.maintenance.check import check
from cidx.indexer.upgrade.api import upgrade
from tests.indexer.analysis.samples import FORMAT_1_ARCHIVE, index_samples
from tests.support import query_database, run_cidx, run_tool

FUNCTION = "(SELECT address FROM functions WHERE id = {})"
LOOP = "(SELECT header_address FROM loops WHERE id = {})"
# The columns of each relation, with addresses in place of ids.
COLUMNS = {
    "symbols": "r.name, demangled, address, r.size, size_inferred, r.kind",
    "_symbol_ranges": "address, r.size, (SELECT name FROM symbols WHERE id = symbol_id)",
    "functions": "r.name, address, r.size, no_return",
    "function_ranges": f"start_address, end_address, {FUNCTION.format('function_id')}",
    "blocks": f"start_address, end_address, exit, label, {FUNCTION.format('r.function_id')}, {LOOP.format('loop_id')}",
    "edges": "source_address, target_address, r.kind, is_back_edge",
    "calls": "address, caller, callee, external, target_address, is_tail_call, "
    + FUNCTION.format("callee_id"),
    "loops": f"function, header_address, depth, blocks, irreducible, file, line, {LOOP.format('r.parent_id')}",
    "loop_entries": f"address, {LOOP.format('loop_id')}",
}


@pytest.fixture(scope="module")
def indexes(module_work):
    with tarfile.open(FORMAT_1_ARCHIVE) as archive:
        archive.extractall(module_work.directory, filter="data")
    original, rebuilt = module_work / "format_1.db", module_work / "rebuilt.db"
    upgraded = shutil.copy(original, module_work / "upgraded.db")
    upgrade(upgraded)

    def run_command(*arguments):
        result = run_cidx(*arguments, "--db", rebuilt, cwd=module_work.directory)
        assert result.status == 0, result.stderr

    index_samples(run_command, module_work.directory)
    return SimpleNamespace(original=original, upgraded=upgraded, rebuilt=rebuilt)


@pytest.mark.parametrize("relation", COLUMNS)
def test_rows_equal_those_of_a_new_build(indexes, relation):
    query = f"SELECT o.name, {COLUMNS[relation]} FROM {relation} r JOIN objects o ON o.id = r.object_id"
    expected = sorted(query_database(indexes.rebuilt, query), key=repr)
    assert expected
    assert sorted(query_database(indexes.upgraded, query), key=repr) == expected


def test_irreducible_loops_are_nested_again(indexes):
    query = "SELECT depth, irreducible FROM _loops l JOIN functions f ON f.id = function_id WHERE name = 'machine'"
    assert sorted(query_database(indexes.original, query)) == sorted([(1, 1), (2, 0), (3, 0)] * 2)
    assert sorted(query_database(indexes.upgraded, query)) == sorted([(1, 1), (2, 0)] * 2)


@pytest.mark.parametrize(
    ("table", "column"), [("symbols", "name"), ("functions", "address"), ("_loops", "header")]
)
def test_remaining_rows_keep_their_ids_and_no_id_is_reused(indexes, table, column):
    query = f"SELECT id, object_id, {column} FROM {table}"
    before, after = set(query_database(indexes.original, query)), set(query_database(indexes.upgraded, query))
    new_rows = after - before
    assert before & after
    assert {row[1:] for row in new_rows}.isdisjoint(row[1:] for row in before)
    assert all(row[0] > max(before)[0] for row in new_rows)


def test_missing_decoder_is_named_and_leaves_the_index_in_format_1(indexes, work):
    db = shutil.copy(indexes.original, work / "cidx.db")
    run_tool("sqlite3", db, "UPDATE objects SET isa = 'amdgcn', cpu = 'gfx0' WHERE name = 'libparts.so'")
    with pytest.raises(DecoderUnavailable, match=r"libparts\.so: the upgrade must decode its code again"):
        upgrade(db)
    assert query_database(db, "PRAGMA user_version") == [(1,)]


def test_check_finds_no_damage(indexes):
    assert {finding.kind for finding in check(str(indexes.upgraded))} == {"gone"}
