"""Replaced builds stay in the history until `prune` or `remove` deletes them."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

import cidx
from tests.support import (
    build_test_index,
    get_symbol_address,
    make_cidx_environment,
    query_database,
    run_cidx,
)
from tests.support.libraries import build_scale_library, dump_code_rows, execute_script, split_debug_info


def build_versions(work, *factors, **options):
    """Index one build of libv.so for each factor in turn; they get the ids from 1."""
    for factor in factors:
        index = build_test_index(
            build_scale_library(work, "libv.so", factor, "-Wl,--build-id"), db=work / "cidx.db", **options
        )
    return index


def list_states(index):
    return [(record.id, record.state) for record in index.objects(history=True)]


def list_history_files(work):
    return sorted((work / "cidx.db.history").glob("*"))


def get_source_names(hits):
    return [os.path.basename(hit.frames[0].file) for hit in hits]


def test_replaced_build_answers_as_before_and_stays_out_of_other_results(work):
    index = build_versions(work, 3)
    build_id = index.objects()[0].build_id

    def run_all_lookups(**options):
        lookups = (index.where, index.symbol, index.disasm, index.cfg, index.calls)
        return [lookup("scale", **options) for lookup in lookups], index.line("scale3.c:2", **options)

    expected = run_all_lookups()
    build_versions(work, 5)
    assert run_all_lookups(object="id:1") == run_all_lookups(object=f"build-id:{build_id}") == expected
    assert get_source_names(index.where("scale")) == get_source_names(index.where("scale", object="libv.so"))
    assert get_source_names(index.where("scale")) == ["scale5.c"]
    assert get_source_names(index.where("scale", object=["id:1", "id:2"])) in (
        ["scale3.c", "scale5.c"],
        ["scale5.c", "scale3.c"],
    )
    assert dump_code_rows(index.db) == dump_code_rows(build_test_index(work / "libv.so").db)
    assert [record.id for record in index.objects()] == index.query_column("SELECT id FROM objects") == [2]
    assert list_states(index) == [(1, "replaced"), (2, "current")]
    assert not index.check()


def test_open_index_shows_an_earlier_build_only_when_asked(work):
    with cidx.open(build_versions(work, 3, 5).db) as index:
        assert get_source_names(index.where("scale", object=1)) == ["scale3.c"]
        assert get_source_names(index.where("scale")) == ["scale5.c"]
        assert [record.id for record in index.objects()] == [2]
        build_versions(work, 3)
        assert get_source_names(index.where("scale")) == get_source_names(index.where("scale", object=1))
        assert get_source_names(index.where("scale", object=2)) == ["scale5.c"]


def test_members_move_with_their_archive(work):
    for factor in (3, 5):
        source = work.write(f"scale{factor}.c", f"int scale(int x) {{ return x * {factor}; }}")
        work.run("ar", "rc", "libv.a", work.run_gcc("-g", "-c", source, out="v.o").name)
        index = build_test_index(work / "libv.a", db=work / "cidx.db")
    assert list_states(index) == [(1, "replaced"), (2, "replaced"), (3, "current"), (4, "current")]
    assert get_source_names(index.where("scale", object="id:2")) == ["scale3.c"]
    assert [record.id for record in index.objects(object="v.o", history=True)] == [2, 4]
    with pytest.raises(cidx.BadRequest, match="member"):
        index.remove("id:2")


def test_build_that_returns_keeps_its_id_and_debug_information(work):
    stripped, _ = split_debug_info(work, build_scale_library(work, "libv.so", 3, "-Wl,--build-id"))
    expected = dump_code_rows(build_versions(work, 3).db)
    build_versions(work, 5)
    index = build_test_index(shutil.copy(stripped, work / "libv.so"), db=work / "cidx.db")
    assert list_states(index) == [(1, "current"), (2, "replaced")]
    assert dump_code_rows(index.db) == expected
    assert len(list_history_files(work)) == 1 and not index.check()


def test_debug_information_added_in_the_replacing_build_reaches_the_history(work):
    stripped, debug = split_debug_info(work, build_scale_library(work, "full.so", 3, "-Wl,--build-id"))
    index = build_test_index(stripped, db=work / "cidx.db")
    build_test_index(debug, build_scale_library(work, "s/libv.so", 5), db=index.db)
    build_test_index(build_scale_library(work, "d/v.debug", 7), db=index.db)
    assert list_states(index)[0] == (1, "replaced")
    assert get_source_names(index.where("scale", object=1)) == ["scale3.c"]


def test_build_that_only_adds_does_not_import_sqlalchemy(work):
    index = build_versions(work, 3, 5)
    added = build_scale_library(work, "libw.so", 7, "-Wl,--build-id")
    result = run_cidx("build", added, "--db", index.db, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert list_states(index) == [(1, "replaced"), (2, "current"), (3, "current")]
    assert "cidx.indexer.storage.history.policy" in result.stderr and "sqlalchemy" not in result.stderr


def test_build_killed_while_archiving_loses_nothing(work):
    index = build_versions(work, 3)
    script = (
        "import os, cidx; from cidx.indexer.storage.history import files;"
        "files.delete_object = lambda *arguments: os.kill(os.getpid(), 9); cidx.build('libv.so', jobs=1)"
    )
    build_scale_library(work, "libv.so", 5)
    result = subprocess.run([sys.executable, "-c", script], cwd=work.directory, env=make_cidx_environment())
    assert result.returncode == -signal.SIGKILL and list_history_files(work)
    assert list_states(index) == [(1, "current")]
    build_test_index(work / "libv.so", db=index.db)
    assert get_source_names(index.where("scale", object=1)) == ["scale3.c"]
    assert len(list_history_files(work)) == 1


def test_history_of_a_deleted_index_is_not_read(work):
    build_versions(work, 3, 5).db.unlink()
    index = build_versions(work, 7, 9)
    assert get_source_names(index.where("scale", object=1)) == ["scale7.c"]
    assert [record.id for record in index.prune()] == [1]
    assert list_history_files(work) == []


def test_missing_history_file_is_reported(work):
    index = build_versions(work, 3, 5)
    list_history_files(work)[0].unlink()
    assert [(record.kind, record.object_id) for record in index.check()] == [("gone", 1)]
    result = run_cidx("where", "scale", "-o", "id:1", cwd=work.directory)
    assert result.status == 2 and "cidx.db.history" in result.stderr
    assert index.prune() == [] and not index.check()


def test_prune_keeps_the_newest_and_the_recent(work):
    index = build_versions(work, 3, 5, 7, 9)
    execute_script(index.db, "UPDATE _history SET replaced_at = '2001-01-01T00:00:00Z' WHERE id = 1")
    assert index.prune(keep=3) == index.prune(keep=3, older_than=1) == []
    assert [record.id for record in index.prune(older_than=1)] == [1]
    assert [
        record["id"]
        for record in run_cidx("prune", "--keep", "1", "--format", "json", cwd=work.directory).records
    ] == [2]
    listed = run_cidx("objects", "--history", "libv.so", "--format", "json", cwd=work.directory).records
    assert [(record["id"], record["state"]) for record in listed] == [(3, "replaced"), (4, "current")]
    assert [record.id for record in index.remove("id:3")] == [3]
    assert list_states(index) == [(4, "current")] and list_history_files(work) == []


def test_summary_gives_the_size_of_a_large_history(work):
    build_versions(work, 3, 5)
    assert "history" not in run_cidx("build", ".", cwd=work.directory).stderr
    os.truncate(list_history_files(work)[0], 1_500_000_000)  # sparse
    assert "history (1.5 GB" in run_cidx("build", "libv.so", cwd=work.directory).stderr


@pytest.mark.parametrize("column", ["object_id INTEGER", '"Object_ID" TEXT'])
def test_users_table_pins_the_objects_that_it_refers_to(work, column):
    index = build_versions(work, 3)
    execute_script(index.db, f'CREATE TABLE "my hits" ({column}); INSERT INTO "my hits" VALUES (1), (NULL)')
    build_versions(work, 5, 7)
    assert list_states(index) == [(1, "superseded"), (2, "replaced"), (3, "current")]
    assert index.query_column('SELECT name FROM "my hits" JOIN files USING (object_id)') == ["scale3.c"]
    with pytest.raises(cidx.BadRequest, match="my hits"):
        index.remove("id:1")
    execute_script(index.db, 'UPDATE "my hits" SET object_id = 2')
    assert [record.id for record in index.prune()] == [1]
    assert list_states(index) == [(2, "superseded"), (3, "current")]


def test_saved_profile_pins_an_earlier_build_until_it_is_forgotten(work):
    address = get_symbol_address(build_scale_library(work, "libv.so", 3, "-Wl,--build-id"), "scale")
    index = build_versions(work, 3, 5)
    index.save_profile(index.read_profile(work.write("pcs.txt", f"{address:#x} 4"), object=1), "monday")
    assert list_states(index) == [(1, "superseded"), (2, "current")]
    assert [(os.path.basename(record.file), record.samples) for record in index.profile("monday")] == [
        ("scale3.c", 4)
    ]
    index.forget_profile("monday")
    assert list_states(index) == [(1, "replaced"), (2, "current")]


def test_imports_about_an_earlier_build_restore_it(work):
    address = get_symbol_address(build_scale_library(work, "libv.so", 3, "-Wl,--build-id"), "scale")
    index = build_versions(work, 3, 5, 7)
    index.import_lines([(address, address + 1, "scale.s", 9)], object=1)
    index.import_table("hits", work.write("hits.csv", "object_id,hits\n2,5"))
    assert list_states(index) == [(1, "superseded"), (2, "superseded"), (3, "current")]
    assert get_source_names(index.where(address, object=1)) == ["scale.s"]


def test_merge_takes_the_history_once(work):
    source = build_versions(work, 3, 5)
    for _ in range(2):
        assert [record.failure for record in cidx.merge(source.db, work / "all.db")] == [None]
    with cidx.open(work / "all.db") as merged:
        states = {record.state: record for record in merged.objects(history=True)}
        assert len(merged.objects(history=True)) == 2
        assert states["replaced"].paths == (str(work / "libv.so"),)
        assert get_source_names(merged.where("scale", object=states["replaced"].id)) == ["scale3.c"]


def test_removing_a_label_deletes_only_what_nothing_else_names(work):
    shared, current = build_scale_library(work, "shared.so", 11), build_scale_library(work, "current.so", 13)
    index = build_test_index(build_scale_library(work), shared, current, db=work / "cidx.db", label="v1")
    build_test_index(build_scale_library(work, factor=5), shared, db=index.db, label="v2")
    assert [record.id for record in index.remove(label="v1")] == [1]
    assert {record.name: record.labels for record in index.objects(history=True)} == {
        "libv.so": ("v2",),
        "shared.so": ("v2",),
        "current.so": (),
    }
    assert get_source_names(index.where("scale", object=current)) == ["scale13.c"]


def test_removing_one_path_leaves_the_others(work):
    first = build_scale_library(work, "a/libv.so")
    (work / "link.so").symlink_to(first)
    index = build_test_index(
        first, work / "link.so", shutil.copy(first, work / "copy.so"), db=work / "cidx.db"
    )
    assert index.remove(work / "link.so") == index.remove(work / "a/*.so") == []
    assert [(record.path, record.paths) for record in index.objects()] == [
        (str(work / "copy.so"), (str(work / "copy.so"),))
    ]
    assert [record.id for record in index.remove("copy.so")] == [1]


def test_removing_a_path_leaves_the_release_that_a_label_pins(work):
    index = build_versions(work, 3, label="v1")
    result = run_cidx("remove", "libv.so", cwd=work.directory)
    assert result.status == 0 and "label v1" in result.stderr
    assert query_database(index.db, "SELECT state FROM objects") == [("superseded",)]
    assert get_source_names(index.where("scale", label="v1")) == ["scale3.c"]


@pytest.mark.parametrize("method", ["check", "prune", "objects"])
def test_closed_index_refuses_every_method(work, method):
    index = cidx.open(build_versions(work, 3).db)
    index.close()
    for call in (getattr(index, method), lambda: index.sql("SELECT 1")):
        with pytest.raises(cidx.BadRequest, match="closed"):
            call()
