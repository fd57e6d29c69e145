"""Whole programs from gcc, clang, rustc and Go."""

import os
import re

import pytest

from tests.indexer.formats.elf.expectations import assert_rows_cover_code, list_problems
from tests.support import (
    build_test_index,
    find_marker_line,
    read_elf_symbols,
    read_llvm_disassembly,
    read_llvm_frames,
    summarize_frames,
)

# gcc names the parts and clones of a function with a suffix, which only the symbol table has.
CLONE_SUFFIX = re.compile(r" \(\.[\w.]+\)$")


@pytest.mark.parametrize("version", [2, 3, 4, 5])
@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_frames_of_every_instruction_match_llvm_symbolizer(work, compiler, version):
    sources = [work.copy("ledger.cc", "ledger.h"), work.copy("ledger_report.cc")]
    library = work.compile(compiler, f"-gdwarf-{version}", "-O2", "-shared", "-fPIC", "-nostdlib", *sources)
    assert re.search(rf"Version:\s+{version}", work.run("readelf", "-wi", "--dwarf-depth=1", library))
    bodies = [
        range(symbol.address, symbol.address + symbol.size)
        for symbol in read_elf_symbols(library)
        if symbol.type == "STT_FUNC"
    ]
    addresses = [
        row.address for row in read_llvm_disassembly(library) if any(row.address in body for body in bodies)
    ]
    expected = read_llvm_frames(library, addresses)
    short_name_frames = read_llvm_frames(library, addresses, "--functions=short")
    assert len(addresses) > 500 and max(map(len, expected.values())) >= 6

    index = build_test_index(library)
    rows = {row[0]: row[1:] for row in index.sql("SELECT address, inlined_function, line FROM instructions")}
    for address, hit in index.lookup_addresses(addresses).items():
        *inlined, (symbol, *position) = expected[address]
        actual = [
            (frame.function, frame.file and os.path.normpath(frame.file), frame.line, frame.column)
            for frame in hit.frames
        ]
        # llvm-symbolizer names the outermost frame by its symbol, even where DWARF has only a short name.
        names = {CLONE_SUFFIX.sub("", symbol), short_name_frames[address][-1][0]}
        assert actual in [[*inlined, (name, *position)] for name in names], hex(address)
        assert rows[address] == (inlined[0][0] if inlined else None, expected[address][0][2]), hex(address)
    assert_rows_cover_code(index, library)
    assert list_problems(index) == []


RUST = """
    mod shapes {
        #[inline(always)]
        pub fn inner() {
            unsafe { std::arch::asm!("ud2") } // PROBE
        }

        #[inline(never)]
        pub fn outer() {
            inner(); // CALLS_INNER
        }
    }

    fn main() {
        shapes::outer();
    }
"""


@pytest.mark.parametrize(
    ("mangling", "pattern"),
    [("legacy", r"_ZN4demo6shapes5outer17h[0-9a-f]{16}E"), ("v0", r"_R\w+4demo6shapes5outer")],
)
def test_rust_names_are_demangled_without_their_hash(work, mangling, pattern):
    source = work.write("demo.rs", RUST)
    flags = ("-g", "-O", "-Cprefer-dynamic", "-Zunstable-options", f"-Csymbol-mangling-version={mangling}")
    program = work.run_rustc(*flags, source, env={"RUSTC_BOOTSTRAP": "1"})
    [outer] = [symbol for symbol in read_elf_symbols(program) if re.fullmatch(pattern, symbol.name)]
    body = read_llvm_disassembly(program, within=range(outer.address, outer.address + outer.size))
    [probe] = [row.address for row in body if row.mnemonic == "ud2"]

    index = build_test_index(program)
    hit = index.lookup_address(probe)
    assert hit.symbol == outer.name
    assert summarize_frames(hit.frames) == [
        ("demo::shapes::inner", "demo.rs", find_marker_line(source, "PROBE")),
        ("demo::shapes::outer", "demo.rs", find_marker_line(source, "CALLS_INNER")),
    ]
    assert [(match.name, match.demangled) for match in index.symbol("demo::shapes::outer")] == [
        (outer.name, "demo::shapes::outer")
    ]
    assert list_problems(index) == []


GO = """
    package main

    //go:noinline
    func sink(x int) int { return x }

    func inner(x int) int {
        return sink(x) + 1 // CALLS_SINK
    }

    //go:noinline
    func outer(x int) int {
        return inner(x) * 3 // CALLS_INNER
    }

    func main() { outer(1) }
"""


def test_go_program_has_its_inlined_frames(work):
    source = work.write("demo.go", GO)
    program = work.run_go(source)
    [call] = [
        row
        for row in read_llvm_disassembly(program, "--disassemble-symbols=main.outer")
        if "main.sink" in row.operands
    ]

    index = build_test_index(program)
    assert summarize_frames(index.lookup_address(call.address).frames) == [
        ("main.inner", "demo.go", find_marker_line(source, "CALLS_SINK")),
        ("main.outer", "demo.go", find_marker_line(source, "CALLS_INNER")),
    ]
    assert index.query_value("SELECT sum(size) FROM instructions") == index.query_value(
        "SELECT sum(size) FROM sections WHERE flags & 4"
    )
    assert list_problems(index) == []
