"""The CodeView records that only MSVC emits, written by hand from their definitions in cvinfo.h."""

import struct

from hypothesis import given
from hypothesis import strategies as st

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.pdb.inlinee_names import InlineeNames
from cidx.indexer.formats.pdb.line_tables import ModuleLines
from cidx.indexer.formats.pdb.records import AddressMap
from cidx.indexer.formats.pdb.scopes import ModuleReader
from cidx.indexer.formats.pdb.symbols import PdbSymbols
from cidx.indexer.model.source_chunk import ChunkBuilder

TEXT = 0x1000
INLINEE, INLINEE_LINE = 0x1000, 100
SIGNATURE = struct.pack("<I", 4)
CHANGE_BASE, CHANGE_OFFSET, CHANGE_LENGTH, CHANGE_LINE, CHANGE_LENGTH_AND_OFFSET = 2, 3, 4, 6, 12


def pack_record(kind, body):
    return struct.pack("<HH", len(body) + 2, kind) + body


def pack_procedure(name, offset, size, *children):
    body = struct.pack("<12xI12xIHx", size, offset, 1) + name + b"\0"
    return pack_record(0x1110, body) + b"".join(children) + pack_record(0x0006, b"")


def pack_separated_code(offset, size, parent_offset):
    return pack_record(0x1132, struct.pack("<8xI4xIIHH", size, offset, parent_offset, 1, 1)) + pack_record(
        6, b""
    )


def pack_number(value):
    if value < 0x80:
        return bytes([value])
    return (value | 0x8000).to_bytes(2) if value < 0x4000 else (value | 0xC000_0000).to_bytes(4)


def pack_site(*annotations):
    body = struct.pack("<8xII", INLINEE, 1) + b"".join(map(pack_number, annotations))
    return pack_record(0x115D, body) + pack_record(0x114E, b"")


def pack_public(name, offset):
    return pack_record(0x110E, struct.pack("<IIH", 2, offset, 1) + name + b"\0")


def pack_subsection(kind, body):
    return struct.pack("<II", kind, len(body)) + body


def pack_table(offset, size, *rows):
    entries = b"".join(struct.pack("<II", *row) for row in rows)
    return pack_subsection(
        0xF2, struct.pack("<IHHIIII", offset, 1, 0, size, 0, len(rows), 12 + len(entries)) + entries
    )


def make_names(name):
    def pack_stream(record):
        return struct.pack("<4xII", 12, 0x1000) + record

    return InlineeNames(
        pack_stream(pack_record(0x1602, struct.pack("<II", 0x1000, 0) + name + b"\0")),
        pack_stream(pack_record(0x1505, struct.pack("<16xHI", 0x8004, 1 << 20) + b"ns::List<ns::Item>\0")),
    )


def read_ranges(records, *tables):
    """Return (offset, size, lines from the innermost frame outward) for each line range of the module."""
    addresses, output = AddressMap([TEXT], [1 << 30]), ChunkBuilder()
    subsections = pack_subsection(0xF4, bytes(8)) + pack_subsection(
        0xF6, struct.pack("<4I", 0, INLINEE, 0, INLINEE_LINE)
    )
    lines = ModuleLines(subsections + b"".join(tables), addresses, b"a.cpp\0", output)
    ModuleReader(SIGNATURE + records, lines, PdbSymbols(addresses, False), make_names(b"f"), output).read(
        addresses
    )
    chunk, ranges = output.build_chunk(), []
    for row, scope in enumerate(chunk.lines.scopes):
        chain = [chunk.lines.lines[row]]
        while chunk.scopes.parents[scope] != NO_VALUE:
            chain.append(chunk.scopes.call_lines[scope])
            scope = chunk.scopes.parents[scope]
        chain = [None if line == NO_VALUE else line for line in chain]
        ranges.append((chunk.lines.addresses[row] - TEXT, chunk.lines.sizes[row], chain))
    return ranges


def test_combined_length_does_not_advance_the_address():
    site = pack_site(CHANGE_LENGTH_AND_OFFSET, 4, 2, CHANGE_LINE, 2, CHANGE_LENGTH_AND_OFFSET, 3, 6)
    assert read_ranges(pack_procedure(b"p", 0, 11, site), pack_table(0, 11, (0, 7))) == [
        (0, 2, [7]),
        (2, 4, [100, 7]),
        (6, 2, [7]),
        (8, 3, [101, 7]),
    ]


def test_site_continues_in_separated_code_with_its_own_call_line():
    site = pack_site(
        CHANGE_LENGTH_AND_OFFSET, 4, 4, CHANGE_BASE, 1, CHANGE_LINE, 3, CHANGE_LENGTH_AND_OFFSET, 2, 1
    )
    records = pack_procedure(b"p", 0, 8, site) + pack_separated_code(0x500, 3, 0)
    assert read_ranges(records, pack_table(0, 8, (0, 7)), pack_table(0x500, 3, (0, 9))) == [
        (0, 4, [7]),
        (4, 4, [100, 7]),
        (0x500, 1, [9]),
        (0x501, 2, [99, 9]),
    ]


def test_generated_function_has_only_the_lines_of_its_sites():
    records = pack_procedure(b"p", 0, 8, pack_site(CHANGE_LENGTH_AND_OFFSET, 4, 4))
    assert read_ranges(records) == [(0, 4, [None]), (4, 4, [100, None])]


def test_stepping_markers_are_no_lines():
    table = pack_table(0, 6, (0, 0xFEEFEE), (2, 5), (2, 6), (4, 0xF00F00))
    assert read_ranges(pack_procedure(b"p", 0, 6), table) == [(0, 2, [None]), (2, 2, [6]), (4, 2, [None])]


@given(st.lists(st.tuples(st.integers(1, 1 << 20), st.integers(1, 1 << 20)), min_size=1, max_size=8))
def test_site_has_the_ranges_that_its_annotations_encode(gaps_and_sizes):
    annotations, expected, end = [], [], 0
    for gap, size in gaps_and_sizes:
        annotations += [CHANGE_OFFSET, gap, CHANGE_LENGTH, size]
        expected += [(end, gap, [7]), (end + gap, size, [100, 7])]
        end += gap + size
    records = pack_procedure(b"p", 0, end, pack_site(*annotations))
    assert read_ranges(records, pack_table(0, end, (0, 7))) == expected


def test_inlined_constructors_and_destructors_have_their_source_names():
    assert make_names(b"{ctor}").get_name(INLINEE) == "ns::List<ns::Item>::List"
    assert make_names(b"{dtor}").get_name(INLINEE) == "ns::List<ns::Item>::~List"
    assert make_names(b"size").get_name(INLINEE + 1) == ""


def test_folded_procedure_takes_only_its_own_public_name():
    symbols = PdbSymbols(AddressMap([TEXT], [0x100]), False)
    symbols.add_globals(pack_public(b"?size@A@@QEAAHXZ", 0) + pack_public(b"?size@B@@QEAAHXZ", 0))
    assert symbols.find_linkage_name("B::size", TEXT) == "?size@B@@QEAAHXZ"
    assert symbols.find_linkage_name("C::size", TEXT) == "C::size"


def test_incremental_link_thunk_is_a_stub_of_its_target():
    symbols = PdbSymbols(AddressMap([TEXT], [0x100]), False)
    trampoline = pack_record(0x112C, struct.pack("<HHIIHH", 0, 5, 5, 0x40, 1, 1))
    symbols.add_module(SIGNATURE + trampoline + pack_procedure(b"parse", 0x40, 8))
    assert [symbol[:4] for symbol in symbols.list_symbols()] == [
        ("parse", TEXT + 0x40, 8, "function"),
        ("parse@plt", TEXT + 5, 5, "plt"),
    ]
