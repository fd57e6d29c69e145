"""The mappings of a recording's processes, as they change."""

import re
from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK
from cidx.queries.profiles.readers.events import ForkEvent, MmapEvent, ProcessEvent
from cidx.queries.runtime.address_space import AddressSpace, Mapping

JITDUMP_PATH = re.compile(r".*/jit-\d+\.dump")

_MAX_MAPPINGS_PER_FILE = 64


class MappingHit(NamedTuple):
    mmap_event: MmapEvent
    file_offset: int


def _contains_offset(mmap_event: MmapEvent, file_offset: int) -> bool:
    return 0 <= file_offset - mmap_event.offset < mmap_event.size


class ProcessTable:
    def __init__(self, empty_space: AddressSpace) -> None:
        self._empty_space = empty_space
        self._spaces: dict[int, AddressSpace] = {}
        self._pids: dict[int, int] = {}
        # A file is matched to an object only once a sample falls in it; until then only its event is kept.
        self._by_serial: dict[int, MmapEvent] = {}  # by `Mapping.serial`
        self._by_path: dict[
            str, dict[tuple[str | None, int, int], MmapEvent]
        ] = {}  # by build id, offset, size
        self._process_files: dict[
            int, dict[str, tuple[MmapEvent, ...]]
        ] = {}  # by pid and path, the latest first
        self._jitdump_paths: dict[int, str] = {}  # by pid

    def apply(self, event: ProcessEvent) -> None:
        if isinstance(event, MmapEvent):
            self._by_path.setdefault(event.path, {})[event.build_id, event.offset, event.size] = event
            files = self._process_files.setdefault(event.pid, {})
            files[event.path] = (event, *files.get(event.path, ())[:_MAX_MAPPINGS_PER_FILE])
            if JITDUMP_PATH.match(event.path):
                self._jitdump_paths[event.pid] = event.path
            if event.pid not in self._spaces:
                self._spaces[event.pid] = self._empty_space.copy()
            end = min(event.start + event.size, ADDRESS_MASK + 1)
            mapping = Mapping(event.start, end, event.start - event.offset, True)
            self._by_serial[self._spaces[event.pid].add(mapping)] = event
        elif isinstance(event, ForkEvent):
            self._pids[event.tid] = event.pid
            if event.parent_pid != event.pid == event.tid:
                self._spaces[event.pid] = self._spaces.get(event.parent_pid, self._empty_space).copy()
                self._process_files[event.pid] = self._process_files.get(event.parent_pid, {}).copy()
        else:
            self._spaces.pop(event.pid, None)
            self._process_files.pop(event.pid, None)
            self._jitdump_paths.pop(event.pid, None)

    def get_jitdump_path(self, pid: int | None) -> str | None:
        """Return the jitdump that process `pid` has mapped. In a container, it is named for another pid."""
        return None if pid is None else self._jitdump_paths.get(pid)

    def get_pid(self, task: int | None) -> int | None:
        return None if task is None else self._pids.get(task, task)

    def is_known(self, pid: int | None) -> bool:
        return pid in self._spaces

    def find_mapping(self, pid: int | None, address: int) -> Mapping | None:
        space = None if pid is None else self._spaces.get(pid)
        return space.mapping_at(address) if space else None

    def find_hit(self, pid: int | None, address: int) -> MappingHit | None:
        mapping = self.find_mapping(pid, address)
        return MappingHit(self._by_serial[mapping.serial], address - mapping.origin) if mapping else None

    def find_common_hit(self, address: int, path: str | None) -> MappingHit | None:
        """Return the hit for `address` if all the processes that map it agree. Used for a task of unknown process."""
        hits = [
            hit
            for pid in self._spaces
            if (hit := self.find_hit(pid, address)) and path in (None, hit.mmap_event.path)
        ]
        file_locations = {(hit.mmap_event.path, hit.mmap_event.build_id, hit.file_offset) for hit in hits}
        return hits[0] if len(file_locations) == 1 else None

    def _get_process_files(self, pid: int | None) -> dict[str, tuple[MmapEvent, ...]]:
        return {} if pid is None else self._process_files.get(pid, {})

    def list_file_mappings(self, pid: int | None, path: str) -> list[MmapEvent]:
        """Return the latest mapping of `path` in process `pid`, or else one mapping for each mapped build of it."""
        latest = self._get_process_files(pid).get(path, ())[:1]
        return list(
            latest
            or {
                mmap_event.build_id: mmap_event for mmap_event in self._by_path.get(path, {}).values()
            }.values()
        )

    def find_by_offset(self, pid: int | None, path: str, file_offset: int) -> list[MmapEvent]:
        """Return the latest mapping of `file_offset` of `path` in `pid`, or else each distinct one in any process."""
        for mmap_event in self._get_process_files(pid).get(path, ()):
            if _contains_offset(mmap_event, file_offset):
                return [mmap_event]
        return [
            mmap_event
            for mmap_event in self._by_path.get(path, {}).values()
            if _contains_offset(mmap_event, file_offset)
        ]

    def is_offset_mapped(self, pid: int | None, file_offset: int) -> bool:
        """Return whether process `pid` has mapped `file_offset` of any file."""
        files = self._get_process_files(pid).values()
        return any(_contains_offset(mmap_event, file_offset) for mappings in files for mmap_event in mappings)
