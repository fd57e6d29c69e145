"""Selecting the version of a function to report. An imported graph overrides the graph of its binary."""

from typing import NamedTuple

from cidx.core.addresses import parse_hex
from cidx.core.failures import Failure, Reason
from cidx.queries.base.selection import require_single_object
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.functions import Function, find_functions
from cidx.queries.lookup.operands import find_ambiguous_words, strip_punctuation
from cidx.queries.lookup.range_queries import find_inline_chains
from cidx.store.object_kinds import format_is_graph

_BINARIES = f"""
SELECT o.parent_id FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value
WHERE {format_is_graph("o")} AND o.parent_id IS NOT NULL AND o.member IS NULL
"""
_IMPORTED_VERSIONS = """
SELECT f.id, f.object_id, f.name, f.address FROM _imported_functions i CROSS JOIN objects o ON o.id = i.object_id
CROSS JOIN functions f ON f.id = i.function_id WHERE i.original = ? AND o.parent_id = ? ORDER BY f.id DESC
"""
_ORIGIN = """
SELECT i.numbered, f.id, f.object_id, f.name, f.address
FROM _imported_functions i CROSS JOIN objects o ON o.id = i.object_id
LEFT JOIN functions f ON f.object_id = o.parent_id AND f.address = i.original
WHERE i.object_id = ? AND i.function_id = ?
"""


class Origin(NamedTuple):
    imported: bool
    numbered: bool
    original: Function  # the binary's function that it overrides, or else the function itself


def find_origin(session: Session, function: Function) -> Origin:
    for numbered, *original in session.fetch_rows(_ORIGIN, [function.object_id, function.id]):
        return Origin(True, bool(numbered), Function(*original) if original[0] else function)
    return Origin(False, False, function)


def list_imported_versions(session: Session, function: Function) -> list[Function]:
    """Return the imported versions of the binary's `function`, latest first."""
    return [
        Function(*row)
        for row in session.fetch_rows(_IMPORTED_VERSIONS, [function.address, function.object_id])
    ]


def select_version(session: Session, ids: set[int], function: Function) -> Function | None:
    """Return the version of the binary's `function` that a query of the objects `ids` reports, if any."""
    versions = [*list_imported_versions(session, function), function]
    if function.object_id in ids:
        return versions[0]
    return next((version for version in versions if version.object_id in ids), None)


def find_graph_functions(session: Session, ids: list[int], text: str) -> list[Function] | Failure:
    """Return the reported version of each function that `text` matches in the objects `ids`.

    A name is expected, so an ambiguous word such as `add` is parsed as a name and not as hex.
    """
    searched_ids = sorted({*ids, *session.fetch_column(_BINARIES, [format_json_array(ids)])})
    if (
        text[:1].isalpha()
        and parse_hex(text) is not None
        and find_ambiguous_words(session, searched_ids, [text])
    ):
        text += "+0"
    functions = find_functions(session, searched_ids, text)
    if isinstance(functions, Failure):
        return functions
    if parse_hex(strip_punctuation(text)) is not None:
        require_single_object(session, [function.object_id for function in functions], text)
    selected = set(ids)
    versions = [version for function in functions if (version := select_version(session, selected, function))]
    return versions or Failure(Reason.UNKNOWN_NAME, "the imported graph does not have this function")


def find_source_lines(
    session: Session, origin: Origin, sorted_addresses: list[int]
) -> list[tuple[str | None, int | None]]:
    """Return the innermost file and line at each of a function's `sorted_addresses`."""
    if origin.numbered:
        return [(None, None)] * len(sorted_addresses)
    chains = find_inline_chains(session, origin.original.object_id, sorted_addresses)
    return [(frames[0].file, frames[0].line) if frames else (None, None) for frames in chains]
