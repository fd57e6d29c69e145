"""Writing a profile as pprof's profile.proto, with the functions, lines and inlined frames from the index."""

import gzip
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cidx.core.addresses import ADDRESS_MASK
from cidx.core.errors import BadRequest
from cidx.queries.base.records import Frame
from cidx.queries.base.session import Session
from cidx.queries.lookup.range_queries import find_covering_symbols, find_frames
from cidx.queries.profiles.metadata import PprofMapping, PprofMetadata, SampleLabel, ValueType
from cidx.queries.profiles.readers.events import TIMER_EVENTS
from cidx.queries.profiles.readers.pprof_messages import COMM_LABEL, PID_LABEL, ProfileMessage
from cidx.queries.profiles.records import EventProfile, Profile, Site
from cidx.queries.profiles.reports.groups import probe_sites
from cidx.queries.runtime.pc_adjustment import CALL

_OBJECT = "SELECT build_id, kind = 'executable' FROM objects WHERE id = ?"
_MAX_VALUE = (1 << 63) - 1
_COMPRESSION_LEVEL = 6

_Location = tuple[PprofMapping | None, int, tuple[Frame, ...]]  # with its address


def _find_named_frames(session: Session, object_id: int, addresses: list[int]) -> list[tuple[Frame, ...]]:
    """Return the frames of `addresses`. The outermost is named for its symbol, as in a report by function."""
    chains = []
    for frames, symbol in zip(
        find_frames(session, object_id, addresses),
        find_covering_symbols(session, object_id, addresses),
        strict=True,
    ):
        chains.append(
            (*frames[:-1], frames[-1]._replace(function=symbol.demangled))
            if frames and symbol
            else tuple(frames)
        )
    return chains


def _choose_value_types(event: EventProfile, has_other_events: bool) -> tuple[ValueType, ...]:
    if event.period == event.samples:
        return (ValueType(event.event or "samples", "count"),)
    name = event.event or "period"
    return (
        ValueType(f"{name}_samples" if has_other_events else "samples", "count"),
        ValueType(name, "nanoseconds" if name.startswith(TIMER_EVENTS) else "count"),
    )


def _get_caller_address(site: Site, address: int) -> int:
    """Return an address inside the call of `site`, as pprof expects. The call's own may be a return address too."""
    return max(address + 1, (site.raw_address or 0) - 1) if site.rule == CALL else address


class _PprofWriter:
    def __init__(self, session: Session, metadata: PprofMetadata) -> None:
        self._session, self._metadata = session, metadata
        self._message = ProfileMessage()
        self._string_indexes = {"": 0}
        self._function_ids: dict[tuple[str | None, str | None], int] = {}
        self._location_ids: dict[_Location, int] = {}
        self._object_mappings: dict[int, PprofMapping] = {}
        self._programs: set[PprofMapping] = set()
        # The values by column, for each sample's location ids and labels.
        self._samples: dict[tuple[tuple[int, ...], tuple[SampleLabel, ...]], dict[int, int]] = {}

    def _intern_string(self, text: str | None) -> int:
        return self._string_indexes.setdefault(text or "", len(self._string_indexes))

    def _encode_value_type(self, value_type: ValueType) -> dict[str, int]:
        return {"type": self._intern_string(value_type.name), "unit": self._intern_string(value_type.unit)}

    def _get_object_mapping(self, object_id: int) -> PprofMapping:
        """Return a mapping of all addresses from 0, which tells pprof that they are the object's own."""
        if object_id not in self._object_mappings:
            path = self._session.get_object_path(object_id)
            [(build_id, is_program)] = self._session.fetch_rows(_OBJECT, [object_id])
            mapping = self._object_mappings[object_id] = PprofMapping(
                path, build_id or "", 0, ADDRESS_MASK, 0
            )
            self._programs.update([mapping] if is_program else [])
        return self._object_mappings[object_id]

    def _make_location(self, site: Site, frames: tuple[Frame, ...] | None, is_caller: bool) -> _Location:
        if site.object_id is not None and site.address is not None:
            address = _get_caller_address(site, site.address) if is_caller else site.address
            return self._get_object_mapping(site.object_id), address, (frames or ())[site.skipped_frames :]
        recorded = self._metadata.locations.get((site.object, site.raw_address, site.symbol))
        if recorded:
            return recorded.mapping, site.raw_address or 0, recorded.frames
        # Without its mapping's range, a run-time address would be symbolized wrongly.
        mapping = PprofMapping(site.object, "", 0, ADDRESS_MASK, 0) if site.object else None
        return mapping, 0, (Frame(site.symbol, None, None, None),) if site.symbol else ()

    def _intern_locations(self, event: EventProfile) -> tuple[dict[int, int], dict[int, int]]:
        """Return the location id of each sampled site of `event`, and that of each caller."""
        chains = probe_sites(self._session, event.sites, _find_named_frames)

        def intern_sites(site_indexes: Iterable[int], is_caller: bool) -> dict[int, int]:
            return {
                index: self._location_ids.setdefault(
                    self._make_location(event.sites[index], chains[index], is_caller),
                    len(self._location_ids) + 1,
                )
                for index in sorted(set(site_indexes))
            }

        return (
            intern_sites((stack.sites[0] for stack in event.stacks), False),
            intern_sites((index for stack in event.stacks for index in stack.sites[1:]), True),
        )

    def add_event(self, event: EventProfile, value_types: tuple[ValueType, ...]) -> None:
        first_column = len(self._message.sample_type)
        for value_type in value_types:
            self._message.sample_type.add(**self._encode_value_type(value_type))
        leaf_ids, caller_ids = self._intern_locations(event)
        for task, (sites, samples, period) in event.iter_task_stacks():
            named_values = (
                (PID_LABEL, task.pid),
                (COMM_LABEL, task.comm),
                ("stall_reason", event.sites[sites[0]].stall_reason),
            )
            labels = (
                *task.labels,
                *(SampleLabel(key, value, "") for key, value in named_values if value is not None),
            )
            location_ids = (leaf_ids[sites[0]], *[caller_ids[index] for index in sites[1:]])
            values = self._samples.setdefault((location_ids, labels), defaultdict(int))
            for column, value in enumerate((samples, period)[-len(value_types) :], first_column):
                values[column] += value

    def _encode_label(self, label: SampleLabel) -> dict[str, int]:
        key = self._intern_string(label.key)
        if isinstance(label.value, str):
            return {"key": key, "str": self._intern_string(label.value)}
        # pprof drops a label whose fields are all 0, so the number 0 needs a unit.
        unit = label.unit or ("" if label.value else label.key)
        return {"key": key, "num": label.value, "num_unit": self._intern_string(unit)}

    def _iter_lines(self, frames: tuple[Frame, ...]) -> Iterator[dict[str, int]]:
        for name, file, line, column in frames:
            if (name, file) not in self._function_ids:
                function_id = self._function_ids[name, file] = len(self._function_ids) + 1
                self._message.function.add(
                    id=function_id, name=self._intern_string(name), filename=self._intern_string(file)
                )
            yield {"function_id": self._function_ids[name, file], "line": line or 0, "column": column or 0}

    def _write_locations(self) -> None:
        # pprof symbolizes a mapping again unless it is marked. That can help only a recorded one that has no lines.
        needs_symbols: dict[PprofMapping | None, bool] = defaultdict(bool)
        indexed_mappings = set(self._object_mappings.values())
        for mapping, address, frames in self._location_ids:
            needs_symbols[mapping] |= bool(address) and not frames and mapping not in indexed_mappings
        mapping_ids: dict[PprofMapping | None, int] = {None: 0}
        for mapping in sorted(filter(None, needs_symbols), key=lambda mapping: mapping not in self._programs):
            mapping_ids[mapping] = len(mapping_ids)
            self._message.mapping.add(
                id=mapping_ids[mapping],
                memory_start=mapping.start,
                memory_limit=mapping.limit,
                file_offset=mapping.file_offset,
                filename=self._intern_string(mapping.path),
                build_id=self._intern_string(mapping.build_id),
                **dict.fromkeys(
                    ("has_functions", "has_filenames", "has_line_numbers", "has_inline_frames"),
                    not needs_symbols[mapping],
                ),
            )
        for (mapping, address, frames), location_id in self._location_ids.items():
            self._message.location.add(
                id=location_id,
                mapping_id=mapping_ids[mapping],
                address=address,
                line=list(self._iter_lines(frames)),
            )

    def serialize(self, default_type: str) -> bytes:
        message, metadata = self._message, self._metadata
        self._write_locations()
        columns = range(len(message.sample_type))
        for (location_ids, labels), values in self._samples.items():
            message.sample.add(
                location_id=location_ids,
                value=[values[column] for column in columns],
                label=list(map(self._encode_label, labels)),
            )
        message.MergeFrom(
            ProfileMessage(
                default_sample_type=self._intern_string(default_type),
                period_type=self._encode_value_type(metadata.period_type),
                period=metadata.period,
                time_nanos=metadata.time_nanoseconds,
                duration_nanos=metadata.duration_nanoseconds,
                comment=list(map(self._intern_string, metadata.comments)),
                drop_frames=self._intern_string(metadata.drop_frames),
                keep_frames=self._intern_string(metadata.keep_frames),
            )
        )
        message.string_table.extend(text.encode("utf-8", "backslashreplace") for text in self._string_indexes)
        return gzip.compress(message.SerializeToString(), _COMPRESSION_LEVEL, mtime=0)


def encode_pprof(session: Session, profile: Profile) -> bytes:
    """Return `profile` as gzipped profile.proto. What was read from pprof keeps its types, labels and times."""
    if any(max(event.samples, event.period) > _MAX_VALUE for event in profile.events):
        raise BadRequest(f"{profile.name}: its totals do not fit in pprof's 64-bit values")
    metadata = profile.pprof_metadata or PprofMetadata({}, "", {})
    events = {event.event: event for event in profile.events}
    value_types = {
        name: metadata.value_types.get(name) or _choose_value_types(event, len(events) > 1)
        for name, event in events.items()
    }
    writer = _PprofWriter(session, metadata)
    for name in dict.fromkeys([*metadata.value_types, *events]):  # in the recorded order
        if name in events:
            writer.add_event(events[name], value_types[name])
    type_names = [value_type.name for value_type in value_types[profile.events[0].event]]
    return writer.serialize(metadata.default_type if metadata.default_type in type_names else type_names[-1])
