"""`cidx export`."""

import signal
from collections.abc import Iterator
from typing import Annotated

import typer

from cidx.cli.options import Db, Format, Label, Objects, Target, open_index
from cidx.cli.render.printer import Printer
from cidx.cli.terminal import format_table
from cidx.queries.export.records import ExportedRelation


def _format_exported_relations(relations: list[ExportedRelation]) -> Iterator[str]:
    return format_table(["rows", "file"], ([relation.rows, relation.path] for relation in relations))


def run_export(
    directory: Annotated[str, typer.Argument(metavar="DIRECTORY", help="Receives RELATION.parquet files.")],
    relation: Annotated[
        list[str] | None, typer.Option("--relation", metavar="NAME", help="Only this table or view.")
    ] = None,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Write the public tables and views as Parquet files, for DuckDB, Polars or pandas.

    Example: cidx export tables --relation instructions --relation functions
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that incomplete files are deleted
    with open_index(db) as index:
        relations = index.export(directory, relation, object=object, label=label, target=target)
    Printer(format, _format_exported_relations, ExportedRelation).print(relations)
