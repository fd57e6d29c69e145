"""Which addresses of a log are exact, and what the size of a kernel frame means."""

import csv

import pytest

import cidx
from tests.queries.logs.test_symbolize import capture_log, symbolize_log
from tests.queries.logs.test_symbolize_builds import get_certain_lines, get_hits
from tests.support import (
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_llvm_disassembly,
    run_cidx,
)

FAULT_AFTER_CALL = """
    #include <execinfo.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <unistd.h>
    static void on_fault(int number) {
      void *frames[16];
      backtrace_symbols_fd(frames, backtrace(frames, 16), 1); _exit(0);
    }
    __attribute__((noipa)) char *find_slot(const char *name) { return 0; }
    __attribute__((noipa)) void fill_slot(void) {
      char *slot = FIND("CIDX_UNSET"); // CALL
      *slot = 42; // STORE
    }
    int main(void) { signal(SIGSEGV, on_fault); fill_slot(); return 0; }
    """
DRIVER = """
    void (*volatile prepare)(void);
    void drv_poll(void) {
      prepare();
      __asm__ volatile("nop");
      prepare();
    }
    """
CALL, INTERRUPTED = ("drv_poll", 3), ("drv_poll", 4)


def find_nop(path):
    code = read_llvm_disassembly(path, within=get_symbol_range(path, "drv_poll"))
    return next(line.address for line in code if line.mnemonic == "nop")


def test_call_of_a_local_function_shows_that_an_unindexed_frame_is_a_trampoline(work):
    source = work.write("crash.c", FAULT_AFTER_CALL)
    path = work.run_gcc("-g", "-O2", "-DFIND=find_slot", source)
    assert get_certain_lines(build_test_index(path).db, capture_log(path))[1] == (
        "fill_slot",
        find_marker_line(source, "STORE"),
    )


def test_call_into_libc_below_an_unindexed_frame_is_doubtful(work):
    source = work.write("crash.c", FAULT_AFTER_CALL)
    path = work.run_gcc("-g", "-O2", "-DFIND=getenv", source)
    handler, interrupted, main = get_hits(build_test_index(path).db, capture_log(path))
    assert (handler.doubtful, main.doubtful) == (None, None)
    assert f"crash.c:{find_marker_line(source, 'STORE')}" in interrupted.doubtful


@pytest.fixture(scope="module")
def arm64_program(module_work):
    source = module_work.write("drv.c", DRIVER)
    return module_work.cross_compile("aarch64-linux-gnu", "-g", "-O1", "-Wl,-e,drv_poll", source, out="prog")


@pytest.mark.parametrize(
    "log",
    [
        "linux-vdso.so.1(__kernel_rt_sigreturn+0x0)[0xffff9a5a17dc]\nprog[{address:#x}]",
        "other(+0x10)[0x5010]\nlinux-vdso.so.1(+0x7dc)[0xffff9a5a17dc]\nprog[{address:#x}]",
        " #2 0x0000ffff9a5a17dc __restore_rt sigaction.c:0:0\n #3 {address:#018x} (prog+{address:#x})",
        "    #2 0xffff9a5a17d8 in __kernel_rt_sigreturn (linux-vdso.so.1+0x7d8)\n    #3 0x55 (prog+{before:#x})",
    ],
)
def test_frame_after_a_trampoline_that_the_log_identifies_is_exact(arm64_program, log):
    address = find_nop(arm64_program)
    log = log.format(address=address, before=address - 4)
    assert get_certain_lines(build_test_index(arm64_program).db, log) == [INTERRUPTED]


@pytest.mark.parametrize(
    ("target", "code"),
    [
        ("aarch64-linux-gnu", "mov x8, #139; svc #0"),
        ("armv7-linux-gnueabi", "mov r7, #173; svc #0"),
        ("riscv64-linux-gnu", "li a7, 139; ecall"),
        ("i386-linux-gnu", "mov $173, %eax; int $0x80"),
        ("x86_64-linux-gnu", "movq $15, %rax; syscall"),
    ],
)
def test_indexed_trampoline_is_recognized_by_its_code(work, target, code):
    program = work.cross_compile(
        target, "-g", "-O1", "-Wl,-e,drv_poll", work.write("drv.c", DRIVER), out="prog"
    )
    library = work.cross_compile(
        target, "-shared", work.write("t.s", f"nop\nentry: {code}"), out="libruntime.so"
    )
    entry = get_symbol_address(library, "entry")
    log = f"libruntime.so(+{entry:#x})[{0x70000000 + entry:#x}]\nprog[{find_nop(program):#x}]"
    assert get_certain_lines(build_test_index(program, library).db, log) == [INTERRUPTED]


def test_llvm_stack_dump_has_return_addresses(arm64_program):
    address = find_nop(arm64_program)
    log = f"""
        Stack dump:
         #0 {address:#018x} drv_poll (prog+{address:#x})
         #0 {address:#010x} (prog+{address:#x})
        ==1==ERROR: AddressSanitizer: SEGV on unknown address
            #0 {address:#010x} (prog+{address:#x})
        """
    assert get_certain_lines(build_test_index(arm64_program).db, log) == [CALL, CALL, INTERRUPTED]


@pytest.fixture(scope="module")
def kernel(module_work):
    """Return the index and the file of a kernel with two functions named show, each followed by padding."""
    template = """
        void drv_poll(void);
        __attribute__((used)) static int show(void) {{
          asm volatile(".fill {}, 1, 0x90"); drv_poll();
          return 1;
        }}
        """
    sources = [module_work.write(f"show{count}.c", template.format(count)) for count in (1, 41)]
    flags = ["-g", "-O2", "-nostdlib", "-static", "-Wl,-e,drv_poll", "-fno-optimize-sibling-calls"]
    path = module_work.run_gcc(*flags, *sources, module_work.write("drv.c", DRIVER), out="vmlinux")
    return build_test_index(path).db, path


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (" {}", CALL),
        (" {} (C)", CALL),
        ("ra    : 80100000 {}", CALL),
        (" {} (P)", INTERRUPTED),
        (" {} (PK)", INTERRUPTED),
        ("epc   : 80100000 {}", INTERRUPTED),
        ("   ERA: 9000000000200000 {}", INTERRUPTED),
        ("WARNING: drv.c:4 at {}, CPU#1: worker/77", INTERRUPTED),
        ("WARNING: CPU: 1 PID: 77 at drv.c:4 {}", INTERRUPTED),
    ],
)
def test_kernel_frame_forms(kernel, template, expected):
    db, path = kernel
    extent = get_symbol_range(path, "drv_poll")
    frame = f"drv_poll+{find_nop(path) - extent.start:#x}/{len(extent):#x}"
    assert get_certain_lines(db, f"[   12.000001] {template.format(frame)}") == [expected]


def test_faulting_address_is_exact_only_within_its_report(kernel):
    db, path = kernel
    extent = get_symbol_range(path, "drv_poll")
    frame = f"drv_poll+{find_nop(path) - extent.start:#x}/{len(extent):#x}"
    log = f"pc : {frame}\nCall trace:\n {frame}\n---[ end trace 0000000000000000 ]---\nCall trace:\n {frame}"
    assert get_certain_lines(db, log) == [INTERRUPTED, INTERRUPTED, CALL]


def test_kernel_size_is_the_distance_to_the_next_symbol(module_work, kernel):
    db, path = kernel
    rows = [line.split() for line in module_work.run("nm", "-nS", path).splitlines()]
    (small, _), (large, large_size) = [
        (int(row[0], 16), int(row[1], 16)) for row in rows if row[-1] == "show"
    ]
    distance = get_symbol_address(path, "drv_poll") - large
    assert large_size < distance
    code = read_llvm_disassembly(path, within=range(large, large + large_size))
    offset = (
        next(code[index + 1].address for index, line in enumerate(code) if line.mnemonic == "call") - large
    )
    [hit] = get_hits(db, f" show+{offset:#x}/{distance:#x}")
    assert (hit.frames[0].file[-8:], hit.frames[0].line, hit.doubtful) == ("show41.c", 3, None)
    assert "another build" in symbolize_log(db, f" show+{offset:#x}/{distance + 16:#x}")[0].location.miss
    operands = [f"show+0x0/{size:#x}" for size in (large - small, distance, large_size, distance + 16)]
    rows = list(
        csv.DictReader(run_cidx("where", "--db", db, "--format", "csv", *operands).stdout.splitlines())
    )
    assert [(row["address"], bool(row["doubtful"]), bool(row["miss"])) for row in rows] == [
        (hex(small), False, False),
        (hex(large), False, False),
        (hex(large), True, False),
        ("", False, True),
    ]


def test_where_marks_a_return_address_that_follows_no_call(kernel):
    arguments = ["where", "--db", kernel[0], "--pc", "return", hex(find_nop(kernel[1]) + 1)]
    assert "(doubtful: the return address follows no call)" in run_cidx(*arguments).stdout
    assert "follows no call" in run_cidx(*arguments, "--format", "json").records[0]["doubtful"]


def test_address_beyond_64_bits_does_not_wrap(arm64_program):
    address = get_symbol_address(arm64_program, "drv_poll")
    with cidx.open(build_test_index(arm64_program).db) as index:
        answers = index.where_many([address, address + 2**64, address - 2**64], load_address=0x200000)
    assert answers[0][0].symbol == "drv_poll"
    assert ["64 bits" in miss.miss for [miss] in answers[1:]] == [True, True]
