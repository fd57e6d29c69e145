"""`cidx kernels`."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Annotated

import typer

from cidx.cli.completion import complete_symbol
from cidx.cli.options import Db, Format, Label, Objects, Target, open_index
from cidx.cli.render.printer import Printer, print_query_results
from cidx.cli.terminal import escape_unprintable, format_table, print_notice
from cidx.queries.lookup.gpu import Kernel

# The Kernel field for each column heading. A column that is unknown for all of an object's kernels is omitted.
_COLUMNS = {
    "size": "size",
    "registers": "registers",
    "scalar": "scalar_registers",
    "spills": "spills",
    "shared": "shared_bytes",
    "scratch": "scratch_bytes",
    "wave": "wave_size",
    "name": "name",
}


def _format_kernels(kernels: list[Kernel]) -> Iterator[str]:
    for (path, target), group in groupby(kernels, lambda kernel: (kernel.object, kernel.target)):
        object_kernels = list(group)
        columns = {
            heading: field
            for heading, field in _COLUMNS.items()
            if any(getattr(kernel, field) is not None for kernel in object_kernels)
        }
        yield escape_unprintable(path if path.endswith(f":{target}") else f"{path} ({target})")
        rows = (
            [hex(kernel.address), *(getattr(kernel, field) for field in columns.values())]
            for kernel in object_kernels
        )
        yield from (f"  {line}" for line in format_table(["address", *columns], rows))


def run_kernels(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME|GLOB]...",
            autocompletion=complete_symbol,
            help="Only these kernels; - reads standard input.",
        ),
    ] = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """List GPU kernels with their registers, spills, shared and scratch memory, and wave size."""
    with open_index(db) as index:
        query = partial(index.kernels, object=object, label=label, target=target)
        printer = Printer(format, _format_kernels, Kernel)
        if names:
            print_query_results(names, query, printer)
        elif kernels := query():
            printer.print(kernels)
        else:
            print_notice("no GPU kernels found")
