"""Loading objects into an address space, and matching a process's files to objects."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cidx
from cidx.queries.runtime.object_matching import match_object
from tests.support import build_test_index, get_symbol_address


def build_library(work, out, value=1, build_id="0x1122334455667788"):
    source = work.write("f.c", f"int f(void) {{ return {value}; }}")
    return work.run_gcc("-g", "-shared", f"-Wl,--build-id={build_id}", source, out=out)


def match_with_notices(db, path, build_id=None):
    notices = []
    with cidx.open(db, notify=notices.append) as index, index.pool.acquire_session() as session:
        ids = session.fetch_column("SELECT id FROM objects WHERE state = 'current'")
        matches = [match_object(session, ids, str(path), build_id) for _ in range(2)]
    return matches[0], notices


def test_one_object_at_two_addresses(work):
    path = build_library(work, "libf.so")
    f = get_symbol_address(path, "f")
    with cidx.open(build_test_index(path).db) as index:
        space = index.address_space()
        space.load("libf.so", 0x7F00_0000_0000)
        space.load(path, 0xFFFF_8000_0000_0000)
        [low], [high] = space.where_many([0x7F00_0000_0000 + f, hex(0xFFFF_8000_0000_0000 + f)])
        assert (low.symbol, low.address, low.runtime_address) == ("f", f, 0x7F00_0000_0000 + f)
        assert (high.symbol, high.address) == ("f", f)
        space.unload(0x7F00_0000_0000)
        assert space.where(0x7F00_0000_0000 + f)[0].miss == "outside every mapping"
        assert space.translate(0xFFFF_8000_0000_0000 + f) == (1, f)


@pytest.fixture(scope="module")
def library_db(module_work):
    return build_test_index(build_library(module_work, "libf.so")).db


# Whether to unload, then the start, size and file offset.
OPERATIONS = st.tuples(
    st.sampled_from([False, False, True]), st.integers(0, 59), st.integers(0, 19), st.integers(0, 199)
)


@given(st.lists(OPERATIONS, min_size=5, max_size=300))
def test_later_mappings_replace_what_they_overlap(library_db, operations):
    with cidx.open(library_db) as index:
        space, expected = index.address_space(), {}
        for is_unload, start, size, offset in operations:
            earlier_space, earlier_expected = space.copy(), dict(expected)
            if is_unload:
                space.unload(start, start + size)
                expected = {key: value for key, value in expected.items() if not start <= key < start + size}
            else:
                space.map(start, start + size, offset, 1)
                expected |= {start + step: (1, offset + step) for step in range(size)}
            for checked_space, translations in (space, expected), (earlier_space, earlier_expected):
                assert [checked_space.translate(address) for address in range(80)] == [
                    translations.get(address, "outside every mapping") for address in range(80)
                ]


def test_build_id_decides_and_another_build_is_never_used(work):
    db = build_test_index(build_library(work, "libf.so")).db
    assert match_with_notices(db, "/elsewhere/other.so", "1122334455667788") == (1, [])
    assert match_with_notices(db, "other.so", "1122334455667788".ljust(40, "0")) == (1, [])
    assert "another build" in match_with_notices(db, work / "libf.so", "11223344")[0].message


def test_build_id_finds_a_superseded_object(work):
    db = build_test_index(build_library(work, "libf.so"), label="old").db
    build_test_index(build_library(work, "libf.so", 2, "0xaabb"), db=db)
    assert match_with_notices(db, work / "libf.so", "1122334455667788")[0] == 1
    assert match_with_notices(db, work / "libf.so")[0] == 2


def test_match_by_path_or_name_is_reported_and_never_ambiguous(work):
    db = build_test_index(build_library(work, "a/libf.so")).db
    object_id, [notice] = match_with_notices(db, "/elsewhere/libf.so (deleted)")
    assert object_id == 1 and "assuming" in notice and "1122334455667788" in notice
    build_test_index(build_library(work, "b/libf.so", 2, "0xaabb"), db=db)
    assert match_with_notices(db, work / "b/libf.so")[0] == 2
    assert "id:1, id:2" in match_with_notices(db, "/elsewhere/libf.so")[0].message
    with cidx.open(db) as index, pytest.raises(cidx.AmbiguousObject):
        index.address_space().load("libf.so", 0x10000)


def test_unload_removes_only_the_ranges_of_one_call(work):
    with cidx.open(build_test_index(build_library(work, "libf.so")).db) as index:
        space = index.address_space()
        space.map(0x10000, 0x11000, 0, 1)
        space.map(0x11000, 0x14000, 0x1000, 1)  # with the same distance from offset to address
        space.unload(0x12000, 0x13000)
        space.unload(0x11000)
        assert [address in space for address in range(0x10000, 0x14000, 0x1000)] == [
            True,
            False,
            False,
            False,
        ]

        for load_address in 0x20000, 0x20000, 0x40000:
            space.load(1, load_address)
        fork = space.copy()
        fork.map_file(0x60000, 0x61000, 0, "unknown.so")
        fork.map_file(0x61000, 0x62000, 0x1000, "unknown.so")
        fork.unload(0x20000)
        fork.unload(0x60000)
        assert [address in fork for address in (0x20000, 0x40000, 0x60000, 0x61000)] == [
            False,
            True,
            False,
            True,
        ]


def test_nothing_wraps_past_64_bits(work):
    path = build_library(work, "libf.so")
    with cidx.open(build_test_index(path).db) as index:
        space = index.address_space(load_address=0x10000)
        assert space.translate(2**64 + 0x10000 + get_symbol_address(path, "f")) == "outside every mapping"
        for load_address in -0x1000, 2**64 - 0x1000, 2**64 + 0x10000:
            with pytest.raises(cidx.BadRequest, match="64-bit"):
                space.load(1, load_address)
        for arguments in (2**64 - 1, 2**64 + 1, 0), (0, 1, 2**64), (0, 1, -1):
            with pytest.raises(cidx.BadRequest, match="64-bit"):
                space.map(*arguments, 1)
            with pytest.raises(cidx.BadRequest, match="64-bit"):
                space.map_file(*arguments, str(path))
