"""The located stacks of the threads of a core file."""

from collections.abc import Collection

from cidx.core.errors import BadRequest
from cidx.core.failures import Failure, Reason
from cidx.corefile.notes import Thread
from cidx.corefile.reader import CoreFile, open_core, translate_core_errors
from cidx.queries.base.records import Location, Miss
from cidx.queries.base.selection import Selector
from cidx.queries.base.session import Session, SessionPool
from cidx.queries.cores.process_code import ProcessCode
from cidx.queries.cores.records import Backtrace, BacktraceFrame, CoreModule, ThreadBacktrace
from cidx.queries.cores.signals import describe_signal
from cidx.queries.cores.unwinder import Unwinder, UnwoundFrame
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.runtime.core_map import CoreMap
from cidx.queries.runtime.locations import locate_adjusted
from cidx.store.connection import escape_non_utf8

_MAX_LISTED_THREADS = 10
_OUTSIDE_OBJECT = Failure(Reason.OUT_OF_RANGE, "in no loaded part of its object")
_HEURISTIC_DOUBTS = {
    "frame_pointer": "found by the frame pointer, so a frame before it may be missing",
    "leaf": "found by assuming that the frame before it had not used the stack",
}


def _select_threads(core: CoreFile, path: str, thread_ids: Collection[int]) -> list[Thread]:
    known_ids = [thread.id for thread in core.notes.threads]
    if unknown_ids := set(thread_ids).difference(known_ids):
        listed = [
            *map(str, known_ids[:_MAX_LISTED_THREADS]),
            *["..."] * (len(known_ids) > _MAX_LISTED_THREADS),
        ]
        raise BadRequest(f"{path} has no thread {min(unknown_ids)}; its thread ids are {', '.join(listed)}")
    return [thread for thread in core.notes.threads if not thread_ids or thread.id in thread_ids]


def _describe_module(space: CoreMap, code: ProcessCode, frame: UnwoundFrame) -> CoreModule | None:
    address = frame.pc - frame.is_return_address
    file = space.find_file(address)
    if file is None:
        return None
    return CoreModule(
        escape_non_utf8(file.path),
        file.build_id,
        frame.pc - file.module.start,
        code.find_vdso_symbol(address),
    )


def _locate_frames(
    session: Session, space: CoreMap, code: ProcessCode, frames: set[UnwoundFrame]
) -> dict[UnwoundFrame, BacktraceFrame]:
    records = {}
    for rule in ("exact", "return"):
        addresses = {
            frame: code.resolve_address(frame.pc)
            for frame in frames
            if frame.is_return_address == (rule == "return")
        }
        resolved = [address for address in addresses.values() if isinstance(address, ObjectAddress)]
        locations = locate_adjusted(session, resolved, rule)
        for frame, address in addresses.items():
            location: Location | Miss
            if isinstance(address, ObjectAddress) and address in locations:
                if doubt := space.describe_doubt(frame.pc):
                    session.notify_once(doubt)
                doubt = doubt or _HEURISTIC_DOUBTS.get(frame.unwound_by)
                location = locations[address]._replace(
                    query=hex(frame.pc), runtime_address=frame.pc, doubtful=doubt
                )
            else:
                location = Miss.from_failure(
                    hex(frame.pc), address if isinstance(address, Failure) else _OUTSIDE_OBJECT
                )
            records[frame] = BacktraceFrame(*frame, _describe_module(space, code, frame), location)
    return records


def read_backtrace(
    index: SessionPool, selector: Selector, path: str, thread_ids: Collection[int]
) -> Backtrace:
    """Return the stacks of the threads `thread_ids`, or of all, in the core at `path`."""
    with translate_core_errors(path), open_core(path) as core, index.acquire_session() as session:
        threads = _select_threads(core, path, thread_ids)
        space = CoreMap(index, selector)
        space.add_core(core)
        code = ProcessCode(session, core, space)
        unwinder = Unwinder(core, code)
        stacks = [unwinder.unwind(thread.registers) for thread in threads]
        records = _locate_frames(session, space, code, {frame for frames, _ in stacks for frame in frames})
        if core.is_truncated:
            session.notify_once(f"{path}: {core.describe_truncation()}; showing what precedes that point")
    notes, signal = core.notes, describe_signal(core.notes)
    backtraces = (
        ThreadBacktrace(
            thread.id,
            signal if thread is notes.threads[0] else None,
            tuple(map(records.__getitem__, frames)),
            stopped,
        )
        for thread, (frames, stopped) in zip(threads, stacks, strict=True)
    )
    return Backtrace(notes.pid, notes.command, signal, tuple(backtraces))
