"""The index from source lines to code: for each band of lines, the cells in which its ranges start."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.enums import BAND_LINES, CELL_BYTES
from cidx.indexer.analysis.lines.postings import Pairs, Postings, group_pairs
from cidx.indexer.model.objects import Batch

_LINE_BITS: Final = 32


def add_line_cell(cells: Postings, file: i64, line: i64, address: i64) -> None:
    cells.add(file << _LINE_BITS | line & -BAND_LINES, address // CELL_BYTES)


def make_line_cell_batches(cells: Pairs) -> list[Batch]:
    keys, first_cells, cell_offsets = group_pairs(cells)
    files = vec[i64]([key >> _LINE_BITS for key in keys])
    lines = vec[i64]([key & ((1 << _LINE_BITS) - 1) for key in keys])
    return [
        Batch(
            "_line_cells", {"file_id": files, "first_line": lines, "cell": first_cells, "cells": cell_offsets}
        )
    ]
