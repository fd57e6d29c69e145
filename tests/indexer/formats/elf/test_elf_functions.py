"""Functions that the compiler split, and functions that the linker merged."""

import pytest

from tests.indexer.formats.elf.expectations import FREESTANDING
from tests.support import (
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_llvm_disassembly,
    read_reference_line_sequences,
    require_tools,
    summarize_frames,
)

SPLIT = """
    __attribute__((cold)) void complain(int);
    int checked(int x) {
        if (x < 0) {
            complain(x); // COMPLAIN
            complain(x + 1);
        }
        return x * 3;
    }
"""


def build_split_library(work, *flags):
    library = work.run_gcc(*flags, "-O2", "-shared", "-fPIC", "-nostdlib", work.write("split.c", SPLIT))
    hot, cold = get_symbol_range(library, "checked"), get_symbol_range(library, "checked.cold")
    assert hot and cold
    return library, hot, cold


@pytest.mark.parametrize("debug", ["-gdwarf-4", "-gdwarf-5", "-g0"])
def test_cold_part_is_a_second_range_of_its_function(work, debug):
    library, hot, cold = build_split_library(work, debug)

    index = build_test_index(library)
    [(function, *row)] = index.sql("SELECT id, name, address, size FROM functions WHERE name LIKE 'checked%'")
    assert row == ["checked", hot.start, len(hot) + len(cold)]
    ranges = index.sql(
        "SELECT start_address, end_address FROM function_ranges WHERE function_id = ?", function
    )
    assert sorted(ranges) == sorted([(hot.start, hot.stop), (cold.start, cold.stop)])
    assert index.query_value("SELECT function FROM instructions WHERE address = ?", cold.start) == "checked"


def test_cold_part_has_its_own_symbol_and_the_frame_of_its_function(work):
    library, _, cold = build_split_library(work, "-g")
    call = next(row for row in read_llvm_disassembly(library, within=cold) if row.mnemonic == "call")

    hit = build_test_index(library).lookup_address(call.address)
    assert hit.symbol == "checked.cold"
    assert summarize_frames(hit.frames) == [
        ("checked", "split.c", find_marker_line(work / "split.c", "COMPLAIN"))
    ]


def test_disassembly_of_a_function_includes_its_cold_part(work):
    library, hot, cold = build_split_library(work, "-g")
    expected = {
        row.address for row in read_llvm_disassembly(library) if row.address in hot or row.address in cold
    }

    assert {row.address for row in build_test_index(library).disasm("checked")} == expected


IDENTICAL_FUNCTIONS = {
    "apple": "int apple(int x) { return x * 7 + 1; } // APPLE\n",
    "pear": "int pear(int x) { return x * 7 + 1; } // PEAR\n",
    "plum": "int plum(int x) { return x * 7 + 1; } // PLUM\n",
}
CALLER = "int apple(int), pear(int), plum(int);\nint main(void) { return apple(1) + pear(2) + plum(3); }"


def build_folded_program(work, linker, layout):
    """Return a program whose identical functions share one body, and the expected frame of each."""
    if layout == "one file":
        source_by_name = dict.fromkeys(
            IDENTICAL_FUNCTIONS, work.write("identical.c", "".join(IDENTICAL_FUNCTIONS.values()))
        )
    else:
        source_by_name = {name: work.write(f"{name}.c", text) for name, text in IDENTICAL_FUNCTIONS.items()}
    sources = [*sorted(set(source_by_name.values())), work.write("main.c", CALLER)]
    flags = ("-g", "-O1", "-ffunction-sections", "-Wl,--icf=all", "-Wl,-e,main")
    if linker == "gold":
        require_tools("ld.gold")
        no_unwinding = "-fno-asynchronous-unwind-tables"  # gold folds only if unwind entries are equal
        program = work.run_gcc(*flags, no_unwinding, *FREESTANDING, "-fuse-ld=gold", *sources)
    else:
        program = work.cross_compile("x86_64-linux-gnu", *flags, *sources)
    [body] = {get_symbol_range(program, name) for name in IDENTICAL_FUNCTIONS}
    assert [rows[0].address for rows in read_reference_line_sequences(program)].count(body.start) == len(
        IDENTICAL_FUNCTIONS
    )
    return program, {
        name: (name, source.name, find_marker_line(source, name.upper()))
        for name, source in source_by_name.items()
    }


def list_candidates(hit):
    return sorted((match.symbol, summarize_frames(match.frames)) for match in [hit, *hit.alternatives])


@pytest.mark.parametrize("layout", ["one file", "a file each"])
class TestIdenticalCodeFolding:
    def test_every_candidate_has_its_own_name_and_line(self, work, layout):
        program, frames = build_folded_program(work, "gold", layout)

        for hit in build_test_index(program).lookup_addresses(get_symbol_range(program, "apple")).values():
            assert list_candidates(hit) == [(name, [frame]) for name, frame in frames.items()]

    def test_function_never_gets_the_line_of_another_when_its_scope_is_discarded(self, work, layout):
        """lld keeps the line sequences of folded functions, but only one of their scopes."""
        program, frames = build_folded_program(work, "lld", layout)

        matches = list_candidates(
            build_test_index(program).lookup_address(get_symbol_address(program, "apple"))
        )
        assert {symbol for symbol, _ in matches} >= set(IDENTICAL_FUNCTIONS)
        assert any(symbol and actual_frames == [frames[symbol]] for symbol, actual_frames in matches)
        for symbol, [(function, file, line)] in matches:
            assert function == symbol
            assert line is None or symbol is None or (function, file, line) == frames[symbol]

    def test_line_of_each_folded_function_resolves_to_the_shared_body(self, work, layout):
        program, frames = build_folded_program(work, "gold", layout)

        index = build_test_index(program)
        for name, file, line in frames.values():
            matches = index.line(f"{file}:{line}")
            assert min(match.start for match in matches) == get_symbol_address(program, name)
            assert {match.function for match in matches} == {name}

    def test_shared_body_is_one_function(self, work, layout):
        program, _ = build_folded_program(work, "gold", layout)
        body = get_symbol_range(program, "apple")

        assert build_test_index(program).query_column(
            "SELECT size FROM functions WHERE address = ?", body.start
        ) == [len(body)]
