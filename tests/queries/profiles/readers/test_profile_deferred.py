"""Deferred call chains: a sample ends in a cookie, and a later record has its user frames."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cidx
from tests.queries.profiles import perf_files as perf
from tests.support import build_test_index, get_symbol_address, get_symbol_range, read_llvm_disassembly

KERNEL_FRAME = 0xFFFFFFFF81000010
COOKIE = 0xB00000006


@pytest.fixture(scope="module")
def program(module_work):
    """A program's path and index, the address of `leaf`, and the return address in each caller of `leaf`."""
    source = "void leaf(void) {} void first(void) { leaf(); } int main(void) { leaf(); }"
    path = module_work.run_gcc("-no-pie", module_work.write("a.c", source))
    returns = {}
    for name in "first", "main":
        code = read_llvm_disassembly(path, within=get_symbol_range(path, name))
        [call] = [row for row, instruction in enumerate(code) if "<leaf>" in instruction.operands]
        returns[name] = code[call + 1].address
    return path, build_test_index(path).db, get_symbol_address(path, "leaf") + 1, returns


def read_stacks(db, path):
    """Return each stack's sample count ("?" is a frame outside the program), and the missing-chain notices."""
    notices = []
    with cidx.open(db, notify=notices.append) as index:
        stacks = index.folded_stacks(index.read_profile(path, pc="exact"))
    names = ("leaf", "first", "main")
    counts = {";".join(name if name in names else "?" for name in stack): n for stack, n in stacks.items()}
    return counts, [notice for notice in notices if "deferred" in notice]


@settings(max_examples=5)
@given(st.data())
def test_perf_data_joins_chains_by_thread_and_cookie(module_work, program, data):
    path, db, leaf, returns = program
    records = [
        perf.pack_mmap(1, 1, 0x401000, 0x1000, 0x1000, path),
        perf.pack_fork(2, 2, 1),
        perf.pack_deferred_sample(1, 3, KERNEL_FRAME, COOKIE, KERNEL_FRAME),
        perf.pack_deferred_sample(1, 4, KERNEL_FRAME, COOKIE, KERNEL_FRAME),
        perf.pack_deferred_chain(1, 5, COOKIE, leaf, returns["main"]),
        perf.pack_deferred_sample(2, 6, leaf, COOKIE),
        perf.pack_deferred_chain(2, 7, COOKIE, leaf, returns["first"]),
        perf.pack_deferred_sample(
            1, 8, leaf, returns["main"]
        ),  # a cookie is no frame, though its chain was lost
    ]
    recording = module_work / "shuffled.data"
    recording.write_bytes(perf.pack_perf_data(*data.draw(st.permutations(records))))
    stacks, [notice] = read_stacks(db, recording)
    assert stacks == {"main;leaf;?": 2, "first;leaf": 1, "leaf": 1}
    assert "of 1 samples are missing" in notice


def test_chain_longer_than_its_record_is_rejected(work, program):
    record = bytearray(perf.pack_deferred_chain(1, 5, COOKIE, 0x401000))
    record[16] = 2
    (work / "perf.data").write_bytes(perf.pack_perf_data(bytes(record)))
    with pytest.raises(cidx.BadInput, match="damaged"):
        read_stacks(program[1], work / "perf.data")


@pytest.mark.parametrize("cookie_fields", ["(cookie) ([unknown])", "(cookie)", "([unknown])"])
def test_unmerged_text_joins_chains_by_cookie(work, program, cookie_fields):
    path, db, leaf, returns = program
    kernel = f"\t{KERNEL_FRAME:16x} ([kernel.kallsyms])\n"

    def format_sample(cookie, frames=""):
        return f"a 1 1.000002: 1 cycles:\n{frames}\t{cookie:16x} {cookie_fields}\n"

    def format_chain(cookie, caller):
        frames = "".join(f"\t{address:16x} ({path})\n" for address in (leaf, returns[caller]))
        return f"a 1 1.000003: DEFERRED CALLCHAIN [cookie: {cookie:x}]\n{frames}"

    records = [
        format_sample(COOKIE, kernel),
        f"a 1 1.000002: PERF_RECORD_MMAP2 1/1: [0x401000(0x1000) @ 0x1000 fe:00 1 0]: r-xp {path}",
        format_sample(COOKIE + 1),
        format_sample(COOKIE, kernel),
        format_chain(COOKIE + 1, "first"),
        format_chain(COOKIE, "main"),
        format_chain(COOKIE, "main"),  # each event gets a copy
        format_sample(COOKIE + 2, kernel),
    ]
    (work / "script.txt").write_text("\n".join(records))
    stacks, [notice] = read_stacks(db, work / "script.txt")
    assert stacks == {"main;leaf;?": 2, "first;leaf": 1, "?": 1}
    assert "of 1 samples are missing" in notice
