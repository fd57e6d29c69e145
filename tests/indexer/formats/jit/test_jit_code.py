"""jitdump files, perf maps and HotSpot logs: synthesized from their formats, and written by real JITs."""

import re
import struct
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import build_test_index, find_marker_line, require_tools, run_cidx, summarize_frames

X86_64, AARCH64 = 62, 183
ADD_AND_RETURN = bytes.fromhex("4801f7 4889f8 c3")  # add rdi, rsi; mov rax, rdi; ret
NEGATE_AND_RETURN = bytes.fromhex("48f7df 4889f8 c3")


def pack_record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


def pack_load_record(time, address, name, code):
    return pack_record(
        0, time, struct.pack("<IIQQQQ", 1, 1, address, address, len(code), 0) + name.encode() + b"\0" + code
    )


def pack_line_record(address, *rows):
    entries = b"".join(
        struct.pack("<QII", row_address, line, 0) + file + b"\0" for row_address, line, file in rows
    )
    return pack_record(2, 0, struct.pack("<QQ", address, len(rows)) + entries)


def write_jitdump(work, *records, machine=X86_64):
    path = work / "jit-1.dump"
    path.write_bytes(struct.pack("<6IQQ", 0x4A695444, 1, 40, machine, 0, 1, 0, 0) + b"".join(records))
    return path


def test_load_gives_a_symbol_instructions_and_lines(work):
    rows = pack_line_record(0x1000, (0x1000, 7, b"a.lua"), (0x1003, 8, b"\xff"))
    hit = build_test_index(
        write_jitdump(work, rows, pack_load_record(5, 0x1000, "add two", ADD_AND_RETURN))
    ).lookup_address(0x1004)
    assert (hit.symbol, hit.instruction.text) == ("add two", "mov rax, rdi")
    assert summarize_frames(hit.frames) == [("add two", "a.lua", 8)]


def test_replaced_code_keeps_both_versions_with_their_lifetimes(work):
    path = write_jitdump(
        work,
        pack_load_record(5, 0x1000, "old", ADD_AND_RETURN),
        pack_load_record(9, 0x1003, "new", NEGATE_AND_RETURN),
    )
    index = build_test_index(path)
    assert [hit.symbol for hit in index.where(0x1003)] == ["old", "new"]
    assert index.sql("SELECT name, live_from, live_until FROM objects WHERE parent_id") == [
        ("old", 5, 9),
        ("new", 9, None),
    ]


def test_moved_code_has_a_lifetime_at_each_address(work):
    move = pack_record(1, 8, struct.pack("<IIQQQQQ", 1, 1, 0x2000, 0x1000, 0x2000, 7, 0))
    index = build_test_index(
        write_jitdump(
            work,
            pack_line_record(0x1000, (0x1000, 7, b"a.lua")),
            pack_load_record(5, 0x1000, "f", ADD_AND_RETURN),
            move,
        )
    )
    assert summarize_frames(index.lookup_address(0x2003).frames) == [("f", "a.lua", 7)]
    assert index.sql("SELECT live_from, live_until FROM objects WHERE parent_id") == [(5, 8), (8, None)]


@pytest.mark.parametrize(
    ("code", "isa"),
    [(ADD_AND_RETURN, "x86-64"), (bytes.fromhex("0000018b c0035fd6"), "a64")],
    ids=["x86", "arm"],
)
def test_dump_without_a_machine_field_has_its_isa_detected(work, code, isa):
    index = build_test_index(write_jitdump(work, pack_load_record(1, 0x1000, "f", code), machine=0))
    assert index.sql("SELECT isa, mnemonic FROM instructions ORDER BY address")[-1] == (isa, "ret")


def test_data_that_is_jumped_over_does_not_hide_the_following_code(work):
    code = bytes.fromhex("6690 eb04 48b81122") + ADD_AND_RETURN  # the data starts like a 10-byte mov
    index = build_test_index(write_jitdump(work, pack_load_record(1, 0x1000, "f", code)))
    assert index.query_column("SELECT mnemonic FROM instructions") == [
        "nop",
        "jmp",
        ".word",
        "add",
        "mov",
        "ret",
    ]


def test_jump_table_after_a_call_is_data(work):
    code = bytes.fromhex("0f1f00 e8f80f0000") + struct.pack("<QQ", 0x1000, 0x1003)
    index = build_test_index(write_jitdump(work, pack_load_record(1, 0x1000, "f", code)))
    assert index.query_column("SELECT mnemonic FROM instructions") == ["nop", "call", *[".word"] * 4]


def test_damaged_line_record_loses_only_its_lines(work):
    oversized_record = pack_record(2, 0, struct.pack("<QQ", 0x1000, 1 << 60))
    index = build_test_index(
        write_jitdump(
            work,
            oversized_record,
            pack_load_record(1, 0x1000, "f", ADD_AND_RETURN),
            pack_load_record(2, 0x2000, "g", ADD_AND_RETURN),
        )
    )
    assert index.query_column("SELECT name FROM symbols") == ["f", "g"]
    assert index.query_column("SELECT kind FROM problems") == ["damaged"]


def test_truncated_dump_keeps_its_complete_records(work):
    index = build_test_index(
        write_jitdump(
            work,
            pack_load_record(1, 0x1000, "f", ADD_AND_RETURN),
            pack_load_record(2, 0x2000, "g", ADD_AND_RETURN)[:-3],
        )
    )
    assert index.query_column("SELECT name FROM symbols") == ["f"]
    assert "truncated" in index.query_value("SELECT message FROM problems")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
def test_perf_map_gives_names_without_bytes(work, line_end):
    entries = [
        "0x00007f0000001000 0x0000000000000020 int Hot.sum(int[], long)",
        "7F0000002000 10 LazyCompile:*f a.js:1",
    ]
    (work / "perf-1.map").write_bytes(line_end.join(entries).encode())
    index = build_test_index(work / "perf-1.map")
    hit = index.lookup_address(0x7F000000101F)
    assert (hit.symbol, hit.symbol_offset, hit.instruction) == ("int Hot.sum(int[], long)", 0x1F, None)
    assert index.lookup_address(0x7F0000002000).symbol == "LazyCompile:*f a.js:1"
    assert index.where(0x7F0000001020)[0].miss


def test_perf_map_keeps_a_replaced_entry(work):
    index = build_test_index(work.write("perf-1.map", "1000 20 old\n1010 20 new\n1010 20 new"))
    assert [hit.symbol for hit in index.where(0x1010)] == ["new", "old"]


@settings(max_examples=5)
@given(spans=st.lists(st.tuples(st.integers(0x1000, 0x107F), st.integers(1, 23)), min_size=60, max_size=60))
def test_perf_map_returns_every_entry_covering_an_address_newest_first(module_work, spans):
    entries = [(start, size, f"f{number}") for number, (start, size) in enumerate(spans)]
    text = "\n".join(f"{start:x} {size:x} {name}" for start, size, name in entries)
    index = build_test_index(module_work.write("perf-1.map", text))
    for address in range(0x1000, 0x10A0):
        expected = [name for start, size, name in reversed(entries) if start <= address < start + size]
        if expected:
            assert [hit.symbol for hit in index.where(address)] == expected


HOT_JAVA = """
    public class Hot {
        static int square(int x) {
            return x * x; // SQUARE
        }
        static int sum(int[] a) {
            int s = 0;
            for (int i = 0; i < a.length; i++)
                s += square(a[i]); // CALL
            return s;
        }
        public static void main(String[] args) {
            int[] a = new int[100];
            for (int i = 0; i < 20000; i++) a[0] = sum(a);
        }
    }
"""


def test_real_hotspot_log_has_methods_inline_frames_and_its_bytes(work):
    source = work.write("Hot.java", HOT_JAVA)
    work.run("javac", source)
    log = work.run("java", "-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintAssembly", "Hot")
    index = build_test_index(work.write("hot.log", log))
    assert index.query_column("SELECT name FROM symbols ORDER BY id") == re.findall(
        r"Compiled method .*?(\S+::\S+)", log
    )
    printed = "".join(re.findall(r"^  0x\w+: ([0-9a-f |]+)$", log, re.MULTILINE)).replace("|", "")
    assert b"".join(
        index.query_column("SELECT bytes FROM instructions ORDER BY object_id, address")
    ) == bytes.fromhex(printed)
    inlined = re.findall(r"0x(\w+): ;.*\n(?:\s+;[* ][^-].*\n)*.*; - Hot::square@.*\n.*; - Hot::sum@", log)
    expected = [
        ("Hot::square", "Hot.java", find_marker_line(source, "SQUARE")),
        ("Hot::sum", "Hot.java", find_marker_line(source, "CALL")),
    ]
    assert inlined and all(
        summarize_frames(index.lookup_address(address).frames) == expected for address in inlined
    )


HOT_JS = """
    function hot(n) {
      let s = 1;
      for (let i = 0; i < n; i++)
        s = Math.imul(s, 48271) ^ i; // MULTIPLY
      return s;
    }
    for (let i = 0; i < 200; i++) hot(100000);
"""


def test_real_node_jitdump_puts_the_multiply_on_its_line(work):
    require_tools("node")
    source = work.write("hot.js", HOT_JS)
    subprocess.run(
        ["node", "--perf-prof", "--no-concurrent-recompilation", source], cwd=work.directory, check=True
    )
    [path] = work.directory.glob("jit-*.dump")
    assert run_cidx("build", path, cwd=work.directory).status == 0
    listing = run_cidx("disasm", "*hot*hot.js*", "--format", "json", cwd=work.directory).records
    multiplies = [
        row for row in listing if row["text"].startswith("imul") and row["text"].endswith(hex(48271))
    ]
    assert {(row["file"], row["line"]) for row in multiplies} == {
        (str(source), find_marker_line(source, "MULTIPLY"))
    }
