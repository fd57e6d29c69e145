"""Attributing line sequences to overlays. DWARF gives only addresses, so the evidence is in the symbols."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_below
from cidx.indexer.analysis.lines.overlap import LineSequence, matches_function_name
from cidx.indexer.model.objects import Overlay, Problem, Symbol


@final
class _OverlayFunctions:
    """An overlay's function symbols, by address."""

    def __init__(self, overlay: Overlay) -> None:
        self.start: i64 = overlay.start
        self.end: i64 = overlay.end
        self._by_address: dict[int, list[Symbol]] = {}
        for symbol in overlay.functions:
            self._by_address.setdefault(symbol.address, []).append(symbol)
        self._addresses = vec[i64](sorted(self._by_address))

    def is_inside_function(self, address: i64) -> bool:
        """Return whether `address` is inside a function, where no sequence of this overlay starts or ends."""
        row = count_below(self._addresses, address) - 1
        symbols = self._by_address[self._addresses[row]] if row >= 0 else []
        return any(address < symbol.address + symbol.size for symbol in symbols)

    def has_function(self, address: int, name: str) -> bool:
        return any(matches_function_name(symbol, name) for symbol in self._by_address.get(address, []))

    def is_one_function(self, sequence: LineSequence) -> bool:
        return any(
            symbol.size == sequence.end - sequence.start
            for symbol in self._by_address.get(sequence.start, [])
        )


def _find_function_entries(sequence: LineSequence) -> dict[int, tuple[int, str]]:
    """Return the first address and the name of each named function in `sequence`, by its scope number."""
    chunk = sequence.numbered_chunk.chunk
    entries: dict[int, tuple[int, str]] = {}
    for row in range(sequence.first, sequence.last):
        if chunk.lines.scopes[row] != NO_VALUE:
            root = sequence.numbered_chunk.roots[chunk.lines.scopes[row]]
            if root not in entries and chunk.scopes.names[root] != NO_VALUE:
                entries[root] = (chunk.lines.addresses[row], chunk.names[chunk.scopes.names[root]])
    return entries


def _filter_by_names(sequence: LineSequence, candidates: list[_OverlayFunctions]) -> list[_OverlayFunctions]:
    """Return the `candidates` that have the most functions of `sequence`, which must be at least one."""
    entries = _find_function_entries(sequence).values()
    if not entries:
        return candidates
    counts = [
        sum([overlay.has_function(address, name) for address, name in entries]) for overlay in candidates
    ]
    required_count = max(1, max(counts))
    return [overlay for overlay, count in zip(candidates, counts, strict=True) if count == required_count]


def _is_paired_reliably(sequences: list[LineSequence], candidates: list[_OverlayFunctions]) -> bool:
    """Return whether the DWARF reader gave the first of `sequences`, which overlap in one unit, its own function.

    The reader pairs a sequence of one function by its first line, which must not be that of an inlined function.
    """
    if not all(overlay.is_one_function(sequences[0]) for overlay in candidates):
        return False
    numbered_chunk = sequences[0].numbered_chunk
    scopes, earlier_ends = numbered_chunk.chunk.lines.scopes, numbered_chunk.chunk.lines.earlier_ends
    first_rows = [sequence.first for sequence in sequences]
    # An overridden row at the entry is the function's opening line.
    if all(earlier_ends[row] > (earlier_ends[row - 1] if row > 0 else 0) for row in first_rows):
        return True
    return all(
        scopes[row] != NO_VALUE and numbered_chunk.roots[scopes[row]] == scopes[row] for row in first_rows
    )


def _find_overlapping_sequences(sequences: list[LineSequence]) -> dict[LineSequence, list[LineSequence]]:
    """Return for each of `sequences`, which are in address order, the others that share an address with it."""
    overlapping: dict[LineSequence, list[LineSequence]] = {sequence: [] for sequence in sequences}
    active: list[LineSequence] = []
    for sequence in sequences:
        active = [other for other in active if other.end > sequence.start]
        for other in active:
            overlapping[sequence].append(other)
            overlapping[other].append(sequence)
        active.append(sequence)
    return overlapping


@final
class OverlayLineFilter:
    """Selects the line sequences of the first of `overlays`; the others share addresses with it."""

    def __init__(self, overlays: list[Overlay]) -> None:
        self._overlays = [_OverlayFunctions(overlay) for overlay in overlays]
        self._selected_overlay = self._overlays[0]
        self._undecided_count = 0
        self._has_lost_scopes = False

    def select_sequences(self, sequences: list[LineSequence]) -> list[LineSequence]:
        """Return the `sequences` that describe this overlay. They must be from one unit and in address order."""
        overlapping = _find_overlapping_sequences(sequences)
        by_extent = {sequence: self._filter_by_extent(sequence) for sequence in sequences}
        selected: list[LineSequence] = []
        for sequence in sequences:
            if self._selected_overlay not in by_extent[sequence]:
                continue
            others = overlapping[sequence]
            candidates = by_extent[sequence]
            if len(candidates) > 1:  # an overlay has only one sequence at an address
                candidates = [
                    overlay
                    for overlay in candidates
                    if all(by_extent[other] != [overlay] for other in others)
                ]
            if len(candidates) > 1 and (not others or _is_paired_reliably([sequence, *others], candidates)):
                candidates = _filter_by_names(sequence, candidates)
            if candidates == [self._selected_overlay]:
                if others:
                    self._remove_foreign_scopes(sequence)
                selected.append(sequence)
            elif not candidates or self._selected_overlay in candidates:
                self._undecided_count += 1
        return selected

    def _filter_by_extent(self, sequence: LineSequence) -> list[_OverlayFunctions]:
        containing = [
            overlay
            for overlay in self._overlays
            if overlay.start <= sequence.start and sequence.end <= overlay.end
        ]
        aligned = [
            overlay
            for overlay in containing
            if not (overlay.is_inside_function(sequence.start) or overlay.is_inside_function(sequence.end))
        ]
        return aligned or containing

    def _remove_foreign_scopes(self, sequence: LineSequence) -> None:
        """Null the scopes that `sequence` was given by address, but that are of another overlay's functions."""
        numbered_chunk = sequence.numbered_chunk
        scopes = numbered_chunk.chunk.lines.scopes
        own_roots = {
            root
            for root, (address, name) in _find_function_entries(sequence).items()
            if self._selected_overlay.has_function(address, name)
        }
        for row in range(sequence.first, sequence.last):
            if scopes[row] != NO_VALUE and numbered_chunk.roots[scopes[row]] not in own_roots:
                scopes[row] = NO_VALUE
                sequence.function = ""
                self._has_lost_scopes = True

    def list_problems(self) -> list[Problem]:
        problems: list[Problem] = []
        if self._undecided_count:
            message = f"line sequences whose overlay the symbols do not identify were left out: {self._undecided_count}"
            problems.append(Problem("unsupported", message))
        if self._has_lost_scopes:
            message = (
                "some inlined frames are unknown: one unit has several functions in each of two overlays"
            )
            problems.append(Problem("unsupported", message))
        return problems
