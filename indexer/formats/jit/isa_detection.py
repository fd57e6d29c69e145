"""Infer the ISA and the embedded data of JIT code, which has no headers and no mapping symbols."""

import re
from collections.abc import Iterator
from typing import Final

from librt.strings import read_i64_be, read_i64_le
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BRANCH, DATA, INDIRECT, RETURN, TRAP
from cidx.isa.classifier import TRUNCATED, Classifier, get_instruction_size
from cidx.isa.model import CONDITIONAL, FLOW_MASK, PADDING, THROUGH_SLOT, Machine
from cidx.isa.registry import create_classifier

_CANDIDATE_MACHINES = (
    Machine("x86-64"),
    Machine("a64"),
    Machine("riscv64"),
    Machine("ppc64"),
    Machine("s390x", True),
)
_POINTER_SIZE: Final = 8
_MIN_TABLE_ENTRIES: Final = 2
# The classification of each byte; 0 if it is not yet classified.
_IS_CODE: Final = b"c"
_IS_DATA: Final = b"d"


def _is_terminator(traits: i64) -> bool:
    flow = traits & FLOW_MASK
    return (flow == BRANCH or flow == INDIRECT or flow == RETURN or flow == TRAP) and not traits & CONDITIONAL


def _is_invalid(traits: i64) -> bool:
    return traits == TRUNCATED or traits & FLOW_MASK == DATA


def _get_target(classifier: Classifier, traits: i64) -> i64:
    return i64(NO_VALUE) if traits & THROUGH_SLOT else classifier.target


def iter_instructions(code: bytes, address: i64, machine: Machine) -> Iterator[tuple[int, int, int]]:
    """Yield the end address, traits and target of each instruction in a linear sweep of `code`."""
    classifier = create_classifier(machine)
    offset: i64 = 0
    while offset < len(code):
        traits = classifier.classify_next(code, offset, address + offset)
        offset += max(get_instruction_size(traits), classifier.alignment)
        yield address + offset, traits, _get_target(classifier, traits)


def _compute_score(code: bytes, address: i64, machine: Machine) -> i64:
    """Score `code` as `machine`'s by its returns and its branches to instruction boundaries.

    Code for another machine rarely decodes to either.
    """
    instructions = list(iter_instructions(code, address, machine))
    ends = {end for end, _, _ in instructions}
    score: i64 = 0
    for _, traits, target in instructions:
        if traits & FLOW_MASK == RETURN:
            score += 1
        elif address < target < address + len(code):
            score += 1 if target in ends else -1
    return score


def detect_machine(samples: list[tuple[int, bytes]]) -> Machine | None:
    """Return the machine that scores over twice as high as any other on `samples`, or None.

    `samples` are (address, code) pairs from a dump that does not name its machine.
    """
    scores = [
        sum([_compute_score(code, address, machine) for address, code in samples])
        for machine in _CANDIDATE_MACHINES
    ]
    ranked = sorted(scores, reverse=True)
    return _CANDIDATE_MACHINES[scores.index(ranked[0])] if ranked[0] > 2 * max(ranked[1], 0) else None


def _mark_tables(code: bytes, address: i64, big_endian: bool, byte_kinds: bytearray) -> None:
    """Mark jump tables, which are consecutive aligned pointers into `code`, as data in `byte_kinds`."""
    offset = -address % _POINTER_SIZE
    start = offset
    while offset + _POINTER_SIZE <= len(code):
        pointer = read_i64_be(code, offset) if big_endian else read_i64_le(code, offset)
        offset += _POINTER_SIZE
        if not address <= pointer <= address + len(code):
            start = offset
        elif offset - start >= _MIN_TABLE_ENTRIES * _POINTER_SIZE:
            first = max(start, offset - _MIN_TABLE_ENTRIES * _POINTER_SIZE)
            byte_kinds[first:offset] = _IS_DATA * (offset - first)


def _mark_reachable(
    code: bytes, address: i64, classifier: Classifier, entries: list[int], byte_kinds: bytearray
) -> None:
    """Mark the bytes that direct control flow reaches from `entries` as code in `byte_kinds`."""
    pending = [entry - address for entry in entries]
    while pending:
        offset: i64 = pending.pop()
        while 0 <= offset < len(code):
            traits = classifier.classify(code, offset, address + offset)
            size = get_instruction_size(traits)
            if _is_invalid(traits) or any(byte_kinds[offset : offset + size]):
                break
            byte_kinds[offset : offset + size] = _IS_CODE * size
            if address <= _get_target(classifier, traits) < address + len(code):
                pending.append(classifier.target - address)
            offset = len(code) if _is_terminator(traits) else offset + size


def _find_code_end_in_gap(code: bytes, start: i64, end: i64, address: i64, classifier: Classifier) -> i64:
    """Return the end offset of the prefix of `code[start:end]` that decodes as valid code.

    A gap may be code that only an indirect jump or an exception reaches.
    """
    offset = start
    valid_end = start  # the end of the last complete instruction sequence
    while offset < end:
        traits = classifier.classify(code, offset, address + offset)
        if _is_invalid(traits) or offset + get_instruction_size(traits) > end:
            return valid_end
        if _is_terminator(traits) or (traits & PADDING and offset == valid_end):
            valid_end = offset + get_instruction_size(traits)
        offset += get_instruction_size(traits)
    return end


def find_embedded_data(
    code: bytes, address: i64, machine: Machine, entries: list[int]
) -> list[tuple[int, int]]:
    """Return the address ranges in `code` that contain data. Decoding restarts after each."""
    classifier = create_classifier(machine)
    byte_kinds = bytearray(len(code))
    _mark_tables(code, address, machine.big_endian, byte_kinds)
    _mark_reachable(code, address, classifier, entries, byte_kinds)
    for start, end in [gap.span() for gap in re.finditer(b"\0+", byte_kinds)]:
        first = _find_code_end_in_gap(code, start, end, address, classifier)
        byte_kinds[first:end] = _IS_DATA * (end - first)
    return [(address + run.start(), address + run.end()) for run in re.finditer(_IS_DATA + b"+", byte_kinds)]
