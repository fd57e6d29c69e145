"""`cidx refs`: its speed as a single lookup, and its agreement with objdump."""

import re
from collections.abc import Iterator

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.cases.lookups import INPUTS, X86_INPUTS
from benchmarks.inputs import fetch
from benchmarks.measure import require, run_once
from benchmarks.product import get_default_build, query, run_cidx
from benchmarks.report import UNEXPLAINED, Agreement, Row, make_slowdown_limit

_VARIABLES = """
SELECT s.name FROM symbols s CROSS JOIN data_references d ON d.object_id = s.object_id AND d.target_address = s.address
WHERE s.kind = 'object' AND d.kind != 'pointer' GROUP BY s.name HAVING count(*) BETWEEN 3 AND 50 ORDER BY s.name
"""
_MESSAGES = """
SELECT s.text FROM strings s CROSS JOIN data_references d ON d.object_id = s.object_id AND d.target_address = s.address
WHERE length(s.text) BETWEEN 20 AND 200 GROUP BY s.text HAVING count(*) <= 50 ORDER BY s.text
"""
_OPERAND_ROWS = "SELECT address, target_address FROM data_references WHERE kind != 'pointer'"
_RIP_RELATIVE = re.compile(r"^ *([0-9a-f]+):\t.*\(%rip\).*# ([0-9a-f]+)", re.MULTILINE)


@register_case("refs", *INPUTS)
def measure_refs(name: str) -> Iterator[Row]:
    db = get_default_build(name).db
    baseline_seconds = peers.measure_python_start().seconds
    for title, prefix, operand_query in [
        ("one refs", "", _VARIABLES),
        ("one refs --string", "--string=", _MESSAGES),
    ]:
        operands = [operand for (operand,) in query(db, operand_query)]
        if operands:
            refs_run = run_cidx(db, "refs", prefix + operands[len(operands) // 2]).require_matches("^  0x")
            yield Row(
                title, name, peers.PYTHON_START, baseline_seconds, refs_run.seconds, make_slowdown_limit(1.5)
            )


@register_case("agree-references", *X86_INPUTS, "libc.so.6")
def compare_references(name: str) -> Iterator[Agreement]:
    listing = run_once(["objdump", "-d", "--no-show-raw-insn", fetch(name)]).read_output()
    expected = {(int(address, 16), int(target, 16)) for address, target in _RIP_RELATIVE.findall(listing)}
    actual = set(query(get_default_build(name).db, _OPERAND_ROWS))
    require(len(expected) > 1000, f"objdump printed only {len(expected)} RIP-relative targets")
    result = Agreement("RIP-relative targets", name, "objdump -d", len(expected | actual))
    for address, target in sorted(expected ^ actual):
        tool = "cidx" if (address, target) in actual else "objdump"
        result.record_difference(UNEXPLAINED, f"{address:#x} to {target:#x}: only {tool}")
    yield result
