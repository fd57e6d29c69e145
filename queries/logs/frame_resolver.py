"""Resolving a logged frame to addresses in one build."""

from copy import deepcopy
from enum import IntEnum
from typing import NamedTuple

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.logs.frames import Extent, StackFrame
from cidx.queries.logs.kernel_addresses import resolve_kernel_address
from cidx.queries.logs.logged_symbols import find_logged_symbols
from cidx.queries.lookup.module_offsets import find_offset_addresses
from cidx.queries.lookup.operands import ObjectAddress, Resolution, resolve_operand
from cidx.queries.lookup.symbol_search import SymbolRow, find_addressable
from cidx.queries.runtime.address_space import Layout, MappedFile, Mapping
from cidx.queries.runtime.load_bias import MIN_PAGE_SIZE, PAGE_SIZES, find_aligned_biases, find_size_biases
from cidx.queries.runtime.process_map import ProcessMap

NO_MAP = Failure(
    Reason.NO_MEMORY_MAP,
    "some absolute addresses fit no indexed file at any load address; index the file that ran,"
    " or give a memory map in the log or with --maps",
)

# A position-independent program starts at 0, but for Mach-O, where every program is position-independent.
_FIXED_PROGRAMS = """
SELECT o.id FROM json_each(:ids) j CROSS JOIN objects o ON o.id = j.value CROSS JOIN segments s ON s.object_id = o.id
WHERE o.kind = 'executable' AND o.format != 'macho' AND s.type = 'LOAD' GROUP BY o.id
HAVING min(s.address) > 0 AND max(s.flags & 1 AND :address BETWEEN s.address AND s.address + s.size)
"""
_IS_PE = "SELECT 1 FROM objects WHERE id = ? AND format = 'pe'"
_TEXT_SECTION = "SELECT address, size FROM sections WHERE object_id = ? AND name = '.text'"


class Severity(IntEnum):
    """How strongly a frame suggests that its trace is from another build."""

    NONE = 0
    FRAME = 1  # can also occur in the correct build, and so affects only its own frame
    TRACE = 2  # makes all the trace's frames in this build doubtful
    CONTRADICTION = 3


class Conflict(NamedTuple):
    """A disagreement between a frame and a build."""

    message: str
    severity: Severity
    reason: Reason = Reason.BUILD_MISMATCH

    @classmethod
    def from_failure(cls, failure: Failure) -> "Conflict":
        """Return a conflict that affects only the frame whose lookup gave `failure`."""
        return cls(failure.message, Severity.FRAME, failure.reason)


def find_fixed_programs(session: Session, ids: list[int], address: int) -> list[int]:
    """Return the `ids` that are not position-independent and have code at `address`."""
    return session.fetch_column(
        _FIXED_PROGRAMS, {"ids": format_json_array(ids), "address": to_signed(address)}
    )


def find_page_matches(symbols: list[SymbolRow], frame: StackFrame) -> list[ObjectAddress]:
    """Return the addresses in `symbols` that have the page offset of the frame's run-time address."""
    address = frame.runtime_address or 0
    shift = int(frame.pc == "return")  # a call may be a function's last instruction
    return [
        ObjectAddress(symbol.object_id, address - bias)
        for symbol in symbols
        for bias in find_aligned_biases(address, symbol.address + shift, symbol.address + symbol.size + shift)
    ]


def _make_resolution(translated: ObjectAddress | Failure) -> Resolution | Conflict:
    return Conflict.from_failure(translated) if isinstance(translated, Failure) else Resolution([translated])


class FrameResolver:
    """Resolves frames to addresses in the build `object_id`."""

    def __init__(self, session: Session, object_id: int, space: ProcessMap) -> None:
        self._session, self._object_id, self._space = session, object_id, space
        self._layout = Layout(session, object_id)
        self._files: dict[MappedFile, MappedFile] = {}  # copies, since a file caches data per Layout

    def resolve_frame(self, frame: StackFrame) -> Resolution | Conflict:
        """Return one or more addresses, or why the frame has none in this build."""
        if frame.base == "kernel":
            return self._resolve_in_kernel(frame)
        if frame.base == "process":
            return self._resolve_in_process(frame)
        if frame.base == "file":
            return _make_resolution(self._layout.translate_file_offset(frame.offset))
        if frame.base == "code_mapping" and frame.extent and frame.extent.file_offset is not None:
            return self._resolve_in_mapping(frame, frame.extent, frame.extent.file_offset)
        return self._resolve_in_module(frame)

    def _find_symbols(self, frame: StackFrame) -> list[SymbolRow]:
        return find_logged_symbols(self._session, [self._object_id], frame.symbol) if frame.symbol else []

    def _make_contradiction(self, frame: StackFrame) -> Conflict:
        return Conflict(f"{frame.text} does not fit {self._layout.path}", Severity.CONTRADICTION)

    def _resolve_in_mapping(
        self, frame: StackFrame, extent: Extent, file_offset: int
    ) -> Resolution | Conflict:
        file = MappedFile(frame.module)
        file.add_code_range(extent.start, extent.end, file_offset)
        mapping = Mapping(extent.start, extent.end, extent.start - file_offset, True)
        translated = file.resolve_mapping(mapping, self._layout).translate(extent.start + frame.offset)
        if isinstance(translated, Failure) and translated.reason is Reason.BUILD_MISMATCH:
            return Conflict(translated.message, Severity.TRACE)
        return _make_resolution(translated)

    def _find_extent_starts(self, frame: StackFrame, extent: Extent) -> set[int]:
        """Return the addresses in this build that the start of `extent` may be, judging by its size."""
        size, layout = extent.end - extent.start, self._layout
        if frame.base == "code_mapping":
            biases = find_size_biases(layout.image, extent.start, extent.end) if layout.image else set()
            return {extent.start - bias for bias in biases}
        rows = self._session.fetch_rows(_TEXT_SECTION, [self._object_id])
        starts = {to_unsigned(address) for address, text_size in rows if text_size == size}
        # Newer releases of gdb list a library's whole image instead.
        is_image = extent.start % MIN_PAGE_SIZE == 0 and 0 <= size - layout.size < PAGE_SIZES[-1]
        return starts or ({layout.base} if is_image else set())

    def _find_base_addresses(self, frame: StackFrame) -> set[int]:
        """Return the addresses that the offset of `frame` may count from."""
        if frame.base == "symbol":
            symbols = self._find_symbols(frame)
            # Only backtrace() is limited to the exported symbols.
            exported = [symbol for symbol in symbols if symbol.binding != "local" and frame.is_from_backtrace]
            return {to_unsigned(symbol.address) for symbol in exported or symbols}
        if frame.base in ("code_mapping", "text") and frame.extent:
            return self._find_extent_starts(frame, frame.extent)
        # On Windows the sanitizers print an address, and other tools an RVA.
        is_windows = frame.base == "object" and self._session.fetch_rows(_IS_PE, [self._object_id])
        if frame.base == "object_or_mapping" or is_windows:
            addresses = find_offset_addresses(self._session, self._object_id, frame.offset)
            return {address - frame.offset for address in addresses}
        return {self._layout.base if frame.base == "mapping" else 0}

    def _resolve_in_module(self, frame: StackFrame) -> Resolution | Conflict:
        starts = self._find_base_addresses(frame)
        # Loading moves an object by whole pages, which distinguishes versions of a symbol, and often builds.
        # The Thumb bit may be on either side.
        addresses = sorted(start + frame.offset for start in starts)
        if frame.runtime_address is not None:
            addresses = [
                address
                for address in addresses
                if find_aligned_biases(frame.runtime_address, address - 1, address + 2)
            ]
        matches = [ObjectAddress(self._object_id, to_signed(to_unsigned(address))) for address in addresses]
        return Resolution(matches, frame.doubt) if matches else self._make_contradiction(frame)

    def _resolve_in_kernel(self, frame: StackFrame) -> Resolution | Conflict:
        if not frame.symbol:
            return resolve_kernel_address(self._session, self._object_id, frame)
        resolution = resolve_operand(self._session, [self._object_id], frame.symbol)
        if not isinstance(resolution, Failure):
            return resolution
        # The kernel also names code that is in no file, such as BPF programs.
        if find_addressable(self._session, [self._object_id], frame.symbol.partition("+")[0]):
            return self._make_contradiction(frame)
        return Conflict.from_failure(resolution)

    def _resolve_in_process(self, frame: StackFrame) -> Resolution | Conflict:
        address = frame.runtime_address or 0
        mapping = self._space.get_unmatched_mapping(address)
        if mapping and mapping.file:
            if mapping.file not in self._files:
                self._files[mapping.file] = deepcopy(mapping.file)
            return _make_resolution(
                self._files[mapping.file].resolve_mapping(mapping, self._layout).translate(address)
            )
        if find_fixed_programs(self._session, [self._object_id], address):
            return Resolution([ObjectAddress(self._object_id, to_signed(address))])
        symbols = self._find_symbols(frame)
        if matches := find_page_matches(symbols, frame):
            return Resolution(matches)
        # A name that matches only in part may mean an overload or a clone that the index spells otherwise.
        if any(frame.symbol in (symbol.name, symbol.demangled) for symbol in symbols):
            return Conflict(
                f"{frame.text} cannot be in {frame.symbol} of {self._layout.path}", Severity.CONTRADICTION
            )
        return Conflict.from_failure(NO_MAP)
