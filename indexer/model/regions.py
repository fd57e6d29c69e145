"""An object's address regions, and the rows that describe its image."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from cidx.core.addresses import NO_VALUE
from cidx.core.errors import BadInput
from cidx.core.interval_map import IntervalMap
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import Batch, CodeObject, Region, Section, Segment
from cidx.isa.model import MAX_ROW_SIZE

# Small enough for SQLite to store a page without overflow, and to slice an instruction from it cheaply.
PAGE_SIZE = 2000
_PAGES_PER_BATCH = 2048


def compute_regions(
    sections: Sequence[Section], segments: Sequence[Segment], overlays: Sequence[Section] = ()
) -> list[Region]:
    """Return the loaded sections, and around them the rest of the loaded segments.

    `overlays` are the members of `sections` that belong to other objects. Their addresses are excluded.
    """
    layers: list[Region] = []
    loaded = [section for section in sections if section.address is not None]
    for segment in segments:
        if segment.is_loaded:
            is_code = not loaded and segment.is_executable
            layers.append(Region(segment.address, segment.size, None, None, False))
            file_backed_size = min(segment.file_size or 0, segment.size)
            layers.append(Region(segment.address, file_backed_size, segment.file_offset, None, is_code))
    first_overlay = len(layers)
    layers += [Region(section.address or 0, section.size, None, section.name, False) for section in overlays]
    excluded_layers = range(first_overlay, len(layers))
    overlay_set = set(overlays)
    resident = [section for section in loaded if section not in overlay_set] if overlays else loaded
    # Where sections overlap, the first has priority, and code has priority over data.
    for section in sorted(reversed(resident), key=lambda section: section.is_executable):
        if section.address is not None and not (section.is_thread_local and section.file_offset is None):
            layers.append(
                Region(
                    section.address, section.size, section.file_offset, section.name, section.is_executable
                )
            )
    interval_map = IntervalMap()
    for layer_index, layer in enumerate(layers):
        # A signed address of 0 ends a range that reaches 2^64; nothing can end one that reaches 2^63.
        if layer.address + layer.size > (0 if layer.address < 0 else NO_VALUE):
            raise BadInput(f"{layer.section or 'a segment'} runs past 2^64, or reaches 2^63 from below")
        interval_map.assign_range(layer.address, layer.address + layer.size, layer_index)
    regions = []
    for start, end, layer_index in zip(*interval_map.get_ranges(), strict=True):
        if layer_index in excluded_layers:
            continue
        layer = layers[layer_index]
        file_offset = None if layer.file_offset is None else layer.file_offset + start - layer.address
        regions.append(Region(start, end - start, file_offset, layer.section, layer.executable))
    return regions


class RegionMap:
    def __init__(self, regions: Sequence[Region]) -> None:
        self._regions = regions
        self._starts = [region.address for region in regions]

    def find_region(self, address: int) -> Region | None:
        index = bisect_right(self._starts, address) - 1
        if index >= 0 and address < self._starts[index] + self._regions[index].size:
            return self._regions[index]
        return None


def iter_layout_batches(image: CodeObject) -> Iterator[Batch]:
    yield Batch.from_rows("sections", "name address size file_offset flags type", image.sections)
    yield Batch.from_rows("segments", "type address size file_offset file_size flags", image.segments)
    yield Batch.from_rows("_regions", " ".join(Region._fields), image.regions)


def iter_image_batches(image: CodeObject) -> Iterator[Batch]:
    yield from iter_layout_batches(image)
    pages = list[tuple[int, int, bytes]]()
    for page in _iter_pages(image.regions, image.get_memory()):
        pages.append(page)
        if len(pages) == _PAGES_PER_BATCH:
            yield Batch.from_rows("_pages", "address size bytes", pages)
            pages = []
    yield Batch.from_rows("_pages", "address size bytes", pages)
    yield from image.iter_extra_batches()


def _iter_pages(regions: Sequence[Region], memory: Memory) -> Iterator[tuple[int, int, bytes]]:
    for region in regions:
        end = region.address + region.size
        if region.executable and memory.read(region.address, 1):
            for start in range(region.address, end, PAGE_SIZE):
                yield (
                    start,
                    min(PAGE_SIZE, end - start),
                    memory.read(start, min(PAGE_SIZE + MAX_ROW_SIZE, end - start)),
                )
