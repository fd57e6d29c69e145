"""`cidx sql`."""

import os
import re
import signal
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from typing import Annotated, Any

import typer

from cidx.cli.options import Db, Format, FormatName, open_index
from cidx.cli.render.printer import Printer, write_csv, write_json, write_lines
from cidx.cli.terminal import escape_unprintable, format_table
from cidx.core.addresses import to_unsigned
from cidx.core.errors import BadRequest
from cidx.queries.base.schema_info import DescribedColumn, describe_columns
from cidx.queries.base.user_sql import Rows
from cidx.store.connection import escape_non_utf8

# Matches an address column or its min() or max(). A count or a difference of addresses is not an address.
_ADDRESS_COLUMN = re.compile(r"(?:(?:min|max)\()?[\w.]*(?:address|file_offset|container_offset)\)?", re.I)
_NUMBER_PARSERS = (
    (r"[-+]?0[xX][0-9a-fA-F]+", partial(int, base=16)),
    (r"[-+]?(?:0|[1-9][0-9]{0,19})", int),
    (r"[-+]?[0-9]+\.[0-9]+", float),
)
_ROWS_PER_WRITE = 1000


def _format_rows(rows: Iterable[tuple[Any, ...]], are_addresses: list[bool]) -> Iterator[list[object]]:
    for row in rows:
        yield [
            value.hex()
            if isinstance(value, bytes)
            else hex(to_unsigned(value))
            if is_address and isinstance(value, int)
            else value
            for value, is_address in zip(row, are_addresses, strict=True)
        ]


def _make_unique_keys(columns: tuple[str, ...]) -> list[str]:
    """Return `columns` with `:N` appended to repeated names, which a JSON object would otherwise drop."""
    return [
        f"{name}:{columns[:index].count(name)}" if name in columns[:index] else name
        for index, name in enumerate(columns)
    ]


def _print_rows(result: Rows, format: FormatName) -> None:
    columns = result.columns
    if format == "json":
        keys = _make_unique_keys(columns)
        records = (dict(zip(keys, row, strict=True)) for row in result)
        while batch := list(islice(records, _ROWS_PER_WRITE)):
            write_json(batch)
    elif columns and format == "csv":
        write_csv([columns])
        write_csv(_format_rows(result, [False] * len(columns)))
    elif columns:
        are_addresses = [bool(_ADDRESS_COLUMN.fullmatch(name)) for name in columns]
        write_lines(format_table(columns, _format_rows(result, are_addresses)))


def _format_schema(columns: list[DescribedColumn]) -> Iterator[str]:
    for index, (_, group) in enumerate(groupby(columns, lambda column: column.relation)):
        relation_columns = list(group)
        heading = ": ".join(
            filter(None, [relation_columns[0].relation, relation_columns[0].relation_meaning])
        )
        yield "\n" * bool(index) + escape_unprintable(heading)
        width = max(len(column.column) for column in relation_columns)
        yield from (
            escape_unprintable(f"  {column.column:{width}}  {column.meaning or ''}").rstrip()
            for column in relation_columns
        )


def _parse_parameter(assignment: str) -> tuple[str, object]:
    name, equals, value = escape_non_utf8(assignment).partition("=")
    if not equals:
        raise BadRequest(f"{assignment}: a parameter is NAME=VALUE, as in -p address=0x1234")
    name = name.lstrip(":@$")
    for pattern, parse_number in _NUMBER_PARSERS:
        if re.fullmatch(pattern, value):
            return name, parse_number(value)
    return name, value[1:-1] if re.fullmatch("'.*'", value, re.S) else value


def _read_script(query: str | None, file: str | None) -> str:
    if (query is None) == (file is None):
        raise BadRequest("give one of: a statement, an SQL file, - for standard input, or --schema")
    if query and query != "-" and not os.path.isfile(query) and not re.fullmatch(r"\S+\.sql", query):
        return escape_non_utf8(query)
    name = file or query or "-"
    try:
        with open(0 if name == "-" else name, encoding="utf-8-sig") as stream:
            return stream.read()
    except UnicodeDecodeError as error:
        raise BadRequest(f"{name}: SQL must be UTF-8 text") from error


def run_sql(
    query: Annotated[
        str | None,
        typer.Argument(
            metavar="[QUERY]",
            help="SQL text, an SQL file, or - for standard input. With --schema, a table or a view.",
        ),
    ] = None,
    file: Annotated[
        str | None, typer.Option("--file", "-f", metavar="FILE", help="Read the SQL from FILE.")
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(
            "--param",
            "-p",
            metavar="NAME=VALUE",
            help="The value of :NAME. 0x1f, 31 and 0.5 are numbers; anything else, or '31', is text.",
        ),
    ] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Describe every table and view, or the one named.")
    ] = False,
    format: Format = "text",
    db: Db = None,
) -> None:
    """Run read-only SQL, and print the last statement's rows. Text output shows addresses in hex."""
    # Python would not handle SIGINT until SQLite returned a row, and there is nothing to roll back.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open_index(db) as index:
        if schema:
            with index.pool.acquire_session() as session:
                columns = describe_columns(session, query and escape_non_utf8(query))
            Printer(format, _format_schema, DescribedColumn).print(columns)
        else:
            _print_rows(
                index.sql(_read_script(query, file), dict(map(_parse_parameter, param or []))), format
            )
