"""Resolving the stacks of a recording to object addresses. Each distinct frame is resolved once."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from cidx.core.addresses import to_signed
from cidx.core.columns import new_record
from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.lookup.regions import iter_containing_regions
from cidx.queries.profiles.metadata import SampleLabel, TaskSamples
from cidx.queries.profiles.readers.events import KERNEL_PID, PerfFrame, ProcessEvent, Recording, Samples
from cidx.queries.profiles.resolve.chain_values import iter_with_chain_values_decided
from cidx.queries.profiles.resolve.frames import KERNEL, FrameLocator, PendingFrame
from cidx.queries.profiles.resolve.perf_symbols import SAVE_MAPPINGS_HINT, describe_unknown_load
from cidx.queries.runtime.address_space import AddressSpace, Mapping
from cidx.queries.runtime.pc_adjustment import CALL, adjust_pcs

_MAX_CACHED_MAPPINGS: Final[i64] = 8
_IS_DECODED: Final = "SELECT 1 FROM _instructions WHERE object_id = ? LIMIT 1"
_NO_ADDRESS: Final = Failure(
    Reason.INSUFFICIENT_DATA, 'the sample has no address; save the text with "perf script -F +ip"'
)
_PENDING: Final = Failure(Reason.INSUFFICIENT_DATA, "the frame is resolved once all samples are read")

_Stacks = dict[str | None, dict[tuple[int, ...], list[int]]]


class ResolvedFrame(NamedTuple):
    """A distinct frame. `location` is its object address, or the `Failure` that says why that is unknown."""

    location: ObjectAddress | Failure
    recorded_value: int | None = None
    path: str | None = None
    symbol: str | None = None
    in_kernel: bool = False


class ResolvedRecording(NamedTuple):
    """`stacks` has a count and a period by event and stack. A stack is indexes into `frames`, innermost first.

    `tasks` divides each event's stacks, by their position in `stacks`, among processes.
    """

    frames: list[ResolvedFrame]
    stacks: _Stacks
    tasks: dict[str | None, list[TaskSamples]]


def _to_perf_frame(frame: int | PerfFrame) -> PerfFrame:
    perf_frame: PerfFrame = (
        new_record(PerfFrame, (frame, False, None, None, None, None, None))
        if isinstance(frame, int)
        else frame
    )
    return perf_frame


@final
class _CachedMapping:
    """A mapping of an indexed file, and the ids of the frames that any process has had in that file."""

    def __init__(self, mapping: Mapping, path: str, frame_ids: dict[object, int]) -> None:
        self.start, self.end, self.origin = mapping.start, mapping.end, mapping.origin
        self.path = path
        self.mapping = mapping
        self.frame_ids = frame_ids  # by address minus `origin`, and the other printed fields


@final
class _ProcessCache:
    """The resolved frames of one process, valid until its mappings change."""

    def __init__(self, pid: int | None) -> None:
        self.pid = pid
        self.mappings: list[_CachedMapping] = []
        self.frame_ids: dict[object, int] = {}  # of the frames in no cached mapping

    def find_mapping(self, address: int, path: str | None) -> _CachedMapping | None:
        for cached_mapping in self.mappings:
            if cached_mapping.start <= address < cached_mapping.end and (
                path is None or path == cached_mapping.path
            ):
                return cached_mapping
        return None


@final
class _EventTotals:
    """The distinct stacks of one event with their totals, and each task's part of them."""

    def __init__(self) -> None:
        self.stack_indexes: dict[tuple[int, ...], int] = {}
        self.totals: list[list[int]] = []
        self.tasks: dict[tuple[int | None, str | None, tuple[SampleLabel, ...]], TaskSamples] = {}

    def add_samples(self, stack: tuple[int, ...], pid: int | None, entry: Samples) -> None:
        stack_index = self.stack_indexes.setdefault(stack, len(self.totals))
        if stack_index == len(self.totals):
            self.totals.append([entry.samples, entry.period])
        else:
            totals = self.totals[stack_index]
            totals[0] += entry.samples
            totals[1] += entry.period
        task = self.tasks.get((pid, entry.comm, entry.labels))
        if task is None:
            task = TaskSamples(pid, entry.comm, entry.labels, [], [], [])
            self.tasks[pid, entry.comm, entry.labels] = task
        task.stack_indexes.append(stack_index)
        task.samples.append(entry.samples)
        task.periods.append(entry.period)


@final
class _StackResolver:
    def __init__(self, session: Session, ids: list[int], recording: Recording, locator: FrameLocator) -> None:
        self._session, self._ids, self._recording, self._locator = session, ids, recording, locator
        self._frames: list[ResolvedFrame] = []
        self._frame_ids: dict[object, int] = {}
        self._pending: dict[tuple[int | None, int | None], dict[int, PerfFrame]] = defaultdict(dict)
        self._by_offset: dict[int, tuple[int, ObjectAddress | Failure]] = {}  # by pending frame id
        self._frames_with_symbols: dict[int, list[PerfFrame]] = defaultdict(list)
        self._by_file: dict[tuple[str, str | None, bool], dict[object, int]] = defaultdict(dict)
        self._known_processes: dict[int | None, _ProcessCache] = {}
        self._unknown_processes: dict[int | None, _ProcessCache] = {}
        self._by_task: dict[int | None, _ProcessCache] = {}

    def _get_process(self, task: int | None) -> _ProcessCache:
        process = self._by_task.get(task)
        if process is None:
            pid = self._locator.processes.get_pid(task)
            processes = (
                self._known_processes if self._locator.processes.is_known(pid) else self._unknown_processes
            )
            process = self._by_task[task] = processes.setdefault(pid, _ProcessCache(pid))
        return process

    def _get_frame_id(self, process: _ProcessCache, time: int | None, frame: int | PerfFrame) -> int:
        if isinstance(frame, int):
            cached_mapping = process.find_mapping(frame, None)
        else:
            is_file_offset = frame.in_chain and self._recording.chains_hold_offsets
            cached_mapping = None if is_file_offset else process.find_mapping(frame.value, frame.path)
        frame_id = None if cached_mapping is None else self._resolve_in_mapping(cached_mapping, frame)
        if frame_id is None:
            frame_id = process.frame_ids.get(frame)
        return self._locate(process, time, frame, cached_mapping is None) if frame_id is None else frame_id

    def _resolve_in_mapping(self, cached_mapping: _CachedMapping, frame: int | PerfFrame) -> int | None:
        offset = (frame if isinstance(frame, int) else frame.value) - cached_mapping.origin
        key: object = (
            offset if isinstance(frame, int) else (offset, frame.path, frame.symbol, frame.symbol_offset)
        )
        frame_id = cached_mapping.frame_ids.get(key)
        if frame_id is None:
            location = cached_mapping.mapping.translate(offset + cached_mapping.origin)
            if not isinstance(location, Failure):
                frame_id = cached_mapping.frame_ids[key] = self._intern_frame(
                    location, location, _to_perf_frame(frame), cached_mapping.path, True
                )
        return frame_id

    def _locate(
        self, process: _ProcessCache, time: int | None, recorded: int | PerfFrame, may_cache_mapping: bool
    ) -> int:
        frame = _to_perf_frame(recorded)
        location, path, is_cacheable = self._locator.locate(process.pid, time, frame)
        if isinstance(location, Failure):
            frame_id = self._intern_frame((location, frame, path), location, frame, path, is_cacheable)
        elif isinstance(location, PendingFrame):
            frame_id = self._intern_frame(
                (location, process.pid, frame, path), location, frame, path, is_cacheable
            )
            self._pending[location.object_id, process.pid if location.object_id else None][frame_id] = frame
            if location.object_id and location.by_offset is not None:
                self._by_offset[frame_id] = location.object_id, location.by_offset
        else:
            frame_id = self._intern_frame(location, location, frame, path, is_cacheable)
            is_address = not self._locator.is_file_offset(frame)
            if (
                is_cacheable
                and may_cache_mapping
                and is_address
                and len(process.mappings) < _MAX_CACHED_MAPPINGS
            ):
                self._cache_mapping(process, frame.value)
        if is_cacheable:
            process.frame_ids[recorded] = frame_id
        return frame_id

    def _cache_mapping(self, process: _ProcessCache, address: int) -> None:
        if linear_mapping := self._locator.find_linear_mapping(process.pid, address):
            mapping, mmap_event = linear_mapping
            frame_ids = self._by_file[mmap_event.path, mmap_event.build_id, mapping.by_offset]
            process.mappings.append(_CachedMapping(mapping, mmap_event.path, frame_ids))

    def _intern_frame(
        self,
        key: object,
        location: ObjectAddress | PendingFrame | Failure,
        frame: PerfFrame,
        path: str | None,
        is_cacheable: bool,
    ) -> int:
        frame_id = self._frame_ids.setdefault(key, len(self._frames))
        if frame_id == len(self._frames):
            path = KERNEL if path and path.startswith(KERNEL) else path
            in_kernel = path == KERNEL or frame.value >> 63 == 1
            fields = (
                _PENDING if isinstance(location, PendingFrame) else location,
                frame.value,
                path,
                frame.symbol,
                in_kernel,
            )
            self._frames.append(new_record(ResolvedFrame, fields))
            if (
                frame.symbol
                and is_cacheable
                and not in_kernel
                and not isinstance(location, Failure)
                and location.object_id
            ):
                self._frames_with_symbols[location.object_id].append(frame)
        return frame_id

    def _intern_addressless_frame(self) -> int:
        frame_id = self._frame_ids.setdefault(None, len(self._frames))
        if frame_id == len(self._frames):
            self._frames.append(ResolvedFrame(_NO_ADDRESS))
        return frame_id

    def _resolve_as_object_addresses(self, frames: list[PerfFrame]) -> list[ObjectAddress | Failure]:
        """Resolve `frames` of an unknown process: each address belongs to the only object with code there."""
        addresses = [to_signed(frame.value) for frame in frames]
        object_ids: dict[int, list[int]] = defaultdict(list)
        for region, contained in iter_containing_regions(self._session, self._ids, sorted(set(addresses))):
            for address in contained if region.executable else ():
                object_ids[address].append(region.object_id)
        advice = (
            "for run-time addresses, give --maps or --load-address"
            if self._recording.is_list or self._recording.pprof_metadata
            else SAVE_MAPPINGS_HINT
        )
        failures = (
            Failure(Reason.OUT_OF_RANGE, f"in the code of no indexed object; {advice}"),
            Failure(Reason.AMBIGUOUS, "in the code of several objects; choose one with -o"),
        )
        return [
            ObjectAddress(object_ids[address][0], address)
            if len(object_ids[address]) == 1
            else failures[bool(object_ids[address])]
            for address in addresses
        ]

    def _find_shifted_objects(self, stacks: _Stacks) -> set[int]:
        """Return the objects whose file offsets differ from the executed file's: most callers follow no call."""
        callers: dict[int, set[int]] = defaultdict(set)
        for stack in chain.from_iterable(stacks.values() if self._by_offset else ()):
            for depth in range(1, len(stack)):
                if stack[depth] in self._by_offset and not self._frames[stack[depth - 1]].in_kernel:
                    callers[self._by_offset[stack[depth]][0]].add(stack[depth])
        shifted: set[int] = set()
        for object_id, frame_ids in callers.items():
            locations = [self._by_offset[frame_id][1] for frame_id in frame_ids]
            addresses = [location.address for location in locations if isinstance(location, ObjectAddress)]
            if addresses and not self._session.fetch_rows(_IS_DECODED, [object_id]):
                continue
            # Where perf unwound a stack by DWARF, it has already subtracted 1.
            addresses += [address + 1 for address in addresses]
            adjustments = adjust_pcs(self._session, object_id, addresses, "return")
            if 2 * sum([adjustment.rule_used == CALL for adjustment in adjustments]) < len(locations):
                shifted.add(object_id)
        return shifted

    def _resolve_by_symbols(
        self, object_id: int, frames: dict[int, PerfFrame], is_shifted: bool
    ) -> list[ObjectAddress | Failure]:
        path = self._session.get_object_path(object_id)
        failure = describe_unknown_load(path)
        defaults = [self._by_offset.get(frame_id, (object_id, failure))[1] for frame_id in frames]
        if is_shifted:
            failure = Failure(
                Reason.BUILD_MISMATCH,
                f"the frames' file offsets do not fit {path}; index the file that ran, or {SAVE_MAPPINGS_HINT}",
            )
            defaults = [failure for _ in frames]
        return self._locator.symbol_matcher.resolve_frames(object_id, list(frames.values()), defaults)

    def _resolve_pending_frames(self, stacks: _Stacks) -> None:
        resolved_frames, shifted = self._frames, self._find_shifted_objects(stacks)
        mismatches = {
            object_id: Failure(
                Reason.BUILD_MISMATCH,
                f"{self._session.get_object_path(object_id)} is another build than the recorded one: its symbols moved",
            )
            for object_id, frames in self._frames_with_symbols.items()
            if object_id not in self._locator.verified_ids
            and self._locator.symbol_matcher.is_other_build(object_id, frames)
        }
        for (object_id, _), frames in self._pending.items():
            locations = (
                self._resolve_by_symbols(object_id, frames, object_id in shifted)
                if object_id
                else self._resolve_as_object_addresses(list(frames.values()))
            )
            for frame_id, location in zip(frames, locations, strict=True):
                resolved_frames[frame_id] = resolved_frames[frame_id]._replace(
                    location=mismatches.get(object_id or 0, location)
                )
        for frame_id, resolved_frame in enumerate(resolved_frames) if mismatches else ():
            if (
                isinstance(resolved_frame.location, ObjectAddress)
                and resolved_frame.location.object_id in mismatches
            ):
                resolved_frames[frame_id] = resolved_frame._replace(
                    location=mismatches[resolved_frame.location.object_id]
                )

    def _apply(self, event: ProcessEvent) -> None:
        self._locator.processes.apply(event)
        self._known_processes.pop(event.pid, None)
        (self._known_processes if event.pid == KERNEL_PID else self._unknown_processes).clear()
        self._by_task.clear()

    def resolve_entries(self, entries: Iterable[ProcessEvent | Samples]) -> ResolvedRecording:
        events: dict[str | None, _EventTotals] = {}
        for entry in entries:
            if not isinstance(entry, Samples):
                self._apply(entry)
                continue
            process, time = self._get_process(entry.task), entry.time
            stack = tuple(
                [self._get_frame_id(process, time, frame) for frame in entry.frames]
                or [self._intern_addressless_frame()]
            )
            totals = events.get(entry.event)
            if totals is None:
                totals = events[entry.event] = _EventTotals()
            totals.add_samples(stack, process.pid, entry)
        stacks = {
            event: dict(zip(table.stack_indexes, table.totals, strict=True))
            for event, table in events.items()
        }
        self._resolve_pending_frames(stacks)
        return ResolvedRecording(
            self._frames, stacks, {event: list(table.tasks.values()) for event, table in events.items()}
        )


def resolve_recording(
    session: Session,
    ids: list[int],
    empty_space: AddressSpace,
    recording: Recording,
    explicit_space: AddressSpace | None,
) -> ResolvedRecording:
    """Resolve the frames of `recording`. If set, `explicit_space` overrides the recording's mappings."""
    locator = FrameLocator(session, ids, empty_space, recording, explicit_space)
    entries = (
        iter_with_chain_values_decided(recording, locator, empty_space)
        if recording.is_perf_text
        else recording.entries
    )
    return _StackResolver(session, ids, recording, locator).resolve_entries(entries)
