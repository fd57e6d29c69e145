"""`cidx import cfg`, `cidx import lines` and `cidx import table`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cidx.api.imports import import_cfg
from cidx.cli.options import Db, Format, Label, Objects, Target, open_index
from cidx.cli.render.printer import Printer
from cidx.cli.table_options import Delimiter, SkipRows
from cidx.cli.terminal import escape_unprintable, format_count, print_notice
from cidx.indexer.imports.model import ImportedGraph, ImportedLines, ImportedTable

_MAX_LISTED_FUNCTIONS = 10

import_commands = typer.Typer(
    help="Import an external graph, line map or table.", no_args_is_help=True, rich_markup_mode=None
)
TableFile = Annotated[
    str, typer.Argument(metavar="FILE", help="CSV, TSV or JSON Lines; - reads standard input.")
]


def _format_imported_graphs(results: list[ImportedGraph]) -> Iterator[str]:
    for result in results:
        counts = map(format_count, result[2:7], ("function", "block", "edge", "call", "loop"))
        yield (
            f"{'replaced' if result.replaced else 'imported'} {escape_unprintable(result.object)}"
            f" as id:{result.object_id}: {', '.join(counts)}"
        )


@import_commands.command("cfg")
def run_import_cfg(
    file: Annotated[
        str, typer.Argument(metavar="FILE.dot", help="nvdisasm's or plain dot; - reads standard input.")
    ],
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Import a control-flow graph and find its loops.

    With -o, the graph overrides those of that binary's functions with the same names. Without -o, no binary or
    existing index is needed. Importing a file again replaces its earlier import.
    """
    result = import_cfg(file, db, object=object, label=label, target=target)
    if missing_names := result.left_out:
        names = ", ".join(missing_names[:_MAX_LISTED_FUNCTIONS]) + (
            ", ..." if len(missing_names) > _MAX_LISTED_FUNCTIONS else ""
        )
        print_notice(f"skipped {format_count(len(missing_names), 'function')} that the binary lacks: {names}")
    Printer(format, _format_imported_graphs, ImportedGraph).print([result])


def _format_imported_lines(results: list[ImportedLines]) -> Iterator[str]:
    for result in results:
        yield (
            f"attached {format_count(result.ranges, 'line range')} of {format_count(result.files, 'file')}"
            f" to {escape_unprintable(result.object)}"
        )


@import_commands.command("lines")
def run_import_lines(
    file: TableFile,
    delimiter: Delimiter = None,
    skip_rows: SkipRows = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Attach a line map to one object, overriding its existing lines.

    The columns are start, end, file and line. Addresses are hex, and end is one past the last byte.
    """
    with open_index(db) as index:
        result = index.import_lines(
            file, object=object, label=label, target=target, delimiter=delimiter, skip_rows=skip_rows
        )
    Printer(format, _format_imported_lines, ImportedLines).print([result])


def _format_imported_tables(results: list[ImportedTable]) -> Iterator[str]:
    for result in results:
        columns = ", ".join(
            f"{name} ({kind})" for name, kind in zip(result.columns, result.types, strict=True)
        )
        yield escape_unprintable(
            f"imported {format_count(result.rows, 'row')} into {result.table}: {columns}"
        )


@import_commands.command("table")
def run_import_table(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The table's name in SQL.")],
    file: TableFile,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a table of this name.")] = False,
    append: Annotated[bool, typer.Option("--append", help="Add the rows to a table of this name.")] = False,
    hex: Annotated[
        list[str] | None,
        typer.Option("--hex", metavar="COLUMN", help="Parse COLUMN as hex, with or without 0x."),
    ] = None,
    decimal: Annotated[
        list[str] | None, typer.Option("--decimal", metavar="COLUMN", help="Parse COLUMN as decimal.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", metavar="COLUMN", help="Store COLUMN as text.")
    ] = None,
    delimiter: Delimiter = None,
    skip_rows: SkipRows = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Import a user table, converting its hex addresses to integers for joins."""
    with open_index(db) as index:
        result = index.import_table(
            name,
            file,
            replace=replace,
            append=append,
            hex=hex or (),
            decimal=decimal or (),
            text=text or (),
            delimiter=delimiter,
            skip_rows=skip_rows,
        )
    if result.titles:
        print_notice(
            f"skipped {format_count(len(result.titles), 'row')} above the header, from {result.titles[0][:60]!r}"
        )
    Printer(format, _format_imported_tables, ImportedTable).print([result])
