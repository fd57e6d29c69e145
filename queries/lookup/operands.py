"""Parsing and resolving address operands, including those pasted from listings."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cidx.core.addresses import parse_hex, to_signed, to_unsigned
from cidx.core.errors import BadRequest
from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session, format_json_array

_NUMBER = r"0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20}"
_PUNCTUATION = " \t\r\n\ufeff\xa0\"',;:"
_PATH_WITH_OFFSET = r"\.{0,2}/(?:(?!\+ ?0x).)+\+ ?0x[0-9a-fA-F]+"
# As a sanitizer and glibc print them: (lib.so+0x1234), and lib.so(+0x1234)[0x7f0000001234]
_MODULE_FRAME = r"\((?P<inner>.+\+ ?0x\w+)\)|(?P<path>.+)\((?P<offset>\+0x\w+)\)(?: ?\[0x\w+\])?"
_SECTIONS = """
SELECT s.object_id, s.address FROM json_each(:ids) j CROSS JOIN sections s ON s.object_id = j.value
WHERE s.name = :name AND s.address IS NOT NULL
"""
_HEX_SYMBOLS = """
SELECT DISTINCT s.name FROM json_each(:words) w CROSS JOIN symbols s ON s.name = w.value
WHERE +s.object_id IN (SELECT value FROM json_each(:ids))
"""


class ObjectAddress(NamedTuple):
    """An address in an indexed object."""

    object_id: int
    address: int  # signed


class Resolution(NamedTuple):
    """The addresses that an operand resolves to. `doubt` is the reason why they are doubtful, or None."""

    addresses: list[ObjectAddress]
    doubt: str | None = None


def parse_address(text: str, description: str) -> int:
    """Parse `text` as a hexadecimal address. `description` names the option or operand in the error."""
    value = parse_hex(text.strip(_PUNCTUATION))
    if value is None:
        raise BadRequest(f"{text}: {description} is a hexadecimal number of up to 64 bits, such as 0x1234")
    return value


def strip_punctuation(text: str) -> str:
    """Remove the punctuation of a listing from `text`.

    For `0x401126 <main+4>:` return `main+4`, which is independent of the load address.
    """
    text = text.strip(_PUNCTUATION)
    if text.endswith(">") and (
        match := re.fullmatch(r"(?:=>\s*)?(?:(?:0[xX])?[0-9a-fA-F]+\s+)?<(.+)>", text)
    ):
        return match[1]
    return text[1:-1].strip("<>") if text.startswith("[") and text.endswith("]") else text


def split_operands(lines: Iterable[str]) -> Iterator[str]:
    """Yield the operands in `lines`. A line with a C++ name or a path, which may contain spaces, is one operand."""
    for line in lines:
        line = line.strip()
        if line.isalnum():
            yield line
        elif "(" in line or "<" in line or ("/" in line and re.fullmatch(_PATH_WITH_OFFSET, line)):
            yield strip_punctuation(line)
        else:
            words = re.split(r"[\s,;|]+", re.sub(r"\s*\+\s*", "+", line))
            yield from filter(None, map(strip_punctuation, words))


def find_ambiguous_words(session: Session, ids: list[int], words: list[str]) -> set[str]:
    """Return the hexadecimal `words` that are also symbol names in the objects `ids`."""
    if not words:
        return set()
    quoted = '","'.join(words)
    return set(session.fetch_column(_HEX_SYMBOLS, {"words": f'["{quoted}"]', "ids": format_json_array(ids)}))


def make_ambiguity_failure(word: str) -> Failure:
    return Failure(
        Reason.AMBIGUOUS, f"ambiguous, being both a number and a symbol; write 0x{word} or {word}+0"
    )


def split_offset(text: str) -> tuple[str, int, str | None]:
    """Split `f+0x1a/0x40` into the name, the offset and the text of the size, of which the last two are optional."""
    match = re.fullmatch(rf"(.+?)\s*\+\s*({_NUMBER})(?:/({_NUMBER}))?", text)
    return (match[1], _parse_offset(match[2]), match[3]) if match else (text, 0, None)


def _resolve_module_offset(session: Session, ids: list[int], text: str) -> Resolution | None:
    """Resolve `text` as OBJECT+OFFSET, if it names any of the objects `ids`."""
    from cidx.queries.lookup.module_offsets import find_objects_by_path, find_offset_addresses

    if frame := re.fullmatch(_MODULE_FRAME, text):
        text = frame["inner"] or frame["path"] + frame["offset"]
    path, offset, size = split_offset(text)
    if path == text or size or "\0" in path:
        return None
    object_ids = find_objects_by_path(session, ids, os.path.abspath(path) if "/" in path else path)
    addresses = [
        ObjectAddress(object_id, to_signed(to_unsigned(address)))
        for object_id in object_ids
        for address in find_offset_addresses(session, object_id, offset)
    ]
    doubt = "the offset is in code both as an address and as a distance from the load address"
    return Resolution(addresses, doubt if len(addresses) > len(object_ids) else None) if addresses else None


def resolve_operand(session: Session, ids: list[int], text: str) -> Resolution | Failure:
    """Resolve `f`, `f+20`, `f+0x1a/0x40`, `.text+0x10` or `lib.so+0x10` in the objects `ids`, or return why not."""
    from cidx.queries.lookup.symbol_search import find_addressable

    name, offset, size = split_offset(text)
    symbols, doubt = find_addressable(session, ids, name), None
    if size and symbols:
        from cidx.queries.lookup.kernel_sizes import filter_by_size

        symbols, is_doubtful = filter_by_size(session, symbols, _parse_offset(size))
        conflict = f"the distance from the indexed {name} to the next symbol is not {size}"
        if not symbols:
            return Failure(Reason.BUILD_MISMATCH, f"{conflict}, so this is from another build")
        doubt = f"{conflict}, so this may be from another build" if is_doubtful else None
    # A program often has a function of its own name, which takes the offsets that are inside it.
    is_outside_symbols = "+" in text and not any(offset <= symbol.size for symbol in symbols)
    if is_outside_symbols and (resolution := _resolve_module_offset(session, ids, text)):
        return resolution
    starts = [(symbol.object_id, symbol.address) for symbol in symbols]
    starts = starts or session.fetch_rows(_SECTIONS, {"ids": format_json_array(ids), "name": name})
    if not starts:
        kinds = "symbol or section" if name == text or size else "symbol, section or object"
        return (
            Failure(Reason.INVALID_OPERAND, "not a hexadecimal address of up to 64 bits")
            if text.removeprefix("-")[:1].isdigit()
            else Failure(Reason.UNKNOWN_NAME, f"no {kinds} is named {name}")
        )
    addresses = [
        ObjectAddress(object_id, to_signed(to_unsigned(start + offset))) for object_id, start in starts
    ]
    return Resolution(addresses, doubt)


def resolve_name(session: Session, ids: list[int], text: str) -> list[ObjectAddress] | Failure:
    """Return the addresses that `resolve_operand` finds for `text`, or its `Failure`."""
    resolution = resolve_operand(session, ids, text)
    return resolution if isinstance(resolution, Failure) else resolution.addresses


def _parse_offset(text: str) -> int:
    """Parse the offset `text`, which is decimal without a 0x prefix, as in gdb."""
    return int(text, 16 if text[:2] in ("0x", "0X") else 10)
