"""No temporary file outlives `cidx profile`."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.queries.profiles.live import record_profile
from tests.queries.profiles.programs import RECORDED
from tests.support import make_cidx_environment

TIMEOUT_SECONDS = 60
CLOCK_LOOP = """
    #include <time.h>
    int main(void) { struct timespec now; while (clock() < CLOCKS_PER_SEC / 4) clock_gettime(CLOCK_MONOTONIC, &now); }
"""
# Stop after the first line, so that perf is still blocked on the pipe when the signal comes.
READ_ONE_LINE = """
import sys
from cidx.queries.profiles.readers.detect import open_recording
with open_recording(sys.argv[1], []) as recording:
    next(entry for entry in recording.entries if "[vdso]" in entry)
    print("ready", flush=True)
    sys.stdin.read()
"""
TERMINATE_BEFORE_RENAME = """
import os, runpy, signal, sys
sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), signal.SIGTERM))
runpy.run_module("cidx", run_name="__main__")
"""


def start_profile(index, **options):
    command = [sys.executable, "-m", "cidx", "profile", "-", "--db", index.db]
    return subprocess.Popen(command, stdin=subprocess.PIPE, **options)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_sigterm_leaves_no_copy_of_standard_input(index, work):
    with start_profile(index, env=make_cidx_environment({"TMPDIR": str(work.directory)})) as process:
        process.stdin.write(b"0x1000 1\n" * 200_000)  # more than a pipe holds, so the copy has begun
        process.terminate()
        process.wait()
    assert os.listdir(work.directory) == []


def test_sigterm_while_writing_leaves_only_the_output_file(index, work):
    arguments = ["profile", RECORDED / "edges.txt", "--folded", work / "stacks", "--db", index.db]
    command = [sys.executable, "-B", "-c", TERMINATE_BEFORE_RENAME, *arguments]
    result = subprocess.run(command, env=make_cidx_environment(), capture_output=True)
    assert (result.returncode, os.listdir(work.directory)) == (-signal.SIGTERM, ["stacks"])


def test_perf_reads_the_unnamed_copy_of_standard_input(index, programs, work):
    recording = record_profile(work, "-z", programs["chase-O2"], "300000")
    with start_profile(index, env=make_cidx_environment(), stdout=subprocess.PIPE) as process:
        assert b"chase.cpp" in process.communicate(recording.read_bytes())[0]


def test_perf_deletes_its_copy_of_the_vdso_after_sigterm(work, perf_version):
    program = work.run_gcc(work.write("clock.c", CLOCK_LOOP))
    recording = record_profile(work, "-z", "-g", "--buildid-mmap", "-c", "20000", program)
    earlier_copies = set(Path("/tmp").glob("perf-vdso.so-*"))
    command = [sys.executable, "-c", READ_ONE_LINE, recording]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=make_cidx_environment(), process_group=0, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        wait_until(lambda: set(Path("/tmp").glob("perf-vdso.so-*")) - earlier_copies)
        copies = set(Path("/tmp").glob("perf-vdso.so-*")) - earlier_copies
        os.killpg(process.pid, signal.SIGTERM)
    wait_until(lambda: not any(path.exists() for path in copies))
