"""One range at a time: classes, modes, options, and image boundaries."""

import random
import struct
from itertools import pairwise

import pytest

from cidx.core.errors import AmbiguousObject, BadRequest, UnknownObject
from cidx.indexer.build.api import build_raw

BASE = 0x8000
NOP, RET, ISB = (struct.pack("<I", word) for word in (0xD503201F, 0xD65F03C0, 0xD5033FDF))
TRIPLES = {
    "a64": ("aarch64", "+v9a,+tme,+wfxt,+hbc"),
    "a32": ("armv8a", ""),
    "t32": ("thumbv8a", ""),
    "x86-64": ("x86_64", ""),
    "i386": ("i386", ""),
    "riscv64": ("riscv64", "+c"),
    "riscv32": ("riscv32", "+c"),
}
FALLS_THROUGH, UNKNOWN, TO_START = "falls through", "unknown", "to the start"

# Each statement's type, subtype and conditional flag, and the next address for atom E.
CLASSES = {
    "a64": {
        "b 1b": ("branch", "none", False, TO_START),
        "bl 1b": ("branch", "link", False, TO_START),
        "bc.eq 1b": ("branch", "none", True, TO_START),
        "tbnz x1, 40, 1b": ("branch", "none", True, TO_START),
        "braa x1, x2": ("indirect", "none", False, UNKNOWN),
        "blraaz x1": ("indirect", "link", False, UNKNOWN),
        "retab": ("indirect", "ret", False, UNKNOWN),
        "eretaa": ("indirect", "eret", False, UNKNOWN),
        "isb": ("isb", "none", False, FALLS_THROUGH),
        "svc 0": ("other", "none", False, FALLS_THROUGH),
        "adr x0, 1b": ("other", "none", False, FALLS_THROUGH),
    },
    "a32": {
        "bne 1b": ("branch", "none", True, TO_START),
        "bxeq lr": ("indirect", "implied_ret", True, UNKNOWN),
        "ldr pc, [sp], #4": ("indirect", "implied_ret", False, UNKNOWN),
        "ldm r0, {r1, pc}": ("indirect", "none", False, UNKNOWN),
        "add pc, pc, r0": ("indirect", "none", False, UNKNOWN),
        "rfeia sp!": ("indirect", "none", False, UNKNOWN),
        "blx r3": ("indirect", "link", False, UNKNOWN),
        "addeq r0, r1": ("other", "none", True, FALLS_THROUGH),
    },
    "t32": {
        "bne.w 1b": ("branch", "none", True, TO_START),
        "b 1b": ("branch", "none", False, TO_START),
        "pop {r4, pc}": ("indirect", "implied_ret", False, UNKNOWN),
        "tbh [pc, r0, lsl #1]": ("indirect", "none", False, UNKNOWN),
        "subs pc, lr, #4": ("indirect", "none", False, UNKNOWN),
        "isb": ("isb", "none", False, FALLS_THROUGH),
    },
    "x86-64": {
        "jne 1b": ("branch", "none", True, TO_START),
        "loop 1b": ("branch", "none", True, TO_START),
        "call 1b": ("branch", "link", False, TO_START),
        "jmp *1b(%rip)": ("indirect", "none", False, UNKNOWN),
        "call *%rax": ("indirect", "link", False, UNKNOWN),
        "ret $8": ("indirect", "ret", False, UNKNOWN),
        "iretq": ("indirect", "eret", False, UNKNOWN),
        "movabs $0xc3c3c3c3c3c3c3, %rax": ("other", "none", False, FALLS_THROUGH),
    },
    "i386": {
        "jmp 1b": ("branch", "none", False, TO_START),
        "inc %eax": ("other", "none", False, FALLS_THROUGH),
    },
    "riscv64": {
        "bltu a0, a1, 1b": ("branch", "none", True, TO_START),
        "beqz a0, 1b": ("branch", "none", True, TO_START),
        "jal 1b": ("branch", "link", False, TO_START),
        "jalr a0": ("indirect", "link", False, UNKNOWN),
        "ret": ("indirect", "ret", False, UNKNOWN),
        "mret": ("indirect", "eret", False, UNKNOWN),
        "ecall": ("other", "none", False, FALLS_THROUGH),
    },
    "riscv32": {"c.jal 1b": ("branch", "link", False, TO_START)},
}


@pytest.fixture
def make_follower(assemble_flat, add_image, open_index):
    def make(isa, statements, **options):
        code = assemble_flat(TRIPLES[isa][0], statements, TRIPLES[isa][1])
        return open_index(add_image(code, BASE, isa)).follower(**options)

    return make


@pytest.mark.parametrize("isa", CLASSES)
def test_class_and_next_address_of_each_kind_of_instruction(make_follower, isa):
    follower = make_follower(isa, "".join(f".p2align 4; 1: nop; {statement};" for statement in CLASSES[isa]))
    for number, (statement, (*expected, destination)) in enumerate(CLASSES[isa].items()):
        start = BASE + 16 * number
        taken, skipped = (follower.follow(start, isa, atom, count=2) for atom in "EN")
        assert [taken.type, taken.subtype, taken.conditional] == expected, statement
        assert taken.link == (taken.subtype == "link")
        assert taken.next == {FALLS_THROUGH: taken.end, UNKNOWN: None, TO_START: start}[destination], (
            statement
        )
        assert skipped.next == skipped.end == taken.end
        assert bool(skipped.contradiction) != taken.conditional, statement
        if taken.type != "other":
            assert follower.follow(start, isa) == taken._replace(ended_by="waypoint")


@pytest.mark.parametrize(
    ("option", "ends"),
    [
        ({}, [(6, "isb")]),
        ({"dsb_dmb": True}, [(1, "dsb_dmb"), (1, "dsb_dmb"), (4, "isb")]),
        ({"wfi_wfe": True}, [(3, "wfi_wfe"), (1, "wfi_wfe"), (2, "isb")]),
        ({"tstart": True}, [(5, "tstart"), (1, "isb")]),
    ],
)
def test_optional_waypoints(make_follower, option, ends):
    follower = make_follower("a64", "dsb sy; dmb ish; wfi; wfet x0; tstart x0; isb", **option)
    assert [(record.count, record.type) for record in follower.path(BASE, "E" * len(ends))] == ends


def test_four_modes(make_follower):
    follower = make_follower("t32", "nop; movw r0, 1; beq .; nop; bx lr")
    modes = [{"single": True}, {}, {"end": BASE + 10}, {"count": 5}]
    assert [
        (record.end - BASE, record.count, record.last_size, record.ended_by)
        for record in (follower.follow(BASE, **mode) for mode in modes)
    ] == [(2, 1, 2, "single"), (8, 3, 2, "waypoint"), (10, 4, 2, "end"), (12, 5, 2, "count")]


def test_end_or_count_that_the_code_contradicts(make_follower):
    follower = make_follower("t32", "nop; movw r0, 1; nop")
    assert "inside an instruction" in follower.follow(BASE, end=BASE + 4).contradiction
    assert "the count is 2, not 3" in follower.follow(BASE, end=BASE + 6, count=3).contradiction
    assert follower.follow(BASE, end=BASE + 6, count=2).contradiction is None


def test_blx_changes_instruction_set_both_ways(make_follower):
    follower = make_follower("t32", "nop; blx #4; nop; .arm; blx #-14")  # from the pc, which T32 aligns first
    assert [
        (record.isa, record.next - BASE, record.next_isa) for record in follower.path(BASE + 1, "EEE")
    ] == [
        ("t32", 8, "a32"),
        ("a32", 2, "t32"),
        ("t32", 8, "a32"),
    ]


def test_m_profile_has_no_a32(make_follower):
    follower = make_follower("t32", "blx #4; bx lr; nop; .arm; nop", core_profile="M")
    assert follower.follow(BASE).count == 2
    with pytest.raises(BadRequest, match="only t32"):
        follower.follow(BASE + 8, "a32")


def test_it_block_permits_n_without_being_conditional(make_follower):
    follower = make_follower("t32", "itte eq; moveq.w r0, r9; moveq r0, r1; bxne lr; bx lr")
    for start in (BASE, BASE + 2, BASE + 8):
        actual = follower.follow(start, atom="N")
        assert (actual.end, actual.conditional, actual.in_it_block) == (BASE + 10, False, True)
        assert actual.contradiction is None
    after = follower.follow(BASE + 10, atom="N")
    assert after.in_it_block is False and "wrong image" in after.contradiction


def test_it_block_is_unknown_where_only_the_bytes_before_suggest_one(make_follower):
    follower = make_follower("t32", "ldr.w r11, [r0, #0xf08]; bx lr")  # its second half reads as IT EQ
    assert follower.follow(BASE).in_it_block is None
    assert follower.follow(BASE + 4, atom="N").contradiction is None


def test_riscv_call_pair_has_a_target_only_within_one_range(make_follower):
    follower = make_follower("riscv64", "auipc ra, 1; jalr ra, 16(ra)")
    assert follower.follow(BASE).next == BASE + 0x1010
    assert [record.next for record in follower.path(BASE, "EE", single=True)] == [BASE + 4, None]


def test_big_endian_image(assemble_flat, add_image, open_index):
    db = add_image(assemble_flat("armebv7a", "1: nop; bne 1b"), BASE, "a32", big_endian=True)
    actual = open_index(db).follower().follow(BASE)
    assert (actual.count, actual.conditional, actual.next) == (2, True, BASE)


def test_walk_that_leaves_the_images_returns_a_partial_range(add_image, open_index):
    follower = open_index(add_image(NOP * 3 + RET[:2], BASE, "a64")).follower()
    partial_range = follower.follow(BASE)
    assert (partial_range.kind, partial_range.count, partial_range.end, partial_range.address) == (
        "range",
        3,
        BASE + 12,
        BASE + 12,
    )
    assert (partial_range.ended_by, partial_range.next) == ("no_access", None)
    for start in (BASE + 12, BASE - 4):
        empty_range = follower.follow(start)
        assert (empty_range.kind, empty_range.count, empty_range.address) == ("no_access", 0, start)


def test_last_address_of_memory(add_image, open_index):
    follower = open_index(add_image(NOP + ISB, 2**64 - 8, "a64")).follower()
    assert follower.follow(2**64 - 8)[1:4] == (2**64 - 8, 2**64, 2)
    assert (follower.follow(2**64 - 8).next, follower.follow(2**64 - 8, count=3).address) == (0, 0)


def test_ranges_do_not_depend_on_where_images_are_split(work, open_index):
    """x86 code of known lengths, split at random offsets, and long enough to cross pages."""
    rng = random.Random(1)
    plain, ret = [b"\x90", b"\x48\x89\xc3", b"\x48\xb8" + b"\xc3" * 8], b"\xc3"
    runs = [[*rng.choices(plain, k=rng.randrange(3000)), ret] for _ in range(12)]
    code = b"".join(b"".join(run) for run in runs)
    split_offsets = sorted({0, 1, 2, len(code), *rng.sample(range(len(code) // 2), 10)})
    for start, end in pairwise(split_offsets):
        (work / str(start)).write_bytes(code[start:end])
    build_raw(
        [(work / str(start), BASE + start) for start in split_offsets[:-1]], "x86-64", work / "db", jobs=1
    )
    follower, start = open_index(work / "db").follower(), BASE
    for run in runs:
        actual = follower.follow(start)
        start += sum(map(len, run))
        assert (actual.end, actual.count, actual.subtype) == (start, len(run), "ret")


def test_memory_space_or_trace_source_chooses_among_images(add_image, open_index):
    add_image(RET, BASE, "a64", "secure.bin", memory_space="secure")
    add_image(NOP + RET, BASE, "a64", "first.bin", memory_space=2, trace_id=16)
    index = open_index(
        add_image(NOP * 2 + RET, BASE, "a64", "second.bin", memory_space="el1n,el2", trace_id=17)
    )
    follower = index.follower()
    assert follower.follow(BASE, memory_space="EL3").count == 1
    assert follower.follow(BASE, memory_space="non-secure", trace_id=16).count == 2
    assert follower.follow(BASE, memory_space=4).count == 3
    assert follower.follow(BASE, trace_id=18).count == 1
    assert follower.follow(BASE, memory_space="realm").kind == "no_access"
    assert index.follower(memory_space="n", trace_id=17).follow(BASE).count == 3
    assert index.follower(memory_space="n", trace_id=17).follow(BASE, trace_id=16).count == 2
    assert index.follower(object="first.bin").follow(BASE).count == 2
    with pytest.raises(AmbiguousObject, match=r"2 images overlap at 0x8000.*first.bin.*second.bin"):
        follower.follow(BASE, memory_space="el1n")


def test_overlap_is_an_error_only_where_it_is_read(add_image, open_index):
    add_image(NOP + ISB + NOP + RET + NOP + RET, BASE, "a64")
    follower = open_index(add_image(NOP + RET, BASE + 8, "a64")).follower()
    assert follower.follow(BASE).next == BASE + 8
    assert follower.follow(BASE + 16).count == 2
    with pytest.raises(AmbiguousObject, match="overlap at 0x8008"):
        follower.follow(BASE, count=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": BASE + 2}, "no a64 instruction can start at 0x8002"),
        ({"start": -4}, "an address is from 0"),
        ({"start": "nowhere"}, "no symbol"),
        ({"isa": "z80"}, "the instruction sets are"),
        ({"isa": "mips32"}, "cannot be followed"),
        ({"atom": "T"}, "an atom is E or N"),
        ({"end": BASE}, "must come after"),
        ({"count": 0}, "1 or more"),
        ({"count": 2, "single": True}, "cannot have a count"),
        ({"memory_space": 0}, "other than 0"),
        ({"memory_space": "el9"}, "el1s"),
        ({"trace_id": -1}, "trace source id"),
    ],
)
def test_invalid_request_is_rejected(add_image, open_index, arguments, message):
    with pytest.raises(BadRequest, match=message):
        open_index(add_image(NOP + RET, BASE, "a64")).follower().follow(**{"start": BASE} | arguments)


def test_follower_blocks_no_build_and_detects_removed_code(add_image, open_index):
    add_image(RET, 2 * BASE, "a64")
    db = add_image(RET, BASE, "a64")
    follower = open_index(db).follower()
    assert follower.follow(BASE).count == 1
    add_image(NOP + RET, 2 * BASE, "a64")
    with pytest.raises(UnknownObject, match="no longer contains"):
        follower.follow(2 * BASE)
    assert open_index(db).follower().follow(2 * BASE).count == 2
