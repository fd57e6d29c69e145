"""Parsing the output of `perf script`, with any selection of fields.

The field order is fixed: comm, pid/tid, [cpu], misc, time, period, event, event fields, address, symbol, file.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple, final

from cidx.core.columns import make_int_column, new_record
from cidx.core.errors import BadInput
from cidx.queries.profiles.readers.events import (
    CLOCK_MONOTONIC,
    FIRST_CONTEXT_MARK,
    ExecEvent,
    ForkEvent,
    MmapEvent,
    PerfFrame,
    ProcessEvent,
    Recording,
    Samples,
    describe_lost_samples,
)
from cidx.queries.profiles.readers.perf_deferred import COOKIE_SYMBOL, DeferredChains
from cidx.queries.profiles.readers.perf_text_records import RecordGroup, aggregate_records, find_address_start

_HEX: Final = "(?:0x)?[0-9a-f]{1,16}"
_ID: Final = r"-?\d{1,10}"
_MMAP_RECORD: Final = re.compile(
    rf"MMAP2?\s+({_ID})/{_ID}:\s+\[({_HEX})\(({_HEX})\)\s+@\s+({_HEX})(?:\s+<([0-9a-f]*)>)?[^]]*\]:\s+(\S+)\s+(.*)"
)
_FORK_RECORD: Final = re.compile(rf"FORK\(({_ID}):({_ID})\):\(({_ID}):")
_COMM_RECORD: Final = re.compile(rf"COMM( exec)?:.*:({_ID})/({_ID})$")
_LOST_RECORD: Final = re.compile(r"LOST lost (\d{1,19})")
_DEFERRED_CHAIN: Final = re.compile(r"DEFERRED CALLCHAIN \[cookie: ([0-9a-f]{1,16})\]")
_DESCRIBED_EVENT: Final = re.compile(r"# event : name = ([^,\s]+)")

_FRAME: Final = re.compile(r"\s*(?:0x)?([0-9a-f]{1,16})(?:\s+(.*))?", re.IGNORECASE)
_FILE: Final = re.compile(r"\((?<!\S\()((?:[/\[].*|[^\s()]+))\)(?:\s+(?:ilen|insn|ABI):.*)?$")
_OFFSET: Final = re.compile(r"\+0x([0-9a-f]{1,16})$")
_EVENT: Final = re.compile(r"(?<!\S)(\S*[^\s:]):(?!\S)")
_PERIOD_BEFORE_EVENT: Final = re.compile(r"(?<!\S)\d+ +(?=\S*[^\s:]:(?!\S))")
_CPU: Final = re.compile(r"\[\d{3,}\]\s*$")
_TASK: Final = re.compile(rf"(?<!\S)({_ID})(?:/{_ID})?(?:\s+\[{_ID}\])?(?:\s+[KUHGgMESp]+)?\s*$")
_PERIOD: Final = re.compile(r"(?<!\S)(\d{1,19})\s*$")
_PERIOD_WIDTH: Final = 10


class _SampleHeader(NamedTuple):
    event: str | None
    task: int | None
    period: int | None
    comm: str | None


class _SampleBody(NamedTuple):
    """A record after its time: the `fields` before the address, and its `frames`."""

    fields: str
    frames: tuple[int | PerfFrame, ...]


def _parse_frame(text: str, in_chain: bool) -> PerfFrame | None:
    match = _FRAME.fullmatch(text.rstrip())
    if not match:
        return None
    symbol, path, offset, file_offset = match[2] or "", None, None, None
    if symbol != COOKIE_SYMBOL and (file := _FILE.search(symbol)):
        symbol, path = symbol[: file.start()], file[1]
        if offset_match := _OFFSET.search(path):
            path, file_offset = path[: offset_match.start()], int(offset_match[1], 16)
    if offset_match := _OFFSET.search(symbol := symbol.rstrip()):
        symbol, offset = symbol[: offset_match.start()], int(offset_match[1], 16)
    known_symbol = None if symbol in ("", "[unknown]") else symbol
    known_path = None if path == "[unknown]" else path
    fields = int(match[1], 16), in_chain, known_path, known_symbol, offset, file_offset, None
    frame: PerfFrame = new_record(PerfFrame, fields)
    return frame


def _parse_header(task_fields: str, rest: str, has_time: bool) -> _SampleHeader:
    """Parse the fields before the address: `task_fields` precede the time, and `rest` follows it or has them all."""
    # A thread's name may contain what looks like an event, as in "tmux: server".
    before_event = None if has_time else _PERIOD_BEFORE_EVENT.search(rest)
    event = _EVENT.search(rest, before_event.end() if before_event else 0)
    numbers = rest[: event.start()] if event else rest
    period = _PERIOD.search(numbers)
    if period and not has_time:
        column = numbers[: period.end(1)]
        if len(column) - len(column[: period.start()].rstrip()) < _PERIOD_WIDTH:
            period = None
    if not has_time:
        task_fields = numbers[: period.start()] if period else numbers
    task = _TASK.search(task_fields)
    comm = (task_fields[: task.start()] if task else _CPU.sub("", task_fields)).strip()
    return _SampleHeader(
        event[1] if event else None,
        int(task[1]) if task else None,
        int(period[1]) if period else None,
        comm or None,
    )


def _iter_process_events(text: str) -> Iterator[ProcessEvent]:
    if mmap_match := _MMAP_RECORD.match(text):
        pid, start, size, offset, build_id, access, path = mmap_match.groups()
        if "x" in access or pid == "-1":
            yield MmapEvent(int(pid), int(start, 16), int(size, 16), int(offset, 16), path, build_id or None)
    elif fork_match := _FORK_RECORD.match(text):
        yield ForkEvent(*map(int, fork_match.groups()))
    elif comm_match := _COMM_RECORD.match(text):
        yield ForkEvent(int(comm_match[2]), int(comm_match[3]), int(comm_match[2]))
        if comm_match[1]:
            yield ExecEvent(int(comm_match[2]))


@final
class _Reader:
    def __init__(self, name: str, recording: Recording) -> None:
        self._name, self._recording = name, recording
        self._headers: dict[tuple[str, str, bool], _SampleHeader] = {}
        self._chain_frames: dict[str, PerfFrame | None] = {}
        self._distinct_fields: dict[str, str] = {}
        self._described_events: list[str] = []

    def _parse_comment(self, comment: str) -> None:
        """Read the event name and clock from `comment`, a line that --header prints."""
        if event := _DESCRIBED_EVENT.match(comment):
            self._described_events += [] if event[1].startswith("dummy") else [event[1]]
            self._recording.has_monotonic_clock |= bool(
                re.search(rf"\bclockid = {CLOCK_MONOTONIC}\b", comment)
            )

    def _parse_chain(self, lines: list[str]) -> list[PerfFrame]:
        chain: list[PerfFrame] = []
        for line in lines:
            frame = self._chain_frames.get(line)
            if frame is None:
                frame = self._chain_frames[line] = _parse_frame(line, True)
            if frame is not None and frame.value < FIRST_CONTEXT_MARK:
                chain.append(frame)
        return chain

    def _parse_frames(
        self, first_line: str, continuation_lines: list[str], has_time: bool
    ) -> tuple[str, list[PerfFrame]]:
        """Return the fields before the address, and the frames of the record."""
        start = find_address_start(first_line)
        # Under a frame that is indented by a tab, a line indented by spaces is its source position.
        indented = [line for line in continuation_lines if line.startswith("\t")]
        if (indented or start is None) and (chain := self._parse_chain(indented or continuation_lines)):
            return first_line[:start], chain
        if start is None and has_time:  # repeated spaces were collapsed
            event = _EVENT.search(first_line)
            start = event.end() if event else None
        frame = None if start is None else _parse_frame(first_line[start:], False)
        return (first_line[:start], [frame]) if frame else (first_line, [])

    def _parse_body(self, group: RecordGroup, lines: list[str]) -> _SampleBody:
        fields, frames = self._parse_frames(lines[0], lines[1:], group.time >= 0)
        if any([frame.path == "inlined" for frame in frames]):
            frames = _remove_inlined_frames(frames)
        body: _SampleBody = new_record(
            _SampleBody, (self._distinct_fields.setdefault(fields, fields), tuple(frames))
        )
        if group.time >= 0 and frames:
            group.body.parsed = body
        return body

    def _make_samples(self, group: RecordGroup, body: _SampleBody) -> Samples:
        has_time = group.time >= 0
        header = self._headers.get((group.task_fields, body.fields, has_time))
        if header is None:
            header = _parse_header(group.task_fields, body.fields, has_time)
            self._headers[group.task_fields, body.fields, has_time] = header
        event = header.event
        if event is None and len(self._described_events) == 1:
            event = self._described_events[0]
        time = int(group.time) if has_time else None
        period = group.period or int(group.count) * (header.period or 1)
        samples: Samples = new_record(
            Samples, (event, header.task, time, body.frames, group.count, period, header.comm, ())
        )
        return samples

    def _parse_sideband_record(self, text: str, repeat_count: int) -> Iterator[ProcessEvent]:
        if lost := _LOST_RECORD.match(text):
            self._recording.lost_samples = (self._recording.lost_samples or 0) + int(lost[1]) * repeat_count
        return _iter_process_events(text)

    def iter_entries(self, groups: Iterable[RecordGroup]) -> Iterator[ProcessEvent | Samples]:
        has_samples = has_addresses = False
        skipped_count, first_skipped_line = 0, 0
        deferred = DeferredChains()
        for group in groups:
            body: _SampleBody | None = group.body.parsed
            if body is None:
                lines = group.body.text.split("\n")
                first_line = lines[0]
                if first_line.startswith("#") and group.time < 0:
                    self._parse_comment(first_line)
                    continue
                if "PERF_RECORD_" in first_line:
                    yield from self._parse_sideband_record(
                        first_line.partition("PERF_RECORD_")[2].rstrip(), group.count
                    )
                    continue
                if "DEFERRED" in first_line and (cookie := _DEFERRED_CHAIN.search(first_line)):
                    frames = self._parse_frames(first_line[: cookie.start()], lines[1:], group.time >= 0)[1]
                    yield from deferred.complete_samples(int(cookie[1], 16), _remove_inlined_frames(frames))
                    continue
                body = self._parse_body(group, lines)
            if len(body.frames) == 0 and group.time < 0:
                skipped_count += int(group.count)
                first_skipped_line = first_skipped_line or int(group.line)
                continue
            has_samples, has_addresses = True, has_addresses or len(body.frames) > 0
            samples = self._make_samples(group, body)
            if not (_may_end_in_cookie(body.frames) and deferred.defer_samples(samples)):
                yield samples
        yield from deferred.release_samples(self._recording.notices)
        if self._recording.lost_samples:
            self._recording.notices.append(describe_lost_samples(self._recording.lost_samples, "records"))
        if has_samples and not has_addresses:
            raise BadInput(f'{self._name}: its samples have no addresses; save it with "perf script -F +ip"')
        if skipped_count and not has_samples:
            raise BadInput(
                f"{self._name}: line {first_skipped_line}: neither a sample with an address from perf script,"
                " nor an address with an optional count"
            )
        if skipped_count:
            self._recording.notices.append(
                f"lines that are not samples were skipped: {skipped_count:,}, from line {first_skipped_line}"
            )


def _may_end_in_cookie(frames: tuple[int | PerfFrame, ...]) -> bool:
    last = frames[-1] if len(frames) > 0 else 0
    return not isinstance(last, int) and last.in_chain and last.path is None


def _remove_inlined_frames(frames: list[PerfFrame]) -> list[PerfFrame]:
    """Keep one frame per address: perf repeats it for each inlined call, naming the file only on the last, if any."""
    return [
        frame._replace(path=None) if frame.path == "inlined" else frame
        for frame, outer in zip(frames, [*frames[1:], None], strict=False)
        if frame.path != "inlined" or outer is None or outer.value != frame.value
    ]


def read_perf_text(name: str, lines: Iterable[str], load_timestamps: list[int]) -> Recording:
    """Read the `lines` of perf script. Samples are not summed across `load_timestamps`."""
    recording = Recording()
    recording.is_perf_text = True
    recording.entries = _Reader(name, recording).iter_entries(
        aggregate_records(lines, make_int_column(load_timestamps))
    )
    return recording
