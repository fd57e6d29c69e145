"""where, line, symbol, disasm and objects, as a user types them, with the binaries deleted."""

import csv
import io
import subprocess
import sys
from types import SimpleNamespace

import pytest

import cidx
from tests.support import (
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_range,
    make_cidx_environment,
    read_llvm_disassembly,
    run_cidx,
    summarize_frames,
)

SHAPES = """
    namespace geo {
    inline __attribute__((always_inline)) int square(int x) {
      return x * x; // SQUARE
    }
    template <class T> __attribute__((noinline)) T twice(T x) { return x + x; }
    int area(int side) {
      return square(side); // AREA
    }
    int area(int width, const char *name) {
      return twice(width) + *name;
    }
    int cube(int side) { // CUBE
      return square(side) * side; // CUBE_CALL
    }
    }
    extern "C" int fadd(int x) { return x + 1; }
    extern "C" int hostile(void) asm("=cmd|\\033[31m<script>");
    int hostile(void) { return 1; }
    int counter;
"""


@pytest.fixture(scope="module")
def shapes(module_work):
    source = module_work.write("src/geo/shapes.cc", SHAPES)
    path = module_work.run_clangxx(
        "-g", "-O0", "-shared", "-fPIC", "-fuse-ld=lld-19", "-Wl,-Bsymbolic", source, out="libshapes.so"
    )
    data = module_work.run_gcc(
        "-shared",
        module_work.write("data.c", "const char big[1 << 16] = {1};"),
        "-nostdlib",
        out="libdata.so",
    )
    extent = get_symbol_range(path, "_ZN3geo4areaEi")
    start, end = extent.start, extent.stop
    text = find_elf_section(path, ".text")
    [multiply] = [
        row.address
        for row in read_llvm_disassembly(path)
        if start <= row.address < end and row.mnemonic.startswith("imul")
    ]
    sample = SimpleNamespace(
        source=source, start=start, end=end, multiply=multiply, index=build_test_index(data, path)
    )
    sample.offset = multiply - text.address + text.file_offset
    sample.listing = [row.address for row in read_llvm_disassembly(path) if start <= row.address < end]
    sample.run = lambda *arguments, stdin="": run_cidx(*arguments, "--db", sample.index.db, stdin=stdin)
    path.unlink()
    data.unlink()
    return sample


def test_where_prints_the_documented_record_with_hits_in_code_first(shapes):
    first, second = shapes.run("where", hex(shapes.multiply), "--format", "json").records
    assert first["object"].endswith("libshapes.so") and second["object"].endswith("libdata.so")
    assert (first["address"], first["file_offset"]) == (hex(shapes.multiply), hex(shapes.offset))
    assert shapes.offset != shapes.multiply
    assert (first["section"], first["symbol"], first["symbol_offset"]) == (
        ".text",
        "_ZN3geo4areaEi",
        shapes.multiply - shapes.start,
    )
    assert first["instruction"]["text"].startswith("imul eax")
    assert first["frames"] == [
        {
            "function": "geo::square(int)",
            "file": str(shapes.source),
            "line": find_marker_line(shapes.source, "SQUARE"),
            "column": 12,
        },
        {
            "function": "geo::area(int)",
            "file": str(shapes.source),
            "line": find_marker_line(shapes.source, "AREA"),
            "column": 10,
        },
    ]
    assert (second["instruction"], second["frames"]) == (None, [])


def test_text_shows_the_hit_in_code_and_summarizes_the_rest(shapes):
    heading, *lines = shapes.run("where", hex(shapes.multiply)).stdout.splitlines()
    assert (
        lines[2].strip()
        == f"geo::square(int) at {shapes.source}:{find_marker_line(shapes.source, 'SQUARE')}:12"
    )
    assert lines[3].strip().startswith("inlined into geo::area(int) at ")
    assert "is in 2 objects, and is code in 1 of them" in heading and len(lines) == 4


def test_csv_has_one_row_for_each_hit_or_miss(shapes):
    result = shapes.run("where", hex(shapes.multiply), "0x99999999", "-o", "libshapes.so", "--format", "csv")
    hit, miss = csv.DictReader(io.StringIO(result.stdout))
    assert (hit["function"], hit["line"]) == (
        "geo::square(int)",
        str(find_marker_line(shapes.source, "SQUARE")),
    )
    assert "geo::area(int)" in hit["inlined_into"] and "outside" in miss["miss"]
    assert result.status == 1


def test_pasted_address_formats_are_accepted(shapes):
    address, distance = shapes.multiply, shapes.multiply - shapes.start
    operands = [
        f"\ufeff{address:#x}",
        f"{address:#X}",
        f"  {address:016X}:",
        "",
        f"{address:#x}, {address:x},",
        f'"{address:#x}";',
        f"_ZN3geo4areaEi+{distance}",
        f"_ZN3geo4areaEi + {distance:#x}",
        f"<geo::area(int)+{distance}>:",
        f"=> 0x555555555000 <_ZN3geo4areaEi+{distance}>:",
        f"_ZN3geo4areaEi+{distance:#x}/{shapes.end - shapes.start:#x}",
    ]
    result = shapes.run("where", "-", "-o", "libshapes.so", "--format", "json", stdin="\r\n".join(operands))
    assert (result.status, [record["address"] for record in result.records]) == (0, [hex(address)] * 11)


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("fadd", "ambiguous"),
        ("0xZZ", "hexadecimal"),
        ("1" * 17, "64 bits"),
        ("nobody+4", "nobody"),
        ("0x99999999", "outside"),
    ],
)
def test_miss_is_a_record_that_names_its_cause(shapes, operand, cause):
    result = shapes.run("where", operand, "fadd+0", "--format", "json")
    assert result.status == 1 and result.records[0]["query"] == operand and cause in result.records[0]["miss"]
    assert result.records[1]["symbol"] == "fadd"


def test_file_offset_leads_back_to_the_address(shapes):
    assert (
        shapes.index.lookup_address(shapes.offset, object="libshapes.so", file_offset=True).address
        == shapes.multiply
    )


def test_where_answers_each_line_while_its_caller_waits(shapes):
    command = [sys.executable, "-m", "cidx", "where", "-", "--format", "json", "--db", shapes.index.db]
    with subprocess.Popen(
        command, env=make_cidx_environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        for name in ("fadd+0", "counter"):
            print(name, file=child.stdin, flush=True)
            assert f'"query": "{name}"' in child.stdout.readline()


def test_where_many_answers_in_input_order(shapes):
    addresses = [shapes.end - 1, 1 << 62, shapes.start, shapes.end - 1]
    answers = shapes.index.where_many(addresses, object="libshapes.so")
    assert [getattr(hit, "address", None) for (hit,) in answers] == [addresses[0], None, *addresses[2:]]


@pytest.mark.parametrize(
    "file", ["shapes.cc", "geo/shapes.cc", "./src/geo/shapes.cc", "src\\geo\\shapes.cc", "*.cc"]
)
def test_line_finds_every_inlined_copy_by_a_path_suffix(shapes, file):
    ranges = shapes.index.line(f"{file}:{find_marker_line(shapes.source, 'SQUARE')}")
    assert [(record.function, record.inlined_function) for record in ranges] == [
        ("geo::area(int)", "geo::square(int)"),
        ("geo::cube(int)", "geo::square(int)"),
    ]
    assert ranges[0].start <= shapes.multiply < ranges[0].end


def test_line_takes_a_span_of_lines(shapes):
    first, last = find_marker_line(shapes.source, "CUBE"), find_marker_line(shapes.source, "CUBE_CALL")
    records = shapes.run("line", "-", "--format", "json", stdin=f"shapes.cc:{first}-{last}\r\n\r\n").records
    assert {record["line"] for record in records} == {first, last}
    assert records[0]["function"] == "geo::cube(int)"


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("apes.cc:3", "file named"),
        ("other/shapes.cc:3", "file named"),
        ("shapes.cc:1", "next line with code is 3"),
        ("shapes.cc", "FILE:LINE"),
    ],
)
def test_line_with_no_code_says_why(shapes, operand, cause):
    result = shapes.run("line", operand)
    assert (result.status, result.stdout) == (1, "") and cause in result.stderr


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("_ZN3geo4areaEi", ["geo::area(int)"]),
        ("geo::area(int)", ["geo::area(int)"]),
        ("geo::area(int,char const *)", ["geo::area(int, char const*)"]),
        ("area", ["geo::area(int)", "geo::area(int, char const*)"]),
        ("geo::twice", ["int geo::twice<int>(int)"]),
        ("twice<int>", ["int geo::twice<int>(int)"]),
        ("geo::c?be", ["geo::cube(int)"]),
        ("count*", ["counter"]),
    ],
)
def test_symbol_is_found_by_any_of_its_names(shapes, name, expected):
    assert [record.demangled for record in shapes.index.symbol(name)] == expected


def test_symbol_in_another_scope_is_not_found(shapes):
    assert isinstance(shapes.index.symbol("eo::area")[0], cidx.Miss)


def test_symbol_lists_inlined_copies_with_their_call_sites(shapes):
    records = shapes.run("symbol", "geo::square", "--format", "json").records
    assert [(record["inlined"], record["inlined_into"], record["line"]) for record in records] == [
        (True, "geo::area(int)", find_marker_line(shapes.source, "AREA")),
        (True, "geo::cube(int)", find_marker_line(shapes.source, "CUBE_CALL")),
    ]
    assert 0 <= shapes.multiply - int(records[0]["address"], 16) < records[0]["size"]


def test_disasm_takes_a_name_an_address_or_a_range(shapes):
    for operand in (
        "geo::area(int)",
        hex(shapes.multiply),
        f"{shapes.start:x}..{shapes.end:x}",
        f"_ZN3geo4areaEi..+{shapes.end - shapes.start:#x}",
    ):
        assert [record.address for record in shapes.index.disasm(operand)] == shapes.listing


def test_disasm_shows_source_lines_and_names_targets(shapes):
    assert "<int geo::twice<int>(int)>" in shapes.run("disasm", "geo::area(int, char const*)").stdout
    assert (
        f"shapes.cc:{find_marker_line(shapes.source, 'SQUARE')}  (geo::square(int))"
        in shapes.run("disasm", "geo::cube").stdout
    )


def test_hostile_name_stays_text_in_every_format(shapes):
    name = "=cmd|\x1b[31m<script>"
    assert shapes.run("symbol", "*script*", "--format", "json").records[0]["name"] == name
    [row] = csv.DictReader(io.StringIO(shapes.run("symbol", "*script*", "--format", "csv").stdout))
    assert row["name"] == f"'{name}"
    for command in ("symbol", "where", "disasm"):
        text = shapes.run(command, "*script*").stdout
        assert "\\x1b[31m" in text and "\x1b" not in text


def test_objects_are_chosen_by_path_name_glob_id_or_build_id(shapes):
    expected = shapes.index.objects()[1]
    for spec in (
        expected.path,
        "libshapes.so",
        "libs*",
        "id:2",
        f"build-id:{expected.build_id[:10].upper()}",
    ):
        assert shapes.index.objects(object=spec) == [expected]
    result = shapes.run("where", "1", "-o", "libnone.so")
    assert result.status == 2 and "libnone.so" in result.stderr


@pytest.mark.parametrize("arguments", [["where", "fadd+0"], ["upgrade"]])
def test_quick_command_imports_nothing_heavy(shapes, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cidx", *arguments, "--db", shapes.index.db]
    imports = subprocess.run(
        command, env=make_cidx_environment(), capture_output=True, text=True, check=True
    ).stderr
    assert "sqlite3" in imports
    assert not [
        name for name in ("sqlalchemy", "alembic", "elftools", "capstone", "rich") if f" {name}" in imports
    ]


def test_mid_instruction_address_belongs_to_its_instruction(shapes):
    hit = shapes.index.lookup_address(shapes.multiply + 1, object="libshapes.so")
    assert hit.instruction.address == shapes.multiply
    assert summarize_frames(hit.frames)[0] == (
        "geo::square(int)",
        "shapes.cc",
        find_marker_line(shapes.source, "SQUARE"),
    )
