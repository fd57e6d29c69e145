"""`cidx size` against one build, and DuckDB on an export against SQLite."""

import json
import sys
from collections.abc import Iterator

from benchmarks.cases import register_case
from benchmarks.measure import make_temporary_path, require, run, run_once
from benchmarks.product import get_command, get_default_build, query, run_cidx
from benchmarks.report import Row, format_megabytes, make_speedup_target

SIZE_KEYS = ("section", "file", "function", "template", "inlined", "directory,template")
GROUPINGS = {
    "mnemonic": "SELECT mnemonic, count(*) FROM instructions GROUP BY 1 ORDER BY 1",
    "file": "SELECT coalesce(file, ''), sum(size) FROM instructions GROUP BY 1 ORDER BY 1",
}
_RUN_DUCKDB = """
import duckdb, sys
instructions = duckdb.read_parquet(sys.argv[1])
for row in duckdb.sql(sys.argv[2]).fetchall():
    print(*row, sep="|")
"""


@register_case("size", "libjvm.so", "librbd.so")
def measure_size(name: str) -> Iterator[Row]:
    build = get_default_build(name)
    [(code_size,)] = query(build.db, "SELECT sum(size) FROM sections WHERE flags & 4")
    for keys in SIZE_KEYS:
        size_run = run_cidx(build.db, "size", "--by", keys, "--format", "json")
        total = sum(json.loads(line)["size"] for line in size_run.read_output().splitlines())
        require(total == code_size, f"the groups by {keys} add up to {total}, not {code_size}")
        yield Row(
            f"size --by {keys}",
            name,
            "cidx build",
            build.run.seconds,
            size_run.seconds,
            make_speedup_target(5),
        )
    seconds = run_cidx(build.db, "size", "--duplicates").require_matches("total of").seconds
    yield Row("size --duplicates", name, "cidx build", build.run.seconds, seconds, make_speedup_target(5))


@register_case("export", "libjvm.so")
def measure_export(name: str) -> Iterator[Row]:
    build, directory = get_default_build(name), make_temporary_path("parquet")
    command = [*get_command(), "export", "--db", build.db, directory]
    export_run = run_once(command, memory=True)
    yield Row(
        "export",
        name,
        "cidx build",
        build.run.seconds,
        export_run.seconds,
        note=f"RSS {format_megabytes(export_run.rss)}",
    )
    seconds = run_once([*command, "--relation", "instructions"]).seconds
    yield Row("export instructions", name, "cidx build", build.run.seconds, seconds)
    for column, statement in GROUPINGS.items():
        sqlite_run = run(["sqlite3", build.db, statement])
        duckdb_run = run([sys.executable, "-c", _RUN_DUCKDB, directory / "instructions.parquet", statement])
        require(duckdb_run.read_output() == sqlite_run.read_output(), f"the groups by {column} differ")
        yield Row(
            f"DuckDB: instructions by {column}",
            name,
            "sqlite3",
            sqlite_run.seconds,
            duckdb_run.seconds,
            make_speedup_target(10),
            "with the start of Python and DuckDB",
        )
