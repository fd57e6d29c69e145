"""Inputs and assertions shared by the ELF and DWARF tests."""

from tests.support import (
    SOURCES,
    find_marker_line,
    get_symbol_address,
    read_elf_sections,
    summarize_frames,
    to_stored_address,
)

SHF_EXECINSTR = 4
SHF_COMPRESSED = 0x800
FREESTANDING = ("-nostdlib", "-static", "-Wl,-e,main")

# The expected frames at the label `probe` in tests/sources/inlined.c.
PROBE_FRAMES = [
    ("inner", "inlined.h", find_marker_line(SOURCES / "inlined.h", "PROBE")),
    ("middle", "inlined.c", find_marker_line(SOURCES / "inlined.c", "CALLS_INNER")),
    ("outer", "inlined.c", find_marker_line(SOURCES / "inlined.c", "CALLS_MIDDLE")),
]


def copy_probe_source(work):
    """Copy inlined.c and its header, and return its name relative to the workspace."""
    return work.copy("inlined.c", "inlined.h").name


def get_probe_frames(index, program):
    """Return the frames at `probe`, whose address is taken from the symbols of `program`."""
    return summarize_frames(index.lookup_address(get_symbol_address(program, "probe")).frames)


def get_assigned_address(index, symbol):
    """Return the address that cidx assigned to `symbol` of a relocatable object."""
    return index.query_value("SELECT address FROM symbols WHERE name = ?", symbol)


def dump_debug_section(work, path, part="info"):
    return work.run("readelf", f"--debug-dump={part},no-follow-links", "--wide", path)


def get_source_rows(index):
    """Return the lines, scopes and line alternatives in `index`, without row ids."""
    rows = {
        "instructions": index.sql(
            "SELECT address, function, inlined_function, file, line FROM instructions ORDER BY address"
        ),
        "scopes": index.sql(
            "SELECT r.start_address, r.end_address, s.name, s.inlined, s.call_file, s.call_line"
            " FROM scopes s JOIN scope_ranges r ON r.scope_id = s.id ORDER BY 1, 2, 3, 4, 5, 6"
        ),
        "alternatives": index.sql(
            "SELECT start_address, file, line, reason FROM line_alternatives ORDER BY 1, 2, 3, 4"
        ),
    }
    assert any(inlined and line for _, _, inlined, _, line in rows["instructions"])
    return rows


def list_problems(index):
    return index.sql("SELECT kind, message FROM problems")


def assert_rows_cover_code(index, path):
    """Assert that each byte of each executable section of `path` is in exactly one row, unchanged."""
    contents = path.read_bytes()
    expected = [
        (
            to_stored_address(section.address + byte_index),
            section.file_offset + byte_index,
            contents[section.file_offset + byte_index],
        )
        for section in read_elf_sections(path)
        if section.flags & SHF_EXECINSTR
        for byte_index in range(section.size)
    ]
    rows = index.sql("SELECT address, size, file_offset, bytes FROM instructions")
    assert expected
    assert all(size == len(code) > 0 for _, size, _, code in rows)
    actual = [
        (address + byte_index, offset + byte_index, byte)
        for address, _, offset, code in rows
        for byte_index, byte in enumerate(code)
    ]
    assert sorted(actual) == sorted(expected)
