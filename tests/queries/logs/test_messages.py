"""Frames are found however a logger has wrapped them."""

import json
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cidx.queries.logs.messages import iter_messages
from cidx.queries.logs.parser import FrameParser
from tests.queries.logs.test_symbolize import SOURCE, TRACED, capture_log, get_chains
from tests.support import build_test_index, make_cidx_environment, run_cidx


@pytest.fixture(scope="module")
def traces(module_work):
    """Return an index, and the backtrace of its program in glibc's format and in three others."""
    path = module_work.run_gcc("-g", "-O1", SOURCE, out="prog")
    lines = capture_log(path, "trace").splitlines()
    addresses = list(enumerate(int(line[line.rindex("[") + 1 : -1], 16) for line in lines))
    return build_test_index(path).db, [
        lines,
        [f"{number:4}: {address:#18x} - <unknown>" for number, address in addresses],
        [
            "*** Check failure stack trace: ***",
            *(f"    @ {address:#18x}  (unknown)" for _, address in addresses),
        ],
        [
            f"{number:<2} {'prog' if address < 0x7F << 40 else 'libc.so.6':9} {address:#018x}"
            for number, address in addresses
        ],
    ]


@pytest.mark.parametrize(
    "prefix",
    [
        "Jan  2 03:04:05 host prog[4242]: ",
        "2024-01-02T03:04:05.123456+01:00 host prog: ",
        "[   12.000001] host prog[4242]: ",
        "2024-01-02T03:04:05.123456789Z stderr F ",
        "worker-1  | 2024-01-02T03:04:05.123456789Z ",
        "\x1b[36mworker_1  |\x1b[0m ",
        "[pod/worker-7d9f/main] ",
        "01-02 03:04:05.678  4242  4242 E prog    : ",
        "                ",
    ],
)
def test_prefix(traces, prefix):
    db, logs = traces
    for lines in logs:
        assert get_chains(db, "\n".join(prefix + line for line in lines)) == TRACED


def wrap_in_docker_json(lines):
    return "\n".join(json.dumps({"log": f"{line}\n", "stream": "stderr", "time": "03:04"}) for line in lines)


def wrap_in_json(lines):
    return json.dumps({"level": "fatal", "error": {"stack": "\n".join(lines)}})


@pytest.mark.parametrize(
    "wrap",
    [
        wrap_in_docker_json,
        wrap_in_json,
        lambda lines: wrap_in_docker_json([wrap_in_json(lines)]),
        lambda lines: "Jan  2 03:04:05 host prog[4242]: " + wrap_in_json(lines).replace("/", "\\/"),
        lambda lines: wrap_in_json(lines)[:-6],
        lambda lines: "\n".join(lines).replace(" ", "\xa0"),
        lambda lines: json.dumps({"frames": lines}),
        lambda lines: json.dumps({"frames": lines}, indent=2),
        lambda lines: "level=fatal msg=" + json.dumps("\r\n".join(lines)),
        lambda lines: "Jan  2 03:04:05 host prog[4242]: fatal:#012" + "#012".join(lines),
    ],
)
def test_quoting(traces, wrap):
    db, logs = traces
    for lines in logs:
        assert get_chains(db, wrap(lines)) == TRACED


def test_frames_on_one_line_are_answered_in_order_under_their_text(traces):
    db, logs = traces
    for lines in logs[:3]:
        assert get_chains(db, " ".join(lines)) == TRACED
    assert get_chains(db, repr("\n".join(logs[0]))) == TRACED
    line, *annotations = run_cidx("symbolize", "--db", db, stdin=" ".join(logs[0][:2])).stdout.splitlines()
    assert line == " ".join(logs[0][:2])
    assert [text.split(" at ")[0].strip() for text in annotations] == [
        f"{logs[0][0]}:",
        "trace",
        f"{logs[0][1]}:",
        "inlined",
        "inlined into outer",
    ]


@pytest.mark.parametrize("name", ["app tests", "My App (x86)/bin/app", "[id]/app (1)", "app[2]"])
def test_path_with_spaces_or_brackets(work, name):
    path = work.run_gcc("-g", "-O1", SOURCE, out=name)
    same_suffix = work.run_gcc("-g", SOURCE, out="other/tests")
    db, log = build_test_index(path, same_suffix).db, capture_log(path, "trace")
    for text in (
        log,
        log.replace(f"{path.parent}/", "called from "),
        log.replace(str(path), f"fatal: in {path}"),
    ):
        assert get_chains(db, text) == TRACED
    offsets = [int(line.rpartition("(+")[2].partition(")")[0], 16) for line in log.splitlines()[:3]]
    for template in ("    #{} 0x55  ({}+{:#x})", "#{} {}+{:#x}", "#{0:02} pc {2:016x}  {1}"):
        lines = [template.format(number, path, offset - 1) for number, offset in enumerate(offsets, 1)]
        assert get_chains(db, "\n".join(lines)) == TRACED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encoding(traces, encoding):
    db, [lines, *_] = traces
    command = [sys.executable, "-m", "cidx", "symbolize", "--db", db, "--format", "json"]
    log = "\r\n".join(lines).encode(encoding)
    output = subprocess.run(
        command, input=log, env=make_cidx_environment(), capture_output=True, check=True
    ).stdout
    assert [json.loads(line)["symbol"] for line in output.splitlines()[:3]] == ["trace", "outer", "main"]


FRAGMENTS = [
    *[
        '"',
        '":"',
        "{",
        "\\",
        "\\n",
        "\\ud800",
        "#012",
        " ",
        "  ",
        "\t",
        "(",
        ")",
        "[",
        "]",
        "/",
        "!",
        "|",
        ":",
        ",",
    ],
    *[
        "#01 pc 0000 ",
        "#1  ",
        "1# ",
        "1: ",
        "@ ",
        "0x",
        "+0x",
        " + 0x",
        "40001000",
        "f" * 16,
        " in ",
        " - ",
        "a",
    ],
    *["========= ", " at ", " by ", "000]", "+1", ".go:1 ", "PC=", "Backtrace:", "C  ", " Yes ", "ip "],
]


def parse_text(line):
    parser = FrameParser()
    return [entry for message in iter_messages(line) for entry in parser.parse_line(1, message)]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_any_line_parses_to_numbered_frames_of_valid_text(line):
    entries = parse_text(line)
    assert [entry.frame_id for entry in entries] == list(range(len(entries)))
    assert all(entry.frame.text.encode() for entry in entries)


@pytest.mark.parametrize(
    "unit", [*FRAGMENTS, "#1  0x0000000000000001 in ", "@ 0x1 ", "  at 0x1: ", "a+0x1 ", 'a="']
)
def test_long_line_takes_little_time(unit):
    keywords = " 0x [0x +0x + 0x /0x :0x =0x @ 0 # 0x pc 000] ========= ;"
    start = time.process_time()
    parse_text(unit * (19_000 // len(unit)) + keywords)
    assert time.process_time() - start < 1
