"""Options and helpers that `cidx profile` and `cidx annotate` share."""

import os
from typing import Annotated, Any

import typer

from cidx.api.index import Index
from cidx.cli.options import parse_load_address
from cidx.cli.render.profile import format_heading, format_unresolved
from cidx.cli.terminal import print_notice
from cidx.queries.base.records import PcRule
from cidx.queries.base.selection import Selector
from cidx.queries.profiles.records import EventProfile, Profile

Pc = Annotated[
    PcRule | None,
    typer.Option(
        case_sensitive=False,
        help="How to attribute the sampled addresses. [default: sample for timer events and GPU profiles, else exact]",
    ),
]
Event = Annotated[str | None, typer.Option(metavar="NAME", help="Only this event of the profile.")]
Pids = Annotated[
    list[int] | None, typer.Option(metavar="N", help="Only the samples of this process. Repeatable.")
]
Comms = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Only the samples of threads with this name. Repeatable."),
]
CallSites = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GLOB",
        help="Charge the inlined functions whose name or source file matches, such as 'std::*', to their call"
        " sites; '*' matches all. Repeatable.",
    ),
]
LoadAddress = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="The samples are run-time addresses in one object loaded at ADDRESS."
    ),
]


def read_profile_operand(
    index: Index,
    source: str,
    selector: Selector,
    pc: PcRule | None,
    event: str | None,
    load_address: str | None,
    maps: str | None,
    delimiter: str | None,
    skip_rows: int | None,
    **filters: Any,
) -> Profile:
    """Read `source`, a file or the name of a saved profile, with the command line's option values.

    `filters` are further arguments of `Index.read_profile`.
    """
    selection, space = selector._asdict(), None
    if load_address is not None or maps is not None:
        space = index.address_space(**selection, load_address=parse_load_address(load_address), maps=maps)
    return index.read_profile(
        source,
        pc=pc,
        event=event,
        space=space,
        delimiter=delimiter,
        skip_rows=skip_rows,
        **selection,
        **filters,
    )


def list_input_paths(index: Index, source: str | None, maps: str | None) -> list[str]:
    """Return the paths that the profile `source` and `--maps` are read from. A saved profile has none."""
    if source in index.saved_profiles() and not os.path.isfile(source or ""):
        source = None
    return [path for path in (source, maps) if path is not None]


def print_attribution_notice(profile: EventProfile) -> None:
    """Print the attribution rule and unresolved samples of `profile`, for output formats that omit them."""
    print_notice("\n".join([format_heading(profile), *format_unresolved(profile)]), keep_lines=True)
