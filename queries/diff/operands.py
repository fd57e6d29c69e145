"""Resolving the operands of `diff` to objects, and pairing the objects of two builds."""

import os
import re
from collections.abc import Callable, Hashable
from typing import NamedTuple

from cidx.core.errors import UnknownObject
from cidx.core.gpu_names import matches_target
from cidx.core.package_paths import PACKAGE_KIND
from cidx.queries.base.history import find_former_builds
from cidx.queries.base.selection import Selector, find_named_paths, select_objects
from cidx.queries.base.session import Session
from cidx.queries.diff.matching import pair_by_keys

LABEL_PREFIX = "label:"
_OBJECTS = """
SELECT o.id, o.parent_id, o.kind, o.path, o.name, o.target, o.arch, o.decoder, o.lines_only, o.has_code
FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value WHERE o.kind != 'graph'
"""
_PATHS = "SELECT DISTINCT path FROM object_paths WHERE object_id = ? AND (is_current OR label IS NOT NULL)"
_IS_CURRENT = "SELECT 1 FROM object_paths WHERE object_id = ? AND path = ? AND is_current"
_VERSION = re.compile(r"[-_.]\d[\d.]*(?<!\.)")


class DiffObject(NamedTuple):
    id: int
    parent_id: int | None
    kind: str
    path: str
    name: str
    target: str | None
    arch: str | None
    decoder: str | None
    lines_only: bool | None
    has_code: bool


class IndexedFile(NamedTuple):
    """An outermost object or a file of a package, and the selected objects in it, which may include itself."""

    root: DiffObject
    objects: list[DiffObject]


class Side(NamedTuple):
    """One of the two builds."""

    session: Session
    description: str
    files: list[IndexedFile]


class ObjectGroup(NamedTuple):
    """The objects of one file for one architecture or GPU target, in each build.

    Their functions are compared together, because a link in another order renumbers the members.
    """

    name: str
    target: str | None
    old: list[DiffObject]
    new: list[DiffObject]


def _load_files(session: Session, object_ids: list[int]) -> list[IndexedFile]:
    objects = {row[0]: DiffObject._make(row) for row in session.fetch_rows(_OBJECTS, [str(object_ids)])}
    objects = {object_id: record for object_id, record in objects.items() if record.kind != PACKAGE_KIND}
    files: dict[int, IndexedFile] = {}
    for record in sorted(objects.values()):
        root = record
        while root.parent_id in objects:
            root = objects[root.parent_id]
        files.setdefault(root.id, IndexedFile(root, [])).objects.append(record)
    return list(files.values())


def load_side(session: Session, operand: str | int | None, selector: Selector) -> Side:
    """Return the objects of `operand`: an object, label:NAME, or None for all the current objects of `session`.

    `selector.object` narrows a label or a whole index, and `selector.label` applies to an object.
    """
    if operand is None:
        selector, description = selector._replace(target=None), session.path
    elif isinstance(operand, str) and operand.startswith(LABEL_PREFIX):
        selector, description = Selector(selector.object, operand.removeprefix(LABEL_PREFIX)), operand
    else:
        selector = Selector(operand, selector.label)
        description = operand if isinstance(operand, str) else f"id:{operand}"
    files = _load_files(session, select_objects(session, selector))
    for file in files:
        session.get_object_path(file.root.id)  # reports a file that has changed on disk
    return Side(session, description, files)


def load_previous_side(new: Side, operand: str | int | None) -> Side:
    """Return the builds that the files of `new` replaced. A file that has only had one build stands for itself."""
    session, files = new.session, []
    for file in new.files:
        paths = find_named_paths(session, file.root.id, operand) if isinstance(operand, str) else []
        previous_ids = (
            _find_previous_build(session, path, file.root.id)
            for path in paths or [file.root.path, *session.fetch_column(_PATHS, [file.root.id])]
        )
        if previous_id := next(filter(None, previous_ids), None):
            files += _load_files(session, select_objects(session, Selector(previous_id)))
        else:
            files.append(file)
    if files == new.files:
        raise UnknownObject(
            f"{new.description}: the index has no previous build of it; name the two builds to compare"
        )
    return Side(session, f"the previous build of {new.description}", files)


def _find_previous_build(session: Session, path: str, object_id: int) -> int | None:
    former_ids = find_former_builds(session, path)
    is_current = session.fetch_rows(_IS_CURRENT, [object_id, path])
    if not is_current and object_id in former_ids:
        former_ids = former_ids[former_ids.index(object_id) :]
    return next((former_id for former_id in former_ids if former_id != object_id), None)


def _pair_files(
    old: list[IndexedFile], new: list[IndexedFile]
) -> list[tuple[IndexedFile | None, IndexedFile | None]]:
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    keys: list[Callable[[IndexedFile], Hashable]] = [
        lambda file: (file.root.path, file.root.target),
        lambda file: (os.path.basename(os.path.dirname(file.root.path)), file.root.name, file.root.target),
        lambda file: (file.root.name, file.root.target, file.root.arch),
        lambda file: (_VERSION.sub("", file.root.name), file.root.target, file.root.arch),
    ]
    pairs, old, new = pair_by_keys(old, new, keys)
    return [*pairs, *((file, None) for file in old), *((None, file) for file in new)]


def _group_by_machine(file: IndexedFile | None) -> list[list[DiffObject]]:
    groups: dict[tuple[str | None, str | None], list[DiffObject]] = {}
    for record in file.objects if file else []:
        if record.arch or record.target:
            groups.setdefault((record.arch, record.target), []).append(record)
    return list(groups.values())


def pair_objects(old: Side, new: Side, target: str | None) -> list[ObjectGroup]:
    """Pair the objects of two builds by file name and machine. `target` is a glob of the GPU models to keep."""
    groups = []
    keys: list[Callable[[list[DiffObject]], Hashable]] = [
        lambda objects: (objects[0].arch, objects[0].target),
        lambda objects: (objects[0].arch, (objects[0].target or "").partition(":")[0]),  # without features
    ]
    for old_file, new_file in _pair_files(old.files, new.files):
        name = next(filter(None, (new_file, old_file))).root.name
        old_groups, new_groups = _group_by_machine(old_file), _group_by_machine(new_file)
        if len(old_groups) == len(new_groups) == 1:
            pairs = [(old_groups[0], new_groups[0])]
        else:
            pairs, old_groups, new_groups = pair_by_keys(old_groups, new_groups, keys)
            pairs += [(objects, []) for objects in old_groups] + [([], objects) for objects in new_groups]
        groups += [
            ObjectGroup(name, (new_objects or old_objects)[0].target, old_objects, new_objects)
            for old_objects, new_objects in pairs
        ]
    if target is not None:
        groups = [group for group in groups if matches_target(group.target, target)]
        if not groups:
            raise UnknownObject(f"neither {old.description} nor {new.description} has the target {target}")
    return groups
