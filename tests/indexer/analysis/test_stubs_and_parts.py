"""Calls through PLT stubs, and functions that -fbasic-block-sections splits into parts."""

import pytest

from tests.indexer.analysis.samples import compile_calls, compile_parts
from tests.support import build_test_index, find_marker_line, get_symbol_range, read_elf_symbols

CALLS = "SELECT caller, callee, external FROM calls WHERE callee IS NOT NULL ORDER BY 1, 2"
EXPECTED_CALLS = [
    ("exported", "log_event@plt", "log_event"),
    *[("notify", f"{name}@plt", name) for name in ("abort", "address_taken", "exported", "net::send(int)")],
]


@pytest.mark.parametrize(
    ("linker", "target"),
    [("bfd", "x86_64"), ("lld", "aarch64"), ("mold", "x86_64"), ("mold", "aarch64"), ("mold", "i386")],
)
def test_external_names_the_callee_behind_a_stub(work, linker, target):
    index = build_test_index(compile_calls(work, linker, target))
    assert index.sql(CALLS) == EXPECTED_CALLS
    assert index.query_column(
        "SELECT f.name FROM calls JOIN functions f ON f.id = callee_id WHERE external = 'abort'"
    ) == ["abort@plt"]
    for callee in ("exported", "net::send"):
        calls = index.calls(callee, callers=True, callees=False)
        assert [(call.caller, call.via) for call in calls] == [("notify", "plt")]


@pytest.mark.parametrize("linker", ["bfd", "mold"])
@pytest.mark.parametrize("order", [1, -1], ids=["code first", "debug file first"])
def test_separate_debug_file_preserves_the_calls(work, linker, order):
    library = compile_calls(work, linker)
    debug_file = work.run_objcopy(library, "--only-keep-debug", out="debug/library.debug")
    first, second = [work.run_objcopy(library, "--strip-all", out="stripped/library.so"), debug_file][::order]
    db = build_test_index(first).db
    first.unlink()
    index, unstripped_index = build_test_index(second, db=db), build_test_index(library)
    assert index.sql(CALLS) == EXPECTED_CALLS
    code = "SELECT address, operands, target_address FROM instructions"
    assert index.sql(code) == unstripped_index.sql(code)


def test_basic_block_sections_belong_to_their_function(work):
    library = compile_parts(work, "-fbasic-block-sections=all", out="libparts.so")
    assert sum(".__part." in symbol.name for symbol in read_elf_symbols(library)) > 10
    index = build_test_index(library)
    names = index.query_column("SELECT name FROM functions WHERE name NOT GLOB '*@plt' ORDER BY name")
    assert names == ["accumulate(int volatile*, int)"] * 2 + ["first", "second"]
    loops = index.sql("SELECT file, line FROM loops ORDER BY file")
    assert loops == [
        (str(work / name), find_marker_line(work / name, "LOOP")) for name in ("first.cc", "second.cc")
    ]
    assert index.sql("SELECT * FROM calls WHERE is_tail_call AND caller IS NOT NULL") == []


def test_exception_and_cold_sections_belong_to_their_function(work):
    source = work.write(
        "parts.s",
        """
        .macro part name, code
        \\name: \\code
        .size \\name, . - \\name
        .endm
        part f, "jmp f.cold.1"
        part other.eh, ret
        part f.eh, ret
        part f.cold.1, "jmp f.cold.1.__part.2"
        part f.cold.1.__part.2, "jmp f"
        """,
    )
    module = work.assemble("x86_64", source)
    index = build_test_index(module)
    size = sum(len(get_symbol_range(module, name)) for name in ("f", "f.eh", "f.cold.1", "f.cold.1.__part.2"))
    assert index.sql("SELECT name, size FROM functions ORDER BY name") == [("f", size), ("other.eh", 1)]
    assert index.sql("SELECT function, blocks FROM loops") == [("f", 3)]
