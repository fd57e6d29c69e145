"""Opening an index for reading or for writing. This needs only sqlite3, so that lookups start quickly."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from cidx.core.errors import CidxError, IndexBusy, NotAnIndex, UnusableIndex, WrongFormat
from cidx.store.locking import get_error_code, retry_while_locked
from cidx.store.sqlite_access import connect, connect_for_reading

StrPath = str | os.PathLike[str]

APPLICATION_ID = 0x63696478  # "cidx"
FORMAT = 2
PAGE_SIZE = 8192
BUSY_TIMEOUT_SECONDS = 10
_DB_OPTION_ADVICE = "name another file with --db"
_DAMAGE_SEARCH_SECONDS = 5
# 0 is any exception that did not come from SQLite.
_INVALID_VALUE_ERROR_CODES = (0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH)


def resolve_database_path(db: StrPath | None) -> str:
    return os.fspath(db or os.environ.get("CIDX_DB") or "cidx.db")


def escape_non_utf8(text: str) -> str:
    """Escape the bytes of `text` that are not UTF-8: SQLite requires UTF-8, unlike paths and arguments."""
    return text if text.isascii() else os.fsencode(text).decode("utf-8", "backslashreplace")


def make_index_error(error: sqlite3.Error, path: str) -> UnusableIndex:
    """Convert SQLite's `error` for the index at `path` to an UnusableIndex with advice for the user."""
    code = get_error_code(error)
    if code == sqlite3.SQLITE_NOTADB:
        return NotAnIndex(f"{path}: not a cidx index", _DB_OPTION_ADVICE)
    if code == sqlite3.SQLITE_BUSY:
        return IndexBusy(f"{path}: another process is using it; try again when that has finished")
    if _is_schema_syntax_error(error):
        return UnusableIndex(
            f"{path}: SQLite {sqlite3.sqlite_version} cannot parse one of its definitions ({error});"
            " if it was added with a newer SQLite, use that version to drop or rewrite it"
        )
    if code == sqlite3.SQLITE_CORRUPT or str(error).startswith("Could not decode to UTF-8"):
        return _make_damage_error(path, error)
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return UnusableIndex(f"{path}: {error}; free some space and run the command again")
    return UnusableIndex(f"{path}: {error}")


def _make_damage_error(path: str, evidence: object) -> UnusableIndex:
    return UnusableIndex(f"{path}: the file is damaged ({evidence}); restore it or build a new index")


def find_damage(path: str, timeout: float | None = None) -> str | None:
    """Describe one fault of the index at `path`. Return None if none is found within `timeout` seconds."""
    from cidx.store.damage import search_for_damage  # which loads SQLAlchemy

    try:
        with closing(connect_for_reading(path, "mode=ro", 0)) as connection:
            return (
                search_for_damage(connection, timeout)
                if read_format_version(connection, path) == FORMAT
                else None
            )
    except (sqlite3.Error, UnusableIndex) as error:
        return str(error) if get_error_code(error) == sqlite3.SQLITE_CORRUPT else None


def raise_if_damaged(path: str, error: Exception, timeout: float | None = _DAMAGE_SEARCH_SECONDS) -> None:
    """Raise UnusableIndex if damage could explain `error` and a search of `timeout` seconds finds some."""
    if isinstance(error, CidxError | OSError) or get_error_code(error) not in _INVALID_VALUE_ERROR_CODES:
        return
    if evidence := find_damage(path, timeout):
        raise _make_damage_error(path, evidence) from error


@contextmanager
def translate_sqlite_errors(path: str) -> Iterator[None]:
    """Translate SQLite's errors, and any exception that damage to the index explains, to UnusableIndex."""
    try:
        yield
    except Exception as error:
        raise_if_damaged(path, error)
        if isinstance(error, sqlite3.Error):
            raise make_index_error(error, path) from error
        raise


def read_format_version(connection: sqlite3.Connection, path: str) -> int:
    """Return the format version of the index, or 0 for an empty database."""
    # Plain pragmas, since a SELECT parses the schema, and SQLite before 3.38 cannot parse that of format 1.
    if _read_pragma(connection, "application_id") == 0 and _has_empty_schema(connection):
        return 0
    # Read again: another process may just have created the index.
    application, version = (
        _read_pragma(connection, "application_id"),
        _read_pragma(connection, "user_version"),
    )
    if application != APPLICATION_ID:
        raise NotAnIndex(f"{path}: an SQLite file, but not a cidx index", _DB_OPTION_ADVICE)
    if version > FORMAT:
        raise WrongFormat(f"{path}: written by a newer cidx (format {version}); upgrade cidx to use it")
    return version


def _read_pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchall()[0][0])


def _has_empty_schema(connection: sqlite3.Connection) -> bool:
    try:
        return not connection.execute("SELECT 1 FROM sqlite_schema LIMIT 1").fetchall()
    except sqlite3.DatabaseError as error:
        if _is_schema_syntax_error(error):
            return False
        raise


def _is_schema_syntax_error(error: sqlite3.Error) -> bool:
    return str(error).startswith("malformed database schema") and str(error).endswith("syntax error")


def list_relation_names(connection: sqlite3.Connection) -> list[str]:
    """Return the names of all tables and views, including users' own."""
    query = "SELECT name FROM main.sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    return [name for (name,) in connection.execute(query)]


def _reject_foreign_file(path: str) -> None:
    """Raise if `path` is not a cidx index, by its header alone.

    Opening another program's database normally could roll it back or checkpoint it.
    """
    if not os.path.isfile(path):
        raise NotAnIndex(f"{path}: not a regular file, so not a cidx index")
    with closing(connect(path, "immutable=1", 0)) as connection:
        try:
            if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                read_format_version(connection, path)
        except sqlite3.Error as error:
            if get_error_code(error) == sqlite3.SQLITE_NOTADB:  # a concurrent write can cause other errors
                raise


def _require_current_format(connection: sqlite3.Connection, path: str) -> None:
    version = read_format_version(connection, path)
    if version == 0:
        raise _make_missing_index_error(path)
    if version < FORMAT:
        raise WrongFormat(f'{path}: written by an older cidx (format {version}); run "cidx upgrade"')
    connection.execute("SELECT 1 FROM sqlite_schema LIMIT 0")  # fails now if the schema cannot be parsed


def _make_missing_index_error(path: str) -> NotAnIndex:
    return NotAnIndex(f'{path}: no index here; create one with "cidx build FILE..."')


def open_for_reading(path: str, wait: float | None = None) -> sqlite3.Connection:
    if not os.path.exists(path):
        raise _make_missing_index_error(path)
    with translate_sqlite_errors(path):
        _reject_foreign_file(path)
        # Read-write, where allowed, lets SQLite recover the journal of a killed build.
        mode = "mode=rw" if os.access(path, os.W_OK) else "mode=ro"
        connection = connect_for_reading(path, mode, BUSY_TIMEOUT_SECONDS if wait is None else wait)
        try:
            connection.execute("PRAGMA query_only = ON")
            _require_current_format(connection, path)
        except BaseException:
            connection.close()
            raise
    return connection


def open_read_only(path: str) -> sqlite3.Connection:
    """Open `path` for user SQL: no pragma can enable writes, but temporary tables are allowed."""
    open_for_reading(path).close()
    with translate_sqlite_errors(path):
        return connect_for_reading(path, "mode=ro", BUSY_TIMEOUT_SECONDS)


def has_index(path: str) -> bool:
    """Return whether `path` is an index: False if it is missing or empty. Raise if it is any other file."""
    if not os.path.exists(path):
        return False
    with translate_sqlite_errors(path):
        _reject_foreign_file(path)
        with closing(connect_for_reading(path, "mode=rw", BUSY_TIMEOUT_SECONDS)) as connection:
            return retry_while_locked(connection, lambda: read_format_version(connection, path)) != 0


def connect_for_writing(path: str, page_size: int = PAGE_SIZE) -> sqlite3.Connection:
    """Open or create `path` without checking its format version, as migrations require."""
    if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise UnusableIndex(f"{path}: its directory does not exist")
    connection = connect(path, "mode=rwc", BUSY_TIMEOUT_SECONDS)
    connection.execute(f"PRAGMA page_size = {page_size}")
    return connection


def _prepare_writer(connection: sqlite3.Connection, path: str) -> None:
    _require_current_format(connection, path)
    connection.executescript(
        "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192;"
        "PRAGMA wal_autocheckpoint = 8000"
    )


@contextmanager
def open_for_writing(path: str) -> Iterator[sqlite3.Connection]:
    """Yield a connection for transactions started by `begin_write`. Uncommitted changes are rolled back."""
    if not has_index(path):
        raise _make_missing_index_error(path)
    with translate_sqlite_errors(path), closing(connect_for_writing(path)) as connection:
        retry_while_locked(connection, lambda: _prepare_writer(connection, path))
        try:
            yield connection
        finally:
            # Leave WAL mode, so that an idle index is one file. If another connection prevents
            # the switch, the next writer retries it.
            with suppress(sqlite3.OperationalError):
                connection.rollback()
                connection.executescript(
                    "PRAGMA busy_timeout = 200; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = DELETE"
                )


def begin_write(connection: sqlite3.Connection) -> bool:
    """Begin a write transaction, in WAL mode so that readers are not blocked.

    If the index is empty, take an exclusive lock instead of switching to WAL mode, and return True.
    """
    return retry_while_locked(connection, lambda: _try_begin_write(connection))


def _try_begin_write(connection: sqlite3.Connection) -> bool:
    if not _is_in_wal_mode(connection):
        if _is_empty(connection):
            connection.execute("BEGIN EXCLUSIVE")  # see begin_exclusive
            if _is_empty(connection):  # else another writer committed first
                return True
            connection.rollback()
        connection.execute("PRAGMA main.journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    return False


def _is_in_wal_mode(connection: sqlite3.Connection) -> bool:
    return connection.execute("PRAGMA main.journal_mode").fetchall() == [("wal",)]


def _is_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM main.objects LIMIT 1").fetchall()
