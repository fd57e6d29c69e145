"""Addresses are unsigned for users, and two's complement in SQLite and in columns."""

import re
from typing import Final

from mypy_extensions import i64

ADDRESS_MASK: Final = (1 << 64) - 1

# Null in an integer column. No indexed byte has this address: a range may not reach 2^63 from below.
NO_VALUE: Final[i64] = 0x7FFF_FFFF_FFFF_FFFF

_HEX = re.compile(r"0[xX][0-9a-fA-F]+(?:[_`][0-9a-fA-F]+)*|[0-9a-fA-F]+")


def to_signed(address: int) -> int:
    """Convert an unsigned `address` to the signed INTEGER that the database stores."""
    return address - (1 << 64) if address >> 63 > 0 else address


def to_unsigned(stored: int) -> int:
    """Convert the `stored` signed INTEGER to an unsigned address."""
    return stored if stored >> 62 == 0 else stored & ADDRESS_MASK  # avoids big-integer arithmetic


def parse_hex(text: str) -> int | None:
    """Parse a 64-bit hexadecimal address, with optional 0x as in addr2line. Return None if `text` is invalid."""
    if not _HEX.fullmatch(text):
        return None
    value = int(text.replace("`", ""), 16)
    return value if value <= ADDRESS_MASK else None
