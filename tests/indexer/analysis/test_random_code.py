"""For arbitrary bytes, blocks are disjoint and consist of whole instructions, and edges connect blocks."""

import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.indexer.analysis.cfg.analyze import analyze_code
from cidx.indexer.analysis.cfg.transfers import find_transfers
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import DecoderChoice, Machine
from tests.support.sweeps import sweep_bytes

# Bounds checks, table reads and short branches, to exercise the jump table searches.
FRAGMENTS = {
    "x86-64": "83f805 7708 76f0 488d1510000000 48630482 4801d0 ffe0 ff24c510000000 89c2 83e007 c3 90 ffd0",
    "a64": "1f140071 88000054 c9ffff54 81000010 20486038 2088208b 00001fd6 207860f8 e00301aa 1f2003d5",
}


@pytest.mark.parametrize("base", [0, -0x7F00_0000, 0x7FFF_FFFF_FFFF_0000, -(1 << 63)])
@pytest.mark.parametrize("isa", FRAGMENTS)
def test_random_code_gives_a_well_formed_graph(isa, base):
    generator = random.Random(base)
    fragments = [bytes.fromhex(text) for text in FRAGMENTS[isa].split()]
    code = b"".join(
        generator.choice(fragments) if generator.random() < 0.8 else generator.randbytes(4)
        for _ in range(10_000)
    )
    boundaries = sorted(generator.sample(range(base, base + len(code), 4), 100))
    owners = [generator.randrange(40) for _ in boundaries[1:]]
    entries = [
        boundaries[owners.index(function)] if function in owners else NO_VALUE for function in range(40)
    ]
    functions = FunctionRanges(*map(vec[i64], (boundaries[:-1], boundaries[1:], owners, entries)))
    decoded = sweep_bytes(code, base, Machine(isa), vec[i64](boundaries), DecoderChoice())

    def read(address, size):
        return code[address - base : address - base + size] if address >= base else b""

    tables = analyze_code(
        [find_transfers(decoded, isa, functions, read, {})], functions, [""] * 40, {}
    ).tables
    blocks = list(zip(*tables["_blocks"].values(), strict=True))
    owners_by_address = {block[0]: block[2] for block in blocks}
    assert len(blocks) > 1000
    assert set(owners_by_address) <= set(decoded.addresses)
    edges = list(zip(tables["_more_edges"]["source"], tables["_more_edges"]["target"], strict=True))
    end = base
    for start, size, _, _, ending, target in blocks:
        assert end <= start < start + size
        end = start + size
        edges += [(start, end)] * bool(ending & 15) + [(start, target)] * (target != NO_VALUE)
    assert all(owners_by_address[source] == owners_by_address[target] for source, target in edges)
