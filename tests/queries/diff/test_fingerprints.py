"""Fingerprints: equal after code or data moves, and different after one edit of the source."""

import pytest

import cidx
from tests.indexer.formats.gpu.gpu_tools import compile_cuda, compile_hip, compile_hsaco
from tests.support import SOURCES, build_test_index, get_symbol_address

A, B = SOURCES / "revision_a.c", SOURCES / "revision_b.c"
SHARED = ("-fPIC", "-shared")
FIXED = ("-fno-pie", "-static", "-nostdlib", "-Wl,-e,greet")
CLANG_A64 = ("clang-19", "--target=aarch64-linux-gnu", "--ld-path=ld.lld-19", "-nostdlib")
TOOLCHAINS = {
    "gcc": ("gcc", "-O2", *SHARED),
    "gcc-O0": ("gcc", "-O0", *SHARED),
    "gcc-fixed": ("gcc", "-O2", *FIXED),
    "gcc-relocatable": ("gcc", "-O2", "-r"),
    "clang": ("clang-19", "-O2", *SHARED),
    "clang-fixed": ("clang-19", "-O2", *FIXED),
    "gcc-a64": ("aarch64-linux-gnu-gcc-12", "-O2", "-nostdlib", *SHARED),
    "gcc-a64-fixed": ("aarch64-linux-gnu-gcc-12", "-O2", *FIXED),
    "clang-a64": (*CLANG_A64, "-O2", *SHARED),
    "clang-a64-fixed": (*CLANG_A64, "-O2", *FIXED),
}
# Each macro's new value, and the function that it is used in.
EDITS = {
    'GREETING="hello, World"': "greet",
    'FORMAT="%u"': "format",
    "FACTOR=3.14158": "scale",
    "LAST_WEIGHT=14": "weigh",
    "LAST_PRICE=978": "price",
    'LAST_COLOR="indigo"': "name_color",
    "CALLEE=discard": "forward",
    "VARIABLE=other_total": "read_total",
    "MASK=0x56": "helper",
    "FIRST_CASE=2": "dispatch",
}
EDIT_FLAGS = [f"-D{edit}" for edit in EDITS]


def list_changes(index, old, new):
    return sorted((change.status, change.function) for change in index.diff(old, new, explain=0).changes)


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_only_the_edited_functions_differ(work, toolchain):
    command = TOOLCHAINS[toolchain]
    original = work.compile(*command, A, B, out="original")
    reordered = work.compile(*command, B, A, out="reordered")
    extended = work.compile(*command, "-DINSERTED", A, B, out="extended")
    edited = work.compile(*command, *EDIT_FLAGS, B, A, out="edited")
    assert get_symbol_address(original, "greet") != get_symbol_address(reordered, "greet")
    index = build_test_index(original, reordered, extended, edited)
    assert list_changes(index, original, reordered) == []
    assert list_changes(index, original, extended) == [("added", "inserted")]
    assert list_changes(index, original, edited) == sorted(("changed", name) for name in EDITS.values())


@pytest.mark.parametrize("toolchain", ["gcc", "clang", "gcc-a64"])
def test_stripped_functions_are_paired_by_fingerprint_and_by_caller(work, toolchain):
    command = (*TOOLCHAINS[toolchain], "-s")
    original = work.compile(*command, A, B, out="original")
    reordered = work.compile(*command, B, A, out="reordered")
    extended = work.compile(*command, "-DINSERTED", B, A, out="extended")
    edited = work.compile(*command, "-DMASK=0x56", B, A, out="edited")
    index = build_test_index(original, reordered, extended, edited)
    assert list_changes(index, original, reordered) == []
    assert list_changes(index, original, extended) == [("added", "inserted")]
    assert list_changes(index, original, edited) == [("changed", None)]


def test_explicit_no_ops_count_and_alignment_does_not(work):
    source = work.write("a.c", "int f(int *p, int n) { NOPS; int s = 0; while (n--) s ^= *p++; return s; }")
    flags = ("-O2", "-fno-tree-vectorize", *SHARED, source)
    plain = work.run_gcc(*flags, "-DNOPS=", "-falign-loops=1", out="plain")
    aligned = work.run_gcc(*flags, "-DNOPS=", "-falign-loops=64", out="aligned")
    one, two = (work.run_gcc(*flags, f'-DNOPS=asm("{text}")', out=text) for text in ("nop", "nop;nop"))
    index = build_test_index(plain, aligned, one, two)
    assert len(set(index.query_column("SELECT size FROM functions WHERE name = 'f' AND object_id <= 2"))) == 2
    assert list_changes(index, plain, aligned) == []
    assert list_changes(index, one, two) == [("changed", "f")]


def test_fingerprints_do_not_depend_on_the_job_count(work, monkeypatch):
    library = work.run_gcc("-O2", *SHARED, A, B)
    query = "SELECT address, fingerprint FROM functions ORDER BY address"
    expected = build_test_index(library).sql(query)
    assert None not in dict(expected).values()
    monkeypatch.setattr("cidx.indexer.pipeline.code_stage._MAX_TASK_SIZE", 64)
    assert build_test_index(library, jobs=2).sql(query) == expected


def test_a_later_debug_file_gives_the_same_fingerprints_without_the_binary(work):
    library = work.run_gcc("-O2", "-g", "-Wl,--build-id", *SHARED, A, B)
    stripped = work.run_objcopy(library, "--strip-all", out="stripped")
    debug = work.run_objcopy(library, "--only-keep-debug", out="debug")
    together, later = build_test_index(stripped, debug), build_test_index(stripped)
    stripped.unlink()
    cidx.build([debug], db=later.db, jobs=1)
    query = "SELECT name, fingerprint FROM functions ORDER BY address"
    assert later.sql(query) == together.sql(query) == build_test_index(library).sql(query)


GPU_PRELUDE = """
#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __noinline__ __attribute__((noinline))
#define REPORT(text, value) (void)0
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
#else
#include <cstdio>
#define REPORT(text, value) printf(text, value)
#endif
"""
GPU_UNIT = """
#ifdef INSERTED
__device__ int early;
extern "C" __global__ void inserted(double *o) { o[0] = o[1] / o[2]; REPORT("inserted %d", early++); }
#endif
__device__ int counter, table[100];
static __device__ __noinline__ int square(int x) { return x * x + table[x]; }
extern "C" __global__ void count(int *o, int n) { if (o[0]) counter += square(n); REPORT(TEXT, n); }
extern "C" __global__ void divide(double *o) { o[0] = o[1] * FACTOR / o[2]; }
"""
GPU_DEFAULTS = ('-DTEXT="count %d"', "-DFACTOR=3.14159265358979")
GPU_EDITS = ('-DTEXT="COUNT %d"', "-DFACTOR=3.14159265358978")


def list_named_changes(index, old, new):
    """Omit the copies of its division routine that ptxas makes for each kernel."""
    return [change for change in list_changes(index, old, new) if not change[1].startswith("$__internal")]


@pytest.mark.parametrize("target", ["gfx90a", "gfx1200"])
def test_amd_calls_and_variables_may_move(work, target):
    work.write("unit.hip", GPU_PRELUDE + GPU_UNIT)
    original, extended, edited = (
        compile_hsaco(work, target, *flags, source="unit.hip", out=f"{number}.hsaco")
        for number, flags in enumerate([GPU_DEFAULTS, (*GPU_DEFAULTS, "-DINSERTED"), GPU_EDITS])
    )
    index = build_test_index(original, extended, edited)
    literals = (
        "SELECT DISTINCT operands FROM instructions WHERE mnemonic GLOB 's_add*u32' AND function = 'count'"
    )
    assert index.sql(f"{literals} AND object_id = 1") != index.sql(f"{literals} AND object_id = 2")
    assert list_changes(index, original, extended) == [("added", "inserted")]
    assert list_changes(index, original, edited) == [("changed", "divide")]
    assert index.query_column("SELECT DISTINCT symbol FROM data_references WHERE symbol = 'table'") == [
        "table"
    ]


def test_amd_bundles_may_be_linked_in_any_order(work):
    work.write("unit.hip", GPU_PRELUDE + GPU_UNIT)
    flags = ("--offload-arch=gfx906", "--offload-arch=gfx1100", "-fPIC", "-c")
    units = [
        compile_hip(work, *flags, *GPU_DEFAULTS, source="unit.hip", out="unit.o"),
        compile_hip(work, *flags, out="kernels.o"),
    ]
    first = work.run_clang("-shared", *units, out="first/libk.so")
    second = work.run_clang("-shared", *reversed(units), out="second/libk.so")
    diff = build_test_index(first, second).diff(first, second)
    assert diff.changes == diff.renamed == ()
    assert {section.target for section in diff.sections} == {None, "gfx906", "gfx1100"}


@pytest.mark.parametrize(
    "flags", [("-arch=sm_80",), ("-arch=sm_90", "-rdc=true")], ids=["linked", "relocatable"]
)
def test_nvidia_slots_and_labels_may_be_renumbered(work, flags):
    work.write("unit.cu", GPU_PRELUDE + GPU_UNIT)
    original, extended, edited = (
        compile_cuda(work, "-cubin", *flags, *macros, source="unit.cu", out=f"{number}.cubin")
        for number, macros in enumerate([GPU_DEFAULTS, (*GPU_DEFAULTS, "-DINSERTED"), GPU_EDITS])
    )
    index = build_test_index(original, extended, edited)
    assert list_named_changes(index, original, extended) == [("added", "inserted")]
    assert list_named_changes(index, original, edited) == [("changed", "count"), ("changed", "divide")]
