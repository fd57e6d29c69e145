"""Blocks, calls and returns of small programs, given as rows of four bytes."""

import pickle

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from cidx.core import enums
from cidx.core.addresses import NO_VALUE
from cidx.indexer.analysis.cfg.analyze import analyze_code
from cidx.indexer.analysis.cfg.transfers import find_transfers
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.isa.model import CONDITIONAL, DELAYED, PADDING, SIZE_SHIFT, THROUGH_SLOT, DecodedRows

TRAITS = {
    "op": enums.PLAIN,
    "nop": enums.PLAIN | PADDING,
    "jump": enums.BRANCH,
    "if": enums.BRANCH | CONDITIONAL,
    "delayed_if": enums.BRANCH | CONDITIONAL | DELAYED,
    "call": enums.CALL,
    "call_if": enums.CALL | CONDITIONAL,
    "ret": enums.RETURN,
    "ret_if": enums.RETURN | CONDITIONAL,
    "switch": enums.INDIRECT,
    "slot": enums.INDIRECT | THROUGH_SLOT,
    "trap": enums.TRAP,
    "data": enums.DATA,
}


class Analysis:
    """The analysis of `parts`, each "name: row; row..." and one chunk. A target is a row number or external name."""

    def __init__(self, *parts, tables=None, base=0):
        self.base = base
        self.names, entries, ranges, chunks, external = [], [], [], [], {}
        address = base
        for part in parts:
            name, _, body = part.partition(": ")
            name = name.removesuffix(".cold")
            if name not in self.names:
                self.names.append(name)
                entries.append(address)
            rows = []
            for text in body.split("; "):
                mnemonic, _, operand = text.partition(" ")
                if operand[:1].isdigit():
                    target = base + int(4 * float(operand))
                else:
                    target = NO_VALUE
                    external.update({address: operand} if operand else {})
                rows.append((address, list(TRAITS).index(mnemonic), target))
                address += 4
            if name != "no_function":
                ranges.append((rows[0][0], address, self.names.index(name)))
            traits = vec[i64]([value | 4 << SIZE_SHIFT for value in TRAITS.values()])
            chunks.append(
                DecodedRows(*map(vec[i64], zip(*rows, strict=True)), [], [], traits, ["mips32"] * len(traits))
            )
        functions = FunctionRanges(*map(vec[i64], zip(*ranges, strict=True)), vec[i64](entries))
        known_tables = {4 * jump: [4 * row for row in rows] for jump, rows in (tables or {}).items()}
        transfers = [
            find_transfers(chunk, "mips32", functions, lambda *_: b"", known_tables) for chunk in chunks
        ]
        stub_targets = {
            index: name.removesuffix("@plt") for index, name in enumerate(self.names) if "@plt" in name
        }
        self.graphs = analyze_code(
            pickle.loads(pickle.dumps(transfers)), functions, self.names, external, [], stub_targets
        )

    def get_rows(self, table):
        return list(zip(*self.graphs.tables[table].values(), strict=True))

    def to_row(self, address):
        return (address - self.base) // 4

    @property
    def blocks(self):
        """Each block as (first row, row after the last, exit)."""
        return [
            (self.to_row(start), self.to_row(start + size), enums.EXIT_NAMES[ending >> 8])
            for start, size, _, _, ending, _ in self.get_rows("_blocks")
        ]

    @property
    def edges(self):
        edges = self.get_rows("_more_edges")
        for start, size, _, _, ending, target in self.get_rows("_blocks"):
            edges += [(start, start + size, ending & 15), (start, target, ending >> 4 & 15)]
        return {
            (self.to_row(source), self.to_row(target), enums.EDGE_NAMES[kind & 7] + " back" * (kind >> 3))
            for source, target, kind in edges
            if kind
        }

    @property
    def headers(self):
        return [self.to_row(header) for header in self.graphs.tables["_loops"]["header"]]

    @property
    def no_return(self):
        return {name for name, flag in zip(self.names, self.graphs.no_return, strict=True) if flag}


def test_loop_with_a_call_at_a_kernel_address():
    analysis = Analysis("f: op; call g; op; if 1; ret", base=-0x7F00_0000)
    assert analysis.blocks == [(0, 1, None), (1, 2, None), (2, 4, None), (4, 5, "return")]
    assert analysis.edges == {
        (0, 1, "fall_through"),
        (1, 2, "call_fall_through"),
        (2, 1, "taken back"),
        (2, 4, "not_taken"),
    }
    assert analysis.get_rows("_calls") == [(analysis.base + 4, 0, NO_VALUE, NO_VALUE, 0, "g", 0)]


def test_long_block_is_split_only_at_targets():
    analysis = Analysis("f: " + "op; " * 99 + "jump 44")
    assert analysis.blocks == [(0, 44, None), (44, 100, None)]


def test_padding_is_a_block_only_where_reached():
    analysis = Analysis("f: if 5; nop; ret; nop; nop; nop; ret; nop; op; trap; nop")
    assert analysis.blocks == [(0, 1, None), (1, 3, "return"), (5, 7, "return"), (8, 10, "trap")]


def test_data_and_code_outside_functions_are_in_no_block():
    analysis = Analysis("no_function: op; jump 0", "f: jump 5; data; data; ret", "no_function: ret")
    assert analysis.blocks == [(2, 3, None), (5, 6, "return")]


def test_branch_into_an_instruction_or_data_is_unresolved():
    analysis = Analysis("f: if 2.5; jump 3; ret; data")
    assert analysis.blocks == [(0, 1, "unresolved"), (1, 2, "unresolved"), (2, 3, "return")]
    assert analysis.edges == {(0, 1, "not_taken")}


def test_loop_through_a_cold_part():
    analysis = Analysis("f.cold: ret", "g: op; if 4; ret", "g.cold: op; jump 1")
    assert analysis.headers == [1]
    assert analysis.get_rows("_calls") == []


def test_tail_calls():
    analysis = Analysis("f: if 3; if puts; slot", "g: ret")
    assert [exit for _, _, exit in analysis.blocks] == ["tail_call"] * 3 + ["return"]
    assert analysis.get_rows("_calls") == [
        (0, 0, 1, 12, 1, "", 0),
        (4, 0, NO_VALUE, NO_VALUE, 1, "puts", 0),
        (8, 0, NO_VALUE, NO_VALUE, 1, "", 0),
    ]


def test_conditional_return_and_call_fall_through():
    analysis = Analysis("f: ret_if; call_if abort; ret")
    assert analysis.blocks == [(0, 1, "return"), (1, 2, "no_return"), (2, 3, "return")]
    assert analysis.edges == {(0, 1, "not_taken"), (1, 2, "not_taken")}


def test_delay_slot_belongs_to_its_branch():
    analysis = Analysis("f: op; delayed_if 0; nop; ret")
    assert analysis.edges == {(0, 0, "taken back"), (0, 3, "not_taken")}


def test_known_table_closes_a_loop_unless_a_target_is_in_another_function():
    parts = ("f: switch; jump 0; ret", "g: ret")
    assert Analysis(*parts, tables={0: [2, 1, 2]}).edges == {
        (0, 1, "indirect"),
        (0, 2, "indirect"),
        (1, 0, "direct back"),
    }
    assert Analysis(*parts, tables={0: [1, 3]}).blocks[0] == (0, 1, "unresolved")


def test_kernel_thunks():
    analysis = Analysis(
        "f: call __x86_indirect_thunk_rax; if __x86_return_thunk; if 4; jump __x86_indirect_thunk_r11",
        "__x86_return_thunk: ret",
    )
    assert [exit for _, _, exit in analysis.blocks] == [None, "return", "return", "unresolved", "return"]
    assert analysis.get_rows("_calls") == [(0, 0, NO_VALUE, NO_VALUE, 0, "", 0)]


def test_call_that_does_not_return_creates_no_false_loop():
    analysis = Analysis("abort@plt: slot", "die: call 0; ret", "fail: jump 1", "f: op; call 3; if 4; ret")
    assert analysis.no_return == {"abort@plt", "die", "fail"}
    assert analysis.headers == []


def test_functions_that_only_jump_to_each_other_do_not_return():
    assert Analysis("f: op; jump 2", "g: if 0; jump 2", "h: if 0; ret").no_return == {"f", "g"}


def test_return_in_an_exception_handler_counts():
    assert (
        Analysis("f: call __cxa_throw; call __cxa_begin_catch; call __cxa_end_catch; ret").no_return == set()
    )


def test_function_that_falls_through_to_the_next_may_return():
    assert Analysis("f: op; nop", "g: nop", "h: ret").no_return == set()


def test_own_function_named_like_one_that_does_not_return():
    assert Analysis("err: op; ret").no_return == set()


def test_last_call_of_a_range_marks_an_external_callee_no_return():
    analysis = Analysis("fatal@plt: slot", "f: if 3; call 0; op; call 0; nop")
    assert analysis.no_return == {"fatal@plt", "f"}
    assert analysis.blocks[1:] == [(1, 2, None), (2, 3, "no_return"), (3, 5, "no_return")]


def test_unreachable_after_one_call_is_not_generalised():
    assert Analysis("g: ret", "f: call 0").no_return == {"f"}
    assert Analysis("puts@plt: slot", "f: call 0", "h: call 0; op; ret").no_return == {"f"}


def test_go_function_that_restarts_on_a_larger_stack_has_no_loop():
    assert Analysis("f: if 2; ret; call runtime.morestack_noctxt.abi0; op; jump 0").headers == []
    assert Analysis("f: if 2; ret; call g; op; jump 0").headers == [0]


@pytest.mark.parametrize(
    ("name", "returns"),
    [
        ("__stack_chk_fail@GLIBC_2.4", False),
        ("_ZSt20__throw_length_errorPKc", False),
        ("_ZN4core9panicking18panic_bounds_check17h0123456789abcdefE", False),
        ("runtime.panicIndex", False),
        ("runtime.panicCheck1", True),
        ("_ZN3std9panicking11panic_count8increase17h0123456789abcdefE", True),
        ("__asan_report_load8_noabort", True),
        ("atexit", True),
    ],
)
def test_well_known_names(name, returns):
    assert Analysis(f"f: call {name}; op; ret").blocks[0] == (0, 1, None if returns else "no_return")


@pytest.mark.parametrize(
    ("code", "cases"),
    [("dfe800f0 02030400", [8, 10, 12]), ("dfe810f0 04000200", [8, 12]), ("d1e800f0 02030400", [])],
    ids=["tbb [pc, r0]", "tbh [pc, r0, lsl #1]", "tbb [r1, r0]"],
)
def test_thumb_table_branch(code, cases):
    traits = [enums.INDIRECT | 4 << SIZE_SHIFT, enums.DATA | 4 << SIZE_SHIFT, enums.RETURN | 2 << SIZE_SHIFT]
    rows = map(vec[i64], ([0, 4, 8, 10, 12], [0, 1, 2, 2, 2], [NO_VALUE] * 5))
    decoded = DecodedRows(*rows, [], [], vec[i64](traits), ["t32"] * 3)
    functions = FunctionRanges(*map(vec[i64], ([0], [14], [0], [0])))
    transfers = find_transfers(
        decoded, "a32", functions, lambda address, size: bytes.fromhex(code)[address:][:size], {}
    )
    assert list(analyze_code([transfers], functions, ["f"], {}).tables["_more_edges"]["target"]) == cases
