"""The address ranges of an object's functions. Addresses are signed, as in the database."""

from typing import NamedTuple

from librt.vecs import vec
from mypy_extensions import i64


class FunctionRanges(NamedTuple):
    """Disjoint ascending ranges, with the function index of each (`owners`), and the function entries."""

    starts: vec[i64]
    ends: vec[i64]
    owners: vec[i64]
    entries: vec[i64]
