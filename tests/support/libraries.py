"""Small libraries with distinguishable builds."""

import sqlite3
from contextlib import closing

from tests.support import query_database


def build_scale_library(work, out="libv.so", factor=3, *flags):
    """Build a library whose only function, `scale`, multiplies by `factor` on line 2."""
    source = work.write(f"scale{factor}.c", f"int scale(int x) {{\n  return x * {factor};\n}}")
    return work.run_gcc("-g", "-shared", "-fPIC", *flags, source, out=out)


def split_debug_info(work, unstripped):
    """Return a stripped copy and a debug-only copy of `unstripped`, with no debug link between them."""
    return work.run_objcopy(unstripped, "--strip-all", out="s/libv.so"), work.run_objcopy(
        unstripped, "--only-keep-debug", out="d/v.debug"
    )


def dump_code_rows(db):
    """Return the rows that describe the code in `db`, without ids and paths."""
    return [
        sorted(query_database(db, query), key=repr)
        for query in (
            "SELECT address, size, file_offset, bytes, mnemonic, operands, target_address, function, file, line"
            " FROM instructions",
            "SELECT name, address, size, kind, binding, file_offset, exported FROM symbols",
            "SELECT name, address, size, no_return FROM functions",
            "SELECT start_address, end_address, file, line FROM line_ranges",
            "SELECT source_address, target_address, kind FROM edges",
            "SELECT address, caller, callee FROM calls",
        )
    ]


def execute_script(db, script):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(script)
