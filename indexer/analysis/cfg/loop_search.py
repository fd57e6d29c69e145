"""Finding loops by Havlak's definition, in one depth-first search.

The loop of a header consists of its search descendants that reach it through other such descendants. Wei,
Mao, Zou and Chen find the same loops, but take quadratic time on deep nests. This module merges finished
loops in a union-find forest, and defers each cross edge until the search leaves the common ancestor of its
endpoints (Ramalingam, "Identifying Loops in Almost Linear Time").

Edges into nodes that an earlier `run` visited are ignored.
"""

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from cidx.core.columns import make_filled_column
from cidx.indexer.analysis.cfg.model import NONE, find_row_near


@final
class LoopSearch:
    """The depth-first search state. Internally, a node is identified by its rank: its preorder number."""

    def __init__(self, first_edges: vec[i64], successors: vec[i64]) -> None:
        node_count: i64 = len(first_edges) - 1
        self.first_edges = first_edges
        self.successors = successors
        self.ranks = make_filled_column(node_count, NONE)  # by node
        self.nodes = vec[i64](capacity=node_count)
        self.headers = make_filled_column(
            node_count, NONE
        )  # of the innermost loop, other than its own, around the node
        self.is_header = make_filled_column(node_count, 0)
        self.side_entries = make_filled_column(
            node_count, NONE
        )  # the highest common ancestor of cross edges into a loop
        self._tree_parents = vec[i64](capacity=node_count)
        self._set_parents = vec[i64](capacity=node_count)
        # Linked lists of edges. Until the search leaves a node, its list has the edges deferred until then.
        # Afterwards the list has the edges that enter the node or its loop.
        self._list_heads = make_filled_column(node_count, NONE)
        self._next_edges = vec[i64]()
        self._sources = vec[i64]()
        self._targets = vec[i64]()
        self._path = make_filled_column(1, NONE)
        self._resume_edges = make_filled_column(1, 0)
        self._pending = vec[i64]()

    def run(self, root: i64) -> None:
        if self.ranks[root] != NONE:
            return
        first_rank: i64 = len(self.nodes)
        node = root
        rank = self._enter_node(root, NONE)
        edge = self.first_edges[root]
        while rank != NONE:
            if edge == self.first_edges[node + 1]:
                self._finish_node(rank)
                self._path, rank = pop(self._path)
                self._resume_edges, edge = pop(self._resume_edges)
                rank = self._tree_parents[rank]
                node = self.nodes[rank] if rank != NONE else i64(NONE)
                continue
            successor = self.successors[edge]
            edge += 1
            successor_rank = self.ranks[successor]
            if successor_rank == NONE:
                node = successor
                rank = self._enter_node(node, rank)
                self._resume_edges[len(self._resume_edges) - 1] = edge
                edge = self.first_edges[node]
            elif successor_rank >= first_rank:
                self._defer_edge(rank, successor_rank)

    def _enter_node(self, node: i64, parent: i64) -> i64:
        rank: i64 = len(self.nodes)
        self.ranks[node] = rank
        self.nodes = append(self.nodes, node)
        self._tree_parents = append(self._tree_parents, parent)
        self._set_parents = append(self._set_parents, rank)
        self._path = append(self._path, rank)
        self._resume_edges = append(self._resume_edges, 0)
        return rank

    def _defer_edge(self, source: i64, target: i64) -> None:
        ancestor = self._path[find_row_near(self._path, target, len(self._path) - 1)]
        self._next_edges = append(self._next_edges, self._list_heads[ancestor])
        self._list_heads[ancestor] = len(self._sources)
        self._sources = append(self._sources, source)
        self._targets = append(self._targets, target)

    def _finish_node(self, rank: i64) -> None:
        edge = self._list_heads[rank]
        self._list_heads[rank] = NONE
        while edge != NONE:
            next_edge = self._next_edges[edge]
            target = self._targets[edge]
            if target == rank:
                self.is_header[rank] = 1
                self._pending = append(self._pending, self._sources[edge])
            else:
                entered = self._find_outermost_header(target)
                if entered != target:
                    self.side_entries[target] = rank
                self._next_edges[edge] = self._list_heads[entered]
                self._list_heads[entered] = edge
            edge = next_edge
        while len(self._pending):
            self._pending, member = pop(self._pending)
            self._merge_into_loop(rank, self._find_outermost_header(member))

    def _merge_into_loop(self, header: i64, member: i64) -> None:
        if member == header:
            return
        self._set_parents[member] = header
        self.headers[member] = header
        self._pending = append(self._pending, self._tree_parents[member])
        edge = self._list_heads[member]
        while edge != NONE:
            self._pending = append(self._pending, self._sources[edge])
            edge = self._next_edges[edge]

    def _find_outermost_header(self, rank: i64) -> i64:
        """Return the header of the outermost finished loop around the node `rank`, or else `rank`."""
        set_parents = self._set_parents
        while set_parents[rank] != rank:
            set_parents[rank] = set_parents[set_parents[rank]]
            rank = set_parents[rank]
        return rank
