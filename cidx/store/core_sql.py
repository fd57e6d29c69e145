"""Executing SQLAlchemy Core statements on a `sqlite3` connection.

There is no `Engine`: the caller controls transactions and locking, and errors are sqlite3's.
This module imports SQLAlchemy, so lookups and builds that only add objects must not import it.
"""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

from sqlalchemy import (
    BindParameter,
    ClauseElement,
    ColumnElement,
    Exists,
    FromClause,
    Join,
    ScalarSelect,
    TableClause,
    UnaryExpression,
    column,
    literal,
    literal_column,
    quoted_name,
    select,
    table,
)
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler, SQLiteDialect
from sqlalchemy.sql.operators import custom_op


class CrossJoin(Join):
    """An inner join with `left` as the outer loop: SQLite's planner never reorders a CROSS JOIN."""

    __visit_name__ = "cross_join"
    inherit_cache = True


class _Compiler(SQLiteCompiler):
    def visit_cross_join(self, join: Any, asfrom: bool = False, **options: Any) -> str:
        left, right = (self.process(side, asfrom=True, **options) for side in (join.left, join.right))
        return f"{left} CROSS JOIN {right} ON {self.process(join.onclause, **options)}"

    def visit_bindparam(self, bindparam: BindParameter[Any], *arguments: Any, **options: Any) -> str:
        """Render constants as literals, so that the only parameters are the `bindparam`s without a value."""
        options["literal_binds"] = not bindparam.required
        visit: Any = super().visit_bindparam
        return str(visit(bindparam, *arguments, **options))

    def render_literal_value(self, value: Any, type_: Any) -> str:
        """Take the type from `value`, since the columns of `make_table` have none."""
        return super().render_literal_value(value, literal(value).type)


class _Dialect(SQLiteDialect):
    statement_compiler = _Compiler


_DIALECT = _Dialect(paramstyle="named")


class Statement:
    """A Core statement that is compiled once, on first use. Keep it in a constant or behind `functools.cache`.

    Write each value that varies as `bindparam(name)`, and pass it by that name.
    """

    def __init__(self, clause: ClauseElement) -> None:
        self._clause = clause

    @cached_property
    def sql(self) -> str:
        return str(self._clause.compile(dialect=_DIALECT))

    def execute(self, connection: sqlite3.Connection, /, **parameters: object) -> sqlite3.Cursor:
        return connection.execute(self.sql, parameters)

    def execute_many(self, connection: sqlite3.Connection, rows: Iterable[Mapping[str, object]]) -> None:
        connection.executemany(self.sql, rows)

    def fetch_values(self, connection: sqlite3.Connection, /, **parameters: object) -> list[Any]:
        """Return the first column of every row."""
        return [row[0] for row in self.execute(connection, **parameters)]

    def has_rows(self, connection: sqlite3.Connection, /, **parameters: object) -> bool:
        return self.execute(connection, **parameters).fetchone() is not None


def make_table(name: str, column_names: Iterable[str], schema: str | None = None) -> TableClause:
    """Describe a table by its name and `column_names`. Names are always quoted, so any name is valid."""
    return table(
        quoted_name(name, True),
        *(column(quoted_name(column_name, True)) for column_name in column_names),
        schema=schema,
    )


@cache
def qualify_table(declared: TableClause, schema: str) -> TableClause:
    """Return the table `declared` in the database `schema`: "main", or the name of an attached one."""
    return make_table(declared.name, declared.columns.keys(), schema)


def insert_rows(
    connection: sqlite3.Connection, target: TableClause, rows: Iterable[Sequence[object]]
) -> None:
    """Insert `rows`, each with a value for every column of `target`, in order. `make_table` selects columns."""
    placeholders: dict[Any, Any] = dict.fromkeys(target.columns, literal_column("?"))
    connection.executemany(Statement(target.insert().values(placeholders)).sql, rows)


def make_exists(source: FromClause, *conditions: ColumnElement[Any]) -> Exists:
    """Return EXISTS over `source`. Any other table in `conditions` is that of an enclosing statement."""
    return (
        select(literal_column("1")).select_from(source).where(*conditions).correlate_except(source).exists()
    )


def make_scalar(
    value: ColumnElement[Any], source: FromClause, *conditions: ColumnElement[Any]
) -> ScalarSelect[Any]:
    """Return a scalar subquery for `value` over `source`, correlated like that of `make_exists`."""
    return select(value).select_from(source).where(*conditions).correlate_except(source).scalar_subquery()


def suppress_index(expression: ColumnElement[Any]) -> ColumnElement[Any]:
    """Return `+expression`, for which SQLite's planner uses no index."""
    return UnaryExpression(expression, operator=custom_op("+"), type_=expression.type)
