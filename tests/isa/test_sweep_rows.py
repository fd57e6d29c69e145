import gzip
import json
import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.enums import CALL
from cidx.core.errors import DecoderUnavailable
from cidx.isa import model as bits
from cidx.isa.classifier import get_instruction_size
from cidx.isa.decoders.registry import get_decoder_name
from cidx.isa.model import DecoderChoice, Machine
from cidx.isa.registry import INSTRUCTION_SETS, VARIANTS, create_classifier
from tests.support import require_tools
from tests.support.sweeps import sweep_bytes
from tests.support.traces import TRACES, needs_traces

MACHINES = [Machine(isa, big_endian) for isa in INSTRUCTION_SETS for big_endian in (False, True)]
MACHINES += [Machine(isa, False, cpu) for isa, cpu in [*VARIANTS, ("amdgcn", "gfx90a")]]


def sweep_code(code, machine, restarts=(), decoder="capstone"):
    if decoder == "llvm" or machine.isa == "amdgcn":
        require_tools("llvm-mc-19")  # installed together with libLLVM
    return sweep_bytes(code, 0x1000, machine, vec[i64](restarts), DecoderChoice(decoder))


@pytest.mark.parametrize("decoder", ["capstone", "llvm"])
@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_rows_cover_random_bytes_without_gaps(machine, decoder):
    rows = sweep_code(random.Random(1).randbytes(4001), machine, range(0x1000, 0x2000, 100), decoder)
    ends = [
        address + get_instruction_size(rows.form_traits[form])
        for address, form in zip(rows.addresses, rows.forms, strict=True)
    ]
    assert [0x1000, *ends] == [*rows.addresses, 0x1000 + 4001]
    assert any(not mnemonic.startswith(".") for mnemonic in rows.form_mnemonics)


@pytest.mark.parametrize(
    ("machine", "code", "restarts", "mnemonics"),
    [
        (Machine("x86-64"), "62f56c4858cb 670fb94016 d51001c0 c3", [], ["vaddph", "ud1", ".byte", "ret"]),
        (Machine("x86-64"), "f0480fb10a e8 c3 90909090", [0x1001, 0x1006], ["lock cmpxchg", ".byte", "ret"]),
        (Machine("t32"), "0cbf 0120 0120 0120", [], ["ite", "moveq", "movne", "movs"]),
        (Machine("ppc64", True), "429f0005 4e800020", [], ["bcl", "blr"]),
        (Machine("amdgcn", False, "gfx90a"), "f986840ae2cd3057 000081bf", [], [".word"]),
    ],
)
def test_edge_cases_keep_instruction_boundaries(machine, code, restarts, mnemonics):
    rows = sweep_code(bytes.fromhex(code), machine, restarts)
    assert [rows.form_mnemonics[form] for form in rows.forms][: len(mnemonics)] == mnemonics


@pytest.mark.parametrize(
    ("machine", "code", "target"),
    [
        (Machine("riscv64"), "97100000 e7800001", 0x2010),
        (Machine("amdgcn", False, "gfx90a"), "001c84be 04ff048000ffffff 05ff0582ffffffff 041e9ebe", 0xF04),
    ],
)
def test_call_through_a_computed_address_has_its_target(machine, code, target):
    rows = sweep_code(bytes.fromhex(code), machine)
    assert (rows.form_traits[rows.forms[-1]] & bits.FLOW_MASK, rows.targets[-1]) == (CALL, target)


def test_processor_that_aborts_llvm_is_one_error():
    require_tools("llvm-mc-19")
    with pytest.raises(DecoderUnavailable, match="gfx600"):
        get_decoder_name(Machine("amdgcn", False, "gfx600"), DecoderChoice())


@needs_traces
def test_classes_match_arm_traces():
    subtypes = {
        bits.EXPLICIT_RETURN: "ret",
        bits.EXCEPTION_RETURN: "eret",
        bits.IMPLIED_RETURN: "implied_ret",
    }
    checked_count = 0
    for listing in TRACES.glob("*/images.json"):
        entries = json.loads(listing.read_text())
        images = [
            (int(entry["address"], 16), (listing.parent / entry["file"]).read_bytes()) for entry in entries
        ]
        for line in gzip.decompress((listing.parent / "distinct.jsonl.gz").read_bytes()).splitlines():
            record = json.loads(line)
            last = int(record["end"], 16) - record["last_size"]
            base, code = next((base, code) for base, code in images if 0 <= last - base < len(code))
            classifier = create_classifier(Machine(record["isa"]))
            traits = classifier.classify(code, last - base, last - (last >> 63 << 64))
            assert get_instruction_size(traits) == record["last_size"], record
            assert bool(traits & bits.DIRECT_JUMP) == (record["type"] == "branch"), record
            assert bool(traits & bits.INDIRECT_JUMP) == (record["type"] == "indirect"), record
            subtype = "link" if traits & bits.LINKS else subtypes.get(traits & bits.DETAIL_MASK, "none")
            assert (subtype, bool(traits & bits.OWN_CONDITION)) == (record["subtype"], record["conditional"])
            if record["type"] == "branch" and record["atom"] == "E" and record["next_from"] == "code":
                assert classifier.target % 2**64 == int(record["next"], 16), record
            checked_count += 1
    assert checked_count > 1000
