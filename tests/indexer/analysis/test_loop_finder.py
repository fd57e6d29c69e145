"""The loop finder against networkx on random graphs, and on graphs too large for recursion."""

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.enums import BACK_EDGE, DIRECT
from cidx.indexer.analysis.cfg.analyze import analyze_explicit_graph


def build_tables(count, edges, entries=(0,), owners=None):
    columns = (
        range(count),
        [1] * count,
        owners or [0] * count,
        entries,
        [source for source, _ in edges],
        [target for _, target in edges],
        [DIRECT] * len(edges),
    )
    tables = analyze_explicit_graph(*(vec[i64](column) for column in columns)).tables
    return {name: {key: list(column) for key, column in table.items()} for name, table in tables.items()}


def extract_loops(tables):
    """Check that the loop columns of `tables` are consistent, and return {header: (depth, body, entries)}."""
    loops = tables["_loops"]
    records = [(depth, set(), set()) for depth in loops["depth"]]
    for block, loop in enumerate(tables["_blocks"]["loop_id"]):
        while loop != NO_VALUE:
            records[loop][1].add(block)
            assert loops["parent_id"][loop] < loop or loops["depth"][loop] == 1
            loop = loops["parent_id"][loop]
    for loop, address in zip(*tables["loop_entries"].values(), strict=True):
        records[loop][2].add(address)
    assert loops["blocks"] == [len(body) for _, body, _ in records]
    assert loops["irreducible"] == [len(entries) > 1 for _, _, entries in records]
    assert all(latch in body for latch, (_, body, _) in zip(loops["latch"], records, strict=True))
    return dict(zip(loops["header"], records, strict=True))


def find_nested_components(graph):
    """Return Steensgaard's loops of `graph`: each strongly connected component, recursively without its entries."""
    order = list(nx.dfs_preorder_nodes(graph, 0, sort_neighbors=sorted))
    loops = {}
    regions = [(1, set(graph))]
    while regions:
        depth, region = regions.pop()
        for body in nx.strongly_connected_components(graph.subgraph(region)):
            header = min(body, key=order.index)
            if len(body) > 1 or graph.has_edge(header, header):
                entries = {header} | {node for node in body if set(graph.pred[node]) - body}
                loops[header] = (depth, body, entries)
                regions.append((depth + 1, body - entries))
    return loops


@st.composite
def draw_connected_graph(draw):
    """Draw a node count and the edges of a spanning tree rooted at node 0, plus arbitrary further edges."""
    count = draw(st.integers(1, 30))
    order = [0, *draw(st.permutations(range(1, count)))]
    edges = [(order[draw(st.integers(0, index - 1))], order[index]) for index in range(1, count)]
    extra_count = draw(st.integers(1, 2 * count))
    cells = st.lists(st.integers(0, count * count - 1), min_size=extra_count, max_size=extra_count)
    return count, edges + [divmod(cell, count) for cell in draw(cells)]


@settings(max_examples=300)
@given(draw_connected_graph())
def test_random_graphs_agree_with_networkx(graph):
    count, edges = graph
    expected = find_nested_components(nx.DiGraph(edges))
    tables = build_tables(count, edges)
    assert extract_loops(tables) == expected
    back_edges = {
        (source, target)
        for source, target in edges
        for _, body, entries in expected.values()
        if source in body and target in entries
    }
    assert list(zip(*tables["_more_edges"].values(), strict=True)) == [
        (*edge, DIRECT + BACK_EDGE * (edge in back_edges)) for edge in sorted(set(edges))
    ]


def test_nest_of_50_000_loops():
    count = 100_000
    edges = [(n, n + 1) for n in range(count - 1)] + [(count - 1 - n, n) for n in range(count // 2)]
    loops = build_tables(count, edges)["_loops"]
    assert loops["depth"] == list(range(1, count // 2 + 1))
    assert loops["blocks"] == list(range(count, 0, -2))


def make_two_way_chain(count):
    """Return the edges of a doubly linked chain of nodes 1 to `count`, entered at both ends.

    Each inner loop is its parent without the two end nodes.
    """
    edges = [(node, node + 1) for node in range(1, count)]
    return [(0, 1), (0, count), *edges, *[edge[::-1] for edge in edges]]


@given(count=st.integers(10, 60), data=st.data())
def test_random_deep_irreducible_nests_agree_with_networkx(count, data):
    edges = make_two_way_chain(count)
    for _ in range(count // 4):
        source = data.draw(st.integers(4, count - 4))
        edges.append((source, source + data.draw(st.integers(-3, 3))))
    assert extract_loops(build_tables(count + 1, edges)) == find_nested_components(nx.DiGraph(edges))


def test_threaded_interpreter_is_one_loop():
    handlers = range(1, 201)
    edges = [(source, target) for source in range(201) for target in handlers]
    assert extract_loops(build_tables(201, edges)) == {1: (1, set(handlers), set(handlers))}


def test_irreducible_nest_ends_at_the_depth_limit():
    loops = build_tables(2001, make_two_way_chain(2000))["_loops"]
    assert loops["blocks"] == list(range(2000, 0, -2))[:256]


def test_reducible_nest_inside_an_irreducible_loop_has_no_depth_limit():
    last = 20_002
    edges = [(0, 1), (0, 2), (last, 1), *[(node, node + 1) for node in range(1, last)]]
    edges += [(last - level, 3 + level) for level in range(10_000)]
    loops = build_tables(last + 1, edges)["_loops"]
    assert loops["blocks"] == list(range(last, 0, -2))
    assert loops["irreducible"] == [1] + [0] * 10_000


def test_unreachable_code_has_its_loops_but_is_no_entry_to_others():
    edges = [(0, 1), (1, 2), (2, 1), (5, 4), (4, 3), (3, 4), (3, 2)]
    assert extract_loops(build_tables(6, edges)) == {1: (1, {1, 2}, {1}), 4: (1, {3, 4}, {4})}


def test_edges_between_functions_make_no_loop():
    assert extract_loops(build_tables(2, [(0, 1), (1, 0)], entries=(0, 1), owners=[0, 1])) == {}


def test_edge_to_no_block_is_rejected():
    with pytest.raises(ValueError, match="0x7, where no block starts"):
        build_tables(2, [(0, 7)])
