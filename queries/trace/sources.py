"""The functions and source lines of ranges."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from cidx.queries.base.records import Frame, Miss
from cidx.queries.base.session import SessionPool
from cidx.queries.lookup.range_queries import find_frames
from cidx.queries.trace.images import View
from cidx.queries.trace.records import TraceRange

_UNKNOWN_FRAMES = (Frame(None, None, None, None),)
_ObjectAddress = tuple[int, int]  # an object id, and an address as stored in the index


def _to_object_address(view: View, address: int) -> _ObjectAddress | None:
    image = view.find_image(address)
    return image and (image.object_id, image.to_stored_address(address))


def add_source_locations(
    records: Sequence[TraceRange | Miss], pool: SessionPool, get_view: Callable[[int | None], View]
) -> list[TraceRange | Miss]:
    endpoints: dict[TraceRange, tuple[_ObjectAddress, _ObjectAddress]] = {}
    for record in set(records):
        if isinstance(record, TraceRange) and record.last_size:
            view = get_view(record.trace_id)
            first = _to_object_address(view, record.start)
            last = _to_object_address(view, record.end - record.last_size)
            if first and last:
                endpoints[record] = first, last
    addresses_by_object = defaultdict(list)
    for object_id, address in sorted({endpoint for pair in endpoints.values() for endpoint in pair}):
        addresses_by_object[object_id].append(address)
    frames: dict[_ObjectAddress, tuple[Frame, ...]] = {}
    with pool.acquire_session() as session:
        paths = {object_id: session.get_object_path(object_id) for object_id in addresses_by_object}
        for object_id, addresses in addresses_by_object.items():
            for address, inline_chain in zip(
                addresses, find_frames(session, object_id, addresses), strict=True
            ):
                frames[object_id, address] = inline_chain or _UNKNOWN_FRAMES
    located_records: dict[TraceRange | Miss, TraceRange] = {
        record: record._replace(
            object=paths[first[0]],
            function=frames[first][-1].function,
            inlined_function=frames[first][0].function if len(frames[first]) > 1 else None,
            file=frames[first][0].file,
            line=frames[first][0].line,
            last_file=frames[last][0].file,
            last_line=frames[last][0].line,
        )
        for record, (first, last) in endpoints.items()
    }
    return [located_records.get(record, record) for record in records]
