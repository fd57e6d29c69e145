"""The constants that registers and stack slots are known to hold at one point of a function."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import make_filled_column
from cidx.isa.operands.effects import NO_REGISTER, EffectDecoder

# Stack slots are numbered after the registers, up to the bits of a mask.
_FIRST_SPILL_SLOT: Final = NO_REGISTER + 1
_LOCATION_COUNT: Final = 63
_BASE_SHIFT: Final = 32

# What a known register holds.
UNKNOWN: Final = 0
PAGE: Final = 1  # the high part of an address
NUMBER: Final = 2  # a constant that need not be an address
KNOWN_ADDRESS: Final = 3
LIKELY_ADDRESS: Final = 4  # a number that is taken for an address


@final
class RegisterState:
    def __init__(self) -> None:
        self.known: i64 = 0  # a mask of registers
        self._slots = make_filled_column(2 * _LOCATION_COUNT, 0)  # each register's class, then its value

    def get_class(self, register: i64) -> i64:
        return self._slots[2 * register] if self.known >> register & 1 else UNKNOWN

    def get_value(self, register: i64) -> i64:
        return self._slots[2 * register + 1]

    def set_value(self, register: i64, value_class: i64, value: i64) -> None:
        if register != NO_REGISTER and value_class != UNKNOWN:
            self.known |= i64(1) << register
            self._slots[2 * register] = value_class
            self._slots[2 * register + 1] = value

    def copy_from(self, other: "RegisterState") -> None:
        self.known = remaining = other.known
        slot: i64 = 0
        while remaining:
            if remaining & 1:
                self._slots[slot] = other._slots[slot]
                self._slots[slot + 1] = other._slots[slot + 1]
            remaining >>= 1
            slot += 2

    def intersect(self, other: "RegisterState") -> bool:
        """Forget the registers that differ in `other`. Return whether there were any."""
        previous = self.known
        self.known &= other.known
        register: i64 = 0
        while self.known >> register:
            if self.known >> register & 1 and (
                self.get_value(register) != other.get_value(register)
                or self.get_class(register) != other.get_class(register)
            ):
                self.known ^= i64(1) << register
            register += 1
        return self.known != previous

    def forget_addresses(self, registers: i64) -> None:
        """Forget those of the mask `registers` that hold anything but a page."""
        register: i64 = 0
        while (self.known & registers) >> register:
            if registers >> register & 1 and self.get_class(register) > PAGE:
                self.known ^= i64(1) << register
            register += 1


@final
class SpillSlots:
    """Numbers the stack slots to which one function spills pages, so that a `RegisterState` holds them too.

    Only pages are followed: a slot with a whole address may be a variable, which a callee can change.
    """

    def __init__(self, effects: EffectDecoder) -> None:
        self._effects = effects
        self._keys = vec[i64]()  # each slot's base register and offset

    def clear(self) -> None:
        self._keys = vec[i64]()

    def _get_key(self) -> i64:
        return (self._effects.base << _BASE_SHIFT) + self._effects.constant

    def store(self, state: RegisterState) -> None:
        """Apply the store to the stack frame that the effect decoder describes."""
        effects, key = self._effects, self._get_key()
        for index in range(i64(len(self._keys))):
            if -effects.pointer_size < self._keys[index] - key < effects.frame_access_size:
                state.known &= ~(i64(1) << (_FIRST_SPILL_SLOT + index))
        self._spill(state, effects.first_transferred, key)
        self._spill(state, effects.second_transferred, key + effects.pointer_size)

    def load(self, state: RegisterState) -> None:
        """As `store`, for a load. Call after its registers have been clobbered."""
        effects, key = self._effects, self._get_key()
        for index in range(i64(len(self._keys))):
            slot, distance = _FIRST_SPILL_SLOT + index, self._keys[index] - key
            if distance == 0 or distance == effects.pointer_size:
                register = effects.second_transferred if distance else effects.first_transferred
                state.set_value(register, state.get_class(slot), state.get_value(slot))

    def _spill(self, state: RegisterState, register: i64, key: i64) -> None:
        if register == NO_REGISTER or state.get_class(register) != PAGE:
            return
        index: i64 = 0
        while index < len(self._keys) and self._keys[index] != key:
            index += 1
        if _FIRST_SPILL_SLOT + index < _LOCATION_COUNT:
            if index == len(self._keys):
                self._keys = append(self._keys, key)
            state.set_value(_FIRST_SPILL_SLOT + index, PAGE, state.get_value(register))
