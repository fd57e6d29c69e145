"""Running part of a large lookup on a second connection and thread, since SQLite releases the GIL in queries."""

import sqlite3
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TypeVar

from cidx.core.errors import UnusableIndex
from cidx.queries.base.session import Session, get_file_identity

T = TypeVar("T")

_JOURNAL_MODE = "SELECT journal_mode FROM pragma_journal_mode, objects LIMIT 1"


def _open_secondary_session(session: Session) -> Session | None:
    """Return a session that sees the same rows as `session`, or None if that cannot be guaranteed.

    Outside WAL mode, no writer can commit while `session` reads.
    """
    if session.connections != [session.connection] or session.fetch_column(_JOURNAL_MODE) != ["delete"]:
        return None
    try:
        # Do not wait: a writer that blocks this connection is itself waiting for `session`.
        secondary_session = Session(session.path, None, set(), busy_timeout=0)
    except UnusableIndex:
        return None
    with suppress(sqlite3.Error):
        secondary_session.begin()
        # The first read acquires the lock, so that no writer can block later reads.
        if (
            secondary_session.fetch_column(_JOURNAL_MODE)
            and get_file_identity(session.path) == session.file_identity
        ):
            return secondary_session
    secondary_session.connection.close()
    return None


@contextmanager
def run_in_background(session: Session, query: Callable[[Session], T]) -> Iterator[Callable[[], T]]:
    """Start the read-only `query`, and yield a function that returns its result."""
    get_result: Callable[[], T] = partial(query, session)
    with ExitStack() as stack:
        if secondary_session := _open_secondary_session(session):
            stack.callback(secondary_session.connection.close)
            # Once the main thread has ended, no pool starts and its class cannot even be imported.
            with suppress(RuntimeError):
                pool = stack.enter_context(futures.ThreadPoolExecutor(1))
                stack.callback(secondary_session.connection.interrupt)
                get_result = pool.submit(query, secondary_session).result
        yield get_result
