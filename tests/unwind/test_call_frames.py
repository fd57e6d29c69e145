"""Call-frame entries, their stored form, their rules and their expressions."""

import re
from contextlib import suppress

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from cidx.core.addresses import ADDRESS_MASK
from cidx.core.cursor import CURSOR_ERRORS
from cidx.unwind.chunks import decode_chunk, make_chunks
from cidx.unwind.entries import Cie, Fde, read_debug_frame, read_eh_frame
from cidx.unwind.expressions import evaluate_expression
from cidx.unwind.rules import iter_frame_rules
from tests.support import SOURCES, build_test_index

EVERY_DIRECTIVE = """
    .globl f
    f: .cfi_startproc
    nop; .cfi_def_cfa_offset 16; .cfi_offset 6, -16; .cfi_offset 70, -24
    .skip 100; .cfi_remember_state; .cfi_def_cfa_register 6; .cfi_register 3, 1; .cfi_undefined 12
    .skip 1000; .cfi_offset 14, 8; .cfi_restore 70; .cfi_same_value 3
    .skip 70000; .cfi_restore_state
    nop; .cfi_def_cfa 7, 8; .cfi_restore 6
    ret; .cfi_endproc
"""


def summarize_reference_row(row):
    rules = {
        number: rule for number, rule in row.items() if isinstance(number, int) and rule.type != "SAME_VALUE"
    }
    cfa = bytes(row["cfa"].expr) if row["cfa"].expr else (row["cfa"].reg, row["cfa"].offset)
    return cfa, {
        number: (rule.type.lower(), bytes(rule.arg) if isinstance(rule.arg, list) else rule.arg or 0)
        for number, rule in rules.items()
    }


def summarize_row(row):
    rules = {number: (rule.kind, rule.expression or rule.operand) for number, rule in row.registers.items()}
    return row.cfa.expression or row.cfa[:2], rules


@pytest.mark.parametrize(
    ("compiler", "flags", "table"),
    [
        ("gcc", [], "_call_frames"),
        ("aarch64-linux-gnu-gcc-12", [], "_call_frames"),
        ("gcc", ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"], "_debug_call_frames"),
        (
            "clang-19",
            ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
            "_debug_call_frames",
        ),
    ],
)
def test_stored_rules_equal_those_of_pyelftools(work, compiler, flags, table):
    assembly = (
        [work.write("every.s", EVERY_DIRECTIVE), "-Wl,-z,noexecstack"]
        if (compiler, flags) == ("gcc", [])
        else []
    )
    program = work.compile(compiler, "-O2", "-g", *flags, SOURCES / "faults.c", *assembly)
    chunks = build_test_index(program).sql(f"SELECT address, entries FROM {table}")
    actual = {fde.start: fde for chunk in chunks for fde in decode_chunk(*chunk)}
    with program.open("rb") as stream:
        dwarf = ELFFile(stream).get_dwarf_info()
        entries = dwarf.EH_CFI_entries() if table == "_call_frames" else dwarf.CFI_entries()
        expected = {entry["initial_location"]: entry for entry in entries if isinstance(entry, FDE)}
    assert actual.keys() == expected.keys() and len(actual) > 5
    for start, entry in expected.items():
        assert actual[start].end == start + entry["address_range"]
        rows = list(iter_frame_rules(actual[start]))
        for reference in entry.get_decoded().table:
            row = next(row for row in rows if reference["pc"] < row.end)
            assert summarize_row(row) == summarize_reference_row(reference)


def test_instructions_that_pyelftools_lacks():
    cie = Cie()
    cie.data_alignment = -8
    # def_cfa_sf r7 -2; val_offset r3 2; val_offset_sf r4 -1; GNU_negative_offset_extended r5 3; GNU_args_size 16;
    # AARCH64_negate_ra_state; set_loc 0x20; def_cfa_offset_sf -4
    instructions = bytes.fromhex("12077e 140302 15047f 2f0503 2e10 2d 012000000000000000 137c")
    first, second = iter_frame_rules(Fde(0x10, 0x30, cie, instructions))
    expected_rules = {3: ("val_offset", -16), 4: ("val_offset", 8), 5: ("offset", 24)}
    assert (first.end, summarize_row(first)) == (0x20, ((7, 16), expected_rules))
    assert (second.end, summarize_row(second)) == (0x30, ((7, 32), expected_rules))


@given(
    st.integers(-(1 << 63), 1 << 62),
    st.lists(
        st.tuples(st.integers(0, 1 << 30), st.integers(1, 1 << 30), st.binary(max_size=200)), min_size=1
    ),
    st.sampled_from([1, 1, 1, 200]),
)
def test_chunks_keep_every_entry(first_address, shapes, repeat_count):
    cies = [Cie(), Cie()]
    cies[1].data_alignment, cies[1].return_register, cies[1].instructions = -8, 16, b"\x0c\x07\x08"
    fdes, end = [], first_address
    for gap, size, instructions in shapes[:3] * repeat_count:
        fdes.append(Fde(end + gap, end + gap + size, cies[size % 2], instructions))
        end += gap + size

    def summarize(fde):
        return (
            fde.start,
            fde.end,
            fde.instructions,
            fde.cie.data_alignment,
            fde.cie.return_register,
            fde.cie.instructions,
        )

    chunks = make_chunks(fdes[::-1] + fdes[:1], first_address, end)
    assert [summarize(fde) for address, _, data in chunks for fde in decode_chunk(address, data)] == list(
        map(summarize, fdes)
    )


@given(st.binary(max_size=100))
def test_arbitrary_bytes_raise_only_format_errors(data):
    cie = bytes.fromhex("14000000 00000000 017a5200 01781001 1b0c0708 90010000")
    entry = (len(data) + 4).to_bytes(4, "little") + (len(cie) + 4).to_bytes(4, "little") + data
    fdes = read_eh_frame(cie + entry, 0x1000, 8, False).fdes + read_debug_frame(data, 8, False).fdes
    for fde in [*fdes, Fde(0, 100, Cie(), data)]:
        with suppress(*CURSOR_ERRORS):
            assert list(iter_frame_rules(fde))[-1].end == fde.end
    with suppress(*CURSOR_ERRORS):
        assert 0 <= evaluate_expression(data, [1, 2, 3], abs, max) <= ADDRESS_MASK


# Register N holds 16 * N, and memory holds its address plus the size that is read.
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("7708 8000 3f 1a 3b 2a 33 24 22", 16 * 7 + 8),  # a PLT entry before its push
        ("7708 800b 3f 1a 3b 2a 33 24 22", 16 * 7 + 16),  # and after it
        ("7678 06", 16 * 6 - 8 + 8),  # breg6 -8; deref
        ("922e00 9402", 16 * 46 + 2),  # bregx 46; deref_size 2
        ("09f9 32 1b", -3),  # -7 div 2
        ("09ff 083c 25", 15),  # -1 shr 60
        ("09f0 32 26", -4),  # -16 shra 2
        ("31 32 33 17 1c 1c", 4),  # rot leaves 3 1 2
        ("31 32 16 1c", 1),  # swap; minus
        ("35 36 14 1502 1e 2303", 28),  # over; pick 2; mul; plus_uconst 3
        ("34 31 280100 13", 4),  # bra skips the drop
        ("0bfeff 19 20", -3),  # const2s -2; abs; not
    ],
)
def test_expression_values(expression, expected):
    value = evaluate_expression(bytes.fromhex(expression), [], lambda number: 16 * number, int.__add__)
    assert value == expected & ADDRESS_MASK


@pytest.mark.parametrize(
    ("expression", "expected_message"),
    [
        ("2ffdff", "over 1000 steps"),
        ("31 30 1b", "divides by zero"),
        ("22", "lacks an operand"),
        ("e0", "0xe0"),
    ],
)
def test_invalid_expressions(expression, expected_message):
    with pytest.raises(ValueError, match=re.escape(expected_message)):
        evaluate_expression(bytes.fromhex(expression), [], abs, max)
