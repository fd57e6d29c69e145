"""`cidx cfg`, `cidx loops` and `cidx calls`."""

from functools import partial
from typing import Annotated, Literal

import typer

from cidx.cli.completion import complete_symbol
from cidx.cli.options import Db, Format, Label, Objects, Target, iter_operand_batches, open_index
from cidx.cli.render.graph_text import BlockRow, format_calls, format_graphs, format_loops, make_block_rows
from cidx.cli.render.printer import Printer, add_empty_notice, print_query_results
from cidx.queries.base.records import Miss
from cidx.queries.graphs.records import Call, ControlFlowGraph, Loop

_NAMES_HELP = "A function's name, a glob, or an address in it; - reads standard input."
Names = Annotated[
    list[str], typer.Argument(metavar="NAME...", autocompletion=complete_symbol, help=_NAMES_HELP)
]


def _draw_graphs(results: list[ControlFlowGraph | Miss], as_svg: bool) -> None:
    """Print the graphs in `results` as one dot or SVG document."""
    from cidx.cli.render.graph_dot import render_dot, render_svg

    def render_graphs(graphs: list[ControlFlowGraph]) -> list[str]:
        return [render_svg(graphs) if as_svg else render_dot(graphs)]

    printer = Printer("text", render_graphs, ControlFlowGraph)
    printer.print(results)
    printer.finish()


def run_cfg(
    names: Names,
    instructions: Annotated[
        bool, typer.Option("--instructions", "-i", help="List each block's instructions.")
    ] = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Annotated[
        Literal["text", "json", "csv", "dot", "svg"],
        typer.Option(
            "--format",
            case_sensitive=False,
            help="json is one function per line, csv one block per row. dot and svg outline the loops.",
        ),
    ] = "text",
    db: Db = None,
) -> None:
    """Show a function's basic blocks, edges and loops."""
    with open_index(db) as index:
        query = partial(index.cfg, object=object, label=label, target=target, instructions=instructions)
        if format == "dot" or format == "svg":
            _draw_graphs(
                [graph for batch in iter_operand_batches(names) for name in batch for graph in query(name)],
                format == "svg",
            )
        elif format == "csv":
            print_query_results(
                names, lambda name: make_block_rows(query(name)), Printer(format, format_graphs, BlockRow)
            )
        else:
            print_query_results(names, query, Printer(format, format_graphs, ControlFlowGraph))


def run_loops(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", autocompletion=complete_symbol, help=_NAMES_HELP),
    ] = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Show the tree of loops of a function, or of every function."""
    with open_index(db) as index:
        query = add_empty_notice(
            partial(index.loops, object=object, label=label, target=target), format, "no loops"
        )
        printer = Printer(format, format_loops, Loop)
        if names:
            print_query_results(names, query, printer)
        else:
            printer.print(query(None))


def run_calls(
    names: Names,
    callers: Annotated[bool, typer.Option("--callers", help="Only the calls to the function.")] = False,
    callees: Annotated[
        bool, typer.Option("--callees", help="Only the calls that the function makes.")
    ] = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """List a function's callers and callees, through PLT stubs and across objects.

    A function that is only imported, such as memcpy when libc is not indexed, still has its callers listed.
    """
    with open_index(db) as index:
        query = partial(
            index.calls,
            object=object,
            label=label,
            target=target,
            callers=callers or not callees,
            callees=callees or not callers,
        )
        print_query_results(
            names, add_empty_notice(query, format, "no calls"), Printer(format, format_calls, Call)
        )
