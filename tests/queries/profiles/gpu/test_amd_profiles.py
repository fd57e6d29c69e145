"""rocprofv3's PC samples and thread-trace statistics."""

import csv
import json
import tracemalloc

import pytest

from cidx import BadInput
from tests.indexer.formats.gpu.gpu_tools import compile_hip, compile_hsaco
from tests.queries.profiles.gpu.recordings import (
    find_index,
    make_rocprof_process,
    read_amd_code,
    write_csv,
    write_rocprof_json,
)
from tests.support import SOURCES, build_test_index, find_marker_line

GATHER = "_Z6gatherPKfPKiPfi"
VALUE_LINE, INDEX_LINE, USE_LINE = (
    find_marker_line(SOURCES / "stalls.cu", marker) for marker in ("VALUE", "INDEX", "USE")
)


@pytest.fixture(scope="module")
def hsaco(module_work):
    return compile_hsaco(module_work, "gfx942", source="stalls.cu")


@pytest.fixture(scope="module")
def index(hsaco):
    return build_test_index(hsaco)


def make_gather_samples(hsaco, wait_reason="waitcnt", issue_reason="issued"):
    code = read_amd_code(hsaco, GATHER)
    texts = [text for _, text in code]
    samples = [(*instruction, issue_reason, 1) for instruction in code]
    return [
        *samples,
        (*code[find_index(texts, "vmcnt|loadcnt")], wait_reason, 100),
        (*code[find_index(texts, "vmcnt|loadcnt", 1)], wait_reason, 800),
    ]


def get_top_lines(groups):
    return [group.line for group in groups[:2]]


@pytest.mark.parametrize("target", ["gfx90a", "gfx1100", "gfx1200"])
def test_top_line_is_the_indirect_load(work, target):
    hsaco = compile_hsaco(work, target, source="stalls.cu")
    path = write_rocprof_json(work / "results.json", make_rocprof_process(make_gather_samples(hsaco)))
    index = build_test_index(hsaco)
    assert get_top_lines(index.profile(path)) == [VALUE_LINE, INDEX_LINE]
    assert index.profile(index.read_profile(path, pc="exact"))[0].line == USE_LINE


def test_both_methods_and_all_processes_are_counted(index, hsaco, work):
    stochastic, host_trap = make_gather_samples(hsaco), make_gather_samples(hsaco, None, None)
    outside = [(0xFFFF_FFFF_FFFF_FFF0, None, None, 3)]
    processes = make_rocprof_process(stochastic), make_rocprof_process(stochastic + host_trap + outside)
    path = write_rocprof_json(work / "results.json", *processes)
    instruction_count = len(stochastic) - 2
    assert [
        (group.event, group.stall_reason, group.samples) for group in index.profile(path, by="stall")
    ] == [
        ("stochastic", "waitcnt", 1800),
        ("stochastic", "issued", 2 * instruction_count),
        ("host_trap", None, 903 + instruction_count),
    ]
    profile = index.read_profile(path, event="host_trap")
    assert get_top_lines(index.profile(profile)) == [VALUE_LINE, INDEX_LINE]
    assert [cause.samples for cause in profile.events[0].unresolved] == [3]


def test_thread_trace_counts_latency_and_moves_only_stalls(index, hsaco, work):
    samples = make_gather_samples(hsaco)
    stalls = {address: count for address, _, _, count in samples[-2:]}
    rows = [["CodeObj", "Vaddr", "Instruction", "Hitcount", "Latency", "Stall", "Idle", "Source"]]
    rows.append(
        [2, samples[0][0], f"; {GATHER}", 0, 0, 0, 0, "gather(float const*, int const*, float*, int)"]
    )
    for address, text, _, _ in samples[:-2]:
        rows.append([2, address, text, 1, 4 + stalls.get(address, 0), stalls.get(address, 0), 9, ""])
    path = write_csv(work / "stats.csv", rows, csv.QUOTE_NONNUMERIC)
    assert sum(group.samples for group in index.profile(path)) == sum(row[4] for row in rows[1:])
    top = index.profile(path, by="instruction")[0]
    assert (top.line, top.samples, top.rules) == (VALUE_LINE, 804, ("exact", "wait_counter"))


def test_padding_differs_only_if_it_has_samples(index, work):
    [(address,)] = index.sql("SELECT min(address) FROM instructions WHERE flow = 'data'")
    [(wait_address,)] = index.sql("SELECT min(address) FROM instructions WHERE operands = 'vmcnt(0)'")
    for padding_latency in (0, 4):
        rows = [
            ["CodeObj", "Vaddr", "Instruction", "Latency", "Stall"],
            [1, wait_address, "s_waitcnt vmcnt(0)", 4, 0],
            [1, address, "v_cndmask_b32_e32 v0, s0, v0, vcc", padding_latency, 0],
        ]
        group = index.profile(write_csv(work / "stats.csv", rows))[0]
        assert bool(group.unresolved) == bool(padding_latency)


def test_agent_and_uri_select_the_code_object(work, hsaco):
    flags = ("--offload-arch=gfx942", "--offload-arch=gfx941", "-fPIC", "-c")
    library = work.run_clang(
        "-shared", compile_hip(work, *flags, source="stalls.cu", out="k.o"), out="libk.so"
    )
    index = build_test_index(hsaco, library)
    uri = "file:///elsewhere/libk.so#offset=4096&size=1000"
    process = make_rocprof_process(make_gather_samples(hsaco), uri=uri, target="gfx942", kernels=[GATHER])
    group = index.profile(write_rocprof_json(work / "results.json", process), by="function")[0]
    assert group.object.endswith("libk.so:1:gfx942")


def test_other_build_is_refused(index, work):
    other = compile_hsaco(work, "gfx942", "-DSTRIDE=512", source="stalls.cu")
    process = make_rocprof_process(make_gather_samples(other), kernels=[GATHER])
    [group] = index.profile(write_rocprof_json(work / "results.json", process))
    assert "gfx942.hsaco is not the code that ran" in group.unresolved


def test_profile_of_an_earlier_build_finds_it(work):
    hsaco = compile_hsaco(work, "gfx942", source="stalls.cu")
    path = write_rocprof_json(work / "results.json", make_rocprof_process(make_gather_samples(hsaco)))
    index = build_test_index(hsaco)
    expected = index.profile(path)
    build_test_index(compile_hsaco(work, "gfx942", "-DSTRIDE=512", source="stalls.cu"), db=index.db)
    assert index.profile(path) == expected
    index.save_profile(index.read_profile(path), "before")
    assert index.profile("before") == index.profile(path) == expected


def test_same_text_in_a_kernel_of_another_name_is_not_a_match(index, hsaco, work):
    process = make_rocprof_process(make_gather_samples(hsaco), kernels=["__amd_rocclr_copyBuffer"])
    [group] = index.profile(write_rocprof_json(work / "results.json", process))
    assert group.unresolved == "not among the indexed GPU code"


def make_load(register):
    return f"global_load_dword v{register}, v[0:1], off"


STORE, SCALAR_LOAD = "global_store_dword v[0:1], v9, off", "s_load_dword s2, s[0:1], 0x0"
FIRST, SECOND, THIRD = map(make_load, (2, 3, 4))
# The model, code whose last wait is sampled, and the operations that it waits for, the attributed one first.
WAITS = {
    "all": ("gfx90a", [FIRST, SECOND, "s_waitcnt vmcnt(0)"], [SECOND, FIRST]),
    "all but one": ("gfx90a", [FIRST, SECOND, THIRD, "s_waitcnt vmcnt(1)"], [SECOND, FIRST]),
    "earlier wait": ("gfx90a", [FIRST, SECOND, "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"], [SECOND]),
    "other counter": ("gfx90a", [SCALAR_LOAD, FIRST, "s_waitcnt lgkmcnt(0)"], [SCALAR_LOAD]),
    "both counters": ("gfx90a", [FIRST, SCALAR_LOAD, "s_waitcnt vmcnt(0) lgkmcnt(0)"], [FIRST, SCALAR_LOAD]),
    "counted store": ("gfx90a", [FIRST, SECOND, STORE, "s_waitcnt vmcnt(1)"], [SECOND, FIRST]),
    "load before store": ("gfx90a", [FIRST, STORE, "s_waitcnt vmcnt(0)"], [FIRST, STORE]),
    "uncounted store": ("gfx1030", [FIRST, SECOND, STORE, "s_waitcnt vmcnt(1)"], [FIRST]),
    "store counter": ("gfx1030", [STORE, FIRST, "s_waitcnt_vscnt null, 0x0"], [STORE]),
    "back edge": (
        "gfx90a",
        [FIRST, "s_nop 0", "s_nop 0", "1:", "s_waitcnt vmcnt(0)", SECOND, "s_cbranch_scc0 1b"],
        [SECOND, FIRST],
    ),
    "skipped block": (
        "gfx90a",
        [FIRST, "s_cbranch_scc0 1f", SECOND, "s_endpgm", "1:", "s_waitcnt vmcnt(0)"],
        [FIRST],
    ),
    "nothing pending": ("gfx90a", [FIRST, "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(0)"], []),
}


@pytest.mark.parametrize(("target", "lines", "expected"), WAITS.values(), ids=WAITS)
def test_wait_is_attributed_by_its_counter(work, target, lines, expected):
    source = work.write("k.s", "\n".join([".type k,@function", "k:", *lines, "s_endpgm", ".size k,.-k"]))
    hsaco = work.run_lld("-shared", work.assemble("amdgcn-amd-amdhsa", f"-mcpu={target}", source))
    code = read_amd_code(hsaco, "k")
    wait = code[find_index([text for _, text in code], "s_wait", -1)]
    path = write_rocprof_json(work / "results.json", make_rocprof_process([(*wait, "waitcnt", 1)]))
    [site] = build_test_index(hsaco).read_profile(path).events[0].sites
    assert [dict(code)[address] for address in (site.address, *site.candidates)] == (expected or [wait[1]])
    assert (site.raw_address, site.rule) == (wait[0], "wait_counter" if expected else "no_load")


def test_memory_does_not_grow_with_the_file(index, hsaco, work):
    process = make_rocprof_process([(*make_gather_samples(hsaco)[-1][:3], 4000)])
    process["buffer_records"]["pc_sample_stochastic"][0]["padding"] = "x" * 4000
    process["buffer_records"]["hip_api"] = process["buffer_records"]["pc_sample_stochastic"]
    path = write_rocprof_json(work / "results.json", process)
    tracemalloc.start()
    try:
        assert index.read_profile(path).events[0].samples == 4000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()


def format_process(process):
    return json.dumps({"rocprofiler-sdk-tool": [process]})


VALID_JSON = format_process(make_rocprof_process([(0, "s_endpgm", "waitcnt", 1)]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VALID_JSON[:-30], "truncated"),
        (VALID_JSON.replace('"inst_index": 0', '"inst_index": 5'), "inst_index"),
        (VALID_JSON.replace('"pc"', '"other"'), "lacks the key 'pc'"),
        (VALID_JSON.replace('"code_object_offset": 0', '"code_object_offset": "0"'), "another type"),
        (VALID_JSON.replace('"pid": 1', '"pid": ' + "[" * 100_000), "too deep"),
        (format_process(make_rocprof_process([])), "--pc-sampling-beta-enabled"),
        ('"Sample_Timestamp","Exec_Mask","Dispatch_Id","Instruction"\n', "--output-format json"),
        ("CodeObj,Vaddr,Instruction,Latency\n", "lack the column stall"),
        ("CodeObj,Vaddr,Instruction,Latency,Stall\n1,0,s_nop 0,4,0\n1,0,s_endpgm,4,0\n", "two instructions"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_file_names_the_file_and_the_cause(index, work, content, cause):
    (work / "bad").write_text(content)
    with pytest.raises(BadInput, match=f"bad: .*{cause}"):
        index.read_profile(work / "bad")
