"""Single lookups, as a whole process and as a library call."""

import re
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cidx
from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import Run, VerificationError, make_temporary_path, require, run, time_call
from benchmarks.product import ADDRESS_MASK, build, get_default_build, query, run_cidx, write_lines
from benchmarks.report import Row, make_slowdown_limit, make_speedup_target

X86_INPUTS = ("libjvm.so", "librados.so", "libstd-rust.so")
INPUTS = (*X86_INPUTS, "librbd.so", "libasan-arm64.so", "modules-1000")

FUNCTIONS = """
SELECT name, object_id, address, size FROM symbols WHERE kind = 'function' AND size BETWEEN 500 AND 2000
AND name IN (SELECT name FROM symbols GROUP BY name HAVING count(*) = 1) ORDER BY object_id, address
"""
OWN_LINE_IN_A_LOOP = """
SELECT address, file, line FROM instructions WHERE object_id = ? AND address BETWEEN ? AND ?
AND loop_id IS NOT NULL AND line IS NOT NULL AND inlined_function IS NULL AND flow = 'call' LIMIT 1
"""


@dataclass(frozen=True)
class LookupTarget:
    """The operands of the lookups: a call inside a loop of a medium-sized function."""

    function: str
    object_id: int
    address: int
    line: str


@cache
def _select_lookup_target(name: str) -> LookupTarget:
    db = get_default_build(name).db
    functions = query(db, FUNCTIONS)
    for function, object_id, start, size in functions[len(functions) // 2 :]:
        for address, file, line in query(db, OWN_LINE_IN_A_LOOP, object_id, start, start + size - 1):
            return LookupTarget(function, object_id, address & ADDRESS_MASK, f"{Path(file).name}:{line}")
    raise VerificationError(f"no function of {name} has a call in a loop")


@cache
def _run_lookup(name: str, command: str) -> Run:
    lookup = _select_lookup_target(name)
    instruction = f"object_id = {lookup.object_id} AND address = {lookup.address:#x}"
    line_number = rf"\b{lookup.line.rpartition(':')[2]}\b"
    operands, expected_pattern = {
        "where": (["-o", f"id:{lookup.object_id}", hex(lookup.address)], re.escape(lookup.line)),
        "where, in all objects": ([hex(lookup.address)], "0x"),
        "line": ([lookup.line], "0x"),
        "symbol": ([lookup.function], "0x"),
        "disasm": ([lookup.function], f"{lookup.address:x}"),
        "objects": ([], r"\.(so|ko)"),
        "sql": ([f"SELECT function, file, line FROM instructions WHERE {instruction}"], line_number),
        "loops": ([lookup.function], "0x"),
        "calls": ([lookup.function], f"{lookup.address:x}"),
        "cfg": ([lookup.function], "0x"),
    }[command]
    return run_cidx(get_default_build(name).db, command.partition(",")[0], *operands).require_matches(
        expected_pattern
    )


@register_case("lookup", *INPUTS)
def measure_against_python_start(name: str) -> Iterator[Row]:
    baseline_seconds = peers.measure_python_start().seconds
    for command in (
        "where",
        "where, in all objects",
        "line",
        "symbol",
        "disasm",
        "objects",
        "sql",
        "loops",
        "calls",
        "cfg",
    ):
        yield Row(
            f"one {command}",
            name,
            peers.PYTHON_START,
            baseline_seconds,
            _run_lookup(name, command).seconds,
            make_slowdown_limit(1.5),
        )


@register_case("lookup-peers", *X86_INPUTS)
def measure_against_peers(name: str) -> Iterator[Row]:
    path, lookup = fetch(name), _select_lookup_target(name)
    address, line = hex(lookup.address), re.escape(lookup.line)

    def make_row(command: str, peer: str, peer_run: Run) -> Row:
        target = make_speedup_target(20) if (name, peer) == ("libjvm.so", "llvm-symbolizer") else None
        return Row(f"one {command}", name, peer, peer_run.seconds, _run_lookup(name, command).seconds, target)

    def run_gdb(command: str) -> Run:
        return run(["gdb", "-nx", "-batch", "-iex", "set auto-load off", "-ex", command, path])

    yield make_row(
        "where", "llvm-symbolizer", run([peers.LLVM_SYMBOLIZER, "-e", path, address]).require_matches(line)
    )
    yield make_row(
        "where", "addr2line", run(["addr2line", "-fiC", "-e", path, address]).require_matches(":[1-9]")
    )
    request = write_lines([f"{address} {peers.convert_to_gsym(name)[0]}"])
    peer_run = run([peers.GSYMUTIL, "--addresses-from-stdin"], stdin=request)
    yield make_row("where", "llvm-gsymutil, prebuilt GSYM", peer_run.require_matches(line))
    yield make_row("symbol", "nm", run(["nm", path]).require_matches(re.escape(lookup.function)))
    yield make_row(
        "line", "gdb info line", run_gdb(f"info line {lookup.line}").require_matches("^Line .* address")
    )
    yield make_row(
        "disasm", "gdb disassemble /s", run_gdb(f"disassemble /s {address}").require_matches(address[2:])
    )
    peer_run = run([*peers.LLVM_OBJDUMP, "-dl", f"--disassemble-symbols={lookup.function}", path])
    yield make_row("disasm", "llvm-objdump -dl, one symbol", peer_run.require_matches(f"{address[2:]}:"))


@register_case("lookup-library", *INPUTS)
def measure_library_calls(name: str) -> Iterator[Row]:
    db, lookup = get_default_build(name).db, _select_lookup_target(name)
    calls: dict[str, Callable[[], Iterable[object]]] = {
        "where": lambda: cidx.open(db).where(lookup.address, object=lookup.object_id),
        "line": lambda: cidx.open(db).line(lookup.line),
        "symbol": lambda: cidx.open(db).symbol(lookup.function),
        "disasm": lambda: cidx.open(db).disasm(lookup.function),
        "objects": lambda: cidx.open(db).objects(),
        "loops": lambda: cidx.open(db).loops(lookup.function),
        "calls": lambda: cidx.open(db).calls(lookup.function),
        "cfg": lambda: cidx.open(db).cfg(lookup.function),
    }
    for method, call in calls.items():
        seconds, records = time_call(lambda: list(call()))  # noqa: B023 (called at once)
        require(bool(records), f"{method}() found nothing")
        yield Row(f"open().{method}()", name, f"cidx {method}", _run_lookup(name, method).seconds, seconds)


def _create_distinct_libraries(count: int) -> Path:
    """Create a directory of `count` libraries with distinct symbol names, as patched copies of one library."""
    body = "(int *p, int n) { int sum = 0; while (n--) sum += p[n]; return sum; }"
    source = write_lines(f"int unit0000_sum{number}{body}" for number in range(50))
    first, directory = make_temporary_path("first.so"), make_temporary_path("libraries")
    flags = ["-g", "-O1", "-shared", "-fPIC", "-Wl,--build-id=none"]
    subprocess.run(["cc", *flags, "-xc", source, "-o", first], check=True)
    directory.mkdir()
    for number in range(count):
        unit = f"unit{number:04}"
        (directory / f"{unit}.so").write_bytes(first.read_bytes().replace(b"unit0000", unit.encode()))
    return directory


@register_case("lookup", "2000-objects")
def measure_with_many_objects(name: str) -> Iterator[Row]:
    directory, library, function = _create_distinct_libraries(2000), "unit1234.so", "unit1234_sum25"
    single_object_db, many_object_db = build(directory / library).db, build(directory).db
    require(query(many_object_db, "SELECT count(*) FROM objects") == [(2000,)], "the index lacks objects")
    ((address,),) = query(single_object_db, "SELECT address FROM symbols WHERE name = ?", function)
    # "As fast" allows a tenth for noise.
    for command, operands, target in (
        ("where", ["-o", library, hex(address)], make_slowdown_limit(1.1)),
        ("symbol", [function], make_slowdown_limit(2)),
    ):
        single_object_seconds, many_object_seconds = (
            run_cidx(db, command, *operands).require_matches(function).seconds
            for db in (single_object_db, many_object_db)
        )
        yield Row(
            f"one {command}",
            name,
            "cidx, an index of one",
            single_object_seconds,
            many_object_seconds,
            target,
        )
        yield Row(
            f"one {command}",
            name,
            peers.PYTHON_START,
            peers.measure_python_start().seconds,
            many_object_seconds,
            make_slowdown_limit(1.5),
        )
