"""Jump tables and loops in compiled code, against what the compilers wrote in their assembly."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from benchmarks.loops_vs_clang import TARGETS, compare_loops, compile_to_assembly
from tests.support import (
    build_test_index,
    find_marker_line,
    get_symbol_range,
    read_elf_symbols,
    require_tools,
)

SOURCE = Path(__file__).with_name("switches.c")
SWITCHES = "plain offset narrow masked shifted no_default cold_default in_loop far_cases nested threaded"
COMPILERS = {
    "gcc": ("x86_64", "gcc"),
    "gcc-cet": ("x86_64", "gcc", "-fcf-protection"),
    "clang": ("x86_64", "clang-19"),
    "gcc-a64": ("aarch64", "aarch64-linux-gnu-gcc-12"),
    "clang-a64": ("aarch64", "clang-19", "--target=aarch64-linux-gnu"),
}
TABLE = re.compile(r"^\S+:\n((?:\t\.(?:quad|xword|long|word|hword|2byte|byte)\t\(?\.L.*\n)+)", re.MULTILINE)


def link_program(work, triple, assembly):
    """Link `assembly`. Return the program without local labels, and the address of each label."""
    module = work.assemble(triple, "--save-temp-labels", assembly)
    stubs = work.write("stubs.s", "".join(f".globl {name}\n{name}: nop\n" for name in [*"abcdefg", "abort"]))
    labelled = work.run_lld("--discard-none", "-e0", module, work.assemble(triple, stubs, out="stubs.o"))
    program = work.run_objcopy(labelled, "--discard-locals", out="program", tool="llvm-objcopy-19")
    return program, {symbol.name: symbol.address for symbol in read_elf_symbols(labelled)}


def parse_tables(assembly, program, labels):
    ends = {
        get_symbol_range(program, name).stop for name in SWITCHES.split()
    }  # where unreachable cases point
    tables = {
        frozenset(labels[label] for label in re.findall(r"\t\(?(\.L\w+)", entries)) - ends
        for entries in TABLE.findall(assembly.read_text())
    }
    assert len(tables) >= 10
    return tables


def get_cases_by_jump(index):
    cases = defaultdict(set)
    for source, target in index.sql(
        "SELECT source_address, target_address FROM edges WHERE kind = 'indirect'"
    ):
        cases[source].add(target)
    return cases


@pytest.mark.parametrize(
    "flags", ["-O0 -fPIE", "-O0 -fno-pie", "-O1 -fPIE", "-O2 -fno-pie", "-O3 -fPIE", "-Os -fPIE"]
)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_cases_are_the_labels_in_the_compilers_tables(work, compiler, flags):
    triple, *command = COMPILERS[compiler]
    assembly = work.compile(*command, *flags.split(), "-S", SOURCE, out="a.s")
    program, labels = link_program(work, triple, assembly)
    assert set(map(frozenset, get_cases_by_jump(build_test_index(program)).values())) == parse_tables(
        assembly, program, labels
    )


@pytest.mark.parametrize("padding", [0, 300_000], ids=["one chunk", "parallel chunks"])
def test_table_of_a_relocatable_object_is_read_through_its_relocations(work, padding):
    assembly = work.compile("gcc", "-O1", "-fPIE", "-S", SOURCE, out="a.s")
    assembly.write_text(f"{assembly.read_text()}.text\n.skip {padding}, 0x90\n")
    labelled = work.assemble("x86_64", "--save-temp-labels", assembly)
    labels = {symbol.name: symbol.address for symbol in read_elf_symbols(labelled)}
    module = work.assemble("x86_64", assembly, out="plain.o")
    cases = get_cases_by_jump(build_test_index(module, jobs=2))
    assert set(map(frozenset, cases.values())) == parse_tables(assembly, module, labels)


def test_jump_through_a_pointer_is_a_tail_call_and_through_an_unknown_table_is_unresolved(work):
    index = build_test_index(work.run_gcc("-O2", "-shared", "-fPIC", SOURCE))
    exits = (
        "SELECT exit FROM blocks b JOIN functions f ON f.id = function_id WHERE name = ? AND exit NOT NULL"
    )
    assert index.query_column(exits, "through_pointer") == ["tail_call"]
    assert index.query_column(exits, "through_array") == ["unresolved"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_loop_has_the_line_of_its_for(work, compiler, level):
    index = build_test_index(work.compile(compiler, level, "-g", "-shared", "-fPIC", SOURCE))
    assert index.sql("SELECT depth, line FROM loops WHERE function = 'counted' ORDER BY depth") == [
        (1, find_marker_line(SOURCE, "OUTER")),
        (2, find_marker_line(SOURCE, "INNER")),
    ]


@pytest.mark.parametrize("target", TARGETS)
def test_loops_match_those_that_clang_reports(work, target):
    require_tools("clang-19", "llvm-mc-19", "ld.lld-19")
    compile_to_assembly(SOURCE, target, work / "a.s")
    comparison = compare_loops(work / "a.s", target, work.directory)
    assert sum(map(len, comparison.expected.values())) >= 4
    # Each case of threaded code can be the first to run, and clang reports no such irreducible loop.
    assert {comparison.names[function] for function in comparison.find_differing_functions()} <= {"threaded"}
