"""Pairing the elements of two lists by a series of keys."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def pair_by_keys(
    old: list[T], new: list[T], keys: Iterable[Callable[[T], Hashable]], *, only_unique: bool = False
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """Return the pairs, and the elements of `old` and of `new` that remain, in their order.

    Each of `keys` is applied to what the earlier ones left, and a key of None matches nothing. Elements with
    equal keys are paired in order or, with `only_unique`, not at all.
    """
    pairs = []
    for get_key in keys:
        if not (old and new):
            break
        old_keys, new_keys = list(map(get_key, old)), list(map(get_key, new))
        new_counts = Counter(new_keys if only_unique else ())
        indexes_by_key: dict[Hashable, list[int]] = {}
        for index in reversed(range(len(old))):
            indexes_by_key.setdefault(old_keys[index], []).append(index)
        indexes_by_key.pop(None, None)
        unpaired_new = []
        for element, key in zip(new, new_keys, strict=True):
            indexes = indexes_by_key.get(key)
            if indexes and (not only_unique or len(indexes) == new_counts[key] == 1):
                pairs.append((old[indexes.pop()], element))
            else:
                unpaired_new.append(element)
        unpaired_indexes = {index for indexes in indexes_by_key.values() for index in indexes}
        old = [
            element
            for index, element in enumerate(old)
            if index in unpaired_indexes or old_keys[index] is None
        ]
        new = unpaired_new
    return pairs, old, new
