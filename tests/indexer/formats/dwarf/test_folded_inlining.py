"""Identically folded functions whose line sequences start in inlined code."""

import pytest

from tests.indexer.formats.elf.expectations import FREESTANDING
from tests.support import build_test_index, find_marker_line, get_symbol_address, require_tools

FUNCTIONS = """
static inline int late(int x);
static inline int early(int x) { return x * 7 + 1; } // EARLY
int apple(int x) {
    return late(x) ^ 5; } // APPLE
int pear(int x) {
    return early(x) ^ 5; } // PEAR
int plum(int x) {
    return (x * 7 + 1) ^ 5; } // PLUM
static inline int late(int x) { return x * 7 + 1; } // LATE
int main(void) { int (*volatile calls[])(int) = {apple, pear, plum}; return calls[0](1); }
"""
TEMPLATES = """
struct Early { static int get(int x) { return x * 7 + 1; } }; // EARLY
struct Late { static int get(int x) { return x * 7 + 1; } }; // LATE
template <class T> int apply(int x) {
    return T::get(x) ^ 5; } // APPLY
int main() { int (*volatile calls[])(int) = {apply<Early>, apply<Late>}; return calls[0](1); }
"""


def link_folded(work, source, linker, debug_flag="-g"):
    """Compile with clang, which unlike gcc emits no row for the declaration of a function without a prologue."""
    flags = (debug_flag, "-O1", "-ffunction-sections", "-fno-asynchronous-unwind-tables", "-fno-exceptions")
    link_flags = ("-Wl,--icf=all", "-Wl,-e,main")
    if linker == "lld":
        return work.cross_compile("x86_64-linux-gnu", *flags, *link_flags, source)
    require_tools("ld.gold")
    object_file = work.cross_compile("x86_64-linux-gnu", *flags, "-c", source, out="a.o")
    return work.run_gcc(*link_flags, *FREESTANDING, "-fuse-ld=gold", object_file)


def get_lines_by_symbol(program, symbol):
    """Return the lines of each named candidate's frames at `symbol`, innermost first."""
    location = build_test_index(program).lookup_address(get_symbol_address(program, symbol))
    return {
        candidate.symbol: [frame.line for frame in candidate.frames]
        for candidate in [location, *location.alternatives]
        if candidate.symbol
    }


def get_expected_lines(source, linker, markers_by_symbol, symbol):
    lines = [find_marker_line(source, marker) for marker in markers_by_symbol[symbol]]
    # lld keeps the ranges of inlined copies only for the first function.
    return lines if linker == "gold" or symbol == next(iter(markers_by_symbol)) else lines[:1]


@pytest.mark.parametrize("linker", ["gold", "lld"])
@pytest.mark.parametrize(
    ("name", "text", "markers_by_symbol"),
    [
        ("a.c", FUNCTIONS, {"apple": ["LATE", "APPLE"], "pear": ["EARLY", "PEAR"], "plum": ["PLUM"]}),
        (
            "a.cpp",
            TEMPLATES,
            {"_Z5applyI5EarlyEii": ["EARLY", "APPLY"], "_Z5applyI4LateEii": ["LATE", "APPLY"]},
        ),
    ],
    ids=["functions", "templates"],
)
def test_each_function_gets_its_own_lines(work, linker, name, text, markers_by_symbol):
    source = work.write(name, text)
    program = link_folded(work, source, linker)

    assert get_lines_by_symbol(program, next(iter(markers_by_symbol))) == {
        symbol: get_expected_lines(source, linker, markers_by_symbol, symbol) for symbol in markers_by_symbol
    }


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_functions_are_null_without_declaration_lines(work, linker):
    source = work.write("a.c", FUNCTIONS)
    program = link_folded(work, source, linker, "-gline-tables-only")

    location = build_test_index(program).lookup_address(get_symbol_address(program, "apple"))
    assert {
        (candidate.symbol, frame.function, frame.line)
        for candidate in [location, *location.alternatives]
        for frame in candidate.frames
    } == {(None, None, find_marker_line(source, marker)) for marker in ("LATE", "EARLY", "PLUM")}
