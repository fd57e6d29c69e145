"""The records of profiles. A share is a fraction of the event's total period. An unknown value is None."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from cidx.queries.base.records import Address, PcRule
from cidx.queries.profiles.metadata import PprofMetadata, TaskSamples

Grouping = Literal["line", "function", "instruction", "loop", "object", "stall"]


class Site(NamedTuple):
    """The location of samples or their callers: `raw_address` as recorded, and `address` as adjusted under `rule`.

    Both are object addresses. An unresolved site has only the recorded value, and perf's `symbol`.
    `stall_reason` is a GPU profiler's name for the state of the sampled wave. Reports charge the
    `skipped_frames` innermost inlined frames to their call site.
    """

    object_id: int | None
    object: str | None
    address: Address | None
    raw_address: Address | None
    rule: str | None
    candidates: tuple[Address, ...]
    symbol: str | None
    unresolved: str | None
    stall_reason: str | None = None
    skipped_frames: int = 0


class Stack(NamedTuple):
    """A call stack and its totals. `sites` are indexes into `EventProfile.sites`, innermost first."""

    sites: tuple[int, ...]
    samples: int
    period: int


class Unresolved(NamedTuple):
    """Samples that reached no indexed code. `command` would index their object."""

    object: str | None
    reason: str
    samples: int
    share: float
    command: str | None


class EventProfile(NamedTuple):
    """The samples of one event. `attribution` explains why the rule `pc` was applied to them.

    `tasks` divides the stacks among processes, unless it is empty.
    """

    event: str | None
    pc: PcRule
    attribution: str
    sites: list[Site]
    stacks: list[Stack]
    unresolved: list[Unresolved]
    tasks: Sequence[TaskSamples] = ()

    @property
    def samples(self) -> int:
        return sum(stack.samples for stack in self.stacks)

    @property
    def period(self) -> int:
        return sum(stack.period for stack in self.stacks)

    @property
    def has_callers(self) -> bool:
        return any(len(stack.sites) > 1 for stack in self.stacks)

    def iter_task_stacks(self) -> Iterator[tuple[TaskSamples, Stack]]:
        """Yield each task's part of each stack. One pair of task and stack may occur several times."""
        for task in self.tasks:
            for stack_index, samples, period in zip(
                task.stack_indexes, task.samples, task.periods, strict=True
            ):
                yield task, Stack(self.stacks[stack_index].sites, samples, period)
        unknown_task = TaskSamples(None, None, (), [], [], [])
        for stack in () if self.tasks else self.stacks:
            yield unknown_task, stack


class Profile(NamedTuple):
    """A recording's `events`, in descending order of sample count; pprof's default one is first.

    `lost_samples` is how many the recorder dropped, if the input says.
    """

    name: str
    events: tuple[EventProfile, ...]
    lost_samples: int | None = None
    pprof_metadata: PprofMetadata | None = None


class LineSamples(NamedTuple):
    """The samples of a source line. `inclusive` adds those of the code called or inlined from it.

    Code without line information is grouped by function.
    """

    event: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    period: int
    object: str | None
    object_id: int | None
    function: str | None
    file: str | None
    line: int | None
    unresolved: str | None = None


class FunctionSamples(NamedTuple):
    """The samples of a symbol or, if requested, of all the inlined copies of a function, which have no address."""

    event: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    period: int
    object: str | None
    object_id: int | None
    function: str | None
    address: Address | None
    inlined: bool | None
    unresolved: str | None = None


class InstructionSamples(NamedTuple):
    """The samples of an instruction, recorded at `raw_addresses` and attributed to it under `rules`.

    `candidates` are the other instructions that may have caused them.
    """

    event: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    period: int
    object: str | None
    object_id: int | None
    function: str | None
    address: Address | None
    text: str | None
    file: str | None
    line: int | None
    raw_addresses: tuple[Address, ...]
    rules: tuple[str, ...]
    candidates: tuple[Address, ...]
    unresolved: str | None = None


class LoopSamples(NamedTuple):
    """The samples of a loop. `inclusive` adds nested loops and calls. Depth 0 is a function's code outside loops."""

    event: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    period: int
    object: str | None
    object_id: int | None
    function: str | None
    header: Address | None
    depth: int | None
    file: str | None
    line: int | None
    unresolved: str | None = None


class ObjectSamples(NamedTuple):
    """The samples of a program, a library or a JIT dump."""

    event: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    period: int
    object: str | None
    object_id: int | None
    unresolved: str | None = None


class StallSamples(NamedTuple):
    """The samples of one stall reason, resolved or not. `stall_reason` is None if the recording has none."""

    event: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    period: int
    stall_reason: str | None


Group = LineSamples | FunctionSamples | InstructionSamples | LoopSamples | ObjectSamples | StallSamples
GROUP_RECORD_TYPES: dict[str, Any] = {
    "line": LineSamples,
    "function": FunctionSamples,
    "instruction": InstructionSamples,
    "loop": LoopSamples,
    "object": ObjectSamples,
    "stall": StallSamples,
}


class SourcePosition(NamedTuple):
    file: str
    line: int


class AnnotatedInstruction(NamedTuple):
    """An instruction with its samples.

    `positions` are its source line and then the call sites that it was inlined through. `loops` are header
    addresses. `cold` instructions are folded when shown.
    """

    object: str
    function: str | None
    address: Address
    text: str
    target_address: Address | None
    target: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    inlined_function: str | None
    file: str | None
    line: int | None
    loop_depth: int
    loops: tuple[Address, ...]
    positions: tuple[SourcePosition, ...]
    cold: bool


class AnnotatedLine(NamedTuple):
    line: int
    text: str | None
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    cold: bool


class AnnotatedSource(NamedTuple):
    """The lines of `file` that a function has code for, with context. `warning` says why they may be wrong."""

    file: str
    warning: str | None
    lines: tuple[AnnotatedLine, ...]


class Annotation(NamedTuple):
    object: str
    object_id: int
    function: str | None
    address: Address
    samples: int
    share: float
    inclusive: int
    inclusive_share: float
    sources: tuple[AnnotatedSource, ...]
    instructions: tuple[AnnotatedInstruction, ...]
