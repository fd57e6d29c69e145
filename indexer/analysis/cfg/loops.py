"""Loops by Steensgaard's definition.

A loop is a strongly connected component. Its inner loops are the components that remain when the edges to
all its entries are removed. Down to the first irreducible loop of a nest these are Havlak's loops, which one
search finds, so only the body of an irreducible loop is searched again.

Nodes that no root reaches are searched afterwards. Their edges into visited nodes are ignored,
so that an exception handler which resumes inside a loop does not give it a second entry.
"""

from typing import Final, NamedTuple, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import argsort_column, gather_rows, make_filled_column
from cidx.indexer.analysis.cfg.loop_search import LoopSearch
from cidx.indexer.analysis.cfg.model import NONE

# Back edges run from inside a loop to one of that loop's entries.
TO_SIDE_ENTRY: Final = 1
TO_HEADER: Final = 2
# Each irreducible loop around a node costs one more search of it, so a limit keeps the time linear.
MAX_IRREDUCIBLE_DEPTH: Final = 256


class Loops(NamedTuple):
    """Loops in the preorder of their headers, so each comes after its parent."""

    headers: vec[i64]
    parents: vec[i64]
    depths: vec[i64]
    sizes: vec[i64]  # in nodes, nested loops included
    entry_loops: vec[i64]  # with entry_nodes, ascending pairs; a node is an entry of its innermost loop only
    entry_nodes: vec[i64]
    innermost: vec[i64]  # by node
    is_back: vec[i64]  # by edge: 0, TO_SIDE_ENTRY or TO_HEADER


def find_loops(first_edges: vec[i64], successors: vec[i64], roots: vec[i64]) -> Loops:
    """Find the loops of a graph, searching from `roots` first.

    Node n has the successors `successors[first_edges[n] : first_edges[n + 1]]`, which are visited in that
    order.
    """
    search = LoopSearch(first_edges, successors)
    for root in roots:
        search.run(root)
    has_predecessor = make_filled_column(len(first_edges) - 1, 0)
    for node in successors:
        has_predecessor[node] = 1
    for node in range(len(has_predecessor)):
        if not has_predecessor[node]:
            search.run(node)
    for node in range(len(has_predecessor)):
        search.run(node)

    forest = _LoopForest(search)
    bodies = forest.add_loops(search, search.nodes, NONE)
    for _ in range(MAX_IRREDUCIBLE_DEPTH - 1):
        if not bodies:
            break
        bodies = [inner for body in bodies for inner in forest.add_inner_loops(body)]
    return _describe_loops(forest, search)


@final
class _IrreducibleBody:
    def __init__(self, header: i64, outer_header: i64, search_rank: i64) -> None:
        self.header = header
        self.outer_header = outer_header
        self.search_rank = search_rank  # the body's lowest rank in the search that found it
        self.nodes = vec[i64]()


def _find_earliest_side_entries(search: LoopSearch) -> vec[i64]:
    """Return, by header rank, the minimum `side_entries` value in each loop.

    The value is less than the header's rank if the loop is irreducible.
    """
    count: i64 = len(search.nodes)
    earliest = make_filled_column(count, count)
    for rank in range(count - 1, i64(-1), -1):
        header = search.headers[rank]
        if header != NONE:
            earliest[header] = min(earliest[header], earliest[rank])
            if search.side_entries[rank] != NONE:
                earliest[header] = min(earliest[header], search.side_entries[rank])
    return earliest


@final
class _LoopForest:
    """The loops found so far, each identified by its header: the entry with the lowest rank in the first search."""

    def __init__(self, search: LoopSearch) -> None:
        count: i64 = len(search.nodes)
        self._graph = search
        # By node: the header of the innermost enclosing loop, other than the node's own.
        self.outer_headers = make_filled_column(count, NONE)
        self.entry_kinds = make_filled_column(count, 0)  # by node: 0, TO_SIDE_ENTRY or TO_HEADER
        self._body_indexes = vec[i64]()  # by node: its index in the body that is being searched

    def add_loops(self, search: LoopSearch, nodes: vec[i64], outer_header: i64) -> list[_IrreducibleBody]:
        """Record the loops of `search` down to the outermost irreducible ones, and return those.

        `nodes` maps the ranks of `search` to the graph's nodes; `outer_header` heads the loop around them all.
        """
        earliest = _find_earliest_side_entries(search)
        bodies: list[_IrreducibleBody] = []
        body_numbers = make_filled_column(len(nodes), NONE)
        for rank in range(i64(len(nodes))):
            header_rank = search.headers[rank]
            if header_rank == NONE and not search.is_header[rank]:
                continue
            node = nodes[rank]
            header = nodes[header_rank] if header_rank != NONE else outer_header
            number = body_numbers[header_rank] if header_rank != NONE else i64(NONE)
            if number == NONE and earliest[rank] < rank:
                number = len(bodies)
                bodies.append(_IrreducibleBody(node, header, rank))
            if number == NONE:
                self.outer_headers[node] = header
                self.entry_kinds[node] = TO_HEADER if search.is_header[rank] else 0
                continue
            body_numbers[rank] = number
            body = bodies[number]
            body.nodes = append(body.nodes, node)
            if rank == body.search_rank or NONE < search.side_entries[rank] < body.search_rank:
                self.entry_kinds[node] = TO_SIDE_ENTRY
                if self._graph.ranks[node] < self._graph.ranks[body.header]:
                    body.header = node
        for body in bodies:
            for node in body.nodes:
                self.outer_headers[node] = body.header
            self.outer_headers[body.header] = body.outer_header
            self.entry_kinds[body.header] = TO_HEADER
        return bodies

    def add_inner_loops(self, body: _IrreducibleBody) -> list[_IrreducibleBody]:
        """Search `body` without the edges to its entries, from an extra root that leads to each entry."""
        graph = self._graph
        if len(self._body_indexes) == 0:
            self._body_indexes = make_filled_column(len(graph.nodes), NONE)
        root: i64 = len(body.nodes)
        for index in range(root):
            self._body_indexes[body.nodes[index]] = index
        first_edges = vec[i64](capacity=root + 2)
        successors = vec[i64]()
        for node in body.nodes:
            first_edges = append(first_edges, len(successors))
            for edge in range(graph.first_edges[node], graph.first_edges[node + 1]):
                successor = graph.successors[edge]
                if self.outer_headers[successor] == body.header and not self.entry_kinds[successor]:
                    successors = append(successors, self._body_indexes[successor])
        first_edges = append(first_edges, len(successors))
        for index in range(root):
            if self.entry_kinds[body.nodes[index]]:
                successors = append(successors, index)
        search = LoopSearch(append(first_edges, len(successors)), successors)
        search.run(root)
        return self.add_loops(search, gather_rows(append(body.nodes, NONE), search.nodes), body.header)


def _describe_loops(forest: _LoopForest, search: LoopSearch) -> Loops:
    headers = vec[i64]()
    parents = vec[i64]()
    depths = vec[i64]()
    sizes = vec[i64]()
    innermost = make_filled_column(len(search.nodes), NONE)
    for node in search.nodes:
        outer_header = forest.outer_headers[node]
        loop = innermost[outer_header] if outer_header != NONE else i64(NONE)
        if forest.entry_kinds[node] == TO_HEADER:
            headers = append(headers, node)
            parents = append(parents, loop)
            depths = append(depths, depths[loop] + 1 if loop != NONE else i64(1))
            sizes = append(sizes, 0)
            loop = len(headers) - 1
        if loop != NONE:
            innermost[node] = loop
            sizes[loop] += 1
    for loop in range(len(headers) - 1, i64(-1), -1):
        if parents[loop] != NONE:
            sizes[parents[loop]] += sizes[loop]

    offsets = _assign_loop_offsets(parents, sizes)
    entry_loops = vec[i64]()
    entry_nodes = vec[i64]()
    is_back = make_filled_column(len(search.successors), 0)
    for node in range(len(innermost)):
        loop = innermost[node]
        if loop == NONE:
            continue
        if forest.entry_kinds[node]:
            entry_loops = append(entry_loops, loop)
            entry_nodes = append(entry_nodes, node)
        for edge in range(search.first_edges[node], search.first_edges[node + 1]):
            successor = search.successors[edge]
            entered = innermost[successor]
            if forest.entry_kinds[successor] and 0 <= offsets[loop] - offsets[entered] < sizes[entered]:
                is_back[edge] = forest.entry_kinds[successor]
    order = argsort_column(entry_loops)
    entry_loops, entry_nodes = gather_rows(entry_loops, order), gather_rows(entry_nodes, order)
    return Loops(headers, parents, depths, sizes, entry_loops, entry_nodes, innermost, is_back)


def _assign_loop_offsets(parents: vec[i64], sizes: vec[i64]) -> vec[i64]:
    """Return an offset for each loop, such that `sizes[loop]` offsets from it span only it and its inner loops."""
    offsets = make_filled_column(len(parents), 0)
    next_offsets = make_filled_column(len(parents) + 1, 0)  # by parent + 1
    for loop in range(len(parents)):
        offsets[loop] = next_offsets[parents[loop] + 1]
        next_offsets[parents[loop] + 1] += sizes[loop]
        next_offsets[loop + 1] = offsets[loop] + 1
    return offsets
