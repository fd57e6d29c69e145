"""`cidx backtrace`."""

from typing import Annotated

import typer

from cidx.cli.options import Db, Debuginfod, Format, Label, Objects, open_index
from cidx.cli.render.backtrace import print_backtrace
from cidx.cli.source_options import Context, FullNames, SourceMap, SourceRoots, create_record_decorator
from cidx.cli.terminal import print_notice
from cidx.core.failures import Reason
from cidx.core.gc_control import pause_gc
from cidx.queries.base.records import Miss


def run_backtrace(
    core: Annotated[
        str,
        typer.Argument(
            metavar="CORE", help="Plain, or compressed with zstd, xz, lz4 or gzip; - reads standard input."
        ),
    ],
    thread: Annotated[
        list[int] | None,
        typer.Option("--thread", metavar="ID", help="Only the thread with this id (its LWP)."),
    ] = None,
    context: Context = None,
    source_root: SourceRoots = None,
    source_map: SourceMap = None,
    full_names: FullNames = False,
    object: Objects = None,
    label: Label = None,
    format: Format = "text",
    debuginfod: Debuginfod = False,
    db: Db = None,
) -> None:
    """Show each thread's stack in a core file, with inlined calls, source lines and the signal.

    Example: cidx build core && cidx backtrace core -C 2
    """
    with open_index(db, debuginfod) as index, pause_gc():
        decorate = create_record_decorator(index, format, context, source_root, source_map, full_names)
        path = "/dev/stdin" if core == "-" else core
        backtrace = index.backtrace(path, thread=thread, object=object, label=label)
        print_backtrace(backtrace, format, decorate or (lambda location: location))
    misses = [frame.location for stack in backtrace.threads for frame in stack.frames if frame.is_unresolved]
    if any(isinstance(miss, Miss) and miss.reason is Reason.NOT_INDEXED for miss in misses):
        print_notice(f'some frames are in files that are not indexed; "cidx build {core}" looks for them')
    if misses or any(stack.stopped for stack in backtrace.threads):
        raise typer.Exit(1)
