"""Folding cold code, the loop margin, and the size of the page."""

import json
import re
import sys
import sysconfig
from pathlib import Path

import pytest

from cidx.cli.render import annotate_page
from tests.queries.profiles.live import record_profile
from tests.support import build_test_index, get_symbol_address, run_cidx

NOP_COUNT = 40
# One instruction on each line: a jump into the second run of nops, and a sampled instruction between the runs.
LONG_FUNCTION = "\n".join(
    [
        ".globl main; .type main, @function; main: jz 1f",
        *["nop"] * NOP_COUNT,
        "inc %eax",
        *["nop"] * (NOP_COUNT - 1),
        "1: dec %eax",
        "ret",
        '.size main, .-main; .section .note.GNU-stack, ""',
    ]
)
HOT_OFFSET = 2 + NOP_COUNT
CONTEXT_COUNT = 3
COLD_COUNT = 1 + NOP_COUNT - CONTEXT_COUNT


@pytest.fixture(scope="module")
def long_function(module_work):
    program = module_work.run_gcc("-g", module_work.write("long.s", LONG_FUNCTION), out="long")
    index = build_test_index(program)
    index.samples = module_work.write("samples", hex(get_symbol_address(program, "main") + HOT_OFFSET))
    index.options = ["-p", index.samples, "--source-root", module_work.directory, "--db", index.db]
    return index


def test_text_folds_all_but_the_context_of_a_sample(long_function):
    text = run_cidx("annotate", "main", *long_function.options).stdout
    assert re.findall(r"\.\.\. (\d+) cold instructions", text) == [str(COLD_COUNT)] * 2
    assert re.findall(r"0x\w+  (\w+)", text) == ["nop"] * CONTEXT_COUNT + ["inc"] + ["nop"] * CONTEXT_COUNT
    unfolded = run_cidx("annotate", "main", "--no-fold", *long_function.options).stdout
    assert len(re.findall(r"0x\w+  nop", unfolded)) == 2 * NOP_COUNT - 1


def test_library_marks_cold_code_only_where_there_are_samples(long_function):
    [function] = long_function.annotate("main", profile=long_function.samples)
    expected = [True] * COLD_COUNT + [False] * (2 * CONTEXT_COUNT + 1) + [True] * COLD_COUNT
    assert [instruction.cold for instruction in function.instructions] == expected
    assert not any(instruction.cold for instruction in long_function.annotate("main")[0].instructions)


def test_page_unfolds_on_a_click_and_at_a_jump(long_function, open_output):
    page = open_output("annotate", *long_function.options, "--html", "page.html")
    rows = page.locator(".instructions [data-lines]")
    assert (rows.count(), page.locator(".source .fold").count()) == (2 * CONTEXT_COUNT + 1, 2)
    page.locator(".instructions .fold").first.click()
    assert rows.count() == 2 * CONTEXT_COUNT + 1 + COLD_COUNT
    page.locator(".jump").click()
    assert page.locator(".selected .code").all_inner_texts() == ["1: dec %eax", "dec eax"]


def test_page_leaves_out_cold_code_before_it_leaves_out_a_function(long_function, monkeypatch):
    functions = long_function.annotate("main", profile=long_function.samples) * 3

    def list_cold_runs(size_limit):
        """Return whether each section of the page has the rows of its first run."""
        monkeypatch.setattr(annotate_page, "_MAX_DATA_SIZE", size_limit)
        page = annotate_page.render_page(functions, None, [], [], fold=True)
        sections = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["sections"]
        return tuple(section["code"][0][0] is not None for section in sections)

    stages = list(dict.fromkeys(map(list_cold_runs, range(0, 12_000, 300))))
    assert stages == [(True,), (True, False), (True, False, False), (True, True, False), (True, True, True)]


def test_loop_margin_has_one_width_at_any_depth(work, open_output):
    depth = 12
    loops = "".join(f"for (int i{level} = 0; i{level} < n; i{level}++)\n" for level in range(depth))
    source = work.write(
        "a.c", f"int main(int n, char **v) {{\n{loops} v++; }}\nint flat(void) {{ return 1; }}"
    )
    db = build_test_index(work.run_gcc("-g", "-O0", source)).db
    text = run_cidx("annotate", "main", "flat", "--db", db).stdout
    assert len({len(margin) for margin in re.findall(r"(?m)^(.*?)  0x\w+  ", text)}) == 1
    assert re.search(rf"\|{depth} +\+>", text) and "| | | +>" in text
    page = open_output("annotate", "main", "flat", "--db", db, "--html", "page.html")
    assert page.locator("td.loops", has_text=str(depth)).count()
    width = page.locator("th.loops").bounding_box()["width"]
    page.locator("nav a", has_text="flat").click()
    page.locator("h2", has_text="flat").wait_for()
    assert page.locator("th.loops").bounding_box()["width"] == pytest.approx(width, abs=1)


def test_page_of_cpython_is_small_and_quick(work, open_output):
    is_shared = sysconfig.get_config_var("Py_ENABLE_SHARED")
    library = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
    script = "import ast, inspect, typing; [ast.unparse(ast.parse(inspect.getsource(m))) for m in (ast, typing) * 3]"
    recording = record_profile(work, "--call-graph", "dwarf", "-F", "1000", sys.executable, "-c", script)
    db = build_test_index(library if is_shared else Path(sys.executable).resolve()).db
    page = open_output("annotate", "-p", recording, "--db", db, "--html", "page.html")
    assert (work / "page.html").stat().st_size < 3_000_000
    # The page's CPU time, since a busy machine lengthens its wall time.
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.reload()
    page.locator(".frame").get_by_text("_PyEval_EvalFrameDefault", exact=True).first.click()
    page.locator("h2", has_text="_PyEval_EvalFrameDefault").wait_for()
    page.locator(".instructions .fold").first.wait_for()
    metrics = {
        metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]
    }
    assert 0 < metrics["TaskDuration"] < 2
