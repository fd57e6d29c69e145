"""Walking code from an address, one instruction after another, to the end of a range."""

from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE, to_signed, to_unsigned
from cidx.core.errors import BadRequest
from cidx.isa.arch.arm import MAX_IT_BLOCK_LENGTH
from cidx.isa.classifier import TRUNCATED, Classifier, get_instruction_size
from cidx.isa.model import (
    CONDITIONAL,
    DATA_BARRIER,
    DETAIL_MASK,
    DIRECT_JUMP,
    EXCEPTION_RETURN,
    EXPLICIT_RETURN,
    IMPLIED_RETURN,
    INDIRECT_JUMP,
    INSTRUCTION_BARRIER,
    LINKS,
    OWN_CONDITION,
    SIZE_MASK,
    SIZE_SHIFT,
    STARTS_TRANSACTION,
    SWITCHES_ISA,
    THROUGH_SLOT,
    WAITS_FOR_EVENT,
    Machine,
)
from cidx.isa.registry import INSTRUCTION_SETS, create_classifier
from cidx.queries.trace.images import Image, View
from cidx.queries.trace.records import TraceRange, Waypoints

# The instruction sets that can be followed. Those of one family may share an object.
FAMILIES: Final = {
    "a64": "arm",
    "a32": "arm",
    "t32": "arm",
    "x86-64": "x86",
    "i386": "x86",
    "riscv32": "riscv32",
    "riscv64": "riscv64",
}
CORTEX_M: Final = "cortex-m"
NO_LIMIT: Final = 1 << 62
IT_OPCODE: Final = b"\xbf"
MAX_IT_DISTANCE: Final = 14  # the most bytes from an IT to the last instruction of its block


@final
class _Cursor:
    """Steps through instructions, continuing into the next image where two are adjacent."""

    def __init__(self, view: View, image: Image, start: int, classifier: Classifier) -> None:
        self._view = view
        self._classifier = classifier
        self._code = view.read_code(image, start)
        self._offset: i64 = 0
        self._start = start
        self._signed_start: i64 = to_signed(start)
        self.length: i64 = 0
        self.count: i64 = 0
        # Attributes of the last instruction:
        self.traits: i64 = 0
        self.target: i64 = NO_VALUE

    def step(self) -> bool:
        """Advance by one instruction. Return False if it is not entirely within the images."""
        while True:
            if self._offset < len(self._code):
                traits = self._classifier.classify_next(
                    self._code, self._offset, self._signed_start + self.length
                )
                if traits != TRUNCATED:
                    break
            if not self._read_more_code():
                return False
        self.traits, self.target = traits, self._classifier.target
        self._offset += get_instruction_size(traits)
        self.length += get_instruction_size(traits)
        self.count += 1
        return True

    def _read_more_code(self) -> bool:
        remaining_code = self._code[self._offset :]
        address = self._start + int(self.length) + len(remaining_code)
        image = self._view.find_image(address)
        if image is None:
            return False
        self._code, self._offset = remaining_code + self._view.read_code(image, address), 0
        return True


@final
class Walker:
    def __init__(self, view: View, waypoints: Waypoints, is_cortex_m: bool | None) -> None:
        """If `is_cortex_m` is None, each image uses the core profile that it was indexed with."""
        self.view = view
        self._is_cortex_m = is_cortex_m
        self._wfi_wfe, self._dsb_dmb, self._tstart = map(bool, waypoints)

    def walk(self, start: int, isa: str | None, atom: str, ended_by: str, limit: int) -> TraceRange:
        """Return the range from `start`.

        `limit` is in bytes if `ended_by` is "end", and in instructions if it is "single" or "count".
        """
        image = self.view.find_image(start)
        if image is None or isa is None:
            return self._make_no_access_range(start, isa, atom)
        machine = self._select_machine(image, start, isa)
        classifier = create_classifier(machine)
        if start % int(classifier.alignment) or start > _get_address_mask(isa):
            raise BadRequest(f"no {isa} instruction can start at {start:#x}")
        cursor = _Cursor(self.view, image, start, classifier)
        max_length: i64 = min(limit, NO_LIMIT) if ended_by == "end" else NO_LIMIT
        max_count: i64 = min(limit, NO_LIMIT) if ended_by in ("single", "count") else NO_LIMIT
        stops_at_waypoint, is_cortex_m = ended_by == "waypoint", machine.cpu == CORTEX_M
        while cursor.length < max_length and cursor.count < max_count:
            if not cursor.step():
                if cursor.count == 0:
                    return self._make_no_access_range(start, isa, atom)
                return self._make_range(start, machine, atom, "no_access", cursor)
            if is_cortex_m and cursor.traits & SWITCHES_ISA:  # BLX to A32, which these cores lack
                cursor.traits &= SIZE_MASK << SIZE_SHIFT | CONDITIONAL
            if stops_at_waypoint and self._get_waypoint_type(cursor.traits) is not None:
                break
        return self._make_range(start, machine, atom, ended_by, cursor)

    def get_isa_if_mapped(self, address: int | None, isa: str | None) -> str | None:
        return isa if address is not None and self.view.contains(address) else None

    def _select_machine(self, image: Image, start: int, isa: str) -> Machine:
        if isa not in FAMILIES:
            raise BadRequest(f"{isa} code cannot be followed; these can: {', '.join(FAMILIES)}")
        if image.kind != "raw" and FAMILIES.get(image.isa) != FAMILIES[isa]:
            raise BadRequest(f"{image.path}: the code at {start:#x} is {image.isa}, not {isa}")
        is_cortex_m = image.cpu == CORTEX_M if self._is_cortex_m is None else self._is_cortex_m
        if is_cortex_m and isa != "t32":
            raise BadRequest(f"{image.path}: an M-profile core runs only t32, not {isa}")
        return Machine(isa, bool(image.big_endian), CORTEX_M if is_cortex_m else "")

    def _get_waypoint_type(self, traits: i64) -> str | None:
        """Return the waypoint type for `traits`, or None if the instruction is not a waypoint."""
        if traits & (DIRECT_JUMP | INDIRECT_JUMP):
            return "branch" if traits & DIRECT_JUMP else "indirect"
        detail = traits & DETAIL_MASK
        if detail == INSTRUCTION_BARRIER:
            return "isb"
        if detail == DATA_BARRIER and self._dsb_dmb:
            return "dsb_dmb"
        if detail == WAITS_FOR_EVENT and self._wfi_wfe:
            return "wfi_wfe"
        return "tstart" if detail == STARTS_TRANSACTION and self._tstart else None

    def _make_no_access_range(self, start: int, isa: str | None, atom: str) -> TraceRange:
        return TraceRange(
            kind="no_access",
            start=start,
            end=start,
            count=0,
            isa=isa,
            atom=atom,
            last_size=None,
            type=None,
            subtype=None,
            conditional=None,
            in_it_block=None,
            link=None,
            ended_by="no_access",
            next=None,
            next_isa=None,
            next_from=None,
            address=start,
            trace_id=self.view.trace_id,
        )

    def _make_range(
        self, start: int, machine: Machine, atom: str, ended_by: str, cursor: _Cursor
    ) -> TraceRange:
        isa, traits, end = machine.isa, cursor.traits, start + int(cursor.length)
        last_address = end - int(get_instruction_size(traits))
        is_complete = ended_by != "no_access"
        in_it_block = self._is_in_it_block(machine, cursor, last_address)
        next_address: int | None = end & _get_address_mask(isa) if is_complete else None
        next_isa = isa
        if is_complete and atom == "E" and traits & (DIRECT_JUMP | INDIRECT_JUMP):
            next_address = self._get_branch_target(cursor, last_address, isa)
            if traits & SWITCHES_ISA:
                next_isa = "a32" if isa == "t32" else "t32"
        is_unconditional = is_complete and not traits & CONDITIONAL and in_it_block is False
        return TraceRange(
            kind="range",
            start=start,
            end=end,
            count=cursor.count,
            isa=isa,
            atom=atom,
            last_size=get_instruction_size(traits),
            type=self._get_waypoint_type(traits) or "other",
            subtype=_get_subtype(traits, isa),
            conditional=traits & OWN_CONDITION != 0,
            in_it_block=in_it_block,
            link=traits & LINKS != 0,
            ended_by=ended_by,
            next=next_address,
            next_isa=self.get_isa_if_mapped(next_address, next_isa),
            next_from=None if next_address is None else "code",
            address=None if is_complete else to_unsigned(end),
            contradiction=(
                format_contradiction(f"atom N on the unconditional instruction at {last_address:#x}")
                if atom == "N" and is_unconditional
                else None
            ),
            trace_id=self.view.trace_id,
        )

    def _get_branch_target(self, cursor: _Cursor, last_address: int, isa: str) -> int | None:
        if cursor.target == NO_VALUE or cursor.traits & THROUGH_SLOT:
            return None
        image = self.view.find_image(last_address)
        if image is not None and image.kind == "relocatable":  # the encoded target is not yet relocated
            instruction = self.view.images.find_instruction(image, last_address, isa)
            return None if instruction is None else instruction.target
        return to_unsigned(cursor.target)

    def _is_in_it_block(self, machine: Machine, cursor: _Cursor, last_address: int) -> bool | None:
        """Return whether the instruction at `last_address` is in an IT block.

        Return None if the walk started too late to decide, and the preceding bytes are ambiguous.
        """
        if machine.isa != "t32" or cursor.traits & OWN_CONDITION:
            return False
        if cursor.traits & CONDITIONAL or cursor.count > MAX_IT_BLOCK_LENGTH:
            return cursor.traits & CONDITIONAL != 0
        image = self.view.find_image(last_address)
        if image is None or not self._can_be_in_it_block(machine, image, last_address):
            return False
        instruction = self.view.images.find_instruction(image, last_address, "t32")
        return True if instruction is not None and instruction.conditional else None

    def _can_be_in_it_block(self, machine: Machine, image: Image, address: int) -> bool:
        """Return whether an IT could cover `address`.

        Thumb cannot be decoded backwards, so try every offset.
        """
        scan_start = max(image.start + image.start % 2, address - MAX_IT_DISTANCE)
        code = b""
        while scan_start + len(code) < address:
            code += self.view.images.read_code(image, scan_start + len(code))[:MAX_IT_DISTANCE]
        instruction_offset: i64 = address - scan_start
        if IT_OPCODE not in code[:instruction_offset]:
            return False
        code = code[:instruction_offset] + b"\0\0"  # a placeholder instruction with no condition of its own
        for candidate_offset in range(i64(0), instruction_offset, 2):
            classifier, offset = create_classifier(machine), candidate_offset
            while offset < instruction_offset:
                offset += get_instruction_size(classifier.classify_next(code, offset, offset))
            if (
                offset == instruction_offset
                and classifier.classify_next(code, instruction_offset, instruction_offset) & CONDITIONAL
            ):
                return True
        return False


def format_contradiction(evidence: str) -> str:
    return f"{evidence}: likely a wrong image"


def _get_address_mask(isa: str) -> int:
    return (1 << INSTRUCTION_SETS[isa].address_bits) - 1


def _get_subtype(traits: i64, isa: str) -> str:
    detail = traits & DETAIL_MASK
    if traits & LINKS:
        return "link"
    if detail == IMPLIED_RETURN and FAMILIES[isa] == "arm":
        return "implied_ret"
    if detail == EXPLICIT_RETURN or detail == IMPLIED_RETURN:
        return "ret"
    return "eret" if detail == EXCEPTION_RETURN else "none"
