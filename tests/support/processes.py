"""Running external tools and the cidx command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 120


class ProcessResult(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def records(self):
        """Standard output read as JSON Lines."""
        return [json.loads(line) for line in self.stdout.splitlines()]


def require_tools(*tools):
    """Skip the test unless every tool is installed."""
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        pytest.skip(f"needs {', '.join(missing)}")


def _run_process(command, stdin, cwd, env):
    result = subprocess.run(
        [str(word) for word in command],
        input=stdin,
        cwd=cwd,
        env=env,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=TIMEOUT_SECONDS,
    )
    return ProcessResult(result.returncode, result.stdout, result.stderr)


def run_tool(tool, *args, stdin="", cwd=None, env=None):
    """Return the output of the external `tool`, which must succeed. Skip the test if it is not installed."""
    require_tools(str(tool))
    offline = {"LC_ALL": "C", "DEBUGINFOD_URLS": ""}
    result = _run_process([tool, *args], stdin, cwd, os.environ | offline | (env or {}))
    assert result.status == 0, f"{tool} failed:\n{result.stderr}"
    return result.stdout


def make_cidx_environment(env=None):
    """Return an environment, updated by `env`, in which a subprocess imports this tree's cidx."""
    search_path = os.pathsep.join(filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": search_path} | (env or {})


def run_cidx(*args, stdin="", cwd=None, env=None):
    """Run the cidx command in a subprocess."""
    return _run_process([sys.executable, "-m", "cidx", *args], stdin, cwd, make_cidx_environment(env))
