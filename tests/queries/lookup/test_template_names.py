"""A C++ name may be typed without its template arguments."""

import pytest

from cidx.queries.lookup.symbol_search import matches_name


@pytest.mark.parametrize(
    ("demangled", "typed", "expected"),
    [
        ("Box<int>::get()", "Box::get", True),
        ("Box<Pair<int, Box<char> > >::Lid<int>::get<long>()", "Box::Lid::get", True),
        ("Box<Box<int>>::operator>>(int)", "Box::operator>>", True),
        ("Box<int>::operator->()", "Box::operator->", True),
        ("Box<Lid<int> >::get()", "Lid::get", False),
        ("Box<Lid<int>::type>::get()", "Box::type::get", False),
    ],
)
def test_arguments_are_left_out_to_any_depth(demangled, typed, expected):
    assert matches_name(demangled, typed) == expected
