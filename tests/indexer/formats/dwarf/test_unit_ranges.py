"""Finding the unit of an address from .debug_aranges."""

import struct
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from cidx.core.columns import make_int_column
from cidx.core.cursor import CURSOR_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.dwarf.unit_ranges import NO_UNIT, PARTIAL_OVERLAP, UnitRanges
from cidx.indexer.formats.dwarf.units import DwarfFile

CODE = range(8, 60)
RANGES_BY_UNIT = st.dictionaries(
    st.integers(0, 9), st.tuples(st.integers(0, 64), st.integers(0, 12)), max_size=5
)


def pack_set(unit_offset, start, size, order, is_wide):
    """Pack one table of DWARF 5, 6.1.2, whose pairs are aligned to their own size."""
    body = struct.pack(
        f"{order}HIBB4x4{'Q' if is_wide else 'I'}", 2, unit_offset, 8 if is_wide else 4, 0, start, size, 0, 0
    )
    return struct.pack(f"{order}I", len(body)) + body


def read_ranges(aranges, big_endian=False):
    ranges = UnitRanges(make_int_column([CODE.start]), make_int_column([CODE.stop]))
    sections = {"aranges": Blob.from_bytes(aranges), "info": Blob.from_bytes(bytes(10))}
    ranges.read_aranges(DwarfFile(sections, big_endian, None))
    return ranges


@given(RANGES_BY_UNIT, st.sampled_from("<>"), st.booleans())
def test_first_unit_is_found_unless_an_earlier_one_overlaps_it(ranges_by_unit, order, is_wide):
    aranges = b"".join(pack_set(unit, *extent, order, is_wide) for unit, extent in ranges_by_unit.items())
    ranges = read_ranges(aranges, order == ">")
    live = {
        unit: set(range(start, start + size))
        for unit, (start, size) in ranges_by_unit.items()
        if start in CODE
    }
    for address in range(80):
        expected = min((unit for unit in live if address in live[unit]), default=NO_UNIT)
        if any(live[unit] & live[expected] for unit in live if unit < expected):
            expected = PARTIAL_OVERLAP
        assert ranges.find_unit(address) == expected


@given(st.integers(0, 95), st.binary(min_size=1, max_size=4))
def test_damaged_table_gives_a_unit_in_the_section_or_a_format_error(offset, noise):
    aranges = pack_set(1, 10, 5, "<", True) + pack_set(7, 20, 5, "<", True)
    with suppress(*CURSOR_ERRORS):
        ranges = read_ranges(aranges[:offset] + noise + aranges[offset + len(noise) :])
        assert all(ranges.find_unit(address) < 10 for address in CODE)
