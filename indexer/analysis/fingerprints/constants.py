"""Reading and hashing the constants, strings and tables that code refers to."""

from collections.abc import Callable
from typing import Final, final

from isal import isal_zlib
from librt.strings import read_i32_le
from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import count_at_most, count_below
from cidx.core.constant_data import CONSTANT_PAGE_SIZE, get_string_size, is_constant_section
from cidx.indexer.analysis.fingerprints.hashing import SEED, combine, hash_bytes, read_word
from cidx.indexer.model.objects import Batch, Region
from cidx.indexer.model.references import DataRelocations

MAX_CONSTANT_SIZE: Final = 16_384  # of a larger table, only the start is covered
_MIN_IMAGE_BASE: Final = 0x1_0000  # if an object starts lower, relocations supply its pointers
MIN_UNAMBIGUOUS_STRING_SIZE: Final = 4
_MIN_OFFSET_COUNT: Final = 3
_POINTER_TOKEN: Final = 1


@final
class Constants:
    """An object's read-only data. The pages that are read are kept, so that the index can store them."""

    def __init__(
        self,
        regions: list[Region],
        read: Callable[[int, int], bytes],
        relocations: DataRelocations,
        pointer_size: i64,
    ) -> None:
        constant_regions = [region for region in regions if is_constant_section(region.section)]
        self._starts = vec[i64]([region.address for region in constant_regions])
        self._ends = vec[i64]([region.address + region.size for region in constant_regions])
        self._read = read
        self._pointer_places, self._pointer_values = relocations.places, relocations.values
        self.pointer_size = pointer_size
        self._image_start: i64 = regions[0].address
        self._image_end: i64 = regions[-1].address + regions[-1].size
        if 0 <= self._image_start < _MIN_IMAGE_BASE:
            self._image_end = self._image_start
        self._pages: dict[int, bytes] = {}
        self._page = b""
        self._page_start: i64 = 0
        self.is_incomplete = False  # set if bytes could not be read

    def get_size_left(self, address: i64) -> i64:
        """Return the distance from `address` to the end of its section; 0 if that has no constants."""
        index = count_at_most(self._starts, address) - 1
        return max(self._ends[index] - address, i64(0)) if index >= 0 else i64(0)

    def may_be_pointer(self, address: i64) -> bool:
        """Return whether the word at `address` is relocated, or the object has pointers that are not."""
        index = count_at_most(self._pointer_places, address) - 1
        return self._image_start != self._image_end or (index >= 0 and self._pointer_places[index] == address)

    def _select_page(self, address: i64) -> bool:
        """Make the page that contains `address` the current one. Return False if there is none."""
        if 0 <= address - self._page_start < len(self._page):
            return True
        if self.get_size_left(address) == 0:
            return False
        start = (
            address - (address - self._starts[count_at_most(self._starts, address) - 1]) % CONSTANT_PAGE_SIZE
        )
        if start not in self._pages:
            self._pages[start] = self._read(start, min(self.get_size_left(start), i64(CONSTANT_PAGE_SIZE)))
        self._page, self._page_start = self._pages[start], start
        self.is_incomplete = self.is_incomplete or address - start >= len(self._page)
        return address - start < len(self._page)

    def read(self, address: i64, size: i64) -> bytes:
        """Return up to `size` bytes at `address`, stopping at the end of its section."""
        size = min(size, self.get_size_left(address), i64(MAX_CONSTANT_SIZE))
        data = b""
        while len(data) < size and self._select_page(address + len(data)):
            offset = address + len(data) - self._page_start
            data += self._page[offset : offset + size - len(data)]
        return data

    def read_string(self, address: i64) -> bytes | None:
        """Return the NUL-terminated text at `address`, or None if something else is there."""
        data = self.read(address, 128)
        size = get_string_size(data)
        if size == len(data):
            data = self.read(address, MAX_CONSTANT_SIZE)
            size = get_string_size(data)
        return data[:size] if size >= 0 and len(data) > 0 else None

    def hash_range(self, address: i64, size: i64) -> i64:
        """Hash `size` bytes at `address`. A pointer counts as its string, if it points to one."""
        return self._hash_words(self.read(address, size), address)

    def _hash_words(self, data: bytes, address: i64) -> i64:
        digest = combine(SEED, len(data))
        index = count_below(self._pointer_places, address)
        for offset in range(i64(0), len(data), self.pointer_size):
            word = read_word(data, offset, self.pointer_size)
            while index < len(self._pointer_places) and self._pointer_places[index] < address + offset:
                index += 1
            is_relocated = (
                index < len(self._pointer_places) and self._pointer_places[index] == address + offset
            )
            if is_relocated or (
                self._image_start <= word < self._image_end and offset + self.pointer_size <= len(data)
            ):
                text = self.read_string(self._pointer_values[index] if is_relocated else word)
                word = hash_bytes(text) if text else _POINTER_TOKEN
            digest = combine(digest, word)
        return digest

    def hash_unnamed(self, address: i64, max_size: i64, has_go_strings: bool) -> i64:
        """Hash the string or table at `address`, which has no symbol. Something else starts `max_size` bytes on."""
        if has_go_strings:  # they have no terminator, and its other constants are descriptors full of offsets
            data = self.read(address, max_size)
            return hash_bytes(data) if get_string_size(data) == len(data) else SEED
        text = self.read_string(address)
        if text is not None and len(text) >= MIN_UNAMBIGUOUS_STRING_SIZE:
            return hash_bytes(text)
        data = self.read(address, max_size)
        if text is not None and _is_string_pool(data, address):
            return hash_bytes(text)
        digest = self._hash_string_offsets(data, address)
        if digest != SEED:
            return digest
        size: i64 = len(data.rstrip(b"\0"))  # without the padding before the next constant
        return self._hash_words(data[:size] + b"\0" * (-size % self.pointer_size), address)

    def _hash_string_offsets(self, data: bytes, address: i64) -> i64:
        """Hash clang's table of the distances from `address` to strings. Return SEED if `data` is none."""
        digest: i64 = SEED
        count: i64 = 0
        start_count: i64 = 0
        for offset in range(i64(0), i64(len(data)) - 3, 4):
            target = address + i64(read_i32_le(data, offset))
            text = None if address <= target <= address + offset else self.read_string(target)
            if not text:
                break
            digest = combine(digest, hash_bytes(text))
            count += 1
            start_count += 1 if self.read(target - 1, 1) == b"\0" else 0
        return digest if count >= _MIN_OFFSET_COUNT and 2 * start_count > count else SEED

    def make_batch(self) -> Batch:
        addresses = vec[i64]()
        blobs: list[bytes] = []
        for address in sorted(self._pages):
            if self._pages[address]:
                addresses = append(addresses, address)
                blobs.append(isal_zlib.compress(self._pages[address]))
        return Batch("_constants", {"address": addresses, "bytes": blobs})


def _is_string_pool(data: bytes, address: i64) -> bool:
    """Return whether `data`, which starts with a short string, is not a table of small integers."""
    if address & 3 == 0 and len(data) >= 8 and data[4] != 0 and read_word(data, 0, 8) & ~0xFF_0000_00FF == 0:
        return False
    text = data.replace(b"\0", b"")
    return get_string_size(text) == len(text)
