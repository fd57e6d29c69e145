"""Selecting the builds that a profile was recorded on, in place of later builds at the same paths."""

import json
import os
from fnmatch import fnmatchcase
from typing import NamedTuple

from cidx.core.gpu_names import matches_target
from cidx.core.package_paths import format_path_suffix
from cidx.queries.base.containers import get_outermost_object
from cidx.queries.base.selection import Selector, list_specs, select_objects
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.profiles.records import EventProfile
from cidx.store.connection import escape_non_utf8

_PATHS = "SELECT path FROM object_paths WHERE object_id = ?"
_BUILDS_AT_PATHS = """
SELECT p.object_id, p.is_current FROM json_each(?) j CROSS JOIN object_paths p ON p.path = j.value
"""
_OBJECTS = "SELECT o.id, o.path, o.name, o.target FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value"


class BuildSelection(NamedTuple):
    """Search `preferred_ids` first, then `selected_ids`. `notices` has, by object id, the notice for showing it."""

    preferred_ids: list[int]
    selected_ids: list[int]
    notices: dict[int, str]


def _list_with_members(session: Session, object_ids: list[int]) -> list[int]:
    return select_objects(session, Selector(object_ids)) if object_ids else []


def _matches_any_name(selector: Selector, names: list[str]) -> bool:
    """Return whether `selector.object` is unset, or has a path, file name or glob that matches one of `names`."""
    return not selector.object or any(
        name == pattern or fnmatchcase(name, pattern)
        for spec in map(str, list_specs(selector.object))
        for pattern in map(
            escape_non_utf8,
            (spec, os.path.abspath(spec), os.path.realpath(spec), f"*{format_path_suffix(spec)}"),
        )
        for name in names
    )


def _select_in_build(session: Session, selector: Selector, recorded_id: int, paths: list[str]) -> list[int]:
    """Return what `selector` would select of `recorded_id` and its members, were it current at `paths`."""
    is_named = _matches_any_name(selector, [*paths, *map(os.path.basename, paths)])
    return [
        object_id
        for object_id, path, name, target in session.fetch_rows(
            _OBJECTS, [format_json_array(_list_with_members(session, [recorded_id]))]
        )
        if (is_named or _matches_any_name(selector, [path, name]))
        and (selector.target is None or matches_target(target, selector.target))
    ]


def select_recorded_builds(
    session: Session, selector: Selector, profile: EventProfile | None
) -> BuildSelection:
    """Apply `selector`, preferring the build with `profile`'s samples where a path has had several builds.

    A label, an id or a build id selects exactly the build that it names.
    """
    selected_ids = select_objects(session, selector)
    sampled_ids = (
        {site.object_id for site in profile.sites if site.object_id is not None} if profile else set()
    )
    recorded_paths = dict(get_outermost_object(session, object_id) for object_id in sampled_ids)
    preferred_ids = set(selected_ids)
    notices: dict[int, str] = {}
    for recorded_id, path in recorded_paths.items():
        paths = [path, *session.fetch_column(_PATHS, [recorded_id])]
        builds = session.fetch_rows(_BUILDS_AT_PATHS, [json.dumps(paths)])
        other_builds = [
            (object_id, is_current) for object_id, is_current in builds if object_id not in recorded_paths
        ]
        notices |= dict.fromkeys(
            _list_with_members(session, [object_id for object_id, _ in other_builds]),
            f"the profile was recorded on another build of {path} (id:{recorded_id}), so this build has no samples",
        )
        is_replaced = (recorded_id, True) not in builds or any(is_current for _, is_current in other_builds)
        if not is_replaced or selector.label is not None:
            continue
        if recorded_ids := _select_in_build(session, selector, recorded_id, paths):
            successor_ids = _list_with_members(
                session, [object_id for object_id, is_current in other_builds if is_current]
            )
            preferred_ids = preferred_ids.difference(successor_ids).union(recorded_ids)
            notices |= dict.fromkeys(
                recorded_ids,
                f"showing the earlier build of {path} (id:{recorded_id}), on which the profile was recorded",
            )
    return BuildSelection(sorted(preferred_ids), selected_ids, notices)
