"""Recognizing the code that a signal handler returns to."""

import re

from cidx.queries.base.records import Location

# In glibc, musl, uClibc and the vDSO.
TRAMPOLINE_NAME = re.compile(
    r"\b__(?:restore(?:_rt)?|default_(?:rt_)?sa_restorer|(?:kernel|vdso)_(?:rt_)?sigreturn"
    r"|kernel_sigtramp(?:_rt)?(?:32|64))\b"
)
# A stripped library has no symbol for the trampoline, which starts by loading the system call number of rt_sigreturn:
# on x86-64, i386, AArch64, Arm and RISC-V.
_FIRST_INSTRUCTION = re.compile(
    r"mov rax, (?:0xf|15)|mov eax, (?:0xad|173)|mov [wx]8, #(?:0x8b|139)"
    r"|mov(?:\.w)? r7, #(?:0xad|173)|(?:li a7,|addi a7, zero,) (?:0x8b|139)"
)


def is_signal_trampoline(location: Location) -> bool:
    """Return whether `location`, the exact lookup of a return address, is the entry of a signal trampoline."""
    if location.symbol and TRAMPOLINE_NAME.fullmatch(location.symbol):
        return True
    instruction = location.instruction
    return (
        instruction is not None
        and instruction.address == location.address
        and _FIRST_INSTRUCTION.fullmatch(instruction.text) is not None
    )
