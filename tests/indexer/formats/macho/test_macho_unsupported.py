"""Mach-O files that are damaged, or that cidx recognises and does not read."""

import struct
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.macho.file import MachOSegment
from cidx.indexer.formats.macho.fixups import iter_opcode_fixups
from cidx.indexer.formats.macho.jump_tables import find_jump_tables
from cidx.indexer.formats.macho.symbols import read_export_trie, read_function_starts
from tests.indexer.formats.macho.macho_tools import (
    DISPATCH,
    build_dispatch,
    compile_macho,
    find_command,
    make_universal,
    write_patched,
)
from tests.support import build_test_index


@pytest.fixture(scope="module")
def program(module_work):
    return build_dispatch(module_work, "arm64", out="program")


def get_outcome(path):
    [outcome] = cidx.build(path, path.with_name("cidx.db"), jobs=1).outcomes
    return outcome.status, outcome.message


def encode_uleb(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_uleb(value >> 7)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (b"\xca\xfe\xba\xbe\0\0\0\x3d", "not a code object"),  # a class file of Java 17
        (b"\xca\xfe\xba\xbe\0\3\0\x2d", "not a code object"),  # of Java 1.1
        (b"dyld_v1  arm64e\0", "a dyld shared cache"),
        (struct.pack(">4I", 0xFEEDFACE, 18, 0, 2), "a Mach-O file for ppc;"),
        (struct.pack("<4I", 0xFEEDFACE, 12, 9, 2), "a Mach-O file for armv7;"),
        (struct.pack("<4I", 0xFEEDFACF, 0x0100000C, 0, 4), "a Mach-O core dump"),
        (struct.pack("<4I", 0xFEEDFACF, 0x0100000C, 2, 12), "a Mach-O kernel collection"),
    ],
)
def test_unread_file_is_named_for_what_it_is(work, header, message):
    (work / "input").write_bytes(header + bytes(200))
    status, actual = get_outcome(work / "input")
    assert status == "skipped" and actual.startswith(message)


def test_unsupported_slice_is_reported_and_the_others_are_read(work):
    slices = [compile_macho(work, name, DISPATCH, out=f"{name}.o") for name in ("i386", "x86_64")]
    index = build_test_index(make_universal(work, *slices, out="intel.o"))
    assert index.query_column("SELECT name FROM objects WHERE has_code") == ["intel.o:x86_64"]
    [(kind, message)] = index.sql("SELECT kind, message FROM problems")
    assert kind == "unsupported" and "a Mach-O file for i386" in message


def test_universal_archive_with_a_64_bit_header(work):
    for name in ("arm64", "arm64e"):
        member = compile_macho(work, name, DISPATCH, out=f"{name}.o")
        work.run("llvm-ar-19", "--format=darwin", "rcs", f"{name}.a", member)
    index = build_test_index(make_universal(work, "-fat64", "arm64.a", "arm64e.a", out="libboth.a"))
    assert index.sql("SELECT name, kind FROM objects") == [
        ("libboth.a", "universal"),
        ("libboth.a:arm64", "archive"),
        ("arm64.o", "relocatable"),
        ("libboth.a:arm64e", "archive"),
        ("arm64e.o", "relocatable"),
    ]


def test_encrypted_code_is_not_decoded(work):
    path = build_dispatch(work, "arm64", "-encryptable", out="plain")
    crypt_id_offset = find_command(path.read_bytes(), 0x2C) + 16
    index = build_test_index(write_patched(work, path, (crypt_id_offset, b"\1"), out="encrypted"))
    assert index.query_column("SELECT message FROM problems") == ["its code was left out: it is encrypted"]
    assert not index.sql("SELECT * FROM instructions")
    assert "hidden" in index.query_column("SELECT name FROM functions")


@pytest.mark.parametrize("size", [20, 100, 1600, -900])
def test_truncated_file_fails(work, program, size):
    (work / "truncated").write_bytes(program.read_bytes()[:size])
    status, message = get_outcome(work / "truncated")
    assert status == "failed" and "truncated or damaged" in message


@pytest.mark.parametrize(
    ("table_index", "contents", "kind", "message"),
    [
        (0, b"\x22\0\x60\xff\xff\xff\xff\x7f", "damaged", "more of them than the file has pointers"),
        (1, b"\xd0", "unsupported", "the bind opcode 0xd0 is unknown"),
        (4, b"\0\1a\0\0", "damaged", "export trie has a cycle"),
    ],
)
def test_bad_dyld_table_costs_only_its_rows(work, program, table_index, contents, kind, message):
    data = program.read_bytes()
    (offset,) = struct.unpack_from("<I", data, find_command(data, 0x22) + 8 + 8 * table_index)
    index = build_test_index(write_patched(work, program, (offset, contents), out="damaged"))
    [problem] = index.sql("SELECT kind, message FROM problems")
    assert problem[0] == kind and message in problem[1]
    assert {"hidden", "puts@plt"} <= set(index.query_column("SELECT name FROM functions"))


@given(st.lists(st.integers(1, 1 << 40), max_size=20))
def test_function_starts_are_sums_of_distances(distances):
    starts = read_function_starts(b"".join(map(encode_uleb, distances)) + bytes(3), 0x1000)
    assert starts == [0x1000 + sum(distances[: count + 1]) for count in range(len(distances))]


@given(st.binary(max_size=60))
def test_any_dyld_table_gives_bounded_results(table):
    segment = MachOSegment("__DATA", 0x4000, 0x100, 0, 0x100, 3)
    macho = SimpleNamespace(
        segments=[segment] * 16, blob=Blob.from_bytes(bytes(0x100)), read_dyld_info=lambda _: table
    )
    with suppress(BadInput, *PARSE_ERRORS):
        assert all(0x4000 <= fixup.address < 0x4100 for fixup in iter_opcode_fixups(macho))
    with suppress(BadInput, *PARSE_ERRORS):
        assert len(read_export_trie(table, 0)) <= len(table) + 1


@given(st.lists(st.integers(0, 8), min_size=3, max_size=30), st.integers(0, 9))
def test_unlisted_jump_table_is_found_whole(cases, padding_size):
    code = b"\x48\x8d\x0d" + struct.pack("<i", 2 + padding_size) + b"\xff\xe0" + b"\x90" * padding_size
    table = b"".join(struct.pack("<i", case - len(code)) for case in cases)
    function = code + table + b"\x55\x48\x89\xe5\xc3"
    bounds = [0x1000, 0x1000 + len(function)]
    assert list(find_jump_tables(function, 0x1000, bounds, [])) == [(0x1000 + len(code), len(table))]
