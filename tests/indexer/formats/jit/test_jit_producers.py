"""Line addresses of LLVM's jitdump writer, and input that the JIT readers do not support."""

import struct

import pytest

from tests.indexer.formats.jit.test_jit_code import (
    ADD_AND_RETURN,
    pack_line_record,
    pack_load_record,
    pack_record,
    write_jitdump,
)
from tests.support import build_test_index, get_symbol_range, read_llvm_frames, summarize_frames

PROBLEMS = "SELECT kind, message FROM problems"
FUNCTION = pack_load_record(1, 0x1000, "f", ADD_AND_RETURN)
LONG_CODE = b"\x90" * 0xFF + b"\xc3"


def test_real_llvm_jitdump_has_the_lines_of_the_same_code_compiled_ahead_of_time(work):
    body = "".join(f"  sink = n * {factor};\n" for factor in range(3, 20))
    source = work.write(
        "work.c",
        f"int work(int n) {{\n  volatile int sink;\n{body}  return 0;\n}}\nint main(void) {{ return work(1); }}",
    )
    module = work.run_clang("-O0", "-g", "-S", "-emit-llvm", source, out="work.ll")
    work.run("lli-19", "--jit-kind=mcjit", "-O0", module, env={"JITDUMPDIR": str(work.directory)})
    [path] = work.directory.glob(".debug/jit/*/jit-*.dump")
    program = work.run_clang("-O0", "-g", module)
    extent = get_symbol_range(program, "work")
    assert len(extent) > 0x80

    index = build_test_index(path)
    entry, size = index.sql("SELECT address, size FROM symbols WHERE name = 'work'")[0]
    actual = [hit.frames[0].line for hit in index.lookup_addresses(range(entry, entry + size)).values()]
    assert actual == [frames[0][2] for frames in read_llvm_frames(program, extent).values()]
    assert index.sql(PROBLEMS) == []


@pytest.mark.parametrize("bias", [0, 0x40])
def test_one_line_bias_applies_to_the_whole_dump(work, bias):
    """Each record fits its code with either bias, and one has its first line 0x40 into its code."""
    first_line_offsets = {0x1000: 0, 0x2000: 0x40, 0x3000: 0}
    records = []
    for entry, offset in first_line_offsets.items():
        rows = [(entry + offset + bias, 7, b"a.c"), (entry + 0x50 + bias, 8, b"a.c")]
        records += [pack_line_record(entry, *rows), pack_load_record(1, entry, "f", LONG_CODE)]
    index = build_test_index(write_jitdump(work, *records))
    assert index.sql("SELECT start_address, line FROM line_ranges ORDER BY 1") == [
        row
        for entry, offset in first_line_offsets.items()
        for row in [(entry + offset, 7), (entry + 0x50, 8)]
    ]


@pytest.mark.parametrize(
    ("extra_record", "expected"),
    [
        (pack_record(9, 1, b"...."), [("unsupported", "records of the unknown type 9")]),
        (pack_line_record(0x5000, (0x5000, 1, b"a.c")), [("damaged", "line records")]),
        (
            pack_record(1, 8, struct.pack("<IIQQQQQ", 1, 1, 0x6000, 0x5000, 0x6000, 7, 0)),
            [("damaged", "move records")],
        ),
        (pack_record(3, 1, b"") + pack_record(4, 1, bytes(24)), []),
    ],
    ids=["unknown", "lines", "move", "close and unwinding"],
)
def test_unused_jitdump_record_is_reported(work, extra_record, expected):
    index = build_test_index(write_jitdump(work, extra_record, FUNCTION))
    assert [(kind, message.partition(" left out")[0]) for kind, message in index.sql(PROBLEMS)] == expected
    assert index.query_column("SELECT name FROM symbols") == ["f"]


@pytest.mark.parametrize(("offset", "cause", "symbols"), [(4, "version 6", []), (32, "flags 0x6", ["f"])])
def test_unknown_jitdump_header_field_is_reported(work, offset, cause, symbols):
    path = write_jitdump(work, FUNCTION)
    data = bytearray(path.read_bytes())
    data[offset] = 6
    path.write_bytes(data)
    index = build_test_index(path)
    assert [(kind, cause in message) for kind, message in index.sql(PROBLEMS)] == [("unsupported", True)]
    assert index.query_column("SELECT name FROM symbols") == symbols


def test_perf_map_entry_past_the_signed_range_is_reported(work):
    index = build_test_index(work.write("perf-1.map", "1000 20 low\nffffffffc0000000 20 high"))
    assert index.query_column("SELECT kind FROM problems") == ["unsupported"]


def test_unknown_hotspot_frame_is_null_and_reported(work):
    log = """
        Compiled method (c2) 1 1 Hot::sum (9 bytes)
        [MachCode]
          0x0000000000001000: ;*iadd
                              ; - a frame in another syntax
                              ; - Hot::sum@4 (line 8)
          0x0000000000001000: 4801 f748 | 89f8 c3
        [/MachCode]
        """
    index = build_test_index(work.write("hot.log", log))
    assert summarize_frames(index.lookup_address(0x1000).frames) == [
        (None, None, None),
        ("Hot::sum", "Hot.java", 8),
    ]
    [(kind, message)] = index.sql(PROBLEMS)
    assert kind == "unsupported" and "line 4" in message
