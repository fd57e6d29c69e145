"""SQLAlchemy models of every public table and view, and an engine for an index.

    with Session(models.engine("cidx.db")) as session:
        session.scalars(select(models.Symbol).where(models.Symbol.name == "main"))

A model is named for one row of its relation: `Symbol`, `LineRange`, `DynamicEntry`. Addresses are unsigned.
"""

import re
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column, Dialect, Engine, Integer, QueuePool, Table, TypeDecorator, create_engine
from sqlalchemy.orm import DeclarativeBase, foreign, relationship

from cidx.core.addresses import to_signed, to_unsigned
from cidx.store.connection import StrPath, open_for_reading, open_read_only, resolve_database_path
from cidx.store.schema.define import list_public_relations


def engine(db: StrPath | None = None, **options: Any) -> Engine:
    """Create a read-only, thread-safe engine for the index `db`. `options` are passed to `create_engine`."""
    path = resolve_database_path(db)
    open_for_reading(path).close()
    return create_engine(
        "sqlite://", creator=lambda: open_read_only(path), **{"poolclass": QueuePool, **options}
    )


class Address(TypeDecorator[int]):
    """An address column: unsigned in Python, two's complement in the database."""

    impl = Integer
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> int | None:
        return None if value is None else to_signed(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> int | None:
        return None if value is None else to_unsigned(value)


class Base(DeclarativeBase):
    def __repr__(self) -> str:
        values = (
            f"{column.name}={hex(value) if isinstance(column.type, Address) else repr(value)}"
            for column in self.__table__.columns
            if (value := getattr(self, column.name)) is not None
        )
        return f"{type(self).__name__}({', '.join(values)})"


def _format_class_name(relation: str) -> str:
    singular = re.sub("(?<=ss)es$|s$", "", re.sub("ies$", "y", relation))
    return singular.title().replace("_", "")


def _copy_table(relation: Table) -> Table:
    """Copy `relation` into the models' metadata, with unsigned address columns.

    A view with no primary key uses all its columns as the key, since a Session keeps one instance per key.
    """
    columns = [
        Column(
            column.name,
            Address() if column.info.get("address") else column.type,
            primary_key=column.primary_key or not relation.primary_key,
            nullable=column.nullable,
            comment=column.comment,
        )
        for column in relation.columns
    ]
    return Table(relation.name, Base.metadata, *columns, comment=relation.comment)


def _create_model(table: Table) -> Any:
    attributes: dict[str, Any] = {"__table__": table, "__doc__": table.comment, "__module__": __name__}
    if "object_id" in table.columns and "object" not in table.columns:
        is_owner = foreign(table.c.object_id) == metadata.tables["objects"].c.id
        attributes["object"] = relationship("Object", primaryjoin=is_owner, viewonly=True)
    return type(_format_class_name(table.name), (Base,), attributes)


metadata = Base.metadata
MODELS: dict[str, Any] = {
    table.name: _create_model(table) for table in list(map(_copy_table, list_public_relations()))
}
globals().update({model.__name__: model for model in MODELS.values()})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
