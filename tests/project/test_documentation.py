"""The manual's examples run, its links resolve, and its command reference matches the commands' help."""

import os
import re
import subprocess
import sys

import pytest

from docs.generate_commands import render_reference
from tests.support import REPOSITORY, SOURCES, make_cidx_environment

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
NOT_FOUND = 127
ENTRY_POINTS = {
    "cidx": "cidx.cli.main",
    "cidx-addr2line": "cidx.cli.addr2line",
    "llvm-symbolizer-cidx": "cidx.cli.llvm_symbolizer",
}


@pytest.fixture
def shell(work, tmp_path_factory):
    """A function that runs commands in one directory, with this tree's cidx on PATH. Exported variables persist."""
    bin_directory = tmp_path_factory.mktemp("shell")
    for name, module in ENTRY_POINTS.items():
        (bin_directory / name).write_text(f"#!{sys.executable}\nfrom {module} import main\nmain()\n")
        (bin_directory / name).chmod(0o755)
    (bin_directory / "variables").touch()
    path = os.pathsep.join([str(bin_directory), os.path.dirname(sys.executable), os.environ["PATH"]])
    variables = {
        "PATH": path,
        "SOURCES": str(SOURCES),
        "XDG_CACHE_HOME": str(bin_directory),
        "DEBUGINFOD_URLS": "",
    }

    def run(command):
        script = (
            f". {bin_directory}/variables\n{command}\n"
            f"status=$?; export -p > {bin_directory}/variables; exit $status"
        )
        result = subprocess.run(
            ["bash", "-c", script],
            cwd=work.directory,
            env=make_cidx_environment(variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        if result.returncode == NOT_FOUND:
            pytest.skip(result.stdout)
        assert result.returncode == 0, f"{command}\n{result.stdout}"
        return result.stdout

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run_and_print_the_documented_output(page, shell, work):
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            shell(f"{sys.executable} {work.write('example.py', text)}")
            continue
        for command, expected_output in COMMAND.findall(text):
            output = shell(command.replace("\n> ", "\n"))
            for line in filter(None, map(str.strip, expected_output.splitlines())):
                pattern = ".*".join(map(re.escape, line.split("...")))
                assert re.search(pattern, output), f"{command}did not print\n{line}\nbut\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_readme_lists_every_page():
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()]


def test_command_reference_is_current():
    """Run `python -m docs.generate_commands` to regenerate docs/commands.md."""
    assert (REPOSITORY / "docs/commands.md").read_text() == render_reference()


def test_ci_runs_the_readmes_test_command():
    [command] = [line for line in PAGES[0].read_text().splitlines() if "pytest" in line]
    assert command in (REPOSITORY / ".ci/run").read_text().splitlines()
