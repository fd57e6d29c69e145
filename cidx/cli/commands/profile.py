"""`cidx profile`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Annotated, Any, Literal

import typer

from cidx.api.index import Index
from cidx.cli.baseline import Baseline, print_comparison, read_baseline
from cidx.cli.options import Db, Debuginfod, Format, FormatName, Label, Maps, Objects, Target, open_index
from cidx.cli.output_files import write_output_file
from cidx.cli.profile_options import (
    CallSites,
    Comms,
    Event,
    LoadAddress,
    Pc,
    Pids,
    list_input_paths,
    print_attribution_notice,
    read_profile_operand,
)
from cidx.cli.render.printer import Printer, write_lines
from cidx.cli.render.profile import format_folded_stacks, format_report
from cidx.cli.table_options import Delimiter, SkipRows
from cidx.cli.terminal import format_count, print_notice
from cidx.core.errors import BadRequest
from cidx.queries.base.selection import Selector
from cidx.queries.profiles.records import GROUP_RECORD_TYPES, Grouping, Profile

_DEFAULT_ROW_COUNT = 25


def _print_report(
    index: Index,
    profile: Profile,
    by: Grouping,
    inlined: bool,
    sort: str,
    row_count: int | None,
    format: FormatName,
) -> None:
    printer = None if format == "text" else Printer(format, list, GROUP_RECORD_TYPES[by])
    for event_index, event in enumerate(profile.events):
        groups = index.profile(profile._replace(events=(event,)), by=by, inlined=inlined)
        if sort == "inclusive":
            groups.sort(key=lambda group: -group.inclusive_share)
        if printer:
            print_attribution_notice(event)
            printer.print(groups[:row_count])
        else:
            write_lines([""] if event_index else [])
            write_lines(format_report(event, by, groups, row_count or len(groups)))


def _write_flame_graph(
    index: Index, path: str, profile: Profile, baseline: Profile | None, input_paths: list[str]
) -> None:
    from cidx.cli.render.flame_graph import render_flame_graph

    frames = index.flame_graph(profile, baseline=baseline)
    text = render_flame_graph(frames, profile, baseline, as_svg=path.lower().endswith(".svg"))
    write_output_file("--flamegraph", path, text, index, input_paths)


@contextmanager
def _suppress_broken_pipe() -> Iterator[None]:
    """Flush standard output on exit. A reader that stops early, such as `head`, is not a failure."""
    previous_handler = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        with open(os.devnull, "wb") as null_device:  # receives what is still buffered
            os.dup2(null_device.fileno(), sys.stdout.fileno())
    finally:
        signal.signal(signal.SIGPIPE, previous_handler)


def run_profile(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="perf.data, the output of perf script, a pprof file, a GPU profile, a list of ADDRESS [COUNT],"
            " or the name of a saved profile; - reads standard input.",
        ),
    ],
    by: Annotated[Grouping, typer.Option(case_sensitive=False, help="How to group the samples.")] = "line",
    inlined: Annotated[
        bool, typer.Option("--inlined", help="With --by function: list inlined functions in separate rows.")
    ] = False,
    sort: Annotated[Literal["self", "inclusive"], typer.Option(help="The share to sort by.")] = "self",
    top: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help=f"Rows for each event; 0 for all. [default: {_DEFAULT_ROW_COUNT} in text, else all]",
        ),
    ] = None,
    baseline: Baseline = None,
    pc: Pc = None,
    event: Event = None,
    pid: Pids = None,
    comm: Comms = None,
    call_site: CallSites = None,
    load_address: LoadAddress = None,
    maps: Maps = None,
    delimiter: Delimiter = None,
    skip_rows: SkipRows = None,
    save: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Save the profile in the samples table, replacing any of this name."
        ),
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Delete the saved profile that FILE names.")
    ] = False,
    folded: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write folded stacks for a flame graph; - prints them instead of the report.",
        ),
    ] = None,
    process_frame: Annotated[
        bool | None,
        typer.Option(
            "--process-frame/--no-process-frame",
            help="Start each folded stack with its thread's name. [default: if the profile has several]",
            show_default=False,
        ),
    ] = None,
    pprof: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write a symbolized pprof profile, with inlined frames."),
    ] = None,
    flamegraph: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write a zoomable, searchable flame graph: SVG if FILE ends in .svg, else HTML.",
        ),
    ] = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    debuginfod: Debuginfod = False,
    db: Db = None,
) -> None:
    """Attribute a profile's samples to code, correcting for timer skid and return addresses."""
    if inlined and by != "function":
        raise BadRequest("--inlined requires --by function")
    if file == baseline == "-":
        raise BadRequest("FILE and --baseline cannot both be standard input")
    if pprof == "-":
        raise BadRequest("--pprof writes binary data, and needs a file name")
    filters: dict[str, Any] = {"event": event, "pid": pid, "comm": comm, "call_site": call_site}
    row_count = _DEFAULT_ROW_COUNT if top is None and format == "text" else top or None
    with open_index(db, debuginfod) as index:
        if forget:
            index.forget_profile(file)
            return
        read_operand = partial(
            read_profile_operand,
            index,
            selector=Selector(object, label, target),
            pc=pc,
            load_address=load_address,
            maps=maps,
            delimiter=delimiter,
            skip_rows=skip_rows,
            **filters,
        )
        loaded_profile = read_operand(source=file)
        baseline_profile = None if baseline is None else read_baseline(index, baseline, filters, read_operand)
        input_paths = list_input_paths(index, file, maps) + list_input_paths(index, baseline, None)
        if flamegraph is not None:
            _write_flame_graph(index, flamegraph, loaded_profile, baseline_profile, input_paths)
        if pprof is not None:
            write_output_file("--pprof", pprof, index.encode_pprof(loaded_profile), index, input_paths)
        stacks = {} if folded is None else index.folded_stacks(loaded_profile, process_frame=process_frame)
        if folded is not None and folded != "-":
            text = "".join(f"{line}\n" for line in format_folded_stacks(stacks))
            write_output_file("--folded", folded, text, index, input_paths)
        with nullcontext() if save is None else _suppress_broken_pipe():
            if folded == "-":
                write_lines(format_folded_stacks(stacks))
                print_attribution_notice(loaded_profile.events[0])
            elif baseline_profile:
                print_comparison(
                    index, loaded_profile, baseline_profile, by, inlined, sort, row_count, format
                )
            else:
                _print_report(index, loaded_profile, by, inlined, sort, row_count, format)
        if all(site.unresolved for event_profile in loaded_profile.events for site in event_profile.sites):
            if save is not None:
                print_notice(f"not saved as {save}: no sample was resolved")
            raise typer.Exit(1)
        if save is not None:  # last, so that any failure keeps the earlier profile of that name
            index.save_profile(loaded_profile, save)
            sample_count = sum(event_profile.samples for event_profile in loaded_profile.events)
            print_notice(f"saved {format_count(sample_count, 'sample')} as {save}")
