"""Comparing a profiler's instruction text with the index's, which another release of the disassembler wrote."""

import re
from functools import lru_cache
from typing import NamedTuple

from cidx.queries.profiles.readers.gpu.recording import Vendor

_NUMBER = r"[-+]?(?:0x[0-9a-f]+|\d+(?:\.\d*)?(?:e[-+]?\d+)?)"
_SASS_PARTS = re.compile(r"\s*(?:(@!?\w+)\s+)?([\w.]*)(.*)", re.DOTALL)
_SASS_REGISTER = re.compile(r"[-!~|]?\bU?[RP]\d+\b")
_SASS_NUMBER = re.compile(rf"(?<![\w.]){_NUMBER}\b")
_SASS_DESCRIPTOR = re.compile(r"\bdesc\[\w+\]")  # some releases omit it
# Their operands are run-time addresses in a profile.
_SASS_TRANSFERS = frozenset(
    {"BRA", "BRX", "BRXU", "BSSY", "CALL", "JMP", "JMX", "JMXU", "LEPC", "RET", "WARPSYNC"}
)
_SASS_RELOCATION = re.compile(r"@|`|^\s*U?R\d+, 0x0$")
# Comments, encoding suffixes, register halves, and the parts that depend on the wave size assumed.
_AMD_OPTIONAL = re.compile(
    r"(?://|;).*|_e(?:32|64)\b|(?<=\d)\.[lh]\b|(?<=vcc)_lo|(?<=exec)_lo|\w+:\[[\d,]+\]"
)
_AMD_REGISTER_RANGE = re.compile(r"\[(\d+):\d+\]")
_AMD_TOKEN = re.compile(rf"({_NUMBER})\b|(-?[a-z_]\w*)")
_AMD_SYMBOLIC = re.compile(r"s_waitcnt_depctr|s_wait_alu|s_delay_alu|s_[gs]etreg|s_sendmsg|s_version")
_WORD_MASK = 0xFFFFFFFF


class SassInstruction(NamedTuple):
    predicate: str | None
    opcode: str
    modifiers: frozenset[str]
    operands: str


def parse_sass(text: str) -> SassInstruction:
    match = _SASS_PARTS.match(text)
    assert match is not None  # every part is optional
    opcode, *modifiers = match[2].split(".")
    return SassInstruction(match[1], opcode, frozenset(modifiers), match[3].strip(" ;"))


def _parse_number(text: str) -> float:
    if "0x" in text:
        return int(text, 16) & _WORD_MASK
    value = float(text)
    return (
        int(value) & _WORD_MASK if value.is_integer() and abs(value) <= _WORD_MASK else float(f"{value:.6g}")
    )


def _is_same_sass(recorded_text: str, indexed_text: str) -> bool:
    recorded, indexed = parse_sass(recorded_text), parse_sass(indexed_text)
    if recorded[:2] != indexed[:2]:
        return False
    if not (recorded.modifiers <= indexed.modifiers or recorded.modifiers >= indexed.modifiers):
        return False
    left, right = (_SASS_DESCRIPTOR.sub("", side.operands) for side in (recorded, indexed))
    if _SASS_REGISTER.findall(left) != _SASS_REGISTER.findall(right):
        return False
    if indexed.opcode in _SASS_TRANSFERS or _SASS_RELOCATION.search(right):
        return True
    left_numbers, right_numbers = (
        list(map(_parse_number, _SASS_NUMBER.findall(side))) for side in (left, right)
    )
    return left_numbers == right_numbers


def _tokenize_amd(text: str) -> list[str | float]:
    text = _AMD_REGISTER_RANGE.sub(r"\1", _AMD_OPTIONAL.sub("", text.strip().lower()))
    if symbolic := _AMD_SYMBOLIC.match(text):  # releases name these operands differently
        return [symbolic[0].replace("s_waitcnt_depctr", "s_wait_alu")]
    return [word or _parse_number(number) for number, word in _AMD_TOKEN.findall(text)]


@lru_cache(maxsize=1 << 16)
def is_same_instruction(vendor: Vendor, recorded_text: str, indexed_text: str) -> bool:
    if recorded_text == indexed_text:
        return True
    if vendor == "nvidia":
        return _is_same_sass(recorded_text, indexed_text)
    return _tokenize_amd(recorded_text) == _tokenize_amd(indexed_text)
