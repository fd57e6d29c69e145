"""Decoding an object's code and building its graphs, in parallel for a large object."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from cidx.core.columns import BoxedColumn, count_at_most, make_int_column
from cidx.core.demangle import demangle
from cidx.core.interval_map import IntervalMap
from cidx.indexer.analysis.cfg.analyze import analyze_code
from cidx.indexer.analysis.cfg.transfers import Transfers
from cidx.indexer.analysis.disassembly import (
    DecodedChunk,
    DecodeResult,
    decode_chunk,
    decode_externally,
    slice_between,
)
from cidx.indexer.analysis.fingerprints.code import CodeDigests
from cidx.indexer.analysis.fingerprints.targets import (
    Fingerprints,
    TargetNames,
    collect_target_names,
    compute_fingerprints,
)
from cidx.indexer.analysis.function_boundaries import FunctionTable
from cidx.indexer.analysis.references.rows import ReferenceTable, describe_address_space
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.executors.worker_pool import SharedValue, WorkerPool
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.indexer.model.instruction_records import Instructions
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import Batch, BranchRelocation, CodeObject, DecodeTask, Run
from cidx.indexer.model.references import DataRelocations
from cidx.indexer.pipeline.decompression import submit_decompression
from cidx.isa.model import AMDGCN, DecoderChoice, Machine

_MAX_TASK_SIZE = 1 << 20
_TASKS_PER_WORKER = 3
_SCRATCH_PER_CODE_BYTE = 16
_MIN_EXTERNAL_TASK_SIZE = 128 << 10  # nvdisasm takes as long to decode this many bytes as to start


_TaskResult = tuple[DecodedChunk, SharedValue[Transfers], SharedValue[CodeDigests]]
_DecodeFuture = Future[_TaskResult]


class _TaskFields(NamedTuple):
    """The fields of a DecodeTask that differ from one task to the next."""

    runs: list[Run]
    restarts: list[BoxedColumn]
    relocations: list[BranchRelocation]
    data_relocations: DataRelocations


def _find_zero_padding(
    memory: Memory, start: int, end: int, functions: FunctionRanges
) -> Iterator[tuple[int, int]]:
    """Yield the range of zero words that ends each gap between `functions`, from `start` to `end`."""
    starts, ends = functions.starts, functions.ends
    rows = range(count_at_most(ends, start), count_at_most(starts, end - 1))
    gap_starts, gap_ends = [start, *(ends[row] for row in rows)], [*(starts[row] for row in rows), end]
    for gap_start, gap_end in zip(gap_starts, gap_ends, strict=True):
        if gap_start < gap_end:
            code_end = gap_start + len(memory.read(gap_start, gap_end - gap_start).rstrip(b"\0"))
            yield code_end + -code_end % 4, gap_end


def _iter_runs(
    image: CodeObject,
    machine: Machine,
    modes: dict[int, str | None],
    table: SymbolTable,
    functions: FunctionTable,
) -> Iterator[Run]:
    """Yield the code of `image`, split where the instruction set changes and around embedded data."""
    isa_names = list(dict.fromkeys([machine.isa, None, *modes.values()]))
    mode_addresses = sorted(modes)
    data_ranges = table.list_data_in_code()
    memory = image.get_memory()
    for region in image.regions:
        start, end = region.address, region.address + region.size
        if not region.executable or not memory.read(start, 1):
            continue
        isa_map = IntervalMap()
        isa_map.assign_range(start, end, 0)
        for address in mode_addresses[bisect_left(mode_addresses, start) : bisect_left(mode_addresses, end)]:
            isa_map.assign_range(address, end, isa_names.index(modes[address]))
        for data_start, data_end in data_ranges[
            bisect_left(data_ranges, (start,)) : bisect_left(data_ranges, (end,))
        ]:
            isa_map.assign_range(data_start, data_end, 1)
        if machine.isa == AMDGCN:  # from gfx10 a zero word is v_illegal, which a function may contain
            for padding_start, padding_end in _find_zero_padding(memory, start, end, functions.ranges):
                isa_map.assign_range(padding_start, padding_end, 1)
        for run_start, run_end, isa_index in zip(*isa_map.get_ranges(), strict=True):
            if isa_name := isa_names[isa_index]:
                yield Run(run_start, run_end, image.get_machine_for_mode(isa_name), False)
            else:
                yield Run(run_start, run_end, machine._replace(big_endian=image.big_endian_data), True)


def _group_runs(runs: list[Run], function_starts: Any, chunk_size: int) -> Iterator[list[Run]]:
    """Yield `runs` in groups of about `chunk_size` bytes, split only at `function_starts`."""
    chunk: list[Run] = []
    remaining_size = 1 + chunk_size // 3  # the first chunk is smaller, since the writer waits for it
    for run in runs:
        while run.end - run.start > remaining_size:
            function_index = bisect_left(memoryview(function_starts), run.start + max(remaining_size, 0))
            if function_index == len(function_starts) or function_starts[function_index] >= run.end:
                break
            split_address = function_starts[function_index]
            yield [*chunk, run._replace(end=split_address)] if split_address > run.start else chunk
            chunk, remaining_size, run = [], chunk_size, run._replace(start=split_address)
        chunk.append(run)
        remaining_size -= run.end - run.start
    if chunk:
        yield chunk


def _share_memory(memory: Memory, pool: WorkerPool) -> Memory:
    """Return `memory` in a form that the workers of `pool` read without a copy in each task."""
    if not pool.worker_count:
        return memory
    return Memory(
        (start, submit_decompression(CompressedBlob(blob), pool).result() if isinstance(blob, Blob) else blob)
        for start, blob in memory.iter_spans()
    )


def _reserve_scratch(pool: WorkerPool, code_size: int) -> Blob | None:
    """Reserve space for a `SharedValue` that describes `code_size` bytes of code. Unused space costs nothing."""
    return pool.reserve_scratch(_SCRATCH_PER_CODE_BYTE * code_size)


class Graphs(NamedTuple):
    batches: list[Batch]  # blocks, edges, calls and loops
    no_return: Any  # the column of that name in `functions`


class CodeStage:
    """Turns an image into `Instructions`, `Graphs` and `Fingerprints`. Decoding starts on construction.

    Call `take_instructions` while `get_next_task` returns a task, then the two `submit_` methods.
    """

    def __init__(
        self,
        image: CodeObject,
        modes: dict[int, str | None],
        table: SymbolTable,
        functions: FunctionTable,
        line_starts: Any,
        choice: DecoderChoice,
        pool: WorkerPool,
        references: ReferenceTable,
    ) -> None:
        assert image.machine
        self._functions = functions
        self._pool = pool
        self._references = references
        self._problems = image.problems
        self._transfers: list[SharedValue[Transfers]] = []
        self._digests: list[SharedValue[CodeDigests]] = []
        self._external: dict[int, str] = {}
        self._labels: list[int] = []
        self.instruction_count = 0
        runs = list(_iter_runs(image, image.machine, modes, table, functions))
        code_size = sum(run.end - run.start for run in runs)
        task_size = min(_MAX_TASK_SIZE, 1 + pool.get_task_size(code_size, _TASKS_PER_WORKER))
        split_addresses = functions.ranges.starts
        if external_decoder := image.make_external_decoder():
            split_addresses, task_size = (
                make_int_column([region.address for region in image.regions]),
                max(task_size, _MIN_EXTERNAL_TASK_SIZE),
            )
        decoder = partial(decode_externally, external_decoder) if external_decoder else decode_chunk
        memory = _share_memory(image.get_memory(), pool)
        linked_memory = _share_memory(image.get_linked_memory(), pool) if image.is_relocatable else memory
        slots, jump_tables, isa = image.get_slots(), image.get_jump_tables(), image.machine.isa
        self._shared_task = shared_task = SharedValue(
            DecodeTask(
                [],
                [],
                memory,
                linked_memory,
                functions.ranges,
                [],
                slots,
                jump_tables,
                isa,
                choice,
                describe_address_space(image, table),
                DataRelocations(),
            ),
            _reserve_scratch(pool, code_size),
        )
        relocations = image.read_branch_relocations()
        boundaries = (table.list_code_addresses(), functions.ranges.starts, line_starts)
        self._tasks: deque[_DecodeFuture] = deque()
        for chunk in _group_runs(runs, split_addresses, task_size):
            start, end = chunk[0].start, chunk[-1].end
            task_fields = _TaskFields(
                chunk,
                [slice_between(addresses, start, end) for addresses in boundaries],
                relocations[bisect_left(relocations, (start,)) : bisect_left(relocations, (end,))],
                references.relocations.select_range(start, end),
            )
            self._tasks.append(
                pool.submit(
                    _decode_chunk,
                    decoder,
                    shared_task,
                    task_fields,
                    _reserve_scratch(pool, task_size),
                    _reserve_scratch(pool, task_size),
                )
            )
        self.chunk_count = len(self._tasks)
        self._target_names = collect_target_names(
            table, functions.demangled, image.regions, references.relocations
        )

    def get_next_task(self) -> _DecodeFuture | None:
        """Return the task that `take_instructions` would block on, or None after the last chunk."""
        return self._tasks[0] if self._tasks else None

    def take_instructions(self) -> Instructions:
        """Return the instructions of the next chunk, and keep its control transfers for the graph task."""
        chunk, transfers, digests = self._tasks.popleft().result()
        self._transfers.append(transfers)
        self._digests.append(digests)
        self._references.add_references(chunk.references)
        self._external |= chunk.external
        self._labels += chunk.labels
        self._problems += filter(None, [chunk.problem])
        self.instruction_count += len(chunk.instructions.addresses)
        return chunk.instructions

    def submit_graph_task(self) -> Future[Graphs]:
        transfers, self._transfers = self._transfers, []  # only the task needs them now
        functions = self._functions
        return self._pool.submit(
            _build_graphs,
            transfers,
            functions.ranges,
            functions.names,
            self._external,
            self._labels,
            functions.stub_targets,
        )

    def submit_fingerprint_task(self) -> Future[Fingerprints]:
        digests, self._digests = self._digests, []
        return self._pool.submit(_compute_fingerprints, self._shared_task, self._target_names, digests)


def _decode_chunk(
    decoder: Callable[[DecodeTask], DecodeResult],
    shared_task: SharedValue[DecodeTask],
    task_fields: _TaskFields,
    transfers_scratch: Blob | None,
    digests_scratch: Blob | None,
) -> _TaskResult:
    chunk, transfers, digests = decoder(shared_task.load()._replace(**task_fields._asdict()))
    return chunk, SharedValue(transfers, transfers_scratch), SharedValue(digests, digests_scratch)


def _compute_fingerprints(
    shared_task: SharedValue[DecodeTask], names: TargetNames, digests: list[SharedValue[CodeDigests]]
) -> Fingerprints:
    return compute_fingerprints(shared_task.load(), names, [chunk.load() for chunk in digests])


def _build_graphs(
    transfers: list[SharedValue[Transfers]],
    functions: Any,
    names: list[str],
    external: dict[int, str],
    labels: list[int],
    stub_targets: dict[int, str],
) -> Graphs:
    tables, no_return = analyze_code(
        [shared_transfers.load() for shared_transfers in transfers],
        functions,
        names,
        external,
        labels,
        stub_targets,
    )
    external_names: Any = tables["_calls"]["external"]
    demangled_names = {name: demangle(name) for name in set(external_names)}
    tables["_calls"]["external"] = [demangled_names[name] for name in external_names]
    return Graphs([Batch(table, columns) for table, columns in tables.items()], no_return)
