"""Raw code without a container format: bytes at an address."""

from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import CodeObject, ProbeResult, Section
from cidx.indexer.model.regions import compute_regions
from cidx.isa.model import Machine
from cidx.isa.registry import INSTRUCTION_SETS

_ARCHITECTURES = {"a64": "aarch64", "a32": "arm", "t32": "arm"}
_TEXT_FLAGS, _TEXT_TYPE = 6, "PROGBITS"  # the values of an ELF .text section


def make_machine_columns(machine: Machine | None) -> dict[str, int | str | None]:
    """Return the `arch` and `bits` columns of the `objects` table for `machine`."""
    if machine is None or machine.isa not in INSTRUCTION_SETS:
        return {}
    return {
        "arch": _ARCHITECTURES.get(machine.isa, machine.isa),
        "bits": INSTRUCTION_SETS[machine.isa].address_bits,
    }


class FlatCode(CodeObject):
    """A code object whose bytes are a single executable section."""

    def __init__(self, probe_result: ProbeResult, address: int, size: int) -> None:
        super().__init__()
        self._address = address
        self._blob = probe_result.source.open()
        self.machine = probe_result.machine
        self.big_endian_data = bool(self.machine and self.machine.big_endian)
        file_offset = 0 if self._blob.size else None
        self.sections = [
            Section(".text", address, size, file_offset, _TEXT_FLAGS, _TEXT_TYPE, is_executable=True)
        ]
        self.regions = compute_regions(self.sections, [])

    def get_memory(self) -> Memory:
        return Memory([(self._address, self._blob)])
