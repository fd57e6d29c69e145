"""Flattening overlapping ranges into disjoint ranges."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, make_filled_column


@final
class IntervalMap:
    """Maps address ranges to values. Where ranges overlap, the last one assigned takes precedence."""

    def __init__(self) -> None:
        self._endpoints = vec[i64]()  # the start and the end of each range
        self._values = vec[i64]()

    def assign_range(self, start: i64, end: i64, value: i64) -> None:
        if start < end:
            self._endpoints = append(append(self._endpoints, start), end)
            self._values = append(self._values, value)

    def flatten(self) -> tuple[vec[i64], vec[i64]]:
        """Return the addresses at which the value changes, and the value from each on; NO_VALUE in gaps."""
        boundaries = vec[i64]()
        boundary_indices = make_filled_column(len(self._endpoints), 0)
        for endpoint in argsort_column(self._endpoints):
            if len(boundaries) == 0 or boundaries[len(boundaries) - 1] != self._endpoints[endpoint]:
                boundaries = append(boundaries, self._endpoints[endpoint])
            boundary_indices[endpoint] = len(boundaries) - 1
        values = make_filled_column(len(boundaries), NO_VALUE)
        # Visit the last range first and skip assigned intervals, so that deep nesting takes linear time.
        next_unassigned = vec[i64](capacity=len(boundaries))
        for index in range(i64(len(boundaries))):
            next_unassigned = append(next_unassigned, index)
        for row in range(i64(len(self._values)) - 1, -1, -1):
            index = boundary_indices[2 * row]
            while index < boundary_indices[2 * row + 1]:
                if next_unassigned[index] == index:
                    values[index] = self._values[row]
                    next_unassigned[index] = index + 1
                next_unassigned[index] = next_unassigned[next_unassigned[index]]
                index = next_unassigned[index]
        kept_count: i64 = 0
        for index in range(i64(len(boundaries))):
            if kept_count == 0 or values[index] != values[kept_count - 1]:
                boundaries[kept_count] = boundaries[index]
                values[kept_count] = values[index]
                kept_count += 1
        return boundaries[:kept_count], values[:kept_count]

    def get_ranges(self) -> tuple[vec[i64], vec[i64], vec[i64]]:
        """Return the starts, ends and values of the resulting disjoint ranges."""
        boundaries, values = self.flatten()
        starts = vec[i64]()
        ends = vec[i64]()
        range_values = vec[i64]()
        for index in range(i64(len(boundaries))):
            if values[index] != NO_VALUE:
                starts = append(starts, boundaries[index])
                ends = append(ends, boundaries[index + 1])
                range_values = append(range_values, values[index])
        return starts, ends, range_values
