"""Flame graphs, as records and in a browser."""

import re
from xml.etree import ElementTree

import pytest

from tests.queries.profiles.programs import RECORDED, SOURCE_DIRECTORY, parse_report
from tests.support import build_test_index, get_symbol_address, run_cidx

PROFILE, BASELINE = RECORDED / "chase-O2.txt", RECORDED / "chase-O0.txt"
WALK, NEXT = "walk(Node const*, long)", "Node::next() const"
REPORT = parse_report((RECORDED / "chase-O2.report").read_text())
WALK_SHARE = REPORT["_Z4walkPK4Nodel"] / sum(REPORT.values())
FILE_NAMES = ["graph.html", "graph.svg"]


def find_frame(page, name):
    return page.locator(".frame").get_by_text(name, exact=True).first


def get_width_share(page, name):
    return find_frame(page, name).bounding_box()["width"] / find_frame(page, "all").bounding_box()["width"]


def get_color(page, name):
    color = find_frame(page, name).evaluate("frame => getComputedStyle(frame).backgroundColor")
    return [int(value) for value in re.findall(r"\d+", color)]


def test_frames_have_the_totals_of_perf_report_and_inlined_functions(index):
    frames = index.flame_graph(PROFILE)
    assert [(frame.depth, frame.function, frame.samples) for frame in frames if frame.depth < 2] == [
        (0, "all", sum(REPORT.values())),
        (1, "main", REPORT["main"]),
        (1, WALK, REPORT["_Z4walkPK4Nodel"]),
    ]
    assert (frames[-1].depth, frames[-1].function, frames[-1].inlined) == (2, NEXT, True)
    assert frames[0].baseline_samples is None


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_graph_zooms_and_searches(index, open_output, file_name):
    page = open_output("profile", PROFILE, "--db", index.db, "--flamegraph", file_name)
    assert get_width_share(page, WALK) == pytest.approx(WALK_SHARE, abs=0.002)
    page.locator("input").fill("walk|NOTHING|next")
    assert page.locator(".match").all_inner_texts() == [WALK, NEXT]
    assert page.locator(".matches").inner_text() == f"{WALK_SHARE:.1%} matched"
    page.locator("input").fill("walk(Node")
    assert page.locator(".match").all_inner_texts() == [WALK]
    find_frame(page, "main").click()
    assert get_width_share(page, "main") == 1 and not find_frame(page, WALK).count()
    page.keyboard.press("Escape")
    assert get_width_share(page, "main") == pytest.approx(1 - WALK_SHARE, abs=0.002)


def test_svg_has_frames_without_its_script(index, work):
    assert run_cidx("profile", PROFILE, "--db", index.db, "--flamegraph", work / "graph.svg").status == 0
    frames = ElementTree.parse(work / "graph.svg").findall("{*}g/{*}svg")
    boxes = {
        frame.findtext("{*}text"): [float(frame.get(key)[:-1]) for key in ("x", "width")] for frame in frames
    }
    assert boxes[WALK] == pytest.approx([100 - 100 * WALK_SHARE, 100 * WALK_SHARE], abs=0.01)


def test_differential_graph_is_red_where_the_share_grew(index, open_output):
    page = open_output(
        "profile", PROFILE, "--baseline", BASELINE, "--db", index.db, "--flamegraph", "graph.html"
    )
    red, _, blue = get_color(page, WALK)
    assert red > blue
    page.locator(".baseline-widths").check()
    red, _, blue = get_color(page, "[libc.so.6]")  # only the baseline has call chains
    assert red < blue
    find_frame(page, "[libc.so.6]").hover()
    assert page.locator(".status").inner_text().startswith("0 samples, 0% (-100.0%; baseline 117 samples")


def test_click_on_a_frame_shows_its_function(index, open_output):
    source_map = f"{SOURCE_DIRECTORY}={RECORDED}"
    page = open_output(
        "annotate", "-p", PROFILE, "--source-map", source_map, "--db", index.db, "--html", "page.html"
    )
    find_frame(page, "main").click()
    assert page.locator("h2 span").inner_text() == "main"
    page.locator(".reset").click()
    find_frame(page, NEXT).click()
    assert page.locator("h2 span").inner_text() == WALK
    assert "HOT LOAD" in page.locator(".source .selected").first.inner_text()
    page.go_back()
    page.locator("h2 span", has_text="main").wait_for()


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_markup_in_names_stays_text(work, open_output, file_name):
    markup = "</script>]]><b>&amp;\x01"
    program = work.run_gcc(work.write("a.c", "int main(void) { return 0; }"))
    renamed = work.run_objcopy(program, "--redefine-sym", f"main={markup}", out="<b>")
    samples = work.write("<i>", hex(get_symbol_address(program, "main")))
    page = open_output("profile", samples, "--db", build_test_index(renamed).db, "--flamegraph", file_name)
    assert page.locator(".frame").all_inner_texts() == ["all", markup.replace("\x01", r"\x01")]
    assert page.locator("b").count() == 0


def test_graph_does_not_overwrite_the_baseline(index, work):
    baseline = work.write("old.txt", BASELINE.read_text())
    result = run_cidx("profile", PROFILE, "--baseline", baseline, "--flamegraph", baseline, "--db", index.db)
    assert result.status == 2 and "would overwrite" in result.stderr
