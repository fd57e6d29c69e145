"""Pairing Mach-O files and universal binaries with their dSYMs."""

import shutil
import time
from types import SimpleNamespace

import pytest

import cidx
from tests.indexer.formats.macho.macho_tools import (
    ARCHITECTURES,
    build_dispatch,
    get_dwarf_file,
    make_dsym,
    make_universal,
    read_symbol_addresses,
    strip_macho,
)
from tests.support import BuiltIndex, build_test_index, run_cidx
from tests.support.contents import assert_same_rows

HAS_EVERYTHING = """
SELECT o.name FROM objects o WHERE has_code AND has_lines
  AND EXISTS (SELECT 1 FROM functions WHERE object_id = o.id AND name = 'hidden') ORDER BY 1
"""
EXPECTED_NAMES = {"thin": ["app"], "universal": ["app:arm64", "app:x86_64"]}


@pytest.fixture(scope="module")
def builds(module_work):
    """Stripped binaries named app and their dSYMs, by "thin" or "universal", each in a directory of its own."""
    work = module_work
    programs = [build_dispatch(work, name, out=f"{name}/app") for name in ARCHITECTURES]
    stripped = [strip_macho(work, path, out=f"stripped-{path.parent.name}/app") for path in programs]
    dsyms = [make_dsym(work, path, out=f"dsym-{path.parent.name}/app.dSYM") for path in programs]
    # The slices are in the other order than in the binary.
    dwarf_files = map(get_dwarf_file, reversed(dsyms))
    make_universal(work, *dwarf_files, out="dsym-universal/app.dSYM/Contents/Resources/DWARF/app")
    other = build_dispatch(work, "arm64", out="other/app", compile_flags=["-O1"])
    return SimpleNamespace(
        binaries={"thin": stripped[0], "universal": make_universal(work, *stripped, out="universal/app")},
        dsyms={"thin": dsyms[0], "universal": work / "dsym-universal/app.dSYM"},
        other_dsym=make_dsym(work, other, out="dsym-other/app.dSYM"),
        programs=programs,
    )


def copy_to(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, destination)
    return destination


@pytest.mark.parametrize("kind", EXPECTED_NAMES)
@pytest.mark.parametrize(
    ("binary_path", "dsym_path"),
    [
        ("app", "app.dSYM"),
        ("Shop.app/app", "Shop.app.dSYM"),
        ("Shop.app/Contents/MacOS/app", "Shop.app.dSYM"),
        ("Shop.framework/Versions/A/app", "Shop.framework.dSYM"),
    ],
)
def test_dsym_is_found_beside_the_file_or_its_bundle(work, builds, kind, binary_path, dsym_path):
    copy_to(builds.dsyms[kind], work / dsym_path)
    index = build_test_index(copy_to(builds.binaries[kind], work / binary_path))
    assert index.query_column(HAS_EVERYTHING) == EXPECTED_NAMES[kind]


def test_flat_dwarf_file_is_found_beside_the_file(work, builds):
    make_dsym(work, builds.programs[0], "--flat", out="app.dwarf")
    assert build_test_index(copy_to(builds.binaries["thin"], work / "app")).query_column(HAS_EVERYTHING) == [
        "app"
    ]


@pytest.mark.parametrize("kind", EXPECTED_NAMES)
@pytest.mark.parametrize("debug_dir", ["archives", "archives/1.0/dSYMs/Renamed.dSYM", "flat"])
def test_dsym_is_found_by_uuid_in_a_debug_directory(work, builds, kind, debug_dir):
    copy_to(builds.other_dsym, work / "archives/0.9/dSYMs/app.dSYM")
    copy_to(builds.other_dsym, work / "app.dSYM")
    copy_to(builds.dsyms["universal"], work / "archives/1.0/dSYMs/Renamed.dSYM")
    copy_to(get_dwarf_file(builds.dsyms["universal"]), work / "flat/1234")
    index = build_test_index(copy_to(builds.binaries[kind], work / "app"), debug_dirs=[work / debug_dir])
    assert index.query_column(HAS_EVERYTHING) == EXPECTED_NAMES[kind]
    assert not index.sql("SELECT * FROM problems")


def test_dsym_with_another_uuid_is_refused(work, builds):
    dwarf_file = get_dwarf_file(copy_to(builds.other_dsym, work / "app.dSYM"))
    index = build_test_index(
        copy_to(builds.binaries["thin"], work / "app"), work / "app.dSYM", debug_dirs=[work / ""]
    )
    assert index.sql("SELECT has_code, has_lines FROM objects ORDER BY 1") == [(0, 1), (1, 0)]
    assert index.sql("SELECT kind, message FROM problems") == [
        ("missing", f"the dSYM {dwarf_file} was refused: its UUID differs")
    ]


def build_in_steps(work, steps, paths):
    """Index `paths` together, one after the other, or separately and then merged."""
    db = work / "cidx.db"
    if steps == "merged":
        cidx.merge([build_test_index(path, db=work / f"{row}.db").db for row, path in enumerate(paths)], db)
    else:
        for group in [paths] if steps == "together" else [[path] for path in paths]:
            build_test_index(*group, db=db)
    return BuiltIndex(db)


@pytest.mark.parametrize("steps", ["together", "separately", "merged"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("kind", EXPECTED_NAMES)
def test_binary_and_dsym_become_one_object_in_either_order(work, builds, kind, order, steps):
    binary = builds.binaries[kind]
    index = build_in_steps(work, steps, [binary, builds.dsyms[kind]][::order])
    assert index.query_column("SELECT path FROM objects WHERE parent_id IS NULL") == [str(binary)]
    assert index.query_column(HAS_EVERYTHING) == EXPECTED_NAMES[kind]
    assert not index.check()
    expected = build_test_index(binary, db=work / "expected.db", debug_dirs=[builds.dsyms[kind]])
    assert_same_rows(index.db, expected.db, without=["object_paths", "_provenance", "debug_path"])


@pytest.mark.parametrize("steps", ["together", "separately", "merged"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("binary_kind", "dsym_kind"), [("thin", "universal"), ("universal", "thin")])
def test_slice_pairs_with_a_thin_file(work, builds, binary_kind, dsym_kind, order, steps):
    index = build_in_steps(work, steps, [builds.binaries[binary_kind], builds.dsyms[dsym_kind]][::order])
    assert index.query_column(HAS_EVERYTHING) == EXPECTED_NAMES[binary_kind][:1]
    assert not index.check()


def test_dsym_alone_answers_lookups(work, builds):
    index = build_test_index(builds.dsyms["thin"], db=work / "cidx.db")
    assert index.sql("SELECT name, kind, has_code, has_lines FROM objects") == [("app", "executable", 0, 1)]
    address = read_symbol_addresses(builds.programs[0])["hidden"]
    assert index.lookup_address(address).frames[-1].function == "hidden"


@pytest.mark.parametrize("kind", EXPECTED_NAMES)
def test_rebuild_finds_a_dsym_that_has_appeared(work, builds, kind):
    binary = copy_to(builds.binaries[kind], work / "app")
    time.sleep(0.06)  # so that the stat signature is recorded
    db = build_test_index(binary).db
    copy_to(builds.dsyms[kind], work / "app.dSYM")
    index = build_test_index(binary, db=db)
    assert [outcome.status for outcome in index.report.outcomes] == ["enriched"]
    assert index.query_column(HAS_EVERYTHING) == EXPECTED_NAMES[kind]


def test_slice_is_selected_by_its_architecture(work, builds):
    db = build_test_index(builds.binaries["universal"], builds.dsyms["universal"], db=work / "cidx.db").db
    for architecture, program in zip(ARCHITECTURES, builds.programs, strict=True):
        [record] = run_cidx(
            "where", "--db", db, "--format=json", "-o", f"app:{architecture}", "hidden"
        ).records
        assert int(record["address"], 16) == read_symbol_addresses(program)["hidden"]
    assert len(BuiltIndex(db).where("hidden", object="app")) == 2
    offset = read_symbol_addresses(builds.programs[0])["hidden"] - 0x1_0000_0000
    assert BuiltIndex(db).lookup_address(f"app+{offset:#x}", object="app:arm64").symbol == "hidden"
