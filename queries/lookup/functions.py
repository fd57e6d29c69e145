"""Resolving an operand to functions. Addresses are signed."""

from typing import NamedTuple

from cidx.core.addresses import parse_hex, to_signed
from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import (
    ObjectAddress,
    find_ambiguous_words,
    make_ambiguity_failure,
    resolve_name,
    strip_punctuation,
)
from cidx.queries.lookup.regions import iter_containing_regions
from cidx.queries.lookup.suggestions import add_suggestions

_CONTAINING_FUNCTION = """
SELECT f.id, f.object_id, f.name, f.address FROM functions f WHERE f.id = (
  SELECT iif(:address < end_address, function_id, NULL) FROM function_ranges
  WHERE object_id = :id AND start_address <= :address ORDER BY start_address DESC LIMIT 1)
"""
_RANGES = """
SELECT start_address, end_address FROM function_ranges WHERE function_id = ? ORDER BY start_address != ?, 1
"""


class Function(NamedTuple):
    id: int
    object_id: int
    name: str | None
    address: int


def find_code_addresses(session: Session, ids: list[int], text: str) -> list[ObjectAddress] | Failure:
    """Resolve `text` (a name, a glob or an address) to code addresses in the objects `ids`, or a `Failure`."""
    number = parse_hex(text)
    if number is None:
        addresses = resolve_name(session, ids, text)
        return add_suggestions(session, ids, text, addresses) if isinstance(addresses, Failure) else addresses
    if text[0].isalpha() and find_ambiguous_words(session, ids, [text]):
        return make_ambiguity_failure(text)
    regions = iter_containing_regions(session, ids, [to_signed(number)])
    object_addresses = [
        ObjectAddress(region.object_id, address) for region, (address,) in regions if region.executable
    ]
    return object_addresses or Failure(Reason.OUT_OF_RANGE, "outside the code of every selected object")


def find_containing_function(session: Session, object_id: int, address: int) -> Function | None:
    rows = session.fetch_rows(_CONTAINING_FUNCTION, {"id": object_id, "address": address})
    return Function(*rows[0]) if rows else None


def find_functions(session: Session, ids: list[int], text: str) -> list[Function] | Failure:
    """Resolve `text` (a name, a glob or an address) to functions in the objects `ids`, or a `Failure`."""
    object_addresses = find_code_addresses(session, ids, strip_punctuation(text))
    if isinstance(object_addresses, Failure):
        return object_addresses
    functions = [find_containing_function(session, *object_address) for object_address in object_addresses]
    return list(dict.fromkeys(filter(None, functions))) or Failure(Reason.NO_CODE, "in no function")


def get_function_ranges(session: Session, function: Function) -> list[tuple[int, int]]:
    """Return the address ranges of `function`, starting with the range of its entry."""
    return session.fetch_rows(_RANGES, [function.id, function.address])
