"""A parser for the DOT language (graphviz.org/doc/info/lang.html), linear in time and memory."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from cidx.core.errors import BadInput

MAX_NESTING: Final = 100
MAX_IMPLIED_EDGES: Final = 1_000_000  # `{a b} -> {c d}` can imply far more edges than it has characters

# Every node inherits a copy of the defaults, so only the attributes that describe control flow are kept.
KEPT_ATTRIBUTES: Final = frozenset({"label", "style", "kind", "address", "size", "entry"})

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_TOKEN: Final = re.compile(
    rf"""\s*(?:
      (?P<word>[{_LETTER}][{_LETTER}0-9]*|0[xX][0-9a-fA-F]+|-?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?))
    | "(?P<quoted>[^"\\]*(?:\\.[^"\\]*)*)"
    | (?P<punctuator>->|--|[][{{}}=;,:+<])
    | (?P<comment>//[^\n]*|\#[^\n]*|/\*.*?\*/)
    | (?P<invalid>.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:\r\n|.)", re.DOTALL)
_UNESCAPED = {'\\"': '"', "\\\n": "", "\\\r\n": ""}
_ANGLE = re.compile("[<>]")
_KEYWORDS: Final = frozenset({"strict", "graph", "digraph", "subgraph", "node", "edge"})
_ID: Final = "a name"
_END: Final = "the end of the file"


class Node(NamedTuple):
    cluster: str | None  # the outermost subgraph named cluster... that contains the node
    attributes: dict[str, str]


class Link(NamedTuple):
    source: str
    port: str  # the source's port, without the compass point
    target: str
    attributes: dict[str, str]


class DotGraph(NamedTuple):
    """Nodes are in order of first mention. Values keep their backslashes, except before a quote."""

    name: str
    directed: bool
    nodes: dict[str, Node]
    links: list[Link]
    clusters: dict[str, dict[str, str]]  # the outermost clusters, with their attributes


def parse_dot(text: str) -> list[DotGraph]:
    """Parse every graph in `text`. Raise BadInput with the line number of a syntax error."""
    parser = _Parser(text)
    graphs = [parser.read_graph()]
    while parser.kind != _END:
        graphs.append(parser.read_graph())
    return graphs


def _make_syntax_error(text: str, position: int, cause: str) -> BadInput:
    line = text.count("\n", 0, position) + 1
    return BadInput(f"line {line}: {cause}")


def _iter_tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """Yield each token's kind, value and position. The kind of a keyword or punctuator is its text."""
    position = 0
    while match := _TOKEN.match(text, position):
        group = match.lastgroup or "invalid"
        value, start, position = match[group], match.start(group), match.end()
        if group == "word":
            yield (value.lower() if value.lower() in _KEYWORDS else _ID), value, start
        elif group == "quoted":
            if '\\"' in value or "\n" in value:
                value = _ESCAPE.sub(lambda escape: _UNESCAPED.get(escape[0], escape[0]), value)
            yield _ID, value, start
        elif value == "<":
            position = _find_html_end(text, start)
            yield _ID, text[start + 1 : position - 1], start
        elif group == "punctuator":
            yield value, value, start
        elif not value:
            yield _END, value, start
        elif value == '"' or (text.startswith("/*", start) and group == "invalid"):
            raise _make_syntax_error(text, start, "a string or comment is never closed")
        elif group == "invalid":
            raise _make_syntax_error(
                text, start, f"{value!r} is not valid DOT here; a name that contains it needs quotes"
            )


def _find_html_end(text: str, start: int) -> int:
    depth = 0
    for angle in _ANGLE.finditer(text, start):
        depth += 1 if angle[0] == "<" else -1
        if not depth:
            return angle.end()
    raise _make_syntax_error(text, start, "an HTML string is never closed")


class _Scope(NamedTuple):
    depth: int
    cluster: str | None
    defaults: dict[str, dict[str, str]]  # for "graph", "node" and "edge"
    members: list[str]


@final
class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _iter_tokens(text)
        self.kind, self.value, self.position = next(self.tokens)
        self.remaining_edges: i64 = MAX_IMPLIED_EDGES + len(text)

    def consume(self, kind: str) -> str:
        if self.kind != kind:
            actual = self.kind if self.kind == _END else repr(self.value[:40])
            expected = kind if kind == _ID else repr(kind)
            raise _make_syntax_error(self.text, self.position, f"expected {expected}, found {actual}")
        value = self.value
        self.kind, self.value, self.position = next(self.tokens)
        return value

    def accept(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.consume(kind)
        return True

    def read_name(self) -> str:
        parts = [self.consume(_ID)]
        while self.accept("+"):
            parts.append(self.consume(_ID))
        return "".join(parts)

    def read_graph(self) -> DotGraph:
        self.accept("strict")
        directed = not self.accept("graph")
        if directed:
            self.consume("digraph")
        self.graph = DotGraph(self.read_name() if self.kind == _ID else "", directed, {}, [], {})
        self.declared: set[str] = set()
        self.read_body(_Scope(0, None, {"graph": {}, "node": {}, "edge": {}}, []))
        self.accept(";")
        return self.graph

    def read_body(self, scope: _Scope) -> None:
        self.consume("{")
        while not self.accept("}"):
            if self.kind in scope.defaults:
                defaults = scope.defaults[self.consume(self.kind).lower()]
                defaults.update(self.read_attributes())
            elif self.kind != ";":
                self.read_statement(scope)
            self.accept(";")

    def read_attributes(self) -> dict[str, str]:
        attributes = {}
        while self.accept("["):
            while not self.accept("]"):
                key = self.read_name()
                self.consume("=")
                value = self.read_name()
                if key in KEPT_ATTRIBUTES:
                    attributes[key] = value
                if not self.accept(","):
                    self.accept(";")
        return attributes

    def read_statement(self, scope: _Scope) -> None:
        name = self.read_name() if self.kind not in ("subgraph", "{") else None
        if name is not None and self.accept("="):
            scope.defaults["graph"][name] = self.read_name()
            return
        chain = [self.read_endpoints(scope, name)]
        while self.accept("->" if self.graph.directed else "--"):
            chain.append(
                self.read_endpoints(scope, None if self.kind in ("subgraph", "{") else self.read_name())
            )
        attributes = self.read_attributes()
        if len(chain) > 1:
            self.add_edges(chain, scope.defaults["edge"] | attributes)
        elif name is not None:
            for node, _ in chain[0]:
                self.apply_node_statement(node, scope.cluster, attributes)

    def read_endpoints(self, scope: _Scope, name: str | None) -> list[tuple[str, str]]:
        """Read the (node, port) pairs on one side of an edge operator. `name` is None for a subgraph."""
        if name is None:
            return [(member, "") for member in self.read_subgraph(scope)]
        endpoints = [self.read_port(scope, name)]
        while self.accept(","):
            endpoints.append(self.read_port(scope, self.read_name()))
        return endpoints

    def read_port(self, scope: _Scope, name: str) -> tuple[str, str]:
        port = self.read_name() if self.accept(":") else ""
        if self.accept(":"):
            self.read_name()
        existing_node = self.graph.nodes.get(name)
        if existing_node is None:
            self.graph.nodes[name] = Node(scope.cluster, dict(scope.defaults["node"]))
        elif existing_node.cluster is None and scope.cluster is not None:
            self.graph.nodes[name] = Node(scope.cluster, existing_node.attributes)
        scope.members.append(name)
        return name, port

    def apply_node_statement(self, name: str, cluster: str | None, attributes: dict[str, str]) -> None:
        """Apply a node statement, which sets `cluster` even if an edge in another cluster came first."""
        node = self.graph.nodes[name]
        node.attributes.update(attributes)
        if cluster is not None and name not in self.declared:
            self.declared.add(name)
            self.graph.nodes[name] = Node(cluster, node.attributes)

    def read_subgraph(self, outer: _Scope) -> list[str]:
        if outer.depth == MAX_NESTING:
            raise _make_syntax_error(self.text, self.position, f"subgraphs nest more than {MAX_NESTING} deep")
        name = self.read_name() if self.accept("subgraph") and self.kind == _ID else ""
        defaults = {"graph": {}, "node": dict(outer.defaults["node"]), "edge": dict(outer.defaults["edge"])}
        cluster = outer.cluster
        if cluster is None and name.lower().startswith("cluster"):
            cluster = name
            defaults["graph"] = self.graph.clusters.setdefault(name, {})
        scope = _Scope(outer.depth + 1, cluster, defaults, [])
        self.read_body(scope)
        members = list(dict.fromkeys(scope.members))
        outer.members.extend(members)
        return members

    def add_edges(self, chain: list[list[tuple[str, str]]], attributes: dict[str, str]) -> None:
        for sources, targets in pairwise(chain):
            self.remaining_edges -= len(sources) * len(targets)
            if self.remaining_edges < 0:
                raise _make_syntax_error(
                    self.text, self.position, f"subgraphs imply over {MAX_IMPLIED_EDGES:,} edges"
                )
            for source, port in sources:
                self.graph.links.extend([Link(source, port, target, attributes) for target, _ in targets])
