"""Formatting the results of `cidx where` as text and CSV."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from cidx.cli.options import FormatName
from cidx.cli.render.printer import Printer, RecordDecorator
from cidx.cli.terminal import (
    TextStyler,
    escape_unprintable,
    format_count,
    format_data_target,
    format_source_location,
    quote_string,
)
from cidx.core.addresses import parse_hex
from cidx.queries.base.records import Address, DataItem, Frame, Location, Miss

_MAX_DETAILED_OBJECTS = 3
_MIN_NUMBER_WIDTH = 4
_RUNTIME_FIELDS = ("runtime_address", "raw_address", "pc_rule", "candidates")
_RULE_DESCRIPTIONS = {
    "call": "the call that leads to {}",
    "fall_through": "the instruction before {}",
    "branch": "a jump to {}",
    "fused": "the compare of a jump that leads to {}",
    "byte_before": "the byte before {}, in code that is not decoded",
    "repeat": "as sampled: it repeats",
    "entry": "as sampled: the call that entered the function is not known",
    "no_call": "as given: it follows no call",
    "no_predecessor": "as sampled: nothing is known to lead here",
    "undecoded": "as sampled: no known instruction starts here",
}


class WhereRow(NamedTuple):
    """A Location in one row: its innermost frame has columns, and the other frames are text."""

    query: str
    object: str | None = None
    object_id: int | None = None
    address: Address | None = None
    file_offset: Address | None = None
    section: str | None = None
    symbol: str | None = None
    symbol_offset: int | None = None
    instruction: str | None = None
    function: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None
    inlined_into: str | None = None
    alternatives: str | None = None
    loop_depth: int | None = None
    miss: str | None = None


def _format_inline_chain(frames: tuple[Frame, ...]) -> str:
    return " < ".join(
        f"{frame.function or '??'} at {format_source_location(*frame[1:]) or '??'}" for frame in frames
    )


def make_where_row(hit: Location | Miss) -> WhereRow:
    if isinstance(hit, Miss):
        return WhereRow(hit.query, miss=hit.miss)
    return WhereRow(
        *hit[:6],
        hit.symbol,
        hit.symbol_offset,
        hit.instruction and hit.instruction.text,
        *(hit.frames[0] if hit.frames else Frame(None, None, None, None)),
        _format_inline_chain(hit.frames[1:]),
        "; ".join(_format_inline_chain(alternative.frames) for alternative in hit.alternatives),
        len(hit.loops),
    )


def format_source_lines(
    source: Sequence[tuple[int, str]], marked_line: int | None, style_text: TextStyler, indent: str
) -> Iterator[str]:
    """Yield the numbered lines of `source`, with a marker before `marked_line`."""
    for number, text in source:
        numbered_text = f"{number:>{max(len(str(source[-1][0])), _MIN_NUMBER_WIDTH)}} | {text}".rstrip()
        if number == marked_line:
            yield f"{indent}> {escape_unprintable(numbered_text)}"
        else:
            yield f"{indent}  {style_text(numbered_text, 'faint')}"


def format_frames(frames: tuple[Frame, ...], style_text: TextStyler, indent: str = "  ") -> Iterator[str]:
    for depth, frame in enumerate(frames):
        location = format_source_location(frame.file, frame.line, frame.column)
        suffix = (
            f" at {style_text(location, 'location')}"
            if location
            else style_text(" (no line information)", "faint")
        )
        yield f"{indent}{'inlined into ' if depth else ''}{style_text(frame.function or '??', 'name')}{suffix}"
        yield from format_source_lines(getattr(frame, "source", ()), frame.line, style_text, f"{indent}  ")


def format_source_frames(hit: Location, style_text: TextStyler, indent: str = "  ") -> Iterator[str]:
    yield from format_frames(hit.frames, style_text, indent)
    for alternative in hit.alternatives:
        yield f"{indent}or, folded into the same code:"
        yield from format_frames(alternative.frames, style_text, f"{indent}  ")


def format_doubt(hit: Location, style_text: TextStyler, indent: str = "  ") -> Iterator[str]:
    if hit.doubtful:
        yield style_text(f"{indent}(doubtful: {hit.doubtful})", "warning")


def _format_symbol(hit: Location) -> str:
    return (
        f"{hit.demangled}{f'+{hit.symbol_offset:#x}' if hit.symbol_offset else ''}" if hit.demangled else ""
    )


def _format_references(hit: Location) -> str:
    return ", ".join(
        format_data_target(target.address, target.name, target.text, target.through_slot)
        for target in hit.references
    )


def _format_data(hit: Location, item: DataItem) -> str:
    description = quote_string(item.text) if item.text else f"of {format_count(item.size, 'byte')}"
    if item.kind in ("slot", "pointer"):
        description = f"{'for' if item.kind == 'slot' else 'to'} {_format_references(hit)}"
    elif hit.references:
        description += f", with a pointer to {_format_references(hit)}"
    start_note = "" if item.address == hit.address else f"  (starts at {item.address:#x})"
    return f"  {'GOT slot' if item.kind == 'slot' else item.kind} {description}{start_note}"


def _format_hit(hit: Location, style_text: TextStyler) -> Iterator[str]:
    address = hex(hit.address)
    query_prefix = "" if hit.query == address else f"{escape_unprintable(hit.query)} = "
    symbol = f" {_format_symbol(hit)}" if hit.demangled else ""
    details = [f"{hit.section}+{hit.section_offset:#x}"] if hit.section else []
    details += [] if hit.file_offset is None else [f"file offset {hit.file_offset:#x}"]
    detail = style_text(f" ({', '.join(details)})" if details else "", "faint")
    yield (
        f"{query_prefix}{style_text(address, 'address')}{escape_unprintable(symbol)}"
        f" in {escape_unprintable(hit.object)}{detail}"
    )
    if hit.instruction:
        start_note = (
            "" if hit.instruction.address == hit.address else f"  (starts at {hit.instruction.address:#x})"
        )
        comment = f"  # {_format_references(hit)}" if hit.references else ""
        yield f"  {escape_unprintable(hit.instruction.text)}{comment}{style_text(start_note, 'faint')}"
    if hit.data:
        yield _format_data(hit, hit.data)
    if hit.pc_rule and hit.raw_address is not None:
        candidates_note = f"; or else {', '.join(map(hex, hit.candidates))}" if hit.candidates else ""
        yield style_text(
            f"  ({_RULE_DESCRIPTIONS[hit.pc_rule].format(hex(hit.raw_address))}{candidates_note})", "faint"
        )
    yield from format_source_frames(hit, style_text)
    yield from format_doubt(hit, style_text)
    for loop in hit.loops:
        location = format_source_location(loop.file, loop.line)
        suffix = f" at {style_text(location, 'location')}" if location else ""
        yield f"  in loop {loop.header:#x} (depth {loop.depth}){suffix}"


def _format_brief_hit(hit: Location, style_text: TextStyler) -> str:
    frame = hit.frames[0] if hit.frames else Frame(None, None, None, None)
    location = format_source_location(frame.file, frame.line)
    return (
        f"  {escape_unprintable(hit.object)}: {style_text(_format_symbol(hit) or hex(hit.address), 'name')}"
        + (f" at {style_text(location, 'location')}" if location else "")
        + (style_text(f" (doubtful: {hit.doubtful})", "warning") if hit.doubtful else "")
    )


def _format_hits_in_several_objects(
    query: str, hits: list[Location], style_text: TextStyler
) -> Iterator[str]:
    """Nearly every library maps a low address, so say first which have code there, and list only those.

    Where none has, the hits of a name are listed, but of an address only the first.
    """
    object_count = len({hit.object_id for hit in hits})
    code_ids = {hit.object_id for hit in hits if hit.in_code}
    is_address = parse_hex(query) is not None
    listed_ids = code_ids or {hit.object_id for hit in (hits[:1] if is_address else hits)}
    yield style_text(
        f"{query} is in {object_count:,} objects, and is code in {len(code_ids) or 'none'} of them; choose with -o",
        "faint",
    )
    for hit in hits:
        if hit.object_id in listed_ids and len(listed_ids) > _MAX_DETAILED_OBJECTS:
            yield _format_brief_hit(hit, style_text)
        elif hit.object_id in listed_ids:
            yield from _format_hit(hit, style_text)


def format_locations(records: list[Location | Miss]) -> Iterator[str]:
    style_text = TextStyler()
    for query, group in groupby(records, lambda record: record.query):
        results = list(group)
        hits = [record for record in results if isinstance(record, Location)]
        yield from (
            f"{escape_unprintable(query)}: {style_text(record.miss, 'warning')}"
            for record in results
            if isinstance(record, Miss)
        )
        if any(hit.object_id != hits[0].object_id for hit in hits):
            yield from _format_hits_in_several_objects(query, hits, style_text)
        else:
            yield from (line for hit in hits for line in _format_hit(hit, style_text))


def create_where_printer(
    format: FormatName, has_runtime_columns: bool, decorate: RecordDecorator | None = None
) -> Printer:
    fields = (*_RUNTIME_FIELDS, "doubtful") if has_runtime_columns else ("doubtful",)
    columns = WhereRow.__annotations__ | {name: Location.__annotations__[name] for name in fields}
    row_type: Any = NamedTuple("kind", columns.items())  # type: ignore[misc]

    def make_row(hit: Location | Miss) -> tuple[object, ...]:
        return (*make_where_row(hit), *[getattr(hit, name, None) for name in fields])

    return Printer(format, format_locations, row_type, make_row, decorate)
