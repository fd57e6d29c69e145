"""Which of an object's bytes are constants, and which constants are text."""

from typing import Final

from mypy_extensions import i64

CONSTANT_PAGE_SIZE: Final = 16_384
_SECTION_PREFIXES: Final = (
    *(".rodata", ".srodata", ".lrodata", ".init.rodata", ".rdata", ".nv.constant", ".nv.global.init"),
    *("__cstring", "__literal", "__const", "__rodata"),
)
_ESCAPE: Final = 0x1B


def is_constant_section(name: str | None) -> bool:
    return name is not None and name.startswith(_SECTION_PREFIXES)


def get_string_size(data: bytes) -> i64:
    """Return the size of the UTF-8 text in `data`, up to a NUL or its end, or -1 if it is not text."""
    size: i64 = 0
    is_ascii = True
    while size < len(data) and data[size] != 0:
        byte: i64 = data[size]
        if byte < 0x20 and byte != _ESCAPE and not ord("\t") <= byte <= ord("\r"):
            return -1
        is_ascii = is_ascii and byte < 0x80
        size += 1
    # The last character may be cut off.
    return (
        size
        if is_ascii
        or "\ufffd" not in data[:size].decode("utf-8", "replace")[: -1 if size == len(data) else None]
        else -1
    )
