"""The driver that turns one object's files into batches of rows. `_Driver.iter_batches` lists the stages.

The process that writes is the bottleneck, so it must not be idle. Stages submit tasks and the driver waits for
them, yielding deferred batches until each is done. The order of the batches determines the row ids.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import make_filled_column, make_int_column
from cidx.core.errors import BadInput, DecoderUnavailable
from cidx.core.read_errors import get_problem_kind
from cidx.indexer.analysis.fingerprints.targets import Fingerprints
from cidx.indexer.analysis.function_attributes import assign_declarations, assign_frame_sizes
from cidx.indexer.analysis.function_boundaries import FunctionTable
from cidx.indexer.analysis.lines.line_index import make_line_cell_batches
from cidx.indexer.analysis.lines.merger import SourceMap
from cidx.indexer.analysis.lines.overlay_filter import OverlayLineFilter
from cidx.indexer.analysis.lines.scope_names import make_name_batches
from cidx.indexer.analysis.references.rows import ReferenceTable
from cidx.indexer.executors.worker_pool import CompletedFuture, InlinePool, WorkerPool
from cidx.indexer.formats.registry import translate_parse_errors
from cidx.indexer.model.instruction_records import Instructions
from cidx.indexer.model.objects import Batch, CodeObject, Options, ProbeResult, Problem, Rows
from cidx.indexer.model.regions import iter_image_batches, iter_layout_batches
from cidx.indexer.model.source_chunk import SourceChunk
from cidx.indexer.pipeline.call_frames import iter_call_frame_batches
from cidx.indexer.pipeline.code_stage import CodeStage, Graphs
from cidx.indexer.pipeline.debug_stage import DebugStage
from cidx.indexer.pipeline.deferred_batches import DeferredBatches
from cidx.indexer.pipeline.inputs import (
    Inputs,
    Symbols,
    load_debug_sections,
    open_inputs,
    read_source_chunks,
    read_symbols,
)
from cidx.indexer.storage.stored_object import StoredObject
from cidx.isa.decoders.registry import get_decoder_name

# The last batches of these tables are deferred, so that they are written while the code is being decoded.
_DEFERRED_TABLES = ("_lines", "_scopes")
_DEFERRED_BATCH_COUNT = 6


@dataclass
class Job:
    """The inputs of one pipeline run. The code layer is always written; image and debug only if a file is given."""

    files: list[ProbeResult]  # every file that may have symbols; the one with the most is last
    image: ProbeResult | None  # has the sections and code bytes; None to take them from `stored`
    writes_image: bool
    debug: ProbeResult | None
    options: Options
    stored: StoredObject | None = None


class PipelineResult(NamedTuple):
    """What a job determined about its object, apart from the rows."""

    decoder: str | None
    has_lines: bool
    instruction_count: int
    problems: tuple[Problem, ...]


class JobRun(Protocol):
    """One execution of a `Job`."""

    batches: Iterable[Rows]  # can be iterated once

    @property
    def progress(self) -> float:
        """The fraction of the batches produced so far, from 0 to 1."""

    def get_result(self) -> PipelineResult:
        """Return the result. Call after `batches` is exhausted."""


def _read_modes(inputs: Inputs) -> dict[int, str | None]:
    """Return the instruction set by address, from the last symbol source that has any."""
    return next(filter(None, (source.get_modes() for source in reversed(inputs.symbol_sources))), {})


class _Driver:
    """Runs the stages of one job. A stage that yields batches returns its output from the generator."""

    def __init__(self, job: Job, pool: WorkerPool) -> None:
        self._job, self._pool = job, pool
        self._deferred = DeferredBatches()
        self._problems: list[Problem] = []
        self.progress = 0.0
        self.result: PipelineResult | None = None  # set after the last batch

    def iter_batches(self) -> Iterator[Rows]:
        job, pool, deferred = self._job, self._pool, self._deferred
        with translate_parse_errors(job.files):
            inputs = open_inputs(job.files, job.image, job.debug, job.stored)
            debug_stage = self._start_debug_stage(inputs)
            source_task = None
            if (
                job.image
                and job.debug
                and job.debug.layers.debug_grade
                and pool.worker_count
                and not debug_stage
            ):
                source_task = pool.submit(read_source_chunks, job.image, job.debug)

            # Symbols and the image, while workers decompress and read the DWARF.
            symbols = read_symbols(inputs)
            deferred.add_iterator(symbols.table.iter_batches())
            writes_code = job.writes_image and not job.options.lines_only
            if job.writes_image:
                deferred.add_iterator(
                    (iter_image_batches if writes_code else iter_layout_batches)(inputs.image)
                )
            deferred.add_iterator(
                iter_call_frame_batches(inputs.files, inputs.image, writes_code, inputs.debug)
            )

            # Lines and scopes.
            overlay_filter = OverlayLineFilter(inputs.overlays) if inputs.overlays else None
            lines = SourceMap(symbols.table, inputs.image.is_relocatable, overlay_filter)
            yield from self._read_lines(inputs, debug_stage, source_task, lines)
            deferred.add_task(
                pool.submit(
                    make_name_batches,
                    lines.names.names,
                    lines.scopes_by_name.get_pairs(),
                    symbols.table.is_go,
                )
            )
            has_lines, line_cells = lines.has_lines(), lines.cells_by_line.get_pairs()

            # Functions and instructions.
            functions = FunctionTable(symbols.table, symbols.extents + lines.extents, inputs.image.regions)
            modes = _read_modes(inputs)
            decoder = None if job.options.lines_only else self._select_decoder(inputs.image)
            references = ReferenceTable(inputs.image)
            code_stage = (
                self._start_code_stage(inputs, modes, symbols, functions, lines, references)
                if decoder
                else None
            )
            function_columns = self._make_function_columns(inputs, functions, lines)
            del lines  # to free its memory
            yield Batch.from_rows("_modes", "address isa", sorted(modes.items()))
            graph_task, fingerprint_task = (
                (yield from self._decode_instructions(code_stage)) if code_stage else (None, None)
            )

            # Graphs. The other workers have nothing else left to do.
            deferred.add_task(pool.submit(make_line_cell_batches, line_cells))
            if not job.options.lines_only:
                yield from references.iter_batches()
            if fingerprint_task:
                yield from self._wait_for(fingerprint_task)
                function_columns["fingerprint"], constants = fingerprint_task.result()
                yield constants
            yield from self._iter_graph_batches(functions, function_columns, graph_task)
            yield from deferred.iter_remaining()

        problems = (
            *self._problems,
            *(debug_stage.problems if debug_stage else []),
            *(overlay_filter.list_problems() if overlay_filter else []),
            *(problem for file in inputs.files for problem in file.problems),
        )
        self.progress = 1
        self.result = PipelineResult(
            decoder, has_lines, code_stage.instruction_count if code_stage else 0, problems
        )

    def _wait_for(self, task: Future[Any]) -> Iterator[Batch]:
        """Yield deferred batches until `task` is done or none is ready."""
        while not task.done() and (batch := self._deferred.pop_ready()):
            yield batch

    def _start_debug_stage(self, inputs: Inputs) -> DebugStage | None:
        """Return None if there is no readable DWARF."""
        try:
            sections = load_debug_sections(inputs, self._job.options)
        except BadInput as error:
            message = f"its debug information was left out: {error}"
            self._problems.append(Problem(get_problem_kind(error), message))
            return None
        if sections is None:
            return None
        stage = DebugStage(sections, inputs.image.regions, self._pool, inputs.overlays)
        if all(task.done() for task in stage.decompression_tasks):
            stage.start_reading()
        return stage

    def _read_lines(
        self,
        inputs: Inputs,
        stage: DebugStage | None,
        source_task: Future[tuple[list[SourceChunk], list[Problem]]] | None,
        lines: SourceMap,
    ) -> Iterator[Batch]:
        """Fill `lines` from the DWARF and from the format's own line tables: up to half of `progress`."""
        if stage:
            for decompression_task in stage.decompression_tasks:
                yield from self._wait_for(decompression_task)
            stage.start_reading()
            while task := stage.get_next_task():
                yield from self._wait_for(task)
                yield from self._add_source_chunk(lines, stage.take_chunk())
                self.progress = stage.progress / 2
            stage.verify_decompression()
        if source_task:
            yield from self._wait_for(source_task)
            chunks, problems = source_task.result()
            self._problems += problems
        else:
            chunks = inputs.debug.get_source_chunks() if inputs.debug else []
        for chunk in chunks:
            yield from self._add_source_chunk(lines, chunk)
        self._pool.release_scratch_in_background()
        self._deferred.enqueue(
            lines.iter_final_batches()
        )  # in the same queue, since scopes take their ids in order

    def _add_source_chunk(self, lines: SourceMap, chunk: SourceChunk) -> Iterator[Batch]:
        for batch in lines.iter_chunk_batches(chunk):
            if batch.table in _DEFERRED_TABLES:
                self._deferred.enqueue([batch])
            else:
                yield batch
        yield from self._deferred.iter_overflow(_DEFERRED_BATCH_COUNT)

    def _select_decoder(self, image: CodeObject) -> str | None:
        """Return the name of the decoder, or None if `image` has no code or no decoder is available."""
        has_code = any(region.executable and region.file_offset is not None for region in image.regions)
        try:
            return (
                get_decoder_name(image.machine, self._job.options.decoder)
                if image.machine and has_code
                else None
            )
        except DecoderUnavailable as error:
            self._problems.append(Problem("no_decoder", str(error)))
            return None

    def _start_code_stage(
        self,
        inputs: Inputs,
        modes: dict[int, str | None],
        symbols: Symbols,
        functions: FunctionTable,
        lines: SourceMap,
        references: ReferenceTable,
    ) -> CodeStage:
        job = self._job
        line_starts = (
            make_int_column(job.stored.line_starts)
            if job.stored and not inputs.debug
            else lines.collect_line_starts()
        )
        return CodeStage(
            inputs.image,
            modes,
            symbols.table,
            functions,
            line_starts,
            job.options.decoder,
            self._pool,
            references,
        )

    def _make_function_columns(
        self, inputs: Inputs, functions: FunctionTable, lines: SourceMap
    ) -> dict[str, Any]:
        """Return the declarations and frame sizes. Call while the workers decode."""
        stored = self._job.stored
        declarations = stored.declarations if stored and not inputs.debug else lines.function_declarations
        frames = [frame for source in inputs.symbol_sources for frame in source.read_frame_extents()]
        return {
            **assign_declarations(functions.ranges, functions.names, declarations),
            "frame_size": assign_frame_sizes(functions.ranges, frames),
        }

    def _decode_instructions(
        self, stage: CodeStage
    ) -> Generator[Rows, None, tuple[Future[Graphs], Future[Fingerprints]]]:
        """Yield the instructions, which complete `progress`, and return the tasks that analyze them.

        A finished chunk is taken before earlier ones are written, so that the graph task starts sooner.
        """
        progress_per_chunk = (1 - self.progress) / max(1, stage.chunk_count)
        unwritten: deque[Instructions] = deque()
        while task := stage.get_next_task():
            while unwritten and not task.done():
                yield unwritten.popleft()
                self._advance_progress(progress_per_chunk)
            yield from self._wait_for(task)
            unwritten.append(stage.take_instructions())
        tasks = stage.submit_graph_task(), stage.submit_fingerprint_task()
        while unwritten:
            yield unwritten.popleft()
            self._advance_progress(progress_per_chunk)
        return tasks

    def _advance_progress(self, increment: float) -> None:
        self.progress = min(1, self.progress + increment)

    def _iter_graph_batches(
        self, functions: FunctionTable, function_columns: dict[str, Any], graph_task: Future[Graphs] | None
    ) -> Iterator[Batch]:
        """Yield the functions, then the graphs that refer to them. `graph_task` is None for undecoded code."""
        if graph_task:
            yield from self._wait_for(graph_task)
        graphs = (
            graph_task.result()
            if graph_task
            else Graphs([], make_filled_column(len(functions.names), NO_VALUE))
        )
        yield from functions.iter_batches({"no_return": graphs.no_return, **function_columns})
        yield from graphs.batches


class _StreamingRun:
    """Separate from `_Driver` to avoid a reference cycle: an abandoned run closes its files immediately."""

    def __init__(self, driver: _Driver) -> None:
        self._driver = driver
        self.batches: Iterable[Rows] = driver.iter_batches()

    @property
    def progress(self) -> float:
        return self._driver.progress

    def get_result(self) -> PipelineResult:
        assert self._driver.result is not None, "`batches` is not exhausted"
        return self._driver.result


@dataclass
class _CompletedRun:
    batches: Iterable[Rows]
    result: PipelineResult
    progress = 1.0

    def get_result(self) -> PipelineResult:
        return self.result


def run_job(job: Job, pool: WorkerPool | None = None) -> JobRun:
    """Return a run of `job` that advances as its batches are iterated. Without `pool`, it runs in this process."""
    return _StreamingRun(_Driver(job, pool or InlinePool()))


def run_job_eagerly(job: Job, pool: WorkerPool | None) -> JobRun:
    """Run `job` up to its first batch now, which starts the workers. An error is raised when iterating."""
    run = run_job(job, pool)
    batches = iter(run.batches)
    run.batches = chain(map(CompletedFuture.result, [CompletedFuture(batches.__next__)]), batches)
    return run


def run_job_to_completion(job: Job) -> JobRun:
    """Run all of `job` in this process, and return a run that can be pickled."""
    run = run_job(job)
    batches = [batch for batch in run.batches if not (isinstance(batch, Batch) and batch.is_empty())]
    return _CompletedRun(batches, run.get_result())
