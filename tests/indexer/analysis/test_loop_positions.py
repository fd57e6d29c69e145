"""A loop's file and line are those of its statement, although its closing branch is inlined from an iterator."""

import os

import pytest

import cidx
from tests.indexer.analysis.samples import compile_iterators, write_loop_graph
from tests.support import build_test_index, find_marker_line, get_symbol_range


def get_positions(index, function, kind="shared"):
    rows = index.sql(
        "SELECT l.file, l.line FROM loops l JOIN objects o ON o.id = l.object_id"
        " WHERE function = ? AND (o.kind = 'graph') = ? ORDER BY depth",
        function,
        kind == "graph",
    )
    return [(file and os.path.basename(file), line) for file, line in rows]


def get_marked_positions(work, *markers):
    return [("iterators.cc", find_marker_line(work / "iterators.cc", marker)) for marker in markers]


def split_debug_file(work, library):
    debug_file = work.run_objcopy(library, "--only-keep-debug", out="debug/library.debug")
    return work.run_objcopy(library, "--strip-debug", out="stripped/library.so"), debug_file


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_loop_over_an_inlined_iterator_is_at_its_statement(work, compiler):
    index = build_test_index(compile_iterators(work, compiler))
    assert get_positions(index, "visit_once") == get_marked_positions(work, "ONCE")
    assert get_positions(index, "visit_grid") == get_marked_positions(work, "GRID", "ROW")


def test_range_for_is_at_its_statement(work):
    source = work.write(
        "ranges.cc",
        """
        #include <map>
        void visit(int);
        extern "C" void visit_map(std::map<int, int> &items) {
            for (auto &item : items) // LOOP
                visit(item.second);
        }
        """,
    )
    index = build_test_index(work.run_gxx("-O2", "-g", "-c", source, out="ranges.o"))
    assert get_positions(index, "visit_map") == [("ranges.cc", find_marker_line(source, "LOOP"))]


def test_rust_for_is_at_its_statement(work):
    source = work.write(
        "grid.rs",
        """
        #[no_mangle]
        pub fn visit_grid(size: usize, visit: fn(usize, usize)) {
            for row in 0..size { // ROWS
                for column in 0..size { // COLUMNS
                    visit(row, column);
                }
            }
        }
        """,
    )
    index = build_test_index(
        work.run_rustc("-g", "-O", "--crate-type=lib", "--emit=obj", source, out="grid.o")
    )
    expected = [("grid.rs", find_marker_line(source, marker)) for marker in ("ROWS", "COLUMNS")]
    assert get_positions(index, "visit_grid") == expected
    assert [loop.line for loop in index.loops("visit_grid")] == [line for _, line in expected]


@pytest.mark.parametrize("order", [1, -1], ids=["code first", "debug file first"])
def test_position_does_not_depend_on_the_order_of_files(work, order):
    first, second = split_debug_file(work, compile_iterators(work))[::order]
    index = build_test_index(second, db=build_test_index(first).db)
    assert get_positions(index, "visit_grid") == get_marked_positions(work, "GRID", "ROW")


def test_imported_graph_has_the_scopes_of_its_binary(work):
    library = compile_iterators(work)
    index = build_test_index(library)
    cidx.import_cfg(write_loop_graph(work, library), index.db, object=library.name)
    assert get_positions(index, "visit_once", "graph") == get_marked_positions(work, "ONCE")


def test_imported_graph_gains_the_scopes_of_a_later_debug_file(work):
    stripped, debug_file = split_debug_file(work, compile_iterators(work))
    index = build_test_index(stripped)
    cidx.import_cfg(write_loop_graph(work, stripped), index.db, object=stripped.name)
    assert get_positions(index, "visit_once", "graph") == [(None, None)]
    build_test_index(debug_file, db=index.db)
    assert get_positions(index, "visit_once", "graph") == get_marked_positions(work, "ONCE")


def test_imported_lines_position_a_loop_until_scopes_attribute_its_latch_to_a_callee(work):
    stripped, debug_file = split_debug_file(work, compile_iterators(work))
    index = build_test_index(stripped)
    extent = get_symbol_range(stripped, "visit_once")
    index.import_lines([(extent.start, extent.stop, "generated.lua", 7)])
    assert get_positions(index, "visit_once") == [("generated.lua", 7)]
    build_test_index(debug_file, db=index.db)
    assert get_positions(index, "visit_once") == get_marked_positions(work, "ONCE")
