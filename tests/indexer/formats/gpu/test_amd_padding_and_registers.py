"""Zero padding is data and `registers` excludes AGPRs, in a new index and in an upgraded one."""

import lzma

import pytest

import cidx
from tests.indexer.formats.gpu.amd_samples import (
    FORMAT_1_INDEX,
    REGISTER_CASES,
    compile_register_kernel,
    index_samples,
    link_padded_functions,
)
from tests.support import BuiltIndex, build_test_index, get_symbol_address

MNEMONICS = "SELECT mnemonic FROM instructions WHERE flow != 'data' ORDER BY address"
COMPARED_ROWS = [
    "SELECT o.name, i.address, i.size, i.isa, mnemonic, operands, flow, function FROM instructions i",
    "SELECT o.name, registers, accumulation_registers FROM kernels i",
    "SELECT o.name, i.address, i.size, no_return FROM functions i",
    "SELECT o.name, i.address, i.size FROM _blocks i",
]


@pytest.mark.parametrize(
    ("target", "has_sizes"), [("gfx803", True), ("gfx942", True), ("gfx942", False), ("gfx1100", True)]
)
def test_padding_between_functions_is_data(work, target, has_sizes):
    path = link_padded_functions(work, "padded", target, has_sizes=has_sizes)
    index = build_test_index(path)
    assert index.query_column(MNEMONICS) == ["s_endpgm", "s_endpgm"]
    padding = range(get_symbol_address(path, "first") + 4, get_symbol_address(path, "second"), 4)
    assert index.sql("SELECT address, mnemonic, operands FROM instructions WHERE flow = 'data'") == [
        (address, ".word", "0x00000000") for address in padding
    ]


@pytest.mark.parametrize(
    ("target", "instruction"), [("gfx1100", "v_illegal"), ("gfx900", "v_madak_f32 v0, v1, v2, 0")]
)
def test_zero_word_inside_a_function_stays_code(work, target, instruction):
    index = build_test_index(link_padded_functions(work, "zero", target, instruction))
    assert index.query_column(MNEMONICS) == [instruction.split()[0], "s_endpgm"] * 2


@pytest.mark.parametrize(("target", "registers", "expected"), REGISTER_CASES)
def test_registers_exclude_agprs(work, target, registers, expected):
    index = build_test_index(compile_register_kernel(work, target, registers))
    assert index.sql("SELECT registers, accumulation_registers FROM kernels") == [expected]
    assert index.sql("SELECT * FROM problems") == []


def test_upgraded_rows_equal_those_of_a_new_index(work):
    upgraded = BuiltIndex(work / "upgraded.db")
    upgraded.db.write_bytes(lzma.decompress(FORMAT_1_INDEX.read_bytes()))
    assert "v_cndmask_b32_e32" in upgraded.query_column("SELECT mnemonic FROM _forms")
    cidx.upgrade(upgraded.db)

    fresh = index_samples(work)
    for rows in COMPARED_ROWS:
        query = f"{rows} JOIN objects o ON o.id = i.object_id ORDER BY 1, 2"
        assert upgraded.sql(query) == fresh.sql(query) != []
    forms = "SELECT isa, mnemonic, operands, flow FROM instruction_forms ORDER BY 1, 2, 3, 4"
    assert upgraded.sql(forms) == fresh.sql(forms)
    outside_range = """
        SELECT * FROM instructions JOIN form_ranges USING (object_id)
        WHERE form_id NOT BETWEEN first_form_id AND last_form_id"""
    overlapping_pools = """
        SELECT * FROM form_ranges a, form_ranges b
        WHERE a.first_form_id < b.first_form_id AND b.first_form_id <= a.last_form_id"""
    assert upgraded.sql(outside_range) == upgraded.sql(overlapping_pools) == []
    assert {finding.kind for finding in upgraded.check()} == {"gone"}
