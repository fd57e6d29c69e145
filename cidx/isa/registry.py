"""The supported instruction sets, and each decoder's identifiers for them."""

from collections.abc import Callable
from typing import NamedTuple

from cidx.core.errors import BadRequest, DecoderUnavailable
from cidx.isa.arch.a64 import A64
from cidx.isa.arch.arm import A32, T32
from cidx.isa.arch.mips import Mips, MipsRelease6
from cidx.isa.arch.powerpc import PowerPC
from cidx.isa.arch.riscv import RiscV
from cidx.isa.arch.s390x import S390x
from cidx.isa.arch.x86 import X86
from cidx.isa.classifier import Classifier
from cidx.isa.model import AMDGCN, Machine

# AMDGCN has no classifier here: only LLVM gives its instruction lengths, so AmdWalker decodes it.

# From capstone.h.
CS_ARM, CS_ARM64, CS_MIPS, CS_X86, CS_PPC, CS_SYSZ, CS_RISCV = 0, 1, 2, 3, 4, 6, 15
MODE_32, MODE_64, MODE_BIG_ENDIAN = 1 << 2, 1 << 3, 1 << 31
THUMB, MCLASS, V8 = 1 << 4, 1 << 5, 1 << 6
RISCV32, RISCV64, RISCVC = 1 << 0, 1 << 1, 1 << 2
MIPS_R6 = 1 << 6

ARM_FEATURES = "+neon,+crypto,+crc,+fullfp16,+fp16fml,+dotprod,+bf16,+i8mm,+sb,+ras"
CORTEX_M_FEATURES = "+dsp,+fp-armv8d16,+fullfp16,+8msecext,+lob,+pacbti"
RISCV_FEATURES = (
    "+m,+a,+f,+d,+c,+v,+h,+zba,+zbb,+zbc,+zbs,+zbkb,+zbkx,+zk,+zks,+zfh,+zfa,+zcb,+zicond,+zicbom,+zicbop,"
    "+zicboz,+zihintpause,+zawrs,+zacas,+zabha,+zimop,+zcmop,+zvfh,+zvbb,+zvbc,+zvkg,+zvkn,+zvks,+svinval"
)


class CapstoneTarget(NamedTuple):
    architecture: int
    modes: tuple[int, ...]  # each later mode is tried on what the earlier modes cannot decode


class LlvmTarget(NamedTuple):
    backend: str  # as in LLVMInitializeX86Disassembler
    little_endian_arch: str  # the triple's architecture; empty if code never has this byte order
    big_endian_arch: str
    cpu: str = ""
    features: str = ""


class InstructionSet(NamedTuple):
    classifier: Callable[[bool, int], Classifier]
    address_bits: int
    capstone: CapstoneTarget
    llvm: LlvmTarget


def _define_arm(
    classifier: Callable[[bool, int], Classifier], mode: int, name: str, features: str
) -> InstructionSet:
    llvm = LlvmTarget("ARM", name, name.replace("v", "ebv", 1), "", features)
    return InstructionSet(classifier, 32, CapstoneTarget(CS_ARM, (mode, mode | V8)), llvm)


def _define_riscv(bits: int, mode: int) -> InstructionSet:
    llvm = LlvmTarget("RISCV", f"riscv{bits}", "", "", RISCV_FEATURES)
    return InstructionSet(RiscV, bits, CapstoneTarget(CS_RISCV, (mode | RISCVC,)), llvm)


def _define_powerpc(bits: int, mode: int, name: str) -> InstructionSet:
    llvm = LlvmTarget("PowerPC", f"{name}le", name, "future")
    return InstructionSet(PowerPC, bits, CapstoneTarget(CS_PPC, (mode,)), llvm)


def _define_mips(bits: int, mode: int, name: str, cpu: str) -> InstructionSet:
    llvm = LlvmTarget("Mips", f"{name}el", name, cpu, "+msa,+fp64,+virt")
    return InstructionSet(
        MipsRelease6 if mode & MIPS_R6 else Mips, bits, CapstoneTarget(CS_MIPS, (mode,)), llvm
    )


INSTRUCTION_SETS = {
    "x86-64": InstructionSet(X86, 64, CapstoneTarget(CS_X86, (MODE_64,)), LlvmTarget("X86", "x86_64", "")),
    "i386": InstructionSet(X86, 32, CapstoneTarget(CS_X86, (MODE_32,)), LlvmTarget("X86", "i386", "")),
    "a64": InstructionSet(
        A64, 64, CapstoneTarget(CS_ARM64, (0,)), LlvmTarget("AArch64", "aarch64", "", "", "+all")
    ),
    "a32": _define_arm(A32, 0, "armv8.6a", ARM_FEATURES),
    "t32": _define_arm(T32, THUMB, "thumbv8.6a", ARM_FEATURES),
    "riscv32": _define_riscv(32, RISCV32),
    "riscv64": _define_riscv(64, RISCV64),
    "ppc32": _define_powerpc(32, MODE_32, "powerpc"),
    "ppc64": _define_powerpc(64, MODE_64, "powerpc64"),
    "s390x": InstructionSet(
        S390x, 64, CapstoneTarget(CS_SYSZ, (0,)), LlvmTarget("SystemZ", "", "s390x", "arch14")
    ),
    "mips32": _define_mips(32, MODE_32, "mips", "mips32r5"),
    "mips64": _define_mips(64, MODE_64, "mips64", "mips64r5"),
}

# Keyed by instruction set and the `cpu` that changes its decoding.
VARIANTS = {
    ("t32", "cortex-m"): _define_arm(T32, THUMB | MCLASS, "thumbv8.1m.main", CORTEX_M_FEATURES),
    ("mips32", "mips32r6"): _define_mips(32, MODE_32 | MIPS_R6, "mips", "mips32r6"),
    ("mips32", "mips64r6"): _define_mips(32, MODE_64 | MIPS_R6, "mips64", "mips64r6"),
    ("mips64", "mips64r6"): _define_mips(64, MODE_64 | MIPS_R6, "mips64", "mips64r6"),
}

ISA_ALIASES = {
    "aarch64": "a64",
    "arm64": "a64",
    "arm": "a32",
    "thumb": "t32",
    "x86_64": "x86-64",
    "amd64": "x86-64",
}


def resolve_isa_name(name: str) -> str:
    """Return the canonical instruction set name for a user-supplied `name` or alias."""
    isa = ISA_ALIASES.get(name.lower(), name.lower())
    if isa not in INSTRUCTION_SETS:
        raise BadRequest(f"{name}: the instruction sets are {', '.join(INSTRUCTION_SETS)}")
    return isa


def get_instruction_set(machine: Machine) -> InstructionSet:
    instruction_set = VARIANTS.get((machine.isa, machine.cpu)) or INSTRUCTION_SETS.get(machine.isa)
    if instruction_set is None:
        raise DecoderUnavailable(f"no decoder supports the instruction set {machine.isa!r}")
    return instruction_set


def has_big_endian_code(machine: Machine) -> bool:
    """Return whether instructions are big-endian. An ISA with one byte order ignores `machine.big_endian`."""
    llvm = get_instruction_set(machine).llvm
    return (
        machine.big_endian if llvm.little_endian_arch and llvm.big_endian_arch else bool(llvm.big_endian_arch)
    )


def create_classifier(machine: Machine) -> Classifier:
    instruction_set = get_instruction_set(machine)
    return instruction_set.classifier(has_big_endian_code(machine), instruction_set.address_bits)


def get_capstone_target(machine: Machine) -> CapstoneTarget:
    architecture, modes = get_instruction_set(machine).capstone
    endian_mode = MODE_BIG_ENDIAN if has_big_endian_code(machine) else 0
    return CapstoneTarget(architecture, tuple(mode | endian_mode for mode in modes))


def get_llvm_target(machine: Machine) -> tuple[str, str, str, str]:
    """Return LLVM's backend, triple, CPU and features for `machine`."""
    if machine.isa == AMDGCN:
        return "AMDGPU", "amdgcn-amd-amdhsa", machine.cpu, machine.features
    llvm = get_instruction_set(machine).llvm
    big_endian = has_big_endian_code(machine)
    endian_feature = "+big-endian-instructions" if big_endian and llvm.backend == "ARM" else ""
    features = ",".join(filter(None, [llvm.features, endian_feature, machine.features]))
    return (
        llvm.backend,
        f"{llvm.big_endian_arch if big_endian else llvm.little_endian_arch}-unknown-linux",
        llvm.cpu,
        features,
    )
