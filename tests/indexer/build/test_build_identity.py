"""Which files are one object, and what a second build does."""

import hashlib
import itertools
import os
import shutil
import sqlite3

import pytest

import cidx
from cidx.indexer.build import builder
from tests.support import build_test_index, find_elf_section, get_symbol_address, query_database, run_cidx
from tests.support.libraries import build_scale_library, dump_code_rows, split_debug_info


def list_statuses(index):
    return [outcome.status for outcome in index.report.outcomes]


HASHES = """
SELECT o.sha256, v.debug_sha256, p.sha256 FROM objects o JOIN _provenance v ON v.object_id = o.id
JOIN object_paths p ON p.object_id = o.id ORDER BY p.id
"""


def compute_sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("padding", [0, 300_000], ids=["whole", "split"])
def test_file_has_its_hash_everywhere(work, padding, jobs):
    path = build_scale_library(
        work, "libv.so", 3, "-Wl,--build-id", work.write("pad.s", f".text\n.skip {padding}, 0x90\n")
    )
    assert build_test_index(path, jobs=jobs).sql(HASHES) == [(compute_sha256(path),) * 3]


def test_lone_file_is_hashed_even_if_another_build_adds_its_object_first(work, monkeypatch):
    full = build_scale_library(work, "libv.so", 3, "-Wl,--build-id")
    stripped, _ = split_debug_info(work, full)
    monkeypatch.setattr(builder, "ensure_index", lambda db, mode: run_cidx("build", full, "--db", db))
    assert build_test_index(stripped).sql(HASHES) == [
        (compute_sha256(full), compute_sha256(full), compute_sha256(path)) for path in (full, stripped)
    ]


def test_links_and_copies_are_one_object_found_under_every_name(work):
    real = build_scale_library(work, "lib/libv.so.1.0")
    (work / "lib/libv.so").symlink_to("libv.so.1.0")
    shutil.copy(real, work / "lib/copy.so")
    index = build_test_index(*sorted((work / "lib").iterdir()), db=work / "x.db")
    assert index.query_value("SELECT count(*) FROM objects") == 1
    for name in ("libv.so", "libv.so.1.0", "copy.so", work / "lib/libv.so", "*/lib/copy.*"):
        assert index.lookup_address(get_symbol_address(real, "scale"), object=name).symbol == "scale"


def test_other_files_are_skipped_with_one_line_each(work):
    script = work.write("libc.so", "/* GNU ld script */\nGROUP ( libc.so.6 )")
    result = run_cidx(
        "build", build_scale_library(work), script, work.write("notes.so", "hello"), cwd=work.directory
    )
    assert result.status == 0
    assert [line for line in result.stderr.splitlines() if "skipped" in line] == [
        f"cidx: skipped {script}: a linker script",
        f"cidx: skipped {work / 'notes.so'}: not a code object",
    ]


def test_directory_walk_excludes_objects_and_archives_unless_relocatable(work):
    build_scale_library(work, "tree/deep/libv.so")
    work.run_gcc("-c", "scale3.c", out="tree/v.o")
    work.run("ar", "rc", "tree/libv.a", "tree/v.o")
    os.mkfifo(work / "tree/pipe")
    (work / "tree/loop").symlink_to(work / "tree")
    assert build_test_index(work / "tree").query_column("SELECT name FROM objects") == ["libv.so"]
    index = build_test_index(work / "tree", relocatable=True)
    assert sorted(index.query_column("SELECT name FROM objects")) == ["libv.a", "libv.so", "v.o", "v.o"]


def test_second_build_leaves_what_is_unchanged(work):
    path = build_scale_library(work)
    first = build_test_index(path)
    before = first.sql("SELECT id, indexed_at FROM objects") + first.sql("SELECT id FROM functions")
    os.utime(path)
    for _ in range(2):
        assert list_statuses(build_test_index(path, db=first.db)) == ["unchanged"]
    assert first.sql("SELECT id, indexed_at FROM objects") + first.sql("SELECT id FROM functions") == before


def test_change_that_keeps_size_and_mtime_is_seen(work):
    path, other = build_scale_library(work, factor=1000), build_scale_library(work, "other.so", 2000)
    index, status = build_test_index(path), path.stat()
    assert other.stat().st_size == status.st_size
    path.write_bytes(other.read_bytes())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    result = run_cidx("where", "scale", "--db", index.db)
    assert result.status == 0 and "has changed" in result.stderr
    assert "replaced" in run_cidx("build", path, "--db", index.db).stderr
    assert index.query_column("SELECT name FROM files") == ["scale2000.c"]
    assert index.query_column("SELECT id FROM objects") == [2]
    assert run_cidx("where", "scale", "--db", index.db).stderr == ""


def test_patched_copy_with_the_same_build_id_is_another_object(work):
    path = build_scale_library(work)
    text = find_elf_section(path, ".text")
    code = bytearray(path.read_bytes())
    code[text.file_offset + get_symbol_address(path, "scale") - text.address] = 0xC3
    (work / "patched.so").write_bytes(code)
    index = build_test_index(path, work / "patched.so")
    assert [hit.instruction.text for hit in index.where("scale")] == ["push rbp", "ret"]


def test_replaced_object_stays_while_another_path_names_it(work):
    path = build_scale_library(work)
    copy = shutil.copy(path, work / "copy.so")
    index = build_test_index(path, copy)
    build_test_index(build_scale_library(work, factor=5), db=index.db)
    assert index.sql("SELECT name, state FROM objects") == [("copy.so", "current"), ("libv.so", "current")]


def test_link_indexed_earlier_follows_its_file(work):
    path = build_scale_library(work)
    (work / "link.so").symlink_to(path)
    index = build_test_index(work / "link.so")
    build_test_index(build_scale_library(work, factor=5), db=index.db)
    assert index.query_value("SELECT count(*) FROM objects") == 1
    assert index.where("scale", object="link.so")[0].frames[0].file.endswith("scale5.c")


def test_object_outlives_its_file(work):
    path = build_scale_library(work, "lib/libv.so")
    index = build_test_index(work / "lib")
    path.unlink()
    build_scale_library(work, "lib/other.so", 5)
    build_test_index(work / "lib", db=index.db)
    assert index.query_column("SELECT name FROM objects ORDER BY id") == ["libv.so", "other.so"]


def test_label_pins_a_release(work):
    index = build_test_index(build_scale_library(work), label="v1")
    build_test_index(build_scale_library(work, factor=5), db=index.db)
    assert index.query_column("SELECT state FROM objects") == ["superseded", "current"]

    def get_source_names(**options):
        return [os.path.basename(hit.frames[0].file) for hit in index.where("scale", **options)]

    assert get_source_names() == get_source_names(object="libv.so") == ["scale5.c"]
    assert (
        get_source_names(label="v1")
        == get_source_names(label="v1", object="libv.so")
        == get_source_names(object="id:1")
        == ["scale3.c"]
    )


def test_label_cannot_be_moved_to_another_build(work):
    index = build_test_index(build_scale_library(work), label="v1")
    [outcome] = cidx.build(build_scale_library(work, factor=5), index.db, label="v1", jobs=1).failed
    assert "v1" in outcome.message
    assert index.sql("SELECT id, state FROM objects") == [(1, "current")]


def test_label_can_be_added_to_an_unchanged_object(work):
    index = build_test_index(build_scale_library(work))
    for label in ("v1", "stable"):
        build_test_index(work / "libv.so", db=index.db, label=label)
    assert sorted(index.objects()[0].labels) == ["stable", "v1"]


def test_pinned_build_that_returns_is_current_again(work):
    index = build_test_index(build_scale_library(work), label="v1")
    for factor in (5, 3):
        build_test_index(build_scale_library(work, factor=factor), db=index.db)
    assert index.sql("SELECT id, state FROM objects") == [(1, "current")]


@pytest.mark.parametrize("order", [*itertools.permutations("sdf"), "sd", "ds"], ids="".join)
def test_files_of_one_build_end_as_one_complete_object_in_any_order(work, order):
    source = work.write(
        "table.c",
        """
        #include <stdio.h>
        static int __attribute__((noinline)) pick(int x, int y) {
          switch (x) { case 0: return y; case 1: return y * 7; case 2: return y ^ 9; case 3: puts("x"); return 1;
                       case 4: return y << 3; case 5: return y / 5; default: return 0; }
        }
        int total(int n) { int s = 0; while (n--) s += pick(n, s); return s; }
        """,
    )
    full = work.run_gcc("-g", "-O2", "-shared", "-fPIC", "-fno-plt", source, out="libv.so")
    expected = dump_code_rows(build_test_index(full).db)
    stripped, debug = split_debug_info(work, full)
    for letter in order:
        path = {"s": stripped, "d": debug, "f": full}[letter]
        index = build_test_index(path, db=work / "x.db")
        path.unlink()
    assert index.sql("SELECT id, has_code, has_lines FROM objects") == [(1, 1, 1)]
    assert dump_code_rows(index.db) == expected
    assert not [finding for finding in index.check() if finding.kind == "damaged"]


def test_stripping_in_place_loses_nothing(work):
    path = build_scale_library(work)
    index = build_test_index(path)
    expected = dump_code_rows(index.db)
    work.run("strip", path)
    assert list_statuses(build_test_index(path, db=index.db)) == ["unchanged"]
    assert dump_code_rows(index.db) == expected


def test_debug_file_that_appears_later_is_indexed(work):
    full = build_scale_library(work, "full.so", 3, "-Wl,--build-id=0xabcdef01")
    stripped, debug = split_debug_info(work, full)
    (work / "debug/.build-id/ab").mkdir(parents=True)
    first = run_cidx("build", stripped, "--debug-dir", "debug", cwd=work.directory)
    assert "no debug information" in first.stderr and "libv.so" in first.stderr
    debug.rename(work / "debug/.build-id/ab/cdef01.debug")
    assert (
        "added debug information"
        in run_cidx("build", stripped, "--debug-dir", "debug", cwd=work.directory).stderr
    )
    assert query_database(work / "cidx.db", "SELECT id, has_lines FROM objects") == [(1, 1)]


def test_split_unit_that_appears_later_is_indexed(work):
    path = build_scale_library(work, "libv.so", 3, "-gsplit-dwarf")
    [dwo] = work.directory.glob("*.dwo")
    moved_dwo = dwo.rename(work / "away")
    index = build_test_index(path)
    assert index.query_column("SELECT kind FROM problems") == ["missing"]
    moved_dwo.rename(dwo)
    assert list_statuses(build_test_index(path, db=index.db)) == ["enriched"]
    assert (index.query_column("SELECT name FROM scopes"), index.sql("SELECT * FROM problems")) == (
        ["scale"],
        [],
    )


def test_bad_file_does_not_stop_the_others(work):
    good = build_scale_library(work)
    (work / "cut.so").write_bytes(good.read_bytes()[:2000])
    result = run_cidx("build", "cut.so", "absent.so", good, cwd=work.directory)
    assert result.status == 1 and "Traceback" not in result.stderr
    assert "cut.so: truncated" in result.stderr and "absent.so: No such file" in result.stderr
    assert query_database(work / "cidx.db", "SELECT name FROM objects") == [("libv.so",)]


def test_file_name_that_is_not_utf8_is_indexed(work):
    path = os.fsdecode(os.fsencode(work.directory) + b"/caf\xe9.so")
    build_scale_library(work).rename(path)
    assert build_test_index(path).where("scale", object=path)[0].object.endswith("caf\\xe9.so")


def test_workers_give_the_rows_that_one_process_gives(work):
    body = "\n".join(f"int f{n}(int x) {{ while (x > {n}) x = g(x) + {n}; return x; }}" for n in range(7000))
    path = work.run_gcc(
        "-g",
        "-gz",
        "-shared",
        "-fPIC",
        work.write("big.c", f"int g(int);\n{body}"),
        build_scale_library(work),
        out="big.so",
    )
    assert find_elf_section(path, ".text").size > 256 << 10  # large enough to be split among workers
    assert dump_code_rows(build_test_index(path, jobs=3).db) == dump_code_rows(
        build_test_index(path, jobs=1).db
    )


def test_remove_takes_every_row_and_ids_are_not_reused(work):
    path = build_scale_library(work)
    index = build_test_index(path)
    assert [removed.id for removed in index.remove("libv.so")] == [1]
    tables = index.query_column(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%object_id%'"
    )
    assert len(tables) > 20 and not any(index.sql(f"SELECT * FROM {table}") for table in tables)
    assert build_test_index(path, db=index.db).query_column("SELECT id FROM objects") == [2]


def test_remove_refuses_a_name_that_several_share(work):
    index = build_test_index(
        build_scale_library(work, "a/libv.so"), build_scale_library(work, "b/libv.so", 5)
    )
    result = run_cidx("remove", "libv.so", "--db", index.db)
    assert result.status == 2 and "a/libv.so" in result.stderr and "b/libv.so" in result.stderr
    assert index.query_value("SELECT count(*) FROM objects") == 2


def create_foreign_database(path):
    with sqlite3.connect(path) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE objects (id)")
    connection.close()


def create_newer_index(path):
    build_test_index(path.parent / "libv.so", db=path)
    query_database(path, "PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("create_file", "expected_message"),
    [
        (lambda path: path.write_text("notes\n" * 50), "not a cidx index"),
        (create_foreign_database, "not a cidx index"),
        (create_newer_index, "newer cidx"),
    ],
)
@pytest.mark.parametrize(
    "command", [["build", "libv.so"], ["where", "1"], ["remove", "libv.so"]], ids=lambda command: command[0]
)
def test_unusable_index_file_is_rejected_unmodified(work, create_file, expected_message, command):
    build_scale_library(work)
    create_file(work / "x.db")
    before = {path: path.read_bytes() for path in work.directory.iterdir()}
    result = run_cidx(*command, "--db", "x.db", cwd=work.directory)
    assert result.status == 2 and "x.db" in result.stderr and expected_message in result.stderr
    assert {path: path.read_bytes() for path in work.directory.iterdir()} == before


def test_lookup_with_no_index_says_how_to_make_one_and_makes_no_file(work):
    result = run_cidx("where", "1", cwd=work.directory)
    assert result.status == 2 and "cidx build" in result.stderr
    assert not list(work.directory.iterdir())


def test_closed_index_is_one_file_and_keeps_what_users_added(work):
    index = build_test_index(build_scale_library(work))
    query_database(index.db, "CREATE TABLE mine AS SELECT 7 AS seven")
    build_test_index(build_scale_library(work, factor=5), db=index.db)
    assert sorted(path.name for path in index.db.parent.iterdir()) == ["cidx.db", "cidx.db.history"]
    assert (index.query_value("PRAGMA journal_mode"), index.query_value("SELECT seven FROM mine")) == (
        "delete",
        7,
    )
