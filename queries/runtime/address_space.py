"""Translating a process's run-time addresses to object addresses."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import count
from operator import attrgetter
from typing import NamedTuple, Self

from cidx.core.addresses import ADDRESS_MASK, to_signed, to_unsigned
from cidx.core.errors import BadRequest
from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import Location, Miss, PcRule
from cidx.queries.base.selection import ObjectSpec, Selector, require_single_object, select_objects
from cidx.queries.base.session import Session, SessionPool
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.runtime.load_bias import MIN_PAGE_SIZE, FileRange, LoadedImage, MappingEvidence, Segment
from cidx.queries.runtime.object_matching import match_object

_SEGMENTS = """
SELECT address, size, file_offset, file_size, flags & 1 FROM segments
WHERE object_id = ? AND type = 'LOAD' AND size > 0
"""
_REGIONS = "SELECT address, size, file_offset, size, executable FROM _regions WHERE object_id = ?"
_KIND = """
SELECT kind, EXISTS (SELECT 1 FROM segments WHERE object_id = ?1 AND type = 'INTERP') FROM objects WHERE id = ?1
"""
_START, _END = attrgetter("start"), attrgetter("end")
OUTSIDE_MAPPINGS = Failure(Reason.UNMAPPED, "outside every mapping")
_UNMATCHED = Failure(Reason.INSUFFICIENT_DATA, "the mapped file has not been matched to an object")


class Layout:
    """The memory layout of an object: its segments, or its sections if it has no segments."""

    def __init__(self, session: Session, object_id: int) -> None:
        self.object_id = object_id
        self.path = session.get_object_path(object_id)
        segments = session.fetch_rows(_SEGMENTS, [object_id])
        parts = [
            (to_unsigned(part[0]), *part[1:])
            for part in segments or session.fetch_rows(_REGIONS, [object_id])
        ]
        lowest = min((part[0] for part in parts), default=0)
        # The start of the lowest mapping.
        self.base: int = lowest - lowest % MIN_PAGE_SIZE if segments else lowest
        self.size: int = max((part[0] + part[1] for part in parts), default=0) - self.base
        file_backed = [part[:4] for part in parts if part[2] is not None]
        self.has_offsets = bool(file_backed)  # a debug-only file has no file offsets
        # Zero-filled memory has the offsets of what follows in the file, so it is tried last.
        self._spans = [(offset, offset + size, address) for address, _, offset, size in file_backed]
        self._spans += [
            (offset, offset + size, address) for address, size, offset, _ in reversed(file_backed)
        ]
        [(kind, self._has_interpreter)] = session.fetch_rows(_KIND, [object_id])
        self.is_relocatable: bool = kind == "relocatable"
        self.may_be_fixed: bool = kind == "executable" and self.base > 0  # a PIE is usually linked at 0
        self.image: LoadedImage | None = None
        if segments:
            loads = [Segment(address, size, offset, bool(flag)) for address, size, offset, _, flag in parts]
            self.image = LoadedImage(self.path, sorted(loads, key=attrgetter("address")), self.may_be_fixed)

    def get_load_bias(self, load_address: int) -> int:
        """Return the load bias, given that the lowest mapping of the executed file starts at `load_address`."""
        if self.image and self._has_interpreter and self.image.is_unrelocated(load_address):
            return 0
        return load_address - self.base

    def translate_file_offset(self, file_offset: int) -> ObjectAddress | Failure:
        for start, end, address in self._spans:
            if start <= file_offset < end:
                return ObjectAddress(self.object_id, to_signed(address + file_offset - start))
        if not self.has_offsets:
            return Failure(
                Reason.INSUFFICIENT_DATA,
                f"only the debug file of {self.path} is indexed, which has no file offsets",
            )
        return Failure(Reason.OUT_OF_RANGE, f"in no loaded part of {self.path}")


class MappedFile:
    """One load of a file. It is matched to an object on first use, since most files contain no queried address.

    `load_address` is the start of its lowest mapping, if known.
    """

    def __init__(self, path: str, load_address: int | None = None, build_id: str | None = None) -> None:
        self.path, self.load_address, self.build_id = path, load_address, build_id
        self._code_ranges: list[FileRange] = []
        self._evidence: dict[Layout, MappingEvidence] = {}
        self._resolved: dict[tuple[Mapping, Layout | Failure], Mapping] = {}

    def add_code_range(self, start: int, end: int, file_offset: int) -> None:
        """Record an executable mapping of the file."""
        self._code_ranges.append(FileRange(start, end, file_offset))
        self._evidence, self._resolved = {}, {}

    def resolve_mapping(self, mapping: "Mapping", source: Layout | Failure) -> "Mapping":
        """Return `mapping`, which is by file offset, in terms of `source`: the object that the file was matched to."""
        resolved = self._resolved.get((mapping, source))
        if resolved is None:
            resolved = mapping._replace(source=source, file=None)
            if isinstance(source, Layout) and source.image:
                evidence = self._evidence[source] = self._evidence.get(source) or MappingEvidence(
                    source.image, self._code_ranges, self.load_address, bool(self.build_id)
                )
                start = mapping.start
                bias = evidence.find_bias(FileRange(start, mapping.end, start - mapping.origin))
                if isinstance(bias, Failure):
                    resolved = resolved._replace(source=bias)
                elif bias is not None:
                    resolved = resolved._replace(origin=bias, by_offset=False)
            self._resolved[mapping, source] = resolved
        return resolved


class Mapping(NamedTuple):
    """Run-time addresses from `start` to `end`. Subtracting `origin` gives a file offset or an object address."""

    start: int
    end: int
    origin: int
    by_offset: bool
    source: Layout | Failure = _UNMATCHED  # the object, or why there is none
    file: MappedFile | None = None  # if set, `source` is matched from it on first use
    serial: int = 0  # shared by the fragments of one added mapping

    def translate(self, address: int) -> ObjectAddress | Failure:
        """Return the object address for the run-time `address`, or a `Failure`."""
        source, value = self.source, address - self.origin
        if isinstance(source, Failure):
            return source
        if self.by_offset:
            return source.translate_file_offset(value)
        if not source.base <= value < source.base + source.size:
            return Failure(Reason.OUT_OF_RANGE, f"in no loaded part of {source.path}")
        return ObjectAddress(source.object_id, to_signed(value))


def _get_file_origin(start: int, file_offset: int) -> int:
    if not 0 <= file_offset <= ADDRESS_MASK:
        raise BadRequest(f"file_offset {file_offset:#x} is not a 64-bit offset")
    return start - file_offset


class AddressSpace:
    """The mappings of one process or GPU. A later mapping replaces the ranges that it overlaps."""

    def __init__(self, index: SessionPool, selector: Selector) -> None:
        self._index, self._selector = index, selector
        self._mappings: list[Mapping] = []  # ascending and disjoint
        self._layouts: dict[int, Layout] = {}
        self._matches: dict[tuple[str, str | None], Layout | Failure] = {}
        self._selected: set[int] | None = None
        self._serials = count(1)
        self._given_loads: dict[int, int] = {}  # the argument of each `load` call, by serial number

    def copy(self) -> Self:
        """Return an independent copy of this address space, as after a fork."""
        other = type(self)(self._index, self._selector)
        vars(other).update(vars(self), _mappings=self._mappings.copy())
        return other

    def _get_layout(self, object: ObjectSpec) -> Layout:
        if isinstance(object, int) and object in self._layouts:
            return self._layouts[object]
        with self._index.acquire_session() as session:
            selector = self._selector if object is None else self._selector._replace(object=object)
            description = "the load address" if selector.object is None else f"{selector.object}"
            object_id = require_single_object(
                session, select_objects(session, selector, by_address=True), description
            )
            return self._layouts.setdefault(object_id, Layout(session, object_id))

    def match(self, path: str, build_id: str | None = None) -> Layout | Failure:
        """Return the layout of the indexed object that matches `path` and `build_id`, or a `Failure`."""
        if (path, build_id) not in self._matches:
            with self._index.acquire_session() as session:
                if self._selected is None:
                    self._selected = set(select_objects(session, self._selector))
                matched = match_object(session, self._selected, path, build_id)
                self._matches[path, build_id] = (
                    matched if isinstance(matched, Failure) else Layout(session, matched)
                )
        return self._matches[path, build_id]

    def _replace_range(self, start: int, end: int, replacements: list[Mapping]) -> None:
        if not 0 <= start <= end <= ADDRESS_MASK + 1:
            raise BadRequest(f"{start:#x}..{end:#x} is not a range of 64-bit addresses")
        if start == end:
            return
        first, stop = (
            bisect_right(self._mappings, start, key=_END),
            bisect_left(self._mappings, end, key=_START),
        )
        covered = self._mappings[first:stop]
        left = [mapping._replace(end=start) for mapping in covered[:1] if mapping.start < start]
        right = [mapping._replace(start=end) for mapping in covered[-1:] if mapping.end > end]
        self._mappings[first:stop] = left + replacements + right

    def add(self, mapping: Mapping) -> int:
        """Add `mapping` and return its serial number, which is unique among this space and its copies."""
        serial = next(self._serials)
        self._replace_range(mapping.start, mapping.end, [mapping._replace(serial=serial)])
        return serial

    def load(self, object: ObjectSpec | Layout, load_address: int) -> None:
        """Map a whole object. `load_address` is the start of its lowest mapping, as /proc/PID/maps shows it."""
        layout = object if isinstance(object, Layout) else self._get_layout(object)
        bias = layout.get_load_bias(load_address)
        serial = self.add(Mapping(load_address, bias + layout.base + layout.size, bias, False, layout))
        self._given_loads[serial] = load_address

    def map(self, start: int, end: int, file_offset: int, object: ObjectSpec) -> None:
        """Map the file of `object` from `file_offset` at the addresses `start` to `end`, as mmap does."""
        self.add(Mapping(start, end, _get_file_origin(start, file_offset), True, self._get_layout(object)))

    def map_file(
        self, start: int, end: int, file_offset: int, path: str, build_id: str | None = None
    ) -> None:
        """Map the process's file `path` from `file_offset` at the addresses `start` to `end`.

        If no indexed object matches the file, each of its addresses gives a `Miss` with the reason.
        """
        file = MappedFile(path, build_id=build_id)
        mapping = Mapping(start, end, _get_file_origin(start, file_offset), True)
        self.add(file.resolve_mapping(mapping, self.match(path, build_id)))

    def unload(self, start: int, end: int | None = None) -> None:
        """Unmap `start` to `end`. Without `end`, undo the `load` or `map` call whose range contains `start`."""
        if end is not None:
            self._replace_range(start, end, [])
        elif removed := self._find_mapping(start):
            self._mappings = [mapping for mapping in self._mappings if mapping.serial != removed.serial]
        else:
            raise BadRequest(f"nothing is loaded at {start:#x}")

    def _find_mapping(self, address: int) -> Mapping | None:
        index = bisect_right(self._mappings, address, key=_START)
        return self._mappings[index - 1] if index and address < self._mappings[index - 1].end else None

    def __contains__(self, address: int) -> bool:
        return self._find_mapping(address) is not None

    def mapping_at(self, address: int) -> Mapping | None:
        mapping = self._find_mapping(address)
        if mapping is None or mapping.file is None:
            return mapping
        return mapping.file.resolve_mapping(mapping, self.match(mapping.file.path, mapping.file.build_id))

    def resolve_address(self, address: int) -> ObjectAddress | Failure:
        """Return the object's id and its own signed address for the run-time `address`, or why there is none."""
        mapping = self.mapping_at(address)
        return OUTSIDE_MAPPINGS if mapping is None else mapping.translate(address)

    def translate(self, address: int) -> ObjectAddress | str:
        """Return the object id and signed object address for the run-time `address`, or an error message."""
        resolved = self.resolve_address(address)
        return resolved.message if isinstance(resolved, Failure) else resolved

    def where(self, address: int | str, *, pc: PcRule = "exact") -> list[Location | Miss]:
        """Look up the run-time `address`. The result has the same form as that of `Index.where`."""
        return self.where_many([address], pc=pc)[0]

    def where_many(
        self, addresses: Iterable[int | str], *, pc: PcRule = "exact"
    ) -> list[list[Location | Miss]]:
        """Return the result of `where` for each of `addresses`, in order, using much faster batch queries."""
        from cidx.queries.runtime.locations import lookup_runtime_addresses

        with self._index.acquire_session() as session:
            answers = lookup_runtime_addresses(
                session, self._selector, self.resolve_address, list(addresses), pc
            )
            for hit, *_ in answers if self._given_loads else ():
                if isinstance(hit, Location) and not hit.in_code and hit.runtime_address is not None:
                    self._warn_of_data_address(session, hit.runtime_address)
            return answers

    def _warn_of_data_address(self, session: Session, address: int) -> None:
        """Notify once for each load address, since a wrong one usually moves a code address into data."""
        mapping = self._find_mapping(address)
        if mapping and isinstance(layout := mapping.source, Layout) and mapping.serial in self._given_loads:
            load_address = self._given_loads[mapping.serial]
            notice = (
                f"an address is outside the code of {layout.path}, if that is loaded at {load_address:#x}"
            )
            code_segments = layout.image.code_segments if layout.image else []
            if (
                code_segments
                and 0
                < (code_offset := (code_segments[0].address - layout.base) & -MIN_PAGE_SIZE)
                <= load_address
            ):
                notice += (
                    "; if that is the start of its executable mapping, as in the kernel's segfault line,"
                    f" the load address is {load_address - code_offset:#x}"
                )
            session.notify_once(notice)
