"""The code that a follower can read. Addresses are unsigned runtime addresses."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK, to_signed, to_unsigned
from cidx.core.errors import AmbiguousObject, BadRequest, UnknownObject
from cidx.queries.base.lines_only import notify_lines_only
from cidx.queries.base.selection import require_single_object
from cidx.queries.base.session import Session, SessionPool, format_json_array

_CHUNK_SIZE = 1 << 13
_CHUNK_CACHE_SIZE = 1 << 13
_MAX_LISTED_IMAGES = 4

_IMAGES = """
SELECT r.address, r.size, o.id, o.path, o.kind, o.isa, o.big_endian, o.cpu, o.memory_space, o.trace_id
FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value CROSS JOIN _regions r ON r.object_id = o.id
WHERE o.has_code AND o.isa IS NOT NULL AND r.executable AND r.file_offset IS NOT NULL
"""
_CODE = """
SELECT substr(bytes, max(:start - address, 0) + 1, min(size, :end - address) - max(:start - address, 0))
FROM _pages WHERE object_id = :id AND address < :end
  AND address >= (SELECT max(address) FROM _pages WHERE object_id = :id AND address <= :start)
ORDER BY address
"""
_MODE = """
SELECT isa FROM _modes WHERE object_id = ? AND address <= ? AND isa IS NOT NULL ORDER BY address DESC LIMIT 1
"""
_INSTRUCTION = """
SELECT f.conditional, i.target FROM _instructions i CROSS JOIN instruction_forms f ON f.id = i.form_id
WHERE i.object_id = ? AND i.address = ? AND f.isa = ?
"""


class Image(NamedTuple):
    """One contiguous range of an object's code."""

    start: int
    end: int
    bias: int  # runtime address minus the address in the index
    object_id: int
    path: str
    kind: str
    isa: str
    big_endian: int | None
    cpu: str | None
    memory_space: int | None
    trace_id: int | None

    def to_stored_address(self, address: int) -> int:
        return to_signed(to_unsigned(address - self.bias))

    def is_visible_to(self, memory_space: int | None, trace_id: int | None) -> bool:
        in_space = memory_space is None or self.memory_space is None or memory_space & self.memory_space != 0
        return in_space and (trace_id is None or self.trace_id in (None, trace_id))


class IndexedInstruction(NamedTuple):
    """Attributes of an instruction that the build derived from context, not only from its bytes."""

    conditional: bool
    target: int | None


def compute_load_bias(session: Session, object_ids: list[int], load_address: int | None) -> int:
    if load_address is None:
        return 0
    from cidx.queries.runtime.address_space import Layout

    return Layout(session, require_single_object(session, object_ids, "the load address")).get_load_bias(
        load_address
    )


class Images:
    """The images of the selected objects.

    Each read is a separate transaction, so that a long-lived follower never blocks a build.
    """

    def __init__(self, pool: SessionPool, session: Session, object_ids: list[int], bias: int) -> None:
        self.pool, self.object_ids, self.bias = pool, object_ids, bias
        notify_lines_only(session, object_ids, "instructions")
        self.all_images: list[Image] = []
        for address, size, *attributes in session.fetch_rows(_IMAGES, [format_json_array(object_ids)]):
            start = to_unsigned(address) + bias
            self.all_images.append(Image(start, start + size, bias, *attributes))
            if start < 0 or start + size > ADDRESS_MASK + 1:
                raise BadRequest(
                    f"{self.all_images[-1].path}: at this load address its code is outside memory"
                )
        self.all_images.sort(key=lambda image: image.start)
        self._get_chunk = lru_cache(_CHUNK_CACHE_SIZE)(self._read_chunk)

    def read_code(self, image: Image, address: int) -> bytes:
        """Return at least one byte of `image`, starting at `address`."""
        offset = (address - image.start) % _CHUNK_SIZE
        return self._get_chunk(image, address - offset)[offset:]

    def _read_chunk(self, image: Image, address: int) -> bytes:
        start, size = image.to_stored_address(address), min(_CHUNK_SIZE, image.end - address)
        with self.pool.acquire_session() as session:
            code = b"".join(
                session.fetch_column(_CODE, {"id": image.object_id, "start": start, "end": start + size})
            )
        if len(code) != size:
            raise UnknownObject(f"{image.path}: the index no longer contains its code at {address:#x}")
        return code

    def get_isa(self, image: Image, address: int) -> str:
        if image.isa not in ("a32", "t32"):
            return image.isa
        with self.pool.acquire_session() as session:
            marked_isas: list[str] = session.fetch_column(
                _MODE, [image.object_id, image.to_stored_address(address)]
            )
        return marked_isas[0] if marked_isas else image.isa

    def find_instruction(self, image: Image, address: int, isa: str) -> IndexedInstruction | None:
        with self.pool.acquire_session() as session:
            rows = session.fetch_rows(_INSTRUCTION, [image.object_id, image.to_stored_address(address), isa])
        for conditional, target in rows:
            return IndexedInstruction(
                bool(conditional), None if target is None else to_unsigned(target + image.bias)
            )
        return None


class View:
    """The images that are visible to one trace source in a set of memory spaces."""

    def __init__(self, images: Images, memory_space: int | None, trace_id: int | None) -> None:
        self.images, self.trace_id = images, trace_id
        self._visible_images = [
            image for image in images.all_images if image.is_visible_to(memory_space, trace_id)
        ]
        self._starts = [image.start for image in self._visible_images]
        self._max_ends = list(accumulate((image.end for image in self._visible_images), max))

    def contains(self, address: int) -> bool:
        index = bisect_right(self._starts, address)
        return index > 0 and address < self._max_ends[index - 1]

    def _find_overlapping(self, address: int) -> list[Image]:
        matches = []
        index = bisect_right(self._starts, address) - 1
        while index >= 0 and address < self._max_ends[index]:
            matches += [self._visible_images[index]] if address < self._visible_images[index].end else []
            index -= 1
        return matches

    def find_image(self, address: int) -> Image | None:
        matches = self._find_overlapping(address)
        if len(matches) > 1:
            descriptions = [
                f"id:{image.object_id} {image.path}"
                for image in sorted(matches, key=lambda image: image.object_id)
            ]
            suffix = (
                f" and {len(matches) - _MAX_LISTED_IMAGES} more" if len(matches) > _MAX_LISTED_IMAGES else ""
            )
            raise AmbiguousObject(
                f"{len(matches)} images overlap at {address:#x}:"
                f" {', '.join(descriptions[:_MAX_LISTED_IMAGES])}{suffix};"
                " choose one with -o, a memory space or a trace id"
            )
        return matches[0] if matches else None

    def read_code(self, image: Image, address: int) -> bytes:
        """Return bytes of `image` from `address`, stopping before the next image's start.

        An overlap is therefore an error only for a walk that reaches it.
        """
        code = self.images.read_code(image, address)
        index = bisect_right(self._starts, address)
        return code[: self._starts[index] - address] if index < len(self._starts) else code
