"""Pausing Python's cycle collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_PROMOTION_THRESHOLD = 50_000


@contextmanager
def pause_gc() -> Iterator[None]:
    """Disable the cycle collector: scanning many new tuples takes longer than creating them, and frees none.

    Only a caller that finds the collector enabled disables it, and that caller always enables it again. So
    no interleaving of threads leaves it disabled, and overlapping pauses cannot extend each other forever.
    """
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        if gc.get_count()[0] > _PROMOTION_THRESHOLD and not gc.get_freeze_count():
            # Move every object to the oldest generation without a collection.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
