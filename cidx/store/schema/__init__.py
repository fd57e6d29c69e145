"""The schema, one module per topic. Importing this package declares all of it."""

from cidx.store.schema import (
    call_frames,
    catalog,
    code,
    graphs,
    image,
    kernels,
    linking,
    references,
    samples,
    source,
)
from cidx.store.schema.define import get_table, tables, views

__all__ = [
    "call_frames",
    "catalog",
    "code",
    "get_table",
    "graphs",
    "image",
    "kernels",
    "linking",
    "references",
    "samples",
    "source",
    "tables",
    "views",
]
