"""`cidx size`."""

import sys
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, NamedTuple

import typer

from cidx.cli.options import Db, Format, FormatName, Label, Objects, Target, open_index
from cidx.cli.render.abbreviation import abbreviate_name
from cidx.cli.render.printer import Printer, write_lines
from cidx.cli.render.size import format_duplicates, format_size_groups
from cidx.cli.source_options import FullNames
from cidx.cli.terminal import print_notice
from cidx.core.errors import BadRequest
from cidx.core.gc_control import pause_gc
from cidx.queries.size.groups import SIZE_KEYS, parse_size_keys
from cidx.queries.size.records import DuplicateFunction, SizeGroup, SizeKey

_TEXT_ROW_COUNT = 20


def _print_group_records(groups: list[SizeGroup], keys: Sequence[SizeKey], format: FormatName) -> None:
    """Print `groups` as JSON or CSV, with only the requested `keys`."""
    fields = [*((key, str | None) for key in keys), ("size", int), ("count", int)]
    record_type: Any = NamedTuple("SizeRecord", fields)  # type: ignore[misc]
    records = map(record_type._make, map(attrgetter(keys[0], *keys[1:], "size", "count"), groups))
    Printer(format, list, record_type).print(list(records))


def _flatten_duplicate(duplicate: DuplicateFunction) -> tuple[object, ...]:
    return *duplicate[:-1], tuple(f"{copy.object}+{copy.address:#x}" for copy in duplicate.copies)


def run_size(
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[,KEY]",
            help=f"Group by {', '.join(SIZE_KEYS)}; later keys are nested. [default: object]",
        ),
    ] = None,
    duplicates: Annotated[
        bool,
        typer.Option("--duplicates", help="List the functions and kernels that are present more than once."),
    ] = False,
    top: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help=f"Rows for each key; 0 for all. [default: {_TEXT_ROW_COUNT} in text, else all]",
        ),
    ] = None,
    full_names: FullNames = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Show what takes up the bytes of code, or which functions are present more than once.

    Example: cidx size -o libfoo.so --by directory,template
    """
    if duplicates and by:
        raise BadRequest("--duplicates lists functions, and cannot be combined with --by")
    keys = parse_size_keys(by or "object")
    limit = (_TEXT_ROW_COUNT if top is None and format == "text" else top) or None
    format_name = abbreviate_name if sys.stdout.isatty() and not full_names else str
    with open_index(db) as index, pause_gc():
        if duplicates:
            records = index.duplicates(object=object, label=label, target=target)
            format_text = partial(format_duplicates, limit=limit, format_name=format_name)
            Printer(format, format_text, DuplicateFunction, _flatten_duplicate).print(
                records if format == "text" else records[:limit]
            )
            if not records:
                print_notice("no function is present more than once")
            return
        groups = index.size(keys, object=object, label=label, target=target)
        if format != "text":
            _print_group_records(groups[:limit], keys, format)
        elif groups:
            write_lines(format_size_groups(groups, keys, limit, format_name))
        if not groups:
            print_notice("the selected objects have no code")
