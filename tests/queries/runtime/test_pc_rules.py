"""Which instruction a sample or a return address is attributed to."""

from pathlib import Path

import pytest

import cidx
from cidx.queries.runtime.pc_adjustment import adjust_pcs
from tests.support import build_test_index, get_symbol_range, read_llvm_disassembly


def read_labels(work, path):
    return {
        name: int(value, 16)
        for value, _, name in map(str.split, work.run("llvm-nm-19", "--defined-only", path).splitlines())
    }


def get_adjustments(db, addresses, rule, callers=()):
    with cidx.open(db) as index, index.pool.acquire_session() as session:
        return adjust_pcs(session, 1, addresses, rule, callers)


@pytest.fixture(scope="module")
def edges(module_work):
    source = Path(__file__).with_name("skid_edges.s")
    labelled = module_work.run_gcc("-nostdlib", "-static", "-Wl,-e,join", source, out="labelled")
    program = module_work.run_objcopy(labelled, "--wildcard", "--strip-symbol=at_*", out="edges")
    return build_test_index(program).db, read_labels(module_work, labelled)


@pytest.mark.parametrize(
    ("sample", "expected", "rule", "candidates"),
    [
        ("at_join_target", "at_join_load", "fall_through", ["at_join_skip"]),
        ("at_step_ret", "step", "fall_through", []),
        ("callee", "callee", "entry", []),
        ("step", "step", "entry", ["at_direct_call"]),
        ("at_fused_target", "at_fused_compare", "fused", ["at_fused_branch"]),
        ("at_copy_rep", "at_copy_rep", "repeat", ["copy"]),
        ("at_copy_ret", "at_copy_rep", "fall_through", []),
        ("at_direct_return", "at_direct_call", "call", []),
        ("join", "at_join_again", "branch", ["at_join_target"]),
        ("at_rotated_body", "at_rotated_again", "branch", ["at_rotated_test"]),
        ("at_rotated_test", "at_rotated_body", "fall_through", ["at_rotated_enter"]),
    ],
)
def test_sample_goes_to_its_predecessor(edges, sample, expected, rule, candidates):
    db, labels = edges
    assert get_adjustments(db, [labels[sample]], "sample") == [
        (labels[expected], rule, tuple(labels[name] for name in candidates))
    ]


def test_sample_at_an_entry_goes_to_the_call_that_is_known(edges):
    db, labels = edges
    samples = [labels["callee"], labels["callee"], labels["callee"], labels["step"]]
    callers = [labels["at_indirect_return"], None, labels["at_direct_return"], labels["at_direct_return"]]
    actual = [adjustment.address for adjustment in get_adjustments(db, samples, "sample", callers)]
    assert actual == [
        labels["at_indirect_call"],
        labels["callee"],
        labels["callee"],
        labels["at_direct_call"],
    ]


def test_sample_at_a_case_goes_to_the_jump_through_the_table(work):
    cases = "".join(f"case {number}: return x * {number * 7 + 3} + y / {number + 2};" for number in range(8))
    source = work.write("a.c", f"int f(int n, int x, int y) {{ switch (n) {{ {cases} }} return 0; }}")
    program = work.run_gcc("-O1", "-shared", "-fPIC", source)
    code = read_llvm_disassembly(program, within=get_symbol_range(program, "f"))
    [jump] = [
        row
        for row, instruction in enumerate(code)
        if (instruction.mnemonic, instruction.operands[:1]) == ("jmp", "r")
    ]
    actual = get_adjustments(build_test_index(program).db, [code[jump + 1].address], "sample")
    assert actual == [(code[jump].address, "branch", ())]


def test_sample_within_an_instruction_stays(edges):
    db, labels = edges
    assert get_adjustments(db, [labels["step"] + 1], "sample") == [(labels["step"] + 1, "undecoded", ())]


def test_return_address_goes_to_its_call_even_past_the_function(edges):
    db, labels = edges
    addresses = [labels["at_indirect_return"], labels["at_step_ret"], labels["at_past_last_call"]]
    assert [adjustment[:2] for adjustment in get_adjustments(db, addresses, "return")] == [
        (labels["at_indirect_call"], "call"),
        (labels["at_step_ret"], "no_call"),
        (labels["at_last_call"], "call"),
    ]


def test_without_instructions_only_a_return_address_moves(work):
    program = work.run_gcc("-g", work.write("a.c", "int main(void) { return 0; }"))
    inside = read_labels(work, work.run_objcopy(program, "-K", "main", "-S", out="bare"))["main"] + 4
    db = build_test_index(work.run_objcopy(program, "--only-keep-debug", out="debug")).db
    assert get_adjustments(db, [inside], "return") == [(inside - 1, "byte_before", ())]
    assert get_adjustments(db, [inside], "sample") == [(inside, "undecoded", ())]


@pytest.mark.parametrize(
    ("target", "code", "flags"),
    [
        ("aarch64-linux-gnu", "bl f", 0),
        ("thumbv7-linux-gnueabihf", "blx r3", 1),
        ("mipsel-linux-gnu", ".set noreorder\njalr $25\nnop", 0),
    ],
)
def test_return_address_on_other_machines(work, target, code, flags):
    source = work.write(
        "a.s", f".globl f\n.type f, %function\nf: nop\nat_call: {code}\nat_back: nop\n.size f, . - f"
    )
    program = work.cross_compile(target, "-Wl,-e,f", source)
    labels = read_labels(work, program)
    assert get_adjustments(build_test_index(program).db, [labels["at_back"] | flags], "return") == [
        (labels["at_call"], "call", ())
    ]
