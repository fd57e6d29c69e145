"""Grouping the bytes of code by keys, so that the groups add up to the size of all executable regions."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

from cidx.core.addresses import to_unsigned
from cidx.core.columns import make_int_column
from cidx.core.errors import BadRequest
from cidx.queries.base.bulk import fetch_integers, fetch_rows_by_id, format_id_query
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.size.attribution import LabelTable, SizeCounter
from cidx.queries.size.records import SizeGroup, SizeKey
from cidx.queries.size.templates import derive_template_name

SIZE_KEYS: tuple[SizeKey, ...] = get_args(SizeKey)

_LINES_PER_QUERY = 100_000
_OBJECTS = "SELECT o.id, o.name, o.target FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value"
_REGIONS = "SELECT address, address + size, section FROM _regions WHERE object_id = ? AND executable ORDER BY address"
_FUNCTION_RANGES = """
SELECT group_concat(json_array(start_address, end_address, function_id))
FROM (SELECT * FROM function_ranges WHERE object_id = ? ORDER BY start_address)
"""
_FUNCTIONS = "SELECT id, name, address FROM functions WHERE object_id = ?"
_FILES = "SELECT id, path FROM files WHERE object_id = ?"
_INLINED_SCOPES = """
SELECT group_concat(json_array(id, name_id)) FROM _scopes
WHERE object_id = ? AND parent_id IS NOT NULL AND name_id IS NOT NULL
"""
_SCOPE_NAMES = format_id_query("r.id, r.name", "_names")
_LINES = f"""
SELECT group_concat(json_array(address, size, file_id, scope_id)) FROM (
  SELECT address, size, file_id, scope_id FROM _lines WHERE object_id = ? AND address > ?
  ORDER BY address LIMIT {_LINES_PER_QUERY})
"""
_NO_LABELS = LabelTable(make_int_column([]))


def parse_size_keys(by: str | Sequence[str]) -> list[SizeKey]:
    """Return the distinct keys in `by`, each item of which may list several with commas."""
    names = [
        name.strip().lower() for item in ([by] if isinstance(by, str) else by) for name in item.split(",")
    ]
    keys_by_name = {key: key for key in SIZE_KEYS} | {"inlined_function": "inlined"}
    for name in names or [""]:
        if name not in keys_by_name:
            raise BadRequest(f'"{name}" is not a size key; the keys are: {", ".join(SIZE_KEYS)}')
    return list(dict.fromkeys(keys_by_name[name] for name in names))  # type: ignore[misc]


class _Labels(dict[Any, int]):
    """Numbers values in order of first use. The label 0 is the value `unknown`."""

    def __init__(self, unknown: object) -> None:
        super().__init__({unknown: 0})

    def __missing__(self, value: object) -> int:
        self[value] = len(self)
        return self[value]

    def make_table(self, values_by_id: Iterable[tuple[int, object]]) -> LabelTable:
        return LabelTable(make_int_column([item for id, value in values_by_id for item in (id, self[value])]))


def _get_directory(path: str) -> str:
    is_windows_path = "\\" in path and "/" not in path
    return path.rpartition("\\")[0] if is_windows_path else posixpath.normpath(posixpath.dirname(path))


class _ObjectCounter:
    """Counts the objects of one request. It reads only the tables that `keys` depend on."""

    def __init__(self, session: Session, keys: Sequence[SizeKey]) -> None:
        self._session, self._keys = session, frozenset(keys)

    def _fetch_integers(self, query: str, *parameters: int) -> Any:
        return fetch_integers(self._session.connections, query, parameters)

    def _iter_function_values(self, object_id: int, object_name: str) -> Iterator[tuple[int, object]]:
        has_function, has_template = "function" in self._keys, "template" in self._keys
        for id, name, address in (
            self._session.fetch_rows(_FUNCTIONS, [object_id]) if has_function or has_template else ()
        ):
            template = derive_template_name(name) if name and has_template else None
            name = name or f"{object_name}+{to_unsigned(address):#x}"
            yield id, (name if has_function else None, template or name if has_template else None)

    def _iter_file_values(self, object_id: int) -> Iterator[tuple[int, object]]:
        has_directory, has_file = "directory" in self._keys, "file" in self._keys
        for id, path in self._session.fetch_rows(_FILES, [object_id]) if has_directory or has_file else ():
            yield id, (_get_directory(path) if has_directory else None, path if has_file else None)

    def iter_groups(
        self, object_id: int, object_name: str
    ) -> Iterator[tuple[tuple[str | None, ...], int, int]]:
        """Yield the values of the keys from `section` on, in the order of SIZE_KEYS, then the size and the count."""
        sections, functions, files = _Labels(None), _Labels((None, None)), _Labels((None, None))
        regions = [
            value
            for start, end, section in self._session.fetch_rows(_REGIONS, [object_id])
            for value in (start, end, sections[section if "section" in self._keys else None])
        ]
        if not regions:
            return
        counter = SizeCounter(
            make_int_column(regions),
            self._fetch_integers(_FUNCTION_RANGES, object_id),
            functions.make_table(self._iter_function_values(object_id, object_name)),
            files.make_table(self._iter_file_values(object_id)),
            # A scope's label is the id of its name.
            LabelTable(self._fetch_integers(_INLINED_SCOPES, object_id))
            if "inlined" in self._keys
            else _NO_LABELS,
        )
        if self._keys & {"directory", "file", "inlined"}:
            last_address = -(1 << 63)
            while len(lines := self._fetch_integers(_LINES, object_id, last_address)):
                counter.add_lines(lines)
                last_address = lines[len(lines) - 4]
        groups = counter.finish()
        name_ids = {group[3] for group in groups} - {0}
        scope_names = dict(fetch_rows_by_id(self._session.connections, _SCOPE_NAMES, name_ids))
        section_values, function_values, file_values = list(sections), list(functions), list(files)
        for section, function, file, name_id, size, count in groups:
            yield (
                (
                    section_values[section],
                    *file_values[file],
                    *function_values[function],
                    scope_names.get(name_id),
                ),
                size,
                count,
            )


def measure_sizes(session: Session, object_ids: list[int], keys: Sequence[SizeKey]) -> list[SizeGroup]:
    """Return the groups of the objects' code by `keys`, largest first."""
    counter = _ObjectCounter(session, keys)
    totals: dict[tuple[str | None, ...], list[int]] = {}
    for object_id, name, target in session.fetch_rows(_OBJECTS, [format_json_array(object_ids)]):
        path = session.get_object_path(object_id)
        object_values = (path if "object" in keys else None, target if "target" in keys else None)
        for values, size, count in counter.iter_groups(object_id, name):
            total = totals.setdefault(object_values + values, [0, 0])
            total[0] += size
            total[1] += count
    groups = [SizeGroup._make((*total, *values)) for values, total in totals.items()]
    return sorted(groups, key=lambda group: -group.size)
