"""`cidx import table`."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cidx
from cidx.indexer.imports.tables.reader import parse_table
from tests.support import build_test_index, get_symbol_address, run_cidx, to_stored_address

KERNEL = 0xFFFF_FFFF_8100_0000


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.run_gcc("-g", module_work.write("a.c", "int main(void) { return 0; }"))


@pytest.fixture(scope="module")
def index(program):
    return build_test_index(program)


@pytest.fixture
def load(work, index):
    def import_rows(content, **options):
        (work / "t.csv").write_bytes(content.encode())
        index.import_table("t", work / "t.csv", **{"replace": "append" not in options} | options)
        return index.sql("SELECT * FROM t")

    return import_rows


def test_addresses_join(work, index, program):
    table = work.write("hits.csv", f"pc,hits\n{get_symbol_address(program, 'main'):#x},3\n0x1,4")
    assert (
        "pc (address), hits (integer)" in run_cidx("import", "table", "hits", table, "--db", index.db).stdout
    )
    assert index.sql("SELECT function, line, hits FROM hits JOIN instructions ON address = pc") == [
        ("main", 1, 3)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "address,n,share,who\n0x1a,1,0.5,f\n0xffffffff81000000,-2,,g h",
        "address\tn\tshare\twho\n1a\t1\t0.5\tf\nffffffff81000000\t-2\tN/A\tg h\n",
        "\ufeffsep=;\r\nReport;;;\r\n\r\nAddress;n;share;who\r\n"
        '0X1A;1;0,5;f\r\n;;;\r\n0xFFFFFFFF81000000; -2;;"g h"\r\n',
        "caller | n | share | who\r0x1a | 1 | .5 | f\r0xffffffff81000000 | -2 | | g h",
        '{"pc": "1a", "n": 1, "share": 0.5, "who": "f"}\n\n{"who": "g h", "pc": 18446744071578845184, "n": -2}',
    ],
)
def test_every_input_format_gives_the_same_table(load, text):
    assert load(text) == [(0x1A, 1, 0.5, "f"), (to_stored_address(KERNEL), -2, None, "g h")]


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ("address\n401136", {"hex": ["address"]}, [0x401136]),
        ("address\n401136", {"decimal": ["Address"]}, [401136]),
        ("addr\n00401136\n00401140", {}, [0x401136, 0x401140]),
        ("pc\n401e10\n401200", {}, [0x401E10, 0x401200]),
        ("ip\n10.0.0.1", {}, ["10.0.0.1"]),
        ("code\n007\n12", {}, ["007", "12"]),
        ("symbol\nmain\nfadd\n0x12", {}, ["main", "fadd", "0x12"]),
        ("address\n0x10", {"text": ["address"]}, ["0x10"]),
    ],
)
def test_column_types(load, text, options, values):
    assert load(text, **options) == [(value,) for value in values]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("address\n401136", 'row 2: .* could be hex or decimal.*--hex "address" or --decimal "address"'),
        ("caller\n40113a", "could be an address or text"),
        ("size\n0x10\n16", "row 3: .* could be hex or decimal"),
        ("address,n\n0x10,1\n\n4.01E+12,2", "row 4: .* is not a hex number"),
        ("address\n0x10000000000000000", "not a hex number of up to 64 bits"),
        ('n,m\n"1,234",1', "thousands separator"),
        ("n;m\n3;0,5\n1.200;2", "row 3: .* may have a thousands separator"),
        ("0x10,1\n0x20,2", "add a header row"),
        ("a,A\n1,2", "needs a unique name"),
        ("a,b\n1,2\n3,4\n5,6,7", "row 4: 3 cells under 2 names"),
        ('[{"a": 1}]', "a JSON array"),
        ('{"a": "\\ud800"}', "row 1"),
        ("\n", "holds no rows"),
        ("a\0,\0b\0", "not UTF-8"),
    ],
)
def test_ambiguous_or_invalid_input_is_rejected_and_the_old_table_is_kept(load, index, text, message):
    load("n\n1")
    with pytest.raises(cidx.BadInput, match=f"t.csv: .*{message}"):
        load(text)
    assert index.sql("SELECT * FROM t") == [(1,)]


def test_existing_table_needs_replace_or_append(load):
    load("pc,n\n0x1,1")
    with pytest.raises(cidx.BadRequest, match="--replace or --append"):
        load("pc,n\n0x2,2", replace=False)
    for text, message in {"pc,m\n0x2,2": "no column m", "pc,n\n0x2,two": "n is text here"}.items():
        with pytest.raises(cidx.BadInput, match=message):
            load(text, append=True)
    assert load("N,pc\n2,0x2", append=True) == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    "name", ["objects", "Instructions", "_lines", "sqlite_stat1", "alembic_version", "json_each", ""]
)
def test_reserved_relations_cannot_be_overwritten(work, index, name):
    with pytest.raises(cidx.BadRequest):
        index.import_table(name, work.write("t.csv", "a\n1"), replace=True)


def test_table_and_column_names_are_quoted(work, index):
    index.import_table('x"; DROP TABLE symbols; --', work.write("t.csv", '"a""b",select\n1,2'))
    assert index.sql('SELECT "a""b", "select" FROM "x""; DROP TABLE symbols; --"') == [(1, 2)]
    assert index.query_value("SELECT count(*) FROM symbols") > 0


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("name,count,\nfoo,1,x\nbar,2,y", {}, [("foo", 1, "x"), ("bar", 2, "y")]),
        ("name,count,\nfoo,1\nbar,2,y", {}, [("foo", 1, None), ("bar", 2, "y")]),
        ("name,count,\nfoo,1,\nbar,2,", {}, [("foo", 1), ("bar", 2)]),
        ("name,kind\nfoo,a\nname,kind", {}, [("foo", "a"), ("name", "kind")]),
        ("name,n\nfoo,1\nname,n", {"skip_rows": 0}, [("foo", "1"), ("name", "n")]),
        ("name,kind,\nfoo,a,x", {"skip_rows": 0}, [("foo", "a", "x")]),
        ("name,kind,\nfoo,a,x\n1,2,3", {"skip_rows": 1}, [(1, 2, 3)]),
        ("name,2024\nfoo,1", {"skip_rows": 0}, [("foo", 1)]),
        ("Report\n\nname,kind\nfoo,a", {}, [("foo", "a")]),
        ('"Kernel Name","k",\npc,text,n,m\n0x10,nop,1,2', {}, [(0x10, "nop", 1, 2)]),
        ("Samples,3,\nname,kind,n\nfoo,a,1\nbar,b,2", {}, [("foo", "a", 1), ("bar", "b", 2)]),
        ("Hot, today\n\npc,n\n0x10,1", {}, [(0x10, 1)]),
        ("Hot, today\nname;n\nfoo;0,5", {}, [("foo", 0.5)]),
        ("Report\n\npc\n0x10", {}, [(0x10,)]),
        ("My hot code\npc   n\n0x10 1\n0x20 2", {}, [(0x10, 1), (0x20, 2)]),
        (
            "name\tnote\tn\nf(a,b,c,d)\t\t\ng(a,b,c,d)\t\t",
            {},
            [("f(a,b,c,d)", None, None), ("g(a,b,c,d)", None, None)],
        ),
        ("name\nf(a,b)\ng(c,d)", {"delimiter": "tab"}, [("f(a,b)",), ("g(c,d)",)]),
        ("\tname,n\n\tfoo,1", {}, [("foo", 1)]),
        ("a;b,c\nx;y,z", {"delimiter": ";"}, [("x", "y,z")]),
        ('an "open quote\n"\na:b\n1:2', {"delimiter": ":", "skip_rows": 2}, [(1, 2)]),
        ('Report\n{"a": 1}', {"skip_rows": 1}, [(1,)]),
    ],
)
def test_layout_keeps_every_row(load, text, options, expected):
    assert load(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "line_number"),
    [
        ("name,kind,\nfoo,a,x\nbar,b,y", 1),
        ("name,kind,\nfoo,a,x\nbar,b,1", 1),
        ("name,,\nfoo,1,x\nbar,2,y", 2),
        ("name,count\nfoo,1,x\nbar,2,y", 2),
        ("foo,1\nbar,2", 1),
        ("pc,n\n0x1,1\npc,n\n0x2,2", 3),
        ("a,b\n1,2\n\nx,y,z\n1,2,3\n4,5,6", 1),
        ("Hot, today\nname,n\na,1\nb,2\nc,3", 1),
        ("name,time\n,ms\na,1\nb,2\nc,3", 1),
        ("a;b,c\nx;y,z", 1),
        ("name\nf(a,b)\ng(c,d)", 1),
        ("name\nmain\nx,y", 1),
    ],
)
def test_ambiguous_layout_is_rejected(load, text, line_number):
    with pytest.raises(cidx.BadInput, match=f"t.csv: (line|row) {line_number}: ") as error:
        load(text)
    assert "--delimiter" in str(error.value) and "--skip-rows" in str(error.value)


@pytest.mark.parametrize(
    "options", [{"delimiter": ""}, {"delimiter": ";;"}, {"delimiter": '"'}, {"skip_rows": -1}]
)
def test_invalid_layout_option_is_rejected(load, options):
    with pytest.raises(cidx.BadRequest, match="expected"):
        load("a\n1", **options)


def test_layout_options_on_the_command_line(index):
    options = ["--delimiter", ":", "--skip-rows", "1", "--db", index.db]
    result = run_cidx("import", "table", "colons", "-", *options, stdin="x:y\nname:n:\nfoo:1:z\n")
    assert "1 row into colons: name (text), n (integer), column3 (text)" in result.stdout


COLUMN_VALUES = [["foo", "a b", "f(a, b)", "x;y", "name", None], ["1", "20", "0.5", None], ["0x10", "0xff"]]


@st.composite
def generate_table(draw):
    """Return a table's delimited text, with or without title rows, and its header and rows."""
    columns = draw(st.lists(st.sampled_from(COLUMN_VALUES), min_size=2, max_size=3))
    header = ["name", "kind", "size", "note"][: 1 + len(columns)]
    header[-1] = draw(st.sampled_from([header[-1], ""]))
    rows = draw(st.lists(st.tuples(st.just("foo"), *map(st.sampled_from, columns)), min_size=1, max_size=5))
    titles = draw(st.sampled_from([[], [["Report"]], [["Report"] + [""] * len(columns), []]]))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=draw(st.sampled_from("\t,;|")), lineterminator="\n")
    writer.writerows([*titles, header, *rows])
    return text.getvalue(), header, rows


def test_random_tables_are_read_exactly_or_rejected():
    outcomes = []

    @settings(max_examples=200)
    @given(generate_table())
    def check_table(example):
        text, header, rows = example
        try:
            table = parse_table(text)
        except cidx.BadInput:
            outcomes.append("rejected")
            return
        outcomes.append("accepted")
        assert table.columns == header[: len(table.columns)]
        expected = list(map(list, zip(*rows, strict=True)))
        assert [table.get_cells(column) for column in range(len(header))] == expected

    check_table()
    assert outcomes.count("accepted") > 0.85 * len(outcomes)
