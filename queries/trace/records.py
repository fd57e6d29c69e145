"""The argument and result types of a follower."""

from collections.abc import Iterable
from typing import NamedTuple

from cidx.queries.base.records import Address

# Runs of E and N, and between them any addresses that the trace gave: "EEN 0x8000 NE" or ["EEN", 0x8000, "NE"].
Atoms = str | Iterable[str | int]


class Waypoints(NamedTuple):
    """The optional waypoints: instructions that produce an atom if the trace unit is so configured."""

    wfi_wfe: bool = False
    dsb_dmb: bool = False
    tstart: bool = False


class TraceRange(NamedTuple):
    """Sequentially executed instructions. The fields from `last_size` to `link` describe the last one."""

    kind: str  # range, or no_access if no instruction could be read
    start: Address
    end: Address  # exclusive
    count: int  # type: ignore[assignment]
    isa: str | None
    atom: str
    last_size: int | None
    type: str | None  # other, branch, indirect, isb, dsb_dmb, wfi_wfe or tstart
    subtype: str | None  # none, link, ret, eret or implied_ret
    conditional: bool | None  # by its own encoding
    in_it_block: bool | None
    link: bool | None
    ended_by: str  # waypoint, single, end, count or no_access
    next: Address | None
    next_isa: str | None  # None where `next` is outside the images
    next_from: str | None  # code, trace or return_stack
    address: Address | None = None  # of the instruction that could not be read
    contradiction: str | None = None  # why this is likely not the code that ran
    trace_id: int | None = None
    # Follower.locate fills the remaining fields.
    object: str | None = None
    function: str | None = None
    inlined_function: str | None = None
    file: str | None = None
    line: int | None = None
    last_file: str | None = None
    last_line: int | None = None
