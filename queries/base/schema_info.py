"""Descriptions of an index's tables and views, parsed from the comments in their SQL definitions."""

import re
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from cidx.core.errors import BadRequest
from cidx.core.spelling import find_similar_names, format_suggestions
from cidx.queries.base.session import Session

_RELATIONS = "SELECT name, sql FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY name"
_COLUMN_NAMES = "SELECT name FROM pragma_table_info(?)"
_RELATION_COMMENT = re.compile(r"[^(]*\( /\* (.*) \*/")
_COLUMN_COMMENT = re.compile(r'^\t"?(\w+).*?/\* (.*) \*/', re.MULTILINE)


class DescribedColumn(NamedTuple):
    relation: str
    relation_meaning: str | None
    column: str
    meaning: str | None


def describe_columns(session: Session, relation: str | None) -> list[DescribedColumn]:
    """Describe the columns of `relation`, or if it is None of all public relations, including user-defined ones."""
    definitions = dict(session.fetch_rows(_RELATIONS))
    public = [name for name in definitions if not name.startswith(("_", "sqlite_"))]
    selected = [name for name in definitions if name.lower() == relation.lower()] if relation else public
    if not selected:
        suggestions = format_suggestions(find_similar_names(relation or "", public))
        raise BadRequest(f"{relation}: no such table or view; there are {', '.join(public)}{suggestions}")
    columns = []
    for name in selected:
        relation_comment = _RELATION_COMMENT.match(definitions[name])
        column_comments = dict(_COLUMN_COMMENT.findall(definitions[name]))
        try:
            names = session.fetch_column(_COLUMN_NAMES, [name])
        except sqlite3.OperationalError as error:  # a user's view may outlive its tables
            session.notify_once(f"{name} cannot be read: {error}")
            continue
        columns += [
            DescribedColumn(
                name, relation_comment and relation_comment[1], column, column_comments.get(column)
            )
            for column in names
        ]
    return columns


def suggest_schema_names(connection: sqlite3.Connection, script: str, error_message: str) -> str:
    """Return the clause that suggests a table, or a column of a table in `script`, for SQLite's `error_message`."""
    match = re.fullmatch(r"no such (table|column): (?:.*\.)?(.*)", error_message)
    if not match:
        return ""
    relations = [name for name, _ in connection.execute(_RELATIONS)]
    if match[1] == "table":
        public = [name for name in relations if not name.startswith(("_", "sqlite_"))]
        return format_suggestions(find_similar_names(match[2], public))
    words, columns = set(re.findall(r"\w+", script.lower())), set()
    for relation in relations:
        if relation.lower() in words:
            with suppress(sqlite3.OperationalError):  # a user's view may outlive its tables
                columns |= {name for (name,) in connection.execute(_COLUMN_NAMES, [relation])}
    longer_names = sorted(
        name for name in columns if name != match[2] and match[2].lower() in name.split("_")
    )
    return format_suggestions(list(dict.fromkeys(find_similar_names(match[2], columns) + longer_names)))
