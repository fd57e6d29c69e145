"""Building test inputs from small sources."""

import re
import shutil
import textwrap
from pathlib import Path

from tests.support.processes import require_tools, run_tool

SOURCES = Path(__file__).resolve().parents[1] / "sources"


def find_marker_line(source, marker):
    """Return the number of the only line in the file `source` that ends in a comment such as `// MARKER`."""
    comment = re.compile(rf"(//|#|@|/\*) {re.escape(marker)}( \*/)?$")
    lines = Path(source).read_text().splitlines()
    line_numbers = [number for number, text in enumerate(lines, 1) if comment.search(text)]
    assert len(line_numbers) == 1, f"{marker} marks lines {line_numbers} of {source}"
    return line_numbers[0]


class Workspace:
    """A working directory for external tools. Each compiler method returns the path of its output."""

    def __init__(self, directory):
        self.directory = Path(directory).resolve()

    def __truediv__(self, name):
        return self.directory / name

    def write(self, name, text):
        """Save `text` without its common indentation and leading blank lines."""
        path = self._prepare_path(name)
        path.write_text(textwrap.dedent(text).lstrip("\n").rstrip() + "\n")
        return path

    def copy(self, name, *companions):
        """Copy files from tests/sources, and return the first one's new path."""
        for file_name in (name, *companions):
            shutil.copyfile(SOURCES / file_name, self._prepare_path(file_name))
        return self / name

    def run(self, tool, *args, stdin="", env=None):
        return run_tool(
            tool, *args, stdin=stdin, cwd=self.directory, env={"PWD": str(self.directory)} | (env or {})
        )

    def compile(self, tool, *args, out="a.out"):
        """Run any tool that names its output with -o."""
        self.run(tool, *args, "-o", self._prepare_path(out))
        return self / out

    def run_gcc(self, *args, out="a.out"):
        return self.compile("gcc", *args, out=out)

    def run_gxx(self, *args, out="a.out"):
        return self.compile("g++", *args, out=out)

    def run_clang(self, *args, out="a.out"):
        return self.compile("clang-19", *args, out=out)

    def run_clangxx(self, *args, out="a.out"):
        return self.compile("clang++-19", *args, out=out)

    def cross_compile(self, target, *args, out="a.out"):
        """Compile for a target triple and link with lld, statically unless -shared, with no C library."""
        require_tools("ld.lld-19")
        linking = ["-nostdlib", "--ld-path=ld.lld-19", *([] if "-shared" in args else ["-static"])]
        return self.run_clang(f"--target={target}", *([] if "-c" in args else linking), *args, out=out)

    def assemble(self, triple, *args, out="a.o"):
        return self.compile("llvm-mc-19", f"-triple={triple}", "-filetype=obj", *args, out=out)

    def run_lld(self, *args, out="a.out"):
        return self.compile("ld.lld-19", *args, out=out)

    def run_rustc(self, *args, out="a.out", env=None):
        self.run("rustc", *args, "-o", self._prepare_path(out), env=env)
        return self / out

    def run_go(self, *args, out="a.out"):
        offline = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
        self.run("go", "build", "-o", self._prepare_path(out), *args, env=offline)
        return self / out

    def run_objcopy(self, original, *args, out, tool="objcopy"):
        self.run(tool, *args, original, self._prepare_path(out))
        return self / out

    def _prepare_path(self, name):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
