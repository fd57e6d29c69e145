"""The columns `file`, `line` and `frame_size` of functions, against the source and -fstack-usage."""

import pytest

import cidx
from tests.support import build_test_index, find_marker_line
from tests.support.windows import compile_coff, link_pe

HEADER = """
    static __attribute__((noinline, used)) int helper(int value) { return value + 1; } // HELPER
    static inline __attribute__((always_inline)) void touch(void) { __asm__ volatile("nop"); }
"""
SOURCE = """
    #include "frames.h"
    void use(void *), many(long, long, long, long, long, long, long, long, long, long);
    __attribute__((cold, noreturn)) void fail(void *);
    int leaf(int value) { return 3 * value; }
    void starts_inlined(void) // STARTS_INLINED
    {
        touch();
    }
    void small(void) { char buffer[40]; use(buffer); }
    void large(void) { char buffer[70000]; use(buffer); }
    void huge(void) { char buffer[1 << 20]; use(buffer); }
    long saves(long a, long b, long c) { use(0); use(&a); return a * b + c; }
    void passes(long a) { many(a, a, a, a, a, a, a, a, a, a); use(0); }
    void split(int value) { // SPLIT
        char buffer[200];
        use(buffer);
        if (value) { use(buffer); fail(buffer); }
    }
    void allocates(int size) { use(__builtin_alloca(size)); }
    void variable(int size) { char buffer[size]; use(buffer); }
"""
AARCH64_GCC = "aarch64-linux-gnu-gcc-12"
DEBUG_FRAME_ONLY = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
ATTRIBUTES = "SELECT name, file, line, frame_size FROM functions WHERE name NOT LIKE '%@plt' ORDER BY name"


def compile_frames(work, compiler, *flags):
    """Return the relocatable object, and the stack usage that the compiler reports: None if it is unbounded."""
    work.write("frames.h", HEADER)
    source = work.write("frames.c", SOURCE)
    path = work.compile(compiler, "-O2", "-g", "-fPIC", "-fstack-usage", *flags, "-c", source, out="frames.o")
    rows = [line.split("\t") for line in (work / "frames.su").read_text().splitlines()]
    return path, {
        name.rpartition(":")[2]: None if kind == "dynamic" else int(size) for name, size, kind in rows
    }


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("flags", [[], ["-fstack-clash-protection"], DEBUG_FRAME_ONLY])
@pytest.mark.parametrize("compiler", ["gcc", AARCH64_GCC])
def test_frame_size_equals_the_compilers_stack_usage(work, compiler, flags, is_linked):
    path, expected = compile_frames(work, compiler, *flags)
    index = build_test_index(work.run_lld("-shared", path, out="frames.so") if is_linked else path)
    sizes = dict(index.sql("SELECT name, frame_size FROM functions"))
    assert expected["large"] > 70000 and expected["allocates"] is expected["variable"] is None
    assert {name: sizes[name] for name in expected} == expected


def test_frame_size_is_null_behind_a_frame_pointer(work):
    path, _ = compile_frames(work, "gcc", "-fno-omit-frame-pointer")
    assert build_test_index(path).query_value("SELECT frame_size FROM functions WHERE name = 'small'") is None


@pytest.mark.parametrize("target", ["riscv64-linux-gnu", "armv7-linux-gnueabihf", "s390x-linux-gnu"])
def test_frame_size_on_other_machines(work, target):
    path, expected = compile_frames(work, "clang-19", f"--target={target}", "-fomit-frame-pointer")
    sizes = dict(build_test_index(path).sql("SELECT name, frame_size FROM functions"))
    names = ("leaf", "small", "large", "allocates")
    assert [sizes[name] for name in names] == [expected[name] for name in names]


def test_frame_size_from_windows_unwind_codes(work):
    work.write("frames.h", HEADER)
    stubs = "void use(void *p) {} void many() {} void fail() {} void __chkstk() {}"
    unit = compile_coff(work, work.write("frames.c", SOURCE), "-fstack-usage")
    rows = [line.split("\t") for line in unit.with_suffix(".su").read_text().splitlines()]
    usage = {name.rpartition(":")[2]: int(size) for name, size, _ in rows}
    units = [unit, compile_coff(work, work.write("stubs.c", stubs), "-w")]
    index = build_test_index(link_pe(work, "/dll", "/noentry", "/debug", *units, out="bin/frames.dll"))
    sizes = dict(index.sql("SELECT name, frame_size FROM functions"))
    names = ("small", "large", "huge", "saves", "passes")
    # Clang's figure omits the return address.
    assert [sizes[name] for name in names] == [usage[name] + 8 for name in names] and sizes[
        "allocates"
    ] is None


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_declaration_is_that_of_the_function_itself(work, compiler):
    path, _ = compile_frames(work, compiler)
    index = build_test_index(work.run_lld("-shared", path, out="frames.so"))
    declarations = {name: (file, line) for name, file, line, _ in index.sql(ATTRIBUTES)}
    for name, file in (("helper", "frames.h"), ("starts_inlined", "frames.c"), ("split", "frames.c")):
        assert declarations[name] == (str(work / file), find_marker_line(work / file, name.upper()))


def test_folded_function_has_the_declaration_of_its_name(work):
    source = work.write(
        "twins.c", "static int zeta(void) { return 7; }\nint alpha(void) { return 7; }\nvoid *p = zeta;"
    )
    path = work.run_clang("-O1", "-g", "-fPIC", "-ffunction-sections", "-c", source, out="twins.o")
    index = build_test_index(work.run_gcc("-shared", "-nostdlib", "-fuse-ld=gold", "-Wl,--icf=all", path))
    assert index.sql("SELECT name, line FROM functions") in ([("alpha", 2)], [("zeta", 1)])


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("flags", [[], DEBUG_FRAME_ONLY])
def test_attributes_survive_indexing_the_files_separately(work, flags, order, is_merged):
    whole = work.run_lld("-shared", "--build-id", compile_frames(work, "gcc", *flags)[0], out="whole.so")
    parts = [work.run_objcopy(whole, flag, out=flag[2:]) for flag in ("--strip-all", "--only-keep-debug")]
    first, second = parts[::order]
    index = build_test_index(first)
    first.unlink()
    if is_merged:
        cidx.merge([build_test_index(second).db], index.db)
    else:
        build_test_index(second, db=index.db)
    assert index.sql(ATTRIBUTES) == build_test_index(whole).sql(ATTRIBUTES)
