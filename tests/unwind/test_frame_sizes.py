"""The frame size of an FDE, against the rows that the unwinder's interpreter gives."""

from hypothesis import given
from hypothesis import strategies as st

from cidx.core.addresses import NO_VALUE
from cidx.unwind.entries import Cie, Fde
from cidx.unwind.frame_sizes import STACK_REGISTERS, measure_frames
from cidx.unwind.rules import iter_frame_rules

RSP = 7
OFFSETS = st.integers(0, 127)
INSTRUCTIONS = st.one_of(
    OFFSETS.map(lambda offset: bytes([0x0E, offset])),  # def_cfa_offset
    OFFSETS.map(lambda offset: bytes([0x0C, RSP, offset])),  # def_cfa
    OFFSETS.map(lambda offset: bytes([0x0A, 0x0E, offset, 0x41, 0x0B])),  # between remember and restore_state
    st.sampled_from([b"\x41", b"\x02\x0e", b"\x03\x0e\x0e", b"\x04\x0e\x0e\0\0"]),  # advance_loc
    st.sampled_from([b"\0", b"\x83\x0e", b"\xc3", b"\x05\x0e\x0e", b"\x10\x03\x02\x0e\x7f", b"\x2e\x0e"]),
    st.sampled_from([b"\x13\x70", b"\x0d\x06\x41\x0d\x07"]),  # def_cfa_offset_sf, and a row based on rbp
)


def make_fde(instructions):
    cie = Cie()
    cie.data_alignment, cie.return_register, cie.instructions = -8, 16, bytes([0x0C, RSP, 8])
    return Fde(0, 1 << 30, cie, instructions)


def measure_frame(fde):
    return measure_frames([fde], STACK_REGISTERS["x86-64"])[0][2]


@given(st.lists(INSTRUCTIONS, max_size=12))
def test_size_is_the_largest_offset_if_every_row_is_based_on_the_stack_pointer(instructions):
    fde = make_fde(b"".join(instructions))
    rules = [row.cfa for row in iter_frame_rules(fde)]
    is_static = all(rule.register == RSP for rule in rules)
    assert measure_frame(fde) == (max(rule.offset for rule in rules) if is_static else NO_VALUE)


@given(st.binary(max_size=24))
def test_arbitrary_instructions_give_a_size_or_none(instructions):
    assert measure_frame(make_fde(instructions)) >= 0


def test_expression_and_outermost_frame_have_no_size():
    assert [measure_frame(make_fde(code)) for code in (b"\x0f\x01\x30", b"\x07\x10", b"\x0b")] == [
        NO_VALUE
    ] * 3
