"""The results are independent of how DWARF is encoded, compressed or split across files."""

import re
import shutil

import pytest

from tests.indexer.formats.elf.expectations import (
    FREESTANDING,
    PROBE_FRAMES,
    SHF_COMPRESSED,
    copy_probe_source,
    dump_debug_section,
    get_probe_frames,
    get_source_rows,
    list_problems,
)
from tests.support import (
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_elf_symbols,
    read_llvm_frames,
    summarize_frames,
)

COMPILERS = ["gcc", "clang-19"]
ELFCOMPRESS = {"zlib": 1, "zstd": 2}


def build_probe_program(work, compiler, *flags, out="a.out"):
    return work.compile(compiler, "-g", "-O2", *flags, *FREESTANDING, copy_probe_source(work), out=out)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_every_dwarf_version_gives_the_same_frames(work, compiler, version):
    program = build_probe_program(work, compiler, f"-gdwarf-{version}")
    assert re.search(rf"Version:\s+{version}", dump_debug_section(work, program))

    assert get_probe_frames(build_test_index(program), program) == PROBE_FRAMES


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("version", [4, 5])
def test_dwarf64_gives_the_rows_of_dwarf32(work, compiler, version):
    dwarf64_program = build_probe_program(work, compiler, f"-gdwarf-{version}", "-gdwarf64", out="wide")
    dwarf32_program = build_probe_program(work, compiler, f"-gdwarf-{version}", out="narrow")
    assert "(64-bit)" in dump_debug_section(work, dwarf64_program)

    index = build_test_index(dwarf64_program)
    assert get_probe_frames(index, dwarf64_program) == PROBE_FRAMES
    assert get_source_rows(index) == get_source_rows(build_test_index(dwarf32_program))


def test_indirect_forms_are_read(work):
    program = work.run_lld(
        "-ehost_symbol", work.assemble("x86_64", "-dwarf-version=4", work.copy("indirect_forms.s"))
    )
    address = get_symbol_address(program, "guest_start")
    assert "DW_FORM_indirect" in dump_debug_section(work, program, "abbrev")
    assert [line for _, _, line, _ in read_llvm_frames(program, [address])[address]] == [3, 11]

    frames = build_test_index(program).lookup_address(address).frames
    assert summarize_frames(frames) == [("guest", "indirect.c", 3), ("host", "indirect.c", 11)]


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
@pytest.mark.parametrize("version", [4, 5])
def test_methods_of_a_class_in_a_type_unit_keep_their_names(work, compiler, version):
    source = work.write(
        "types.cc",
        """
        struct Meter {
            int total;
            __attribute__((always_inline)) void tick() { __asm__ volatile("probe: nop"); } // TICK
            int read();
        };
        int Meter::read() {
            tick(); // CALL
            return total;
        }
        """,
    )
    flags = (f"-gdwarf-{version}", "-fdebug-types-section", "-O2", "-shared", "-nostdlib")
    program = work.compile(compiler, *flags, source)
    assert "DW_TAG_type_unit" in dump_debug_section(work, program)

    hit = build_test_index(program).lookup_address(get_symbol_address(program, "probe"))
    assert summarize_frames(hit.frames) == [
        ("Meter::tick()", "types.cc", find_marker_line(source, "TICK")),
        ("Meter::read()", "types.cc", find_marker_line(source, "CALL")),
    ]
    assert not hit.alternatives


@pytest.mark.parametrize("method", ["zlib-gnu", "zlib", "zstd"])
def test_compressed_sections_give_the_same_rows(work, method):
    plain = build_probe_program(work, "gcc")
    compressed = work.run_objcopy(plain, f"--compress-debug-sections={method}", out="packed")
    if method == "zlib-gnu":
        assert find_elf_section(compressed, ".zdebug_info")
    else:
        info = find_elf_section(compressed, ".debug_info")
        assert (
            info.flags & SHF_COMPRESSED and compressed.read_bytes()[info.file_offset] == ELFCOMPRESS[method]
        )

    index = build_test_index(compressed)
    assert get_probe_frames(index, plain) == PROBE_FRAMES
    assert get_source_rows(index) == get_source_rows(build_test_index(plain))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_origin_in_another_unit_is_resolved_there(work, compiler):
    callee = work.write(
        "callee.c",
        """
        static inline __attribute__((always_inline)) void deepest(void) {
            __asm__ volatile("probe: nop"); // PROBE
        }
        int callee(int x) {
            deepest(); // CALLS_DEEPEST
            return x + 1;
        }
        """,
    )
    caller = work.write(
        "caller.c",
        """
        int callee(int);
        int main(int count, char **words) {
            return callee(count) * 3; // CALLS_CALLEE
        }
        """,
    )
    if compiler == "gcc":
        program = work.run_gcc("-g", "-O2", "-flto", *FREESTANDING, caller, callee)
    else:
        program = work.cross_compile("x86_64-linux-gnu", "-g", "-O2", "-flto", "-Wl,-e,main", caller, callee)
    assert re.search(r"DW_AT_abstract_origin\s+DW_FORM_ref_addr", dump_debug_section(work, program, "abbrev"))

    assert get_probe_frames(build_test_index(program), program) == [
        ("deepest", "callee.c", find_marker_line(callee, "PROBE")),
        ("callee", "callee.c", find_marker_line(callee, "CALLS_DEEPEST")),
        ("main", "caller.c", find_marker_line(caller, "CALLS_CALLEE")),
    ]


@pytest.mark.parametrize("listed_units", [0, 1])
def test_units_missing_from_aranges_are_found(work, listed_units):
    other = work.write("other.c", "int other(void) { return 3; } // OTHER")
    unlisted = work.run_clang("-g", "-O2", "-c", copy_probe_source(work), out="inlined.o")
    program = work.compile("gcc" if listed_units else "clang-19", "-g", *FREESTANDING, other, unlisted)
    assert dump_debug_section(work, program).count("DW_TAG_compile_unit") == 2
    assert dump_debug_section(work, program, "aranges").count("Offset into .debug_info") == listed_units

    index = build_test_index(program)
    assert get_probe_frames(index, program) == PROBE_FRAMES
    assert summarize_frames(index.lookup_address(get_symbol_address(program, "other")).frames) == [
        ("other", "other.c", 1)
    ]


def build_split_program(work, compiler, version):
    """Link two units, the second with the probe, so that its bases in shared sections are not 0."""
    first = work.write("first.c", "int first(int x) { return x * 3; }\nint second(int x) { return x - 9; }")
    flags = ("-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-O2", "-ffunction-sections", "-c")
    units = [
        work.compile(compiler, *flags, name, out=name[:-1] + "o")
        for name in (first.name, copy_probe_source(work))
    ]
    program = work.run_gcc(*FREESTANDING, *units, out="program")
    assert (work / "inlined.dwo").exists()
    assert "DW_TAG_inlined_subroutine" not in dump_debug_section(work, program)
    return program


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("version", [4, 5])
class TestSplitDwarf:
    def test_scopes_come_from_the_dwo_file(self, work, compiler, version):
        program = build_split_program(work, compiler, version)

        index = build_test_index(program)
        assert get_probe_frames(index, program) == PROBE_FRAMES
        assert list_problems(index) == []

    def test_missing_dwo_file_leaves_the_lines_and_is_recorded(self, work, compiler, version):
        program = build_split_program(work, compiler, version)
        (work / "inlined.dwo").unlink()

        index = build_test_index(program)
        assert get_probe_frames(index, program) == [("outer", *PROBE_FRAMES[0][1:])]
        assert [(kind, "inlined.dwo" in message) for kind, message in list_problems(index)] == [
            ("missing", True)
        ]

    def test_dwo_file_of_another_build_is_not_used(self, work, compiler, version):
        program = build_split_program(work, compiler, version)
        flags = ("-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-O2", "-Dmiddle=stale", "-Douter=stale_too")
        work.compile(compiler, *flags, "-c", "inlined.c", out="inlined.o")
        assert b"stale" in (work / "inlined.dwo").read_bytes()

        index = build_test_index(program)
        assert get_probe_frames(index, program) == [("outer", *PROBE_FRAMES[0][1:])]
        assert list_problems(index)


# Neither tool supports gcc's DWARF 5: GNU dwp reads only version 4, and llvm-dwp 19 hangs.
@pytest.mark.parametrize(
    ("compiler", "version", "packer"),
    [("gcc", 4, "dwp"), ("clang-19", 4, "llvm-dwp-19"), ("clang-19", 5, "llvm-dwp-19")],
)
def test_split_scopes_come_from_the_package(work, compiler, version, packer):
    program = build_split_program(work, compiler, version)
    dwo_paths = [work / "first.dwo", work / "inlined.dwo"]
    package = work.compile(packer, *dwo_paths, out="program.dwp")
    for dwo_path in dwo_paths:
        dwo_path.unlink()
    assert find_elf_section(package, ".debug_cu_index")

    index = build_test_index(program)
    assert get_probe_frames(index, program) == PROBE_FRAMES
    assert list_problems(index) == []


@pytest.fixture(scope="module")
def ledger(module_work):
    sources = [module_work.copy("ledger.cc", "ledger.h"), module_work.copy("ledger_report.cc")]
    return module_work.run_gxx("-g", "-O2", "-shared", "-fPIC", "-nostdlib", *sources, out="ledger.so")


def compress_with_dwz(work, original, *flags):
    """Return a copy of `original` that shares debug information with a second copy through the file `common`."""
    copies = [shutil.copy(original, work / name) for name in ("shrunk.so", "second.so")]
    work.run("dwz", *flags, "-m", "common", *copies)
    assert b"magnitude" in (work / "common").read_bytes()
    return copies[0]


@pytest.mark.parametrize(
    ("flags", "link", "form"),
    [((), ".gnu_debugaltlink", "DW_FORM_GNU_ref_alt"), (("-5",), ".debug_sup", "DW_FORM_ref_sup4")],
    ids=["altlink", "debug_sup"],
)
def test_names_come_from_the_supplementary_file(work, ledger, flags, link, form):
    deduplicated = compress_with_dwz(work, ledger, *flags)
    assert find_elf_section(deduplicated, link)
    assert re.search(rf"DW_AT_abstract_origin\s+{form}", dump_debug_section(work, deduplicated, "abbrev"))

    index = build_test_index(deduplicated)
    assert "ledger::Entry::magnitude() const" in index.query_column("SELECT name FROM scopes WHERE inlined")
    assert get_source_rows(index) == get_source_rows(build_test_index(ledger))
    assert list_problems(index) == []


def test_line_table_shared_with_a_partial_unit_is_read_once(work, ledger):
    deduplicated = shutil.copy(ledger, work / "shrunk.so")
    work.run("dwz", deduplicated)
    tables = re.findall(r"DW_AT_stmt_list\s*:(.*)", dump_debug_section(work, deduplicated))
    assert len(tables) > len(set(tables))

    assert get_source_rows(build_test_index(deduplicated)) == get_source_rows(build_test_index(ledger))


def test_missing_supplementary_file_leaves_the_lines_and_is_recorded(work, ledger):
    deduplicated = compress_with_dwz(work, ledger)
    (work / "common").unlink()
    [name] = {
        symbol.name for symbol in read_elf_symbols(ledger) if symbol.name.startswith("_ZN6ledger7largest")
    }
    expected = read_llvm_frames(ledger, get_symbol_range(ledger, name))

    index = build_test_index(deduplicated)
    actual = {address: hit.frames[0].line for address, hit in index.lookup_addresses(expected).items()}
    assert actual == {address: frames[0][2] for address, frames in expected.items()}
    assert any(kind == "missing" and "common" in message for kind, message in list_problems(index))
