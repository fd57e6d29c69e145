"""The effect of a load/store architecture's instruction on the registers that may hold addresses."""

from typing import Final

from mypy_extensions import i64

from cidx.core.enums import ADDRESS

NO_REGISTER: Final = 32

# Operations. A "number" is a constant that is an address only if the object is linked at a fixed address.
OTHER: Final = 0
SET_ADDRESS: Final = 1  # destination = constant
SET_PAGE: Final = 2  # destination = constant, the high part of an address
SET_NUMBER: Final = 3  # destination = constant, a part of a number
SET_HIGH_HALF: Final = 4  # destination = constant + the low 16 bits of destination
COPY: Final = 5  # destination = base
ADD: Final = 6  # destination = base + constant
ADD_PC: Final = 7  # destination = base + constant, where constant is the program counter
ACCESS: Final = 8  # reads or writes base + constant, plus index if there is one
ACCESS_FROM_PC: Final = 9  # reads or writes base + constant, where constant is the program counter
LOAD_LITERAL: Final = 10  # reads the address constant; into destination if the literal has a pointer's size


class EffectDecoder:
    """Describes one instruction at a time, in its attributes."""

    def __init__(self, big_endian: bool, pointer_size: i64) -> None:
        self.big_endian = big_endian
        self.pointer_size = pointer_size
        # Register masks: what any call overwrites, and what the ABI allows it to. A compiler that knows the
        # callee may keep a page in the latter across the call.
        self.call_results: i64 = 0
        self.caller_saved: i64 = 0
        self.operation: i64 = OTHER
        self.destination: i64 = NO_REGISTER
        self.base: i64 = NO_REGISTER
        self.index: i64 = NO_REGISTER
        self.constant: i64 = 0
        self.kind: i64 = ADDRESS  # or READ or WRITE, for an access
        self.field_mask: i64 = 0  # the bits of the instruction that encode `constant`
        self.clobbered: i64 = 0  # a mask of the registers that it writes; it may include others
        # For a load or store at a constant offset in the stack frame: its size, and its whole general registers.
        self.frame_access_size: i64 = 0
        self.first_transferred: i64 = NO_REGISTER
        self.second_transferred: i64 = NO_REGISTER

    def decode(self, code: bytes, offset: i64, size: i64, address: i64) -> None:
        self.operation = OTHER
        self.destination = self.base = self.index = NO_REGISTER
        self.kind = ADDRESS
        self.constant = self.field_mask = self.clobbered = self.frame_access_size = 0
        self.decode_instruction(code, offset, size, address)

    def decode_instruction(self, code: bytes, offset: i64, size: i64, address: i64) -> None:
        raise NotImplementedError

    def clobber(self, register: i64) -> None:
        self.clobbered |= i64(1) << register

    def set_result(self, operation: i64, destination: i64, base: i64, constant: i64, field_mask: i64) -> None:
        self.operation, self.destination, self.base = operation, destination, base
        self.constant, self.field_mask = constant, field_mask
        self.clobber(destination)

    def set_access(self, operation: i64, kind: i64, base: i64, constant: i64, field_mask: i64) -> None:
        self.operation, self.kind, self.base = operation, kind, base
        self.constant, self.field_mask = constant, field_mask
