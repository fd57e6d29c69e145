"""Finding the PDB of a PE file, and pairing the two in any order."""

import shutil

import pytest

import cidx
from tests.support import build_test_index
from tests.support.windows import build_program, read_procedures, read_store_key

QUERIES = (
    "SELECT start_address, end_address, line FROM line_ranges ORDER BY 1",
    "SELECT name, address, size FROM functions ORDER BY 2",
    "SELECT name, address, kind FROM symbols ORDER BY 2, 1",
    "SELECT source_address, target_address, kind FROM edges ORDER BY 1, 2",
    "SELECT address, external FROM _calls ORDER BY 1",
    "SELECT address, ranges FROM _scopes ORDER BY 1, 2",
    "SELECT first_line, first_address FROM line_index ORDER BY 1, 2",
    "SELECT has_code, has_lines FROM objects",
)


@pytest.fixture(scope="module")
def files(module_work):
    return build_program(module_work, r"/pdbaltpath:C:\build\App.pdb")


@pytest.fixture(scope="module")
def files_at_other_base(module_work):
    """A program whose PDB does not give its base, as when the linker truncates the command that it records."""
    files = build_program(module_work, "/base:0x7200000000", "/pdbaltpath:app.pdb", directory="other")
    files.pdb.write_bytes(files.pdb.read_bytes().replace(b"/base:", b"/____:"))
    return files


def copy_file(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, destination)


def summarize_index(index):
    return [index.sql(query) for query in QUERIES]


@pytest.mark.parametrize(
    "pdb_path",
    [
        "bin/App.pdb",
        "bin/app.pdb",
        "bin/renamed.pdb",
        "debug/App.pdb",
        "debug/any.PDB",
        "debug/App.pdb/{key}/App.pdb",
    ],
)
def test_pdb_is_found(files, work, pdb_path):
    app = copy_file(files.app, work / "bin/renamed.exe")
    (work / "debug").mkdir()
    pdb = copy_file(files.pdb, work / pdb_path.format(key=read_store_key(files.pdb)))
    index = build_test_index(app, debug_dirs=[work / "debug"])
    assert index.sql("SELECT has_lines, debug_path FROM objects") == [(1, str(pdb))]


def test_pdb_is_found_at_its_recorded_path(work):
    files = build_program(work)
    assert build_test_index(copy_file(files.app, work / "elsewhere/app.exe")).query_value(
        "SELECT debug_path FROM objects"
    ) == str(files.pdb)


def test_pdb_that_appears_later_is_found(files, work):
    app = copy_file(files.app, work / "renamed.exe")
    index = build_test_index(app)
    assert not index.query_value("SELECT has_lines FROM objects")
    copy_file(files.pdb, work / "App.pdb")
    assert build_test_index(app, db=index.db).query_value("SELECT has_lines FROM objects")


def test_pdb_with_another_guid_or_age_is_refused(files, files_at_other_base, work):
    data = files.app.read_bytes()
    age_offset = data.index(b"RSDS") + 20
    for contents, pdb in [
        (data, files_at_other_base.pdb),
        (data[:age_offset] + b"\x02" + data[age_offset + 1 :], files.pdb),
    ]:
        (work / "app.exe").write_bytes(contents)
        index = build_test_index(work / "app.exe", copy_file(pdb, work / "App.pdb"))
        assert sorted(index.sql("SELECT has_code, has_lines FROM objects")) == [(0, 1), (1, 0)]
        assert "its GUID and age are" in index.query_value("SELECT message FROM problems")


@pytest.mark.parametrize("link_flags", [[], ["/base:0x7200000000"]])
def test_pdb_alone_has_the_addresses_of_its_program(work, link_flags):
    files = build_program(work, *link_flags)
    for path, kind, name in [(files.app, "executable", "dispatch"), (files.library, "shared", "scale")]:
        index = build_test_index(path.with_suffix(".pdb"))
        assert index.sql("SELECT kind, has_code, has_lines FROM objects") == [(kind, 0, 1)]
        location = index.lookup_address(read_procedures(path)[name].start)
        assert location.frames[-1].function == name and location.frames[-1].line


@pytest.mark.parametrize("fixture", ["files", "files_at_other_base"])
@pytest.mark.parametrize("is_pdb_first", [False, True])
def test_order_of_builds_and_merges_does_not_matter(request, work, fixture, is_pdb_first):
    files = request.getfixturevalue(fixture)
    expected = summarize_index(build_test_index(files.app))
    paths = [copy_file(files.app, work / "a/app.exe"), copy_file(files.pdb, work / "b/app.pdb")]
    first, second = reversed(paths) if is_pdb_first else paths
    assert summarize_index(build_test_index(first, second)) == expected

    index, other = build_test_index(first), build_test_index(second)
    cidx.merge([index.db, other.db], work / "merged.db")
    first.unlink()
    assert summarize_index(build_test_index(second, db=index.db)) == expected
    index.db = work / "merged.db"
    assert summarize_index(index) == expected
    assert {finding.kind for finding in index.check()} <= {"gone"}
