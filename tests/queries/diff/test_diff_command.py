"""`cidx diff`: its operands, pairing, reports and rules."""

import csv
import io
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.queries.diff import instructions
from tests.indexer.formats.gpu.gpu_tools import compile_hsaco
from tests.support import (
    REPOSITORY,
    build_test_index,
    find_elf_section,
    find_marker_line,
    get_symbol_range,
    run_cidx,
)

SOURCE = """
int consume(int), total;
void fill(char *), emit(const char *);
static inline int mix(int value) {
#ifdef NEW
  value = consume(value ^ 0x1234) * consume(value + 77); // NEW MIX
#endif
  return value * 5 + total;
}
#ifdef NEW
int added(int value) { return consume(value) + 1; }
#define BUFFER_SIZE 8000
#define TEXT "new text" /* a line that renumbers the later ones */
#define NAME after
#else
int removed(int value) { return consume(value) * value; }
#define BUFFER_SIZE 200
#define TEXT "old text"
#define NAME before
#endif
int grown(int value) { return value > 9 ? consume(mix(value)) - 3 : 0; }
void buffered(void) { char buffer[BUFFER_SIZE]; fill(buffer); }
void speak(void) { emit(TEXT); } // SPEAK
int NAME(int value) { return value * value - 12345; }
int constant(void) { return total; }
"""
FLAGS = ("-O2", "-g", "-fPIC", "-shared", "-fno-stack-clash-protection")
STATUSES = {
    "added": "added",
    "removed": "removed",
    "grown": "changed",
    "buffered": "changed",
    "speak": "changed",
}


def get_statuses(changes):
    return {change.function: change.status for change in changes}


@pytest.fixture(scope="module")
def builds(module_work):
    source = module_work.write("lib.c", SOURCE)
    old = module_work.run_gcc(*FLAGS, source, out="old/lib.so")
    new = module_work.run_gcc(*FLAGS, "-DNEW", source, out="new/lib.so")
    index = build_test_index(old, label="v1")
    build_test_index(new, label="v2", db=index.db)
    return old, new, index


def run_diff(builds, *options):
    return run_cidx("diff", "label:v1", "label:v2", *options, "--db", builds[2].db)


def get_size(path, name):
    return len(get_symbol_range(path, name))


def test_json_has_a_record_for_each_difference_with_the_largest_first(builds):
    old, new, _ = builds
    result = run_diff(builds, "--format", "json")
    assert result.status == 0
    assert {record["function"]: record["status"] for record in result.records} == STATUSES
    for record in result.records:
        name, status = record["function"], record["status"]
        assert record["old_size"] == (None if status == "added" else get_size(old, name))
        assert record["new_size"] == (None if status == "removed" else get_size(new, name))
        assert (record["target"], record["old_registers"], record["new_spills"]) == (None, None, None)
    effects = [abs((record["new_size"] or 0) - (record["old_size"] or 0)) for record in result.records]
    assert effects == sorted(effects, reverse=True)
    rows = csv.DictReader(io.StringIO(run_diff(builds, "--format", "csv").stdout))
    assert {row["function"]: row["status"] for row in rows} == STATUSES


def test_report_has_renames_frames_and_section_totals(builds):
    old, new, index = builds
    diff = index.diff(old, new)
    assert [(entry.old_function, entry.new_function) for entry in diff.renamed] == [("before", "after")]
    [buffered] = [change for change in diff.changes if change.function == "buffered"]
    assert 200 < buffered.old_frame_size < 240 and 8000 < buffered.new_frame_size < 8040
    [text] = [section for section in diff.sections if section.section == ".text"]
    assert (text.old_size, text.new_size) == tuple(
        find_elf_section(path, ".text").size for path in (old, new)
    )
    assert diff.new_size - diff.old_size == sum(change.size_delta for change in diff.changes)


def test_growth_is_attributed_to_the_inlined_function_and_its_new_line(builds, module_work):
    old, new, index = builds
    [grown] = index.diff(old, new, function="grown").changes
    assert grown.inlined[0].function == "mix"
    assert grown.lines[0].new_line == find_marker_line(module_work / "lib.c", "NEW MIX")
    assert sum(callee.new_size - callee.old_size for callee in grown.inlined) == grown.size_delta
    assert sum(line.new_size - line.old_size for line in grown.lines) == grown.size_delta
    [speak] = index.diff(old, new, function="spe*").changes
    assert [line.new_line for line in speak.lines] == [find_marker_line(module_work / "lib.c", "SPEAK")]
    output = run_diff(builds).stdout
    assert "inlined mix" in output and f"lib.c:{grown.lines[0].new_line}" in output


def test_instruction_diff_shows_only_the_real_difference(builds):
    lines = run_diff(builds, "--instructions", "--function", "speak").stdout.splitlines()
    [removed], [added] = ([line for line in lines if line.startswith(marker)] for marker in "-+")
    assert 'lea rdi, ["old text"]' in removed and 'lea rdi, ["new text"]' in added
    assert any(line.endswith("jmp <emit>") for line in lines)


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        *[
            (rule, 1)
            for rule in ("changed", "added", "removed", "renamed", "size+2%", "size+10", "frame>4096")
        ],
        *[(rule, 1) for rule in ("Frame + 100%", "function-size+5", "spills,size")],
        *[(rule, 0) for rule in ("size+900%", "size>100000", "frame>9000", "spills", "registers+1")],
    ],
)
def test_rules(builds, rule, status):
    assert len(builds[2].diff("label:v1", "label:v2", explain=0, fail_on=rule).violations) == status


def test_rules_set_the_exit_status(builds):
    result = run_diff(builds, "--fail-on", "spills", "--fail-on", "frame>4096")
    assert result.status == 1 and "frame>4096: buffered has 8,0" in result.stderr
    assert run_cidx("diff", "label:v1", "label:v1", "--fail-on", "changed", "--db", builds[2].db).status == 0
    result = run_diff(builds, "--fail-on", "size-2")
    assert result.status == 2 and '"size-2" is not a rule' in result.stderr


def test_index_files_need_no_other_index(builds, work):
    old_db, new_db = (build_test_index(path).db for path in builds[:2])
    result = run_cidx("diff", old_db, new_db, "--format", "json", cwd=work.directory)
    assert {record["function"]: record["status"] for record in result.records} == STATUSES
    assert get_statuses(builds[2].diff(old_db, "label:v2").changes) == STATUSES


def test_one_operand_is_compared_with_its_previous_build(builds, work):
    library = work / "lib.so"
    library.write_bytes(builds[0].read_bytes())
    index = build_test_index(library)
    with pytest.raises(cidx.UnknownObject, match="no previous build"):
        index.diff("lib.so")
    library.write_bytes(builds[1].read_bytes())
    build_test_index(library, db=index.db)
    for operand in ("lib.so", index.db):
        diff = index.diff(operand, instructions=True)
        assert get_statuses(diff.changes) == STATUSES
        assert all(change.instructions for change in diff.changes if change.status == "changed")


def test_objects_are_paired_by_name_and_statics_by_source_file(work):
    template = """
    static __attribute__((noinline)) int helper(int x) {{ return {}; }}
    int {}(int x) {{ return helper(x); }}
    """
    work.write("other.c", "int other(void) { return 1; }")
    db = work / "cidx.db"
    for label, bodies, order in [("1", ("x * 3", "x * 5"), "ab"), ("2", ("x * 5", "x * 5"), "ba")]:
        for name, body in zip("ab", bodies, strict=True):
            work.write(f"{label}/{name}.c", template.format(body, name))
        sources = [f"{label}/{name}.c" for name in order]
        paths = [work.run_gcc(*FLAGS, *sources, out=f"{label}/libab.so.{label}")]
        paths += [work.run_gcc(*FLAGS, "-c", "other.c", out="2/other.o")] if label == "2" else []
        index = build_test_index(*paths, db=db, label=label)
    changes = index.diff("label:1", "label:2").changes
    assert sorted((change.status, change.function, change.file[-3:]) for change in changes) == [
        ("added", "other", "r.c"),
        ("changed", "helper", "a.c"),
    ]


def test_missing_fingerprints_are_reported_and_not_guessed(builds):
    lines_only_db = build_test_index(builds[0], lines_only=True).db
    result = run_cidx("diff", lines_only_db, build_test_index(builds[1]).db, "--format", "json")
    assert result.status == 1
    assert "--lines-only" in result.stderr and "could not be compared" in result.stderr
    assert "speak" not in {record["function"] for record in result.records}


def test_an_upgraded_index_has_no_fingerprints_and_says_so(work):
    db = shutil.copy(REPOSITORY / "tests/migrations/formats/format_1.db", work / "old.db")
    cidx.upgrade(db)
    result = run_cidx("diff", "libsample.so", "libsample.so", "--fail-on", "changed", "--db", db)
    assert result.status == 1 and "0 changed" in result.stdout and "unchanged" not in result.stdout
    assert "was indexed without fingerprints" in result.stderr


def test_kernel_resources_and_the_spills_rule(work):
    source = """
    extern "C" __attribute__((global, amdgpu_num_vgpr(LIMIT))) void crowded(volatile float *o) {
      float a[60];
    #pragma unroll
      for (int i = 0; i < 60; ++i) a[i] = o[i];
    #pragma unroll
      for (int i = 0; i < 60; ++i) o[i] = a[59 - i];
    }
    """
    work.write("crowded.hip", source)
    old, new = (
        compile_hsaco(work, "gfx906", f"-DLIMIT={limit}", source="crowded.hip", out=f"{limit}.hsaco")
        for limit in (128, 32)
    )
    index = build_test_index(old, new)
    diff = index.diff(old, new, fail_on=["spills", "registers"])
    [change] = diff.changes
    assert (change.function, change.target, change.old_spills) == ("crowded", "gfx906", 0)
    assert change.new_registers <= 32 < 60 <= change.old_registers and change.new_spills >= 28
    assert [violation.partition(":")[0] for violation in diff.violations] == ["spills"]
    assert index.diff(new, old, fail_on="spills").violations == ()


def test_page_links_functions_to_their_differences(builds, open_output):
    page = open_output("diff", "label:v1", "label:v2", "--db", builds[2].db, "--html", "page.html")
    assert sorted(page.locator("nav .name").all_inner_texts()) == sorted(STATUSES)
    assert "mix" in page.locator("section:visible .causes").inner_text()
    page.get_by_role("link", name="speak").click()
    section = page.locator("section:visible", has_text="speak")
    assert section.locator(".removed .name").all_inner_texts() == ['lea rdi, ["old text"]']
    assert section.locator(".added .name").all_inner_texts() == ['lea rdi, ["new text"]']
    page.get_by_label("changed").uncheck()
    page.get_by_label("Filter functions").fill("REM")
    assert page.locator("nav .name:visible").all_inner_texts() == ["removed"]


def test_markup_stays_text_in_the_page(work, open_output):
    markup = "</table><script>alert(1)</script>"
    source = work.write("<b>.c", 'const char *f(void) { return "<img src=x>" TEXT; }')
    paths = [
        work.run_objcopy(
            work.run_gcc(*FLAGS, f'-DTEXT="{name}"', source), f"--redefine-sym=f={markup}", out=name
        )
        for name in ("<i>", "<u>")
    ]
    page = open_output("diff", *paths, "--db", build_test_index(*paths).db, "--html", "page.html")
    assert "<img src=x><u>" in page.locator(".added .name").inner_text()
    assert page.locator("img, b, i, u").count() == 0 and page.locator("script").count() == 2


@given(st.lists(st.integers(0, 5), max_size=120), st.lists(st.integers(0, 5), max_size=120))
def test_windows_yield_a_common_subsequence(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(instructions, "_WINDOW_SIZE", 20)
        matches = list(instructions._iter_matches(old, new))
        assert list(instructions._iter_matches(old, old)) == [(index, index) for index in range(len(old))]
    assert all(old[old_index] == new[new_index] for old_index, new_index in matches)
    assert all(list(indexes) == sorted(set(indexes)) for indexes in zip(*matches, strict=True))
