"""The commands that other topics omit: symbolize, kernels, the imports, and index maintenance."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import Command, Run, make_temporary_path, require, run, run_fastest, run_once
from benchmarks.product import (
    get_command,
    get_default_build,
    query,
    run_cidx,
    sample_instruction_addresses,
    write_lines,
)
from benchmarks.report import Row, make_slowdown_limit

INPUTS = ("libstd-rust.so", "librbd.so")
FRAME_COUNT = 10_000
ROW_COUNT = 100_000


def _run_on_copy(name: str, command: Command, postcondition: str) -> Run:
    """Time `command` on a new copy of the index of `name` each time; `{db}` in it is the copy's path.

    The SQL expression `postcondition` must be true afterwards.
    """
    db = make_temporary_path("copy.db")

    def run_attempt() -> Run:
        shutil.copyfile(get_default_build(name).db, db)
        return run_once([str(argument).replace("{db}", str(db)) for argument in command])

    best = run_fastest(run_attempt)
    require(
        query(db, f"SELECT {postcondition}") == [(1,)],
        f"postcondition is false after {command}: {postcondition}",
    )
    db.unlink()
    return best


def _make_cidx_command(*arguments: str | Path) -> Command:
    return [*get_command(), *arguments, "--db", "{db}"]


@register_case("symbolize", *INPUTS)
def measure_symbolize(name: str) -> Iterator[Row]:
    db, path = get_default_build(name).db, fetch(name)
    returns = (
        "SELECT address + size FROM instructions WHERE flow = 'call' AND line ORDER BY address * 7919 % 10007"
    )
    addresses = [address for (address,) in query(db, f"{returns} LIMIT {FRAME_COUNT}")]
    log = write_lines(f"{path}(+{address:#x})[{0x7F00_0000_0000 + address:#x}]" for address in addresses)
    cidx_run = run_cidx(db, "symbolize", stdin=log).require_matches(" at .*:[1-9]", len(addresses))
    calls = write_lines(hex(address - 1) for address in addresses)
    peer_run = run([peers.LLVM_SYMBOLIZER, "-e", path], stdin=calls).require_matches(":[1-9]", len(addresses))
    yield Row(
        f"symbolize, {len(addresses):,} frames", name, "llvm-symbolizer", peer_run.seconds, cidx_run.seconds
    )


@register_case("kernels", "librocrand.so")
def measure_kernels(name: str) -> Iterator[Row]:
    cidx_run = run_cidx(get_default_build(name).db, "kernels", "--target", "gfx1030").require_matches(
        "^ *(0x)?[0-9a-f]+ ", 80
    )
    baseline_seconds = peers.measure_python_start().seconds
    yield Row(
        "one kernels", name, peers.PYTHON_START, baseline_seconds, cidx_run.seconds, make_slowdown_limit(1.5)
    )


@register_case("import", *INPUTS)
def measure_imports(name: str) -> Iterator[Row]:
    addresses = sorted(sample_instruction_addresses(get_default_build(name).db, ROW_COUNT))
    table = write_lines(["address,note", *(f"{address:#x},note {address % 97}" for address in addresses)])
    has_all = f"count(*) = {len(addresses)} FROM"
    cidx_run = _run_on_copy(name, _make_cidx_command("import", "table", "mine", table), f"{has_all} mine")
    peer_run = _run_on_copy(name, ["sqlite3", "{db}", f".import --csv {table} mine"], f"{has_all} mine")
    note = "sqlite3 leaves hex as text"
    yield Row(
        f"import table, {len(addresses):,} rows",
        name,
        "sqlite3 .import",
        peer_run.seconds,
        cidx_run.seconds,
        note=note,
    )

    lines = write_lines(
        [
            "start,end,file,line",
            *(f"{address:#x},{address + 1:#x},gen.y,{1 + address % 997}" for address in addresses),
        ]
    )
    cidx_run = _run_on_copy(
        name, _make_cidx_command("import", "lines", lines), f"{has_all} line_ranges WHERE file = 'gen.y'"
    )
    yield Row(
        f"import lines, {len(addresses):,} rows",
        name,
        "cidx build",
        get_default_build(name).run.seconds,
        cidx_run.seconds,
    )

    edges = (f"n{n} -> n{n + 1}; n{n + 1} -> n{n - n % 4};" for n in range(ROW_COUNT // 2))
    graph = write_lines(["digraph chain {", *edges, "}"])
    cidx_run = _run_on_copy(
        name,
        _make_cidx_command("import", "cfg", graph),
        f"count(*) > {ROW_COUNT // 2} FROM blocks WHERE object_id = 2",
    )
    peer_run = run(["gc", "-ne", graph]).require_matches(str(ROW_COUNT))
    yield Row(
        f"import cfg, {ROW_COUNT:,} edges",
        name,
        "Graphviz's gc",
        peer_run.seconds,
        cidx_run.seconds,
        note="gc only parses",
    )


@register_case("upkeep", *INPUTS, "modules-1000")
def measure_maintenance(name: str) -> Iterator[Row]:
    first = get_default_build(name)
    peer_run = run(["sqlite3", first.db, "PRAGMA integrity_check"]).require_matches("^ok$")
    note = "cidx also checks its own rules"
    yield Row(
        "check",
        name,
        "PRAGMA integrity_check",
        peer_run.seconds,
        run_cidx(first.db, "check").seconds,
        note=note,
    )

    cidx_run = _run_on_copy(
        name, _make_cidx_command("upgrade"), f"count(*) = {first.instruction_count} FROM instructions"
    )
    yield Row(
        "upgrade, already current",
        name,
        peers.PYTHON_START,
        peers.measure_python_start().seconds,
        cidx_run.seconds,
    )

    cidx_run = _run_on_copy(name, _make_cidx_command("remove", "*"), "count(*) = 0 FROM instructions")
    yield Row("remove", name, "cidx build", first.run.seconds, cidx_run.seconds)

    merged = make_temporary_path("merged.db")
    cidx_run = run_once([*get_command(), "merge", first.db, "--db", merged])
    require(
        query(merged, "SELECT count(*) FROM instructions") == [(first.instruction_count,)],
        "the merge lost rows",
    )
    merged.unlink()
    yield Row("merge into a new index", name, "cidx build", first.run.seconds, cidx_run.seconds)
