"""`cidx objects`, `cidx remove` and `cidx prune`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from cidx.cli.completion import complete_object
from cidx.cli.options import Db, Format, Label, Objects, Target, iter_operand_batches, open_index
from cidx.cli.render.printer import Printer
from cidx.cli.terminal import escape_unprintable, format_count, format_table
from cidx.queries.base.records import IndexedObject

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[OBJECT]...", autocompletion=complete_object, help="As for -o; - reads standard input."
    ),
]
_BUILD_ID_PREFIX_LENGTH = 12


def _collect_object_names(names: list[str] | None, options: list[str] | None) -> list[str]:
    return [name.strip() for batch in iter_operand_batches(names or []) for name in batch] + (options or [])


def _make_object_row(indexed_object: IndexedObject) -> list[object]:
    contents = [
        word
        for word, is_present in (("code", indexed_object.decoder), ("lines", indexed_object.has_lines))
        if is_present
    ]
    notes = [indexed_object.state] * (indexed_object.state != "current") + [
        f"label {label}" for label in indexed_object.labels
    ]
    notes += [format_count(len(indexed_object.problems), "problem")] * bool(indexed_object.problems)
    path = f"{indexed_object.path}  ({', '.join(notes)})" if notes else indexed_object.path
    return [
        indexed_object.id,
        indexed_object.kind,
        indexed_object.target or indexed_object.arch,
        ", ".join(contents),
        (indexed_object.build_id or "")[:_BUILD_ID_PREFIX_LENGTH],
        path,
    ]


def _format_objects(objects: list[IndexedObject]) -> Iterator[str]:
    return format_table(["id", "kind", "arch", "holds", "build id", "path"], map(_make_object_row, objects))


def run_objects(
    names: Names = None,
    history: Annotated[
        bool, typer.Option("--history", help="Also list the builds that were replaced.")
    ] = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """List the indexed objects."""
    with open_index(db) as index:
        objects = index.objects(
            object=_collect_object_names(names, object), label=label, target=target, history=history
        )
    Printer(format, _format_objects, IndexedObject).print(objects)


def _format_removed_objects(objects: list[IndexedObject]) -> Iterator[str]:
    return (
        f"removed id:{indexed_object.id} {escape_unprintable(indexed_object.path)}"
        for indexed_object in objects
    )


def run_remove(
    names: Names = None,
    force: Annotated[
        bool, typer.Option("--force", help="Remove even an object that imported data or a table refers to.")
    ] = False,
    object: Objects = None,
    label: Label = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Remove paths, objects or a label. An object is kept while another path or label refers to it."""
    with open_index(db) as index:
        objects = index.remove(_collect_object_names(names, object), label=label, force=force)
    Printer(format, _format_removed_objects, IndexedObject).print(objects)


def run_prune(
    keep: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Keep the newest N earlier builds of each path.")
    ] = None,
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Keep the builds replaced less than DAYS ago.")
    ] = None,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Delete earlier builds from the history; with no options, all of them."""
    with open_index(db) as index:
        objects = index.prune(keep=keep, older_than=older_than)
    Printer(format, _format_removed_objects, IndexedObject).print(objects)
