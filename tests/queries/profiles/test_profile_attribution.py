"""Recordings of real runs: where their samples are attributed."""

import re

import pytest

from tests.queries.profiles.programs import PROGRAMS, RECORDED, assert_totals_equal, parse_report
from tests.support import (
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_llvm_disassembly,
    run_cidx,
)

CHASES = [name for name in PROGRAMS if name.startswith("chase")]
HOT_LINE = find_marker_line(RECORDED / "chase.cpp", "HOT LOAD")
CALLING_LINE = 19
WALK, NEXT = "_Z4walkPK4Nodel", "_ZNK4Node4nextEv"


def get_load_share(index, name, pc=None):
    totals = parse_report((RECORDED / f"{name}.report").read_text())
    lines = index.profile(index.read_profile(RECORDED / f"{name}.txt", pc=pc))
    on_load = sum(
        group.samples for group in lines if (group.file, group.line) == ("/opt/demo/chase.cpp", HOT_LINE)
    )
    return on_load / (totals.get(WALK, 0) + totals.get(NEXT, 0))


@pytest.mark.parametrize("name", CHASES)
def test_pointer_chase_is_attributed_to_its_load(index, name):
    assert get_load_share(index, name) >= 0.9
    assert get_load_share(index, name, pc="exact") <= 0.1


@pytest.mark.parametrize("name", PROGRAMS)
def test_unadjusted_functions_equal_perf_report(index, programs, name):
    groups = index.profile(index.read_profile(RECORDED / f"{name}.txt", pc="exact"), by="function")
    assert_totals_equal((RECORDED / f"{name}.report").read_text(), groups, programs[name])


@pytest.mark.parametrize("by", ["line", "function", "instruction", "loop"])
@pytest.mark.parametrize("name", ["chase-O0", "edges"])
def test_every_sample_is_in_one_group(index, name, by):
    recording = RECORDED / f"{name}.txt"
    counts = [group.samples for group in index.profile(recording, by=by)]
    assert sum(counts) == recording.read_text().count("cpu-clock:u:")
    assert counts == sorted(counts, reverse=True)


def find_instruction(program, function, mnemonic):
    """Return the address of the first instruction in `function` that starts with `mnemonic`."""
    code = read_llvm_disassembly(program, within=get_symbol_range(program, function))
    return next(row.address for row in code if row.mnemonic.startswith(mnemonic))


@pytest.mark.parametrize(
    ("function", "mnemonic"),
    [("join", "mov"), ("step", "mov"), ("fused", "cmp"), ("repmov", "rep"), ("callee", "ret")],
)
def test_slow_instruction_at_an_edge_is_the_hottest_of_its_function(index, programs, function, mnemonic):
    groups = [
        group
        for group in index.profile(RECORDED / "edges.txt", by="instruction")
        if group.function == function
    ]
    assert groups[0].address == find_instruction(programs["edges"], function, mnemonic)
    assert groups[0].samples >= 0.8 * sum(group.samples for group in groups)


def test_branch_into_a_join_stays_a_candidate(index, programs):
    load = next(
        group for group in index.profile(RECORDED / "edges.txt", by="instruction") if group.function == "join"
    )
    assert load.raw_addresses == (find_instruction(programs["edges"], "join", "dec"),)
    assert find_instruction(programs["edges"], "join", "je") in load.candidates


def write_single_stack(work, *addresses, path="/opt/demo/edges"):
    frames = "".join(
        f"\t{address:16x} ({'[kernel.kallsyms]' if address >> 63 else path})\n" for address in addresses
    )
    (work / "one.txt").write_text(f"edges 1 1.000000: cpu-clock:\n{frames}")
    return work / "one.txt"


def test_target_of_a_fused_branch_is_attributed_to_the_compare(index, programs, work):
    edges = programs["edges"]
    [group] = index.profile(
        write_single_stack(work, find_instruction(edges, "fused", "lfence")), by="instruction"
    )
    assert group.address == find_instruction(edges, "fused", "cmp")
    assert group.candidates == (find_instruction(edges, "fused", "je"),)


def test_entry_is_attributed_to_the_call_that_an_unwound_stack_shows(index, programs, work):
    edges = programs["edges"]
    stack = write_single_stack(
        work, get_symbol_address(edges, "callee"), find_instruction(edges, "callmem", "lfence") - 1
    )
    [group] = index.profile(stack, by="instruction")
    assert (group.address, group.samples, group.inclusive) == (
        find_instruction(edges, "callmem", "call"),
        1,
        1,
    )


def test_entry_is_not_attributed_to_an_indirect_call_that_frame_pointers_show(index, programs, work):
    edges = programs["edges"]
    stack = write_single_stack(
        work, get_symbol_address(edges, "step"), find_instruction(edges, "callmem", "lfence")
    )
    assert index.profile(stack, by="function")[0].function == "step"


def test_fault_under_kernel_frames_stays_on_its_instruction(index, programs, work):
    after_call = find_instruction(programs["edges"], "callmem", "lfence")
    _, user = index.profile(write_single_stack(work, 0xFFFFFFFF81000010, after_call), by="instruction")
    assert (user.address, user.samples, user.inclusive) == (after_call, 0, 1)


@pytest.mark.parametrize("recording", ["chase-O0.txt", "chase-O0.unwound.txt", "chase-O2.txt"])
def test_line_that_calls_or_inlines_includes_the_load(index, recording):
    groups = index.profile(RECORDED / recording)
    lines = {group.line: group for group in groups if group.file == "/opt/demo/chase.cpp"}
    assert lines[CALLING_LINE].inclusive >= lines[HOT_LINE].samples > 10


def test_callers_of_an_unwound_stack_are_their_calls(index):
    groups = index.profile(RECORDED / "chase-O0.unwound.txt", by="instruction")
    callers = [group.text for group in groups if group.text and group.inclusive > group.samples]
    assert len(callers) >= 2 and all(text.startswith("call") for text in callers)


def test_inlined_function_gets_its_own_row_when_asked(index):
    inner, *rest = index.profile(RECORDED / "chase-O2.txt", by="function", inlined=True)
    [outer] = [group for group in rest if group.function == "walk(Node const*, long)"]
    assert (inner.function, inner.inlined) == ("Node::next() const", True)
    assert outer.inclusive == parse_report((RECORDED / "chase-O2.report").read_text())[WALK]


def test_hottest_loop_is_the_chase(index):
    loop = index.profile(RECORDED / "chase-O2.txt", by="loop")[0]
    assert (loop.function, loop.depth, loop.line) == ("walk(Node const*, long)", 1, CALLING_LINE - 1)


@pytest.mark.parametrize(
    ("event", "rule", "expected_text"),
    [("task-clock:ppp", "sample", "timer samples"), ("cycles:u", "exact", "skid is unknown")],
)
def test_event_decides_the_rule_and_the_report_says_so(index, work, event, rule, expected_text):
    recording = work.write("a.txt", (RECORDED / "chase-O2.txt").read_text().replace("cpu-clock:u", event))
    assert [event_profile.pc for event_profile in index.read_profile(recording).events] == [rule]
    assert expected_text in run_cidx("profile", recording, "--db", index.db).stdout


def test_folded_stacks_run_from_the_outermost_function(index):
    recording = RECORDED / "chase-O0.unwound.txt"
    lines = run_cidx("profile", recording, "--folded", "-", "--db", index.db).stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == recording.read_text().count("cpu-clock:u:")
    assert any(
        re.fullmatch(r"_start;.*;main;walk\(Node const\*, long\);Node::next\(\) const \d+", line)
        for line in lines
    )
