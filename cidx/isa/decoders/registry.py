"""The decoder interface, and decoder selection. Each decoder is loaded on first use."""

from functools import cache
from typing import TYPE_CHECKING, Protocol

from cidx.core.errors import DecoderUnavailable
from cidx.core.failures import Failure, Reason
from cidx.isa.decode_request import DecodeBatch
from cidx.isa.decoders.capstone import CapstoneDecoder
from cidx.isa.model import AMDGCN, SASS, DecoderChoice, Machine

if TYPE_CHECKING:
    from cidx.isa.decoders.llvm import LlvmDecoder


class Decoder(Protocol):
    """Produces the text of instructions. Their lengths and classes come from a classifier."""

    name: str

    def fill(self, batch: DecodeBatch) -> None: ...


def get_decoder_name(machine: Machine, choice: DecoderChoice) -> str:
    """Return a name such as "capstone 5.0.9". Raise DecoderUnavailable if no decoder supports `machine`."""
    if machine.isa == SASS:
        from cidx.isa.decoders.nvdisasm import Nvdisasm

        return Nvdisasm(machine.cpu).name
    return get_decoder(machine, choice).name


def get_decoder(machine: Machine, choice: DecoderChoice) -> Decoder:
    if choice.name == "llvm" or machine.isa == AMDGCN:
        return get_llvm_decoder(machine, choice.library)
    if choice.name != "capstone":
        raise DecoderUnavailable(f"no disassembler is called {choice.name!r}: choose capstone or llvm")
    return _get_capstone_decoder(machine)


def get_llvm_decoder(machine: Machine, library: str | None) -> "LlvmDecoder":
    decoder = _try_create_llvm_decoder(machine, library)
    if isinstance(decoder, Failure):
        raise DecoderUnavailable(decoder.message)
    return decoder


@cache
def _get_capstone_decoder(machine: Machine) -> CapstoneDecoder:
    return CapstoneDecoder(machine)


@cache
def _try_create_llvm_decoder(machine: Machine, library: str | None) -> "LlvmDecoder | Failure":
    """Create the LLVM decoder for `machine`. A failure is cached too, since detecting it costs a fork."""
    from cidx.isa.decoders.llvm import LlvmDecoder

    try:
        return LlvmDecoder(machine, library)
    except DecoderUnavailable as error:
        return Failure(Reason.NO_INSTRUCTIONS, str(error))
