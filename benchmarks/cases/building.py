"""`cidx build`: time, memory and size."""

import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import make_temporary_path, require, run, run_once, time_interleaved
from benchmarks.product import build, build_from_scratch, get_command, get_default_build, query
from benchmarks.report import (
    AT_MOST_PEER,
    Row,
    Target,
    format_megabytes,
    make_slowdown_limit,
    make_speedup_target,
)

LARGE_INPUT_SECONDS = 3
MEMORY_CAP = 3e9


def _select_build_target(name: str, peer_seconds: float) -> Target:
    if peer_seconds >= LARGE_INPUT_SECONDS:
        return make_speedup_target(2)
    if name == "libpython.so":
        return make_speedup_target(1.5)
    return Target("the peer's time, or 1 s", min(1, peer_seconds))


@register_case("build", "libjvm.so", "libpython.so", "vmlinux", "libc.so.6", "librbd.so", "librados.so")
@register_case("build", "libstdc++.so", "libstd-rust.so", "libasan-arm64.so", "modules-1000")
@register_case("build", "libcephfs.so", "librgw.so", "libgo-arm64.so")
def measure_build_against_objdump(name: str) -> Iterator[Row]:
    cidx_build = get_default_build(name)
    llvm = peers.measure_llvm_listing(name)
    gnu = peers.measure_gnu_listing(name)
    listings = [gnu, llvm] if gnu else [llvm]
    for listing in listings:
        peers.require_same_instructions(listing.peer, listing.instruction_count, cidx_build.instruction_count)
    require(bool(query(cidx_build.db, "SELECT 1 FROM line_ranges LIMIT 1")), "cidx stored no lines")

    best = min(listings, key=lambda listing: listing.run.seconds)
    target = _select_build_target(name, best.run.seconds)
    note = f"{cidx_build.instruction_count:,} instructions" + (
        "" if gnu else "; GNU objdump was slower, and stopped"
    )
    yield Row("build", name, best.peer, best.run.seconds, cidx_build.run.seconds, target, note)

    cap = AT_MOST_PEER if name == "libjvm.so" else None
    note = f"RSS: the peer {format_megabytes(llvm.run.rss)}, cidx {format_megabytes(cidx_build.run.rss)}"
    if llvm.run.pss and cidx_build.run.pss:
        yield Row(
            "peak memory (PSS)",
            name,
            llvm.peer,
            llvm.run.pss,
            cidx_build.run.pss,
            cap,
            note,
            format_megabytes,
        )
    text, size = listings[0], cidx_build.db.stat().st_size
    yield Row(
        "index size", name, f"text of {text.peer}", text.size, size, AT_MOST_PEER, unit=format_megabytes
    )


@register_case("rebuild", "libjvm.so", "modules-1000")
def measure_unchanged_rebuild(name: str) -> Iterator[Row]:
    first = get_default_build(name)
    objects = "SELECT id, indexed_at FROM objects"
    before = query(first.db, objects)
    rebuild = run([*get_command(), "build", "--db", first.db, fetch(name)])
    require(query(first.db, objects) == before, "the second build changed the objects")
    target = make_speedup_target(20) if name == "libjvm.so" else None
    yield Row("build again", name, "cidx's first build", first.run.seconds, rebuild.seconds, target)


@register_case("build-gsym", "libjvm.so")
def measure_build_against_gsym(name: str) -> Iterator[Row]:
    peer_seconds, note = peers.convert_to_gsym(name)[1].seconds, "GSYM holds no instructions"
    yield Row(
        "build",
        name,
        "llvm-gsymutil --convert",
        peer_seconds,
        get_default_build(name).run.seconds,
        make_slowdown_limit(1.75),
        note,
    )


@register_case("build-sqlelf", "libpython.so")
def measure_build_against_sqlelf(name: str) -> Iterator[Row]:
    tables = ("elf_instructions", "elf_symbols", "dwarf_debug_lines")
    load = (
        "import sys; from sqlelf import elf, sql\n"
        "engine = sql.make_sql_engine([sys.argv[1]], cache_flags=elf.CacheFlag.INSTRUCTIONS"
        " | elf.CacheFlag.SYMBOLS | elf.CacheFlag.DWARF_DEBUG_LINES)\n"
        "for table in sys.argv[2:]: print(*engine.execute_raw(f'SELECT count(*) FROM {table}').fetchone())\n"
        "engine.close()"
    )
    peer_run = run([sys.executable, "-c", load, fetch(name), *tables]).require_matches("^[1-9]", len(tables))
    cidx_build = get_default_build(name)
    peers.require_same_instructions(
        "sqlelf", int(peer_run.read_output().split()[0]), cidx_build.instruction_count
    )
    yield Row("build", name, "sqlelf", peer_run.seconds, cidx_build.run.seconds, make_speedup_target(12))


@register_case("jobs", "libjvm.so", "modules-1000")
def measure_job_speedup(name: str) -> Iterator[Row]:
    indexes = {jobs: make_temporary_path(f"{jobs}.db") for jobs in "12"}
    one_job_seconds, two_job_seconds = time_interleaved(
        *(partial(build_from_scratch, db, fetch(name), ["--jobs", jobs]) for jobs, db in indexes.items())
    )
    counts = {query(db, "SELECT count(*) FROM instructions")[0][0] for db in indexes.values()}
    require(len(counts) == 1 and 0 not in counts, "the two builds differ")
    yield Row(
        "build, 2 jobs", name, "cidx, 1 job", one_job_seconds, two_job_seconds, make_speedup_target(1.6)
    )


@register_case("build-scaling", "modules-1000")
def measure_build_scaling(name: str) -> Iterator[Row]:
    small, large = get_default_build("modules-100"), get_default_build(name)
    note = f"{large.instruction_count / small.instruction_count:.1f} times the instructions"
    yield Row(
        "build",
        name,
        "cidx, modules-100",
        small.run.seconds,
        large.run.seconds,
        make_slowdown_limit(12),
        note,
    )


@register_case("build-split", "libjvm-stripped.so")
def measure_separate_debug_file(name: str) -> Iterator[Row]:
    split, joined = build(fetch(name), "--debug-dir", fetch("libjvm-debug")), get_default_build("libjvm.so")
    lines = "SELECT count(*) FROM line_ranges"
    require(query(split.db, lines) == query(joined.db, lines), "the two builds contain different lines")
    yield Row("build --debug-dir", name, "cidx, one joined file", joined.run.seconds, split.run.seconds)


@register_case("build-library", "libstdc++.so")
def measure_library_build(name: str) -> Iterator[Row]:
    db, command = make_temporary_path("library.db"), get_default_build(name)
    call = "import sys, cidx; cidx.build([sys.argv[1]], db=sys.argv[2])"
    cidx_run = run_once([sys.executable, "-c", call, fetch(name), db])
    require(
        query(db, "SELECT count(*) FROM instructions") == [(command.instruction_count,)], "the builds differ"
    )
    yield Row("cidx.build()", name, "cidx build", command.run.seconds, cidx_run.seconds)


@register_case("build", "system-libraries", long=True)
def measure_system_libraries(name: str) -> Iterator[Row]:
    directory, db = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH")), make_temporary_path("system.db")
    cidx_run = run_once([*get_command(), "build", "--db", db, directory], memory=True)
    require("Traceback" not in cidx_run.stderr.read_text(errors="replace"), "cidx printed a traceback")
    ((objects, problems),) = query(db, "SELECT count(*), (SELECT count(*) FROM problems) FROM objects")
    require(objects > 0, "cidx stored no objects")
    note = (
        f"{objects:,} objects with {problems:,} recorded problems in {cidx_run.seconds:.0f} s;"
        f" index {format_megabytes(db.stat().st_size)}; RSS {format_megabytes(cidx_run.rss)}"
    )
    db.unlink()
    yield Row(
        "peak memory (PSS)",
        name,
        "a fixed cap",
        MEMORY_CAP,
        cidx_run.pss,
        AT_MOST_PEER,
        note,
        format_megabytes,
    )
