"""AMD code objects: standard ELF and DWARF, with a note that describes the kernels."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from cidx.indexer.formats.elf.gpu_targets import read_amd_metadata, read_amd_target
from cidx.indexer.formats.elf.probe import probe_elf
from cidx.indexer.formats.elf.reader import ElfObject
from cidx.indexer.formats.gpu.kernels import Resources, make_kernel_batch
from cidx.indexer.model.objects import Batch, ProbeRequest, ProbeResult, Problem, Slot, Symbol

_HAS_WAVE32 = re.compile(r"gfx1\d")
_HAS_UNIFIED_REGISTER_FILE = re.compile(r"gfx(?:90a|9[45]|9-4-)")
_WORD_SIZE = 4
_COUNT_SUFFIXES = ("_count", "_size")
_DIMENSIONS = ".reqd_workgroup_size"  # an array, despite its suffix
_VERSION_2_NOTE = ("AMD", 1)  # the owner and type of NT_AMD_HSA_CODE_OBJECT_VERSION


def _count_vgprs(target: str, vgpr_count: int | None, agpr_count: int | None) -> int | None:
    """Return the VGPRs alone: on the models that have AGPRs, the metadata's `vgpr_count` covers both."""
    is_unified = _HAS_UNIFIED_REGISTER_FILE.match(target)
    if not (is_unified or target.startswith("gfx908")):
        return vgpr_count
    if vgpr_count is None or agpr_count is None or vgpr_count < agpr_count:
        return None
    if is_unified:  # the sum, with the VGPRs rounded up to a multiple of 4 if AGPRs follow them
        return vgpr_count - agpr_count
    return vgpr_count if agpr_count == 0 or vgpr_count > agpr_count else None  # the larger of the two


def _parse_resources(kernel: dict[str, Any], target: str, problems: list[Problem]) -> Resources:
    counts = {key: value for key, value in kernel.items() if type(value) is int and 0 <= value < 1 << 62}
    for key in kernel.keys() - counts.keys() - {_DIMENSIONS}:
        if str(key).endswith(_COUNT_SUFFIXES):
            message = f"{key} of {kernel['.symbol']} was left out: it is not a non-negative integer"
            problems.append(Problem("unsupported", message))
    vector_spills, scalar_spills = counts.get(".vgpr_spill_count"), counts.get(".sgpr_spill_count")
    return Resources(
        registers=_count_vgprs(target, counts.get(".vgpr_count"), counts.get(".agpr_count")),
        scalar_registers=counts.get(".sgpr_count"),
        accumulation_registers=counts.get(".agpr_count"),
        spills=scalar_spills if vector_spills is None else vector_spills + (scalar_spills or 0),
        scalar_spills=scalar_spills,
        shared_bytes=counts.get(".group_segment_fixed_size"),
        scratch_bytes=counts.get(".private_segment_fixed_size"),
        argument_bytes=counts.get(".kernarg_segment_size"),
        max_threads=counts.get(".max_flat_workgroup_size"),
        wave_size=counts.get(".wavefront_size"),
    )


class AmdObject(ElfObject):
    def _read_kernel_resources(self) -> dict[str, Resources]:
        """Return each kernel's resources, keyed by the symbol name of its descriptor."""
        if any((owner, kind) == _VERSION_2_NOTE for owner, kind, _ in self.elf.iter_notes()):
            message = "its kernels were left out: code object version 2 is not supported"
            self.problems.append(Problem("unsupported", message))
        try:
            target = read_amd_target(self.elf)
            return {
                kernel[".symbol"]: _parse_resources(kernel, target, self.problems)
                for note in read_amd_metadata(self.elf)
                for kernel in note["amdhsa.kernels"]
            }
        except (ValueError, TypeError, KeyError, AttributeError):
            self.problems.append(Problem("damaged", "the note that describes its kernels cannot be read"))
            return {}

    @cached_property
    def _kernels(self) -> list[tuple[Symbol, Resources]]:
        """A kernel is a function that has a descriptor, whose symbol is the function's with .kd added."""
        symbols = {symbol.name: symbol for symbol in self.read_symbols(self)}
        resources_by_descriptor = self._read_kernel_resources()
        return [
            (symbol, resources_by_descriptor.get(f"{name}.kd", Resources()))
            for name, symbol in symbols.items()
            if f"{name}.kd" in symbols
        ]

    def get_modes(self) -> dict[int, str | None]:
        """Return the decoding mode by address. From gfx10, operand decoding depends on the wave size.

        Functions that are not kernels get the most common wave size.
        """
        if not _HAS_WAVE32.match(self.machine.cpu):
            return {}
        wave64_mode = f"{self.machine.isa}+wavefrontsize64"
        kernel_modes = [
            (symbol, wave64_mode if resources.wave_size == 64 else self.machine.isa)
            for symbol, resources in self._kernels
        ]
        counts = Counter(mode for _, mode in kernel_modes)
        if not counts[wave64_mode]:
            return {}
        [(default_mode, _)] = counts.most_common(1)
        modes: dict[int, str | None] = {
            region.address: default_mode for region in self.regions if region.executable
        }
        modes |= {
            symbol.address + symbol.size: default_mode
            for symbol, mode in kernel_modes
            if mode != default_mode
        }
        return modes | {symbol.address: mode for symbol, mode in kernel_modes}

    def get_slots(self) -> dict[int, Slot]:
        """Return the relocated call targets, keyed by the address that the call's s_getpc_b64 reads.

        Before linking, that address is the apparent target of the call.
        """
        slots = {}
        for addition in self.read_branch_relocations():
            # gfx12 inserts a sign extension before the addition. Only s_getpc_b64 has no source in its low byte.
            has_sign_extension = self.get_memory().read(addition.place - _WORD_SIZE, 1) != b"\0"
            origin = addition.place - _WORD_SIZE * has_sign_extension
            literal = addition.place + _WORD_SIZE
            target = None if addition.address is None else origin + addition.address - literal
            slots[origin] = Slot(addition.name, target)
        return slots

    def iter_extra_batches(self) -> Iterator[Batch]:
        yield from super().iter_extra_batches()
        yield make_kernel_batch(self._kernels, read_amd_target(self.elf), self.regions)


def probe_amd_object(request: ProbeRequest) -> ProbeResult:
    return probe_elf(request, AmdObject)
