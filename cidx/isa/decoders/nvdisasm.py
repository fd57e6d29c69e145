"""Finds and runs nvdisasm, the only decoder of NVIDIA's machine code."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache, partial

from cidx.core.errors import DecoderUnavailable
from cidx.isa.decoders.crash_isolation import terminate_with_parent

WHEEL_DIRECTORY = "nvidia/cu13/bin"
_MIN_MODEL = 70  # earlier models interleave control words with 8-byte instructions
_MIN_TIMEOUT, _BYTES_PER_SECOND = 120, 10_000  # far above normal run times: only a hang times out


def find_cuda_tool(name: str) -> str | None:
    """Return the path of the program `name` in NVIDIA's wheel or on PATH, or None."""
    wheel_directories = [
        os.path.join(directory, WHEEL_DIRECTORY) for directory in sys.path if os.path.isabs(directory)
    ]
    return shutil.which(name, path=os.pathsep.join([*wheel_directories, *os.get_exec_path()]))


def _run_tool(program: str, arguments: Sequence[str], timeout: float, descriptors: Sequence[int] = ()) -> str:
    try:
        result = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            timeout=timeout,
            pass_fds=descriptors,
            preexec_fn=partial(terminate_with_parent, os.getpid()),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DecoderUnavailable(f"{program}: {getattr(error, 'strerror', 'timed out')}") from error
    if result.returncode:
        cause = " ".join(result.stderr.strip().rpartition("\n")[2].split()) or f"status {result.returncode}"
        raise DecoderUnavailable(f"nvdisasm failed ({re.sub(r'/dev/fd/[0-9]+', 'cubin', cause)})")
    return result.stdout


@cache
def _query_version_and_models(program: str) -> tuple[str, set[str]]:
    version = re.search(r"V(\d[\d.]*)", _run_tool(program, ["--version"], _MIN_TIMEOUT))
    models = re.findall(r"'SM(\d+)\w*'", _run_tool(program, ["--help"], _MIN_TIMEOUT))
    return version[1] if version else "of unknown version", set(models)


class Nvdisasm:
    def __init__(self, target: str) -> None:
        """Raise DecoderUnavailable unless an installed nvdisasm supports the GPU model `target`."""
        program = find_cuda_tool("nvdisasm")
        if program is None:
            raise DecoderUnavailable('no nvdisasm found: run "pip install nvidia-cuda-nvdisasm"')
        model = target.removeprefix("sm_").rstrip("af")
        if int(model) < _MIN_MODEL:
            raise DecoderUnavailable(f"cidx reads no instructions for models before sm_{_MIN_MODEL}")
        self._program = program
        version, models = _query_version_and_models(program)
        self.name = f"nvdisasm {version}"
        if model not in models:
            raise DecoderUnavailable(f"{self.name} cannot decode {target}; install a release that can")

    def disassemble(self, cubin: Iterable[bytes], symbols: Sequence[int]) -> str:
        """Disassemble the code sections of `cubin` with the symbol indexes `symbols`, or all if it is empty."""
        with tempfile.TemporaryFile() as file:  # unlinked, so it cannot outlive the build
            file.writelines(cubin)
            timeout = _MIN_TIMEOUT + file.tell() / _BYTES_PER_SECOND
            file.seek(0)
            function_filter = ["--cuda-function-index", ",".join(map(str, symbols))] if symbols else []
            arguments = ["--print-code", *function_filter, f"/dev/fd/{file.fileno()}"]
            return _run_tool(self._program, arguments, timeout, [file.fileno()])
