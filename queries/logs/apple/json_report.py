"""The JSON form of a crash report, a .ips file: one line of metadata, and then an object with the stacks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cidx.core.addresses import ADDRESS_MASK
from cidx.queries.logs.apple.stacks import ReportedFrame, Stack, Trace, make_trace, parse_uuid
from cidx.queries.logs.frames import StackFrame

_MAX_REPORT_SIZE = 64 << 20
_TYPE_KEY, _IMAGES_KEY = '"bug_type"', '"usedImages"'
_CRASH_TYPE = re.compile(r'"bug_type"\s*:\s*"309"')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_INVALID_REPORT_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def _read_frame(line_number: int, label: str, fields: dict[str, Any], images: list[Any]) -> ReportedFrame:
    image, offset = images[fields["imageIndex"]], fields["imageOffset"] & ADDRESS_MASK
    path = (image.get("path") or image.get("name") or "???").encode(errors="backslashreplace").decode()
    frame = StackFrame(
        f"{label}: {path.rpartition('/')[2]} + {offset:#x}",
        "return",
        "mapping",
        path,
        parse_uuid(image.get("uuid", "").encode("ascii").decode()),
        offset=offset,
        runtime_address=image["base"] + offset & ADDRESS_MASK,
    )
    return ReportedFrame(line_number, frame, fields.get("symbol", ""), fields.get("symbolLocation"))


def _iter_traces(line_number: int, report: dict[str, Any]) -> Iterator[Trace]:
    stacks = [("last exception", report.get("lastExceptionBacktrace", []), False)] + [
        (f"thread {number}{' (crashed)' if thread.get('triggered') else ''}", thread.get("frames", []), True)
        for number, thread in enumerate(report["threads"])
    ]
    for name, entries, is_thread in stacks:
        frames = [
            _read_frame(line_number, f"{name}, frame {number}", fields, report["usedImages"])
            for number, fields in enumerate(entries)
            if not fields.get("inline")  # it repeats the address of the next frame, whose answer includes it
        ]
        yield make_trace(Stack(frames, is_thread), report.get("cpuType") == "ARM-64")


class JsonReportReader:
    """Collects each JSON object that may be a report, and appends its stacks to `traces`, on its last line."""

    def __init__(self, traces: list[Trace], notices: list[str]) -> None:
        self._traces, self._notices = traces, notices
        self._lines: list[str] = []
        self._depth = self._size = self._line_number = 0
        self._is_report = False  # known of the object in `_lines`, or by its metadata of the next one

    def read_line(self, line_number: int, line: str) -> bool:
        """Return whether `line` is known to be a part of a report."""
        line = line.strip().lstrip("\ufeff")
        is_whole_object = line.startswith("{") and (_TYPE_KEY in line or _IMAGES_KEY in line)
        if is_whole_object or self._size > _MAX_REPORT_SIZE:
            self.finish_report()
        if not (self._lines or is_whole_object or line == "{"):
            self._is_report &= not line
            return False
        self._is_report |= _IMAGES_KEY in line or bool(_CRASH_TYPE.search(line))
        is_report, syntax = self._is_report, _STRING.sub("", line)
        self._lines.append(line)
        self._depth += syntax.count("{") - syntax.count("}")
        self._size, self._line_number = self._size + len(line) + 1, line_number
        if self._depth <= 0:
            is_metadata = len(self._lines) == 1 and _IMAGES_KEY not in line
            self._is_report &= not is_metadata
            self.finish_report()
            self._is_report = is_report and is_metadata
        return is_report

    def finish_report(self) -> None:
        if self._is_report and self._lines:
            try:
                self._traces += list(_iter_traces(self._line_number, json.loads("".join(self._lines))))
            except _INVALID_REPORT_ERRORS:
                self._notices.append(
                    f"the crash report that ends on line {self._line_number} was left out:"
                    " it is truncated, or its threads or usedImages are invalid"
                )
        self._lines, self._depth, self._size, self._is_report = [], 0, 0, False
