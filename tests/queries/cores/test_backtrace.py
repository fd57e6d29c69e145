"""Stacks from real cores equal those of gdb and eu-stack."""

import csv
import io
import re

import pytest

import cidx
from tests.indexer.formats.go.test_go_function_table import NEWEST_GO
from tests.queries.cores.dumps import (
    AARCH64_GCC,
    AARCH64_ROOT,
    FAULTS,
    OPTIMIZED,
    assert_equal_to_gdb,
    dump_core,
    list_addresses,
    list_lines,
    list_symbols,
    read_elfutils_stacks,
    run_gdb,
)
from tests.support import SOURCES, build_test_index, find_marker_line, run_cidx

THROWING_CXX = """
#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>
template <class T> __attribute__((noinline)) void sort_descending(std::vector<T> &values) {
  std::sort(values.begin(), values.end(), [](T a, T b) { if (a == 17) throw a; return a > b; });
}
int main(int argc, char **) {
  std::vector<int> values;
  for (int i = 0; i < 40 * argc; i++) values.push_back(i);
  std::atomic<bool> has_started{false};
  // The C library has no call-frame information for the instructions after the clone system call.
  std::thread thread([&] {
    do std::this_thread::sleep_for(std::chrono::milliseconds(100)); while (!has_started);
    sort_descending(values);
  });
  has_started = true;
  thread.join();
}
"""
RECURSING_CONTEXT = """
#include <ucontext.h>
int odd(int depth);
int even(int depth) { return depth ? odd(depth - 1) : *(volatile int *)0; }
int odd(int depth) { return even(depth - 1); }
void start(void) { even(60); }
int main(void) {
  static char stack[1 << 16];
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&context, start, 0);
  setcontext(&context);
}
"""
PANICKING_GO = """
package main

func main() { panic("failure") }
"""
ABORTING_RUST = """
#[inline(never)]
fn sum_all(values: &[u32], count: usize) -> u32 { (0..count).map(|index| values[index]).sum() }
fn main() {
    let count = std::env::args().count() + 3;
    std::thread::spawn(move || println!("{}", sum_all(&[1, 2, 3], count))).join().unwrap();
}
"""


def get_line(marker):
    return "faults.c", find_marker_line(FAULTS, marker)


@pytest.mark.parametrize("mode", ["threads", "signals", "vdso", "overflow"])
def test_optimized_c_equals_gdb_and_elfutils(program, index, mode):
    core = dump_core(program, mode)
    backtrace = index.backtrace(core)
    assert list_addresses(backtrace) == read_elfutils_stacks(program, core)
    assert_equal_to_gdb(backtrace, program, core)
    assert {frame.unwound_by for thread in backtrace.threads for frame in thread.frames[1:]} <= {
        "cfi",
        "signal_frame",
    }
    assert not [frame for thread in backtrace.threads for frame in thread.frames if frame.is_unresolved]


def test_optimized_cxx_equals_gdb_and_elfutils(work):
    program = work.run_gxx(*OPTIMIZED, "-static", work.write("throw.cc", THROWING_CXX))
    core = dump_core(program)
    backtrace = build_test_index(program).backtrace(core)
    assert list_addresses(backtrace) == read_elfutils_stacks(program, core)
    assert_equal_to_gdb(backtrace, program, core)
    assert "__cxa_throw" in list_symbols(backtrace.threads[0])


def test_optimized_rust_equals_gdb_and_elfutils(work):
    flags = ["-O", "-g", "-Cpanic=abort", "-Cforce-frame-pointers=no", "-Ctarget-feature=+crt-static"]
    program = work.run_rustc(*flags, work.write("panic.rs", ABORTING_RUST))
    core = dump_core(program)
    backtrace = build_test_index(program).backtrace(core)
    assert list_addresses(backtrace) == read_elfutils_stacks(program, core)
    assert_equal_to_gdb(backtrace, program, core)
    assert ("panic.rs", 2) in [line for frame in backtrace.threads[0].frames for line in list_lines(frame)]


@pytest.mark.parametrize("go", ["go", NEWEST_GO], ids=["system", "newest"])
def test_go_is_matched_by_either_kind_of_build_id(work, go):
    environment = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    work.run(go, "build", "-o", "crash", work.write("crash.go", PANICKING_GO), env=environment)
    core = dump_core(work / "crash", environment={"GOTRACEBACK": "crash"})
    threads = build_test_index(work / "crash").backtrace(core).threads
    [frame] = [frame for thread in threads for frame in thread.frames if ("crash.go", 3) in list_lines(frame)]
    assert (frame.location.symbol, frame.location.doubtful) == ("main.main", None)


def test_signal_and_inlined_calls(index, threads_core):
    backtrace = index.backtrace(threads_core)
    assert backtrace.signal == cidx.CoreSignal(11, "SIGSEGV", "SEGV_MAPERR", 8)
    assert [thread.signal for thread in backtrace.threads] == [backtrace.signal, None, None]
    assert backtrace.pid == backtrace.threads[0].id
    assert list(map(list_lines, backtrace.threads[0].frames[:3])) == [
        [get_line("STORE"), get_line("INLINED_CALL")],
        [get_line("REALIGNED_CALL")],
        [get_line("MAIN_CALL")],
    ]


def test_interrupted_frames_are_looked_up_exactly(program, index):
    [thread] = index.backtrace(dump_core(program, "signals")).threads
    interrupted = [number for number, frame in enumerate(thread.frames) if frame.unwound_by == "signal_frame"]
    assert [
        number + 1 for number, frame in enumerate(thread.frames) if frame.is_signal_trampoline
    ] == interrupted
    assert len(interrupted) == 2 and thread.signal.name == "SIGABRT" and thread.signal.address is None
    assert list_lines(thread.frames[interrupted[0]])[0] == get_line("STORE")


def test_vdso_frame_is_named_from_the_core(program, index):
    frame = index.backtrace(dump_core(program, "vdso")).threads[0].frames[0]
    assert (frame.module.path, frame.module.symbol) == ("[vdso]", "__vdso_clock_getres")


def test_call_through_null_pointer_shows_its_caller(program, index):
    [thread] = index.backtrace(dump_core(program, "null")).threads
    assert (thread.frames[0].runtime_address, thread.frames[0].location.reason) == (0, cidx.Reason.UNMAPPED)
    assert (thread.frames[1].unwound_by, list_lines(thread.frames[1])) == ("leaf", [get_line("NULL_CALL")])
    assert list_symbols(thread)[-1] == "_start" and thread.stopped is None


@pytest.mark.parametrize("step_count", [0, 2])
def test_plt_entry_before_and_after_its_push(work, step_count):
    """One DWARF expression describes all entries. The core is gdb's, which has its notes at the end."""
    program = work.run_gcc(*OPTIMIZED, "-fcf-protection=none", "-Wl,-z,lazy", FAULTS)
    run_gdb(program, "break *'strcmp@plt'", "run", *["stepi"] * step_count, "gcore snapshot")
    [thread] = build_test_index(program).backtrace(work / "snapshot").threads
    assert list_symbols(thread)[:2] == ["strcmp@plt", "main"] and thread.frames[1].unwound_by == "cfi"
    assert thread.frames[2].runtime_address == read_elfutils_stacks(program, work / "snapshot")[thread.id][2]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_debug_frame_from_a_separate_file(work, compiler):
    flags = [*OPTIMIZED, "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-static", "-nostdlib"]
    whole = work.compile(compiler, *flags, "-Wl,--build-id", SOURCES / "freestanding.c", out="whole")
    debug_file = work.run_objcopy(
        whole, "--only-keep-debug", "--compress-debug-sections", out="debug/chain.debug"
    )
    program = work.run_objcopy(whole, "--strip-all", out="chain")
    core = dump_core(program)
    index = build_test_index(program)
    assert "has no call-frame information" in index.backtrace(core).threads[0].stopped
    build_test_index(debug_file, db=index.db)
    assert list_symbols(index.backtrace(core).threads[0])[:4] == ["inner", "middle", "outer", "run"]


@pytest.mark.parametrize(
    ("compiler", "emulator"), [("gcc", ()), (AARCH64_GCC, ("qemu-aarch64",))], ids=["x86-64", "aarch64"]
)
def test_frame_pointers_cover_code_without_call_frame_information(work, compiler, emulator):
    flags = ["-O2", "-fno-omit-frame-pointer", "-static", "-nostdlib", SOURCES / "freestanding.c"]
    bare = work.compile(
        compiler,
        *flags,
        "-c",
        "-DINNER_HALF",
        "-fno-asynchronous-unwind-tables",
        "-fno-unwind-tables",
        out="bare.o",
    )
    program = work.compile(compiler, *flags, "-DOUTER_HALF", bare)
    [thread] = build_test_index(program).backtrace(dump_core(program, emulator=emulator)).threads
    assert list_symbols(thread) == ["inner", "middle", "outer", "run", "_start"]
    assert [frame.unwound_by for frame in thread.frames[2:]] == ["frame_pointer", "cfi", "cfi"]
    assert thread.frames[2].location.doubtful and thread.stopped is None


def test_aarch64_with_signed_return_addresses(work):
    """QEMU's core has neither a list of files nor their build ids."""
    emulator = ("qemu-aarch64", "-L", AARCH64_ROOT, "-cpu")
    program = work.compile(
        AARCH64_GCC, *OPTIMIZED, "-no-pie", FAULTS, out="faults"
    )  # gdb cannot relocate a PIE in such a core
    signed = work.compile(AARCH64_GCC, *OPTIMIZED, "-mbranch-protection=pac-ret", FAULTS, out="signed")
    index = build_test_index(program, signed, f"{AARCH64_ROOT}/lib/libc.so.6")
    for mode in ("threads", "signals"):
        core = dump_core(
            program, mode, emulator=(*emulator, "cortex-a72")
        )  # gdb 13 hangs on SVE signal frames
        backtrace = index.backtrace(core)
        assert_equal_to_gdb(backtrace, program, core, "gdb-multiarch")
        assert "no build id" in backtrace.threads[0].frames[0].location.doubtful
        signed_core = dump_core(signed, mode, emulator=(*emulator, "max,pauth-impdef=on"))
        [thread, *_], memory = index.backtrace(signed_core).threads, signed_core.read_bytes()
        assert any(frame.runtime_address.to_bytes(8, "little") not in memory for frame in thread.frames)
        assert list(map(list_lines, thread.frames)) == list(map(list_lines, backtrace.threads[0].frames))


def test_command_prints_every_format(index, threads_core):
    text = run_cidx("backtrace", threads_core, "-C", "0", "--db", index.db)
    assert (text.status, text.stderr) == (0, "")
    assert re.match(
        r"process \d+ \(.*\): SIGSEGV \(SEGV_MAPERR at 0x8\)\n\nthread \d+, SIGSEGV\n", text.stdout
    )
    assert "inlined into write_invalid at" in text.stdout and "*invalid_pointer = value;" in text.stdout

    worker = index.backtrace(threads_core).threads[1]
    options = ["--thread", worker.id, "--db", index.db, "--format"]
    records = run_cidx("backtrace", threads_core, *options, "json").records
    assert [
        (record["thread"], record["frame"], int(record["runtime_address"], 16)) for record in records
    ] == [(worker.id, number, frame.runtime_address) for number, frame in enumerate(worker.frames)]
    assert records[1].keys() >= {"unwound_by", *cidx.Location._fields}
    rows = list(csv.DictReader(io.StringIO(run_cidx("backtrace", threads_core, *options, "csv").stdout)))
    assert len(rows) == len(records) and ("run_worker", "cfi") in [
        (row["function"], row["unwound_by"]) for row in rows
    ]


def test_recursion_is_collapsed_in_text(program, index):
    output = run_cidx("backtrace", dump_core(program, "overflow"), "--db", index.db).stdout
    assert re.search(r"#2 to #\d{4} repeat #1\n", output) and output.count("\n") < 30


def test_mutual_recursion_in_a_context_of_its_own(work):
    program = work.run_gcc("-static", work.write("context.c", RECURSING_CONTEXT))
    result = run_cidx("backtrace", dump_core(program), "--db", build_test_index(program).db)
    assert "\n  #3 to #60 repeat #1 to #2\n  #61 " in result.stdout and "__start_context" in result.stdout
    assert result.status == 0, result.stdout


def test_unknown_thread_is_an_error(index, threads_core):
    with pytest.raises(cidx.BadRequest, match=r"has no thread 0; its thread ids are \d+, \d+, \d+$"):
        index.backtrace(threads_core, thread=0)
