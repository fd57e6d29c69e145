"""Converting the discovered files to an ordered list of objects to write."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cidx.core.errors import BadInput
from cidx.core.file_stamps import LIVE_KALLSYMS_PATH, get_stable_stat_signature, read_boot_id
from cidx.indexer.build.discovery import FoundFile
from cidx.indexer.executors.worker_pool import WorkerPool
from cidx.indexer.formats.elf import probe  # noqa: F401 (loaded once, before the workers are forked)
from cidx.indexer.formats.registry import UnopenedPackage, probe_files
from cidx.indexer.model.objects import NO_IMAGE, Options, ProbeResult, SkippedInput
from cidx.indexer.report import Listener, Outcome
from cidx.indexer.storage.identity import are_digests_compatible, find_existing_object, select_debug_source

if TYPE_CHECKING:
    from cidx.indexer.build.build_id_search import BuildIdSearch

_FILES_PER_TASK = 16


class Entry(NamedTuple):
    """An object to write, and the paths that will name it."""

    probe_result: ProbeResult
    paths: Sequence[str]
    stat_signature: str | None = None
    is_named: bool = True
    package_path: str | None = None  # of the package that contains it
    packaged_paths: Sequence[str] | None = None  # if it is a package whose files are written, their paths


def make_failure_outcome(path: str, error: SkippedInput | BadInput, is_named: bool = True) -> Outcome:
    return Outcome(
        path,
        "skipped" if isinstance(error, SkippedInput) else "failed",
        str(error),
        is_named=is_named,
        is_unopened_package=isinstance(error, UnopenedPackage),
    )


def probe_found_files(
    files: list[FoundFile], options: Options, pool: WorkerPool, notify_listener: Listener
) -> tuple[list[Entry], list[FoundFile]]:
    """Return the entries of the code objects in `files`, and the named packages. Report the other files."""
    stat_signatures = [
        read_boot_id() if file.paths[0] == LIVE_KALLSYMS_PATH else get_stable_stat_signature(file.status)
        for file in files
    ]
    files_per_task = max(1, min(_FILES_PER_TASK, len(files) // (4 * max(1, pool.worker_count))))
    tasks = {
        start: pool.submit(
            probe_files,
            [file.paths[0] for file in files[start : start + files_per_task]],
            options,
            [file.name for file in files[start : start + files_per_task]],
        )
        for start in range(0, len(files), files_per_task)
    }
    entries, packages = [], []
    for start, task in tasks.items():
        task_files = files[start : start + files_per_task]
        try:
            results = task.result()
        except BadInput as error:
            results = [error] * len(task_files)
        for file, stat_signature, result in zip(
            task_files, stat_signatures[start : start + files_per_task], results, strict=True
        ):
            if isinstance(result, ProbeResult):
                entries.append(Entry(result, file.paths, stat_signature, file.is_named))
            elif isinstance(result, UnopenedPackage) and file.is_named:
                packages.append(file)
            else:
                notify_listener(make_failure_outcome(file.paths[0], result, file.is_named), 0)
        notify_listener(None, 0)
    return entries, packages


def order_entries(entries: list[Entry], options: Options, search: "BuildIdSearch | None") -> list[Entry]:
    """Pair the files of each build, and return the entries in the order in which to write them."""
    entries = _group_by_build(entries)
    return _complete_entries(entries, options, search) if search else entries


def _complete_entries(entries: list[Entry], options: Options, search: "BuildIdSearch") -> list[Entry]:
    """Add what `search` finds to the first entry of each build: its code, or its debug files."""
    first_by_build = {entry.probe_result.identity.build_id or id(entry): entry for entry in reversed(entries)}
    executables = []
    for entry in reversed(first_by_build.values()):
        for probe_result in iter_with_descendants(entry.probe_result):
            search.add_debug_files(probe_result, options)
        if executable := search.download_code(entry.probe_result, options):
            executables.append(Entry(executable, [executable.path]))
    return _group_by_build(executables + entries)


def _group_by_build(entries: list[Entry]) -> list[Entry]:
    """Group `entries` by build, the most complete file first, so that the other files add only their paths."""
    builds: dict[str, list[Entry]] = {}
    for entry_index, entry in enumerate(entries):
        builds.setdefault(entry.probe_result.identity.build_id or str(entry_index), []).append(entry)
    for files in builds.values():
        files.sort(
            key=lambda entry: (-entry.probe_result.layers.image_grade, -entry.probe_result.layers.debug_grade)
        )
        for other in files[1:]:
            _try_attach_debug_file(files[0].probe_result, other.probe_result)
    return [entry for files in builds.values() for entry in files]


def _try_attach_debug_file(first: ProbeResult, other: ProbeResult) -> None:
    if first.kind == other.kind == "universal":  # equal build ids mean that they have the same slices
        for first_slice, other_slice in zip(first.members, other.members, strict=True):
            _try_attach_debug_file(first_slice, other_slice)
    is_debug_file = other.layers.image_grade == NO_IMAGE and other.machine == first.machine
    has_better_debug = other.layers.debug_grade > select_debug_source(first).layers.debug_grade
    if (
        is_debug_file
        and has_better_debug
        and are_digests_compatible(first.identity.digests, other.identity.digests)
    ):
        first.debug_file = other


def iter_with_descendants(probe_result: ProbeResult) -> Iterator[ProbeResult]:
    yield probe_result
    for member in probe_result.members:
        yield from iter_with_descendants(member)


def find_new_objects(entries: list[Entry], connection: sqlite3.Connection | None) -> list[ProbeResult]:
    """Return the objects of `entries` that are not indexed, each build once. `connection` is None for a new index."""
    first_by_build: dict[str, ProbeResult] = {}
    for probe_result, *_ in entries:
        first_by_build.setdefault(
            probe_result.identity.build_id or probe_result.identity.sha256, probe_result
        )
    return [
        member
        for probe_result in first_by_build.values()
        for member in _iter_unindexed(connection, probe_result, None)
    ]


def _iter_unindexed(
    connection: sqlite3.Connection | None, probe_result: ProbeResult, parent_id: int | None
) -> Iterator[ProbeResult]:
    existing = find_existing_object(connection, probe_result, parent_id) if connection else None
    if existing is None:
        yield from iter_with_descendants(probe_result)
    else:
        for member in probe_result.members:
            yield from _iter_unindexed(connection, member, existing.id)
