"""The run-time addresses at which a recording may have samples of a few named functions.

A reader need not tell the other samples apart, which saves resolving and attributing each of their addresses.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from cidx.core.addresses import parse_hex, to_signed, to_unsigned
from cidx.core.failures import Failure
from cidx.queries.base.session import Session
from cidx.queries.lookup.functions import find_containing_function, get_function_ranges
from cidx.queries.lookup.operands import ObjectAddress, resolve_name, strip_punctuation
from cidx.queries.profiles.readers.events import KERNEL_PID, AddressPartition, MmapEvent
from cidx.queries.profiles.resolve.frames import ANONYMOUS_PATH, make_file_mapping
from cidx.queries.runtime.address_space import Layout
from cidx.queries.runtime.object_matching import Selection, find_candidates

_MAX_RANGES = 100
_MAX_RETURN_DISTANCE = 8  # from the end of a function to the return address of its last call

_Range = tuple[int, int]


class FunctionFocus:
    def __init__(self, session: Session, ids: list[int], names: Sequence[str]) -> None:
        self._session, self._ids, self._names = session, set(ids), list(map(strip_punctuation, names))
        self._get_candidate_ids = cache(self._find_candidate_ids)
        self._get_function_ranges = cache(self._find_function_ranges)
        self._get_layout = cache(lambda object_id: Layout(session, object_id))

    def _find_candidate_ids(self, path: str, build_id: str | None) -> list[int]:
        candidates = find_candidates(self._session, Selection(self._ids, not build_id), path, build_id)
        return [] if isinstance(candidates, Failure) else candidates.current + candidates.earlier

    def _find_function_ranges(self, object_id: int) -> list[_Range]:
        self._session.get_object_path(object_id)  # attaches the history file of an earlier build
        addresses = [to_signed(number) for name in self._names if (number := parse_hex(name)) is not None]
        for name in self._names:
            matches = resolve_name(self._session, [object_id], name)
            addresses += [] if isinstance(matches, Failure) else [match.address for match in matches]
        functions = {find_containing_function(self._session, object_id, address) for address in addresses}
        return [
            span
            for function in functions
            if function
            for span in get_function_ranges(self._session, function)
        ]

    def _translate_ranges(self, mmap_event: MmapEvent, object_id: int) -> list[_Range] | None:
        """Return the functions' run-time ranges, were `mmap_event` of `object_id`; None if they are uncertain."""
        ranges = self._get_function_ranges(object_id)
        if not ranges:
            return []
        layout = self._get_layout(object_id)
        if len(ranges) > _MAX_RANGES or layout.is_relocatable:
            return None
        mapping = make_file_mapping(mmap_event, layout)
        middle = (mapping.start + mapping.end) // 2
        location = mapping.translate(middle)
        if isinstance(location, Failure):
            return None
        bias = middle - to_unsigned(location.address)
        addresses = [address for start, end in ranges for address in (start, end - 1)]
        if any(
            mapping.translate(to_unsigned(address) + bias) != ObjectAddress(object_id, address)
            for address in addresses
        ):
            return None
        return [(to_unsigned(start) + bias, to_unsigned(end) + bias) for start, end in ranges]

    def _iter_focused_ranges(self, mmap_event: MmapEvent) -> Iterator[_Range]:
        whole_mapping = [(mmap_event.start, mmap_event.start + mmap_event.size)]
        if mmap_event.pid == KERNEL_PID or ANONYMOUS_PATH.match(mmap_event.path):
            yield from whole_mapping  # their addresses do not resolve through the mapped file
            return
        for object_id in self._get_candidate_ids(mmap_event.path, mmap_event.build_id):
            ranges = self._translate_ranges(mmap_event, object_id)
            yield from whole_mapping if ranges is None else ranges

    def partition_addresses(self, mmap_events: list[MmapEvent]) -> AddressPartition:
        """Cut the address space at both ends of each of `mmap_events` and of each focused range, in any process."""
        depth_changes: Counter[int] = Counter()
        for mmap_event in {event._replace(pid=min(event.pid, 0)) for event in mmap_events}:
            depth_changes.update({mmap_event.start: 0, mmap_event.start + mmap_event.size: 0})
            for start, end in self._iter_focused_ranges(mmap_event):
                depth_changes[start] += 1
                depth_changes[end + _MAX_RETURN_DISTANCE + 1] -= 1
        bounds = sorted(bound for bound in depth_changes if 0 <= bound < 1 << 63)
        depth = sum(change for bound, change in depth_changes.items() if bound < 0)
        is_focused = [True]  # the kernel's addresses, which are negative when signed
        for bound in bounds:
            depth += depth_changes[bound]
            is_focused.append(depth > 0)
        return AddressPartition(bounds, is_focused)
