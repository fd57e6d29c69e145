"""Addresses as expressions or with offsets, and encodings that the DWARF reader does not implement."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.indexer.formats.elf.expectations import dump_debug_section, get_source_rows, list_problems
from tests.support import (
    Workspace,
    build_test_index,
    find_elf_section,
    get_symbol_address,
    get_symbol_range,
    read_llvm_frames,
    summarize_frames,
)

INLINING = """
    volatile int sink;
    static inline void twice(int n) { sink = n * 2; }
    void first(int n) { sink = n; }
    void second(int n) { sink = 1; twice(n); sink = 2; }
    """
# One function with one inlined call at `guest_start`, and a DWARF 5 line table. Tests replace its fields.
ASSEMBLY = """
    .globl host_symbol
    .type host_symbol, @function
    host_symbol: nop
    guest_start: nop
    ret
    .size host_symbol, 3

    .section .debug_abbrev, "", @progbits
    .uleb128 1, 0x11, 1, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0, 0  # compile_unit: stmt_list, low_pc, high_pc
    .uleb128 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x0b, 0, 0  # subprogram: name, low_pc, high_pc
    # inlined_subroutine: origin, low_pc, high_pc and call_line, all DW_FORM_indirect, and call_file
    .uleb128 3, 0x1d, 0, 0x31, 0x16, 0x11, 0x16, 0x12, 0x16, 0x59, 0x16, 0x58, 0x0b, 0, 0
    .uleb128 4, 0x2e, 0, 0x03, 0x08, 0, 0, 0  # subprogram: name

    .section .debug_info, "", @progbits
    .Lunit: .long .Lunit_end - .Lunit - 4; .short 5; .byte {unit_type}, 8; .long 0
    .byte 1; .long 0; .quad host_symbol; .byte 3
    .Lguest: .byte 4; .asciz "guest"
    .byte 2; .asciz "host"; .quad host_symbol; .byte 3
    .byte 3; {origin}; {low_pc}; {high_pc}; {call_line}; .byte 1
    .byte 0, 0
    .Lunit_end:

    .section .debug_line, "", @progbits
    .long .Lline_end - . - 4; .short 5; .byte 8, 0; .long .Lprogram - . - 4
    .byte 1, {operation_count}, 1, -5, 14, 14, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 1
    .byte 1, 1, 0x08, 2; .asciz "/build", "src"
    .byte 3; .uleb128 1, 0x08, 2, {directory_form}, {content_type}, 0x0b, 2
    .rept 2; .asciz "a.c"; .byte {directory}, 0; .endr
    .Lprogram: .byte 0, 9, 2; .quad host_symbol
    .byte 3, 2, {opcodes}, 1, 2, 3  # line 3 for all 3 bytes
    {end_sequence}
    .Lline_end:
    """
DEFAULT_FIELDS = {
    "unit_type": 1,
    "origin": ".byte 0x13; .long .Lguest - .Lunit",
    "low_pc": ".byte 0x01; .quad guest_start",
    "high_pc": ".byte 0x0b, 1",
    "call_line": ".byte 0x0b, 11",
    "operation_count": 1,
    "directory_form": 0x0B,
    "directory": 1,
    "content_type": 4,
    "opcodes": "10",
    "end_sequence": ".byte 0, 1, 1",
}
ALL_FRAMES = [("guest", "a.c", 3), ("host", "a.c", 11)]
LINES_ONLY = [("host_symbol", "a.c", 3)]
SYMBOL_ONLY = [("host_symbol", None, None)]
NO_FILES = [("guest", None, 3), ("host", None, 11)]


def link_program(work, **fields):
    source = work.write("a.s", ASSEMBLY.format(**DEFAULT_FIELDS | fields))
    return work.run_lld("-ehost_symbol", work.assemble("x86_64", source))


def get_guest_frames(index, program):
    return summarize_frames(index.lookup_address(get_symbol_address(program, "guest_start")).frames)


def format_expression(operations):
    return f".byte 0x18, 2f - 1f; 1: {operations}; 2:"


@pytest.mark.parametrize("mode", ["Expressions", "Form"])
@pytest.mark.parametrize("flags", [(), ("-gsplit-dwarf",), ("-gdwarf64",)], ids=["plain", "split", "dwarf64"])
def test_minimized_addresses_give_the_frames_of_plain_ones(work, mode, flags):
    source = work.write("e.c", INLINING)
    programs = {}
    for name in ("Disabled", mode):
        options = ("-O2", "-g", "-fPIC", *flags, "-mllvm", f"-minimize-addr-in-v5={name}")
        unit = work.run_clang(*options, "-c", source, out=f"{name}.o")
        programs[name] = work.run_lld("-shared", unit, out=f"{name}.so")
    abbreviations = work.run("llvm-dwarfdump-19", "--debug-abbrev", *work.directory.glob(f"{mode}.*o"))
    form = {"Expressions": "DW_AT_low_pc\tDW_FORM_exprloc", "Form": "LLVM_addrx_offset"}
    assert form[mode] in abbreviations
    # llvm-symbolizer 19 does not evaluate an expression, so it reads the same code with plain addresses.
    expected = read_llvm_frames(programs["Disabled"], get_symbol_range(programs[mode], "second"))
    assert max(map(len, expected.values())) == 2

    index = build_test_index(programs[mode])
    for address, hit in index.lookup_addresses(expected).items():
        assert summarize_frames(hit.frames) == [
            (function, os.path.basename(file), line) for function, file, line, _ in expected[address]
        ]
    assert get_source_rows(index) == get_source_rows(build_test_index(programs["Disabled"]))
    assert list_problems(index) == []


def test_unmodified_assembly_is_valid(work):
    program = link_program(work)
    address = get_symbol_address(program, "guest_start")
    assert "DW_TAG_inlined_subroutine" in dump_debug_section(work, program)
    assert [line for _, _, line, _ in read_llvm_frames(program, [address])[address]] == [3, 11]
    index = build_test_index(program)
    assert (get_guest_frames(index, program), list_problems(index)) == (ALL_FRAMES, [])


# A directive that pushes a constant, and the constant's range.
CONSTANT_DIRECTIVES = [
    (".byte 0x30 + {}", 0, 32),
    (".byte 0x08, {}", 128, 256),
    (".byte 0x09, {}", -128, 0),
    (".byte 0x0b; .short {}", -30000, 0),
    (".byte 0x0c; .long {}", 1 << 31, 1 << 32),
    (".byte 0x0f; .quad {}", -(1 << 40), 0),
    (".byte 0x10; .uleb128 {}", 0, 1 << 20),
    (".byte 0x11; .sleb128 {}", -(1 << 20), 0),
]
OPCODES_AND_SIGNS = [(0x22, 1), (0x1C, -1)]  # DW_OP_plus and DW_OP_minus


@settings(max_examples=4)  # each example runs the assembler and the linker
@given(data=st.data())
def test_address_expression_is_evaluated(tmp_path_factory, data):
    operations, total = [".byte 0x23, 5"], 5  # DW_OP_plus_uconst
    for directive, low, high in data.draw(st.permutations(CONSTANT_DIRECTIVES)):
        value = data.draw(st.integers(low, high - 1))
        opcode, sign = data.draw(st.sampled_from(OPCODES_AND_SIGNS))
        operations.append(f"{directive.format(value)}; .byte {opcode}")
        total += sign * value
    low_pc, high_pc = (
        format_expression("; ".join([f".byte 0x03; .quad guest_start + ({offset - total})", *operations]))
        for offset in (0, 1)
    )
    program = link_program(Workspace(tmp_path_factory.mktemp("expression")), low_pc=low_pc, high_pc=high_pc)
    start = get_symbol_address(program, "guest_start")
    index = build_test_index(program)
    assert index.sql("SELECT address, size FROM scopes WHERE inlined") == [(start, 1)]
    assert list_problems(index) == []


@pytest.mark.parametrize(
    ("fields", "expected_frames", "cause"),
    [
        ({"low_pc": format_expression(".byte 0x50")}, LINES_ONLY, "operation 0x50"),
        ({"low_pc": format_expression(".byte 0x22")}, SYMBOL_ONLY, "underflows"),
        ({"low_pc": ".byte 0x08, 0"}, LINES_ONLY, "attribute 0x11 has the unsupported form 0x8"),
        ({"low_pc": ".byte 0x7f"}, LINES_ONLY, "unknown form 0x7f"),
        ({"high_pc": ".byte 0x11, 1"}, LINES_ONLY, "attribute 0x12 has the unsupported form 0x11"),
        ({"call_line": ".byte 0x0a, 1, 11"}, [ALL_FRAMES[0], ("host", "a.c", None)], "attribute 0x59"),
        ({"origin": ".byte 0x20; .quad 1"}, [(None, "a.c", 3), ALL_FRAMES[1]], "form 0x20"),
        ({"unit_type": 0x80}, SYMBOL_ONLY, "unit type 0x80"),
        ({"operation_count": 3}, SYMBOL_ONLY, "3 operations per instruction"),
        ({"directory_form": 0x11}, NO_FILES, "content type 0x2 with form 0x11"),
        ({"directory": 9}, NO_FILES, "directory is unknown"),
        ({"content_type": 0x2FFF}, ALL_FRAMES, "content type 0x2fff"),
        ({"opcodes": "13, 5"}, ALL_FRAMES, "standard opcode 0xd"),
        ({"opcodes": "0, 2, 0xf0, 5"}, ALL_FRAMES, "extended opcode 0xf0"),
        ({"opcodes": "4, 9"}, [("guest", None, 3), ALL_FRAMES[1]], "file number"),
        ({"end_sequence": ""}, SYMBOL_ONLY, "DW_LNE_end_sequence"),
    ],
)
def test_unsupported_encoding_is_reported_and_only_dependent_values_are_null(
    work, fields, expected_frames, cause
):
    program = link_program(work, **fields)
    index = build_test_index(program)
    assert get_guest_frames(index, program) == expected_frames
    [(_, message)] = list_problems(index)
    assert cause in message


def test_package_of_an_unknown_version_is_reported(work):
    unit = work.run_clang("-O2", "-g", "-gsplit-dwarf", "-fPIC", "-c", work.write("e.c", INLINING), out="e.o")
    program = work.run_lld("-shared", unit, out="e.so")
    package = work.compile("llvm-dwp-19", "e.dwo", out="e.so.dwp")
    (work / "e.dwo").unlink()
    data = bytearray(package.read_bytes())
    data[find_elf_section(package, ".debug_cu_index").file_offset] = 6
    package.write_bytes(data)

    index = build_test_index(program)
    assert index.sql("SELECT * FROM scopes") == []
    [(_, message)] = list_problems(index)
    assert "unsupported version" in message
