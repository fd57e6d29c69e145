"""The invariants of an index's rows, each with a query for the objects that violate it."""

from typing import Any

from sqlalchemy import ColumnElement, Select, Table, func, select

from cidx.store.core_sql import CrossJoin, Statement, make_exists, make_scalar
from cidx.store.schema import get_table, views
from cidx.store.schema.catalog import object_paths, objects
from cidx.store.schema.code import function_ranges
from cidx.store.schema.image import pages, regions

_INSTRUCTIONS = get_table("_instructions")
_FORMS = views.tables["instruction_forms"]


def _get_next_start(table: Table, start_column: str) -> ColumnElement[Any]:
    """Return the start of the row that follows the enclosing statement's row of `table`, in the same object."""
    later = table.alias("later")
    start = later.c[start_column]
    return make_scalar(
        func.min(start), later, later.c.object_id == table.c.object_id, start > table.c[start_column]
    )


def _select_overlaps(table: Table, start_column: str, end: ColumnElement[Any]) -> Select[Any]:
    is_empty = end <= table.c[start_column]
    return select(table.c.object_id).where(is_empty | (end > _get_next_start(table, start_column)))


def _select_sized_overlaps(table_name: str) -> Select[Any]:
    table = get_table(table_name)
    return _select_overlaps(table, "address", table.c.address + table.c.size)


def _select_instruction_gaps() -> Select[Any]:
    row = _INSTRUCTIONS.c
    end = row.address + make_scalar(_FORMS.c.size, _FORMS, _FORMS.c.id == row.form_id)
    return select(row.object_id).where(
        end.is_distinct_from(_get_next_start(_INSTRUCTIONS, "address")),
        ~make_exists(
            regions, regions.c.object_id == row.object_id, regions.c.address + regions.c.size == end
        ),
    )


def _select_size_mismatches() -> Select[Any]:
    with_forms = CrossJoin(_INSTRUCTIONS, _FORMS, _FORMS.c.id == _INSTRUCTIONS.c.form_id)
    code_size = make_scalar(func.total(pages.c.size), pages, pages.c.object_id == objects.c.id)
    decoded_size = make_scalar(
        func.total(_FORMS.c.size), with_forms, _INSTRUCTIONS.c.object_id == objects.c.id
    )
    return select(objects.c.id).where(objects.c.decoder.is_not(None), code_size != decoded_size)


def _select_wrong_line_flags() -> Select[Any]:
    lines = get_table("_lines")
    return select(objects.c.id).where(
        objects.c.has_lines != make_exists(lines, lines.c.object_id == objects.c.id)
    )


def _select_forward_parents(table_name: str) -> Select[Any]:
    row = get_table(table_name).c
    return select(row.object_id).where(row.parent_id >= row.id)


def _select_ambiguous_paths() -> Select[Any]:
    row = object_paths.c
    has_several = func.count(row.object_id.distinct()) > 1
    return select(func.min(row.object_id)).where(row.is_current).group_by(row.path).having(has_several)


_VIOLATING_IDS = {
    "regions are disjoint": _select_sized_overlaps("_regions"),
    "line ranges are disjoint": _select_sized_overlaps("_lines"),
    "symbol ranges are disjoint": _select_sized_overlaps("_symbol_ranges"),
    "function ranges are disjoint": _select_overlaps(
        function_ranges, "start_address", function_ranges.c.end_address
    ),
    "blocks are disjoint": _select_sized_overlaps("_blocks"),
    "each instruction ends where another, or its section, does": _select_instruction_gaps(),
    "each byte of code is in one row": _select_size_mismatches(),
    "has_lines is true": _select_wrong_line_flags(),
    "scopes follow their parents": _select_forward_parents("_scopes"),
    "loops follow their parents": _select_forward_parents("_loops"),
    "a path names one current object": _select_ambiguous_paths(),
}
_VIOLATOR = objects.alias("violator").c
# By the description of each invariant, a query for the id and the path of each object that violates it.
INVARIANTS = {
    description: Statement(select(_VIOLATOR.id, _VIOLATOR.path).where(_VIOLATOR.id.in_(ids)))
    for description, ids in _VIOLATING_IDS.items()
}
