"""The line number and file path of an address."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

from tests.indexer.formats.elf.expectations import (
    FREESTANDING,
    PROBE_FRAMES,
    copy_probe_source,
    dump_debug_section,
    get_probe_frames,
)
from tests.support import (
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_reference_line_sequences,
    summarize_frames,
)


def test_gap_between_sequences_has_no_line(work):
    source = work.write("gaps.c", "int first(void) { return 1; } // FIRST\nint main(void) { return 2; }")
    program = work.run_gcc("-g", "-O2", "-ffunction-sections", "-falign-functions=64", *FREESTANDING, source)
    low, high = sorted(read_reference_line_sequences(program))
    gap = range(low[-1].address, high[0].address)
    assert len(gap) > 32

    index = build_test_index(program)
    assert all(not hit.frames and hit.symbol is None for hit in index.lookup_addresses(gap).values())
    assert index.lookup_address(gap.start - 1).frames[0].line == low[-1].line
    assert (
        index.query_value("SELECT max(end_address) FROM line_ranges WHERE start_address < ?", gap.stop)
        == gap.start
    )


@pytest.fixture(scope="module")
def stacked_rows(module_work):
    """A program, an address with several rows, and their lines in order."""
    source = module_work.write(
        "stacked.c",
        """
        int stacked(int x)
        {
            int copy = x;
            int again = copy;
            return again * 3;
        }
        """,
    )
    program = module_work.run_gcc("-g", "-O2", "-shared", "-nostdlib", "-fcf-protection=none", source)
    address = get_symbol_address(program, "stacked")
    lines = [row.line for row in read_reference_line_sequences(program)[0] if row.address == address]
    assert {3, 4} <= set(lines[:-1]) and lines[-1] == 5
    return program, address, lines


def test_where_returns_the_last_row_at_an_address(stacked_rows):
    program, address, lines = stacked_rows
    hit = build_test_index(program).lookup_address(address)
    assert summarize_frames(hit.frames) == [("stacked", "stacked.c", lines[-1])]
    assert not hit.alternatives


def test_earlier_rows_at_an_address_are_kept(stacked_rows):
    program, address, lines = stacked_rows
    alternative_lines = build_test_index(program).query_column(
        "SELECT line FROM line_alternatives WHERE start_address = ?", address
    )
    assert set(alternative_lines) | {lines[-1]} == set(lines)


def test_line_finds_a_row_that_a_later_one_overrides(stacked_rows):
    program, address, _ = stacked_rows
    matches = build_test_index(program).line("stacked.c:3")
    assert [(match.line, match.start, match.function) for match in matches] == [(3, address, "stacked")]


def test_line_zero_has_function_and_file_but_no_line(work):
    source = work.write(
        "tails.c",
        """
        void note(int), left(void), right(void);
        void tails(int x) {
            if (x) {
                left();
                note(1);
            } else {
                right();
                note(1);
            }
            left();
        }
        """,
    )
    program = work.run_clang("-g", "-O2", "-shared", "-fPIC", "-nostdlib", source)
    [rows] = read_reference_line_sequences(program)
    merged = [
        row.address for row, next_row in pairwise(rows) if row.line == 0 and next_row.address > row.address
    ]
    assert merged

    for hit in build_test_index(program).lookup_addresses(merged).values():
        assert summarize_frames(hit.frames) == [("tails", "tails.c", None)]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("version", [4, 5])
def test_files_are_numbered_by_the_line_table_version(work, compiler, version):
    program = work.compile(compiler, f"-gdwarf-{version}", "-O2", *FREESTANDING, copy_probe_source(work))
    assert re.search(rf"DWARF Version:\s+{version}", dump_debug_section(work, program, "rawline"))

    frames = build_test_index(program).lookup_address(get_symbol_address(program, "probe")).frames
    assert summarize_frames(frames) == PROBE_FRAMES
    assert [Path(frame.file) for frame in frames] == [work / name for _, name, _ in PROBE_FRAMES]


def test_call_file_zero_is_the_main_file_in_dwarf_5(work):
    program = work.run_clang("-gdwarf-5", "-O2", *FREESTANDING, copy_probe_source(work))
    assert re.search(r"DW_AT_call_file\s*: (\(\w+\) )?0$", dump_debug_section(work, program), re.MULTILINE)

    assert get_probe_frames(build_test_index(program), program) == PROBE_FRAMES


def test_line_table_older_than_its_unit_follows_its_own_version(work):
    assembly = work.run_gcc("-gdwarf-5", "-O2", "-S", copy_probe_source(work), out="inlined.s")
    assembly.write_text(re.sub(r"\t\.file 0 .*\n", "", assembly.read_text()))
    program = work.run_gcc("-Wa,--gdwarf-4", *FREESTANDING, assembly)
    assert re.search(r"Version:\s+5", dump_debug_section(work, program))
    assert re.search(r"DWARF Version:\s+4", dump_debug_section(work, program, "rawline"))

    assert get_probe_frames(build_test_index(program), program) == PROBE_FRAMES


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("version", [4, 5])
def test_relative_compile_directory_is_joined_once(work, compiler, version):
    work.write("in.c", "int main(void) { return 0; }")
    mapping = f"-fdebug-prefix-map={work.directory}=./sub"
    program = work.compile(compiler, f"-gdwarf-{version}", mapping, *FREESTANDING, "in.c")
    assert re.search(r"DW_AT_comp_dir.*: \./sub$", dump_debug_section(work, program), re.MULTILINE)

    assert (
        build_test_index(program).lookup_address(get_symbol_address(program, "main")).frames[0].file
        == "./sub/in.c"
    )


def test_lines_without_functions_take_the_name_of_the_symbol(work):
    source = work.write(
        "bare.S",
        """
        .globl main
        main:
            nop
            ret // RETURN
        """,
    )
    program = work.run_gcc("-g", *FREESTANDING, source)
    assert "DW_TAG_subprogram" not in dump_debug_section(work, program)

    hit = build_test_index(program).lookup_address(get_symbol_address(program, "main") + 1)
    assert (hit.symbol, hit.symbol_offset) == ("main", 1)
    assert summarize_frames(hit.frames) == [("main", "bare.S", find_marker_line(source, "RETURN"))]


def test_code_without_debug_information_has_one_frame_named_for_its_symbol(work):
    program = work.run_gxx("-shared", "-nostdlib", work.write("plain.cc", "int plain(int x) { return x; }"))
    assert dump_debug_section(work, program) == ""

    index = build_test_index(program)
    for hit in index.lookup_addresses(get_symbol_range(program, "_Z5plaini")).values():
        assert (hit.symbol, summarize_frames(hit.frames)) == ("_Z5plaini", [("plain(int)", None, None)])
    assert index.query_column("SELECT has_lines FROM objects") == [0]
