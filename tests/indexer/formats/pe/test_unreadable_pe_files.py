"""Windows files that cidx recognises but cannot read, and damaged ones."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from tests.support import BuiltIndex
from tests.support.windows import build_program

DIRECTORIES_OFFSET = 24 + 112  # from the PE signature, in a 64-bit file
CLR_DIRECTORY = 14


@pytest.fixture(scope="module")
def files(module_work):
    return build_program(module_work, "/pdbaltpath:app.pdb")


def patch(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement) :]


def find_signature(data):
    return struct.unpack_from("<I", data, 0x3C)[0]


def build_outcome(work, name, data):
    (work / name).write_bytes(data)
    (work / "cidx.db").unlink(missing_ok=True)
    [outcome] = cidx.build(work / name, work / "cidx.db", jobs=1).outcomes
    return outcome


def make_assembly(data, flags, native_header_rva):
    """Return the program `data` with a CLR header over the start of its code."""
    data = patch(
        data, find_signature(data) + DIRECTORIES_OFFSET + 8 * CLR_DIRECTORY, struct.pack("<II", 0x1000, 72)
    )
    return patch(data, 0x400, struct.pack("<16xI44xI4x", flags, native_header_rva))


def test_unreadable_files_are_named(files, work):
    data = files.app.read_bytes()
    signature = find_signature(data)
    for contents, expected in [
        (make_assembly(data, 1, 0), "a .NET assembly with no native code"),
        (make_assembly(data, 4, 0x2000), "ReadyToRun"),
        (patch(data, signature + 4, b"\xc4\x01"), "a PE file for 32-bit Arm"),
        (patch(data, signature, b"NE"), "a DOS or 16-bit Windows program"),
        (next(files.app.parents[1].glob("objects/windows_app*")).read_bytes(), "a COFF object file"),
        (b"BSJB\x01\0\x01\0" + bytes(64), "a portable PDB"),
        (b"Microsoft C/C++ program database 2.00\r\n\x1aJG\0\0" + bytes(64), "Visual C++ 6"),
        (b"MZ is how this text starts. " * 8, "not a code object"),
    ]:
        outcome = build_outcome(work, "input", contents)
        assert outcome.status == "skipped" and expected in outcome.message


@pytest.mark.parametrize("name", ["app", "pdb"])
def test_truncated_file_fails_with_the_cause(files, work, name):
    data = getattr(files, name).read_bytes()
    for size in (70, 300, len(data) // 2):
        outcome = build_outcome(work, "input", data[:size])
        assert outcome.status == "failed" and "truncated" in outcome.message


def test_damaged_import_table_loses_only_imports(files, work):
    data = files.app.read_bytes()
    outcome = build_outcome(
        work, "app.exe", patch(data, find_signature(data) + DIRECTORIES_OFFSET + 8, b"\xff" * 4)
    )
    assert outcome.instructions and [problem.partition(":")[0] for problem in outcome.problems] == [
        "imports were left out"
    ]


@given(st.sampled_from(["app", "library", "pdb"]), st.data())
def test_mutated_file_is_rejected_or_gives_an_intact_index(files, module_work, name, data):
    contents = getattr(files, name).read_bytes()
    used_offsets = [offset for offset, byte in enumerate(contents) if byte not in (0, 0xFF)]
    for offset in data.draw(st.lists(st.sampled_from(used_offsets), min_size=1, max_size=8)):
        contents = patch(contents, offset, data.draw(st.binary(min_size=1, max_size=4)))
    outcome = build_outcome(module_work, "mutated", contents)
    assert outcome.message if outcome.object_id is None else not BuiltIndex(module_work / "cidx.db").check()
