"""The rows of data_references, checked against sources, objdump and the linker's relocations."""

import re

import pytest

import cidx
from tests.indexer.formats.macho.macho_tools import compile_macho, link_macho
from tests.support import (
    SOURCES,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    run_tool,
)
from tests.support.libraries import split_debug_info
from tests.support.windows import compile_coff, link_pe

SOURCE = SOURCES / "globals.c"
COMPANION = "int limit = 5; int report(const char *format, const void *argument) { return 0; }"
MESSAGE = "cannot open %s: no such file\n"
TARGETS = {
    "x86-64": ("x86_64-linux-gnu",),
    "i386": ("i386-linux-gnu",),
    "a64": ("aarch64-linux-gnu",),
    "a32": ("armv7-linux-gnueabihf", "-marm"),
    "a32 with literal pools": ("armv5-linux-gnueabi",),
    "t32": ("armv7-linux-gnueabihf", "-mthumb"),
    "t32 with literal pools": ("thumbv6m-linux-gnueabi",),
    "riscv32": ("riscv32-linux-gnu",),
    "riscv64": ("riscv64-linux-gnu",),
}
LINKAGES = {
    "executable": ("-fno-pic", "-Wl,-e,complain", "companion.c"),
    "shared": ("-fPIC", "-shared"),
    "object": ("-fno-pic", "-c"),
    "pic object": ("-fPIC", "-c"),
}
ROWS = "SELECT address, target_address, kind, symbol, symbol_offset, text, through_slot, inferred FROM data_references"
CODE_ROWS = """
SELECT i.function, d.kind, coalesce(d.text, d.symbol), iif(d.text IS NULL, d.symbol_offset, 0)
FROM data_references d JOIN instructions i USING (object_id, address) WHERE d.kind != 'pointer'
"""


def assert_source_references(index, has_pointers=True):
    """Each function refers to what its source names and to no other variable, directly or by taking its address."""
    rows = index.sql(CODE_ROWS)
    expected = {
        "get_counter": ("read", "counter", 0),
        "set_counter": ("write", "counter", 0),
        "record": ("write", "history", 12),
        "get_limit": ("read", "limit", 0),
        "get_history": ("address", "history", 0),
        "complain": ("address", MESSAGE, 0),
    }
    for function, (kind, target, offset) in expected.items():
        # The rest are reads of literal pools, which lie in the function, and of the GOT's address.
        actual = {
            row[1:]
            for row in rows
            if row[0] == function and row[2] in {"counter", "history", "limit", MESSAGE}
        }
        allowed = {(kind, target, offset), ("address", target, 0), ("address", target, offset)}
        assert actual and actual <= allowed, function
        assert target in ("counter", "limit") or (kind, target, offset) in actual, function
    pointers = index.query_column("SELECT coalesce(text, symbol) FROM data_references WHERE kind = 'pointer'")
    assert not has_pointers or {"first message", "second message", "get_counter"} <= set(pointers)


@pytest.mark.parametrize(
    ("target", "linkage"),
    [
        (target, linkage)
        for target in TARGETS
        for linkage in LINKAGES
        if (target, linkage) != ("i386", "shared")
    ],
)
def test_elf_references_are_those_of_the_source(work, target, linkage):
    work.write("companion.c", COMPANION)
    path = work.cross_compile(*TARGETS[target], "-O2", "-g", *LINKAGES[linkage], SOURCE)
    index = build_test_index(path)
    assert_source_references(index, has_pointers=linkage != "executable")
    [reference] = [result for result in index.refs(string="no such file") if result.kind != "pointer"]
    assert (reference.function, reference.line) == ("complain", find_marker_line(SOURCE, "MESSAGE"))
    if "-fno-pic" in LINKAGES[linkage]:
        kinds = {(result.function, result.kind) for result in index.refs("counter")}
        assert {("get_counter", "read"), ("set_counter", "write")} <= kinds


@pytest.mark.parametrize("link_flags", [None, [], ["-fixup_chains"]])
@pytest.mark.parametrize("arch", ["x86_64", "arm64"])
def test_macho_references_are_those_of_the_source(work, arch, link_flags):
    path = compile_macho(work, arch, SOURCE, out="globals.o")
    if link_flags is not None:
        path = link_macho(work, arch, "-dylib", *link_flags, path, out="libglobals.dylib")
    assert_source_references(build_test_index(path))


@pytest.mark.parametrize("arch", ["x86-64", "i386", "aarch64"])
def test_pe_references_are_those_of_the_source(work, arch):
    objects = [
        compile_coff(work, source, arch=arch) for source in (SOURCE, work.write("companion.c", COMPANION))
    ]
    index = build_test_index(
        link_pe(work, "/dll", "/noentry", "/debug", "/opt:noicf", *objects, out="globals.dll")
    )
    assert_source_references(index)


@pytest.mark.parametrize("name", ["libm.so.6", "libgcc_s.so.1"])
def test_rip_relative_targets_are_exactly_those_of_objdump(work, name):
    path = run_tool("gcc", f"-print-file-name={name}").strip()
    listing = run_tool("objdump", "-d", "--no-show-raw-insn", path)
    pairs = re.findall(r"^ *([0-9a-f]+):\t.*\(%rip\).*# ([0-9a-f]+)", listing, re.M)
    index = build_test_index(path, db=work / "cidx.db")
    rows = index.sql("SELECT address, target_address FROM data_references WHERE kind != 'pointer' ORDER BY 1")
    assert len(rows) > 100
    assert rows == [(int(address, 16), int(target, 16)) for address, target in pairs]


def test_a64_targets_are_those_of_the_linkers_relocations(work):
    """GCC hoists `adrp` out of loops, and spills its result, throughout the C library."""
    source = work.write("main.c", "int main(void) { return 0; }")
    path = work.compile("aarch64-linux-gnu-gcc-12", "-static", "-Wl,--emit-relocs", source)
    pattern = r"^(\w+) +\w+ R_AARCH64_(?:ADD_ABS|LDST)\w* +(\w+) \S+ ([+-]) (\w+)"
    expected = {
        int(place, 16): int(value, 16) + int(sign + addend, 16)
        for place, value, sign, addend in re.findall(pattern, run_tool("readelf", "-rW", path), re.M)
    }
    actual = dict(build_test_index(path).sql("SELECT address, target_address FROM data_references"))
    assert len(expected) > 1000
    assert {place: actual.get(place) for place in expected} == expected


def list_assembled_references(work, triple, text):
    """Return the label of each referring instruction in `text`, with its kind and target."""
    source = work.write("a.s", f"{text}\n.data\n.balign 4096\n" + "".join(
        f".type {name}, %object\n.size {name}, 4096\n{name}: .zero 4096\n" for name in ("first", "second")
    ))  # fmt: skip
    path = work.run_lld(work.assemble(triple, source), "-e", "0", "--no-relax")
    return build_test_index(path).sql(
        "SELECT s.name, d.kind, d.symbol, d.symbol_offset FROM data_references d"
        " LEFT JOIN symbols s ON s.address = d.address ORDER BY d.address, d.kind DESC"
    )


def test_a64_register_is_followed_along_branches_until_it_is_overwritten(work):
    text = """
        .type f, %function
        f:  adrp x19, first
            adrp x20, second
            str x20, [sp, #8]
            cbz x0, 1f
            ldp x19, x20, [sp, #16]
            ldr x1, [x19, #8]
            ret
        1:  bl f
        hoisted: ldr x1, [x19, :lo12:first+8]
        taken: add x2, x19, :lo12:first+16
        field: str w1, [x2, #4]
        2:  ldr x3, [x2], #8
            cbnz x3, 2b
            ldr x4, [sp, #8]
        spilled: strb w1, [x4, :lo12:second+1]
            stp x0, x1, [sp]
            ldr x4, [sp, #8]
            ldr x5, [x4]
            adrp x0, first
            bl f
            ldr x0, [x0]
            ret
        .size f, . - f
    """
    assert list_assembled_references(work, "aarch64", text) == [
        ("hoisted", "read", "first", 8),
        ("taken", "address", "first", 16),
        ("field", "write", "first", 20),
        ("spilled", "write", "second", 1),
    ]


def test_x86_kinds_and_constants_that_are_not_addresses(work):
    text = """
        compares: cmpl $5, first(%rip)
        adds: lock addl $500, first+4(%rip)
        swaps: xchg %eax, first(%rip)
        divides: divl first(%rip)
        sets: sete first(%rip)
        loads_float: flds first(%rip)
        stores_vector: vmovdqu64 %zmm1, second(%rip)
        both: movq $second+8, first(%rip)
        absolute: movabs second, %rax
        indexed: mov second(,%rdi,4), %eax
            and $second+8, %eax
            cmp $second+8, %eax
            lea second+8(%rdi), %eax
            movl $second+8, (%rdi)
            mov %fs:0x28, %rax
            mov $0x7654321, %eax
    """
    assert list_assembled_references(work, "x86_64", text) == [
        ("compares", "read", "first", 0),
        ("adds", "write", "first", 4),
        ("swaps", "write", "first", 0),
        ("divides", "read", "first", 0),
        ("sets", "write", "first", 0),
        ("loads_float", "read", "first", 0),
        ("stores_vector", "write", "second", 0),
        ("both", "write", "first", 0),
        ("both", "address", "second", 8),
        ("absolute", "read", "second", 0),
        ("indexed", "read", "second", 0),
    ]


def test_x86_32_bit_constant_is_no_kernel_address(work):
    source = work.write("a.s", "mov $0x81000010, %eax; mov $0xffffffff81000010, %rax; .data; .zero 64")
    kernel = work.run_lld(work.assemble("x86_64", source), "-e", "0", "-Tdata=0xffffffff81000000")
    query = "SELECT i.size FROM data_references JOIN instructions i USING (object_id, address)"
    assert build_test_index(kernel).query_column(query) == [7]


def test_arm_offset_from_the_pc_is_not_taken_for_an_address(work):
    text = """
        ldr r0, 1f
        add r0, pc, r0
        bx lr
        1: .word 0x20010
        .data
        .zero 0x2000
    """
    program = work.run_lld(
        work.assemble("armv7", work.write("a.s", text)), "-e", "0", "-Ttext=0x1000", "-Tdata=0x20000"
    )
    assert build_test_index(program).sql("SELECT address, target_address FROM data_references") == [
        (0x1004, 0x1004 + 8 + 0x20010)
    ]


def test_riscv_offsets_from_the_global_pointer(work):
    text = """
        .globl __global_pointer$
        .set __global_pointer$, first + 2048
        loads: lw a0, -2040(gp)
        stores: fsd fa0, -16(gp)
    """
    assert list_assembled_references(work, "riscv64", f".option arch, +d\n{text}") == [
        ("loads", "read", "first", 8),
        ("stores", "write", "first", 2032),
    ]


@pytest.mark.parametrize("flags", [("-shared", "-fPIC"), ("-no-pie", "-fno-pic", "-nostdlib", "companion.c")])
def test_references_survive_the_merge_of_a_debug_file(work, flags):
    """The code is analysed again from the index, which has neither the data nor the relocations' targets."""
    work.write("companion.c", COMPANION)
    whole = work.run_gcc("-O2", "-g", "-Wl,--build-id,-e,complain", *flags, SOURCE)
    stripped, debug_file = split_debug_info(work, whole)
    index = build_test_index(stripped)
    cidx.merge([build_test_index(debug_file).db], index.db)
    assert index.sql(ROWS) == build_test_index(whole).sql(ROWS) and not index.check()
    assert index.refs("history")[0].target_address == get_symbol_address(whole, "history") + 12


@pytest.mark.parametrize("target", ["x86-64", "a64", "riscv64"])
def test_decoders_agree(work, target):
    path = work.cross_compile(*TARGETS[target], "-O2", "-fPIC", "-c", SOURCE)
    assert build_test_index(path, disassembler="llvm").sql(ROWS) == build_test_index(path).sql(ROWS)
