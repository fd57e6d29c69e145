"""Choosing the instructions and source lines of a function that are folded for their lack of samples."""

from collections.abc import Sequence
from itertools import groupby

from cidx.queries.profiles.reports.counters import SampleCounts

_MIN_HOT_FRACTION = 0.002
_CONTEXT_ROW_COUNT = 3
_MIN_FOLDED_ROW_COUNT = 8


def find_cold_rows(rows: Sequence[SampleCounts], function: SampleCounts) -> list[bool]:
    """Return whether each of `rows` is in a long run without a hot row nearby. With no hot row, none is."""
    is_shown = [False] * len(rows)
    for row_index, row in enumerate(rows):
        if row.inclusive and (
            row.period > _MIN_HOT_FRACTION * function.period
            or row.inclusive_period > _MIN_HOT_FRACTION * function.inclusive_period
        ):
            start, end = (
                max(row_index - _CONTEXT_ROW_COUNT, 0),
                min(row_index + _CONTEXT_ROW_COUNT + 1, len(rows)),
            )
            is_shown[start:end] = [True] * (end - start)
    is_cold: list[bool] = []
    for is_run_shown, run in groupby(is_shown):
        length = len(list(run))
        is_cold += [not is_run_shown and _MIN_FOLDED_ROW_COUNT <= length < len(rows)] * length
    return is_cold
