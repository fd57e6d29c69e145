"""Symbolizing a log incrementally, using the memory maps and module lists that it contains."""

import os
from collections import deque
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import Location, Miss
from cidx.queries.base.selection import Selector, select_objects
from cidx.queries.base.session import Session, SessionPool
from cidx.queries.logs.apple.json_report import JsonReportReader
from cidx.queries.logs.apple.stacks import Trace
from cidx.queries.logs.apple.text_report import TextReportReader
from cidx.queries.logs.frame_resolver import NO_MAP
from cidx.queries.logs.frames import StackFrame, TraceFrame
from cidx.queries.logs.kernel_addresses import complete_kernel_frames
from cidx.queries.logs.load_inference import LoadAddressInference
from cidx.queries.logs.messages import iter_messages
from cidx.queries.logs.modules import ModuleFinder
from cidx.queries.logs.outcomes import resolve_frames
from cidx.queries.logs.parser import FrameParser
from cidx.queries.runtime.address_space import OUTSIDE_MAPPINGS
from cidx.queries.runtime.object_matching import Selection
from cidx.queries.runtime.pointer_authentication import ADDRESS_WIDTHS, strip_authentication_code
from cidx.queries.runtime.proc_maps import MapEntry, MapReader, parse_map_entry
from cidx.queries.runtime.process_map import ProcessMap
from cidx.store.connection import escape_non_utf8

_MAX_PENDING_FRAMES = 10_000
_MAX_CONTEXT_FRAMES = 64


class LogFrame(NamedTuple):
    """A frame of a log. Its location's query is the frame as written."""

    line_number: int  # from 1
    location: Location | Miss
    is_reliable: bool = True  # False where the kernel marks it with ?


class Symbolizer:
    """Symbolizes a log. Pass its lines to `feed` in order, in batches of any size, and then call `finish`."""

    def __init__(self, index: SessionPool, selector: Selector, space: ProcessMap | None) -> None:
        self._index = index
        with index.acquire_session() as session:
            self._selection = Selection(set(select_objects(session, selector)), any(selector))
        self._reads_maps = space is None
        self._empty_space = ProcessMap(index, selector)
        self._space = space or self._empty_space.copy()
        self._map_reader: MapReader | None = None  # set while reading the lines of a map
        self._has_new_mappings = False
        self._paths: dict[str, str] = {}
        self._parser = FrameParser()
        self._modules = self._parser.state.modules
        self._inference = LoadAddressInference(self._selection)
        self._report_traces: list[Trace] = []  # of complete Apple crash reports, not yet in `_parsed`
        self._report_notices: list[str] = []
        self._json_reports = JsonReportReader(self._report_traces, self._report_notices)
        self._text_reports = TextReportReader(self._report_traces)
        self._line_number = 0
        self._parsed: list[TraceFrame] = []  # not yet located
        self._located: list[tuple[int, LogFrame]] = []  # not yet returned, with their frame ids
        # Resolved frames, which are evidence for the rest of their trace.
        self._context: list[TraceFrame] = []
        self._pending: deque[TraceFrame] = deque(maxlen=_MAX_PENDING_FRAMES)  # until a map is read
        self._open_trace_id: int | None = None  # the trace that was incomplete when frames were last located

    def feed(self, lines: Iterable[str]) -> list[LogFrame]:
        """Return the frames in `lines`, and the earlier pending frames that `lines` resolve."""
        with self._index.acquire_session() as session:
            self._read_lines(session, lines)
            self._locate_parsed(session, self._parser.get_open_trace_id())
        return self._take_located()

    def finish(self, lines: Iterable[str] = ()) -> list[LogFrame]:
        """Return the frames in `lines`, which end the log, and an answer or a miss for each pending frame."""
        with self._index.acquire_session() as session:
            self._read_lines(session, lines)
            self._json_reports.finish_report()
            self._text_reports.finish_report()
            self._take_report_traces(session)
            self._finish_process(session)
        return self._take_located()

    def _take_located(self) -> list[LogFrame]:
        located, self._located = self._located, []
        return [frame for _, frame in sorted(located, key=itemgetter(0))]

    def _read_lines(self, session: Session, lines: Iterable[str]) -> None:
        for line in lines:
            self._line_number += 1
            line = escape_non_utf8(line)
            is_json_report = self._json_reports.read_line(self._line_number, line)
            for message in () if is_json_report else iter_messages(line):
                if self._text_reports.read_message(self._line_number, message):
                    continue
                if map_entry := self._reads_maps and parse_map_entry(message):
                    self._add_map_entry(session, map_entry)
                    continue
                self._map_reader = None
                change_count = self._modules.change_count
                frames = self._parser.parse_line(self._line_number, message)
                self._has_new_mappings |= change_count != self._modules.change_count
                if self._modules is not self._parser.state.modules:
                    self._finish_process(session)
                self._parsed += [entry._replace(frame=self._complete_frame(entry.frame)) for entry in frames]
            if self._report_traces or self._report_notices:
                self._take_report_traces(session)

    def _take_report_traces(self, session: Session) -> None:
        for trace in self._report_traces:
            self._parsed += self._parser.add_trace(trace)
        for notice in self._report_notices:
            session.notify_once(notice)
        self._report_traces.clear()
        self._report_notices.clear()

    def _add_map_entry(self, session: Session, map_entry: MapEntry) -> None:
        if self._map_reader is None:  # first resolve the frames that the previous map covers
            uncovered = [entry for entry in self._parsed if not self._is_mapped(entry.frame)]
            self._parsed = [entry for entry in self._parsed if self._is_mapped(entry.frame)]
            self._locate_parsed(session, self._open_trace_id)
            self._parsed, self._map_reader = uncovered, MapReader(self._space)
        self._map_reader.add(map_entry)
        self._has_new_mappings = True
        self._paths[os.path.basename(map_entry.path)] = map_entry.path

    def _finish_process(self, session: Session) -> None:
        self._locate_parsed(session, None)
        for entry in self._pending:
            self._add_answer(entry, NO_MAP if self._reads_maps else OUTSIDE_MAPPINGS)
        self._pending.clear()
        self._context, self._modules = [], self._parser.state.modules
        if self._reads_maps:
            self._space, self._paths = self._empty_space.copy(), {}

    def _is_mapped(self, frame: StackFrame) -> bool:
        return frame.base == "process" and (frame.runtime_address or 0) in self._space

    def _complete_frame(self, frame: StackFrame) -> StackFrame:
        """Return `frame` with what the module list adds, and with a signed address cut to a width that is mapped."""
        if frame.is_signed and frame.base == "process":
            for width in ADDRESS_WIDTHS:
                address = strip_authentication_code(frame.runtime_address or 0, width)
                if address in self._space or self._modules.find_module(address):
                    frame = frame._replace(runtime_address=address)
                    break
        return frame if self._is_mapped(frame) else self._modules.complete_frame(frame)

    def _take_pending(self, open_trace_id: int | None) -> list[TraceFrame]:
        """Remove and return the pending frames that have new mappings, or whose trace has grown or ended."""
        has_trace_changed = self._open_trace_id is not None and (
            self._open_trace_id != open_trace_id or bool(self._parsed)
        )
        taken: list[TraceFrame] = []
        while has_trace_changed and self._pending and self._pending[-1].trace_id == self._open_trace_id:
            if open_trace_id == self._open_trace_id and len(taken) == _MAX_CONTEXT_FRAMES:
                break
            taken.append(self._pending.pop())
        for _ in range(len(self._pending) if self._has_new_mappings else 0):
            entry = self._pending.popleft()
            frame = self._complete_frame(entry.frame)
            (taken if frame.base != "process" or self._is_mapped(frame) else self._pending).append(entry)
        self._has_new_mappings, self._open_trace_id = False, open_trace_id
        return taken

    def _locate_parsed(self, session: Session, open_trace_id: int | None) -> None:
        """Locate the parsed frames. The trace `open_trace_id` may have more, so its doubtful inferences wait."""
        entries = sorted(self._take_pending(open_trace_id) + self._parsed, key=itemgetter(0))
        self._parsed = []
        if not entries:
            return
        trace_ids = {entry.trace_id for entry in entries}
        by_id = {entry.frame_id: entry for entry in self._context + entries if entry.trace_id in trace_ids}
        frames = [by_id[frame_id] for frame_id in sorted(by_id)]
        self._context = frames[-_MAX_CONTEXT_FRAMES:]
        frames = [entry._replace(frame=self._complete_frame(entry.frame)) for entry in frames]
        frames = complete_kernel_frames(session, self._selection.ids, self._parser.state, frames)
        frames = self._inference.relocate_frames(session, self._space, frames, open_trace_id)
        finder = ModuleFinder(session, self._selection, self._space, self._paths)
        outcomes = resolve_frames(session, self._selection, self._space, finder, frames)
        for entry in entries:
            answer = outcomes[entry.frame_id].answer
            if not (isinstance(answer, Failure) and answer.reason is Reason.NO_MEMORY_MAP):
                self._add_answer(entry, answer)
            elif self._reads_maps or entry.trace_id == open_trace_id:
                self._pending.append(entry)
            else:
                self._add_answer(entry, OUTSIDE_MAPPINGS)

    def _add_answer(self, entry: TraceFrame, answer: Location | Failure) -> None:
        frame = entry.frame
        if isinstance(answer, Location):
            hit = answer._replace(query=frame.text, runtime_address=frame.runtime_address)
            self._located.append((entry.frame_id, LogFrame(entry.line_number, hit, frame.pc != "stale")))
        elif not (frame.is_tentative and answer.reason is Reason.NOT_INDEXED):
            miss = Miss.from_failure(frame.text, answer)
            self._located.append((entry.frame_id, LogFrame(entry.line_number, miss)))
