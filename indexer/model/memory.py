"""An object's bytes, by address."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob

# Jump tables are found through many small reads, so files are read in pages.
_PAGE_SIZE = 1 << 16
Span = tuple[int, Blob | Callable[[], Blob]]


def _raise_error(error: Exception) -> Blob:
    raise error


class Memory:
    def __init__(self, spans: Iterable[Span]) -> None:
        """A span that is expensive to create can be a function, which is called on the first read."""
        self._spans = sorted(spans, key=itemgetter(0))
        self._starts = [start for start, _ in self._spans]
        self._pages: dict[tuple[int, int], bytes] = {}

    def _load_span(self, index: int) -> tuple[int, Blob]:
        start, blob = self._spans[index]
        if not isinstance(blob, Blob):
            blob = blob()
            self._spans[index] = start, blob
        return start, blob

    def iter_spans(self) -> Iterator[Span]:
        """Yield the spans for another process. A span that cannot be created raises only when it is read."""
        for index, start in enumerate(self._starts):
            try:
                yield self._load_span(index)
            except (BadInput, ValueError, IndexError) as error:
                yield start, partial(_raise_error, error)

    def read(self, address: int, size: int) -> bytes:
        """Read up to `size` bytes at `address`, stopping at the end of the span that contains it."""
        index = bisect_right(self._starts, address) - 1
        if index < 0:
            return b""
        start, blob = self._load_span(index)
        page, offset = divmod(address - start, _PAGE_SIZE)
        if offset + size > _PAGE_SIZE:
            return blob.read(address - start, size)
        if (index, page) not in self._pages:
            self._pages[index, page] = blob.read(page * _PAGE_SIZE, _PAGE_SIZE)
        return self._pages[index, page][offset : offset + size]

    def __reduce__(self) -> tuple[object, ...]:
        return Memory, (list(self.iter_spans()),)
