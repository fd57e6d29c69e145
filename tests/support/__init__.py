"""Shared test helpers: building inputs, inspecting them with independent tools, and running cidx.

def test_function_has_its_line(work):
    source = work.write("a.c", "int main(void) { return 0; } // MAIN")
    program = work.run_gcc("-g", source)
    location = build_test_index(program).lookup_address(get_symbol_address(program, "main"))
    assert location.frames[0].line == find_marker_line(source, "MAIN")
"""

from tests.support.indexes import (
    BuiltIndex,
    build_test_index,
    query_database,
    summarize_frames,
    to_stored_address,
)
from tests.support.oracles import (
    find_elf_section,
    get_symbol_address,
    get_symbol_range,
    read_elf_sections,
    read_elf_symbols,
    read_llvm_disassembly,
    read_llvm_frames,
    read_reference_line_sequences,
)
from tests.support.processes import (
    REPOSITORY,
    ProcessResult,
    make_cidx_environment,
    require_tools,
    run_cidx,
    run_tool,
)
from tests.support.workspace import SOURCES, Workspace, find_marker_line

__all__ = [
    "REPOSITORY",
    "SOURCES",
    "BuiltIndex",
    "ProcessResult",
    "Workspace",
    "build_test_index",
    "find_elf_section",
    "find_marker_line",
    "get_symbol_address",
    "get_symbol_range",
    "make_cidx_environment",
    "query_database",
    "read_elf_sections",
    "read_elf_symbols",
    "read_llvm_disassembly",
    "read_llvm_frames",
    "read_reference_line_sequences",
    "require_tools",
    "run_cidx",
    "run_tool",
    "summarize_frames",
    "to_stored_address",
]
