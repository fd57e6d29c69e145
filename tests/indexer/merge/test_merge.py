"""A merge gives what one build of all the files would have."""

import itertools
import shutil
from types import SimpleNamespace

import pytest

from cidx.indexer.build.api import build_raw
from cidx.indexer.merge.api import merge
from cidx.indexer.model.objects import Problem
from cidx.indexer.pipeline import enrichment
from tests.support import (
    SOURCES,
    BuiltIndex,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    query_database,
    run_cidx,
    summarize_frames,
)
from tests.support.contents import assert_same_rows, dump_tables
from tests.support.libraries import execute_script

# These record which files were indexed, and in what order.
FILE_DEPENDENT_NAMES = ("object_paths", "debug_sha256", "debug_link")


@pytest.fixture(scope="module")
def files(module_work):
    work = module_work
    work.run_gxx(
        "-O2", "-g", "-shared", "-fPIC", SOURCES / "ledger.cc", SOURCES / "ledger_report.cc", out="full.so"
    )
    work.run_objcopy(work / "full.so", "--strip-all", out="stripped.so")
    work.run_objcopy(work / "full.so", "--strip-debug", out="symbols.so")
    work.run_objcopy(work / "full.so", "--only-keep-debug", out="only.debug")
    work.run_gcc("-O2", "-g", SOURCES / "inlined.c", out="program")
    work.run_gcc("-O1", "-g", "-c", SOURCES / "inlined.c", out="one.o")
    work.run_gcc("-O0", "-g", "-c", SOURCES / "inlined.c", out="two.o")
    work.run("ar", "rc", "both.a", "one.o", "two.o")
    return work


def index_version(work, number, **options):
    """Build version `number` of libv.so, always at the same path, and return the path of its index."""
    source = work.write("v.c", f"int version_{number}(void) {{ return {number}; }}")
    return build_test_index(work.run_gcc("-g", "-shared", source, out="libv.so"), **options).db


def test_merge_equals_one_build_row_for_row(files, work):
    first = build_test_index(files / "program", files / "both.a").db
    second = build_test_index(files / "both.a", files / "full.so").db
    before = first.read_bytes(), second.read_bytes()
    merged = merge([first, second], work / "all.db")
    assert [result[1:4] for result in merged] == [(4, 0, 0), (1, 0, 3)]
    assert_same_rows(
        work / "all.db", build_test_index(files / "full.so", files / "both.a", files / "program").db
    )
    assert (first.read_bytes(), second.read_bytes()) == before
    assert [path.name for path in work.directory.iterdir()] == ["all.db"]
    assert query_database(work / "all.db", "PRAGMA journal_mode") == [("delete",)]


def test_moved_ids_still_lead_to_frames_and_inlined_copies(files, work):
    merge([build_test_index(files / "full.so").db, build_test_index(files / "program").db], work / "all.db")
    index, probe = BuiltIndex(work / "all.db"), get_symbol_address(files / "program", "probe")
    assert summarize_frames(index.lookup_address(probe, object="program").frames) == [
        ("inner", "inlined.h", find_marker_line(SOURCES / "inlined.h", "PROBE")),
        ("middle", "inlined.c", find_marker_line(SOURCES / "inlined.c", "CALLS_INNER")),
        ("outer", "inlined.c", find_marker_line(SOURCES / "inlined.c", "CALLS_MIDDLE")),
    ]
    assert {(match.name, match.inlined) for match in index.symbol("inner")} == {("inner", True)}


def test_merging_again_changes_nothing(files, work):
    part = build_test_index(files / "program", files / "both.a", label="v1").db
    merge(part, work / "all.db")
    before = dump_tables(work / "all.db")
    assert [result[1:4] for result in merge([part, work / "all.db"], work / "all.db")] == [(0, 0, 4)] * 2
    assert dump_tables(work / "all.db") == before


@pytest.mark.parametrize(
    "names",
    list(itertools.permutations(["full.so", "stripped.so", "symbols.so", "only.debug"], 2)),
    ids="+".join,
)
def test_copies_of_one_build_become_one_object_with_the_best_of_both(files, work, names):
    paths = [shutil.copy(files / name, work / name) for name in names]
    parts = [build_test_index(path).db for path in paths]
    for path in paths:
        build_test_index(path, db=work / "built.db")
        path.unlink()
    assert not [result for result in merge(parts, work / "all.db") if result.failure]
    assert_same_rows(work / "all.db", work / "built.db", without=FILE_DEPENDENT_NAMES)
    index = BuiltIndex(work / "all.db")
    assert sorted(index.query_column("SELECT name FROM object_paths")) == sorted(names)
    assert index.sql("SELECT has_code, has_lines FROM objects") == [
        (1, set(names) != {"stripped.so", "symbols.so"})
    ]


def test_problems_of_decoding_again_are_recorded(files, work, monkeypatch):
    def run_job_with_problem(job, run_job=enrichment.run_job):
        run, problems = run_job(job), (Problem("no_decoder", "one section was not decoded"),)
        return SimpleNamespace(
            batches=run.batches, get_result=lambda: run.get_result()._replace(problems=problems)
        )

    parts = [
        build_test_index(shutil.copy(files / name, work / name)).db for name in ("stripped.so", "only.debug")
    ]
    monkeypatch.setattr(enrichment, "run_job", run_job_with_problem)
    assert [merged.enriched for merged in merge(parts, work / "all.db")] == [0, 1]
    assert query_database(work / "all.db", "SELECT kind, message FROM problems") == [
        ("no_decoder", "one section was not decoded")
    ]
    assert query_database(work / "all.db", "SELECT complete FROM _provenance") == [(0,)]


def test_patched_copy_with_the_same_build_id_stays_separate(files, work):
    data = bytearray((files / "program").read_bytes())
    data[get_symbol_address(files / "program", "probe")] = 0xCC  # code lies at its file offset here
    (work / "patched").write_bytes(data)
    merge([build_test_index(files / "program").db, build_test_index(work / "patched").db], work / "all.db")
    assert query_database(work / "all.db", "SELECT count(*), count(DISTINCT build_id) FROM objects") == [
        (2, 1)
    ]


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (0, 1, 0)])
def test_of_two_builds_at_one_path_both_stay_and_the_later_is_current(work, order):
    parts = [index_version(work, 1), index_version(work, 2)]
    execute_script(parts[0], "UPDATE objects SET indexed_at = '2020-01-01T00:00:00Z'")
    merged = merge([parts[part_index] for part_index in order], work / "all.db")
    assert merged[1].disputed_paths == (str(work / "libv.so"),)
    states = (
        "SELECT s.name, state FROM symbols s JOIN objects o ON o.id = object_id WHERE s.name GLOB 'version_*'"
    )
    assert dict(query_database(work / "all.db", states)) == {
        "version_1": "superseded",
        "version_2": "current",
    }


def test_labels_and_superseded_states_carry_over(work):
    index_version(work, 1, db=work / "a.db", label="old")
    index_version(work, 2, db=work / "a.db", label="new")
    merge([index_version(work, 2), work / "a.db"], work / "all.db")
    names = "SELECT label, is_current, state FROM object_paths JOIN objects o ON o.id = object_id ORDER BY 1"
    assert query_database(work / "all.db", names) == [("new", 1, "current"), ("old", 0, "superseded")]


def test_superseded_object_is_current_again_under_another_path(work):
    index_version(work, 1, db=work / "a.db", label="old")
    kept = shutil.copy(work / "libv.so", work / "kept.so")
    index_version(work, 2, db=work / "a.db")
    merge(build_test_index(kept).db, work / "a.db")
    assert query_database(work / "a.db", "SELECT name, state FROM objects") == [
        ("kept.so", "current"),
        ("libv.so", "current"),
    ]


def test_input_that_fails_midway_leaves_nothing_and_stops_no_other(files, work):
    broken = build_test_index(files / "full.so", files / "both.a").db
    execute_script(broken, "UPDATE objects SET parent_id = 99 WHERE name LIKE '%two.o%'")
    missing_table = build_test_index(files / "full.so").db
    execute_script(missing_table, "DROP TABLE _calls")
    good, text = build_test_index(files / "program").db, work.write("notes.txt", "not a database " * 20)
    result = run_cidx("merge", broken, missing_table, text, work / "absent.db", good, "--db", work / "all.db")
    assert result.status == 1
    expected_messages = ["damaged", "no such table", "not a cidx index", "no index here", "1 object added"]
    for line, expected_message in zip(result.stderr.splitlines(), expected_messages, strict=True):
        assert expected_message in line
    assert_same_rows(work / "all.db", good)


def test_tables_of_users_are_reported_in_inputs_and_kept_in_the_result(files, work):
    part = shutil.copy(build_test_index(files / "program").db, work / "odd ?#% name.db")
    execute_script(part, "CREATE TABLE hot (address); CREATE VIEW hotter AS SELECT * FROM hot")
    target = build_test_index(files / "one.o").db
    execute_script(target, "CREATE TABLE mine AS SELECT 7")
    result = run_cidx("merge", "-", "--db", target, stdin=f"{part}\r\n\r\n")
    assert result.status == 0 and "did not copy your tables and views: hot, hotter" in result.stderr
    assert query_database(target, "SELECT * FROM mine") == [(7,)]


def test_no_index_is_made_from_nothing(work):
    assert merge(work / "absent.db", work / "all.db")[0].failure
    assert not list(work.directory.iterdir())


def test_imported_lines_of_both_survive_the_arrival_of_debug_information(files, work):
    start = get_symbol_address(files / "full.so", "_ZN6ledger9shortfallERKSt6vectorINS_5EntryESaIS1_EEi")
    stripped_index, debug_index = (
        build_test_index(files / "stripped.so"),
        build_test_index(files / "only.debug"),
    )
    stripped_index.import_lines([(start, start + 4, "stripped.dsl", 1)])
    debug_index.import_lines([(start + 2, start + 6, "debug.dsl", 2)])
    assert [
        result[1:4] for result in merge([stripped_index.db, debug_index.db, debug_index.db], work / "all.db")
    ] == [
        (1, 0, 0),
        (0, 1, 0),
        (0, 0, 1),
    ]
    index = BuiltIndex(work / "all.db")
    file_names = [summarize_frames(index.lookup_address(start + offset).frames)[0][1] for offset in (0, 2, 5)]
    assert file_names == ["stripped.dsl", "debug.dsl", "debug.dsl"]
    assert index.lookup_address(start + 6).frames[-1].file.endswith("ledger.cc")
    assert [(span.start, span.end) for span in index.line("stripped.dsl:1")] == [(start, start + 2)]


def test_imported_graph_is_taken_once_and_a_different_one_too(files, work):
    parts = []
    for edges in ("a -> b -> a", "a -> b -> a", "a -> b -> b"):
        parts.append(build_test_index(files / "program"))
        parts[-1].import_cfg(work.write("g.dot", f"digraph g {{ {edges} }}"))
    assert [result.added for result in merge([part.db for part in parts], work / "all.db")] == [2, 0, 1]
    loops = "SELECT blocks FROM loops JOIN objects o ON o.id = object_id WHERE kind = 'graph' ORDER BY o.id"
    assert query_database(work / "all.db", loops) == [(2,), (1,)]


def test_profiles_follow_their_objects_and_stay_separate(files, work):
    probe = get_symbol_address(files / "program", "probe")
    parts = [build_test_index(files / "program"), build_test_index(files / "program")]
    for sample_count, part in enumerate(parts, 1):
        part.save_profile(work.write("pcs.txt", f"{probe:#x}\n" * sample_count + "0x99999999"), "run")
    target = build_test_index(files / "full.so")
    merged = merge([part.db for part in parts * 2], target.db)
    assert [result.renamed_profiles for result in merged] == [(), (("run", "run-2"),)] * 2
    assert target.sql("SELECT profile, object_id, address, samples FROM samples ORDER BY 1, 2") == [
        ("run", None, None, 1),
        ("run", 2, probe, 1),
        ("run-2", None, None, 1),
        ("run-2", 2, probe, 2),
    ]


def test_raw_images_at_different_addresses_stay_separate(work):
    (work / "rom.bin").write_bytes(b"\x90\xc3")
    for name, addresses in (("a.db", [0x1000, 0x2000]), ("b.db", [0x2000, 0x3000])):
        build_raw([(work / "rom.bin", address) for address in addresses], "x86-64", work / name, jobs=1)
    merge([work / "a.db", work / "b.db"], work / "all.db")
    assert query_database(work / "all.db", "SELECT address FROM instructions WHERE mnemonic = 'nop'") == [
        (0x1000,),
        (0x2000,),
        (0x3000,),
    ]
