"""Translating input lines to addr2line's output, for one object."""

import re
from collections.abc import Iterator
from typing import Final, final

from mypy_extensions import i64

from cidx.addr2line.formatter import OutputFormatter, Request
from cidx.addr2line.symbolizer import Symbolizer
from cidx.core.addresses import ADDRESS_MASK, to_signed, to_unsigned
from cidx.core.errors import BadRequest
from cidx.store.connection import escape_non_utf8

_HEX_PREFIX: Final = re.compile(r"(?:0[xX])?([0-9a-fA-F]*)")
_SYMBOL: Final = re.compile(r"[^\W\d][^*?\[]*|[.$][^*?\[]*")


@final
class Translator:
    def __init__(self, symbolizer: Symbolizer, options: dict[str, str]) -> None:
        self._symbolizer = symbolizer
        self._mask: int = (1 << symbolizer.bits) - 1
        self._address_length = len("0x") + symbolizer.bits // 4 if "addresses" in options else 0
        self._formatter = OutputFormatter(symbolizer, options)
        # All sections of a relocatable object start at 0; an address belongs to the first one that contains it.
        self._sections: list[tuple[int, int]] | None = None
        section = options.get("section") and escape_non_utf8(options["section"])
        if section is not None or symbolizer.is_relocatable:
            sections = [entry for entry in symbolizer.list_sections() if section in (None, entry.name)]
            self._sections = [(entry.address, entry.size) for entry in sections if entry.address is not None]
            if section is not None and not sections:
                raise BadRequest(f"{options.get('exe', 'a.out')}: cannot find section {section}")

    def _resolve_address(self, value: int) -> int | None:
        if self._sections is None:
            return to_signed(value)
        return next((start + value for start, size in self._sections if value < size), None)

    def _parse_line(self, word: str) -> Request:
        """Parse `word` as a symbol or a hex number. As in GNU addr2line, a number ends at the first non-digit."""
        word = escape_non_utf8(word).strip(" \t\r\ufeff")
        number = _HEX_PREFIX.match(word)
        assert number
        if number[0] != word and _SYMBOL.fullmatch(word):
            address = self._symbolizer.resolve_name(word)
            if address is not None:
                starts = [start for start, size in self._sections or () if start <= address < start + size]
                return to_unsigned(address - (starts[0] if starts else 0)), address
        value = min(int(number[1] or "0", 16), ADDRESS_MASK) & self._mask
        return value, self._resolve_address(value)

    def predict_output(self, line: str) -> bytes:
        """Return the start of the result for `line` that needs no lookup, which may be empty."""
        if not _is_plain_hex(line):
            return b""
        unresolved_output = next(self._formatter.format_output([(int(line, 16) & self._mask, None)], {}))
        return unresolved_output[: self._address_length]

    def translate_lines(self, lines: list[str]) -> Iterator[bytes]:
        """Return one result for each of `lines`, even a blank or malformed one."""
        requests: list[Request] = []
        parsed_lines: dict[str, Request] = {}
        for line in lines:
            if _is_plain_hex(line):
                value = int(line, 16) & self._mask
                requests.append((value, self._resolve_address(value)))
            else:
                if line not in parsed_lines:
                    parsed_lines[line] = self._parse_line(line)
                requests.append(parsed_lines[line])
        return self._formatter.format_output(requests, self._formatter.look_up(requests))


def _is_plain_hex(line: str) -> bool:
    """Return whether `line` is only a lowercase hexadecimal number of up to 64 bits."""
    start: i64 = 2 if line.startswith("0x") else 0
    end: i64 = len(line)
    for index in range(start, end):
        digit: i64 = ord(line[index])
        if not (ord("0") <= digit <= ord("9") or ord("a") <= digit <= ord("f")):
            return False
    return start < end <= start + 16
