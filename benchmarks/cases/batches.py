"""Many addresses at once: the command, the library, the stand-ins for other symbolizers and a SQL join."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import Command, Run, make_temporary_path, require, run, run_fastest, run_once
from benchmarks.product import (
    get_command,
    get_default_build,
    run_cidx,
    run_cidx_addr2line,
    run_stand_in,
    sample_instruction_addresses,
    write_lines,
)
from benchmarks.report import Row, Target, make_slowdown_limit, make_speedup_target

ADDRESS_COUNT = 100_000
INPUTS = ("libjvm.so", "librados.so", "libstd-rust.so", "libasan-arm64.so")
# Padding and stubs have no line, so a tool has done the work if most addresses got one.
MIN_RESOLVED_SHARE = 0.5
_SYMBOLIC = "list(map(SymCache.open(path).lookup, addresses))"
_TIMED_CALL = """
import sys, time
{imports}
path, addresses = sys.argv[1], [int(line, 16) for line in sys.stdin]
started = time.perf_counter()
results = {call}
print(time.perf_counter() - started, sum(any(frame.line for frame in {frames}) for result in results))
"""


@cache
def _get_addresses(name: str) -> list[int]:
    return sample_instruction_addresses(get_default_build(name).db, ADDRESS_COUNT)


@cache
def _get_address_file(name: str) -> Path:
    return write_lines(map(hex, _get_addresses(name)))


def _describe_work(operation: str, name: str) -> str:
    return f"{operation}, {len(_get_addresses(name)):,} addresses"


def _select_libjvm_target(name: str, target: Target) -> Target | None:
    return target if name == "libjvm.so" else None


@cache
def _run_symbolizer(name: str) -> Run:
    count = len(_get_addresses(name))
    peer_run = run([peers.LLVM_SYMBOLIZER, "-e", fetch(name)], stdin=_get_address_file(name))
    return peer_run.require_matches("^$", count).require_matches(
        ":[1-9][0-9]*:[0-9]+$", MIN_RESOLVED_SHARE * count
    )


def _run_where(name: str, addresses: list[int]) -> Run:
    cidx_run = run_cidx(
        get_default_build(name).db, "where", "-", "--format", "json", stdin=write_lines(map(hex, addresses))
    )
    return cidx_run.require_matches('"frames"', len(addresses)).require_matches(
        '"line": ?[1-9]', MIN_RESOLVED_SHARE * len(addresses)
    )


@register_case("batch-where", *INPUTS)
def measure_where_command(name: str) -> Iterator[Row]:
    addresses, work = _get_addresses(name), _describe_work("where - --format json", name)
    cidx_run, tenth_run = _run_where(name, addresses), _run_where(name, addresses[: len(addresses) // 10])
    target = _select_libjvm_target(name, make_speedup_target(3))
    yield Row(work, name, "llvm-symbolizer", _run_symbolizer(name).seconds, cidx_run.seconds, target)
    yield Row(
        work, name, "cidx, a tenth of them", tenth_run.seconds, cidx_run.seconds, make_slowdown_limit(12)
    )


@register_case("batch-addr2line", *INPUTS)
def measure_addr2line_command(name: str) -> Iterator[Row]:
    addresses, (gsym, _) = _get_addresses(name), peers.convert_to_gsym(name)
    requests = write_lines(f"{address:#x} {gsym}" for address in addresses)
    peer_run = run([peers.GSYMUTIL, "--addresses-from-stdin"], stdin=requests)
    cidx_run = run_cidx_addr2line(get_default_build(name).db, fetch(name), _get_address_file(name))
    for tool_run in (peer_run, cidx_run):
        tool_run.require_matches("^0x", len(addresses)).require_matches(
            r"\.[a-z]+:[1-9]", MIN_RESOLVED_SHARE * len(addresses)
        )
    work = _describe_work("cidx-addr2line -afiC", name)
    target = _select_libjvm_target(name, make_speedup_target(2))
    yield Row(work, name, "llvm-gsymutil, prebuilt GSYM", peer_run.seconds, cidx_run.seconds, target)


@register_case("batch-symbolizer", *INPUTS)
def measure_llvm_symbolizer_command(name: str) -> Iterator[Row]:
    count, addresses = len(_get_addresses(name)), _get_address_file(name)
    target = _select_libjvm_target(name, make_speedup_target(2))
    for style, reply_pattern, line_pattern in (
        ("LLVM", "^$", ":[1-9][0-9]*:[0-9]+$"),
        ("JSON", '^{"Address"', '"Line":[1-9]'),
    ):
        arguments: Command = [f"--output-style={style}", "-e", fetch(name)]
        peer_run = run([peers.LLVM_SYMBOLIZER, *arguments], stdin=addresses)
        command = [*get_command("llvm-symbolizer-cidx"), *arguments]
        cidx_run = run_stand_in(command, get_default_build(name).db, addresses)
        for tool_run in (peer_run, cidx_run):
            tool_run.require_matches(reply_pattern, count).require_matches(
                line_pattern, MIN_RESOLVED_SHARE * count
            )
        work = _describe_work(f"llvm-symbolizer-cidx, {style} style", name)
        yield Row(work, name, "llvm-symbolizer", peer_run.seconds, cidx_run.seconds, target)


def _time_call_in_subprocess(name: str, imports: str, call: str, path: Path, frames: str) -> float:
    """Time `call` in a new process, so that garbage collection depends on no other case."""
    script = _TIMED_CALL.format(imports=imports, call=call, frames=frames)

    def run_attempt() -> Run:
        result = run_once([sys.executable, "-c", script, path], stdin=_get_address_file(name))
        seconds, resolved_count = map(float, result.read_output().split())
        require(
            resolved_count >= MIN_RESOLVED_SHARE * len(_get_addresses(name)),
            f"{call} found only {resolved_count} lines",
        )
        return replace(result, seconds=seconds)

    return run_fastest(run_attempt).seconds


@register_case("batch-library", *INPUTS)
def measure_where_many(name: str) -> Iterator[Row]:
    from symbolic.debuginfo import Archive

    db, symcache = get_default_build(name).db, make_temporary_path("symcache")
    with symcache.open("wb") as stream:
        next(Archive.open(str(fetch(name))).iter_objects()).make_symcache().dump_into(stream)

    peer_seconds = _time_call_in_subprocess(
        name, "from symbolic.symcache import SymCache", _SYMBOLIC, symcache, "result"
    )
    cidx_seconds = _time_call_in_subprocess(
        name, "from cidx import open", "open(path).where_many(addresses)", db, "result[0].frames"
    )
    target = _select_libjvm_target(name, make_speedup_target(2))
    yield Row(
        _describe_work("where_many()", name),
        name,
        "symbolic, prebuilt symcache",
        peer_seconds,
        cidx_seconds,
        target,
    )


@register_case("batch-join", *INPUTS)
def measure_sql_join(name: str) -> Iterator[Row]:
    addresses = _get_addresses(name)
    statements = [
        "CREATE TEMP TABLE requested (address INTEGER);",
        f".import --csv --schema temp '{write_lines(map(str, addresses))}' requested",
        "SELECT r.address, i.function, i.file, i.line FROM requested r",
        "JOIN instructions i ON i.object_id = 1 AND i.address = r.address;",
    ]
    cidx_run = run(["sqlite3", "-bail", get_default_build(name).db], stdin=write_lines(statements))
    cidx_run.require_matches("^[0-9]", len(addresses)).require_matches(
        r"\|[1-9][0-9]*$", MIN_RESOLVED_SHARE * len(addresses)
    )
    work = _describe_work("join in sqlite3", name)
    target = _select_libjvm_target(name, make_speedup_target(4))
    yield Row(work, name, "llvm-symbolizer", _run_symbolizer(name).seconds, cidx_run.seconds, target)
