"""The state that the reference finders of all instruction sets share for one chunk of code."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.columns import count_at_most
from cidx.core.enums import POINTER
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.indexer.model.references import (
    ABSOLUTE,
    FILLS_SLOT,
    RESOLVED,
    AddressSpace,
    DataRelocations,
    References,
)
from cidx.isa.model import DecodedRows

_LOW_BITS: Final = 0xFFFF


@final
class Chunk:
    def __init__(
        self,
        decoded: DecodedRows,
        functions: FunctionRanges,
        space: AddressSpace,
        relocations: DataRelocations,
    ) -> None:
        self.addresses = decoded.addresses
        self.forms = decoded.forms
        self.targets = decoded.targets
        self.traits = decoded.form_traits
        self.mnemonics = decoded.form_mnemonics
        self.operands = decoded.form_operands
        self.function_starts = functions.starts
        self.is_relocatable = space.is_relocatable
        self.has_fixed_addresses = space.has_fixed_addresses
        self.big_endian_data = space.big_endian_data
        self.global_pointer = space.global_pointer
        self._starts, self._ends, self._are_data = space.starts, space.ends, space.are_data
        self.relocations = relocations
        self.references = References()

    def is_mapped(self, address: i64) -> bool:
        """Return whether `address` is in a region, or is the end of one."""
        index = count_at_most(self._starts, address) - 1
        return index >= 0 and 0 <= address - self._starts[index] <= self._ends[index] - self._starts[index]

    def is_likely_address(self, number: i64, can_be_in_code: bool) -> bool:
        """Return whether `number`, a constant that no relocation marks, is taken for an address.

        It must be in data or start a function, unless `can_be_in_code`, and not look like a size or a mask.
        """
        if not self.has_fixed_addresses or number >> 12 == 0 or (number + 1) & _LOW_BITS <= 1:
            return False
        index = count_at_most(self._starts, number) - 1
        if index < 0 or number > self._ends[index]:
            return False
        if number == self._ends[index]:  # the end of an array
            return self._are_data[index] != 0
        function_index = count_at_most(self.function_starts, number) - 1
        starts_function = function_index >= 0 and self.function_starts[function_index] == number
        return can_be_in_code or starts_function or self._are_data[index] != 0

    def add_pointer(self, index: i64) -> None:
        """Add a reference for the relocation at `index`, which is in no operand, if it makes a pointer."""
        relocations = self.relocations
        mode = relocations.modes[index]
        if mode == ABSOLUTE or mode == FILLS_SLOT or mode == RESOLVED + POINTER:
            self.references.add(
                relocations.places[index], POINTER, relocations.values[index], relocations.names[index], 0, 0
            )
