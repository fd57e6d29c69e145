"""Reading and writing pprof, checked against `go tool pprof` on profiles from Go's runtime and gperftools."""

import gzip
import re
import struct
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cidx
from cidx.queries.profiles.readers.pprof_messages import ProfileMessage
from tests.queries.profiles.programs import RECORDED
from tests.support import Workspace, build_test_index, get_symbol_address, run_cidx, run_tool

GO_PROGRAM = """package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
)

var total uint64
var blocks [][]byte

func mix(value uint64) uint64 { return (value ^ value>>7) * 2654435761 % 1000003 }

//go:noinline
func churn(context.Context) {
	for i := uint64(0); i < 60000000; i++ {
		total = mix(total + i)
	}
}

//go:noinline
func allocate() { blocks = append(blocks, make([]byte, 1<<20)) }

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	pprof.Do(context.Background(), pprof.Labels("tenant", "blue"), churn)
	pprof.StopCPUProfile()
	for i := 0; i < 16; i++ {
		allocate()
	}
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
"""
C_PROGRAM = """
volatile unsigned long total;
static inline unsigned long mix(unsigned long value) { return (value ^ value >> 7) * 2654435761u % 1000003; }
__attribute__((noinline)) void churn(long count) { for (long i = 0; i < count; i++) total = mix(total + i); }
int main(void) { churn(20000000); churn(20000000); return 0; }
"""


def run_pprof(path, *options):
    return run_tool("go", "tool", "pprof", "-symbolize=none", *options, path)


def read_top(path, *options):
    """Return pprof's flat and cumulative value of each function, or of each line with -lines."""
    totals = {}
    for flat, cumulative, name in re.findall(
        r"(?m)^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$",
        run_pprof(path, "-top", "-nodefraction=0", "-nodecount=100000", *options),
    ):
        totals[name] = int(flat), int(cumulative)
    assert totals
    return totals


def select_names(totals, prefix):
    return {name: values for name, values in totals.items() if name.startswith(prefix)}


def count_functions(index, profile):
    groups = index.profile(profile, by="function", inlined=True)
    return {group.function: (group.samples, group.inclusive) for group in groups if group.function}


def strip_symbols(path, output_path):
    message = ProfileMessage.FromString(gzip.decompress(path.read_bytes()))
    del message.function[:]
    for location in message.location:
        del location.line[:]
    for mapping in message.mapping:
        mapping.has_functions = False
    output_path.write_bytes(message.SerializeToString())
    return output_path


@pytest.fixture(scope="module")
def go_run(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("go"))
    program = work.run_go(work.write("main.go", GO_PROGRAM), out="churn")
    work.run(program)
    return work.directory, build_test_index(program)


def test_go_profile_has_the_totals_that_pprof_shows(go_run):
    directory, index = go_run
    expected = select_names(read_top(directory / "cpu.pb.gz", "-sample_index=samples"), "main.")
    assert expected["main.mix"][0] > 0
    assert select_names(count_functions(index, directory / "cpu.pb.gz"), "main.") == expected


def test_unsymbolized_profile_comes_out_symbolized(go_run, work):
    directory, index = go_run
    original, output = directory / "cpu.pb.gz", work / "out.pb.gz"
    result = run_cidx(
        "profile", strip_symbols(original, work / "raw.pb"), "--pprof", output, "--db", index.db
    )
    assert result.status == 0
    expected = select_names(read_top(original, "-lines", "-unit=ms"), "main.")
    assert select_names(read_top(output, "-lines", "-unit=ms"), "main.") == expected
    assert "blue" in run_pprof(output, "-tags") and run_pprof(output, "-tags") == run_pprof(original, "-tags")
    assert run_pprof(output, "-raw").split("Samples:")[0] == run_pprof(original, "-raw").split("Samples:")[0]


@pytest.mark.parametrize("sample_type", ["alloc_objects", "inuse_space"])
def test_heap_profile_keeps_every_sample_type(go_run, work, sample_type):
    directory, index = go_run
    original, output = directory / "heap.pb.gz", work / "out.pb.gz"
    assert [event.event for event in index.read_profile(original).events] == ["inuse_space", "alloc_space"]
    output.write_bytes(index.encode_pprof(original))
    options = f"-sample_index={sample_type}", "-unit=B"
    assert read_top(output, *options)["main.allocate"] == read_top(original, *options)["main.allocate"]


def test_code_that_is_not_indexed_keeps_its_recorded_frames(go_run, index, work):
    original, output = go_run[0] / "cpu.pb.gz", work / "out.pb.gz"
    output.write_bytes(index.encode_pprof(original))
    assert read_top(output, "-lines", "-unit=ms") == read_top(original, "-lines", "-unit=ms")


def test_gperftools_profile_has_the_totals_that_pprof_shows(work):
    flags = "-O2", "-g", "-no-pie", "-Wl,--no-as-needed", "-lprofiler"
    program = work.run_gcc(work.write("churn.c", C_PROGRAM), *flags, out="churn")
    work.run(program, env={"CPUPROFILE": "churn.prof", "CPUPROFILE_FREQUENCY": "250"})
    index = build_test_index(program)
    [event] = index.read_profile(work / "churn.prof").events
    rows = re.findall(r"(?m)^ +(\d+) +(\d+): (\d+) ", raw := run_pprof(work / "churn.prof", "-raw"))
    assert (event.samples, event.period) == tuple(sum(int(row[column]) for row in rows) for column in (0, 1))
    addresses = dict(re.findall(r"(?m)^ +(\d+): (0x\w+) M=1\b", raw))
    expected = Counter()
    for count, _, location in rows:
        if location in addresses:
            expected[run_tool("addr2line", "-f", "-e", program, addresses[location]).split()[0]] += int(count)
    totals = count_functions(index, work / "churn.prof")
    assert {name: totals[name][0] for name in expected} == expected and expected["mix"]
    assert totals["main"][1] >= totals["churn"][1] >= expected["mix"]


@pytest.mark.parametrize("recording", ["chase-lld.txt", "chase-O0.unwound.txt", "edges.txt"])
def test_perf_recording_is_written_with_the_same_totals(index, work, recording):
    output = work / "out.pb.gz"
    assert run_cidx("profile", RECORDED / recording, "--pprof", output, "--db", index.db).status == 0
    expected = Counter()
    for names, samples in index.folded_stacks(RECORDED / recording, process_frame=False).items():
        expected[names[-1]] += samples
    top = read_top(output, "-sample_index=0")
    assert {name: top[name][0] for name in expected if name[0] != "["} == {
        name: samples for name, samples in expected.items() if name[0] != "["
    }
    assert sum(flat for flat, _ in top.values()) == (RECORDED / recording).read_text().count("cpu-clock:u:")
    lines = [
        {
            (group.file, group.line, group.samples, group.inclusive)
            for group in index.profile(path)
            if group.line
        }
        for path in (output, RECORDED / recording)
    ]
    assert lines[0] == lines[1]


def pack_profile(path, address, values=(3,), **mapping):
    return ProfileMessage(
        string_table=[b"", b"samples", b"count", bytes(path)],
        sample_type=[{"type": 1, "unit": 2}],
        sample=[{"location_id": [7], "value": values}],
        mapping=[{"id": 1, "filename": 3, **mapping}],
        location=[{"id": 7, "mapping_id": 1, "address": address}],
    ).SerializeToString()


def test_address_is_translated_by_its_mapping(index, programs, work):
    program, start = programs["chase-O2"], 0x7F0000001000
    address = get_symbol_address(program, "main")
    mapping = {"memory_start": start, "memory_limit": start + 0x1000, "file_offset": 0x1000}
    for contents in (
        pack_profile(program, address),
        pack_profile(program, start - 0x1000 + address, **mapping),
    ):
        (work / "profile").write_bytes(contents)
        assert count_functions(index, work / "profile") == {"main": (3, 3)}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (gzip.compress(pack_profile(b"/p", 1))[:-12], "damaged or truncated"),
        (gzip.compress(b"401000 5\n"), "decompress it first"),
        (pack_profile(b"/p", 1, values=(1, 2)), "damaged or truncated"),
        (pack_profile(b"/p", 1, values=(-1,)), "negative values"),
        (struct.pack("<7Q", 0, 3, 0, 10000, 0, 1, 2**60), "gperftools profile is truncated"),
    ],
    ids=["truncated", "text", "value count", "negative", "depth"],
)
def test_bad_profile_is_refused_by_name(index, work, contents, message):
    (work / "bad.prof").write_bytes(contents)
    with pytest.raises(cidx.BadInput, match=rf"bad\.prof: .*{message}"):
        index.read_profile(work / "bad.prof")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    is_legacy=st.booleans(), edits=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=4)
)
def test_mutated_profile_is_read_or_refused(index, programs, tmp_path_factory, is_legacy, edits):
    legacy = (
        struct.pack("<11I", 0, 3, 0, 10000, 0, 2, 1, 0x1100, 0, 1, 0)
        + b"1000-2000 r-xp 1000 0:0 0 /chase-O2\n"
    )
    contents = bytearray(legacy if is_legacy else pack_profile(b"/chase-O2", 0x1100, memory_limit=0x2000))
    for offset, value in edits:
        contents[offset % len(contents)] = value
    path = tmp_path_factory.getbasetemp() / "mutated.prof"
    path.write_bytes(contents)
    with suppress(cidx.BadInput):
        profile = index.read_profile(path)
        path.write_bytes(index.encode_pprof(profile))
        assert index.read_profile(path).events[0].period == profile.events[0].period
