"""`cidx cfg`, `cidx loops` and `cidx calls`."""

import csv
import io
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest

from cidx.api.imports import import_cfg, import_graph
from cidx.indexer.imports.model import GraphBlock, GraphEdge, GraphFunction
from tests.support import (
    BuiltIndex,
    build_test_index,
    find_marker_line,
    get_symbol_address,
    require_tools,
    run_cidx,
)

# Blocks start at offsets 0, 2, 4, 8, 12 and 13.
NESTED_LOOPS_SOURCE = """
    .globl nest
    .type nest, @function
    nest:   xor %eax, %eax
    1:      mov %esi, %ecx
    2:      dec %ecx
            jnz 2b  # INNER
            dec %edi
            jnz 1b  # OUTER
            ret
            jmp *(%rax,%rcx,8)
    .size nest, .-nest
"""
LIBRARY_SOURCE = """
    int puts(const char *);
    int helper(int x) { return x + 1; }
    int work(int n, int (*then)(int)) {
      while (n--)
        helper(n);  // IN_LOOP
      puts("done");
      return then(n);
    }
"""
CALLER_SOURCE = "int work(int, void *); int main(int n, char **v) { return work(n, v); }"


@pytest.fixture(scope="module")
def nest(module_work):
    program = module_work.run_gcc(
        "-g", "-nostdlib", "-static", "-Wl,-enest", module_work.write("n.s", NESTED_LOOPS_SOURCE)
    )
    return build_test_index(program), get_symbol_address(program, "nest")


def run_query(index, *arguments, **options):
    return run_cidx(*arguments, "--db", index.db, **options)


def test_json_has_blocks_edges_and_loops(module_work, nest):
    index, start = nest
    [graph] = run_query(index, "cfg", "nest", "--format", "json").records

    def to_offset(address):
        return int(address, 16) - start

    assert [(to_offset(block["start"]), block["depth"], block["exit"]) for block in graph["blocks"]] == [
        (0, 0, None), (2, 1, None), (4, 2, None), (8, 1, None), (12, 0, "return"), (13, 0, "unresolved"),
    ]  # fmt: skip
    assert [(to_offset(edge["source"]), to_offset(edge["target"]), edge["back"]) for edge in graph["edges"]] == [
        (0, 2, False), (2, 4, False), (4, 4, True), (4, 8, False), (8, 2, True), (8, 12, False),
    ]  # fmt: skip
    assert graph["loops"] == run_query(index, "loops", "--format", "json").records
    assert [
        (loop["entries"], loop["blocks"], loop["line"], loop["back_edges"][0]["source"])
        for loop in graph["loops"]
    ] == [
        ([hex(start + 2)], 3, find_marker_line(module_work / "n.s", "OUTER"), hex(start + 8)),
        ([hex(start + 4)], 1, find_marker_line(module_work / "n.s", "INNER"), hex(start + 4)),
    ]


def test_text_and_csv(nest):
    index, start = nest
    text = run_query(index, "cfg", "-i", hex(start + 5)).stdout
    for part in ("6 blocks, 6 edges, 2 loops", f"\n    loop at {start + 4:#x}", "dec ecx", "unresolved jump"):
        assert part in text
    rows = list(csv.DictReader(io.StringIO(run_query(index, "cfg", "nest", "--format", "csv").stdout)))
    assert (rows[2]["successors"], rows[2]["kinds"]) == (f"{start + 4:#x} {start + 8:#x}", "taken not_taken")
    assert len(run_query(index, "loops", "-", "--format", "csv", stdin="nest\n").stdout.splitlines()) == 3


@pytest.mark.parametrize("arguments", [["cfg"], ["cfg", "--format", "dot"], ["loops"], ["calls"]])
def test_unknown_name_is_a_miss(nest, arguments):
    assert run_query(nest[0], *arguments, "absent") == (
        1,
        "",
        "cidx: absent: no symbol or section is named absent\n",
    )


def test_dot_reads_back_as_the_same_graph(work, nest):
    import_cfg(
        work.write("n.dot", run_query(nest[0], "cfg", "nest", "--format", "dot").stdout), work / "g.db"
    )
    [before], [after] = nest[0].cfg("nest"), BuiltIndex(work / "g.db").cfg("nest")
    assert [block[:2] for block in after.blocks] == [block[:2] for block in before.blocks]
    assert after.edges == before.edges


def test_svg_outlines_loops_and_keeps_names_as_text(work):
    require_tools("dot")
    name, label = 'f<a&amp;"b">\\N', '</text><script>"\\'
    edges = [GraphEdge("in", label), GraphEdge(label, label)]
    import_graph(
        [GraphFunction(name, "in")], [GraphBlock("in", name), GraphBlock(label, name)], edges, work / "g.db"
    )
    svg = ElementTree.fromstring(run_query(BuiltIndex(work / "g.db"), "cfg", "f*", "--format", "svg").stdout)
    texts = {element.text for element in svg.findall(".//{*}text")}
    assert texts == {name, "in", label, f"loop at {label}"}
    assert len(svg.findall(".//{*}g[@class='cluster']")) == 2


def test_svg_without_graphviz_on_the_path(nest):
    result = run_query(nest[0], "cfg", "nest", "--format", "svg", env={"PATH": "/nonexistent"})
    if find_spec("pygraphviz"):
        assert "<svg" in result.stdout
    else:
        assert result.status == 2 and result.stderr.count("\n") == 1 and "pygraphviz" in result.stderr


@pytest.mark.parametrize(("flag", "via"), [("-fplt", "plt"), ("-fno-plt", "symbol")])
def test_calls_cross_objects_to_the_library_that_is_needed(work, flag, via):
    source = work.write("lib.c", LIBRARY_SOURCE)
    library = work.run_gcc("-g", flag, "-shared", "-fPIC", source, out="libwork.so")
    unrelated = work.run_gcc(
        "-shared", work.write("unrelated.c", "int work(void) { return 0; }"), out="libunrelated.so"
    )
    program = work.run_gcc(flag, work.write("user.c", CALLER_SOURCE), "-L.", "-lwork")
    index = build_test_index(library, unrelated, program)
    assert [
        (call.function_object, call.direction, call.caller, call.callee) for call in index.calls("work")
    ] == [
        (str(library), "caller", "main", "work"),
        (str(library), "callee", "work", "helper"),
        (str(library), "callee", "work", "puts"),
        (str(library), "callee", "work", None),
    ]
    [call] = index.calls("main", callers=False)
    assert (call.via, call.callee_object, call.callee_address) == (
        via,
        str(library),
        get_symbol_address(library, "work"),
    )
    [call] = index.calls("helper")
    assert (call.caller, call.loop_depth, call.line) == ("work", 1, find_marker_line(source, "IN_LOOP"))
    assert [(call.caller, call.function_object) for call in index.calls("puts")] == [("work", None)]
    assert [call.caller for call in index.calls("work", object=program)] == ["main"]
    assert f"main in {program}" in run_query(index, "calls", "work", "--callers").stdout


def test_call_binds_to_the_requested_symbol_version(work):
    source = """
        int old(void) { return 1; } int new(void) { return 2; }
        __asm__(".symver old, f@V1"); __asm__(".symver new, f@@V2");
    """
    work.write("versions", "V1 { global: f; local: *; }; V2 { global: f; } V1;")
    library = work.run_gcc(
        "-shared", "-Wl,--version-script=versions", work.write("v.c", source), out="libv.so"
    )
    caller_source = 'int f(void); __asm__(".symver f, f@V1"); int main(void) { return f(); }'
    index = build_test_index(library, work.run_gcc(work.write("u.c", caller_source), "-L.", "-lv"))
    assert [(call.function, call.function_address) for call in index.calls("f")] == [
        ("f", get_symbol_address(library, "old"))
    ]


def test_mangled_names_across_relocatable_objects(work):
    callee = work.run_gxx(
        "-c", work.write("a.cc", "namespace n { void f(int) {} void f(char) {} }"), out="a.o"
    )
    caller = work.run_gxx(
        "-c", work.write("b.cc", "namespace n { void f(int); } void g() { n::f(1); }"), out="b.o"
    )
    assert [(call.function, call.caller) for call in build_test_index(callee, caller).calls("n::f")] == [
        ("n::f(int)", "g()")
    ]
    assert [(call.function, call.caller) for call in build_test_index(caller).calls("_ZN1n1fEi")] == [
        ("n::f(int)", "g()")
    ]


def test_function_of_100_000_blocks_in_a_nest_of_50_000_loops(work):
    depth = 50_000
    headers = "".join(f".L{level}: inc %eax\n" for level in range(depth))
    latches = "".join(f"{{disp32}} jnz .L{level}\n" for level in reversed(range(depth)))
    source = work.write("deep.s", f".globl f\n.type f, @function\nf:\n{headers}{latches}ret\n.size f, .-f")
    index = build_test_index(work.run_gcc("-c", source, out="deep.o"))
    text = run_query(index, "cfg", "f").stdout
    assert "100,000 blocks" in text and "depth 50000, 1 block" in text
    assert len(index.lookup_address(2 * depth).loops) == depth
    assert "too many to draw" in run_query(index, "cfg", "f", "--format", "svg").stderr
    assert run_query(index, "cfg", "f", "--format", "dot").stdout.count("style=dashed") == depth
    chain = "->".join(hex(2 * block) for block in range(2 * depth))
    back_edges = " ".join(f"{2 * (2 * depth - 1 - level):#x}->{2 * level:#x}" for level in range(depth))
    dot = f"digraph f {{ {chain} {back_edges} }}"
    assert run_cidx("import", "cfg", "-", stdin=dot, cwd=work.directory).status == 0
    loops = run_cidx("loops", "--format", "json", cwd=work.directory).records
    assert [(loop["depth"], loop["entries"]) for loop in loops] == [
        (n + 1, [hex(2 * n)]) for n in range(depth)
    ]


def test_long_trap_padding_is_in_no_block_and_following_code_is_analyzed(work):
    source = work.write(
        "fill.s",
        """
        .globl f; .type f, @function
        f: test %edi, %edi; jne far; ret
        .fill 5000, 1, 0xcc
        far: xor %eax, %eax; ret
        .size f, . - f
        """,
    )
    index = build_test_index(work.run_gcc("-c", source, out="fill.o"))
    blocks = index.sql("SELECT start_address, end_address, exit FROM blocks")
    assert list(blocks) == [(0, 8, None), (8, 9, "return"), (5009, 5012, "return")]
    assert index.query_value("SELECT count(*) FROM instructions WHERE mnemonic = 'int3'") == 5000
