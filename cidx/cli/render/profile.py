"""Profiles as text."""

import os
from collections.abc import Iterator
from typing import Any

from cidx.cli.render.abbreviation import make_path_relative
from cidx.cli.terminal import (
    TextStyler,
    escape_unprintable,
    format_count,
    format_source_location,
    format_table,
)
from cidx.queries.profiles.records import Annotation, EventProfile, Group

_MAX_LISTED_CAUSES = 12
_MAX_NAME_LENGTH = 60
REPORT_COLUMNS = {
    "line": ["line", "function"],
    "function": ["function", "object"],
    "instruction": ["address", "instruction", "line", "function", "recorded at"],
    "loop": ["header", "depth", "line", "function"],
    "object": ["object"],
    "stall": ["stall reason"],
}


def format_percent(share: float) -> str:
    return f"{share:6.1%}" if share >= 0.0005 else " <0.1%" if share else " " * 6


def format_totals(function: Annotation) -> str:
    return (
        f"{format_count(function.samples, 'sample')}, {function.share:.1%} self,"
        f" {function.inclusive_share:.1%} inclusive"
    )


def format_heading(profile: EventProfile) -> str:
    event = f" of {escape_unprintable(profile.event)}" if profile.event else ""
    callers = "; callers are attributed to their call instructions" if profile.has_callers else ""
    return f"{format_count(profile.samples, 'sample')}{event} ({profile.attribution}{callers})"


def format_unresolved(profile: EventProfile) -> Iterator[str]:
    causes = profile.unresolved
    if causes:
        yield f"{format_count(sum(cause.samples for cause in causes), 'sample')} unresolved:"
    for cause in causes[:_MAX_LISTED_CAUSES]:
        reason = (
            cause.reason
            if cause.object is None or cause.object in cause.reason
            else f"{cause.object}: {cause.reason}"
        )
        yield f"  {format_percent(cause.share)}  {cause.samples or 'callers':>7}  {escape_unprintable(reason)}"
    if rest := causes[_MAX_LISTED_CAUSES:]:
        share, samples = sum(cause.share for cause in rest), sum(cause.samples for cause in rest)
        yield f"  {format_percent(share)}  {samples:>7}  in {format_count(len(rest), 'more location')}"
    commands = [cause.command for cause in causes if cause.command]
    if paths := dict.fromkeys(command.removeprefix("cidx build ") for command in commands):
        yield f"To index what is missing: cidx build {escape_unprintable(' '.join(paths))}"


def _truncate_name(text: str) -> str:
    return text if len(text) <= _MAX_NAME_LENGTH else f"{text[: _MAX_NAME_LENGTH - 3]}..."


def _make_cells(group: Any) -> dict[str, object]:
    """Return the cells of `group` by column name. Columns that its type lacks are empty."""
    fields = group._asdict()
    if "stall_reason" in fields:
        return {"stall reason": group.stall_reason or "[not recorded]"}
    if "function" not in fields:
        path = make_path_relative(group.object) if group.object else ""
        return {"object": f"{path} [unresolved]".lstrip() if group.unresolved else path}
    file = fields.get("file")
    position = format_source_location(file and make_path_relative(file), fields.get("line"))
    if not (fields.get("line") or group.unresolved or fields.get("depth") == 0):
        position = f"{position} [no line]".lstrip()
    name = os.path.basename(group.object or "")
    start = fields.get("address", fields.get("header"))
    fallback_name = f"[unresolved] {name}".rstrip() if group.unresolved else f"?? in {name}"
    if "inlined" in fields:  # grouped by function, where the object has its own column
        fallback_name = "[unresolved]" if group.unresolved else "??" if start is None else hex(start)
    suffix = " [unresolved]" if group.unresolved else " [inlined]" if fields.get("inlined") else ""
    raw_addresses = [hex(raw) for raw in fields.get("raw_addresses", ()) if raw != start]
    rules = [rule for rule in fields.get("rules", ()) if rule != "exact"]
    return {
        "function": group.function + suffix if group.function else fallback_name,
        "object": name,
        "line": position,
        "address": None if start is None else hex(start),
        "header": "no loop" if fields.get("depth") == 0 else None if start is None else hex(start),
        "depth": fields.get("depth") or None,
        "instruction": fields.get("text"),
        "recorded at": " ".join(raw_addresses + [f"({', '.join(rules)})"] * bool(rules)),
    }


def make_group_cells(group: Group, by: str) -> list[object]:
    """Return the cells of `group` under `REPORT_COLUMNS[by]`."""
    cells, columns = _make_cells(group), REPORT_COLUMNS[by]
    if "function" in columns[:-1]:
        cells["function"] = _truncate_name(str(cells["function"]))
    return list(map(cells.get, columns))


def format_report(profile: EventProfile, by: str, groups: list[Group], top: int) -> Iterator[str]:
    rows = [
        [
            format_percent(group.share),
            format_percent(group.inclusive_share),
            group.samples,
            *make_group_cells(group, by),
        ]
        for group in groups[:top]
    ]
    return format_table_report(
        profile, ["  self", " incl.", "samples", *REPORT_COLUMNS[by]], rows, groups[top:]
    )


def format_table_report(
    profile: EventProfile, column_names: list[str], cell_rows: list[list[object]], rest: list[Group]
) -> Iterator[str]:
    """Yield a table between the heading of `profile` and its unresolved samples. `rest` are the omitted groups."""
    style_text = TextStyler()
    yield format_heading(profile)
    yield ""
    header, *rows = format_table(column_names, cell_rows)
    yield style_text(header, "faint")
    yield from rows
    if rest:
        samples = format_count(sum(group.samples for group in rest), "sample")
        yield style_text(
            f"and {format_count(len(rest), 'more row')} with {samples}; --top 0 shows all", "faint"
        )
    if unresolved := list(format_unresolved(profile)):
        yield from ["", *unresolved]


def format_folded_stacks(stacks: dict[tuple[str, ...], int]) -> Iterator[str]:
    for names, samples in stacks.items():
        yield f"{escape_unprintable(';'.join([name.replace(';', ':') for name in names]))} {samples}"
