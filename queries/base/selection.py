"""Selecting the objects that a query applies to."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from cidx.core.errors import AmbiguousObject, UnknownObject
from cidx.core.gpu_names import FILE_SCHEME, FilePart, matches_target, parse_uri
from cidx.core.package_paths import PACKAGE_KIND, format_path_suffix
from cidx.queries.base.session import Session, format_json_array
from cidx.store.connection import StrPath, escape_non_utf8
from cidx.store.object_kinds import format_is_in_package

# A path, a file name, a glob, id:N, build-id:HEX, a code object URI, or an id itself; or several of these.
ObjectSpec = StrPath | int | Sequence[StrPath | int] | None

_MAX_LISTED_OBJECTS = 10
_BY_NAME = """
SELECT object_id FROM object_paths WHERE (path {0} :text OR path {0} :absolute OR path {0} :real OR name {0} :text)
  AND iif(:label IS NULL, is_current, label = :label)
UNION SELECT id FROM objects WHERE name {0} :text AND (state = 'current' OR :label IS NOT NULL)
"""
_CURRENT_NAMES = """
SELECT name FROM object_paths WHERE is_current UNION SELECT name FROM objects WHERE state = 'current'
"""
_BY_OWN_PATH = """
SELECT id FROM objects WHERE (path GLOB :text OR path = :text OR path = :absolute)
  AND (state = 'current' OR :label IS NOT NULL)
"""
_BY_INSTALLED_PATH = """
SELECT object_id FROM object_paths WHERE name = :name AND substr(path, -length(:suffix)) = :suffix
  AND iif(:label IS NULL, is_current, label = :label)
"""
_WITH_MEMBERS = f"""
WITH RECURSIVE selected(id, has_code, lines_only) AS (
  SELECT o.id, o.has_code, o.lines_only FROM json_each(:ids) j CROSS JOIN objects o ON o.id = j.value
  UNION SELECT o.id, o.has_code, o.lines_only FROM selected s CROSS JOIN objects o ON o.parent_id = s.id
  WHERE :all OR NOT (s.has_code OR s.lines_only IS 1) OR o.kind = 'overlay'
  UNION SELECT o.id, o.has_code, o.lines_only FROM selected s
  CROSS JOIN objects k ON k.id = s.id AND k.kind = '{PACKAGE_KIND}'
  CROSS JOIN object_paths p ON p.object_id = k.id CROSS JOIN object_paths f ON {format_is_in_package("f", "p")}
  CROSS JOIN objects o ON o.id = f.object_id)
SELECT id FROM selected ORDER BY id
"""
_PATHS_BY_GLOB = """
SELECT path FROM object_paths WHERE object_id = ?3 AND is_current AND (path GLOB ?1 OR path GLOB ?2 OR name GLOB ?1)
"""
_IMPLIED_OBJECTS = f"""
SELECT o.id FROM json_each(?1) j CROSS JOIN objects o ON o.parent_id = j.value
WHERE o.kind IN ('overlay', 'kallsyms') AND o.member IS NOT NULL
UNION ALL SELECT o.id FROM json_each(?1) j CROSS JOIN objects o ON o.id = j.value WHERE o.kind = '{PACKAGE_KIND}'
"""
_TARGETS = "SELECT o.id, o.target FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value"
_AT_OFFSET = """
WITH RECURSIVE inner(id, start, size) AS (
  SELECT o.id, 0, o.size FROM json_each(:ids) j CROSS JOIN objects o ON o.id = j.value
  UNION ALL SELECT o.id, i.start + o.container_offset, o.size FROM inner i CROSS JOIN objects o ON o.parent_id = i.id
  WHERE i.start + o.container_offset <= :offset)
SELECT id FROM inner WHERE start = :offset AND (:size IS NULL OR size = :size OR :offset = 0)
"""
_INDEXED_AS_PART = """
SELECT object_id FROM object_paths WHERE path >= :start AND path < :start || '~' AND (:size IS NULL OR size = :size)
  AND iif(:label IS NULL, is_current, label = :label)
"""


class Selector(NamedTuple):
    """The object selection options that every query takes."""

    object: ObjectSpec = None
    label: str | None = None
    target: str | None = None


def is_glob(text: str) -> bool:
    return any(character in text for character in "*?[")


def to_sqlite_glob(pattern: str) -> str:
    """Convert the shell glob `pattern` for SQLite, which negates a set with `^` instead of `!`."""
    return pattern.replace("[!", "[^")


def _find_by_uri(session: Session, part: FilePart, label: str | None) -> list[int]:
    """Return the newest object at `part`: a member of an indexed file, or a file range indexed separately."""
    container_ids = _find_by_spec(session, part.path, label)
    matching_ids = session.fetch_column(
        _AT_OFFSET, {"ids": format_json_array(container_ids), "offset": part.offset, "size": part.size}
    )
    for path in {part.path, os.path.realpath(part.path)}:
        start = escape_non_utf8(str(part._replace(path=path, size=None)))
        matching_ids += session.fetch_column(
            _INDEXED_AS_PART, {"start": start, "size": part.size, "label": label}
        )
    return sorted(matching_ids)[-1:]


def _find_by_key(session: Session, condition: str, parameters: list[str]) -> list[int]:
    """Return the objects in the index that meet `condition`, or if there are none those in its history."""
    for table in ("objects", "_history"):
        rows = session.connection.execute(f"SELECT id FROM {table} WHERE {condition}", parameters)
        if object_ids := [object_id for (object_id,) in rows]:
            break
    if table == "_history":
        session.attach_history(object_ids)
    return object_ids


def _find_by_spec(session: Session, spec: StrPath | int, label: str | None) -> list[int]:
    text = f"id:{spec}" if isinstance(spec, int) else escape_non_utf8(os.fspath(spec))
    if text.startswith(FILE_SCHEME):
        return _find_by_uri(session, parse_uri(text), label)
    kind, _, key = text.partition(":")
    if kind == "id" and key.isdecimal():
        return _find_by_key(session, "id = CAST(? AS NUMERIC)", [key])
    if kind == "build-id" and key.isalnum():
        prefix = key.lower().removeprefix("0x")
        return _find_by_key(session, "build_id BETWEEN ? AND ?", [prefix, f"{prefix}g"])
    values = {"text": text, "absolute": os.path.abspath(text), "real": os.path.realpath(text), "label": label}
    matching_ids = session.fetch_column(_BY_NAME.format("="), values)
    if not matching_ids and "/" in text:
        suffix_values = {"name": os.path.basename(text), "suffix": format_path_suffix(text), "label": label}
        matching_ids = list(dict.fromkeys(session.fetch_column(_BY_INSTALLED_PATH, suffix_values)))
    if not matching_ids and is_glob(text):
        matching_ids = session.fetch_column(
            _BY_NAME.format("GLOB"),
            {key: value and to_sqlite_glob(value) for key, value in values.items()} | {"label": label},
        )
    return matching_ids or session.fetch_column(_BY_OWN_PATH, values)


def list_specs(spec: ObjectSpec) -> Sequence[StrPath | int]:
    return [] if spec is None else [spec] if isinstance(spec, str | int | os.PathLike) else spec


def _suggest_objects(session: Session, spec: StrPath | int) -> str:
    from cidx.core.spelling import find_similar_names, format_suggestions

    text = str(spec if isinstance(spec, int) else os.fspath(spec))
    name, names = os.path.basename(text), session.fetch_column(_CURRENT_NAMES)
    longer_names = sorted(other for other in names if name and other != text and other.startswith(name))
    return format_suggestions(longer_names or find_similar_names(name, names))


def find_named_objects(session: Session, spec: ObjectSpec, label: str | None) -> list[int]:
    """Return the objects that match `spec` and `label`, without members; if both are None, all current objects."""
    labelled_ids = None
    if label is not None:
        labelled_ids = session.fetch_column(
            "SELECT DISTINCT object_id FROM object_paths WHERE label = ?", [label]
        )
        if not labelled_ids:
            labels = session.fetch_column(
                "SELECT DISTINCT label FROM object_paths WHERE label IS NOT NULL ORDER BY 1"
            )
            raise UnknownObject(
                f'no object has the label "{label}"; the labels are: {", ".join(labels) or "none"}'
            )
    specs = list_specs(spec)
    if not specs:
        return labelled_ids or session.fetch_column("SELECT id FROM objects WHERE state = 'current'")
    allowed_ids = labelled_ids and set(
        session.fetch_column(_WITH_MEMBERS, {"ids": format_json_array(labelled_ids), "all": True})
    )
    selected_ids: list[int] = []
    for single_spec in specs:
        matching_ids = [
            object_id
            for object_id in _find_by_spec(session, single_spec, label)
            if not allowed_ids or object_id in allowed_ids
        ]
        if not matching_ids:
            label_clause = f' under the label "{label}"' if label else ""
            raise UnknownObject(
                f'{single_spec}: no such object in the index{label_clause}; "cidx objects" lists them'
                + _suggest_objects(session, single_spec)
            )
        selected_ids += matching_ids
    return sorted(set(selected_ids))


def select_objects(session: Session, selector: Selector, by_address: bool = False) -> list[int]:
    """Return the ids of the objects that `selector` matches, including their members.

    With `by_address`, a named library excludes its embedded GPU objects: the address is in the library's own
    code.
    """
    ids = find_named_objects(session, selector.object, selector.label)
    if selector.object or selector.label:
        include_all_members = not (by_address and selector.object) or selector.target is not None
        ids = session.fetch_column(_WITH_MEMBERS, {"ids": format_json_array(ids), "all": include_all_members})
    if selector.target is not None:
        rows = session.fetch_rows(_TARGETS, [format_json_array(ids)])
        ids = [object_id for object_id, target in rows if matches_target(target, selector.target)]
        if not ids:
            targets = session.fetch_column(
                "SELECT DISTINCT target FROM objects WHERE target IS NOT NULL ORDER BY 1"
            )
            raise UnknownObject(
                f"no such object has the target {selector.target}; the targets are: {', '.join(targets) or 'none'}"
            )
    return ids


def find_named_paths(session: Session, object_id: int, spec: StrPath | int) -> list[str]:
    """Return the current paths of `object_id` that match `spec`; `[]` if `spec` does not identify it by path."""
    text = "" if isinstance(spec, int) else escape_non_utf8(os.fspath(spec))
    paths = session.fetch_column(
        "SELECT DISTINCT path FROM object_paths WHERE object_id = ? AND is_current", [object_id]
    )

    def resolve_directory(path: str) -> str:
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))

    pattern = [to_sqlite_glob(text), to_sqlite_glob(os.path.abspath(text)), object_id]
    return (
        [
            path
            for path in paths
            if text == os.path.basename(path) or resolve_directory(path) == resolve_directory(text)
        ]
        or session.fetch_column(_PATHS_BY_GLOB, pattern)
        or [path for path in paths if path == os.path.realpath(text)]
    )


def require_single_object(session: Session, ids: Sequence[int], description: str) -> int:
    """Return the only id in `ids`. Raise UnknownObject if there is none, or AmbiguousObject if there are several.

    `description` names the request in the error message.
    """
    if len(ids) > 1:  # a name also selects a file's overlays, the modules in kallsyms, and a package itself
        implied_ids = set(session.fetch_column(_IMPLIED_OBJECTS, [format_json_array(ids)]))
        ids = [object_id for object_id in ids if object_id not in implied_ids] or ids
    if len(ids) == 1:
        return ids[0]
    if not ids:
        raise UnknownObject(f"no indexed object matches {description}")
    listed_rows = session.fetch_rows(
        "SELECT id, path FROM objects WHERE id IN (SELECT value FROM json_each(?))",
        [format_json_array(ids[:_MAX_LISTED_OBJECTS])],
    )
    lines = [f"  id:{object_id}  {path}" for object_id, path in listed_rows]
    lines += [f"  and {len(ids) - _MAX_LISTED_OBJECTS} more"] if len(ids) > _MAX_LISTED_OBJECTS else []
    raise AmbiguousObject("\n".join([f"{len(ids)} objects match {description}; choose one with -o:", *lines]))
