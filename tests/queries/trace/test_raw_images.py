"""Indexing memory dumps and firmware."""

import pytest

from cidx.core.errors import BadRequest
from cidx.indexer.build.api import build_raw
from cidx.isa.registry import INSTRUCTION_SETS
from tests.support import BuiltIndex, query_database, run_cidx, to_stored_address

A64_RET = bytes.fromhex("c0035fd6")
PLACEMENTS = (
    "SELECT s.address, o.memory_space, o.trace_id FROM objects o JOIN sections s ON s.object_id = o.id"
)
# A triple, and a branch to itself.
BRANCHES = {
    "x86-64": ("x86_64", "1: jmp 1b"),
    "i386": ("i386", "1: jmp 1b"),
    "a64": ("aarch64", "1: b 1b"),
    "a32": ("armv7a", "1: b 1b"),
    "t32": ("thumbv7a", "1: b 1b"),
    "riscv32": ("riscv32", "1: j 1b"),
    "riscv64": ("riscv64", "1: j 1b"),
    "ppc32": ("powerpcle", "1: b 1b"),
    "ppc64": ("powerpc64le", "1: b 1b"),
    "s390x": ("s390x", "1: j 1b"),
    "mips32": ("mipsel", "1: b 1b"),
    "mips64": ("mips64el", "1: b 1b"),
}


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_every_instruction_set_is_decoded_at_its_address(assemble_flat, add_image, isa):
    code = assemble_flat(*BRANCHES[isa])
    db = add_image(code, 0x8000_0000, isa)
    first = "SELECT address, isa, flow, target_address FROM instructions ORDER BY address LIMIT 1"
    assert query_database(db, first) == [(0x8000_0000, isa, "branch", 0x8000_0000)]
    assert query_database(db, "SELECT sum(size) FROM instructions") == [(len(code),)]


def test_command_maps_images_with_their_memory_spaces(work):
    (work / "a@b.bin").write_bytes(A64_RET)
    options = ["--raw", "AArch64", "--memory-space", "el1n,el3", "--trace-id", "0x10"]
    result = run_cidx("build", *options, "a@b.bin@0xffffffc000081000", "a@b.bin@2000", cwd=work.directory)
    assert result.status == 0
    assert query_database(work / "cidx.db", PLACEMENTS) == [
        (to_stored_address(0xFFFFFFC000081000), 10, 16),
        (0x2000, 10, 16),
    ]
    assert BuiltIndex(work / "cidx.db").lookup_address(0xFFFFFFC000081000).instruction.text == "ret"


def test_cortex_m_registers_need_the_profile(assemble_flat, work):
    (work / "a.bin").write_bytes(assemble_flat("thumbv7m", "msr basepri, r0"))
    assert run_cidx("build", "--raw=t32", "--core-profile=M", "a.bin@0", cwd=work.directory).status == 0
    assert BuiltIndex(work / "cidx.db").lookup_address(0).instruction.text == "msr basepri, r0"


def test_elf_file_is_mapped_flat_beside_its_own_object(work):
    unit = work.assemble("aarch64", work.write("a.s", "ret"))
    assert run_cidx("build", unit, cwd=work.directory).status == 0
    build_raw([(unit, 0x4000)], "a64", work / "cidx.db", jobs=1)
    assert query_database(work / "cidx.db", "SELECT kind FROM objects") == [("relocatable",), ("raw",)]
    assert query_database(work / "cidx.db", "SELECT bytes FROM instructions WHERE address = 0x4000") == [
        (b"\x7fELF",)
    ]


def test_same_placement_is_kept_and_new_content_or_instruction_set_replaces_it(add_image):
    objects = "SELECT id, isa FROM objects"
    first = query_database(add_image(A64_RET, 0, "a64"), objects)
    assert query_database(add_image(A64_RET, 0, "a64"), objects) == first
    assert query_database(add_image(A64_RET * 2, 0, "a64"), "SELECT count(*) FROM instructions") == [(2,)]
    assert [isa for _, isa in query_database(add_image(A64_RET * 2, 0, "a32"), objects)] == ["a32"]


@pytest.mark.parametrize(
    ("address", "isa", "options", "message"),
    [
        (0, "z80", {}, "the instruction sets are"),
        (2, "a64", {}, "no a64 instruction can start at 0x2"),
        (-4, "a64", {}, "can start at"),
        (1 << 32, "t32", {}, "can start at"),
        (0, "a32", {"cpu": "cortex-m"}, "cortex-m runs t32, not a32"),
        (0, "a64", {"big_endian": True}, "never big-endian"),
        (0, "a64", {"memory_space": 0}, "memory space"),
        (0, "a64", {"memory_space": 1 << 64}, "memory space"),
        (0, "a64", {"trace_id": 1 << 64}, "trace source"),
    ],
)
def test_invalid_placement_is_rejected_before_an_index_is_created(work, address, isa, options, message):
    (work / "a.bin").write_bytes(A64_RET)
    with pytest.raises(BadRequest, match=message):
        build_raw([(work / "a.bin", address)], isa, work / "cidx.db", **options)
    assert not (work / "cidx.db").exists()


def test_unreadable_image_does_not_fail_the_others(work):
    (work / "empty").touch()
    (work / "good").write_bytes(A64_RET * 2)
    images = [("empty", 0), ("missing", 0), ("", 0), ("good", 2**64 - 4), ("good", 2**63 - 4), ("good", 0)]
    report = build_raw([(work / name, address) for name, address in images], "a64", work / "db", jobs=1)
    assert [outcome.status == "failed" for outcome in report.outcomes] == [True] * 5 + [False]
    assert query_database(work / "db", PLACEMENTS) == [(0, None, None)]
