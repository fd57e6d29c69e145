"""Deduplicated data (instruction forms and the parts of long names) reads as if it were stored in full."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cidx
from cidx.indexer.build.object_writer import ObjectWriter
from cidx.indexer.storage import transactions
from tests.support import build_test_index, get_symbol_address, query_database, read_llvm_frames
from tests.support.contents import assert_same_rows
from tests.support.libraries import build_scale_library

MULTIPLIERS = "SELECT operands FROM instruction_forms WHERE mnemonic = 'imul'"
FACTORS = (1001, 1003, 1007, 1011, 1013)


def read_multipliers(db):
    return sorted(int(operands.rpartition(" ")[2], 16) for (operands,) in query_database(db, MULTIPLIERS))


def assert_equals_separate_builds(db, paths):
    separate_db = db.with_name("separate.db")
    separate_db.unlink(missing_ok=True)
    for path in paths:
        build_test_index(path, db=separate_db)
    assert_same_rows(db, separate_db)


@pytest.fixture
def paths(work):
    return [build_scale_library(work, f"lib{factor}.so", factor) for factor in FACTORS]


def test_small_objects_of_one_build_share_their_forms(paths):
    index = build_test_index(*paths)
    assert index.query_value("SELECT count(*) FROM instruction_forms WHERE mnemonic = 'ret'") == 1
    assert_equals_separate_builds(index.db, paths)


# Each example builds a new index, and only reads the libraries.
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(removal_order=st.permutations(FACTORS))
def test_removal_in_any_order_takes_an_objects_own_forms_and_no_others(paths, removal_order):
    index, remaining = build_test_index(*paths), dict(zip(FACTORS, paths, strict=True))
    for factor in removal_order:
        assert read_multipliers(index.db) == list(remaining)
        assert_equals_separate_builds(index.db, remaining.values())
        index.remove(remaining.pop(factor))
    assert index.query_value("SELECT count(*) FROM instruction_forms") == 0


def test_replaced_object_leaves_no_form_behind(work, paths):
    index = build_test_index(*paths)
    build_test_index(build_scale_library(work, paths[1].name, 2003), db=index.db)
    assert read_multipliers(index.db) == [1001, 1007, 1011, 1013, 2003]
    assert_equals_separate_builds(index.db, paths)


def fail_in_second_library(connection):
    if connection.execute("SELECT 1 FROM objects WHERE name = 'lib1003.so'").fetchone():
        raise cidx.BadInput("damaged")


def fail_among_rows(writer, *rest, track_progress=ObjectWriter._track_progress):
    yield from track_progress(writer, *rest)
    fail_in_second_library(writer.connection)


def fail_after_rows(writer, *rest, write=ObjectWriter._write_layers):
    result = write(writer, *rest)
    fail_in_second_library(writer.connection)
    return result


@pytest.mark.parametrize(
    ("method", "failing"), [("_track_progress", fail_among_rows), ("_write_layers", fail_after_rows)]
)
def test_forms_of_an_object_that_failed_are_not_reused(work, paths, monkeypatch, method, failing):
    duplicate = build_scale_library(work, "duplicate.so", 1003, "-Wl,--build-id=0x1234")
    with monkeypatch.context() as patch:
        patch.setattr(ObjectWriter, method, failing)
        report = cidx.build([*paths[:2], duplicate], work / "cidx.db", jobs=1)
    assert [outcome.status for outcome in report.outcomes] == ["indexed", "failed", "indexed"]
    assert_equals_separate_builds(work / "cidx.db", [paths[0], duplicate])


def test_forms_that_another_writer_removed_between_commits_are_not_reused(work, paths, monkeypatch):
    def remove_first(outcome, progress):
        if outcome and outcome.path == str(paths[0]):
            with cidx.open(work / "cidx.db") as index:
                index.remove(paths[0])

    monkeypatch.setattr(transactions, "_FIRST_COMMIT_SECONDS", 0)
    cidx.build(paths, work / "cidx.db", jobs=1, listener=remove_first)
    assert_equals_separate_builds(work / "cidx.db", paths[1:])


def test_long_names_read_back_whole(work):
    source = """
    template <class A, class B> struct PairOfTwoThings {};
    template <int N> struct Élément {};
    template <int N> struct Tree { using Type = PairOfTwoThings<typename Tree<N - 1>::Type, Élément<N>>; };
    template <> struct Tree<0> { using Type = int; };
    template <class T> __attribute__((always_inline)) inline int inner(T *, volatile int *x) { return *x; }
    template <class T> int outer(T *tree, volatile int *x) { return inner(tree, x); }
    """
    depths = (1, 6, 7, 30, 31)
    source += "".join(f"template int outer(Tree<{depth}>::Type *, volatile int *);\n" for depth in depths)
    path = work.run_clangxx("-g", "-O1", "-shared", "-fPIC", work.write("long.cc", source), out="long.so")
    index = build_test_index(path)
    mangled = [name for name in work.run("nm", "-j", path).split() if "outer" in name]
    addresses = [get_symbol_address(path, name) for name in mangled]
    expected = read_llvm_frames(path, addresses, "--demangle")
    names = [frame[0] for address in addresses for frame in expected[address]]
    assert len(names) == 2 * len(depths) and min(map(len, names)) < 100 and max(map(len, names)) > 1000
    assert [
        frame.function for address in addresses for frame in index.lookup_address(address).frames
    ] == names
    assert sorted(index.query_column("SELECT name FROM scope_names WHERE base_name = 'inner'")) == sorted(
        names[::2]
    )
    raw = read_llvm_frames(path, addresses, "--no-demangle")
    copies = {match.address: match.name for match in index.symbol("*inner<*Élément<1>*")}
    assert copies == {address: raw[address][0][0] for address in addresses}
