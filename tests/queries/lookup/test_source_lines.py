"""-C, --source-root and --full-names."""

import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cidx
from cidx.cli.render.abbreviation import abbreviate_name, abbreviate_path
from cidx.queries.lookup.source_files import SourceReader
from tests.support import Workspace, find_marker_line, get_symbol_address, make_cidx_environment, run_cidx

SOURCE = """
    #include <map>
    #include <string>
    static inline __attribute__((always_inline)) int triple(int x) {
      return x * 3; // INNER
    }
    extern "C" int scale(int x) { return triple(x); } // OUTER
    __attribute__((noinline)) int count(std::map<std::string, std::map<int, std::string>> *maps) {
      return maps != nullptr;
    }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A workspace with an indexed library, whose source has since moved from build/app/src to checkout/src."""
    work = Workspace(tmp_path_factory.mktemp("project"))
    source = work.write("build/app/src/scale.cc", SOURCE)
    cidx.build(work.run_gxx("-O1", "-g", "-shared", "-fPIC", source, out="libscale.so"), work / "cidx.db")
    shutil.move(work / "build/app", work / "checkout")
    return work


def run_in_project(project, *arguments, stdin=""):
    return run_cidx(*arguments, stdin=stdin, cwd=project.directory)


def run_on_terminal(project, *arguments):
    controller, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "cidx", *arguments],
        stdout=terminal,
        cwd=project.directory,
        env=make_cidx_environment({"NO_COLOR": "1"}),
        check=True,
    )
    os.close(terminal)
    output = b""
    with suppress(OSError), open(controller, "rb", buffering=0) as stream:  # a closed terminal ends in EIO
        while data := stream.read(4096):
            output += data
    return output.decode()


@pytest.mark.parametrize("command", [["where", "scale"], ["disasm", "scale"], ["symbolize"]])
def test_context_surrounds_the_marked_line(project, command):
    address = get_symbol_address(project / "libscale.so", "scale")
    log = f"    #0 {0x7F0000000000 + address:#x}  ({project / 'libscale.so'}+{address:#x})\n"
    result = run_in_project(project, *command, "-C", "1", "--source-root", "checkout", stdin=log)
    lines = [line.strip() for line in result.stdout.splitlines()]
    marked_index = lines.index(">    4 |   return x * 3; // INNER")
    assert lines[marked_index - 1].startswith("3 | static inline")
    assert lines[marked_index + 1] == "5 | }"
    assert not [line for line in lines if line.startswith("2 |")]


def test_json_has_the_source_of_each_frame_and_instruction(project):
    source = project / "checkout/src/scale.cc"
    lines = source.read_text().splitlines()
    expected = [
        [{"line": number, "text": lines[number - 1]}]
        for number in (find_marker_line(source, "INNER"), find_marker_line(source, "OUTER"))
    ]
    options = ["scale", "--format", "json", "--source-root", "checkout"]
    [location] = run_in_project(project, "where", *options).records
    assert [frame["source"] for frame in location["frames"]] == expected
    assert run_in_project(project, "disasm", *options).records[0]["source"] == expected[0]


def test_missing_source_is_one_notice_and_no_failure(project):
    result = run_in_project(project, "where", "scale", "scale+1", "-C", "2")
    assert (result.status, result.stderr.count("--source-root")) == (0, 1)
    assert "triple" in result.stdout


def test_csv_with_context_is_refused(project):
    result = run_in_project(project, "where", "scale", "-C", "2", "--format", "csv")
    assert (result.status, result.stdout) == (2, "")


def test_context_ends_with_the_file_and_a_line_past_its_end_has_none(project):
    notices = []
    with cidx.open(project / "cidx.db", notify=notices.append) as index:
        [location] = index.where("scale")
        viewer = index.source_viewer(context=1000, source_root=project / "checkout")
        assert [line.line for line in viewer.read_frames(location)[0].source] == list(range(1, 10))
        assert viewer.read_lines(location.object_id, location.frames[0].file, 10) == ()
        assert notices[-1].endswith("has no line 10")
        with pytest.raises(cidx.BadRequest, match="-1"):
            index.source_viewer(context=-1)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_encoding_and_line_endings_do_not_change_the_lines(project, work, encoding, newline):
    text = (project / "checkout/src/scale.cc").read_text()
    work.write("src/scale.cc", "").write_text(text, encoding, newline=newline)
    with cidx.open(project / "cidx.db") as index:
        viewer = index.source_viewer(context=1000, source_root=work.directory)
        [frame, _] = viewer.read_frames(index.where("scale")[0])
    assert [line.text for line in frame.source] == text.splitlines()


def test_file_that_is_not_a_source_is_not_shown_and_controls_are_escaped(work):
    work.write("private_key", "secret")
    work.write("colored.c", "\x1b[31mred")
    source = work.write(
        "a.c", '#line 1 "private_key"\nvoid first(void) {}\n#line 1 "colored.c"\nvoid second(void) {}'
    )
    cidx.build(work.run_gcc("-g", "-shared", source), work / "cidx.db")
    result = run_cidx("where", "first", "second", "-C", "0", cwd=work.directory)
    assert "secret" not in result.stdout
    assert "private_key is not shown" in result.stderr
    assert r"1 | \x1b[31mred" in result.stdout


@pytest.mark.parametrize(
    ("recorded_path", "expected"),
    [
        ("/missing/app/src/util.c", "second/app/src/util.c"),
        ("/missing/other/src/util.c", "first/src/util.c"),
        ("/missing/util.c", "first/util.c"),
        ("./obj/../src/util.c", "first/src/util.c"),
        (r"C:\work\app\src\util.c", "second/app/src/util.c"),
        ("{work}/old/src/util.c", "first/src/util.c"),
        ("{work}/old/util.c", "old/util.c"),
        ("/usr/include/stdio.h", "/usr/include/stdio.h"),
        ("/missing/none.c", "/missing/none.c"),
    ],
)
def test_source_root_matches_the_longest_tail(work, recorded_path, expected):
    for name in ("first", "first/src", "second/app/src", "old", "old/src"):
        work.write(f"{name}/util.c", "")
    work.write("first/include/stdio.h", "")
    reader = SourceReader(source_root=[work / "first", work / "second"])
    assert reader.locate_file(recorded_path.format(work=work.directory)) == str(work / expected)


def test_match_of_the_name_alone_is_reported(project):
    for root, is_reported in (("checkout/src", True), ("checkout", False)):
        result = run_in_project(project, "where", "scale", "--source-root", root)
        assert "// INNER" in result.stdout
        assert ("only their names match" in result.stderr) == is_reported


@pytest.mark.parametrize("command", ["where", "disasm"])
def test_only_a_terminal_has_short_names(project, command):
    full_text = run_in_project(project, command, "count").stdout
    assert "std::char_traits<char>" in full_text
    short_text = run_on_terminal(project, command, "count")
    assert "count(std::map<...>*) in libscale.so" in short_text
    assert str(project.directory) not in short_text
    assert run_on_terminal(project, command, "count", "--full-names").replace("\r\n", "\n") == full_text
    assert "std::char_traits<char>" in run_on_terminal(project, command, "count", "--format", "json")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("std::vector<int>::size() const", "std::vector<int>::size() const"),
        ("std::vector<pair<@>, int>::size() const", "std::vector<pair<...>, int>::size() const"),
        ("map<@>::find<T>(int)+0x10", "map<...>::find<T>(int)+0x10"),
        ("box<@>::operator<(box<@> const&)", "box<...>::operator<(box<...> const&)"),
        ("ostream& operator<<<@>(ostream&)", "ostream& operator<<<...>(ostream&)"),
        ("bool operator<<pair@>(int)", "bool operator<<...>(int)"),
        ("ptr<@>::operator->() const", "ptr<...>::operator->() const"),
        ("enable_if<(@ > 3)>::type f<int>()", "enable_if<...>::type f<int>()"),
        ("(anonymous namespace)::run(@)", "(anonymous namespace)::run(...)"),
        ("<alloc::Vec<@> as core::Drop>::drop", "<alloc::Vec<...> as core::Drop>::drop"),
        ("core::ptr::drop::<fn() -> @>", "core::ptr::drop::<...>"),
        ("unbalanced<@", "unbalanced<@"),
    ],
)
def test_long_names_lose_their_arguments(name, expected):
    long_type = "T" * 90
    assert abbreviate_name(name.replace("@", long_type)) == expected.replace("@", long_type)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(["<", ">", "(", ")", "::", " ", "operator", "name" * 8, "->"]), max_size=40))
def test_abbreviation_only_replaces_parts_of_a_name(tokens):
    name = "".join(tokens)
    abbreviation, offset = abbreviate_name(name), 0
    assert len(abbreviation) <= len(name)
    for part in abbreviation.split("..."):
        offset = name.index(part, offset) + len(part)


def test_long_paths_keep_their_tail():
    header = "/usr/lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_vector.h"
    assert abbreviate_path(header) == "/usr/include/c++/12/bits/stl_vector.h"
    assert abbreviate_path(f"/{'build' * 10}/src/main.c") == ".../src/main.c"
    assert abbreviate_path(f"{'name' * 20}.c") == f"{'name' * 20}.c"
