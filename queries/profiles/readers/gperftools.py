"""The CPU profiles of gperftools (its docs/cpuprofile-fileformat): records of machine words, then a memory map."""

import os
import struct
from bisect import bisect_right
from collections import Counter
from functools import cache, partial
from operator import attrgetter
from typing import BinaryIO

from cidx.core.errors import BadInput
from cidx.queries.profiles.metadata import PprofMetadata, ValueType
from cidx.queries.profiles.readers.events import MmapEvent, PerfFrame, Recording, Samples
from cidx.queries.runtime.proc_maps import parse_map_entry

_EVENT = "cpu"  # pprof's name for it
_HEADER_WORD_COUNT, _PERIOD_INDEX = 5, 3
_TRAILER = (0,)
_BUILD_PREFIX, _BUILD_VARIABLE = "build=", "$build"
_START = attrgetter("start")


class _WordReader:
    def __init__(self, name: str, file: BinaryIO, word_format: str) -> None:
        self._name, self._file, self._word_format = name, file, word_format
        self._remaining_size = os.fstat(file.fileno()).st_size

    def read_words(self, word_count: int) -> tuple[int, ...]:
        size = word_count * struct.calcsize(self._word_format)
        self._remaining_size -= size
        if self._remaining_size < 0:
            raise BadInput(
                f"{self._name}: this gperftools profile is truncated; the program must call exit or ProfilerStop"
            )
        order, code = self._word_format[0], self._word_format[1]
        return struct.unpack(f"{order}{word_count}{code}", self._file.read(size))


def _read_mappings(file: BinaryIO) -> list[MmapEvent]:
    mappings, build_path = [], _BUILD_VARIABLE
    for encoded_line in file:
        line = encoded_line.decode("utf-8", "backslashreplace").strip()
        if line.startswith(_BUILD_PREFIX):
            build_path = line.removeprefix(_BUILD_PREFIX)
        elif (entry := parse_map_entry(line)) and entry.is_executable and entry.path:
            path = entry.path.replace(_BUILD_VARIABLE, build_path)
            mappings.append(MmapEvent(0, entry.start, entry.end - entry.start, entry.file_offset, path, None))
    return mappings


def _make_frame(mappings: list[MmapEvent], address: int) -> PerfFrame:
    """Return the frame at `address`, with the one of the sorted `mappings` that contains it."""
    index = bisect_right(mappings, address, key=_START) - 1
    if index < 0 or address - mappings[index].start >= mappings[index].size:
        return PerfFrame(address)
    return PerfFrame(address, path=mappings[index].path, mapping=mappings[index])


def read_gperftools(name: str, file: BinaryIO, word_format: str) -> Recording:
    """Read `file`, whose words have the `struct` format `word_format`."""
    reader = _WordReader(name, file, word_format)
    period_nanoseconds = 1000 * reader.read_words(_HEADER_WORD_COUNT)[_PERIOD_INDEX]
    counts: Counter[tuple[int, ...]] = Counter()
    while True:
        sample_count, depth = reader.read_words(2)
        frames = reader.read_words(depth)
        if not sample_count and frames == _TRAILER:
            break
        # Some unwinders repeat the interrupted address, which the signal handler has already stored.
        counts[frames[1:] if frames[:1] == frames[1:2] else frames] += sample_count
    mappings = sorted(_read_mappings(file), key=_START)
    make_frame = cache(partial(_make_frame, mappings))
    recording = Recording()
    recording.entries = [
        Samples(_EVENT, None, None, tuple(map(make_frame, frames)), count, count * period_nanoseconds)
        for frames, count in (+counts).items()
    ]
    time_type = ValueType(_EVENT, "nanoseconds")
    recording.pprof_metadata = PprofMetadata(
        {_EVENT: (ValueType("samples", "count"), time_type)}, _EVENT, {}, time_type, period_nanoseconds
    )
    return recording
