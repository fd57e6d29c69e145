"""Linear sweep: converts ranges of bytes into rows that cover them without gaps."""

from collections.abc import Callable
from functools import lru_cache, partial

from librt.vecs import vec
from mypy_extensions import i64

from cidx.isa.arch.amdgcn import AmdWalker
from cidx.isa.decoders.crash_isolation import CrashIsolator
from cidx.isa.decoders.registry import get_decoder, get_llvm_decoder
from cidx.isa.model import AMDGCN, DecodedRows, DecoderChoice, Machine
from cidx.isa.registry import create_classifier
from cidx.isa.splitter import MachineStream, RowBuilder


class Sweeper:
    """Sweeps any number of byte ranges into one form table. Rows are in the order of the added ranges."""

    def __init__(self, choice: DecoderChoice) -> None:
        self._choice = choice
        self._rows = RowBuilder()
        self._streams: dict[Machine, MachineStream] = {}
        self._isolator = CrashIsolator()
        # Deferred, so that one isolated child process can execute all the steps.
        self._deferred_steps: list[Callable[[], None]] = []

    def add_code(self, code: bytes, address: int, machine: Machine, restarts: vec[i64]) -> None:
        """Queue `code` at `address` for decoding.

        `restarts` are ascending addresses known to start instructions. Only a prefix may be joined to an
        instruction across one.
        """
        if machine.isa == AMDGCN:
            decode = partial(get_llvm_decoder(machine, self._choice.library).decode_first, self._isolator)
            walker = _get_amd_walker(machine, self._choice.library)
            self._deferred_steps.append(partial(walker.walk, self._rows, code, address, decode))
            return
        if machine not in self._streams:
            self._streams[machine] = MachineStream(
                len(self._streams), machine.isa, create_classifier(machine)
            )
        self._deferred_steps.append(
            partial(self._rows.add_code, self._streams[machine], code, address, restarts)
        )

    def add_data(self, code: bytes, address: int, machine: Machine) -> None:
        self._deferred_steps.append(
            partial(self._rows.add_data, code, address, machine.isa, machine.big_endian)
        )

    def finish(self) -> DecodedRows:
        with self._isolator:
            for step in self._deferred_steps:
                step()
        self._deferred_steps.clear()
        for machine, stream in self._streams.items():
            get_decoder(machine, self._choice).fill(stream.batch)
            self._rows.intern_forms(stream)
        return self._rows.to_decoded()


@lru_cache(maxsize=16)
def _get_amd_walker(machine: Machine, library: str | None) -> AmdWalker:
    return AmdWalker()
