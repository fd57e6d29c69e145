"""Damage loses as little data as possible, and malformed inputs are rejected quickly."""

import lzma
import os
import resource
import struct
import subprocess
import sys
import zlib

import pytest
from elftools.elf.elffile import ELFFile

import cidx
from tests.support import build_test_index, find_elf_section, make_cidx_environment, query_database
from tests.support.libraries import build_scale_library, dump_code_rows

MEMORY_LIMIT = 1 << 30
UNIT_COUNT = 60


def patch_file(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def build_with_memory_limit(work, path):
    """Build `path`, and return the exit status and stderr. A timeout or memory exhaustion fails the test."""
    result = subprocess.run(
        [sys.executable, "-m", "cidx", "build", "--jobs", "1", path],
        cwd=work.directory,
        env=make_cidx_environment(),
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT)),
    )
    assert "Traceback" not in result.stderr and "not enough memory" not in result.stderr
    return result.returncode, result.stderr


@pytest.fixture(params=[4, 5])
def three_units(request, work):
    """A library, and the file offsets of its middle unit, that unit's entries and its line table."""
    sources = [
        work.write(f"{name}.c", f"int {name}(int x) {{ return x + 1; }}")
        for name in ("first", "middle", "last")
    ]
    path = work.run_gcc(f"-gdwarf-{request.param}", "-shared", "-fPIC", *sources, out="three.so")
    with path.open("rb") as file:
        unit = list(ELFFile(file).get_dwarf_info().iter_CUs())[1]
        return path, {
            "unit": find_elf_section(path, ".debug_info").file_offset + unit.cu_offset,
            "entries": find_elf_section(path, ".debug_info").file_offset + unit.cu_die_offset,
            "lines": find_elf_section(path, ".debug_line").file_offset
            + unit.get_top_DIE().attributes["DW_AT_stmt_list"].value,
        }


@pytest.mark.parametrize(
    ("location", "relative_offset", "data"),
    [
        ("unit", 0, b"\xf0\xff\xff\x7f"),
        ("unit", 0, b"\x20\0\0\0"),
        ("unit", 0, b"\0\0\0\0"),
        ("unit", 4, b"\x63"),
        ("entries", 0, b"\x7e"),
        ("lines", 0, b"\xf0\xff\xff\x7f"),
        ("lines", 4, b"\x63"),
    ],
    ids=["long", "short", "zero", "version", "abbreviation", "table length", "table version"],
)
def test_damage_loses_only_its_unit(three_units, location, relative_offset, data):
    path, offsets = three_units
    patch_file(path, offsets[location] + relative_offset, data)
    index = build_test_index(path)
    assert [index.lookup_address(name).frames[0].line for name in ("first", "middle", "last")] == [1, None, 1]
    assert index.lookup_address("middle").instruction.text == "push rbp"
    assert set(index.query_column("SELECT kind FROM problems")) == {"damaged"}
    assert "left out" in index.report.outcomes[0].problems[0]


def test_intact_copy_repairs_a_damaged_one_and_not_the_reverse(three_units, work):
    path, offsets = three_units
    intact = work.run_objcopy(path, out="sound.so")
    patch_file(path, offsets["entries"], b"\x7e")
    index = build_test_index(path)
    for copy in (intact, path):
        build_test_index(copy, db=index.db)
        assert (index.lookup_address("middle").frames[0].line, index.sql("SELECT * FROM problems")) == (1, [])


def build_library_with_unit(work, entries):
    """Build a library whose only unit has `entries`. Abbreviation 2 is a function with an origin; 3 is a block."""
    source = work.write(
        "unit.s",
        f"""
        .file 1 "unit.c"
        .text
        f:  .loc 1 1
            ret
        .section .debug_abbrev
            .byte 1, 0x11, 1, 0x10, 0x17, 0, 0
            .byte 2, 0x2e, 0, 0x31, 0x13, 0x11, 0x01, 0x12, 0x0b, 0, 0
            .byte 3, 0x0b, 1, 0, 0, 0
        .section .debug_info
        unit:
            .long end - unit - 4; .short 4; .long 0; .byte 8
            .byte 1; .long 0
            {entries}
            .byte 0
        end:
        """,
    )
    return work.run_gcc("-shared", "-nostdlib", source, out="unit.so")


@pytest.mark.parametrize(
    ("entries", "expected_message"),
    [("self: .byte 2; .long self - unit; .quad f; .byte 1", "cycle"), (".fill 100000, 1, 3", "nest over")],
    ids=["cyclic reference", "deep nesting"],
)
def test_endless_entries_are_refused(work, entries, expected_message):
    status, message = build_with_memory_limit(work, build_library_with_unit(work, entries))
    assert status == 0 and expected_message in message
    assert query_database(work / "cidx.db", "SELECT mnemonic FROM instructions") == [("ret",)]


def compress_zeros(compressor, size):
    return b"".join(compressor.compress(bytes(1 << 24)) for _ in range(size >> 24)) + compressor.flush()


@pytest.mark.parametrize("declared", [1 << 40, 1000], ids=["declares its size", "understates its size"])
def test_compressed_section_that_is_a_bomb_is_refused(work, declared):
    (work / "bomb").write_bytes(b"ZLIB" + declared.to_bytes(8) + compress_zeros(zlib.compressobj(1), 1 << 27))
    path = work.run_objcopy(
        build_scale_library(work),
        "--remove-section=.debug_info",
        "--add-section=.zdebug_info=bomb",
        out="bomb.so",
    )
    status, message = build_with_memory_limit(work, path)
    assert status == 0 and "debug information was left out" in message and ".zdebug_info" in message


def test_compressed_module_that_is_a_bomb_is_refused(work):
    compressor = lzma.LZMACompressor(preset=0)
    (work / "bomb.ko.xz").write_bytes(compressor.compress(b"\x7fELF") + compress_zeros(compressor, 1 << 27))
    status, message = build_with_memory_limit(work, "bomb.ko.xz")
    assert status == 1 and "bomb.ko.xz" in message and "limit" in message


@pytest.mark.parametrize("field", ["sections", "segments", "symbols", "code"])
def test_oversized_count_is_refused(work, field):
    path = build_scale_library(work)
    with path.open("rb") as file:
        elf = ELFFile(file)
        table, indexes = elf["e_shoff"], {name: elf.get_section_index(name) for name in (".symtab", ".text")}
    huge = struct.pack("<Q", 1 << 50)
    if field == "sections":
        patch_file(path, 0x3C, b"\0\0")
        patch_file(path, table + 32, huge)
    elif field == "segments":
        patch_file(path, 0x38, b"\xfe\xff")
    else:
        patch_file(path, table + 64 * indexes[".symtab" if field == "symbols" else ".text"] + 32, huge)
    status, message = build_with_memory_limit(work, path)
    assert status == 1 and "libv.so: truncated or damaged" in message


@pytest.mark.parametrize("link", ["debug link", "supplement", "split unit"])
@pytest.mark.parametrize("file_type", ["fifo", "device"])
def test_path_named_in_a_binary_cannot_hang_a_build(work, link, file_type):
    if link == "split unit":
        path = build_scale_library(work, "libv.so", 3, "-gsplit-dwarf")
        [referenced_path] = work.directory.glob("*.dwo")
        referenced_path.unlink()
    else:
        referenced_path = work / "trap"
        (work / "link").write_bytes(b"trap\0\0\0\0\1\2\3\4")
        flags = (
            ["-g", "--add-section=.gnu_debuglink=link"]
            if link == "debug link"
            else ["--add-section=.gnu_debugaltlink=link"]
        )
        path = work.run_objcopy(build_scale_library(work), *flags, out="linked.so")
    os.mkfifo(referenced_path) if file_type == "fifo" else referenced_path.symlink_to("/dev/zero")
    assert build_with_memory_limit(work, path)[0] == 0
    assert ("scale",) in query_database(work / "cidx.db", "SELECT name FROM symbols")


@pytest.fixture(scope="module")
def large_compressed(module_work):
    """A library whose units are large enough to be read during their decompression."""
    padding = "\n".join(f"enum e{n} {{ a{n}, b{n}, c{n} }};" for n in range(5000))
    source = module_work.write(
        "unit.c", f"__attribute__((used)) static int f(int x) {{ return x; }}\n{padding}"
    )
    unit = module_work.run_gcc("-g", "-fno-eliminate-unused-debug-types", "-c", "-fPIC", source, out="unit.o")
    plain = module_work.run_gcc("-shared", *[unit] * UNIT_COUNT, out="plain.so")
    assert find_elf_section(plain, ".debug_info").size > 8 << 20
    return module_work.run_objcopy(plain, "--compress-debug-sections=zlib", out="packed.so")


def test_units_read_during_decompression_all_have_their_lines(work, large_compressed):
    assert not cidx.build(large_compressed, work / "i.db", jobs=2).failed
    assert query_database(work / "i.db", "SELECT count(*) FROM scopes WHERE name = 'f'") == [(UNIT_COUNT,)]


@pytest.mark.parametrize("from_end", [2, 300_000], ids=["checksum", "stream"])
def test_late_damage_in_a_stream_leaves_no_line_that_was_read_before_it(work, large_compressed, from_end):
    path, info = work / "late.so", find_elf_section(large_compressed, ".debug_info")
    path.write_bytes(large_compressed.read_bytes())
    patch_file(path, info.file_offset + info.size - from_end, b"\xff\xfe")
    [outcome] = cidx.build(path, work / "i.db", jobs=2).outcomes
    assert outcome.status == "indexed" and "debug information was left out" in outcome.problems[0]
    assert query_database(work / "i.db", "SELECT count(*) FROM line_ranges") == [(0,)]
    assert query_database(work / "i.db", "SELECT count(*) FROM functions WHERE name = 'f'") == [(UNIT_COUNT,)]


def test_late_damage_in_a_debug_file_leaves_the_indexed_object_unchanged(work, large_compressed):
    stripped = work.run_objcopy(large_compressed, "--strip-debug", out="stripped.so")
    debug = work.run_objcopy(large_compressed, "--only-keep-debug", out="late.debug")
    info = find_elf_section(debug, ".debug_info")
    patch_file(debug, info.file_offset + info.size - 2, b"\xff\xfe")
    db = build_test_index(stripped).db
    before = dump_code_rows(db)
    stripped.unlink()
    [outcome] = cidx.build(debug, db, jobs=2).outcomes
    assert "debug information was left out" in outcome.problems[0]
    assert dump_code_rows(db) == before


@pytest.mark.parametrize("jobs", [1, 2])
def test_damaged_relocation_of_data_that_is_never_read_loses_no_code(work, jobs):
    """With two jobs the object is large enough to be shared among the workers."""
    source = work.write("a.s", "f: .fill 300000, 1, 0x90\nret\n.data\n.quad f\n")
    path = work.assemble("x86_64-linux-gnu", source)
    patch_file(path, find_elf_section(path, ".rela.data").file_offset, struct.pack("<Q", 4096))
    assert build_test_index(path, jobs=jobs).query_value("SELECT count(*) FROM instructions") == 300_001
