"""`cidx build` on Mach-O files."""

from collections.abc import Iterator

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.cases.building import LARGE_INPUT_SECONDS
from benchmarks.inputs import fetch, list_files
from benchmarks.measure import require
from benchmarks.product import Build, get_default_build, query
from benchmarks.report import AT_MOST_PEER, Row, make_speedup_target

ELF_REFERENCE = "lxml-linux-x86_64"  # the same module as the one small Mach-O input


@register_case("build-macho", "ruff-macos-arm64", "lxml-macos-x86_64", "go-macos-arm64")
def measure_macho_build(name: str) -> Iterator[Row]:
    return compare_format_build(name, get_default_build(name), peers.measure_llvm_listing(name))


def compare_format_build(name: str, cidx_build: Build, llvm: peers.Listing) -> Iterator[Row]:
    """Compare with llvm-objdump, or where that is quick, with an ELF build that is scaled to the same file size."""
    peers.require_same_instructions(llvm.peer, llvm.instruction_count, cidx_build.instruction_count)
    require(not query(cidx_build.db, "SELECT 1 FROM problems"), "cidx recorded a problem")
    seconds, note = cidx_build.run.seconds, f"{cidx_build.instruction_count:,} instructions"
    is_large = llvm.run.seconds >= LARGE_INPUT_SECONDS
    yield Row(
        "build",
        name,
        llvm.peer,
        llvm.run.seconds,
        seconds,
        make_speedup_target(2) if is_large else None,
        note,
    )
    if not is_large:
        size_ratio = (
            sum(path.stat().st_size for path in list_files(fetch(name))) / fetch(ELF_REFERENCE).stat().st_size
        )
        elf_seconds = get_default_build(ELF_REFERENCE).run.seconds * size_ratio
        yield Row("build", name, f"cidx, {ELF_REFERENCE} scaled by size", elf_seconds, seconds, AT_MOST_PEER)
