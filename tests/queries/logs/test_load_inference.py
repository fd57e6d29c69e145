"""Inferring load addresses from traces that have only run-time addresses."""

import random
import re

import pytest

import cidx
from tests.queries.logs.test_symbolize import capture_log, symbolize_log
from tests.queries.logs.test_symbolize_builds import (
    ORIGINAL,
    ORIGINAL_LINES,
    SHIFTED,
    SHIFTED_LINES,
    compile_app,
    get_certain_lines,
    get_hits,
    index_builds,
)
from tests.support import build_test_index, get_symbol_range, read_llvm_disassembly

PROGRAM_BIAS, LIBRARY_BIAS = 0x5612_3456_7000, 0x7F12_3456_7000
# Each of two pages has the same code at the same offsets.
TWO_COPIES = "".join(
    f"""
    __attribute__((aligned(4096), visibility("hidden"))) void inner{number}(void (*call)(void)) {{ call(); }}
    void outer{number}(void (*call)(void)) {{ inner{number}(call); }}
    """
    for number in (1, 2)
)


def format_trace(addresses, names=()):
    names = [*names, *["<unknown>"] * len(addresses)]
    return "".join(
        f"{number:4}: {address:#18x} - {names[number]}\n" for number, address in enumerate(addresses)
    )


def remove_modules(glibc_log):
    return format_trace([int(address, 16) for address in re.findall(r"\[(0x\w+)\]", glibc_log)])


def find_return_addresses(path, function=None):
    code = read_llvm_disassembly(path, within=function and get_symbol_range(path, function))
    return [code[index + 1].address for index, line in enumerate(code[:-1]) if line.mnemonic == "call"]


@pytest.mark.parametrize("flags", [[], ["-static-pie"]])
def test_each_trace_gets_its_own_build_and_load_address(work, flags):
    db, logs = index_builds(work, [ORIGINAL, SHIFTED], *flags)
    lines = get_certain_lines(db, "".join(map(remove_modules, logs)))
    assert lines == ORIGINAL_LINES + SHIFTED_LINES


def test_repeated_crash_has_the_load_address_of_each_run(work):
    path = compile_app(work, ORIGINAL)
    addresses = [find_return_addresses(path, function)[0] for function in ("parse", "main", "_start")]
    traces = [[address + PROGRAM_BIAS + (run << 20) for address in addresses] for run in range(3)]
    traces[2][0] += 0x10000  # the same page offsets, but no longer one load
    hits = get_hits(build_test_index(path).db, "".join(map(format_trace, traces)))
    assert [hit.runtime_address for hit in hits[:4]] == traces[0][:2] + traces[1][:2]
    assert [hit.symbol for hit in hits[:4]] == ["parse", "main"] * 2
    assert "parse" not in [hit.symbol for hit in hits[4:]]


def test_trace_of_another_build_has_no_answer(work):
    log = remove_modules(capture_log(compile_app(work, SHIFTED)))
    frames = symbolize_log(build_test_index(compile_app(work, ORIGINAL)).db, log)
    assert {frame.location.reason for frame in frames} == {"no_memory_map"}


def test_program_and_library_are_located_separately(work):
    report = ORIGINAL.partition("int render")[0]
    library = compile_app(work, report, "-shared", "-fPIC", out="libapp.so")
    source = work.write("main.c", "int parse(void);\nint main(void) { return parse(); }")
    program = work.run_gcc("-g", source, library)
    log = remove_modules(capture_log(program))
    assert get_certain_lines(build_test_index(program, library).db, log) == [*ORIGINAL_LINES[:2], ("main", 2)]


def test_frames_decide_among_programs_that_are_not_position_independent(work):
    programs = [
        compile_app(work, source, "-no-pie", out=name) for source, name in ((ORIGINAL, "a"), (SHIFTED, "b"))
    ]
    db = build_test_index(*programs).db
    for program in programs:
        assert {hit.object for hit in get_hits(db, remove_modules(capture_log(program)))} == {str(program)}


@pytest.fixture(scope="module")
def two_copies(module_work):
    """Return an index, and a trace through the second copy."""
    path = module_work.run_gcc(
        "-g", "-shared", "-fPIC", module_work.write("two.c", TWO_COPIES), out="libtwo.so"
    )
    addresses = [find_return_addresses(path, function)[0] + LIBRARY_BIAS for function in ("inner2", "outer2")]
    return build_test_index(path).db, addresses


def test_several_fitting_load_addresses_are_doubtful_until_a_name_decides(two_copies):
    db, addresses = two_copies
    hits = get_hits(db, format_trace(addresses))
    assert len(hits) == 2
    for hit in hits:
        assert f"{LIBRARY_BIAS:#x}" in hit.doubtful and f"{LIBRARY_BIAS + 0x1000:#x}" in hit.doubtful
    lines = get_certain_lines(db, format_trace(addresses, ["<unknown>", "outer2"]))
    assert [function for function, _ in lines] == ["inner2", "outer2"]
    assert get_hits(db, format_trace(addresses, ["inner1", "outer2"])) == []


def test_load_address_of_one_trace_serves_a_shorter_one(two_copies):
    db, addresses = two_copies
    short_trace = format_trace(addresses[:1])
    assert get_hits(db, short_trace) == []
    lines = get_certain_lines(db, short_trace + format_trace(addresses, ["inner2"]) + short_trace)
    assert [function for function, _ in lines] == ["inner2", "inner2", "outer2", "inner2"]
    assert (
        len(get_hits(db, f"{format_trace(addresses, ['inner2'])}Starting program: other\n{short_trace}")) == 2
    )


def test_single_frame_in_the_only_program_is_doubtful(work):
    path = compile_app(work, ORIGINAL)
    log = format_trace([find_return_addresses(path, "parse")[0] + PROGRAM_BIAS])
    [hit] = get_hits(build_test_index(path).db, log)
    assert hit.symbol == "parse" and "too few frames" in hit.doubtful


def test_lines_that_arrive_one_at_a_time_wait_for_enough_evidence(work):
    path = compile_app(work, ORIGINAL)
    lines = remove_modules(capture_log(path)).splitlines()
    with cidx.open(build_test_index(path).db) as index:
        symbolizer = index.symbolizer()
        batches = [symbolizer.feed([line]) for line in lines] + [symbolizer.finish()]
    assert [[frame.line_number for frame in batch] for batch in batches] == [
        [],
        [1, 2],
        [3],
        [],
        [],
        [6],
        [4, 5],
    ]
    hits = [frame.location for batch in batches[:3] for frame in batch]
    assert [(hit.symbol, hit.frames[0].line, hit.doubtful) for hit in hits] == [
        (*line, None) for line in ORIGINAL_LINES
    ]


def test_random_traces_are_located_in_their_own_library_and_never_in_another(work):
    indexed, other = (
        work.run("gcc", f"-print-file-name={name}").strip() for name in ("libgomp.so.1", "libgcc_s.so.1")
    )
    generator = random.Random(3)
    db = build_test_index(indexed).db
    for path, lengths in ((indexed, [5, 9]), (other, [1, 2, 3, 5])):
        returns = find_return_addresses(path)
        traces = [generator.sample(returns, length) for length in lengths * 10]
        log = "".join(
            format_trace([address + LIBRARY_BIAS + (number << 24) for address in trace])
            for number, trace in enumerate(traces)
        )
        hits = [
            frame.location for frame in symbolize_log(db, log) if isinstance(frame.location, cidx.Location)
        ]
        expected = [address for trace in traces for address in trace] if path == indexed else []
        assert [hit.raw_address for hit in hits if not hit.doubtful] == expected
