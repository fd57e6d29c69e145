"""`cidx line`, `cidx symbol` and `cidx disasm`."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Annotated

import typer

from cidx.cli.completion import complete_symbol
from cidx.cli.options import Db, Debuginfod, Format, Label, Objects, Target, open_index
from cidx.cli.render.printer import Printer, RecordDecorator, print_query_results
from cidx.cli.render.where import format_source_lines
from cidx.cli.source_options import Context, FullNames, SourceMap, SourceRoots, create_record_decorator
from cidx.cli.terminal import (
    TextStyler,
    escape_unprintable,
    format_data_target,
    format_instruction,
    format_source_location,
    format_table,
)
from cidx.queries.base.records import Disassembly, LineRange, SymbolMatch

_ALTERNATIVE_DESCRIPTIONS = {
    "earlier": "shares its address with a later line",
    "folded": "folded into another function",
}
_BYTES_WIDTH = 20


def _format_line_ranges(ranges: list[LineRange]) -> Iterator[str]:
    style_text = TextStyler()
    for (path, file, line_number), group in groupby(
        ranges, lambda line_range: (line_range.object, line_range.file, line_range.line)
    ):
        yield f"{style_text(format_source_location(file, line_number), 'location')} in {escape_unprintable(path)}"
        for line_range in group:
            function = style_text(line_range.function or "??", "name")
            inlined = (
                f"{escape_unprintable(line_range.inlined_function)} inlined into "
                if line_range.inlined_function
                else ""
            )
            note = (
                style_text(f"  ({_ALTERNATIVE_DESCRIPTIONS[line_range.alternative]})", "faint")
                if line_range.alternative
                else ""
            )
            yield f"  {style_text(f'{line_range.start:#x}..{line_range.end:#x}', 'address')}  {inlined}{function}{note}"


def run_line(
    positions: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE:LINE[-LINE]...", help="A path suffix is enough; - reads standard input."
        ),
    ],
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """List every address range of a source line, inlined copies included."""
    with open_index(db) as index:
        query = partial(index.line, object=object, label=label, target=target)
        print_query_results(positions, query, Printer(format, _format_line_ranges, LineRange))


def _make_symbol_row(match: SymbolMatch) -> list[object]:
    name = (
        f"{match.demangled}{match.version or ''}{f' into {match.inlined_into}' if match.inlined_into else ''}"
    )
    kind = "inlined" if match.inlined else f"{match.binding} {match.kind}"
    return [hex(match.address), match.size, kind, name, format_source_location(match.file, match.line)]


def _format_symbols(matches: list[SymbolMatch]) -> Iterator[str]:
    style_text = TextStyler()
    for (_, path), group in groupby(
        sorted(matches, key=lambda match: match.object_id), lambda match: (match.object_id, match.object)
    ):
        yield style_text(path, "name")
        yield from (
            f"  {row}"
            for row in format_table(
                ["address", "size", "kind", "name", "source"], map(_make_symbol_row, group)
            )
        )


def run_symbol(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME|GLOB...",
            autocompletion=complete_symbol,
            help="Raw or demangled; - reads standard input.",
        ),
    ],
    inlined: Annotated[bool, typer.Option(help="List inlined copies too.")] = True,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Find symbols by name, with every inlined copy of a function."""
    with open_index(db) as index:
        query = partial(index.symbol, object=object, label=label, target=target, inlined=inlined)
        print_query_results(names, query, Printer(format, _format_symbols, SymbolMatch))


def _format_with_target(instruction: Disassembly) -> str:
    if not instruction.reference:
        return format_instruction(instruction.text, instruction.target)
    target = format_data_target(
        instruction.target_address, instruction.target, instruction.target_text, instruction.through_slot
    )
    return f"{escape_unprintable(instruction.text)}  # {target}"


def _format_line_run(run: list[Disassembly], style_text: TextStyler) -> Iterator[str]:
    """Yield the instructions of `run`, which share one source position, below that position."""
    first = run[0]
    if first.file:
        note = style_text(f"  ({first.inlined_function})" if first.inlined_function else "", "faint")
        yield style_text(format_source_location(first.file, first.line), "location") + note
    yield from format_source_lines(getattr(first, "source", ()), first.line, style_text, "  ")
    for instruction in run:
        code = style_text(instruction.bytes.ljust(_BYTES_WIDTH), "faint")
        yield (
            f"  {style_text(hex(instruction.address), 'address')}  {code}  {_format_with_target(instruction)}"
        )


def _format_disassembly(decorate: RecordDecorator, instructions: list[Disassembly]) -> Iterator[str]:
    """Group `instructions` before `decorate` is applied, since distinct names can have one abbreviation."""
    style_text = TextStyler()
    for group_index, (_, group) in enumerate(groupby(instructions, attrgetter("object", "symbol"))):
        runs = [
            list(map(decorate, run))
            for _, run in groupby(group, attrgetter("file", "line", "inlined_function"))
        ]
        yield from [""] if group_index else []
        yield f"{style_text(runs[0][0].symbol or '??', 'name')} in {escape_unprintable(runs[0][0].object)}"
        for run in runs:
            yield from _format_line_run(run, style_text)


def run_disasm(
    operands: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME|START..END...",
            autocompletion=complete_symbol,
            help="A function, an address in one, or a range; - reads standard input.",
        ),
    ],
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
    """Disassemble, with source lines and named targets."""
    with open_index(db, debuginfod) as index:
        query = partial(index.disasm, object=object, label=label, target=target)
        decorate = create_record_decorator(index, format, context, source_root, source_map, full_names)
        format_text = partial(_format_disassembly, decorate or (lambda instruction: instruction))
        printer = Printer(format, format_text, Disassembly, decorate=None if format == "text" else decorate)
        print_query_results(operands, query, printer)
