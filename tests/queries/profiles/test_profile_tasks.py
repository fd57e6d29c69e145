"""Selecting and naming processes, grouping by object, and charging inlined helpers to their call sites."""

import re
import tracemalloc
from collections import Counter

import pytest

import cidx
from tests.indexer.formats.jit.test_jit_code import ADD_AND_RETURN, pack_load_record, write_jitdump
from tests.queries.profiles import perf_files as perf
from tests.queries.profiles.live import record_profile
from tests.support import build_test_index, get_symbol_address, run_cidx

THREADS = """
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <sys/wait.h>
__attribute__((noinline)) void *spin(void *name) {
  if (name) prctl(PR_SET_NAME, name);
  for (volatile long i = 0; i < 10000000; i++);
  return 0;
}
int main(void) {
  pthread_t thread;
  if (!fork()) return spin(0), spin("tmux: server"), 0;
  pthread_create(&thread, 0, spin, "pool 1");
  spin(0);
  wait(0);
  return pthread_join(thread, 0);
}
"""
HELPERS = """
static inline int square(int x) {
  return x * x; }
static inline int cube(int x) {
  return square(x) * x; }
int compute(int x) {
  return cube(x); }
int main(void) { return 0; }
"""
LOAD_ADDRESS = 0x555555554000


def write_recording(work, *records):
    (work / "perf.data").write_bytes(perf.pack_perf_data(*records))
    return work / "perf.data"


def map_program(pid, program, build_id=""):
    return perf.pack_mmap(pid, 1, LOAD_ADDRESS + 0x1000, 0x1000, 0x1000, program, build_id)


def read_perf_totals(work, path, key):
    options = "--no-children", "-g", "none", "-t", ";", "-F", f"sample,{key}", "--sort", key
    report = work.run("perf", "report", "--stdio", "-q", *options, "-i", path)
    return {name.strip(): int(count) for count, name in re.findall(r"(?m)^ *(\d+) *;(.*)", report)}


@pytest.mark.parametrize("form", ["direct", "compressed", "text"])
def test_threads_and_objects_have_the_totals_of_perf_report(work, form, perf_version):
    program = work.run_gcc(work.write("threads.c", THREADS), "-O1", "-g", "-pthread", out="threads")
    index = build_test_index(program)
    source = path = record_profile(work, "-g", *["-z"] * (form == "compressed"), program)
    if form == "text":
        source = work.write(
            "text", work.run("perf", "script", "--show-mmap-events", "--show-task-events", "-i", path)
        )
    expected = read_perf_totals(work, path, "comm")
    assert set(expected) == {"threads", "pool 1", "tmux: server"}
    roots = Counter()
    for names, samples in index.folded_stacks(source).items():
        roots[names[0]] += samples
    assert roots == expected
    index.save_profile(source, "saved")
    for name in source, "saved":
        assert {comm: index.read_profile(name, comm=comm).events[0].samples for comm in expected} == expected
    for pid, samples in Counter(work.run("perf", "script", "-F", "pid", "-i", path).split()).items():
        assert index.read_profile(source, pid=int(pid)).events[0].samples == samples
    [hottest, *_] = index.profile(source, by="object")
    assert (hottest.object, hottest.samples) == (str(program), read_perf_totals(work, path, "dso")["threads"])


@pytest.mark.parametrize(
    "options", [[], ["-g"], ["--call-graph", "dwarf", "-F", "300"]], ids=["flat", "chains", "unwound"]
)
def test_per_thread_recording_is_read(index, programs, work, options, perf_version):
    path = record_profile(work, "--per-thread", *options, programs["chase-O2"], "300000")
    [hottest, *_] = index.profile(index.read_profile(path, comm="chase-O2"), by="object")
    assert hottest.object_id and hottest.samples == read_perf_totals(work, path, "dso")["chase-O2"]


@pytest.fixture
def program(work):
    return work.run_gcc(work.write("helpers.c", HELPERS), "-pie")


@pytest.fixture
def two_processes(program, work):
    address = LOAD_ADDRESS + get_symbol_address(program, "main")
    return write_recording(
        work,
        perf.pack_comm(5, 1, "a-long-service-"),
        map_program(5, program),
        perf.pack_fork(6, 2, 5),
        perf.pack_comm(6, 4, "worker"),
        *(perf.pack_sample(pid, time, address) for pid, time in [(5, 3), (6, 3), (6, 5), (6, 6)]),
    )


def test_filters_combine_and_names_follow_renaming(program, two_processes):
    index = build_test_index(program)

    def run_folded(*options):
        return run_cidx(
            "profile", two_processes, "--pc", "exact", "--folded", "-", *options, "--db", index.db
        )

    assert run_folded().stdout == "a-long-service-;main 2\nworker;main 2\n"
    assert run_folded("--no-process-frame").stdout == "main 4\n"
    assert run_folded("--pid", "5", "--process-frame").stdout == "a-long-service-;main 1\n"
    assert run_folded("--pid", "6", "--comm", "a-long-service-name").stdout == "main 1\n"


def test_filter_without_samples_lists_the_tasks(index, two_processes):
    with pytest.raises(cidx.BadRequest, match=r"no samples with pid 7; it has worker \(pid 6\), a-long"):
        index.read_profile(two_processes, pid=7)


@pytest.mark.parametrize(
    ("pattern", "function", "line"),
    [("square", "cube", 4), ("*", "compute", 6), ("helpers.c", "compute", 6), ("cube", "square", 2)],
)
def test_inlined_helper_is_charged_to_its_call_site(work, pattern, function, line):
    program = work.run_gcc(work.write("helpers.c", HELPERS), "-O1", "-g", "-fcf-protection=none")
    index = build_test_index(program)
    address = next(
        address
        for address in range(get_symbol_address(program, "compute"), get_symbol_address(program, "main"))
        if work.run("addr2line", "-f", "-e", program, hex(address)).startswith("square")
    )
    samples = work.write("samples", f"{address:x} 4\n")
    [group, *_] = run_cidx(
        "profile", samples, "--call-site", pattern, "--format", "json", "--db", index.db
    ).records
    assert (group["function"], group["line"], group["samples"]) == (function, line, 4)
    profile = index.read_profile(samples, call_site=pattern)
    assert index.profile(profile, by="function", inlined=True)[0].function == function
    assert [names[-1] for names in index.folded_stacks(profile)] == [function]


def test_row_without_a_line_says_so(program, work):
    samples = work.write("samples", f"{get_symbol_address(program, 'compute'):x} 4\n")
    assert re.search(
        r"4 +\[no line\] +compute", run_cidx("profile", samples, "--db", build_test_index(program).db).stdout
    )


def test_build_command_names_only_existing_files(index, work):
    paths = work.write("present.so", ""), work / "absent.so"
    records = [
        record
        for pid, path in enumerate(paths, 1)
        for record in (map_program(pid, path), perf.pack_sample(pid, 2, LOAD_ADDRESS + 0x1000))
    ]
    [event] = index.read_profile(write_recording(work, *records)).events
    assert {cause.object: cause.command for cause in event.unresolved} == {
        str(paths[0]): f"cidx build {paths[0]}",
        str(paths[1]): None,
    }


def test_long_build_id_matches_by_its_first_twenty_bytes(work):
    build_id = bytes(range(1, 33)).hex()
    program = work.run_gcc(work.write("helpers.c", HELPERS), f"-Wl,--build-id=0x{build_id}")
    index = build_test_index(program)
    sample = perf.pack_sample(1, 2, LOAD_ADDRESS + get_symbol_address(program, "compute"))
    for recorded_id, expected in (build_id[:40], "compute"), (build_id[:38] + "ff", None):
        path = write_recording(work, map_program(1, "/elsewhere/renamed", recorded_id), sample)
        assert index.profile(index.read_profile(path, pc="exact"), by="function")[0].function == expected


def test_jitdump_belongs_to_the_process_that_maps_it(work):
    dumps = []
    for name in "first", "second":  # two containers, in each of which the process has pid 1
        (work / name).mkdir()
        dump = write_jitdump(work, pack_load_record(1, 0x11000, name, ADD_AND_RETURN))
        dumps.append(dump.rename(work / name / dump.name))
    index = build_test_index(*dumps)
    records = []
    for pid, dump in enumerate(dumps, 4242):
        records += [
            perf.pack_mmap(pid, 1, 0x90000, 0x1000, 0, dump),
            perf.pack_mmap(pid, 1, 0x10000, 0x10000, 0x10000, "//anon"),
        ]
    path = write_recording(work, *records, *(perf.pack_sample(pid, 5, 0x11003) for pid in (4242, 4243, 4243)))
    assert [(group.function, group.samples) for group in index.profile(path, by="function")] == [
        ("second", 2),
        ("first", 1),
    ]
    assert [group.object for group in index.profile(path, by="object")] == [str(dumps[1]), str(dumps[0])]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([], 0),
        ([perf.pack_lost_samples(3), perf.pack_lost_samples(4)], 7),
        ([perf.pack_lost(7), perf.pack_lost_samples(7)], 7),
        ([perf.pack_lost(2), perf.pack_lost_samples(9, is_filtered=True)], 2),
    ],
)
def test_lost_samples_are_counted_once(index, work, records, expected):
    assert (
        index.read_profile(write_recording(work, perf.pack_sample(1, 1, 1), *records)).lost_samples
        == expected
    )


def test_lost_records_in_text_are_counted(index, work):
    lost = "p 1 1.000001: PERF_RECORD_LOST lost 21\n"
    path = work.write("text", f"{lost}{lost}p 1 1.000002: 1 cycles: {1:16x} f (/p)\n")
    assert "perf lost 42 records" in run_cidx("profile", path, "--db", index.db).stderr


def test_perf_data_is_not_held_in_memory(program, work):
    index, address = build_test_index(program), LOAD_ADDRESS + get_symbol_address(program, "main")
    sample_count, sample = 200_000, perf.pack_sample(1, 2, *[address] * 12)
    path = write_recording(work, map_program(1, program), sample * sample_count)
    tracemalloc.start()
    try:
        [event] = index.read_profile(path).events
        peak_size = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert event.samples == sample_count and peak_size < path.stat().st_size / 3
