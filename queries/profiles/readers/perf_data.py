"""perf.data in its common layouts, read without perf (Linux's perf.data-file-format.txt)."""

import os
import struct
from collections.abc import Iterator
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from cidx.core.columns import make_int_column
from cidx.core.errors import BadInput
from cidx.queries.profiles.readers import perf_records as records
from cidx.queries.profiles.readers.events import (
    CLOCK_MONOTONIC,
    TIMER_EVENTS,
    ExecEvent,
    ForkEvent,
    MmapEvent,
    Partitioner,
    ProcessEvent,
    Recording,
    describe_lost_samples,
    describe_missing_chains,
)

MAGIC = b"PERFILE2"

_HEADER = struct.Struct("<8xQQQQQQ16x32s")
_ATTRIBUTES = struct.Struct("<I4xQQQ8xQ44xi")
_SECTION = struct.Struct("<QQ")
_BUILD_IDS, _EVENT_NAMES = 2, 12
_HARDWARE_TRACE, _DIRECTORY_FORMAT, _COMPRESSED = 18, 24, 27
_REQUIRED_FIELDS = records.SAMPLE_IP | records.SAMPLE_TID
_UNSUPPORTED_FIELDS = 1 << 4 | 1 << 11 | 1 << 13  # group reads, branch stacks, and stacks to unwind
_IS_FREQUENCY, _SAMPLE_ID_ALL, _HAS_CLOCK = 1 << 10, 1 << 18, 1 << 25
_SOFTWARE_EVENT = 1
_MISC_EXEC, _MISC_DATA, _MISC_BUILD_ID, _MISC_BUILD_ID_SIZE = 1 << 13, 1 << 13, 1 << 14, 1 << 15
_MISC_FILTERED = 1 << 15  # lost samples that a BPF filter dropped on purpose
_MAX_BUILD_ID_SIZE = 20
_IDLE_TID, _IDLE_NAME = 0, "swapper"


class _Event(NamedTuple):
    type: int
    config: int
    period: int
    fields: int
    flags: int
    clock: int

    def is_readable(self) -> bool:
        is_common = self.fields & (_REQUIRED_FIELDS | _UNSUPPORTED_FIELDS) == _REQUIRED_FIELDS
        return is_common and bool(self.flags & _SAMPLE_ID_ALL)

    def get_name(self, recorded_name: str) -> str:
        """Return the event's name. `recorded_name` may name a hardware event that perf replaced with a timer."""
        if self.type == _SOFTWARE_EVENT and self.config < len(TIMER_EVENTS):
            timer = TIMER_EVENTS[self.config]
            return recorded_name if recorded_name.startswith(timer) else f"{timer} ({recorded_name})"
        return recorded_name


def _read_string(data: bytes, offset: int) -> str:
    return data[offset : data.index(0, offset)].decode("utf-8", "backslashreplace")


def _read_section(file: BinaryIO, start: int, size: int) -> bytes:
    if start + size > os.fstat(file.fileno()).st_size:
        raise ValueError(f"the section at {start} extends past the end of the file")
    return os.pread(file.fileno(), size, start)


def _read_feature(file: BinaryIO, flags: int, table_start: int, bit: int) -> bytes:
    """Return the section of the feature `bit`, which is empty unless `flags` has that bit."""
    if not flags >> bit & 1:
        return b""
    entry_start = table_start + (flags % (1 << bit)).bit_count() * _SECTION.size
    return _read_section(file, *_SECTION.unpack(_read_section(file, entry_start, _SECTION.size)))


def _iter_build_ids(table: bytes) -> Iterator[tuple[str, str]]:
    offset = 0
    while offset < len(table):
        misc, size, digest, length = struct.unpack_from("<4xHH4x20sB", table, offset)
        yield _read_string(table, offset + 36), digest[: length if misc & _MISC_BUILD_ID_SIZE else None].hex()
        offset += max(size, records.HEADER_SIZE)


def _iter_event_names(table: bytes) -> Iterator[str]:
    count, attributes_size = struct.unpack_from("<II", table) if table else (0, 0)
    offset = 8
    for _ in range(count):
        ids, length = struct.unpack_from("<II", table, offset + attributes_size)
        yield _read_string(table, offset + attributes_size + 8)
        offset += attributes_size + 8 + length + 8 * ids


def _parse_process_event(record: bytes) -> ProcessEvent | None:
    kind, misc, pid, second_id = struct.unpack_from("<IH2xii", record)
    if kind == records.FORK:
        return ForkEvent(pid, struct.unpack_from("<i", record, 16)[0], second_id)
    if kind == records.COMM:
        return ExecEvent(pid) if misc & _MISC_EXEC else None
    if kind in (records.LOST, records.LOST_SAMPLES) or misc & _MISC_DATA:
        return None
    start, size, file_offset = struct.unpack_from("<QQQ", record, 16)
    if kind == records.MMAP:
        return MmapEvent(pid, start, size, file_offset, _read_string(record, 40), None)
    build_id = record[44 : 44 + min(record[40], _MAX_BUILD_ID_SIZE)].hex() if misc & _MISC_BUILD_ID else ""
    return MmapEvent(pid, start, size, file_offset, _read_string(record, 72), build_id or None)


def _read_thread_names(sideband_records: list[tuple[int, bytes]]) -> records.ThreadNames:
    thread_names = records.ThreadNames()
    thread_names.set_name(_IDLE_TID, 0, _IDLE_NAME)
    for time, record in sideband_records:
        if record[0] == records.COMM:
            thread_names.set_name(struct.unpack_from("<i", record, 12)[0], time, _read_string(record, 16))
        elif record[0] == records.FORK:
            tid, parent_tid = struct.unpack_from("<ii", record, 16)
            thread_names.set_name(tid, time, thread_names.names[thread_names.find_name_id(parent_tid, time)])
    return thread_names


def _count_lost_samples(sideband_records: list[tuple[int, bytes]], recording: Recording) -> None:
    """Set `recording.lost_samples`. From 6.1, perf repeats the kernel's count of lost records as lost samples."""
    lost_record_count = lost_sample_count = 0
    for _, record in sideband_records:
        if record[0] == records.LOST:
            lost_record_count += struct.unpack_from("<Q", record, 16)[0]
        elif record[0] == records.LOST_SAMPLES:
            misc, lost_count = struct.unpack_from("<4xH2xQ", record)
            lost_sample_count += 0 if misc & _MISC_FILTERED else lost_count
    recording.lost_samples = lost_sample_count or lost_record_count
    if recording.lost_samples:
        noun = "samples" if lost_sample_count else "records"
        recording.notices.append(describe_lost_samples(recording.lost_samples, noun))


def _parse_file(
    name: str, file: BinaryIO, load_timestamps: list[int], partitioner: Partitioner | None
) -> Recording | None:
    data = file.read(_HEADER.size)
    header_size, entry_size, table, table_size, start, size, flag_bytes = _HEADER.unpack(data)
    flags = int.from_bytes(flag_bytes, "little")
    if header_size != _HEADER.size or any(
        flags >> bit & 1 for bit in (_HARDWARE_TRACE, _DIRECTORY_FORMAT, _COMPRESSED)
    ):
        return None
    if not size or max(start + size, table + table_size) > os.fstat(file.fileno()).st_size:
        raise BadInput(f"{name}: the recording is incomplete; perf record must end normally, or by Ctrl-C")
    data = _read_section(file, table, table_size)
    entries = range(0, table_size, entry_size)
    events = [_Event(*_ATTRIBUTES.unpack_from(data, offset)) for offset in entries]
    if not all(event.is_readable() for event in events) or (
        len({event.fields & records.SAMPLE_TIME for event in events}) > 1
    ):
        return None
    recorded_names = dict(
        enumerate(_iter_event_names(_read_feature(file, flags, start + size, _EVENT_NAMES)))
    )
    names = [
        event.get_name(recorded_names.get(row, f"{event.type}:{event.config:#x}"))
        for row, event in enumerate(events)
    ]
    layouts = [
        records.Layout(row, event.fields, 1 if event.flags & _IS_FREQUENCY else event.period)
        for row, event in enumerate(events)
    ]
    by_id: dict[int, records.Layout] = {}
    for offset, layout in zip(entries, layouts, strict=True):
        ids, ids_size = _SECTION.unpack_from(data, offset + entry_size - _SECTION.size)
        by_id.update(
            dict.fromkeys(struct.unpack(f"<{ids_size // 8}q", _read_section(file, ids, ids_size)), layout)
        )

    # Each processor has its own buffer, so the file is not in time order.
    reader = records.RecordReader(file.fileno(), start, start + size, layouts[0], by_id)
    sideband_records = sorted(reader.read_sideband_records(), key=itemgetter(0))
    process_events = [
        (time, process_event)
        for time, record in sideband_records
        if (process_event := _parse_process_event(record))
    ]
    build_ids = dict(_iter_build_ids(_read_feature(file, flags, start + size, _BUILD_IDS)))
    mmap_events = [
        event._replace(build_id=event.build_id or build_ids.get(event.path))
        for _, event in (process_events if partitioner else ())
        if isinstance(event, MmapEvent)
    ]
    sample_table = reader.aggregate_samples(
        make_int_column(sorted({*load_timestamps, *(time for time, _ in process_events)})),
        _read_thread_names(sideband_records),
        partitioner(mmap_events) if partitioner else None,
    )

    recording = Recording()
    recording.entries = sample_table.iter_entries(process_events, names)
    recording.build_ids = build_ids
    recording.has_monotonic_clock = (
        layouts[0].has_time and bool(events[0].flags & _HAS_CLOCK) and events[0].clock == CLOCK_MONOTONIC
    )
    _count_lost_samples(sideband_records, recording)
    if reader.missing_chain_count:
        recording.notices.append(describe_missing_chains(reader.missing_chain_count))
    return recording


def read_perf_data(
    name: str, file: BinaryIO, load_timestamps: list[int], partitioner: Partitioner | None = None
) -> Recording | None:
    """Read `file`, or return None if its layout needs perf. Samples are not summed across `load_timestamps`."""
    try:
        return _parse_file(name, file, load_timestamps, partitioner)
    except (struct.error, ValueError, LookupError, OverflowError) as error:
        raise BadInput(f"{name}: this perf.data file is damaged or truncated") from error
