"""`where` with a load address, a memory map, and return addresses."""

import csv
from itertools import pairwise

import pytest

import cidx
from tests.support import (
    SOURCES,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    get_symbol_range,
    read_llvm_disassembly,
    require_tools,
    run_cidx,
)

SOURCE = SOURCES / "crashing.c"
LAYOUTS = {
    "pie": ["-pie"],
    "fixed": ["-no-pie"],
    "lld": ["-pie", "--ld-path=ld.lld-19"],
    "fixed-lld": ["-no-pie", "--ld-path=ld.lld-19"],
}


def patch_copy(work, program):
    """Return a copy with a long run path, which moves the code of a non-PIE program within its file."""
    copy = work.run_objcopy(program, out=f"installed/{program.name}")
    work.run("patchelf", "--set-rpath", "/opt/" + "long" * 40, copy)
    return copy


def run_program(work, layout, is_patched=False):
    """Run a program, and return its path, its saved map, its load address and three run-time addresses."""
    require_tools("ld.lld-19")
    program = work.run_clang("-g", "-O1", *LAYOUTS[layout], SOURCE, out=layout)
    executed = patch_copy(work, program) if is_patched else program
    addresses, *maps = work.run(executed, "maps").splitlines()
    base = next(line for line in maps if line.endswith(str(executed))).partition("-")[0]
    return program, work.write("maps", "\n".join(maps)), base, addresses.split()


@pytest.mark.parametrize("is_patched", [False, True])
@pytest.mark.parametrize("debug_only", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_code_data_and_zeroed_data_translate(work, layout, debug_only, is_patched):
    program, maps, base, addresses = run_program(work, layout, is_patched)
    indexed_file = (
        work.run_objcopy(program, "--only-keep-debug", out=f"debug/{layout}") if debug_only else program
    )
    index = build_test_index(indexed_file)
    expected = [
        get_symbol_address(program, "outer"),
        get_symbol_address(program, "counter"),
        get_symbol_range(program, "zeroed")[-1],
    ]
    for options in {"maps": maps}, {"load_address": int(base, 16)}:
        hits = [hit for [hit] in index.where_many(addresses, **options)]
        assert [hit.address for hit in hits] == expected
        assert [hit.symbol for hit in hits] == ["outer", "counter", "zeroed"]
    with cidx.open(index.db) as opened:
        symbolizer = opened.symbolizer()
        log = [f"#0  0x{int(addresses[0], 16):016x} in ?? ()", *maps.read_text().splitlines()]
        [frame] = symbolizer.feed(log) + symbolizer.finish()
    assert frame.location.address == expected[0]


def test_original_translates_when_only_its_patched_copy_is_indexed(work):
    program, maps, base, [outer, *_] = run_program(work, "fixed")
    index = build_test_index(patch_copy(work, program))
    for options in {"maps": maps}, {"load_address": int(base, 16)}:
        assert index.lookup_address(outer, **options).address == get_symbol_address(program, "outer")


@pytest.mark.parametrize("layout", ["pie", "fixed"])
def test_code_mapping_that_matches_no_segment_is_a_miss(work, layout):
    program, _, base, _ = run_program(work, layout)
    start = int(base, 16) + 0x2000
    maps = work.write("maps", f"{start:x}-{start + 0x2000:x} r-xp 00002000 fe:00 1 {program}")
    [miss] = build_test_index(program).where(start + 0x10, maps=maps)
    assert "matches no segment" in miss.miss


def test_command_says_what_it_assumed_and_why_it_missed(work):
    program, maps, _, [outer, *_] = run_program(work, "pie")
    starts = {
        line.split()[-1].rpartition("/")[2]: line.partition("-")[0] for line in maps.read_text().splitlines()
    }
    operands = [outer, outer, starts["libc.so.6"], starts["[stack]"], "0x10"]
    result = run_cidx(
        "where", "--db", build_test_index(program).db, "--maps", maps, "--format", "json", *operands
    )
    hit, _, library, stack, unmapped = result.records
    assert (result.status, hit["runtime_address"], hit["symbol"]) == (1, outer, "outer")
    assert library["miss"].endswith("libc.so.6 is not indexed") and "[stack]" in stack["miss"]
    assert unmapped["miss"] == "outside every mapping"
    assert result.stderr.count("assuming") == 1


def test_return_address_keeps_the_raw_one_and_plain_where_stays_exact(work):
    program = work.run_gcc("-g", SOURCE)
    code = read_llvm_disassembly(program, within=get_symbol_range(program, "main"))
    [(call, after)] = [pair for pair in pairwise(code) if "<outer>" in pair[0].operands]
    arguments = ["where", "--db", build_test_index(program).db, hex(after.address)]
    [hit] = run_cidx(*arguments, "--pc", "return", "--format", "json").records
    assert (hit["address"], hit["raw_address"], hit["pc_rule"]) == (
        hex(call.address),
        hex(after.address),
        "call",
    )
    assert hit["frames"][0]["line"] == find_marker_line(SOURCE, "CALL_OUTER")
    [row] = csv.DictReader(run_cidx(*arguments, "--pc", "return", "--format", "csv").stdout.splitlines())
    assert (row["address"], row["raw_address"]) == (hex(call.address), hex(after.address))
    [plain] = run_cidx(*arguments, "--format", "json").records
    assert plain["address"] == hex(after.address) and "pc_rule" not in plain
    assert "follows no call" in run_cidx(*arguments[:-1], hex(call.address), "--pc", "return").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [("hello", "no mappings"), ("Title\n400000-401000 r-xp", "line 2"), (None, "No such file")],
)
def test_bad_map_is_rejected_with_its_cause(work, text, cause):
    maps = work.write("maps", text) if text else work / "maps"
    with pytest.raises(cidx.BadInput, match=f"maps: {cause}"):
        build_test_index(work.run_gcc(SOURCE)).where(0x1000, maps=maps)
