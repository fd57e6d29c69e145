"""`cidx build perf.data`."""

import re
import shutil

import pytest

from tests.queries.profiles.live import record_profile
from tests.queries.profiles.perf_files import pack_mmap, pack_perf_data, pack_sample
from tests.support import build_test_index, run_cidx

SPIN = "int main(void) { for (volatile long i = 0; i < %d; i++); return 0; }"


def compile_program(work, name, iteration_count=1):
    """Return the path and build id of a new program."""
    program = work.run_gcc("-g", work.write(f"{name}.c", SPIN % iteration_count), out=name)
    return program, re.search(r"Build ID: (\w+)", work.run("readelf", "-n", program))[1]


def write_recording(work, *records):
    (work / "perf.data").write_bytes(pack_perf_data(*records))
    return work / "perf.data"


@pytest.fixture(autouse=True)
def _use_empty_home(work, monkeypatch):
    monkeypatch.setenv("HOME", str(work.directory))


def test_files_with_samples_or_callers_are_indexed(work):
    files = [compile_program(work, name, count) for count, name in enumerate(["sampled", "caller", "idle"])]
    mappings = [pack_mmap(7, 1, row << 20, 1 << 20, 0, *file) for row, file in enumerate(files, 1)]
    index = build_test_index(write_recording(work, *mappings, pack_sample(7, 2, 0x101000, 0x201000)))
    assert index.query_column("SELECT name FROM objects ORDER BY 1") == ["caller", "sampled"]


def test_rebuilt_file_is_read_from_the_cache_of_perf(work):
    program, build_id = compile_program(work, "spin", 50_000_000)
    recording = record_profile(work, program)
    work.run("perf", "buildid-cache", "--add", program)
    program.unlink()
    compile_program(work, "spin", 2)
    index = build_test_index(recording)
    assert index.sql("SELECT build_id, kind FROM objects WHERE name = 'spin'") == [(build_id, "executable")]
    assert index.profile(recording, by="function")[0].function == "main"


def test_another_build_is_not_indexed(work):
    program, build_id = compile_program(work, "spin")
    recording = write_recording(
        work, pack_mmap(7, 1, 0, 1 << 20, 0, program, build_id), pack_sample(7, 2, 0x1000)
    )
    original = shutil.copy(program, work / "original")
    compile_program(work, "spin", 2)
    result = run_cidx("build", recording, cwd=work.directory)
    assert result.status == 1
    assert f"skipped {program}: the file is now another build, and build id {build_id}" in result.stderr
    index = build_test_index(original)
    assert [outcome.status for outcome in build_test_index(recording, db=index.db).report.outcomes] == [
        "unchanged"
    ]


def test_truncated_recording_fails(work):
    recording = write_recording(work, pack_sample(7, 2, 0x1000))
    recording.write_bytes(recording.read_bytes()[:150])
    result = run_cidx("build", recording, cwd=work.directory)
    assert result.status == 1 and f"cidx: {recording}: the recording is incomplete" in result.stderr
