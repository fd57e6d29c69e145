"""`cidx where` takes the addresses that logs print: OBJECT+0xOFFSET, and those with an authentication code."""

import pytest

import cidx
from tests.support import (
    build_test_index,
    get_symbol_address,
    get_symbol_range,
    read_llvm_disassembly,
    run_cidx,
)

SOURCE = """
    void scale(void) {}
    void handle(void) { scale(); }
    int main(void) { return 0; }
    """


@pytest.fixture(scope="module")
def files(module_work):
    source = module_work.write("app.c", SOURCE)
    library_flags = ["-g", "-shared", "-fPIC", "-Wl,-soname,libc++x.so.1"]
    paths = [
        module_work.run_gcc(*library_flags, source, out="my libs/libc++x.so.1.2"),
        module_work.run_gcc("-g", "-no-pie", source, out="scale"),
    ]
    return build_test_index(*paths).db, *paths


@pytest.mark.parametrize(
    "template",
    [
        "libc++x.so.1.2+{:#x}",
        "libc++x.so.1 + {:#x}",
        "{path}+{:#x}",
        "/usr/lib/libc++x.so.1+{:#x}",
        "(/usr/lib/libc++x.so.1+{:#x})",
        "libc++x.so.1(+{:#x})[0x7f0000001000]",
        "[libc++x.so.1+{:#x}]",
    ],
)
def test_spellings(files, template):
    db, library, _ = files
    operand = template.format(get_symbol_address(library, "handle"), path=library)
    [record] = run_cidx("where", "--db", db, "--format", "json", operand).records
    assert (record["object"], record["symbol"], record["symbol_offset"]) == (str(library), "handle", 0)


def test_offset_in_a_program_is_an_address_or_a_distance_and_a_function_of_its_name_keeps_its_own(files):
    db, _, program = files
    address = get_symbol_address(program, "handle")
    with cidx.open(db) as index:
        operands = [f"scale+{address:#x}", f"scale+{address - 0x400000:#x}", "scale+0x1"]
        answers = index.where_many(operands, object=program)
        assert [(hit.symbol, hit.symbol_offset) for [hit] in answers] == [
            ("handle", 0),
            ("handle", 0),
            ("scale", 1),
        ]
        misses = index.where_many(["libc++x.so.1+0x1000", "absent+0x10"], object=program)
    assert [miss.reason for [miss] in misses] == ["unknown_name"] * 2


def test_load_address_that_leads_outside_the_code_is_reported(files):
    db, library, _ = files
    address = hex(0x7F0000000000 + get_symbol_address(library, "handle"))
    arguments = ["where", "--db", db, "-o", library, address, "--load-address"]
    assert run_cidx(*arguments, "0x7f0000000000").stderr == ""
    notice = run_cidx(*arguments, "0x7f0000001000").stderr
    assert "outside the code" in notice and notice.endswith("the load address is 0x7f0000000000\n")


@pytest.mark.parametrize("code", [0x54 << 48, 0x54AB << 40])
def test_authentication_code_is_removed_only_on_aarch64(work, files, code):
    path = work.cross_compile("aarch64-linux-gnu", "-g", "-Wl,-e,handle", work.write("app.c", SOURCE))
    instructions = read_llvm_disassembly(path, within=get_symbol_range(path, "handle"))
    [call] = [line.address for line in instructions if line.mnemonic == "bl"]
    with cidx.open(build_test_index(path).db) as index:
        for options in ({}, {"load_address": 0x200000}):
            [hit] = index.where(code + call + 4, pc="return", **options)
            assert (hit.address, hit.query) == (call, hex(code + call + 4))
    db, _, program = files
    with cidx.open(db) as index:
        [miss] = index.where(code + get_symbol_address(program, "handle"), pc="return")
    assert miss.reason == "out_of_range"
