"""Kernel frames that are only an address, and kallsyms or System.map in place of a kernel that is not indexed."""

from collections.abc import Collection

from cidx.core.addresses import to_signed, to_unsigned
from cidx.queries.base.session import Session
from cidx.queries.logs.formats.kernel import find_kernel_start
from cidx.queries.logs.formats.model import LogState
from cidx.queries.logs.frames import Extent, StackFrame, TraceFrame
from cidx.queries.lookup.operands import ObjectAddress, Resolution
from cidx.queries.runtime.kernel_tables import find_symbol_address, list_kernel_tables, list_module_code

_NO_OFFSET_DOUBT = (
    'the log has no "Kernel Offset" line, so the kernel may have been loaded at another address'
)
_MODULE_DOUBT = "the log may be from another boot than kallsyms, with its modules at other addresses"


def find_table_ids(session: Session, ids: Collection[int], module: str) -> list[int]:
    """Return the symbol tables among `ids`; or the `module` of each, if that is not empty."""
    tables = list_kernel_tables(session, ids)
    if not module:
        return [table.object_id for table in tables]
    return [module_id for table in tables for module_id, *_ in list_module_code(session, table, module)[:1]]


def complete_kernel_frames(
    session: Session, ids: Collection[int], state: LogState, frames: list[TraceFrame]
) -> list[TraceFrame]:
    """Give each kernel frame without a symbol the module that kallsyms has there, or else the kernel's address."""
    rows = [
        row for row, entry in enumerate(frames) if entry.frame.base == "kernel" and not entry.frame.symbol
    ]
    tables = list_kernel_tables(session, ids) if rows else []
    table_starts = [find_symbol_address(session, table.object_id, "_text") for table in tables]
    table_modules = [list_module_code(session, table, None) for table in tables]
    frames = frames.copy()
    for row in rows:
        frame, start = frames[row].frame, find_kernel_start(state, frames[row].trace_id)
        names = [
            name
            for table_start, modules in zip(table_starts, table_modules, strict=True)
            if start in (None, 0, table_start)
            for _, name, code in modules
            if (frame.runtime_address or 0) in code
        ]
        if names:
            frame = frame._replace(module=names[0], doubt=_MODULE_DOUBT)
        elif start:
            frame = frame._replace(extent=Extent(start, start))
        elif start is None:
            frame = frame._replace(doubt=_NO_OFFSET_DOUBT)
        frames[row] = frames[row]._replace(frame=frame)
    return frames


def resolve_kernel_address(session: Session, object_id: int, frame: StackFrame) -> Resolution:
    """Resolve a frame that `complete_kernel_frames` returned. Its `extent` starts at the run-time address of _text."""
    address = frame.runtime_address or 0
    if frame.extent and (start := find_symbol_address(session, object_id, "_text")) is not None:
        address += start - frame.extent.start
    return Resolution([ObjectAddress(object_id, to_signed(to_unsigned(address)))], frame.doubt)
