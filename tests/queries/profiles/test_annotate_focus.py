"""Reading only what `annotate NAME` needs of perf.data."""

import random

import pytest

from tests.queries.profiles.perf_files import pack_mmap, pack_perf_data, pack_sample
from tests.queries.profiles.programs import compute_build_id
from tests.support import build_test_index, find_elf_section, get_symbol_address, run_cidx

LOAD_ADDRESSES = {1: 0x100000, 2: 0x100100000, 3: 0x101000}  # by pid
UNINDEXED_ADDRESS = 0x900000
PAGE_SIZE = 0x1000


def write_random_recording(work, program, seed):
    """Write stacks at random bytes of `program`'s code, in three processes, and 7 samples in an unindexed file."""
    generator, text = random.Random(seed), find_elf_section(program, ".text")
    first_page = text.file_offset & -PAGE_SIZE
    offsets = range(text.file_offset - first_page, text.file_offset - first_page + text.size)
    size = (offsets.stop + PAGE_SIZE - 1) & -PAGE_SIZE
    records = [pack_mmap(1, 1, UNINDEXED_ADDRESS, 0x1000, 0, "/lib/libother.so")]
    records += [pack_sample(1, 2, UNINDEXED_ADDRESS + offset) for offset in range(7)]
    for pid, start in LOAD_ADDRESSES.items():
        records.append(pack_mmap(pid, 1, start, size, first_page, program, compute_build_id(program.name)))
        for _ in range(500):
            frames = [start + generator.choice(offsets) for _ in range(generator.randint(1, 3))]
            records.append(pack_sample(pid, 2, *frames, period=generator.randint(1, 9)))
    (work / "perf.data").write_bytes(pack_perf_data(*records))
    return work / "perf.data"


@pytest.mark.parametrize("program_name", ["chase-O2", "chase-lld", "chase-fixed"])
@pytest.mark.parametrize("name", ["walk", "main", "_st*"])
def test_focused_function_equals_that_of_the_whole_profile(index, programs, work, program_name, name):
    recording = write_random_recording(work, programs[program_name], seed=1)
    whole, focused = index.read_profile(recording), index.read_profile(recording, focus=[name])
    [expected] = index.annotate(name, profile=whole, object=program_name)
    assert expected.samples and index.annotate(name, profile=focused, object=program_name) == [expected]
    assert focused.events[0].samples == 7 + 3 * 500
    assert len(focused.events[0].stacks) < len(whole.events[0].stacks)


def test_command_still_counts_the_unresolved_samples(index, programs, work):
    recording = write_random_recording(work, programs["chase-O2"], seed=2)
    result = run_cidx("annotate", "walk", "-o", "chase-O2", "-p", recording, "--db", index.db)
    assert "1,507 samples" in result.stderr and "7  /lib/libother.so is not indexed" in result.stderr


def test_pid_selects_among_the_merged_samples(index, programs, work):
    recording = write_random_recording(work, programs["chase-O2"], seed=3)
    result = run_cidx("annotate", "walk", "-o", "chase-O2", "-p", recording, "--pid", "2", "--db", index.db)
    assert result.status == 0 and "cidx: 500 samples" in result.stderr


def test_return_address_past_the_end_of_the_function_counts(work):
    source = "void stop(void) { for (;;); }\nint main(void) { stop(); __builtin_unreachable(); }\nvoid next(void) {}"
    program = work.run_gcc("-O0", work.write("a.c", source))
    stop, after_main = (0x10000 + get_symbol_address(program, name) for name in ("stop", "next"))
    samples = [pack_sample(1, 2, stop + 4), pack_sample(1, 2, stop + 4, after_main)]
    (work / "perf.data").write_bytes(pack_perf_data(pack_mmap(1, 1, 0x10000, 0x8000, 0, program), *samples))
    [function] = build_test_index(program).annotate("main", profile=work / "perf.data")
    assert (function.samples, function.inclusive) == (0, 1)
