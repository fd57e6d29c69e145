"""`cidx follow`."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from cidx.cli.options import (
    Db,
    FormatName,
    Label,
    Objects,
    Target,
    iter_input_batches,
    iter_operand_batches,
    open_index,
    parse_integer,
    parse_load_address,
)
from cidx.cli.render.printer import Printer
from cidx.cli.terminal import TextStyler, escape_unprintable, format_source_location, print_notice
from cidx.core.errors import BadRequest
from cidx.queries.trace.records import TraceRange

_OUTCOME_WIDTH = 34


def _format_outcome(trace_range: TraceRange) -> str:
    words = [
        "cond" if trace_range.conditional else "it" if trace_range.in_it_block else None,
        trace_range.type,
    ]
    words += [
        trace_range.subtype if trace_range.subtype != "none" else None,
        "->",
        "?" if trace_range.next is None else hex(trace_range.next),
    ]
    return " ".join(
        filter(None, [*words, trace_range.next_isa if trace_range.next_isa != trace_range.isa else None])
    )


def _format_source(trace_range: TraceRange, style_text: TextStyler) -> str:
    inlined = (
        f"{escape_unprintable(trace_range.inlined_function)} inlined into "
        if trace_range.inlined_function
        else ""
    )
    location = format_source_location(trace_range.file, trace_range.line)
    if trace_range.last_line and (trace_range.last_file, trace_range.last_line) != (
        trace_range.file,
        trace_range.line,
    ):
        last_location = format_source_location(trace_range.last_file, trace_range.last_line)
        location += (
            f"..{trace_range.last_line if trace_range.last_file == trace_range.file else last_location}"
        )
    return f"{inlined}{style_text(trace_range.function or '', 'name')}  {style_text(location, 'location')}"


def _format_ranges(ranges: list[TraceRange]) -> Iterator[str]:
    style_text = TextStyler()
    for trace_range in ranges:
        if trace_range.count:
            span = style_text(f"{trace_range.start:#x}..{trace_range.end:#x}", "address")
            outcome = _format_outcome(trace_range).ljust(_OUTCOME_WIDTH)
            yield (
                f"{span}  {trace_range.isa} {trace_range.count:4}  {trace_range.atom}"
                f"  {outcome}  {_format_source(trace_range, style_text)}"
            ).rstrip()
        if trace_range.address is not None:
            yield (
                f"{style_text(hex(trace_range.address), 'address')}"
                f"  {style_text('no access: outside every image', 'warning')}"
            )
        if trace_range.contradiction:
            yield style_text(f"  {trace_range.contradiction}", "warning")


def run_follow(
    start: Annotated[
        str,
        typer.Argument(
            metavar="START", help="An address or a name; - reads JSON Lines requests from standard input."
        ),
    ],
    atoms: Annotated[
        str | None,
        typer.Option(
            metavar="EENE",
            help='E is executed or taken, N is not. Addresses from the trace are interleaved: "EE 0x8000 NE".'
            " - reads standard input. [default: E]",
        ),
    ] = None,
    isa: Annotated[
        str | None,
        typer.Option(
            "--isa",
            metavar="ISA",
            help="a64, a32, t32, x86-64, i386, riscv32 or riscv64. [default: as indexed]",
        ),
    ] = None,
    single: Annotated[bool, typer.Option("--single", help="Each atom is one instruction (ETMv3).")] = False,
    end: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Walk up to ADDRESS, ignoring waypoints.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Walk N instructions, ignoring waypoints.")
    ] = None,
    return_stack: Annotated[
        bool, typer.Option("--return-stack", help="A return with no address returns to the most recent call.")
    ] = False,
    wfi_wfe: Annotated[bool, typer.Option("--wfi-wfe", help="WFI and WFE are waypoints.")] = False,
    dsb_dmb: Annotated[bool, typer.Option("--dsb-dmb", help="DSB and DMB are waypoints.")] = False,
    tstart: Annotated[bool, typer.Option("--tstart", help="TSTART is a waypoint.")] = False,
    core_profile: Annotated[
        Literal["a", "r", "m"] | None,
        typer.Option(case_sensitive=False, help="m is Cortex-M. [default: as indexed]"),
    ] = None,
    memory_space: Annotated[
        str | None,
        typer.Option(
            metavar="SPACE",
            help="Only images in these memory spaces: a mask, or names such as el1n or secure.",
        ),
    ] = None,
    trace_id: Annotated[
        int | None,
        typer.Option(metavar="ID", parser=parse_integer, help="Only images visible to this trace source."),
    ] = None,
    load_address: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The load address of the single selected object.")
    ] = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Annotated[
        FormatName | None,
        typer.Option(case_sensitive=False, help="json is one record per line. [default: text; json for -]"),
    ] = None,
    db: Db = None,
) -> None:
    """Follow hardware trace: from an address and atoms to the instructions that ran."""
    is_bounded = end is not None or count is not None
    if start == "-" and (atoms is not None or is_bounded or return_stack):
        raise BadRequest(
            "--atoms, --end, --count and --return-stack require a start address, and cannot be used with -"
        )
    with open_index(db) as index:
        follower = index.follower(
            object=object,
            label=label,
            target=target,
            load_address=parse_load_address(load_address),
            wfi_wfe=wfi_wfe,
            dsb_dmb=dsb_dmb,
            tstart=tstart,
            core_profile=core_profile,
            memory_space=memory_space,
            trace_id=trace_id,
        )
        printer = Printer(format or ("json" if start == "-" else "text"), _format_ranges, TraceRange)
        if start == "-":
            from cidx.queries.trace.requests import REQUEST_CACHE_SIZE, RequestHandler

            requests = RequestHandler(follower, {"isa": isa, "single": single}, print_notice)
            printer.print_repeating(map(requests.handle_lines, iter_input_batches()), REQUEST_CACHE_SIZE)
        else:
            batches = iter_operand_batches(["E" if atoms is None else atoms])
            atom_text = " ".join(line for batch in batches for line in batch).strip()
            if not atom_text:
                raise BadRequest("--atoms is empty; expected E, N or addresses")
            if is_bounded and len(atom_text) > 1:
                raise BadRequest("--end and --count give one range, which takes one atom")
            printer.print(
                follower.locate(
                    [follower.follow(start, isa, atom_text, single=single, end=end, count=count)]
                    if is_bounded
                    else follower.path(start, atom_text, isa, single=single, return_stack=return_stack)
                )
            )
    printer.finish()
