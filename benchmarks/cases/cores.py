"""The stacks of every thread in a core of a JVM, which is compiling when it receives a signal."""

import json
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.cases import register_case
from benchmarks.cases.profiles import create_java_runtime
from benchmarks.measure import Command, make_temporary_path, require, run, run_once
from benchmarks.product import get_command
from benchmarks.report import UNEXPLAINED, Agreement, Row, make_speedup_target

RUN_SECONDS = 1
MIN_LINE_COUNT = 50


def _get_program(name: str) -> Path:
    return create_java_runtime(name) / "bin/java"


@cache
def _dump_core(name: str) -> Path:
    directory = make_temporary_path("core")
    directory.mkdir()
    java = [str(_get_program(name)), "-Xmx64m", "-Xcomp", "-XX:-TieredCompilation", "--list-modules"]
    script = 'ulimit -c unlimited; exec "$@"'
    with subprocess.Popen(
        ["sh", "-c", script, "sh", *java], cwd=directory, stdout=subprocess.DEVNULL
    ) as process:
        time.sleep(RUN_SECONDS)
        process.send_signal(signal.SIGABRT)
    cores = list(directory.glob("core*"))
    require(len(cores) == 1, "the JVM left no core; kernel.core_pattern must be core")
    return cores[0]


@cache
def _index_core(name: str) -> Path:
    db = make_temporary_path("core.db")
    run_once([*get_command(), "build", "--db", db, _dump_core(name)])
    return db


def _make_cidx_command(name: str, *options: str) -> Command:
    """Exit status 1 is accepted: the JVM's generated code is in no file."""
    command = [*get_command(), "backtrace", "--db", _index_core(name), *options, _dump_core(name)]
    return ["sh", "-c", '"$@" || [ $? = 1 ]', "sh", *command]


@register_case("backtrace", "libjvm.so")
def measure_backtrace(name: str) -> Iterator[Row]:
    cidx_run = run(_make_cidx_command(name)).require_matches(r"pp:[1-9]", MIN_LINE_COUNT)
    gdb_run = run(
        ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", _get_program(name), _dump_core(name)]
    )
    gdb_run.require_matches(r"pp:[1-9]", MIN_LINE_COUNT)
    thread_count = cidx_run.count_matches("^thread ")
    require(thread_count == gdb_run.count_matches("^Thread "), "cidx and gdb show different threads")
    work = f"backtrace of {thread_count} threads"
    yield Row(
        work, name, "gdb: thread apply all bt", gdb_run.seconds, cidx_run.seconds, make_speedup_target(10)
    )


@register_case("agree-backtrace", "libjvm.so")
def compare_frame_addresses(name: str) -> Iterator[Agreement]:
    """Compare each stack up to its first frame in generated code, after which both tools use heuristics."""
    stacks: dict[int, list[dict[str, str]]] = {}
    for record in map(
        json.loads, run_once(_make_cidx_command(name, "--format", "json")).read_output().splitlines()
    ):
        stacks.setdefault(record["thread"], []).append(record)
    script = 'eu-stack -q -n 0 --core "$1" -e "$2" || [ $? = 1 ]'
    threads = (
        run_once(["sh", "-c", script, "sh", _dump_core(name), _get_program(name)])
        .read_output()
        .split("TID ")[1:]
    )
    agreement = Agreement("frame addresses of each thread", name, "eu-stack", len(threads))
    for text in threads:
        thread_id, expected = (
            int(text.partition(":")[0]),
            [int(word, 16) for word in re.findall(r" (0x\w+)", text)],
        )
        frames = stacks[thread_id]
        end = next((number + 1 for number, frame in enumerate(frames) if not frame["object"]), None)
        if [int(frame["runtime_address"], 16) for frame in frames[:end]] != expected[:end]:
            agreement.record_difference(UNEXPLAINED, f"thread {thread_id}")
    yield agreement
