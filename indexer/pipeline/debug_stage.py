"""Reading an object's DWARF, in parallel for a large object."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from itertools import islice

from cidx.core.errors import BadInput
from cidx.core.read_errors import get_problem_kind
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.executors.worker_pool import WorkerPool
from cidx.indexer.formats.dwarf.headers import iter_unit_offsets, list_line_table_offsets
from cidx.indexer.model.objects import DebugSections, Overlay, Problem, Region
from cidx.indexer.model.source_chunk import SourceChunk, shift_addresses
from cidx.indexer.pipeline.decompression import submit_decompression, submit_streaming_decompression
from cidx.indexer.pipeline.unit_reading import DwarfInput, UnitReader, list_code_ranges

_TASKS_PER_WORKER = 6
_MAX_PENDING_TASKS_PER_WORKER = 4
_MAX_TASK_SIZE = 8 << 20


class SpeculativeReadError(BadInput):
    """Rows were produced from a section whose compressed stream later proved to be damaged."""


# A task, and the fraction of the section that precedes its last unit.
_ReadTask = tuple[Future[tuple[SourceChunk, list[Problem]]], float]
_open_readers: dict[bytes, UnitReader] = {}


def _read_units(
    cache_key: bytes, dwarf: DwarfInput, offsets: list[int], is_shared: bool, is_last: bool
) -> tuple[SourceChunk, list[Problem]]:
    """`cache_key` identifies `dwarf` in a worker's `_open_readers`."""
    reader = _open_readers.get(cache_key) or UnitReader(dwarf)
    if is_shared:
        _open_readers[cache_key] = reader
    result = reader.read_units(offsets)
    for stale_key in [key for key in _open_readers if is_last or key != cache_key]:
        _open_readers.pop(stale_key).file.clear_cache()
    return result


class DebugStage:
    """Turns DWARF sections into `SourceChunk`s. Decompression starts on construction.

    Call `start_reading`, then `take_chunk` while `get_next_task` returns a task, then `verify_decompression`.
    """

    def __init__(
        self, sections: DebugSections, regions: list[Region], pool: WorkerPool, overlays: list[Overlay]
    ) -> None:
        """With `overlays`, the line sequences of all overlays are read, and each unit is a chunk."""
        self._sections = sections
        self._pool = pool
        base = sections.address_base
        self._code_ranges = [(start - base, end - base) for start, end in list_code_ranges(regions)]
        self._is_overlay = bool(overlays)
        if overlays:
            self._code_ranges = [
                (min(overlay.start for overlay in overlays), max(overlay.end for overlay in overlays))
            ]
        # .debug_info takes longer to decompress than all other sections together, so it is streamed.
        main_sections, info = dict(sections.own), sections.own.get("info")
        self._partial_sections: dict[str, Blob] = {}
        self._partial_section_task: Future[Blob] | None = None
        is_slow = info and info.method and info.size > _MAX_TASK_SIZE
        if is_slow and (decompression := submit_streaming_decompression(main_sections["info"], pool)):
            self._partial_sections["info"], self._partial_section_task = decompression
            del main_sections["info"]
        self._section_tasks = {
            name: submit_decompression(section, pool) for name, section in main_sections.items()
        }
        self._supplement_tasks = {
            name: submit_decompression(section, pool) for name, section in sections.supplement.items()
        }
        self.decompression_tasks = [*self._section_tasks.values(), *self._supplement_tasks.values()]
        self._unsubmitted: Iterator[_ReadTask] | None = None
        self._tasks: deque[_ReadTask] = deque()
        self.progress = 0.0  # the fraction of the units that `take_chunk` has returned
        self.problems: list[Problem] = []

    def start_reading(self) -> None:
        """Submit the first read tasks, unless already done. Blocks until `decompression_tasks` finish."""
        if self._unsubmitted is None:
            self._unsubmitted = self._submit_read_tasks()
            # Workers are faster than the writer, so the number of pending results is bounded.
            self._tasks.extend(
                islice(self._unsubmitted, max(1, self._pool.worker_count * _MAX_PENDING_TASKS_PER_WORKER))
            )

    def get_next_task(self) -> Future[tuple[SourceChunk, list[Problem]]] | None:
        """Return the task that `take_chunk` would block on, or None after the last chunk."""
        return self._tasks[0][0] if self._tasks else None

    def take_chunk(self) -> SourceChunk:
        """Return the next chunk, and submit one more read task."""
        assert self._unsubmitted is not None
        task, self.progress = self._tasks.popleft()
        chunk, problems = task.result()
        self._tasks.extend(islice(self._unsubmitted, 1))
        self.problems += problems
        if self._sections.address_base:
            shift_addresses(chunk, self._sections.address_base)
        return chunk

    def verify_decompression(self) -> None:
        """Raise `SpeculativeReadError` if the section that was read during its decompression is damaged."""
        try:
            if self._partial_section_task:
                self._partial_section_task.result()
        except BadInput as error:
            raise SpeculativeReadError(str(error)) from error

    def _submit_read_tasks(self) -> Iterator[_ReadTask]:
        try:
            main_sections = {
                name: task.result() for name, task in self._section_tasks.items()
            } | self._partial_sections
            supplement = {name: task.result() for name, task in self._supplement_tasks.items()}
        except BadInput as error:
            self.problems.append(
                Problem(get_problem_kind(error), f"its debug information was left out: {error}")
            )
            return
        if not self._code_ranges or "line" not in main_sections:
            return
        sections, worker_count = self._sections, self._pool.worker_count
        cache_key = os.urandom(8)
        dwarf = DwarfInput(
            main_sections,
            supplement,
            sections.big_endian,
            sections.search_paths,
            self._code_ranges,
        )
        section = main_sections.get("info") or main_sections["line"]
        offsets = (iter_unit_offsets if "info" in main_sections else list_line_table_offsets)(
            section, dwarf.big_endian
        )
        task_size = min(self._pool.get_task_size(section.size, _TASKS_PER_WORKER), _MAX_TASK_SIZE)
        for group in _group_offsets(offsets, 0 if self._is_overlay else task_size):
            is_last = section.size - group[0] <= worker_count * task_size
            yield (
                self._pool.submit(_read_units, cache_key, dwarf, group, worker_count > 0, is_last),
                group[-1] / section.size,
            )


def _group_offsets(offsets: Iterable[int], group_size: int) -> Iterator[list[int]]:
    """Yield the `offsets` of units, or of line tables if there are none, in groups of about `group_size` bytes."""
    group: list[int] = []
    for offset in offsets:
        if group and offset - group[0] >= group_size:
            yield group
            group = []
        group.append(offset)
    if group:
        yield group
