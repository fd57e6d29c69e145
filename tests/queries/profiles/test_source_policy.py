"""Which of the files that a binary names are read, and which are embedded in a page."""

import hashlib
import os
from pathlib import Path

import pytest

from cidx.core.errors import BadRequest
from tests.support import Workspace, build_test_index, run_cidx

MARKER = "contents of the named file"


@pytest.fixture(autouse=True)
def _isolate_directories(work, monkeypatch):
    """Make the current and home directories siblings of the files that the tests name."""
    for name in ("current", "home"):
        (work / name).mkdir()
    monkeypatch.chdir(work / "current")
    monkeypatch.setenv("HOME", str(work / "home"))


@pytest.fixture(scope="module")
def mappable_index(module_work):
    """An index whose only source is /recorded/a.c, with no checksum."""
    return index_program(module_work, "/recorded/a.c")


def index_program(work, source_path, checksum=None, out="bin/app.o"):
    """Index an object file whose `main` is at line 1 of `source_path`."""
    directory, name = os.path.split(source_path)
    file_operands = f'"{directory}" "{name}"' + (f" md5 0x{checksum}" if checksum else "")
    assembly = f"""
        .file 0 {file_operands}
        .type main, @function
        main: .loc 0 1
        ret
        .size main, 1
    """
    return build_test_index(work.assemble("x86_64", "-dwarf-version=5", work.write("a.s", assembly), out=out))


def get_source(index, **options):
    [function] = index.annotate("main", **options)
    [source] = function.sources
    return source


def get_visibility(index, **options):
    """Return whether MARKER is shown in a terminal, and whether it is embedded in a page."""
    return tuple(
        get_source(index, for_page=for_page, **options).lines[0].text == MARKER for for_page in (False, True)
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("current/a.c", (True, True)),
        ("current/solver.F90", (True, True)),
        ("current/config.h.in", (True, True)),
        ("current/include/c++/12/vector", (True, True)),
        ("current/.venv/include/vector", (True, True)),
        ("current/include/.env", (False, False)),
        ("current/include", (False, False)),
        ("current/.env", (False, False)),
        ("current/server.key", (False, False)),
        ("current-sibling/a.c", (True, False)),
        ("bin/a.c", (True, False)),
        ("home/.ssh/id_test", (False, False)),
        ("home/project/settings.py", (True, False)),
        ("home/include/vector", (True, False)),
        ("home/.cargo/registry/src/crate/lib.rs", (True, True)),
        ("home/.rustup/toolchains/stable/range.rs", (True, True)),
    ],
)
def test_file_without_checksum_is_judged_by_its_path(work, name, expected):
    assert get_visibility(index_program(work, work.write(name, MARKER))) == expected


def test_only_a_matching_checksum_admits_any_file(work):
    source = work.write("elsewhere/template", MARKER)
    index = index_program(work, source, hashlib.md5(source.read_bytes()).hexdigest())
    assert get_visibility(index) == (True, True)
    source.write_text(f"{MARKER}\nchanged\n")
    assert get_visibility(index) == (False, False)


def test_wrong_checksum_does_not_admit_a_source_to_a_page(work):
    assert get_visibility(index_program(work, work.write("elsewhere/a.c", MARKER), "12" * 16)) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("recorded_path", "expected"),
    [
        ("current/key_link.c", (False, False)),
        ("current/source_link.c", (True, False)),
        ("current/directory_link/a.c", (True, False)),
        ("current/include/../../private/key", (False, False)),
        ("current/../private/a.c", (True, False)),
        ("current/directory_link/../private/a.c", (True, False)),
        ("current/loop/../directory_link/a.c", (False, False)),
    ],
)
def test_links_and_parent_components_are_resolved_first(work, recorded_path, expected):
    (work / "current/include").mkdir()
    os.symlink(work.write("private/key", MARKER), "key_link.c")
    os.symlink(work.write("private/a.c", MARKER), "source_link.c")
    os.symlink(work / "private", "directory_link")
    os.symlink("loop", "loop")
    assert get_visibility(index_program(work, f"{work.directory}/{recorded_path}")) == expected


@pytest.mark.parametrize(
    ("repository", "binary", "source", "is_embedded"),
    [
        ("project", "project/build/app.o", "project/src/a.c", True),
        ("project", "downloads/app.o", "project/src/a.c", False),
        ("home", "home/downloads/app.o", "home/private/a.c", False),
    ],
)
def test_work_tree_is_found_from_the_indexed_file(work, repository, binary, source, is_embedded):
    (work / repository / ".git").mkdir(parents=True)
    index = index_program(work, work.write(source, MARKER), out=binary)
    assert get_visibility(index) == (True, is_embedded)


def test_system_header_is_embedded(work):
    header = Path("/usr/include/stdio.h")
    source = get_source(index_program(work, header), for_page=True)
    assert source.lines[0].text == header.read_text().splitlines()[0].expandtabs()


def test_source_map_trusts_its_destination_but_not_links_out_of_it(work, mappable_index):
    source = work.write("checkout/a.c", MARKER)
    source_map = {"/recorded": str(source.parent)}
    assert get_visibility(mappable_index, source_map=source_map) == (True, True)
    source.unlink()
    source.symlink_to(work.write("private/a.c", MARKER))
    assert get_visibility(mappable_index, source_map=source_map) == (True, False)


def test_source_root_is_searched_for_relative_paths_and_trusts_only_sources(work):
    root = work.write("checkout/src/a.c", MARKER).parent.parent
    work.write("checkout/key", MARKER)
    work.write("private/a.c", MARKER)
    for path, expected in [
        ("./src/a.c", (True, True)),
        ("./key", (False, False)),
        ("../private/a.c", (True, False)),
    ]:
        index = index_program(Workspace(work / "build"), path)
        assert get_visibility(index, source_root=[work / "home", root] if "src" in path else root) == expected


def test_source_root_must_be_a_directory(work, mappable_index):
    with pytest.raises(BadRequest, match="missing: not a directory"):
        mappable_index.annotate("main", source_root=work / "missing")


@pytest.mark.parametrize("make_file", [os.mkfifo, os.mkdir, lambda path: os.symlink(os.devnull, path)])
def test_special_file_is_not_opened_to_verify_a_checksum(work, make_file):
    make_file(work / "current/a.c")
    assert "not a regular file" in get_source(index_program(work, work / "current/a.c", "12" * 16)).warning


def test_page_embeds_an_outside_source_only_with_source_root(work):
    index = index_program(work, work.write("elsewhere/a.c", MARKER))
    command = ["annotate", "main", "--html", "page.html", "--db", index.db]
    assert "--source-root" in run_cidx(*command).stderr
    assert MARKER not in Path("page.html").read_text()
    assert run_cidx(*command, "--source-root", work / "elsewhere").status == 0
    assert MARKER in Path("page.html").read_text()
