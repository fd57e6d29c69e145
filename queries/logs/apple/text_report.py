"""The text form of a crash report: stacks under headings, and then "Binary Images"."""

import re

from cidx.queries.logs.apple.stacks import ReportedFrame, Stack, Trace, make_trace, parse_uuid
from cidx.queries.logs.formats.model import HEX
from cidx.queries.logs.frames import StackFrame
from cidx.queries.logs.module_list import ListedModule, ModuleList
from cidx.queries.runtime.pointer_authentication import ADDRESS_WIDTHS, strip_authentication_code

_MAX_HELD_FRAMES = 100_000
_MAX_LINE_LENGTH = 20_000
_UNKNOWN_IMAGE = "???"
_HEADING = re.compile(
    r"(?P<thread>Thread \d+(?: Crashed)?:(?::|$))|Last Exception Backtrace:|Application Specific Backtrace"
)
# 4   Shop    0x0000000100052d10 0x10004c000 + 27920,  2   Shop    0x100052d10 main + 36 (main.c:7)
_FRAME = re.compile(
    rf"\d{{1,9}}\s++(?P<image>\S.{{0,254}}?)\s++(?P<text>0x(?P<address>{HEX}))"
    r"(?:\s++(?P<symbol>.+?) \+ (?P<offset>\d{1,19})\b|(?!\S))"
)
# The backtrace of an exception that has not been symbolicated: (0x1883aa59c 0x198af40e4)
_ADDRESS_LIST = re.compile(rf"\((?:0x{HEX} ?)+\)")
# 0x10004c000 - 0x100053fff Shop arm64  <39fea836ca8a3221807e302a2ac4491a> /private/var/Shop.app/Shop
_IMAGE = re.compile(
    rf"0x(?P<start>{HEX}) -\s++0x(?P<last>{HEX})\s(?:[^<]*+<(?P<uuid>[0-9a-fA-F-]{{32,36}})>\s*+(?P<path>.*))?"
)


def _parse_frame(line_number: int, match: re.Match[str]) -> ReportedFrame:
    """Return the frame of `match`, located as far as is possible without the list of images."""
    image, symbol, address = match["image"], match["symbol"] or "", int(match["address"], 16)
    frame = StackFrame(match["text"], "return", "mapping", image, runtime_address=address)
    if not symbol:
        return ReportedFrame(line_number, frame._replace(base="process"), "", None)
    frame = frame._replace(offset=int(match["offset"]))
    if symbol == image or symbol.startswith("0x"):
        return ReportedFrame(line_number, frame, "", None)
    return ReportedFrame(line_number, frame._replace(base="symbol", symbol=symbol), symbol, frame.offset)


class TextReportReader:
    """Holds the frames of a report until its images have been read, and then appends its stacks to `traces`."""

    def __init__(self, traces: list[Trace]) -> None:
        self._traces = traces
        self._stacks: list[Stack] = []
        self._open_stack: Stack | None = None  # the stack that the next line may continue
        self._frame_count = 0
        self._images: ModuleList | None = None  # set from the heading of the list
        self._is_arm64 = False

    def read_message(self, line_number: int, message: str) -> bool:
        """Return whether `message`, a line that is not blank, is a frame or an image of a report."""
        message = message[:_MAX_LINE_LENGTH].lstrip()
        if self._images and self._read_image(self._images, message):
            return True
        if self._open_stack and self._read_frames(self._open_stack, line_number, message):
            return True
        self._open_stack = None
        if self._images or self._frame_count > _MAX_HELD_FRAMES or message.startswith("Incident Identifier:"):
            self.finish_report()
        if heading := _HEADING.match(message):
            self._open_stack = Stack([], bool(heading["thread"]))
        elif message.startswith("Binary Images:"):
            self._images = ModuleList()
        elif message.startswith("Code Type:"):
            self.finish_report()
            self._is_arm64 = "ARM-64" in message
        return False

    def _read_frames(self, stack: Stack, line_number: int, message: str) -> bool:
        if match := _FRAME.match(message):
            # An inlined call repeats the address of the next frame, whose answer includes it.
            frames = [] if message.endswith("[inlined]") else [_parse_frame(line_number, match)]
        elif _ADDRESS_LIST.fullmatch(message):
            frames = [
                ReportedFrame(
                    line_number,
                    StackFrame(text, "return", "process", runtime_address=int(text, 16)),
                    "",
                    None,
                )
                for text in re.findall(f"0x{HEX}", message)
            ]
        else:
            return False
        if frames and not stack.frames:
            self._stacks.append(stack)
        stack.frames.extend(frames)
        self._frame_count += len(frames)
        return True

    def _read_image(self, images: ModuleList, message: str) -> bool:
        match = _IMAGE.match(message)
        if match and (build_id := parse_uuid(match["uuid"] or "")):
            start, end = int(match["start"], 16), int(match["last"], 16) + 1
            images.add_module(ListedModule(match["path"] or _UNKNOWN_IMAGE, start, end, build_id=build_id))
        return match is not None

    def _add_image(self, frame: StackFrame) -> StackFrame:
        """Return `frame` with the path, UUID and offset that the list of images gives it."""
        for width in ADDRESS_WIDTHS if self._images else ():
            address = strip_authentication_code(frame.runtime_address or 0, width)
            if self._images and self._images.find_module(address):
                return self._images.complete_frame(
                    frame._replace(base="process", symbol="", runtime_address=address)
                )
        if frame.base == "process" and self._images:  # in no image, so no load address may be inferred for it
            return frame._replace(base="mapping", module=_UNKNOWN_IMAGE)
        return frame

    def finish_report(self) -> None:
        for stack in self._stacks:
            frames = [reported._replace(frame=self._add_image(reported.frame)) for reported in stack.frames]
            self._traces.append(make_trace(stack._replace(frames=frames), self._is_arm64))
        self._stacks, self._open_stack, self._frame_count, self._images = [], None, 0, None
