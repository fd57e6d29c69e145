"""Result records of the basic lookups. An unknown value is None."""

from typing import Annotated, Literal, NamedTuple

from cidx.core.failures import Failure, Reason

# Unsigned. Output formats show it in hex.
Address = Annotated[int, "address"]

# How to interpret an address: as the instruction itself, a return address, or the PC at a timer interrupt.
PcRule = Literal["exact", "return", "sample"]


class Miss(NamedTuple):
    """An operand that could not be resolved: `miss` is the message and `reason` its category."""

    query: str
    miss: str
    reason: Reason

    @classmethod
    def from_failure(cls, query: str, failure: Failure) -> "Miss":
        return cls(query, failure.message, failure.reason)


class Frame(NamedTuple):
    function: str | None
    file: str | None
    line: int | None
    column: int | None


class Instruction(NamedTuple):
    address: Address
    size: int
    text: str


class Alternative(NamedTuple):
    """Another function that the linker folded into the same code."""

    symbol: str | None
    frames: tuple[Frame, ...]


class EnclosingLoop(NamedTuple):
    header: Address
    depth: int
    file: str | None
    line: int | None


class DataTarget(NamedTuple):
    """What an instruction or a pointer refers to. `name` is symbol+offset, and `text` the string there.

    With `through_slot`, `address` is that of a GOT slot, and the rest describes what the slot points to.
    With `inferred`, the target is a constant that only looks like an address.
    """

    kind: str
    address: Address | None
    name: str | None
    text: str | None
    through_slot: bool
    inferred: bool


class DataItem(NamedTuple):
    """The string, GOT slot, variable or other pointer that contains an address, as `kind` says."""

    kind: str
    address: Address
    size: int
    text: str | None = None


class Location(NamedTuple):
    """An address in one object. Frames and loops are ordered innermost first.

    For a return address or a sample, `raw_address` is the input, `address` the instruction that it is
    attributed to, `pc_rule` the rule that was applied, and `candidates` the other possible instructions.
    `doubtful` gives the reason if the result depends on an unverified heuristic. `references` are those of the
    instruction or pointer at the address.
    """

    query: str
    object: str
    object_id: int
    address: Address
    file_offset: Address | None
    section: str | None
    section_offset: int | None
    in_code: bool
    symbol: str | None
    demangled: str | None
    symbol_offset: int | None
    instruction: Instruction | None
    frames: tuple[Frame, ...]
    alternatives: tuple[Alternative, ...] = ()
    loops: tuple[EnclosingLoop, ...] = ()
    runtime_address: Address | None = None
    raw_address: Address | None = None
    pc_rule: str | None = None
    candidates: tuple[Address, ...] = ()
    doubtful: Annotated[str | None, "always shown"] = None
    references: tuple[DataTarget, ...] = ()
    data: DataItem | None = None


class LineRange(NamedTuple):
    """An address range of a source line.

    `alternative` is "earlier" or "folded" if `where` reports another line first for these addresses.
    """

    object: str
    object_id: int
    file: str
    line: int
    start: Address
    end: Address
    function: str | None
    inlined_function: str | None
    alternative: str | None


class Span(NamedTuple):
    start: Address
    end: Address


class SymbolMatch(NamedTuple):
    """A symbol, or an inlined copy of a function. A copy's file and line are those of its call site."""

    object: str
    object_id: int
    name: str
    demangled: str
    address: Address
    size: int
    inlined: bool
    kind: str
    binding: str | None
    version: str | None
    size_inferred: bool
    file_offset: Address | None
    file: str | None
    line: int | None
    inlined_into: str | None
    ranges: tuple[Span, ...] = ()


class Disassembly(NamedTuple):
    """One instruction. `target` names `target_address`, as symbol+offset.

    If that is data, `reference` is the kind of reference, and the last two fields are as in `DataTarget`.
    """

    object: str
    object_id: int
    address: Address
    size: int
    bytes: str
    text: str
    flow: str
    target_address: Address | None
    target: str | None
    symbol: str | None
    function: str | None
    inlined_function: str | None
    file: str | None
    line: int | None
    reference: str | None = None
    target_text: str | None = None
    through_slot: bool = False


class Reference(NamedTuple):
    """An instruction or a pointer that refers to data. `target` and the fields around it are as in `DataTarget`.

    `symbol` contains `address`. `file` and `line` are innermost; in inlined code, `call_file` and `call_line` are
    the position in `function` itself.
    """

    object: str
    object_id: int
    address: Address
    kind: str
    target_address: Address | None
    target: str | None
    text: str | None
    through_slot: bool
    symbol: str | None
    function: str | None
    inlined_function: str | None
    file: str | None
    line: int | None
    call_file: str | None
    call_line: int | None
    doubtful: str | None


class IndexedObject(NamedTuple):
    id: int
    path: str
    name: str
    kind: str
    arch: str | None
    target: str | None
    build_id: str | None
    sha256: str | None
    parent_id: int | None
    container_offset: Address | None
    state: str
    has_code: bool
    has_lines: bool
    decoder: str | None
    debug_path: str | None
    indexed_at: str
    paths: tuple[str, ...]
    labels: tuple[str, ...]
    problems: tuple[str, ...]
    format: str | None
    lines_only: bool
