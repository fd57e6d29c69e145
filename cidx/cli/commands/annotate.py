"""`cidx annotate`."""

import os
from functools import partial
from typing import Annotated

import typer

from cidx.api.index import Index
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
)
from cidx.cli.output_files import write_output_file
from cidx.cli.profile_options import (
    Comms,
    Event,
    LoadAddress,
    Pc,
    Pids,
    list_input_paths,
    print_attribution_notice,
    read_profile_operand,
)
from cidx.cli.render.annotate_text import format_functions
from cidx.cli.render.printer import Printer
from cidx.cli.source_options import SourceMap, SourceRoots, parse_source_map
from cidx.cli.table_options import Delimiter, SkipRows
from cidx.cli.terminal import format_count, print_notice
from cidx.core.errors import BadRequest
from cidx.core.failures import Reason
from cidx.queries.base.records import Miss
from cidx.queries.base.selection import Selector
from cidx.queries.lookup.source_files import SourceReader
from cidx.queries.profiles.records import AnnotatedInstruction, Annotation

_PAGE_FUNCTION_COUNT = 2000
_MAX_SOURCE_WARNINGS = 5


def _find_default_profile(index: Index) -> str | None:
    for name in index.saved_profiles()[:1]:
        print_notice(f"using the saved profile {name}; --profile chooses another")
        return name
    if os.path.exists("perf.data"):
        print_notice("using perf.data; --profile chooses another")
        return "perf.data"
    print_notice(
        'there are no samples to show; give --profile FILE, or save a profile with "cidx profile --save"'
    )
    return None


def _print_source_warnings(functions: list[Annotation]) -> None:
    warnings = [
        warning
        for warning in dict.fromkeys(source.warning for function in functions for source in function.sources)
        if warning
    ]
    for warning in warnings[:_MAX_SOURCE_WARNINGS]:
        print_notice(warning)
    if rest := warnings[_MAX_SOURCE_WARNINGS:]:
        print_notice(
            f"{format_count(len(rest), 'more source file has', 'more source files have')} such a warning"
        )


def run_annotate(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            autocompletion=complete_symbol,
            help="A function, a glob or an address; - reads standard input. [default: the hottest function]",
        ),
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            "--profile",
            "-p",
            metavar="FILE|NAME",
            help="Any input of cidx profile. [default: the last saved profile, else ./perf.data]",
        ),
    ] = None,
    html: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Write a self-contained page with a flame graph and the sampled functions."
        ),
    ] = None,
    fold: Annotated[bool, typer.Option(help="Fold long runs of code with almost no samples.")] = True,
    source_map: SourceMap = None,
    source_root: SourceRoots = None,
    pc: Pc = None,
    event: Event = None,
    pid: Pids = None,
    comm: Comms = None,
    load_address: LoadAddress = None,
    maps: Maps = None,
    delimiter: Delimiter = None,
    skip_rows: SkipRows = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    debuginfod: Debuginfod = False,
    db: Db = None,
) -> None:
    """Show a function's source and instructions together, with their share of samples and their loops."""
    directory_map = parse_source_map(source_map)
    requested_names = [name.strip() for batch in iter_operand_batches(names or []) for name in batch]
    with open_index(db, debuginfod) as index:
        source = profile or _find_default_profile(index)
        if source is None and not requested_names:
            raise BadRequest("name a function, or give --profile")
        loaded_profile = None
        if source is not None:
            loaded_profile = read_profile_operand(
                index,
                source,
                Selector(object, label, target),
                pc,
                event,
                load_address,
                maps,
                delimiter,
                skip_rows,
                pid=pid,
                comm=comm,
                focus=() if html else requested_names,
            )
            print_attribution_notice(loaded_profile.events[0])
        results = index.annotate(
            *requested_names,
            profile=loaded_profile,
            hottest=_PAGE_FUNCTION_COUNT if html else 0 if requested_names else 1,
            source_map=directory_map,
            source_root=source_root,
            for_page=bool(html),
            object=object,
            label=label,
            target=target,
        ) or [
            Miss(
                str(source),
                "none of its samples is in a function with indexed instructions",
                Reason.NO_INSTRUCTIONS,
            )
        ]
        functions = [result for result in results if isinstance(result, Annotation)]
        misses = [result for result in results if isinstance(result, Miss)]
        _print_source_warnings(functions)
        printer = Printer(
            "text" if html else format, partial(format_functions, fold=fold), AnnotatedInstruction
        )
        if html and functions:
            from cidx.cli.render.annotate_page import render_page

            groups = (
                index.profile(loaded_profile._replace(events=loaded_profile.events[:1]), by="function")
                if loaded_profile
                else []
            )
            locate_file = SourceReader(directory_map, source_root).locate_file
            input_paths = list_input_paths(index, source, maps) + (["-"] if "-" in (names or []) else [])
            input_paths += {
                locate_file(source_file.file) for function in functions for source_file in function.sources
            }
            frames = index.flame_graph(loaded_profile) if loaded_profile else []
            page = render_page(functions, loaded_profile, groups, frames, fold)
            write_output_file("--html", html, page, index, input_paths)
        elif format == "text":
            printer.print(functions)
        else:
            printer.print([instruction for function in functions for instruction in function.instructions])
        printer.print(misses)
    printer.finish()
