"""A cache that maps each scope to its chain of inlined calls."""

import sqlite3
from typing import Any, Final, cast, final

from librt.vecs import extend, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, new_record
from cidx.queries.base.bulk import fetch_integers, fetch_rows_by_id, format_id_query, to_optional
from cidx.queries.base.records import Frame

_SCOPES: Final = format_id_query(
    "group_concat(json_array(r.id, r.parent_id, r.name_id, r.call_file_id, r.call_line, r.call_column))",
    "_scopes",
)
_SCOPE_COLUMN_COUNT: Final = 6
_FILES: Final = format_id_query("r.id, r.path", "files")
_MAX_CACHED_SCOPES: Final[i64] = 500_000


@final
class Scope:
    def __init__(self, name: str | None, callers: tuple[Frame, ...]) -> None:
        self.name = name
        self.callers = callers


@final
class FrameCache:
    """Caches scopes, names and file paths by id. Ids are never reused, so no build invalidates an entry."""

    def __init__(self, connection: sqlite3.Connection, mangled: bool = False) -> None:
        self.connections = [connection]
        self._names_query = format_id_query(
            "r.id, coalesce(r.linkage_name, r.name)" if mangled else "r.id, r.name", "_names"
        )
        self._scopes: dict[object, Scope] = {}
        self._names: dict[object, str | None] = {}
        self._files: dict[object, str | None] = {}
        self._clear()

    def _clear(self) -> None:
        self._scopes = {None: Scope(None, ())}
        self._names = {None: None}
        self._files = {None: None}

    def trim(self) -> None:
        if len(self._scopes) > _MAX_CACHED_SCOPES:
            self._clear()

    def load(self, scope_ids: list[Any], file_ids: list[Any]) -> None:
        """Fetch the scopes in `scope_ids`, their ancestors and the files in `file_ids`."""
        rows = self._fetch_missing_scopes(scope_ids)
        names: set[Any] = set()
        files = {file for file in file_ids if file not in self._files}
        for offset in range(i64(0), len(rows), _SCOPE_COLUMN_COUNT):
            name, file = to_optional(rows[offset + 2]), to_optional(rows[offset + 3])
            if name not in self._names:
                names.add(name)
            if file not in self._files:
                files.add(file)
        self._names.update(fetch_rows_by_id(self.connections, self._names_query, names))
        self._files.update(fetch_rows_by_id(self.connections, _FILES, files))
        # A parent's id is less than its children's.
        for row in argsort_column(
            vec[i64]([rows[offset] for offset in range(i64(0), len(rows), _SCOPE_COLUMN_COUNT)])
        ):
            offset = row * _SCOPE_COLUMN_COUNT
            callers: tuple[Frame, ...] = ()
            if rows[offset + 1] != NO_VALUE:
                callers = self.get_frames(
                    rows[offset + 1],
                    to_optional(rows[offset + 3]),
                    to_optional(rows[offset + 4]),
                    to_optional(rows[offset + 5]),
                )
            self._scopes[rows[offset]] = Scope(self._names[to_optional(rows[offset + 2])], callers)

    def _fetch_missing_scopes(self, scope_ids: list[Any]) -> vec[i64]:
        """Return the rows of the uncached scopes in `scope_ids` and of their ancestors, one query per tree level."""
        rows = vec[i64]()
        seen: set[Any] = set()
        while True:
            missing_ids: list[Any] = []
            for scope in scope_ids:
                if scope not in seen and scope not in self._scopes:
                    seen.add(scope)
                    missing_ids.append(scope)
            if not missing_ids:
                return rows
            level = fetch_integers(self.connections, _SCOPES, [str(missing_ids)])
            rows = extend(rows, level)
            scope_ids = [
                to_optional(level[offset]) for offset in range(i64(1), len(level), _SCOPE_COLUMN_COUNT)
            ]

    def get_frames(
        self, scope_id: object, file_id: object, line: object, column: object
    ) -> tuple[Frame, ...]:
        """Return the frames of a source position in the loaded scope `scope_id`, innermost first."""
        scope = self._scopes[scope_id]
        frame = new_record(Frame, (scope.name, self._files[file_id], line, column))
        return cast(tuple[Frame, ...], (frame,) + scope.callers)  # noqa: RUF005
