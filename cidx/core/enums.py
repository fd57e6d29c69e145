"""The small integers that large tables store, and the names that the views show for them."""

from typing import Final

# The `objects.kind` of an imported graph.
GRAPH_KIND: Final = "graph"

# What an instruction does to control flow. Each value is an index into FLOW_NAMES.
PLAIN: Final = 0
BRANCH: Final = 1
CALL: Final = 2
RETURN: Final = 3
INDIRECT: Final = 4
TRAP: Final = 5
SYSCALL: Final = 6
BARRIER: Final = 7
WAIT: Final = 8
DATA: Final = 9
FLOW_NAMES: Final = (
    "plain",
    "branch",
    "call",
    "return",
    "indirect",
    "trap",
    "syscall",
    "barrier",
    "wait",
    "data",
)

# Bit fields that a stored instruction form combines with its flow value.
FORM_CONDITIONAL: Final = 0x10
FORM_SHOWS_TARGET: Final = 0x20
FORM_SIZE_SHIFT: Final = 6

# What a reference does with its target. The first four are indexes into REFERENCE_KIND_NAMES.
READ: Final = 0
WRITE: Final = 1
ADDRESS: Final = 2
POINTER: Final = 3
SLOT: Final = 4  # a pointer that stands for its target, as one in the GOT does
REFERENCE_KIND_NAMES: Final = ("read", "write", "address", "pointer")
INFERRED: Final = 8  # added to a kind if the target is a constant that no relocation marks as an address

# The index from lines to addresses is coarse: it maps bands of lines to cells of code, of these sizes.
BAND_LINES: Final = 16
CELL_BYTES: Final = 256

# How control passes from one block to another of the same function.
NO_EDGE: Final = 0
FALL_THROUGH: Final = 1
DIRECT: Final = 2
TAKEN: Final = 3
NOT_TAKEN: Final = 4
CALL_FALL_THROUGH: Final = 5
INDIRECT_EDGE: Final = 6
EDGE_NAMES: Final = ("none", "fall_through", "direct", "taken", "not_taken", "call_fall_through", "indirect")
BACK_EDGE: Final = 8  # added to a kind when the edge runs from inside a loop to one of its entries

# How control leaves the function from a block. Each value is an index into EXIT_NAMES.
NO_EXIT: Final = 0
RETURNS: Final = 1
TAIL_CALLS: Final = 2
NEVER_RETURNS: Final = 3
TRAPS: Final = 4
UNRESOLVED: Final = 5
EXIT_NAMES: Final = (None, "return", "tail_call", "no_return", "trap", "unresolved")
