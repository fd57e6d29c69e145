"""Small libraries with inlined iterators, irreducible loops, PLT stubs and basic block sections.

`python -m tests.indexer.analysis.samples COMMAND` archives them with the index that COMMAND, a format 1 cidx, writes.
"""

import re
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import Workspace, get_symbol_address, get_symbol_range, read_llvm_disassembly

FORMAT_1_ARCHIVE = Path(__file__).with_name("format_1_graphs.tar.xz")
SAMPLE_DIRECTORY = "/opt/sample"
LIBRARY_FLAGS = ["-O1", "-g", "-fPIC", "-shared", "-nostdlib"]
ITERATOR_HEADER = """
    #define INLINE inline __attribute__((always_inline))
    struct Cursor {
        int value;
        INLINE bool is_below(int limit) { if (value < limit) return true; asm volatile("nop"); return false; }
        INLINE bool advance(int limit) { value++; return is_below(limit); }
    };
"""
ITERATOR_SOURCE = """
    #include "cursor.h"
    extern "C" void visit(int);
    static INLINE void visit_row(int size) {
        for (Cursor column{0}; column.advance(size);) // ROW
            visit(column.value);
    }
    extern "C" void visit_once(int size) {
        for (Cursor cursor{0}; cursor.advance(size);) // ONCE
            visit(cursor.value);
    }
    extern "C" void visit_grid(int size) {
        for (Cursor row{0}; row.advance(size);) { // GRID
            visit(-1);
            visit_row(size);
        }
    }
"""
CALLS_SOURCE = """
    extern "C" { void abort(), log_event(int), address_taken(); }
    namespace net { void send(int); }
    extern "C" {
    __attribute__((noinline)) void exported() { log_event(0); }
    void *get_address() { return (void *)address_taken; }
    void notify(int count) {
        if (count < 0) abort();
        do net::send(count); while (--count);
        address_taken();
        exported();
    }
    }
"""
PARTS_SOURCE = """
    extern "C" void step(int);
    static __attribute__((noinline)) int accumulate(volatile int *value, int count) {
        int total = 0;
        while (count--) // LOOP
            if (*value) total += *value; else *value = total;
        return total;
    }
    extern "C" int ENTRY(int *value, int count) {
        try { step(count); } catch (...) { return 0; }
        return accumulate(value, count) + 1;
    }
"""
MACHINE_SOURCE = """
    .globl machine; .type machine, @function
    machine: test %edi, %edi; je 2f
    1: dec %edi; je 9f
    2: dec %esi; je 1b
    3: dec %edx; jne 3b
       dec %ecx; jne 2b
       jmp 1b
    9: ret
    .size machine, . - machine
"""
MACHINE_GRAPH = "digraph machine { start -> a; start -> b; a -> b -> a; b -> c -> c -> b; c -> a }"


def compile_iterators(work, compiler="g++"):
    work.write("cursor.h", ITERATOR_HEADER)
    work.write("iterators.cc", ITERATOR_SOURCE)
    return work.compile(compiler, *LIBRARY_FLAGS, "-Wl,--build-id", "iterators.cc", out="libiterators.so")


def compile_calls(work, linker, target="x86_64"):
    work.write("calls.cc", CALLS_SOURCE)
    flags = [
        f"--target={target}-linux-gnu",
        f"-fuse-ld={linker}",
        "-fsemantic-interposition",
        "-Wl,--build-id",
    ]
    return work.run_clangxx(*LIBRARY_FLAGS, *flags, "calls.cc", out=f"libcalls-{linker}-{target}.so")


def compile_parts(work, *flags, out):
    """Link two compilation units that each define a static function with the same name."""
    for entry in ("first", "second"):
        work.write(f"{entry}.cc", PARTS_SOURCE.replace("ENTRY", entry))
    return work.run_clangxx(*LIBRARY_FLAGS, "-fuse-ld=lld", *flags, "first.cc", "second.cc", out=out)


def write_loop_graph(work, library):
    """Write a dot file in which visit_once, up to its last conditional branch, is one block with a self-loop."""
    code = read_llvm_disassembly(library, within=get_symbol_range(library, "visit_once"))
    last = max(row for row, instruction in enumerate(code) if re.match("j(?!mp)", instruction.mnemonic))
    start, end = get_symbol_address(library, "visit_once"), code[last + 1].address
    return work.write(
        "loop.dot",
        f'digraph visit_once {{ body [address="{start:#x}", size={end - start}]; body -> body }}',
    )


def index_samples(run_command, directory):
    run_command("build", *sorted(path.name for path in Path(directory).glob("lib*")))
    run_command("import", "cfg", "machine.dot")
    run_command("import", "cfg", "loop.dot", "-o", "libiterators.so")


def main():
    with tempfile.TemporaryDirectory() as directory:
        work = Workspace(directory)
        LIBRARY_FLAGS.append(f"-fdebug-prefix-map={directory}={SAMPLE_DIRECTORY}")
        write_loop_graph(work, compile_iterators(work))
        work.write("machine.dot", MACHINE_GRAPH)
        work.run_gcc("-shared", "-nostdlib", work.write("machine.s", MACHINE_SOURCE), out="libmachine.so")
        for linker, target in [("bfd", "x86_64"), ("mold", "x86_64"), ("mold", "aarch64")]:
            compile_calls(work, linker, target)
        compile_parts(work, "-fbasic-block-sections=all", out="libparts.so")
        compile_parts(work, "-fbasic-block-sections=all", "-g0", out="libparts-no-dwarf.so")
        index_samples(lambda *arguments: work.run(sys.argv[1], *arguments, "--db", "cidx.db"), directory)
        with closing(sqlite3.connect(work / "cidx.db", isolation_level=None)) as connection:
            for table in ("objects", "object_paths"):
                connection.execute(
                    f"UPDATE {table} SET path = replace(path, ?, ?)", [directory, SAMPLE_DIRECTORY]
                )
            connection.execute("VACUUM INTO ?", [str(work / "format_1.db")])
        with tarfile.open(FORMAT_1_ARCHIVE, "w:xz") as archive:
            for pattern in ("lib*", "*.dot", "format_1.db"):
                for path in sorted(work.directory.glob(pattern)):
                    archive.add(path, path.name)


if __name__ == "__main__":
    main()
