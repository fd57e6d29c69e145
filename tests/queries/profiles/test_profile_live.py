"""Recordings made now, by perf."""

import shutil

import pytest

from tests.indexer.formats.jit.test_jit_code import HOT_JS
from tests.queries.profiles.live import RECORDING_NAME, record_profile
from tests.queries.profiles.programs import assert_totals_equal
from tests.support import build_test_index, find_marker_line, require_tools, run_cidx


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-g", "--buildid-mmap", "-c", "500000", "-d", "--sample-cpu"],
        ["--call-graph", "dwarf", "-F", "300"],
    ],
    ids=["flat", "chains", "unwound"],
)
def test_unadjusted_functions_equal_perf_report(index, programs, work, monkeypatch, options, perf_version):
    program = programs["chase-lld"]
    path = record_profile(work, *options, "sh", "-c", f"{program} 300000 & {program} 300000; wait")
    totals = ["--no-children", "--no-demangle", "--no-inline", "-g", "none", "-F", "sample,sym"]
    report = work.run("perf", "report", "--stdio", "-q", *totals, "--dsos=chase-lld", "-i", path)
    monkeypatch.chdir(work.directory)
    assert_totals_equal(
        report, index.profile(index.read_profile(RECORDING_NAME, pc="exact"), by="function"), program
    )


def test_only_unusual_recordings_need_perf(index, programs, work):
    usual = shutil.move(record_profile(work, programs["chase-O2"], "1"), work / "usual")
    unwound = record_profile(work, "--call-graph", "dwarf", "-F", "100", programs["chase-O2"], "1")
    assert run_cidx("profile", usual, "--db", index.db, env={"PATH": ""}).status == 0
    result = run_cidx("profile", unwound, "--db", index.db, env={"PATH": ""})
    assert result.status == 1 and "needs perf" in result.stderr


def test_node_is_attributed_to_the_lines_of_its_hot_loop(work):
    require_tools("node")
    source = work.write("hot.js", HOT_JS.replace("hot(100000)", "hot(1000000)"))
    path = record_profile(work, "-k", "mono", "node", "--perf-prof", "--no-concurrent-recompilation", source)
    index = build_test_index(*work.directory.glob("jit-*.dump"))
    resolved = [group for group in index.profile(path) if not group.unresolved]
    multiply = find_marker_line(source, "MULTIPLY")
    in_loop = sum(
        group.samples
        for group in resolved
        if group.file == str(source) and group.line in (multiply - 1, multiply)
    )
    assert in_loop > 100 and in_loop >= 0.9 * sum(group.samples for group in resolved)
    assert not [group for group in index.read_profile(path).events[0].unresolved if "jit-" in group.reason]
