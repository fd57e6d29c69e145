"""Annotated functions as text."""

from collections.abc import Iterator
from itertools import groupby

from cidx.cli.render.abbreviation import make_path_relative
from cidx.cli.render.profile import format_percent, format_totals
from cidx.cli.terminal import (
    TextStyler,
    escape_unprintable,
    format_count,
    format_instruction,
    format_source_location,
)
from cidx.queries.profiles.records import AnnotatedInstruction, Annotation

_HOT_SHARE = 0.05
_MAX_DRAWN_LOOPS = 4
_MARGIN_WIDTH = 2 * _MAX_DRAWN_LOOPS


def format_loop_margin(depth: int, is_header: bool = False) -> str:
    """Return a bar for each of `depth` loops, or the number `depth` if they do not fit the margin."""
    innermost = "+>" if is_header else "| " if depth else ""
    outer = "| " * (depth - 1) if depth <= _MAX_DRAWN_LOOPS else f"|{depth}".ljust(_MARGIN_WIDTH - 2)
    return (outer + innermost).ljust(_MARGIN_WIDTH)


def _format_instructions(
    instructions: list[AnnotatedInstruction], texts: dict[tuple[str, int], str | None]
) -> Iterator[str]:
    style_text = TextStyler()
    runs = groupby(instructions, lambda row: (row.file, row.line, row.inlined_function, row.loops))
    for (file, line, inlined, loops), run in runs:
        if file:
            location = style_text(format_source_location(make_path_relative(file), line), "location")
            text = escape_unprintable((texts.get((file, line or 0)) or "").strip())
            note = style_text(f"  ({inlined}, inlined)" if inlined else "", "faint")
            yield f"{'':16}{format_loop_margin(len(loops))}{location}  {text}{note}".rstrip()
        for instruction in run:
            self_share = format_percent(instruction.share)
            if instruction.share >= _HOT_SHARE:
                self_share = style_text(self_share, "warning")
            margin = format_loop_margin(len(loops), instruction.address in loops)
            address = style_text(hex(instruction.address), "address")
            yield (
                f"{self_share}  {format_percent(instruction.inclusive_share)}  {margin}"
                f"  {address}  {format_instruction(instruction.text, instruction.target)}"
            )


def _format_fold(instructions: list[AnnotatedInstruction]) -> str:
    share = format_percent(sum(instruction.share for instruction in instructions))
    margin = format_loop_margin(min(instruction.loop_depth for instruction in instructions))
    note = f"... {format_count(len(instructions), 'cold instruction')} from {instructions[0].address:#x}"
    return f"{share}{'':10}{margin}  {TextStyler()(note, 'faint')}"


def _format_function(function: Annotation, fold: bool) -> Iterator[str]:
    style_text = TextStyler()
    texts = {(source.file, line.line): line.text for source in function.sources for line in source.lines}
    has_loops = any(instruction.loops for instruction in function.instructions)
    name = style_text(function.function or hex(function.address), "name")
    yield f"{name} in {escape_unprintable(function.object)}" + (
        f": {format_totals(function)}" if function.inclusive else ""
    )
    yield style_text(f"  self   incl.  {'loops' if has_loops else ''}".rstrip(), "faint")
    for is_folded, run in groupby(function.instructions, lambda instruction: fold and instruction.cold):
        instructions = list(run)
        yield from [_format_fold(instructions)] if is_folded else _format_instructions(instructions, texts)
    if fold and (cold_count := sum(instruction.cold for instruction in function.instructions)):
        yield style_text(f"{format_count(cold_count, 'instruction')} folded; --no-fold shows all", "faint")


def format_functions(functions: list[Annotation], fold: bool) -> Iterator[str]:
    for function_index, function in enumerate(functions):
        yield from [""] if function_index else []
        yield from _format_function(function, fold)
