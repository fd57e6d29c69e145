"""Opening the symbolizer of an object: from the user's index if that has the object, or else from the cache."""

import os
import time
from collections.abc import Callable, Sequence

from cidx.addr2line.cache import build_cached_index, find_cached_index, get_outermost_object
from cidx.addr2line.index_symbolizer import IndexSymbolizer
from cidx.addr2line.object_lookup import check_is_file, find_by_build_id, find_file, select_architecture
from cidx.addr2line.symbolizer import Symbolizer
from cidx.core.errors import UnusableIndex
from cidx.indexer.formats.debug_paths import list_build_id_paths
from cidx.queries.base.session import Session
from cidx.store.connection import resolve_database_path, translate_sqlite_errors

Notifier = Callable[[str], None]


def _is_trusted(db: str) -> bool:
    """Return whether $CIDX_DB is set or the current user owns `db`.

    Profilers start a symbolizer in any directory, such as /tmp, where any user can create a cidx.db.
    """
    owners = {os.stat(db).st_uid, os.lstat(db).st_uid}
    return bool(os.environ.get("CIDX_DB")) or owners == {os.geteuid()}


def _search_user_index(
    find_object: Callable[[Session], int | None], notify: Notifier
) -> tuple[Session, int] | None:
    db = resolve_database_path(None)
    if os.path.exists(db) and _is_trusted(db):
        try:
            with translate_sqlite_errors(db):
                session = Session(db, None, set())
                if (object_id := find_object(session)) is not None:
                    return session, object_id
        except UnusableIndex as error:
            notify(f"{error}; using the cache instead")
    return None


def open_file(
    path: str, notify: Notifier, *, arch: str | None = None, debug_dirs: Sequence[str] = ()
) -> Symbolizer:
    """Open the object in the file at `path`. Raise BadInput if there is none.

    `arch` selects the member of a universal binary, and is ignored for other files. `notify` receives notices.
    """
    check_is_file(path)
    debug_dirs = tuple(map(os.path.abspath, debug_dirs))
    status = os.stat(path)

    def open_object(session: Session, object_id: int | None = None) -> Symbolizer:
        object_id = object_id or get_outermost_object(session)
        return IndexSymbolizer(session, select_architecture(session, object_id, path, arch), path)

    if match := _search_user_index(lambda session: find_file(session, path, debug_dirs), notify):
        return open_object(*match)
    start_time = time.process_time()
    if session := find_cached_index(path, status, debug_dirs):
        return open_object(session)
    from cidx.addr2line.partial_cache import open_partially  # imports the readers

    return open_partially(
        path, arch, debug_dirs, lambda: open_object(build_cached_index(path, status, debug_dirs)), start_time
    )


def open_build_id(build_id: str, notify: Notifier, *, debug_dirs: Sequence[str] = ()) -> Symbolizer | None:
    """Open the object with the hexadecimal `build_id`, from the user's index or else from its debug file."""
    build_id = build_id.lower()
    if match := _search_user_index(lambda session: find_by_build_id(session, build_id), notify):
        return IndexSymbolizer(*match)
    path = next(filter(os.path.isfile, list_build_id_paths(build_id, debug_dirs)), None)
    return open_file(path, notify, debug_dirs=debug_dirs) if path else None
