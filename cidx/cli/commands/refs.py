"""`cidx refs`."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Annotated

import typer

from cidx.cli.completion import complete_symbol
from cidx.cli.options import Db, Format, Label, Objects, Target, open_index
from cidx.cli.render.printer import Printer, add_empty_notice, print_query_results
from cidx.cli.source_options import FullNames, create_record_decorator
from cidx.cli.terminal import TextStyler, format_source_location, format_table, quote_string
from cidx.core.errors import BadRequest
from cidx.queries.base.records import Reference


def _make_row(reference: Reference) -> list[object]:
    target = (
        quote_string(reference.text)
        if reference.text
        else reference.target or hex(reference.target_address or 0)
    )
    source = format_source_location(reference.file, reference.line)
    if reference.inlined_function:
        call_site = format_source_location(reference.call_file, reference.call_line)
        source += f" ({reference.inlined_function}, inlined at {call_site})"
    return [
        f"{reference.address:#x}{'?' if reference.doubtful else ''}",
        reference.kind,
        f"{target}@got" if reference.through_slot else target,
        reference.function or reference.symbol,
        source,
    ]


def _format_references(references: list[Reference]) -> Iterator[str]:
    style_text = TextStyler()
    for (_, path), group in groupby(references, attrgetter("object_id", "object")):
        yield style_text(path, "name")
        rows = format_table(["at", "kind", "target", "in", "source"], map(_make_row, group))
        yield from (f"  {row}" for row in rows)
    for doubt in dict.fromkeys(reference.doubtful for reference in references if reference.doubtful):
        yield style_text(f"(? doubtful: {doubt})", "warning")


def run_refs(
    operands: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME|ADDRESS]...",
            autocompletion=complete_symbol,
            show_default=False,
            help="A variable, a function or an address; - reads standard input.",
        ),
    ] = None,
    strings: Annotated[
        list[str] | None,
        typer.Option(
            "--string",
            metavar="TEXT",
            help="Find the references to the strings that contain TEXT, or to the format that prints it.",
        ),
    ] = None,
    full_names: FullNames = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """List the code and pointers that refer to a variable, an address or a string.

    Example: cidx refs --string "out of memory"
    """
    if not operands and not strings:
        raise BadRequest("give a name, an address or --string TEXT")
    with open_index(db) as index:
        query = partial(index.refs, object=object, label=label, target=target)
        decorate = create_record_decorator(index, format, None, None, None, full_names)
        printer = Printer(format, _format_references, Reference, decorate=decorate)
        query_string = add_empty_notice(lambda text: query(string=text), format, "no references")
        for string in strings or ():
            printer.print(query_string(string))
        print_query_results(operands or [], add_empty_notice(query, format, "no references"), printer)
