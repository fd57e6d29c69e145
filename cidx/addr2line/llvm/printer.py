"""The interface of an output style, and the LLVM and GNU styles."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable

from cidx.addr2line.formatter import encode_line
from cidx.addr2line.llvm.arguments import Options
from cidx.addr2line.llvm.modules import CodeResult, DataResult, Module
from cidx.addr2line.llvm.requests import Request
from cidx.addr2line.symbolizer import FunctionStart
from cidx.queries.base.records import Frame

MAX_CACHED_FRAMES = 500_000


class Printer(ABC):
    """Each method that takes a `request` returns the reply to it."""

    def __init__(self, options: Options) -> None:
        self._options = options

    @abstractmethod
    def format_frames(self, module: Module | None, result: CodeResult) -> list[bytes]:
        """Return the text of each frame, for `format_code`. `module` is None if it could not be read."""

    @abstractmethod
    def format_code(self, request: Request, frame_texts: list[bytes]) -> bytes: ...

    @abstractmethod
    def format_data(self, request: Request, result: DataResult) -> bytes: ...

    @abstractmethod
    def format_locals(self, request: Request) -> bytes:
        """Reply that the frame has no local variables, which are not indexed."""

    def format_error(self, request: Request, message: str) -> bytes | None:
        """Return None if the style has no place for `message`."""
        return None

    def join_replies(self, replies: Iterable[bytes]) -> bytes:
        """Return the output for the requests of the command line."""
        return b"".join(replies)

    def _format_source(self, path: str | None, line: int | None) -> bytes:
        if not (path and self._options.context_line_count):
            return b""
        from cidx.addr2line.llvm.source_context import format_source_context

        return format_source_context(path, line or 0, self._options.context_line_count)


class PlainPrinter(Printer):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._is_gnu, self._is_verbose = options.style == "GNU", "verbose" in options.switches
        self._is_pretty = "pretty-print" in options.switches
        has_functions = options.functions != "none"
        self._name_format = (b"%b at " if self._is_pretty else b"%b\n") if has_functions else b""
        self._frame_separator = b" (inlined by) " if self._is_pretty and has_functions else b""
        self._heading = (b"0x%x: " if self._is_pretty else b"0x%x\n") * ("addresses" in options.switches)
        self._footer = b"" if self._is_gnu else b"\n"
        self._frame_texts = defaultdict[Module | None, dict[Frame, bytes]](dict)

    def _wrap_reply(self, request: Request, body: bytes) -> bytes:
        if self._heading and request.address is not None and not request.symbol:
            return self._heading % request.address + body + self._footer
        return body + self._footer

    def _format_verbose_position(
        self, module: Module | None, frame: Frame, discriminator: int, start: FunctionStart
    ) -> bytes:
        file, start_file = (
            (module and module.format_file(path)) or "??" for path in (frame.file, start.file)
        )
        fields: list[tuple[str, object]] = [("Filename", file)]
        if start.line:
            fields += [("Function start filename", start_file), ("Function start line", start.line)]
        if start.address is not None and not self._is_gnu:
            fields.append(("Function start address", hex(start.address)))
        fields += [("Line", frame.line or 0), ("Column", frame.column or 0)]
        fields += [("Discriminator", discriminator)] if discriminator else []
        return b"".join(encode_line(f"  {label}: {value}") + b"\n" for label, value in fields)

    def _format_position(self, module: Module | None, frame: Frame, discriminator: int) -> bytes:
        file = module.format_file(frame.file) if module else None
        if not self._is_gnu:
            suffix = f":{frame.column or 0}"
        else:
            suffix = f" (discriminator {discriminator})" if discriminator else ""
        position = encode_line(f"{file or '??'}:{frame.line or 0}{suffix}")
        return position + b"\n" + self._format_source(file, frame.line)

    def _format_name(self, module: Module | None, frame: Frame) -> bytes:
        name = module and module.format_function(frame.function)
        return self._name_format and self._name_format % encode_line(name or "??")

    def format_frames(self, module: Module | None, result: CodeResult) -> list[bytes]:
        chain, discriminator, starts = result
        if self._is_verbose:
            return [
                self._format_name(module, frame)
                + self._format_verbose_position(module, frame, 0 if depth else discriminator, start)
                for depth, (frame, start) in enumerate(zip(chain, starts or [FunctionStart()], strict=True))
            ]
        cached_texts, texts = self._frame_texts[module], []
        for frame in chain:
            text = cached_texts.get(frame)
            if text is None:
                if len(cached_texts) > MAX_CACHED_FRAMES:
                    cached_texts.clear()
                text = self._format_name(module, frame) + self._format_position(module, frame, 0)
                cached_texts[frame] = text
            texts.append(text)
        if discriminator and self._is_gnu:
            texts[0] = self._format_name(module, chain[0]) + self._format_position(
                module, chain[0], discriminator
            )
        return texts

    def format_code(self, request: Request, frame_texts: list[bytes]) -> bytes:
        texts = frame_texts or self.format_frames(None, CodeResult())
        return self._wrap_reply(request, self._frame_separator.join(texts))

    def format_data(self, request: Request, result: DataResult) -> bytes:
        name = encode_line(result.name or "??")
        return self._wrap_reply(request, b"%b\n%d %d\n??:?\n" % (name, result.address, result.size))

    def format_locals(self, request: Request) -> bytes:
        return self._wrap_reply(request, b"??\n")
