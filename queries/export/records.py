"""The result of an export. Importing this module needs no optional library."""

from typing import NamedTuple


class ExportedRelation(NamedTuple):
    relation: str
    path: str
    rows: int
