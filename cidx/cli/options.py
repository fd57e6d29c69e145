"""The options and operands that commands share."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cidx.cli.completion import complete_label, complete_object
from cidx.cli.notices import print_grouped_notice
from cidx.cli.streams import iter_available_lines

if TYPE_CHECKING:
    from cidx.api.index import Index

Db = Annotated[
    str | None,
    typer.Option(
        "--db", metavar="FILE", help="The index. [default: $CIDX_DB, else ./cidx.db]", show_default=False
    ),
]
Debuginfod = Annotated[
    bool,
    typer.Option(
        "--debuginfod", help="Download missing builds, debug files and sources from $DEBUGINFOD_URLS."
    ),
]
FormatName = Literal["text", "json", "csv"]
Format = Annotated[
    FormatName, typer.Option("--format", case_sensitive=False, help="json is one record per line.")
]
Objects = Annotated[
    list[str] | None,
    typer.Option(
        "--object",
        "-o",
        metavar="OBJECT",
        autocompletion=complete_object,
        help="Only this object: a path, a file name, a glob, id:N or build-id:HEX.",
    ),
]
Label = Annotated[
    str | None,
    typer.Option(
        "--label",
        metavar="NAME",
        autocompletion=complete_label,
        help="Only the objects that this label pins.",
    ),
]
Target = Annotated[
    str | None, typer.Option("--target", metavar="GLOB", help="Only GPU code for these models.")
]
Maps = Annotated[
    str | None,
    typer.Option(
        "--maps",
        metavar="FILE",
        help="Translate run-time addresses with this saved /proc/PID/maps or core file.",
    ),
]


def parse_integer(text: str) -> int:
    """Parse `text` as a decimal integer, or as hexadecimal if it starts with 0x."""
    return int(text, 0)


def parse_load_address(text: str | None) -> int | None:
    from cidx.queries.lookup.operands import parse_address

    return None if text is None else parse_address(text, "a load address")


def open_index(db: str | None, debuginfod: bool = False) -> "Index":
    from cidx.api.index import Index

    return Index(db, notify=print_grouped_notice, debuginfod=debuginfod)


def iter_input_batches() -> Iterator[list[str]]:
    """Yield the lines of standard input in batches, as soon as they arrive: the caller may wait for a result."""
    for data in iter_available_lines(sys.stdin.buffer):  # type: ignore[arg-type]
        yield b"\n".join(data.splitlines()).decode("utf-8-sig", "backslashreplace").split("\n")


def iter_operand_batches(operands: list[str]) -> Iterator[list[str]]:
    """Yield `operands` in batches, replacing `-` with the non-blank lines of standard input."""
    pending_operands: list[str] = []
    for operand in operands:
        if operand != "-":
            pending_operands.append(operand)
            continue
        for lines in iter_input_batches():
            yield pending_operands + [line for line in lines if line.strip()]
            pending_operands = []
    yield pending_operands
