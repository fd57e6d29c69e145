"""Locating and reading the source files that debug information names, under the rules of `source_policy`."""

import codecs
import hashlib
import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cidx.core.errors import BadInput, BadRequest
from cidx.queries.base.containers import get_outermost_object
from cidx.queries.base.session import Session
from cidx.queries.lookup.source_policy import (
    find_work_trees,
    is_source_path,
    list_system_directories,
    list_toolchain_directories,
    resolve_paths,
)
from cidx.store.connection import StrPath

MAX_SOURCE_SIZE = 32 << 20
_MAX_TAIL_LENGTH = 64  # components
_CHECKSUM_WARNING = "{} fails the checksum in the debug information: it is not the file that was compiled"
_CHECKSUMS = "SELECT md5 FROM files WHERE name = ? AND path = ? AND object_id = ? AND md5 IS NOT NULL"


class SourceText(NamedTuple):
    """`lines` is empty if the file is unavailable. `warning` says why, or why the lines may be wrong."""

    lines: list[bytes]
    warning: str | None


def decode_source_line(line: bytes) -> str:
    return line.decode("utf-8-sig", "replace").expandtabs()


def _normalize_path(path: str) -> str:
    return os.path.normpath(path.replace("\\", "/"))  # a PDB's paths have backslashes


def _split_lines(data: bytes) -> list[bytes]:
    """Split a source file. MSVC also compiles UTF-16, which is converted to UTF-8."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return (data.decode("utf-16", "replace").encode() if is_utf16 else data).splitlines()


def _list_path_tails(path: str) -> list[str]:
    """Return the relative paths in which `path` ends, longest first."""
    components = [name for name in _normalize_path(path).split("/") if name]
    return ["/".join(components[start:]) for start in range(len(components))[-_MAX_TAIL_LENGTH:]]


def _apply_source_map(path: str, source_map: Mapping[str, str]) -> str:
    """Replace the longest key of `source_map` that is `path`, or one of its directories, with its value."""
    normalized_path = _normalize_path(path)
    for old in sorted(source_map, key=len, reverse=True):
        directory = _normalize_path(old)
        if normalized_path == directory:
            return source_map[old]
        prefix = "" if directory == "." and not os.path.isabs(path) else os.path.join(directory, "")
        if normalized_path.startswith(prefix):
            return os.path.join(source_map[old], normalized_path.removeprefix(prefix))
    return path


def _get_latest_build_time(session: Session, object_id: int) -> float:
    """Return the latest time at which the object can have been linked."""
    [(path, indexed_at)] = session.fetch_rows(
        "SELECT path, indexed_at FROM objects WHERE id = ?", [object_id]
    )
    latest = datetime.fromisoformat(indexed_at).timestamp() + 1  # `indexed_at` is rounded down
    with suppress(OSError):
        return min(latest, os.path.getmtime(path))
    return latest


def _read_regular_file(path: str, real_path: Path, status: os.stat_result) -> bytes:
    """Read `real_path` if it is still the file that `status` describes. `path` names it in errors."""
    if not stat.S_ISREG(status.st_mode):  # opening a device or a FIFO can block or have side effects
        raise BadInput(f"{path} is not a regular file")
    if status.st_size > MAX_SOURCE_SIZE:
        raise BadInput(f"{path} is larger than {MAX_SOURCE_SIZE >> 20} MiB, and is not shown")
    with open(os.open(real_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if not os.path.samestat(status, os.fstat(file.fileno())):
            raise BadInput(f"{path} was replaced while it was being opened")
        return file.read(status.st_size) or b""  # the kernel's files report size 0, and may never end


def _download(session: Session, object_id: int, recorded_path: str) -> SourceText | None:
    """Return the server's copy of a source file. The rules for local files do not apply: it is not this machine's."""
    session.get_object_path(object_id)  # attaches its history file, if it is archived
    [build_id] = session.fetch_column("SELECT build_id FROM objects WHERE id = ?", [object_id])
    path = build_id and session.downloader and session.downloader.fetch_source(build_id, recorded_path)
    if not path:
        return None
    data = _read_regular_file(recorded_path, Path(path), os.lstat(path))
    checksums = _fetch_checksums(session, object_id, recorded_path)
    is_intact = not checksums or _compute_checksum(data) in checksums
    return SourceText(_split_lines(data), None if is_intact else _CHECKSUM_WARNING.format(recorded_path))


def _fetch_checksums(session: Session, object_id: int, recorded_path: str) -> list[str]:
    name = os.path.basename(_normalize_path(recorded_path))
    return session.fetch_column(_CHECKSUMS, [name, recorded_path, object_id])


def _compute_checksum(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def read_unverified_source(path: str) -> list[bytes]:
    """Return the lines of the file at `path` if it is a source by its name, which needs no index; else `[]`."""
    with suppress(BadInput, OSError, ValueError):
        real_path = Path(os.path.realpath(path, strict=True))
        if is_source_path(real_path):
            return _split_lines(_read_regular_file(path, real_path, real_path.lstat()))
    return []


class SourceReader:
    """Reads source files. `for_page` adds the rule for output that is meant to be shared.

    `source_map` replaces path prefixes. `source_root` names directories in which the tails of paths are searched.
    A page may embed sources from the directories of both.
    """

    def __init__(
        self,
        source_map: Mapping[str, str] | None = None,
        source_root: StrPath | Sequence[StrPath] | None = None,
        *,
        for_page: bool = False,
    ) -> None:
        roots = [source_root] if isinstance(source_root, str | os.PathLike) else source_root or []
        self._source_map, self._for_page = source_map or {}, for_page
        self._source_roots = [os.fspath(root) for root in roots]
        for root in self._source_roots:
            if not os.path.isdir(root):
                raise BadRequest(f"--source-root {root}: not a directory")

    def _search_roots(self, recorded_path: str) -> tuple[str, bool] | None:
        """Return the file under a root with the longest tail of `recorded_path`, and whether only its name matches.

        A file that is still at its absolute path is not replaced by a match of the name alone, nor if it is the
        system's or a toolchain's.
        """
        tails = _list_path_tails(recorded_path) if self._source_roots else []
        is_unmoved = bool(tails) and os.path.isabs(recorded_path) and os.path.exists(recorded_path)
        if is_unmoved:
            [real_path] = resolve_paths([recorded_path])
            if any(map(real_path.is_relative_to, self._system_directories + list_toolchain_directories())):
                return None
        for tail in tails[:-1] if is_unmoved else tails:
            for root in self._source_roots:
                if os.path.isfile(path := os.path.join(root, tail)):
                    return path, len(tails) > 1 and tail == tails[-1]
        return None

    def _locate(self, recorded_path: str) -> tuple[str, bool]:
        path = _apply_source_map(recorded_path, self._source_map)
        return (path == recorded_path and self._search_roots(path)) or (path, False)

    def locate_file(self, recorded_path: str) -> str:
        """Return the local path for `recorded_path`, a path in debug information. It may not exist."""
        return self._locate(recorded_path)[0]

    @cached_property
    def _user_directories(self) -> list[Path]:
        explicit_directories = [os.curdir, *self._source_map.values(), *self._source_roots]
        return resolve_paths(explicit_directories) + list_toolchain_directories()

    @cached_property
    def _system_directories(self) -> list[Path]:
        return list_system_directories()

    def _is_embeddable(self, session: Session, object_id: int, real_path: Path, mode: int) -> bool:
        directories = self._user_directories + find_work_trees(get_outermost_object(session, object_id).path)
        if mode & stat.S_IROTH:
            directories += self._system_directories
        return any(map(real_path.is_relative_to, directories))

    def _read_checked(
        self, session: Session, object_id: int, recorded_path: str, path: str, is_name_match: bool
    ) -> SourceText:
        object_path = session.get_object_path(object_id)
        checksums = _fetch_checksums(session, object_id, recorded_path)
        # Without `strict`, a loop of links leaves the rest of the path unresolved.
        real_path = Path(os.path.realpath(path, strict=True))
        status = real_path.lstat()
        policy_error = None
        if not is_source_path(real_path):
            policy_error = "is not shown: it has no source suffix, and is in no include directory"
        elif self._for_page and not self._is_embeddable(session, object_id, real_path, status.st_mode):
            policy_error = (
                "is not embedded: it is outside the trusted directories; add one with --source-root DIR"
            )
        if checksums or not policy_error:
            data = _read_regular_file(path, real_path, status)
            if checksums and _compute_checksum(data) in checksums:
                return SourceText(_split_lines(data), None)
        if policy_error:
            raise BadInput(f"{path} {policy_error}")
        warning = None
        if checksums:
            warning = _CHECKSUM_WARNING.format(path)
        elif is_name_match:
            warning = f"{path} is assumed to be {recorded_path}: only their names match"
        elif status.st_mtime > _get_latest_build_time(session, object_id):
            warning = f"{path} is newer than {object_path}, so its lines may have moved"
        return SourceText(_split_lines(data), warning)

    def read_source(self, session: Session, object_id: int, recorded_path: str) -> SourceText:
        """Return the lines of the file that the object's debug information names `recorded_path`."""
        path, is_name_match = self._locate(recorded_path)
        try:
            if (
                session.downloader
                and not os.path.lexists(path)
                and (text := _download(session, object_id, recorded_path))
            ):
                return text
            return self._read_checked(session, object_id, recorded_path, path, is_name_match)
        except BadInput as error:
            return SourceText([], str(error))
        except FileNotFoundError:
            return SourceText([], f"{path} was not found; try --source-root DIR or --source-map OLD=NEW")
        except OSError as error:
            return SourceText([], f"{path}: {error.strerror}")
        except ValueError as error:  # a NUL in the path
            return SourceText([], f"{path}: {error}")
