"""Unsupported ELF content gives a row in `problems`, and the values that depend on it are null."""

import struct

import pytest
from elftools.elf.elffile import ELFFile

import cidx
from tests.indexer.formats.elf.expectations import list_problems
from tests.support import build_test_index, find_elf_section

SOURCE = """
    int other(int);
    __attribute__((noinline)) int first(volatile int n) { return n + 1; }
    int second(int n) { return other(n) * first(n); }
"""
SWITCH = """
    int other(int);
    int pick(int n) {
        switch (n) {
        case 0: return other(7) + 1;
        case 1: return other(3) * 5;
        case 2: return other(9) - 4;
        case 3: return other(2) ^ 6;
        case 4: return other(1) | 8;
        }
        return 0;
    }
"""
UNKNOWN_SECTION_TYPE = 0x6123_4567
UNKNOWN_RELOCATION_TYPE = 200
SH_TYPE, SH_LINK, R_INFO, ST_INFO = 4, 40, 8, 4  # offsets of fields in ELF64
CALL_TARGETS = "SELECT target_address FROM instructions WHERE flow = 'call' ORDER BY address"
LINE_COUNT = "SELECT count(line) FROM instructions"


def patch_file(path, offset, data):
    contents = bytearray(path.read_bytes())
    contents[offset : offset + len(data)] = data
    path.write_bytes(contents)


def patch_section(path, name, offset, data):
    patch_file(path, find_elf_section(path, name).file_offset + offset, data)


def patch_section_header(path, name, field_offset, value):
    with ELFFile.load_from_path(path) as elf:
        offset = elf["e_shoff"] + elf["e_shentsize"] * elf.get_section_index(name)
    patch_file(path, offset + field_offset, struct.pack("<I", value))


def assert_unsupported(index, text):
    assert {kind for kind, _ in list_problems(index)} == {"unsupported"}
    assert any(text in message for _, message in list_problems(index)), list_problems(index)


@pytest.fixture
def unit(work):
    return work.run_gcc("-O1", "-g", "-ffunction-sections", "-c", work.write("a.c", SOURCE), out="a.o")


@pytest.fixture
def library(work):
    return work.run_gcc("-O1", "-g", "-gz=zlib", "-shared", "-fPIC", work.write("a.c", SOURCE), out="a.so")


def test_unknown_section_type_is_reported(library):
    patch_section_header(library, ".rela.dyn", SH_TYPE, UNKNOWN_SECTION_TYPE)
    index = build_test_index(library)
    assert_unsupported(index, "section .rela.dyn was not read: its type 0x61234567")
    assert index.lookup_address("second").frames[0].line == 3


@pytest.mark.parametrize(("field_offset", "value"), [(SH_TYPE, UNKNOWN_SECTION_TYPE), (SH_LINK, 0)])
def test_unreadable_relocations_of_dwarf_leave_no_lines(unit, field_offset, value):
    patch_section_header(unit, ".rela.debug_line", field_offset, value)
    index = build_test_index(unit)
    assert_unsupported(index, "the relocations of .debug_line in .rela.debug_line cannot be read")
    assert index.query_value(LINE_COUNT) == 0
    assert index.lookup_address("first").frames[0].function == "first"


def test_unreadable_relocations_of_code_leave_no_targets(unit):
    patch_section_header(unit, ".rela.text.second", SH_TYPE, UNKNOWN_SECTION_TYPE)
    index = build_test_index(unit)
    assert_unsupported(index, ".rela.text.second")
    assert index.query_column(CALL_TARGETS) == [None, None]
    assert index.sql("SELECT callee_id, external FROM calls") == [(None, None)] * 2
    assert index.lookup_address("second").frames[0].line == 3


def test_unknown_relocation_type_in_dwarf_leaves_no_lines(unit):
    patch_section(unit, ".rela.debug_info", R_INFO, bytes([UNKNOWN_RELOCATION_TYPE]))
    index = build_test_index(unit)
    assert_unsupported(index, ".debug_info has the relocation type 200 of EM_X86_64")
    assert index.query_value(LINE_COUNT) == 0


def test_unknown_relocation_type_in_code_nulls_only_its_own_target(unit):
    patch_section(unit, ".rela.text.second", R_INFO, bytes([UNKNOWN_RELOCATION_TYPE]))
    index = build_test_index(unit)
    assert_unsupported(index, "unknown relocation type 200")
    assert index.query_column(CALL_TARGETS) == [None, index.lookup_address("first").address]


def test_unknown_relocation_type_in_a_jump_table_leaves_the_jump_unresolved(work):
    path = work.run_gcc("-O2", "-fno-pic", "-c", work.write("a.c", SWITCH), out="a.o")
    query = "SELECT count(*) FROM edges WHERE kind = 'indirect'"
    assert build_test_index(path).query_value(query) == 5

    patch_section(path, ".rela.rodata", R_INFO, bytes([UNKNOWN_RELOCATION_TYPE]))
    index = build_test_index(path)
    assert_unsupported(index, "targets that depend on .rodata are unknown")
    assert index.query_value(query) == 0


def test_unknown_compression_skips_only_the_debug_information(library):
    patch_section(library, ".debug_info", 0, struct.pack("<I", 77))
    index = build_test_index(library)
    assert_unsupported(index, "section .debug_info is compressed by the unknown method 77")
    assert index.query_value(LINE_COUNT) == 0 and index.lookup_address("second").symbol == "second"


def test_unknown_android_encoding_is_reported(work):
    flags = ("-shared", "-fPIC", "-fno-plt", "-Wl,--pack-dyn-relocs=android")
    path = work.cross_compile("x86_64-linux-android30", *flags, work.write("a.c", SOURCE), out="a.so")
    patch_section(path, ".rela.dyn", 0, b"APS9")
    index = build_test_index(path)
    assert_unsupported(index, "its encoding is APS9")
    assert index.sql("SELECT * FROM relocations WHERE symbol = 'other'") == []


def test_unknown_dynamic_tag_is_reported_where_no_section_describes_it(work, library):
    patch_section(library, ".dynamic", 0, struct.pack("<Q", 0x6123_4567))
    assert list_problems(build_test_index(library)) == []
    stripped = work.run_objcopy(library, "--strip-sections", out="bare.so", tool="llvm-objcopy-19")
    assert_unsupported(build_test_index(stripped), "the dynamic tag 0x61234567")


@pytest.mark.parametrize(("info", "text"), [(0x1C, "type 12 and binding 1"), (0xC2, "type 2 and binding 12")])
def test_unknown_symbol_type_or_binding_is_reported(unit, info, text):
    with ELFFile.load_from_path(unit) as elf:
        names = [symbol.name for symbol in elf.get_section_by_name(".symtab").iter_symbols()]
    patch_section(unit, ".symtab", 24 * names.index("second") + ST_INFO, bytes([info]))
    index = build_test_index(unit)
    assert_unsupported(index, text)
    assert index.query_column("SELECT name FROM symbols") == ["first"]


def test_unknown_pointer_encoding_in_unwind_entries_gives_no_functions(work, library):
    stripped = work.run_objcopy(library, "--strip-all", out="stripped.so")
    query = "SELECT count(*) FROM functions WHERE name IS NULL"
    assert build_test_index(stripped).query_value(query) > 0

    section = find_elf_section(stripped, ".eh_frame")
    # The augmentation zR, then the alignments, the return register, a length and the pointer encoding.
    offset = stripped.read_bytes().index(b"zR\0\x01\x78\x10\x01\x1b", section.file_offset) + 7
    patch_file(stripped, offset, b"\x3b")  # DW_EH_PE_datarel
    index = build_test_index(stripped)
    assert_unsupported(index, "functions in .eh_frame were left out")
    assert index.query_value(query) == 0


@pytest.mark.parametrize(
    "target",
    [
        "x86_64-linux-gnu",
        "i386-linux-gnu",
        "aarch64-linux-gnu",
        "armv7-linux-gnueabihf",
        "riscv64-linux-gnu",
        "powerpc-linux-gnu",
        "powerpc64le-linux-gnu",
        "s390x-linux-gnu",
        "mips-linux-gnu",
        "mips64el-linux-gnuabi64",
        "sparcv9-linux-gnu",
        "loongarch64-linux-gnu",
    ],
)
def test_ordinary_object_with_thread_local_variables_has_no_problem(work, target):
    source = work.write("a.c", SWITCH + "__thread int counter; int count(void) { return counter++; }")
    index = build_test_index(work.cross_compile(target, "-O2", "-g", "-fPIC", "-c", source, out="a.o"))
    assert [row for row in list_problems(index) if row[0] != "no_decoder"] == []
    assert index.lookup_address("pick").frames[0].file.endswith("a.c")


@pytest.mark.parametrize(
    ("section", "offset", "data", "reason"),
    [
        (".symtab", 24 * 2 + 6, b"\xf0\x7f", "an index or offset in one of its tables is out of range"),
        (".rela.debug_info", 0, b"\xff\xff\xff", "a relocation lies outside its section"),
    ],
)
def test_damage_is_reported_with_a_reason(unit, section, offset, data, reason):
    patch_section(unit, section, offset, data)
    [outcome] = cidx.build([unit], db=unit.parent / "cidx.db", jobs=1).outcomes
    assert any(
        message.endswith(f"truncated or damaged: {reason}")
        for message in (outcome.message, *outcome.problems)
    )
