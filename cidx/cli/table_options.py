"""Options that give the layout of delimited text."""

from typing import Annotated

import typer

Delimiter = Annotated[
    str | None,
    typer.Option(
        "--delimiter",
        metavar="CHAR",
        help="The column separator: one character, 'tab' or 'space'. Default: detected.",
    ),
]
SkipRows = Annotated[
    int | None,
    typer.Option(
        "--skip-rows", metavar="N", min=0, help="Skip the first N lines, such as titles. Default: detected."
    ),
]
