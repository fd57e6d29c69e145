"""Reading a compressed section without decompressing all of it."""

import random
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import CHUNK_SIZE, Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.binary.lazy_blob import open_lazily, prefetch_blobs

DATA = random.Random(0).randbytes(20 * CHUNK_SIZE)
STREAM = zlib.compress(DATA, 0)
# Near the boundaries of chunks.
OFFSETS = st.builds(
    lambda count, delta: abs(count * CHUNK_SIZE + delta), st.integers(0, 20), st.integers(-50, 50)
)


def open_stream(stream):
    return open_lazily(CompressedBlob(Blob.from_bytes(stream), "the section", "zlib", len(DATA)))


@settings(max_examples=25)
@given(st.lists(st.tuples(OFFSETS, OFFSETS), max_size=4), st.booleans())
def test_reads_equal_slices(reads, is_prefetched):
    blob = open_stream(STREAM)
    prefetch_blobs([blob] if is_prefetched else [])
    for offset, size in reads:
        assert blob.read(offset, size) == DATA[offset : offset + size]
    assert blob.read_all() == DATA and blob.read(7, 9) == DATA[7:16]


@pytest.mark.parametrize("stream", [STREAM[: 4 << 20], STREAM[:-1] + b"?"], ids=["truncated", "checksum"])
def test_damage_fails_every_read_once_it_is_reached(stream):
    blob = open_stream(stream)
    assert blob.read(10, 10) == DATA[10:20]
    for offset in len(DATA) - 1, 10:
        with pytest.raises(BadInput, match="the section"):
            blob.read(offset, 10)
