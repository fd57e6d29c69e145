"""Every query in the docs, run by stock sqlite3 and checked against the sources below."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from benchmarks.cases.cookbook import load_recipes
from cidx.store.connection import FORMAT
from tests.support import (
    SOURCES,
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    query_database,
    read_llvm_disassembly,
    read_llvm_frames,
    run_tool,
    to_stored_address,
)
from tests.support.plans import find_full_scans

QUERIES = load_recipes() | load_recipes("other-languages.md")
HEADER = """
    static inline __attribute__((always_inline)) void pad(void) {
        __asm__ volatile(".rept 3; nopl 0x100(%rax); .endr"); // PAD
    }
"""
PAD_BYTES = 3 * 7
SHOP = """
    #include <string.h>
    #include "pad.h"
    #define KEPT __attribute__((noipa))
    int supply(void), absent(void) __attribute__((weak));
    volatile int sink;
    KEPT void wide(void) {
        __asm__ volatile("vpaddd %zmm1, %zmm2, %zmm3; kmovw %k1, %eax; vpaddd %ymm1, %ymm2, %ymm19");
    }
    KEPT void narrow(void) { __asm__ volatile("vpaddd %ymm1, %ymm2, %ymm15"); }
    KEPT void copy_once(char *to, char *from, long size) { memcpy(to, from, size); }
    KEPT void copy_rows(char **to, char *from, long size) {
        do
            memcpy(*to++, from, size); // COPIES
        while (sink);
    }
    KEPT void nest(void) {
        do { sink = 1; do { sink = 2; do sink = 3; while (sink); } while (sink); } while (sink);
    }
    KEPT void leaf(void) {
        pad(); // FIRST
    }
    KEPT void branch(void) {
        leaf();
        pad(); // SECOND
    }
    KEPT void root(void) { branch(); }
    KEPT void bulk(void) { __asm__ volatile(".fill " BULK ", 1, 0x90"); }
    KEPT const char *complain(void) { return supply() + absent() ? "out of stock" : 0; }
"""
# The tables that each query may scan, and the scan's scope. All other queries use only index lookups.
ALLOWED_FULL_SCANS = {
    "Functions that use AVX-512": {"_forms": "file", "_instructions": "object"},
    "The most deeply nested loops": {"_loops": "object"},
    "The largest functions": {"functions": "object"},
    "The largest stack frames": {"functions": "object"},
    "Functions that are present more than once": {"functions": "object"},
    "Code size by source file": {"_lines": "object"},
    "Code size by inlined function": {"_scopes": "object"},
    "What grew between two builds": {"functions": "object"},
    "Functions whose code changed": {"functions": "object"},
    "Functions with the same code": {"functions": "object"},
    "Which library provides each import": {"imports": "object"},
    "The code that uses a message": {"strings": "file"},
    "The most used variables": {"_data_references": "object"},
    "Where a message comes from": {"strings": "file"},
}


class CookbookIndex:
    def __init__(self, work):
        self.header, self.source = work.write("pad.h", HEADER), work.write("shop.c", SHOP)
        flags = ["-O1", "-g", "-shared", "-fPIC", "-fcf-protection=none", "-U_FORTIFY_SOURCE"]
        self.supplier = work.run_gcc(
            *flags, work.write("s.c", "int supply(void) { return 1; }"), out="libsupply.so"
        )
        flags += [self.source, "-L.", "-lsupply"]
        self.path = work.run_gcc(*flags, '-DBULK="400"', out="libshop.so")
        self.db = build_test_index(self.path, label="old").db
        self.next = work.run_gcc(*flags, '-DBULK="430"', "-fno-plt", out="libnext.so")
        build_test_index(self.next, db=self.db, label="new")
        build_test_index(self.supplier, db=self.db)
        run_tool("sqlite3", self.db, "CREATE TABLE pcs (address INTEGER)")

    def run_query(self, heading, *setup, db=None, **parameters):
        settings = [
            f'.parameter set :{name} "{value!r}"' for name, value in ({"object": 1} | parameters).items()
        ]
        output = run_tool(
            "sqlite3", "-bail", "-json", db or self.db, stdin="\n".join([*setup, *settings, QUERIES[heading]])
        )
        return [tuple(row.values()) for row in json.loads(output or "[]")]


@pytest.fixture(scope="module")
def cookbook(module_work):
    return CookbookIndex(module_work)


@pytest.mark.parametrize("heading", QUERIES)
def test_query_scans_only_allowed_tables(cookbook, heading):
    parameters = dict.fromkeys(re.findall(r":(\w+)", QUERIES[heading]), 1)
    with closing(sqlite3.connect(cookbook.db)) as connection:
        assert find_full_scans(connection, QUERIES[heading], parameters) == ALLOWED_FULL_SCANS.get(
            heading, {}
        )


def test_every_query_has_its_result_checked():
    with open(__file__) as file:
        tests = file.read().partition("class CookbookIndex")[2]
    assert [heading for heading in QUERIES if f'"{heading}"' not in tests] == []


def test_user_table_of_addresses(cookbook):
    leaf, data_address = (
        get_symbol_address(cookbook.path, "leaf"),
        find_elf_section(cookbook.path, ".rodata").address,
    )
    table = (
        f"CREATE TEMP TABLE pcs (address INTEGER);"
        f" INSERT INTO pcs VALUES ({leaf + 9}), (1), ({data_address}), ({leaf});"
    )
    location = ("leaf", str(cookbook.header), find_marker_line(cookbook.header, "PAD"))
    miss = (None,) * 4
    expected = [(1, *miss), (leaf, leaf, *location), (leaf + 9, leaf + 7, *location), (data_address, *miss)]
    assert cookbook.run_query("Lines for my own addresses", table) == expected


def test_source_line(cookbook):
    rows = cookbook.run_query(
        "The code of a source line", file="pad.h", line=find_marker_line(cookbook.header, "PAD")
    )
    assert Counter((row[0], *row[2:4]) for row in rows) == {
        (object_id, function, "nop"): 3 for object_id in (1, 2) for function in ("leaf", "branch")
    }


def test_inlined_copies(cookbook):
    rows = cookbook.run_query("Where a function was inlined", name="pad")
    assert Counter(row[:4] for row in rows) == {
        ("pad", function, str(cookbook.source), find_marker_line(cookbook.source, mark)): 2
        for function, mark in (("leaf", "FIRST"), ("branch", "SECOND"))
    }


def test_instructions(cookbook):
    assert sorted(cookbook.run_query("Functions that use AVX-512")) == [(1, "wide", 3), (2, "wide", 3)]
    assert cookbook.run_query("The instruction mix of a function", name="bulk") == [("nop", 830), ("ret", 2)]


def test_memcpy_in_a_loop_through_the_plt_or_not(cookbook):
    expected = []
    for object_id, path in enumerate([cookbook.path, cookbook.next], 1):
        [call] = [
            instruction
            for instruction in read_llvm_disassembly(path, within=get_symbol_range(path, "copy_rows"))
            if instruction.mnemonic == "call"
        ]
        expected.append(
            (
                object_id,
                "copy_rows",
                call.address,
                1,
                str(cookbook.source),
                find_marker_line(cookbook.source, "COPIES"),
            )
        )
    assert sorted(cookbook.run_query("Who calls memcpy inside a loop")) == expected


def test_callers_and_loops(cookbook):
    rows = cookbook.run_query("Everything that can reach a function", name="leaf")
    assert {(object_id, name.removesuffix("@plt")) for object_id, name in rows} == {
        (object_id, name) for object_id in (1, 2) for name in ("leaf", "branch", "root")
    }
    loops = [row[:2] for row in cookbook.run_query("The most deeply nested loops")]
    assert loops == [("nest", 3), ("nest", 2), ("nest", 1), ("copy_rows", 1)]


def test_sizes(cookbook):
    assert cookbook.run_query("The largest functions")[0] == ("bulk", 401)
    assert dict(cookbook.run_query("Code size by source file"))[str(cookbook.header)] == 2 * PAD_BYTES
    assert ("pad", 2, 2 * PAD_BYTES) in cookbook.run_query("Code size by inlined function")
    assert cookbook.run_query("What grew between two builds", old="old", new="new")[0] == (
        "bulk",
        401,
        431,
        30,
    )


def test_frames_duplicates_and_labels(cookbook, work):
    source = work.write(
        "twins.c",
        """
        int first(int value) { return value * 77; }
        int second(int value) { return value * 77; }
        void deep(void (*use)(char *)) { char buffer[999]; use(buffer); }
        """,
    )
    work.run_gcc("-O1", "-g", "-fstack-usage", "-c", source, out="twins.o")
    work.run("ar", "rc", "libtwins.a", "twins.o")
    index = build_test_index(work / "libtwins.a", label="v1")
    member = {"db": index.db, "object": index.query_value("SELECT id FROM objects WHERE name = 'twins.o'")}
    usage = int((work / "twins.su").read_text().splitlines()[2].split("\t")[1])
    assert cookbook.run_query("The largest stack frames", **member)[0] == ("deep", usage, str(source), 3)
    size = len(get_symbol_range(work / "twins.o", "first"))
    assert cookbook.run_query("Functions that are present more than once", **member) == [("first", 2, size)]
    text_size = find_elf_section(work / "twins.o", ".text").size
    assert cookbook.run_query("Code size by label", db=index.db) == [("v1", None, text_size)]


def test_scope_size_is_the_sum_of_its_ranges(work):
    db = build_test_index(work.run_gxx("-O2", "-g", "-shared", "-fPIC", SOURCES / "ledger.cc")).db
    summed = query_database(
        db, "SELECT scope_id, sum(end_address - start_address), count(*) FROM scope_ranges GROUP BY 1"
    )
    assert query_database(db, "SELECT id, size FROM scopes ORDER BY id") == [row[:2] for row in summed]
    assert {1, 2, 3} <= {row[2] for row in summed}


def test_data(cookbook, work):
    source = SOURCES / "globals.c"
    db = build_test_index(work.run_gcc("-O2", "-g", "-fno-pic", "-c", source, out="globals.o")).db
    rows = cookbook.run_query("Who writes a variable", db=db, variable="history")
    assert [row[2:] for row in rows] == [("record", str(source), find_marker_line(source, "ELEMENT"))]
    assert cookbook.run_query("The code that uses a message", db=db, text="no such") == [
        (1, "complain", str(source), find_marker_line(source, "MESSAGE"), "cannot open %s: no such file\n")
    ]
    assert dict(cookbook.run_query("The most used variables", db=db)) == {
        "counter": 2,
        "history": 1,
        "limit": 1,
    }


def test_fingerprints(cookbook, work):
    changed = dict(cookbook.run_query("Functions whose code changed", old="old", new="new"))
    assert changed["bulk"] == 431 and not {"wide", "nest", "leaf"} & changed.keys()
    source = work.write("same.c", "\n".join(f"int {name}(int x) {{ return x * 77 + 5; }}" for name in "abc"))
    library = work.run_gcc("-O1", "-c", source)
    size = len(get_symbol_range(library, "a"))
    assert cookbook.run_query("Functions with the same code", db=build_test_index(library).db) == [
        (3, 2 * size, "a")
    ]


def test_linking(cookbook):
    providers = {name: path for name, _, path in cookbook.run_query("Which library provides each import")}
    assert (providers["supply"], providers["absent"]) == (str(cookbook.supplier), None)
    paths = [str(cookbook.next), str(cookbook.path)]
    assert cookbook.run_query("Who needs a library", library="libsupply.so") == [(path,) for path in paths]
    assert cookbook.run_query("Who imports a symbol", name="memcpy") == [
        (path, "GLIBC_2.14", "libc.so.6") for path in paths
    ]
    rows = cookbook.run_query("Where a message comes from", text="of stock")
    assert (str(cookbook.path), find_elf_section(cookbook.path, ".rodata").address, "out of stock") in rows


def test_opening_and_finding(cookbook):
    assert cookbook.run_query("Opening it") == [(1, FORMAT)]
    build_id = re.search(r"Build ID: (\w+)", run_tool("readelf", "-n", cookbook.next))[1]
    assert cookbook.run_query("Finding the object", build_id=build_id) == [(2,)]


def test_inline_chain_equals_llvm(cookbook, kernel, kernel_db):
    probe = get_symbol_address(kernel, "probe")
    # llvm-symbolizer names the outermost frame after the nearest label.
    frames = zip(["inner", "middle", "outer"], read_llvm_frames(kernel, [probe])[probe], strict=True)
    expected = [(name, *frame[1:]) for name, frame in frames]
    assert (
        cookbook.run_query("The inline chain of an address", db=kernel_db, address=to_stored_address(probe))
        == expected
    )
    assert cookbook.run_query("The inline chain of an address", db=kernel_db, address=0x10) == []
