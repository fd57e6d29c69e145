"""The rows of `instructions` as Arrow batches.

The view runs a dozen index lookups for each row. Here each table is read once for a window of addresses, and
joined by binary search.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy
import numpy.typing
import pyarrow
import pyarrow.compute

from cidx.core.addresses import NO_VALUE
from cidx.queries.base.bulk import fetch_integers, format_id_query

_NULL = int(NO_VALUE)
_WINDOW_ROW_COUNT = 1 << 17
_INSTRUCTIONS = f"""
SELECT group_concat(json_array(address, form_id, target)) FROM (
  SELECT * FROM _instructions WHERE object_id = ? AND address > ? ORDER BY address LIMIT {_WINDOW_ROW_COUNT})
"""
_FORM_COLUMNS = ("size", "shows_target", "conditional", "isa", "mnemonic", "operands", "flow")
_FORMS = format_id_query(", ".join(f"r.{name}" for name in ("id", *_FORM_COLUMNS)), "instruction_forms")
_FUNCTION_NAMES = format_id_query("r.id, r.name", "functions")
_FILE_PATHS = format_id_query("r.id, r.path", "files")
_SCOPE_NAME_IDS = format_id_query("r.id, iif(r.inlined, r.name_id, NULL)", "scopes")
_SCOPE_NAMES = format_id_query("r.id, r.name", "_names")

_Integers = numpy.typing.NDArray[numpy.int64]  # null is _NULL


def _format_overlapping_rows(table: str, start: str) -> str:
    """Return SQL for the ranges of `table` that can overlap :first to :last, in order of the column `start`."""
    rows = f"{table} WHERE object_id = :id"
    return (
        f"SELECT * FROM {rows} AND {start} <= :last"
        f" AND {start} >= coalesce((SELECT max({start}) FROM {rows} AND {start} <= :first), :first) ORDER BY {start}"
    )


def _make_integer_array(values: _Integers) -> pyarrow.Array:
    return pyarrow.array(values, mask=values == _NULL)


def _make_text_array(texts: list[str | None], rows: _Integers) -> pyarrow.Array:
    """Return `texts` at `rows`, dictionary-encoded so that a long name is not copied for each instruction."""
    return pyarrow.array(texts, pyarrow.string()).dictionary_encode().take(rows)


class _Window:
    """A run of one object's instructions."""

    def __init__(self, connection: sqlite3.Connection, object_id: int, previous_address: int) -> None:
        self._connection, self._object_id = connection, object_id
        self.addresses, self._form_ids, self._targets = self._fetch_columns(
            _INSTRUCTIONS, [object_id, previous_address], 3
        )

    def _fetch_columns(self, query: str, parameters: Any, column_count: int) -> _Integers:
        values: Any = fetch_integers([self._connection], query, parameters)
        return numpy.array(memoryview(values), numpy.int64).reshape(-1, column_count).T

    def _get_bounds(self) -> dict[str, int]:
        return {"id": self._object_id, "first": int(self.addresses[0]), "last": int(self.addresses[-1])}

    def _join_ranges(self, table: str, start: str, end: str, *columns: str) -> _Integers:
        """Return the start and `columns` of the range in `table` that contains each instruction."""
        selected = ", ".join([end, start, *columns])
        query = f"SELECT group_concat(json_array({selected})) FROM ({_format_overlapping_rows(table, start)})"
        ranges = self._fetch_columns(query, self._get_bounds(), 2 + len(columns))
        rows = numpy.searchsorted(ranges[1], self.addresses, "right") - 1
        ranges = numpy.pad(ranges, ((0, 0), (0, 1)), constant_values=_NULL)  # the row -1, for no range
        return ranges[1:, numpy.where(self.addresses < ranges[0, rows], rows, -1)]

    def _lookup_ids(self, query: str, ids: _Integers) -> tuple[list[Any], _Integers]:
        """Return the value that `query` gives for each distinct id, and the index of each of `ids` among those."""
        distinct_ids, rows = numpy.unique(ids, return_inverse=True)
        id_list = distinct_ids.tolist()
        return list(map(dict(self._connection.execute(query, [str(id_list)])).get, id_list)), rows

    def _lookup_texts(self, query: str, ids: _Integers) -> pyarrow.Array:
        return _make_text_array(*self._lookup_ids(query, ids))

    def _read_bytes(self, sizes: _Integers) -> pyarrow.Array:
        query = f"SELECT address, bytes FROM ({_format_overlapping_rows('_pages', 'address')})"
        page_addresses, pages = zip(*self._connection.execute(query, self._get_bounds()), strict=True)
        page_starts = numpy.array(page_addresses, numpy.int64)
        page_offsets = numpy.cumsum([0, *map(len, pages)])
        rows = numpy.searchsorted(page_starts, self.addresses, "right") - 1
        sources = page_offsets[rows] + (self.addresses - page_starts[rows])
        offsets = numpy.concatenate([[0], numpy.cumsum(sizes)])
        code = numpy.frombuffer(b"".join(pages), numpy.uint8)
        data = code[numpy.arange(offsets[-1]) + numpy.repeat(sources - offsets[:-1], sizes)]
        buffers = [None, pyarrow.py_buffer(offsets.astype(numpy.int32)), pyarrow.py_buffer(data)]
        return pyarrow.Array.from_buffers(pyarrow.binary(), len(sizes), buffers)

    def _read_form_columns(self) -> dict[str, pyarrow.Array]:
        form_ids, rows = numpy.unique(self._form_ids, return_inverse=True)
        forms = self._connection.execute(_FORMS, [str(form_ids.tolist())]).fetchall()
        if len(forms) < len(form_ids):
            raise sqlite3.DatabaseError("an instruction has no form")
        values = {name: [form[index] for form in forms] for index, name in enumerate(_FORM_COLUMNS, 1)}
        sizes, conditions, shows_target = (
            numpy.array(values[name], numpy.int64)[rows] for name in ("size", "conditional", "shows_target")
        )
        targets, target_rows = numpy.unique(
            numpy.where(shows_target, self._targets, _NULL), return_inverse=True
        )
        target_texts = [
            "" if target == _NULL else hex(target) for target in targets.view(numpy.uint64).tolist()
        ]
        operands = pyarrow.compute.binary_join_element_wise(
            pyarrow.array(values["operands"]).take(rows), pyarrow.array(target_texts).take(target_rows), ""
        )
        return {
            **{name: _make_text_array(values[name], rows) for name in ("isa", "mnemonic", "flow")},
            "size": pyarrow.array(sizes),
            "conditional": pyarrow.array(conditions),
            "operands": operands,
            "bytes": self._read_bytes(sizes),
        }

    def read_columns(self) -> dict[str, pyarrow.Array]:
        """Return the columns of `instructions`, with addresses as stored."""
        addresses = self.addresses
        region_starts, region_offsets = self._join_ranges(
            "_regions", "address", "address + size", "file_offset"
        )
        range_columns = ("start_address", "end_address")
        _, function_ids = self._join_ranges("function_ranges", *range_columns, "function_id")
        _, loop_ids = self._join_ranges("blocks", *range_columns, "loop_id")
        _, file_ids, lines, scope_ids = self._join_ranges(
            "line_ranges", *range_columns, "file_id", "line", "scope_id"
        )
        name_ids, scope_rows = self._lookup_ids(_SCOPE_NAME_IDS, scope_ids)
        integers = {
            "object_id": numpy.full(len(addresses), self._object_id),
            "address": addresses,
            "file_offset": numpy.where(
                region_offsets == _NULL, _NULL, addresses - region_starts + region_offsets
            ),
            "target_address": self._targets,
            "form_id": self._form_ids,
            "function_id": function_ids,
            "line": lines,
            "scope_id": scope_ids,
            "loop_id": loop_ids,
        }
        inlined_names = self._lookup_texts(
            _SCOPE_NAMES, numpy.array([name_id or _NULL for name_id in name_ids])
        )
        return {
            **{name: _make_integer_array(values) for name, values in integers.items()},
            **self._read_form_columns(),
            "function": self._lookup_texts(_FUNCTION_NAMES, function_ids),
            "inlined_function": inlined_names.take(scope_rows),
            "file": self._lookup_texts(_FILE_PATHS, file_ids),
        }


def iter_instruction_columns(
    connection: sqlite3.Connection, object_id: int
) -> Iterator[dict[str, pyarrow.Array]]:
    """Yield the instructions of `object_id` in address order, a bounded number at a time."""
    previous_address = -(1 << 63)
    while len((window := _Window(connection, object_id, previous_address)).addresses):
        yield window.read_columns()
        previous_address = int(window.addresses[-1])
