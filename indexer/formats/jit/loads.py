"""One load of one method, as a child object of the dump that reported it."""

import hashlib
import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.jit.isa_detection import find_embedded_data
from cidx.indexer.formats.raw import FlatCode, make_machine_columns
from cidx.indexer.model.objects import (
    HAS_SCOPES,
    NO_DEBUG,
    NO_IMAGE,
    CodeObject,
    LayerGrades,
    ProbeResult,
    Source,
    Symbol,
)
from cidx.indexer.model.source_chunk import ChunkBuilder, SourceChunk
from cidx.isa.model import Machine
from cidx.isa.registry import INSTRUCTION_SETS


class SourceFrame(NamedTuple):
    function: str
    file: str
    line: int
    column: int = 0
    site: int = 0  # distinguishes two calls on one line


class SourceRange(NamedTuple):
    """An address range and its source frames, outermost first."""

    start: int
    end: int
    frames: Sequence[SourceFrame]


@dataclass
class Load:
    name: str
    address: int
    size: int
    source: Source
    loaded_at: int | None = None
    source_ranges: list[SourceRange] = field(default_factory=list)
    unloaded_at: int | None = None
    entries: list[int] = field(default_factory=list)  # entry points other than `address`


class JitCode(FlatCode):
    def __init__(self, probe_result: ProbeResult, load: Load) -> None:
        super().__init__(probe_result, load.address, load.size)
        self._load = load

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        return [Symbol(self._load.name, self._load.address, self._load.size)] if self._load.name else []

    def get_modes(self) -> dict[int, str | None]:
        load, modes = self._load, dict[int, str | None]()
        if self.machine and self.machine.isa in INSTRUCTION_SETS:
            code = self.get_memory().read(load.address, load.size)
            for start, end in find_embedded_data(
                code, load.address, self.machine, [*load.entries, load.address]
            ):
                modes |= {start: None, end: self.machine.isa}
        return modes

    def get_source_chunks(self) -> list[SourceChunk]:
        source_ranges = self._load.source_ranges
        output = ChunkBuilder()
        # A scope is a function together with the calls that led to it.
        ranges: dict[tuple[object, ...], list[list[int]]] = {}
        callers: dict[tuple[object, ...], Sequence[SourceFrame]] = {}
        for start, end, frames in source_ranges:
            for depth in range(len(frames)):
                key: tuple[object, ...] = (*frames[:depth], frames[depth].function)
                callers[key] = frames[: depth + 1]
                spans = ranges.setdefault(key, [])
                if spans and spans[-1][1] == start:
                    spans[-1][1] = end
                else:
                    spans.append([start, end])
        scopes: dict[tuple[object, ...], int] = {}
        for key, spans in ranges.items():
            *outer, innermost = callers[key]
            name = output.names.intern(innermost.function)
            if outer:
                call = outer[-1]
                parent = scopes[(*outer[:-1], call.function)]
                scopes[key] = output.add_scope(
                    parent, name, output.intern_file(call.file), call.line, call.column
                )
            else:
                scopes[key] = output.add_scope(NO_VALUE, name, NO_VALUE, 0, 0)
                spans = [[self._load.address, self._load.address + self._load.size]]
            output.set_spans(spans)
        for start, end, (*outer, innermost) in source_ranges:
            scope = scopes[(*outer, innermost.function)]
            output.add_line(
                start, end, output.intern_file(innermost.file), innermost.line, innermost.column, 0, scope
            )
        return [output.build_chunk()]


def find_overlapping(ranges: list[tuple[int, int, int]], start: int, end: int) -> slice:
    """Return the slice of `ranges`, disjoint ascending (start, end, value), that overlaps [start, end)."""
    first = bisect_left(ranges, (start,))
    return slice(first - (first > 0 and ranges[first - 1][1] > start), bisect_left(ranges, (end,)))


def iter_replacements(spans: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the index of each span that a later one overlaps, and the index of the first such later span.

    `spans` are (address, size) pairs in load order.
    """
    live: list[tuple[int, int, int]] = []
    for index, (address, size) in enumerate(spans):
        overlap = find_overlapping(live, address, address + size)
        yield from ((replaced, index) for _, _, replaced in live[overlap])
        live[overlap] = [(address, address + size, index)]


def make_container(source: Source, path: str, size: int) -> ProbeResult:
    return ProbeResult(
        CodeObject, source, path, os.path.basename(path), "jit", size, layers=LayerGrades(NO_IMAGE)
    )


def add_loads(parent: ProbeResult, loads: list[Load], machine: Machine | None) -> None:
    """Add `loads` as members of `parent`. Without timestamps, a replaced load has `live_until` 0."""
    ends = {
        old: loads[new].loaded_at or 0
        for old, new in iter_replacements([(load.address, load.size) for load in loads])
    }
    parent.columns |= make_machine_columns(machine)
    for index, load in enumerate(loads):
        opener = partial(JitCode, load=load)
        name = load.name or f"{load.address:#x}"
        member = ProbeResult(opener, load.source, f"{parent.path}#{index}", name, "jit", load.size)
        member.identity.sha256 = hashlib.sha256(load.source.open().read_all()).hexdigest()
        member.machine, member.estimated_cost = machine or Machine("unknown"), load.size
        member.layers.debug_grade = HAS_SCOPES if load.source_ranges else NO_DEBUG
        member.columns = make_machine_columns(machine) | {
            "member": index,
            "container_offset": load.source.offset
            if load.source.compressed_blob is parent.source.compressed_blob
            else None,
            "live_from": load.loaded_at,
            "live_until": load.unloaded_at or ends.get(index),
        }
        parent.members.append(member)
