"""A comparison of two builds as text."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from cidx.cli.terminal import (
    TextStyler,
    escape_unprintable,
    format_count,
    format_source_location,
    format_table,
)
from cidx.queries.diff.records import AlignedInstruction, BuildDiff, FunctionChange, LineChange, SectionTotal

# The metric for each column heading. A column that is unknown for all the changes is omitted.
_COLUMNS = {"size": "size", "frame": "frame_size", "registers": "registers", "spills": "spills"}
# These columns are omitted unless a changed kernel differs in them.
_RARE_COLUMNS = {
    "scalar": "scalar_registers",
    "accumulation": "accumulation_registers",
    "shared": "shared_bytes",
    "scratch": "scratch_bytes",
}
_MAX_CAUSE_COUNT = 5
_CONTEXT_SIZE = 3
MARKERS = {"equal": " ", "removed": "-", "added": "+"}
SAME_INSTRUCTIONS = (
    "the instructions read the same: the difference is in a table, their encoding or the resources"
)


def format_delta(old_size: int, new_size: int) -> str:
    return f"{new_size - old_size:+,}" if new_size != old_size else "0"


def format_values(old_value: int | None, new_value: int | None) -> str:
    return " -> ".join(f"{value:,}" for value in dict.fromkeys((old_value, new_value)) if value is not None)


def format_function_name(change: FunctionChange) -> str:
    name = change.function or f"{change.new_address or change.old_address or 0:#x}"
    return f"{name} (was {change.old_function})" if change.old_function else name


def format_line(change: LineChange) -> str:
    location = format_source_location(change.file, change.new_line or change.old_line) or "(no line)"
    return location if change.new_size else f"{location} (old build)"


def format_summary(diff: BuildDiff) -> str:
    counts = Counter[str](change.status for change in diff.changes)
    counts.update(renamed=len(diff.renamed), unchanged=diff.unchanged_count - len(diff.renamed))
    counts["not compared"] = diff.uncompared_count
    statuses = ("changed", "added", "removed", "renamed", "unchanged", "not compared")
    parts = [f"{counts[status]:,} {status}" for status in statuses if counts[status] or status == "changed"]
    growth = format_delta(diff.old_size, diff.new_size)
    if diff.old_size:
        growth += f", {(diff.new_size - diff.old_size) / diff.old_size:+.2%}"
    size = f"{format_values(diff.old_size, diff.new_size)} bytes of code"
    return f"{', '.join(parts)}; {size}" + (f" ({growth})" if diff.old_size != diff.new_size else "")


def select_columns(changes: Sequence[FunctionChange]) -> dict[str, str]:
    """Return the metric of each column that says something about `changes`, by heading."""
    changed = [change for change in changes if change.status == "changed"]
    return {
        heading: metric
        for heading, metric in _COLUMNS.items()
        if any(change.get_values(metric) != (None, None) for change in changes)
    } | {
        heading: metric
        for heading, metric in _RARE_COLUMNS.items()
        if any(len(set(change.get_values(metric))) > 1 for change in changed)
    }


def has_several_objects(diff: BuildDiff) -> bool:
    return len({(section.object, section.target) for section in diff.sections}) > 1


def format_object(change: FunctionChange) -> str:
    name = os.path.basename(change.object)
    return name if not change.target or name.endswith(change.target) else f"{name} ({change.target})"


def iter_hunks(rows: Sequence[AlignedInstruction]) -> Iterator[tuple[bool, list[AlignedInstruction]]]:
    """Yield `rows` in runs, each with whether it is a difference or the context of one."""
    shown_indexes = {
        neighbour
        for index, row in enumerate(rows)
        if row.status != "equal"
        for neighbour in range(index - _CONTEXT_SIZE, index + _CONTEXT_SIZE + 1)
    }
    for is_shown, indexes in groupby(range(len(rows)), shown_indexes.__contains__):
        yield is_shown, [rows[index] for index in indexes]


def format_address(address: int | None) -> str:
    return "" if address is None else f"{address:x}"


def _format_instructions(rows: Sequence[AlignedInstruction], style: TextStyler) -> Iterator[str]:
    if all(row.status == "equal" for row in rows):
        yield f"  {SAME_INSTRUCTIONS}"
        return
    width = len(format_address(max(row.new_address or row.old_address or 0 for row in rows)))
    for is_shown, hunk in iter_hunks(rows):
        if not is_shown:
            yield style(f"  ... {format_count(len(hunk), 'equal instruction')}", "faint")
        previous_location = ""
        for row in hunk if is_shown else ():
            old_address, new_address = format_address(row.old_address), format_address(row.new_address)
            text = escape_unprintable(
                f"{MARKERS[row.status]} {old_address:>{width}} {new_address:>{width}}  {row.text}"
            )
            location = format_source_location(row.file and os.path.basename(row.file), row.line)
            if row.status != "equal" and location != previous_location:
                text, previous_location = f"{text:<72}  {style(location, 'location')}".rstrip(), location
            yield text


def _format_causes(causes: list[tuple[int, int, str]], noun: str) -> Iterator[str]:
    """Format the first of `causes`, which are (old size, new size, description)."""
    for old_size, new_size, description in causes[:_MAX_CAUSE_COUNT]:
        yield escape_unprintable(f"  {format_delta(old_size, new_size):>7}  {description}")
    if len(causes) > _MAX_CAUSE_COUNT:
        yield f"  {'':>7}  and {format_count(len(causes) - _MAX_CAUSE_COUNT, f'more {noun}')}"


def _format_explanation(change: FunctionChange, shows_object: bool, style: TextStyler) -> Iterator[str]:
    origin = f" in {format_object(change)}" if shows_object else ""
    yield ""
    yield style(format_function_name(change), "name") + escape_unprintable(
        f"{origin}: {format_values(change.old_size, change.new_size)} bytes"
    )
    if any(callee.function for callee in change.inlined):
        callees = [
            (old_size, new_size, f"inlined {name}" if name else "its own code")
            for name, old_size, new_size in change.inlined
        ]
        yield from _format_causes(callees, "inlined function")
    yield from _format_causes(
        [(line.old_size, line.new_size, format_line(line)) for line in change.lines], "line"
    )
    if change.instructions:
        yield from _format_instructions(change.instructions, style)


def _format_changes(changes: Sequence[FunctionChange], shows_object: bool) -> Iterator[str]:
    columns = select_columns(changes)
    deltas = [format_delta(0, change.size_delta) for change in changes]
    width = max(map(len, ["bytes", *deltas]))
    rows = (
        [
            change.status,
            delta.rjust(width),
            *(format_values(*change.get_values(metric)) for metric in columns.values()),
            *[format_object(change)] * shows_object,
            format_function_name(change),
        ]
        for change, delta in zip(changes, deltas, strict=True)
    )
    return format_table(
        ["status", "bytes".rjust(width), *columns, *["object"] * shows_object, "function"], rows
    )


def select_changed_sections(diff: BuildDiff) -> list[SectionTotal]:
    sections = [section for section in diff.sections if section.old_size != section.new_size]
    return sorted(sections, key=lambda section: -abs(section.new_size - section.old_size))


def _format_sections(diff: BuildDiff, shows_object: bool) -> Iterator[str]:
    rows = [
        [
            name,
            old_size,
            new_size,
            format_delta(old_size, new_size),
            *[f"{path} {target or ''}"] * shows_object,
        ]
        for path, target, name, old_size, new_size in select_changed_sections(diff)
    ]
    if rows:
        old_total = sum(section.old_size for section in diff.sections)
        new_total = sum(section.new_size for section in diff.sections)
        rows.append(["all", old_total, new_total, format_delta(old_total, new_total), *[""] * shows_object])
        yield ""
        yield from format_table(["section", "old", "new", "bytes", *["object"] * shows_object], rows)


def format_diff(diff: BuildDiff) -> Iterator[str]:
    style, shows_object = TextStyler(), has_several_objects(diff)
    yield escape_unprintable(f"{diff.old} -> {diff.new}")
    yield format_summary(diff)
    if diff.changes:
        yield ""
        yield from _format_changes(diff.changes, shows_object)
    if diff.renamed:
        yield ""
        renames = dict.fromkeys(
            f"renamed  {entry.old_function} -> {entry.new_function}" for entry in diff.renamed
        )
        yield from map(escape_unprintable, renames)
    for change in diff.changes:
        if change.inlined or change.lines or change.instructions:
            yield from _format_explanation(change, shows_object, style)
    yield from _format_sections(diff, shows_object)
