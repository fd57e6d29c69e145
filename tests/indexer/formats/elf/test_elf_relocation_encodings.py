"""CREL and Android's packed relocations, and the tables of files with no section headers."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cidx.core.read_errors import DwarfFormatError
from cidx.indexer.formats.elf.relocations.tables import decode_crel, expand_aps2
from tests.indexer.formats.elf.expectations import list_problems
from tests.support import build_test_index, find_marker_line, summarize_frames

CALLER = """
    int other(int);
    extern int array[];
    int *pointers[] = {array + 9, array - 3, array + 70000};
    __attribute__((noinline)) static int nearby(volatile int n) { return n; }
    __attribute__((noinline)) int first(int n) { return n + 1; }
    int second(int n) { return other(n) * first(n) + nearby(n); } // SECOND
"""
LIBRARY = """
    int other(int);
    extern int array[];
    static int values[40];
    #define FOUR(n) values + n, values + n + 1, values + n + 2, values + n + 3
    int *table[] = {FOUR(0), FOUR(4), FOUR(8), FOUR(12), array, array + 5, array, array, 0, values + 30};
    int call(int n) { return other(n) * 2; }
"""
RELOCATIONS = "SELECT address, type, symbol, addend FROM relocations ORDER BY 1, 2, 3, 4"
INSTRUCTIONS = "SELECT address, target_address, function, file, line FROM instructions ORDER BY address"
CALLS = "SELECT address, callee_id, external FROM calls ORDER BY address"
IMPORTS = "SELECT name, version, library FROM imports ORDER BY name"


def strip_section_headers(work, path):
    return work.run_objcopy(path, "--strip-sections", out=f"bare-{path.name}", tool="llvm-objcopy-19")


def list_relocation_offsets(work, path):
    """Return the relocation offsets that llvm-readobj lists for `path`, including RELR tables."""
    listing = work.run("llvm-readobj-19", "-r", path)
    return sorted(int(offset, 16) for offset in re.findall(r"^ +0x(\w+) R_", listing, re.MULTILINE))


@pytest.mark.parametrize(
    "target",
    [
        "x86_64-linux-gnu",
        "i386-linux-gnu",
        "aarch64-linux-gnu",
        "armv7-linux-gnueabihf",
        "thumbv7m-none-eabi",
        "riscv32-linux-gnu",
        "s390x-linux-gnu",
    ],
)
def test_crel_object_equals_the_same_object_without_crel(work, target):
    source = work.write("two.c", CALLER)
    flags = ("-O1", "-g", "-ffunction-sections", "-fno-pic", "-c", source)
    plain = work.cross_compile(target, *flags, out="plain.o")
    compact = work.cross_compile(target, *flags, "-Wa,--crel,--allow-experimental-crel", out="crel.o")
    assert ".crel.debug_info" in work.run("llvm-readelf-19", "-S", compact)

    expected, actual = build_test_index(plain), build_test_index(compact)
    assert summarize_frames(actual.lookup_address("second").frames) == [
        ("second", "two.c", find_marker_line(source, "SECOND"))
    ]
    for query in (INSTRUCTIONS, CALLS, "SELECT address, type, symbol FROM relocations ORDER BY 1, 2, 3"):
        assert actual.sql(query) == expected.sql(query) != []
    addends = actual.query_column("SELECT addend FROM relocations WHERE symbol = 'array' ORDER BY address")
    assert addends == [36, -12, 280000]
    assert list_problems(actual) == []


@pytest.mark.parametrize("packing", ["android", "android+relr"])
@pytest.mark.parametrize("target", ["x86_64-linux-android30", "armv7-linux-androideabi30"])
def test_android_relocations_are_read_by_section_and_by_tag(work, target, packing):
    flags = ("-O1", "-fPIC", "-fno-plt", "-shared", work.write("lib.c", LIBRARY))
    plain = work.cross_compile(target, *flags, "-Wl,--pack-dyn-relocs=none", out="plain.so")
    option = f"-Wl,--pack-dyn-relocs={packing},--use-android-relr-tags"
    packed = work.cross_compile(target, *flags, option, out="packed.so")
    section_types = work.run("llvm-readelf-19", "-S", packed)
    assert re.search(r"ANDROID_RELA? ", section_types)
    assert ("ANDROID_RELR" in section_types) == ("relr" in packing)

    expected, by_section = build_test_index(plain), build_test_index(packed)
    by_tag = build_test_index(strip_section_headers(work, packed))
    assert [row[0] for row in by_section.sql(RELOCATIONS)] == list_relocation_offsets(work, packed)
    assert by_tag.sql(RELOCATIONS) == by_section.sql(RELOCATIONS)
    # Packing moves the data, so only the addends of named symbols are comparable.
    query = "SELECT type, symbol, iif(symbol IS NULL, NULL, addend) FROM relocations ORDER BY address"
    assert by_section.sql(query) == expected.sql(query)
    assert by_tag.sql(IMPORTS) == expected.sql(IMPORTS) != []
    assert by_section.query_column("SELECT external FROM calls") == expected.query_column(
        "SELECT external FROM calls"
    )
    assert list_problems(by_section) == list_problems(by_tag) == []


@pytest.mark.parametrize("flags", ["-no-pie", "-pie", "-shared"])
@pytest.mark.parametrize(
    "linking", ["-fuse-ld=bfd -Wl,--hash-style=gnu", "-fuse-ld=gold -Wl,--hash-style=sysv"]
)
def test_dynamic_symbols_are_found_without_section_headers(work, flags, linking):
    source = work.write("p.c", 'int puts(const char *); int main(void) { return puts("x"); }')
    full = work.run_gcc("-fPIC", flags, *linking.split(), source, out="full")
    listing = work.run("llvm-nm-19", "-D", "-P", full)
    symbols = [(line.split()[0].partition("@")[0], line.split()[1]) for line in listing.splitlines()]

    index = build_test_index(strip_section_headers(work, full))
    assert ("puts", "U") in symbols
    assert {row[0] for row in index.sql(IMPORTS)} == {name for name, kind in symbols if kind in "Uw"}
    assert set(index.query_column("SELECT name FROM symbols")) == {
        name for name, kind in symbols if kind not in "Uw"
    }
    assert index.query_value("SELECT library FROM imports WHERE name = 'puts'") == "libc.so.6"
    assert [row[0] for row in index.sql(RELOCATIONS)] == list_relocation_offsets(work, full)
    assert list_problems(index) == []


def encode_leb128(value, is_signed=True):
    encoded = bytearray()
    while True:
        byte, value = value & 0x7F, value >> 7
        if value == (-(byte >> 6) if is_signed else 0):
            return bytes([*encoded, byte])
        encoded.append(byte | 0x80)


CREL_ENTRIES = st.lists(
    st.tuples(
        st.integers(0, (1 << 28) - 1),  # offset, before the shift
        st.sampled_from([0, 1, 300]),  # symbol
        st.sampled_from([0, 1, 300]),  # type
        st.sampled_from([factor << 28 for factor in range(-2, 3)]),  # addend
    ),
    max_size=50,
)


@pytest.mark.parametrize("width", [4, 8])
@pytest.mark.parametrize("has_addends", [False, True])
@settings(max_examples=10)
@given(unshifted_entries=CREL_ENTRIES)
def test_crel_tables_round_trip(width, has_addends, unshifted_entries):
    flag_count, modulus = 2 + has_addends, 1 << 8 * width
    for shift in range(4):
        entries = [(offset << shift, *fields) for offset, *fields in unshifted_entries]
        data = encode_leb128(len(entries) << 3 | 4 * has_addends | shift, False)
        for previous, entry in zip([(0, 0, 0, 0), *entries], entries, strict=False):
            offset_delta, *deltas = [new - old for old, new in zip(previous, entry, strict=True)]
            flags = sum(bool(delta) << bit for bit, delta in enumerate(deltas[:flag_count]))
            data += encode_leb128(offset_delta % modulus >> shift << flag_count | flags, False)
            data += b"".join(encode_leb128(delta) for delta in deltas[:flag_count] if delta)

        columns = decode_crel(data, width, False)
        actual = zip(columns.places, columns.symbols, columns.types, columns.addends, strict=True)
        assert [row[: 1 + flag_count] for row in actual] == [row[: 1 + flag_count] for row in entries]


def test_aps2_groups_share_their_fields():
    grouped = [3, 15, 8, 1027, -5]  # count, flags, offset delta, info, addend delta
    ungrouped = [1, 8, -16, 7 << 32 | 257, 6]
    without_addend = [1, 1, 1025, 32]
    data = b"APS2" + b"".join(map(encode_leb128, [5, 0x1000, *grouped, *ungrouped, *without_addend]))

    expected = [(0x1008, 1027, -5), (0x1010, 1027, -5), (0x1018, 1027, -5)]
    expected += [(0x1008, 7 << 32 | 257, 1), (0x1028, 1025, 0)]
    assert list(expand_aps2(data, 8, True, 5)) == [word for entry in expected for word in entry]


def test_counts_beyond_the_size_of_the_input_are_rejected():
    count = 1 << 40
    with pytest.raises(DwarfFormatError, match=f"declares {count} relocations"):
        expand_aps2(b"APS2" + b"".join(map(encode_leb128, [count, 0, count, 3, 8, 8])), 8, False, 1000)
    with pytest.raises(DwarfFormatError, match=f"declares {count} relocations"):
        decode_crel(encode_leb128(count << 3, False), 8, False)
