"""Formatting the result of `cidx backtrace`."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from cidx.cli.options import FormatName
from cidx.cli.render.printer import Printer, RecordDecorator, write_lines
from cidx.cli.render.where import WhereRow, format_source_frames, make_where_row
from cidx.cli.terminal import TextStyler, escape_unprintable
from cidx.queries.base.records import Address, Location, Miss
from cidx.queries.cores.records import Backtrace, BacktraceFrame, CoreSignal, ThreadBacktrace

_INDENT = " " * 6
# A recursion is shown once if it has at least this many further frames and cycles.
_MIN_COLLAPSED_COUNT, _MIN_COLLAPSED_CYCLES = 20, 3
_MAX_CYCLE_LENGTH = 100
_METHOD_NOTES = {"frame_pointer": "by frame pointer", "leaf": "as the caller of a leaf"}
_FrameDecorator = Callable[[BacktraceFrame], BacktraceFrame]


class _FrameColumns(NamedTuple):
    """What precedes the keys of `where` in a frame's record. Only a thread's last frame can have `stopped`."""

    thread: int
    frame: int
    unwound_by: str
    signal: str | None
    fault_address: Address | None
    signal_trampoline: bool
    stopped: str | None


def _format_signal(signal: CoreSignal) -> str:
    address = "" if signal.address is None else f" at {signal.address:#x}"
    return f"{signal.name} ({signal.code}{address})" if signal.code else signal.name


def _format_frame(frame: BacktraceFrame, style_text: TextStyler) -> list[str]:
    """Return the lines of `frame`, without its number."""
    location, module = frame.location, frame.module
    heading = style_text(hex(frame.runtime_address), "address")
    if module:
        heading += f" {escape_unprintable(os.path.basename(module.path))}+{module.offset:#x}"
    notes = [_METHOD_NOTES.get(frame.unwound_by), frame.is_signal_trampoline and "signal handler called"]
    if isinstance(location, Location):
        notes.append(bool(location.doubtful) and not notes[0] and "doubtful")
        lines = list(format_source_frames(location, style_text, _INDENT)) or [
            style_text(f"{_INDENT}(no symbol or line information)", "faint")
        ]
    elif frame.is_unresolved:
        lines = [f"{_INDENT}{style_text(location.miss, 'warning')}"]
    else:
        lines = [f"{_INDENT}{style_text(module.symbol, 'name')}"] if module and module.symbol else []
    note = "; ".join(text for text in notes if isinstance(text, str))
    return [heading + style_text(f" ({note})" if note else "", "faint"), *lines]


def _count_repeated_frames(frames: Sequence[BacktraceFrame], start: int, period: int) -> int:
    """Return how many frames from `start` on have the address of the frame `period` before them."""
    end = start
    while end < len(frames) and frames[end].runtime_address == frames[end - period].runtime_address:
        end += 1
    return end - start


def _format_thread(
    thread: ThreadBacktrace, format_frame: Callable[[BacktraceFrame], list[str]], style_text: TextStyler
) -> Iterator[str]:
    yield style_text(f"thread {thread.id}", "name") + (f", {thread.signal.name}" if thread.signal else "")
    number = 0
    last_numbers: dict[int, int] = {}  # by address
    while number < len(thread.frames):
        frame = thread.frames[number]
        period = number - last_numbers.get(frame.runtime_address, number)
        count = (
            _count_repeated_frames(thread.frames, number, period) if 0 < period <= _MAX_CYCLE_LENGTH else 0
        )
        if count >= max(_MIN_COLLAPSED_COUNT, _MIN_COLLAPSED_CYCLES * period):
            cycle = f"#{number - period}" + (f" to #{number - 1}" if period > 1 else "")
            yield style_text(f"  #{number} to #{number + count - 1} repeat {cycle}", "faint")
            number, last_numbers = number + count, {}
            continue
        heading, *lines = format_frame(frame)
        yield from (f"  #{number:<2} {heading}", *lines)
        last_numbers[frame.runtime_address] = number
        number += 1
    if thread.stopped:
        yield style_text(f"  stopped: {thread.stopped}", "warning")


def _format_text(backtrace: Backtrace, decorate: _FrameDecorator) -> Iterator[str]:
    style_text = TextStyler()
    format_frame = cache(lambda frame: _format_frame(decorate(frame), style_text))
    process = "process" if backtrace.pid is None else f"process {backtrace.pid}"
    command = f" ({escape_unprintable(backtrace.command)})" if backtrace.command else ""
    signal = style_text(_format_signal(backtrace.signal), "warning") if backtrace.signal else "no signal"
    yield f"{process}{command}: {signal}"
    for thread in backtrace.threads:
        yield ""
        yield from _format_thread(thread, format_frame, style_text)


def _describe_location(frame: BacktraceFrame, format: FormatName) -> dict[str, object]:
    """Return the values of `where` for `frame`, and for a miss what the core itself records."""
    location, module = frame.location, frame.module
    values = location._asdict() | (make_where_row(location)._asdict() if format == "csv" else {})
    values |= {"runtime_address": frame.runtime_address, "build_id": module and module.build_id}
    if isinstance(location, Miss):
        values |= {"frames": (), "object": module and module.path, "symbol": module and module.symbol}
    return values


def _make_record_type(format: FormatName) -> Any:
    where_columns = WhereRow.__annotations__ if format == "csv" else Location.__annotations__
    run_time_columns = {name: Location.__annotations__[name] for name in ("runtime_address", "doubtful")}
    columns = _FrameColumns.__annotations__ | where_columns | run_time_columns
    return NamedTuple("FrameRecord", (columns | dict.fromkeys(["build_id", "miss", "reason"], str)).items())


def print_backtrace(backtrace: Backtrace, format: FormatName, decorate_location: RecordDecorator) -> None:
    def decorate(frame: BacktraceFrame) -> BacktraceFrame:
        return frame._replace(location=decorate_location(frame.location))

    if format == "text":
        write_lines(_format_text(backtrace, decorate))
        return
    record_type = _make_record_type(format)
    printer = Printer(format, list, record_type)

    @cache
    def list_location_values(frame: BacktraceFrame) -> list[object]:
        values = _describe_location(decorate(frame), format)
        return [values.get(name) for name in record_type._fields[len(_FrameColumns._fields) :]]

    for thread in backtrace.threads:
        signal = (thread.signal.name, thread.signal.address) if thread.signal else (None, None)
        printer.print(
            [
                record_type(
                    *(thread.id, number, frame.unwound_by, *signal, frame.is_signal_trampoline),
                    thread.stopped if number == len(thread.frames) - 1 else None,
                    *list_location_values(frame),
                )
                for number, frame in enumerate(thread.frames)
            ]
        )
