"""`cidx symbolize` chooses among the builds of a path by the evidence of each trace."""

import csv
import random

import pytest

import cidx
from cidx.queries.logs.function_names import is_same_function
from cidx.queries.runtime.object_matching import match_object
from tests.queries.logs.test_symbolize import capture_gdb_log, capture_log, symbolize_log
from tests.support import (
    build_test_index,
    get_symbol_address,
    get_symbol_range,
    read_llvm_disassembly,
    run_cidx,
)

REPORT = """#include <execinfo.h>
void report(void) { void *f[DEPTH]; backtrace_symbols_fd(f, backtrace(f, DEPTH), 1); FAULT; }
"""
PARSE = "int parse(void) { report(); return 1; }\n"
RENDER = "int render(void) { report(); return 2; }\n"
MAIN = "int main(void) { return parse(); }\n"
ORIGINAL = REPORT + PARSE + RENDER + MAIN
# The same instructions at the same addresses, but for the target of main's call.
SWAPPED = REPORT + RENDER + PARSE + MAIN
SHIFTED = REPORT + 'asm(".fill 3, 1, 0x90");\n' + PARSE + RENDER + MAIN
ORIGINAL_LINES = [("report", 2), ("parse", 3), ("main", 5)]
SHIFTED_LINES = [("report", 2), ("parse", 4), ("main", 6)]
FIXED_ID = "0123456789abcdef"


def compile_app(work, source, *flags, depth=16, fault="0", out="app"):
    return work.run_gcc(
        "-g", f"-DDEPTH={depth}", f"-DFAULT={fault}", *flags, work.write("app.c", source), out=out
    )


def index_builds(work, sources, *flags, **options):
    """Build and index each source at one path. Return the index, and the backtrace of each build."""
    logs = []
    for source in sources:
        path = compile_app(work, source, *flags, **options)
        logs.append(capture_log(path))
        build_test_index(path, db=work / "cidx.db")
    return work / "cidx.db", logs


def get_hits(db, log, **options):
    locations = [frame.location for frame in symbolize_log(db, log, **options)]
    return [hit for hit in locations if isinstance(hit, cidx.Location) and hit.frames[0].line]


def get_certain_lines(db, log, **options):
    hits = get_hits(db, log, **options)
    assert [hit.doubtful for hit in hits] == [None] * len(hits)
    return [(hit.frames[0].function, hit.frames[0].line) for hit in hits]


def find_return_address(path, function):
    code = read_llvm_disassembly(path, within=get_symbol_range(path, function))
    return next(code[index + 1].address for index, line in enumerate(code) if "<report>" in line.operands)


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-rdynamic"]])
def test_each_trace_of_a_log_gets_its_own_build(work, flags):
    db, (old, new) = index_builds(work, [ORIGINAL, SHIFTED], *flags)
    # report is at the same address and line in both, so it is not doubtful even alone.
    assert get_certain_lines(db, old + new + old) == ORIGINAL_LINES + SHIFTED_LINES + ORIGINAL_LINES


def test_call_targets_decide_between_builds_with_the_same_return_addresses(work):
    db, (old, new) = index_builds(work, [ORIGINAL, SWAPPED])
    assert get_certain_lines(db, old) == ORIGINAL_LINES
    assert get_certain_lines(db, new) == [("report", 2), ("parse", 4), ("main", 5)]
    assert all("another build" in hit.doubtful for hit in get_hits(db, old, object="app"))
    assert get_certain_lines(db, old, object="id:1") == ORIGINAL_LINES


def test_undecided_answer_is_doubtful_in_every_format(work):
    db, (old, _) = index_builds(work, [ORIGINAL, SWAPPED], depth=2)
    outputs = {
        name: run_cidx("symbolize", "--db", db, "--format", name, stdin=old)
        for name in ("text", "json", "csv")
    }
    report, caller = outputs["json"].records
    assert report["doubtful"] is None and caller["frames"][0]["function"] == "render"
    assert "id:1" in caller["doubtful"] and "parse" in caller["doubtful"]
    assert f"(doubtful: {caller['doubtful']})" in outputs["text"].stdout
    assert [row["doubtful"] for row in csv.DictReader(outputs["csv"].stdout.splitlines())] == [
        "",
        caller["doubtful"],
    ]


def test_trace_that_contradicts_every_build_has_no_answer(work):
    log = capture_log(compile_app(work, SHIFTED))
    db, _ = index_builds(work, [ORIGINAL, SWAPPED])
    misses = [frame.location.miss for frame in symbolize_log(db, log) if "app" in frame.location.query]
    assert len(misses) == 4 and all("another build than the 2" in miss for miss in misses)


def test_earlier_lines_of_a_streamed_trace_are_evidence(work):
    db, (old, _) = index_builds(work, [ORIGINAL, SHIFTED])
    with cidx.open(db) as index:
        symbolizer = index.symbolizer()
        hits = [frame.location for line in old.splitlines() for frame in symbolizer.feed([line])]
    assert [(hit.frames[0].function, hit.frames[0].line) for hit in hits[:3]] == ORIGINAL_LINES
    assert (hits[-1].symbol, hits[-1].object_id, hits[-1].doubtful) == ("_start", 1, None)


@pytest.mark.parametrize(
    "template",
    [
        "#1  {address:#018x} in parse ()",
        "    #1 {before:#x} in parse ({path}+{before:#x})",
        " #1 {address:#018x} parse ({path}+{address:#x})",
        "C  [app+{offset:#x}]  parse+0x9",
    ],
)
def test_function_name_rejects_one_build_and_selects_another(work, template):
    original = compile_app(work, ORIGINAL, "-no-pie", out="original")
    address, path = find_return_address(original, "parse"), compile_app(work, SWAPPED, "-no-pie")
    log = template.format(address=address, before=address - 1, offset=address - 0x400000, path=path)
    db = build_test_index(path).db
    [frame] = symbolize_log(db, log)
    assert "parse" in frame.location.miss and "render" in frame.location.miss
    for source in ORIGINAL, SWAPPED + "int added;":
        build_test_index(compile_app(work, source, "-no-pie"), db=db)
    assert get_certain_lines(db, log) == [("parse", 3)]


def test_mapped_frames_choose_an_earlier_build_and_where_is_doubtful(work):
    path = compile_app(work, ORIGINAL, fault="*(volatile int *)0 = 0")
    db = build_test_index(path).db
    log = capture_gdb_log(
        work.run_objcopy(path, "--strip-all", out="deployed/app"), "bt", "info proc mappings"
    )
    log = log[log.index("#0") :]
    build_test_index(compile_app(work, SHIFTED, fault="*(volatile int *)0 = 0"), db=db)
    assert get_certain_lines(db, log) == ORIGINAL_LINES
    with cidx.open(db) as index:
        address, maps = log.split()[1], work.write("maps", log)
        assert "id:1" in index.where(address, maps=maps)[0].doubtful
        [hit] = index.where(address, maps=maps, object="id:1")
    assert (hit.object_id, hit.symbol, hit.doubtful) == (1, "report", None)


def test_build_id_finds_an_archived_build_unless_another_is_selected(work):
    path = compile_app(work, ORIGINAL, f"-Wl,--build-id=0x{FIXED_ID}")
    db, log = (
        build_test_index(path).db,
        f"#0 0x55 ({path}+{get_symbol_address(path, 'parse'):#x}) (BuildId: {FIXED_ID})",
    )
    build_test_index(compile_app(work, SWAPPED), db=db)
    assert get_certain_lines(db, log) == [("parse", 3)]
    assert "another build" in symbolize_log(db, log, object="app")[0].location.miss
    with cidx.open(db) as index, index.pool.acquire_session() as session:
        assert match_object(session, [2], str(path), FIXED_ID) == 1
        assert session.fetch_column("SELECT build_id FROM objects WHERE id = 1") == [FIXED_ID]


def test_shared_build_id_is_decided_by_path_and_then_by_evidence(work):
    flag = f"-Wl,--build-id=0x{FIXED_ID}"
    path = compile_app(work, ORIGINAL, flag)
    db, offset = build_test_index(path).db, find_return_address(path, "parse") - 1
    other = compile_app(work, "// One more line.\n" + ORIGINAL, flag, out="other")
    build_test_index(compile_app(work, SWAPPED, flag), other, db=db)
    template = f"#1 0x55 {{}} ({{}}+{offset:#x}) (BuildId: {FIXED_ID})"
    assert get_certain_lines(db, template.format("in parse", path)) == [("parse", 3)]
    assert get_certain_lines(db, template.format("in render", path)) == [("render", 3)]
    assert get_hits(db, template.format("", other))[0].object == str(other)
    assert "id:1" in get_hits(db, template.format("", path))[0].doubtful


def test_inlined_names_aliases_and_stripped_objects_are_no_contradiction(work):
    source = """
        void report(void);
        static inline __attribute__((always_inline)) void inner(void) { report(); }
        static int hidden(void) { inner(); return 1; }
        static int other_name(void) __attribute__((alias("hidden"), used));
        """
    path = work.run_gcc(
        "-g", "-shared", "-fPIC", "-fno-toplevel-reorder", work.write("a.c", source), out="liba.so"
    )
    code = read_llvm_disassembly(path, within=get_symbol_range(path, "hidden"))
    [offset] = [line.address for line in code if "<report@plt>" in line.operands]
    names = ["in hidden", "in other_name", "in inner", "inner a.c:2:65", "<null> <null>", "in hidden.part.0"]
    lines = [f"    #1 0x55 {name} (liba.so+{offset:#x})" for name in names]
    assert get_certain_lines(build_test_index(path).db, "\n".join(lines)) == [("inner", 2)] * len(names)
    stripped = work.run_objcopy(path, "--strip-all", out="stripped/liba.so")
    hits = [frame.location for frame in symbolize_log(build_test_index(stripped).db, "\n".join(lines))]
    assert [(hit.address, hit.doubtful) for hit in hits] == [(offset, None)] * len(names)


@pytest.mark.parametrize(
    ("logged", "indexed_name", "expected"),
    [
        ("geo::area(int)", "_ZN3geo4areaEi", True),
        ("_ZN3geo4areaEi", "geo::area(int)", True),
        ("geo::area(int) [clone .cold]", "geo::area(int) (.cold)", True),
        ("std::vector<int, std::allocator<int> >::at(unsigned long)", "_ZNSt6vectorIiSaIiEE2atEm", True),
        ("main::{lambda()#1}::operator()() const", "main::'lambda'()::operator()() const", True),
        ("(anonymous namespace)::run()", "_ZN12_GLOBAL__N_13runEv", True),
        ("app::run::h0123456789abcdef", "_ZN3app3run17h0123456789abcdefE", True),
        ("parse", "parse.constprop.0.isra.0", True),
        ("malloc", "___interceptor_malloc", True),
        ("__GI___libc_read", "__libc_read", True),
        ("parse", "parse_all", False),
        ("Reader::run()", "Writer::run()", False),
    ],
)
def test_function_name_spellings(logged, indexed_name, expected):
    assert is_same_function(logged, indexed_name) == expected


def test_mutated_frames_get_one_answer_each(work):
    db, (log, _) = index_builds(work, [ORIGINAL, SHIFTED], "-rdynamic")
    lines = [
        *log.splitlines(),
        "    #1 0x55 in parse (app+0x1180)",
        " #2 0x00007f0000001180 (libc.so.6+0x3c050)",
        "#3  0x0000555555555180 in parse ()",
        "C  [app+0x1180]  parse+0x9",
        "RIP: 0010:parse+0x9/0x10 (P)",
    ]
    generator, mutated = random.Random(1), []
    for line in generator.choices(lines, k=2000):
        index = generator.randrange(len(line))
        replacement = generator.choice(["", "f" * 12, "0", "9", "(", "#", " ", "*", line[index]])
        mutated.append(line[:index] + replacement + line[index + 1 :])
    line_numbers = [frame.line_number for frame in symbolize_log(db, "\n".join(mutated))]
    assert len(set(line_numbers)) == len(line_numbers) > 1000
