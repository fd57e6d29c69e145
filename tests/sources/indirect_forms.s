# DWARF 4 in which every attribute of a scope is DW_FORM_indirect: its form precedes its value.
        .file 1 "indirect.c"
        .text
        .globl host_symbol
        .type host_symbol, @function
host_symbol:
        .loc 1 10
        nop
guest_start:
        .loc 1 3
        nop
.Lguest_end:
        .loc 1 12
        ret
.Lend:  .size host_symbol, . - host_symbol

        .set INDIRECT, 0x16
        .section .debug_abbrev, "", @progbits
.Labbreviations:
        .byte 1, 0x11, 1                # compile_unit: name, stmt_list, low_pc, high_pc
        .byte 0x03, 0x08, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0
        .byte 2, 0x2e, 1                # subprogram: name, low_pc, high_pc
        .byte 0x03, INDIRECT, 0x11, INDIRECT, 0x12, INDIRECT, 0, 0
        .byte 3, 0x1d, 0                # inlined_subroutine: origin, low_pc, high_pc, call_file, call_line
        .byte 0x31, INDIRECT, 0x11, INDIRECT, 0x12, INDIRECT, 0x58, INDIRECT, 0x59, INDIRECT, 0, 0
        .byte 4, 0x2e, 0                # subprogram: name, inline
        .byte 0x03, INDIRECT, 0x20, INDIRECT, 0, 0
        .byte 5, 0x34, 0                # variable, which a reader only steps over: name
        .byte 0x03, INDIRECT, 0, 0
        .byte 0

        .section .debug_info, "", @progbits
.Lunit: .long .Lunit_end - .Lunit - 4
        .short 4
        .long .Labbreviations
        .byte 8
        .byte 1; .asciz "indirect.c"; .long .Llines; .quad host_symbol; .long .Lend - host_symbol
        .byte 5, 0x08; .asciz "stepped_over"
.Lguest:
        .byte 4, 0x08; .asciz "guest"; .byte 0x0b, 1
        .byte 2, 0x08; .asciz "host"; .byte 0x01; .quad host_symbol; .byte 0x06; .long .Lend - host_symbol
        .byte 3, 0x13; .long .Lguest - .Lunit
        .byte 0x01; .quad guest_start
        .byte 0x01; .quad .Lguest_end
        .byte 0x0b, 1, 0x0f, 11
        .byte 0, 0
.Lunit_end:

        .section .debug_line, "", @progbits
.Llines:
