"""The instructions and pointers that refer to a symbol, an address or a string."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from cidx.core.addresses import parse_hex, to_signed, to_unsigned
from cidx.core.demangle import format_stub_name, list_base_names
from cidx.core.enums import ADDRESS, INFERRED, POINTER, SLOT
from cidx.core.failures import Failure, Reason
from cidx.queries.base.lines_only import describe_lines_only
from cidx.queries.base.records import Frame, Miss, Reference
from cidx.queries.base.selection import is_glob, to_sqlite_glob
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.disassembly import format_symbol_offset
from cidx.queries.lookup.operands import (
    ObjectAddress,
    find_ambiguous_words,
    resolve_name,
    strip_punctuation,
)
from cidx.queries.lookup.range_queries import find_covering_symbols, find_data_targets, find_frames
from cidx.queries.lookup.regions import iter_containing_regions
from cidx.queries.lookup.symbol_search import find_symbols, matches_name

_TO_RANGES = """
SELECT d.object_id, d.address, d.kind, d.target, j.key FROM json_each(?) j
CROSS JOIN _data_references d ON d.object_id = json_extract(j.value, '$[0]')
  AND d.target BETWEEN json_extract(j.value, '$[1]') AND json_extract(j.value, '$[2]')
"""
_TO_NAMES = """
SELECT d.object_id, d.address, d.kind FROM json_each(:names) j CROSS JOIN _reference_names n ON n.name = j.value
CROSS JOIN _data_references d ON d.name_id = n.id WHERE +n.object_id IN (SELECT value FROM json_each(:ids))
"""
_SYMBOLS_AT = """
SELECT s.object_id, s.address, s.size, s.kind, s.name, s.exported FROM json_each(?) j CROSS JOIN symbols s
  ON s.object_id = json_extract(j.value, '$[0]') AND s.address = json_extract(j.value, '$[1]')
WHERE s.kind NOT IN ('tls', 'absolute')
"""
# A program has its own copy of a library's variable, and may use a PLT stub as a function's address.
_LINKED_SYMBOLS = """
SELECT s.object_id, s.address, s.size, s.kind FROM json_each(:names) j CROSS JOIN symbols s ON s.name = j.value
WHERE (s.exported OR s.kind = 'plt') AND s.kind NOT IN ('tls', 'absolute')
  AND +s.object_id IN (SELECT value FROM json_each(:ids))
"""
_IMPORTS = """
SELECT DISTINCT i.name, i.demangled FROM json_each(:ids) j CROSS JOIN imports i ON i.object_id = j.value WHERE {}
"""
_IMPORTS_WITH_WORD = _IMPORTS.format("instr(i.demangled, :word)")
_IMPORTS_BY_GLOB = _IMPORTS.format("i.name GLOB :glob OR i.demangled GLOB :glob")
_OUTDATED_PATHS = """
SELECT o.path FROM json_each(?) j CROSS JOIN _provenance v ON v.object_id = j.value
CROSS JOIN objects o ON o.id = v.object_id WHERE v.is_image_outdated AND o.has_code
"""
_UNSEARCHED_PATHS = """
SELECT o.path FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value
WHERE o.decoder IS NULL AND (o.has_code OR o.has_lines)
  OR o.isa NOT IN ('x86-64', 'i386', 'a64', 'a32', 't32', 'riscv32', 'riscv64')
"""
_INFERRED_DOUBT = "the operand is a constant that equals this address, and no relocation confirms it"
_FORMAT_DOUBT = "no string contains the text; this one matches the most of it"
_JOINED_DOUBT = "strings are joined here without terminators, and this one may end before the text"
# More targets than this in one string are not shared suffixes: Go and Rust do not terminate their strings.
_MAX_SUFFIX_COUNT = 8
_NO_FRAME = Frame(None, None, None, None)


class _Range(NamedTuple):
    object_id: int
    first: int
    last: int


class _Site(NamedTuple):
    object_id: int
    address: int
    kind: int  # as it is stored


_Sites = dict[_Site, str | None]  # each with the reason why it is doubtful


class _Subject(NamedTuple):
    """What to find the references to: address ranges, and names that other objects leave undefined."""

    ranges: set[_Range]
    names: set[str]


def _make_range(object_id: int, address: int, size: int, kind: str) -> _Range:
    """Return the addresses that stand for a symbol: all of a variable, but only a function's entry.

    A pointer to a Thumb function is one past its entry.
    """
    covered_size = size if kind in ("object", "label") else min(size, 2)
    return _Range(object_id, address, address + max(covered_size, 1) - 1)


def _resolve_addresses(session: Session, ids: list[int], text: str) -> list[ObjectAddress] | Failure:
    number = parse_hex(text)
    if number is None:
        return resolve_name(session, ids, text)
    regions = iter_containing_regions(session, ids, [to_signed(number)])
    addresses = [ObjectAddress(region.object_id, address) for region, (address,) in regions]
    return addresses or Failure(Reason.OUT_OF_RANGE, "outside every selected object")


def _find_import_names(session: Session, ids: list[int], text: str) -> set[str]:
    parameters = {
        "ids": format_json_array(ids),
        "word": list_base_names(text)[0],
        "glob": to_sqlite_glob(text),
    }
    return {
        name
        for name, demangled in session.fetch_rows(_IMPORTS_WITH_WORD, parameters)
        if matches_name(demangled, text, name)
    } or set(session.fetch_column(_IMPORTS_BY_GLOB, parameters) if is_glob(text) else ())


def _resolve_subject(session: Session, ids: list[int], text: str) -> _Subject | Failure:
    is_name = parse_hex(text) is None or bool(find_ambiguous_words(session, ids, [text]))
    symbols = find_symbols(session, ids, text) if is_name else []
    addresses = [
        ObjectAddress(symbol.object_id, symbol.address)
        for symbol in symbols
        if symbol.kind not in ("tls", "absolute")
    ]
    names = {symbol.name for symbol in symbols if symbol.binding != "local" or symbol.kind == "tls"}
    if is_name and _find_named_sites(session, ids, [text]):
        names.add(text)
    if is_name and "+" not in text and (is_glob(text) or not (addresses or names)):
        names |= _find_import_names(session, ids, text)
    if not addresses and not names:
        resolved = _resolve_addresses(session, ids, text)
        if isinstance(resolved, Failure):
            return resolved
        addresses = resolved
    ranges = {_Range(object_id, address, address) for object_id, address in addresses}
    for object_id, address, size, kind, name, is_exported in session.fetch_rows(
        _SYMBOLS_AT, [json.dumps(addresses)]
    ):
        ranges.add(_make_range(object_id, address, size, kind))
        names.update([name] if is_exported else [])
    parameters = {"names": json.dumps([*names, *map(format_stub_name, names)]), "ids": format_json_array(ids)}
    ranges.update(_make_range(*row) for row in session.fetch_rows(_LINKED_SYMBOLS, parameters))
    return _Subject(ranges, names)


def _find_named_sites(session: Session, ids: list[int], names: Iterable[str]) -> set[_Site]:
    parameters = {"names": json.dumps(list(names)), "ids": format_json_array(ids)}
    return set(map(_Site._make, session.fetch_rows(_TO_NAMES, parameters)))


def _find_range_sites(session: Session, ranges: Iterable[_Range]) -> set[_Site]:
    return {_Site(*row[:3]) for row in session.fetch_rows(_TO_RANGES, [json.dumps(list(ranges))])}


def _add_slot_users(session: Session, sites: _Sites) -> _Sites:
    """Return `sites`, and the instructions that refer to those of them that are GOT slots."""
    slots = [site for site in sites if site.kind == SLOT]
    ranges = [_Range(slot.object_id, slot.address, slot.address) for slot in slots]
    rows = session.fetch_rows(_TO_RANGES, [json.dumps(ranges)])
    return sites | {_Site(*row[:3]): sites[slots[row[4]]] for row in rows if row[2] not in (POINTER, SLOT)}


def _iter_records(session: Session, sites: _Sites) -> Iterator[Reference]:
    for object_id, group in groupby(sorted(sites), itemgetter(0)):
        object_sites = list(group)
        addresses = [site.address for site in object_sites]
        path = session.get_object_path(object_id)
        targets = find_data_targets(session, object_id, sorted(set(addresses)))
        symbols = find_covering_symbols(session, object_id, addresses)
        chains = find_frames(session, object_id, addresses)
        for site, symbol, chain in zip(object_sites, symbols, chains, strict=True):
            # Of an instruction's two references, the one that takes an address is the last.
            candidates = targets[site.address]
            target = candidates[-1] if site.kind & ~INFERRED == ADDRESS else candidates[0]
            frames = chain if chain and target.kind != "pointer" else (_NO_FRAME,)
            outermost = frames[-1] if len(frames) > 1 else _NO_FRAME
            yield Reference(
                path,
                object_id,
                to_unsigned(site.address),
                target.kind,
                target.address,
                target.name,
                target.text,
                target.through_slot,
                format_symbol_offset(symbol, site.address),
                frames[-1].function,
                frames[0].function if len(frames) > 1 else None,
                frames[0].file,
                frames[0].line,
                outermost.file,
                outermost.line,
                sites[site] or (_INFERRED_DOUBT if target.inferred else None),
            )


def _describe_gap(session: Session, ids: list[int], subject_ids: set[int]) -> str | None:
    """Say why references may be missing from the objects `ids`, of which `subject_ids` have the target."""

    def describe_paths(paths: list[str]) -> str:
        return paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1:,} more"

    if paths := session.fetch_column(_OUTDATED_PATHS, [format_json_array(ids)]):
        return f'an earlier format stored no references for {describe_paths(paths)}; "cidx build" adds them'
    if message := describe_lines_only(session, ids, "references"):
        return message
    if paths := session.fetch_column(_UNSEARCHED_PATHS, [format_json_array(sorted(subject_ids))]):
        return f"references from the code of {describe_paths(paths)} are unknown: cidx has not analysed its operands"
    return None


def _make_results(session: Session, query: str, sites: _Sites, gap: str | None) -> list[Reference | Miss]:
    if gap and not sites:
        return [Miss(query, gap, Reason.INSUFFICIENT_DATA)]
    if gap:
        session.notify_once(gap)
    return list(_iter_records(session, _add_slot_users(session, sites)))


def find_references(session: Session, ids: list[int], query: str) -> list[Reference | Miss]:
    """Return the references to `query`, a name or an address, from the objects `ids`."""
    text = strip_punctuation(query)
    subject = _resolve_subject(session, ids, text)
    if isinstance(subject, Failure):
        from cidx.queries.lookup.suggestions import add_suggestions

        return [Miss.from_failure(query, add_suggestions(session, ids, text, subject))]
    sites = _find_range_sites(session, subject.ranges) | _find_named_sites(session, ids, subject.names)
    gap = _describe_gap(session, ids, {object_id for object_id, _, _ in subject.ranges})
    return _make_results(session, query, dict.fromkeys(sites), gap)


def find_string_references(session: Session, ids: list[int], query: str) -> list[Reference | Miss]:
    """Return the references to the strings that contain `query`, or else to the format that prints it."""
    from cidx.queries.lookup.string_search import find_containing_strings, find_format_strings

    text = query.rstrip("\r\n") or query  # a compiler drops the newline when it turns printf into puts
    matches, doubt = find_containing_strings(session, ids, text), None
    if not matches:
        matches, doubt = find_format_strings(session, ids, text), _FORMAT_DOUBT
    if not matches and not describe_lines_only(session, ids, "strings"):
        return [Miss(query, "no string of 4 bytes or more contains this text", Reason.UNKNOWN_NAME)]
    sites: _Sites = {}
    rows = sorted(session.fetch_rows(_TO_RANGES, [json.dumps(matches)]), key=itemgetter(4))
    for match_index, group in groupby(rows, itemgetter(4)):
        targets = {_Site(*row[:3]): row[3] for row in group}
        nearest = max(targets.values())
        is_joined = len(set(targets.values())) > _MAX_SUFFIX_COUNT
        site_doubt = _JOINED_DOUBT if is_joined and nearest != matches[match_index].last_address else doubt
        sites |= {site: site_doubt for site, target in targets.items() if target == nearest or not is_joined}
    gap = _describe_gap(session, ids, {match.object_id for match in matches})
    return _make_results(session, query, sites, gap)
