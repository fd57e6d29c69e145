"""pprof's profile.proto. Each sample type, with the count that precedes it, is one event."""

import gzip
import re
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError

from cidx.core.errors import BadInput
from cidx.queries.base.records import Frame
from cidx.queries.profiles.metadata import (
    PprofMapping,
    PprofMetadata,
    RecordedLocation,
    SampleLabel,
    ValueType,
)
from cidx.queries.profiles.readers.events import KERNEL_PID, MmapEvent, PerfFrame, Recording, Samples
from cidx.queries.profiles.readers.pprof_messages import COMM_LABEL, PID_LABEL, ProfileMessage

_MAX_SIZE = 512 << 20  # after decompression

_COUNT_UNIT = "count"
_HEX_DIGITS = re.compile(r"(?:[0-9a-fA-F]{2})+")
_NO_FILE = MmapEvent(0, 0, 0, 0, "", None)


def _pair_columns(value_types: list[ValueType]) -> list[range]:
    """Return the columns of each event: a count and the weight that it belongs to, or one value."""
    events, column = [], 0
    while column < len(value_types):
        count, *weights = value_types[column : column + 2]
        is_pair = any(
            count.unit == _COUNT_UNIT
            and (weight.unit != _COUNT_UNIT or count.name.endswith(("sample", "samples")))
            for weight in weights
        )
        events.append(range(column, column + 1 + is_pair))
        column = events[-1].stop
    return events


class _PprofReader:
    """Reads `message`. A reference to a missing string, location or function raises LookupError."""

    def __init__(self, name: str, message: Any) -> None:
        self._name, self._message = name, message
        # A dictionary, unlike a list, rejects a negative index.
        self._strings = dict(
            enumerate(text.decode("utf-8", "backslashreplace") for text in message.string_table)
        )
        self._value_types = list(map(self._read_value_type, message.sample_type))
        self._events = {
            self._value_types[columns[-1]].name: columns for columns in _pair_columns(self._value_types)
        }
        self._mappings = {mapping.id: self._read_mapping(mapping) for mapping in message.mapping}
        self._functions = {
            function.id: (
                self._strings[function.name] or self._strings[function.system_name] or None,
                self._strings[function.filename] or None,
            )
            for function in message.function
        }
        self._recorded_locations: dict[tuple[str | None, int | None, str | None], RecordedLocation] = {}
        self._frames = {location.id: self._read_location(location) for location in message.location}

    def _read_value_type(self, value_type: Any) -> ValueType:
        return ValueType(self._strings[value_type.type], self._strings[value_type.unit])

    def _read_mapping(self, mapping: Any) -> tuple[PprofMapping, MmapEvent | None]:
        start, limit, offset = mapping.memory_start, mapping.memory_limit, mapping.file_offset
        path, recorded_id = self._strings[mapping.filename], self._strings[mapping.build_id]
        build_id = recorded_id.lower() if _HEX_DIGITS.fullmatch(recorded_id) else None
        pid = KERNEL_PID if start >> 63 else 0
        mmap_event = MmapEvent(pid, start, max(limit - start, 0), offset, path or f"[{build_id}]", build_id)
        return PprofMapping(path, recorded_id, start, limit, offset), mmap_event if path or build_id else None

    def _read_location(self, location: Any) -> PerfFrame:
        mapping, mmap_event = self._mappings.get(location.mapping_id, (None, None))
        lines = tuple(
            Frame(*self._functions[line.function_id], line.line or None, line.column or None)
            for line in location.line
        )
        path, symbol = mmap_event.path if mmap_event else None, lines[-1].function if lines else None
        key = path, location.address, symbol
        recorded = self._recorded_locations.setdefault(key, RecordedLocation(mapping, lines))
        if recorded.frames != lines and symbol:  # locations without an address are merged by function
            self._recorded_locations[key] = recorded._replace(
                frames=(lines[-1]._replace(line=None, column=None),)
            )
        if not location.address:
            mmap_event = mmap_event or _NO_FILE
        return PerfFrame(location.address, path=path, symbol=symbol, mapping=mmap_event)

    def _read_labels(self, sample: Any) -> tuple[int | None, str | None, tuple[SampleLabel, ...]]:
        """Return the pid, the thread name and the other labels of `sample`."""
        pid, comm, labels = None, None, []
        for label in sample.label:
            key = self._strings[label.key]
            if key == PID_LABEL and not label.str:
                pid = label.num
            elif key == COMM_LABEL and label.str:
                comm = self._strings[label.str]
            else:
                value = self._strings[label.str] if label.str else label.num
                labels.append(SampleLabel(key, value, self._strings[label.num_unit]))
        return pid, comm, tuple(labels)

    def iter_samples(self) -> Iterator[Samples]:
        for sample in self._message.sample:
            values = list(sample.value)
            if len(values) != len(self._value_types):
                raise IndexError(f"a sample has {len(values)} values")
            if min(values, default=0) < 0:
                raise BadInput(
                    f"{self._name}: it has negative values, as a difference of two profiles does;"
                    " give the two profiles, one as --baseline"
                )
            frames = tuple([self._frames[location_id] for location_id in sample.location_id])
            pid, comm, labels = self._read_labels(sample)
            for event, columns in self._events.items():
                count, weight = values[columns[0]], values[columns[-1]]
                if count or weight:
                    is_counted = self._value_types[columns[0]].unit == _COUNT_UNIT
                    yield Samples(event, pid, None, frames, count if is_counted else 1, weight, comm, labels)

    def read_metadata(self) -> PprofMetadata:
        message = self._message
        return PprofMetadata(
            {
                event: tuple(self._value_types[column] for column in columns)
                for event, columns in self._events.items()
            },
            self._strings[message.default_sample_type] or self._value_types[-1].name,
            self._recorded_locations,
            self._read_value_type(message.period_type),
            message.period,
            message.time_nanos,
            message.duration_nanos,
            tuple(self._strings[comment] for comment in message.comment),
            self._strings[message.drop_frames],
            self._strings[message.keep_frames],
        )


def read_pprof(name: str, file: BinaryIO, *, is_compressed: bool) -> Recording:
    recording = Recording()
    try:
        data = (gzip.GzipFile(fileobj=file) if is_compressed else file).read(_MAX_SIZE + 1)
        if len(data) > _MAX_SIZE:
            raise BadInput(f"{name}: a pprof profile may have at most {_MAX_SIZE >> 20} MiB, uncompressed")
        reader = _PprofReader(name, ProfileMessage.FromString(data))
        recording.pprof_metadata = reader.read_metadata()
        recording.entries = list(reader.iter_samples())
    except (DecodeError, LookupError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        advice = "; if it is another kind of profile, decompress it first" if is_compressed else ""
        raise BadInput(f"{name}: not a pprof profile, or a damaged or truncated one{advice}") from error
    return recording
