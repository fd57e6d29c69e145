from collections import Counter

from tests.fuzz.mutation import make_seeds, try_seed


def test_mutated_inputs_are_indexed_consistently_or_rejected(work):
    seeds = make_seeds(work)
    statuses = Counter(try_seed(number, seeds, work.directory) for number in range(300))
    assert statuses["indexed"] > 100 and statuses["failed"] > 5
