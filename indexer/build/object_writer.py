"""Writing the layers of one object from a probed file or member."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from cidx.core.file_stamps import read_stat_signature
from cidx.indexer.binary.blobs import InputFile
from cidx.indexer.build.outcome_builder import OutcomeBuilder
from cidx.indexer.build.scheduler import Scheduler, estimate_cost, is_large
from cidx.indexer.formats.registry import translate_parse_errors
from cidx.indexer.model.objects import NO_IMAGE, Options, ProbeResult, Rows
from cidx.indexer.pipeline.debug_stage import SpeculativeReadError
from cidx.indexer.pipeline.driver import JobRun, PipelineResult
from cidx.indexer.storage.catalog import format_time, insert_object
from cidx.indexer.storage.file_plan import Plan, describe_image, plan_file
from cidx.indexer.storage.identity import (
    IndexedObjectState,
    collect_digests,
    list_object_files,
    select_debug_source,
)
from cidx.indexer.storage.image_base import move_to_image_base
from cidx.indexer.storage.instruction_pool import FormPool
from cidx.indexer.storage.layers import DEBUG, IMAGE, LAYERS, is_improvement
from cidx.indexer.storage.line_overlay import reapply_imported_lines
from cidx.indexer.storage.object_metadata import (
    delete_problems,
    encode_digests,
    record_debug_path,
    record_problems,
    update_layer_columns,
    update_provenance,
)
from cidx.indexer.storage.removal import delete_rows
from cidx.store.connection import escape_non_utf8

_INSERT_PROVENANCE = """
INSERT INTO _provenance (object_id, image_grade, symbol_count, debug_grade, awaited, complete, digests)
VALUES (?, 0, 0, 0, '{}', 0, ?)
"""
_JobStarter = Callable[[sqlite3.Connection, ProbeResult, Plan], JobRun]


class _NoImprovementError(Exception):
    """Rereading an object's debug information or code lost as much data as the previous read."""


@contextmanager
def open_savepoint(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("SAVEPOINT object")
    try:
        yield
    except BaseException:
        if connection.in_transaction:  # a full disk ends the whole transaction
            connection.execute("ROLLBACK TO object")
        raise
    finally:
        if connection.in_transaction:
            connection.execute("RELEASE object")


@dataclass
class ObjectWriter:
    """Writes the objects of one file, one at a time."""

    connection: sqlite3.Connection
    schedule: Scheduler
    form_pool: FormPool
    options: Options
    report_progress: Callable[[float], None]  # receives the estimated cost written so far
    written_cost: int = 0

    def create_object(self, probe_result: ProbeResult, parent_id: int | None) -> int:
        """Insert an object that has no layers yet, and return its id."""
        object_id = insert_object(self.connection, {"parent_id": parent_id, **_describe_file(probe_result)})
        self.connection.execute(
            _INSERT_PROVENANCE, [object_id, encode_digests(collect_digests(probe_result))]
        )
        return object_id

    def write_object(
        self,
        object_id: int,
        probe_result: ProbeResult,
        existing: IndexedObjectState | None,
        outcome: OutcomeBuilder,
    ) -> None:
        """Write the layers that `probe_result` adds to the object, and count them in `outcome`."""
        plan = plan_file(probe_result, existing, self.options)
        if existing:
            self._merge_provenance(existing, probe_result)
        if not plan.update.layers:
            self.schedule.discard(probe_result)
            return
        try:
            result = self._write_if_improved(object_id, probe_result, plan, self.schedule.start_job)
        except SpeculativeReadError:
            if not existing:  # otherwise a savepoint has rolled the rows back
                delete_rows(self.connection, object_id, *(layer.name for layer in LAYERS))
            result = self._write_if_improved(object_id, probe_result, plan, self.schedule.start_job_inline)
        if result:
            outcome.add_object(probe_result, plan, result)
        elif existing and plan.update.is_refresh:  # the other layers can still be replaced
            layers = existing.layers._replace(is_debug_outdated=False)
            self.write_object(object_id, probe_result, existing._replace(layers=layers), outcome)

    def _merge_provenance(self, existing: IndexedObjectState, probe_result: ProbeResult) -> None:
        """Record the digests of `probe_result`, and the stat signatures of the debug files considered so far."""
        stat_signatures = {
            path: read_stat_signature(path) for path in existing.debug_file_signatures
        } | _get_debug_file_signature(probe_result)
        digests = encode_digests(existing.digests | collect_digests(probe_result))
        update_provenance(
            self.connection, existing.id, {"awaited": json.dumps(stat_signatures), "digests": digests}
        )

    def _write_if_improved(
        self, object_id: int, probe_result: ProbeResult, plan: Plan, start_job: _JobStarter
    ) -> PipelineResult | None:
        """Return None if the rows were rolled back because they were no better than the stored ones."""
        with (
            suppress(_NoImprovementError),
            open_savepoint(self.connection) if plan.existing else nullcontext(),
        ):
            existing = plan.existing
            if (
                existing
                and existing.layers.image_grade == NO_IMAGE
                and probe_result.columns.get("format") == "pe"
            ):
                move_to_image_base(self.connection, object_id, _read_lowest_address(probe_result))
            return self._write_layers(
                object_id, probe_result, plan, start_job(self.connection, probe_result, plan)
            )
        return None

    def _write_layers(
        self, object_id: int, probe_result: ProbeResult, plan: Plan, run: JobRun
    ) -> PipelineResult:
        connection, (existing, update) = self.connection, plan
        if existing:
            delete_rows(connection, object_id, *(layer.name for layer in update.layers))
            delete_problems(connection, object_id, update.stale_problem_kinds)
        self.form_pool.write(
            object_id, self._track_progress(run, estimate_cost(probe_result)), is_large(probe_result)
        )
        result = run.get_result()
        if existing and not is_improvement(update, existing.layers, result.decoder, result.problems):
            raise _NoImprovementError
        if existing and DEBUG in update.layers and reapply_imported_lines(connection, object_id):
            result = result._replace(has_lines=True)
        update_layer_columns(
            connection, object_id, update.layers, _describe_layers(probe_result, plan, result, self.options)
        )
        if existing and existing.layers.debug_grade and IMAGE in update.layers and DEBUG not in update.layers:
            record_debug_path(connection, object_id, existing.path, existing.sha256)
        record_problems(connection, object_id, result.problems)
        return result

    def _track_progress(self, run: JobRun, cost: int) -> Iterator[Rows]:
        for batch in run.batches:
            yield batch
            if run.progress < 1:  # otherwise a worker produced all the batches, and they are few
                self.report_progress(self.written_cost + cost * run.progress)
        self.written_cost += cost
        self.report_progress(self.written_cost)


def _read_lowest_address(probe_result: ProbeResult) -> int:
    with translate_parse_errors([probe_result]):
        return min((region.address for region in probe_result.opener(probe_result).regions), default=0)


def _describe_layers(
    probe_result: ProbeResult, plan: Plan, result: PipelineResult, options: Options
) -> dict[str, object]:
    """Return the values of the layers' columns. A new object has those of `_describe_file` already."""
    existing, debug = plan.existing, select_debug_source(probe_result)
    is_separate = debug is not probe_result or IMAGE not in plan.update.layers
    stat_signatures = dict(pair for problem in result.problems for pair in problem.missing_paths)
    symbol_count = list_object_files(probe_result)[-1].layers.symbol_count
    image = describe_image(probe_result, options)
    return (_describe_file(probe_result) if existing else {}) | {
        "indexed_at": format_time(),
        "lines_only": image.is_lines_only or None,
        "has_code": image.image_grade != NO_IMAGE and probe_result.kind != "universal",
        "image_grade": image.image_grade,
        "code_digest": probe_result.identity.code_digest,
        "debug_link": probe_result.debug_link,
        "is_image_outdated": None,
        "has_lines": result.has_lines,
        "debug_path": escape_non_utf8(debug.path) if is_separate else None,
        "debug_grade": debug.layers.debug_grade,
        "is_debug_outdated": None,
        "debug_sha256": debug.identity.sha256 or None,
        "awaited": json.dumps(stat_signatures | _get_debug_file_signature(probe_result)),
        "decoder": result.decoder,
        "symbol_count": max(symbol_count, existing.layers.symbol_count if existing else 0),
    }


def _describe_file(probe_result: ProbeResult) -> dict[str, object]:
    """Return the values of `objects` that a probe determines."""
    machine = probe_result.machine
    return {
        "path": escape_non_utf8(probe_result.path),
        "name": escape_non_utf8(probe_result.name),
        "kind": probe_result.kind,
        "build_id": probe_result.identity.build_id,
        "sha256": probe_result.identity.sha256,
        "size": probe_result.size,
        "isa": machine and machine.isa,
        "big_endian": machine and machine.big_endian,
        "cpu": (machine and machine.cpu) or None,
        **probe_result.columns,
    }


def _get_debug_file_signature(probe_result: ProbeResult) -> dict[str, str | None]:
    """Return {path: stat signature} for the separate debug file of `probe_result`; empty if it has none."""
    store = probe_result.debug_file and probe_result.debug_file.source.compressed_blob.blob.store
    return {store.path: store.stat_signature} if isinstance(store, InputFile) else {}
