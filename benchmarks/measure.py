"""Wall time of commands and calls, and peak memory of process trees."""

import gc
import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")
Command = Sequence[str | Path]

# A short measurement is repeated for this long, so that noise does not decide a ratio.
MIN_TOTAL_SECONDS = 0.6
MAX_SHORT_RUNS = 9
# A memory sampler sleeps for this multiple of the CPU time of its last sample.
SAMPLER_SLEEP_FACTOR = 50

min_run_count = 1
_path_counter = count()


class VerificationError(Exception):
    """A tool failed, or its output shows that it did not do what was timed."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise VerificationError(message)


@cache
def _get_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cidx-bench-")


def make_temporary_path(name: str) -> Path:
    """Return an unused path that ends with `name` and is removed when the process exits."""
    return Path(_get_temporary_directory().name, f"{next(_path_counter)}-{name}")


@dataclass(frozen=True)
class Run:
    """A finished command. Every tool writes to a file, which is read after the clock stops."""

    seconds: float
    output: Path
    stderr: Path
    pss: int
    rss: int

    def count_matches(self, pattern: str) -> int:
        """Return the number of output lines that match the extended regular expression `pattern`."""
        grep = ["grep", "-acE", "-e", pattern, str(self.output)]
        return int(subprocess.run(grep, capture_output=True, env={**os.environ, "LC_ALL": "C"}).stdout)

    def read_output(self) -> str:
        return self.output.read_text(errors="replace")

    def require_matches(self, pattern: str, min_count: float = 1) -> "Run":
        match_count = self.count_matches(pattern)
        require(
            match_count >= min_count,
            f"{self.output.name}: {match_count} lines match {pattern!r}, not {min_count:.0f}",
        )
        return self


class _PeakSampler(threading.Thread):
    """Tracks the peak of one memory metric, summed over a process and its descendants."""

    def __init__(self, pid: int, read: Callable[[psutil.Process], int]) -> None:
        super().__init__(daemon=True)
        self.pid, self.read, self.peak, self.stop_event = pid, read, 0, threading.Event()
        self.start()

    def run(self) -> None:
        interval = 0.02
        while not self.stop_event.wait(interval):
            start_time = time.thread_time()
            with suppress(psutil.Error):
                root = psutil.Process(self.pid)
                self.peak = max(self.peak, sum(map(self.read, [root, *root.children(recursive=True)])))
            interval = max(0.05, SAMPLER_SLEEP_FACTOR * (time.thread_time() - start_time))


# PSS divides shared pages among their processes, but costs a walk of their page tables.
_MEMORY_READERS: list[Callable[[psutil.Process], int]] = [
    lambda process: process.memory_full_info().pss,
    lambda process: process.memory_info().rss,
]


def run_once(
    command: Command,
    *,
    stdin: Path | None = None,
    env: dict[str, str] | None = None,
    memory: bool = False,
    timeout: float | None = None,
) -> Run:
    argv = [str(argument) for argument in command]
    output, stderr = make_temporary_path(Path(argv[0]).name), make_temporary_path("stderr")
    environment = {**os.environ, "DEBUGINFOD_URLS": "", **(env or {})}
    with (
        open(stdin or os.devnull, "rb") as input_file,
        output.open("wb") as output_file,
        stderr.open("wb") as error_file,
    ):
        start_time = time.perf_counter()
        process = subprocess.Popen(
            argv, stdin=input_file, stdout=output_file, stderr=error_file, env=environment
        )
        samplers = [_PeakSampler(process.pid, read) for read in _MEMORY_READERS if memory]
        # Popen.wait(timeout) polls, which would add up to 50 ms to the time.
        kill_timer = threading.Timer(timeout or 0, process.kill)
        if timeout:
            kill_timer.start()
        try:
            status = process.wait()
            seconds = time.perf_counter() - start_time
        finally:
            kill_timer.cancel()
            process.kill()
            process.wait()
            for sampler in samplers:
                sampler.stop_event.set()
    if timeout and seconds >= timeout:
        output.unlink()
        raise subprocess.TimeoutExpired(argv, timeout)
    if status != 0:
        stderr_tail = stderr.read_text(errors="replace")[-600:]
        raise VerificationError(f"{shlex.join(argv)[:200]} exited with {status}: {stderr_tail}")
    pss, rss = [sampler.peak for sampler in samplers] or (0, 0)
    return Run(seconds, output, stderr, pss, rss)


def _needs_another_run(seconds: list[float]) -> bool:
    return len(seconds) < min_run_count or (
        sum(seconds) < MIN_TOTAL_SECONDS and len(seconds) < MAX_SHORT_RUNS
    )


def run_fastest(attempt: Callable[[], Run]) -> Run:
    """Call `attempt` repeatedly, and return the fastest run."""
    results = [attempt()]
    while _needs_another_run([result.seconds for result in results]):
        results.append(attempt())
    best, *others = sorted(results, key=lambda result: result.seconds)
    for other in others:
        other.output.unlink()
    return best


def time_interleaved(*attempts: Callable[[], Run]) -> list[float]:
    """Return the best time of each of `attempts`, interleaved so that machine load affects all equally."""
    rounds = [[attempt().seconds for attempt in attempts] for _ in range(min_run_count)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def run_fastest_with_memory(attempt: Callable[[bool], Run]) -> Run:
    """Return the fastest run of `attempt`, with peak memory from a separate run.

    The sampler would take CPU time from a command that uses all cores.
    """
    sampled = attempt(True)
    sampled.output.unlink()
    return replace(run_fastest(lambda: attempt(False)), pss=sampled.pss, rss=sampled.rss)


def run(command: Command, *, stdin: Path | None = None) -> Run:
    """Return the fastest of repeated runs of `command`, which must have no side effect."""
    return run_fastest(lambda: run_once(command, stdin=stdin))


def time_call(call: Callable[[], T]) -> tuple[float, T]:
    """Return the best time of repeated calls of `call` in this process, and the last call's result."""
    seconds: list[float] = []
    # Keep objects that earlier cases left on the heap out of the garbage collections during `call`.
    gc.collect()
    gc.freeze()
    while True:
        start_time = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start_time)
        if not _needs_another_run(seconds):
            gc.unfreeze()
            return min(seconds), result
        del result
