@ Both Arm instruction sets in one section, each followed by a literal pool.
        .syntax unified
        .text
        .globl in_arm, in_thumb
        .arm
        .type in_arm, %function
in_arm:
        ldr r0, =0x12345678
        bx lr
        .ltorg
        .size in_arm, . - in_arm

        .thumb
        .type in_thumb, %function
in_thumb:
        ldr r0, =0x47704770     @ as code, this word is two returns
        movs r1, #1             @ THUMB_MOVE
        movw r2, #0x1234
        b 1f
        .ltorg
1:      bx lr
        .size in_thumb, . - in_thumb

        .data
        .byte 0
        .type odd_byte, %object
odd_byte:
        .byte 1
        .size odd_byte, 1
