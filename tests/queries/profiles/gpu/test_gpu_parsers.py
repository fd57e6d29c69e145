"""The JSON stream, and the comparison of instruction text."""

import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cidx import BadInput
from cidx.queries.profiles.readers.gpu.formats import read_gpu_json, read_gpu_table
from cidx.queries.profiles.readers.gpu.json_stream import JsonStream
from cidx.queries.profiles.resolve.gpu.instruction_text import is_same_instruction
from tests.queries.profiles.gpu.recordings import make_ncu_launch, make_rocprof_process

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda children: st.lists(children) | st.dictionaries(st.text(), children),
    max_leaves=20,
)


class ShortReader(io.StringIO):
    def read(self, size):
        return super().read(min(size, 3))


def rebuild_value(stream):
    if stream.peek() == "[":
        return [rebuild_value(stream) for _ in stream.iter_elements()]
    if stream.peek() == "{":
        return {key: rebuild_value(stream) for key in stream.iter_keys()}
    return stream.read_value()


@given(JSON_VALUES, st.sampled_from([None, 1]))
def test_stream_gives_the_value_wherever_reads_end(value, indent):
    stream = JsonStream(ShortReader(json.dumps([value, value], indent=indent)))
    elements = stream.iter_elements()
    next(elements)
    stream.skip_value()
    assert [rebuild_value(stream) for _ in elements] == [value]


SEEDS = [
    json.dumps(
        {"rocprofiler-sdk-tool": [make_rocprof_process([(4, "s_endpgm", "waitcnt", 1)], kernels=["k"])]}
    ),
    "\n".join(",".join(map(str, row)) for row in make_ncu_launch("k", ["NOP", "EXIT"], {1: {"wait": 3}})),
    "CodeObj,Vaddr,Instruction,Latency,Stall\n1,0,; k,0,0\n1,0,s_nop 0,4,1\n",
]


@pytest.mark.parametrize("seed", SEEDS, ids=["json", "ncu", "trace"])
@given(data=st.data())
def test_damaged_file_is_read_or_rejected(seed, data):
    start = data.draw(st.integers(0, len(seed)))
    text = (
        seed[:start]
        + data.draw(st.text('",:[]{}\n-.0a', max_size=3))
        + seed[start + data.draw(st.integers(0, 9)) :]
    )
    lines = text.splitlines(keepends=True)
    with suppress(BadInput):
        recording = read_gpu_json("f", text, io.StringIO(text)) or read_gpu_table(
            "f", lines, lines, None, None
        )
        assert recording is None or all(
            count > 0 for code in recording.code for count in code.counts.values()
        )


@pytest.mark.parametrize(
    ("vendor", "recorded", "indexed", "expected"),
    [
        ("nvidia", "@P0   BRA 0x7f98b77f6190", "@P0 BRA 0x190", True),
        ("nvidia", "LDG.E R2, [R2.64]", "LDG.E R2, desc[UR4][R2.64]", True),
        ("nvidia", "IADD3 R1, R2, -0x1, RZ", "IADD3 R1, R2.reuse, 0xffffffff, RZ", True),
        ("nvidia", "MOV R4, 0x85400000", "MOV R4, 32@lo(table)", True),
        ("nvidia", "FMUL R0, R0, 0.159154937", "FMUL R0, R0, 0.15915493667125701904", True),
        ("nvidia", "@!P0 BRA 0x7f98b77f6190", "@P0 BRA 0x190", False),
        ("nvidia", "ISETP.GT.AND P0, PT, R0, R1, PT", "ISETP.GE.AND P0, PT, R0, R1, PT", False),
        ("nvidia", "LDS R3, [R5+0x4]", "LDS R3, [R5+0x8]", False),
        ("nvidia", "FADD R4, R3, R2", "FADD R4, R3, R1", False),
        ("nvidia", "FADD R4, R3, -R2", "FADD R4, R3, R2", False),
        ("amd", "v_cmp_gt_i32_e32 vcc_lo, s4, v0", "v_cmp_gt_i32 vcc, s4, v0", True),
        ("amd", "v_cmp_gt_i32_e64 s2, s4, v0", "v_cmp_gt_i32_e64 s[2:3], s4, v0", True),
        ("amd", "s_load_dword s3, s[0:1], 44", "s_load_dword s3, s[0:1], 0x2c", True),
        ("amd", "s_wait_alu 0xfffe", "s_wait_alu depctr_sa_sdst(0)", True),
        ("amd", "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)", False),
        ("amd", "s_cbranch_execz 17", "s_cbranch_execz 18", False),
        ("amd", "v_add_u32_e32 v0, s2, v0", "v_add_u32_e32 v0, s2, v1", False),
    ],
)
def test_texts_match_only_if_they_differ_in_spelling(vendor, recorded, indexed, expected):
    assert is_same_instruction(vendor, recorded, indexed) == expected
