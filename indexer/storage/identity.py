"""Finding the indexed object that is the same build as a file, or as an object of another index."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cidx.indexer.model.objects import NO_DEBUG, BuildIdentity, ProbeResult
from cidx.indexer.model.source_chunk import RUNTIME_LINES_DIGEST
from cidx.indexer.storage.layers import LayerState
from cidx.store.connection import escape_non_utf8
from cidx.store.object_kinds import format_is_packaged

# An imported graph has no row in _provenance.
_STATE = """
SELECT o.id, o.path, o.sha256, coalesce(v.digests, '{}'), coalesce(v.awaited, '{}'),
  coalesce(v.image_grade, 0), coalesce(v.debug_grade, 0), coalesce(v.symbol_count, 0), o.decoder, v.debug_sha256,
  (SELECT count(*) FROM problems WHERE object_id = o.id AND kind = 'missing'),
  (SELECT count(*) FROM problems WHERE object_id = o.id AND kind = 'damaged'),
  (SELECT count(*) FROM problems WHERE object_id = o.id AND kind = 'no_decoder'), o.lines_only IS 1,
  v.is_image_outdated IS 1, v.is_debug_outdated IS 1
FROM objects o LEFT JOIN _provenance v ON v.object_id = o.id
"""
_BY_ID = f"{_STATE} WHERE o.id = ?"
_MEMBER = f"{_STATE} WHERE o.parent_id = ? AND o.member = ?"
# With no build id, a stripped file and its debug file are matched by the contents that the debug link checked.
_SAME_BUILD = f"""{_STATE}
WHERE o.id IN (
    SELECT id FROM objects WHERE build_id = :build_id AND arch = :arch
    UNION ALL SELECT id FROM objects WHERE sha256 IN (:sha256, :debug_sha256)
    UNION ALL SELECT object_id FROM object_paths WHERE sha256 IN (:sha256, :debug_sha256)
    UNION ALL SELECT object_id FROM _provenance WHERE debug_sha256 = :sha256)
  AND (+o.parent_id IS NULL OR {format_is_packaged("o")}) AND coalesce(v.code_digest = :code_digest, 1)
ORDER BY o.sha256 = :sha256 DESC, o.path = :path DESC, o.state, o.id DESC
"""
_HAS_FILE = "SELECT 1 FROM object_paths WHERE sha256 = ? AND +object_id = ?"


class IndexedObjectState(NamedTuple):
    """What an index records about an object for matching and planning."""

    id: int
    path: str
    sha256: str | None
    digests: dict[str, str]
    debug_file_signatures: dict[
        str, str | None
    ]  # by each path at which a debug file was read or searched for
    layers: LayerState


class MatchKey(NamedTuple):
    """A `BuildIdentity` and the other facts that matching compares."""

    identity: BuildIdentity  # its digests include those of the separate debug file
    arch: str | None
    path: str  # as stored; among equal matches, the object with this path comes first
    debug_grade: int  # of the file itself
    debug_file_grade: int = NO_DEBUG  # of its separate debug file
    debug_file_sha256: str | None = None


def select_debug_source(probe_result: ProbeResult) -> ProbeResult:
    """Return the separate debug file of `probe_result` if its debug grade is higher, or else `probe_result`."""
    debug_file = probe_result.debug_file
    return (
        debug_file
        if debug_file and debug_file.layers.debug_grade > probe_result.layers.debug_grade
        else probe_result
    )


def list_object_files(probe_result: ProbeResult) -> list[ProbeResult]:
    """Return `probe_result` and its debug file, if any, in ascending order of symbol count."""
    return sorted(
        filter(None, [probe_result, probe_result.debug_file]), key=lambda file: file.layers.symbol_count
    )


def collect_digests(probe_result: ProbeResult) -> dict[str, str]:
    """Return the digests of a file together with those of its separate debug file."""
    debug = select_debug_source(probe_result)
    return (
        debug.identity.digests | probe_result.identity.digests | select_debug_digests(debug.identity.digests)
    )


def select_debug_digests(digests: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in digests.items() if key.startswith(("lines", "strings", "units:"))}


def are_digests_compatible(
    first: dict[str, str], second: dict[str, str], *, ignore_layout: bool = False
) -> bool:
    keys = first.keys() & second.keys()
    if "code_ranges" in keys:  # both have sections, whose bytes are compared without the tables between them
        keys.discard("code_segments")
    if ignore_layout:
        keys.discard("layout")
    return all(first[key] == second[key] for key in keys)


def make_match_key(probe_result: ProbeResult) -> MatchKey:
    arch, debug_file = probe_result.columns.get("arch"), probe_result.debug_file
    return MatchKey(
        replace(probe_result.identity, digests=collect_digests(probe_result)),
        None if arch is None else str(arch),
        escape_non_utf8(probe_result.path),
        probe_result.layers.debug_grade,
        debug_file.layers.debug_grade if debug_file else NO_DEBUG,
        (debug_file.identity.sha256 or None) if debug_file else None,
    )


def read_object_state(connection: sqlite3.Connection, object_id: int) -> IndexedObjectState:
    return _parse_state(connection.execute(_BY_ID, [object_id]).fetchone())


def find_existing_object(
    connection: sqlite3.Connection, probe_result: ProbeResult, parent_id: int | None
) -> IndexedObjectState | None:
    """Return the object for a probed file, or for a probed member of the object `parent_id`."""
    if parent_id is None:
        return find_object(connection, make_match_key(probe_result))
    return find_member(connection, parent_id, probe_result.columns["member"])


def find_member(connection: sqlite3.Connection, parent_id: int, ordinal: object) -> IndexedObjectState | None:
    row = connection.execute(_MEMBER, [parent_id, ordinal]).fetchone()
    return _parse_state(row) if row else None


def find_object(connection: sqlite3.Connection, key: MatchKey) -> IndexedObjectState | None:
    """Return the outermost object that matches `key` most closely."""
    return next(find_matching_objects(connection, key), None)


def find_matching_objects(
    connection: sqlite3.Connection, key: MatchKey, *, ignore_layout: bool = False
) -> Iterator[IndexedObjectState]:
    """Yield the outermost objects that are the same build as `key`, the closest match first.

    With `ignore_layout`, also yield copies that have the same code at other file offsets, as patchelf makes.
    """
    identity = key.identity
    values = {
        "build_id": identity.build_id,
        "arch": key.arch,
        "sha256": identity.sha256,
        "debug_sha256": key.debug_file_sha256,
        "code_digest": identity.code_digest,
        "path": key.path,
    }
    for existing in map(_parse_state, connection.execute(_SAME_BUILD, values).fetchall()):
        digests = existing.digests
        has_file = bool(connection.execute(_HAS_FILE, [identity.sha256, existing.id]).fetchone())
        # Damaged units match no digest. They are skipped so an intact copy can repair them and a known file matches.
        if existing.layers.damaged_count or has_file:
            digests = {name: value for name, value in digests.items() if not name.startswith("units:")}
        if not are_digests_compatible(digests, identity.digests, ignore_layout=ignore_layout):
            continue
        both_have_debug = existing.layers.debug_grade and (key.debug_grade or key.debug_file_grade)
        is_comparable = not both_have_debug or ("lines" in digests and "lines" in identity.digests)
        is_comparable = is_comparable or RUNTIME_LINES_DIGEST in digests | identity.digests
        # File contents decide where debug information has no digest: it is damaged, or was read by format 1.
        was_read_from_file = identity.sha256 in (existing.sha256, existing.layers.debug_sha256) or (
            has_file and key.debug_grade == NO_DEBUG
        )
        if is_comparable or was_read_from_file:
            yield existing


def _parse_state(row: Sequence[Any]) -> IndexedObjectState:
    object_id, path, sha256, digests, debug_file_signatures, *layers = row
    return IndexedObjectState(
        object_id, path, sha256, json.loads(digests), json.loads(debug_file_signatures), LayerState(*layers)
    )
