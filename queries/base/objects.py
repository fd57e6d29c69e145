"""Listing and describing the objects in an index."""

import json
import os
from fnmatch import fnmatchcase

from cidx.core.errors import UnknownObject
from cidx.core.gpu_names import matches_target
from cidx.queries.base.records import IndexedObject
from cidx.queries.base.selection import Selector, list_specs, select_objects
from cidx.queries.base.session import Session, format_json_array
from cidx.store.connection import StrPath, escape_non_utf8

_NOT_ARCHIVED = "SELECT id FROM objects WHERE state != 'replaced'"
_OBJECTS = """
SELECT o.id, path, name, kind, arch, target, build_id, sha256, parent_id, container_offset, state, has_code, has_lines,
  decoder, debug_path, indexed_at,
  printf('[%s,%s,%s]',
    (SELECT json_group_array(DISTINCT path) FROM object_paths WHERE object_id = o.id),
    (SELECT json_group_array(DISTINCT label) FROM object_paths WHERE object_id = o.id AND label IS NOT NULL),
    (SELECT json_group_array(message) FROM problems WHERE object_id = o.id)),
  format, lines_only
FROM objects o WHERE o.id IN (SELECT value FROM json_each(?)) ORDER BY o.id
"""


def describe_objects(session: Session, ids: list[int]) -> list[IndexedObject]:
    return [
        IndexedObject._make(
            [
                *row[:11],
                bool(row[11]),
                bool(row[12]),
                *row[13:16],
                *map(tuple, json.loads(row[16])),
                row[17],
                bool(row[18]),
            ]
        )
        for row in session.fetch_rows(_OBJECTS, [format_json_array(ids)])
    ]


def describe_archived_build(session: Session, root_id: int) -> list[IndexedObject]:
    """Describe the archived object `root_id`, followed by its members."""
    with session.restrict_to_object(root_id):
        return describe_objects(session, session.fetch_column("SELECT id FROM objects"))


def _matches_spec(archived: IndexedObject, spec: StrPath | int) -> bool:
    text = f"id:{spec}" if isinstance(spec, int) else escape_non_utf8(os.fspath(spec))
    if text.startswith("build-id:"):
        return (archived.build_id or "").startswith(text.removeprefix("build-id:").lower().removeprefix("0x"))
    names = [f"id:{archived.id}", archived.name, *archived.paths, *map(os.path.basename, archived.paths)]
    patterns = (text, os.path.abspath(text), os.path.realpath(text))
    return any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in patterns)


def _list_history(session: Session, selector: Selector) -> list[IndexedObject]:
    from cidx.queries.base.history import list_archived_builds

    specs, matches = list_specs(selector.object), []
    for root_id in list_archived_builds(session) if selector.label is None else ():
        members = describe_archived_build(session, root_id)
        matches += [
            member
            for member in members
            if not specs
            or any(_matches_spec(candidate, spec) for spec in specs for candidate in (members[0], member))
            if selector.target is None or matches_target(member.target, selector.target)
        ]
    return matches


def list_objects(session: Session, selector: Selector, with_history: bool) -> list[IndexedObject]:
    archived = _list_history(session, selector) if with_history else []
    try:
        ids = select_objects(session, selector) if any(selector) else session.fetch_column(_NOT_ARCHIVED)
    except UnknownObject:
        if not archived:
            raise
        ids = []
    return sorted({record.id: record for record in archived + describe_objects(session, ids)}.values())
