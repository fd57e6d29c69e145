"""Property tests of the column and range helpers, against naive implementations."""

import random
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cidx.core.columns import argsort_column, count_at_most, make_int_column
from cidx.core.cursor import Cursor
from cidx.core.demangle import demangle, extract_base_name
from cidx.core.interval_map import IntervalMap
from cidx.core.packed_rows import parse_number_rows
from cidx.indexer.analysis.lines.postings import Postings, group_pairs
from cidx.indexer.formats.jit.loads import iter_replacements


@st.composite
def draw_sort_keys(draw):
    """Draw signed keys of one bit width. 48 and 49 keys are on either side of the sort's small-input limit."""
    limit = 1 << draw(st.sampled_from([2, 9, 33, 63]))
    count = draw(st.sampled_from([0, 5, 48, 49, 400]))
    data = draw(st.binary(min_size=8 * count, max_size=8 * count))
    return [value % (2 * limit) - limit for value in memoryview(data).cast("Q")]


@given(draw_sort_keys())
def test_sort_is_stable_and_signed(keys):
    assert list(argsort_column(make_int_column(keys))) == sorted(range(len(keys)), key=keys.__getitem__)
    assert count_at_most(make_int_column(sorted(keys)), 1) == bisect_right(sorted(keys), 1)


@given(st.lists(st.tuples(st.integers(-40, 39), st.integers(-40, 39), st.integers(0, 5)), max_size=59))
def test_interval_map_has_the_last_value_assigned_to_each_address(assignments):
    intervals, expected = IntervalMap(), {}
    for start, end, value in assignments:
        intervals.assign_range(start, end, value)
        expected |= dict.fromkeys(range(start, end), value)
    actual = [
        (address, value)
        for start, end, value in zip(*intervals.get_ranges(), strict=True)
        for address in range(start, end)
    ]
    assert actual == sorted(expected.items())


@pytest.mark.parametrize("seed", range(10))
def test_postings_have_each_keys_distinct_values_in_order(seed):
    generator, postings, expected = random.Random(seed), Postings(), {}
    for _ in range(5000):
        key, value = (
            generator.randrange(40) << 32 | generator.randrange(20),
            generator.randrange(-10, 10) << 20,
        )
        postings.add(key, value)
        expected.setdefault(key, set()).add(value)
    actual = [
        (key, [first + delta for delta in parse_number_rows(blob)[0]])
        for key, first, blob in zip(*group_pairs(postings.get_pairs()), strict=True)
    ]
    assert actual == sorted((key, sorted(values)) for key, values in expected.items())


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 19)), min_size=30, max_size=30))
def test_each_load_is_replaced_by_the_first_later_one_that_overlaps_it(spans):
    overlaps = [
        (old, new)
        for old, (start, size) in enumerate(spans)
        for new, (other, other_size) in enumerate(spans)
        if new > old and other < start + size and start < other + other_size
    ]
    assert dict(iter_replacements(spans)) == dict(reversed(overlaps))


@given(st.integers(1, 63), st.data())
def test_leb128_round_trip(bits, data):
    value = data.draw(st.integers(-(1 << bits), (1 << bits) - 1))
    groups = [value >> shift & 0x7F for shift in range(0, bits + 1, 7)]
    encoded = bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
    assert Cursor(encoded, 0, False).read_sleb() == value
    assert value < 0 or Cursor(encoded, 0, False).read_uleb() == value


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("std::vector<int, std::allocator<int>>::push_back(int const&)", "push_back"),
        ("void ns::f<std::pair<int, int>>(int) const &", "f"),
        ("(anonymous namespace)::helper(int) (.cold)", "helper"),
        ("Shape::operator<(Shape const&) const", "operator<"),
        ("bool std::operator<<char, std::allocator<char>>(text const&, text const&)", "operator<"),
        ("stream& std::operator<<<std::char_traits<char>>(stream&, char)", "operator<<"),
        ("bool geo::operator==<int>(box<int> const&, box<int> const&)", "operator=="),
        ("bool geo::operator<=<int>(box<int> const&, box<int> const&)", "operator<="),
        ("auto geo::operator<=><int>(box<int> const&, box<int> const&)", "operator<=>"),
        ("box<int> geo::operator+<int>(box<int>, box<int>)", "operator+"),
        ("geo::box::operator<<=(int)", "operator<<="),
        ("Shape::~Shape()", "~Shape"),
        ("main::'lambda'(int)::operator()(int) const", "operator()"),
        ("name[abi:cxx11]()", "name"),
        ("<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", "drop"),
        ("parse.part.0", "parse"),
        ("memcpy@plt", "memcpy"),
    ],
)
def test_base_name_is_the_unqualified_identifier(name, expected):
    assert extract_base_name(name) == expected


@pytest.mark.parametrize(
    "name", ["_Zinvalid", "_R", "_Z" + "P" * 100_000 + "i", "plain"], ids=lambda name: name[:9]
)
def test_name_that_does_not_demangle_is_kept(name):
    assert demangle(name) == name
