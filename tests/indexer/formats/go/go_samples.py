"""A program with a function table in Go 1.20's layout, small enough to fuzz."""

PROGRAM = """
    .text
    text: .fill 12, 1, 0x90
    ret
    .org 16
    nop; ret
    text_end:

    .section .gopclntab, "a"
    table: .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 2, 1, 0, names - table, unit_files - table, paths - table, pc_tables - table, functions - table
    names: .asciz "main.run"
    stop_name: .asciz "main.stop"
    inlined_name: .asciz "main.step"
    unit_files: .long 0
    paths: .asciz "run.go"
    # Pairs of a zigzag value delta and a size: lines 10, 4 and 11, of which 4 is in the inlined call 0.
    pc_tables: .byte 0
    run_files: .byte 2, 13, 0
    run_lines: .byte 22, 4, 11, 4, 14, 5, 0
    run_calls: .byte 0, 4, 2, 4, 1, 5, 0
    stop_files: .byte 2, 2, 0
    stop_lines: .byte 42, 2, 0
    functions: .long 0, run - functions, 16, stop - functions, text_end - text
    run: .long 0, 0, 0, 0, 0, run_files - pc_tables, run_lines - pc_tables, 3, 0, 9
    .byte 0, 0, 0, 4
    .long 0, 0, run_calls - pc_tables, -1, -1, -1, 0
    stop: .long 16, stop_name - names, 0, 0, 0, stop_files - pc_tables, stop_lines - pc_tables, 0, 0, 20, 0
    function_data: .long 0, inlined_name - names, 2, 3

    .data
    module: .quad table
    .org 17 * 8
    .quad 3, 3, 0, text, text_end, text
    .org 40 * 8
    .quad function_data
"""


def make_go_seed(work):
    return work.run_lld(
        work.assemble("x86_64", work.write("go.s", PROGRAM), out="go.o"), "-s", "-e", "0", out="go"
    )
