"""Annotated functions, in the terminal and in a browser."""

import os
import re
import shutil
import time

import pytest

from tests.queries.profiles.programs import RECORDED, SOURCE_DIRECTORY
from tests.support import build_test_index, get_symbol_address, run_cidx

WITH_SAMPLES = ["--profile", RECORDED / "chase-O2.txt", "--source-map", f"{SOURCE_DIRECTORY}={RECORDED}"]


def test_terminal_shows_source_share_and_loop(index):
    text = run_cidx("annotate", "walk", "-o", "chase-O2", *WITH_SAMPLES, "--db", index.db).stdout
    assert re.search(
        r"\| +\S*chase.cpp:13  return link;.*inlined\)\n 9\d\.\d% +9\d\.\d%  \| +0x\w+  mov rax", text
    )
    assert text.count("+>") == 1


def test_json_has_one_record_for_each_instruction(index):
    records = run_cidx("annotate", *WITH_SAMPLES, "--format", "json", "--db", index.db).records
    assert [record["text"] for record in records] == [
        record.text for record in index.disasm("walk", object="chase-O2")
    ]
    hottest = max(records, key=lambda record: record["samples"])
    assert (hottest["line"], hottest["loop_depth"]) == (13, 1)


def test_unknown_function_is_a_miss(index):
    result = run_cidx("annotate", "nowhere", *WITH_SAMPLES, "--db", index.db)
    assert result.status == 1 and "nowhere" in result.stderr


def get_source_warning(index, **options):
    [function] = index.annotate("main", **options)
    return function.sources[0].warning


def test_source_newer_than_its_object_gives_a_warning(work):
    source = work.write("a.c", "int main(void) { return 0; }")
    index = build_test_index(work.run_gcc("-gdwarf-4", source))
    assert get_source_warning(index) is None
    os.utime(source, (time.time() + 5,) * 2)
    assert "is newer than" in get_source_warning(index)


def test_checksum_overrides_the_modification_time(work):
    source = work.write("a.c", "int main(void) { return 0; }")
    index = build_test_index(work.run_clang("-gdwarf-5", source))
    os.utime(source, (time.time() + 5,) * 2)
    assert get_source_warning(index) is None
    os.utime(work.write("a.c", "int main(void) { return 1; }"), (0, 0))
    assert "fails the checksum" in get_source_warning(index)


def test_source_that_is_missing_or_no_regular_file_is_not_read(work):
    source = work.write("src/a.c", "int main(void) { return 0; }")
    index = build_test_index(work.run_gcc("-g", source))
    shutil.move(work / "src", work / "moved")
    assert "--source-map" in get_source_warning(index)
    assert "--source-map" in get_source_warning(index, source_map={str(work / "sr"): str(work / "moved")})
    assert get_source_warning(index, source_map={f"{work / 'src'}/": str(work / "moved")}) is None
    source.parent.mkdir()
    os.mkfifo(source)
    assert "not a regular file" in get_source_warning(index)


@pytest.fixture
def open_page(open_output):
    return lambda *arguments: open_output("annotate", *arguments, "--html", "page.html")


def test_page_links_source_and_instructions_both_ways(index, open_page):
    page = open_page(*WITH_SAMPLES, "--db", index.db)
    source, code = page.locator(".source"), page.locator(".instructions")
    assert source.bounding_box()["x"] + source.bounding_box()["width"] <= code.bounding_box()["x"]
    code.get_by_text("ret", exact=True).click()
    assert source.locator(".selected .location").all_inner_texts() == ["21"]
    source.get_by_text("HOT LOAD").click()
    assert code.locator(".selected .code").all_inner_texts() == ["mov rax, qword ptr [rax + 8]"]
    color_script = "row => getComputedStyle(row).backgroundColor"
    assert code.locator(".selected").evaluate(color_script) != code.locator("tbody tr").first.evaluate(
        color_script
    )


def test_page_opens_on_the_named_function_and_lists_the_hot_ones(index, open_page):
    page = open_page("main", "-o", "chase-O2", *WITH_SAMPLES, "--db", index.db)
    assert page.locator("section:visible h2 span").all_inner_texts() == ["main"]
    page.locator("nav a").first.click()
    page.locator("section:visible", has_text="HOT LOAD").wait_for()
    assert page.locator("section:visible h2 span").all_inner_texts() == ["walk(Node const*, long)"]


def test_markup_in_names_and_sources_stays_text(work, open_page):
    markup = "<script>alert(1)</script>"
    source = work.write('<img src="x">.c', f"int main(void) {{ return 0; }} /* </table>{markup} $style */")
    program = work.run_objcopy(work.run_gcc("-g", source), "--redefine-sym", f"main={markup}", out="<b>")
    address = hex(get_symbol_address(program, markup))
    page = open_page("--profile", work.write("<i>", address), "--db", build_test_index(program).db)
    assert (
        page.locator("nav .name").all_inner_texts() == page.locator("h2 span").all_inner_texts() == [markup]
    )
    assert f"</table>{markup} $style" in page.locator(".source").inner_text()
    assert (page.locator("script").count(), page.locator("img, b").count()) == (2, 0)


@pytest.mark.parametrize("command", [["profile"], ["annotate", "--profile"]])
def test_layout_options_reach_the_address_list_reader(index, programs, work, command):
    samples = work.write("samples.txt", f"0x10 7\n{get_symbol_address(programs['edges'], 'main'):#x}!40")
    options = ["--delimiter", "!", "--skip-rows", "1", "-o", "edges", "--format", "json", "--db", index.db]
    assert sum(record["samples"] for record in run_cidx(*command, samples, *options).records) == 40
