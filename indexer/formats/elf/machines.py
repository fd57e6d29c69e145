"""The architecture and instruction set that an ELF header specifies."""

from typing import Any

from cidx.indexer.formats.elf.file import PYELFTOOLS_ERRORS, ElfFile
from cidx.indexer.formats.elf.gpu_targets import read_amd_target, read_cuda_target
from cidx.isa.model import Machine

# By e_machine: the architecture and its instruction set, where {} stands for 32 or 64.
_MACHINES = {
    "X86_64": ("x86-64", "x86-64"),
    "386": ("i386", "i386"),
    "AARCH64": ("aarch64", "a64"),
    "ARM": ("arm", "a32"),
    "RISCV": ("riscv{}", "riscv{}"),
    "PPC": ("ppc32", "ppc32"),
    "PPC64": ("ppc64", "ppc64"),
    "S390": ("s390x", "s390x"),
    "MIPS": ("mips{}", "mips{}"),
    "AMDGPU": ("amdgcn", "amdgcn"),
    "CUDA": ("cuda", "sass"),
}
_GPU_TARGET_READERS = {"AMDGPU": read_amd_target, "CUDA": read_cuda_target}
_ALWAYS_LITTLE_ENDIAN_CODE = ("AARCH64", "RISCV")
_ARM_BE8 = 0x0080_0000
_MIPS_N32 = 0x20
_MIPS_RELEASE_6 = {0x9: "mips32r6", 0xA: "mips64r6"}


def read_gpu_target(elf: ElfFile) -> str | None:
    return _GPU_TARGET_READERS[elf.machine](elf) if elf.machine in _GPU_TARGET_READERS else None


def describe_machine(elf: ElfFile) -> tuple[str, Machine]:
    """Return the architecture name of `elf` and the Machine with which to decode its code."""
    flags = elf.header.e_flags
    bits = 64 if elf.machine == "MIPS" and flags & _MIPS_N32 else elf.bits
    default_names = (elf.machine.lower(),) * 2
    arch, isa = (name.format(bits) for name in _MACHINES.get(elf.machine, default_names))
    machine = Machine(isa, elf.big_endian and elf.machine not in _ALWAYS_LITTLE_ENDIAN_CODE)
    if target := read_gpu_target(elf):
        machine = machine._replace(cpu=target.partition(":")[0])
    elif elf.machine == "MIPS":
        machine = machine._replace(cpu=_MIPS_RELEASE_6.get(flags >> 28, ""))
    elif elf.machine == "ARM":
        machine = machine._replace(big_endian=elf.big_endian and not flags & _ARM_BE8)
        if _is_microcontroller(elf):
            machine = machine._replace(isa="t32", cpu="cortex-m")
    return arch, machine


def _is_microcontroller(elf: ElfFile) -> bool:
    section = elf.get_section(".ARM.attributes")
    if section is None or not elf.read_section(section):
        return False
    try:
        attributes: Any = elf.pyelftools_file.get_section(section.index)
        return any(
            attribute.value == ord("M")
            for vendor in attributes.iter_subsections("aeabi")
            for scope in vendor.iter_subsubsections()
            for attribute in scope.iter_attributes("TAG_CPU_ARCH_PROFILE")
        )
    except PYELFTOOLS_ERRORS:  # pyelftools rejects tags that it does not know; they follow the profile tag
        return False
