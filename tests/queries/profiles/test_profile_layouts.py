"""Real recordings by both versions of perf, of files whose offsets the indexed file does not have."""

import pytest

from tests.queries.profiles.live import record_profile
from tests.support import build_test_index, find_elf_section, get_symbol_address, require_tools

# Each function has a page of its own, so a file offset that is wrong by a page names another function.
SOURCE = """
    #define PAGED __attribute__((noinline, aligned(4096)))
    volatile long total;
    PAGED void before(void) { total = 1; }
    PAGED void hot(void) { for (long i = 0; i < 10000000; i++) total += i; }
    PAGED void after(void) { total = 2; }
    PAGED int main(int count, char **words) { if (count > 5) before(), after(); hot(); return 0; }
    PAGED void last(void) { total = 3; }
"""
LINKS = {
    "pie": ["-pie"],
    "fixed": ["-no-pie"],
    "pie-lld": ["-pie", "--ld-path=ld.lld-19"],
    "fixed-lld": ["-no-pie", "--ld-path=ld.lld-19"],
    "pie-one-segment": ["-pie", "-Wl,-z,noseparate-code"],
    "pie-linked-high": ["-pie", "--ld-path=ld.lld-19", "-Wl,--image-base=0x400000"],
}
MAPPINGS = ["--show-mmap-events", "--show-task-events"]
NO_SYMBOLS = ["-F", "pid,time,event,ip,dso"]


def link_program(work, link, *sources):
    require_tools("ld.lld-19")
    options = ["-g", "-O0", "-Wl,--build-id", *LINKS[link]]
    return work.run_clang(*options, work.write("hot.c", SOURCE), *sources, out=f"{link}/program")


def patch_copy(work, program):
    """Return a stripped copy with a long run path, as packaging makes it."""
    copy = work.run_objcopy(program, "--strip-all", out=f"installed/{program.parent.name}/program")
    work.run("patchelf", "--set-rpath", "/opt/" + "long" * 40, copy)
    return copy


def save_text(work, recording, *options):
    path = work / f"script{len(list(work.directory.glob('script*')))}.txt"
    path.write_text(work.run("perf", "script", "--no-inline", "-i", recording, *options))
    return path


def assert_main_calls_hot(index, source):
    groups = index.profile(index.read_profile(source, pc="exact"), by="function")
    functions = {group.function: group for group in groups if not group.unresolved}
    assert functions.keys() >= {"hot", "main"}, groups
    assert not functions.keys() & {"before", "after", "last", "cold"}
    assert functions["hot"] is groups[0] and functions["main"].inclusive >= 0.9 * groups[0].samples


@pytest.fixture(scope="module", params=LINKS)
def linked(request, module_work):
    """A patched copy to run, and indexes of the original and of its debug file."""
    program = link_program(module_work, request.param)
    debug_file = module_work.run_objcopy(program, "--only-keep-debug", out=f"debug/{request.param}/program")
    return patch_copy(module_work, program), [build_test_index(program), build_test_index(debug_file)]


def test_patched_copy_resolves_from_the_original_or_its_debug_file(work, linked, perf_version):
    copy, indexes = linked
    recording = record_profile(work, "-g", "--buildid-mmap", copy)
    texts = [save_text(work, recording, *MAPPINGS, *options) for options in ([], NO_SYMBOLS)]
    for index in indexes:
        for source in (recording, *texts):
            assert_main_calls_hot(index, source)


def test_text_without_mappings_never_uses_the_offsets_of_another_copy(work, perf_version):
    program = link_program(work, "fixed")
    index, copy = build_test_index(program), patch_copy(work, program)
    assert find_elf_section(copy, ".text").file_offset != find_elf_section(program, ".text").file_offset
    assert_main_calls_hot(index, save_text(work, record_profile(work, "-g", program), *NO_SYMBOLS))

    text = save_text(work, record_profile(work, "-g", copy), *NO_SYMBOLS)
    groups = index.profile(text, by="function")
    assert groups[0].function == "hot" or "file offsets" in groups[0].unresolved
    assert not {group.function for group in groups} & {"before", "after", "last"}

    copy = work.run_objcopy(program, out="unstripped/program")
    work.run("patchelf", "--set-rpath", "/opt/" + "long" * 40, copy)
    assert_main_calls_hot(index, save_text(work, record_profile(work, "-g", copy)))


@pytest.fixture(scope="module")
def large_program(module_work):
    """A non-PIE program in which the address of `hot`, taken as a file offset, is in `cold`."""
    source = module_work.write(
        "cold.s",
        """
        .text
        .nops 0x3f8000, 10
        .type cold, @function
        cold: .nops 0x10000, 10
        .size cold, . - cold
        .section .note.GNU-stack, "", @progbits
        """,
    )
    program = link_program(module_work, "fixed", source).rename(module_work / "large")
    assert 0 < get_symbol_address(program, "hot") + 0x400000 - get_symbol_address(program, "cold") < 0x10000
    return program, build_test_index(program)


def test_chains_of_a_large_fixed_program_are_read_as_perf_printed_them(work, large_program, perf_version):
    program, index = large_program
    recording = record_profile(work, "-g", program)
    for options in [], NO_SYMBOLS, MAPPINGS, [*MAPPINGS, *NO_SYMBOLS]:
        assert_main_calls_hot(index, save_text(work, recording, *options))
    assert_main_calls_hot(index, record_profile(work, "-g", "-z", program))  # which only perf decompresses


@pytest.mark.parametrize("perf_version", ["backported"], indirect=True)
def test_chains_of_addresses_need_neither_symbols_nor_file_names(work, perf_version):
    program = link_program(work, "pie-lld")
    index, recording = build_test_index(program), record_profile(work, "-g", program)
    assert_main_calls_hot(index, save_text(work, recording, "-F", "pid,time,event,ip,dso,dsoff"))
    assert_main_calls_hot(index, save_text(work, recording, *MAPPINGS, "-F", "pid,time,event,ip"))


@pytest.mark.parametrize("is_offset", [False, True])
def test_one_later_frame_decides_for_the_whole_recording(work, large_program, is_offset):
    program, index = large_program
    hot, text = get_symbol_address(program, "hot"), find_elf_section(program, ".text")
    size = (text.address + text.size | 0xFFF) + 1 - 0x401000
    lines = [
        f"1 1.000001: PERF_RECORD_MMAP2 1/1: [0x401000({size:#x}) @ 0x1000 fe:00 1 0]: r-xp {program}",
        "1 1.000002: PERF_RECORD_MMAP2 1/1: [0x7f0000000000(0x9000) @ 0 fe:00 2 0]: r-xp /lib/a.so",
        f"1 1.000003: cycles:\n\t{hot:16x} ({program})\n",
        f"1 1.000004: cycles:\n\t{0x100 if is_offset else 0x7F0000000100:16x} (/lib/a.so)\n",
    ]
    (work / "script.txt").write_text("\n".join(lines))
    groups = index.profile(work / "script.txt", by="function")
    assert [group.function for group in groups if not group.unresolved] == ["cold" if is_offset else "hot"]
