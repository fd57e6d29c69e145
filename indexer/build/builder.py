"""Building changed inputs: start the workers, then write the objects sequentially."""

import gc
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from cidx.core.errors import BadInput, BadRequest
from cidx.core.file_stamps import LIVE_KALLSYMS_PATH
from cidx.core.gc_control import pause_gc
from cidx.indexer.binary.blobs import InputFile
from cidx.indexer.build.discovery import FoundFile
from cidx.indexer.build.file_writer import FileWriter
from cidx.indexer.build.inputs import (
    Entry,
    find_new_objects,
    iter_with_descendants,
    make_failure_outcome,
    order_entries,
    probe_found_files,
)
from cidx.indexer.build.object_writer import ObjectWriter
from cidx.indexer.build.scheduler import Scheduler, estimate_cost
from cidx.indexer.executors.process_pool import ForkedPool
from cidx.indexer.executors.worker_pool import ExternalPool, InlinePool, WorkerPool
from cidx.indexer.model.objects import Options, ProbeResult
from cidx.indexer.report import Listener, Outcome
from cidx.indexer.storage.history.policy import find_archived_object, restore_objects, update_history
from cidx.indexer.storage.identity import list_object_files, make_match_key
from cidx.indexer.storage.transactions import Transactions
from cidx.isa.model import DecoderChoice
from cidx.migrations.creation import ensure_index
from cidx.store.connection import has_index, open_for_reading, open_for_writing, translate_sqlite_errors
from cidx.store.history_paths import get_history_directory
from cidx.store.permissions import choose_index_mode

if TYPE_CHECKING:
    from cidx.indexer.build.build_id_search import BuildIdSearch

# After glibc frees a block of this size, it reuses smaller blocks instead of page-faulting each one again.
_LARGEST_REUSED_BLOCK = 31 << 20


def make_options(debug_dirs: tuple[str, ...], disassembler: str | None) -> Options:
    if disassembler in (None, "capstone", "llvm"):
        return Options(debug_dirs, DecoderChoice(disassembler or "capstone"), disassembler is not None)
    if not os.path.isfile(str(disassembler)):
        raise BadRequest(f"{disassembler}: a disassembler is capstone, llvm or the path of a libLLVM")
    return Options(debug_dirs, DecoderChoice("llvm", os.path.abspath(str(disassembler))), True)


def _create_pool(jobs: int | None, executor: Executor | None) -> WorkerPool:
    worker_count = jobs or len(os.sched_getaffinity(0))
    if executor:
        return ExternalPool(executor, worker_count)
    return ForkedPool(worker_count) if worker_count > 1 else InlinePool()


@contextmanager
def _open_pool(jobs: int | None, executor: Executor | None) -> Iterator[WorkerPool]:
    """Tune the allocator and pause garbage collection first, so that forked workers inherit both."""
    bytes(_LARGEST_REUSED_BLOCK)
    with pause_gc(), _create_pool(jobs, executor) as pool:
        yield pool


class Builder:
    def __init__(
        self,
        db: str,
        label: str | None,
        options: Options,
        notify_listener: Listener,
        scratch_directory: str | None = None,
    ) -> None:
        """`scratch_directory` is where packages are unpacked. It is left out of every stored path."""
        if label is not None and not label.strip():
            raise BadRequest("a label cannot be empty")
        self._db, self._label, self._options, self._notify_listener = db, label, options, notify_listener
        self._scratch_directory = scratch_directory

    def index_files(
        self,
        files: list[FoundFile],
        jobs: int | None,
        executor: Executor | None,
        search: "BuildIdSearch | None" = None,
    ) -> None:
        # The workers stop before the scratch directory is removed.
        with ExitStack() as scratch_stack, _open_pool(jobs, executor) as pool:
            entries, package_files = probe_found_files(files, self._options, pool, self._notify_listener)
            if not package_files:
                self._write_entries(order_entries(entries, self._options, search), pool)
                return
            from cidx.indexer.build.packages import PackageSet, open_scratch_directory

            directory = scratch_stack.enter_context(open_scratch_directory())
            packages = PackageSet(directory, self._notify_listener)
            packages.unpack_files(package_files, pool.get_stage_pool())
            debug_dirs = self._options.debug_dirs + packages.list_debug_directories()
            options = self._options._replace(debug_dirs=debug_dirs)
            package_entries, packaged_entries = packages.probe_files(options, pool)
            entries = package_entries + order_entries(entries + packaged_entries, options, search)
            make_builder = partial(Builder, self._db, self._label, options, scratch_directory=directory)
            make_builder(packages.collect_outcome)._write_entries(entries, pool)
            make_builder(packages.report_final_outcome)._write_entries(
                packages.make_final_entries(options), pool
            )

    def index_entries(self, entries: list[Entry], jobs: int | None = None) -> None:
        """Index `entries` that do not come from probing a file."""
        with _open_pool(jobs, None) as pool:
            self._write_entries(entries, pool)

    def _restore_from_history(self, entries: list[Entry]) -> None:
        """Restore the archived builds that match `entries`, so that they keep their ids and merged layers."""
        with open_for_writing(self._db) as connection:
            archived_ids = [
                find_archived_object(connection, self._db, make_match_key(entry.probe_result))
                for entry in entries
            ]
            restore_objects(connection, self._db, filter(None, archived_ids))

    def _find_new_objects(self, entries: list[Entry]) -> list[ProbeResult]:
        if not has_index(self._db):
            return find_new_objects(entries, None)
        if os.path.isdir(get_history_directory(self._db)):
            self._restore_from_history(entries)
        with translate_sqlite_errors(self._db), closing(open_for_reading(self._db)) as connection:
            return find_new_objects(entries, connection)

    def _write_entries(self, entries: list[Entry], pool: WorkerPool) -> None:
        if not entries:
            return
        schedule = Scheduler(self._find_new_objects(entries), pool, self._options)
        scratch_prefixes = (f"{self._scratch_directory}/",) if self._scratch_directory else ()
        input_paths = [path for path in _list_input_paths(entries) if not path.startswith(scratch_prefixes)]
        ensure_index(self._db, choose_index_mode(self._db, input_paths))
        costs = [1 + sum(map(estimate_cost, iter_with_descendants(entry.probe_result))) for entry in entries]
        total_cost, completed_cost = sum(costs), 0
        uncommitted_outcomes: list[Outcome] = []

        def report_progress(written_cost: float) -> None:
            transactions.flush_in_background()
            self._notify_listener(None, (completed_cost + written_cost) / total_cost)

        with open_for_writing(self._db) as connection:
            transactions = Transactions(connection, self._db, pool)
            failed_paths: set[str] = set()
            for entry_index, entry in enumerate(entries):
                probe_result, is_named = entry.probe_result, entry.is_named
                transactions.ensure_open()
                try:
                    if entry.package_path in failed_paths:
                        raise BadInput("its package was not indexed")
                    writer = ObjectWriter(
                        connection, schedule, transactions.form_pool, self._options, report_progress
                    )
                    outcome = (
                        FileWriter(writer, transactions.written_ids, self._scratch_directory)
                        .write_file(entry, self._label)
                        ._replace(is_named=is_named)
                    )
                except BadInput as error:
                    outcome = make_failure_outcome(probe_result.path, error, is_named)
                    failed_paths.add(probe_result.path)
                    for member in iter_with_descendants(probe_result):
                        schedule.discard(member)
                uncommitted_outcomes.append(outcome)
                transactions.has_replaced |= outcome.status == "replaced"
                completed_cost += costs[entry_index]
                is_last = entry_index + 1 == len(entries)
                if is_last or not transactions.has_time_for(costs[entry_index + 1]):
                    transactions.commit()
                    while uncommitted_outcomes:
                        self._notify_listener(uncommitted_outcomes.pop(0), completed_cost / total_cost)
                    if not is_last:
                        gc.collect(0)
            update_history(connection, self._db)


def _list_input_paths(entries: list[Entry]) -> list[str]:
    stores = (
        file.source.compressed_blob.blob.store
        for entry in entries
        for file in list_object_files(entry.probe_result)
    )
    live_paths = [entry.paths[0] for entry in entries if entry.paths[0] == LIVE_KALLSYMS_PATH]
    return live_paths + [store.path for store in stores if isinstance(store, InputFile)]
