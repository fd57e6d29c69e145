"""The user's cache of indexes, one per file content, which is safe for concurrent callers.

A complete index is published by an atomic rename. A symbolic link named after the file's stat signature points
to it, so a file is hashed only when its index is built. One lock per first digest digit guards building and eviction.
The entries of files that have been read in part are in the same directory: see `partial_cache`.
"""

import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cidx import __version__
from cidx.addr2line.object_lookup import find_by_contents, make_format_error
from cidx.core.errors import BadInput, BadRequest, UnusableIndex
from cidx.core.file_stamps import compute_file_sha256, get_stable_stat_signature
from cidx.indexer.storage.catalog import has_new_debug_file
from cidx.queries.base.session import Session
from cidx.store.connection import FORMAT

_VERSION = f"{__version__}-{FORMAT}"
_DEFAULT_MEGABYTES = 2048
_MIN_ENTRY_SIZE = 4096  # so that symbolic links count toward the limit


def _get_cache_directory() -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.realpath(os.path.join(home, "cidx", "addr2line"))


def make_entry_path(digest: str, extension: str) -> str:
    """Return the path of the entry for the hexadecimal `digest`, and create its directory."""
    directory = _get_cache_directory()
    try:
        os.makedirs(directory, mode=0o700, exist_ok=True)
    except OSError as error:
        raise UnusableIndex(
            f"{directory}: {error.strerror}; set XDG_CACHE_HOME to a writable directory"
        ) from None
    return os.path.join(directory, f"{digest}-{_VERSION}.{extension}")


def _get_size_limit() -> int:
    text = os.environ.get("CIDX_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise BadRequest(f"CIDX_CACHE_MB must be a whole number of megabytes, not {text}")
    return int(text) << 20


@contextmanager
def _lock_entry(entry: str, flags: int = 0) -> Iterator[None]:
    directory, name = os.path.split(entry)
    with open(os.path.join(directory, f".lock-{name[0]}"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | flags)
        yield


def evict_entries(protected_path: str) -> None:
    """Remove the least recently used entries, except `protected_path`, until the cache fits its limit.

    A process that has a removed index open can still read it.
    """
    entries, limit = [], _get_size_limit()
    for entry in os.scandir(_get_cache_directory()):
        with suppress(FileNotFoundError):
            if not entry.name.startswith("."):
                status = entry.stat(follow_symlinks=False)
                entries.append((status.st_mtime_ns, max(status.st_size, _MIN_ENTRY_SIZE), entry.path))
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total > limit and path != protected_path:
            with suppress(OSError), _lock_entry(path, fcntl.LOCK_NB):
                os.unlink(path)
                total -= size


def _open_entry(db: str) -> Session | None:
    try:
        session = Session(db, None, set())
    except UnusableIndex:
        return None
    with suppress(OSError):
        os.utime(db)
    return session


def _is_up_to_date(session: Session, path: str, debug_dirs: tuple[str, ...]) -> bool:
    """Return whether no debug file for `path` has appeared or changed since its index was built."""
    object_id = get_outermost_object(session)
    return not has_new_debug_file(session.connection, object_id, os.path.abspath(path), debug_dirs) or (
        find_by_contents(session, path, debug_dirs) == object_id
    )


def get_outermost_object(session: Session) -> int:
    return int(session.fetch_column("SELECT id FROM objects WHERE parent_id IS NULL")[0])


def _delete_temporary_index(temporary_path: str) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            os.unlink(temporary_path + suffix)


def _handle_termination(signal_number: int, frame: object) -> None:
    sys.exit(128 + signal_number)


def _check_unchanged(path: str, status: os.stat_result) -> None:
    new_status = os.stat(path)  # not the stat signature, which a new hard link changes
    if any(
        getattr(status, name) != getattr(new_status, name) for name in ("st_ino", "st_size", "st_mtime_ns")
    ):
        raise BadInput(f"{path}: the file changed while it was being read; try again")


def _build_entry(path: str, status: os.stat_result, db: str, debug_dirs: tuple[str, ...]) -> None:
    from cidx.indexer.build.api import build

    temporary_path = f"{db}.unfinished"
    _delete_temporary_index(temporary_path)  # left by SIGKILL
    previous_handler = signal.signal(signal.SIGTERM, _handle_termination)
    try:
        for outcome in build(
            path, temporary_path, debug_dirs=filter(os.path.isdir, debug_dirs), lines_only=True
        ).outcomes:
            if outcome.status == "skipped":
                raise make_format_error(path)
            if outcome.status == "failed":
                raise BadInput(f"{path}: {outcome.message}")
        _check_unchanged(path, status)
        os.replace(temporary_path, db)
    finally:
        _delete_temporary_index(temporary_path)
        signal.signal(signal.SIGTERM, previous_handler)


def _get_link_path(status: os.stat_result) -> str | None:
    signature = get_stable_stat_signature(status)
    return signature and os.path.join(_get_cache_directory(), f"{status.st_dev}:{signature}-{_VERSION}")


def find_cached_index(path: str, status: os.stat_result, debug_dirs: tuple[str, ...]) -> Session | None:
    """Open the cached index of the file at `path`, if its `status` leads to one that is up to date."""
    link = _get_link_path(status)
    session = _open_entry(link) if link else None
    return session if session and _is_up_to_date(session, path, debug_dirs) else None


def build_cached_index(path: str, status: os.stat_result, debug_dirs: tuple[str, ...]) -> Session:
    """Open the cached index whose only top-level object is the file at `path`, building it if necessary."""
    link = _get_link_path(status)
    db = make_entry_path(compute_file_sha256(path), "db")
    _check_unchanged(path, status)
    with _lock_entry(db):
        session = _open_entry(db)
        if session is None or not _is_up_to_date(session, path, debug_dirs):
            _build_entry(path, status, db, debug_dirs)
            session = Session(db, None, set())
    if link:
        with suppress(FileExistsError):
            os.symlink(os.path.basename(db), link)
    evict_entries(db)
    return session
