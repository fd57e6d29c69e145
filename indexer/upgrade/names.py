"""Deriving again the names that format 1 left mangled, and the base names of Go and of operator templates."""

import json
import sqlite3

from cidx.core.demangle import GO_RUNTIME_SYMBOLS, demangle, derive_base_name
from cidx.store.schema import views

_GO_OBJECTS = "(SELECT object_id FROM symbols WHERE name IN (SELECT value FROM json_each(:go_symbols)))"


def _format_is_mangled(column: str) -> str:
    """Return the condition that `column` has an MSVC, Swift or Fortran name."""
    patterns = ("[?$]*", "_[$Q]*", "__*_MOD_*")
    has_prefix = " OR ".join(f"{column} GLOB '{pattern}'" for pattern in patterns)
    return f"({has_prefix}) AND demangle({column}) != {column}"


_NAMES = views.tables["_names"]  # the view itself does not exist during an upgrade
_OPERATOR_TEMPLATE = "GLOB '*operator[^a-zA-Z0-9_ ]*<*'"
_UPDATES = (
    f"UPDATE symbols SET base_name = derive_base_name(name, demangled, 0) WHERE demangled {_OPERATOR_TEMPLATE}",
    f"""WITH _names({", ".join(_NAMES.columns.keys())}) AS ({_NAMES.info["select"]})
    UPDATE _stored_names SET base_name = derive_base_name(joined.name, joined.name, 0) FROM _names joined
    WHERE joined.id = _stored_names.id AND joined.name {_OPERATOR_TEMPLATE}""",
    f"""UPDATE symbols SET base_name = derive_base_name(name, demangled, 1) WHERE object_id IN {_GO_OBJECTS}""",
    f"""UPDATE _stored_names SET base_name = nullif(derive_base_name(name, name, 1), name)
    WHERE object_id IN {_GO_OBJECTS} AND linkage_name IS NULL AND first_part_id IS NULL""",
    f"""UPDATE symbols SET demangled = demangle(name), base_name = derive_base_name(name, demangle(name), 0)
    WHERE {_format_is_mangled("name")}""",
    f"""UPDATE _stored_names SET name = demangle(name), linkage_name = name,
      base_name = nullif(derive_base_name(name, demangle(name), 0), demangle(name))
    WHERE first_part_id IS NULL AND {_format_is_mangled("name")}""",
    *(
        f"UPDATE {table} SET {column} = demangle({column}) WHERE {_format_is_mangled(column)}"
        for table, column in (("imports", "demangled"), ("functions", "name"), ("_calls", "external"))
    ),
)


def migrate_names(connection: sqlite3.Connection) -> None:
    connection.create_function("demangle", 1, lambda name: name and demangle(name), deterministic=True)
    connection.create_function(
        "derive_base_name",
        3,
        lambda name, demangled, is_go: derive_base_name(name, demangled, bool(is_go)),
        deterministic=True,
    )
    for statement in _UPDATES:
        connection.execute(statement, {"go_symbols": json.dumps(sorted(GO_RUNTIME_SYMBOLS))})
