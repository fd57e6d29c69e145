"""A hash table over native integers, for lookups made once per instruction or line."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import make_filled_column

HASH_MULTIPLIER: Final = 0x2545F4914F6CDD1D
EMPTY: Final = -1


@final
class KeyInterner:
    """Assigns consecutive ids from 0 to distinct keys of three integers, in order of first appearance."""

    def __init__(self) -> None:
        self.count: i64 = 0
        self._keys = vec[i64]()
        self._slots = make_filled_column(64, EMPTY)

    def intern_key(self, first: i64, second: i64, third: i64) -> i64:
        slot = self._find_slot(first, second, third)
        key_id = self._slots[slot]
        if key_id != EMPTY:
            return key_id
        key_id = self.count
        self.count += 1
        self._slots[slot] = key_id
        self._keys = append(self._keys, first)
        self._keys = append(self._keys, second)
        self._keys = append(self._keys, third)
        if self.count * 2 > len(self._slots):
            self._grow_table()
        return key_id

    def _find_slot(self, first: i64, second: i64, third: i64) -> i64:
        """Return the index of the slot that contains the key, or else of the empty slot to insert it in."""
        mask: i64 = len(self._slots) - 1
        slot = (mix_hash(mix_hash(mix_hash(first) + second) + third) >> 8) & mask
        while True:
            offset = self._slots[slot] * 3
            if offset < 0:
                return slot
            if (
                self._keys[offset] == first
                and self._keys[offset + 1] == second
                and self._keys[offset + 2] == third
            ):
                return slot
            slot = (slot + 1) & mask

    def _grow_table(self) -> None:
        self._slots = make_filled_column(len(self._slots) * 4, EMPTY)
        for key_id in range(self.count):
            offset = key_id * 3
            slot = self._find_slot(self._keys[offset], self._keys[offset + 1], self._keys[offset + 2])
            self._slots[slot] = key_id


def mix_hash(value: i64) -> i64:
    value *= HASH_MULTIPLIER
    return value ^ (value >> 32)
