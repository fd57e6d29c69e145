"""Detecting full table scans from a statement's bytecode, since a query plan shows only table aliases."""

import re
from collections import defaultdict

# Tables with few rows for each object, and the tests' own.
SMALL_TABLES = {
    "objects",
    "object_paths",
    "problems",
    "_provenance",
    "sections",
    "segments",
    "_regions",
    "form_ranges",
    "dynamic_entries",
}
SMALL_TABLES |= {
    "kernels",
    "_profiles",
    "_modes",
    "_imported_functions",
    "sqlite_schema",
    "user_table",
    "pcs",
}


def find_full_scans(connection, statement, parameters=()):
    """Map each large table that `statement` scans to the extent of the scan: "file" or "object"."""
    tables_by_root = dict(connection.execute("SELECT rootpage, tbl_name FROM sqlite_schema"))
    leading_columns = dict(
        connection.execute(
            "SELECT rootpage, coalesce((SELECT name FROM pragma_index_info(s.name) WHERE seqno = 0), '')"
            " FROM sqlite_schema s"
        )
    )
    program = connection.execute(f"EXPLAIN {statement}", parameters).fetchall()
    roots, scans = {}, defaultdict(str)
    for _, operation, cursor, root, database, keys, *_ in program:
        if operation in ("OpenRead", "ReopenIdx") and database == 0:
            roots[cursor] = root
        elif (
            cursor in roots
            and (table := tables_by_root.get(roots[cursor], "sqlite_schema")) not in SMALL_TABLES
        ):
            if operation in ("Rewind", "Last"):
                scans[table] = "file"
            elif (
                re.match("Seek[GL]", operation)
                and keys == "1"
                and leading_columns[roots[cursor]] == "object_id"
            ):
                scans[table] = scans[table] or "object"
    return dict(scans)
