"""The control-flow graphs that `nvdisasm -poff` writes, with `-bbcfg` or `-cfg`."""

import re
from typing import NamedTuple

from cidx.core import enums
from cidx.core.errors import BadInput
from cidx.indexer.imports.cfg.dot_parser import DotGraph

_FIELD = re.compile(r"(?:[^|\\]|\\.)+", re.DOTALL)
_PORT = re.compile(r"\{?<(\w+)>")
_ESCAPE = re.compile(r"\\(.)")
_INSTRUCTION = re.compile(r"^([0-9a-f]{4,15}): +\{? *(@\S+ +)?([A-Z][A-Z0-9_]*)(.*)", re.MULTILINE)
_NAMED_TARGET = re.compile(r"`\((.+)\)")
_CALLS = frozenset({"CALL", "CAL", "JCAL"})
_INDIRECT_JUMPS = frozenset({"BRX", "BRXU", "JMX", "JMXU"})
_EXITS = {"EXIT": enums.RETURNS, "RET": enums.RETURNS, "BPT": enums.TRAPS}


class NvdisasmFunction(NamedTuple):
    """Offsets count from the start of the function's section, which a kernel shares with its own callees."""

    name: str
    blocks: list[tuple[int, int]]  # start and end; ascending and disjoint
    edges: list[tuple[int, int]]  # the starts of the source and the target, both in this function
    kinds: list[int]  # of each edge, as in cidx.core.enums
    exits: dict[int, int]  # by start, the blocks that leave the function, and how
    calls: list[tuple[int, str | None]]  # the instruction's offset, and the callee if it is named


class _Instruction(NamedTuple):
    offset: int
    predicated: bool
    opcode: str
    operands: str


def has_nvdisasm_offsets(graph: DotGraph) -> bool:
    """Return whether `graph` is the output of nvdisasm with `-poff`."""
    labels = (node.attributes.get("label", "") for node in graph.nodes.values())
    first = next(labels, "")
    return first.startswith("{<entry>") and bool(_INSTRUCTION.search(_unescape(first).replace(">", "\n")))


def parse_nvdisasm_functions(graph: DotGraph) -> list[NvdisasmFunction]:
    """Return one function for each cluster of `graph`. A node is split at its internal exits."""
    functions = {
        cluster: NvdisasmFunction(cluster.removeprefix("cluster_"), [], [], [], {}, [])
        for cluster in graph.clusters
    }
    node_blocks = {
        name: _split_blocks(node.attributes.get("label", "")) for name, node in graph.nodes.items()
    }
    offsets = (
        instruction.offset for blocks in node_blocks.values() for _, block in blocks for instruction in block
    )
    width = 8 if any(offset % 16 for offset in offsets) else 16  # 8 before Volta
    owners = {name: functions[node.cluster] for name, node in graph.nodes.items() if node.cluster}
    if graph.nodes and not any(node_blocks.values()):
        raise BadInput("the graph has no instruction offsets; generate it with nvdisasm -bbcfg -poff")
    blocks_by_port: dict[tuple[str, str], list[_Instruction]] = {}
    for name, function in owners.items():
        previous = None
        for ports, block in node_blocks[name]:
            blocks_by_port.update({(name, port): block for port in ports})
            _add_block(function, block, width)
            if previous:
                _add_edge(function, previous, block[0].offset, width)
            previous = block
    # A node that has only labels is an alias of its successor.
    aliases = {link.source: link.target for link in graph.links if not node_blocks[link.source]}
    for link in graph.links:
        target = aliases.get(link.target, link.target)
        source = blocks_by_port.get((link.source, link.port))
        if source and node_blocks[target] and owners.get(target) is owners[link.source]:
            _add_edge(owners[link.source], source, node_blocks[target][0][1][0].offset, width)
    for function in functions.values():
        function.blocks.sort()
        for source_start, _ in function.edges:
            if function.exits.get(source_start) == enums.UNRESOLVED:
                del function.exits[source_start]
    return [function for function in functions.values() if function.blocks]


def _unescape(field: str) -> str:
    return _ESCAPE.sub(r"\1", field.replace("\\l", "\n").replace("\\ ", " "))


def _split_blocks(label: str) -> list[tuple[list[str], list[_Instruction]]]:
    """Split a node's `label` into basic blocks with their ports. A field named exit0, exit1... ends a block."""
    blocks: list[tuple[list[str], list[_Instruction]]] = [([], [])]
    for field in _FIELD.findall(label):
        port = _PORT.match(field)
        ports, instructions = blocks[-1]
        ports.append(port[1] if port else "")
        for offset, predicate, opcode, operands in _INSTRUCTION.findall(
            _unescape(field[port.end() if port else 0 :])
        ):
            instructions.append(_Instruction(int(offset, 16), bool(predicate), opcode, operands))
        if ports[-1].removeprefix("exit").isdigit():
            blocks.append(([], []))
    return [block for block in blocks if block[1]]


def _add_block(function: NvdisasmFunction, block: list[_Instruction], width: int) -> None:
    start, last = block[0].offset, block[-1]
    function.blocks.append((start, last.offset + width))
    if last.opcode in _EXITS:
        function.exits[start] = _EXITS[last.opcode]
    elif last.opcode in _INDIRECT_JUMPS:
        function.exits[start] = enums.UNRESOLVED
    for instruction in block:
        if instruction.opcode in _CALLS:
            callee = _NAMED_TARGET.search(instruction.operands)
            # After a register, the name is only the base that the register is added to.
            direct = callee is not None and len(instruction.operands[: callee.start()].split()) <= 1
            function.calls.append((instruction.offset, callee[1] if callee and direct else None))


def _add_edge(function: NvdisasmFunction, block: list[_Instruction], target: int, width: int) -> None:
    last = block[-1]
    follows = target == last.offset + width
    if last.opcode in _INDIRECT_JUMPS:
        kind = enums.INDIRECT_EDGE
    elif last.opcode in _CALLS and follows:
        kind = enums.CALL_FALL_THROUGH
    elif (last.predicated and last.opcode in ("BRA", "JMP", *_EXITS)) or (
        last.opcode == "BRA" and "," in last.operands
    ):
        kind = enums.NOT_TAKEN if follows else enums.TAKEN
    else:
        kind = enums.FALL_THROUGH if follows and last.opcode != "BRA" else enums.DIRECT
    function.edges.append((block[0].offset, target))
    function.kinds.append(kind)
