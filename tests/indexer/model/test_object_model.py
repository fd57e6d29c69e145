"""The object model and the analyses depend on no format's flags, types or names."""

import subprocess
import sys

import pytest

from cidx.core.demangle import parse_stub_target
from cidx.indexer.analysis.function_boundaries import FunctionTable
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.model.objects import Region, Section, Segment, Symbol, make_stub_symbol
from cidx.indexer.model.regions import compute_regions


def test_regions_follow_typed_properties_and_ignore_stored_flags():
    sections = [
        Section("__text", 0x1000, 0x10, 0, 0x8000_0400, "REGULAR", is_executable=True),
        Section("__const", 0x1010, 0x10, 0x10, 4, "REGULAR", is_executable=False),
        Section("__thread_bss", 0x1020, 0x10, None, 0, "ZEROFILL", is_executable=False, is_thread_local=True),
    ]
    segments = [
        Segment("LOAD", 0, 0x1000, 0, 0, 1, is_loaded=False, is_executable=False),
        Segment("__TEXT", 0x1000, 0x40, 0, 0x40, 5, is_loaded=True, is_executable=True),
    ]
    assert compute_regions(sections, segments) == [
        Region(0x1000, 0x10, 0, "__text", True),
        Region(0x1010, 0x10, 0x10, "__const", False),
        Region(0x1020, 0x20, 0x20, None, False),
    ]


def test_a_stub_is_identified_by_its_symbol_and_not_by_its_name():
    symbols = [
        Symbol("ordinary@plt", 0, 16),
        make_stub_symbol("abort", 16, 16),
        Symbol("j_exit", 32, 16, binding="local", stub_target="exit"),
    ]
    regions = [Region(0, 48, 0, "code", True)]
    functions = FunctionTable(SymbolTable(symbols, regions, []), [], regions)
    assert functions.names == ["ordinary@plt", "abort@plt", "exit@plt"]
    assert functions.stub_targets == {1: "abort", 2: "exit"}


@pytest.mark.parametrize(
    ("name", "is_local", "expected"),
    [
        ("puts@plt", False, "puts"),
        ("puts$plt", True, "puts"),
        ("puts$pltgot", True, "puts"),
        ("puts$plt", False, None),
        ("puts", True, None),
    ],
)
def test_parse_stub_target(name, is_local, expected):
    assert parse_stub_target(name, is_local) == expected


def test_importing_the_registry_imports_no_reader():
    script = "import sys, cidx.indexer.formats.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "cidx.indexer.formats.registry" in modules
    assert not [name for name in modules if {"elf", "gpu", "jit", "elftools"} & set(name.split("."))]
