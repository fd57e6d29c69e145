"""Samples in JIT code."""

import pytest

from tests.indexer.formats.jit.test_jit_code import (
    ADD_AND_RETURN,
    NEGATE_AND_RETURN,
    pack_load_record,
    write_jitdump,
)
from tests.queries.profiles import perf_files as perf
from tests.support import build_test_index

ANONYMOUS = perf.pack_mmap(1, 1, 0x10000, 0x10000, 0x10000, "//anon")
TIMES = [50, 150, 160, 250]


@pytest.fixture
def replaced(work):
    first, second = (
        pack_load_record(100, 0x11000, "old", ADD_AND_RETURN),
        pack_load_record(200, 0x11000, "new", NEGATE_AND_RETURN),
    )
    return build_test_index(
        write_jitdump(work, first, second, pack_load_record(100, 0x12000, "only", ADD_AND_RETURN))
    )


def count_samples_by_function(index, path):
    return {group.function or group.unresolved: group.samples for group in index.profile(path, by="function")}


def write_recording(work, monotonic):
    samples = [perf.pack_sample(1, time, 0x11003) for time in TIMES]
    (work / "perf.data").write_bytes(
        perf.pack_perf_data(ANONYMOUS, *samples, perf.pack_sample(1, 300, 0x12003), monotonic=monotonic)
    )
    return work / "perf.data"


def test_sample_goes_to_the_code_that_was_live(replaced, work):
    early = f"no code of {work / 'jit-1.dump'} was live there at the sample's time"
    assert count_samples_by_function(replaced, write_recording(work, True)) == {
        "old": 2,
        "new": 1,
        "only": 1,
        early: 1,
    }


def test_without_a_common_clock_only_a_sole_version_is_used(replaced, work):
    (reason, unresolved), resolved = count_samples_by_function(replaced, write_recording(work, False)).items()
    assert "-k mono" in reason and (unresolved, resolved) == (len(TIMES), ("only", 1))


def test_clock_is_read_from_the_text_header(replaced, work):
    lines = [f"a 7 0.{time:09}: cpu-clock: {0x11003:17x} (/tmp/perf-1.map)" for time in TIMES[1:]]
    header = "# event : name = cpu-clock, , use_clockid = 1, clockid = 1"
    assert count_samples_by_function(replaced, work.write("a.txt", "\n".join([header, *lines]))) == {
        "old": 2,
        "new": 1,
    }


def test_perf_map_names_only_its_own_process(work):
    index = build_test_index(work.write("perf-1.map", "11000 10 LazyCompile:*hot a.js"))
    lines = [f"a 7 1.000000: cpu-clock: {0x11003:17x} (/tmp/perf-{pid}.map)" for pid in (1, 1, 2)]
    assert count_samples_by_function(index, work.write("a.txt", "\n".join(lines))) == {
        "LazyCompile:*hot a.js": 2,
        "in anonymous memory; for JIT code, index jit-2.dump or perf-2.map": 1,
    }
