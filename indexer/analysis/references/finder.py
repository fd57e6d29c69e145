"""Finding the references of one chunk of code, with the finder of each instruction set."""

from collections.abc import Callable
from typing import Final

from cidx.core.columns import count_at_most, count_below
from cidx.indexer.analysis.cfg.transfers import Transfers
from cidx.indexer.analysis.references.chunk import Chunk
from cidx.indexer.analysis.references.dataflow import DataflowFinder
from cidx.indexer.analysis.references.gpu import AmdFinder, SassFinder
from cidx.indexer.analysis.references.x86 import X86Finder
from cidx.indexer.model.objects import DecodeTask
from cidx.indexer.model.references import References
from cidx.isa.model import AMDGCN, SASS, DecodedRows, Machine
from cidx.isa.operands.a64 import A64Effects
from cidx.isa.operands.arm import A32Effects, T32Effects
from cidx.isa.operands.effects import EffectDecoder
from cidx.isa.operands.riscv import RiscVEffects

_X86_ADDRESS_BITS: Final = {"x86-64": 64, "i386": 32}
# Each decoder, and the size of a pointer.
_EFFECT_DECODERS: Final[dict[str, tuple[Callable[[bool, int], EffectDecoder], int]]] = {
    "a64": (A64Effects, 8),
    "a32": (A32Effects, 4),
    "t32": (T32Effects, 4),
    "riscv32": (RiscVEffects, 4),
    "riscv64": (RiscVEffects, 8),
}

_Finder = X86Finder | DataflowFinder | AmdFinder | SassFinder


def _create_finder(machine: Machine, chunk: Chunk, task: DecodeTask, transfers: Transfers) -> _Finder | None:
    if machine.isa in _X86_ADDRESS_BITS:
        return X86Finder(chunk, _X86_ADDRESS_BITS[machine.isa])
    if machine.isa == AMDGCN:
        return AmdFinder(chunk, task.slots)
    if machine.isa == SASS:
        return SassFinder(chunk, task.address_space.addresses_by_name)
    if machine.isa not in _EFFECT_DECODERS:
        return None
    create_decoder, pointer_size = _EFFECT_DECODERS[machine.isa]
    return DataflowFinder(
        chunk, create_decoder(machine.big_endian, pointer_size), transfers, task.memory.read
    )


def find_references(decoded: DecodedRows, transfers: Transfers, task: DecodeTask) -> References:
    chunk = Chunk(decoded, task.functions, task.address_space, task.data_relocations)
    places = chunk.relocations.places
    finders: dict[Machine, _Finder | None] = {}
    for start, end, machine, is_data in task.runs:
        if is_data:
            for relocation in range(count_below(places, start), count_at_most(places, end - 1)):
                chunk.add_pointer(relocation)
            continue
        if machine not in finders:
            finders[machine] = _create_finder(machine, chunk, task, transfers)
        finder = finders[machine]
        if finder is not None:
            first_row, end_row = (
                count_below(chunk.addresses, start),
                count_at_most(chunk.addresses, end - 1),
            )
            finder.scan(task.memory.read(start, end - start), start, first_row, end_row)
    return chunk.references
