"""`cidx symbolize`, on the logs of real programs."""

import os
import random
import re
import subprocess
import sys

import pytest

import cidx
from tests.support import (
    SOURCES,
    build_test_index,
    find_marker_line,
    get_symbol_range,
    make_cidx_environment,
    read_llvm_disassembly,
    require_tools,
    run_cidx,
    summarize_frames,
)

SOURCE = SOURCES / "crashing.c"


def get_position(function, marker, source=SOURCE):
    return function, source.name, find_marker_line(source, marker)


FROM_MAIN = [get_position("main", "CALL_OUTER")]
STORE = [get_position("inlined", "STORE"), get_position("outer", "INLINED")]
TRACED = [
    [get_position("trace", "TRACE")],
    [get_position("inlined", "CALL_TRACE"), get_position("outer", "INLINED")],
    FROM_MAIN,
]


def capture_log(*command, cwd=None, **env):
    """Run `command` and return its output, whatever its exit status."""
    require_tools(str(command[0]))
    environment = os.environ | {"DEBUGINFOD_URLS": ""} | env
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
    return subprocess.run(command, env=environment, cwd=cwd, **options).stdout


def symbolize_log(db, log, notices=None, **options):
    with cidx.open(db, notify=notices.append if notices is not None else None) as index:
        symbolizer = index.symbolizer(**options)
        return symbolizer.feed(log.splitlines()) + symbolizer.finish()


def get_chains(db, log, **options):
    """Return the source frames of each stack frame in `log` that has a line."""
    hits = [
        frame.location
        for frame in symbolize_log(db, log, **options)
        if isinstance(frame.location, cidx.Location)
    ]
    return [summarize_frames(hit.frames) for hit in hits if hit.frames and hit.frames[0].line]


@pytest.fixture(scope="module")
def program(module_work):
    path = module_work.run_gcc("-g", "-O1", SOURCE, out="prog")
    return path, build_test_index(path).db


@pytest.mark.parametrize("flags", [[], ["-rdynamic"], ["-no-pie"], ["-no-pie", "-rdynamic"]])
def test_glibc_backtrace(work, flags):
    path = work.run_gcc("-g", "-O1", *flags, SOURCE)
    assert get_chains(build_test_index(path).db, capture_log(path, "trace")) == TRACED


def test_frame_that_a_signal_interrupted_is_exact_and_no_cause_for_warning(work):
    path, notices = work.run_gcc("-g", "-O1", "-static", SOURCE), []
    actual = get_chains(build_test_index(path).db, capture_log(path, "signal"), notices=notices)
    assert actual == [
        [get_position("trace", "TRACE")],
        [get_position("on_signal", "HANDLER")],
        STORE,
        FROM_MAIN,
    ]
    assert [notice.split()[0] for notice in notices] == ["assuming"]


def test_backtrace_of_another_build_is_warned_of(work, program):
    notices = []
    symbolize_log(
        build_test_index(work.run_gcc("-g", SOURCE, out="prog")).db, capture_log(program[0], "trace"), notices
    )
    assert any("follows no call" in notice for notice in notices)


@pytest.mark.parametrize("flags", [["gcc"], ["gcc", "-no-pie"], ["clang-19", "-shared-libasan"]])
def test_sanitizer_report(work, flags):
    path = work.compile(*flags, "-g", "-O1", "-fsanitize=address", SOURCE)
    runtime = work.run("clang-19", "-print-file-name=libclang_rt.asan-x86_64.so")
    log = capture_log(path, "crash", ASAN_OPTIONS="symbolize=0", LD_LIBRARY_PATH=os.path.dirname(runtime))
    assert get_chains(build_test_index(path).db, log) == [STORE, FROM_MAIN, STORE]  # the last is the summary


def test_build_id_of_another_build_gives_no_answer(program):
    [frame] = symbolize_log(program[1], f"    #0 0x55d0  ({program[0]}+0x1200) (BuildId: 0123456789abcdef)")
    assert "another build" in frame.location.miss


def capture_gdb_log(path, *commands):
    return capture_log(
        "gdb", "-nx", "-batch", *(f"-ex={command}" for command in ("run crash", *commands)), path
    )


@pytest.fixture(scope="module")
def stripped(module_work, program):
    return module_work.run_objcopy(program[0], "--strip-all", out="deployed/prog")


@pytest.fixture(scope="module")
def debug_db(module_work, program):
    """Return an index without instructions, from which no load address can be inferred."""
    return build_test_index(module_work.run_objcopy(program[0], "--only-keep-debug", out="debug/prog")).db


def test_gdb_backtrace_with_a_map_before_it_after_it_or_apart(work, debug_db, stripped):
    log = capture_gdb_log(stripped, "bt", "info proc mappings")
    trace, _, mappings = log.partition("Mapped address spaces")
    assert get_chains(debug_db, log) == [STORE, FROM_MAIN]
    assert get_chains(debug_db, mappings + trace[trace.index("#0") :]) == [STORE, FROM_MAIN]
    assert get_chains(debug_db, trace, maps=work.write("maps", mappings)) == [STORE, FROM_MAIN]
    assert all("--maps" in frame.location.miss for frame in symbolize_log(debug_db, trace))


def test_gdb_backtrace_with_names_needs_no_map(work, program):
    log = capture_gdb_log(work.run_objcopy(program[0], "--strip-debug", out="prog"), "bt")
    assert get_chains(program[1], log) == [STORE, FROM_MAIN]


def test_output_is_streamed_and_a_late_map_is_used(debug_db, stripped):
    log = capture_gdb_log(stripped, "bt", "info proc mappings")
    trace, heading, mappings = log.partition("Mapped address spaces:\n")
    command = [sys.executable, "-m", "cidx", "symbolize", "--db", debug_db]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=make_cidx_environment(), **pipes) as process:
        process.stdin.write(trace + heading)
        process.stdin.flush()
        assert "".join(iter(process.stdout.readline, heading)) == trace
        rest = process.communicate(mappings)[0]
    assert re.search(rf"on line \d+:\n +inlined at .*crashing.c:{find_marker_line(SOURCE, 'STORE')}", rest)


def test_every_byte_passes_through(program):
    generator = random.Random(2)
    fragments = [
        b"\xff\xfe",
        b"\r",
        b"\0",
        b"\r\n",
        b"\n",
        b"prog",
        b"(",
        b")",
        b"+0x12",
        b"[0x1012]",
        b"/0x40",
        b"#1  ",
    ]
    noise = b"".join(generator.choices(fragments, k=5000)).replace(b"prog(", b"other(")
    trace = capture_log(program[0], "trace").replace("\n", "\r\n").encode()
    log = noise + b"\n" + trace + b"no newline"
    command = [sys.executable, "-m", "cidx", "symbolize", "--db", program[1]]
    output = subprocess.run(
        command, input=log, env=make_cidx_environment(), capture_output=True, check=True
    ).stdout
    lines = output.splitlines(keepends=True)
    assert b"".join(line for line in lines if not line.startswith(b" " * 8)) == log
    assert re.search(
        rb"\]\r\n {8}trace at .*crashing.c:%d:\d+\r\n" % find_marker_line(SOURCE, "TRACE"), output
    )


def test_kernel_trace(work):
    source = work.write(
        "driver.c",
        """
        void __attribute__((noreturn)) panic(void);
        void helper(void);
        void poke(int *pointer) {
          helper(); // HELPER
          *pointer = 1; // POKE
        }
        void __attribute__((section(".init.text"))) start(void) {
          panic(); // PANIC
        }
        """,
    )
    module = work.run_gcc("-g", "-O1", "-r", "-Wl,--build-id=0xabcd", source, out="my-driver.ko")
    poke, start = get_symbol_range(module, "poke"), get_symbol_range(module, "start")
    [store] = [
        row.address
        for row in read_llvm_disassembly(module, "-j", ".text")
        if row.operands.startswith("dword ptr")
    ]
    location = f"poke+{store:#x}/{len(poke):#x}"
    log = f"""
        [   12.000001]  {location} [my_driver]
        [   12.000002]  ? {location} [my_driver]
        [   12.000003] RIP: 0010:{location} [my_driver]
        [   12.000004]  start+{len(start):#x}/{len(start):#x} [my_driver abcd]
        [   12.000005]  start+0x1/0x2 [my_driver]
        [   12.000006]  do_one_initcall+0x56/0x220
        """
    db = build_test_index(module).db
    helper, store = [get_position("poke", "HELPER", source)], [get_position("poke", "POKE", source)]
    assert get_chains(db, log) == [helper, helper, store, [get_position("start", "PANIC", source)]]
    frames = symbolize_log(db, log)
    assert [frame.is_reliable for frame in frames[:3]] == [True, False, True]
    assert "another build" in frames[4].location.miss and frames[5].location.miss == "vmlinux is not indexed"


def test_hotspot_crash_log(work):
    source = work.write(
        "native.c",
        """
        static void store(int *pointer) {
          *pointer = 1; // STORE
        }
        void Java_Crash_crash(void) {
          store(0); // CALL
        }
        """,
    )
    library = work.run_gcc("-g", "-shared", "-fPIC", source, out="used/libnative.so")
    same_name_library = work.run_gcc("-g", "-O2", "-shared", "-fPIC", source, out="other/libnative.so")
    java = """
        class Crash {
          static native void crash();
          public static void main(String[] words) { System.load(words[0]); crash(); }
        }
        """
    options = ["-XX:ErrorFile=crash.log", "-XX:-CreateCoredumpOnCrash", "-XX:TieredStopAtLevel=1"]
    capture_log("java", *options, work.write("Crash.java", java), library, cwd=work.directory)
    result = run_cidx(
        "symbolize",
        "--db",
        build_test_index(library, same_name_library).db,
        "--format",
        "json",
        work / "crash.log",
    )
    actual = [
        (record["frames"][0]["function"], record["frames"][0]["line"])
        for record in result.records
        if "frames" in record
    ]
    store, call = (
        ("store", find_marker_line(source, "STORE")),
        ("Java_Crash_crash", find_marker_line(source, "CALL")),
    )
    assert actual == [store, store, call]
