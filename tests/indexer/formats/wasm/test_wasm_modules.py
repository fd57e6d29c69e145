"""WebAssembly modules: functions, names, DWARF, separate debug files, and the frames that engines print."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.wasm.file import WasmFile
from tests.indexer.formats.wasm.wasm_samples import (
    SOURCE,
    add_debug_link,
    compile_wasm,
    encode_custom_section,
    encode_uleb,
    encode_vector,
    strip_wasm,
)
from tests.support import (
    build_test_index,
    find_marker_line,
    read_llvm_frames,
    run_cidx,
    summarize_frames,
)
from tests.support.contents import dump_tables

HEADER = b"\0asm\1\0\0\0"
TRAP_CHAIN = [
    ("divide", "divide.c", find_marker_line(SOURCE, "DIVIDE")),
    ("scale", "divide.c", find_marker_line(SOURCE, "SCALE")),
]
CALL_CHAIN = [("run", "divide.c", find_marker_line(SOURCE, "RUN"))]
RUN_MODULE = """
const module = new WebAssembly.Module(require("fs").readFileSync(process.argv[1]));
try { new WebAssembly.Instance(module, {host: {report() {}}}).exports.a(1, 0); }
catch (error) { console.log(error.stack); }
"""


@pytest.fixture(scope="module")
def module(module_work):
    return compile_wasm(module_work)


@pytest.fixture(scope="module")
def index(module):
    return build_test_index(module)


@pytest.fixture(scope="module")
def trace(module_work, module):
    return module_work.run("node", "-e", RUN_MODULE, module)


def find_code_offset(module):
    """Return the file offset of the code section's contents."""
    data, offset = module.read_bytes(), len(HEADER)
    while True:
        size_bytes = re.match(rb"[\x80-\xff]*[\0-\x7f]", data[offset + 1 :])[0]
        if data[offset] == 10:
            return offset + 1 + len(size_bytes)
        offset += 1 + len(size_bytes) + sum((byte & 0x7F) << 7 * row for row, byte in enumerate(size_bytes))


def symbolize(index, log):
    """Return the frames of each answer to `log`, or the reason for its miss."""
    records = run_cidx("symbolize", "--db", index.db, "--format", "json", stdin=log).records
    return [
        record.get("reason") or [(frame["function"], "divide.c", frame["line"]) for frame in record["frames"]]
        for record in records
    ]


def get_trap_offset(trace):
    return int(re.search(r"\]:(0x\w+)", trace)[1], 16)


@pytest.mark.parametrize(
    ("target", "flag", "suffix"),
    [("wasm32", "-gdwarf-4", ""), ("wasm64", "-gdwarf-5", ""), ("wasm32", "-O2", ".o")],
)
def test_frames_equal_those_of_llvm_symbolizer(work, target, flag, suffix):
    compile_wasm(work, flag, target=target)
    path = work / f"divide.wasm{suffix}"
    index, base = build_test_index(path), find_code_offset(path)
    functions = index.sql("SELECT name, address, size FROM functions")
    assert [name for name, *_ in functions] == (["scale", "discarded", "run"] if suffix else ["scale", "run"])
    offsets = [address - base + offset for _, address, size in functions for offset in range(size)]
    hits = index.lookup_addresses([base + offset for offset in offsets])
    assert [[tuple(frame) for frame in hit.frames] for hit in hits.values()] == list(
        read_llvm_frames(path, offsets).values()
    )
    assert TRAP_CHAIN in [summarize_frames(hit.frames) for hit in hits.values()]
    assert index.sql("SELECT format, arch, kind FROM objects") == [
        ("wasm", target, "relocatable" if suffix else "executable")
    ]
    assert not index.check()


def test_imports_exports_and_build_id(module_work, module, index):
    assert index.sql("SELECT library, name FROM imports") == [("host", "report")]
    assert index.query_column("SELECT name FROM symbols WHERE exported") == ["a"]
    dump = module_work.run("llvm-objdump-19", "-s", "--section=build_id", module)
    contents = "".join(
        "".join(line[6:41].split()) for line in dump.splitlines() if re.match(r" [0-9a-f]{4} ", line)
    )
    assert contents == "10" + index.query_value("SELECT build_id FROM objects")


def test_commands_answer_without_instructions(work, index):
    assert [match.line for match in index.symbol("divide")] == [find_marker_line(SOURCE, "SCALE")]
    assert run_cidx("line", "--db", index.db, f"divide.c:{TRAP_CHAIN[0][2]}").status == 0
    for command in ("disasm", "cfg"):
        result = run_cidx(command, "--db", index.db, "scale")
        assert result.status == 1 and "Traceback" not in result.stderr, command
    cidx.merge([index.db], db=work / "merged.db")
    assert dump_tables(work / "merged.db") == dump_tables(index.db)


def test_stripped_module_has_its_functions_and_exported_names(work, module):
    index = build_test_index(strip_wasm(work, module, "stripped.wasm"))
    assert index.query_column("SELECT name FROM functions ORDER BY address") == [None, "a"]


@pytest.mark.parametrize("is_stripped_first", [True, False])
def test_stripped_copy_and_its_original_are_one_object(work, module, trace, is_stripped_first):
    paths = [strip_wasm(work, module, "stripped.wasm"), module]
    for path in paths if is_stripped_first else reversed(paths):
        index = build_test_index(path, db=work / "both.db")
    assert summarize_frames(index.lookup_address(get_trap_offset(trace)).frames) == TRAP_CHAIN


@pytest.mark.parametrize(
    ("url", "debug_name", "option"),
    [
        ("debug/my%20module.wasm", "debug/my module.wasm", "--only-keep-debug"),
        ("https://example.com/builds/full.wasm?version=2", "full.wasm", "--keep-section=name"),
    ],
)
def test_external_debug_info_is_followed(work, trace, url, debug_name, option):
    original = compile_wasm(work, link_flags=(), out="build/divide.wasm")
    stripped = strip_wasm(work, original, "stripped.wasm")
    add_debug_link(stripped, url)
    debug_file = strip_wasm(work, original, debug_name, option)
    index = build_test_index(stripped)
    assert summarize_frames(index.lookup_address(get_trap_offset(trace)).frames) == TRAP_CHAIN
    assert index.query_value("SELECT debug_path FROM objects") == str(debug_file)
    # Without a name section, the last function has only the name of its export.
    expected_names = ["scale", "a" if option == "--only-keep-debug" else "run"]
    assert index.query_column("SELECT name FROM functions ORDER BY address") == expected_names


@pytest.mark.parametrize(
    ("link_flags", "cause"), [((), "its code differs"), (["--build-id"], "build id differs")]
)
def test_debug_file_of_another_build_is_refused(work, link_flags, cause):
    stripped = strip_wasm(work, compile_wasm(work, link_flags=link_flags), "stripped.wasm")
    add_debug_link(stripped, compile_wasm(work, "-DREVISED", link_flags=link_flags, out="other.wasm").name)
    index = build_test_index(stripped)
    assert cause in index.query_value("SELECT message FROM problems")
    assert index.query_value("SELECT has_lines FROM objects") == 0


def test_debug_file_is_found_by_build_id_in_a_flat_directory(work, module, trace):
    strip_wasm(work, module, "symbols/any-name", "--keep-section=name")
    index = build_test_index(strip_wasm(work, module, "stripped.wasm"), debug_dirs=[work / "symbols"])
    assert summarize_frames(index.lookup_address(get_trap_offset(trace)).frames) == TRAP_CHAIN


def test_traces_of_node_are_symbolized(work, module, index, trace):
    anonymous_trace = work.run("node", "-e", RUN_MODULE, strip_wasm(work, module, "stripped.wasm"))
    assert symbolize(index, trace + anonymous_trace) == [TRAP_CHAIN, CALL_CHAIN] * 2


def test_url_selects_among_modules_that_fit(work, module, trace):
    index = build_test_index(compile_wasm(work, link_flags=(), out="other.wasm"), module, db=work / "two.db")
    location = f"wasm-function[1]:{get_trap_offset(trace):#x}"
    lines = [
        f"scale@https://example.com/static/divide.wasm?v=1:{location}",
        f"    at scale (https://example.com/divide.wasm:{location})",
        f"    at wasm://wasm/0123abcd:{location}",
    ]
    assert symbolize(index, "\n".join(lines)) == [TRAP_CHAIN, TRAP_CHAIN, "ambiguous"]


def test_trace_of_another_build_is_rejected(work, trace):
    index = build_test_index(compile_wasm(work, "-DREVISED"))
    assert symbolize(index, trace) == ["build_mismatch"] * 2


@pytest.mark.parametrize(
    ("contents", "status", "message"),
    [
        (b"\0asm\x0d\0\1\0", "skipped", "component"),
        (b"\0asm\1\0", "failed", "header"),
        (HEADER + b"\x0a\x10\1", "failed", "CODE section at 0x8"),
        (HEADER + b"\x0a\2\1\0", "failed", "empty"),
        (HEADER + b"\0\1\0" * 100_001, "failed", "100,000 sections"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_module_is_named_with_the_cause(work, contents, status, message):
    (work / "bad.wasm").write_bytes(contents)
    [outcome] = cidx.build([work / "bad.wasm"], db=work / "bad.db", jobs=1).outcomes
    assert outcome.status == status and message in outcome.message


def test_damaged_name_section_loses_only_the_names(work, module):
    stripped = strip_wasm(work, module, "stripped.wasm")
    stripped.write_bytes(stripped.read_bytes() + encode_custom_section("name", b"\1\x7f"))
    index = build_test_index(stripped)
    assert index.query_column("SELECT kind FROM problems") == ["damaged"]
    assert index.query_value("SELECT count(*) FROM functions") == 2


@given(st.lists(st.binary(min_size=1, max_size=300), max_size=200), st.text(max_size=200))
def test_bodies_round_trip(bodies, section_name):
    code = encode_uleb(len(bodies)) + b"".join(map(encode_vector, bodies))
    data = HEADER + encode_custom_section(section_name, b"") + b"\x0a" + encode_vector(code)
    assert [data[start:end] for start, end in WasmFile(Blob.from_bytes(data)).read_bodies()] == bodies


@given(st.sampled_from([0, 2, 5, 7, 10]), st.binary(max_size=30))
def test_arbitrary_section_is_rejected_or_stays_in_the_file(section_id, contents):
    data = HEADER + bytes([section_id]) + encode_vector(contents)
    try:
        module = WasmFile(Blob.from_bytes(data))
        bodies, bits, _ = module.read_bodies(), module.bits, module.read_exported_functions()
    except (cidx.BadInput, *PARSE_ERRORS):
        return
    assert bits in (32, 64) and all(len(HEADER) < start < end <= len(data) for start, end in bodies)
