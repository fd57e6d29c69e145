"""Identical code folding: the name and lines of each function that shares an address."""

from bisect import bisect_left
from collections.abc import Iterator

from cidx.queries.base.records import Alternative, Frame
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.range_queries import CoveringSymbol

_HAS_FOLDED_LINES = "SELECT 1 FROM _folded_lines WHERE object_id = ? LIMIT 1"
# Each copy covers its whole function, so its row for an address starts between the function's start and that address.
_COPIES = """
SELECT r.address, r.size, r.scope_id, r.file_id, r.line, r.col FROM json_each(:spans) j CROSS JOIN _folded_lines r
ON r.object_id = :id AND r.address BETWEEN json_extract(j.value, '$[0]') AND json_extract(j.value, '$[1]')
ORDER BY r.copy
"""
_ALIASES = """
SELECT address, name, demangled FROM symbols WHERE object_id = ? AND address = ? ORDER BY id
"""
_MAX_SEARCH_DISTANCE = 4096  # bytes to search backward if no symbol gives the function's start


def find_folded_copies(
    session: Session, object_id: int, addresses: list[int], symbols: list[CoveringSymbol | None]
) -> dict[int, list[tuple[Frame, ...]]]:
    """Return the frames of the other functions at each folded address of the ascending `addresses`."""
    if not addresses or not session.fetch_rows(_HAS_FOLDED_LINES, [object_id]):
        return {}
    spans = {
        symbol.address if symbol else address - _MAX_SEARCH_DISTANCE: address
        for address, symbol in zip(addresses, symbols, strict=True)
    }
    spans_json = ",".join(map(format_json_array, spans.items()))
    rows = list(dict.fromkeys(session.fetch_rows(_COPIES, {"id": object_id, "spans": f"[{spans_json}]"})))
    session.frames.load([row[2] for row in rows], [row[3] for row in rows])
    copies: dict[int, list[tuple[Frame, ...]]] = {}
    for start, size, *position in rows:
        for address in addresses[bisect_left(addresses, start) : bisect_left(addresses, start + size)]:
            copies.setdefault(address, []).append(session.frames.get_frames(*position))
    return copies


def _match_aliases(
    aliases: list[CoveringSymbol], chains: list[tuple[Frame, ...]]
) -> Iterator[CoveringSymbol | None]:
    for frames in chains:
        name = frames[-1].function if frames else None
        exact = (alias for alias in aliases if alias.demangled == name)
        cloned = (
            alias for alias in aliases if name and alias.demangled.startswith((f"{name}.", f"{name} (."))
        )
        yield next(exact, None) or next(cloned, None)


def resolve_copy_names(
    session: Session,
    object_id: int,
    symbol: CoveringSymbol | None,
    frames: tuple[Frame, ...],
    other_chains: list[tuple[Frame, ...]],
) -> tuple[CoveringSymbol | None, tuple[Alternative, ...]]:
    """Return the symbol that belongs to `frames`, and an `Alternative` for each of `other_chains`.

    A symbol is never paired with the lines of another function.
    """
    aliases = (
        [CoveringSymbol(*row) for row in session.fetch_rows(_ALIASES, [object_id, symbol.address])]
        if symbol
        else []
    )
    frames_symbol, *other_symbols = _match_aliases(aliases, [frames, *other_chains])
    return frames_symbol, tuple(
        Alternative(alias and alias.name, chain)
        for alias, chain in zip(other_symbols, other_chains, strict=True)
    )
