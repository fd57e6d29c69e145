"""Atom sequences, ELF objects, and the command."""

import csv
import json
import re
import select
import subprocess
import sys

import pytest

from cidx import BadRequest, Miss, Reason
from tests.support import (
    build_test_index,
    find_marker_line,
    get_symbol_address,
    make_cidx_environment,
    run_cidx,
)

BASE = 0x8000
CALLS = "bl 1f; blr x1; 2: b.ne 2b; ret; 1: cbz x0, 3f; bl 1b; 3: ret"
PROGRAM = """
    __attribute__((noinline)) int leaf(int n) { return n * 3; } // LEAF
    int _start(int n) { return leaf(n) + 1; } // CALLER
"""


@pytest.fixture
def db(assemble_flat, add_image):
    return add_image(assemble_flat("aarch64", CALLS), BASE, "a64")


def get_start_offsets(records):
    return [record.query if isinstance(record, Miss) else record.start - BASE for record in records]


def test_return_stack_unwinds_nested_calls(db, open_index):
    path = open_index(db).follower().path(BASE, "ENEEEE", return_stack=True)
    assert get_start_offsets(path) == [0, 16, 20, 16, 24, 24]
    assert [(record.next - BASE, record.next_from) for record in path[-2:]] == [
        (24, "return_stack"),
        (4, "return_stack"),
    ]


def test_atoms_are_not_followed_until_the_trace_gives_an_address(db, open_index):
    path = open_index(db).follower().path(BASE, "eee NN, 0x8008 N")
    assert get_start_offsets(path) == [0, 16, 24, "atoms 4-5", 8]
    assert "where 0x8018 goes" in path[3].miss and "return stack" in path[3].miss


def test_indirect_call_never_pops_the_return_stack(db, open_index):
    follower = open_index(db).follower()
    assert get_start_offsets(follower.path(BASE, ["E", BASE + 4, "EE"], return_stack=True)) == [
        0,
        4,
        "atom 3",
    ]


def test_return_whose_address_is_given_still_pops_the_stack(db, open_index):
    path = open_index(db).follower().path(BASE, "ENEEE 0x8018 E", return_stack=True)
    assert [(record.next - BASE, record.next_from) for record in path[-2:]] == [
        (24, "trace"),
        (4, "return_stack"),
    ]


def test_traced_address_that_contradicts_a_branch(db, open_index):
    follower = open_index(db).follower()
    assert "branches to 0x8010, and the trace to 0x8008" in follower.path(BASE, "E 0x8008")[0].contradiction
    assert follower.path(BASE, "E 0x8010")[0].contradiction is None


def test_path_outside_the_images(db, open_index):
    _, outside, miss = open_index(db).follower().path(BASE + 4, "E 0x100 EN")
    assert (outside.kind, outside.address) == ("no_access", 0x100)
    assert miss == Miss("atoms 2-3", "not followed: no image contains the code at 0x100", Reason.OUT_OF_RANGE)


def test_long_path_shares_its_records(db, open_index):
    path = open_index(db).follower().path(BASE + 8, "E" * 100_000)
    assert len(path) == 100_000 and len(set(map(id, path))) == 1


@pytest.mark.parametrize("atoms", ["EET", "E 8000", "E 0xZ", "E 0x8000:z80", "E0x8000", ["E", -4]])
def test_malformed_atoms_are_rejected(db, open_index, atoms):
    with pytest.raises(BadRequest):
        open_index(db).follower().path(BASE, atoms)


@pytest.mark.parametrize("target", ["aarch64", "armv7a", "thumbv7a", "thumbv7m", "x86_64", "i386", "riscv64"])
@pytest.mark.parametrize("linking", [[], ["-c", "-ffunction-sections"]], ids=["linked", "relocatable"])
def test_path_through_a_compiled_call_has_functions_and_lines(work, open_index, target, linking):
    source = work.write("a.c", PROGRAM)
    system = "none-eabi" if "v7" in target else "linux"
    program = work.cross_compile(f"{target}-{system}", "-O1", "-g", "-fno-pic", *linking, source)
    follower = open_index(build_test_index(program).db).follower()
    path = follower.locate(follower.path("_start", "EEE", return_stack=True))
    caller, leaf = ("_start", find_marker_line(source, "CALLER")), ("leaf", find_marker_line(source, "LEAF"))
    assert [(record.function, record.last_line) for record in path] == [caller, leaf, caller]
    assert path[2].start == path[0].end and path[0].object == str(program)


def test_call_to_an_undefined_symbol_has_no_next_address(work, open_index):
    unit = work.assemble("aarch64", work.write("a.s", "go: bl elsewhere"))
    actual = open_index(build_test_index(unit).db).follower().follow("go")
    assert (actual.type, actual.next) == ("branch", None)


def test_mapping_symbols_and_the_thumb_bit_give_the_instruction_set(work, open_index):
    program = work.run_lld(work.assemble("armv7a", work.copy("arm_modes.s")), "-e", "in_arm")
    follower = open_index(build_test_index(program).db).follower()
    arm, thumb = get_symbol_address(program, "in_arm"), get_symbol_address(program, "in_thumb") & ~1
    actual = [follower.follow(start) for start in (arm, thumb, thumb + 1)]
    assert [(record.start, record.isa, record.count) for record in actual] == [
        (arm, "a32", 2),
        *[(thumb, "t32", 4)] * 2,
    ]
    assert [record.isa for record in follower.path(arm, ["E", thumb, "EE", arm, "E"])] == [
        "a32",
        "t32",
        "t32",
        "a32",
    ]
    with pytest.raises(BadRequest, match="not x86-64"):
        follower.follow(arm, "x86-64")


def test_load_address(work):
    library = work.cross_compile(
        "aarch64-linux", "-O1", "-shared", "-Wl,-Bsymbolic", work.write("a.c", PROGRAM)
    )
    base, db = 0xFFFF_8000_0000_0000, build_test_index(library).db
    result = run_cidx(
        "follow", "_start", "--atoms=EE", f"--load-address={base:#x}", "--format=json", "--db", db
    )
    assert [(record["start"], record["function"]) for record in result.records] == [
        (hex(base + get_symbol_address(library, name)), name) for name in ("_start", "leaf")
    ]


def test_text_shows_the_path_a_wrong_image_and_unfollowed_atoms(db):
    result = run_cidx("follow", "8000", "--isa", "a64", "--atoms", "NEE", "--db", db)
    assert [" ".join(line.split()) for line in result.stdout.splitlines()] == [
        "0x8000..0x8004 a64 1 N branch link -> 0x8004",
        "atom N on the unconditional instruction at 0x8000: likely a wrong image",
        "0x8004..0x8008 a64 1 E indirect link -> ?",
    ]
    assert result.status == 1 and "atom 3: not followed" in result.stderr


def test_atoms_from_standard_input_as_csv(db):
    result = run_cidx(
        "follow", "0x8008", "--atoms", "-", "--format=csv", "--db", db, stdin="\ufeffEE\r\n\r\nN\r\n"
    )
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(record["count"], record["next"]) for record in rows] == [
        ("1", "0x8008"),
        ("1", "0x8008"),
        ("1", "0x800c"),
    ]


def test_malformed_request_names_its_line_and_stops_nothing(db):
    valid_request = '{"start": "0x8000", "isa": "a64", "atom": "E", "end": null}'
    invalid_requests = {
        "{": "not JSON",
        "[" * 100_000: "not JSON",
        "[1]": "a JSON object",
        '{"atom": "E"}': 'no "start"',
        '{"start": "0x8000"}': 'no "atom"',
        '{"start": true, "atom": "E"}': '"start" must be an address',
        '{"start": "0x8000", "count": 1.5}': '"count" must be an integer',
        '{"start": "0x10000000000000000", "atom": "E"}': "64 bits",
        '{"start": "\\ud800", "atom": "E"}': "must be an address",
    }
    result = run_cidx(
        "follow", "-", "--db", db, stdin="\n".join([valid_request, "", *invalid_requests, valid_request])
    )
    first, *errors, last = result.records
    assert result.status == 1 and first == last and first["next"] == "0x8010"
    for line_number, (error, message) in enumerate(zip(errors, invalid_requests.values(), strict=True), 3):
        assert error["query"] == f"line {line_number}" and message in error["miss"]


@pytest.mark.parametrize("format", ["json", "csv", "text"])
def test_repeated_request_is_answered_each_time_and_a_repeated_error_names_each_line(db, format):
    taken, not_taken = (f'{{"start": "0x8000", "isa": "a64", "atom": "{atom}"}}' for atom in "EN")
    requests = "\n".join([taken, "{", not_taken, taken, "{", taken])
    result = run_cidx("follow", "-", "--format", format, "--db", db, stdin=requests)
    assert re.findall(r"(?m)0x8000.*\b([EN])\b", result.stdout) == ["E", "N", "E", "E"]
    assert re.findall(r"line \d+", result.stdout + result.stderr) == ["line 2", "line 5"]


def test_request_chooses_its_own_mode(db):
    requests = (
        '{"start": "8000", "count": 2.0}\n{"start": "8000", "end": "800c"}\n{"start": "8000", "atom": "e"}'
    )
    result = run_cidx("follow", "-", "--single", "--db", db, stdin=requests)
    assert [(record["count"], record["ended_by"]) for record in result.records] == [
        (2, "count"),
        (3, "end"),
        (1, "single"),
    ]


@pytest.mark.parametrize(
    "options", [["-", "--atoms=E"], ["8000", "--atoms="], ["8000", "--atoms=EE", "--count=2"]]
)
def test_conflicting_options_are_rejected(db, options):
    result = run_cidx("follow", *options, "--db", db)
    assert (result.status, result.stdout) == (2, "") and "atom" in result.stderr


def test_unknown_key_is_reported_once(db):
    result = run_cidx("follow", "-", "--db", db, stdin='{"start": 32768, "atom": "E", "singel": true}\n' * 2)
    assert (result.status, len(result.records), result.stderr.count('"singel"')) == (0, 2, 1)


def test_each_request_is_answered_as_it_arrives(db):
    command = [sys.executable, "-m", "cidx", "follow", "-", "--db", db]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=make_cidx_environment(), text=True, **pipes) as process:
        for start in ("0x8000", "0x8008"):
            print(json.dumps({"start": start, "atom": "E"}), file=process.stdin, flush=True)
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["start"] == start
