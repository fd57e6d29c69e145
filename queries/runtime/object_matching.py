"""Matching the files of a process to indexed objects."""

import os
from collections.abc import Collection
from typing import NamedTuple

from cidx.core.failures import Failure, Reason
from cidx.queries.base.history import MATCHES_BUILD_ID, find_archived_builds, find_former_builds
from cidx.queries.base.session import Session
from cidx.queries.lookup.module_offsets import find_objects_by_path
from cidx.store.connection import escape_non_utf8

_BY_BUILD_ID = f"SELECT id, state != 'current', has_lines FROM objects WHERE {MATCHES_BUILD_ID}"
_DELETED = " (deleted)"


class Selection(NamedTuple):
    """The objects that a query may use. Unless -o or --label narrowed them, their earlier builds count too."""

    ids: Collection[int]
    is_narrowed: bool


class Candidates(NamedTuple):
    """The builds that the file `name` may have been: those that it names now, and earlier ones, newest first."""

    name: str
    current: list[int]
    earlier: list[int]

    def describe_ambiguity(self, object_ids: list[int]) -> Failure:
        id_list = ", ".join(f"id:{object_id}" for object_id in object_ids)
        return Failure(
            Reason.AMBIGUOUS,
            f"{self.name} may be any of {len(object_ids)} indexed objects ({id_list}); choose with -o or --label",
        )


def _find_by_build_id(session: Session, selection: Selection, build_id: str, path: str) -> list[int]:
    """Return the objects with `build_id`, which perf may have padded or truncated; selected ones first.

    If none has lines and the session may download, the build is indexed under the file name of `path`.
    """
    rows = session.fetch_rows(_BY_BUILD_ID, {"build_id": build_id})
    matching_ids = [object_id for object_id, *_ in rows if object_id in selection.ids]
    if not selection.is_narrowed:
        matching_ids += [object_id for object_id, is_replaced, _ in reversed(rows) if is_replaced]
        matching_ids += (archived_ids := find_archived_builds(session, build_id))
        has_lines = archived_ids or any(has_lines for *_, has_lines in rows)
        if session.downloader and not (matching_ids and has_lines):
            matching_ids += filter(None, [session.downloader.add_build(build_id, path)])
    return list(dict.fromkeys(matching_ids))


def filter_candidates(
    session: Session, selection: Selection, name_candidates: Candidates, build_id: str | None
) -> Candidates | Failure:
    """Restrict the builds that a file's name suggests to `selection` and `build_id`, or return why none is left."""
    current = name_candidates.current
    earlier = [
        object_id
        for object_id in dict.fromkeys(name_candidates.earlier)
        if object_id not in current and (object_id in selection.ids or not selection.is_narrowed)
    ]
    if not build_id:
        return (
            Candidates(name_candidates.name, current, earlier)
            if current or earlier
            else Failure(Reason.NOT_INDEXED, f"{name_candidates.name} is not indexed")
        )
    build_id = build_id.lower()
    matching_ids = _find_by_build_id(session, selection, build_id, name_candidates.name)
    if not matching_ids:
        suffix = "; the indexed one is another build" if current else ""
        return Failure(
            Reason.NOT_INDEXED, f"{name_candidates.name} with build id {build_id} is not indexed{suffix}"
        )
    # A patched copy, or a rebuild under a fixed build id, shares the id: the path decides first.
    current = [object_id for object_id in current if object_id in matching_ids]
    earlier = [object_id for object_id in earlier if object_id in matching_ids]
    if not current and not earlier:
        current = [object_id for object_id in matching_ids if object_id in selection.ids]
        earlier = [object_id for object_id in matching_ids if object_id not in selection.ids]
    return Candidates(name_candidates.name, current, earlier)


def find_candidates(
    session: Session, selection: Selection, path: str, build_id: str | None = None
) -> Candidates | Failure:
    """Return the builds that the file at `path` may have been, or why there is none."""
    path = path.removesuffix(_DELETED).replace("\0", "")
    current = find_objects_by_path(session, selection.ids, path)
    name_candidates = Candidates(escape_non_utf8(path), current, find_former_builds(session, path))
    return filter_candidates(session, selection, name_candidates, build_id)


def report_assumption(session: Session, name: str, object_id: int) -> None:
    """Report once that the file `name`, for which the input has no build id, is assumed to be `object_id`."""
    with session.restrict_to_object(object_id):
        [(path, build_id)] = session.fetch_rows(
            "SELECT path, build_id FROM objects WHERE id = ?", [object_id]
        )
    build = f"build id {build_id}" if build_id else f"id:{object_id}"
    session.notify_once(
        f"assuming that {os.path.basename(name)} was {path} ({build}); the input has no build id"
    )


def match_object(
    session: Session, ids: Collection[int], path: str, build_id: str | None = None
) -> int | Failure:
    """Return the object in `ids` that matches `path`, or a `Failure`. `build_id` also finds earlier builds."""
    candidates = find_candidates(session, Selection(ids, is_narrowed=not build_id), path, build_id)
    if isinstance(candidates, Failure):
        return candidates
    if len(candidates.current) > 1:
        return candidates.describe_ambiguity(candidates.current)
    object_id, *others = candidates.current + candidates.earlier
    if not build_id:
        report_assumption(session, candidates.name, object_id)
    elif others:
        session.notify_once(
            f"assuming that {candidates.name} was id:{object_id}; id:{others[0]} has the same build id, {build_id}"
        )
    session.get_object_path(object_id)  # attaches its history file, if it is archived
    return object_id
