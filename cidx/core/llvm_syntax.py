"""Numbers and build ids as llvm-symbolizer's options, requests and markup spell them."""

import re

_INTEGER = re.compile(r"0[xX]([0-9a-fA-F]+)|0[bB]([01]+)|(?:0o|(?=0))([0-7]+)|([1-9][0-9]{0,19})")
_BASES_BY_GROUP = (0, 16, 2, 8, 10)


def parse_integer(text: str) -> int | None:
    """Parse an unsigned 64-bit `text` that is decimal, or has the prefix 0x, 0b, 0o or 0."""
    match = _INTEGER.fullmatch(text)
    if match is None:
        return None
    group = match.lastindex or 0
    value = int(match[group], _BASES_BY_GROUP[group])
    return None if value >> 64 else value


def parse_build_id(text: str) -> str | None:
    """Return the hexadecimal `text` in lower case and in whole bytes, or None if it is empty or not hexadecimal."""
    if not text or text.strip("0123456789abcdefABCDEF"):
        return None
    return "0" * (len(text) % 2) + text.lower()
