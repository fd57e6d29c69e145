"""The rows of the kernels table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cidx.core.demangle import demangle
from cidx.indexer.model.objects import Batch, Region, Symbol
from cidx.indexer.model.regions import RegionMap


class Resources(NamedTuple):
    """A kernel's resource usage. A field is None if the compiler did not report it."""

    registers: int | None = None
    scalar_registers: int | None = None
    accumulation_registers: int | None = None
    spills: int | None = None
    scalar_spills: int | None = None
    shared_bytes: int | None = None
    scratch_bytes: int | None = None
    argument_bytes: int | None = None
    max_threads: int | None = None
    wave_size: int | None = None


def make_kernel_batch(
    kernels: Iterable[tuple[Symbol, Resources]], target: str, regions: Sequence[Region]
) -> Batch:
    region_map = RegionMap(regions)
    rows = []
    for symbol, resources in sorted(kernels, key=lambda kernel: kernel[0].address):
        region = region_map.find_region(symbol.address)
        offset = None
        if region and region.file_offset is not None:
            offset = region.file_offset + symbol.address - region.address
        rows.append(
            (demangle(symbol.name), symbol.name, target, symbol.address, symbol.size, offset, *resources)
        )
    return Batch.from_rows(
        "kernels", f"name symbol target address size file_offset {' '.join(Resources._fields)}", rows
    )
