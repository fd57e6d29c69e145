"""Output options never destroy an index, an input or earlier output."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cidx
from cidx.cli.output_files import write_output_file
from cidx.core.errors import BadRequest
from tests.support import Workspace, build_test_index, get_symbol_address, make_cidx_environment, run_cidx


@pytest.fixture(scope="module")
def project(module_work):
    """A directory with two indexes, their inputs, and links to them."""
    work = module_work
    program = work.run_gcc("-g", work.write("a.c", "int main(void) { return 0; }"), out="app")
    build_test_index(program, db=work / "cidx.db")
    (work / "image.bin").write_bytes(b"\xc3")
    cidx.build_raw([(work / "image.bin", 0x900000)], "x86-64", jobs=1, db=work / "cidx.db")
    shutil.copy(work / "cidx.db", work / "other.db")
    shutil.copy(program, work / "a.dwo")
    work.write("samples.txt", f"{get_symbol_address(program, 'main'):#x} 40")
    work.write("maps.txt", f"0-8000 r-xp 00000000 00:00 1 {program}")
    work.write("moved/a.c", (work / "a.c").read_text())
    work.write("recording/data.0", "samples")
    (work / "old.data").write_bytes(b"PERFILE2")
    (work / "other.db.history").mkdir()
    for link, target in [
        ("index_link", "cidx.db"),
        ("wal_link", "cidx.db-wal"),
        ("source_link", "a.c"),
        ("here", "."),
    ]:
        os.symlink(target, work / link)
    os.link(work / "cidx.db", work / "index_hard_link")
    os.link(work / "samples.txt", work / "samples_hard_link")
    return work


def read_files(work: Workspace):
    return {path: path.read_bytes() for path in work.directory.rglob("*") if path.is_file()}


def write_output(project, path, text="output"):
    with cidx.open(project / "cidx.db") as index:
        write_output_file(
            "--html", str(path), text, index, [str(project / "samples.txt"), str(project / "recording")]
        )


@pytest.mark.parametrize(
    "name",
    [
        *(
            "cidx.db",
            "cidx.db-wal",
            "cidx.db-shm",
            "cidx.db-journal",
            "cidx.db.history",
            "cidx.db.history/1.db",
        ),
        *("index_link", "index_hard_link", "wal_link", "here/cidx.db-journal", "moved/../cidx.db"),
        *("other.db", "other.db-wal", "other.db.history/page.html"),
        *("samples.txt", "samples_hard_link", "recording/data.0", "old.data"),
        *("app", "image.bin", "a.dwo", "a.c", "source_link"),
    ],
)
def test_index_or_input_is_rejected(project, name):
    files_before = read_files(project)
    with pytest.raises(BadRequest, match="would overwrite"):
        write_output(project, project / name)
    assert read_files(project) == files_before


@pytest.mark.parametrize(
    "arguments",
    [
        "profile samples.txt --folded samples.txt",
        "profile samples.txt --maps maps.txt --folded maps.txt",
        "profile - --folded samples.txt",
        "annotate main --html cidx.db",
        "annotate main -p samples.txt --html samples.txt",
        "annotate main --source-map {directory}=moved --html moved/a.c",
    ],
)
def test_commands_protect_their_inputs(project, arguments):
    files_before = read_files(project)
    command = [
        sys.executable,
        "-m",
        "cidx",
        *(argument.format(directory=project.directory) for argument in arguments.split()),
    ]
    with open(project / "samples.txt") as stdin:
        result = subprocess.run(
            command,
            stdin=stdin,
            cwd=project.directory,
            env=make_cidx_environment(),
            capture_output=True,
            text=True,
        )
    assert result.returncode == 2 and "would overwrite" in result.stderr
    assert read_files(project) == files_before


def test_earlier_output_is_replaced_through_its_link_and_keeps_its_mode(project, work):
    page = work.write("page.html", "earlier")
    page.chmod(0o600)
    os.symlink(page, work / "link")
    write_output(project, work / "link")
    assert (page.read_text(), page.stat().st_mode & 0o777) == ("output", 0o600)
    assert sorted(os.listdir(work.directory)) == ["link", "page.html"]


def test_failed_write_keeps_earlier_output(project, work):
    page = work.write("page.html", "earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large.*page\.html"):
            write_output(project, page, "x" * (2 << 20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_files(work) == {page: b"earlier\n"}


def test_pipe_is_written_in_place(project):
    result = run_cidx("profile", "samples.txt", "--folded", "/dev/stdout", cwd=project.directory)
    assert result.stdout.startswith("main 40\n")


def test_descriptor_of_a_regular_file_is_written_in_place(project, work):
    with open(work / "log", "w+") as log:
        write_output(project, Path(f"/dev/fd/{log.fileno()}"))
        assert log.read() == "output"


def test_sigterm_during_the_write_leaves_no_temporary_file(project, work):
    page = work.write("page.html", "earlier")
    script = f"""
import os, signal, cidx
from cidx.cli.output_files import write_output_file
os.fchmod = lambda *arguments: signal.raise_signal(signal.SIGTERM)
write_output_file("--html", {str(page)!r}, "output", cidx.open(), [])
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=project.directory, env=make_cidx_environment()
    )
    assert result.returncode == -signal.SIGTERM
    assert read_files(work) == {page: b"output"}
