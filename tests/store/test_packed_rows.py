"""Python and stock SQL unpack a blob of packed decimal to the numbers that were packed."""

import json
import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from cidx.core.packed_rows import (
    format_has_several_rows,
    format_number_array,
    format_number_rows_array,
    pack_numbers,
    parse_number_rows,
)
from cidx.core.string_column import StringColumnBuilder

NUMBER_ROWS = st.lists(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=3), max_size=4)


def format_rows(rows):
    return ";".join(",".join(map(str, row)) for row in rows)


def evaluate_sql(expression, blob):
    with closing(sqlite3.connect(":memory:")) as connection:
        return connection.execute(f"SELECT {expression}", {"blob": blob}).fetchone()[0]


def test_each_character_takes_four_bits():
    assert pack_numbers("1,2;3,-4") == b"\x1a\x2b\x3a\xc4"
    assert pack_numbers("0,7") == b"\x0a\x7f"


@given(NUMBER_ROWS.filter(bool))
def test_rows_are_unpacked(rows):
    blob = pack_numbers(format_rows(rows))
    assert parse_number_rows(blob) == rows
    assert json.loads(evaluate_sql(format_number_rows_array(":blob"), blob)) == rows
    assert bool(evaluate_sql(format_has_several_rows(":blob"), blob)) == (len(rows) > 1)


@given(st.lists(st.integers(0, 2**63 - 1), min_size=1))
def test_list_is_unpacked(numbers):
    blob = pack_numbers(format_rows([numbers]))
    assert json.loads(evaluate_sql(format_number_array(":blob"), blob)) == numbers


@given(st.lists(NUMBER_ROWS, max_size=5))
def test_column_is_packed_row_by_row(values):
    builder = StringColumnBuilder()
    for rows in values:
        builder.text.write(format_rows(rows))
        builder.finish_row()
    blobs = builder.build_column().pack_numbers()
    assert [parse_number_rows(blob) for blob in blobs] == values
    assert [blob is None for blob in blobs] == [not rows for rows in values]
