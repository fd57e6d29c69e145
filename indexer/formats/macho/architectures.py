"""Mach-O's CPU types (<mach/machine.h>)."""

from cidx.isa.model import Machine

X86_64 = 0x0100_0007
ARM64 = 0x0100_000C
# By the CPU types that cidx reads, the value of `objects.arch` and the instruction set.
MACHINES = {X86_64: ("x86-64", Machine("x86-64")), ARM64: ("aarch64", Machine("a64"))}

_SUBTYPE_MASK = 0x00FF_FFFF  # the top byte holds capability bits
_TYPE_NAMES = {
    X86_64: "x86_64",
    ARM64: "arm64",
    0x7: "i386",
    0xC: "arm",
    0x0200_000C: "arm64_32",
    0x12: "ppc",
    0x0100_0012: "ppc64",
}
_SUBTYPE_NAMES = {
    (X86_64, 8): "x86_64h",
    (ARM64, 2): "arm64e",
    (0xC, 6): "armv6",
    (0xC, 9): "armv7",
    (0xC, 11): "armv7s",
    (0xC, 12): "armv7k",
}


def get_architecture_name(cpu_type: int, cpu_subtype: int) -> str:
    """Return the name that Apple's tools use for an architecture."""
    return (
        _SUBTYPE_NAMES.get((cpu_type, cpu_subtype & _SUBTYPE_MASK))
        or _TYPE_NAMES.get(cpu_type)
        or f"CPU type {cpu_type:#x}"
    )


def describe_unsupported(architecture: str) -> str:
    return f"a Mach-O file for {architecture}; cidx reads those for x86_64 and arm64"
