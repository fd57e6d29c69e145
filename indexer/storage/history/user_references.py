"""Finding the objects that users' own tables refer to. Any build may call it, so this uses SQL text."""

import sqlite3

from cidx.migrations.creation import list_builtin_relations

# A virtual table has no root page, and its module may not be loaded.
_TABLES_WITH_OBJECT_ID = """
SELECT name, printf('"%w"', name) FROM main.sqlite_schema t
WHERE CASE WHEN type = 'table' AND rootpage > 0
  THEN EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE lower(name) = 'object_id') END
"""


def find_user_references(connection: sqlite3.Connection) -> dict[int, str]:
    """Return, by object id, the name of a user's table that has that id in a column called object_id."""
    own_tables = set(list_builtin_relations())
    return {
        object_id: name
        for name, quoted_name in connection.execute(_TABLES_WITH_OBJECT_ID).fetchall()
        if name not in own_tables
        for (object_id,) in connection.execute(
            f"SELECT DISTINCT CAST(object_id AS INTEGER) FROM main.{quoted_name} WHERE object_id IS NOT NULL"
        )
    }
