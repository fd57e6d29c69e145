"""A Datasette plugin, found through an entry point, that changes only how cidx indexes are shown.

It hides the private relations, describes the public ones, and shows addresses and bytes in hex. Without it,
Datasette fails on the page of any view that has a blob column.
"""

import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any

from datasette import hookimpl

from cidx.core.addresses import to_unsigned
from cidx.store.connection import APPLICATION_ID

_ADDRESS_SUFFIXES = ("address", "file_offset", "container_offset")
_INDEX_NAMES = "_cidx_index_names"  # the attribute of a Datasette instance that lists its indexes


@cache
def _describe_relations() -> dict[str, dict[str, Any]]:
    from cidx.store.schema import tables, views
    from cidx.store.schema.define import list_public_relations

    names = (*tables.tables, *views.tables, "_revision", "sqlite_sequence")
    hidden = {name: {"hidden": True} for name in names if name.startswith(("_", "sqlite_"))}
    described = {
        relation.name: {
            "description": relation.comment,
            "columns": {column.name: column.comment for column in relation.columns},
        }
        for relation in list_public_relations()
    }
    return hidden | described


def _get_index_names(datasette: Any) -> list[str]:
    return getattr(datasette, _INDEX_NAMES, [])


@hookimpl  # type: ignore[untyped-decorator]
def startup(datasette: Any) -> Callable[[], Awaitable[None]]:
    async def find_indexes() -> None:
        names = []
        for name, database in datasette.databases.items():
            with suppress(sqlite3.Error):  # Datasette reports an unreadable database itself
                if (await database.execute("PRAGMA application_id")).single_value() == APPLICATION_ID:
                    names.append(name)
        setattr(datasette, _INDEX_NAMES, names)

    return find_indexes


@hookimpl(optionalhook=True)  # type: ignore[untyped-decorator]
def get_metadata(datasette: Any) -> dict[str, Any]:
    """Datasette merges the user's metadata into the result, so each call returns new dictionaries."""
    databases = {
        name: {"tables": {table: dict(values) for table, values in _describe_relations().items()}}
        for name in _get_index_names(datasette)
    }
    return {"databases": databases} if databases else {}


@hookimpl  # type: ignore[untyped-decorator]
def render_cell(value: object, column: str, database: str, datasette: Any) -> str | None:
    if database not in _get_index_names(datasette):
        return None
    if isinstance(value, bytes) and column == "bytes":
        return value.hex(" ") or " "
    return hex(to_unsigned(value)) if isinstance(value, int) and column.endswith(_ADDRESS_SUFFIXES) else None


@hookimpl  # type: ignore[untyped-decorator]
def extra_template_vars(view_name: str, database: str, request: Any, datasette: Any) -> object:
    """Replace the list of views on an index's page, since metadata can hide only tables."""

    async def list_public_views() -> dict[str, Any]:
        views = []
        for name in await datasette.get_database(database).view_names():
            permissions = [("view-table", (database, name)), ("view-database", database), "view-instance"]
            is_visible, is_private = await datasette.check_visibility(request.actor, permissions=permissions)
            if is_visible and not _describe_relations().get(name, {}).get("hidden"):
                views.append({"name": name, "private": is_private})
        return {"views": views}

    return list_public_views if view_name == "database" and database in _get_index_names(datasette) else {}
