"""Symbolizing Apple's crash reports, written here in their documented layouts for a program that lld links."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.queries.logs.apple.json_report import JsonReportReader
from cidx.queries.logs.apple.text_report import TextReportReader
from tests.indexer.formats.macho.macho_tools import (
    ARCHITECTURES,
    DISPATCH,
    build_dispatch,
    dump_macho,
    get_dwarf_file,
    make_dsym,
    make_universal,
    read_symbol_addresses,
    read_uuid,
    strip_macho,
)
from tests.support import build_test_index, find_marker_line, run_cidx

LINK_ADDRESS, LOAD_ADDRESS = 0x1_0000_0000, 0x1_04A3_C000
INSTALLED_PATH = "/Applications/My Shop.app/Contents/MacOS/My Shop"
OTHER_UUID = "3247e185-ced2-36ff-9e29-47a77c23e004"
EXPECTED_FRAMES = [
    [(function, find_marker_line(DISPATCH, marker)) for function, marker in chain]
    for chain in (
        [("inner", "INNER"), ("middle", "CALLS_INNER"), ("hidden", "CALLS_MIDDLE")],
        [("select_case", "CALLS_HIDDEN")],
        [("main", "CALLS_SELECT")],
    )
]


def describe_crash(program, architecture):
    """Return a stack that is stopped at the call in `hidden`, as offsets in the image."""
    rows = re.findall(r"^ *([0-9a-f]+):\t(.*)", dump_macho(program, "-d", "--no-show-raw-insn"), re.MULTILINE)
    calls = [
        next(row for row, (_, text) in enumerate(rows) if re.match(rf"(bl|callq)\t.*_{name}$", text))
        for name in ("imported", "hidden", "select_case")
    ]
    offsets = [int(rows[row + (depth > 0)][0], 16) - LINK_ADDRESS for depth, row in enumerate(calls)]
    symbols = {name: address - LINK_ADDRESS for name, address in read_symbol_addresses(program).items()}
    code_type = "ARM-64" if architecture == "arm64" else "X86-64"
    return SimpleNamespace(offsets=offsets, uuid=read_uuid(program), code_type=code_type, symbols=symbols)


@pytest.fixture(scope="module")
def product(module_work):
    """A crash for each architecture, and indexes of the stripped universal binary and of its dSYM alone."""
    work = module_work
    programs = {name: build_dispatch(work, name, out=f"{name}/app") for name in ARCHITECTURES}
    dwarf_files = [
        get_dwarf_file(make_dsym(work, path, out=f"{name}.dSYM")) for name, path in programs.items()
    ]
    dsym = make_universal(work, *dwarf_files, out="app.dSYM/Contents/Resources/DWARF/app")
    binary = strip_macho(work, make_universal(work, *programs.values(), out="full/app"), out="app")
    return SimpleNamespace(
        crashes={name: describe_crash(path, name) for name, path in programs.items()},
        dbs={"binary": build_test_index(binary).db, "dsym": build_test_index(dsym, db=work / "dsym.db").db},
    )


def format_text_report(
    crash, frame_lines, heading="Thread 0 Crashed::  Dispatch queue: com.apple.main-thread"
):
    return f"""\
Process:               My Shop [4242]
Code Type:             {crash.code_type} (Native)
Exception Codes:       KERN_INVALID_ADDRESS at 0x0000000000000010

{heading}
{frame_lines}
9   dyld                          \t       0x19698eb98 start + 6076

Thread 0 crashed with ARM Thread State (64-bit):
    x0: 0x0000000000000000   lr: 0x{LOAD_ADDRESS:016x}

Binary Images:
       {LOAD_ADDRESS:#x} -        {LOAD_ADDRESS + 0x3FFF:#x} +com.example.shop (1.0) <{crash.uuid}> {INSTALLED_PATH}
       0x196988000 -        0x196a23577 dyld (*) <{OTHER_UUID}> /usr/lib/dyld
               0x0 - 0xffffffffffffffff ??? (*) <00000000-0000-0000-0000-000000000000> ???

EOF
"""


def format_frame_lines(offsets, image="My Shop"):
    return "\n".join(
        f"{number:<4}{image:<30}\t0x{LOAD_ADDRESS + offset:016x} {LOAD_ADDRESS:#x} + {offset}"
        for number, offset in enumerate(offsets)
    )


def make_json_report(crash):
    frames = [{"imageOffset": offset, "imageIndex": 1} for offset in crash.offsets]
    return {
        "bug_type": "309",
        "cpuType": crash.code_type,
        "exception": {"codes": "0x0000000000000001, 0x0000000000000010"},
        "threads": [
            {"frames": [{"imageOffset": 27544, "symbol": "closure #1 {", "imageIndex": 0}]},
            {"triggered": True, "frames": [frames[0] | {"inline": True}, *frames]},
        ],
        "usedImages": [
            {"base": 0x196988000, "uuid": OTHER_UUID, "path": "/usr/lib/dyld"},
            {"base": LOAD_ADDRESS, "uuid": crash.uuid.lower(), "path": INSTALLED_PATH},
        ],
    }


def format_json_report(report, indent=2):
    return f'{{"app_name":"My Shop","bug_type":"309"}}\n{json.dumps(report, indent=indent)}\n'


def symbolize(db, log):
    """Return the located frames and the misses' messages. The lines are fed one at a time, as from a pipe."""
    with cidx.open(db) as index:
        symbolizer = index.symbolizer()
        frames = [frame for line in log.splitlines() for frame in symbolizer.feed([line])]
        answers = [frame.location for frame in frames + symbolizer.finish()]
    locations = [answer for answer in answers if isinstance(answer, cidx.Location)]
    assert not any(location.doubtful for location in locations)
    chains = [[(frame.function, frame.line) for frame in location.frames] for location in locations]
    return chains, [answer.miss for answer in answers if isinstance(answer, cidx.Miss)]


REPORT_FORMS = {
    "text": lambda crash: format_text_report(crash, format_frame_lines(crash.offsets)),
    "ips": lambda crash: format_json_report(make_json_report(crash)),
    "compact ips": lambda crash: format_json_report(make_json_report(crash), None),
    "ips without metadata": lambda crash: json.dumps(make_json_report(crash), indent=0),
    "text in ips": lambda crash: '{"bug_type":"109"}\n' + REPORT_FORMS["text"](crash),
}


@pytest.mark.parametrize("indexed", ["binary", "dsym"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("form", REPORT_FORMS)
def test_frames_are_matched_by_uuid(product, form, architecture, indexed):
    chains, misses = symbolize(product.dbs[indexed], REPORT_FORMS[form](product.crashes[architecture]))
    assert chains == EXPECTED_FRAMES
    assert misses == [f"/usr/lib/dyld with build id {OTHER_UUID.replace('-', '')} is not indexed"]


@pytest.mark.parametrize("form", ["text", "ips"])
def test_same_name_with_another_uuid_is_refused(product, form):
    crash = product.crashes["arm64"]
    log = re.sub(crash.uuid, OTHER_UUID, REPORT_FORMS[form](crash), flags=re.IGNORECASE).replace(
        "My Shop", "app"
    )
    chains, misses = symbolize(product.dbs["binary"], log)
    assert not chains and sum("the indexed one is another build" in miss for miss in misses) == 3


def test_concatenated_reports_use_their_own_images(product):
    log = "".join(
        REPORT_FORMS[form](product.crashes[name]) for form in ("text", "ips") for name in ARCHITECTURES
    )
    assert symbolize(product.dbs["binary"], log)[0] == 4 * EXPECTED_FRAMES


def test_symbolicated_report_with_inlined_and_async_frames(product):
    crash = product.crashes["arm64"]
    first, second = (LOAD_ADDRESS + offset for offset in crash.offsets[:2])
    frame_lines = (
        f"0   My Shop  \t{first:#x} inner + 4 (dispatch.c:7) [inlined]\n"
        f"1   My Shop  \t{first:#x} hidden + 12 (dispatch.c:15)\n"
        f"2   My Shop  \t{second:#x} My Shop + {crash.offsets[1]}\n"
        f"3   My Shop  \t{LOAD_ADDRESS + crash.symbols['interpret'] + 1:#x} closure #1 in run() + 1"
    )
    chains, _ = symbolize(product.dbs["binary"], format_text_report(crash, frame_lines))
    assert chains[:2] == EXPECTED_FRAMES[:2] and [function for function, _ in chains[2]] == ["interpret"]


def test_exception_backtraces_have_only_return_addresses(product):
    crash, db = product.crashes["x86_64"], product.dbs["binary"]
    address_list = "({})".format(" ".join(hex(LOAD_ADDRESS + offset) for offset in crash.offsets[1:]))
    for frame_lines in address_list, format_frame_lines(crash.offsets[1:]):
        log = format_text_report(crash, frame_lines, "Last Exception Backtrace:")
        assert symbolize(db, log)[0] == EXPECTED_FRAMES[1:]
    report = make_json_report(crash)
    report["lastExceptionBacktrace"] = report["threads"].pop()["frames"][2:]
    assert symbolize(db, format_json_report(report))[0] == EXPECTED_FRAMES[1:]


def test_stack_without_its_images_is_matched_by_name(module_work, product):
    crash = product.crashes["arm64"]
    index = build_test_index(module_work / "arm64/app", debug_dirs=[module_work / "app.dSYM"])
    log = f"Thread 0 Crashed:\n{format_frame_lines(crash.offsets, 'app')}"
    assert symbolize(index.db, log) == (EXPECTED_FRAMES, [])


def test_replaced_build_is_found_by_uuid(work, module_work, product):
    shutil.copy(module_work / "app", work / "app")
    db = build_test_index(work / "app", debug_dirs=[module_work / "app.dSYM"]).db
    build_test_index(build_dispatch(work, "arm64", out="app", compile_flags=["-O1"]), db=db)
    assert symbolize(db, REPORT_FORMS["ips"](product.crashes["arm64"]))[0] == EXPECTED_FRAMES


@pytest.mark.parametrize("binary", ["app", "arm64/app"])
def test_sanitizer_frame_names_a_slice_or_a_thin_file(work, module_work, product, binary):
    index = build_test_index(module_work / binary, db=work / "cidx.db", debug_dirs=[module_work / "app.dSYM"])
    offset = product.crashes["arm64"].offsets[0]
    log = f"    #0 {LOAD_ADDRESS + offset:#x}  (/Applications/app:arm64+{LINK_ADDRESS + offset:#x})"
    assert symbolize(index.db, log) == (EXPECTED_FRAMES[:1], [])


def test_command_copies_the_report_and_labels_the_frames(product):
    crash = product.crashes["arm64"]
    log = REPORT_FORMS["ips"](crash)
    result = run_cidx("symbolize", "--db", product.dbs["binary"], stdin=log)
    assert result.stdout.startswith(log)
    label = re.escape(f"thread 1 (crashed), frame 2: My Shop + {crash.offsets[1]:#x}:")
    assert re.search(rf"{label}\n +select_case .*dispatch.c:{EXPECTED_FRAMES[1][0][1]}\b", result.stdout)


def test_truncated_json_report_gets_a_notice(product):
    log = REPORT_FORMS["ips"](product.crashes["arm64"])
    result = run_cidx("symbolize", "--db", product.dbs["binary"], stdin=log[:-100] + "\n" + log)
    assert "was left out: it is truncated" in result.stderr
    assert result.stdout.count("select_case") == 1


JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=4),
    lambda values: st.lists(values, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(["imageOffset", "imageIndex", "base", "uuid", "path", "frames"]), JSON_VALUES)
def test_any_json_value_gives_frames_or_a_notice(product, key, value):
    log = format_json_report(make_json_report(product.crashes["arm64"]), None)
    log = re.sub(rf'"{key}": (?:"[^"]*"|\d+)?', lambda _: f'"{key}": {json.dumps(value)}', log)
    traces, notices = [], []
    reader = JsonReportReader(traces, notices)
    assert all(reader.read_line(number, line) for number, line in enumerate(log.splitlines()))
    reader.finish_report()
    assert bool(traces) != bool(notices)
    assert all(0 <= frame.runtime_address < 1 << 64 for trace in traces for _, frame in trace)


def test_frames_without_a_heading_are_left_to_other_formats():
    assert not TextReportReader([]).read_message(1, "0  clang  0x000055d0c8a0f1b4 main + 52")
