"""Merging indexes that were built separately."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing

from cidx.core.errors import UnusableIndex
from cidx.indexer.report import Merged
from cidx.migrations.creation import ensure_index
from cidx.store.connection import (
    StrPath,
    has_index,
    open_read_only,
    resolve_database_path,
)
from cidx.store.permissions import choose_index_mode


def merge(inputs: StrPath | Iterable[StrPath], db: StrPath | None = None) -> list[Merged]:
    """Add the indexes `inputs` to `db`, which may be new.

    Each input is committed atomically, and a failed input does not stop the others.
    """
    return list(merge_each([inputs] if isinstance(inputs, str | os.PathLike) else inputs, db))


def merge_each(inputs: Iterable[StrPath], db: StrPath | None) -> Iterator[Merged]:
    # Imported here so that importing the `cidx` package does not load SQLAlchemy.
    from cidx.indexer.merge.database import count_objects, merge_input
    from cidx.indexer.storage.history.files import list_history_files

    destination = resolve_database_path(db)
    has_index(destination)
    paths = [os.fspath(input_path) for input_path in inputs]
    for path in paths:
        try:
            source = open_read_only(path)
        except UnusableIndex as error:
            yield Merged(path, failure=error.problem)
            continue
        with closing(source):
            ensure_index(destination, choose_index_mode(destination, paths))
            if os.path.samefile(path, destination):
                merged = Merged(path, unchanged=count_objects(source))
            else:
                merged = merge_input(path, source, destination)
                history = [] if merged.failure else list_history_files(source, path)
                failures = (result.failure for result in merge([file for _, _, file in history], destination))
                merged = merged._replace(failure=merged.failure or next(filter(None, failures), None))
        yield merged
