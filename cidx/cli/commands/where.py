"""`cidx where`."""

from functools import partial
from typing import Annotated

import typer

from cidx.cli.completion import complete_symbol
from cidx.cli.options import (
    Db,
    Debuginfod,
    Format,
    Label,
    Maps,
    Objects,
    Target,
    iter_operand_batches,
    open_index,
    parse_load_address,
)
from cidx.cli.render.where import create_where_printer
from cidx.cli.source_options import Context, FullNames, SourceMap, SourceRoots, create_record_decorator
from cidx.core.errors import BadRequest
from cidx.core.gc_control import pause_gc
from cidx.queries.base.records import PcRule
from cidx.queries.lookup.operands import split_operands


def run_where(
    addresses: Annotated[
        list[str],
        typer.Argument(
            metavar="ADDRESS...",
            autocompletion=complete_symbol,
            help="Hex, NAME, or NAME+OFFSET for a symbol, section or object; - reads standard input.",
        ),
    ],
    file_offset: Annotated[
        bool, typer.Option("--file-offset", help="The operands are offsets in the file.")
    ] = False,
    load_address: Annotated[
        str | None,
        typer.Option(
            "--load-address",
            metavar="ADDRESS",
            help="The operands are run-time addresses in one object, whose lowest mapping starts at ADDRESS.",
        ),
    ] = None,
    maps: Maps = None,
    pc: Annotated[
        PcRule,
        typer.Option(
            "--pc",
            case_sensitive=False,
            help="Attribute an address to the call that ends there (return) or the instruction run before (sample).",
        ),
    ] = "exact",
    context: Context = None,
    source_root: SourceRoots = None,
    source_map: SourceMap = None,
    full_names: FullNames = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    debuginfod: Debuginfod = False,
    db: Db = None,
) -> None:
    """Show what is at an address: its symbol, instruction, source line and inlined calls."""
    is_runtime_address = load_address is not None or maps is not None
    if is_runtime_address and file_offset:
        raise BadRequest("--file-offset cannot be used with --load-address or --maps")
    with open_index(db, debuginfod) as index, pause_gc():
        query = partial(index.where_many, object=object, label=label, target=target, file_offset=file_offset)
        if is_runtime_address:
            space = index.address_space(
                object=object,
                label=label,
                target=target,
                load_address=parse_load_address(load_address),
                maps=maps,
            )
            query = partial(space.where_many)
        decorate = create_record_decorator(index, format, context, source_root, source_map, full_names)
        printer = create_where_printer(format, is_runtime_address or pc != "exact", decorate)
        for batch in iter_operand_batches(addresses):
            if operands := list(split_operands(batch)):
                printer.print_address_results(operands, partial(query, pc=pc))
    printer.finish()
