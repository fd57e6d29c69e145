"""Scheduling objects: a small one runs in one worker, ahead of the writer; a large one is split among all workers."""

import sqlite3
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future

from cidx.indexer.executors.worker_pool import WorkerPool
from cidx.indexer.model.objects import Options, ProbeResult
from cidx.indexer.pipeline.driver import Job, JobRun, run_job, run_job_eagerly, run_job_to_completion
from cidx.indexer.storage.file_plan import Plan, describe_image
from cidx.indexer.storage.identity import list_object_files, select_debug_source
from cidx.indexer.storage.layers import DEBUG, IMAGE, LayerState
from cidx.indexer.storage.stored_object import StoredObject

# In bytes of code. Below _LARGE_OBJECT_COST, splitting an object among workers costs more than it saves.
_LARGE_OBJECT_COST = 256 << 10
_HUGE_OBJECT_COST = 16 << 20
_MAX_PENDING_TASKS_PER_WORKER = 16
_MAX_PENDING_COST_PER_WORKER = 8 << 20


def estimate_cost(probe_result: ProbeResult) -> int:
    return sum(file.estimated_cost for file in list_object_files(probe_result))


def is_large(probe_result: ProbeResult) -> bool:
    return estimate_cost(probe_result) > _LARGE_OBJECT_COST


def _make_job(
    connection: sqlite3.Connection | None, probe_result: ProbeResult, plan: Plan, options: Options
) -> Job:
    existing = plan.existing
    has_image = (
        existing is None
        or LayerState(probe_result.layers.image_grade).image_rank >= existing.layers.image_rank
    )
    image = (
        existing.layers
        if existing and IMAGE not in plan.update.layers
        else describe_image(probe_result, options)
    )
    stored = (
        StoredObject(connection, existing.id, probe_result.machine, not has_image)
        if existing and connection
        else None
    )
    debug = select_debug_source(probe_result) if DEBUG in plan.update.layers else None
    return Job(
        list_object_files(probe_result),
        probe_result if has_image else None,
        IMAGE in plan.update.layers,
        debug,
        options._replace(lines_only=image.is_lines_only),
        stored,
    )


class Scheduler:
    def __init__(self, new_objects: Iterable[ProbeResult], pool: WorkerPool, options: Options) -> None:
        """`new_objects` are the unindexed objects, in the order in which `start_job` is expected to request them."""
        self._pool, self._stage_pool, self._options = pool, pool.get_stage_pool(), options
        self._unsubmitted = deque[ProbeResult]()
        self._pending_tasks: dict[int, tuple[Future[JobRun], int]] = {}
        self._first_run: tuple[ProbeResult, JobRun] | None = None
        probe_results = list(new_objects)
        can_split_object = self._stage_pool.worker_count > 0
        remaining_cost = sum(map(estimate_cost, probe_results))
        for probe_result in probe_results:
            cost = estimate_cost(probe_result)
            would_stall_queue = cost > _HUGE_OBJECT_COST or (
                is_large(probe_result) and 2 * pool.worker_count * cost > remaining_cost
            )
            if not (would_stall_queue and can_split_object):
                self._unsubmitted.append(probe_result)
            remaining_cost -= cost
        if (
            probe_results
            and can_split_object
            and not (self._unsubmitted and self._unsubmitted[0] is probe_results[0])
        ):
            self._first_run = probe_results[0], self._start_local_job(None, probe_results[0], Plan(None))
        self._submit_tasks()

    def _submit_tasks(self) -> None:
        """Submit queued objects up to the limits on pending tasks and cost, which bound memory use."""
        while (
            self._unsubmitted
            and len(self._pending_tasks) < _MAX_PENDING_TASKS_PER_WORKER * self._pool.worker_count
            and sum(cost for _, cost in self._pending_tasks.values())
            < _MAX_PENDING_COST_PER_WORKER * self._pool.worker_count
        ):
            probe_result = self._unsubmitted.popleft()
            task = self._pool.submit(
                run_job_to_completion, _make_job(None, probe_result, Plan(None), self._options)
            )
            self._pending_tasks[id(probe_result)] = task, estimate_cost(probe_result)

    def _start_local_job(
        self, connection: sqlite3.Connection | None, probe_result: ProbeResult, plan: Plan
    ) -> JobRun:
        pool = self._stage_pool if is_large(probe_result) else None
        return run_job_eagerly(_make_job(connection, probe_result, plan, self._options), pool)

    def discard(self, probe_result: ProbeResult) -> None:
        """Cancel or dequeue the job for `probe_result`, which is no longer needed."""
        if pending_task := self._pending_tasks.pop(id(probe_result), None):
            pending_task[0].cancel()
        elif self._unsubmitted and self._unsubmitted[0] is probe_result:
            self._unsubmitted.popleft()
        self._submit_tasks()

    def start_job(self, connection: sqlite3.Connection, probe_result: ProbeResult, plan: Plan) -> JobRun:
        first_run, self._first_run = self._first_run, None
        if plan.existing is None and first_run and first_run[0] is probe_result:
            return first_run[1]
        if plan.existing is None and id(probe_result) in self._pending_tasks:
            task, _ = self._pending_tasks.pop(id(probe_result))
            self._submit_tasks()
            return task.result()
        self.discard(probe_result)
        self._pool.release_scratch()
        return self._start_local_job(connection, probe_result, plan)

    def start_job_inline(
        self, connection: sqlite3.Connection, probe_result: ProbeResult, plan: Plan
    ) -> JobRun:
        """Run the job without workers, so that no data is read before it has been verified."""
        return run_job(_make_job(connection, probe_result, plan, self._options))
