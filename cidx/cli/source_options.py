"""The options that show source lines and shorten names, and their effect on records."""

import sys
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from cidx.cli.options import FormatName
from cidx.cli.render.printer import RecordDecorator
from cidx.core.errors import BadRequest
from cidx.queries.base.records import Disassembly

if TYPE_CHECKING:
    from cidx.api.index import Index
    from cidx.queries.lookup.source_context import SourceViewer

Context = Annotated[
    int | None,
    typer.Option(
        "--context", "-C", metavar="N", min=0, help="Show each source line, and N lines on each side of it."
    ),
]
SourceMap = Annotated[
    list[str] | None,
    typer.Option("--source-map", metavar="OLD=NEW", help="Read the sources under directory OLD from NEW."),
]
SourceRoots = Annotated[
    list[str] | None,
    typer.Option(
        "--source-root",
        metavar="DIR",
        help="Find sources in DIR, by the longest matching tail of their paths.",
    ),
]
FullNames = Annotated[
    bool, typer.Option("--full-names", help="Do not shorten template arguments and paths on a terminal.")
]

_NAME_FIELDS = ("function", "inlined_function", "demangled", "symbol", "target")
_PATH_FIELDS = ("file", "object")


def parse_source_map(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair[1:]:
            raise BadRequest(
                f"--source-map {pair}: expected OLD=NEW, a recorded directory and its current path"
            )
    return dict(pair.split("=", 1) for pair in pairs or ())


def _abbreviate_record(record: Any) -> Any:
    """Return `record` with the names and paths in it, and in the records that it contains, shortened."""
    from cidx.cli.render.abbreviation import abbreviate_name, abbreviate_path

    if type(record) is tuple:
        return tuple(map(_abbreviate_record, record))
    if not isinstance(record, tuple):
        return record
    values = []
    for field, value in zip(record._fields, record, strict=True):  # type: ignore[attr-defined]
        if isinstance(value, str) and field in _NAME_FIELDS:
            values.append(abbreviate_name(value))
        elif isinstance(value, str) and field in _PATH_FIELDS:
            values.append(abbreviate_path(value))
        else:
            values.append(_abbreviate_record(value))
    return record._make(values)  # type: ignore[attr-defined]


@cache
def _get_source_disassembly_type() -> Any:
    return NamedTuple("SourceDisassembly", [*Disassembly.__annotations__.items(), ("source", object)])


def _add_source(viewer: "SourceViewer", record: Any) -> Any:
    if isinstance(record, Disassembly):
        source = viewer.read_lines(record.object_id, record.file, record.line)
        return _get_source_disassembly_type()(*record, source)
    if not getattr(record, "frames", None):
        return record
    alternatives = tuple(
        alternative._replace(frames=viewer.read_frames(record, alternative.frames))
        for alternative in record.alternatives
    )
    return record._replace(frames=viewer.read_frames(record), alternatives=alternatives)


def create_record_decorator(
    index: "Index",
    format: FormatName,
    context: int | None,
    source_root: list[str] | None,
    source_map: list[str] | None,
    full_names: bool,
) -> RecordDecorator | None:
    """Return a function that applies these options to a record before it is printed, or None if they have no effect.

    The record may be a `Miss`, a `Disassembly`, or one with the fields of a `Location`.
    """
    is_abbreviated = format == "text" and not full_names and sys.stdout.isatty()
    if context is None and not source_root and not source_map:
        return _abbreviate_record if is_abbreviated else None
    if format == "csv":
        raise BadRequest("CSV output has no source lines; use --format text or json")
    viewer = index.source_viewer(
        context=context or 0, source_root=source_root, source_map=parse_source_map(source_map)
    )
    if is_abbreviated:
        return lambda record: _abbreviate_record(_add_source(viewer, record))
    return partial(_add_source, viewer)
