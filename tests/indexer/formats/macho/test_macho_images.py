"""What cidx reads from one Mach-O file, compared with the source and with LLVM's tools."""

import re
import struct

import pytest

from tests.indexer.formats.macho.macho_tools import (
    ARCHITECTURES,
    DISPATCH,
    build_dispatch,
    compile_macho,
    dump_macho,
    find_command,
    get_dwarf_file,
    link_macho,
    make_dsym,
    read_instruction_addresses,
    read_symbol_addresses,
    read_uuid,
    strip_macho,
    write_patched,
)
from tests.support import build_test_index, find_marker_line, read_llvm_frames, summarize_frames

LINK_FLAGS = {
    "program": [],
    "chained": ["-fixup_chains"],
    "dylib": ["-dylib", "-install_name", "@rpath/libdispatch.dylib", "-rpath", "@loader_path"],
    "bundle": ["-bundle", "-fixup_chains"],
}
INDIRECT_TARGETS = """
SELECT count(DISTINCT e.target_address) FROM edges e
JOIN blocks b ON b.object_id = e.object_id AND b.start_address = e.source_address
JOIN functions f ON f.id = b.function_id WHERE e.kind = 'indirect' AND f.name = ?
"""
CALLEES = "SELECT DISTINCT c.callee FROM calls c JOIN functions f ON f.id = c.caller_id WHERE f.name = ?"


@pytest.fixture(scope="module", params=[f"{kind}-{name}" for kind in LINK_FLAGS for name in ARCHITECTURES])
def linked(request, module_work):
    """A linked file with a dSYM beside it, and its index."""
    kind, architecture = request.param.split("-")
    version = ["-gdwarf-5"] if kind in ("chained", "bundle") else []
    path = build_dispatch(
        module_work, architecture, *LINK_FLAGS[kind], out=request.param, compile_flags=version
    )
    make_dsym(module_work, path, out=f"{path.name}.dSYM")
    return path, build_test_index(path)


def assert_frames_match_llvm(index, path, addresses):
    expected = read_llvm_frames(path, addresses)
    for address, location in index.lookup_addresses(addresses).items():
        if expected[address][0][1]:  # padding has no file
            assert [(frame.function, frame.file, frame.line, frame.column) for frame in location.frames] == (
                expected[address]
            )
    assert max(map(len, expected.values())) == 3


def assert_graphs_match_source(index, stub_suffix):
    assert index.query_value(INDIRECT_TARGETS, "select_case") == 16
    assert index.query_value(INDIRECT_TARGETS, "interpret") == 3
    assert index.query_value("SELECT count(*) FROM blocks WHERE unresolved") == 0
    imports = {name + stub_suffix for name in ("imported", "puts", "abort")}
    assert set(index.query_column(CALLEES, "select_case")) == {"hidden", *imports}
    assert index.query_value("SELECT count(*) FROM blocks WHERE exit = 'no_return'") >= 1


def test_object_row_describes_the_file(linked):
    path, index = linked
    kind = "executable" if path.name.startswith(("program", "chained")) else "shared"
    arch = "aarch64" if path.name.endswith("arm64") else "x86-64"
    uuid, dwarf_file = read_uuid(path).replace("-", "").lower(), get_dwarf_file(path.with_suffix(".dSYM"))
    assert index.sql("SELECT format, kind, arch, build_id, debug_path FROM objects") == [
        ("macho", kind, arch, uuid, str(dwarf_file))
    ]
    assert not index.check() and not index.sql("SELECT * FROM problems")


def test_symbols_match_llvm_nm(linked):
    path, index = linked
    assert dict(index.sql("SELECT name, address FROM symbols WHERE kind != 'plt'")) == read_symbol_addresses(
        path
    )
    exported = set(re.findall(r"^0x\w+ +_(\S+)", dump_macho(path, "--exports-trie"), re.MULTILINE))
    assert set(index.query_column("SELECT name FROM exports")) == exported
    assert index.sql(
        "SELECT kind, binding FROM symbols WHERE name IN ('hidden', 'handlers') ORDER BY name"
    ) == [
        ("object", "global"),
        ("function", "local"),
    ]


def test_stubs_match_the_indirect_symbol_table(linked):
    path, index = linked
    table = dump_macho(path, "--indirect-symbols").partition("__stubs")[2].partition("Indirect")[0]
    expected = {
        f"{name}@plt": int(address, 16) for address, name in re.findall(r"(0x\w+) +\d+ _(\S+)", table)
    }
    assert len(expected) == 3
    assert dict(index.sql("SELECT name, address FROM symbols WHERE kind = 'plt'")) == expected


def test_instructions_and_frames_match_llvm(linked):
    path, index = linked
    addresses = read_instruction_addresses(path)
    assert addresses == index.query_column(
        "SELECT i.address FROM instructions i JOIN sections s ON s.name = '__text'"
        " WHERE i.address - s.address BETWEEN 0 AND s.size - 1 AND flow != 'data' ORDER BY 1"
    )
    assert_frames_match_llvm(index, path, addresses)


def test_graphs_follow_jump_tables_and_stubs(linked):
    assert_graphs_match_source(linked[1], "@plt")


def test_relocations_match_llvm_objdump(linked):
    path, index = linked
    listing = dump_macho(path, "--rebase", "--bind", "--lazy-bind", "--dyld-info")
    rows = re.findall(r"^__\w+ +\S+ +0x(\w+).*?(?: _?(\w{4,}))?$", listing, re.MULTILINE)
    expected = {
        (int(address, 16), None if name == "pointer" or name.startswith("0x") else name)
        for address, name in rows
    }
    assert set(index.sql("SELECT address, symbol FROM relocations")) == expected
    if "chained" in path.name:
        symbols = read_symbol_addresses(path)
        assert index.sql("SELECT type, addend FROM relocations WHERE address = ?", symbols["handlers"]) == [
            ("REBASE", symbols["hidden"])
        ]


def test_strings_and_imports_are_listed(linked):
    _, index = linked
    assert "the fifteenth case" in index.query_column("SELECT text FROM strings")
    assert {"imported", "puts", "abort"} <= set(index.query_column("SELECT name FROM imports"))


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "arm64e"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_object_file_has_frames_and_graphs(work, architecture, version):
    path = compile_macho(work, architecture, version, DISPATCH, out="dispatch.o")
    index = build_test_index(path)
    assert dict(index.sql("SELECT name, address FROM symbols")) == read_symbol_addresses(path)
    assert_frames_match_llvm(index, path, read_instruction_addresses(path))
    assert_graphs_match_source(index, "")
    listed_types = set(re.findall(r"\w+_RELOC_\w+", work.run("llvm-objdump-19", "-r", "-j", "__text", path)))
    assert listed_types <= set(index.query_column("SELECT type FROM relocations"))


def test_static_archive_members_call_each_other(work):
    library = work.write("library.c", "int imported(int value) { return value + 1; }")
    members = [
        compile_macho(work, "arm64", "-g", source, out=f"{source.stem}.o") for source in (DISPATCH, library)
    ]
    work.run("llvm-ar-19", "--format=darwin", "rcs", "libboth.a", *members)
    index = build_test_index(work / "libboth.a")
    assert index.sql("SELECT name, format FROM objects WHERE has_lines") == [
        ("dispatch.o", "macho"),
        ("library.o", "macho"),
    ]
    assert {call.caller for call in index.calls("imported", callees=False)} == {
        "hidden",
        "select_case",
        "interpret",
    }


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_stripped_library_has_functions_and_exports(work, architecture):
    path = build_dispatch(work, architecture, "-dylib", out="libdispatch.dylib")
    symbols = read_symbol_addresses(path)
    stripped = strip_macho(work, path, out="stripped.dylib")
    assert "main" not in read_symbol_addresses(stripped)
    functions = dict(build_test_index(stripped).sql("SELECT address, name FROM functions"))
    assert {name: functions[symbols[name]] for name in ("hidden", "select_case", "interpret", "main")} == {
        "hidden": None,
        "select_case": "select_case",
        "interpret": "interpret",
        "main": "main",
    }


def test_imports_name_their_library(work):
    source = work.write("library.c", "int imported(int value) { return value + 1; }")
    library_flags = ["-dylib", "-install_name", "@rpath/libvalues.dylib", "-current_version", "1.2.3"]
    library = link_macho(
        work,
        "arm64",
        compile_macho(work, "arm64", source, out="library.o"),
        *library_flags,
        out="libvalues.dylib",
    )
    program = build_dispatch(work, "arm64", library, "-rpath", "@loader_path", out="program")
    index = build_test_index(program, library)
    assert index.sql("SELECT tag, value, text FROM dynamic_entries ORDER BY tag") == [
        ("NEEDED", 0x10203, "@rpath/libvalues.dylib"),
        ("RPATH", 0, "@loader_path"),
        ("SONAME", 0x10203, "@rpath/libvalues.dylib"),
    ]
    assert index.sql("SELECT name, library FROM imports WHERE name IN ('imported', 'puts') ORDER BY 1") == [
        ("imported", "@rpath/libvalues.dylib"),
        ("puts", None),
    ]


def test_dependencies_are_resolved_as_by_dyld(work):
    compiled = compile_macho(
        work, "arm64", work.write("empty.c", "int main(void) { return 0; }"), out="empty.o"
    )

    def link_library(install_name, *libraries, out):
        return link_macho(
            work, "arm64", compiled, "-dylib", "-install_name", install_name, *libraries, out=out
        )

    system = link_library("/usr/lib/libSystem.B.dylib", out="sdk/libSystem.dylib")
    inherited = link_library("@rpath/libinherited.dylib", out="Frameworks/libinherited.dylib")
    private = link_library("@loader_path/private/libprivate.dylib", out="Frameworks/private/libprivate.dylib")
    direct = link_library(
        "@rpath/libdirect.dylib", inherited, private, system, out="Frameworks/libdirect.dylib"
    )
    link_library("@rpath/libunused.dylib", out="Frameworks/libunused.dylib")
    search_flags = ["-rpath", "@loader_path/absent", "-rpath", "@executable_path/../Frameworks"]
    program = link_macho(work, "arm64", compiled, direct, system, *search_flags, out="MacOS/app")
    index = build_test_index(program, dependencies=True)
    assert set(index.query_column("SELECT path FROM objects")) == set(
        map(str, [program, direct, inherited, private])
    )


def test_cxx_and_objective_c_names_are_as_in_the_source(work):
    source = work.write(
        "names.mm",
        """
        namespace shop { int weigh(int count) { return count * 3; } } // WEIGH
        __attribute__((objc_root_class)) @interface Cart @end
        @implementation Cart
        - (int)addItem:(int)item count:(int)count { return item * count; }
        @end
        """,
    )
    index = build_test_index(compile_macho(work, "arm64", "-g", source, out="names.o"))
    assert index.query_column("SELECT name FROM functions") == ["shop::weigh(int)", "-[Cart addItem:count:]"]
    assert summarize_frames(index.lookup_address("shop::weigh").frames) == [
        ("shop::weigh(int)", "names.mm", find_marker_line(source, "WEIGH"))
    ]
    assert index.lookup_address("-[Cart addItem:count:]").frames[0].line == 4


def test_call_through_the_got_names_its_callee(work):
    source = work.write(
        "got.s",
        """
        .globl _main
        _main:
            callq *_imported@GOTPCREL(%rip)
            retq
        """,
    )
    compiled = work.assemble("x86_64-apple-macos13", source, out="got.o")
    for path in compiled, link_macho(work, "x86_64", compiled, "-fixup_chains", out="got"):
        assert build_test_index(path).query_column(CALLEES, "main") == ["imported"]


def test_assembly_labels_do_not_split_a_function(work):
    source = work.write(
        "loop.s",
        """
        .globl _main
        _main:
            mov x0, #5
        .Lagain:
            subs x0, x0, #1
        check:
            b.ne .Lagain
            ret
        """,
    )
    index = build_test_index(
        link_macho(work, "arm64", work.assemble("arm64-apple-macos13", source), out="loop")
    )
    assert index.sql("SELECT name, size FROM functions") == [("main", 16)]
    assert index.query_value("SELECT count(*) FROM loops") == 1


def test_jump_table_is_data_even_if_the_linker_does_not_list_it(work):
    path = build_dispatch(work, "x86_64", out="listed")
    size_offset = find_command(path.read_bytes(), 0x29) + 12  # of LC_DATA_IN_CODE
    unlisted = build_test_index(write_patched(work, path, (size_offset, bytes(4)), out="unlisted"))
    [(offset, size)] = re.findall(
        r"^0x(\w+) +(\d+) JUMP_TABLE32", dump_macho(path, "--data-in-code"), re.MULTILINE
    )
    start = 0x1_0000_0000 + int(offset, 16)
    data_addresses = unlisted.query_column("SELECT address FROM instructions WHERE flow = 'data' ORDER BY 1")
    assert data_addresses == list(range(start, start + int(size), 4))
    assert_graphs_match_source(unlisted, "@plt")


def test_arm64e_pointers_are_decoded(work):
    """lld cannot link arm64e, so the one chain of __DATA is encoded again as DYLD_CHAINED_PTR_ARM64E_USERLAND24."""
    source = work.write(
        "pointers.c",
        """
        int imported(void);
        int main(void) { return 0; }
        int (*pointers[])(void) = {main, main, imported, imported};
        """,
    )
    path = link_macho(
        work, "arm64", compile_macho(work, "arm64", source, out="p.o"), "-fixup_chains", out="p"
    )
    data, symbols, base = path.read_bytes(), read_symbol_addresses(path), 0x1_0000_0000
    (table_offset,) = struct.unpack_from("<I", data, find_command(data, 0x34) + 8)
    format_offset = data.index(struct.pack("<HH", 0x4000, 2), table_offset) + 2  # after the page size
    target, has_next, bind, authenticated = symbols["main"] - base, 1 << 51, 1 << 62, 1 << 63
    chain = [
        has_next | target,
        authenticated | has_next | 0xBEEF << 32 | target,
        bind | has_next | (-8 & 0x7FFFF) << 32,
        authenticated | bind | 0xBEEF << 32,
    ]
    patches = [
        (8, b"\2\0\0\x80"),
        (format_offset, b"\x0c"),
        (symbols["pointers"] - base, struct.pack("<4Q", *chain)),
    ]
    index = build_test_index(write_patched(work, path, *patches, out="arm64e"))
    assert index.sql(
        "SELECT address - ?, type, symbol, addend FROM relocations ORDER BY 1", symbols["pointers"]
    ) == [
        (0, "REBASE", None, symbols["main"]),
        (8, "AUTH_REBASE", None, symbols["main"]),
        (16, "BIND", "imported", -8),
        (24, "AUTH_BIND", "imported", 0),
    ]
