"""The records in the data section of perf.data, as linux/perf_event.h lays them out."""

import os
from collections.abc import Iterator
from typing import Final, final

from librt.strings import read_i32_le, read_i64_le, read_u16_le
from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.columns import BoxedColumn, argsort_column, count_at_most, gather_rows, new_record
from cidx.queries.profiles.readers.events import FIRST_CONTEXT_MARK, AddressPartition, ProcessEvent, Samples

MMAP: Final = 1
LOST: Final = 2
COMM: Final = 3
FORK: Final = 7
SAMPLE: Final = 9
MMAP2: Final = 10
LOST_SAMPLES: Final = 13
CALLCHAIN_DEFERRED: Final = 22
HEADER_SIZE: Final = 8

SAMPLE_IP: Final = 1 << 0
SAMPLE_TID: Final = 1 << 1
SAMPLE_TIME: Final = 1 << 2
SAMPLE_ADDR: Final = 1 << 3
SAMPLE_CALLCHAIN: Final = 1 << 5
SAMPLE_ID: Final = 1 << 6
SAMPLE_CPU: Final = 1 << 7
SAMPLE_PERIOD: Final = 1 << 8
SAMPLE_STREAM_ID: Final = 1 << 9
SAMPLE_IDENTIFIER: Final = 1 << 16
_IP_AND_PID_SIZE: Final = 12
_MAX_RECORD_SIZE: Final[i64] = 1 << 16
_CHUNK_SIZE: Final[i64] = 1 << 20
# A cookie follows this mark, and the user frames are in a separate record.
_USER_DEFERRED_MARK: Final[i64] = -640
_FIRST_MARK: Final[i64] = to_signed(FIRST_CONTEXT_MARK)


def _get_fields_size(fields: int) -> int:
    return 8 * fields.bit_count()


@final
class Layout:
    """The field offsets in one event's records, which have at least an address and a task."""

    def __init__(self, event_index: i64, fields: int, fixed_period: i64) -> None:
        self.event_index = event_index
        self.fixed_period = fixed_period
        self.has_identifier = bool(fields & SAMPLE_IDENTIFIER)
        self.has_time = bool(fields & SAMPLE_TIME)
        self.has_period = bool(fields & SAMPLE_PERIOD)
        self.has_chain = bool(fields & SAMPLE_CALLCHAIN)
        self.ip: i64 = HEADER_SIZE + _get_fields_size(fields & SAMPLE_IDENTIFIER)
        self.time: i64 = self.ip + 16
        after_address = self.time + _get_fields_size(fields & (SAMPLE_TIME | SAMPLE_ADDR))
        self.id: i64 = i64(HEADER_SIZE) if self.has_identifier else after_address
        identity = fields & (SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU)
        self.period: i64 = after_address + _get_fields_size(identity)
        self.chain: i64 = self.period + _get_fields_size(fields & SAMPLE_PERIOD)
        self.time_from_end: i64 = _get_fields_size(identity | fields & (SAMPLE_TIME | SAMPLE_IDENTIFIER))


@final
class _NameHistory:
    """The names of one thread. `name_ids[i + 1]` applies from `times[i]`."""

    def __init__(self) -> None:
        self.times = vec[i64]()
        self.name_ids = vec[i64]([0])


@final
class ThreadNames:
    """The name (comm) of each thread over time. `names` is indexed by name id, and id 0 is unknown."""

    def __init__(self) -> None:
        self.names: list[str | None] = [None]
        self._name_ids: dict[str | None, int] = {None: 0}
        self._histories: dict[int, _NameHistory] = {}

    def set_name(self, tid: int, time: i64, name: str | None) -> None:
        """Name the thread `tid` from `time` on. Calls must be in time order."""
        name_id = self._name_ids.setdefault(name, len(self.names))
        if name_id == len(self.names):
            self.names.append(name)
        history = self._histories.setdefault(tid, _NameHistory())
        history.times = append(history.times, time)
        history.name_ids = append(history.name_ids, name_id)

    def find_name_id(self, tid: int, time: i64) -> i64:
        history = self._histories.get(tid)
        return 0 if history is None else history.name_ids[count_at_most(history.times, time)]


def _decode_frames(stack: bytes) -> tuple[int, ...]:
    address = read_i64_le(stack, 0)
    frames = [to_unsigned(address)]
    is_first = True
    for offset in range(i64(_IP_AND_PID_SIZE), i64(len(stack)), 8):
        caller = read_i64_le(stack, offset)
        if not _FIRST_MARK <= caller < 0:
            # A chain starts with the sample's own address, unless it leaves out the kernel that the sample is in.
            if not is_first or (caller < 0) != (address < 0):
                frames.append(to_unsigned(caller))
            is_first = False
    return tuple(frames)


@final
class _StackMerger:
    def __init__(self, partition: AddressPartition) -> None:
        self._bounds = vec[i64]([bound for bound in partition.bounds])
        self._is_focused = vec[i64]([int(is_focused) for is_focused in partition.is_focused])

    def get_key(self, stack: bytes) -> object:
        """Return `stack` if it has a focused frame, else a number for its pid and the interval of its address."""
        interval = count_at_most(self._bounds, read_i64_le(stack, 0))
        if self._is_focused[interval]:
            return stack
        for offset in range(i64(_IP_AND_PID_SIZE), i64(len(stack)), 8):
            caller = read_i64_le(stack, offset)
            if not _FIRST_MARK <= caller < 0 and self._is_focused[count_at_most(self._bounds, caller)]:
                return stack
        return i64(read_i32_le(stack, 8)) * i64(len(self._is_focused)) + interval


@final
class SampleTable:
    """Groups of identical samples, each with one sample's time, and its address, pid and chain bytes."""

    def __init__(self) -> None:
        self._comms: list[str | None] = []
        self.times = vec[i64]()
        self.counts = vec[i64]()
        self.periods = vec[i64]()
        self._spans = vec[i64]()
        self._events = vec[i64]()
        self._stacks: list[bytes] = []

    def add(self, time: i64, span: i64, event: i64, comm: str | None, stack: bytes) -> None:
        self._comms.append(comm)
        self.times = append(self.times, time)
        self.counts = append(self.counts, 0)
        self.periods = append(self.periods, 0)
        self._spans = append(self._spans, span)
        self._events = append(self._events, event)
        self._stacks.append(stack)

    def iter_entries(
        self, process_events: list[tuple[int, ProcessEvent]], event_names: list[str]
    ) -> Iterator[ProcessEvent | Samples]:
        """Yield the samples merged in time order with the sorted `process_events`.

        Between two consecutive timestamps, samples are sorted by address.
        """
        order = argsort_column(vec[i64]([read_i64_le(stack, 0) for stack in self._stacks]))
        event_index: i64 = 0
        for row in gather_rows(order, argsort_column(gather_rows(self._spans, order))):
            time, stack = self.times[row], self._stacks[row]
            while event_index < len(process_events) and process_events[event_index][0] <= int(time):
                yield process_events[event_index][1]
                event_index += 1
            pid = read_i32_le(stack, 8)
            event = event_names[self._events[row]]
            frames, comm = _decode_frames(stack), self._comms[row]
            yield new_record(
                Samples, (event, pid, time, frames, self.counts[row], self.periods[row], comm, ())
            )
        for _, process_event in process_events[event_index:]:
            yield process_event


@final
class RecordReader:
    """Reads the records from `start` to `end` of the file `descriptor`, one chunk at a time.

    Where records have no time, their file offset is used instead. A truncated record or an unknown event raises
    ValueError, IndexError or KeyError.
    """

    def __init__(
        self, descriptor: int, start: i64, end: i64, first_layout: Layout, layouts_by_id: dict[int, Layout]
    ) -> None:
        self._descriptor, self._start, self._end = descriptor, start, end
        self._data = b""
        self._first_layout, self._layouts_by_id = first_layout, layouts_by_id
        self._has_multiple_events = any([layout is not first_layout for layout in layouts_by_id.values()])
        self._deferred_chains: dict[tuple[int, int], bytes] = {}  # by tid and cookie
        self._distinct_chains: dict[bytes, bytes] = {}
        self.missing_chain_count: i64 = 0

    def _load_chunk(self, chunk_start: i64) -> i64:
        """Read the chunk at `chunk_start`, and return the offset in it below which no record is cut off."""
        size = min(self._end - chunk_start, _CHUNK_SIZE + _MAX_RECORD_SIZE)
        self._data = os.pread(self._descriptor, size, chunk_start)
        return min(size, _CHUNK_SIZE)

    def _read_size(self, offset: i64) -> i64:
        size = i64(read_u16_le(self._data, offset + 6))
        if size < HEADER_SIZE or offset + size > len(self._data):
            raise ValueError(f"a record has a size of {size}")
        return size

    def read_sideband_records(self) -> list[tuple[int, bytes]]:
        """Return the time and bytes of each record that describes a mapping, a task or lost samples.

        Call this before `aggregate_samples`, since it also indexes the deferred call chains.
        """
        records: list[tuple[int, bytes]] = []
        chunk_start = self._start
        while chunk_start < self._end:
            limit = self._load_chunk(chunk_start)
            data = self._data
            offset: i64 = 0
            while offset < limit:
                kind = i64(read_i32_le(data, offset))
                end = offset + self._read_size(offset)
                if kind == MMAP or kind == MMAP2 or kind == COMM or kind == FORK:
                    time = chunk_start + offset
                    if self._first_layout.has_time:
                        time = read_i64_le(data, self._find_time_offset(end))
                    records.append((time, data[offset:end]))
                elif kind == LOST or kind == LOST_SAMPLES:
                    records.append((0, data[offset:end]))
                elif kind == CALLCHAIN_DEFERRED:
                    self._index_deferred_chain(offset, end)
                offset = end
            chunk_start += offset
        return records

    def _find_time_offset(self, end: i64) -> i64:
        """Return the offset of the time in the trailer of a non-sample record. The tid precedes that offset."""
        layout = self._first_layout
        if layout.has_identifier:  # which is 0 in the records that perf synthesizes
            layout = self._layouts_by_id.get(read_i64_le(self._data, end - 8), layout)
        return end - layout.time_from_end

    def _index_deferred_chain(self, offset: i64, end: i64) -> None:
        data, time_offset = self._data, self._find_time_offset(end)
        cookie, depth = read_i64_le(data, offset + HEADER_SIZE), read_i64_le(data, offset + HEADER_SIZE + 8)
        start = offset + HEADER_SIZE + 16
        if depth < 0 or depth >= (time_offset - start) >> 3:
            raise ValueError("a deferred call chain is truncated")
        frames = data[start : start + 8 * depth]
        tid = read_i32_le(data, time_offset - 4)
        self._deferred_chains[tid, cookie] = self._distinct_chains.setdefault(frames, frames)

    def aggregate_samples(
        self, timestamp_column: BoxedColumn, thread_names: ThreadNames, partition: AddressPartition | None
    ) -> SampleTable:
        """Sum the identical samples of each thread name that no timestamp in `timestamp_column` separates."""
        timestamps: vec[i64] = timestamp_column
        merger = None if partition is None else _StackMerger(partition)
        tables: dict[int, dict[object, int]] = {}
        table: dict[object, int] = {}
        table_key: i64 = -1
        sample_table = SampleTable()
        span_count: i64 = len(timestamps) + 1
        name_count: i64 = len(thread_names.names)
        chunk_start = self._start
        while chunk_start < self._end:
            limit = self._load_chunk(chunk_start)
            data = self._data
            offset: i64 = 0
            while offset < limit:
                end = offset + self._read_size(offset)
                if read_i32_le(data, offset) == SAMPLE:
                    layout = self._first_layout
                    if self._has_multiple_events:
                        layout = self._layouts_by_id[read_i64_le(data, offset + layout.id)]
                    time = (
                        read_i64_le(data, offset + layout.time) if layout.has_time else chunk_start + offset
                    )
                    span = count_at_most(timestamps, time)
                    tid = read_i32_le(data, offset + layout.ip + _IP_AND_PID_SIZE)
                    name_id = thread_names.find_name_id(tid, time)
                    key = (layout.event_index * name_count + name_id) * span_count + span
                    if key != table_key:
                        table_key, table = key, tables.setdefault(key, {})
                    stack = self._read_stack(layout, offset, end)
                    stack_key: object = stack if merger is None else merger.get_key(stack)
                    row: i64 = table.setdefault(stack_key, len(sample_table.times))
                    if row == len(sample_table.times):
                        sample_table.add(time, span, layout.event_index, thread_names.names[name_id], stack)
                    sample_table.counts[row] += 1
                    sample_table.periods[row] += (
                        read_i64_le(data, offset + layout.period)
                        if layout.has_period
                        else layout.fixed_period
                    )
                offset = end
            chunk_start += offset
        return sample_table

    def _read_stack(self, layout: Layout, offset: i64, end: i64) -> bytes:
        data = self._data
        chain = offset + layout.chain
        if chain > end:
            raise ValueError("a sample is truncated")
        head = data[offset + layout.ip : offset + layout.ip + _IP_AND_PID_SIZE]
        if not layout.has_chain:
            return head
        depth = read_i64_le(data, chain)
        if depth < 0 or depth >= (end - chain) >> 3:
            raise ValueError("a call chain is truncated")
        last = chain + 8 * depth
        if depth < 2 or read_i64_le(data, last - 8) != _USER_DEFERRED_MARK:
            return head + data[chain + 8 : last + 8]
        tid = read_i32_le(data, offset + layout.ip + _IP_AND_PID_SIZE)
        user_frames = self._deferred_chains.get((tid, read_i64_le(data, last)))
        if user_frames is None:
            self.missing_chain_count += 1
            return head + data[chain + 8 : last]
        return head + data[chain + 8 : last] + user_frames
