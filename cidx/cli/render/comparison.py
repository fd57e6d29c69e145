"""A comparison of two profiles, as text and as flat records."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from cidx.cli.render.profile import REPORT_COLUMNS, format_percent, format_table_report, make_group_cells
from cidx.queries.profiles.records import EventProfile
from cidx.queries.profiles.reports.comparison import GroupChange


@cache
def make_flat_record_type(group_type: Any) -> Any:
    """Return a record type with the fields of `group_type`, and then the baseline's."""
    annotations = [*group_type.__annotations__.items(), *list(GroupChange.__annotations__.items())[1:]]
    record_type: Any = NamedTuple(group_type.__name__, annotations)  # type: ignore[misc]
    record_type._field_defaults = group_type._field_defaults
    return record_type


def flatten_change(change: GroupChange) -> Any:
    group_type: Any = type(change.group)
    return make_flat_record_type(group_type)(*change.group, *change[1:])


def _format_change(change: float) -> str:
    return f"{change:+7.1%}" if abs(change) >= 0.0005 else f"{'0.0%':>7}"


def format_comparison(
    profile: EventProfile, by: str, changes: list[GroupChange], top: int, is_inclusive: bool
) -> Iterator[str]:
    """Yield the table of the first `top` of `changes`, with inclusive counts if `is_inclusive`."""

    def make_row(change: GroupChange) -> list[object]:
        group = change.group
        share, samples, baseline_share, baseline_samples = (
            (
                group.inclusive_share,
                group.inclusive,
                change.baseline_inclusive_share,
                change.baseline_inclusive,
            )
            if is_inclusive
            else (group.share, group.samples, change.baseline_share, change.baseline_samples)
        )
        return [
            _format_change(share - baseline_share),
            format_percent(share),
            format_percent(baseline_share),
            samples,
            baseline_samples,
            *make_group_cells(group, by),
        ]

    header = [
        " change",
        " incl." if is_inclusive else "  self",
        "before",
        "samples",
        "before",
        *REPORT_COLUMNS[by],
    ]
    yield from format_table_report(
        profile, header, list(map(make_row, changes[:top])), [change.group for change in changes[top:]]
    )
