"""Deciding, once for a recording, whether the call chains in its text hold file offsets or run-time addresses.

perf 6.1 prints file offsets, and perf 6.12 addresses. In a large non-PIE program one number is valid as both.
"""

from collections.abc import Iterator

from cidx.core.failures import Failure
from cidx.queries.profiles.readers.events import KERNEL_PID, PerfFrame, ProcessEvent, Recording, Samples
from cidx.queries.profiles.resolve.frames import ANONYMOUS_PATH, KERNEL, FrameLocator
from cidx.queries.profiles.resolve.processes import ProcessTable
from cidx.queries.runtime.address_space import AddressSpace, Layout

_DECISIVE_VOTE_LEAD = 16
_LOWEST_CODE_ADDRESS = 0x8000
_FILE_OFFSET_LIMIT = 1 << 32


class _ChainValueClassifier:
    """Counts the distinct frames that are valid only as an address, minus those valid only as an offset."""

    def __init__(self, locator: FrameLocator, empty_space: AddressSpace) -> None:
        self._locator = locator
        self._seen_frames: set[PerfFrame] = set()
        self.processes = ProcessTable(empty_space)
        self.address_lead = 0
        self.has_ambiguous_frame = False

    def add_samples(self, samples: Samples) -> None:
        pid = self.processes.get_pid(samples.task)
        for depth, frame in enumerate(samples.frames):
            if isinstance(frame, PerfFrame) and frame.in_chain and frame not in self._seen_frames:
                self._seen_frames.add(frame)
                is_address, is_offset = self._check_frame(pid, frame, depth == 0)
                self.address_lead += is_address - is_offset
                self.has_ambiguous_frame |= is_address and is_offset

    def _check_frame(self, pid: int | None, frame: PerfFrame, is_leaf: bool) -> tuple[bool, bool]:
        """Return whether `frame.value` is valid as an address and as an offset; neither if no perf version differs."""
        value, processes = frame.value, self.processes
        hit = processes.find_hit(pid, value)
        path = frame.path or (hit.mmap_event.path if hit else "")
        if value >> 63 or path.startswith(KERNEL) or processes.find_hit(KERNEL_PID, value):
            return False, False
        if ANONYMOUS_PATH.match(path):
            return False, False
        if frame.file_offset is not None:
            return value != frame.file_offset, False
        if frame.path is None:
            # A caller in no file may be an arbitrary stack value.
            is_offset = bool(hit or is_leaf or frame.symbol) and processes.is_offset_mapped(pid, value)
            return hit is not None, is_offset
        mappings = processes.list_file_mappings(pid, path)
        if mappings:
            is_address = bool(hit and hit.mmap_event.path == path) or bool(
                processes.find_common_hit(value, path)
            )
            is_offset = bool(processes.find_by_offset(pid, path, value))
            if not (is_address and is_offset):
                return is_address, is_offset
        elif not _LOWEST_CODE_ADDRESS <= value < _FILE_OFFSET_LIMIT:
            return value >= _FILE_OFFSET_LIMIT, value < _LOWEST_CODE_ADDRESS
        layout = self._locator.match_file(path, mappings[0].build_id if mappings else None)
        if isinstance(layout, Failure) or layout.is_relocatable:
            return False, False
        if biases := layout.may_be_fixed and self._locator.symbol_matcher.find_biases(
            layout.object_id, frame
        ):
            return 0 in biases, biases != {0}
        return (True, True) if mappings else _check_against_layout(layout, value)


def _check_against_layout(layout: Layout, value: int) -> tuple[bool, bool]:
    """Return whether `value` is valid as a run-time address, and as a file offset, of the code in `layout`."""
    segments = layout.image.code_segments if layout.image else []
    # No file offset exceeds its segment's address, which is the only bound that a debug file gives.
    is_offset = any(
        value < address + size - layout.base if offset is None else 0 <= value - offset < size
        for address, size, offset, _ in segments
    )
    if layout.may_be_fixed:
        return any(0 <= value - address < size for address, size, _, _ in segments), is_offset
    return not is_offset, is_offset


def iter_with_chain_values_decided(
    recording: Recording, locator: FrameLocator, empty_space: AddressSpace
) -> Iterator[ProcessEvent | Samples]:
    """Yield `recording.entries`, buffering call chains until `recording.chains_hold_offsets` is set."""
    classifier, entries = _ChainValueClassifier(locator, empty_space), iter(recording.entries)
    buffered: list[ProcessEvent | Samples] = []
    for entry in entries:
        if isinstance(entry, Samples):
            frame = entry.frames[0] if entry.frames else None
            is_chain = isinstance(frame, PerfFrame) and frame.in_chain
            if is_chain:
                classifier.add_samples(entry)
        else:
            is_chain = False
            classifier.processes.apply(entry)
        if not (is_chain or buffered):
            yield entry
            continue
        buffered.append(entry)
        if abs(classifier.address_lead) >= _DECISIVE_VOTE_LEAD:
            break
    is_undecided = classifier.address_lead == 0 and classifier.has_ambiguous_frame
    recording.chains_hold_offsets = classifier.address_lead <= 0 and not is_undecided
    if is_undecided:
        recording.notices.append(
            "its call chains are valid both as run-time addresses and as file offsets; they are read as addresses,"
            " as current versions of perf print them. Give the perf.data file to be sure"
        )
    yield from buffered
    yield from entries
