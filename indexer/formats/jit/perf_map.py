"""perf maps: `START SIZE name` in hex, with no code bytes and no timestamps."""

import re
from functools import partial

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.jit.loads import find_overlapping, make_container
from cidx.indexer.model.objects import (
    NO_IMAGE,
    CodeObject,
    ProbeRequest,
    ProbeResult,
    Problem,
    Region,
    SkippedInput,
    Symbol,
)

_ENTRY = re.compile(r"\s*(?:0x)?([0-9a-f]{1,16})\s+(?:0x)?([0-9a-f]{1,16})\s+(\S.*?)\s*", re.IGNORECASE)


class NamedRanges(CodeObject):
    def __init__(self, probe_result: ProbeResult, symbols: list[Symbol]) -> None:
        super().__init__()
        self._symbols = symbols
        self.regions = sorted(Region(symbol.address, symbol.size, None, None, True) for symbol in symbols)

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        return self._symbols


def probe_perf_map(request: ProbeRequest) -> ProbeResult:
    blob, source, path, name = request.blob, request.source, request.path, request.name
    lines = re.split(r"\r\n?|\n", blob.read_all().decode("utf-8-sig", "backslashreplace"))
    matches = {number: _ENTRY.fullmatch(line) for number, line in enumerate(lines, 1) if line.strip()}
    entries = [Symbol(match[3], int(match[1], 16), int(match[2], 16)) for match in matches.values() if match]
    invalid_lines = [number for number, match in matches.items() if not match]
    if len(invalid_lines) >= len(entries):
        raise SkippedInput("not a perf map, whose lines are START SIZE NAME")
    parent = make_container(source, path, blob.size)
    if invalid_lines:
        parent.problems.append(
            Problem(
                "damaged", f"lines that are not START SIZE NAME were left out, from line {invalid_lines[0]}"
            )
        )
    # Keep only the last occurrence of a duplicate entry.
    entries = [entry for entry in reversed(dict.fromkeys(reversed(entries))) if entry.size]
    if high_count := sum(entry.address + entry.size > NO_VALUE for entry in entries):
        parent.problems.append(
            Problem("unsupported", f"entries that reach address 2^63 left out: {high_count}")
        )
        entries = [entry for entry in entries if entry.address + entry.size <= NO_VALUE]
    for number, symbols in enumerate(_split_generations(entries)):
        member = ProbeResult(
            partial(NamedRanges, symbols=symbols), source, f"{path}#{number}", f"{name}#{number}", "jit", 0
        )
        member.layers.image_grade = NO_IMAGE
        member.columns = {"member": number, "live_until": 0 if number else None}
        parent.members.append(member)
    return parent


def _split_generations(entries: list[Symbol]) -> list[list[Symbol]]:
    """Partition `entries` into non-overlapping generations: live entries, those they replaced, and so on."""
    generations: list[list[Symbol]] = []
    covered: list[tuple[int, int, int]] = []  # disjoint and ascending, each with its oldest generation so far
    for entry in reversed(entries):
        start, end = entry.address, entry.address + entry.size
        overlap = find_overlapping(covered, start, end)
        later = covered[overlap]
        number = 1 + max((generation for _, _, generation in later), default=-1)
        before = [(low, start, generation) for low, _, generation in later[:1] if low < start]
        after = [(end, high, generation) for _, high, generation in later[-1:] if high > end]
        covered[overlap] = [*before, (start, end, number), *after]
        if number == len(generations):
            generations.append([])
        generations[number].append(entry)
    return [generation[::-1] for generation in generations]
