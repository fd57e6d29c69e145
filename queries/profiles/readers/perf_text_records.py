"""Splitting the output of `perf script` into records, and summing those that differ only in time and period."""

from collections.abc import Iterable, Iterator
from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import BoxedColumn, count_at_most

_ADDRESS_WIDTH: Final = 16
_MIN_DECIMALS: Final = 6
_MAX_DECIMALS: Final = 9
_MAX_SECONDS_DIGITS: Final = 10
_MAX_PERIOD_DIGITS: Final = 18
_MAX_CACHED_TEXTS: Final = 1 << 18
_SPACE: Final = 32
_TAB: Final = 9
_ZERO: Final = 48
_LOWER_A: Final = 97


@final
class RecordBody:
    """The `text` of a record after its time and period. Many groups share one, so `parsed` can cache its meaning."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parsed: Any = None
        self.group_index: i64 = -1  # of its latest group, among those that were open then


@final
class RecordGroup:
    """Identical records, without their time and period. `line` is the line number of the first record.

    `task_fields` is the text before the time, if there is one.
    """

    def __init__(self, task_fields: str, body: RecordBody, line: i64, time: i64) -> None:
        self.task_fields = task_fields
        self.body = body
        self.line = line
        self.time = time
        self.count: i64 = 0
        self.period = 0


def _is_digit(line: str, index: i64) -> bool:
    return 0 <= index < len(line) and _ZERO <= ord(line[index]) <= _ZERO + 9


def _is_blank(line: str, index: i64) -> bool:
    return index < len(line) and ord(line[index]) <= _SPACE


def _is_hex_digit(line: str, index: i64) -> bool:
    code: i64 = ord(line[index])
    return _ZERO <= code <= _ZERO + 9 or _LOWER_A <= code <= _LOWER_A + 5


def find_address_start(line: str) -> int | None:
    """Return the start of the last address column in `line`. If there are two, the first is a data address.

    An address is right-aligned in 16 columns after a space, which distinguishes it from the numbers before it.
    """
    end: i64 = len(line)
    while end > _ADDRESS_WIDTH:
        if (end == len(line) or _is_blank(line, end)) and _is_hex_digit(line, end - 1):
            start = end - _ADDRESS_WIDTH
            index = end - 1
            while index >= start and _is_hex_digit(line, index):
                index -= 1
            while index >= start - 1 and ord(line[index]) == _SPACE:
                index -= 1
            if index < start - 1:
                return start
        end -= 1
    return None


def _parse_decimal(line: str, start: i64, end: i64) -> i64:
    value: i64 = 0
    for index in range(start, end):
        value = value * 10 + ord(line[index]) - _ZERO
    return value


def _parse_nanoseconds(line: str, start: i64, end: i64) -> i64:
    """Return the decimals of a second from `start` to `end` in nanoseconds, or -1 if they are not all digits."""
    value: i64 = 0
    for index in range(start, start + _MAX_DECIMALS):
        digit: i64 = ord(line[index]) - _ZERO if index < end else 0
        if not 0 <= digit <= 9:
            return -1
        value = value * 10 + digit
    return value


@final
class _RecordHeader:
    """The first line of a record, without its time and period."""

    def __init__(self, line: str, previous: "_RecordHeader | None") -> None:
        self.task_fields = ""
        self.text = line
        self.time: i64 = -1
        self.period: i64 = -1
        self.seconds: i64 = 0
        self.through_point = ""  # the line up to the decimals of its time
        self.colon: i64 = 0  # after the time
        self.through_event = ""  # from that colon to the blank after the event, if there is a period
        self.text_start: i64 = 0
        if previous is None or not self._parse_like(line, previous):
            colon: i64 = line.find(":")
            while colon >= 0 and not self._parse_time(line, colon):
                colon = line.find(":", colon + 1)

    def _parse_like(self, line: str, previous: "_RecordHeader") -> bool:
        """Parse `line` if it has the task and the whole seconds of `previous`, as most lines do."""
        colon = previous.colon
        if previous.time < 0 or colon >= len(line) or not line.startswith(previous.through_point):
            return False
        fraction = _parse_nanoseconds(line, len(previous.through_point), colon)
        if fraction < 0 or ord(line[colon]) != ord(":"):
            return False
        self.task_fields, self.through_point = previous.task_fields, previous.through_point
        self.seconds, self.colon = previous.seconds, colon
        self.time = self.seconds * 1_000_000_000 + fraction
        through_event = previous.through_event
        if previous.period >= 0 and line[colon : colon + len(through_event)] == through_event:
            self.period, self.through_event, self.text_start = (
                previous.period,
                through_event,
                previous.text_start,
            )
        else:
            self.text_start = self._parse_period(line, colon + 1)
        self.text = line[self.text_start :]
        return True

    def _parse_time(self, line: str, colon: i64) -> bool:
        point = colon - 1
        while _is_digit(line, point):
            point -= 1
        decimals = colon - point - 1
        if point < 1 or ord(line[point]) != ord(".") or not _MIN_DECIMALS <= decimals <= _MAX_DECIMALS:
            return False
        start = point
        while _is_digit(line, start - 1):
            start -= 1
        if not 0 < point - start <= _MAX_SECONDS_DIGITS:
            return False
        self.task_fields, self.through_point = line[:start], line[: point + 1]
        self.seconds, self.colon = _parse_decimal(line, start, point), colon
        self.time = self.seconds * 1_000_000_000 + _parse_nanoseconds(line, point + 1, colon)
        self.text_start = self._parse_period(line, colon + 1)
        self.text = line[self.text_start :]
        return True

    def _parse_period(self, line: str, after_time: i64) -> i64:
        """Parse the period at `after_time`, if there is one, and return the index after it.

        A number is certainly a period only if an event name follows it; otherwise it may be the address.
        """
        start = after_time
        while _is_blank(line, start):
            start += 1
        end = start
        while _is_digit(line, end):
            end += 1
        word_index = end
        while _is_blank(line, word_index):
            word_index += 1
        if word_index == end or not 0 < end - start <= _MAX_PERIOD_DIGITS:
            return after_time
        while word_index < len(line) and not _is_blank(line, word_index):
            word_index += 1
        if ord(line[word_index - 1]) != ord(":"):
            return after_time
        self.period = _parse_decimal(line, start, end)
        self.through_event = line[after_time - 1 : word_index + 1]
        return end


@final
class _Aggregator:
    def __init__(self, timestamps: vec[i64]) -> None:
        self.timestamps = timestamps
        self.span: i64 = 0
        self.open_groups: list[RecordGroup] = []
        self.bodies: dict[str, RecordBody] = {}
        self.displaced_groups: dict[tuple[str, RecordBody], i64] = {}  # open, but not their body's latest
        self.finished_groups: list[RecordGroup] = []
        self.header: _RecordHeader | None = None
        self.continuation_lines: list[str] = []
        self.line_number: i64 = 0
        self.first_line: i64 = 0

    def flush(self) -> None:
        self.finished_groups.extend(self.open_groups)
        self.open_groups, self.displaced_groups = [], {}
        if len(self.bodies) > _MAX_CACHED_TEXTS:
            self.bodies = {}

    def _get_group(self, header: _RecordHeader, text: str) -> RecordGroup:
        body = self.bodies.get(text)
        if body is None:
            body = self.bodies[text] = RecordBody(text)
        new_index: i64 = len(self.open_groups)
        index = new_index
        if 0 <= body.group_index < new_index and (latest := self.open_groups[body.group_index]).body is body:
            if latest.task_fields == header.task_fields:
                return latest
            self.displaced_groups[latest.task_fields, body] = body.group_index
            index = self.displaced_groups.get((header.task_fields, body), new_index)
        if index == new_index:
            self.open_groups.append(RecordGroup(header.task_fields, body, self.first_line, header.time))
        body.group_index = index
        return self.open_groups[index]

    def end_record(self) -> None:
        header = self.header
        if header is None:
            return
        text = header.text
        if len(self.continuation_lines) > 0:
            text += "".join(self.continuation_lines)
            self.continuation_lines.clear()
        self.header = None
        span = count_at_most(self.timestamps, header.time)
        is_process_event = header.period < 0 and "PERF_RECORD_" in header.text
        if is_process_event or span != self.span:
            self.flush()
            self.span = span
        group = self._get_group(header, text)
        group.count += 1
        if header.period >= 0:
            group.period += int(header.period)

    def start_record(self, header: _RecordHeader) -> None:
        self.end_record()
        self.header, self.first_line = header, self.line_number

    def add(self, line: str) -> None:
        self.line_number += 1
        is_timed = self.header is not None and self.header.time >= 0
        if line.isspace():
            if not is_timed:  # without times, a blank line may be all that separates two call chains
                self.end_record()
        elif ord(line[0]) == _TAB:
            if self.header is None:
                self.start_record(_RecordHeader("\n", None))
            self.continuation_lines.append(line)
        else:
            header = _RecordHeader(line, self.header)
            if (
                is_timed and header.time < 0 and _is_blank(line, 0)
            ):  # a source line, or a tab turned to spaces
                self.continuation_lines.append(line)
            else:
                self.start_record(header)


def aggregate_records(lines: Iterable[str], timestamps: BoxedColumn) -> Iterator[RecordGroup]:
    """Yield the record groups in `lines`. Samples keep their order relative to `timestamps` and PERF_RECORD lines."""
    aggregator = _Aggregator(timestamps)
    for line in lines:
        aggregator.add(line)
        if len(aggregator.finished_groups) > 0:
            yield from aggregator.finished_groups
            aggregator.finished_groups.clear()
    aggregator.end_record()
    aggregator.flush()
    yield from aggregator.finished_groups
