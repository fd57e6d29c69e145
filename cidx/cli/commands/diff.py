"""`cidx diff`."""

from typing import Annotated

import typer

from cidx.api.diffs import is_index_file
from cidx.cli.completion import complete_object, complete_symbol
from cidx.cli.options import Db, Format, Label, Objects, Target, open_index
from cidx.cli.render.diff import format_diff
from cidx.cli.render.printer import write_csv, write_json, write_lines
from cidx.cli.terminal import format_count, print_notice
from cidx.queries.diff.records import BuildDiff, FunctionChange

_DEFAULT_EXPLAINED_COUNT = 20
_PAGE_EXPLAINED_COUNT = 200


def _write_csv(diff: BuildDiff) -> None:
    """Write the fields that are not lists."""
    fields = [field for field in FunctionChange._fields if field not in FunctionChange._field_defaults]
    write_csv([fields])
    write_csv(
        [
            hex(value) if field.endswith("_address") and isinstance(value, int) else value
            for field, value in zip(fields, change, strict=False)
        ]
        for change in diff.changes
    )


def run_diff(
    builds: Annotated[
        list[str],
        typer.Argument(
            metavar="[OLD] NEW",
            autocompletion=complete_object,
            help="An object, label:NAME or an index file. Without OLD, the previous build of NEW.",
        ),
    ],
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            "--fail-on",
            metavar="RULE",
            help="Exit with status 1 on: changed, added, removed or renamed; or growth (+N, +N%) or a limit (>N)"
            " of size, function-size, frame, registers, spills, shared or scratch.",
        ),
    ] = None,
    instructions: Annotated[
        bool,
        typer.Option("--instructions", help="Show the instructions that differ in each changed function."),
    ] = False,
    html: Annotated[
        str | None,
        typer.Option("--html", metavar="FILE", help="Write the comparison as one self-contained page."),
    ] = None,
    function: Annotated[
        str | None,
        typer.Option(
            "--function", metavar="NAME|GLOB", autocompletion=complete_symbol, help="Only these functions."
        ),
    ] = None,
    explain: Annotated[
        int | None,
        typer.Option(
            "--explain",
            metavar="N",
            min=0,
            help=f"Explain the first N changed functions. [default: {_DEFAULT_EXPLAINED_COUNT};"
            f" {_PAGE_EXPLAINED_COUNT} with --html; all with --instructions]",
        ),
    ] = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Show the functions and kernels that differ between two builds, and why.

    Example: cidx diff label:v1 label:v2 --fail-on size+2% --fail-on spills
    """
    if len(builds) > 2:
        raise typer.BadParameter(f"expected one or two builds, got {len(builds)}", param_hint="[OLD] NEW")
    if explain is None and not instructions:
        explain = _DEFAULT_EXPLAINED_COUNT if html is None else _PAGE_EXPLAINED_COUNT
    with open_index(builds[-1] if all(map(is_index_file, builds)) else db) as index:
        diff = index.diff(
            *builds,
            object=object,
            label=label,
            target=target,
            function=function,
            explain=explain,
            instructions=instructions or html is not None,
            fail_on=fail_on or (),
        )
        if html is not None:
            from cidx.cli.output_files import write_output_file
            from cidx.cli.render.diff_page import render_diff_page

            write_output_file("--html", html, render_diff_page(diff), index, builds)
    if html is not None and not instructions:
        diff = diff._replace(changes=tuple(change._replace(instructions=()) for change in diff.changes))
    if format == "json":
        write_json(list(diff.changes))
    elif format == "csv":
        _write_csv(diff)
    elif html is None:
        write_lines(format_diff(diff))
    if diff.uncompared_count:
        count = format_count(diff.uncompared_count, "function")
        print_notice(f"{count} could not be compared without fingerprints, and may have changed")
    for violation in diff.violations:
        print_notice(f"--fail-on {violation}")
    if diff.violations or (diff.uncompared_count and not fail_on):
        raise typer.Exit(1)
