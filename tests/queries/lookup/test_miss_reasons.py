"""Every miss has a documented `reason`."""

import re
from pathlib import Path

import pytest

import cidx
from cidx import Reason
from tests.support import build_test_index, run_cidx

MEMORY_MAP = "10000-11000 r-xp 00000000 00:00 1 /lib/absent.so\n20000-21000 rw-p 00000000 00:00 0 [heap]\n"


@pytest.fixture(scope="module")
def index(module_work):
    source = module_work.write("f.c", "int fadd(void) { return 1; }\n")
    return build_test_index(module_work.run_gcc("-g", "-shared", source, out="libf.so"))


@pytest.mark.parametrize(
    ("method", "operand", "expected_reason"),
    [
        ("where", "0xzz", Reason.INVALID_OPERAND),
        ("where", "absent", Reason.UNKNOWN_NAME),
        ("where", "fadd", Reason.AMBIGUOUS),
        ("where", "0x99999999", Reason.OUT_OF_RANGE),
        ("line", "f.c", Reason.INVALID_OPERAND),
        ("line", "f.c:99", Reason.NO_CODE),
        ("symbol", "absent", Reason.UNKNOWN_NAME),
        ("disasm", "0x99999990..0x99999999", Reason.NO_CODE),
        ("calls", "absent", Reason.UNKNOWN_NAME),
    ],
)
def test_reason_of_lookup(index, method, operand, expected_reason):
    [miss] = getattr(index, method)(operand)
    assert miss.reason is expected_reason


def test_reasons_of_runtime_addresses(index, work):
    with cidx.open(index.db) as opened:
        space = opened.address_space(maps=work.write("maps", MEMORY_MAP))
        reasons = [miss.reason for [miss] in space.where_many([0x10000, 0x20000, 0x30000])]
    assert reasons == [Reason.NOT_INDEXED, Reason.ANONYMOUS_MEMORY, Reason.UNMAPPED]


def test_json_has_reason_key(index):
    assert run_cidx("where", "0x99999999", "--format", "json", "--db", index.db).records == [
        {"query": "0x99999999", "miss": "outside every indexed object", "reason": "out_of_range"}
    ]


def test_manual_lists_every_reason():
    manual = (Path(__file__).parents[3] / "docs/lookups.md").read_text()
    section = manual.partition("## Misses")[2].partition("\n## ")[0]
    assert re.findall(r"^\| `(\w+)`", section, re.MULTILINE) == ["reason", *Reason]
