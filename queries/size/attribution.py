"""Attributing each byte of code to one group, by walking an object's ranges in address order."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import BoxedColumn, make_filled_column
from cidx.core.interning import KeyInterner


@final
class LabelTable:
    """Maps the row ids of a table to labels: small integers that stand for key values. 0 is the unknown value."""

    def __init__(self, pairs: BoxedColumn) -> None:
        """`pairs` alternates an id and its label. The ids of one object's rows are nearly consecutive."""
        values: vec[i64] = pairs
        first_id: i64 = NO_VALUE
        last_id: i64 = 0
        for offset in range(i64(0), len(values), 2):
            first_id, last_id = min(first_id, values[offset]), max(last_id, values[offset])
        self._first_id = first_id
        self._labels = make_filled_column(last_id - first_id + 1 if len(values) > 0 else 0, 0)
        for offset in range(i64(0), len(values), 2):
            self._labels[values[offset] - first_id] = values[offset + 1]

    def get_label(self, row_id: i64) -> i64:
        offset = row_id - self._first_id
        return self._labels[offset] if 0 <= offset < len(self._labels) else 0


@final
class SizeCounter:
    """Counts the bytes of one object by the labels of their section and function, their file and their scope.

    Call `add_lines` with ascending line ranges, then `finish`. No byte outside `regions` is counted.
    """

    def __init__(
        self,
        regions: BoxedColumn,
        function_ranges: BoxedColumn,
        functions: LabelTable,
        files: LabelTable,
        scopes: LabelTable,
    ) -> None:
        """The columns have three values for each ascending range: start, end, and section label or function id."""
        self._regions: vec[i64] = regions
        self._function_ranges: vec[i64] = function_ranges
        self._functions, self._files, self._scopes = functions, files, scopes
        self._region_offset: i64 = 0
        self._function_offset: i64 = 0
        self._address: i64 = -NO_VALUE - 1  # the bytes below it have been counted
        self._groups = KeyInterner()
        self._counted_units = KeyInterner()
        self._group_labels: list[tuple[int, int, int, int]] = []
        self._sizes = vec[i64]()
        self._counts = vec[i64]()
        self._last_units = vec[i64]()

    def add_lines(self, lines: BoxedColumn) -> None:
        """`lines` has four values for each range: its start, size, file id and scope id."""
        values: vec[i64] = lines
        for offset in range(i64(0), len(values), 4):
            self._count_until(values[offset], 0, NO_VALUE)
            self._count_until(
                values[offset] + values[offset + 1],
                self._files.get_label(values[offset + 2]),
                values[offset + 3],
            )

    def finish(self) -> list[tuple[int, int, int, int, int, int]]:
        """Return each group's section, function, file and scope labels, its size and its count."""
        self._count_until(NO_VALUE, 0, NO_VALUE)
        return [
            (labels[0], labels[1], labels[2], labels[3], self._sizes[group], self._counts[group])
            for group, labels in enumerate(self._group_labels)
        ]

    def _count_until(self, limit: i64, file_label: i64, scope_id: i64) -> None:
        regions, ranges = self._regions, self._function_ranges
        while self._address < limit and self._region_offset < len(regions):
            region = self._region_offset
            if self._address >= regions[region + 1]:
                self._region_offset += 3
                continue
            if self._address < regions[region]:
                self._address = min(limit, regions[region])
                continue
            while self._function_offset < len(ranges) and ranges[self._function_offset + 1] <= self._address:
                self._function_offset += 3
            end = min(limit, regions[region + 1])
            function_id: i64 = NO_VALUE
            if self._function_offset < len(ranges):
                is_inside = ranges[self._function_offset] <= self._address
                end = min(end, ranges[self._function_offset + (1 if is_inside else 0)])
                function_id = ranges[self._function_offset + 2] if is_inside else function_id
            self._add_bytes(end - self._address, regions[region + 2], function_id, file_label, scope_id)
            self._address = end

    def _add_bytes(
        self, size: i64, section_label: i64, function_id: i64, file_label: i64, scope_id: i64
    ) -> None:
        function_label, scope_label = self._functions.get_label(function_id), self._scopes.get_label(scope_id)
        group = self._groups.intern_key(section_label << 32 | function_label, file_label, scope_label)
        if group == len(self._sizes):
            self._group_labels.append((section_label, function_label, file_label, scope_label))
            self._sizes = append(self._sizes, 0)
            self._counts = append(self._counts, 0)
            self._last_units = append(self._last_units, NO_VALUE)
        self._sizes[group] += size
        unit = scope_id if scope_label != 0 else function_id
        if unit != NO_VALUE and unit != self._last_units[group]:
            self._last_units[group] = unit
            unit_count = self._counted_units.count
            if self._counted_units.intern_key(group, unit, 0) == unit_count:
                self._counts[group] += 1
