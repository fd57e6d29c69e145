"""Profiles that an index keeps."""

import os
import subprocess
import sys

import pytest

from cidx.core.errors import BadRequest
from tests.queries.profiles.programs import RECORDED
from tests.support import build_test_index, get_symbol_address, make_cidx_environment, run_cidx

RECORDING = RECORDED / "chase-O0.unwound.txt"
SAMPLES = RECORDING.read_text().count("cpu-clock:u:")


@pytest.fixture
def saved(programs, work):
    index = build_test_index(work.run_objcopy(programs["chase-O0"], out="chase-O0"))
    assert run_cidx("profile", RECORDING, "--save", "run", "--db", index.db).status == 0
    return index


def test_samples_join_instructions_and_keep_what_was_recorded(saved):
    hottest = """SELECT i.line, i.mnemonic, s.rule, s.raw_address - s.address - i.size
        FROM samples s JOIN instructions i USING (object_id, address) ORDER BY s.samples DESC LIMIT 1"""
    assert saved.sql(hottest) == [(13, "mov", "fall_through", 0)]
    assert saved.query_value("SELECT sum(samples) FROM samples WHERE profile = 'run'") == SAMPLES


def test_unresolved_samples_are_kept(saved):
    saved.save_profile(RECORDED / "edges.txt", "other")
    total = saved.query_value(
        "SELECT sum(samples) FROM samples WHERE profile = 'other' AND object_id IS NULL"
    )
    assert total == (RECORDED / "edges.txt").read_text().count("cpu-clock:u:")


def test_saved_profile_suggests_build_command_until_object_is_indexed(saved, programs, work):
    text = (RECORDED / "edges.txt").read_text()
    recording = work.write("edges.txt", text.replace("/opt/demo/edges", str(programs["edges"])))
    saved.save_profile(recording, "other")
    unresolved = saved.read_profile("other").events[0].unresolved
    assert unresolved == saved.read_profile(recording).events[0].unresolved
    assert unresolved[0].command == f"cidx build {programs['edges']}"
    build_test_index(programs["edges"], db=saved.db)
    assert saved.read_profile("other").events[0].unresolved[0].command is None


def test_saved_profile_outlives_a_new_build_at_its_path(saved, programs, work):
    before = saved.profile(RECORDING)
    build_test_index(work.run_objcopy(programs["edges"], out="chase-O0"), db=saved.db)
    assert saved.profile("run") == before


def test_saving_again_replaces_and_forgetting_deletes(saved):
    saved.save_profile(RECORDING, "run")
    assert saved.query_value("SELECT sum(samples) FROM samples") == SAMPLES
    assert run_cidx("profile", "run", "--forget", "--db", saved.db).status == 0
    assert (saved.saved_profiles(), saved.query_value("SELECT count(*) FROM samples")) == ([], 0)


def test_samples_of_a_removed_object_are_still_counted(saved):
    with pytest.raises(BadRequest, match="--force"):
        saved.remove("chase-O0")
    saved.remove("chase-O0", force=True)
    assert sum(group.samples for group in saved.profile("run") if group.unresolved) == SAMPLES


def test_saved_profile_cannot_take_another_rule(saved):
    with pytest.raises(BadRequest, match="read its file"):
        saved.read_profile("run", pc="exact")


def test_index_with_a_profile_passes_its_check(saved):
    assert run_cidx("check", "--db", saved.db).status == 0


def save_samples(index, samples, *options, stdout=subprocess.DEVNULL):
    """Run `cidx profile --save run` on the address list `samples`, and return its exit status."""
    command = [sys.executable, "-m", "cidx", "profile", "-", "--save", "run", "--db", index.db, *options]
    return subprocess.run(
        command, input=samples, text=True, stdout=stdout, env=make_cidx_environment()
    ).returncode


@pytest.mark.parametrize("cause", ["unresolved", "folded file", "standard output"])
def test_failed_command_keeps_the_earlier_profile(saved, work, cause):
    address = 0x7F0000001234 if cause == "unresolved" else get_symbol_address(work / "chase-O0", "main")
    options = ["--folded", work / "missing/stacks"] if cause == "folded file" else []
    with open("/dev/full" if cause == "standard output" else os.devnull, "w") as stdout:
        assert save_samples(saved, f"{address:#x} 5", *options, stdout=stdout) != 0
    assert saved.query_value("SELECT sum(samples) FROM samples") == SAMPLES


def test_reader_that_stops_early_does_not_prevent_saving(saved, work):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w") as stdout:
        assert (
            save_samples(saved, f"{get_symbol_address(work / 'chase-O0', 'main'):#x} 5", stdout=stdout) == 0
        )
    assert saved.query_value("SELECT sum(samples) FROM samples") == 5
