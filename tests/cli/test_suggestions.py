"""Help with names: suggestions for mistyped ones, shell completion, and output about many objects."""

import pytest

import cidx
from tests.support import build_test_index, get_symbol_address, run_cidx

LIBRARY_COUNT = 6


@pytest.fixture(scope="module")
def libraries(module_work):
    source = module_work.write("unit.c", "int counter = 1; int compute_total(void) { return VALUE; }")
    return [
        module_work.run_gcc("-g", "-shared", f"-DVALUE={number}", source, out=f"libunit{number}.so.1")
        for number in range(LIBRARY_COUNT)
    ]


@pytest.fixture(scope="module")
def index(module_work, libraries):
    shapes = module_work.run_gxx("-O2", "-g", "-shared", module_work.copy("shapes.cc"), out="libshapes.so")
    unsafe = module_work.run_objcopy(
        shapes, "--add-symbol", "compute_$(id)=.text:0,function", out="libshapes.so.2"
    )
    build_test_index(unsafe, db=module_work / "cidx.db", label="release")
    return build_test_index(*libraries, db=module_work / "cidx.db")


@pytest.mark.parametrize("method", ["where", "symbol", "disasm", "cfg", "loops", "calls"])
@pytest.mark.parametrize(
    "operand, expected",
    [
        ("cmopute_total", "compute_total"),
        ("xompute_total", "compute_total"),
        ("Compute_Total", "compute_total"),
        ("compute_tot", "compute_total"),
        ("goe::area", "geo::area(int)"),
        ("geo::aera", "area"),
    ],
)
def test_mistyped_symbol_gets_a_suggestion(index, method, operand, expected):
    [miss] = getattr(index, method)(operand)
    assert f"; did you mean {expected}" in miss.miss


def test_suggestions_come_only_from_similar_names_in_the_selected_objects(index):
    assert "did you mean" not in index.where("zzqqy")[0].miss
    assert "compute_total" not in index.where("compute_totl", label="release")[0].miss
    assert index.where("compute_totl+0x4")[0].miss.partition("did you mean ")[2].startswith("compute_total")
    assert index.line("uint.c:1")[0].miss.endswith("did you mean unit.c?")


@pytest.mark.parametrize("spec", ["libunit3.so", "libnuit3.so.1", "/elsewhere/libunit3.so.1"])
def test_mistyped_object_gets_a_suggestion(index, spec):
    with pytest.raises(cidx.UnknownObject, match=r"did you mean libunit3\.so\.1"):
        index.where(0, object=spec)


@pytest.mark.parametrize(
    "query, expected",
    [
        ("SELECT * FROM main.fuctions", "functions"),
        ("SELECT f.adress FROM Functions f", "address"),
        ("SELECT start FROM blocks", "start_address"),
    ],
)
def test_mistyped_table_or_column_gets_a_suggestion(index, query, expected):
    with cidx.open(index.db) as opened, pytest.raises(cidx.BadRequest, match=f"did you mean {expected}"):
        opened.sql(query)


def list_completions(line):
    words = line.split(" ")
    env = {"_CIDX_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(len(words) - 1)}
    result = run_cidx(env=env)
    assert result.stderr == ""
    return result.stdout.split()


def test_completion_offers_only_names_that_are_safe_to_insert(index):
    assert list_completions(f"cidx disasm --db {index.db} compute") == ["compute_total"]
    assert list_completions(f"cidx where --db {index.db} --label release compute") == []
    assert list_completions(f"cidx where --db {index.db} -o libs") == ["libshapes.so.2"]
    assert list_completions(f"cidx symbol --db {index.db} --label r") == ["release"]
    assert list_completions("cidx symbol --db /nonexistent.db comp") == []


def test_address_in_many_objects_has_a_heading_and_one_line_for_each(index, libraries):
    address = get_symbol_address(libraries[0], "compute_total")
    heading, *lines = run_cidx(
        "where", hex(address + 1), "-o", "libunit*", "--db", index.db
    ).stdout.splitlines()
    assert heading.startswith(
        f"{address + 1:#x} is in {LIBRARY_COUNT} objects, and is code in {LIBRARY_COUNT} of"
    )
    assert lines == [f"  {path}: compute_total+0x1 at {path.parent}/unit.c:1" for path in libraries]


def test_address_outside_all_code_says_so_first(index, libraries):
    address = hex(get_symbol_address(libraries[0], "counter"))
    heading, *lines = run_cidx("where", address, "-o", "libunit*", "--db", index.db).stdout.splitlines()
    assert "is code in none of them" in heading and lines[1:] == ["  variable of 4 bytes"]
    by_name = run_cidx("where", "counter", "-o", "libunit*", "--db", index.db).stdout.splitlines()
    assert by_name[1:] == [f"  {path}: counter" for path in libraries]


def test_repeated_notices_are_grouped_but_failures_are_not(work):
    skipped = [work.write(f"notes{number}.txt", "text") for number in range(8)]
    missing = [f"missing{number}.so" for number in range(8)]
    lines = run_cidx("build", *skipped, *missing, cwd=work.directory).stderr.splitlines()
    assert sum("No such file" in line for line in lines) == 8
    *shown, summary = [line for line in lines if "skipped" in line]
    assert len(shown) == 3
    assert summary.startswith("cidx: and 5 more like") and all(path.name in summary for path in skipped[3:])
