"""Comparing a profile with a baseline of the same build, or of another."""

import csv
import io
import re

import pytest

import cidx
from tests.queries.profiles.perf_files import CYCLES, TIMER, pack_mmap, pack_perf_data, pack_sample
from tests.queries.profiles.programs import RECORDED, parse_report
from tests.support import build_test_index, get_symbol_address, run_cidx, run_tool
from tests.support.workspace import find_marker_line

SOURCE = """
int scale(int n) {
  for (int i = 0; i < 9; i++)
    n = n * 1234567; // FIRST
  for (int i = 0; i < 7; i++)
    n = n * 7654321; // SECOND
  return n;
}
int main(int n, char **v) { return scale(n) * 5555555; }
"""
OLD_SOURCE = SOURCE + "int removed(int n) { return n * 3333333; }\n"
# Two more lines move each line of `scale` to the number of another, and its parameter's update moves its code.
NEW_SOURCE = "int added(int n) {\n return n * 2222222; }\n" + SOURCE.replace(
    "(int n) {", "(int n) { n ^= n >> 3;"
)
OLD_SAMPLES = {1234567: 60, 7654321: 20, 5555555: 10, 3333333: 10}
NEW_SAMPLES = {1234567: 20, 7654321: 120, 5555555: 20, 2222222: 40}
# The samples and baseline samples of each multiplication, by change of share.
EXPECTED_PAIRS = [(20, 60), (120, 20), (40, 0), (0, 10), (20, 10)]


def record_program(work, name, source, samples, build_id, recording_name):
    """Compile `source`, and write a recording with `samples` at each multiplication, by its constant."""
    program = work.run_gcc("-g", "-O0", f"-Wl,--build-id=0x{build_id}", work.write("a.c", source), out=name)
    listing = run_tool("objdump", "-d", program)
    records = [pack_mmap(1, 1, 0x10000, 0x8000, 0, program, build_id)]
    for constant, count in samples.items():
        address = int(re.search(rf"(\w+):.*imul +\${constant:#x}", listing)[1], 16)
        records += [pack_sample(1, 2, 0x10000 + address)] * count
    (work / recording_name).write_bytes(pack_perf_data(*records, events=(CYCLES,)))
    return program


@pytest.fixture(scope="module", params=["app", "renamed"], ids=["rebuilt", "renamed"])
def builds(request, module_work):
    """The old build is either in the history of the new one's path, or at another path."""
    work, db = module_work, module_work / f"{request.param}.db"
    build_test_index(record_program(work, "app", OLD_SOURCE, OLD_SAMPLES, "ab" * 20, "old.data"), db=db)
    program = record_program(work, request.param, NEW_SOURCE, NEW_SAMPLES, "cd" * 20, "new.data")
    index = build_test_index(program, db=db)
    index.old, index.new, index.program = work / "old.data", work / "new.data", program
    return index


def compare(builds, *options):
    return run_cidx("profile", builds.new, "--baseline", builds.old, *options, "--db", builds.db)


@pytest.mark.parametrize("by", ["line", "instruction", "loop"])
def test_groups_match_by_position_within_their_function(builds, by):
    changes = builds.compare_profiles(builds.new, builds.old, by=by)
    assert [(change.group.samples, change.baseline_samples) for change in changes] == EXPECTED_PAIRS
    assert [change.group.function for change in changes] == ["scale", "scale", "added", "removed", "main"]
    assert [change.change for change in changes] == pytest.approx([-0.5, 0.4, 0.2, -0.1, 0])


def test_json_has_the_new_position_and_the_baseline_keys(builds):
    first = compare(builds, "--format", "json").records[0]
    assert first["line"] == find_marker_line(builds.program.parent / "a.c", "FIRST")
    assert (first["share"], first["baseline_samples"], first["baseline_share"]) == (0.1, 60, 0.6)
    assert "unresolved" not in first


def test_text_and_csv_show_the_change_of_each_function(builds):
    text = compare(builds, "--by", "function", "--top", "2").stdout
    assert re.search(r"\+20\.0% +20\.0% +40 +0 +added", text) and "and 2 more rows" in text
    rows = csv.DictReader(io.StringIO(compare(builds, "--by", "function", "--format", "csv").stdout))
    assert {row["function"]: (row["samples"], row["baseline_samples"]) for row in rows} == {
        "scale": ("140", "80"),
        "added": ("40", "0"),
        "removed": ("0", "10"),
        "main": ("20", "10"),
    }


def test_flame_graph_has_the_frames_of_both_profiles(builds):
    frames = builds.flame_graph(builds.new, baseline=builds.old)
    assert [(frame.function, frame.samples, frame.baseline_samples) for frame in frames] == [
        ("all", 200, 100),
        ("added", 40, 0),
        ("main", 20, 10),
        ("removed", 0, 10),
        ("scale", 140, 80),
    ]


@pytest.mark.parametrize("by", ["line", "function", "instruction", "loop", "stall"])
def test_no_sample_is_lost_or_counted_twice(index, by):
    new, old = (index.read_profile(RECORDED / f"chase-{level}.txt") for level in ("O2", "O0"))
    changes = index.compare_profiles(new, old, by=by)
    assert [
        sum(change.group.samples for change in changes),
        sum(change.baseline_samples for change in changes),
    ] == [
        sum(parse_report((RECORDED / f"chase-{level}.report").read_text()).values()) for level in ("O2", "O0")
    ]
    assert not any(
        change.change or change.inclusive_change for change in index.compare_profiles(old, old, by=by)
    )


@pytest.mark.parametrize("options", [{"by": "line"}, {"by": "function", "inlined": True}])
def test_inlined_function_matches_its_out_of_line_copy(index, options):
    changes = index.compare_profiles(RECORDED / "chase-O2.txt", RECORDED / "chase-O0.txt", **options)
    hottest = max(changes, key=lambda change: change.group.samples)
    assert hottest.group.function == "Node::next() const" and hottest.baseline_share > 0.5


def test_different_stall_reasons_do_not_match(index):
    profile = index.read_profile(RECORDED / "chase-O2.txt")

    def set_stall_reason(reason):
        sites = [site._replace(stall_reason=reason) for site in profile.events[0].sites]
        return profile._replace(events=(profile.events[0]._replace(sites=sites),))

    changes = index.compare_profiles(set_stall_reason("barrier"), set_stall_reason("long_sb"), by="stall")
    assert {change.group.stall_reason: change.change for change in changes} == {"barrier": 1, "long_sb": -1}


def test_clone_matches_its_original(work):
    original = work.run_gcc("-Wl,--build-id=none", work.write("a.c", SOURCE), out="old")
    clone = work.run_objcopy(original, "--redefine-sym", "scale=scale.isra.0", out="new")
    samples = work.write("samples.txt", f"{get_symbol_address(original, 'scale'):#x} 3")
    with cidx.open(build_test_index(original, clone).db) as opened:
        profiles = [opened.read_profile(samples, object=name) for name in ("new", "old")]
        [change] = opened.compare_profiles(*profiles, by="function")
    assert (change.group.function, change.baseline_samples) == ("scale.isra.0", 3)


def test_saved_baseline_ignores_the_options_of_the_file(builds):
    builds.save_profile(builds.old, "before")
    command = ["profile", builds.new, "--baseline", "before", "--pc", "return", "--format", "json"]
    assert sum(record["baseline_samples"] for record in run_cidx(*command, "--db", builds.db).records) == 100


def test_baseline_with_no_resolved_sample_is_an_error(builds, work):
    result = run_cidx("profile", builds.new, "--baseline", work.write("list", "0x999999"), "--db", builds.db)
    assert result.status == 1 and "no sample was resolved" in result.stderr and not result.stdout


def test_baseline_needs_the_same_event_if_it_has_several(builds, work):
    samples = [pack_sample(1, 2, 0x10, event=event) for event in (0, 1)]
    (work / "two.data").write_bytes(pack_perf_data(*samples, events=(TIMER, (0, 3, "cache-misses"))))
    with pytest.raises(cidx.BadRequest, match="no samples of cycles"):
        builds.compare_profiles(builds.new, work / "two.data")
