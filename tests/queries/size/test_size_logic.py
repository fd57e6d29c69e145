"""The range logic and the template names of `cidx size`."""

from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cidx.core.columns import make_int_column
from cidx.queries.size.attribution import LabelTable, SizeCounter
from cidx.queries.size.templates import derive_template_name


@st.composite
def draw_disjoint_ranges(draw):
    """Return ascending (start, end, value) ranges, some adjacent, with values from 1 to 3."""
    boundaries = sorted(draw(st.sets(st.integers(-20, 20), max_size=10)))
    ranges = [(start, end, draw(st.integers(0, 3))) for start, end in pairwise(boundaries)]
    return [item for item in ranges if item[2]]


def make_column(rows):
    return make_int_column([value for row in rows for value in row])


@given(draw_disjoint_ranges(), draw_disjoint_ranges(), draw_disjoint_ranges())
def test_each_byte_of_a_region_is_counted_once(regions, functions, lines):
    function_labels = {1: 1, 2: 1, 3: 2}
    expected_sizes, expected_functions = Counter(), defaultdict(set)
    for start, end, section in regions:
        for address in range(start, end):
            function, file = (
                next((value for first, limit, value in ranges if first <= address < limit), 0)
                for ranges in (functions, lines)
            )
            labels = (section, function_labels.get(function, 0), file, 0)
            expected_sizes[labels] += 1
            expected_functions[labels] |= {function} - {0}
    tables = (function_labels, {1: 1, 2: 2, 3: 3}, {})
    counter = SizeCounter(
        make_column(regions),
        make_column(functions),
        *(LabelTable(make_column(table.items())) for table in tables),
    )
    for start, end, file in lines:
        counter.add_lines(make_int_column([start, end - start, file, 0]))
    assert {group[:4]: group[4:] for group in counter.finish()} == {
        labels: (size, len(expected_functions[labels])) for labels, size in expected_sizes.items()
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("std::vector<int, std::allocator<int>>::push_back(int const&)", "std::vector<>::push_back"),
        ("std::pair<int, int> const* ns::find<(1>2)>(int) (.isra.0)", "ns::find<>"),
        ("decltype(a + b) add<int>(int)", "add<>"),
        ("void (anonymous namespace)::run<2>()", "(anonymous namespace)::run<>"),
        ("void f<int>(int)::'lambda'(int)::operator()(int) const", "f<>::'lambda'::operator()"),
        ("bool operator<<int>(A<int>, B)", "operator<<>"),
        ("std::ostream& std::operator<<<char>(std::ostream&, char)", "std::operator<<<>"),
        ("A<int>::operator<<(int)", "A<>::operator<<"),
        ("A<int>::operator->() const", "A<>::operator->"),
        ("A<int>::operator new(unsigned long)", "A<>::operator new"),
        ("void call<&A::operator>(A)>()", "call<>"),
        ("<alloc::vec::Vec<u8> as core::ops::Drop>::drop", "<alloc::vec::Vec<> as core::ops::Drop>::drop"),
        ("core::ptr::drop_in_place::<a::B<u8>>", "core::ptr::drop_in_place::<>"),
        ("main.Map[go.shape.int,go.shape.[]int].func1", "main.Map[...].func1"),
        ("A<int>::run()@plt", "A<>::run@plt"),
        ("takes(std::vector<int>)", None),
        ("operator<(A, A)", None),
        ("num::<impl Debug for u8>::fmt", None),
        ("-[View draw:]", None),
        ("unbalanced<int", None),
    ],
)
def test_template_name(name, expected):
    assert derive_template_name(name) == (expected or name)


@given(st.lists(st.sampled_from([*"<>(){} a-", "::", "operator", "impl ", "decltype"]), max_size=12))
def test_any_name_has_a_template_name(parts):
    assert isinstance(derive_template_name("".join(parts)), str)
