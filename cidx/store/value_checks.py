"""Queries that find a stored value which no valid index has."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Integer,
    Subquery,
    Table,
    Text,
    func,
    literal_column,
    or_,
    select,
    union_all,
)

from cidx.core.enums import BACK_EDGE, EDGE_NAMES, EXIT_NAMES, FLOW_NAMES, FORM_CONDITIONAL
from cidx.core.packed_rows import format_number_array, format_number_rows_array
from cidx.store.core_sql import Statement, make_exists, make_scalar
from cidx.store.schema import get_table, tables
from cidx.store.schema.catalog import is_packaged_file
from cidx.store.schema.samples import callers, samples

Expression = ColumnElement[Any]
# The columns of the row that is being checked, as attributes.
Row = Any


def _matches_glob(value: Expression, pattern: str) -> Expression:
    return value.bool_op("GLOB")(pattern)


def _is_not_number_list(value: Expression) -> Expression:
    return or_(~func.json_valid(value), ~_matches_glob(value, "[[]*]"), _matches_glob(value, "?*[^0-9, -]*?"))


def _format_rows_array(blob: Expression) -> Expression:
    """Return the JSON array of the rows of `blob`, a column in the format of `packed_rows`."""
    return literal_column(format_number_rows_array(blob.name), Text)


def _unpack_number_rows(blob: Expression) -> Any:
    return func.json_each(_format_rows_array(blob)).table_valued("value")


def _is_not_packed_list(blob: Expression) -> Expression:
    array = literal_column(format_number_array(blob.name), Text)
    return or_(func.length(blob) == 0, _is_not_number_list(array))


def _is_not_number_rows(blob: Expression, width: int) -> Expression:
    array, rows = _format_rows_array(blob), _unpack_number_rows(blob)
    return or_(
        _matches_glob(array, "*[A-F]*"),
        ~func.json_valid(array),
        make_exists(rows, func.json_array_length(rows.c.value) != width),
    )


def _is_unknown_id(table_name: str, row_id: Expression) -> Expression:
    table = get_table(table_name).alias()
    return ~make_exists(table, table.c.id == row_id)


def _starts_no_block(row: Row, address: Expression) -> Expression:
    blocks = get_table("_blocks").alias()
    return ~make_exists(blocks, blocks.c.object_id == row.object_id, blocks.c.address == address)


def _is_in_no_range(row: Row, table_name: str) -> Expression:
    ranges = get_table(table_name)
    is_in_preceding_range = (
        select(row.address < ranges.c.address + ranges.c.size)
        .where(ranges.c.object_id == row.object_id, ranges.c.address <= row.address)
        .order_by(ranges.c.address.desc())
        .limit(1)
    )
    return ~func.coalesce(is_in_preceding_range.scalar_subquery(), 0)


def _is_invalid_edge_kind(kind: Expression) -> Expression:
    return kind.bitwise_and(BACK_EDGE - 1) >= len(EDGE_NAMES)


def _has_invalid_earlier(row: Row) -> Expression:
    entries = _unpack_number_rows(row.earlier)
    file_id = row.file_id + func.json_extract(entries.c.value, "$[0]")
    has_unknown_file = row.file_id.is_not(None) & make_exists(entries, _is_unknown_id("files", file_id))
    return or_(_is_not_number_rows(row.earlier, 3), has_unknown_file)


def _is_invalid_name(row: Row) -> Expression:
    distances = func.json_each(literal_column(format_number_array("scopes"))).table_valued("value")
    return or_(
        _is_not_packed_list(row.scopes),
        make_exists(distances, _is_unknown_id("_scopes", row.first_scope_id + distances.c.value)),
        row.first_part_id.is_(None) != row.name_parts.is_(None),
        *(parts.is_not(None) & _is_not_packed_list(parts) for parts in (row.name_parts, row.linkage_parts)),
    )


def _is_invalid_block(row: Row) -> Expression:
    ranges = get_table("function_ranges")
    return or_(
        row.ending < 0,
        _is_invalid_edge_kind(row.ending),
        _is_invalid_edge_kind(row.ending.bitwise_rshift(4)),
        row.ending.bitwise_rshift(8) >= len(EXIT_NAMES),
        (row.ending.bitwise_and(15) != 0) & _starts_no_block(row, row.address + row.size),
        row.target.is_not(None) & _starts_no_block(row, row.target),
        ~make_exists(
            ranges,
            ranges.c.function_id == row.function_id,
            row.address >= ranges.c.start_address,
            row.address < ranges.c.end_address,
        ),
    )


def _is_invalid_site(row: Row) -> Expression:
    return or_(_is_not_number_list(row.candidates), row.site < 0)


def _has_invalid_stacks(row: Row) -> Expression:
    stacks = func.json_each(row.stacks).table_valued("type", "value")
    nodes = func.json_tree(row.stacks).table_valued("atom", "path")
    sites = union_all(
        *(select(*table.c["profile", "event", "site"]) for table in (samples, callers))
    ).subquery()
    last_used_site = make_scalar(func.max(nodes.c.atom), nodes, _matches_glob(nodes.c.path, "*][[]0]"))
    last_site = make_scalar(
        func.max(sites.c.site), sites, sites.c.profile == row.profile, sites.c.event.is_(row.event)
    )
    return or_(
        ~func.json_valid(row.stacks),
        make_exists(stacks, (stacks.c.type != "array") | (func.json_array_length(stacks.c.value) != 3)),
        last_used_site < last_site,
    )


# For each table, a condition that no row of a valid index meets, beyond its types and foreign keys.
_INVALID_ROWS: dict[str, Callable[[Row], Expression]] = {
    "_scopes": lambda row: row.parent_id >= row.id,
    "_lines": lambda row: row.size <= 0,
    "_line_cells": lambda row: _is_not_packed_list(row.cells),
    "_stored_names": _is_invalid_name,
    "_forms": lambda row: or_(
        row.traits < 0, row.traits.bitwise_and(FORM_CONDITIONAL - 1) >= len(FLOW_NAMES)
    ),
    "_pages": lambda row: or_(func.length(row.bytes) < row.size, _is_in_no_range(row, "_regions")),
    "_blocks": _is_invalid_block,
    "_more_edges": lambda row: or_(
        _is_invalid_edge_kind(row.kind), _starts_no_block(row, row.source), _starts_no_block(row, row.target)
    ),
    "_loops": lambda row: or_(row.parent_id >= row.id, _starts_no_block(row, row.header)),
    "loop_entries": lambda row: _starts_no_block(row, row.address),
    "_instructions": lambda row: _is_in_no_range(row, "_pages"),
    "samples": _is_invalid_site,
    "_callers": _is_invalid_site,
    "_profiles": _has_invalid_stacks,
    "objects": lambda row: (row.parent_id >= row.id) & ~is_packaged_file,
    "_provenance": lambda row: or_(
        ~func.json_valid(row.awaited), row.digests.is_not(None) & ~func.json_valid(row.digests)
    ),
}
# The same for lists that many rows repeat, with the columns that the condition reads: each is checked once.
_INVALID_LISTS: dict[str, tuple[list[str], Callable[[Row], Expression]]] = {
    "_scopes": (["ranges"], lambda row: _is_not_number_rows(row.ranges, 2)),
    "_lines": (["earlier", "file_id"], _has_invalid_earlier),
    "_folded_lines": (["earlier", "file_id"], _has_invalid_earlier),
}


def _has_wrong_type(column: Column[Any]) -> Expression:
    expected = (
        "integer" if isinstance(column.type, Integer) else "text" if isinstance(column.type, Text) else "blob"
    )
    is_unexpected = func.typeof(column) != expected
    return column.is_not(None) & is_unexpected if column.nullable else is_unexpected


def _make_check(rows: Table | Subquery, fault: str, condition: Expression) -> dict[str, Statement]:
    query = select(1).select_from(rows).where(condition).limit(1)
    return {f"a row of {rows.name} has {fault}": Statement(query)}


@cache
def list_value_checks() -> dict[str, Statement]:
    """Map the description of each invalid-value fault to a query that returns a row if the fault exists."""
    checks: dict[str, Statement] = {}
    for table in tables.tables.values():
        checks |= _make_check(table, "a value of the wrong type", or_(*map(_has_wrong_type, table.columns)))
        if is_invalid := _INVALID_ROWS.get(table.name):
            checks |= _make_check(table, "an invalid value", is_invalid(table.c))
        if table.name in _INVALID_LISTS:
            names, is_invalid = _INVALID_LISTS[table.name]
            lists = (
                select(*table.c[*names]).where(table.c[names[0]].is_not(None)).distinct().subquery(table.name)
            )
            checks |= _make_check(lists, "an invalid list", is_invalid(lists.c))
    return checks


@cache
def list_reference_checks() -> dict[str, Statement]:
    """Map the description of each foreign key violation to a query that returns a row if it exists."""
    checks: dict[str, Statement] = {}
    for table in tables.tables.values():
        for key in table.foreign_keys:
            column, parent_name = key.parent, key.column.table.name
            fault = f"a {column.name} that is not in {parent_name}"
            checks |= _make_check(table, fault, column.is_not(None) & _is_unknown_id(parent_name, column))
    return checks
