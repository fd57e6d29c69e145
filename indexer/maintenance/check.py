"""Verifying an index: the file, the invariants of its rows, and whether its objects still match the files on disk."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from typing import Any

from sqlalchemy import func, select

from cidx.core.errors import UnusableIndex
from cidx.core.file_stamps import has_changed
from cidx.indexer.maintenance.invariants import INVARIANTS
from cidx.indexer.report import Finding
from cidx.indexer.storage.history.files import list_history_files
from cidx.migrations.creation import list_builtin_relations
from cidx.store.connection import list_relation_names, make_index_error, open_for_reading
from cidx.store.core_sql import CrossJoin, Statement
from cidx.store.locking import get_error_code
from cidx.store.schema.catalog import is_packaged_file, object_paths, objects
from cidx.store.value_checks import list_value_checks

_INTEGRITY_CHECK = "PRAGMA integrity_check(10)"
_FOREIGN_KEY_CHECK = "SELECT \"table\", parent, count(*) FROM pragma_foreign_key_check('{}') GROUP BY parent"
_MAX_THREADS = 8
_IS_OWN_PATH = (object_paths.c.path == objects.c.path) | (
    func.instr(object_paths.c.path, objects.c.path + "@") == 1
)
_FILES = Statement(
    select(objects.c.id, objects.c.path, *object_paths.c["size", "sha256", "stamp"])
    .select_from(CrossJoin(objects, object_paths))
    .where(object_paths.c.is_current, object_paths.c.sha256.is_not(None), _IS_OWN_PATH, ~is_packaged_file)
    .group_by(objects.c.id)
)


def check(db: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        with closing(open_for_reading(db)) as connection:
            findings.extend(_iter_findings(db, connection))  # an error keeps the earlier findings
    except sqlite3.DatabaseError as error:
        if get_error_code(error) != sqlite3.SQLITE_CORRUPT:
            raise make_index_error(error, db) from error
        findings.append(_make_damage_finding(str(error)))
    return findings


def _iter_findings(db: str, connection: sqlite3.Connection) -> Iterator[Finding]:
    schema_relations = list_builtin_relations()
    missing = sorted(set(schema_relations).difference(list_relation_names(connection)))
    yield from (_make_damage_finding(f"the relation {name} is missing") for name in missing)
    foreign_key_checks = [_FOREIGN_KEY_CHECK.format(table) for table in schema_relations]
    value_checks = list_value_checks()
    # A generator, so that each query is compiled while SQLite runs the previous ones.
    row_checks = (query.sql for query in (*value_checks.values(), *INVARIANTS.values()))
    queries = [_INTEGRITY_CHECK] if missing else chain([_INTEGRITY_CHECK], row_checks, foreign_key_checks)
    with _run_queries(db, queries) as results:
        integrity_findings = [
            _make_damage_finding(message) for (message,) in next(results) if message != "ok"
        ]
        yield from integrity_findings
        if not (integrity_findings or missing):
            yield from (_make_damage_finding(description) for description in value_checks if next(results))
            yield from _iter_violations(results)
            yield from _iter_file_changes(connection)
            yield from _check_history(connection, db)


def _make_damage_finding(message: str) -> Finding:
    return Finding("damaged", None, None, message)


@contextmanager
def _run_queries(db: str, queries: Iterable[str]) -> Iterator[Iterator[list[Any]]]:
    """Yield an iterator of the rows of each of `queries`, in order. Each scans tables, so they run in parallel."""
    thread_count = min(len(os.sched_getaffinity(0)), _MAX_THREADS)
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(open_for_reading(db))) for _ in range(thread_count)]
        idle_connections = connections.copy()

        def run_query(query: str) -> list[Any]:
            connection = idle_connections.pop()
            try:
                return connection.execute(query).fetchall()
            finally:
                idle_connections.append(connection)

        pool = stack.enter_context(ThreadPoolExecutor(thread_count))
        for connection in connections:
            stack.callback(connection.interrupt)  # so that Ctrl-C need not wait
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        yield pool.map(run_query, queries)


def _iter_violations(results: Iterator[list[Any]]) -> Iterator[Finding]:
    for invariant in INVARIANTS:
        for object_id, path in next(results):
            yield Finding(
                "damaged",
                path,
                object_id,
                f"it violates the invariant that {invariant}; remove it and build it again",
            )
    for table, parent, row_count in chain.from_iterable(results):
        yield _make_damage_finding(f"{row_count} rows of {table} refer to rows that {parent} lacks")


def _iter_file_changes(connection: sqlite3.Connection) -> Iterator[Finding]:
    for object_id, path, *content in _FILES.execute(connection):
        if not os.path.exists(path):
            yield Finding("gone", path, object_id, "no longer on disk; it stays in the index")
        elif has_changed(path, *content):
            yield Finding(
                "changed", path, object_id, 'changed since it was indexed; run "cidx build" on it again'
            )


def _check_history(connection: sqlite3.Connection, db: str) -> Iterator[Finding]:
    for root_id, path, history_path in list_history_files(connection, db):
        if not os.path.exists(history_path):
            yield Finding("gone", path, root_id, f"its history file {history_path} is missing")
            continue
        try:
            messages = [finding.message for finding in check(history_path)]
        except UnusableIndex as error:
            messages = [str(error)]
        yield from (
            Finding("damaged", path, root_id, f"in {history_path}: {message}") for message in messages
        )
