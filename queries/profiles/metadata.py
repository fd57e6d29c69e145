"""What a recording says besides its stacks: the tasks that were sampled, and pprof's description of itself."""

from typing import NamedTuple

from cidx.queries.base.records import Frame


class SampleLabel(NamedTuple):
    """A pprof label. Only a numeric one has a `unit`."""

    key: str
    value: str | int
    unit: str


class TaskSamples(NamedTuple):
    """The samples of process `pid` under the thread name `comm` and pprof's `labels`.

    The lists are parallel. `stack_indexes` are indexes into `EventProfile.stacks`, and may repeat.
    """

    pid: int | None
    comm: str | None
    labels: tuple[SampleLabel, ...]
    stack_indexes: list[int]
    samples: list[int]
    periods: list[int]


class ValueType(NamedTuple):
    name: str
    unit: str


class PprofMapping(NamedTuple):
    path: str
    build_id: str
    start: int
    limit: int
    file_offset: int


class RecordedLocation(NamedTuple):
    """A pprof location's mapping, and the `frames` that its producer gave it, innermost first."""

    mapping: PprofMapping | None
    frames: tuple[Frame, ...]


class PprofMetadata(NamedTuple):
    """The parts of a pprof profile that no report uses, kept so that writing it again loses none.

    `value_types` is by event. `locations` is by the `object`, `raw_address` and `symbol` of an unresolved site.
    """

    value_types: dict[str | None, tuple[ValueType, ...]]
    default_type: str
    locations: dict[tuple[str | None, int | None, str | None], RecordedLocation]
    period_type: ValueType = ValueType("", "")
    period: int = 0
    time_nanoseconds: int = 0
    duration_nanoseconds: int = 0
    comments: tuple[str, ...] = ()
    drop_frames: str = ""
    keep_frames: str = ""
