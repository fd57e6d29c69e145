"""The results of `diff`. An unknown value is None, and so is a value of a function that one build lacks."""

from typing import Literal, NamedTuple

from cidx.queries.base.records import Address

ChangeStatus = Literal["added", "removed", "changed"]


class InlinedChange(NamedTuple):
    """The bytes of all inlined copies of `function`, with what they inline. None stands for the function's own code."""

    function: str | None
    old_size: int
    new_size: int


class LineChange(NamedTuple):
    """The bytes of one source line, whose number may differ between the builds."""

    file: str | None
    old_line: int | None
    new_line: int | None
    old_size: int
    new_size: int


class AlignedInstruction(NamedTuple):
    """A row of an instruction diff. `file` and `line` are the new build's, unless the row was removed."""

    status: Literal["equal", "added", "removed"]
    old_address: Address | None
    new_address: Address | None
    size: int
    text: str
    file: str | None
    line: int | None


class FunctionChange(NamedTuple):
    """A function or kernel that differs. `old_function` is set if it had another name in the old build."""

    function: str | None
    target: str | None
    status: ChangeStatus
    old_size: int | None
    new_size: int | None
    old_frame_size: int | None
    new_frame_size: int | None
    old_registers: int | None
    new_registers: int | None
    old_spills: int | None
    new_spills: int | None
    old_scalar_registers: int | None
    new_scalar_registers: int | None
    old_accumulation_registers: int | None
    new_accumulation_registers: int | None
    old_shared_bytes: int | None
    new_shared_bytes: int | None
    old_scratch_bytes: int | None
    new_scratch_bytes: int | None
    old_address: Address | None
    new_address: Address | None
    old_object_id: int | None
    new_object_id: int | None
    object: str
    file: str | None
    old_function: str | None
    inlined: tuple[InlinedChange, ...] = ()
    lines: tuple[LineChange, ...] = ()
    instructions: tuple[AlignedInstruction, ...] = ()

    @property
    def size_delta(self) -> int:
        return (self.new_size or 0) - (self.old_size or 0)

    def get_values(self, metric: str) -> tuple[int | None, int | None]:
        """Return the old and the new value of `metric`, one of METRICS."""
        return getattr(self, f"old_{metric}"), getattr(self, f"new_{metric}")


# Each has an `old_` and a `new_` field in FunctionChange, in this order.
KERNEL_METRICS = (
    "registers",
    "spills",
    "scalar_registers",
    "accumulation_registers",
    "shared_bytes",
    "scratch_bytes",
)
METRICS = ("size", "frame_size", *KERNEL_METRICS)


class RenamedFunction(NamedTuple):
    """A function whose code is the same under another name."""

    object: str
    target: str | None
    old_function: str
    new_function: str


class SectionTotal(NamedTuple):
    """The size of a loaded section in each build; 0 in a build that lacks it."""

    object: str
    target: str | None
    section: str
    old_size: int
    new_size: int


class BuildDiff(NamedTuple):
    """The differences between two builds. `changes` are ordered by effect, the largest first.

    `old_size` and `new_size` are the bytes in all functions. `uncompared_count` functions are in both builds
    with the same size, but lack comparable fingerprints: whether they changed is unknown.
    """

    old: str
    new: str
    changes: tuple[FunctionChange, ...]
    renamed: tuple[RenamedFunction, ...]
    sections: tuple[SectionTotal, ...]
    old_size: int
    new_size: int
    unchanged_count: int
    uncompared_count: int
    violations: tuple[str, ...] = ()  # one message for each `fail_on` rule that is met
