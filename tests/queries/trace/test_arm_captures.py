"""Ranges from Arm's own trace captures, as OpenCSD decoded them."""

import gzip
import json
from itertools import groupby, pairwise

import pytest

import cidx
from cidx.indexer.build.api import build_raw
from tests.support import run_cidx
from tests.support.traces import TRACES, needs_traces

CAPTURE_NAMES = [
    *("a57-single-step", "ete-ip", "ete-tme-simple", "ete-wfet", "juno-r1-1", "juno-uname-002"),
    *("tc2", "tc2-ptm-rstk-t32", "trace-cov-a15"),
]
ALWAYS_CHECKED = "kind trace_id start end count isa last_size atom type subtype conditional".split()  # noqa: SIM905
OPTIONS = ("wfi_wfe", "dsb_dmb", "tstart")

pytestmark = needs_traces


class Capture:
    def __init__(self, name, db):
        directory = TRACES / name
        self.db, self.meta = db, json.loads((directory / "meta.json").read_text())
        with gzip.open(directory / "ranges.jsonl.gz") as lines:
            self.records = [json.loads(line) for line in lines]
        self.ranges = [entry for entry in self.records if entry["kind"] == "range"]
        [settings] = {
            tuple(source[f"{option}_waypoints"] for option in OPTIONS) for source in self.meta["sources"]
        }
        self.options = dict(zip(OPTIONS, settings, strict=True))
        image_entries = json.loads((directory / "images.json").read_text())
        images = [(directory / entry["file"], int(entry["address"], 16)) for entry in image_entries]
        assert not build_raw(images, next(iter(self.meta["ranges_by_isa"])), db, jobs=1).failed


@pytest.fixture(scope="module", params=CAPTURE_NAMES)
def capture(request, tmp_path_factory):
    return Capture(request.param, tmp_path_factory.mktemp("capture") / "cidx.db")


def make_request(record):
    request = {key: record[key] for key in ("start", "isa", "atom", "trace_id")}
    if record["ended_by"] in ("exception", "source_address"):
        return request | {"end": record["end"]}
    return request | {"single": record["ended_by"] == "single"}


def test_every_range_matches(capture):
    flags = [f"--{name.replace('_', '-')}" for name, is_enabled in capture.options.items() if is_enabled]
    requests = "".join(json.dumps(make_request(entry)) + "\n" for entry in capture.ranges)
    result = run_cidx("follow", "-", *flags, "--db", capture.db, stdin=requests)
    assert (result.status, result.stderr) == (0, "")
    assert len(capture.ranges) == capture.meta["records"]["range"]
    image_matches_trace = capture.meta["image_matches_trace"]
    for expected, actual in zip(capture.ranges, result.records, strict=True):
        keys = ALWAYS_CHECKED
        if (expected["type"], expected["atom"]) == ("indirect", "E"):
            assert actual["next"] is None, expected
        elif expected["next"] and (expected["next_from"] == "code" or image_matches_trace):
            keys = [*keys, "next", "next_isa"]
        assert {key: actual[key] for key in keys} == {key: expected[key] for key in keys}
        is_impossible = expected["atom"] == "N" and not expected["conditional"] and not image_matches_trace
        assert ("contradiction" in actual) == is_impossible, expected


def test_no_access_only_where_the_decoder_had_none(capture):
    with cidx.open(capture.db) as index:
        follower = index.follower()
        for record in capture.records:
            if record["kind"] != "discontinuity" and record["kind"] != "exception":
                start = int(record.get("address") or record["start"], 16)
                actual = follower.follow(start, record.get("isa"), single=True)
                assert (actual.kind, actual.address) == (
                    record["kind"],
                    start if "address" in record else None,
                )


def test_atom_sequences_reproduce_the_capture(capture):
    """Only the addresses that the hardware gave are supplied; the return stack must find the others."""
    segments = groupby(capture.records, lambda entry: (entry["trace_id"], entry.get("ended_by")))
    with cidx.open(capture.db) as index:
        follower = index.follower(**capture.options)
        for (_, mode), segment in segments:
            if mode not in ("waypoint", "single"):
                continue
            expected = list(segment)
            tokens = [expected[0]["atom"]]
            for previous, record in pairwise(expected):
                is_address_traced = previous["next_from"] not in ("code", "return_stack")
                tokens += [f"{record['start']}:{record['isa']}"] * is_address_traced + [record["atom"]]
            start, isa = int(expected[0]["start"], 16), expected[0]["isa"]
            actual = follower.path(start, tokens, isa, single=mode == "single", return_stack=True)
            assert [(hex(entry.start), hex(entry.end), entry.isa) for entry in actual] == [
                (entry["start"], entry["end"], entry["isa"]) for entry in expected
            ]
            sources = [entry["next_from"] or "trace" for entry in expected[:-1]]
            assert [entry.next_from for entry in actual[:-1]] == sources


def test_skipped_instructions_of_a_matching_image_are_conditional_or_in_it_blocks(capture):
    skipped = [entry for entry in capture.ranges if entry["atom"] == "N" and not entry["conditional"]]
    with cidx.open(capture.db) as index:
        actual = [index.follower().follow(**make_request(entry)).in_it_block for entry in skipped[:200]]
    assert actual == [capture.meta["image_matches_trace"]] * len(actual)
