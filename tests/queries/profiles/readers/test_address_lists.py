"""The layouts of an address list."""

import random

import pytest

from cidx import BadInput
from cidx.queries.profiles.readers.address_lists import is_list, read_list


def read_counts(text, **options):
    lines = text.splitlines(keepends=True)
    assert options or is_list(lines)
    return {entry.frames[0]: entry.samples for entry in read_list("list", lines, **options).entries}


@pytest.mark.parametrize(
    "text",
    [
        "1152\t1,234\n1129\t56\n",
        "1152 1,234\n1129 56\n",
        "1152;1\xa0234\n1129;56.0\n",
        "1152|1'234\n1129|56\n",
        '1152,"1,234"\n1129,56\n',
        "1152: 1234\n1129: 56\n",
        "'1152' 1234 # main\n\n1129\t56\n",
        "0x1152,617\n0x1129 56\n0x1152,617\n",
        "sep=;\nHot code, by address;\n;\nAddress;Count\n1152;1234\n1129;56\n",
        "2024-01-05 report\nSamples per address\n1152 1234\n1129 56\n",
        "Sample count,Start address\n1234,1152\n56,1129\n",
        "hits\twhere\n1,234\t1152\n56\t1129\n",
        "# count address\n1234 1152\n56 1129\n",
        "count,pc\n617,1152\n56,1129\ncount,pc\n617,1152\n",
        "   1234 1152\n     56 1129\n",
        ",1152,1234\n,1129,56\n",
    ],
)
def test_every_layout_gives_the_same_counts(text):
    assert read_counts(text) == {0x1152: 1234, 0x1129: 56}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1152\t1.234\n1129\t56\n", "line 1: .*--delimiter.*--skip-rows"),
        ("1152,1,234\n1129,56\n", "line 1: .*--skip-rows"),
        ("1152 many\n1129 56\n", "line 1: .*--skip-rows"),
        ("11z2\n1129\n", "line 1: .*--skip-rows"),
        ("main 500\n1129 56\n", "line 1: .*--skip-rows"),
        ("#DIV/0!,500\n1129,56\n", "line 1: "),
        ("152 123,456\n", "line 1: the delimiter could be"),
        ("1152 1e3\n1129 56\n", "line 1: either column"),
        ("1152 5\n1129 1a\n", "line 2: either column"),
        ("   1152 5\n   1129 56\n", "line 1: either column"),
        ("x,y\n5,1152\n", "line 2: either column"),
        ("address,count\n1152,11a9\n", "line 2: .*count in column 2"),
        ("1152\t5\n1152\t5\n\t7\n", "line 3: .*empty cell"),
        ("5 0x1152\n7\n", "line 2: .*empty cell"),
    ],
)
def test_invalid_row_is_rejected_with_its_line_number(text, message):
    with pytest.raises(BadInput, match=f"list: {message}"):
        read_counts(text)


def test_layout_options():
    assert read_counts("152 123,456\n", delimiter="space") == {0x152: 123456}
    assert read_counts("run 7\n10 20\ncount=pc\n3=1152\n", delimiter="=", skip_rows=2) == {0x1152: 3}


def test_skipped_title_is_reported():
    recording = read_list("list", ["Hot code\n", "address count\n", "1152 3\n"])
    assert recording.notices == ["list: skipped line 1 as a title: 'Hot code'"]


def test_random_lists_are_read_exactly_or_refused():
    generator, accepted_count = random.Random(3), 0
    for _ in range(1000):
        addresses = generator.sample(range(0x1000, 0x1200), generator.randint(1, 4))
        expected = {address: generator.choice([1, 56, 1234, 1234567]) for address in addresses}
        delimiter, prefix = generator.choice("\t,;| "), generator.choice(["", "0x"])
        grouping = generator.choice(["", ","])
        header = generator.choice([[], [["address", "count"]], [["count", "address"]]])
        order = -1 if header and header[0][0] == "count" else 1
        rows = [
            [f"{prefix}{address:x}", f"{count:{grouping}}"][::order] for address, count in expected.items()
        ]
        text = "".join(f"{delimiter.join(row)}\n" for row in header + rows)
        try:
            assert read_counts(text, skip_rows=None) == expected, text
        except BadInput:
            assert delimiter == grouping, text
        else:
            accepted_count += 1
    assert accepted_count > 850
