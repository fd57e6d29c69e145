"""What the package readers share: the member record, and streams that count against the decompression limit."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import (
    ChunkStream,
    CompressedBlob,
    detect_file_compression,
    get_decompression_limit,
)
from cidx.indexer.binary.limits import DECOMPRESSION_RATIO

Reader = Callable[[int], bytes]  # returns up to that many bytes, and fewer only at the end


class RegularFile(NamedTuple):
    """`read` is valid until the next member is requested. If it raises MemberError, only this member is lost."""

    name: str
    read: Reader


class Link(NamedTuple):
    """A symbolic link, or else a hard link to the earlier member that `target` names."""

    name: str
    target: str
    is_symbolic: bool


Member = RegularFile | Link


class MemberError(BadInput):
    """One member cannot be read, but those after it can."""


class InflationError(BadInput):
    """A package, with the packages in it, decompresses to more than the limit."""


class InflationBudget:
    """The number of bytes that one input file may still decompress to, at all levels of nesting together."""

    def __init__(self, input_size: int) -> None:
        self._remaining_size = get_decompression_limit(input_size)

    def charge_bytes(self, data: bytes) -> bytes:
        """Count `data` against the limit, and return it."""
        self._remaining_size -= len(data)
        if self._remaining_size < 0:
            raise InflationError(
                f"it decompresses to more than {DECOMPRESSION_RATIO} times its size, which is the limit"
            )
        return data

    def open_stream(self, chunks: Iterable[bytes]) -> ChunkStream:
        return ChunkStream(map(self.charge_bytes, chunks))

    def open_payload(self, blob: Blob, description: str) -> ChunkStream:
        """Return the contents of `blob`, which may be compressed."""
        return self.open_stream(
            CompressedBlob(blob, description, detect_file_compression(blob)).iter_chunks()
        )


MemberReader = Callable[[Blob, InflationBudget], Iterator[Member]]
