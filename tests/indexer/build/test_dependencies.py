"""`cidx build --dependencies`, against ldd."""

import os
import re

import pytest

from cidx.indexer.build.dependencies import DependencyResolver
from tests.support import BuiltIndex, run_cidx

RPATH, RUNPATH = "-Wl,--disable-new-dtags,-rpath,", "-Wl,--enable-new-dtags,-rpath,"
DIRECTORIES = [
    "a",
    "b",
    "c",
    "c/glibc-hwcaps/x86-64-v2",
    "lib64",
    "lib/x86_64-linux-gnu",
    "x86_64",
    "haswell",
]


def link_library(work, path, *options):
    soname = f"-Wl,-soname,{os.path.basename(path)}"
    return work.run_gcc(
        "-shared", "-nostdlib", soname, "-Wl,--no-as-needed", "-xc", os.devnull, "-xnone", *options, out=path
    )


def link_program(work, *options):
    source = work.write("main.c", "int main(void) { return 0; }")
    return work.run_gcc(source, "-Wl,--no-as-needed,--allow-shlib-undefined", *options, out="bin/program")


@pytest.fixture(scope="module")
def leaf(module_work):
    library = link_library(module_work, "link/libleaf.so")
    for directory in DIRECTORIES:
        (module_work / directory).mkdir(parents=True, exist_ok=True)
        (module_work / directory / library.name).write_bytes(library.read_bytes())
    link_library(module_work, "i386/libleaf.so", "-m32")
    return library


def assert_equals_ldd(work, program):
    output = work.run("ldd", program)
    found = {os.path.realpath(path) for path in re.findall(r"(/\S+) \(0x", output)}
    dependencies = list(DependencyResolver().iter_dependencies(str(program)))
    assert {os.path.realpath(entry.path) for entry in dependencies if entry.path} == found
    assert {entry.name for entry in dependencies if not entry.path} == set(
        re.findall(r"(\S+) => not found", output)
    )
    assert len(found) > 2


@pytest.mark.parametrize(
    ("program_option", "middle_option", "library_path"),
    [
        (RPATH + "$ORIGIN/../middle:$ORIGIN/../a", "-g", "{}/b"),  # inherited, and before LD_LIBRARY_PATH
        (RUNPATH + "$ORIGIN/../middle:$ORIGIN/../a", "-g", ""),  # not inherited
        (RPATH + "$ORIGIN/../middle:$ORIGIN/../a", RPATH + "${ORIGIN}/../b", ""),
        (
            RPATH + "$ORIGIN/../middle:$ORIGIN/../a",
            RUNPATH + "/nonexistent",
            "",
        ),  # turns off the inherited one
        (RUNPATH + "$ORIGIN/../middle", RUNPATH + "$ORIGIN/../a", "{0}/i386;{0}/b"),
        (RUNPATH + "$ORIGIN/../middle", RUNPATH + "$ORIGIN/../$LIB", ""),
        (RUNPATH + "$ORIGIN/../middle", RUNPATH + "$ORIGIN/../$PLATFORM", ""),
        (RUNPATH + "$ORIGIN/../middle", "-g", "$ORIGIN/../c"),
    ],
)
def test_search_order_equals_ldd(module_work, leaf, monkeypatch, program_option, middle_option, library_path):
    middle = link_library(module_work, "middle/libmiddle.so", leaf, middle_option)
    program = link_program(module_work, middle, "-lm", program_option)
    monkeypatch.setenv("LD_LIBRARY_PATH", library_path.format(module_work.directory))
    assert_equals_ldd(module_work, program)


def test_loaded_library_is_not_searched_for_again(module_work, leaf):
    middle = link_library(module_work, "middle/libmiddle.so", leaf, RPATH + "$ORIGIN/../b")
    program = link_program(module_work, middle, leaf, RUNPATH + "$ORIGIN/../middle:$ORIGIN/../a")
    assert_equals_ldd(module_work, program)
    stripped = module_work.run_objcopy(
        program, "--strip-sections", out="bin/stripped", tool="llvm-objcopy-19"
    )
    assert_equals_ldd(module_work, stripped)


def test_build_indexes_dependencies_and_names_missing_ones(work):
    absent = link_library(work, "libabsent.so")
    needed = link_library(work, "lib/libneeded.so.1", absent)
    plugin = link_library(work, "plugin.so", needed, RUNPATH + "$ORIGIN/lib")
    result = run_cidx("build", "--dependencies", plugin, cwd=work.directory)
    assert result.status == 0 and f"skipped libabsent.so: not found, and {needed} needs it" in result.stderr
    assert BuiltIndex(work / "cidx.db").query_column("SELECT path FROM objects") == [str(plugin), str(needed)]
