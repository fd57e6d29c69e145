"""The output of every profile reader: aggregated samples, interleaved with process events."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cidx.queries.profiles.metadata import PprofMetadata, SampleLabel

KERNEL_PID = -1
CLOCK_MONOTONIC = 1
FIRST_CONTEXT_MARK = (1 << 64) - 4095  # call chain entries from this value up are not addresses
TIMER_EVENTS = ("cpu-clock", "task-clock")


class MmapEvent(NamedTuple):
    pid: int
    start: int
    size: int
    offset: int
    path: str
    build_id: str | None


class ForkEvent(NamedTuple):
    """A thread of process `pid`. With a parent other than `pid`, a new process that inherits its mappings."""

    pid: int
    tid: int
    parent_pid: int


class ExecEvent(NamedTuple):
    """An exec: process `pid` has a new program, and none of its old mappings."""

    pid: int


class PerfFrame(NamedTuple):
    """A frame in the text of perf script. In a call chain, some perf versions print a file offset as `value`."""

    value: int
    in_chain: bool = False
    path: str | None = None
    symbol: str | None = None
    symbol_offset: int | None = None
    file_offset: int | None = None  # from the field dsoff
    mapping: MmapEvent | None = None  # pprof names each frame's mapping


class Samples(NamedTuple):
    """Identical samples. `frames` are innermost first, and an integer frame is a run-time address.

    `time` is that of one of the samples. Between them no mapping changed, and no JIT code was loaded.
    """

    event: str | None
    task: int | None
    time: int | None
    frames: tuple[int | PerfFrame, ...]
    samples: int
    period: int
    comm: str | None = None
    labels: tuple[SampleLabel, ...] = ()


def describe_missing_chains(sample_count: int) -> str:
    return f"the deferred call chains of {sample_count:,} samples are missing, so those have no callers in user code"


def describe_lost_samples(lost_count: int, noun: str) -> str:
    return f"perf lost {lost_count:,} {noun} while recording; give it a larger buffer with -m"


class AddressPartition(NamedTuple):
    """Intervals of signed run-time addresses, cut at `bounds`. `is_focused[i]` is for the one that ends at `bounds[i]`.

    A reader may count the samples of a process that have no focused frame as the first one in their interval.
    """

    bounds: list[int]
    is_focused: list[bool]


Partitioner = Callable[[list[MmapEvent]], AddressPartition]
ProcessEvent = MmapEvent | ForkEvent | ExecEvent


class Recording:
    """`entries` are in time order. The other attributes are complete once `entries` is exhausted."""

    def __init__(self) -> None:
        self.entries: Iterable[ProcessEvent | Samples] = ()
        self.is_list = False
        self.is_perf_text = False
        self.chains_hold_offsets = False
        self.build_ids: dict[str, str] = {}
        self.has_monotonic_clock = False
        self.notices: list[str] = []
        self.lost_samples: int | None = None
        self.pprof_metadata: PprofMetadata | None = None
