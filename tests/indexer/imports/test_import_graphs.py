"""`cidx import cfg` and `import_graph`."""

import pytest

import cidx
from cidx.api.imports import import_cfg, import_graph
from cidx.indexer.imports.model import GraphBlock, GraphEdge, GraphFunction
from tests.support import (
    REPOSITORY,
    BuiltIndex,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    run_cidx,
)

SAMPLES = REPOSITORY / "tests/indexer/imports/nvdisasm"
NEST = [
    ("nest", ["0xa0"], 1, 2),
    ("nest", ["0x150"], 1, 4),
    ("nest", ["0x1a0"], 2, 1),
    ("$nest$_Z6calleePKfi", ["0x3a0"], 1, 1),
]
COUNTDOWN = """
    .text
    .globl other, count
    .type other, @function
    other: ret
    .size other, 1
    .type count, @function
    count:
      nop
      call other
      dec %edi  # BODY
      jnz count+1  # LATCH
      ret
    .size count, .-count
"""
# Omits the loop that the code has, and adds a loop that the code lacks.
COUNT_AT_OFFSETS = 'digraph count { "0x0" -> "0x1" -> "0x6" -> "0xa"; "0x6" -> "0x6" }'


def import_dot(work, text, **options):
    import_cfg(work.write("g.dot", text), work / "g.db", **options)
    return BuiltIndex(work / "g.db")


def summarize_loops(loops):
    return [(loop.function, loop.labels or loop.entries, loop.depth, loop.blocks) for loop in loops]


@pytest.fixture
def binary(work):
    return work.run_gcc("-g", "-nostdlib", "-static", "-Wl,-ecount,--build-id", work.write("c.s", COUNTDOWN))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nest.dot", NEST),
        ("nest.cfg.dot", NEST),
        ("switch.dot", [("sw", ["0x60"], 1, 22)]),
        ("irreducible.dot", [("irreducible", ["0x150"], 1, 3)]),
        ("irreducible.G.dot", [("irreducible", ["0x160", "0x4d0"], 1, 5)]),
    ],
)
def test_loops_of_nvdisasm_graphs_without_an_existing_index(work, name, expected):
    assert run_cidx("import", "cfg", SAMPLES / name, cwd=work.directory).status == 0
    loops = run_cidx("loops", "--format", "json", cwd=work.directory).records
    assert [(loop["function"], loop["entries"], loop["depth"], loop["blocks"]) for loop in loops] == expected
    assert [loop["irreducible"] for loop in loops] == [len(entries) > 1 for _, entries, _, _ in expected]


def test_nvdisasm_node_is_split_at_its_exits_and_overlapping_functions_are_separated(work):
    index = import_dot(
        work,
        r"""digraph f {
        subgraph "cluster_a" { "a" [label="{<entry>a:\l|<exit0>0000:\ \ \ EXIT\ ;\l}"] }
        subgraph "cluster_k" {
          "k" [label="{<entry>k:\l|<exit0>0000:\ \ \ CALL.ABS.NOINC\ `(a)\ ;\l|<exit1>0010:\ \ \ @P0\ BRA\ `(k)\ ;\l|<exit2>0020:\ \ \ BRX\ R4\ ;\l}"]
          "k":exit1:e -> "k":entry:n
        } }""",  # noqa: E501
    )
    [graph] = index.cfg("k")
    assert [(block.start, block.end, block.exit) for block in graph.blocks] == [
        (0, 16, None),
        (16, 32, None),
        (32, 48, "unresolved"),
    ]
    assert graph.edges == (
        (0, 16, "call_fall_through", False),
        (16, 0, "taken", True),
        (16, 32, "not_taken", False),
    )
    [call] = index.calls("a")
    assert (call.caller, call.callee_object, call.loop_depth) == ("k", f"{work / 'g.dot'}(a)", 1)


def test_plain_dot_keeps_its_names(work):
    index = import_dot(
        work, "digraph f { a -> b -> c -> b; c -> a; c -> end; top -> a; top -> x -> y -> x; top -> y }"
    )
    assert summarize_loops(index.loops()) == [
        ("f", ("a",), 1, 3),
        ("f", ("b",), 2, 2),
        ("f", ("x", "y"), 1, 2),
    ]
    assert "irreducible loop entered at x, y" in run_cidx("loops", "f", "--db", index.db).stdout
    assert index.where(1) == [cidx.Miss("0x1", "outside every indexed object", cidx.Reason.OUT_OF_RANGE)]


def test_addresses_come_from_names_and_labels_but_not_from_llvms_pointers(work):
    index = import_dot(
        work,
        r"""digraph f { "0x1000" -> n -> loc_1020 -> n; n [label="0x1010: add\l"] }
        digraph "CFG for 'g' function" { Node0x55d0 [label="{entry:\l br}"]; Node0x55e0 [label="{for.body:\l}"]
          Node0x55d0 -> Node0x55e0 -> Node0x55e0 }""",
    )
    assert [(block.start, block.end) for block in index.cfg("f")[0].blocks] == [
        (0x1000, 0x1010),
        (0x1010, 0x1020),
        (0x1020, 0x1021),
    ]
    assert summarize_loops(index.loops("g")) == [("g", ("for.body",), 1, 1)]


def test_gcc_tree_dump(work):
    source = (
        "int f(int n) { int s = 0; for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) s++; return s; }"
    )
    work.run_gcc("-c", "-fdump-tree-cfg-graph", work.write("a.c", source), out="a.o")
    import_cfg(next(work.directory.glob("*.dot")), work / "g.db")
    assert [(loop.function, loop.depth) for loop in BuiltIndex(work / "g.db").loops()] == [("f", 1), ("f", 2)]


@pytest.mark.parametrize(
    "text",
    [
        "digraph { subgraph cluster_main { m -> n -> n } subgraph cluster_g { g } n -> g; n -> puts [label=call] }",
        "digraph main { m -> n -> n; g -> r; n -> g [kind=call]; n -> puts [kind=call]; r -> n [label=return] }",
    ],
)
def test_call_edges_make_calls_and_no_loops(work, text):
    index = import_dot(work, text)
    assert [(call.callee, call.label, call.loop_depth) for call in index.calls("main")] == [
        ("g", "n", 1),
        ("puts", "n", 1),
    ]
    assert [call.caller for call in index.calls("g") + index.calls("puts")] == ["main", "main"]
    assert summarize_loops(index.loops()) == [("main", ("n",), 1, 1)]


def test_library_takes_records_at_kernel_addresses(work):
    base = 0xFFFF_FFFF_8100_0000
    blocks = [GraphBlock(n, "f", base + 16 * n, 16) for n in range(3)] + [GraphBlock(9, "g", base + 256, 4)]
    edges = [GraphEdge(0, 1), GraphEdge(1, 1, "taken"), GraphEdge(1, 2), GraphEdge(1, "g", "call", base + 20)]
    result = import_graph([GraphFunction("f", 0), GraphFunction("g", 9)], blocks, edges, work / "g.db")
    assert result[2:7] == (2, 4, 3, 1, 1)
    index = BuiltIndex(work / "g.db")
    assert [(call.address, call.callee_address) for call in index.calls("g")] == [(base + 20, base + 256)]
    assert [loop.header for loop in index.lookup_address(base + 17).loops] == [base + 16]


@pytest.mark.parametrize(
    ("blocks", "edges", "message"),
    [
        ([("a", "f")], [("a", "b")], "no block has the id b"),
        ([("a", "f")], [("a", "a", "sideways")], "a kind is one of"),
        ([("a", "f"), ("a", "f")], [], "two blocks have the id a"),
        ([("a", "g")], [], "not among the functions"),
        ([("b", "f")], [], "its entry a is not one of its blocks"),
        ([("a", "f", 0, 8), ("b", "f", 4, 8)], [], "overlap at 0x4"),
        ([("a", "f", 1 << 64, 8)], [], "not a range of 64-bit addresses"),
    ],
)
def test_inconsistent_graph_is_rejected_and_leaves_no_file(work, blocks, edges, message):
    with pytest.raises(cidx.BadInput, match=message):
        import_graph(
            [GraphFunction("f", "a")],
            [GraphBlock(*fields) for fields in blocks],
            [GraphEdge(*fields) for fields in edges],
            work / "g.db",
        )
    assert not (work / "g.db").exists()


def test_importing_again_replaces(work):
    import_dot(work, "digraph f { a -> a }")
    index = import_dot(work, "digraph f { a -> b -> b }")
    assert summarize_loops(index.loops()) == [("f", ("b",), 1, 1)]
    assert len(index.objects()) == 1


def test_graph_overrides_the_function_in_its_binary(work, binary):
    build_test_index(binary, db=work / "g.db")
    index = import_dot(work, COUNT_AT_OFFSETS + " digraph absent { a }", object=binary)
    start, line = get_symbol_address(binary, "count"), find_marker_line(work / "c.s", "LATCH")
    for loops in (
        index.loops(),
        index.loops("count"),
        index.loops(start, object=binary),
        index.loops(object="g.dot"),
    ):
        assert [(loop.entries, loop.line) for loop in loops] == [((start + 6,), line)]
    [graph] = index.cfg("count", instructions=True)
    mnemonics = [instruction.text.split()[0] for instruction in graph.blocks[2].instructions]
    assert graph.imported and mnemonics == ["dec", "jne"]
    assert (index.lookup_address(start + 1).loops, index.lookup_address(start + 6).loops[0].header) == (
        (),
        start + 6,
    )
    assert len(index.symbol("count")) == len(index.calls("other")) == 1
    index.remove("g.dot", force=True)
    assert [loop.entries for loop in index.loops()] == [(start + 1,)]


def test_imported_calls_replace_the_binarys(work, binary):
    build_test_index(binary, db=work / "g.db")
    index = import_dot(
        work, "digraph count { a -> b; b -> other [kind=call]; b -> puts [kind=call] }", object=binary
    )
    assert [(call.callee, call.label) for call in index.calls("count")] == [("other", "b"), ("puts", "b")]
    assert [(call.caller, call.label) for call in index.calls("other")] == [("count", "b")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('digraph count { "0x0" -> "0x2" }', "of another build"),
        ("digraph absent { a }", "none of its functions"),
    ],
)
def test_graph_of_another_binary_is_rejected(work, binary, text, message):
    index = build_test_index(binary, db=work / "g.db")
    with pytest.raises(cidx.BadInput, match=message):
        import_dot(work, text, object=binary)
    assert len(index.objects()) == 1


@pytest.mark.parametrize("import_kind", ["cfg", "lines"])
def test_no_build_deletes_imported_data(work, binary, import_kind):
    def run_command(*arguments):
        return run_cidx(*arguments, "--db", index.db)

    index = build_test_index(binary, db=work / "g.db")
    [old], start = index.objects(), get_symbol_address(binary, "count")
    text = (
        COUNT_AT_OFFSETS
        if import_kind == "cfg"
        else f"start,end,file,line\n{start:#x},{start + 11:#x},gen.y,77"
    )
    assert run_command("import", import_kind, work.write("facts", text), "-o", binary).status == 0
    work.run_gcc(
        "-g", "-nostdlib", "-static", "-Wl,-ecount,--build-id", work.write("c.s", COUNTDOWN + "  nop")
    )
    build_test_index(binary, db=index.db)

    def has_import(**options):
        [loop] = index.loops("count", **options)
        return loop.header == start + 6 if import_kind == "cfg" else loop.line == 77

    states = [indexed_object.state for indexed_object in index.objects(object=old.id)]
    assert states == ["superseded"] * (1 + (import_kind == "cfg"))
    assert has_import(object=f"id:{old.id}") and has_import(object=f"build-id:{old.build_id}")
    assert not has_import() and not has_import(object=binary)
    result = run_command("remove", f"id:{old.id}")
    assert result.status == 2 and "--force" in result.stderr and has_import(object=old.id)
    assert run_command("remove", f"id:{old.id}", "--force").status == 0
    assert [indexed_object.state for indexed_object in index.objects()] == ["current"]
    assert index.sql("PRAGMA foreign_key_check") == []
