"""A comparison of two builds as one self-contained HTML page. The markup is in the template diff.html."""

import os

from cidx.cli.render import diff as text
from cidx.cli.render.page_templates import render_template
from cidx.cli.terminal import format_count, format_source_location
from cidx.queries.diff.records import AlignedInstruction, BuildDiff

_MAX_LISTED_CHANGES = 10_000


def _format_origin(row: AlignedInstruction) -> str:
    return format_source_location(row.file and os.path.basename(row.file), row.line)


def render_diff_page(diff: BuildDiff) -> str:
    changes = diff.changes[:_MAX_LISTED_CHANGES]
    omitted_count = len(diff.changes) - len(changes)
    return render_template(
        "diff.html",
        ["page", "diff"],
        title=f"{diff.old} \N{RIGHTWARDS ARROW} {diff.new}",
        summary=text.format_summary(diff),
        unresolved_lines=[],
        data={},
        diff=diff,
        changes=changes,
        omitted=format_count(omitted_count, "smaller change") if omitted_count else None,
        sections=text.select_changed_sections(diff),
        columns=text.select_columns(changes),
        shows_object=text.has_several_objects(diff),
        text=text,
        format_count=format_count,
        format_origin=_format_origin,
    )
