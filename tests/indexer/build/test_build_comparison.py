"""Files that share a build id are one object only if their contents agree."""

import os
import shutil
import stat

import pytest

import cidx
from tests.support import (
    REPOSITORY,
    build_test_index,
    find_elf_section,
    get_symbol_address,
    query_database,
    summarize_frames,
)
from tests.support.libraries import build_scale_library, execute_script, split_debug_info

FIXED_BUILD_ID = "-Wl,--build-id=0xabcdef01"
PROGRAM = """
    static inline __attribute__((always_inline)) int square(int x) { return x * x; }
    const char *greet(void) { return "hello"; }
    int probe(int n) { return square(n) + 1; }
    int main(int count) { return probe(count); }
    """


def compile_program(work, source=PROGRAM, *flags, out="app"):
    return work.run_gcc("-g", "-O1", FIXED_BUILD_ID, *flags, work.write("a.c", source), out=out)


def get_frames(index, **options):
    return summarize_frames(index.lookup_address("probe", **options).frames)


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_rebuild_that_moves_only_lines_gives_the_new_lines(work, compression):
    index = build_test_index(compile_program(work, PROGRAM, f"-gz={compression}"))
    build_test_index(compile_program(work, f"    //\n    //{PROGRAM}", f"-gz={compression}"), db=index.db)
    assert get_frames(index) == [("square", "a.c", 3), ("probe", "a.c", 5)]
    assert get_frames(index, object=1) == [("square", "a.c", 1), ("probe", "a.c", 3)]


def test_rebuild_that_changes_only_an_inlined_name_or_a_string_is_another_build(work):
    index = build_test_index(compile_program(work))
    build_test_index(compile_program(work, PROGRAM.replace("square", "cubing")), db=index.db)
    assert get_frames(index)[0][0] == "cubing"
    build_test_index(
        compile_program(work, PROGRAM.replace("square", "cubing").replace("hello", "howdy")), db=index.db
    )
    assert "howdy" in index.query_column("SELECT text FROM strings")


def test_rebuild_without_debug_information_that_renames_a_function_is_another_build(work):
    index = build_test_index(compile_program(work, PROGRAM, "-g0"))
    build_test_index(compile_program(work, PROGRAM.replace("greet", "shout"), "-g0"), db=index.db)
    assert index.lookup_address("shout").symbol == "shout"


def test_patched_code_without_section_headers_is_another_object(work):
    path = compile_program(work)
    unchanged = work.run_objcopy(path, "--strip-sections", out="same", tool="llvm-objcopy-19")
    image, text = bytearray(unchanged.read_bytes()), find_elf_section(path, ".text")
    image[text.file_offset + get_symbol_address(path, "probe") - text.address] = 0xC3
    (work / "patched").write_bytes(image)
    index = build_test_index(path, unchanged, work / "patched")
    assert [len(indexed_object.paths) for indexed_object in index.objects()] == [2, 1]


@pytest.mark.parametrize("change", ["zlib", "zlib-gnu", "zstd", "dwz", "dwz -m"])
def test_compressed_debug_information_is_the_same_build(work, change):
    path = compile_program(work)
    copy = shutil.copy(path, work / "copy")
    if change == "dwz -m":
        work.run("dwz", "-m", "common", copy, shutil.copy(path, work / "other"))
    elif change == "dwz":
        work.run("dwz", copy)
    else:
        work.run("objcopy", f"--compress-debug-sections={change}", copy)
    assert len(build_test_index(path, copy).objects()) == 1


@pytest.mark.parametrize("order", ["original first", "copy first", "together"])
def test_patchelf_copy_has_its_own_layout_and_the_originals_lines(work, order):
    original = compile_program(work, PROGRAM, "-no-pie")
    copy = work.run_objcopy(original, "--strip-all", out="installed/app")
    work.run("patchelf", "--set-rpath", "/opt/" + "x" * 200, copy)
    assert find_elf_section(copy, ".text").file_offset != find_elf_section(original, ".text").file_offset
    builds = {
        "original first": [[original], [copy]],
        "copy first": [[copy], [original]],
        "together": [[copy, original]],
    }
    for paths in builds[order]:
        index = build_test_index(*paths, db=work / "cidx.db")
    for path in (original, copy):
        text, hit = find_elf_section(path, ".text"), index.lookup_address("probe", object=path)
        assert hit.file_offset == text.file_offset + get_symbol_address(original, "probe") - text.address
        assert summarize_frames(hit.frames) == [("square", "a.c", 1), ("probe", "a.c", 3)]
        assert index.symbol("probe", object=path)[0].file_offset == hit.file_offset
    assert not index.check()


def test_debug_file_of_other_code_is_refused_despite_its_build_id(work):
    work.run_objcopy(compile_program(work), "--only-keep-debug", out="debug/.build-id/ab/cdef01.debug")
    stripped, _ = split_debug_info(work, build_scale_library(work, "full.so", 3, FIXED_BUILD_ID))
    index = build_test_index(stripped, debug_dirs=[work / "debug"])
    assert index.query_column("SELECT has_lines FROM objects") == [0]
    assert "other addresses or sizes" in index.query_value("SELECT message FROM problems")


def test_debug_file_that_changes_under_an_unchanged_file_gives_the_new_lines(work):
    stripped = work.run_objcopy(compile_program(work), "--strip-all", out="stripped")
    for prefix, line in (("", 3), ("    //", 4)):
        full = compile_program(work, prefix + PROGRAM)
        work.run_objcopy(full, "--only-keep-debug", out="debug/.build-id/ab/cdef01.debug")
        index = build_test_index(stripped, db=work / "cidx.db", debug_dirs=[work / "debug"])
        assert get_frames(index)[-1] == ("probe", "a.c", line)


def test_object_without_digests_is_matched_by_file_contents_alone(work):
    """An upgrade from format 1 cannot derive the digests of debug information."""
    index = build_test_index(compile_program(work))
    clear_digests = "UPDATE _provenance SET digests = NULL, complete = 0"
    for source, status in ((PROGRAM, "unchanged"), (f"    //{PROGRAM}", "replaced")):
        execute_script(index.db, clear_digests)
        assert (
            build_test_index(compile_program(work, source), db=index.db).report.outcomes[0].status == status
        )


def test_upgrade_derives_the_layout_from_the_stored_segments(work):
    db = shutil.copy(REPOSITORY / "tests/migrations/formats/format_1.db", work / "cidx.db")
    cidx.upgrade(db)
    segments = query_database(
        db, "SELECT address, size, file_offset, flags FROM segments WHERE object_id = 1 AND type = 'LOAD'"
    )
    expected = ";".join(",".join(f"{value:x}" for value in segment) for segment in segments)
    assert segments and query_database(
        db, "SELECT json_extract(digests, '$.layout') FROM _provenance WHERE object_id = 1"
    ) == [(expected,)]


@pytest.mark.parametrize(
    ("file_mode", "directory_mode", "expected"),
    [(0o755, 0o755, 0o644), (0o700, 0o755, 0o600), (0o750, 0o755, 0o640), (0o755, 0o700, 0o600)],
)
def test_new_index_is_no_more_readable_than_its_most_private_input(work, file_mode, directory_mode, expected):
    previous_umask = os.umask(0o022)
    try:
        private = build_scale_library(work, "private/libv.so")
        private.chmod(file_mode)
        private.parent.chmod(directory_mode)
        index = build_test_index(build_scale_library(work, "public.so", 5), private, db=work / "cidx.db")
        build_test_index(build_scale_library(work, "public.so", 7), db=index.db)
        cidx.merge(index.db, work / "merged.db")
    finally:
        os.umask(previous_umask)
    files = [index.db, work / "merged.db", *(work / "cidx.db.history").iterdir()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [expected] * 3
