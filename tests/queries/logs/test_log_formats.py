"""Log formats whose producers do not run in a test, written as their sources print them."""

from typing import NamedTuple

import pytest

from tests.indexer.formats.gpu.gpu_tools import compile_cuda
from tests.queries.logs.test_symbolize import symbolize_log
from tests.queries.logs.test_symbolize_builds import get_certain_lines, get_hits
from tests.support import build_test_index, get_symbol_range, read_llvm_disassembly, run_cidx
from tests.support.debuginfod import read_build_id

# The faulting instruction directly follows a call, so its line differs as an exact and as a return address.
SOURCE = """
    static __attribute__((noinline)) void prepare(void) { __asm__ volatile(""); }
    __attribute__((noinline)) void fail(void) {
      prepare();
      __asm__ volatile("nop");
      prepare();
    }
    void handle(void) {
      fail();
      __asm__ volatile("nop");
    }
    """
PREPARE, FAULT, CALL, AFTER_CALL = ("fail", 3), ("fail", 4), ("handle", 8), ("handle", 9)
BIAS = 0x7F12_3456_0000


class Program(NamedTuple):
    path: object
    db: object
    fault: int
    return_address: int  # the return address in handle

    def format_log(self, template, bias=BIAS, **values):
        """In `template`, `ra_N` is the return address minus N, and the suffix `_pc` adds `bias`."""
        offsets = {
            "fault": self.fault,
            "ra": self.return_address,
            "ra_1": self.return_address - 1,
            "ra_4": self.return_address - 4,
        }
        addresses = {f"{name}_pc": offset + bias for name, offset in offsets.items()}
        return template.format(**offsets, **addresses, **values)


def build_program(work, target, *flags, out):
    source = work.write("app.c", SOURCE)
    path = work.cross_compile(target, "-g", "-O1", "-Wl,--build-id,-Bsymbolic", *flags, source, out=out)
    fault, return_address = (
        next(
            line.address
            for line in read_llvm_disassembly(path, within=get_symbol_range(path, function))
            if line.mnemonic == "nop"
        )
        for function in ("fail", "handle")
    )
    return Program(path, build_test_index(path).db, fault, return_address)


@pytest.fixture(scope="module")
def library(module_work):
    return build_program(module_work, "x86_64-linux-gnu", "-shared", "-fPIC", out="x86/libapp.so")


@pytest.fixture(scope="module")
def arm64_library(module_work):
    return build_program(module_work, "aarch64-linux-gnu", "-shared", "-fPIC", out="arm64/libapp.so")


@pytest.fixture(scope="module")
def fixed_program(module_work):
    return build_program(module_work, "x86_64-linux-gnu", "-Wl,-e,handle", out="app")


@pytest.mark.parametrize(
    "template",
    [
        "#0  {fault_pc:#018x} fail (libapp.so + {fault:#x})\n#1  {ra_pc:#018x} n/a (libapp.so + {ra:#x})",
        "#00 pc {fault:016x}  /lib/libapp.so (fail+6)\n#01 pc {ra_1:016x}  /data/base.apk!libapp.so (offset 0x8000)",
        "#00 pc {fault:016x}  /data/my app (1)/libapp.so\n#01 pc {ra_1:016x}  /lib/libapp.so (deleted)",
        " 0  libapp.so + {fault:#x}\n    Found by: given as instruction pointer in context\n 1  libapp.so + {ra:#x}",
        " 0  libapp.so + {fault:#x}\n 1  libapp.so + {ra_1:#x}",
        "0|0|libapp.so||||{fault:#x}\n0|1|libapp.so||||{ra:#x}",
        "PC: @ {fault_pc:#18x}  (unknown)  fail\n    @ {ra_pc:#18x}         32  handle",
        "PC: @ {fault_pc:#18x} fail\n*** SIGSEGV (@0x0) received; stack trace: ***\n    @ {ra_pc:#18x} handle",
        "==7==    at 0x{fault_pc:X}: ??? (in /lib/libapp.so)\n==7==    by 0x{ra_1_pc:X}: ??? (in /lib/libapp.so)",
        "#0  {fault_pc:#x} in fail\n\tat app.c:4\n#1  {ra_1_pc:#x} in handle",
    ],
)
def test_first_frame_is_exact_and_the_next_is_a_call(library, template):
    assert get_certain_lines(library.db, library.format_log(template)) == [FAULT, CALL]


@pytest.mark.parametrize(
    "template",
    [
        "    @ {fault_pc:016x} fail\n                       app.c:3\n    @ {ra_pc:016x} handle",
        "    @ {prepare_pc:016x} fail\n    @ {ra_1_pc:016x} (unknown)",
        "    @ {fault_pc:#18x} (/lib/libapp.so+0x1)\n    @ {ra_pc:#18x} (/lib/libapp.so+0x2)",
        " 1: (fail()+0x6) [{fault_pc:#x}]\n 2: (()+0x1) [{ra_pc:#x}]",
        "/lib/libapp.so(fail(void*)+0x6) [{fault_pc:#x}]\n/lib/libapp.so(handle+{handle_offset:#x}) [{ra_pc:#x}]",
        " 0# 0x{fault:016X} in /lib/libapp.so\n 1# 0x{ra:016X} in /lib/libapp.so",
        "========= Host Frame: fail [{fault:#x}] in libapp.so\n========= Host Frame:  [{ra_1:#x}] in libapp.so",
        "========= Host Frame:fail [{fault:#x}]\n=========    in /lib/libapp.so\n#1 libapp.so+{ra:#x}",
    ],
)
def test_frames_that_are_all_calls(library, template):
    handle_offset = library.return_address - get_symbol_range(library.path, "handle").start
    log = library.format_log(template, prepare_pc=BIAS + library.fault - 1, handle_offset=handle_offset)
    assert get_certain_lines(library.db, log) == [PREPARE, CALL]


@pytest.mark.parametrize(
    "template",
    [
        "#00 pc {fault:016x}  /lib/libapp.so (BuildId: {id})\n#01 pc {ra_4:016x}  /lib/other.so (BuildId: {id})",
        " 0  libapp.so + {fault:#x}\n 1  libapp.so + {ra_4:#x}",
        "#0  {fault_pc:#018x} in ?? () from libapp.so\n#1  {ra_pc:#018x} [PAC] in ?? () from libapp.so",
        "#0  {fault_pc:#018x} in ?? () from libapp.so\n#1  {signed:#018x} in ?? () from libapp.so",
    ],
)
def test_arm64_frames(arm64_library, template):
    signed = 0x54 << 48 | BIAS + arm64_library.return_address
    log = arm64_library.format_log(template, id=read_build_id(arm64_library.path), signed=signed)
    assert get_certain_lines(arm64_library.db, log) == [FAULT, CALL]


def test_android_frame_without_a_build_id_is_checked_by_its_name_and_call(arm64_library):
    db, frame = arm64_library.db, f"#02 pc {arm64_library.fault:016x}  /lib/libapp.so"
    assert (
        symbolize_log(db, f"{frame} (offset 0x1000) (handle(int)+8)")[0].location.reason == "build_mismatch"
    )
    assert "follows no call" in get_hits(db, f"{frame} (fail+8)")[0].doubtful
    trampoline = "#01 pc 00000000000008a0  [vdso] (__kernel_rt_sigreturn+0)"
    assert get_certain_lines(db, f"{trampoline}\n{frame} (fail+8)") == [FAULT]


def test_breakpad_frame_between_two_arm64_calls_is_doubtful(work):
    source = work.write("two.c", "void f(void) {}\nvoid g(void) {\n  f();\n  f();\n}")
    path = work.cross_compile("aarch64-linux-gnu", "-g", "-shared", source, out="libtwo.so")
    second_call = [line.address for line in read_llvm_disassembly(path) if line.mnemonic == "bl"][1]
    [hit] = get_hits(build_test_index(path).db, f" 1  libtwo.so + {second_call:#x}")
    assert hit.frames[0].line == 3 and "two.c:4" in hit.doubtful


def test_map_decides_the_width_of_a_signed_address(arm64_library):
    bias = 0x7B_1234_0000  # in 39 bits
    start = bias + arm64_library.return_address & ~0xFFF
    signed = 0x54AB << 40 | bias + arm64_library.return_address
    log = f"#1  {signed:#018x} in ?? ()\n{start:x}-{start + 0x1000:x} r-xp 00000000 08:01 7 /lib/libapp.so"
    assert get_certain_lines(arm64_library.db, log) == [CALL]


def test_breakpad_offset_from_a_function(library):
    offset = library.return_address - get_symbol_range(library.path, "handle").start
    assert get_certain_lines(library.db, f" 1  libapp.so!handle + {offset:#x}") == [CALL]
    assert symbolize_log(library.db, " 1  libapp.so!handle [app.c : 8 + 0x5]") == []


def test_systemd_offset_counts_from_the_lowest_mapping_and_its_build_id_is_used(fixed_program):
    return_address, heading = fixed_program.return_address, "Process 7 (app) of user 1000 dumped core."
    frame = f"#1  {return_address:#018x} n/a (app + {return_address - 0x200000:#x})"
    module = f"Module app with build-id {read_build_id(fixed_program.path)}"
    log = "\n".join([heading, "Module app with build-id 0f3c", frame, heading, module, frame, heading, frame])
    other_build, *hits = [frame.location for frame in symbolize_log(fixed_program.db, log)]
    assert other_build.reason == "not_indexed"
    assert [(hit.frames[0].function, hit.frames[0].line) for hit in hits] == [CALL, CALL]


@pytest.mark.parametrize(
    "template",
    [
        "app[7]: segfault at 8 ip {pc:016x} sp 00007ffc10002000 error 4 in {name}[{start:x}+1000]",
        "[ 9.5] app[7]: segfault at 8 ip {pc:016x} sp 00007ffc10002000 error 4 in {name}[{offset:x},{start:x}+1000]"
        " likely on CPU 1 (core 1, socket 0)",
        "traps: app[7] general protection fault ip:{pc:x} sp:7ffc10002000 error:0 in {name}[{offset:x},{start:x}+1000]",
        "traps: app[7] trap int3 ip:{next_pc:x} sp:7ffc10002000 error:0 in {name}[{start:x}+1000]",
        "app[7]: segfault (11) at 0 nip {pc:x} lr 10000000 code 1 in {name}[{start:x}+1000]",
        "app[7]: unhandled exception: DABT (lower EL), level 3 translation fault in {name}[{offset:x},{start:x}+1000]",
    ],
)
def test_kernel_report_of_a_user_fault(library, fixed_program, template):
    for program, bias in ((library, BIAS), (fixed_program, 0)):
        pc = program.fault + bias
        # lld gives the code the file offsets of the first page, and the addresses of the second.
        values = {"pc": pc, "next_pc": pc + 1, "start": pc & ~0xFFF, "offset": pc & 0xFFF}
        assert get_certain_lines(program.db, template.format(name=program.path.name, **values)) == [FAULT]


@pytest.mark.parametrize("offset", ["", "1400,"])
def test_user_fault_in_a_mapping_of_another_size_has_no_answer(library, offset):
    log = f"app[7]: segfault at 8 ip {BIAS + 0x400:x} sp 10 error 4 in libapp.so[{offset}{BIAS:x}+9000]"
    [frame] = symbolize_log(library.db, log)
    assert frame.location.reason == "build_mismatch"


def test_esp_idf_panic(work):
    flags = ["-march=rv32imc", "-Wl,-Ttext=0x42000000,-e,handle"]
    firmware = build_program(work, "riscv32-none-elf", *flags, out="app.elf")
    log = firmware.format_log(
        "MEPC    : {fault:#x}  RA      : {ra:#x}  SP      : 0x3fc90000\n\n"
        "Backtrace:{fault:#x}:0x3fc90000{ra:#x}:0x3fc90010 0x40000000:0x3fc90020 |<-CORRUPTED"
    )
    assert get_certain_lines(firmware.db, log) == [FAULT, CALL] * 2


def test_any_object_with_an_offset(library, fixed_program):
    start = get_symbol_range(library.path, "handle").start
    [entry, call] = get_hits(
        library.db, f"crashed at libapp.so+{start:#x}, from </lib/libapp.so + {library.return_address:#x}>"
    )
    assert (entry.address, entry.doubtful) == (start, None)
    assert call.frames[0].line == CALL[1] and f"app.c:{AFTER_CALL[1]}" in call.doubtful
    log = f"#1 app+{fixed_program.return_address:#x}\n#2 app+{fixed_program.return_address - 0x200000:#x}"
    assert get_certain_lines(fixed_program.db, log) == [CALL, CALL]
    assert symbolize_log(library.db, "mov eax, [rbp+0x10]; size = header + 0x20") == []


KERNELS = """
    template <typename T, int N, bool B> __global__ void scale(const T *source, T *target) {
      target[threadIdx.x] = source[threadIdx.x] * N + B;
    }
    template __global__ void scale<float, 4, true>(const float *, float *);
    template __global__ void scale<float, 8, true>(const float *, float *);
    template __global__ void scale<int, 4, true>(const int *, int *);
    __global__ void fill(const unsigned *value, unsigned *target) { *target = *value; }
    __global__ void fill(unsigned *target) { *target = 1; }
    """


def test_compute_sanitizer(work):
    work.write("kernels.cu", KERNELS)
    compile_cuda(work, "-ptx", "-lineinfo", "-arch=sm_80", source="kernels.cu", out="kernels.ptx")
    cubins = [
        compile_cuda(
            work, "-cubin", "-lineinfo", f"-arch={target}", source="kernels.ptx", out=f"{target}.cubin"
        )
        for target in ("sm_80", "sm_90")
    ]
    db = build_test_index(*cubins).db
    frames = {
        "    at fill(unsigned int *)+0x30": "_Z4fillPj",
        "    at 0x30 in fill(const unsigned int *, unsigned int *)": "_Z4fillPKjPj",
        "    at void scale<float, (int)8, (bool)1>(const T1 *, T1 *)+0x30": "_Z5scaleIfLi8ELb1EEvPKT_PS0_",
        "    Device Frame: void scale<int, 4, true>(const T1 *, T1 *)+0x30": "_Z5scaleIiLi4ELb1EEvPKT_PS0_",
        "Error: Race reported between Write access at fill(unsigned int *)+0x30": "_Z4fillPj",
    }
    log = "".join(f"========= {frame}\n" for frame in frames)
    hits = [frame.location for frame in symbolize_log(db, log, target="sm_80")]
    assert [(hit.object, hit.symbol, hit.symbol_offset, hit.doubtful) for hit in hits] == [
        (str(cubins[0]), symbol, 0x30, None) for symbol in frames.values()
    ]
    assert "choose with --target" in run_cidx("symbolize", "--db", db, stdin=log).stderr
    [frame] = symbolize_log(db, "=========     at void scale<float, (int)2, (bool)1>(const T1 *, T1 *)+0x30")
    assert frame.location.reason == "not_indexed"
    template = "=========     at {}(unsigned int *)+0x30 in kernels.cu:{}"
    assert get_certain_lines(db, template.format("fill", 8), target="sm_80") == [("fill(unsigned int*)", 8)]
    assert symbolize_log(db, template.format("fill", 7))[0].location.reason == "build_mismatch"
    assert symbolize_log(db, template.format("inlined", 8)) == []
