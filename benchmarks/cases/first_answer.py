"""The stand-in with an empty cache, and the lines-only build that completes its cache."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import Command, Run, make_temporary_path, require, run, run_fastest, run_once
from benchmarks.product import build_from_scratch, get_command, query
from benchmarks.report import UNEXPLAINED, Agreement, Result, Row, make_slowdown_limit, make_speedup_target

# How far into the code the addresses lie. A compressed section must be read up to an address's unit.
CODE_FRACTIONS = (0.1, 0.5, 0.9)
SLOW_PEER_SECONDS = 1
SOURCE_LINE = r"[^?]:[1-9][0-9]*"
BACKPORTED_PERF = Path(
    os.environ.get("CIDX_TEST_PERF", Path(__file__).parents[2] / ".venv/perf-backports/perf")
)
PYTHON_WORKLOAD = """
import ast, inspect, json
for _ in range(40):
    json.dumps(ast.dump(ast.parse(inspect.getsource(ast))))
"""


def _select_addresses(path: Path) -> list[str]:
    """Return the addresses of the functions at CODE_FRACTIONS of the way through the functions of `path`."""
    rows = map(str.split, run_once(["nm", "-nS", "--defined-only", path]).read_output().splitlines())
    addresses = [row[0] for row in rows if len(row) == 4 and row[2] in "tTW"]
    return [f"0x{addresses[int(fraction * len(addresses))]}" for fraction in CODE_FRACTIONS]


def _run_with_empty_cache(command: Command, **env: str) -> Run:
    cache = make_temporary_path("cache")
    try:
        return run_once(command, env={"XDG_CACHE_HOME": str(cache), "CIDX_DB": str(cache / "none.db"), **env})
    finally:
        shutil.rmtree(cache, ignore_errors=True)


def _time_first_answer(command: Command, addresses: list[str]) -> float:
    """Return the mean time of `command` for one of `addresses`."""
    runs = [run_fastest(partial(_run_with_empty_cache, [*command, address])) for address in addresses]
    return mean(best.require_matches(SOURCE_LINE).seconds for best in runs)


@register_case(
    "first-answer", "librbd.so", "libjvm.so", "librados.so", "libstdc++.so", "libpython.so", "libc.so.6"
)
def measure_first_answer(name: str) -> Iterator[Row]:
    path = fetch(name)
    addresses = _select_addresses(path)
    peer_commands: dict[str, Command] = {
        "gimli's addr2line": [peers.build_gimli_addr2line(), "-fiCe", path],
        "llvm-symbolizer": [peers.LLVM_SYMBOLIZER, "-e", path],
    }
    peer_seconds = {peer: _time_first_answer(command, addresses) for peer, command in peer_commands.items()}
    cidx_seconds = _time_first_answer([*get_command("cidx-addr2line"), "-fiCe", path], addresses)
    work, fastest = "first answer, empty cache", min(peer_seconds.values())
    for peer, seconds in peer_seconds.items():
        target = make_slowdown_limit(1.25) if seconds == fastest >= SLOW_PEER_SECONDS else None
        yield Row(work, name, peer, seconds, cidx_seconds, target)
    if fastest < SLOW_PEER_SECONDS:
        start_seconds = peers.measure_python_start().seconds
        yield Row(work, name, peers.PYTHON_START, start_seconds, cidx_seconds, make_slowdown_limit(5))


def _count_samples_by_line(report: Run) -> Counter[tuple[str, str]]:
    """Return the samples in perf's `report` by file name and line number."""
    rows = re.findall(r"^ *[\d.]+% +(\d+) +(\S+):([1-9]\d*)\b", report.read_output(), re.MULTILINE)
    return Counter({(file, line): int(count) for count, file, line in rows})


@register_case("perf-srcline", "python3.11d")
def measure_perf_report(name: str) -> Iterator[Result]:
    require(BACKPORTED_PERF.exists(), "perf 6.12 is not installed; run .ci/install-perf")
    path, recording, tools = fetch(name), make_temporary_path("perf.data"), make_temporary_path("tools")
    workload = [path, "-S", "-c", PYTHON_WORKLOAD]
    record = [BACKPORTED_PERF, "record", "-N", "-q", "-e", "cpu-clock:u", "-o", recording, "--", *workload]
    run_once(record, env={"PYTHONHOME": "/usr"})
    run_once([*get_command("cidx-addr2line"), "--link", tools])
    options = ["--stdio", "-n", "--sort", "srcline", "--dsos", name]
    command = [BACKPORTED_PERF, "report", "-i", recording, *options]
    gnu = run(command)
    cidx = run_fastest(partial(_run_with_empty_cache, command, PATH=f"{tools}:{os.environ['PATH']}"))
    work, peer = "perf report --sort srcline, empty cache", "GNU addr2line"
    yield Row(work, name, peer, gnu.seconds, cidx.seconds, make_speedup_target(1))
    expected, actual = _count_samples_by_line(gnu), _count_samples_by_line(cidx)
    agreement = Agreement(work, name, peer, len(expected))
    extra_counts = actual - expected
    for (file, line), missing_count in (expected - actual).items():
        moved_count = sum(count for (_, other_line), count in extra_counts.items() if other_line == line)
        reason = "in another file (GNU misreads DWARF 5)" if moved_count >= missing_count else UNEXPLAINED
        agreement.record_difference(reason, f"{file}:{line}")
    yield agreement


@register_case("build-lines-only", "libjvm.so", "librados.so")
def measure_lines_only_build(name: str) -> Iterator[Row]:
    db = make_temporary_path(f"{name}.db")
    best = run_fastest(partial(build_from_scratch, db, fetch(name), ["--lines-only"]))
    require(
        query(db, "SELECT has_lines, lines_only FROM objects") == [(1, 1)], f"cidx stored no lines of {name}"
    )
    target = make_speedup_target(1) if name == "libjvm.so" else None
    peer_seconds = peers.convert_to_gsym(name)[1].seconds
    yield Row("build --lines-only", name, "llvm-gsymutil --convert", peer_seconds, best.seconds, target)
