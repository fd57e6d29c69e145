"""Lists of values by key, packed as blobs: a secondary index at a fraction of SQLite's cost."""

from typing import Final, NamedTuple, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, gather_rows, make_filled_column
from cidx.core.interning import HASH_MULTIPLIER
from cidx.core.string_column import StringColumnBuilder, write_number

_RECENT_SLOT_COUNT: Final = 4096


class Pairs(NamedTuple):
    """Parallel columns of keys and values, unsorted and possibly with duplicates."""

    keys: vec[i64]
    values: vec[i64]


@final
class Postings:
    """Collects (key, value) pairs. Only recent duplicates are dropped, so that a worker, not the writer, sorts."""

    def __init__(self) -> None:
        self._recent = make_filled_column(2 * _RECENT_SLOT_COUNT, NO_VALUE)
        self._keys = vec[i64]()
        self._values = vec[i64]()

    def add(self, key: i64, value: i64) -> None:
        slot = 2 * ((key * HASH_MULTIPLIER) >> 52 & (_RECENT_SLOT_COUNT - 1))
        if self._recent[slot] != key or self._recent[slot + 1] != value:
            self._recent[slot] = key
            self._recent[slot + 1] = value
            self._keys = append(self._keys, key)
            self._values = append(self._values, value)

    def get_pairs(self) -> Pairs:
        return Pairs(self._keys, self._values)


def group_pairs(pairs: Pairs) -> tuple[vec[i64], vec[i64], list[bytearray | None]]:
    """Return the sorted keys of `pairs`, each key's minimum value, and its distinct values as sorted offsets.

    The offsets are relative to the minimum and packed as one row.
    """
    order = argsort_column(pairs.values)
    order = gather_rows(order, argsort_column(gather_rows(pairs.keys, order)))
    keys, values = gather_rows(pairs.keys, order), gather_rows(pairs.values, order)
    distinct_keys = vec[i64]()
    min_values = vec[i64]()
    texts = StringColumnBuilder()
    text = texts.text
    first: i64 = 0
    while first < len(keys):
        text.append(ord("0"))
        row = first + 1
        while row < len(keys) and keys[row] == keys[first]:
            if values[row] != values[row - 1]:
                text.append(ord(","))
                write_number(text, values[row] - values[first])
            row += 1
        distinct_keys = append(distinct_keys, keys[first])
        min_values = append(min_values, values[first])
        texts.finish_row()
        first = row
    return distinct_keys, min_values, texts.build_column().pack_numbers()
