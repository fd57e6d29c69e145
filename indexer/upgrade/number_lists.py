"""Packing the lists of numbers that format 1 stored as text."""

import sqlite3

from cidx.core.packed_rows import pack_numbers

_UPDATES = (
    *(
        f"UPDATE {table} SET {column} = pack_numbers({column}) WHERE {column} IS NOT NULL"
        for table, column in (
            ("_lines", "earlier"),
            ("_folded_lines", "earlier"),
            ("_scopes", "ranges"),
            ("_line_cells", "cells"),
            ("_stored_names", "scopes"),
        )
    ),
    """UPDATE _stored_names SET name_parts = pack_numbers(name), linkage_parts = pack_numbers(linkage_name),
      name = '', linkage_name = NULL
    WHERE first_part_id IS NOT NULL""",
)


def migrate_number_lists(connection: sqlite3.Connection) -> None:
    connection.create_function(
        "pack_numbers", 1, lambda text: text and pack_numbers(text.strip("[]")), deterministic=True
    )
    for statement in _UPDATES:
        connection.execute(statement)
