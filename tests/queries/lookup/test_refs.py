"""`cidx refs`, and data targets in `disasm` and `where`."""

import json
import shutil

import pytest

import cidx
from tests.migrations.test_formats import FORMATS
from tests.support import SOURCES, build_test_index, find_marker_line, get_symbol_address, run_cidx
from tests.support.libraries import execute_script

SOURCE = SOURCES / "globals.c"
PROGRAM = """
    extern int counter;
    namespace shop { extern int stock; }
    extern "C" { int limit, face; int report(const char *, const void *) { return 0; } }
    static inline __attribute__((always_inline)) void warn(const char *text) {
        asm volatile("" :: "r"(text));
        asm volatile("" :: "r"("d\\u00e9j\\u00e0 vu\\x1b[0m")); // INLINED
    }
    int main() {
        counter = face; // COPY
        warn("\\0016kernel message %pS, %d\\n"); // CALLS
        return shop::stock;
    }
"""


@pytest.fixture(scope="module")
def library(module_work):
    return module_work.run_gcc("-O2", "-g", "-shared", "-fPIC", SOURCE, out="libglobals.so")


@pytest.fixture(scope="module")
def program_source(module_work):
    return module_work.write("main.cc", PROGRAM)


@pytest.fixture(scope="module")
def index(module_work, library, program_source):
    stock = module_work.write("stock.cc", "namespace shop { int stock; }")
    stock_library = module_work.run_gxx("-shared", "-fPIC", stock, out="libstock.so")
    program = module_work.run_gxx("-O2", "-g", program_source, library, stock_library, out="program")
    relocatable = module_work.run_gxx("-O2", "-g", "-c", program_source, out="main.o")
    return build_test_index(library, program, relocatable)


def summarize(results):
    return {
        (result.object.rpartition("/")[2], result.function, result.line, result.kind, result.through_slot)
        for result in results
        if result.function and "tm_clones" not in result.function
    }


def test_exported_variable_is_found_across_objects(index, library, program_source):
    copy_line = find_marker_line(program_source, "COPY")
    in_library = {
        ("libglobals.so", "get_counter", find_marker_line(SOURCE, "READS"), "address", True),
        ("libglobals.so", "set_counter", find_marker_line(SOURCE, "WRITES"), "address", True),
    }
    elsewhere = {(name, "main", copy_line, "write", False) for name in ("program", "main.o")}
    assert summarize(index.refs("counter")) == in_library | elsewhere
    assert summarize(index.refs(get_symbol_address(library, "counter"), object="libglobals.so")) == in_library
    assert {result[:2] for result in summarize(index.refs("limit"))} == {("libglobals.so", "get_limit")}


@pytest.mark.parametrize("name", ["shop::stock", "stock", "_ZN4shop5stockE", "*::sto?k"])
def test_undefined_variable_is_found_by_any_spelling(index, name):
    [reference] = index.refs(name, object="main.o")
    assert (reference.function, reference.target, reference.target_address) == ("main", "shop::stock", None)


def test_name_selects_the_whole_variable_and_an_offset_one_address(index):
    assert [result.target for result in index.refs("history")] == ["history+0xc", "history"]
    assert [result.function for result in index.refs("history+12")] == ["record"]
    assert index.refs("history+4") == []
    assert {result.function for result in index.refs("face")} == {"main"}


def test_pointers_name_the_variable_that_holds_them(index):
    [to_function], [to_string] = index.refs("get_counter"), index.refs(string="second mess")
    assert (to_function.kind, to_function.symbol, to_function.function) == ("pointer", "getter", None)
    assert (to_string.symbol, to_string.text) == ("messages+0x8", "second message")


@pytest.mark.parametrize(
    ("text", "is_doubtful"),
    [("no such", False), ("such file\r\n", False), ("app: cannot open /etc/a b: no such file", True)],
)
def test_message_finds_the_code_that_prints_it(index, text, is_doubtful):
    [reference] = index.refs(string=text)
    assert (reference.function, reference.file) == ("complain", str(SOURCE))
    assert (reference.line, bool(reference.doubtful)) == (find_marker_line(SOURCE, "MESSAGE"), is_doubtful)


@pytest.mark.parametrize("text", ["kernel message", "[ 1.5] kernel message f+0x1/0x2, 7"])
def test_kernel_message_is_found_despite_its_log_level(index, text):
    assert {result.function for result in index.refs(string=text)} == {"main"}


def test_inlined_reference_has_its_call_site_and_is_escaped(index, program_source):
    [reference] = index.refs(string="jà vu", object="program")
    lines = [find_marker_line(program_source, marker) for marker in ("INLINED", "CALLS")]
    assert [reference.line, reference.call_line] == lines and reference.inlined_function.startswith("warn")
    assert '"déjà vu\\x1b[0m"' in run_cidx("refs", "--string", "jà vu", "--db", index.db).stdout


def test_joined_strings_give_only_the_nearest_reference(work):
    """Go lays out its strings like this. Nothing refers to the last one."""
    code = "".join(f"f{number}: lea text+{8 * number}(%rip), %rax\n" for number in range(12))
    text = "".join(f"word {number:02} " for number in range(13))
    source = work.write("joined.s", f'{code}.section .rodata\ntext: .asciz "{text}"')
    index = build_test_index(work.run_gcc("-shared", "-nostdlib", source))
    [exact], [nearest] = index.refs(string="word 10"), index.refs(string="word 12")
    assert (exact.symbol, exact.doubtful, nearest.symbol) == ("f10", None, "f11") and nearest.doubtful


def test_misses_and_exit_status(index):
    assert index.refs("countr")[0].reason == "unknown_name" and "counter" in index.refs("countr")[0].miss
    assert index.refs(1 << 40)[0].reason == "out_of_range"
    assert index.refs(string="never printed")[0].reason == "unknown_name"
    for arguments, status in [(["counter"], 0), (["countr"], 1), ([], 2), (["--string", ""], 2)]:
        assert run_cidx("refs", *arguments, "--db", index.db).status == status
    record = json.loads(run_cidx("refs", "history+12", "--format", "json", "--db", index.db).stdout)
    assert {"object", "address", "function", "file", "line", "target_address", "target", "kind"} <= set(
        record
    )


def test_disasm_and_where_name_the_target(index, library):
    options = ["-o", "libglobals.so", "--db", index.db]
    listing = run_cidx("disasm", "complain", "record", "get_limit", *options).stdout
    element = get_symbol_address(library, "history") + 12
    for comment in ['"cannot open %s: no such file\\n"', f"# {element:#x} <history+0xc>", "<limit@got>"]:
        assert comment in listing
    [store], [load, _], [string] = (
        index.refs("history+12"),
        index.refs("limit", object=library),
        index.refs(string="no such"),
    )
    addresses = [store.address + 1, load.target_address + 1, string.target_address + 7]
    output = run_cidx("where", *map(hex, addresses), "history+4", "getter", *options).stdout
    for description in [
        f"# {element:#x} <history+0xc>",
        "GOT slot for <limit>",
        'string "cannot open %s',
        "variable of 32 bytes",
        f"with a pointer to {get_symbol_address(library, 'get_counter'):#x} <get_counter>",
    ]:
        assert description in output


def test_upgraded_index_says_that_it_has_no_references(work):
    db = shutil.copy(FORMATS / "format_1.db", work / "cidx.db")
    cidx.upgrade(db)
    with cidx.open(db) as upgraded:
        [miss] = upgraded.refs("puts", object="libsample.so")
    assert miss.reason == "insufficient_data" and '"cidx build" adds them' in miss.miss


def test_rebuild_adds_references_to_an_upgraded_or_lines_only_object(library):
    upgraded, lines_only = build_test_index(library), build_test_index(library, lines_only=True)
    expected = upgraded.refs("counter")
    execute_script(
        upgraded.db,
        "DELETE FROM _data_references; DELETE FROM _reference_names;"
        " UPDATE _provenance SET is_image_outdated = 1, complete = 0",
    )
    for index in (upgraded, lines_only):
        assert (
            index.refs("counter")[0].reason == index.refs(string="no such")[0].reason == "insufficient_data"
        )
        assert build_test_index(library, db=index.db).refs("counter") == expected


def test_unsupported_instruction_set_is_not_reported_as_having_no_references(work):
    index = build_test_index(work.cross_compile("powerpc64le-linux-gnu", "-O2", "-fno-pic", "-c", SOURCE))
    assert index.refs("messages")[0].reason == "insufficient_data"
