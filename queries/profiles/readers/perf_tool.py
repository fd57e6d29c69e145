"""perf.data through perf itself: compressed and piped files, and call chains that need unwinding."""

import ctypes
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from cidx.core.errors import BadInput
from cidx.queries.profiles.readers.events import Recording
from cidx.queries.profiles.readers.perf_text import read_perf_text

# No symbols and no inlined frames: finding those is most of perf's time.
SCRIPT_OPTIONS = [
    "--header",
    "--show-mmap-events",
    "--show-task-events",
    "--show-lost-events",
    "--ns",
    "--no-inline",
]
SCRIPT_FIELDS = "comm,pid,time,period,event,ip,dso"

_PR_SET_PDEATHSIG = 1
_UNTIMED_EVENT = re.compile(r"\bsample_type: (?![\w|]*\bTIME\b)")


def _iter_output_lines(name: str, source: str | BinaryIO, *arguments: str) -> Iterator[str]:
    """Run perf on `source`, which is a directory or an open file, and yield its output.

    perf copies the vDSO to /tmp, and leaves that file if a signal kills it. So it has its own process group and
    ignores SIGPIPE. `perf script` exits cleanly on SIGINT, which it gets if its output is no longer needed.
    """
    descriptors = [] if isinstance(source, str) else [source.fileno()]
    path = os.path.abspath(source) if isinstance(source, str) else f"/proc/self/fd/{source.fileno()}"
    stop_signal = signal.SIGINT if arguments[0] == "script" else 0
    with tempfile.TemporaryFile() as error_file:
        with subprocess.Popen(
            ["perf", *arguments, f"--input={path}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=error_file,
            pass_fds=descriptors,
            process_group=0,
            restore_signals=False,
            preexec_fn=partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, ctypes.c_ulong(stop_signal)),
            env=os.environ | {"DEBUGINFOD_URLS": "", "PERF_CONFIG": os.devnull, "LC_ALL": "C"},
            encoding="utf-8",
            errors="backslashreplace",
        ) as perf:
            try:
                yield from perf.stdout or ()
            except BaseException:
                perf.send_signal(stop_signal)
                raise
        if perf.returncode:
            error_file.seek(0)
            cause = " ".join(error_file.read().decode("utf-8", "backslashreplace").split())[-400:]
            raise BadInput(f"{name}: perf {arguments[0]} failed: {cause or f'status {perf.returncode}'}")


def read_through_perf(name: str, source: str | BinaryIO, load_timestamps: list[int]) -> Recording:
    if not shutil.which("perf"):
        raise BadInput(
            f"{name}: this kind of perf.data needs perf; install it, or where it was recorded save the output of"
            f' "perf script {" ".join(SCRIPT_OPTIONS)} -F {SCRIPT_FIELDS}"'
        )
    table = [line.rstrip("\n").partition(" ") for line in _iter_output_lines(name, source, "buildid-list")]
    # perf script refuses to print a field that an event lacks, as the time in a per-thread recording.
    is_untimed = _UNTIMED_EVENT.search("".join(_iter_output_lines(name, source, "evlist", "-v")))
    fields = SCRIPT_FIELDS.replace("time,", "") if is_untimed else SCRIPT_FIELDS
    lines = _iter_output_lines(name, source, "script", *SCRIPT_OPTIONS, "-F", fields)
    recording = read_perf_text(name, lines, load_timestamps)
    recording.build_ids = {file.strip(): build_id for build_id, _, file in table if build_id}
    return recording
