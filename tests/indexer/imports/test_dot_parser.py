"""The DOT parser, against the language's grammar and against Graphviz."""

import random
import shlex

import pytest

from cidx import BadInput
from cidx.indexer.imports.cfg.dot_parser import MAX_NESTING, parse_dot
from tests.support import run_tool

ALL_SYNTAX = r"""
/* a -> ghost */ strict DiGraph "the name" {
# 1 "preprocessed"
  rankdir = LR; node [shape=box, label=inherited]  // b -> ghost
  a:p1:s -> "b c":n -> d [label="x" + "y"; color=red][style=dashed]
  subgraph cluster_f { label=f; e; subgraph cluster_inner { "q\"uote" -> e } }
  { a e } -> { -1.5 é }
  html [label=<<b>bold</b> -&gt; "text">]
  g, h -> "long\
name"
}
"""


def parse_edges(text):
    return sorted((link.source, link.target) for link in parse_dot(text)[0].links)


def test_nodes_and_edges_are_those_that_graphviz_reads():
    rows = [
        shlex.split(line)
        for line in run_tool("dot", "-Tplain", stdin=ALL_SYNTAX.replace("html", "//")).splitlines()
    ]
    assert parse_edges(ALL_SYNTAX) == sorted((row[1], row[2]) for row in rows if row[0] == "edge")
    assert set(parse_dot(ALL_SYNTAX)[0].nodes) - {"html"} == {row[1] for row in rows if row[0] == "node"}


def test_attributes_ports_and_clusters():
    [graph] = parse_dot(ALL_SYNTAX)
    assert graph.name == "the name"
    assert graph.links[0] == ("a", "p1", "b c", {"label": "xy", "style": "dashed"})
    assert graph.nodes["a"] == (None, {"label": "inherited"})
    assert graph.nodes["html"].attributes["label"] == '<b>bold</b> -&gt; "text"'
    assert graph.nodes['q"uote'].cluster == "cluster_f"
    assert graph.clusters == {"cluster_f": {"label": "f"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected 'digraph', found the end"),
        ('digraph {\n a -> "b }', "line 2: a string or comment is never closed"),
        ("digraph {\n\n /* a }", "line 3: a string or comment is never closed"),
        ("digraph { a [label=<<b>] }", "HTML string is never closed"),
        ("digraph { a -> }", "expected a name, found '}'"),
        ("digraph { a -- b }", "expected a name, found '--'"),
        ("digraph { a -> b", "found the end of the file"),
        ("digraph { $a }", "needs quotes"),
        ("digraph {" + "{" * 100_000, f"more than {MAX_NESTING} deep"),
        ("digraph {{%s} -> {%s}}" % ((" ".join(map(str, range(2000))),) * 2), "imply over"),
    ],
    ids=lambda value: value[:30],
)
def test_syntax_error_reports_its_line(text, message):
    with pytest.raises(BadInput, match=message):
        parse_dot(text)


def test_damaged_text_is_parsed_or_rejected():
    generator = random.Random(1)
    rejected_count = 0
    for _ in range(1500):
        offset = generator.randrange(len(ALL_SYNTAX))
        try:
            parse_dot(
                ALL_SYNTAX[:offset]
                + generator.choice('{}[]<>"\\:;=-+/*\n')
                + ALL_SYNTAX[offset + generator.randrange(4) :]
            )
        except BadInput:
            rejected_count += 1
    assert 0 < rejected_count < 1500
