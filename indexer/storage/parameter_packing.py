"""Converting columns to the parameters of multi-row statements.

Binding an integer costs more than SQLite's extraction of a bit field, so several are packed into each word.
"""

from collections.abc import Iterator
from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import make_filled_column
from cidx.core.string_column import StringColumn

# SQLite stores NaN as NULL, and sqlite3 binds a float several times as fast as it does None.
_NULL: Final[list[object]] = [float("nan")]
_WORD_BITS: Final = 63
_MAX_PACKED_VALUE: Final = 1 << 61  # so that no difference of two overflows
_ALWAYS_UNBASED_LIMIT: Final = 1 << 16
_MIN_PACKED_ROWS: Final = 16
# Flags for how a statement receives a field. With no flag, the field is a parameter of each row.
_CONSTANT: Final = 1
_MASKED: Final = 2  # another field follows it in its word
_SHIFTED: Final = 4  # it follows another field in its word
_BASED: Final = 8
_NULLABLE: Final = 16


@final
class Field:
    """One column. `values` is a vec, Texts, a list or a tuple. `base` is added to each value of a reference."""

    def __init__(self, values: Any, is_nullable: bool, base: i64) -> None:
        self._is_nullable = is_nullable
        self._base = base
        self._is_vec = not isinstance(values, list | tuple | StringColumn)
        self._integers: vec[i64] = values if self._is_vec else vec[i64]()
        self._texts = values if isinstance(values, StringColumn) else None
        self._objects: list[Any] = (
            values if isinstance(values, list) else list(values) if isinstance(values, tuple) else []
        )
        self.flags: i64 = 0
        self.bits: i64 = _WORD_BITS
        self.shift: i64 = 0
        self._first: i64 = 0
        self._origin: i64 = 0  # the value that is packed as 0; if there are nulls, 0 encodes NULL

    def measure(self, first: i64, end: i64) -> None:
        """Set `flags` and `bits` for the rows from `first` to `end`."""
        self.flags = 0
        self.bits = _WORD_BITS
        if end - first < _MIN_PACKED_ROWS or self._texts is not None:
            return
        self._first = first
        if self._is_vec:
            self._measure_integers(first, end)
        elif all(self._objects[row] == self._objects[first] for row in range(first, end)):
            self.flags = _CONSTANT

    def _measure_integers(self, first: i64, end: i64) -> None:
        values = self._integers
        low: i64 = NO_VALUE
        high: i64 = -NO_VALUE
        high_including_null: i64 = -NO_VALUE
        for row in range(first, end):
            value = values[row]
            low = min(low, value)
            high_including_null = max(high_including_null, value)
            high = max(high, high if value == NO_VALUE else value)
        has_null = high_including_null == NO_VALUE
        if low == high_including_null:
            self.flags = _CONSTANT
        elif low > -_MAX_PACKED_VALUE and high < _MAX_PACKED_VALUE and (self._is_nullable or not has_null):
            self._origin = low - 1 if has_null else low
            # Adding a base costs the statement an operation, so a few more bits are used to avoid it.
            if self._origin + self._base >= 0 and high + self._base < max(
                _ALWAYS_UNBASED_LIMIT, min(high - low, _MAX_PACKED_VALUE >> 2) << 2
            ):
                self._origin = -self._base
            else:
                self.flags = _BASED
            self.flags |= _NULLABLE if has_null else 0
            self.bits = int(high - self._origin).bit_length()

    def add_constants(self, constants: list[object]) -> None:
        """Append the field's constant parameters to `constants`, in the order of `_format_expression`."""
        if self.flags == _CONSTANT:
            constants.append(None)
            self.fill_parameters(make_filled_column(1, self._first), constants, len(constants) - 1, 1)
            return
        mask = i64(NO_VALUE) >> _WORD_BITS - self.bits
        if self.flags & _NULLABLE:
            constants.append(mask << self.shift)
        if self.flags & _SHIFTED:
            constants.append(self.shift)
        if self.flags & _MASKED:
            constants.append(mask)
        if self.flags & _BASED:
            constants.append(self._origin + self._base)

    def pack(self, rows: vec[i64], words: vec[i64]) -> None:
        values, origin, shift = self._integers, self._origin, self.shift
        for index in range(i64(len(rows))):
            value = values[rows[index]]
            words[index] |= ((origin if value == NO_VALUE else value) - origin) << shift

    def fill_parameters(
        self, rows: vec[i64], parameters: list[object], parameter_index: i64, stride: i64
    ) -> None:
        if self._is_vec:
            self._fill_integer_parameters(rows, parameters, parameter_index, stride)
            return
        null, texts = _NULL[0], self._texts
        for row in rows:
            value: Any = self._objects[row] if texts is None else texts.get_string(row)
            is_null = self._is_nullable and (value is None or (isinstance(value, str) and len(value) == 0))
            parameters[parameter_index] = null if is_null else value + self._base if self._base else value
            parameter_index += stride

    def _fill_integer_parameters(
        self, rows: vec[i64], parameters: list[object], parameter_index: i64, stride: i64
    ) -> None:
        for row in rows:
            value = self._integers[row]
            if value == NO_VALUE and self._is_nullable:
                parameters[parameter_index] = _NULL[0]
            else:
                parameters[parameter_index] = value + self._base
            parameter_index += stride


def _format_expression(flags: i64, column: str) -> str:
    if flags == _CONSTANT:
        return "?"
    value = column + (" >> ?" if flags & _SHIFTED else "") + (" & ?" if flags & _MASKED else "")
    value = f"({value}) + ?" if flags & _BASED else value
    return f"CASE WHEN {column} & ? THEN {value} END" if flags & _NULLABLE else value


@final
class Layout:
    """The parameter layout of the rows from `first` to `end`. Each slot is one unpacked field or a word of several."""

    def __init__(self, fields: list[Field], first: i64, end: i64) -> None:
        self._fields = fields
        self._slots: list[list[Field]] = []
        self._slot_indexes: list[int] = []  # each field's slot
        word_slot: i64 = -1
        used_bits: i64 = _WORD_BITS
        for field in fields:
            field.measure(first, end)
            if field.flags == _CONSTANT:
                self._slot_indexes.append(-1)
            elif used_bits + field.bits <= _WORD_BITS:
                self._slots[word_slot][-1].flags |= _MASKED
                field.flags |= _SHIFTED
                field.shift = used_bits
                used_bits += field.bits
                self._slots[word_slot].append(field)
                self._slot_indexes.append(word_slot)
            else:
                field.shift = 0
                if field.bits < _WORD_BITS:
                    word_slot, used_bits = i64(len(self._slots)), field.bits
                self._slot_indexes.append(len(self._slots))
                self._slots.append([field])
        for slot in self._slots:
            if len(slot) == 1:
                slot[0].flags = 0

    def get_cache_key(self) -> bytes:
        """Return a key that is equal for layouts with the same `format_select_clause` result."""
        return bytes(
            [field.flags for field in self._fields] + [slot_index + 1 for slot_index in self._slot_indexes]
        )

    def format_select_clause(self, rows_per_statement: i64) -> str:
        """Return the text after SELECT in a query for up to `rows_per_statement` rows."""
        results = [
            _format_expression(field.flags, f"column{slot_index + 1}")
            for field, slot_index in zip(self._fields, self._slot_indexes, strict=True)
        ]
        row = f"({','.join(['?'] * len(self._slots)) or 0})"
        # Recent SQLite prepares a statement anew each time that a bare limit is bound.
        return f"{', '.join(results)} FROM (VALUES {','.join([row] * rows_per_statement)}) LIMIT ? + 0"

    def iter_parameter_lists(
        self, leading: list[object], rows: vec[i64], rows_per_statement: i64
    ) -> Iterator[list[object]]:
        """Yield the parameters of each statement. One list is refilled, so use it before advancing."""
        parameters = leading.copy()
        for field in self._fields:
            field.add_constants(parameters)
        leading_count: i64 = len(parameters)
        stride: i64 = len(self._slots)
        parameters += _NULL * (stride * rows_per_statement + 1)
        for start in range((len(rows) + rows_per_statement - 1) // rows_per_statement):
            statement_rows = rows[start * rows_per_statement : (start + 1) * rows_per_statement]
            for slot_index in range(stride):
                _fill_slot(
                    self._slots[slot_index], statement_rows, parameters, leading_count + slot_index, stride
                )
            parameters[-1] = len(statement_rows)
            yield parameters


def _fill_slot(
    slot: list[Field], rows: vec[i64], parameters: list[object], parameter_index: i64, stride: i64
) -> None:
    if len(slot) == 1:
        slot[0].fill_parameters(rows, parameters, parameter_index, stride)
        return
    words = make_filled_column(len(rows), 0)
    for field in slot:
        field.pack(rows, words)
    for word in words:
        parameters[parameter_index] = word
        parameter_index += stride
