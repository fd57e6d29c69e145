"""`cidx build`."""

import time
from contextlib import ExitStack
from typing import Annotated, Literal

import typer

from cidx.api.building import build as build_files
from cidx.cli.options import Db, Debuginfod, Target, iter_operand_batches, open_index, parse_integer
from cidx.cli.render.build import print_summary, show_progress
from cidx.cli.terminal import print_notice
from cidx.core.errors import BadRequest
from cidx.indexer.build.api import build_raw
from cidx.queries.lookup.operands import parse_address


def _parse_raw_operand(operand: str) -> tuple[str, int]:
    path, separator, address = operand.rpartition("@")
    if not separator:
        raise BadRequest(f"{operand}: with --raw, expected FILE@ADDRESS, as in {operand}@0x8000")
    return path, parse_address(address, "an image's address")


def run_build(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="Files, directories and code object URIs (file://lib.so#offset=N&size=N); - reads standard input.",
        ),
    ],
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", min=1, metavar="N", help="The number of workers. [default: one per core]"
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Pin these builds under a name, such as v1.2.")
    ] = None,
    debug_dir: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="Also search DIR for debug files, as /usr/lib/debug is searched."),
    ] = None,
    debuginfod: Debuginfod = False,
    dependencies: Annotated[
        bool, typer.Option("--dependencies", help="Also index the libraries that each ELF file needs.")
    ] = False,
    relocatable: Annotated[
        bool, typer.Option("--relocatable", help="Include the .o and .a files in directories.")
    ] = False,
    lines_only: Annotated[
        bool,
        typer.Option(
            "--lines-only", help="Index only symbols, functions and lines. A later build adds the code."
        ),
    ] = False,
    disassembler: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="capstone (the default), llvm, or the path of a libLLVM."),
    ] = None,
    target: Target = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
    ] = None,
    raw: Annotated[
        str | None,
        typer.Option(
            metavar="ISA", help="Each PATH is FILE@ADDRESS, a memory image of a64, a32, t32, x86-64..."
        ),
    ] = None,
    big_endian: Annotated[
        bool, typer.Option("--big-endian", help="With --raw: the instructions are big-endian.")
    ] = False,
    core_profile: Annotated[
        Literal["a", "r", "m"] | None,
        typer.Option(case_sensitive=False, help="With --raw: m is Cortex-M code."),
    ] = None,
    memory_space: Annotated[
        str | None,
        typer.Option(
            metavar="SPACE", help="With --raw: the image's memory spaces: a mask, or names such as el1n."
        ),
    ] = None,
    trace_id: Annotated[
        int | None,
        typer.Option(
            metavar="ID", parser=parse_integer, help="With --raw: restrict the image to this trace source."
        ),
    ] = None,
    db: Db = None,
) -> None:
    """Index files and directories. Files that are unchanged since the last build are skipped."""
    start_time = time.monotonic()
    operands = [path for batch in iter_operand_batches(paths) for path in batch]
    if not raw and (big_endian or core_profile or memory_space is not None or trace_id is not None):
        raise BadRequest("--big-endian, --core-profile, --memory-space and --trace-id require --raw")
    if raw and (debug_dir or debuginfod or dependencies or relocatable or target or scheduler):
        raise BadRequest(
            "--debug-dir, --debuginfod, --dependencies, --relocatable, --target and --scheduler"
            " cannot be used with --raw"
        )
    if lines_only and (raw or disassembler):
        raise BadRequest(
            "--lines-only decodes no instructions, so it cannot be used with --raw or --disassembler"
        )
    with show_progress() as listener, ExitStack() as stack:
        if raw:
            report = build_raw(
                list(map(_parse_raw_operand, operands)),
                raw,
                db,
                big_endian=big_endian,
                cpu="cortex-m" if core_profile == "m" else "",
                memory_space=memory_space,
                trace_id=trace_id,
                jobs=jobs,
                label=label,
                disassembler=disassembler,
                listener=listener,
            )
        else:
            executor = None
            if scheduler:
                from cidx.indexer.cluster import cluster_executor

                executor, jobs = stack.enter_context(cluster_executor(scheduler))
            report = build_files(
                operands,
                db,
                jobs=jobs,
                label=label,
                debug_dirs=debug_dir or (),
                debuginfod=debuginfod,
                dependencies=dependencies,
                relocatable=relocatable,
                disassembler=disassembler,
                target=target,
                lines_only=lines_only,
                executor=executor,
                listener=listener,
            )
    print_summary(report, time.monotonic() - start_time, lines_only)
    if target and (object_ids := [outcome.object_id for outcome in report.outcomes if outcome.object_id]):
        try:
            with open_index(db) as index:
                index.objects(object=object_ids, target=target)
        except BadRequest:
            print_notice(f"no GPU code is for {target}")
    if report.failed or all(outcome.status == "skipped" for outcome in report.outcomes):
        raise typer.Exit(1)
