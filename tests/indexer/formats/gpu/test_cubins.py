"""Cubins and fat binaries, against NVIDIA's tools and their source."""

import os
import random
import re
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache

import networkx
import psutil
import pytest

import cidx
from benchmarks.gpu_listings import parse_sass_instructions
from cidx.indexer.build.api import build_bytes
from cidx.indexer.imports.cfg.dot_parser import parse_dot
from cidx.indexer.imports.cfg.nvdisasm import parse_nvdisasm_functions
from cidx.indexer.pipeline import code_stage
from cidx.isa.decoders import nvdisasm
from tests.indexer.formats.gpu.gpu_tools import compile_cuda, compute_sha256, require_cuda_tool
from tests.support import (
    build_test_index,
    find_elf_section,
    make_cidx_environment,
    run_tool,
    summarize_frames,
)

RESOURCES = """
#include <cstdio>
extern "C" __global__ void __launch_bounds__(1024, 2) crowded(volatile float *o) {
  float a[60];
#pragma unroll
  for (int i = 0; i < 60; ++i) a[i] = o[i];
#pragma unroll
  for (int i = 0; i < 60; ++i) o[i] = a[59 - i];
}
extern "C" __global__ void sharing(int *o, int n) {
  __shared__ int s[1000];
  s[threadIdx.x] = n;
  __syncthreads();
  if (n == 7) __trap();
  o[0] = s[n];
}
extern "C" __global__ void printing(int n) { printf("%d", n); }
"""
SECOND_UNIT = """
__device__ __forceinline__ int triple(int x) { return x * x * x; }
extern "C" __global__ void other(int *o) { o[0] = triple(o[1]); }
"""
MODELS = [f"-gencode=arch=compute_{model},code=[sm_{model},compute_{model}]" for model in ("80", "90a")]
INSTRUCTIONS = "SELECT address, mnemonic, operands, flow, target_address, loop_id FROM instructions"


@pytest.fixture(scope="module")
def built(module_work):
    @cache
    def build(name, model=80, debug="-lineinfo"):
        flags = ("-cubin", debug, f"-arch=sm_{model}")
        path = compile_cuda(module_work, *flags, source=f"{name}.cu", out=f"{name}{model}{debug}.cubin")
        return path, build_test_index(path)

    return build


def read_listing(path, index):
    """Return nvdisasm's instructions for `path`, keyed by their addresses in `index`."""
    starts = dict(index.sql("SELECT name, address FROM sections"))
    listed = parse_sass_instructions(run_tool(require_cuda_tool("nvdisasm"), "-c", "-gi", path))
    return {starts[instruction.section] + instruction.offset: instruction for instruction in listed}


@pytest.mark.parametrize("model", [80, 90, 100])
def test_lines_chains_and_text_equal_nvdisasm(built, model):
    path, index = built("nest", model)
    assert index.sql("SELECT arch, target FROM objects") == [("cuda", f"sm_{model}")]
    listed = read_listing(path, index)
    assert len(listed) == index.query_value("SELECT count(*) FROM instructions")
    chains = set()
    for address, hit in index.lookup_addresses(listed).items():
        expected = listed[address]
        assert [(os.path.normpath(frame.file), frame.line) for frame in hit.frames] == expected.chain
        assert (hit.section, hit.section_offset) == (expected.section, expected.offset)
        assert hit.file_offset == find_elf_section(path, hit.section).file_offset + expected.offset
        assert re.fullmatch(
            re.sub(r"`\\\(.*\)", "0x[0-9a-f]+", re.escape(expected.text)), hit.instruction.text
        )
        chains.add(tuple(frame.function for frame in hit.frames))
    assert {("sq(float)", "poly(float)", "nest"), ("callee(float const*, int)",)} <= chains
    assert set(index.sql("SELECT caller, callee FROM calls")) == {("nest", "$nest$_Z6calleePKfi")}


def test_debug_build_has_lines_and_scopes_from_dwarf(built):
    path, index = built("nest", debug="-G")
    listed = read_listing(path, index)
    hits = index.lookup_addresses(listed)
    assert all(hit.frames[0].line == listed[address].chain[0][1] for address, hit in hits.items())
    chain = [("sq(float)", "nest.cu", 1), ("poly(float)", "nest.cu", 2), ("nest", "nest.cu", 15)]
    assert chain in [summarize_frames(hit.frames) for hit in hits.values()]
    assert index.sql("SELECT caller, callee FROM calls") == [("nest", "callee(float const*, int)")]


@pytest.mark.parametrize(
    ("name", "debug", "loops"),
    [
        ("nest", "-lineinfo", [([0xA0], 1, 2), ([0x150], 1, 4), ([0x1A0], 2, 1), ([0x3A0], 1, 1)]),
        ("switch", "-lineinfo", [([0x60], 1, 22)]),
        ("irreducible", "-lineinfo", [([0x150], 1, 3)]),
        ("irreducible", "-G", [([0x160, 0x4D0], 1, 5)]),
    ],
)
def test_graphs_equal_nvdisasm(built, name, debug, loops):
    """`loops` are the entries, depth and blocks that dominators give for the code of nvcc 13.0 to 13.5."""
    path, index = built(name, debug=debug)
    blocks, edges = set(), set()
    graphs = parse_dot(run_tool(require_cuda_tool("nvdisasm"), "-bbcfg", "-poff", path))
    for function in (function for graph in graphs for function in parse_nvdisasm_functions(graph)):
        base = (
            index.query_value("SELECT address FROM symbols WHERE name = ?", function.name)
            - function.blocks[0][0]
        )
        blocks |= {(base + start, base + end) for start, end in function.blocks}
        edges |= {(base + source, base + target) for source, target in function.edges}
    graph = networkx.DiGraph(index.sql("SELECT source_address, target_address FROM edges"))
    graph.add_edges_from(("start", entry) for entry in index.query_column("SELECT address FROM functions"))
    reached = networkx.descendants(graph, "start")  # nvdisasm omits unreachable blocks
    assert {
        block for block in index.sql("SELECT start_address, end_address FROM blocks") if block[0] in reached
    } == blocks
    assert set(graph.subgraph(reached).edges) == edges
    actual_loops = []
    for loop, depth, count in index.sql("SELECT id, depth, blocks FROM loops"):
        entries = index.query_column("SELECT address FROM loop_entries WHERE loop_id = ?", loop)
        actual_loops.append(([index.lookup_address(entry).section_offset for entry in entries], depth, count))
    assert sorted(actual_loops) == loops


def test_kernels_have_the_resources_that_cuobjdump_reports(work):
    work.write("r.cu", RESOURCES)
    path = compile_cuda(work, "-cubin", "-arch=sm_80", source="r.cu", out="r.cubin")
    index = build_test_index(path)
    usage = run_tool(require_cuda_tool("cuobjdump"), "-res-usage", path)
    expected = re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", usage)
    kernels = {kernel.name: kernel for kernel in index.kernels()}
    assert {
        (kernel.name, kernel.registers, kernel.scratch_bytes, kernel.shared_bytes)
        for kernel in kernels.values()
    } == {(name, *map(int, numbers)) for name, *numbers in expected}
    crowded, sharing = kernels["crowded"], kernels["sharing"]
    assert crowded.spills == run_tool(require_cuda_tool("nvdisasm"), "-c", path).count("SpillRefill") > 0
    assert (crowded.max_threads, sharing.spills, sharing.argument_bytes, sharing.wave_size) == (
        1024,
        0,
        12,
        32,
    )
    classes = dict(index.sql("SELECT mnemonic, flow FROM instructions WHERE function = 'sharing'"))
    assert (classes["EXIT"], classes["BPT.TRAP"], classes["BAR.SYNC.DEFER_BLOCKING"]) == (
        "return",
        "trap",
        "barrier",
    )


def test_relocatable_cubin_names_the_callees_outside_it(work):
    work.write("r.cu", RESOURCES)
    index = build_test_index(
        compile_cuda(work, "-cubin", "-rdc=true", "-arch=sm_80", source="r.cu", out="r.cubin")
    )
    assert index.sql("SELECT caller, callee FROM calls") == [("printing", "vprintf")]
    assert index.kernels("sharing")[0].shared_bytes == 4000


def test_linked_units_keep_their_own_inlined_names(work):
    work.write("o.cu", SECOND_UNIT)
    flags = ("-cubin", "-rdc=true", "-lineinfo", "-arch=sm_80")
    units = [
        compile_cuda(work, *flags, out="n.cubin"),
        compile_cuda(work, *flags, source="o.cu", out="o.cubin"),
    ]
    index = build_test_index(
        work.compile(require_cuda_tool("nvlink"), "-arch=sm_80", *units, out="both.cubin")
    )
    inlined = index.sql(
        "SELECT DISTINCT function, inlined_function FROM instructions WHERE inlined_function > ''"
    )
    assert {("other", "triple(int)"), ("flat", "sq(float)")} <= set(inlined) and len(inlined) == 5


@pytest.mark.parametrize(
    ("flags", "is_plain"),
    [
        (["-fatbin", "--no-compress"], True),
        (["-fatbin", "-Xfatbin=-compress-all", "--compress-mode=speed"], False),
        (["-c", "-Xfatbin=-compress-all", "--compress-mode=size"], False),
    ],
    ids=["plain", "lz4", "zstd in a host"],
)
def test_members_equal_cuobjdump(work, flags, is_plain):
    path = compile_cuda(work, *flags, *MODELS, out="k.o" if "-c" in flags else "k.fatbin")
    work.run(require_cuda_tool("cuobjdump"), "-xelf", "all", path)
    expected = {cubin.name.split(".")[-2]: cubin.read_bytes() for cubin in work.directory.glob("*.cubin")}
    members = [member for member in build_test_index(path, jobs=2).objects() if member.target]
    assert [member.name for member in members] == [f"{path.name}:0:sm_80", f"{path.name}:1:sm_90a"]
    assert {member.target: member.sha256 for member in members} == {
        target: compute_sha256(data) for target, data in expected.items()
    }
    for member in members:
        assert member.container_offset == (
            path.read_bytes().index(expected[member.target]) if is_plain else None
        )

    generator = random.Random(5)
    for _ in range(30 if "-fatbin" in flags else 0):
        damaged = bytearray(path.read_bytes())
        damaged[generator.randrange(4, 120)] = generator.randrange(256)
        assert len(build_bytes(damaged[:-1], "d", db=work / "d.db").failed) == 1


def test_sections_decoded_in_several_runs_give_the_same_rows(built, monkeypatch):
    path, reference = built("nest", debug="-G")
    runs, listing = [], nvdisasm.Nvdisasm.disassemble
    monkeypatch.setattr(
        nvdisasm.Nvdisasm, "disassemble", lambda *arguments: runs.append(arguments[2]) or listing(*arguments)
    )
    monkeypatch.setattr(code_stage, "_MAX_TASK_SIZE", 1)
    monkeypatch.setattr(code_stage, "_MIN_EXTERNAL_TASK_SIZE", 1)
    assert build_test_index(path).sql(INSTRUCTIONS) == reference.sql(INSTRUCTIONS)
    assert [len(symbols) for symbols in runs] == [1, 1, 1]


def write_fake_nvdisasm(work, body):
    """Write a fake nvdisasm that forwards --version and --help, and otherwise runs the shell command `body`."""
    script = f'#!/bin/sh\ncase "$1" in --version|--help) exec "{require_cuda_tool("nvdisasm")}" "$1";; esac\n{body}'
    path = work.write(f"site/{nvdisasm.WHEEL_DIRECTORY}/nvdisasm", script)
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("body", "cause"), [(None, "pip install nvidia-cuda-nvdisasm"), ("exit 3", "status 3")]
)
def test_lines_are_indexed_without_nvdisasm_and_the_next_build_adds_instructions(
    built, work, monkeypatch, body, cause
):
    path, reference = built("nest")
    program = body and write_fake_nvdisasm(work, body)
    with monkeypatch.context() as patch:
        patch.setattr(nvdisasm, "find_cuda_tool", lambda name: program)
        index = build_test_index(path)
        assert [outcome.status for outcome in build_test_index(path, db=index.db).report.outcomes] == [
            "unchanged"
        ]
    [advice] = index.report.outcomes[0].lacks_decoder
    assert cause in advice
    assert (index.line_map(), index.kernels()) == (reference.line_map(), reference.kernels())
    assert [outcome.message for outcome in build_test_index(path, db=index.db).report.outcomes] == [
        "added instructions"
    ]
    assert index.query_value("SELECT count(*) FROM problems") == 0
    assert [row[:5] for row in index.sql(INSTRUCTIONS)] == [row[:5] for row in reference.sql(INSTRUCTIONS)]


def test_model_that_nvdisasm_lacks_keeps_its_lines(built, work):
    data = bytearray(built("nest")[0].read_bytes())
    data[49] = 250  # the model, in e_flags
    [outcome] = build_bytes(data, "future", db=work / "f.db").outcomes
    assert "cannot decode sm_250" in outcome.lacks_decoder[0]
    with cidx.open(work / "f.db") as index:
        assert index.where("nest")[0].frames[0].line == 9


def test_nvdisasm_terminates_with_the_build_and_leaves_no_file(built, work):
    write_fake_nvdisasm(
        work, f'echo $$ > "{work / "pid.new"}"; mv "{work / "pid.new"}" "{work / "pid"}"; exec sleep 60'
    )
    (work / "tmp").mkdir()
    environment = make_cidx_environment({"TMPDIR": str(work / "tmp")})
    environment["PYTHONPATH"] += f"{os.pathsep}{work / 'site'}"
    command = [sys.executable, "-m", "cidx", "build", built("nest")[0], "--db", work / "k.db"]
    with subprocess.Popen(command, env=environment) as build:
        while not (work / "pid").exists() and build.poll() is None:
            time.sleep(0.02)
        child = psutil.Process(int((work / "pid").read_text()))
        build.kill()
    deadline = time.monotonic() + 10
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert not list((work / "tmp").iterdir())


def test_damaged_line_table_loses_only_lines(built, work, monkeypatch):
    path, _ = built("nest")
    monkeypatch.setattr(nvdisasm, "find_cuda_tool", lambda name: None)
    section, generator, problems = find_elf_section(path, ".debug_line"), random.Random(5), []
    for _ in range(60):
        data = bytearray(path.read_bytes())
        data[section.file_offset + generator.randrange(section.size)] = generator.randrange(256)
        report = build_bytes(data, "d", db=work / "d.db")
        assert not report.failed
        problems += report.outcomes[0].problems
    assert any("the lines at .debug_line" in problem for problem in problems)
