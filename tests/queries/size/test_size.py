"""`cidx size`, against the section and symbol tables, llvm-symbolizer and the source."""

import csv
import os
from collections import Counter

import pytest
from elftools.elf.elffile import ELFFile

import cidx
from tests.indexer.formats.gpu.gpu_tools import compile_hip, compile_hsaco
from tests.support import (
    SOURCES,
    build_test_index,
    find_elf_section,
    get_symbol_range,
    read_llvm_frames,
    run_cidx,
)

KEYS = ("object", "target", "section", "directory", "file", "function", "template", "inlined")
HEADER = """
    inline __attribute__((always_inline)) void pad() { __asm__ volatile(".fill 10, 1, 0x90"); }
    template <int N> __attribute__((noipa)) void fill() { __asm__ volatile(".fill %c0, 1, 0x90" :: "i"(N)); }
"""
SOURCE = """
    #include "include/pad.h"
    extern "C" void first() { pad(); fill<100>(); pad(); }
    extern "C" void second() { fill<200>(); pad(); fill<300>(); }
    extern "C" __attribute__((section("special"))) int third(int value) { return value * 7; }
"""
FUNCTION_SOURCE = "int {}(int value) {{ return value * {} + (value >> 3); }}\n"


def read_code_sections(path):
    with open(path, "rb") as file:
        return {
            section.name: section["sh_size"]
            for section in ELFFile(file).iter_sections()
            if section["sh_flags"] & 4
        }


@pytest.fixture(scope="module")
def library(module_work):
    module_work.write("include/pad.h", HEADER)
    flags = ["-O2", "-g", "-shared", "-fPIC", "-fcf-protection=none", "-fvisibility=hidden"]
    return module_work.run_gxx(*flags, module_work.write("sizes.cc", SOURCE), out="libsizes.so")


@pytest.fixture(scope="module")
def index(library):
    return build_test_index(library)


@pytest.mark.parametrize("by", [*KEYS, "section,file,inlined", ",".join(KEYS)])
def test_groups_add_up_to_the_code_sections_largest_first(index, library, by):
    sizes = [group.size for group in index.size(by)]
    assert sum(sizes) == sum(read_code_sections(library).values())
    assert sizes == sorted(sizes, reverse=True) and min(sizes) > 0


def test_sections(index, library):
    assert {group.section: group.size for group in index.size("section")} == read_code_sections(library)


def test_functions_and_the_padding_between_them(index, library):
    groups = {group.function: group[:2] for group in index.size("function")}
    assert groups["first"] == (len(get_symbol_range(library, "first")), 1)
    assert groups["void fill<200>()"] == (201, 1)
    assert groups[None][0] > 0 and groups[None][1] == 0


def test_template_has_all_its_instantiations(index):
    assert index.size("template")[0] == cidx.SizeGroup(101 + 201 + 301, 3, template="fill<>")


def test_inlined_function_counts_its_copies(index):
    groups = {(group.function, group.inlined): group[:2] for group in index.size(["function", "inlined"])}
    assert (groups["first", "pad()"], groups["second", "pad()"]) == ((20, 2), (10, 1))


def test_files_and_directories_agree_with_llvm_symbolizer(index, library):
    text = find_elf_section(library, ".text")
    addresses = range(text.address, text.address + read_code_sections(library)[".text"])
    expected = Counter(
        frames[0][1] for frames in read_llvm_frames(library, addresses).values() if frames[0][2]
    )
    groups = [
        group for group in index.size("section,directory,file") if group.section == ".text" and group.file
    ]
    assert {group.file: group.size for group in groups} == expected and len(expected) == 2
    assert all(group.directory == os.path.dirname(group.file) for group in groups)


def test_stripped_function_is_named_by_its_address(work, library):
    index = build_test_index(work.run_objcopy(library, "--strip-all", out="stripped.so"))
    address = get_symbol_range(library, "_Z4fillILi300EEvv").start
    assert index.size("function")[0] == cidx.SizeGroup(301, 1, function=f"stripped.so+{address:#x}")
    assert [group.file for group in index.size("file")] == [None]


def test_lines_only_build_gives_the_same_groups(index, library):
    assert build_test_index(library, lines_only=True).size(KEYS) == index.size(KEYS)


def test_addresses_in_the_upper_half(kernel, kernel_db):
    with cidx.open(kernel_db) as index:
        groups = index.size("function,file")
    assert sum(group.size for group in groups) == sum(read_code_sections(kernel).values())
    assert sum(group.size for group in groups if group.function == "outer") == len(
        get_symbol_range(kernel, "outer")
    )


def test_gpu_targets_within_a_host_object(work):
    targets = ("gfx90a", "gfx1100")
    bundle = compile_hip(
        work, "--cuda-device-only", *(f"--offload-arch={target}" for target in targets), out="k.hipfb"
    )
    expected = {target: sum(read_code_sections(compile_hsaco(work, target)).values()) for target in targets}
    index = build_test_index(bundle)
    assert {group.target: group.size for group in index.size("target", object="k.hipfb")} == expected
    assert [group.size for group in index.size("target", target="gfx9*")] == [expected["gfx90a"]]


def test_json_and_csv_have_only_the_requested_keys(index, library):
    arguments = ["size", "--db", index.db, "--by", "Template, section", "--format"]
    expected = {"template": "fill<>", "section": ".text", "size": 603, "count": 3}
    records = run_cidx(*arguments, "json").records
    assert records[0] == expected and any(record["template"] is None for record in records)
    assert sum(record["size"] for record in records) == sum(read_code_sections(library).values())
    rows = list(csv.DictReader(run_cidx(*arguments, "csv", "--top", "1").stdout.splitlines()))
    assert rows == [{key: str(value) for key, value in expected.items()}]


def test_text_rows_add_up_at_each_level(index, library):
    lines = run_cidx("size", "--db", index.db, "--by", "section,function", "--top", "2").stdout.splitlines()
    label_column = lines[0].index("section")
    rows = [(int(line.split()[0].replace(",", "")), line[label_column:]) for line in lines[1:]]
    sections = read_code_sections(library)
    assert rows[:2] == [(sections[".text"], ".text"), (301, "  void fill<300>()")]
    assert rows[3][1] == "  (unattributed)"
    assert sum(size for size, _ in rows[1:5]) == sections[".text"] and rows[4][1].endswith(" more)")
    outer_sizes = [size for size, label in rows[:-1] if not label.startswith(" ")]
    assert rows[-1] == (sum(outer_sizes), "(total)") == (sum(sections.values()), "(total)")


@pytest.mark.parametrize("arguments", [["--by", "colour"], ["--by", ""], ["--by", "file", "--duplicates"]])
def test_invalid_keys_are_refused(index, arguments):
    result = run_cidx("size", "--db", index.db, *arguments)
    assert (result.status, result.stdout) == (2, "") and "Traceback" not in result.stderr


def test_duplicates_have_the_same_code_under_any_name(work):
    sources = {
        "a": FUNCTION_SOURCE.format("left", 77) + FUNCTION_SOURCE.format("other", 78),
        "b": FUNCTION_SOURCE.format("right", 77),
    }
    paths = [
        work.run_gcc("-O1", "-shared", "-nostdlib", work.write(f"{name}.c", text), out=f"{name}.so")
        for name, text in sources.items()
    ]
    index, size = build_test_index(*paths), len(get_symbol_range(paths[0], "left"))
    [record] = run_cidx("size", "--db", index.db, "--duplicates", "--format", "json").records
    assert (record["size"], record["count"], record["redundant_size"]) == (size, 2, size)
    assert {(copy["object"], copy["function"]) for copy in record["copies"]} == {
        (str(paths[0]), "left"),
        (str(paths[1]), "right"),
    }
    assert index.duplicates(object="a.so") == []
    for format in ("text", "csv"):
        assert (
            f"{paths[1]}+0x" in run_cidx("size", "--db", index.db, "--duplicates", "--format", format).stdout
        )


def test_kernel_in_two_code_objects_is_a_duplicate(work):
    work.write("longer.hip", (SOURCES / "kernels.hip").read_text() + "\n")
    paths = [
        compile_hsaco(work, "gfx90a"),
        compile_hsaco(work, "gfx90a", source="longer.hip", out="second.hsaco"),
        compile_hsaco(work, "gfx1100"),
    ]
    index = build_test_index(*paths)
    kernels = [
        (duplicate.function, duplicate.target, duplicate.count)
        for duplicate in index.duplicates()
        if duplicate.is_kernel
    ]
    assert sorted(kernels) == sorted((kernel.name, "gfx90a", 2) for kernel in index.kernels(object=paths[0]))
