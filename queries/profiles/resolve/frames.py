"""Locating one frame of a recording, using the mappings at the time of its sample."""

import re
from functools import cache
from typing import NamedTuple, TypeGuard

from cidx.core.addresses import to_signed
from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import ObjectAddress, resolve_name
from cidx.queries.profiles.readers.events import KERNEL_PID, MmapEvent, PerfFrame, Recording
from cidx.queries.profiles.resolve.jit_code import JitCode
from cidx.queries.profiles.resolve.perf_symbols import PerfSymbolMatcher
from cidx.queries.profiles.resolve.processes import MappingHit, ProcessTable
from cidx.queries.runtime.address_space import OUTSIDE_MAPPINGS, AddressSpace, Layout, MappedFile, Mapping
from cidx.queries.runtime.kernel_tables import TableMatcher

KERNEL = "[kernel.kallsyms]"
KERNEL_FILE_NAME = "vmlinux"

ANONYMOUS_PATH = re.compile(
    r".*/perf-(\d{1,10})\.map|//anon|/dev/zero|/anon_hugepage|/memfd:|\[(?:anon|heap|stack)"
)
_NO_ADDRESS = Failure(Reason.INSUFFICIENT_DATA, "the profile has no address for it")
_FIRST_CODE = "SELECT address, size FROM _regions WHERE object_id = ? AND executable ORDER BY address LIMIT 1"


class PendingFrame(NamedTuple):
    """A frame that can be resolved only together with all the other frames of its object or address list."""

    object_id: int | None
    by_offset: ObjectAddress | Failure | None = (
        None  # the result if the executed file has the indexed file's offsets
    )


def _is_unindexed(layout: Layout | Failure) -> TypeGuard[Failure]:
    return isinstance(layout, Failure) and layout.reason is Reason.NOT_INDEXED


def make_file_mapping(mmap_event: MmapEvent, layout: Layout) -> Mapping:
    """Return the mapping that translates the addresses of `mmap_event` to those of the object `layout`."""
    start, end = mmap_event.start, mmap_event.start + mmap_event.size
    file = MappedFile(mmap_event.path, build_id=mmap_event.build_id)
    file.add_code_range(start, end, mmap_event.offset)
    return file.resolve_mapping(Mapping(start, end, start - mmap_event.offset, True), layout)


class FrameLocator:
    def __init__(
        self,
        session: Session,
        ids: list[int],
        space: AddressSpace,
        recording: Recording,
        explicit_space: AddressSpace | None,
    ) -> None:
        self._explicit_space = explicit_space
        self._session, self._ids, self._space, self._recording = session, tuple(ids), space, recording
        self._jit = JitCode(session, set(ids))
        self._resolve_mapping = cache(self._make_mapping)
        self._resolve_kernel_symbol = cache(lambda object_id, name: resolve_name(session, [object_id], name))
        self._get_table_matcher = cache(lambda: TableMatcher(session, set(ids)))
        self._match_kernel_table = cache(self._find_kernel_table)
        self.processes = ProcessTable(space)
        self.symbol_matcher = PerfSymbolMatcher(session)
        self.verified_ids: set[int] = set()  # matched by build id

    def _make_mapping(self, mmap_event: MmapEvent, layout: Layout) -> Mapping:
        build_id = mmap_event.build_id or self._recording.build_ids.get(mmap_event.path)
        return make_file_mapping(mmap_event._replace(build_id=build_id), layout)

    def is_file_offset(self, frame: PerfFrame) -> bool:
        """Return whether `frame.value` is a file offset, if it is in a file of a user process."""
        return frame.in_chain and self._recording.chains_hold_offsets

    def match_file(self, path: str, build_id: str | None) -> Layout | Failure:
        name = KERNEL if path.startswith(KERNEL) else path
        build_id = build_id or self._recording.build_ids.get(name)
        layout = self._space.match(KERNEL_FILE_NAME if name == KERNEL else name, build_id)
        if build_id and isinstance(layout, Layout) and layout.object_id not in self.verified_ids:
            self.verified_ids.add(layout.object_id)
            self._session.attach_history([layout.object_id])  # it may be an earlier build
        return layout

    def _find_kernel_table(
        self, path: str, mmap_event: MmapEvent | None, failure: Failure
    ) -> Layout | Failure:
        """Return kallsyms, or a module in it, in place of the kernel's file `path`, which `failure` is about."""
        matcher, build_id = self._get_table_matcher(), self._recording.build_ids.get(KERNEL)
        if path.startswith(KERNEL):
            size, build_id = (
                (mmap_event.size, mmap_event.build_id or build_id) if mmap_event else (0, build_id)
            )
            match = matcher.match_kernel(build_id, path.removeprefix(KERNEL) or "_text", size)
        else:
            match = matcher.match_module(build_id, path, mmap_event.start if mmap_event else None)
        return Layout(self._session, match) if isinstance(match, int) else match or failure

    def _locate_in_mapping(self, frame: PerfFrame, hit: MappingHit) -> ObjectAddress | PendingFrame | Failure:
        mmap_event, offset = hit
        layout = self.match_file(mmap_event.path, mmap_event.build_id)
        if _is_unindexed(layout) and mmap_event.pid == KERNEL_PID:
            layout = self._match_kernel_table(mmap_event.path, mmap_event, layout)
            if isinstance(layout, Layout) and not mmap_event.path.startswith(KERNEL):
                return ObjectAddress(layout.object_id, to_signed(frame.value))
        if isinstance(layout, Failure):
            return layout
        if frame.mapping and mmap_event.start == mmap_event.offset == 0:  # pprof's mark of object addresses
            return ObjectAddress(layout.object_id, to_signed(frame.value))
        if mmap_event.path.startswith(KERNEL):
            # Its offset is the run-time address of the symbol that ends its name.
            start = self._resolve_kernel_symbol(
                layout.object_id, mmap_event.path.removeprefix(KERNEL) or "_text"
            )
            if isinstance(start, Failure) or not mmap_event.offset:
                return PendingFrame(layout.object_id)
            return ObjectAddress(layout.object_id, start[0].address + frame.value - mmap_event.offset)
        if layout.is_relocatable:
            return self._locate_in_module(layout, frame, offset)
        location = self._resolve_mapping(mmap_event, layout).translate(
            mmap_event.start + offset - mmap_event.offset
        )
        return (
            PendingFrame(layout.object_id)
            if isinstance(location, Failure) and frame.symbol and not layout.has_offsets
            else location
        )

    def _locate_in_module(
        self, layout: Layout, frame: PerfFrame, offset: int | None
    ) -> ObjectAddress | Failure:
        if location := self.symbol_matcher.resolve_by_symbol(layout.object_id, frame):
            return location
        for address, size in self._session.fetch_rows(_FIRST_CODE, [layout.object_id]):
            if offset is not None and offset < size:
                return ObjectAddress(layout.object_id, address + offset)
        return Failure(
            Reason.INSUFFICIENT_DATA,
            f'only perf\'s symbols can resolve this part of {layout.path}; give the text of "perf script"',
        )

    def _locate_in_file(
        self, pid: int | None, frame: PerfFrame, path: str
    ) -> ObjectAddress | PendingFrame | Failure:
        """Locate `frame`, which names the file `path` but whose value is in no mapping."""
        mappings = self.processes.list_file_mappings(pid, path)
        if len(mappings) > 1:
            return Failure(Reason.AMBIGUOUS, f"several builds of {path} were mapped; give the perf.data file")
        layout = self.match_file(path, mappings[0].build_id if mappings else None)
        if _is_unindexed(layout) and (frame.value >> 63 or path.startswith(KERNEL)):
            layout = self._match_kernel_table(path, None, layout)
        if isinstance(layout, Failure):
            return layout
        if layout.is_relocatable:
            return self._locate_in_module(layout, frame, None)
        if frame.value >> 63 or path.startswith(KERNEL):
            return PendingFrame(layout.object_id)
        is_file_offset = self.is_file_offset(frame)
        if not is_file_offset and layout.may_be_fixed and 0 <= frame.value - layout.base < layout.size:
            return ObjectAddress(layout.object_id, frame.value)
        if is_file_offset and layout.may_be_fixed:  # patchelf moves such a program's code within its file
            return PendingFrame(layout.object_id, layout.translate_file_offset(frame.value))
        offset = frame.value if is_file_offset else frame.file_offset
        if offset is not None and isinstance(location := layout.translate_file_offset(offset), ObjectAddress):
            return location
        return PendingFrame(layout.object_id)

    def _find_mapping(self, pid: int | None, frame: PerfFrame) -> MappingHit | None:
        processes, path = self.processes, frame.path
        if frame.mapping:
            return MappingHit(frame.mapping, frame.value - frame.mapping.start + frame.mapping.offset)
        if hit := processes.find_hit(KERNEL_PID, frame.value):
            return hit
        if self.is_file_offset(frame) and not (path and ANONYMOUS_PATH.match(path)):
            mappings = processes.find_by_offset(pid, path, frame.value) if path else []
            return MappingHit(mappings[0], frame.value) if len(mappings) == 1 else None
        hit = processes.find_hit(pid, frame.value)
        if hit and (path in (None, hit.mmap_event.path) or ANONYMOUS_PATH.match(hit.mmap_event.path)):
            return hit
        return processes.find_common_hit(frame.value, path) if path or not processes.is_known(pid) else None

    def locate(
        self, pid: int | None, time: int | None, frame: PerfFrame
    ) -> tuple[ObjectAddress | PendingFrame | Failure, str | None, bool]:
        """Return the location of `frame`, its file, and whether that result is independent of `time`."""
        if frame.mapping and not frame.value:
            return _NO_ADDRESS, frame.path, True
        if self._explicit_space and not self.is_file_offset(frame):
            return self._explicit_space.resolve_address(frame.value), frame.path, True
        hit = self._find_mapping(pid, frame)
        path = hit.mmap_event.path if hit else frame.path
        if path and (anonymous := ANONYMOUS_PATH.match(path)):
            path_match = ANONYMOUS_PATH.match(frame.path or "") or anonymous
            owner_id = int(path_match[1]) if path_match[1] else hit.mmap_event.pid if hit else pid
            jitdump_path = self.processes.get_jitdump_path(hit.mmap_event.pid if hit else pid)
            time = time if self._recording.has_monotonic_clock else None
            return (
                Failure(Reason.ANONYMOUS_MEMORY, "in anonymous memory")
                if owner_id is None
                else self._jit.resolve_address(owner_id, jitdump_path, frame.value, time),
                path,
                False,
            )
        if hit:
            return self._locate_in_mapping(frame, hit), path, True
        if path:
            return self._locate_in_file(pid, frame, path), path, True
        if (owner_id := self.symbol_matcher.find_object(self._ids, frame)) is not None:
            return PendingFrame(owner_id), None, True
        if frame.value >> 63 and not self._recording.is_list:
            return (
                Failure(
                    Reason.NO_MEMORY_MAP, "in the kernel, at an address that the recording does not explain"
                ),
                KERNEL,
                True,
            )
        if frame.symbol:
            advice = '; save the text with "perf script -F +dso"' if self._recording.is_perf_text else ""
            return Failure(Reason.UNKNOWN_NAME, f"in no indexed function of that name{advice}"), None, True
        if self._explicit_space and frame.value >> 32:  # too large for a file offset
            return self._explicit_space.resolve_address(frame.value), None, True
        if frame.in_chain:
            return (
                Failure(
                    Reason.INSUFFICIENT_DATA,
                    'in no known file; if the text names no files, save it with "perf script -F +dso"',
                ),
                None,
                True,
            )
        return OUTSIDE_MAPPINGS if self.processes.is_known(pid) else PendingFrame(None), None, True

    def find_linear_mapping(self, pid: int | None, address: int) -> tuple[Mapping, MmapEvent] | None:
        """Return the mapping that contains `address`, if it translates all its addresses without other data."""
        mapping, hit = self.processes.find_mapping(pid, address), self.processes.find_hit(pid, address)
        is_in_kernel = address >> 63 or self.processes.find_hit(KERNEL_PID, address)
        if (
            self._explicit_space
            or not (mapping and hit)
            or is_in_kernel
            or ANONYMOUS_PATH.match(hit.mmap_event.path)
        ):
            return None
        layout = self.match_file(hit.mmap_event.path, hit.mmap_event.build_id)
        if isinstance(layout, Failure) or hit.mmap_event.path.startswith(KERNEL) or layout.is_relocatable:
            return None
        resolved = self._resolve_mapping(hit.mmap_event, layout)
        if isinstance(resolved.source, Failure):
            return None
        return resolved._replace(start=mapping.start, end=mapping.end), hit.mmap_event
