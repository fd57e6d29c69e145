"""Standalone AMD code objects, compared with LLVM's tools and their source."""

import os
import re
from functools import cache

import pytest

import cidx
from benchmarks.gpu_listings import parse_amd_instructions
from cidx.indexer.build.api import build_bytes
from tests.indexer.formats.gpu.gpu_tools import compile_hsaco
from tests.support import (
    build_test_index,
    find_elf_section,
    get_symbol_address,
    get_symbol_range,
    read_llvm_frames,
    read_reference_line_sequences,
    run_cidx,
    run_tool,
)

SPILLING = """
extern "C" __attribute__((global, amdgpu_num_vgpr(24))) void crowded(volatile float *o) {
  float a[60];
#pragma unroll
  for (int i = 0; i < 60; ++i) a[i] = o[i];
#pragma unroll
  for (int i = 0; i < 60; ++i) o[i] = a[59 - i];
}
extern "C" __attribute__((global)) void roomy(float *o) { *o = 1; }
"""
GLOBAL_LOADS_IN_LOOPS = """
SELECT line FROM instructions WHERE loop_id IS NOT NULL AND mnemonic GLOB 'global_load*' GROUP BY file, line
"""


@pytest.fixture(scope="module")
def built(module_work):
    @cache
    def build(target):
        path = compile_hsaco(module_work, target)
        return path, build_test_index(path)

    return build


def get_instruction_texts(index):
    return dict(index.sql("SELECT address, trim(mnemonic || ' ' || operands) FROM instructions"))


def assemble_relocatable(work, target, *flags, name="k"):
    """Assemble the kernels into a relocatable object. Unless `name` is "k", it is added to their names."""
    renames = [f"-D{function}={function}_{name}" for function in ("nest", "scratch", "callee") if name != "k"]
    source = compile_hsaco(work, target, "-S", *flags, *renames, out=f"{name}.s")
    wave = ["-mattr=+wavefrontsize64"] if "-mwavefrontsize64" in flags else []
    return work.assemble("amdgcn-amd-amdhsa", f"-mcpu={target}", *wave, source, out=f"{name}.o")


@pytest.mark.parametrize(
    "target", ["gfx803", "gfx90a:sramecc+:xnack-", "gfx942", "gfx1030", "gfx1100", "gfx1200"]
)
def test_text_frames_calls_and_loops(built, target):
    path, index = built(target)
    assert index.sql("SELECT arch, target FROM objects") == [("amdgcn", target)]
    listed = parse_amd_instructions(run_tool("llvm-objdump-19", "-d", path))
    assert len(listed) > 100 and listed.items() <= get_instruction_texts(index).items()
    code = [*get_symbol_range(path, "nest")[::4], *get_symbol_range(path, "scratch")[::4]]
    expected_frames = read_llvm_frames(path, code)
    assert max(map(len, expected_frames.values())) == 3
    for address, hit in index.lookup_addresses(code).items():
        assert [(os.path.normpath(frame.file), frame.line, frame.column) for frame in hit.frames] == [
            frame[1:] for frame in expected_frames[address]
        ]
    assert index.sql("SELECT caller, callee FROM calls") == [("nest", "callee(float const*, int)")]
    assert sorted(index.query_column("SELECT depth FROM loops WHERE function = 'nest'")) == [1, 2]


@pytest.mark.parametrize("target", ["gfx90a", "gfx1200"])
def test_call_in_a_relocatable_object_follows_its_relocation(work, target):
    index = build_test_index(assemble_relocatable(work, target, "-ffunction-sections"))
    assert index.sql("SELECT caller, callee FROM calls") == [("nest", "callee(float const*, int)")]
    entry = index.query_value("SELECT address FROM functions WHERE name GLOB 'callee*'")
    assert index.query_value("SELECT target_address FROM calls") == entry
    assert index.lookup_address("scratch").frames[0].line in range(28, 34)
    assert index.lookup_address("nest").frames[0].line in range(14, 28)


def test_each_kernel_is_read_in_its_own_wave_size(work):
    narrow = assemble_relocatable(work, "gfx1030", name="narrow")
    wide = assemble_relocatable(work, "gfx1030", "-mwavefrontsize64", "-cuid=wide", name="wide")
    index = build_test_index(
        work.run_lld("-shared", "--allow-multiple-definition", narrow, wide, out="both.hsaco")
    )
    assert {kernel.name: kernel.wave_size for kernel in index.kernels("nest_*")} == {
        "nest_narrow": 32,
        "nest_wide": 64,
    }
    for name, register in (("nest_narrow", "vcc_lo"), ("nest_wide", "vcc")):
        texts = [row.text for row in index.disasm(name) if row.text.startswith("v_")]
        assert set(re.findall(r"vcc\w*", " ".join(texts))) == {register}


def test_kernels_have_the_resources_that_the_compiler_reports(work):
    work.write("s.hip", SPILLING)
    path = compile_hsaco(work, "gfx906", source="s.hip")
    index, notes = build_test_index(path), run_tool("llvm-readelf-19", "--notes", path)
    fields = {
        "registers": "vgpr_count",
        "scalar_registers": "sgpr_count",
        "scratch_bytes": "private_segment_fixed_size",
        "spills": "vgpr_spill_count",
    }
    for field, key in fields.items():
        assert [getattr(kernel, field) for kernel in index.kernels()] == list(
            map(int, re.findall(rf"\.{key}: +(\d+)", notes))
        )
    assert index.query_column("SELECT name FROM kernels WHERE spills > 0") == ["crowded"]


def test_one_statement_finds_the_global_loads_in_loops(built):
    assert 23 in built("gfx942")[1].query_column(GLOBAL_LOADS_IN_LOOPS)


def test_kernels_command(built):
    path, index = built("gfx942")
    nest, scratch = run_cidx("kernels", "--format", "json", "--db", index.db).records
    assert (nest["name"], nest["target"], nest["shared_bytes"], nest["wave_size"]) == (
        "nest",
        "gfx942",
        1024,
        64,
    )
    assert (nest["address"], nest["size"]) == (
        hex(get_symbol_address(path, "nest")),
        len(get_symbol_range(path, "nest")),
    )
    assert scratch["scratch_bytes"] >= 800
    result = run_cidx("kernels", "scr*", "callee", "--db", index.db)
    assert result.status == 1 and "callee: no kernel" in result.stderr
    assert result.stdout.split()[-1] == "scratch" and "nest\n" not in result.stdout


def test_bytes_in_memory_support_profiler_queries(built, tmp_path):
    path, _ = built("gfx942")
    report = build_bytes(memoryview(path.read_bytes()), "jit-1", db=tmp_path / "m.db")
    assert [(outcome.path, outcome.status) for outcome in report.outcomes] == [("memory://jit-1", "indexed")]
    text, nest = find_elf_section(path, ".text"), get_symbol_address(path, "nest")
    offset = nest - text.address + text.file_offset
    with cidx.open(report.db) as index:
        assert (index.file_offset_of(nest), index.address_of(offset, object="jit-1")) == (offset, nest)
        for outside in (1 << 40, -1, 1 << 64):
            assert (
                index.file_offset_of(outside)
                is index.address_of(outside)
                is index.instruction_at(outside)
                is None
            )
        first = index.instruction_at(nest + 1)
        assert first.text == parse_amd_instructions(run_tool("llvm-objdump-19", "-d", path))[nest]
        assert (first.address, first.file_offset, first.frames[0].line) == (nest, offset, 14)
        assert {
            address: (symbol.name, symbol.is_kernel) for address, symbol in index.kernel_map().items()
        } == {
            get_symbol_address(path, name): (name, name != "_Z6calleePKfi")
            for name in ("_Z6calleePKfi", "nest", "scratch")
        }
        spans = index.line_map()
    covered = [
        address
        for rows in read_reference_line_sequences(path)
        for address in range(rows[0].address, rows[-1].address)
    ]
    assert [address for span in spans for address in range(span.start, span.end)] == sorted(covered)
    assert max(len(span.frames) for span in spans) == 3


def test_bytes_that_are_no_object_are_reported(tmp_path):
    for data, status in ((b"", "skipped"), (b"\x7fELF\2\1", "failed")):
        assert [outcome.status for outcome in build_bytes(data, "x", db=tmp_path / "m.db").outcomes] == [
            status
        ]
    with pytest.raises(cidx.BadRequest):
        build_bytes(b"", "", db=tmp_path / "m.db")


def test_object_loaded_twice_and_unloaded_once(built):
    path, built_index = built("gfx942")
    nest, first, second = get_symbol_address(path, "nest"), 0x7F00_0000_0000, 0x7F80_0000_0000
    with cidx.open(built_index.db) as index:
        space = index.address_space()
        space.load(path, first)
        space.load(path.as_uri(), second)
        assert [space.where(base + nest)[0].symbol for base in (first, second)] == ["nest", "nest"]
        space.unload(first)
        assert isinstance(space.where(first + nest)[0], cidx.Miss)
        assert space.translate(second + nest).address == nest


def test_model_that_llvm_lacks_keeps_its_lines(work):
    index = build_test_index(compile_hsaco(work, "gfx700"))
    assert "cannot decode gfx700" in index.query_value(
        "SELECT message FROM problems WHERE kind = 'no_decoder'"
    )
    hit = index.lookup_address("nest")
    assert (hit.instruction, hit.frames[0].line, len(index.kernels())) == (None, 14, 2)


def test_next_build_fills_in_instructions(work):
    paths = [compile_hsaco(work, "gfx906"), compile_hsaco(work, "gfx1100")]
    db, no_llvm = work / "c.db", work.run_gcc("-shared", work.write("e.c", "int x;"), out="empty.so")
    result = run_cidx("build", *paths, "--disassembler", no_llvm, "--db", db)
    assert result.status == 0 and result.stderr.count("not a usable LLVM library") == 1
    again = build_test_index(*paths, db=db)
    assert [(outcome.status, outcome.message) for outcome in again.report.outcomes] == [
        ("enriched", "added instructions")
    ] * 2
    assert again.query_value("SELECT count(*) FROM problems") == 0
    assert again.query_value("SELECT count(DISTINCT object_id) FROM instructions WHERE line = 23") == 2


def test_damaged_note_loses_only_the_resources(built, work):
    data = built("gfx942")[0].read_bytes()
    offset = data.index(b"AMDGPU\0\0") + 8
    (work / "d.hsaco").write_bytes(data[:offset] + b"\xc1" + data[offset + 1 :])
    index = build_test_index(work / "d.hsaco")
    assert [(kernel.name, kernel.registers) for kernel in index.kernels()] == [
        ("nest", None),
        ("scratch", None),
    ]
    assert index.query_value("SELECT kind FROM problems") == "damaged"
