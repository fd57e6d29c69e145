"""`cidx build` on stripped Go programs and WebAssembly modules."""

from collections.abc import Iterator
from functools import partial

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.cases.building import LARGE_INPUT_SECONDS
from benchmarks.cases.macho import ELF_REFERENCE, measure_macho_build
from benchmarks.inputs import fetch
from benchmarks.measure import make_temporary_path, require, run_fastest
from benchmarks.product import build_from_scratch, get_default_build, query
from benchmarks.report import AT_MOST_PEER, Row, make_speedup_target


@register_case("build-go", "hugo", "restic")
def measure_go_build(name: str) -> Iterator[Row]:
    """These programs have no symbols or DWARF, so llvm-objdump prints neither functions nor lines."""
    require(
        bool(query(get_default_build(name).db, "SELECT 1 FROM line_ranges LIMIT 1")), "cidx stored no lines"
    )
    yield from measure_macho_build(name)


@register_case("build-wasm", "yosys.wasm", long=True)
@register_case("build-wasm", "esbuild.wasm", "nextpnr.wasm")
def measure_wasm_build(name: str) -> Iterator[Row]:
    db, llvm = make_temporary_path(f"{name}.db"), peers.measure_llvm_listing(name)
    seconds = run_fastest(partial(build_from_scratch, db, fetch(name), [])).seconds
    ((function_count,),) = query(db, "SELECT count(*) FROM functions")
    require(function_count > 0 and llvm.instruction_count > 0, "cidx or llvm-objdump found no code")
    note = f"{function_count:,} functions; cidx decodes no instructions"
    if llvm.run.seconds >= LARGE_INPUT_SECONDS:
        yield Row("build", name, llvm.peer, llvm.run.seconds, seconds, make_speedup_target(2), note)
    else:
        size_ratio = fetch(name).stat().st_size / fetch(ELF_REFERENCE).stat().st_size
        elf_seconds = get_default_build(ELF_REFERENCE).run.seconds * size_ratio
        yield Row(
            "build", name, f"cidx, {ELF_REFERENCE} scaled by size", elf_seconds, seconds, AT_MOST_PEER, note
        )
