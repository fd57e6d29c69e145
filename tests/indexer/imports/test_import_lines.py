"""`cidx import lines`."""

import json
import random

import pytest

import cidx
from tests.support import BuiltIndex, build_test_index, get_symbol_range, run_cidx

FORMS = {
    "csv": "start,end,file,line\n0x{0:x},0x{1:x},gen/a b.y,7\n",
    "tsv": "line\tfile\tstart\tend\n7\tgen/a b.y\t{0:x}\t{1:x}\n",
    "spreadsheet": '\ufeffMap;;;\r\n;;;\r\nStart Address; END ;File;Line\r\n0X{0:X};0X{1:X};"gen/a b.y";7\r\n;;;\r\n',
    "headless": "{0:#x}|{1:#x}|gen/a b.y|7",
    "json text": '{{"start": "{0:x}", "end": "{1:#x}", "file": "gen/a b.y", "line": 7}}\n',
    "json numbers": '{{"start": {0}, "end": {1}, "file": "gen/a b.y", "line": 7}}\n',
}
ROWS = "SELECT start_address, end_address, file, line, scope_id FROM line_ranges"


@pytest.fixture(scope="module")
def program(module_work):
    return module_work.run_gcc("-g", "-O2", module_work.copy("inlined.c", "inlined.h"))


@pytest.fixture
def image(work):
    """64 bytes of code at 0x1000."""
    (work / "rom.bin").write_bytes(b"\x90" * 64)
    assert run_cidx("build", "--raw", "x86-64", "rom.bin@0x1000", cwd=work.directory).status == 0
    return BuiltIndex(work / "cidx.db")


def get_lines_by_address(index):
    return {address: row[2:] for row in index.sql(ROWS) for address in range(*row[:2])}


@pytest.mark.parametrize("form", FORMS)
def test_where_line_and_sql_use_the_map(work, module_work, program, form):
    stripped = module_work.run_objcopy(program, "--strip-debug", out="stripped")
    index, main = build_test_index(stripped), get_symbol_range(program, "main")
    (work / "map").write_bytes(FORMS[form].format(main.start, main.stop).encode())
    assert index.import_lines(work / "map").ranges == 1
    assert index.lookup_address(main.start + 1).frames == (("main", "gen/a b.y", 7, None),)
    assert [
        (line_range.start, line_range.end, line_range.function) for line_range in index.line("a b.y:7")
    ] == [(main.start, main.stop, "main")]
    assert index.sql("SELECT DISTINCT function, file FROM instructions WHERE line = 7") == [
        ("main", "gen/a b.y")
    ]
    assert index.objects()[0].has_lines


NOT_IN_LINE_INDEX = """
SELECT * FROM {} r WHERE line AND 1 != (
  SELECT count(*) FROM line_index x JOIN files f ON f.id = x.file_id WHERE f.path = r.file
    AND r.line BETWEEN first_line AND last_line AND r.start_address BETWEEN first_address AND last_address)
"""


def test_random_maps_cover_exactly_their_bytes_and_keep_scopes(program):
    index, generator = build_test_index(program), random.Random(4)
    expected = get_lines_by_address(index)
    low, high = min(expected), max(expected)
    for _ in range(12):
        boundaries = sorted(generator.sample(range(low, high), 8))
        rows = [
            (start, end, f"f{generator.randrange(2)}.y", generator.randrange(1, 4))
            for start, end in zip(boundaries[::2], boundaries[1::2], strict=True)
        ]
        index.import_lines(rows[::-1])
        for start, end, file, line in rows:
            expected |= {
                address: (file, line, expected.get(address, [None] * 3)[2]) for address in range(start, end)
            }
        assert get_lines_by_address(index) == expected
        assert index.query_value("SELECT sum(end_address - start_address) FROM line_ranges") == len(expected)
        for view in ("line_ranges", "line_alternatives"):
            assert not list(index.sql(NOT_IN_LINE_INDEX.format(view)))


def test_map_is_kept_by_a_build_that_adds_debug_information(module_work, program):
    index, main = (
        build_test_index(module_work.run_objcopy(program, "--strip-debug", out="bare")),
        get_symbol_range(program, "main"),
    )
    with cidx.open(index.db) as reader:
        reader.import_lines([(main.start, main.start + 2, "old.y", 1)])
        reader.import_lines([(main.start + 1, main.start + 2, "new.y", 2)])
        assert build_test_index(program, db=index.db).report.outcomes[0].status == "enriched"
        files = [
            reader.where(main.start + offset)[0].frames[0].file.rpartition("/")[2] for offset in range(3)
        ]
    assert files[:2] == ["old.y", "new.y"] and files[2].startswith("inlined.")
    listing = "SELECT address, mnemonic FROM instructions"
    assert index.sql(listing) == build_test_index(program).sql(listing)


def test_bad_row_is_rejected_with_its_line_number_and_nothing_is_imported(work, image):
    invalid_rows = {
        "0x1004,0x1010,a.c,2": "overlaps row 2 at 0x1004",
        "0x1010,0x1010,a.c,2": "end 0x1010 is not above start",
        "0x10zz,0x1020,a.c,2": "start '0x10zz' is not a hexadecimal address",
        "0x1010,0x1020,,2": "file is missing",
        "0x1010,0x1020,a.c": "line is missing",
        "0x1010,0x1020,a.c,0": "line '0' is not a whole number",
        "0x1010,0x1020,a,b.c,2": "5 cells under 4 names",
        '0x1010,0x1020,"a.c,2': "check its quotes",
        "0xff0,0x1000,a.c,2": "has no code at 0xff0",
        "0x1040,0x1050,a.c,2": "has no code at 0x1040",
    }
    for row, message in invalid_rows.items():
        path = work.write("map.csv", f"start,end,file,line\n0x1000,0x1008,a.c,1\n\n{row}")
        with pytest.raises(cidx.BadInput, match=f"map.csv: row 4: .*{message}"):
            image.import_lines(path)
    assert image.sql(ROWS) == image.sql("SELECT * FROM files") == []
    valid_row = json.dumps({"start": 0x1000, "end": 0x1004, "file": "a.c", "line": 1})
    result = run_cidx("import", "lines", "-", stdin=f"{valid_row}\n{{oops\n", cwd=work.directory)
    assert result.status == 1 and "standard input: row 2: not one JSON object" in result.stderr
    assert run_cidx("import", "lines", "-", stdin=valid_row, cwd=work.directory).status == 0
    assert image.lookup_address(0x1003).frames[0].file == "a.c"


def test_object_must_be_named_where_there_are_several(image, program):
    build_test_index(program, db=image.db)
    with pytest.raises(cidx.AmbiguousObject):
        image.import_lines([(0x1000, 0x1001, "a.c", 1)])
    assert image.import_lines([(0x1000, 0x1001, "a.c", 1)], object="rom.bin*").ranges == 1


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,title,as,wide\nstart,end,file,line\n1000,1004,a.c,1234", []),
        ("start,end,file,line,\n1000,1004,a.c,1234,note\nstart,end,file,line", []),
        ("Map of the ROM\nstart;end;file;line\n1000;1004;a.c;1,234", []),
        ("1:2\n1000:1004:a.c:1234", ["--delimiter", ":", "--skip-rows", "1"]),
    ],
)
def test_layouts_of_a_line_map(work, image, text, options):
    assert run_cidx("import", "lines", "-", *options, stdin=text, cwd=work.directory).status == 0
    assert image.sql(ROWS) == [(0x1000, 0x1004, "a.c", 1234, None)]


@pytest.mark.parametrize("first_row", ["0x1000", "0x1000,0x1004,a.c", "1000,1004,a.c,1\nstart,end,file,line"])
def test_data_row_is_never_skipped_as_a_title(work, image, first_row):
    with pytest.raises(cidx.BadInput, match=r"(row|line) [12]: "):
        image.import_lines(work.write("map.csv", f"{first_row}\n0x1010,0x1014,a.c,2\n0x1020,0x1024,a.c,3"))
