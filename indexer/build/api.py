"""The build entry points: find the input files, skip the unchanged ones and index the rest."""

import json
import os
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

from cidx.core.errors import BadRequest
from cidx.core.file_references import FileReference, ReferenceReader
from cidx.core.gpu_names import MEMORY_SCHEME
from cidx.core.memory_spaces import MemorySpace
from cidx.core.package_paths import PACKAGE_KIND
from cidx.indexer.build.discovery import FileFinder, FoundFile
from cidx.indexer.report import BuildReport, Listener, Outcome
from cidx.indexer.storage.catalog import find_unchanged_object
from cidx.store.connection import (
    StrPath,
    has_index,
    open_for_reading,
    resolve_database_path,
    translate_sqlite_errors,
)
from cidx.store.history_paths import get_history_directory
from cidx.store.object_kinds import format_is_in_package

if TYPE_CHECKING:
    from cidx.core.debuginfod import DebuginfodClient
    from cidx.indexer.build.build_id_search import BuildIdSearch

_BY_BUILD_ID = (
    "SELECT id FROM objects WHERE build_id = ?1 UNION ALL SELECT id FROM _history WHERE build_id = ?1"
)
_PACKAGES = f"""
SELECT o.id, EXISTS (
  SELECT 1 FROM object_paths p CROSS JOIN object_paths f ON {format_is_in_package("f", "p")}
  CROSS JOIN problems r ON r.object_id = f.object_id WHERE p.object_id = o.id AND r.kind = 'missing')
FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value WHERE o.kind = '{PACKAGE_KIND}'
"""


class OutcomeCollector:
    def __init__(self, listener: Listener | None) -> None:
        self._listener = listener
        self._outcomes: list[Outcome] = []

    def notify_listener(self, outcome: Outcome | None, progress: float) -> None:
        if outcome:
            self._outcomes.append(outcome)
        if self._listener:
            self._listener(outcome, progress)

    def make_report(self, db: str) -> BuildReport:
        return BuildReport(db, tuple(self._outcomes))


def build(
    paths: StrPath | Iterable[StrPath | FileReference],
    db: StrPath | None = None,
    *,
    jobs: int | None = None,
    label: str | None = None,
    debug_dirs: Iterable[StrPath] = (),
    debuginfod: "bool | DebuginfodClient" = False,
    dependencies: bool = False,
    relocatable: bool = False,
    disassembler: str | None = None,
    target: str | None = None,
    lines_only: bool = False,
    executor: Executor | None = None,
    listener: Listener | None = None,
    read_references: ReferenceReader | None = None,
) -> BuildReport:
    """Index files, directories and code object URIs. A failed input does not stop the others: see `failed`.

    `relocatable` makes directory walks include .o and .a files. `disassembler` is "capstone", "llvm" or the path of
    a libLLVM. `executor` runs the tasks instead of local workers, and must see the same paths. `target`, a glob,
    excludes the GPU code of other models. For a named input such as perf.data, the files that `read_references` finds
    in it are indexed. `debuginfod` allows downloads from the servers in DEBUGINFOD_URLS.
    `dependencies` adds the libraries that the dynamic linker would load for each ELF file.

    `lines_only` leaves out the code and all that is derived from it, which a later build without it adds.
    """
    path = resolve_database_path(db)
    debug_directories = tuple(os.path.abspath(directory) for directory in debug_dirs)
    for directory in debug_directories:
        if not os.path.isdir(directory):
            raise BadRequest(f"{directory}: no such debug directory")
    outcomes = OutcomeCollector(listener)
    notify_listener = outcomes.notify_listener
    is_indexed = has_index(path)
    index_paths = {os.path.realpath(path) + suffix for suffix in ("", "-wal", "-shm", "-journal")}
    history_directory = get_history_directory(path)
    client = _create_client(notify_listener) if debuginfod is True else debuginfod or None

    @cache
    def get_search() -> "BuildIdSearch":
        from cidx.indexer.build.build_id_search import BuildIdSearch

        return BuildIdSearch(debug_directories, client, index_paths)

    has_search = bool(debug_directories or client)
    finder = FileFinder(
        relocatable,
        get_search,
        read_references,
        lambda file_path: file_path in index_paths or os.path.dirname(file_path) == history_directory,
    )
    inputs = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    for reference in inputs:
        if isinstance(reference, FileReference):
            finder.add_reference(reference)
    files = finder.find_files(
        (os.fspath(entry) for entry in inputs if not isinstance(entry, FileReference)), dependencies
    )
    for outcome in finder.outcomes:
        notify_listener(outcome, 0)
    for reference, cause in finder.missing_references:
        notify_listener(_make_missing_outcome(path if is_indexed else None, reference, cause), 0)
    if is_indexed:
        files = _filter_changed_files(
            path, files, label, has_search, disassembler, lines_only, notify_listener
        )
    parts = finder.parts
    if files or parts:
        from cidx.indexer.binary.compression import clear_decompression_cache
        from cidx.indexer.build.builder import Builder, make_options
        from cidx.indexer.build.memory_inputs import make_part_entries

        options = make_options(debug_directories, disassembler)._replace(
            target=target, jobs=jobs, lines_only=lines_only
        )
        builder = Builder(path, label, options, notify_listener)
        if files:
            builder.index_files(files, jobs, executor, get_search() if has_search else None)
        if parts:
            builder.index_entries(make_part_entries(parts, options, notify_listener), jobs)
        clear_decompression_cache()
    return outcomes.make_report(path)


def build_bytes(
    data: bytes | bytearray | memoryview,
    name: str,
    db: StrPath | None = None,
    *,
    jobs: int | None = 1,
    label: str | None = None,
    disassembler: str | None = None,
    target: str | None = None,
) -> BuildReport:
    """Index the object or container in `data` under the path memory://NAME.

    Different bytes with the same `name` replace it, as they would at a file path. The options are those of `build`.
    """
    from cidx.indexer.binary.compression import clear_decompression_cache
    from cidx.indexer.build.builder import Builder, make_options
    from cidx.indexer.build.memory_inputs import make_bytes_entries

    name = name.removeprefix(MEMORY_SCHEME)
    if not os.path.basename(name).strip():
        raise BadRequest("bytes need a name to be indexed under")
    path = resolve_database_path(db)
    has_index(path)
    outcomes = OutcomeCollector(None)
    options = make_options((), disassembler)._replace(target=target, jobs=jobs)
    entries = make_bytes_entries(bytes(data), MEMORY_SCHEME + name, options, outcomes.notify_listener)
    Builder(path, label, options, outcomes.notify_listener).index_entries(entries, jobs)
    clear_decompression_cache()
    return outcomes.make_report(path)


def build_raw(
    images: Iterable[tuple[StrPath, int]],
    isa: str,
    db: StrPath | None = None,
    *,
    big_endian: bool = False,
    cpu: str = "",
    memory_space: MemorySpace = None,
    trace_id: int | None = None,
    jobs: int | None = None,
    label: str | None = None,
    disassembler: str | None = None,
    listener: Listener | None = None,
) -> BuildReport:
    """Index the (file, address) pairs of `images` as raw code, even a file that is also ELF.

    `cpu` is a model that changes decoding, such as "cortex-m". `memory_space`, a bit mask or names, and `trace_id`
    limit which traces see the images.
    """
    from cidx.indexer.build.builder import Builder, make_options
    from cidx.indexer.build.raw_inputs import make_image_entries, make_raw_machine

    path = resolve_database_path(db)
    has_index(path)
    outcomes = OutcomeCollector(listener)
    machine = make_raw_machine(isa, big_endian, cpu)
    entries = make_image_entries(images, machine, memory_space, trace_id, outcomes.notify_listener)
    Builder(path, label, make_options((), disassembler), outcomes.notify_listener).index_entries(
        entries, jobs
    )
    return outcomes.make_report(path)


def _create_client(notify_listener: Listener) -> "DebuginfodClient":
    from cidx.core.debuginfod import DebuginfodClient

    return DebuginfodClient(lambda server, message: notify_listener(Outcome(server, "skipped", message), 0))


def _make_missing_outcome(db: str | None, reference: FileReference, cause: str) -> Outcome:
    """Return the outcome for a referenced file that was not found. Nothing is missing if `db` has its build."""
    if db and reference.build_id:
        with translate_sqlite_errors(db), closing(open_for_reading(db)) as connection:
            if row := connection.execute(_BY_BUILD_ID, [reference.build_id]).fetchone():
                return Outcome(reference.path, "unchanged", object_id=row[0])
    return Outcome(reference.path, "skipped", cause)


def _filter_changed_files(
    db: str,
    files: list[FoundFile],
    label: str | None,
    has_search: bool,
    disassembler: str | None,
    lines_only: bool,
    notify_listener: Listener,
) -> list[FoundFile]:
    """Return the `files` that must be read, and report the others as unchanged."""
    with translate_sqlite_errors(db), closing(open_for_reading(db)) as connection:
        connection.execute("BEGIN")
        object_ids = [
            find_unchanged_object(
                connection, file.paths, file.status, label, has_search, disassembler, lines_only
            )
            for file in files
        ]
        packages = dict(connection.execute(_PACKAGES, [json.dumps(object_ids)]).fetchall())
    # What one package lacks, such as dwz's common file, may be in another, so both must be unpacked.
    stale_ids = {None, *(packages if len(files) > 1 and any(packages.values()) else ())}
    for file, object_id in zip(files, object_ids, strict=True):
        if object_id not in stale_ids:
            notify_listener(
                Outcome(file.paths[0], "unchanged", object_id=object_id, is_named=file.is_named), 0
            )
    return [file for file, object_id in zip(files, object_ids, strict=True) if object_id in stale_ids]
