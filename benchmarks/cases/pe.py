"""`cidx build` on PE files."""

from collections.abc import Iterator

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.cases.macho import compare_format_build
from benchmarks.inputs import fetch, list_files
from benchmarks.measure import require
from benchmarks.product import build, query
from benchmarks.report import Row


@register_case("build-pe", "python-windows-pdb", "ruff-windows-x86_64", "lxml-windows-i386")
def measure_pe_build(name: str) -> Iterator[Row]:
    """The input is a PE file, or a directory with one and its PDB, which both tools find beside it."""
    path, *pdbs = list_files(fetch(name))
    cidx_build = build(path)
    require(
        query(cidx_build.db, "SELECT has_lines FROM objects") == [(len(pdbs),)], "cidx did not read the PDB"
    )
    return compare_format_build(name, cidx_build, peers.measure_llvm_listing_per_file([path]))
