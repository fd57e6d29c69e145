"""The text that GNU addr2line prints for addresses."""

import re
from collections.abc import Iterator
from typing import Any, Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from cidx.addr2line.symbolizer import Symbolizer
from cidx.queries.lookup.range_queries import ADDRESS_BATCH_SIZE

# The address to display, and the signed address to look up.
Request = tuple[int, int | None]

_CHUNK_SIZE: Final = 1 << 16
# C0 and C1 controls (C1 also as single bytes), line separators, and bidirectional overrides.
_CONTROL: Final = r"[\x00-\x1f\x7f-\x9f\udc80-\udc9f\u2028-\u202e\u2066-\u2069]"


def encode_line(text: str) -> bytes:
    """Encode `text` with control characters escaped: callers count lines, and may print them to a terminal."""
    if text.isprintable():
        return text.encode()
    return re.sub(_CONTROL, _escape_control, text).encode("utf-8", "surrogateescape")


def _escape_control(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode().replace("\\udc", "\\x")


def _write_decimal(out: BytesWriter, number: i64) -> None:
    if number >= 10:
        _write_decimal(out, number // 10)
    out.append(u8(ord("0") + number % 10))


@final
class OutputFormatter:
    def __init__(self, symbolizer: Symbolizer, options: dict[str, str]) -> None:
        self._symbolizer = symbolizer
        self._style = options.get("demangle")
        self._has_functions, self._has_inlines = "functions" in options, "inlines" in options
        self._is_pretty, self._has_directories = "pretty-print" in options, "basenames" not in options
        separator = b": " if self._is_pretty else b"\n"
        self._heading = b"0x%%0%dx%b" % (symbolizer.bits // 4, separator) if "addresses" in options else b""
        self._unknown = (b"?? " if self._is_pretty else b"??\n") * self._has_functions + b"??:0\n"
        self._names: dict[object, bytes] = {}
        self._files: dict[object, bytes] = {}

    def look_up(self, requests: list[Request]) -> dict[int, bytes]:
        """Return the output for each address in `requests` that resolves. Sorting them improves cache locality."""
        addresses = sorted({address for _, address in requests if address is not None})
        self._symbolizer.prepare_batch(addresses)
        texts: dict[int, bytes] = {}
        out = BytesWriter()
        for start in range(0, len(addresses), ADDRESS_BATCH_SIZE):
            batch = addresses[start : start + ADDRESS_BATCH_SIZE]
            discriminators: dict[int, int] = {}
            chains = self._symbolizer.find_chains(batch, discriminators)
            for address, chain in zip(batch, chains, strict=True):
                if chain:
                    self._write_chain(out, chain, discriminators.get(address))
                    texts[address] = out.getvalue()
                    out.truncate(0)
        return texts

    def _format_name(self, name: Any) -> bytes:
        text = self._names.get(name)
        if text is None:
            display_name = self._symbolizer.restore_bytes(name or "??")
            if self._style is not None and display_name.startswith(("_Z", "_R")):
                from cidx.addr2line.gnu_demangle import demangle_in_style

                display_name = demangle_in_style(display_name, self._style)
            text = self._names[name] = encode_line(display_name) + (b" at " if self._is_pretty else b"\n")
        return text

    def _format_file(self, path: Any) -> bytes:
        text = self._files.get(path)
        if text is None:
            display_path = self._symbolizer.restore_bytes(path or "??")
            text = self._files[path] = (
                encode_line(display_path if self._has_directories else display_path.rpartition("/")[2]) + b":"
            )
        return text

    def _write_chain(self, out: BytesWriter, frames: tuple[Any, ...], discriminator: Any) -> None:
        for depth in range(i64(len(frames)) if self._has_inlines else i64(1)):
            frame: tuple[Any, ...] = frames[depth]
            if depth > 0 and self._is_pretty:
                out.write(b" (inlined by) ")
            if self._has_functions:
                out.write(self._format_name(frame[0]))
            out.write(self._format_file(frame[1]))
            if frame[2] is None:
                out.append(ord("?"))
            else:
                _write_decimal(out, frame[2])
                if discriminator:  # the innermost frame's, which GNU repeats on the others
                    out.write(b" (discriminator ")
                    _write_decimal(out, discriminator)
                    out.append(ord(")"))
            out.append(ord("\n"))

    def format_output(self, requests: list[Request], texts: dict[int, bytes]) -> Iterator[bytes]:
        out = BytesWriter()
        for display_address, address in requests:
            if self._heading:
                out.write(self._heading % display_address)
            out.write(self._unknown if address is None else texts.get(address, self._unknown))
            if len(out) >= _CHUNK_SIZE:
                yield out.getvalue()
                out.truncate(0)
        yield out.getvalue()
