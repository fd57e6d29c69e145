"""The peers that several topics measure, each once in a run."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.inputs import INPUT_DIRECTORY, fetch, list_files
from benchmarks.measure import Command, Run, make_temporary_path, require, run, run_fastest, run_once

# If it may find a separate debug file by build id, llvm-objdump can print no instructions and exit with 0.
LLVM_OBJDUMP = ["llvm-objdump-19", "--debug-file-directory=/nonexistent"]
LLVM_SYMBOLIZER = "llvm-symbolizer-19"
GSYMUTIL = "llvm-gsymutil-19"
PYTHON_START = 'python -c "import typer, sqlite3"'
GNU_OBJDUMP_GRACE_SECONDS = 8
DEBIAN_CRATES = Path("/usr/share/cargo/registry")
_GIMLI_MANIFEST = """
[package]
name = "gimli-addr2line"
version = "0.0.0"
edition = "2015"

[[bin]]
name = "gimli-addr2line"
path = "{source}"

[dependencies]
addr2line = "*"
clap = "3"
fallible-iterator = "*"
gimli = "*"
memmap2 = "*"
object = "*"
typed-arena = "*"
"""

# GNU objdump wraps the bytes of a long instruction onto lines that have no second tab.
GNU_INSTRUCTION = "^ *[0-9a-f]+:\t[^\t]+\t"
LLVM_INSTRUCTION = "^ *[0-9a-f]+: |// [0-9A-F]{12}: "
# The peers omit runs of zeros and print some prefixes on separate lines.
INSTRUCTION_TOLERANCE = 0.05


@dataclass(frozen=True)
class Listing:
    """Measurements of a disassembly with source lines. Its text is large, and is not kept."""

    peer: str
    run: Run
    instruction_count: int
    size: int


def _measure_listing(peer: str, command: Command, pattern: str, timeout: float | None = None) -> Listing:
    best = run_fastest(lambda: run_once(command, memory=True, timeout=timeout))
    listing = Listing(peer, best, best.count_matches(pattern), best.output.stat().st_size)
    best.output.unlink()
    return listing


def measure_llvm_listing_per_file(paths: Sequence[Path]) -> Listing:
    """Run llvm-objdump once for each of `paths`: it decodes several GPU objects as the first one's model."""
    script = f'for each; do {shlex.join(LLVM_OBJDUMP)} -dl "$each" || exit; done'
    return _measure_listing("llvm-objdump -dl", ["sh", "-c", script, "sh", *paths], LLVM_INSTRUCTION)


@cache
def measure_llvm_listing(name: str) -> Listing:
    return _measure_listing(
        "llvm-objdump -dl", [*LLVM_OBJDUMP, "-dl", *list_files(fetch(name))], LLVM_INSTRUCTION
    )


@cache
def measure_gnu_listing(name: str) -> Listing | None:
    """Measure GNU objdump on the input `name`.

    Return None if it is slower than llvm-objdump and times out: on large C++ it takes many minutes.
    """
    timeout = max(measure_llvm_listing(name).run.seconds, GNU_OBJDUMP_GRACE_SECONDS)
    try:
        return _measure_listing(
            "objdump -dl", ["objdump", "-dl", *list_files(fetch(name))], GNU_INSTRUCTION, timeout
        )
    except subprocess.TimeoutExpired:
        return None


def require_same_instructions(peer: str, peer_count: int, cidx_count: int) -> None:
    is_close = abs(peer_count - cidx_count) <= INSTRUCTION_TOLERANCE * cidx_count
    require(is_close, f"{peer} gave {peer_count:,} instructions and cidx {cidx_count:,}")


@cache
def convert_to_gsym(name: str) -> tuple[Path, Run]:
    """Return a GSYM file of the input `name`, and the run that created it."""
    path = make_temporary_path("gsym")
    conversion = run([GSYMUTIL, "--convert", fetch(name), "-o", path, "--quiet"])
    return path, conversion.require_matches("ended with [1-9]")


def build_gimli_addr2line() -> Path:
    """Return the path of gimli's addr2line, which is compiled once, offline, from Debian's crates."""
    path = INPUT_DIRECTORY / "gimli-addr2line"
    if not path.exists():
        sources = sorted(DEBIAN_CRATES.glob("addr2line-*/examples/addr2line.rs"))
        require(bool(sources), "librust-addr2line+default-dev is not installed")
        settings = ['source.crates-io.replace-with="debian"', f'source.debian.directory="{DEBIAN_CRATES}"']
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "Cargo.toml").write_text(_GIMLI_MANIFEST.format(source=sources[-1]))
            options = [f"--config={setting}" for setting in settings]
            command = ["cargo", "build", "--quiet", "--release", "--offline", *options]
            subprocess.run(command, cwd=directory, check=True, env=os.environ | {"CARGO_HOME": directory})
            INPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(directory, "target/release", path.name), path)
    return path


@cache
def measure_python_start() -> Run:
    """Measure the lower bound on the time of any command that imports Typer and SQLite."""
    return run([sys.executable, "-c", "import typer, sqlite3"])
