"""Relocatable files: objects, static archives and kernel modules."""

import gzip
import lzma
from itertools import pairwise

import pytest
import zstandard

from tests.indexer.formats.elf.expectations import (
    PROBE_FRAMES,
    SHF_COMPRESSED,
    SHF_EXECINSTR,
    copy_probe_source,
    get_assigned_address,
    list_problems,
)
from tests.support import (
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_address,
    read_elf_sections,
    summarize_frames,
)

FUNCTION_SECTION_FLAGS = ("-g", "-O2", "-ffunction-sections", "-c")
CALLS = """
    void imported(void);
    __attribute__((noinline)) static int nearby(volatile int x) { return x; }
    __attribute__((noinline)) int exported(volatile int x) { return x + 1; }
    int caller(int x) {
        imported(); // IMPORTED
        x += nearby(x); // NEARBY
        x += exported(x); // EXPORTED
        return x;
    }
"""
CALL_TARGETS = [
    "x86_64-linux-gnu",
    "i386-linux-gnu",
    "aarch64-linux-gnu",
    "armv7-linux-gnueabihf",
    "thumbv7m-none-eabi",
    "riscv64-linux-gnu",
    "powerpc64le-linux-gnu",
    "s390x-linux-gnu",
]


@pytest.fixture(scope="module")
def unit(module_work):
    path = module_work.run_gcc(*FUNCTION_SECTION_FLAGS, copy_probe_source(module_work), out="inlined.o")
    assert get_symbol_address(path, "outer") == get_symbol_address(path, "main") == 0 and find_elf_section(
        path, ".rela.debug_info"
    )
    return path


def test_executable_sections_are_laid_out_first_without_overlap(unit):
    code = {
        section.name for section in read_elf_sections(unit) if section.flags & SHF_EXECINSTR and section.size
    }
    assert len(code) == 2

    query = "SELECT address, size, name FROM sections WHERE address IS NOT NULL AND size ORDER BY address"
    rows = build_test_index(unit).sql(query)
    assert rows[0][0] == 0 and {name for _, _, name in rows[:2]} == code
    assert all(address + size <= next_address for (address, size, _), (next_address, _, _) in pairwise(rows))


def test_each_section_has_its_own_lines(unit):
    index = build_test_index(unit)
    assert summarize_frames(index.lookup_address(get_assigned_address(index, "probe")).frames) == PROBE_FRAMES
    assert [frame.function for frame in index.lookup_address(get_assigned_address(index, "main")).frames] == [
        "main"
    ]
    assert index.sql("SELECT * FROM line_alternatives WHERE reason = 'folded'") == []


def test_section_and_offset_serve_as_an_address(unit):
    offset = get_symbol_address(unit, "probe")

    hit = build_test_index(unit).lookup_address(f".text.outer+{offset:#x}")
    assert (hit.section, hit.section_offset, summarize_frames(hit.frames)) == (
        ".text.outer",
        offset,
        PROBE_FRAMES,
    )
    assert hit.file_offset == find_elf_section(unit, ".text.outer").file_offset + offset


def test_compressed_debug_sections_are_relocated_too(work):
    path = work.run_gcc(*FUNCTION_SECTION_FLAGS, "-gz=zlib", copy_probe_source(work), out="inlined.o")
    assert find_elf_section(path, ".debug_info").flags & SHF_COMPRESSED

    index = build_test_index(path)
    assert summarize_frames(index.lookup_address(get_assigned_address(index, "probe")).frames) == PROBE_FRAMES


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("target", ["riscv32-linux-gnu", "riscv64-linux-gnu"])
def test_paired_relocations_give_the_distances_between_lines(work, target, version):
    source = work.write("calls.c", CALLS)
    path = work.cross_compile(
        target, *FUNCTION_SECTION_FLAGS, f"-gdwarf-{version}", "-mrelax", source, out="calls.o"
    )
    listing = work.run("llvm-readelf-19", "-r", path)
    line_relocations = listing.split("'.rela.debug_line'")[1]
    assert "R_RISCV_ADD" in line_relocations and "R_RISCV_SUB" in line_relocations
    calls = [line.split() for line in listing.splitlines() if "R_RISCV_CALL" in line]
    assert [call[4] for call in calls] == ["imported", "nearby", "exported"]

    index = build_test_index(path)
    for offset, _, _, _, callee, *_ in calls:
        frames = index.lookup_address(f".text.caller+0x{offset}").frames
        assert summarize_frames(frames) == [("caller", "calls.c", find_marker_line(source, callee.upper()))]


@pytest.fixture(scope="module", params=CALL_TARGETS)
def calling(request, module_work):
    """An object whose calls all have relocations, and its source."""
    source = module_work.write("calls.c", CALLS)
    path = module_work.cross_compile(
        request.param, *FUNCTION_SECTION_FLAGS, "-fno-pic", source, out=f"{request.param}.o"
    )
    assert "imported" in module_work.run("llvm-readelf-19", "-r", path)
    assert len([section for section in read_elf_sections(path) if section.name.startswith(".text.")]) == 3
    return path, source


def find_call(index, source, marker):
    query = "SELECT target_address, operands FROM instructions WHERE flow = 'call' AND line = ?"
    [call] = index.sql(query, find_marker_line(source, marker))
    return call


def test_call_to_another_section_has_its_target(calling):
    path, source = calling
    index = build_test_index(path)
    for callee in ("nearby", "exported"):
        assert find_call(index, source, callee.upper())[0] == get_assigned_address(index, callee)


def test_call_to_an_undefined_symbol_has_its_name_and_no_target(calling):
    path, source = calling
    index = build_test_index(path)
    target, operands = find_call(index, source, "IMPORTED")
    assert target is None
    assert "imported" in operands or operands == "ra"  # RISC-V's jalr has no target in its text
    assert sorted(index.query_column("SELECT callee FROM calls")) == ["exported", "imported", "nearby"]


def build_two_member_archive(work, options, second="second.o"):
    members = [
        work.run_gcc(*FUNCTION_SECTION_FLAGS, copy_probe_source(work), out="a_member_with_a_long_name.o"),
        work.run_gcc(
            *FUNCTION_SECTION_FLAGS, work.write("second.c", "int second(void) { return 2; }"), out=second
        ),
    ]
    work.run("ar", options, "libboth.a", *(member.relative_to(work.directory) for member in members))
    return work / "libboth.a", members


def test_archive_members_are_child_objects(work):
    archive, members = build_two_member_archive(work, "rcs")
    contents = archive.read_bytes()
    expected = [(member.name, contents.index(member.read_bytes())) for member in members]

    index = build_test_index(archive)
    parent = index.query_value("SELECT id FROM objects WHERE kind = 'archive'")
    assert (
        index.sql("SELECT name, container_offset FROM objects WHERE parent_id = ? ORDER BY 2", parent)
        == expected
    )
    assert (
        summarize_frames(
            index.lookup_address(get_assigned_address(index, "probe"), object=members[0].name).frames
        )
        == PROBE_FRAMES
    )
    assert summarize_frames(index.lookup_address(0, object="second.o").frames) == [("second", "second.c", 1)]


def test_address_in_several_members_gives_a_record_for_each(work):
    archive, _ = build_two_member_archive(work, "rcs")
    assert sorted(hit.symbol for hit in build_test_index(archive).where(0)) == ["outer", "second"]


def test_archive_members_with_the_same_name_are_both_indexed(work):
    archive, _ = build_two_member_archive(work, "qcs", second="other/a_member_with_a_long_name.o")
    assert work.run("ar", "t", archive).split() == ["a_member_with_a_long_name.o"] * 2

    index = build_test_index(archive)
    assert (
        index.query_value("SELECT count(DISTINCT object_id) FROM symbols WHERE name IN ('outer', 'second')")
        == 2
    )


def test_thin_archive_members_are_indexed_as_separate_files(work):
    archive, members = build_two_member_archive(work, "rcsT", second="sub/second.o")
    assert archive.read_bytes().startswith(b"!<thin>\n")

    index = build_test_index(archive)
    assert sorted(index.query_column("SELECT path FROM objects WHERE kind = 'relocatable'")) == sorted(
        map(str, members)
    )
    assert summarize_frames(index.lookup_address(0, object="second.o").frames) == [("second", "second.c", 1)]


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("", bytes), (".xz", lzma.compress), (".zst", zstandard.compress), (".gz", gzip.compress)],
    ids=["ko", "xz", "zst", "gz"],
)
def test_kernel_module_is_read_with_each_compression_method(work, suffix, pack):
    start = work.write(
        "start.c",
        """
        __attribute__((section(".modinfo"))) const char license[] = "license=MIT";
        __attribute__((section(".init.text"))) int init_module(void) { return 0; } // INIT
        """,
    )
    linked = work.run_gcc(
        "-g", "-O2", "-mcmodel=kernel", "-fno-pie", "-r", start, copy_probe_source(work), out="linked.o"
    )
    assert get_symbol_address(linked, "init_module") == get_symbol_address(linked, "outer") == 0
    module = work / f"driver.ko{suffix}"
    module.write_bytes(pack(linked.read_bytes() + bytes(40) + b"~Module signature appended~\n"))

    index = build_test_index(module)
    assert (
        summarize_frames(index.lookup_address(f"outer+{get_symbol_address(linked, 'probe'):#x}").frames)
        == PROBE_FRAMES
    )
    hit = index.lookup_address("init_module+0x0")
    assert (hit.section, hit.section_offset) == (".init.text", 0)
    assert summarize_frames(hit.frames) == [("init_module", "start.c", find_marker_line(start, "INIT"))]
    assert list_problems(index) == []
