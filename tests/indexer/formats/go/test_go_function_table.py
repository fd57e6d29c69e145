"""Go programs without symbols or DWARF have functions, lines and inline chains, from the runtime's table."""

import hashlib
import os
import re
import shutil
import struct
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.formats.go.function_table import FunctionTable
from cidx.indexer.formats.go.source_reader import read_source_chunk
from tests.indexer.formats.go.go_samples import make_go_seed
from tests.support import (
    REPOSITORY,
    SOURCES,
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_elf_symbols,
    read_llvm_frames,
    run_cidx,
    summarize_frames,
)
from tests.support.contents import dump_tables

# .ci/install-go installs it.
NEWEST_GO = os.environ.get("CIDX_TEST_GO", str(REPOSITORY / ".venv/go-newest/bin/go"))
SOURCE = SOURCES / "queue.go"
CGO_SOURCE = """
    package main

    // int triple(int value) { return 3 * value; } // TRIPLE
    import "C"

    func init() { total = int(C.triple(2)) }
"""
# The go command, GOOS/GOARCH, and the flags of the external linker, if any. Each new target compiles the runtime.
VARIANTS = {
    "system": ("go", "linux/amd64", None),
    "system-cgo": ("go", "linux/amd64", "-fuse-ld=bfd"),
    "system-windows": ("go", "windows/386", None),
    "system-macos": ("go", "darwin/arm64", None),
    "newest-cgo-pie": (NEWEST_GO, "linux/amd64", "--ld-path=ld.lld-19"),
}


@pytest.fixture(scope="module")
def compile_variant(module_work):
    """Return a function that links a variant, whole or with -s -w. The two have the same text addresses."""
    sources = [module_work.copy("queue.go"), module_work.write("triple.go", CGO_SOURCE)]

    @cache
    def compile_program(variant, is_stripped):
        go, platform, linker_flags = VARIANTS[variant]
        system, architecture = platform.split("/")
        env = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "GOOS": system, "GOARCH": architecture}
        env |= {"CGO_ENABLED": "1" if linker_flags else "0", "CC": "gcc"}
        flags = "-s -w" if is_stripped else "-compressdwarf=false"
        flags += f" -extld=clang-19 -extldflags={linker_flags}" if linker_flags else ""
        mode = "-buildmode=pie" if "pie" in variant else "-buildmode=default"
        path = module_work / f"{variant}{'-stripped' if is_stripped else ''}"
        module_work.run(
            go, "build", "-o", path, mode, f"-ldflags={flags}", *sources[: 2 if linker_flags else 1], env=env
        )
        return path

    return compile_program


@pytest.fixture(scope="module")
def index_variant(compile_variant):
    return cache(lambda variant: build_test_index(compile_variant(variant, True)))


def abbreviate_name(name):
    """Return `name` without the parts that the runtime's table omits in some releases."""
    return re.sub(r"\[.*\]", "[...]", name).removesuffix(".abi0").replace("·", ".")


def compute_expected_id(work, program):
    return hashlib.sha256(work.run("go", "tool", "buildid", program).strip().encode()).hexdigest()[:40]


def list_expected_chain():
    return [
        (function, "queue.go", find_marker_line(SOURCE, marker))
        for function, marker in [
            ("main.check", "CHECK"),
            ("main.(*Queue).peek", "PEEK"),
            ("main.(*Queue).Push", "CALL"),
        ]
    ]


@pytest.mark.parametrize("variant", VARIANTS)
def test_frames_equal_those_in_the_dwarf_of_the_unstripped_program(variant, compile_variant, index_variant):
    index = index_variant(variant)
    query = """SELECT i.address FROM functions f JOIN instructions i
        ON i.object_id = f.object_id AND i.address >= f.address AND i.address < f.address + f.size
        WHERE f.name GLOB 'main.*' OR f.name GLOB 'runtime.m[a]*' OR f.name GLOB 'runtime.gc[A-Z]*' ORDER BY 1"""
    addresses = index.query_column(query)[::3]
    expected = {
        address: [
            (abbreviate_name(function), os.path.basename(file), line) for function, file, line, _ in frames
        ]
        for address, frames in read_llvm_frames(compile_variant(variant, False), addresses).items()
        if frames[0][2]  # Go writes no DWARF lines for some wrappers
    }
    actual = {
        address: [
            (abbreviate_name(function), *position) for function, *position in summarize_frames(hit.frames)
        ]
        for address, hit in index.lookup_addresses(expected).items()
    }
    assert len(expected) > 1000
    assert list_expected_chain() in expected.values()
    # Go 1.19 merges a few DWARF rows of one instruction into their neighbours.
    differences = {address: frames for address, frames in actual.items() if frames != expected[address]}
    assert len(differences) <= len(expected) // 500, differences
    assert index.sql("SELECT kind, message FROM problems") == []
    assert not index.check()


def test_every_line_range_equals_go_tool_addr2line(module_work, compile_variant, index_variant):
    index, program = index_variant("system"), compile_variant("system", True)
    bounds = index.sql("SELECT start_address, end_address - 1 FROM line_ranges")[::5]
    addresses = sorted({address for pair in bounds for address in pair})
    input_text = "".join(f"{address:#x}\n" for address in addresses)
    expected = module_work.run("go", "tool", "addr2line", program, stdin=input_text).splitlines()
    hits = index.lookup_addresses(addresses).values()
    assert len(addresses) > 5000
    assert [hit.frames[-1].function for hit in hits] == expected[::2]
    assert [f"{hit.frames[0].file}:{hit.frames[0].line}" for hit in hits] == expected[1::2]


@pytest.mark.parametrize("variant", ["system", "newest-cgo-pie"])
def test_functions_have_the_extents_of_the_unstripped_symbols(variant, compile_variant, index_variant):
    expected = {
        (abbreviate_name(symbol.name), symbol.address, symbol.size)
        for symbol in read_elf_symbols(compile_variant(variant, False))
        if symbol.type == "STT_FUNC" and symbol.size and re.match(r"(main|runtime)\.(?!e?text$)", symbol.name)
    }
    rows = index_variant(variant).sql("SELECT name, address, size FROM functions WHERE name IS NOT NULL")
    assert len(expected) > 900
    assert expected <= {(abbreviate_name(name), address, size) for name, address, size in rows}


@pytest.mark.parametrize("variant", ["system", "newest-cgo-pie"])
def test_names_are_found_as_typed(variant, index_variant):
    index = index_variant(variant)
    for text, marker, count in [
        ("Push", "PUSH", 1),
        ("Queue.Push", "PUSH", 1),
        ("main.(*Queue).Push", "PUSH", 1),
        ("Twice", "TWICE", 2),
        ("main.Twice[...]", "TWICE", 2),
        ("(*Box[...]).Get", "GET", 1),
        ("Queue.peek", "CALL", 1),
    ]:
        assert [match.line for match in index.symbol(text)] == [find_marker_line(SOURCE, marker)] * count, (
            text
        )
    for operand in ["(*Queue).Push+0x0", "Box[...].Get"]:
        assert run_cidx("where", "--db", index.db, operand).status == 0, operand
    callers = run_cidx("calls", "--callers", "--db", index.db, "Queue.Push")
    assert "main.main" in callers.stdout


@pytest.mark.parametrize("order", ["stripped first", "merged", "debug file"])
def test_stripped_copy_and_its_original_are_one_object(work, order, compile_variant):
    original = Path(shutil.copy(compile_variant("system", False), work / "original"))
    stripped = work.run_objcopy(original, "--strip-all", out="stripped")
    db = work / "both.db"
    if order == "merged":
        cidx.merge([build_test_index(path).db for path in (stripped, original)], db=db)
    else:
        if order == "debug file":
            original = work.run_objcopy(original, "--only-keep-debug", out="only.debug")
        for path in (stripped, original):
            build_test_index(path, db=db)
    expected_id = compute_expected_id(work, stripped)
    with cidx.open(db) as index:
        assert [tuple(row) for row in index.sql("SELECT build_id FROM objects")] == [(expected_id,)]
        actual = [
            tuple(row) for row in index.sql("SELECT name, address FROM symbols WHERE kind = 'function'")
        ]
        assert not index.check()
    expected = [
        (symbol.name, symbol.address) for symbol in read_elf_symbols(original) if symbol.type == "STT_FUNC"
    ]
    assert sorted(actual) == sorted(expected)


@pytest.mark.parametrize("variant", ["system-windows", "system-macos"])
def test_stripped_copy_pairs_by_the_build_id_in_its_code(work, variant, compile_variant):
    original = compile_variant(variant, False)
    stripped = work.run_objcopy(original, "--strip-all", out="stripped", tool="llvm-objcopy-19")
    index = build_test_index(stripped, original)
    expected_id = compute_expected_id(work, original)
    assert index.query_column("SELECT build_id FROM objects") == [expected_id]


def test_dwarf_of_the_original_adds_the_lines_of_c_code(work, compile_variant):
    original = compile_variant("system-cgo", False)
    index = build_test_index(work.run_objcopy(original, "--strip-all", out="stripped"))
    address = get_symbol_address(original, "triple")
    assert not any(frame.line for frame in index.lookup_address(address).frames)
    build_test_index(original, db=index.db)
    assert summarize_frames(index.lookup_address(address).frames) == [
        ("triple", "triple.go", find_marker_line(original.with_name("triple.go"), "TRIPLE"))
    ]


def test_table_is_found_without_section_headers(work, compile_variant):
    original = compile_variant("newest-cgo-pie", False)
    index = build_test_index(
        work.run_objcopy(original, "--strip-sections", out="bare", tool="llvm-objcopy-19")
    )
    hits = index.lookup_addresses(get_symbol_range(original, "main.(*Queue).Push"))
    assert list_expected_chain() in [summarize_frames(hit.frames) for hit in hits.values()]


def test_merged_index_equals_the_built_one(work, index_variant):
    cidx.merge([index_variant("system").db], db=work / "merged.db")
    assert dump_tables(work / "merged.db") == dump_tables(index_variant("system").db)


def test_table_of_an_older_release_is_reported(work, compile_variant):
    program = compile_variant("system", True)
    data = bytearray(program.read_bytes())
    struct.pack_into("<I", data, find_elf_section(program, ".gopclntab").file_offset, 0xFFFF_FFFA)
    (work / "old").write_bytes(data)
    index = build_test_index(work / "old")
    [(kind, message)] = index.sql("SELECT kind, message FROM problems")
    assert kind == "unsupported" and "Go 1.18 and later" in message
    assert index.query_value("SELECT count(*) FROM instructions") > 0


def test_hand_written_table(work):
    index = build_test_index(make_go_seed(work))
    assert index.sql("SELECT name, size FROM functions") == [("main.run", 13), ("main.stop", 2)]
    [hit] = index.where("main.run+4")
    assert summarize_frames(hit.frames) == [("main.step", "run.go", 4), ("main.run", "run.go", 10)]


def pack_table(line_table):
    """Return a table of one function of 4096 bytes, named f, whose lines are encoded in `line_table`."""
    parts = [b"f\0", struct.pack("<I", 0), b"a.go\0", b"\0" + b"\x02\x80\x20\0" + line_table]
    offsets = [72 + sum(map(len, parts[:count])) for count in range(5)]
    functions = struct.pack("<3I", 0, 12, 4096) + struct.pack("<11I", 0, 0, 0, 0, 0, 1, 5, 0, 0, 0, 0)
    return struct.pack("<IHBB8Q", 0xFFFF_FFF1, 0, 1, 8, 1, 1, 0, *offsets) + b"".join(parts) + functions


def encode_varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_varint(value >> 7)


@given(
    st.lists(
        st.tuples(st.integers(1, 1 << 24), st.integers(1, 200)),
        min_size=1,
        max_size=20,
        unique_by=lambda row: row[0],
    )
)
def test_line_table_round_trip(rows):
    encoded, previous_line = b"", -1
    for line, size in rows:
        delta, previous_line = line - previous_line, line
        encoded += encode_varint(2 * delta if delta > 0 else -2 * delta - 1) + encode_varint(size)
    table = FunctionTable(pack_table(encoded + b"\0"), False)
    chunk = read_source_chunk(table, 0x1000, None, [0])
    assert list(zip(chunk.lines.lines, chunk.lines.sizes, strict=True)) == rows
    assert table.list_functions() == [("f", 0, sum(size for _, size in rows))]
    assert chunk.paths == ["a.go"]


@given(st.binary(max_size=40))
def test_arbitrary_line_table_is_rejected_or_stays_in_its_function(encoded):
    try:
        lines = read_source_chunk(FunctionTable(pack_table(encoded), False), 0, None, [0]).lines
    except PARSE_ERRORS:
        return
    assert sum(lines.sizes) <= 4096 and all(size > 0 for size in lines.sizes)
