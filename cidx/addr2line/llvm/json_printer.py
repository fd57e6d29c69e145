"""The JSON output style. Replies are assembled from encoded parts, with the keys in LLVM's alphabetical order."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from json.encoder import encode_basestring

from cidx.addr2line.llvm.arguments import Options
from cidx.addr2line.llvm.modules import CodeResult, DataResult, Module
from cidx.addr2line.llvm.printer import MAX_CACHED_FRAMES, Printer
from cidx.addr2line.llvm.requests import Request
from cidx.addr2line.symbolizer import FunctionStart
from cidx.queries.base.records import Frame

_FRAME = (
    b'{"Column":%d,"Discriminator":%d,"FileName":%b,"FunctionName":%b,"Line":%d,%b'
    b'"StartAddress":"%b","StartFileName":%b,"StartLine":%d}'
)
_UNKNOWN_STARTS = (FunctionStart(),)
_FrameKey = tuple[Frame, FunctionStart, int]  # the last is the discriminator


@cache
def _encode_string(text: str | None) -> bytes:
    """A byte that is not UTF-8 is a surrogate in `text`, and cannot be written in JSON."""
    return re.sub("[\ud800-\udfff]", "\ufffd", encode_basestring(text or "")).encode()


class JsonPrinter(Printer):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._is_pretty = "pretty-print" in options.switches
        self._frame_texts = defaultdict[Module | None, dict[_FrameKey, bytes]](dict)

    def _finish_line(self, text: bytes) -> bytes:
        if self._is_pretty:
            text = json.dumps(json.loads(text), ensure_ascii=False, indent=2).encode()
        return text + b"\n"

    def _format_reply(self, request: Request, key: bytes, value: bytes) -> bytes:
        members = [b'"ModuleName":' + _encode_string(request.module.text), b'"%b":%b' % (key, value)]
        if request.symbol:
            members.append(b'"SymName":' + _encode_string(request.symbol))
        elif request.address is not None:
            members.append(b'"Address":"0x%x"' % request.address)
        return self._finish_line(b"{%b}" % b",".join(sorted(members)))

    def _encode_frame(
        self, module: Module | None, frame: Frame, start: FunctionStart, discriminator: int
    ) -> bytes:
        file = module.format_file(frame.file) if module else None
        source = self._format_source(file, frame.line).decode(errors="replace")
        return _FRAME % (
            frame.column or 0,
            discriminator,
            _encode_string(file),
            _encode_string(module.format_function(frame.function) if module else None),
            frame.line or 0,
            b'"Source":%b,' % _encode_string(source) if source else b"",
            b"" if start.address is None else b"0x%x" % start.address,
            _encode_string(module.format_file(start.file) if module else None),
            start.line or 0,
        )

    def format_frames(self, module: Module | None, result: CodeResult) -> list[bytes]:
        cached_texts, texts = self._frame_texts[module], []
        chain, discriminator, starts = result
        for frame, start in zip(chain, starts or _UNKNOWN_STARTS, strict=True):
            key = frame, start, discriminator
            text = cached_texts.get(key)
            if text is None:
                if len(cached_texts) > MAX_CACHED_FRAMES:
                    cached_texts.clear()
                text = cached_texts[key] = self._encode_frame(module, *key)
            texts.append(text)
            discriminator = 0
        return texts

    def format_code(self, request: Request, frame_texts: list[bytes]) -> bytes:
        return self._format_reply(
            request, b"Loc" if request.symbol else b"Symbol", b"[%b]" % b",".join(frame_texts)
        )

    def format_data(self, request: Request, result: DataResult) -> bytes:
        fields = _encode_string(result.name), result.size, result.address
        return self._format_reply(request, b"Data", b'{"Name":%b,"Size":"0x%x","Start":"0x%x"}' % fields)

    def format_locals(self, request: Request) -> bytes:
        return self._format_reply(request, b"Frame", b"[]")

    def format_error(self, request: Request, message: str) -> bytes:
        return self._format_reply(request, b"Error", b'{"Message":%b}' % _encode_string(message))

    def join_replies(self, replies: Iterable[bytes]) -> bytes:
        return self._finish_line(b"[%b]" % b",".join(reply.rstrip() for reply in replies))
