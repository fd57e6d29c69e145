"""The result of `Index.backtrace`."""

from typing import Literal, NamedTuple

from cidx.corefile.modules import VDSO_NAME
from cidx.queries.base.records import Address, Location, Miss

# How a frame's address was found. The last two are heuristics.
UnwindMethod = Literal["registers", "cfi", "signal_frame", "frame_pointer", "leaf"]


class CoreSignal(NamedTuple):
    """The signal that ended the process. `code` names its cause, and `address` is the address of a fault."""

    number: int
    name: str
    code: str | None
    address: Address | None


class CoreModule(NamedTuple):
    """The mapped file that contains a frame, as the core records it. `offset` is from its lowest mapping."""

    path: str
    build_id: str | None
    offset: Address
    symbol: str | None  # in the vDSO, whose symbols are in the core


class BacktraceFrame(NamedTuple):
    """A physical frame. Its inlined calls are the `frames` of `location`.

    `runtime_address` is a return address, except in the innermost frame and in one that a signal interrupted.
    """

    runtime_address: Address
    unwound_by: UnwindMethod
    is_signal_trampoline: bool
    module: CoreModule | None
    location: Location | Miss

    @property
    def is_unresolved(self) -> bool:
        """Whether `location` is a miss, other than in the kernel's own code, which is in no file to index."""
        is_kernel_code = self.module.path == VDSO_NAME if self.module else self.is_signal_trampoline
        return isinstance(self.location, Miss) and not is_kernel_code


class ThreadBacktrace(NamedTuple):
    """`frames` are innermost first. `stopped` says why they end before the outermost one, if they do."""

    id: int
    signal: CoreSignal | None
    frames: tuple[BacktraceFrame, ...]
    stopped: str | None


class Backtrace(NamedTuple):
    """The threads of a core, starting with the one that received the signal."""

    pid: int | None
    command: str | None
    signal: CoreSignal | None
    threads: tuple[ThreadBacktrace, ...]
