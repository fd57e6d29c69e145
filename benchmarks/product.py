"""Running cidx, and the indexes and address samples that cases share."""

import compileall
import random
import sqlite3
import sys
import tomllib
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import cidx
from benchmarks.inputs import fetch
from benchmarks.measure import (
    Command,
    Run,
    make_temporary_path,
    require,
    run,
    run_fastest,
    run_fastest_with_memory,
    run_once,
)

ADDRESS_MASK = 2**64 - 1


def write_bytecode() -> None:
    """Compile cidx's bytecode, as pip does.

    Under PYTHONDONTWRITEBYTECODE a checkout is parsed at every start.
    """
    package = Path(cidx.__file__).parent
    for directory in [package, *filter(Path.is_symlink, package.iterdir())]:  # compile_dir skips links
        require(bool(compileall.compile_dir(directory, quiet=1)), f"cannot write the bytecode of {directory}")


@cache
def get_command(name: str = "cidx") -> Command:
    """Return the installed command `name`, or else its entry point in this checkout."""
    installed = Path(sys.executable).with_name(name)
    if installed.exists():
        return [installed]
    if name == "cidx":
        return [sys.executable, "-m", "cidx"]
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    module, function = project["scripts"][name].split(":")
    return [sys.executable, "-c", f"import sys, {module}; sys.exit({module}.{function}())"]


def query(db: Path, sql: str, *parameters: object) -> list[Any]:
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql, parameters).fetchall()


def run_cidx(db: Path, command: str, *operands: str, stdin: Path | None = None) -> Run:
    return run([*get_command(), command, "--db", db, *operands], stdin=stdin)


def run_cidx_addr2line(db: Path, path: Path, addresses: Path) -> Run:
    return run_stand_in([*get_command("cidx-addr2line"), "-afiC", "-e", path], db, addresses)


def run_stand_in(command: Command, db: Path, addresses: Path) -> Run:
    """Run a symbolizer's stand-in with the prebuilt index `db`, reading the file `addresses`."""
    env = {"CIDX_DB": str(db), "XDG_CACHE_HOME": str(db.with_suffix(".cache"))}
    return run_fastest(lambda: run_once(command, stdin=addresses, env=env))


@dataclass(frozen=True)
class Build:
    db: Path
    run: Run
    instruction_count: int


def build_from_scratch(db: Path, path: Path, options: Command, memory: bool = False) -> Run:
    db.unlink(missing_ok=True)
    return run_once([*get_command(), "build", "--db", db, *options, path], memory=memory)


def build(path: Path, *options: str | Path) -> Build:
    """Index `path` into a new file."""
    db = make_temporary_path(f"{path.name}.db")
    best = run_fastest_with_memory(partial(build_from_scratch, db, path, options))
    ((instruction_count,),) = query(db, "SELECT count(*) FROM instructions")
    require(instruction_count > 0, f"cidx stored no instructions of {path}")
    return Build(db, best, instruction_count)


@cache
def get_default_build(name: str) -> Build:
    """Return the default build of the input `name`, which is made once and cached."""
    return build(fetch(name))


def sample_instruction_addresses(db: Path, count: int, object_id: int = 1) -> list[int]:
    """Return up to `count` distinct instruction addresses, in a seeded random order."""
    rows = query(db, "SELECT address FROM instructions WHERE object_id = ? ORDER BY address", object_id)
    return [address & ADDRESS_MASK for (address,) in random.Random(0).sample(rows, min(count, len(rows)))]


def write_lines(lines: Iterable[str]) -> Path:
    path = make_temporary_path("lines")
    path.write_text("".join(f"{line}\n" for line in lines))
    return path
