"""The references from an object's code and data to its data. Addresses are signed, as in the database."""

from collections.abc import Iterable
from typing import Final, NamedTuple, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import argsort_column, count_at_most, count_below, gather_rows

# The modes of a relocation. Its value is the symbol's address plus the addend.
ABSOLUTE: Final = 0  # the value is the target: of an instruction's operand, or of a pointer
PC_RELATIVE: Final = 1  # the field is the value minus the place
THROUGH_GOT: Final = 2  # the instruction loads the value from a slot that the linker has yet to create
FILLS_SLOT: Final = 3  # the place is a GOT slot, or another format's equivalent
RESOLVED: Final = 16  # added to a stored kind: a reference at the place, as an index recorded it

# A kind that is never stored: the instruction holds a part of an address, and its target means nothing.
PARTIAL: Final = 7


@final
class DataRelocations:
    """Relocations as columns. One with a name is against a symbol that has no address: its value is the addend."""

    def __init__(self) -> None:
        self.places = vec[i64]()
        self.modes = vec[i64]()
        self.values = vec[i64]()
        self.names: list[str] = []

    def add(self, place: i64, mode: i64, value: i64, name: str) -> None:
        self.places = append(self.places, place)
        self.modes = append(self.modes, mode)
        self.values = append(self.values, value)
        self.names.append(name)

    def sort(self) -> None:
        """Order the relocations by place. The sort is stable."""
        order = argsort_column(self.places)
        self.places = gather_rows(self.places, order)
        self.modes = gather_rows(self.modes, order)
        self.values = gather_rows(self.values, order)
        self.names = [self.names[row] for row in order]

    def select_range(self, start: i64, end: i64) -> "DataRelocations":
        """Return those from `start` to before `end`. Call `sort` first."""
        first, last = count_below(self.places, start), count_at_most(self.places, end - 1)
        selected = DataRelocations()
        selected.places, selected.modes = self.places[first:last], self.modes[first:last]
        selected.values, selected.names = self.values[first:last], self.names[first:last]
        return selected


def collect_relocations(rows: Iterable[tuple[int, int, int, str]]) -> DataRelocations:
    """Return the relocations whose place, mode, value and name are `rows`."""
    relocations = DataRelocations()
    for place, mode, value, name in rows:
        relocations.add(place, mode, value, name)
    return relocations


class AddressSpace(NamedTuple):
    """What decides whether a constant in an object's code is an address."""

    is_relocatable: bool
    has_fixed_addresses: bool  # it is linked to run at its addresses, so no relocation marks them
    big_endian_data: bool
    global_pointer: int | None  # RISC-V's gp
    # The ascending ranges of its regions, and for each whether an unmarked constant can point anywhere into it.
    starts: vec[i64]
    ends: vec[i64]
    are_data: vec[i64]
    addresses_by_name: dict[str, int]  # a cubin's sections and variables, which its operands name


@final
class References:
    """The references of one chunk of code, as columns in ascending order of address.

    An x86 instruction can have two: one in its displacement and one in its immediate.
    """

    def __init__(self) -> None:
        self.addresses = vec[i64]()  # of the instruction, or of a pointer among the code
        self.kinds = vec[i64]()  # a kind of cidx.core.enums, perhaps with INFERRED; or PARTIAL
        self.targets = vec[i64]()  # an address; with a name, the offset from that symbol
        self.names: list[str] = []  # "" unless the target's symbol has no address in this object
        # The bits that encode the target: a mask of the little-endian word at an offset in the instruction.
        self.field_offsets = vec[i64]()
        self.field_masks = vec[i64]()

    def add(
        self, address: i64, kind: i64, target: i64, name: str, field_offset: i64, field_mask: i64
    ) -> None:
        self.addresses = append(self.addresses, address)
        self.kinds = append(self.kinds, kind)
        self.targets = append(self.targets, target)
        self.names.append(name)
        self.field_offsets = append(self.field_offsets, field_offset)
        self.field_masks = append(self.field_masks, field_mask)
