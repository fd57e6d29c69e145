"""`cidx export`: DuckDB reads from the files what SQLite reads from the index."""

import os
import sys
from collections import Counter

import duckdb
import pytest

import cidx
from cidx.queries.export import instructions
from tests.indexer.formats.gpu.gpu_tools import compile_hsaco
from tests.support import SOURCES, build_test_index, get_symbol_address, run_cidx

PUBLIC_RELATIONS = """
SELECT name FROM sqlite_schema WHERE type != 'index' AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*' ORDER BY 1
"""


def query_parquet(path, columns="*", condition="true"):
    with duckdb.connect() as connection:
        return connection.execute(
            f"SELECT {columns} FROM read_parquet(?) WHERE {condition}", [str(path)]
        ).fetchall()


def count_rows(rows):
    """Count `rows` with their integers modulo 2^64, so that stored and unsigned addresses are equal."""
    return Counter(tuple(value % 2**64 if isinstance(value, int) else value for value in row) for row in rows)


@pytest.fixture(scope="module")
def index(module_work, kernel):
    work = module_work
    paths = [
        work.run_gxx("-O2", "-g", "-shared", "-fPIC", SOURCES / "ledger.cc", out="libledger.so"),
        work.run_gcc("-O2", "-c", SOURCES / "inlined.c", out="no_lines.o"),
        work.assemble("armv7", SOURCES / "arm_modes.s"),
        compile_hsaco(work, "gfx90a"),
        kernel,
    ]
    return build_test_index(*paths)


def test_every_public_relation_has_the_rows_and_columns_of_the_index(index, work):
    exported = index.export(work / "new" / "tables")
    assert [record.relation for record in exported] == index.query_column(PUBLIC_RELATIONS)
    assert sorted(os.listdir(work / "new" / "tables")) == sorted(
        os.path.basename(record.path) for record in exported
    )
    for relation, path, row_count in exported:
        names = index.query_column("SELECT name FROM pragma_table_info(?)", relation)
        rows = query_parquet(path, ", ".join(f'"{name}"' for name in names))
        assert count_rows(rows) == count_rows(index.sql(f"SELECT * FROM {relation}")), relation
        assert len(rows) == row_count


def test_instructions_do_not_depend_on_the_window(index, work, monkeypatch):
    query = instructions._INSTRUCTIONS.replace(str(instructions._WINDOW_ROW_COUNT), "37")
    monkeypatch.setattr(instructions, "_INSTRUCTIONS", query)
    [record] = index.export(work / "tables", "instructions")
    assert count_rows(query_parquet(record.path)) == count_rows(index.sql("SELECT * FROM instructions"))


def test_addresses_are_unsigned_in_the_selected_object(index, kernel, work):
    arguments = ["--relation", "Instructions", "--relation", "objects", "--relation", "instruction_forms"]
    result = run_cidx(
        "export", work / "tables", "--db", index.db, "-o", "kernel", "--format", "json", *arguments
    )
    instruction_path, object_path, form_path = (record["path"] for record in result.records)
    assert query_parquet(object_path, "name") == [("kernel",)]
    assert query_parquet(instruction_path, "min(address)", "function = 'outer'") == [
        (get_symbol_address(kernel, "outer"),)
    ]
    assert set(query_parquet(form_path, "id")) == set(query_parquet(instruction_path, "form_id"))


def test_only_parquet_files_are_replaced(index, work):
    [record] = index.export(work.directory, "sections")
    index.export(work.directory, "sections", object="kernel")
    assert len(query_parquet(record.path, "DISTINCT object_id")) == 1
    notes = work.write("symbols.parquet", "my notes")
    for directory, message in ((work.directory, "is not a Parquet file"), (notes, "is not a directory")):
        with pytest.raises(cidx.BadRequest, match=message):
            index.export(directory)
    assert notes.read_text() == "my notes\n" and sorted(os.listdir(work.directory)) == [
        "sections.parquet",
        notes.name,
    ]


def test_failure_leaves_the_earlier_files(index, work, monkeypatch):
    [record] = index.export(work.directory, "instructions", object="kernel")

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(instructions._Window, "read_columns", fail)
    with pytest.raises(OSError, match="No space"):
        index.export(work.directory)
    assert (
        os.listdir(work.directory) == ["instructions.parquet"]
        and len(query_parquet(record.path)) == record.rows
    )


@pytest.mark.parametrize(
    ("name", "message"), [("fuctions", "did you mean functions"), ("_lines", "no such public")]
)
def test_unknown_relation_is_refused(index, work, name, message):
    with pytest.raises(cidx.BadRequest, match=message):
        index.export(work / "tables", name)
    assert not (work / "tables").exists()


def test_missing_extra_is_named(index, work, monkeypatch):
    monkeypatch.delitem(sys.modules, "cidx.queries.export.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(cidx.BadRequest, match=r"needs pyarrow.*cidx\[parquet\]"):
        index.export(work / "tables")
