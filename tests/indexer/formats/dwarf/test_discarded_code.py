"""A linker discards unused code but keeps its debug information, which then points at other code."""

import pytest

from tests.indexer.formats.elf.expectations import FREESTANDING, dump_debug_section, list_problems
from tests.support import (
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_range,
    read_elf_symbols,
    read_reference_line_sequences,
    require_tools,
    summarize_frames,
)

GC_SECTIONS_FLAGS = ("-g", "-O1", "-ffunction-sections", "-Wl,--gc-sections")
LIVE = "int main(void) { return 7; } // MAIN"
DEAD = """
    static inline __attribute__((always_inline)) void filler(void) {
        __asm__ volatile(".fill 8192, 1, 0x90");
    }
    void unused(void) {
        filler();
    }
"""


def link_with_dead_code(work, *flags, dead=DEAD, live=LIVE):
    program = work.run_gcc(*flags, work.write("dead.c", dead), work.write("live.c", live))
    assert "unused" not in {symbol.name for symbol in read_elf_symbols(program)}
    return program


def assert_only_live_code_resolves(work, program):
    index = build_test_index(program)
    for hit in index.lookup_addresses(get_symbol_range(program, "main")).values():
        assert summarize_frames(hit.frames) == [("main", "live.c", find_marker_line(work / "live.c", "MAIN"))]
        assert not hit.alternatives
    for relation in ("line_ranges", "line_alternatives"):
        assert index.sql(f"SELECT * FROM {relation} WHERE file LIKE '%dead.c'") == []
    assert index.sql("SELECT name FROM scopes WHERE name LIKE 'unused%' OR name = 'filler'") == []
    assert list_problems(index) == []


@pytest.mark.parametrize("version", [4, 5])
def test_discarded_function_at_zero_does_not_cover_live_code(work, version):
    program = link_with_dead_code(work, *GC_SECTIONS_FLAGS, f"-gdwarf-{version}", "-fPIE", "-pie")
    dead = read_reference_line_sequences(program)[0]
    assert dead[0].address == 0 and dead[-1].address > get_symbol_range(program, "main").stop

    assert_only_live_code_resolves(work, program)


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("tombstone", [1, 2**64 - 1, 2**64 - 2], ids=["1", "-1", "-2"])
def test_tombstone_gives_no_rows(work, tombstone, version):
    require_tools("ld.lld-19")
    sources = [work.write("dead.c", DEAD), work.write("live.c", LIVE)]
    flags = ("-c", "-g", f"-gdwarf-{version}", "-O1", "-ffunction-sections")
    units = [work.run_gcc(*flags, source, out=f"{source.stem}.o") for source in sources]
    tombstone_flags = [
        f"-zdead-reloc-in-nonalloc=.debug_{part}={tombstone:#x}" for part in ("line", "info", "rnglists")
    ]
    program = work.run_lld("-pie", "-emain", "--gc-sections", *tombstone_flags, *units)
    assert read_reference_line_sequences(program)[0][0].address == tombstone

    assert_only_live_code_resolves(work, program)


def test_addend_left_by_gold_does_not_name_live_code(work):
    """gold resolves a discarded section to 0, so its second function appears to start inside live code."""
    require_tools("ld.gold")
    dead = DEAD + '    void unused_too(void) { __asm__ volatile(".fill 64, 1, 0x90"); }'
    live = 'int main(void) { __asm__ volatile(".fill 8400, 1, 0x90"); return 7; } // MAIN'
    flags = ("-g", "-fuse-ld=gold", "-Wl,--gc-sections", "-fPIE", "-pie")
    program = link_with_dead_code(work, *flags, dead=dead, live=live)
    second = dump_debug_section(work, program).split("unused_too")[1].split("DW_AT_low_pc")[1].splitlines()[0]
    assert int(second.split()[-1], 16) in get_symbol_range(program, "main")

    assert_only_live_code_resolves(work, program)


def test_real_code_at_address_zero_resolves(work):
    source = work.write("live.c", LIVE)
    program = work.run_gcc("-g", *FREESTANDING, "-Wl,-Ttext=0", source)
    assert get_symbol_range(program, "main").start == 0

    index = build_test_index(program)
    hit = index.lookup_address(0)
    assert (hit.symbol, hit.symbol_offset) == ("main", 0)
    assert hit.file_offset == find_elf_section(program, ".text").file_offset
    assert summarize_frames(hit.frames) == [("main", "live.c", find_marker_line(source, "MAIN"))]
    assert index.sql("SELECT name, address FROM scopes") == [("main", 0)]


def test_firmware_keeps_the_sequence_that_matches_the_symbol_at_zero(work):
    program = link_with_dead_code(work, *GC_SECTIONS_FLAGS, *FREESTANDING, "-Wl,-Ttext=0")
    dead, live = read_reference_line_sequences(program)
    assert dead[0].address == live[0].address == 0
    assert live[-1].address == get_symbol_range(program, "main").stop < dead[-1].address

    assert_only_live_code_resolves(work, program)


def test_firmware_never_takes_a_discarded_line_of_the_same_extent(work):
    dead = "int unused(void) { return 8; }"
    program = link_with_dead_code(work, *GC_SECTIONS_FLAGS, *FREESTANDING, "-Wl,-Ttext=0", dead=dead)
    extents = [range(rows[0].address, rows[-1].address) for rows in read_reference_line_sequences(program)]
    assert extents == [get_symbol_range(program, "main")] * 2

    hit = build_test_index(program).lookup_address(0)
    assert summarize_frames(hit.frames) in ([("main", "live.c", 1)], [("main", None, None)])
    assert not hit.alternatives


def test_inline_function_emitted_by_two_units_has_one_result(work):
    """GNU ld points the debug information of the discarded copy at the retained copy."""
    header = work.write("twice.h", "inline int twice(int x) { return 2 * x; } // TWICE")
    first = work.write("first.cc", '#include "twice.h"\nint main() { return twice(1); }')
    second = work.write("second.cc", '#include "twice.h"\nint other() { return twice(2); }')
    program = work.run_gxx("-g", *FREESTANDING, first, second)
    start = get_symbol_range(program, "_Z5twicei").start
    assert [rows[0].address for rows in read_reference_line_sequences(program)].count(start) == 2

    hit = build_test_index(program).lookup_address(start)
    assert summarize_frames(hit.frames) == [("twice(int)", "twice.h", find_marker_line(header, "TWICE"))]
    assert not hit.alternatives
