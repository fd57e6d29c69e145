"""Listing the files that a recording's samples and call chains are in, for `cidx build perf.data`."""

import glob
import os
from typing import cast

from cidx.core.errors import BadInput
from cidx.core.file_references import FileReference
from cidx.queries.base.selection import Selector
from cidx.queries.base.session import SessionPool
from cidx.queries.profiles.readers.detect import open_recording
from cidx.queries.profiles.readers.events import KERNEL_PID, MmapEvent, PerfFrame, Recording, Samples
from cidx.queries.profiles.resolve.frames import ANONYMOUS_PATH, KERNEL, KERNEL_FILE_NAME
from cidx.queries.profiles.resolve.processes import JITDUMP_PATH, ProcessTable
from cidx.queries.runtime.address_space import AddressSpace

_KERNEL_PATH_PATTERNS = (
    "/boot/vmlinux*",
    "/lib/modules/*/build/vmlinux",
    "/usr/lib/debug/boot/vmlinux*",
    "/usr/lib/debug/lib/modules/*/vmlinux",
)


def _locate_frame(
    processes: ProcessTable, pid: int | None, frame: int | PerfFrame
) -> tuple[str, str | None] | None:
    """Return the path of the file that contains `frame`, and the build id of its mapping."""
    if isinstance(frame, PerfFrame):
        mappings = processes.list_file_mappings(pid, frame.path or "")
        return (frame.path, mappings[0].build_id if mappings else None) if frame.path else None
    hit = processes.find_hit(KERNEL_PID, frame) or processes.find_hit(pid, frame)
    if hit and ANONYMOUS_PATH.match(hit.mmap_event.path):
        return f"/tmp/perf-{hit.mmap_event.pid}.map", None
    return (hit.mmap_event.path, hit.mmap_event.build_id) if hit else None


def _list_sampled_files(recording: Recording) -> list[tuple[str, str | None]]:
    # The table's mappings are never matched to objects, so its address spaces need no index.
    processes = ProcessTable(AddressSpace(cast(SessionPool, None), Selector()))
    files: dict[tuple[str, str | None] | None, None] = {}
    located_frames: set[tuple[int | None, int | PerfFrame]] = set()
    for entry in recording.entries:
        if isinstance(entry, Samples):
            pid = processes.get_pid(entry.task)
            for frame in entry.frames:
                if (pid, frame) not in located_frames:
                    located_frames.add((pid, frame))
                    files[_locate_frame(processes, pid, frame)] = None
        else:
            processes.apply(entry)
            located_frames.clear()
            if isinstance(entry, MmapEvent) and JITDUMP_PATH.fullmatch(entry.path):
                files[entry.path, None] = None
    return list(filter(None, files))


def _make_reference(path: str, build_id: str | None, build_ids: dict[str, str]) -> FileReference | None:
    if path.startswith(KERNEL):
        build_id = build_id or build_ids.get(KERNEL)
        paths = [
            KERNEL_FILE_NAME,
            *(path for pattern in _KERNEL_PATH_PATTERNS for path in glob.glob(pattern)),
        ]
        return FileReference(KERNEL_FILE_NAME, build_id, tuple(paths)) if build_id else None
    build_id = build_id or build_ids.get(path)
    if ANONYMOUS_PATH.match(path):
        return FileReference(path) if os.path.isfile(path) and path.endswith(".map") else None
    return FileReference(path, build_id) if build_id or os.path.isabs(path) else None


def list_recorded_files(path: str) -> list[FileReference]:
    """Return the files in which the recording at `path` has a sample or a caller, and its JIT dumps."""
    try:
        with open_recording(path, []) as recording:
            files = _list_sampled_files(recording)
    except BadInput as error:
        raise BadInput(str(error).removeprefix(f"{path}: ")) from error
    return list(dict.fromkeys(filter(None, (_make_reference(*file, recording.build_ids) for file in files))))
