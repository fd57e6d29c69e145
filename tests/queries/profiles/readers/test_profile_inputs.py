"""The input formats of profiles, and the messages for those that cannot be resolved."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cidx.core.errors import BadInput
from tests.queries.profiles import perf_files as perf
from tests.queries.profiles.programs import RECORDED, assert_totals_equal, compute_build_id
from tests.queries.profiles.record import TEXT_FORMATS
from tests.support import build_test_index, get_symbol_address, run_cidx

WALK = "_Z4walkPK4Nodel"
BASE = 0x7F0000000000
REPORT = (RECORDED / "chase-lld.report").read_text()


def count_samples_by_function(index, source, **options):
    groups = index.profile(index.read_profile(source, pc="exact", **options), by="function")
    return {group.function or group.unresolved: group.samples for group in groups if group.samples}


def assert_is_the_lld_recording(index, programs, path):
    profile = index.read_profile(path, pc="exact", object="chase-lld")
    assert_totals_equal(REPORT, index.profile(profile, by="function"), programs["chase-lld"])
    assert profile.events[0].samples == (RECORDED / "chase-lld.txt").read_text().count("cpu-clock:u:")


@pytest.mark.parametrize("text_format", [name for name in TEXT_FORMATS if name != "no-symbols-flat"])
def test_each_text_format_gives_perf_reports_totals(index, programs, text_format):
    assert_is_the_lld_recording(index, programs, RECORDED / f"chase-lld.{text_format}.txt")


EDITS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "odd comm": lambda text: re.sub(r"(?m)^ *chase-lld ", "a 1: dead [2] ", text),
    "cpu": lambda text: re.sub(r"( \d+\.\d{6}:)", r" [003]\1", text),
    "tabs as spaces": lambda text: text.expandtabs(),
    "collapsed spaces": lambda text: re.sub(" +", " ", text),
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "title": lambda text: "Profile of the chase\n" + text,
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("text_format", ["default", "mappings-flat"])
def test_edited_text_gives_the_same_totals(index, programs, work, text_format, edit):
    (work / "a.txt").write_bytes(
        EDITS[edit]((RECORDED / f"chase-lld.{text_format}.txt").read_text()).encode()
    )
    assert_is_the_lld_recording(index, programs, work / "a.txt")


def test_unresolvable_text_says_how_to_save_it(index):
    result = run_cidx("profile", RECORDED / "chase-lld.no-symbols-flat.txt", "--db", index.db)
    assert result.status == 1 and "perf script --show-mmap-events" in result.stdout


@pytest.mark.parametrize(
    "recording", ["chase-lld.txt", "chase-lld.default.txt", "chase-lld.default-flat.txt"]
)
def test_another_build_is_never_used(programs, work, recording):
    other = work.run_objcopy(programs["chase-O0"], out="chase-lld")
    groups = build_test_index(other).profile(RECORDED / recording)
    assert all(group.unresolved for group in groups)
    assert "another build" in groups[0].unresolved


def test_unindexed_object_is_named_with_its_command(programs, work):
    text = (RECORDED / "chase-O2.txt").read_text()
    program = work.run_objcopy(programs["chase-O2"], out="my demo/chase-O2")
    recording = work.write("a.txt", text.replace("/opt/demo", str(program.parent)))
    result = run_cidx(
        "profile", recording, "--format", "json", "--db", build_test_index(programs["edges"]).db
    )
    assert sum(record["samples"] for record in result.records if record["unresolved"]) == text.count(
        "cpu-clock:u:"
    )
    assert f"cidx build '{program}'" in result.stderr


def test_threads_and_forks_in_text_share_mappings_until_an_exec(index, programs, work):
    join = BASE + get_symbol_address(programs["edges"], "join")
    recording = work.write(
        "a.txt",
        f"""
        a 1 1.000001: PERF_RECORD_MMAP2 1/1: [{BASE:#x}(0x9000) @ 0 fe:00 1 0]: r-xp /opt/demo/edges
        a 1 1.000002: PERF_RECORD_FORK(1:2):(1:1)
        a 1 1.000003: PERF_RECORD_FORK(3:3):(1:1)
        a 2 1.000004: cycles: {join:17x}
        a 3 1.000005: cycles: {join:17x}
        b 3 1.000006: PERF_RECORD_COMM exec: b:3/3
        b 3 1.000007: PERF_RECORD_MMAP2 3/3: [{BASE:#x}(0x9000) @ 0 fe:00 2 0]: r-xp /bin/b
        b 3 1.000008: cycles: {join:17x}
        a 2 1.000009: cycles: {join:17x}
        """,
    )
    assert count_samples_by_function(index, recording) == {"join": 3, "/bin/b is not indexed": 1}


@pytest.mark.parametrize(
    "text",
    [
        "{join:#x}\n{step:x}\n{join:#X}\n\n{join:016x}\n",
        "# hot\n{join:#x} 3\n{step:#x}\n",
        '\ufeffaddress;count\r\n"{join:x}";3\r\n"{step:x}";1\r\n',
        "count,address\n3,{join:x}\n1,{step:x}\n",
        "      3 {join:x}\n      1 {step:x}\n",
        "      3  {join:16x}\n      1  {step:16x}\n",
        "3\t{join:#x}\n1\t{step:#x}\n",
    ],
)
def test_lists_of_addresses_stay_as_recorded(index, programs, work, text):
    addresses = {name: get_symbol_address(programs["edges"], name) for name in ("join", "step")}
    (work / "list").write_text(text.format(**addresses), newline="")
    profile = index.read_profile(work / "list", object="edges")
    groups = index.profile(profile, by="instruction")
    assert [(group.address, group.samples) for group in groups] == [
        (addresses["join"], 3),
        (addresses["step"], 1),
    ]
    assert profile.events[0].pc == "exact"


def test_list_address_in_several_objects_is_not_guessed(index, programs, work):
    [group] = index.profile(work.write("list", hex(get_symbol_address(programs["edges"], "join"))))
    assert "several objects" in group.unresolved


def test_list_of_run_time_addresses_from_standard_input(index, programs):
    address = BASE + get_symbol_address(programs["edges"], "step")
    options = ["--load-address", hex(BASE), "-o", "edges", "--format", "json", "--db", index.db]
    records = run_cidx("profile", "-", "--by", "function", *options, stdin=f"{address:#x} 7\n").records
    assert [(record["function"], record["samples"]) for record in records] == [("step", 7)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no samples"),
        (b"hello there\n", "line 1"),
        (b"0x10\n0x20 x\n0x30\n", "0x20 x"),
        (b"0x10 0x20\n", "counts"),
        (b"0x10,\n0x20,2\n", "empty cell"),
        (b"0x10,#N/A\n0x20,2\n", "#N/A"),
        (b"0x10,1,a\n", "0x10,1,a"),
        (b"a 1 1.000000: cycles:\n", "no addresses"),
        ("0x10\n".encode("utf-16-le"), "UTF-8"),
        (b"PERFILE2", "damaged"),
        (perf.pack_perf_data(), "incomplete"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(index, work, content, cause):
    (work / "bad").write_bytes(content)
    with pytest.raises(BadInput, match=f"bad: .*{cause}"):
        index.read_profile(work / "bad")


def write_perf_data(work, *records, **options):
    (work / "perf.data").write_bytes(perf.pack_perf_data(*records, **options))
    return work / "perf.data"


def pack_mapping(name, pid, time):
    return perf.pack_mmap(pid, time, BASE, 0x9000, 0, f"/elsewhere/{pid}", compute_build_id(name))


@settings(max_examples=6)
@given(st.data())
def test_perf_data_is_read_in_time_order(index, programs, module_work, data):
    join, walk = (
        BASE + get_symbol_address(programs["edges"], "join"),
        BASE + get_symbol_address(programs["chase-O2"], WALK),
    )
    records = [
        pack_mapping("edges", 1, 10),
        perf.pack_sample(1, 20, join),
        perf.pack_fork(2, 30, 1),
        perf.pack_sample(2, 40, join),
        perf.pack_exec(2, 50),
        pack_mapping("chase-O2", 2, 60),
        perf.pack_sample(2, 70, walk),
        perf.pack_sample(1, 80, join),
    ]
    path = write_perf_data(module_work, *data.draw(st.permutations(records)))
    assert count_samples_by_function(index, path) == {"join": 3, "walk(Node const*, long)": 1}


def test_events_are_kept_apart_and_weighted_by_period(index, programs, work):
    join, step = (BASE + get_symbol_address(programs["edges"], name) for name in ("join", "step"))
    cycles = [
        perf.pack_sample(1, 2, address, period=period, event=1)
        for address, period in ((join, 5), (join, 5), (step, 30))
    ]
    records = [pack_mapping("edges", 1, 1), perf.pack_sample(1, 2, join), perf.pack_lost(9), *cycles]
    path = write_perf_data(work, *records, events=(perf.TIMER, perf.CYCLES))
    result = run_cidx(
        "profile", path, "--by", "function", "--event", "cycles", "--format", "json", "--db", index.db
    )
    assert [(record["function"], record["samples"], record["share"]) for record in result.records] == [
        ("step", 1, 0.75),
        ("join", 2, 0.25),
    ]
    assert "lost 9" in result.stderr
    assert [(event.event, event.pc) for event in index.read_profile(path).events] == [
        ("cycles", "exact"),
        ("cpu-clock", "sample"),
    ]


def test_recursion_counts_once(index, programs, work):
    join = BASE + get_symbol_address(programs["edges"], "join")
    path = write_perf_data(
        work, pack_mapping("edges", 1, 1), perf.pack_sample(1, 2, join, join + 4, join + 6)
    )
    assert [(group.samples, group.inclusive) for group in index.profile(path, by="function")] == [(1, 1)]


def test_relocated_kernel_is_resolved_by_its_text_symbol(work):
    source = work.write("k.s", ".globl _text\n_text: nop\n.type idle,@function\nidle: hlt\nret\n.size idle,2")
    options = ["-nostdlib", "-static", "-Wl,-Ttext=0xffffffff81000000,-e,_text,--build-id=0x0123456789abcdef"]
    index, runtime_address = (
        build_test_index(work.run_gcc(*options, source, out="kernel")),
        0xFFFFFFFF9A200000,
    )
    kernel = perf.pack_mmap(
        -1, 0, runtime_address, 0x1000, runtime_address, "[kernel.kallsyms]_text", "0123456789abcdef"
    )
    [group] = index.profile(
        write_perf_data(work, kernel, perf.pack_sample(0, 5, runtime_address + 2)), by="instruction"
    )
    assert (group.address, group.text) == (0xFFFFFFFF81000001, "hlt")


def test_damaged_recordings_give_an_answer_or_an_error(index, programs, work, monkeypatch):
    monkeypatch.setenv("PATH", "")
    join = BASE + get_symbol_address(programs["edges"], "join")
    data = perf.pack_perf_data(
        pack_mapping("edges", 1, 1), perf.pack_fork(2, 2, 1), perf.pack_sample(2, 3, join, join + 4)
    )
    text = (RECORDED / "chase-lld.txt").read_bytes()[:2500]
    generator, outcomes = random.Random(0), set()
    for original, values in [(data, b"\0\1\x7f\x80\xff"), (text, b"0f9 \t\n:(-.")] * 250:
        damaged = bytearray(original[: generator.choice([None, None, generator.randrange(len(original))])])
        for _ in range(generator.randrange(6) if damaged else 0):
            damaged[generator.randrange(len(damaged))] = generator.choice(values)
        (work / "damaged").write_bytes(damaged)
        try:
            outcomes.add(bool(index.profile(work / "damaged", by="instruction")))
        except BadInput:
            outcomes.add("rejected")
    assert outcomes == {True, "rejected"}
