"""Finding the regions that contain an address or a file offset. Addresses are signed."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from cidx.queries.base.session import Session, format_json_array

_REGIONS = """
SELECT r.object_id, r.address, r.size, r.file_offset, r.section, r.executable
FROM json_each(:ids) j CROSS JOIN _regions r ON r.object_id = j.value
WHERE {}
"""
_AROUND_ADDRESSES = _REGIONS.format("""r.address <= :last AND r.address + r.size > :first AND r.address >= coalesce(
  (SELECT max(address) FROM _regions WHERE object_id = j.value AND address <= :first), :first)""")
_AROUND_OFFSETS = _REGIONS.format("r.file_offset <= :last AND r.file_offset + r.size > :first")


class Region(NamedTuple):
    object_id: int
    address: int
    size: int
    file_offset: int | None
    section: str | None
    executable: int


def iter_containing_regions(
    session: Session, ids: list[int], sorted_values: list[int], are_offsets: bool = False
) -> Iterator[tuple[Region, list[int]]]:
    """Yield each region that contains any of `sorted_values`, with those values; by object, then by address."""
    if not sorted_values:
        return
    bounds = {"ids": format_json_array(ids), "first": sorted_values[0], "last": sorted_values[-1]}
    for row in session.fetch_rows(_AROUND_OFFSETS if are_offsets else _AROUND_ADDRESSES, bounds):
        region = Region(*row)
        start = region.file_offset or 0 if are_offsets else region.address
        if contained_values := sorted_values[
            bisect_left(sorted_values, start) : bisect_left(sorted_values, start + region.size)
        ]:
            yield region, contained_values
