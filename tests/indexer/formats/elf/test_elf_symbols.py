"""Which symbols are indexed, their sizes, and which symbol is reported for an address."""

import lzma
import re

import pytest

from tests.indexer.formats.elf.expectations import FREESTANDING
from tests.support import (
    build_test_index,
    find_elf_section,
    get_symbol_address,
    get_symbol_range,
    read_elf_symbols,
    read_llvm_disassembly,
    summarize_frames,
)

SHARED = ("-shared", "-fPIC", "-nostdlib")
CALLS = ("call", "bl")


def test_all_aliases_are_indexed_and_the_global_one_is_preferred(work):
    source = work.write(
        "aliases.c",
        """
        static int a_local(void) { return 1; }
        int b_weak(void) __attribute__((weak, alias("a_local")));
        int c_global(void) __attribute__((alias("a_local")));
        """,
    )
    library = work.run_gcc(*SHARED, source)
    [body] = {get_symbol_range(library, name) for name in ("a_local", "b_weak", "c_global")}

    index = build_test_index(library)
    rows = index.sql("SELECT name, binding FROM symbols WHERE address = ? ORDER BY name", body.start)
    assert rows == [("a_local", "local"), ("b_weak", "weak"), ("c_global", "global")]
    assert index.lookup_address(body.start).symbol == "c_global"
    assert index.sql("SELECT address, size FROM functions") == [(body.start, len(body))]


def test_choice_among_equal_aliases_does_not_depend_on_table_order(work):
    selected_names = set()
    for names in (["one", "two"], ["two", "one"]):
        text = "".join(
            f".globl {name}\n.type {name}, @function\n.size {name}, 1\n{name}:\n" for name in names
        )
        unit = work.run_gcc("-c", work.write("order.s", text + "ret"), out=f"{names[0]}.o")
        assert [symbol.name for symbol in read_elf_symbols(unit)] == names
        selected_names.add(build_test_index(unit).lookup_address(0).symbol)
    assert selected_names in ({"one"}, {"two"})


def test_static_functions_with_the_same_name_are_both_indexed(work):
    text = "static int helper(void) {{ return 1; }}\nint {}(void) {{ return helper(); }}"
    sources = [work.write(f"{name}.c", text.format(name)) for name in ("left", "right")]
    library = work.run_gcc("-g", *SHARED, *sources)
    addresses = sorted(symbol.address for symbol in read_elf_symbols(library) if symbol.name == "helper")
    assert len(set(addresses)) == 2

    index = build_test_index(library)
    assert [match.address for match in index.symbol("helper")] == addresses
    frames = [summarize_frames(index.lookup_address(address).frames) for address in addresses]
    assert frames == [[("helper", "left.c", 1)], [("helper", "right.c", 1)]]


@pytest.mark.parametrize("stripping", [(), ("-s",)], ids=["both tables", "dynsym only"])
def test_each_version_of_a_symbol_is_kept_once(work, stripping):
    source = work.write(
        "versions.c",
        """
        __attribute__((symver("api@V1"))) int old_api(void) { return 1; }
        __attribute__((symver("api@@V2"))) int new_api(void) { return 2; }
        """,
    )
    script = work.write("versions.map", "V1 { global: api; local: *; };\nV2 { global: api; } V1;")
    library = work.run_gcc(*SHARED, *stripping, f"-Wl,--version-script={script}", source)
    expected = re.findall(r"(\w+) T api(@\S+)", work.run("nm", "-D", library))
    assert sorted(version for _, version in expected) == ["@@V2", "@V1"]

    rows = build_test_index(library).sql("SELECT name, address, version FROM symbols WHERE name LIKE 'api%'")
    assert sorted(rows) == sorted(("api", int(address, 16), version) for address, version in expected)


def test_absolute_symbol_has_no_offset_and_names_no_code(work):
    source = work.write("main.c", "int main(void) { return 0; }")
    program = work.run_gcc(*FREESTANDING, "-Wl,-Ttext=0x500000,--defsym=constant=0x500001", source)
    assert [symbol.section for symbol in read_elf_symbols(program) if symbol.name == "constant"] == [
        "SHN_ABS"
    ]
    assert 0x500001 in get_symbol_range(program, "main")

    index = build_test_index(program)
    rows = index.sql("SELECT address, kind, file_offset FROM symbols WHERE name = 'constant'")
    assert rows == [(0x500001, "absolute", None)]
    assert index.lookup_address(0x500001).symbol == "main"


def test_thread_local_symbol_names_no_code(work):
    source = work.write("tls.c", "__thread char buffer[65536];\nint code(void) { return 0; }")
    library = work.run_gcc(*SHARED, source)
    assert get_symbol_address(library, "code") in get_symbol_range(library, "buffer")

    index = build_test_index(library)
    assert index.query_value("SELECT kind FROM symbols WHERE name = 'buffer'") == "tls"
    assert index.lookup_address(get_symbol_address(library, "code")).symbol == "code"
    assert index.lookup_address(find_elf_section(library, ".dynsym").address).symbol is None


@pytest.fixture(scope="module")
def sizeless(module_work):
    source = module_work.write(
        "sizeless.s",
        """
        .globl main, sized, inside, last
        main:   nop; nop; ret
        .type sized, @function
        sized:  nop
        inside: nop; ret
        .size sized, . - sized
        last:   nop; ret
        .section .other, "ax"
                ret
        """,
    )
    program = module_work.run_gcc(*FREESTANDING, source)
    assert [len(get_symbol_range(program, name)) for name in ("main", "sized", "inside", "last")] == [
        0,
        3,
        0,
        0,
    ]
    return program


def get_size_rows(index, name):
    return index.sql("SELECT size, size_inferred FROM symbols WHERE name = ?", name)


def test_sizeless_symbol_ends_at_next_symbol(sizeless):
    index = build_test_index(sizeless)
    assert get_size_rows(index, "main") == [(3, 1)]
    assert index.lookup_address(get_symbol_address(sizeless, "main") + 2).symbol == "main"


def test_sizeless_symbol_ends_with_its_section(sizeless):
    next_address = find_elf_section(sizeless, ".other").address
    assert next_address == get_symbol_address(sizeless, "last") + 2

    index = build_test_index(sizeless)
    assert get_size_rows(index, "last") == [(2, 1)]
    assert index.lookup_address(next_address).symbol is None


def test_sized_symbol_takes_precedence_over_a_sizeless_one_inside_it(sizeless):
    index = build_test_index(sizeless)
    hit = index.lookup_address(get_symbol_address(sizeless, "inside"))
    assert (hit.symbol, hit.symbol_offset) == ("sized", 1)
    assert get_size_rows(index, "sized") == [(3, 0)]


@pytest.fixture(scope="module")
def exports(module_work):
    """A library with a static function between two exports, before and after stripping."""
    source = module_work.write(
        "exports.c",
        """
        int before(int x) { return x + 1; }
        static int hidden(int x) { return x * 5; }
        int after(int x) { return hidden(x); }
        """,
    )
    full = module_work.run_gcc(*SHARED, source, out="full.so")
    stripped = module_work.run_objcopy(full, "--strip-all", out="stripped.so")
    assert (
        get_symbol_address(full, "before")
        < get_symbol_address(full, "hidden")
        < get_symbol_address(full, "after")
    )
    assert {symbol.name for symbol in read_elf_symbols(stripped)} == {"before", "after"}
    return full, stripped


def test_stripped_function_does_not_get_the_name_of_an_adjacent_function(exports):
    full, stripped = exports
    for hit in build_test_index(stripped).lookup_addresses(get_symbol_range(full, "hidden")).values():
        assert hit.symbol is None and not hit.frames


def test_stripped_function_has_its_extent_from_eh_frame(exports):
    full, stripped = exports
    hidden = get_symbol_range(full, "hidden")
    rows = build_test_index(stripped).sql("SELECT name, size FROM functions WHERE address = ?", hidden.start)
    assert rows == [(None, len(hidden))]


def test_minidebuginfo_is_merged_with_dynamic_symbols(work, exports):
    full, stripped = exports
    debug = work.run_objcopy(full, "--only-keep-debug", out="debug")
    mini = work.run_objcopy(debug, "--strip-all", "--keep-symbol=hidden", out="mini")
    (work / "mini.xz").write_bytes(lzma.compress(mini.read_bytes()))
    library = work.run_objcopy(stripped, "--add-section=.gnu_debugdata=mini.xz", out="library.so")
    assert [symbol.name for symbol in read_elf_symbols(mini)] == ["hidden"]
    assert find_elf_section(library, ".gnu_debugdata") and not find_elf_section(library, ".symtab")

    index = build_test_index(library)
    text = find_elf_section(library, ".text")
    for name in ("before", "hidden", "after"):
        address = get_symbol_address(full, name)
        assert index.lookup_address(address).symbol == name
        offsets = index.query_column("SELECT file_offset FROM symbols WHERE name = ?", name)
        assert offsets == [address - text.address + text.file_offset]


IMPORTS = (
    "void alpha(void), beta(void), omega(void);\nint caller(void) { omega(); alpha(); beta(); return 0; }"
)


def assert_stubs_are_named(library, section):
    """Assert that the calls in `library` target, in order, stubs in `section` named after the callees."""
    calls = [
        row
        for row in read_llvm_disassembly(library, within=get_symbol_range(library, "caller"))
        if row.mnemonic in CALLS
    ]
    stubs = [int(re.search(r"0x\w+", row.operands)[0], 16) for row in calls]
    stub_section = find_elf_section(library, section)
    assert len(stubs) == 3 and all(0 <= stub - stub_section.address < stub_section.size for stub in stubs)

    index = build_test_index(library)
    hits = [index.lookup_address(stub + 4) for stub in stubs]
    assert [(hit.symbol, hit.symbol_offset) for hit in hits] == [
        ("omega@plt", 4),
        ("alpha@plt", 4),
        ("beta@plt", 4),
    ]


@pytest.mark.parametrize(
    ("flags", "section"),
    [
        (("-fcf-protection=none",), ".plt"),
        (("-fcf-protection=none", "-Wl,-z,now"), ".plt"),
        (("-fcf-protection", "-Wl,-z,ibtplt"), ".plt.sec"),
    ],
    ids=["lazy", "now", "ibt"],
)
def test_plt_stub_is_named_from_the_relocation_of_its_slot(work, flags, section):
    assert_stubs_are_named(work.run_gcc(*SHARED, *flags, work.write("imports.c", IMPORTS)), section)


def test_stub_that_shares_a_got_slot_is_named(work):
    address_taking_source = "\nvoid *pick(int n) { return n > 1 ? alpha : n ? beta : omega; }"
    assert_stubs_are_named(
        work.run_gcc(*SHARED, work.write("imports.c", IMPORTS + address_taking_source)), ".plt.got"
    )


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf"])
def test_plt_stub_made_by_lld_is_named(work, target):
    assert_stubs_are_named(work.cross_compile(target, *SHARED, work.write("imports.c", IMPORTS)), ".plt")
