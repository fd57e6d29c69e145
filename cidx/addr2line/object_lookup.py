"""Finding the indexed object that gives the same results as a given file."""

import os
from collections.abc import Sequence
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.core.file_stamps import compute_file_sha256, format_stat_signature
from cidx.indexer.storage.catalog import has_new_debug_file
from cidx.queries.base.history import find_archived_builds
from cidx.queries.base.session import Session
from cidx.store.connection import escape_non_utf8

# An object that format 1 indexed is incomplete until a build has compared it with its file.
_BY_FILE = """
SELECT p.object_id FROM object_paths p CROSS JOIN _provenance v ON v.object_id = p.object_id
WHERE v.complete AND {} ORDER BY p.is_current DESC, p.id DESC
"""
_BY_SIGNATURE = _BY_FILE.format("p.path IN (?, ?) AND p.is_current AND p.stamp = ?")
_BY_SHA256 = _BY_FILE.format("p.sha256 = ?")
_BY_BUILD_ID = "SELECT id FROM objects WHERE build_id = ? ORDER BY has_lines DESC, state, id DESC"
_OBJECT_AND_MEMBERS = """
SELECT id, kind, arch FROM objects WHERE id = :id OR (parent_id = :id AND member IS NOT NULL) ORDER BY id != :id, member
"""
_KINDS_WITH_ADDRESSES = ("executable", "shared", "relocatable")
# Other tools' names for the values of `objects.arch`.
_ARCHITECTURE_ALIASES = {"x86_64": "x86-64", "x86_64h": "x86-64", "arm64": "aarch64", "arm64e": "aarch64"}


def check_is_file(path: str) -> None:
    if not os.path.isfile(path):
        raise BadInput(f"'{path}': {'not an ordinary file' if os.path.exists(path) else 'No such file'}")


def make_format_error(path: str) -> BadInput:
    return BadInput(f"{path}: file format not recognized")


def select_candidate(candidates: Sequence[tuple[str, object]], path: str, arch: str | None) -> int:
    """Return the index of the object to symbolize among `candidates`: the kind and arch of a file, then its members'.

    That is the file itself, unless it is a universal binary.
    """
    if candidates[0][0] in _KINDS_WITH_ADDRESSES:
        return 0
    indexes = {member_arch: index for index, (_, member_arch) in enumerate(candidates) if index}
    if candidates[0][0] != "universal" or not indexes:
        raise make_format_error(path)
    if not arch and len(indexes) == 1:
        return min(indexes.values())
    requested_arch = arch or os.uname().machine
    index = indexes.get(_ARCHITECTURE_ALIASES.get(requested_arch, requested_arch))
    if index is None:
        raise BadInput(
            f"{path}: it has no code for {requested_arch}, only for {', '.join(map(str, indexes))}"
        )
    return index


def select_architecture(session: Session, object_id: int, path: str, arch: str | None) -> int:
    """Return `object_id`, or the id of its member for `arch` if it is a universal binary."""
    rows = session.fetch_rows(_OBJECT_AND_MEMBERS, {"id": object_id})
    return int(rows[select_candidate([row[1:] for row in rows], path, arch)][0])


def find_by_build_id(session: Session, build_id: str) -> int | None:
    object_ids = session.fetch_column(_BY_BUILD_ID, [build_id]) or find_archived_builds(session, build_id)
    session.attach_history(object_ids[:1])
    return object_ids[0] if object_ids else None


def _read_build_id(path: str) -> str | None:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import NoteSection

    # The indexer reports the errors of a damaged file.
    with suppress(ELFError, ValueError, OverflowError, AssertionError, OSError), open(path, "rb") as file:
        for section in ELFFile(file).iter_sections("SHT_NOTE"):
            for note in section.iter_notes() if isinstance(section, NoteSection) else ():
                if note["n_type"] == "NT_GNU_BUILD_ID":
                    return str(note["n_desc"])
    return None


def find_by_contents(session: Session, path: str, debug_dirs: tuple[str, ...]) -> int | None:
    """Return the object that has the code of the file at `path`, and all the lines and symbols that it offers."""
    from cidx.indexer.formats.registry import probe_files
    from cidx.indexer.model.objects import Options, ProbeResult, SkippedInput
    from cidx.indexer.storage.file_plan import has_more_source_information
    from cidx.indexer.storage.identity import find_matching_objects, make_match_key

    options = Options(debug_dirs)
    [probe_result] = probe_files([os.path.abspath(path)], options)
    if isinstance(probe_result, SkippedInput):
        raise make_format_error(path)
    if not isinstance(probe_result, ProbeResult):
        raise BadInput(f"{path}: {probe_result}")
    matches = find_matching_objects(session.connection, make_match_key(probe_result), ignore_layout=True)
    return next(
        (match.id for match in matches if not has_more_source_information(probe_result, match, options)),
        None,
    )


def find_file(session: Session, path: str, debug_dirs: tuple[str, ...]) -> int | None:
    """Run `find_by_contents` on `path`, unless the file's stat signature, size or build id decides the result."""
    status = os.stat(path)
    names = [escape_non_utf8(name(path)) for name in (os.path.abspath, os.path.realpath)]
    object_ids = session.fetch_column(_BY_SIGNATURE, [*names, format_stat_signature(status)])
    has_same_size = bool(
        object_ids or session.fetch_rows("SELECT 1 FROM object_paths WHERE size = ?", [status.st_size])
    )
    if has_same_size and not object_ids:
        object_ids = session.fetch_column(_BY_SHA256, [compute_file_sha256(path)])
    for object_id in object_ids:
        if not has_new_debug_file(session.connection, object_id, os.path.abspath(path), debug_dirs):
            return int(object_id)
    if has_same_size or session.fetch_rows(
        "SELECT 1 FROM objects WHERE build_id = ?", [_read_build_id(path)]
    ):
        return find_by_contents(session, path, debug_dirs)
    return None
