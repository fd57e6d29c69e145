"""Recording with the perf that is first on PATH."""

import subprocess

import pytest

from tests.support import require_tools

RECORDING_NAME = "-o.data"  # must not be parsed as an option


def record_profile(work, *arguments):
    require_tools("perf")
    command = ["perf", "record", "-N", "-q", "-e", "cpu-clock:u", "-o", work / RECORDING_NAME, *arguments]
    if subprocess.run(command, cwd=work.directory, capture_output=True).returncode:
        pytest.skip("perf may not record here")
    return work / RECORDING_NAME
