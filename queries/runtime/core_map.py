"""The address space of a core file, whose objects are matched by their build ids."""

import os
from collections.abc import Iterator
from contextlib import suppress

from cidx.core.addresses import ADDRESS_MASK, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.corefile.elf import PF_X
from cidx.corefile.modules import Module, list_modules
from cidx.corefile.reader import CoreFile, NotACore, open_core, translate_core_errors
from cidx.queries.base.records import Location, Miss
from cidx.queries.base.selection import Selector, select_objects
from cidx.queries.base.session import SessionPool
from cidx.queries.runtime.address_space import Layout, MappedFile, Mapping
from cidx.queries.runtime.load_bias import MIN_PAGE_SIZE, PAGE_SIZES
from cidx.queries.runtime.object_matching import Selection, find_candidates
from cidx.queries.runtime.proc_maps import read_maps
from cidx.queries.runtime.process_map import ProcessMap
from cidx.store.connection import escape_non_utf8

_ARCH_AND_DYNAMIC_ADDRESS = """
SELECT arch, (SELECT address FROM segments WHERE object_id = ?1 AND type = 'DYNAMIC') FROM objects WHERE id = ?1
"""
_ANONYMOUS = Failure(Reason.ANONYMOUS_MEMORY, "in anonymous memory, which no file backs")


class CoreMappedFile(MappedFile):
    """A module of a core. `mapped_ranges` has the start and end of each mapping of the process."""

    def __init__(self, module: Module, arch: str, mapped_ranges: frozenset[tuple[int, int]]) -> None:
        super().__init__(module.path, module.start, module.build_id)
        self.module, self.arch, self._mapped_ranges = module, arch, mapped_ranges

    def get_bias(self, layout: Layout) -> int:
        return self.module.get_bias() if self.module.headers else self.module.start - layout.base

    def has_layout(self, layout: Layout) -> bool:
        """Return whether the segments of `layout` agree with the module's headers, or else with its mappings."""
        if layout.image is None:
            return False
        if self.module.headers:
            return sorted((load.address, load.size) for load in self.module.list_loads()) == [
                segment[:2] for segment in layout.image.segments
            ]
        bias = self.get_bias(layout)
        spans = [
            (bias + code.address, bias + code.address + code.size) for code in layout.image.code_segments
        ]
        return all(
            any((start - start % size, end + -end % size) in self._mapped_ranges for size in PAGE_SIZES)
            for start, end in spans
        )

    def make_mismatch(self) -> Failure:
        return Failure(
            Reason.BUILD_MISMATCH,
            f"the indexed {escape_non_utf8(os.path.basename(self.path))} is another build: its segments differ from"
            " those in the core",
        )

    def resolve_mapping(self, mapping: Mapping, source: Layout | Failure) -> Mapping:
        if isinstance(source, Layout) and not (self.build_id or self.has_layout(source)):
            source = self.make_mismatch()
        origin = mapping.origin if isinstance(source, Failure) else self.get_bias(source)
        return mapping._replace(origin=origin, by_offset=False, source=source, file=None)


def _iter_module_ranges(core: CoreFile, module: Module) -> Iterator[tuple[int, int]]:
    """Yield the address ranges of `module`. Other files can be mapped between them."""
    if module.headers:
        for load in module.list_loads():
            start = module.get_bias() + load.address
            yield start - start % MIN_PAGE_SIZE, start + load.size
    elif module.mappings:
        yield from (mapping[:2] for mapping in module.mappings)
    elif module.dynamic_address and (segment := core.find_segment(module.dynamic_address)):
        yield module.start, segment.address + segment.size
    else:
        code = (
            segment for segment in core.segments if segment.address >= module.start and segment.flags & PF_X
        )
        if segment := next(code, None):
            yield module.start, segment.address + segment.size


class CoreMap(ProcessMap):
    """A file whose build id is not in the core must match by name and layout, and its answers are doubtful."""

    def __init__(self, index: SessionPool, selector: Selector) -> None:
        super().__init__(index, selector)
        self._layout_matches: dict[CoreMappedFile, Layout | Failure] = {}

    def add_core(self, core: CoreFile) -> None:
        for segment in core.segments:
            self._add_range(segment.address, segment.address + segment.size, None)
        ranges = frozenset(
            [mapping[:2] for mapping in core.notes.file_mappings]
            or [(segment.address, segment.address + segment.size) for segment in core.segments]
        )
        for module in list_modules(core):
            file = CoreMappedFile(module, core.machine.arch, ranges)
            for start, end in _iter_module_ranges(core, module):
                self._add_range(start, end, file)

    def _add_range(self, start: int, end: int, file: CoreMappedFile | None) -> None:
        if 0 <= start < end <= ADDRESS_MASK + 1:
            self.add(Mapping(start, end, start, False, _ANONYMOUS, file))

    def find_file(self, address: int) -> CoreMappedFile | None:
        mapping = self._find_mapping(address)
        return mapping.file if mapping and isinstance(mapping.file, CoreMappedFile) else None

    def _match_by_layout(self, file: CoreMappedFile) -> Layout | Failure:
        with self._index.acquire_session() as session:
            selection = Selection(set(select_objects(session, self._selector)), any(self._selector))
            candidates = find_candidates(session, selection, file.path)
            if isinstance(candidates, Failure):
                return candidates
            for object_id in candidates.current + candidates.earlier:
                layout = Layout(session, object_id)
                [(arch, dynamic_address)] = session.fetch_rows(_ARCH_AND_DYNAMIC_ADDRESS, [object_id])
                expected_address = file.get_bias(layout) + to_unsigned(dynamic_address or 0)
                if (
                    arch == file.arch
                    and file.has_layout(layout)
                    and file.module.dynamic_address in (None, expected_address)
                ):
                    return layout
        return file.make_mismatch()

    def mapping_at(self, address: int) -> Mapping | None:
        mapping, file = self._find_mapping(address), self.find_file(address)
        if mapping is None or file is None or file.build_id:
            return super().mapping_at(address)
        if file not in self._layout_matches:
            self._layout_matches[file] = self._match_by_layout(file)
        return file.resolve_mapping(mapping, self._layout_matches[file])

    def describe_doubt(self, address: int) -> str | None:
        """Return why the object that was matched at `address` may be another build, if it may."""
        file = self.find_file(address)
        if file is None or file.build_id:
            return None
        name = escape_non_utf8(os.path.basename(file.path))
        return f"the core has no build id for {name}, which was matched by its name and layout"

    def _mark_doubtful(self, hit: Location | Miss) -> Location | Miss:
        if isinstance(hit, Miss) or hit.doubtful or hit.runtime_address is None:
            return hit
        return hit._replace(doubtful=self.describe_doubt(hit.runtime_address))


def read_process_map(index: SessionPool, selector: Selector, path: str) -> ProcessMap:
    """Return the address space that the file at `path` describes: a core, or the text of a memory map."""
    if os.path.isfile(path):  # a pipe can be read only once
        with suppress(NotACore), translate_core_errors(path), open_core(path) as core:
            core_map = CoreMap(index, selector)
            core_map.add_core(core)
            return core_map
    space = ProcessMap(index, selector)
    read_maps(path, space)
    return space
