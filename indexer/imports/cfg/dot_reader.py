"""Convert a DOT file to functions, blocks and edges."""

import re
from collections import defaultdict

from cidx.core.addresses import parse_hex
from cidx.core.enums import EDGE_NAMES, EXIT_NAMES
from cidx.core.errors import BadInput
from cidx.indexer.imports.cfg.dot_parser import DotGraph, Link, Node, parse_dot
from cidx.indexer.imports.cfg.nvdisasm import NvdisasmFunction, has_nvdisasm_offsets, parse_nvdisasm_functions
from cidx.indexer.imports.model import CALL_KINDS, EDGE_KINDS, Graph, GraphBlock, GraphEdge, GraphFunction

_KINDS = {name: name for name in EDGE_KINDS} | {
    "t": "taken",
    "true": "taken",
    "f": "not_taken",
    "false": "not_taken",
    "fallthrough": "fall_through",
    "ret": "return",
}
# Not LLVM's Node0x55d0c8, which is a pointer into LLVM itself.
_NAMED_ADDRESS = re.compile(
    r"(?:(?:bb|block|loc|lab)_?)?0x([0-9a-f]{1,16})|(?:loc|lab|sub)_([0-9a-f]{1,16})", re.I
)
_LABELLED_ADDRESS = re.compile(r"[{\s]*(?:<\w+>\s*)?(?:0x([0-9a-f]{1,16})\b|([0-9][0-9a-f]{3,15}):\s)", re.I)
_LLVM_TITLE = re.compile(r"CFG for '(.+)' function")
_LLVM_BLOCK = re.compile(r"\{%?([\w.$-]+):?(?:\\l|\||\}|\s)")
_GCC_BLOCK = re.compile(r"fn_\d+_basic_block_(\d+)")


def read_dot(text: str, default_name: str) -> Graph:
    """Read the graphs in `text`. Block ids are integers, since node names may repeat between graphs."""
    output = Graph([], [], [])
    for graph in parse_dot(text):
        if not graph.directed:
            raise BadInput("its edges have no direction; control flow needs a digraph")
        if has_nvdisasm_offsets(graph):
            for function in parse_nvdisasm_functions(graph):
                _add_nvdisasm(output, function)
        elif any(link.port.startswith("exitpost") for link in graph.links):
            raise BadInput("its nodes have exits in their middle and no offsets; give nvdisasm -poff")
        else:
            _PlainDot(graph, default_name).add_to(output)
    return output


def _add_nvdisasm(output: Graph, function: NvdisasmFunction) -> None:
    ids = {start: number for number, (start, _) in enumerate(function.blocks, len(output.blocks))}
    output.functions.append(GraphFunction(function.name, len(output.blocks)))
    calls = sorted(function.calls, key=lambda call: -call[0])
    for start, end in function.blocks:
        exit_name = EXIT_NAMES[function.exits.get(start, 0)]
        output.blocks.append(GraphBlock(ids[start], function.name, start, end - start, exit_name))
        while calls and calls[-1][0] < end:
            offset, callee = calls.pop()
            output.edges.append(GraphEdge(ids[start], callee, "call", offset))
    for (source, target), kind in zip(function.edges, function.kinds, strict=True):
        output.edges.append(GraphEdge(ids[source], ids[target], EDGE_NAMES[kind]))


def _get_edge_kind(link: Link) -> str:
    for attribute in ("kind", "label"):
        word = link.attributes.get(attribute)
        if word and (kind := _KINDS.get(re.sub("[ -]", "_", word.strip().lower()))):
            return kind
    return "direct"


def _parse_address(name: str, node: Node) -> int | None:
    if "address" in node.attributes:
        address = parse_hex(node.attributes["address"])
        if address is None:
            raise BadInput(f"node {name}: its address is not a hexadecimal number of up to 64 bits")
        return address
    match = _NAMED_ADDRESS.fullmatch(name) or _LABELLED_ADDRESS.match(node.attributes.get("label", ""))
    return int(match[1] or match[2], 16) if match else None


def _parse_size(name: str, node: Node) -> int | None:
    size = node.attributes.get("size")
    if size is not None and not re.fullmatch(r"[0-9]{1,18}", size):
        raise BadInput(f"node {name}: its size is not a decimal number of bytes")
    return None if size is None else int(size)


def _get_block_label(name: str, node: Node) -> str:
    """Return the label of `node`: its `name`, unless that is an internal id of LLVM or GCC."""
    label = node.attributes.get("label", "")
    if name.startswith("Node0x") and (match := _LLVM_BLOCK.match(label)):
        return match[1]
    if match := _GCC_BLOCK.fullmatch(name):
        return label if label.isalpha() else f"bb{match[1]}"
    return name


class _PlainDot:
    def __init__(self, graph: DotGraph, default_name: str) -> None:
        self.graph = graph
        title = _LLVM_TITLE.fullmatch(graph.name)
        self.name = title[1] if title else graph.name or default_name
        # Invisible edges affect only the layout.
        visible = (link for link in graph.links if "invis" not in link.attributes.get("style", ""))
        self.edges = [(link.source, link.target, _get_edge_kind(link)) for link in visible]
        self.successors: dict[str, list[str]] = defaultdict(list)
        for source, target, kind in self.edges:
            if kind not in (*CALL_KINDS, "return"):
                self.successors[source].append(target)
        self.edge_targets = {target for targets in self.successors.values() for target in targets}
        self.call_targets = dict.fromkeys(target for _, target, kind in self.edges if kind in CALL_KINDS)
        active = self.edge_targets | {source for source, _, _ in self.edges}
        self.external_nodes = {
            name for name in self.call_targets if name not in active and graph.nodes[name].cluster is None
        }

    def add_to(self, output: Graph) -> None:
        nodes = self.graph.nodes
        internal_nodes = (name for name in nodes if name not in self.external_nodes)
        ids = {name: number for number, name in enumerate(internal_nodes, len(output.blocks))}
        for function, members in self.group_functions():
            output.functions.append(GraphFunction(function, ids[self.select_entry(members)]))
            for name in members:
                node = nodes[name]
                output.blocks.append(
                    GraphBlock(
                        ids[name],
                        function,
                        _parse_address(name, node),
                        _parse_size(name, node),
                        None,
                        _get_block_label(name, node),
                    )
                )
        output.edges.extend(
            GraphEdge(ids[source], ids.get(target, target), kind) for source, target, kind in self.edges
        )

    def group_functions(self) -> list[tuple[str, list[str]]]:
        """Return each function's name and nodes.

        Clusters are functions, unless control flows between a cluster and an unclustered node.
        """
        nodes = self.graph.nodes
        has_clusters = all(
            (nodes[source].cluster is None) == (nodes[target].cluster is None)
            for source, targets in self.successors.items()
            for target in targets
        )
        members: dict[str | None, list[str]] = defaultdict(list)
        for name, node in nodes.items():
            if name not in self.external_nodes:
                members[node.cluster if has_clusters else None].append(name)
        unclustered = members.pop(None, [])
        clustered = [(self.get_cluster_name(str(cluster)), names) for cluster, names in members.items()]
        return self.split_at_calls(unclustered) + clustered if unclustered else clustered

    def get_cluster_name(self, cluster: str) -> str:
        name = cluster[len("cluster") :].removeprefix("_")
        label = re.sub(r"\\(.)", r"\1", self.graph.clusters[cluster].get("label", "")).replace("&amp;", "&")
        return name if name and not name.isdigit() and not re.fullmatch(r"\w+", label) else label or cluster

    def split_at_calls(self, names: list[str]) -> list[tuple[str, list[str]]]:
        """Split the unclustered nodes `names` into functions at call targets, each named after its entry."""
        first = self.select_entry(
            [name for name in names if name == names[0] or name not in self.call_targets]
        )
        owners: dict[str, str] = {}
        for entry in (first, *self.call_targets):
            pending = [entry]
            while pending:
                if (name := pending.pop()) not in owners:
                    owners[name] = entry
                    pending += self.successors.get(name, ())
        members: dict[str, list[str]] = defaultdict(list)
        for name in names:
            members[owners.get(name, first)].append(name)
        return [(self.name if entry == first else entry, blocks) for entry, blocks in members.items()]

    def select_entry(self, names: list[str]) -> str:
        def rank_entry(name: str) -> tuple[bool, ...]:
            attributes = self.graph.nodes[name].attributes
            words = {name.lower(), attributes.get("label", "").lower()}
            return (
                attributes.get("entry", "").lower() == "true",
                not words.isdisjoint({"entry", "start"}),
                name not in self.edge_targets and name in self.successors,
            )

        return max(names, key=rank_entry)
