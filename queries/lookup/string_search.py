"""Finding the stored strings that contain a text, or from which a program would print it."""

import re
from typing import NamedTuple

from cidx.queries.base.session import Session, format_json_array

_STRINGS = """
SELECT s.object_id, s.address, s.text FROM json_each(:ids) j CROSS JOIN strings s ON s.object_id = j.value WHERE {}
"""
_CONTAINING = _STRINGS.format("instr(s.text, :text)")
# The text before the first conversion must occur in the message, but for a log level and white space.
_CANDIDATE_FORMATS = _STRINGS.format(
    "instr(:text, trim(substr(substr(s.text, 1, instr(s.text || '%', '%') - 1), 3), char(9, 10, 13, 32)))"
)
_CONVERSION = re.compile(r"^\x01.|%(?:\d+\$)?[-+ #0']*[\d*]*(?:\.[\d*]*)?[hlLqjzt]{0,2}(?:p\w*|[A-Za-z%])")
_MIN_LITERAL_LENGTH = 8


class StringMatch(NamedTuple):
    """A string, and the last address in it from which the rest still matches."""

    object_id: int
    address: int
    last_address: int


def find_containing_strings(session: Session, ids: list[int], text: str) -> list[StringMatch]:
    return [
        StringMatch(object_id, address, address + len(string[: string.rfind(text)].encode()))
        for object_id, address, string in session.fetch_rows(
            _CONTAINING, {"ids": format_json_array(ids), "text": text}
        )
    ]


def _measure_match(format_string: str, message: str) -> int:
    """Return the length of the literal parts of `format_string` if `message` has them all in order, else 0."""
    offset = length = 0
    for part in map(str.strip, _CONVERSION.split(format_string)):
        offset = message.find(part, offset)
        if offset < 0:
            return 0
        offset += len(part)
        length += len(part)
    return length


def find_format_strings(session: Session, ids: list[int], message: str) -> list[StringMatch]:
    """Return the printf formats and plain strings that account for the most of `message`."""
    rows = session.fetch_rows(_CANDIDATE_FORMATS, {"ids": format_json_array(ids), "text": message})
    lengths = [_measure_match(string, message) for *_, string in rows]
    best_length = max([_MIN_LITERAL_LENGTH, *lengths])
    return [
        StringMatch(object_id, address, address)
        for (object_id, address, _), length in zip(rows, lengths, strict=True)
        if length == best_length
    ]
