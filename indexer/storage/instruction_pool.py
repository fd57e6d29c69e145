"""Converting decoded chunks to rows, with each distinct instruction form stored once.

Consecutive small objects share one pool of forms, since three in four of their forms are identical.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import gather_rows
from cidx.core.errors import BadInput
from cidx.indexer.model.instruction_records import FormNumbering, Instructions
from cidx.indexer.model.objects import Batch, Rows
from cidx.indexer.storage.bulk_insert import write_rows
from cidx.indexer.storage.loop_positions import update_loop_call_sites

# Removing an object reads the instructions of the other objects in its pool, so the pool size is limited.
_MAX_INSTRUCTIONS: Final = 2_000_000
_MAX_FORMS: Final = 200_000
_LAST_ID: Final = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = '_forms'"
_RELEASE_FORMS: Final = """
INSERT INTO _released_forms (first_form_id, last_form_id)
SELECT ?, seq FROM sqlite_sequence WHERE name = '_forms'
"""
_DELETE_UNUSED_FORMS: Final = """
DELETE FROM _forms WHERE id BETWEEN :first AND :last AND id NOT IN (
  SELECT i.form_id FROM form_ranges r CROSS JOIN _instructions i ON i.object_id = r.object_id
  WHERE r.first_form_id = :first)
"""


@final
class FormPool:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._data_version = 0
        self._restart(0)

    def _restart(self, first_id: int) -> None:
        self._forms = FormNumbering()
        self._first_id = first_id
        self._instruction_count: i64 = 0

    def write(self, object_id: int, rows: Iterable[Rows], is_large: bool) -> None:
        """Write the `rows` of the object `object_id`. After BadInput, the caller deletes the rows already written."""
        next_id: int = self._connection.execute(_LAST_ID).fetchone()[0] + 1
        data_version: int = self._connection.execute("PRAGMA data_version").fetchone()[0]
        # Neither a rollback nor another process has modified the pool.
        is_intact = next_id == self._first_id + self._forms.count and data_version == self._data_version
        if (
            is_large
            or not is_intact
            or self._instruction_count > _MAX_INSTRUCTIONS
            or self._forms.count > _MAX_FORMS
        ):
            self._restart(next_id)
            self._data_version = data_version
        try:
            write_rows(self._connection, object_id, self._iter_batches(rows))
        except BadInput:
            self._connection.execute(_RELEASE_FORMS, [self._first_id])
            self._restart(0)
            raise
        update_loop_call_sites(self._connection, object_id)
        if is_large:
            self._restart(0)

    def _iter_batches(self, rows: Iterable[Rows]) -> Iterator[Batch]:
        shared_form_count, initial_instruction_count = self._forms.count, self._instruction_count
        for row in rows:
            if isinstance(row, Instructions):
                yield from self._convert_chunk(row, shared_form_count)
            else:
                yield row
        if self._instruction_count > initial_instruction_count:
            last_id = self._first_id + self._forms.count - 1
            yield Batch("form_ranges", {"first_form_id": [self._first_id], "last_form_id": [last_id]})

    def _convert_chunk(self, chunk: Instructions, shared_form_count: i64) -> list[Batch]:
        """Return the batches for `chunk`.

        Form references count from the object's first new form, so references to shared forms are negative.
        """
        numbers = vec[i64](
            [number - shared_form_count for number in self._forms.intern_records(chunk.records)]
        )
        self._instruction_count += len(chunk.addresses)
        instruction_columns = {
            "address": chunk.addresses,
            "form_id": gather_rows(numbers, chunk.forms),
            "target": chunk.targets,
        }
        return [Batch("_forms", self._forms.take_new_forms()), Batch("_instructions", instruction_columns)]

    def drop_unused(self) -> None:
        """Delete the forms that only deleted instructions used. Call before a commit."""
        query = "SELECT first_form_id, max(last_form_id) FROM _released_forms GROUP BY 1"
        for first, last in self._connection.execute(query).fetchall():
            self._connection.execute(_DELETE_UNUSED_FORMS, {"first": first, "last": last})
            self._connection.execute("DELETE FROM _released_forms WHERE first_form_id = ?", [first])
            if first == self._first_id:
                self._restart(0)
