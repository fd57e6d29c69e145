"""Compressed, truncated and corrupt cores, and matching their files to indexed builds."""

import gzip
import lzma
import os
import random
import shutil
import struct
import subprocess
import sys
import tracemalloc

import lz4.frame
import pytest
import zstandard
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

import cidx
from tests.fuzz.mutation import mutate_bytes
from tests.queries.cores.dumps import dump_core, find_core_offset, list_addresses, list_symbols, run_gdb
from tests.support import SOURCES, BuiltIndex, build_test_index, make_cidx_environment, run_cidx
from tests.support.debuginfod import serve_directory

COMPRESSORS = {
    "zst": zstandard.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "lz4": lz4.frame.compress,
    "gz": lambda data: gzip.compress(data, 1),
}
CHAIN = ["inner", "middle", "outer", "run", "_start"]


def build_chain(work, *flags):
    """Link a program and a library that share the chain of calls, and return the two."""
    common = ["-g", "-O2", "-nostdlib", "-fPIC", SOURCES / "freestanding.c", *flags]
    library = work.run_gcc(*common, "-shared", "-DINNER_HALF", out="lib chain.so")
    return work.run_gcc(*common, "-DOUTER_HALF", library, out="chain"), library


def move_segments(data, distance):
    """Add `distance` to each p_offset in the core `data`, and return the end offset of its program headers."""
    end_offset = 64 + 56 * struct.unpack_from("<H", data, 56)[0]
    for offset in range(64 + 8, end_offset, 56):
        struct.pack_into("<Q", data, offset, struct.unpack_from("<Q", data, offset)[0] + distance)
    return end_offset


def read_register(program, core, name):
    return int(run_gdb(program, f"print/x ${name}", core=core).split()[-1], 16)


@pytest.mark.parametrize("extension", COMPRESSORS)
def test_compressed_core_whole_and_truncated(work, index, threads_core, extension):
    core, compressed = work / f"core.{extension}", COMPRESSORS[extension](threads_core.read_bytes())
    core.write_bytes(compressed)
    assert index.backtrace(core) == index.backtrace(threads_core)
    assert [outcome.status for outcome in cidx.build(core, index.db).outcomes] == ["unchanged"]

    with threads_core.open("rb") as stream:
        *_, main_stack = (
            load for load in ELFFile(stream).iter_segments("PT_LOAD") if load["p_flags"] & P_FLAGS.PF_W
        )
    core.write_bytes(COMPRESSORS[extension](threads_core.read_bytes()[: main_stack["p_offset"]])[:-16])
    thread = index.backtrace(core).threads[0]
    assert list_symbols(thread)[0] == "write_invalid" and thread.stopped.endswith("the core is truncated")


def test_concatenated_zstd_frames(work, index, threads_core):
    data, frame_size = threads_core.read_bytes(), 1 << 16
    frames = [
        zstandard.compress(data[start : start + frame_size]) for start in range(0, len(data), frame_size)
    ]
    (work / "core.zst").write_bytes(b"".join(frames))
    assert index.backtrace(work / "core.zst") == index.backtrace(threads_core)


def test_more_segments_than_the_elf_header_can_count(work, index, threads_core):
    """As from the kernel, the notes come first. Null entries put the stacks beyond PN_XNUM."""
    data, null_count = bytearray(threads_core.read_bytes()), 70_000
    move_segments(data, 56 * null_count)
    struct.pack_into("<H", data, 56, 0xFFFF)
    data[64 + 56 : 64 + 56] = bytes(56 * null_count)
    (work / "core").write_bytes(data)
    assert index.backtrace(work / "core") == index.backtrace(threads_core)


def test_core_from_a_pipe(index, threads_core):
    command = [sys.executable, "-m", "cidx", "backtrace", "-", "--db", index.db]
    result = subprocess.run(
        command, input=threads_core.read_bytes(), capture_output=True, env=make_cidx_environment()
    )
    assert result.stdout.decode() == run_cidx("backtrace", threads_core, "--db", index.db).stdout != ""


def test_large_compressed_core_needs_little_memory(work, index, threads_core):
    """The contents of every segment are moved behind 256 MiB of padding."""
    data = bytearray(threads_core.read_bytes())
    head = data[: move_segments(data, 256 << 20)]
    with zstandard.open(work / "core.zst", "wb") as stream:
        for part in (head.ljust(1 << 20, b"\0"), *[bytes(1 << 20)] * 255, data):
            stream.write(part)
    expected = index.backtrace(threads_core)
    tracemalloc.start()
    try:
        assert index.backtrace(work / "core.zst") == expected
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


def test_truncated_core_gives_what_is_there(work, program, index, threads_core):
    core, expected = work / "core", list_addresses(index.backtrace(threads_core))
    core.write_bytes(
        threads_core.read_bytes()[
            : find_core_offset(threads_core, read_register(program, threads_core, "sp")) + 8
        ]
    )
    backtrace = index.backtrace(core)
    main_id = backtrace.threads[0].id
    assert list_addresses(backtrace) == expected | {main_id: expected[main_id][:2]}
    result = run_cidx("backtrace", core, "--db", index.db)
    assert (
        result.status == 1 and "stopped: the memory at 0x" in result.stdout and "truncated" in result.stderr
    )


@pytest.mark.parametrize(
    ("make_contents", "expected_message"),
    [
        (lambda core: b"", "not an ELF core file"),
        (lambda core: core[:16] + b"\3" + core[17:], "not an ELF core file"),
        (lambda core: core[:40], "truncated within its ELF header"),
        (lambda core: core[:300], "truncated before the registers of its first thread"),
        (lambda core: core[:18] + b"\xf3" + core[19:], "only the cores of x86-64"),
        (lambda core: b"\xfd7zXZ\0" + bytes(100), "xz stream is damaged"),
    ],
)
def test_unusable_file_is_named(work, index, threads_core, make_contents, expected_message):
    (work / "bad").write_bytes(make_contents(threads_core.read_bytes()))
    with pytest.raises(cidx.BadInput, match=f"/bad: .*{expected_message}"):
        index.backtrace(work / "bad")


def test_mutated_cores_give_frames_or_an_error(work):
    program, library = build_chain(work)
    core, index = dump_core(program), build_test_index(program, library)
    data, stack_offset = core.read_bytes(), find_core_offset(core, read_register(program, core, "sp"))
    image_offset = data.index(b"\x7fELF", 1)
    ranges = [(0, 2048), (0, 6000), (image_offset, 1024), (stack_offset, 512)]
    frame_counts = set()
    with cidx.open(index.db) as opened:
        for seed in range(200):
            core.write_bytes(mutate_bytes(data, ranges, random.Random(seed)))
            try:
                frame_counts.add(len(opened.backtrace(core).threads[0].frames))
            except cidx.BadInput:
                frame_counts.add(0)
    assert frame_counts >= {0, 1, len(CHAIN)}


def test_loop_in_a_corrupt_stack_ends(work):
    program, library = build_chain(work, "-O0")
    core, index = dump_core(program), build_test_index(program, library)
    frame_pointer, data = read_register(program, core, "rbp"), bytearray(core.read_bytes())
    struct.pack_into("<Q", data, find_core_offset(core, frame_pointer), frame_pointer)
    core.write_bytes(data)
    [thread] = index.backtrace(core).threads
    assert list_symbols(thread) == CHAIN[:2] and "corrupt" in thread.stopped


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_build_indexes_the_mapped_files(work, linker):
    (work / "ld.lld").symlink_to(shutil.which("ld.lld-19"))
    program, library = build_chain(work, f"-B{work.directory}", f"-fuse-ld={linker}")
    core = dump_core(program)
    report = cidx.build(core, work / "cidx.db", jobs=1)
    assert {os.path.basename(outcome.path) for outcome in report.outcomes} == {
        "chain",
        "lib chain.so",
        "ld-linux-x86-64.so.2",
    }
    program.unlink()
    library.unlink()
    assert list_symbols(BuiltIndex(work / "cidx.db").backtrace(core).threads[0]) == CHAIN


def test_objects_are_matched_by_build_id_and_not_by_name(work):
    program, library = build_chain(work)
    core = dump_core(program)
    renamed = shutil.copy(library, work / "renamed.so")
    work.run_gcc(
        "-O1",
        "-g",
        "-nostdlib",
        "-shared",
        "-fPIC",
        "-DINNER_HALF",
        SOURCES / "freestanding.c",
        out=library.name,
    )
    index = build_test_index(program, library)
    frame = index.backtrace(core).threads[0].frames[0]
    assert f"{frame.module.build_id} is not indexed; the indexed one is another build" in frame.location.miss
    result = run_cidx("backtrace", core, "--db", index.db)
    assert result.status == 1 and f'"cidx build {core}"' in result.stderr
    build_test_index(renamed, db=index.db)
    assert list_symbols(index.backtrace(core).threads[0]) == CHAIN


def test_replaced_and_merged_builds_keep_their_call_frames(work):
    program, library = build_chain(work)
    core, index = dump_core(program), build_test_index(program, library)
    cidx.merge([index.db], work / "merged.db")
    build_test_index(*build_chain(work, "-O0"), db=index.db)
    for db in (index.db, work / "merged.db"):
        assert list_symbols(BuiltIndex(db).backtrace(core).threads[0]) == CHAIN


def test_deleted_file_is_matched(work):
    program, library = build_chain(work)
    index = build_test_index(program, library)
    run_gdb(program, "run", f"shell rm '{library}'", "gcore snapshot")
    [thread] = index.backtrace(work / "snapshot").threads
    assert list_symbols(thread) == CHAIN and thread.frames[0].module.path.endswith(" (deleted)")


@pytest.mark.parametrize(
    ("flag", "coredump_filter"), [("-Wl,--build-id=none", 0x33), ("-Wl,--build-id", 0x3)]
)
def test_without_a_build_id_the_layout_must_match(work, flag, coredump_filter):
    program, library = build_chain(work, flag)
    core = dump_core(program, coredump_filter=coredump_filter)
    [thread] = build_test_index(program, library).backtrace(core).threads
    assert list_symbols(thread) == CHAIN and all(
        "no build id" in frame.location.doubtful for frame in thread.frames
    )
    rebuilt = build_test_index(*build_chain(work, flag, "-falign-functions=8192"))
    assert rebuilt.backtrace(core).threads[0].frames[0].location.reason == cidx.Reason.BUILD_MISMATCH


def test_core_as_a_memory_map(work):
    program, library = build_chain(work)
    core, index = dump_core(program), build_test_index(program, library)
    pc, stack_pointer = (read_register(program, core, name) for name in ("pc", "sp"))
    build_test_index(*build_chain(work, "-O0"), db=index.db)  # the core's build is now an earlier one
    [[hit], [miss]] = index.where_many([pc, stack_pointer], maps=core)
    assert (hit.symbol, hit.doubtful, miss.reason) == ("inner", None, cidx.Reason.ANONYMOUS_MEMORY)
    log = f"#0  {pc:#018x} in ?? ()\n"
    [record] = run_cidx("symbolize", "--maps", core, "--db", index.db, "--format", "json", stdin=log).records
    assert (record["object_id"], int(record["address"], 16), record["doubtful"]) == (
        hit.object_id,
        hit.address,
        None,
    )


def test_program_beside_a_copied_core_is_found(work):
    program, library = build_chain(work)
    core = dump_core(program)
    for path in (program, library):
        shutil.move(path, core.parent)
    build_chain(work, "-O0")
    assert list_symbols(build_test_index(core).backtrace(core).threads[0]) == CHAIN


def test_debuginfod_supplies_the_builds(work):
    program, library = build_chain(work)
    core = dump_core(program)
    (work / "served").mkdir()
    for path in (program, library):
        shutil.move(path, work / "served")
    with serve_directory(work / "served") as url:
        env = {
            "DEBUGINFOD_URLS": url,
            "DEBUGINFOD_CACHE_PATH": str(work / "cache"),
            "HOME": str(work.directory),
        }
        result = run_cidx("backtrace", core, "--debuginfod", "--format", "json", cwd=work.directory, env=env)
    assert [record["symbol"] for record in result.records] == CHAIN, result.stderr
