"""The option `--baseline`: reading the profile that it names, and printing the comparison."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from cidx.api.index import Index
from cidx.cli.options import FormatName
from cidx.cli.profile_options import list_input_paths, print_attribution_notice
from cidx.cli.render.printer import Printer, write_lines
from cidx.cli.render.profile import format_heading, format_unresolved
from cidx.cli.terminal import print_notice
from cidx.core.errors import BadInput
from cidx.queries.profiles.records import GROUP_RECORD_TYPES, Grouping, Profile

Baseline = Annotated[
    str | None,
    typer.Option(
        metavar="PROFILE",
        help="Show the change from this file or saved profile, which may be of another build.",
    ),
]


def read_baseline(
    index: Index, source: str, filters: dict[str, Any], read_file: Callable[[str], Profile]
) -> Profile:
    """Read the baseline `source`. A saved profile is already resolved, so only `filters` apply to it."""
    is_file = list_input_paths(index, source, None)
    baseline = read_file(source) if is_file else index.read_profile(source, **filters)
    for event_profile in baseline.events:
        lines = [f"baseline: {format_heading(event_profile)}", *format_unresolved(event_profile)]
        print_notice("\n".join(lines), keep_lines=True)
    if all(site.unresolved for event_profile in baseline.events for site in event_profile.sites):
        raise BadInput(
            f"--baseline {source}: no sample was resolved; index the build that it was recorded on,"
            ' or resolve it with other options in "cidx profile --save"'
        )
    return baseline


def print_comparison(
    index: Index,
    profile: Profile,
    baseline: Profile,
    by: Grouping,
    inlined: bool,
    sort: str,
    row_count: int | None,
    format: FormatName,
) -> None:
    from cidx.cli.render.comparison import flatten_change, format_comparison, make_flat_record_type

    is_inclusive = sort == "inclusive"
    printer = (
        None if format == "text" else Printer(format, list, make_flat_record_type(GROUP_RECORD_TYPES[by]))
    )
    for event_index, event in enumerate(profile.events):
        changes = index.compare_profiles(profile._replace(events=(event,)), baseline, by=by, inlined=inlined)
        if is_inclusive:
            changes.sort(key=lambda change: -abs(change.inclusive_change))
        if printer:
            print_attribution_notice(event)
            printer.print(list(map(flatten_change, changes[:row_count])))
        else:
            write_lines([""] if event_index else [])
            write_lines(format_comparison(event, by, changes, row_count or len(changes), is_inclusive))
