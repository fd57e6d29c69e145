"""Debug information in a separate file."""

import shutil

import pytest

from tests.indexer.formats.elf.expectations import (
    FREESTANDING,
    PROBE_FRAMES,
    assert_rows_cover_code,
    copy_probe_source,
    get_probe_frames,
    get_source_rows,
)
from tests.support import build_test_index, find_elf_section, get_symbol_address

BUILD_ID = "c1d0" + "12" * 18
OTHER_BUILD_ID = "c1d0" + "34" * 18
BY_BUILD_ID = f"debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug"


def build_full_program(work, build_id, out="build/full"):
    build_id_flag = f"-Wl,--build-id={'0x' + build_id if build_id else 'none'}"
    return work.run_gcc("-g", "-O2", build_id_flag, *FREESTANDING, copy_probe_source(work), out=out)


def extract_debug_file(work, full, out):
    debug = work.run_objcopy(full, "--only-keep-debug", out=out)
    assert find_elf_section(debug, ".text").type == "SHT_NOBITS" and find_elf_section(debug, ".debug_info")
    return debug


def strip_program(work, full, link=None):
    link_flags = [f"--add-gnu-debuglink={link}"] if link else []
    stripped = work.run_objcopy(full, "--strip-all", *link_flags, out="bin/program")
    assert not find_elf_section(stripped, ".debug_info") and not find_elf_section(stripped, ".symtab")
    assert bool(find_elf_section(stripped, ".gnu_debuglink")) == bool(link)
    return stripped


def assert_files_merged(index, full, stripped):
    """Assert that source and symbols come from the debug file, and bytes and offsets from `stripped`."""
    probe, text = get_symbol_address(full, "probe"), find_elf_section(stripped, ".text")
    assert get_probe_frames(index, full) == PROBE_FRAMES
    hit = index.lookup_address(probe)
    assert (hit.symbol, hit.instruction.text) == ("outer", "nop")
    assert hit.file_offset == probe - text.address + text.file_offset
    assert_rows_cover_code(index, stripped)
    assert get_source_rows(index) == get_source_rows(build_test_index(full))
    assert len(index.objects()) == 1


def assert_debug_file_rejected(index, full):
    hit = index.lookup_address(get_symbol_address(full, "probe"))
    assert hit.symbol is None and not hit.frames
    assert index.sql("SELECT has_lines, debug_path FROM objects") == [(0, None)]


@pytest.mark.parametrize("debug_path", ["bin/program.debug", "bin/.debug/program.debug"])
def test_debug_file_is_found_by_its_link(work, debug_path):
    full = build_full_program(work, None)
    stripped = strip_program(work, full, link=extract_debug_file(work, full, debug_path))

    assert_files_merged(build_test_index(stripped), full, stripped)


def test_debug_file_is_found_by_build_id(work):
    full = build_full_program(work, BUILD_ID)
    extract_debug_file(work, full, BY_BUILD_ID)
    stripped = strip_program(work, full)

    index = build_test_index(stripped, debug_dirs=[work / "debug"])
    assert_files_merged(index, full, stripped)
    assert index.query_value("SELECT build_id FROM objects") == BUILD_ID


def test_debug_file_with_another_build_id_is_rejected(work):
    full, other = (
        build_full_program(work, BUILD_ID),
        build_full_program(work, OTHER_BUILD_ID, out="build/other"),
    )
    assert OTHER_BUILD_ID in work.run("readelf", "-n", extract_debug_file(work, other, BY_BUILD_ID))

    assert_debug_file_rejected(build_test_index(strip_program(work, full), debug_dirs=[work / "debug"]), full)


def test_debug_file_with_another_checksum_is_rejected(work):
    full = build_full_program(work, None)
    debug = extract_debug_file(work, full, "bin/program.debug")
    stripped = strip_program(work, full, link=debug)
    assert b"middle\0" in debug.read_bytes()
    debug.write_bytes(debug.read_bytes().replace(b"middle\0", b"meddle\0"))

    assert_debug_file_rejected(build_test_index(stripped), full)


def test_debug_file_alone_has_frames_but_no_bytes_or_offsets(work):
    full = build_full_program(work, BUILD_ID)

    index = build_test_index(extract_debug_file(work, full, "program.debug"))
    assert get_probe_frames(index, full) == PROBE_FRAMES
    hit = index.lookup_address(get_symbol_address(full, "probe"))
    assert (hit.symbol, hit.section, hit.file_offset, hit.instruction) == ("outer", ".text", None, None)
    assert index.query_value("SELECT count(*) FROM instructions") == 0
    assert index.query_column("SELECT DISTINCT file_offset FROM symbols") == [None]


@pytest.mark.parametrize("order", [1, -1], ids=["stripped first", "debug first"])
def test_stripped_and_debug_files_indexed_separately_are_one_object(work, order):
    full = build_full_program(work, BUILD_ID)
    stripped = strip_program(work, full)
    first, second = [stripped, extract_debug_file(work, full, "elsewhere/symbols")][::order]

    index = build_test_index(second, db=build_test_index(first).db)
    assert [outcome.status for outcome in index.report.outcomes] == ["enriched"]
    assert_files_merged(index, full, stripped)


def test_lookups_need_neither_file_once_indexed(work):
    full = build_full_program(work, None)
    stripped = strip_program(work, full, link=extract_debug_file(work, full, "bin/program.debug"))
    probe = get_symbol_address(full, "probe")

    index = build_test_index(stripped, db=work / "cidx.db")
    shutil.rmtree(work / "bin")
    assert get_probe_frames(index, full) == PROBE_FRAMES
    assert index.lookup_address(probe).instruction.text == "nop"
