"""Locations of run-time addresses, return addresses and samples."""

from collections.abc import Callable, Iterable, Sequence

from cidx.core.addresses import ADDRESS_MASK, parse_hex, to_signed, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import Location, Miss
from cidx.queries.base.selection import Selector, select_objects
from cidx.queries.base.session import Session
from cidx.queries.lookup.locations import Answer, locate_addresses, lookup_operands
from cidx.queries.lookup.operands import ObjectAddress, strip_punctuation
from cidx.queries.runtime.pc_adjustment import NO_CALL, PcAdjustment, adjust_pcs
from cidx.queries.runtime.pointer_authentication import list_stripped_addresses
from cidx.queries.runtime.signal_trampolines import is_signal_trampoline
from cidx.store.connection import escape_non_utf8

NO_CALL_DOUBT = "the return address follows no call"


def _compute_adjustments(
    session: Session, object_addresses: Iterable[ObjectAddress], rule: str
) -> dict[ObjectAddress, PcAdjustment]:
    by_object: dict[int, list[int]] = {}
    for object_address in sorted(set(object_addresses)):
        by_object.setdefault(object_address.object_id, []).append(object_address.address)
    return {
        ObjectAddress(object_id, address): adjustment
        for object_id, addresses in by_object.items()
        for address, adjustment in zip(
            addresses, adjust_pcs(session, object_id, addresses, rule), strict=True
        )
    }


def locate_adjusted(
    session: Session, object_addresses: list[ObjectAddress], rule: str
) -> dict[ObjectAddress, Location]:
    """Return the `Location`, adjusted under `rule`, of each of `object_addresses` that is in its object."""
    if rule == "exact":
        return locate_addresses(session, object_addresses)
    adjustments = _compute_adjustments(session, object_addresses, rule)
    adjusted_addresses = {
        object_address: ObjectAddress(object_address.object_id, adjustment.address)
        for object_address, adjustment in adjustments.items()
    }
    located = locate_addresses(session, list(adjusted_addresses.values()))
    # Only addresses in code are adjusted.
    non_code_addresses = [
        object_address
        for object_address, adjusted in adjusted_addresses.items()
        if adjusted not in located or not located[adjusted].in_code
    ]
    locations = locate_addresses(session, non_code_addresses)
    for object_address in adjusted_addresses.keys() - non_code_addresses:
        _, rule_used, candidates = adjustments[object_address]
        locations[object_address] = located[adjusted_addresses[object_address]]._replace(
            raw_address=to_unsigned(object_address.address),
            pc_rule=rule_used,
            candidates=tuple(map(to_unsigned, candidates)),
        )
    return locations


def warn_of_missing_call(session: Session, path: str) -> None:
    session.notify_once(f"a return address in {path} follows no call, so it may be from another build")


def _mark_missing_call(session: Session, hit: Location) -> Location:
    """Return `hit`, as doubtful if it is a return address that follows no call."""
    if hit.pc_rule != NO_CALL or is_signal_trampoline(hit):
        return hit
    warn_of_missing_call(session, hit.object)
    return hit._replace(doubtful=NO_CALL_DOUBT)


def _is_aarch64(session: Session, object_id: int) -> bool:
    return session.fetch_column("SELECT arch FROM objects WHERE id = ?", [object_id]) == ["aarch64"]


def resolve_signed_answers(session: Session, ids: list[int], answers: list[Answer]) -> list[Answer]:
    """Replace each miss in `answers` that is an address of the AArch64 objects `ids`, with an authentication code."""
    resolved = answers.copy()
    for row, [first, *_] in enumerate(answers):
        if isinstance(first, Miss) and first.reason is Reason.OUT_OF_RANGE:
            for address in list_stripped_addresses(parse_hex(first.query) or 0):
                hits: Answer = [
                    hit._replace(query=first.query)
                    for hit in lookup_operands(session, ids, [address], False, False)[0]
                    if isinstance(hit, Location) and _is_aarch64(session, hit.object_id)
                ]
                if hits:
                    resolved[row] = hits
                    break
    return resolved


def _translate_signed(
    session: Session, translate: Callable[[int], ObjectAddress | Failure], address: int
) -> ObjectAddress | Failure:
    """Translate `address`, or if that fails the AArch64 address that it is with an authentication code."""
    translated = translate(address)
    for stripped in list_stripped_addresses(address) if isinstance(translated, Failure) else ():
        candidate = translate(stripped)
        if isinstance(candidate, ObjectAddress) and _is_aarch64(session, candidate.object_id):
            return candidate
    return translated


def adjust_answers(session: Session, answers: list[Answer], rule: str) -> list[Answer]:
    """Move each hit in `answers`, the results of an exact lookup, to the instruction that `rule` selects."""
    if rule == "exact":
        return answers
    object_addresses = {
        hit: ObjectAddress(hit.object_id, to_signed(hit.address))
        for answer in answers
        for hit in answer
        if isinstance(hit, Location)
    }
    locations = locate_adjusted(session, list(object_addresses.values()), rule)
    return [
        [
            _mark_missing_call(
                session, locations[object_addresses[hit]]._replace(query=hit.query, doubtful=hit.doubtful)
            )
            if isinstance(hit, Location)
            else hit
            for hit in answer
        ]
        for answer in answers
    ]


def _format_address(address: int) -> str:
    """Format `address` as unsigned hex. One that exceeds 64 bits keeps its value, and so is a miss."""
    return hex(address & ADDRESS_MASK if -(1 << 63) <= address < 0 else address)


def lookup_runtime_addresses(
    session: Session,
    selector: Selector,
    translate: Callable[[int], ObjectAddress | Failure],
    operands: Sequence[int | str],
    rule: str,
) -> list[Answer]:
    """Return one answer for each of `operands`. A name, such as f+0x10, is independent of the load address."""
    queries = [
        strip_punctuation(escape_non_utf8(operand))
        if isinstance(operand, str)
        else _format_address(operand.__index__())
        for operand in operands
    ]
    numbers = {query: parse_hex(query) for query in queries}
    names = [query for query, number in numbers.items() if number is None]
    answers: dict[str, Answer] = {}
    if names:
        name_answers = lookup_operands(
            session, select_objects(session, selector, by_address=True), names, False, any(selector)
        )
        answers.update(zip(names, adjust_answers(session, name_answers, rule), strict=True))
    object_addresses = {
        query: _translate_signed(session, translate, number)
        for query, number in numbers.items()
        if number is not None
    }
    translated = [
        object_address
        for object_address in object_addresses.values()
        if isinstance(object_address, ObjectAddress)
    ]
    for object_id in {object_address.object_id for object_address in translated}:
        session.get_object_path(
            object_id
        )  # `translate` has its own session, and may have found an archived build
    locations = locate_adjusted(session, translated, rule)
    for query, object_address in object_addresses.items():
        if isinstance(object_address, Failure):
            answers[query] = [Miss.from_failure(query, object_address)]
        elif object_address in locations:
            hit = locations[object_address]._replace(query=query, runtime_address=numbers[query])
            answers[query] = [_mark_missing_call(session, hit)]
        else:
            answers[query] = [Miss(query, "in no loaded part of its object", Reason.OUT_OF_RANGE)]
    return [answers[query].copy() for query in queries]
