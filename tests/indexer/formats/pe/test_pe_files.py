"""PE files against LLVM's tools: instructions, symbols, lines, graphs and calls across DLLs."""

import os
import re
import shutil

import pytest

from tests.support import (
    SOURCES,
    Workspace,
    build_test_index,
    find_marker_line,
    read_llvm_disassembly,
    read_llvm_frames,
    run_cidx,
    run_tool,
    summarize_frames,
)
from tests.support.windows import (
    TARGETS,
    build_program,
    compile_coff,
    link_pe,
    read_image_base,
    read_procedures,
    read_store_key,
)

CASE_COUNT = 14


class IndexedProgram:
    def __init__(self, work, arch):
        self.work, self.arch = work, arch
        self.files = build_program(work, arch=arch, compile_flags=["-gcolumn-info"])
        self.procedures = read_procedures(self.files.app)
        self.index = build_test_index(self.files.app, self.files.library, self.files.facade)
        self.object_id = self.index.query_value("SELECT id FROM objects WHERE name = 'app.exe'")

    def list_instruction_addresses(self):
        query = """SELECT i.address FROM instructions i JOIN instruction_forms f ON f.id = i.form_id
            WHERE object_id = ? AND f.flow != 'data'"""
        addresses = self.index.query_column(query, self.object_id)
        return [address for address in addresses if any(address in code for code in self.procedures.values())]


@pytest.fixture(scope="module", params=TARGETS)
def program(request, tmp_path_factory):
    return IndexedProgram(Workspace(tmp_path_factory.mktemp("pe")), request.param)


def list_callees(index, function):
    return [
        (call.callee, call.via, call.callee_object and os.path.basename(call.callee_object))
        for call in index.calls(function, callers=False)
    ]


def count_switch_targets(index, function):
    [graph] = index.cfg(function)
    return len({edge.target for edge in graph.edges if edge.kind == "indirect"})


def test_object_is_described_by_its_headers(program):
    query = "SELECT format, kind, arch, build_id, debug_path FROM objects WHERE name = 'app.exe'"
    key, pdb = read_store_key(program.files.pdb).lower(), str(program.files.pdb)
    assert program.index.sql(query) == [("pe", "executable", program.arch, key, pdb)]
    assert program.index.query_value("SELECT kind FROM objects WHERE name = 'lib.dll'") == "shared"
    assert not program.index.sql("SELECT * FROM problems") and not program.index.check()


def test_functions_have_the_extents_of_their_procedures(program):
    rows = program.index.sql(
        "SELECT address, size, name FROM functions WHERE object_id = ?", program.object_id
    )
    names = {range(address, address + size): name for address, size, name in rows}
    assert {names[code].partition("(")[0]: code for code in program.procedures.values()} == program.procedures
    assert names[program.procedures["geometry::Box::perimeter"]].endswith(" const")  # from its public name


def test_instructions_start_where_llvm_objdump_has_them(program):
    for name in ("start", "measure"):
        code = program.procedures[name]
        expected = [row.address for row in read_llvm_disassembly(program.files.app, within=code)]
        assert [row.address for row in program.index.disasm(name)] == expected


def test_inline_chains_match_llvm_symbolizer(program):
    addresses = program.list_instruction_addresses()
    expected = read_llvm_frames(program.files.app, addresses)
    locations = program.index.lookup_addresses(addresses, object="app.exe")
    for address in addresses:
        frames = locations[address].frames
        file, line = expected[address][0][1:3]
        if (
            frames[0].line != line
        ):  # of several rows at one address, LLVM reports the first, which has no code
            assert (address, "earlier") in [
                (row.start, row.alternative) for row in program.index.line(f"{file}:{line}")
            ]
            continue
        assert [(frame.file, frame.line) for frame in frames] == [frame[1:3] for frame in expected[address]]
        assert [frame.function for frame in frames[:-1]] == [frame[0] for frame in expected[address][:-1]]
        assert frames[-1].column == expected[address][-1][3]
    header, source = SOURCES / "windows_app.h", SOURCES / "windows_app.cc"
    assert [
        ("clamp_low", header.name, find_marker_line(header, "CLAMP")),
        ("geometry::Box::Box", header.name, find_marker_line(header, "CONSTRUCTOR")),
        ("measure(int)", source.name, find_marker_line(source, "BOX")),
    ] in [summarize_frames(location.frames) for location in locations.values()]


def test_source_line_gives_its_addresses(program):
    line = find_marker_line(SOURCES / "windows_app.cc", "SCALE")
    ranges = program.index.line(f"windows_app.cc:{line}")
    assert ranges and all(match.start in program.procedures["start"] for match in ranges)


def test_switch_and_loop_are_in_the_graphs(program):
    assert count_switch_targets(program.index, "dispatch") == CASE_COUNT
    assert len(program.index.loops("measure")) == 1
    assert not program.index.sql("SELECT * FROM blocks WHERE exit = 'unresolved'")


def test_calls_bind_across_dlls(program):
    assert list_callees(program.index, "start")[:4] == [
        ("scale", "symbol", "lib.dll"),
        ("through_thunk", "plt", "lib.dll"),
        ("lib.dll#40", "symbol", "lib.dll"),
        ("forwarded", "symbol", "lib.dll"),
    ]
    definitions = read_procedures(program.files.library)
    names = ["scale", "through_thunk", "by_ordinal", "relocated"]
    calls = program.index.calls("start", callers=False)[:4]
    assert [call.callee_address for call in calls] == [definitions[name].start for name in names]
    for name in names:
        assert [call.caller for call in program.index.calls(name, callees=False)] == ["start"]


def test_disassembly_names_imports(program):
    listing = run_cidx("disasm", "--db", program.index.db, "start").stdout
    assert all(name in listing for name in ("<scale>", "<through_thunk@plt>", "<lib.dll#40>"))


def test_imports_exports_and_relocations_are_in_sql(program):
    index = program.index
    assert sorted(index.sql("SELECT library, name FROM imports")) == [
        ("facade.dll", "forwarded"),
        ("lib.dll", "lib.dll#40"),
        ("lib.dll", "scale"),
        ("lib.dll", "through_thunk"),
    ]
    assert sorted(index.query_column("SELECT name FROM needed_libraries")) == ["facade.dll", "lib.dll"]
    assert dict(index.sql("SELECT name, kind FROM exports")) == {
        "factor": "object",
        **dict.fromkeys(["scale", "through_thunk", "lib.dll#40", "relocated"], "function"),
    }
    listing = run_tool("llvm-readobj-19", "--coff-basereloc", program.files.app)
    base = read_image_base(program.files.app)
    assert index.sql("SELECT type, address FROM relocations WHERE object_id = ?", program.object_id) == [
        (f"IMAGE_REL_BASED_{kind}", base + int(rva, 16))
        for kind, rva in re.findall(r"Type: (\w+)\s+Address: (\w+)", listing)
        if kind != "ABSOLUTE"
    ]


def test_import_binds_only_in_the_dll_that_it_names(program):
    other = shutil.copy(program.files.library, program.work / "other.dll")
    assert list_callees(build_test_index(program.files.app, other), "start")[0] == ("scale", "symbol", None)
    upper_case = shutil.copy(program.files.library, program.work / "LIB.DLL")
    assert list_callees(build_test_index(program.files.app, upper_case), "start")[0][2] == "LIB.DLL"


def test_stripped_program_has_its_functions_and_switch(program):
    stripped = program.work / "stripped/app.exe"
    stripped.parent.mkdir()
    stripped.write_bytes(program.files.app.read_bytes().replace(b"app.pdb", b"not.pdb"))
    index = build_test_index(stripped)
    functions = dict(index.sql("SELECT address, size FROM functions WHERE name IS NULL"))
    assert sorted(functions) == sorted(code.start for code in program.procedures.values())
    measure = program.procedures["measure"]
    assert 0 <= functions[measure.start] - len(measure) < 16  # on i386 it includes the padding
    assert count_switch_targets(index, hex(program.procedures["dispatch"].start)) == CASE_COUNT
    assert "through_thunk@plt" in index.query_column("SELECT name FROM functions")


def test_offset_in_a_module_is_an_rva_or_an_address(program):
    address = program.procedures["measure"].start
    rva = address - read_image_base(program.files.app)
    log = f"    #0 0x7ff6a1b2{rva:04x}  (C:\\Program Files\\App\\app.exe+{rva:#x})\n"
    assert "measure(int)" in run_cidx("symbolize", "--db", program.index.db, stdin=log).stdout
    for operand in (f"app.exe+{rva:#x}", f"app.exe+{address:#x}", f"APP+{rva:#x}"):
        assert program.index.lookup_address(operand).address == address
    assert build_test_index(program.files.pdb).lookup_address(f"app.exe+{rva:#x}").address == address


@pytest.mark.parametrize("arch", TARGETS)
def test_delay_imports_are_named(work, arch):
    helper = work.write(
        "helper.c", "void *__stdcall __delayLoadHelper2(void *d, void *slot) { return slot; }"
    )
    files = build_program(work, "/delayload:lib.dll", compile_coff(work, helper, arch=arch), arch=arch)
    index = build_test_index(files.app, files.library)
    assert [callee[::2] for callee in list_callees(index, "start")[:3]] == [
        (name, "lib.dll") for name in ("scale", "through_thunk", "lib.dll#40")
    ]
    delayed = "SELECT text, value FROM dynamic_entries WHERE tag = 'NEEDED'"
    assert dict(index.sql(delayed)) == {"lib.dll": 1, "facade.dll": 0}


@pytest.mark.parametrize("arch", TARGETS)
def test_dwarf_and_coff_symbols_match_llvm(work, arch):
    files = build_program(work, "/lldmingw", arch=arch, environment="gnu")
    index = build_test_index(files.app)
    addresses = [row.address for row in index.disasm("measure")]
    expected = read_llvm_frames(files.app, addresses)
    for address, location in index.lookup_addresses(addresses).items():
        assert [tuple(frame) for frame in location.frames] == expected[address]
        assert location.symbol == "_Z7measurei"
    assert max(map(len, expected.values())) == 3
    assert count_switch_targets(index, "dispatch") == CASE_COUNT
    assert ("through_thunk", "plt", None) in list_callees(index, "start")


def test_dwarf_is_found_by_its_debug_link(work):
    full = build_program(work, "/lldmingw", environment="gnu").app
    debug = work.run_objcopy(full, "--only-keep-debug", out="app.debug")
    stripped = work.run_objcopy(full, "--strip-all", f"--add-gnu-debuglink={debug}", out="app.exe")
    query = "SELECT start_address, end_address, line FROM line_ranges"
    expected = build_test_index(full).sql(query)
    for paths in ([stripped], [debug, stripped]):
        index = build_test_index(*paths)
        assert expected and index.sql(query) == expected
        assert ("through_thunk", "plt", None) in list_callees(index, "start")
        assert index.query_value("SELECT count(*) FROM objects") == 1


# The code that MSVC emits for a switch with a table of indexes, and a function split by chained unwind entries.
MSVC_SWITCH = """
    .intel_syntax noprefix
    .text
    .globl start
    .seh_proc start
    start:
      sub rsp, 40
      .seh_stackalloc 40
      .seh_endprologue
      cmp ecx, 5
      ja .Lc
      .seh_startchained
      .seh_endprologue
      lea rdx, [rip + __ImageBase]
      movzx eax, byte ptr [rdx + rcx + .Lindexes@IMGREL]
      mov ecx, dword ptr [rdx + 4 * rax + .Ltargets@IMGREL]
      add rcx, rdx
      jmp rcx
      .seh_endchained
    .La: mov eax, 1
    .Lb: inc eax
    .Lc: add rsp, 40
      ret
    .p2align 2
    .Ltargets: .long .La@IMGREL, .Lb@IMGREL, .Lc@IMGREL
    .Lindexes: .byte 0, 2, 1, 2, 2, 0
    .seh_endproc
"""


def test_msvc_switch_tables_are_data(work):
    source = work.write("switch.s", MSVC_SWITCH)
    app = link_pe(
        work, "/entry:start", work.assemble("x86_64-pc-windows-msvc", source, out="a.obj"), out="a.exe"
    )
    index = build_test_index(app)
    entry = index.query_value("SELECT address FROM functions")
    assert count_switch_targets(index, hex(entry)) == 3
    assert sum(row.size for row in index.disasm(hex(entry)) if row.flow == "data") == 3 * 4 + 6


def test_sources_with_windows_paths_are_mapped_and_checked(work):
    source = work.write("src/a.c", "int start(void) { return 42; }")
    link_flags = ["/entry:start", "/debug", "/pdbsourcepath:D:\\build"]
    app = link_pe(work, *link_flags, compile_coff(work, "src/a.c", "-ffile-compilation-dir=."), out="a.exe")
    index = build_test_index(app)
    assert index.query_value("SELECT path FROM files") == "D:\\build\\src\\a.c"
    command = ["where", "--db", index.db, "-C", "0", "--source-map", f"D:\\build={work.directory}", "start"]
    assert "return 42;" in run_cidx(*command).stdout
    source.write_text("int start(void) { return 43; }")
    assert "fails the checksum" in run_cidx(*command).stderr


# As MSVC emits it: the index is computed twice, and one path has an unwind entry of its own that ends in end_c.
MSVC_A64_SWITCH = """
    .text
    .globl start
    start:
      sub w8, w0, #30
      cmp w8, #2
      b.hi .Lc
      sub w10, w0, #30
      adr x9, .Ltable
      ldrsb x8, [x9, w10, uxtw]
      add x8, x9, x8, lsl #2
      br x8
    .La:
      str x30, [sp, #-16]!
      ldr x30, [sp], #16
    .Lb: add w0, w0, #1
    .Lc: ret
    .Ltable: .byte -4, -2, -1, 0
    .section .xdata, "dr"
    .Lunwind: .long 0x08000002
      .byte 0xd5, 0x61, 0xe5, 0xe4
    .section .pdata, "dr"
      .rva .La, .Lunwind
"""


def test_msvc_arm64_fragments_and_switch_belong_to_their_function(work):
    source = work.write("switch.s", MSVC_A64_SWITCH)
    app = link_pe(
        work, "/entry:start", work.assemble("aarch64-pc-windows-msvc", source, out="a.obj"), out="a.exe"
    )
    index = build_test_index(app)
    entry = index.query_value("SELECT address FROM functions")
    assert count_switch_targets(index, hex(entry)) == 3
    assert [row.size for row in index.disasm(hex(entry)) if row.flow == "data"] == [4]


def test_thunk_of_an_import_by_ordinal_binds_under_its_name_in_the_pdb(work):
    library = build_program(work).library
    source = work.write("a.c", "int by_ordinal(int); int start(void) { return by_ordinal(1) + 1; }")
    app = link_pe(
        work, "/entry:start", "/debug", compile_coff(work, source), library.with_suffix(".lib"), out="a.exe"
    )
    assert list_callees(build_test_index(app, library), "start") == [("by_ordinal", "plt", "lib.dll")]
