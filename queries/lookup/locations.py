"""Building the `Location` records of addresses."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Final, cast

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import parse_hex, to_signed, to_unsigned
from cidx.core.columns import argsort_column, new_record
from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import (
    Alternative,
    DataTarget,
    EnclosingLoop,
    Frame,
    Instruction,
    Location,
    Miss,
)
from cidx.queries.base.session import Session
from cidx.queries.lookup.folded_code import find_folded_copies, resolve_copy_names
from cidx.queries.lookup.operands import (
    ObjectAddress,
    find_ambiguous_words,
    make_ambiguity_failure,
    resolve_operand,
    strip_punctuation,
)
from cidx.queries.lookup.range_queries import (
    find_covering_symbols,
    find_data_items,
    find_data_targets,
    find_enclosing_loops,
    find_inline_chains,
    find_instructions,
    is_nameless,
    with_function_name,
)
from cidx.queries.lookup.regions import Region, iter_containing_regions

Answer = list[Location | Miss]
_CodeDetails = tuple[
    list[Instruction | None], list[tuple[EnclosingLoop, ...]], dict[int, tuple[DataTarget, ...]]
]
_NO_HITS: Final[list[Location]] = []
_MIN_ADDRESSES_FOR_THREAD: Final = 4000


def _query_code(object_id: int, addresses: list[int], session: Session) -> _CodeDetails:
    instructions = find_instructions(session, object_id, addresses)
    starts = [to_signed(instruction.address) for instruction in instructions if instruction is not None]
    loops = find_enclosing_loops(session, object_id, addresses)
    return instructions, loops, find_data_targets(session, object_id, list(dict.fromkeys(starts)))


def _start_code_query(
    session: Session, object_id: int, addresses: list[int]
) -> AbstractContextManager[Callable[[], _CodeDetails]]:
    query = partial(_query_code, object_id, addresses)
    if len(addresses) < _MIN_ADDRESSES_FOR_THREAD:
        return nullcontext(partial(query, session))
    from cidx.queries.lookup.parallel import run_in_background

    return run_in_background(session, query)


def _locate_in_object(
    session: Session, object_id: int, regions: list[tuple[Region, list[int]]]
) -> list[Location]:
    """Return a `Location` for each address in `regions`, in order, with the address itself as the query."""
    path = session.get_object_path(object_id)
    addresses = [address for _, region_addresses in regions for address in region_addresses]
    code_addresses = [
        address for region, region_addresses in regions if region.executable for address in region_addresses
    ]
    with _start_code_query(session, object_id, code_addresses) as get_code_details:
        symbols = find_covering_symbols(session, object_id, addresses)
        chains = find_inline_chains(session, object_id, code_addresses)
        copies = find_folded_copies(session, object_id, addresses, symbols)
        data_addresses = [
            address
            for region, region_addresses in regions
            if not region.executable
            for address in region_addresses
        ]
        items = find_data_items(session, object_id, data_addresses)
        instructions, loops, targets = get_code_details()
    pointers = [pointer for _, pointer in items.values() if pointer is not None]
    targets.update(find_data_targets(session, object_id, list(dict.fromkeys(pointers))))
    locations: list[Location] = []
    row: i64 = 0
    for region, region_addresses in regions:
        start, file_offset, section, in_code = (
            region.address,
            region.file_offset,
            region.section,
            bool(region.executable),
        )
        for address in region_addresses:
            symbol = symbols[len(locations)]
            frames: tuple[Frame, ...] = chains[row] if in_code else ()
            alternatives: tuple[Alternative, ...] = ()
            if copies and address in copies:
                symbol, alternatives = resolve_copy_names(session, object_id, symbol, frames, copies[address])
            elif in_code and symbol is not None and is_nameless(frames):
                frames = with_function_name(frames, symbol.demangled)
            unsigned = to_unsigned(address)
            instruction = instructions[row] if in_code else None
            item = None if in_code else items.get(address)
            referrer = to_signed(instruction.address) if instruction else item[1] if item else None
            fields = (
                hex(unsigned),
                path,
                object_id,
                unsigned,
                None if file_offset is None else file_offset + address - start,
                section,
                None if section is None else address - start,
                in_code,
                None if symbol is None else symbol.name,
                None if symbol is None else symbol.demangled,
                None if symbol is None else address - symbol.address,
                instruction,
                frames,
                alternatives,
                loops[row] if in_code else (),
                None,
                None,
                None,
                (),
                None,
                () if referrer is None else targets.get(referrer, ()),
                None if item is None else item[0],
            )
            locations.append(new_record(Location, fields))
            row += 1 if in_code else 0
    return locations


def _locate(
    session: Session, ids: list[int], sorted_values: list[int], are_offsets: bool
) -> list[list[Location]]:
    """Return the hits of each of `sorted_values` (signed addresses or file offsets), with hits in code first."""
    by_object: dict[int, list[tuple[Region, list[int]]]] = {}
    rows: dict[int, list[int]] = {}
    for region, region_values in iter_containing_regions(session, ids, sorted_values, are_offsets):
        first = bisect_left(sorted_values, region_values[0])
        rows.setdefault(region.object_id, []).extend(range(first, first + len(region_values)))
        if are_offsets:
            region_values = [offset - (region.file_offset or 0) + region.address for offset in region_values]
        by_object.setdefault(region.object_id, []).append((region, region_values))
    hits = [_NO_HITS] * len(sorted_values)
    for object_id, regions in by_object.items():
        for row, location in zip(
            rows[object_id], _locate_in_object(session, object_id, regions), strict=True
        ):
            if hits[row] is _NO_HITS:
                hits[row] = [location]
            else:
                hits[row].append(location)
    for locations in hits if len(by_object) > 1 else ():
        if len(locations) > 1:
            locations.sort(key=_is_outside_code)
    return hits


def _locate_each(
    session: Session, ids: list[int], values: vec[i64], are_offsets: bool
) -> list[list[Location]]:
    """Return the hits of each of `values`, which may be unsorted. Each duplicate value gets a separate list."""
    order = argsort_column(values)
    sorted_values: list[int] = []
    for index in range(i64(len(order))):
        if index == 0 or values[order[index]] != values[order[index - 1]]:
            sorted_values.append(values[order[index]])
    distinct = _locate(session, ids, sorted_values, are_offsets)
    hits = [_NO_HITS] * len(values)
    distinct_index: i64 = -1
    for index in range(i64(len(order))):
        if index == 0 or values[order[index]] != values[order[index - 1]]:
            distinct_index += 1
            hits[order[index]] = distinct[distinct_index]
        else:
            hits[order[index]] = distinct[distinct_index].copy()
    return hits


def _is_outside_code(location: Location) -> bool:
    return not location.in_code


def locate_addresses(
    session: Session, object_addresses: list[ObjectAddress]
) -> dict[ObjectAddress, Location]:
    by_object: dict[int, list[int]] = {}
    for object_address in object_addresses:
        if -1 <= object_address.address >> 63 <= 0:  # an offset can overflow 64 bits
            by_object.setdefault(object_address.object_id, []).append(object_address.address)
    return {
        ObjectAddress(object_id, address): locations[0]
        for object_id, addresses in by_object.items()
        for address, locations in zip(
            addresses, _locate_each(session, [object_id], vec[i64](addresses), False), strict=True
        )
        if locations
    }


def _make_answer(query: str, locations: list[Location], miss_message: str) -> Answer:
    if not locations:
        return [Miss(query, miss_message, Reason.OUT_OF_RANGE)]
    return [hit if hit[0] == query else new_record(Location, (query, *hit[1:])) for hit in locations]


def _fits_64_bits(number: int) -> bool:
    return -1 <= number >> 63 <= 1


def lookup_operands(
    session: Session, ids: list[int], operands: Sequence[int | str], are_offsets: bool, is_narrowed: bool
) -> list[Answer]:
    """Return one answer for each of `operands`, in order."""
    queries: list[str] = []  # empty for an integer whose Location already has the right query
    numbers: list[int | None] = []
    words: list[str] = []
    for operand in operands:
        if isinstance(operand, int):
            number: int | None = operand
            queries.append("" if operand >= 0 and not are_offsets and operand >> 64 == 0 else hex(operand))
        else:
            query = strip_punctuation(operand)
            number = parse_hex(query)
            queries.append(query)
            if number is not None and query[0].isalpha():
                words.append(query)
        numbers.append(to_signed(number) if number is not None and _fits_64_bits(number) else None)
    ambiguous = set() if are_offsets else find_ambiguous_words(session, ids, words)
    hits = _locate_each(
        session, ids, vec[i64]([value for value in numbers if value is not None]), are_offsets
    )
    names = {queries[row] for row, number in enumerate(numbers) if number is None}
    resolved = {
        name: Failure(Reason.INVALID_OPERAND, "not a hexadecimal file offset")
        if are_offsets
        else resolve_operand(session, ids, name)
        for name in names
    }
    locations_by_address = locate_addresses(
        session,
        [
            address
            for result in resolved.values()
            if not isinstance(result, Failure)
            for address in result.addresses
        ],
    )
    miss_message = f"outside every {'selected' if is_narrowed else 'indexed'} object"
    if are_offsets:
        miss_message = f"in no loaded part of any {'selected' if is_narrowed else 'indexed'} object's file"
    answers: list[Answer] = []
    hit_index: i64 = 0
    for row, number in enumerate(numbers):
        query = queries[row]
        if number is None:
            resolution = resolved[query]
            if isinstance(resolution, Failure):
                from cidx.queries.lookup.suggestions import add_suggestions

                answers.append([Miss.from_failure(query, add_suggestions(session, ids, query, resolution))])
            else:
                locations = [
                    locations_by_address[object_address]
                    for object_address in resolution.addresses
                    if object_address in locations_by_address
                ]
                if resolution.doubt:
                    locations = [hit._replace(doubtful=resolution.doubt) for hit in locations]
                answers.append(_make_answer(query, locations, miss_message))
            continue
        locations = hits[hit_index]
        hit_index += 1
        if not query:
            answers.append(
                cast(Answer, locations)
                if locations
                else [Miss(hex(to_unsigned(number)), miss_message, Reason.OUT_OF_RANGE)]
            )
        elif ambiguous and query in ambiguous:
            answers.append([Miss.from_failure(query, make_ambiguity_failure(query))])
        else:
            answers.append(_make_answer(query, locations, miss_message))
    return answers
