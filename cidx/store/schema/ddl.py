"""The schema as SQL, with every description inside its statement, where `.schema` shows it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Table
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateColumn, CreateIndex, CreateTable
from sqlalchemy.sql.compiler import DDLCompiler

from cidx.store.schema import tables, views

# Fixed planner statistics, independent of the contents, so that plans are the same in every index.
# The total must far exceed the million rows that SQLite assumes for a user's table. Otherwise each join
# to such a table starts by reading all of cidx's table into a Bloom filter.
_ROWS_PER_OBJECT = 100_000
_OBJECT_COUNT = 1000


class _Compiler(sqlite.base.SQLiteDDLCompiler):
    """Emits table and column descriptions as SQL comments, which SQLAlchemy omits for SQLite."""

    def visit_create_column(self, create: CreateColumn, first_pk: bool = False, **options: Any) -> str:
        compile_column: Any = DDLCompiler.visit_create_column
        return f"{compile_column(self, create, first_pk, **options)} /* {create.element.comment} */"

    def visit_create_table(self, create: CreateTable, **options: Any) -> str:
        compile_table: Any = DDLCompiler.visit_create_table
        statement = str(compile_table(self, create, **options)).strip().replace(" \n", "\n")
        return statement.replace("(", f"( /* {create.element.comment} */", 1)


def enable_descriptions(dialect: Any) -> Any:
    """Make `dialect` write descriptions into the tables that it creates."""
    dialect.ddl_compiler = _Compiler
    return dialect


def create_view(view: Table) -> str:
    columns = ",\n".join(f'\t"{column.name}" /* {column.comment} */' for column in view.columns)
    return f"CREATE VIEW {view.name} ( /* {view.comment} */\n{columns}\n) AS {view.info['select']}"


def _iter_statistics(table: Table) -> Iterator[str]:
    """Yield the sqlite_stat1 inserts for `table`.

    They mark object_id as unselective, which also enables a skip-scan for a query by address alone.
    """
    keys = {str(index.name): index.columns.keys()[: len(index.expressions)] for index in table.indexes}
    if "id" not in table.columns:
        keys[table.name] = list(table.primary_key.columns.keys())
    for name, columns in sorted(keys.items()) if table.name != "objects" else []:
        rows = [_ROWS_PER_OBJECT if column == "object_id" else 2 for column in columns]
        statistic = " ".join(map(str, [_ROWS_PER_OBJECT * _OBJECT_COUNT, *rows]))
        yield f"INSERT INTO sqlite_stat1 VALUES ('{table.name}', '{name}', '{statistic}')"


def iter_schema_statements() -> Iterator[str]:
    dialect = enable_descriptions(sqlite.dialect())
    for table in tables.tables.values():
        yield str(CreateTable(table).compile(dialect=dialect))
        for index in sorted(table.indexes, key=lambda index: str(index.name)):
            yield str(CreateIndex(index).compile(dialect=dialect))
    yield from map(create_view, views.tables.values())
    yield "ANALYZE sqlite_schema"
    for table in tables.tables.values():
        yield from _iter_statistics(table)
