"""Nsight Compute's source page, with samples placed at the instructions that would wait."""

import pytest

from cidx import BadInput, BadRequest
from tests.indexer.formats.gpu.gpu_tools import compile_cuda
from tests.queries.profiles.gpu.recordings import (
    LOAD_BASE,
    NCU_HEADER,
    find_index,
    make_ncu_launch,
    read_sass,
    write_csv,
)
from tests.support import SOURCES, build_test_index, find_marker_line, run_cidx

GATHER, GATHER_NAME = "_Z6gatherPKfPKiPfi", "gather(const float *, const int *, float *, int)"


def get_line(marker):
    return find_marker_line(SOURCES / "stalls.cu", marker)


def compile_cubin(work, *flags, out):
    return compile_cuda(work, "-cubin", "-lineinfo", *flags, source="stalls.cu", out=out)


@pytest.fixture(scope="module")
def cubin(module_work):
    return compile_cubin(module_work, "-arch=sm_90", out="stalls.cubin")


@pytest.fixture(scope="module")
def sass(cubin):
    return read_sass(cubin)


@pytest.fixture(scope="module")
def index(cubin):
    return build_test_index(cubin)


def make_gather_rows(texts, start=LOAD_BASE):
    samples = {
        find_index(texts, "LDG", 1) - 1: {"long_sb": 100},  # computes the second load's address
        find_index(texts, "FFMA"): {"long_sb": 800, "selected": 30},
        find_index(texts, "BRA", 1): {"wait": 70},
    }
    return make_ncu_launch(GATHER_NAME, texts, samples, start)


@pytest.fixture(scope="module")
def gather_csv(module_work, sass):
    return write_csv(module_work / "gather.csv", make_gather_rows(sass[GATHER]))


def read_single_stall(index, work, sass, symbol, instruction_index, reason):
    rows = make_ncu_launch(symbol, sass[symbol], {instruction_index: {reason: 9}})
    [group] = index.profile(write_csv(work / "one.csv", rows), by="instruction")
    return group


def count_by(groups, key):
    return {getattr(group, key): group.samples for group in groups if group.samples}


def test_top_line_is_the_indirect_load(index, gather_csv):
    groups = index.profile(gather_csv)
    assert [(group.line, group.samples) for group in groups[:2]] == [
        (get_line("VALUE"), 800),
        (get_line("INDEX"), 100),
    ]
    assert {group.line: group.inclusive for group in groups}[get_line("CALL")] == 900


def test_exact_rule_keeps_the_waiting_line(index, gather_csv):
    top = index.profile(index.read_profile(gather_csv, pc="exact"))[0]
    assert (top.line, top.samples) == (get_line("USE"), 830)


@pytest.mark.parametrize("target", ["sm_75", "sm_120"])
def test_other_models_attribute_to_the_indirect_load(work, target):
    cubin = compile_cubin(work, f"-arch={target}", out="other.cubin")
    path = write_csv(work / "gather.csv", make_gather_rows(read_sass(cubin)[GATHER]))
    top = build_test_index(cubin).profile(path, by="instruction")[0]
    assert (top.line, top.samples, top.rules, top.candidates) == (get_line("VALUE"), 800, ("register",), ())


def test_every_grouping_has_the_recorded_total(index, gather_csv):
    for by in ("line", "function", "instruction", "loop", "stall"):
        assert sum(group.samples for group in index.profile(gather_csv, by=by)) == 1000
    assert count_by(index.profile(gather_csv, by="loop"), "depth") == {1: 1000}
    assert count_by(index.profile(gather_csv, by="stall"), "stall_reason") == {
        "long_sb": 900,
        "wait": 70,
        "selected": 30,
    }


def test_saved_samples_keep_the_reason_and_the_raw_address(cubin, sass, gather_csv):
    index = build_test_index(cubin)
    index.save_profile(index.read_profile(gather_csv), "run")
    rows = index.sql(
        "SELECT s.address - k.address, s.raw_address - k.address, rule, samples FROM samples s, kernels k"
        " WHERE k.symbol = ? AND stall_reason = 'long_sb' ORDER BY samples DESC",
        GATHER,
    )
    assert rows[0] == (
        16 * find_index(sass[GATHER], "LDG", 1),
        16 * find_index(sass[GATHER], "FFMA"),
        "register",
        800,
    )
    assert index.profile("run", by="stall") == index.profile(gather_csv, by="stall")


def test_load_is_found_through_a_back_edge(index, work, sass):
    waiter = find_index(sass["prefetch"], "FFMA")
    group = read_single_stall(index, work, sass, "prefetch", waiter, "long_sb")
    first_load, loop_load = (find_index(sass["prefetch"], "LDG", occurrence) for occurrence in (0, 1))
    assert first_load < waiter < loop_load
    distances = [(address - group.raw_addresses[0]) // 16 for address in (group.address, *group.candidates)]
    assert distances == [loop_load - waiter, first_load - waiter]


def test_instruction_that_reads_no_loaded_register_waits_by_scoreboard(index, work, sass):
    group = read_single_stall(index, work, sass, "compute", find_index(sass["compute"], "CALL"), "long_sb")
    assert (group.text.split(".")[0], group.rules) == ("LDG", ("scoreboard",))


def test_wait_for_asynchronous_copies_skips_the_groups_left_pending(index, work, sass):
    waiter = find_index(sass["copy_async"], r"^DEPBAR")
    group = read_single_stall(index, work, sass, "copy_async", waiter, "long_sb")
    assert (group.text.split(".")[0], group.line) == ("LDGSTS", get_line("OLDER"))


def test_short_stall_moves_to_a_shared_load_but_not_to_arithmetic(index, work, sass):
    texts = sass["copy_async"]
    after_load, after_sine = find_index(texts, "FMUL"), find_index(texts, "FMUL", 1)
    assert read_single_stall(index, work, sass, "copy_async", after_load, "short_sb").text.startswith("LDS")
    group = read_single_stall(index, work, sass, "copy_async", after_sine, "short_sb")
    assert (group.text, group.rules) == (texts[after_sine], ("no_load",))


def test_kernel_includes_its_callee(index, work, sass):
    rows = make_ncu_launch(
        "compute", sass["compute"], {0: {"wait": 1}, find_index(sass["compute"], "FFMA"): {"wait": 5}}
    )
    groups = index.profile(write_csv(work / "compute.csv", rows), by="function")
    assert [(group.samples, group.inclusive) for group in groups] == [(5, 5), (1, 6)]
    assert groups[1].function == "compute"


@pytest.mark.parametrize(
    "name", ["void exchange<(int)2>(float *)", "void exchange<2>(float *)", "_Z8exchangeILi2EEvPf"]
)
def test_name_selects_among_instantiations_with_the_same_code(index, work, sass, name):
    rows = make_ncu_launch(name, sass["_Z8exchangeILi2EEvPf"], {0: {"wait": 1}})
    [group] = index.profile(write_csv(work / "exchange.csv", rows), by="function")
    assert group.function == "void exchange<2>(float*)"


def test_name_without_template_arguments_is_ambiguous(index, work, sass):
    rows = make_ncu_launch("exchange", sass["_Z8exchangeILi2EEvPf"], {0: {"wait": 1}})
    [group] = index.profile(write_csv(work / "exchange.csv", rows))
    assert "--print-kernel-base mangled" in group.unresolved


def test_launches_are_summed_and_unindexed_kernels_are_counted(index, work, sass):
    rows = make_gather_rows(sass[GATHER]) * 2 + make_gather_rows(sass[GATHER], LOAD_BASE + 0x10000)
    rows += make_ncu_launch("vendor_gemm", ["EXIT"], {0: {"wait": 5, "unlisted": 2}})
    path = write_csv(work / "launches.csv", rows)
    assert [(group.samples, group.unresolved) for group in index.profile(path, by="function")] == [
        (3000, None),
        (7, "not among the indexed GPU code"),
    ]
    assert count_by(index.profile(path, by="stall"), "stall_reason")[None] == 2


def test_build_that_differs_in_one_constant_is_refused(work, cubin, gather_csv):
    other = compile_cubin(work, "-arch=sm_90", "-DSTRIDE=512", out="other.cubin")
    result = run_cidx("profile", gather_csv, "--save", "run", "--db", build_test_index(other).db)
    assert result.status == 1 and "other.cubin is not the code that ran" in result.stdout
    assert "not saved" in result.stderr
    assert {group.object for group in build_test_index(other, cubin).profile(gather_csv)} == {str(cubin)}


def test_commands_report_and_annotate(index, gather_csv):
    report = run_cidx("profile", "-", "--by", "stall", "--db", index.db, stdin=gather_csv.read_text())
    assert ["90.0%", "90.0%", "900", "long_sb"] in [line.split() for line in report.stdout.splitlines()]
    lines = run_cidx("annotate", "--profile", gather_csv, "--db", index.db).stdout.splitlines()
    assert any("80.0%" in line and "LDG" in line for line in lines)


@pytest.mark.parametrize(
    ("encoding", "delimiter", "transform"),
    [
        ("utf-16", ",", lambda text: text.replace("\n", "\r\n")),
        ("utf-8-sig", ";", lambda text: text.replace("\n", "\n\n")),
        ("utf-8", ",", lambda text: f'==PROF== Connected\n"unbalanced output\n{text}==PROF== Disconnected\n'),
        ("utf-8", "\t", lambda text: text.replace("# Samples", "Other").replace("All Samples", "All Cycles")),
        ("utf-8", ",", lambda text: text.replace("Samples", "Other")),
    ],
)
def test_saved_forms_give_the_same_profile(index, work, sass, gather_csv, encoding, delimiter, transform):
    path = write_csv(work / "form.csv", make_gather_rows(sass[GATHER]), delimiter=delimiter)
    path.write_bytes(transform(path.read_text()).encode(encoding))
    assert index.profile(path) == index.profile(gather_csv)


HEADER_LINES = f'"Kernel Name","k",\n{",".join(NCU_HEADER)}\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("NVR\0\1", "--page source"),
        ('"ID","Process ID","Process Name","Host Name","Kernel Name"\n', "--page source"),
        ('"Line No","Source","Address","Source","# Samples","stall_long_sb"\n', "--print-source sass"),
        ('"Kernel Name","k",\n"Address","Source","Instructions Executed"\n', "SourceCounters"),
        (HEADER_LINES, "no samples"),
        (HEADER_LINES + "0x10,EXIT,1\n", "line 3: .*truncated"),
        (HEADER_LINES + "0x10,EXIT" + ",1.5" * 15, "line 3: .*'1.5'"),
        (HEADER_LINES + "1.4E+14,EXIT" + ",1" * 15, "line 3: .*not hexadecimal"),
    ],
)
def test_unusable_export_names_the_file_and_the_cause(index, work, content, cause):
    (work / "bad").write_text(content)
    with pytest.raises(BadInput, match=f"bad: .*{cause}"):
        index.read_profile(work / "bad")


def test_return_rule_is_rejected(index, gather_csv):
    with pytest.raises(BadRequest, match="sample or exact"):
        index.read_profile(gather_csv, pc="return")
