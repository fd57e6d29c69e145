"""A million samples of a JVM that compiles all it runs, by line and by function."""

import json
import re
import shlex
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import fetch, find_package_file
from benchmarks.measure import make_temporary_path, require, run, run_once
from benchmarks.product import get_default_build, query, run_cidx
from benchmarks.report import UNEXPLAINED, Agreement, Row, make_speedup_target

SAMPLE_COUNT = 1_000_000
SAMPLE_BYTES = 32  # a header, an address, a task and a time
PERIOD_NANOSECONDS = 20_000
MIN_LIBRARY_SHARE = 0.5
LIBRARY = "lib/server/libjvm.so"
HOT_FUNCTION = "_ZN12PhaseChaitin16gather_lrg_masksEb"


@cache
def create_java_runtime(name: str) -> Path:
    """Copy the Java runtime that the input `name` comes from, with the input replacing its stripped library."""
    home = make_temporary_path("jre")
    shutil.copytree(find_package_file("openjdk-17-jre-headless", "bin/java").parents[1], home, symlinks=True)
    shutil.copyfile(fetch(name), home / LIBRARY)
    return home


@cache
def _record_profile(name: str) -> Path:
    """Record repeated JVM runs, each at the same addresses, until the file has SAMPLE_COUNT samples."""
    path = make_temporary_path("perf.data")
    java = f"setarch -R {create_java_runtime(name)}/bin/java -Xcomp -XX:-TieredCompilation --list-modules"
    script = f"while [ $(stat -c %s {path}) -lt {SAMPLE_COUNT * SAMPLE_BYTES} ]; do {java} || exit; done"
    timer = ["-e", "cpu-clock:u", "-c", str(PERIOD_NANOSECONDS)]
    run_once(["perf", "record", "-N", "-q", *timer, "-o", path, "--", "sh", "-c", script])
    return path


def _find_load_address(name: str) -> int:
    """Return the library's load address in the recording. Its code addresses equal its file offsets."""
    events = run_once(
        ["perf", "script", "--show-mmap-events", "-F", "pid", "-i", _record_profile(name)]
    ).read_output()
    mappings = re.findall(r"\[(\w+)\(\w+\) @ (\w+) .*r-xp .*libjvm", events)
    bases = {int(start, 16) - int(offset, 16) for start, offset in mappings}
    require(len(bases) == 1, f"the library was loaded at {len(bases)} addresses")
    return bases.pop()


@register_case("profile", "libjvm.so")
def measure_profile_by_line(name: str) -> Iterator[Row]:
    recording, db = _record_profile(name), get_default_build(name).db
    cidx_run = run_cidx(db, "profile", str(recording), "--format", "json")
    groups = [json.loads(line) for line in cidx_run.read_output().splitlines()]
    total = sum(group["samples"] for group in groups)
    resolved_count = sum(group["samples"] for group in groups if group["line"])
    require(
        total >= 0.95 * SAMPLE_COUNT and resolved_count >= MIN_LIBRARY_SHARE * total,
        f"{resolved_count} of {total} have lines",
    )

    script = ["perf", "script", "-F", "ip", "-i", str(recording)]
    symbolizer = [
        peers.LLVM_SYMBOLIZER,
        f"--adjust-vma={_find_load_address(name):#x}",
        "-e",
        str(create_java_runtime(name) / LIBRARY),
    ]
    piped = run(["sh", "-c", f"{shlex.join(script)} | sed 's/^ */0x/' | {shlex.join(symbolizer)}"])
    piped.require_matches("^$", total).require_matches(":[1-9][0-9]*:[0-9]+$", MIN_LIBRARY_SHARE * total)
    peer = "perf script | llvm-symbolizer"
    seconds = piped.seconds
    note = "perf report --sort srcline is slower"
    with suppress(subprocess.TimeoutExpired):
        report = run_once(
            ["perf", "report", "--stdio", "--sort", "srcline", "-i", recording], timeout=seconds
        )
        peer, seconds, note = "perf report --sort srcline", report.require_matches(r"pp:[1-9]").seconds, ""
    yield Row(
        f"profile by line, {total:,} samples",
        name,
        peer,
        seconds,
        cidx_run.seconds,
        make_speedup_target(2),
        note,
    )

    text = run_once(["perf", "script", "--show-mmap-events", "--show-task-events", "-i", recording]).output
    from_text = run_cidx(db, "profile", str(text), "--format", "json").require_matches('"line": [1-9]')
    yield Row(
        f"profile by line from saved text, {total:,} samples",
        name,
        peer,
        seconds,
        from_text.seconds,
        make_speedup_target(3),
    )

    cidx_run = run_cidx(db, "annotate", HOT_FUNCTION, "--profile", str(recording)).require_matches("%")
    peer_run = run_once(
        ["perf", "annotate", "--stdio", "--no-demangle", "-i", recording, "-s", HOT_FUNCTION]
    ).require_matches("Percent")
    yield Row(
        "annotate one function",
        name,
        "perf annotate",
        peer_run.seconds,
        cidx_run.seconds,
        make_speedup_target(2),
    )


@register_case("agree-profile", "libjvm.so")
def compare_function_samples(name: str) -> Iterator[Agreement]:
    """Compare sample counts by function address, since perf and cidx may choose different aliases."""
    recording, db = _record_profile(name), get_default_build(name).db
    options = ["--stdio", "-v", "--no-demangle", "-F", "sample,sym", "--dsos=libjvm.so"]
    report = run_once(["perf", "report", *options, "-i", recording]).read_output()
    symbols = "SELECT address FROM symbols WHERE name = ? AND address <= ? ORDER BY address DESC LIMIT 1"
    peer_counts: Counter[int | None] = Counter()
    for count, sampled, symbol in re.findall(r"(?m)^ *(\d+) +(0x\w+) +\S \[\.\] (\S+)", report):
        peer_counts[(query(db, symbols, symbol, int(sampled, 16)) or [(None,)])[0][0]] += int(count)
    cidx_run = run_cidx(
        db, "profile", str(recording), "--by", "function", "--pc", "exact", "--format", "json"
    )
    cidx_counts: Counter[int | None] = Counter()
    for group in map(json.loads, cidx_run.read_output().splitlines()):
        if group["object_id"]:
            cidx_counts[int(group["address"], 16) if group["function"] else None] += group["samples"]
    agreement = Agreement(
        "samples of each function, --pc exact", name, "perf report", len(peer_counts | cidx_counts)
    )
    for address in peer_counts | cidx_counts:
        if peer_counts[address] != cidx_counts[address]:
            agreement.record_difference(
                UNEXPLAINED,
                f"{address and hex(address)}: {peer_counts[address]} against {cidx_counts[address]}",
            )
    yield agreement
