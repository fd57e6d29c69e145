"""The SIZE of `function+OFFSET/SIZE`, which Linux prints as the distance to the next symbol."""

import re
from typing import Literal

from cidx.queries.base.session import Session
from cidx.queries.lookup.symbol_search import SymbolRow

_SECTION_END = """
SELECT address + size FROM _regions WHERE object_id = :id AND address <= :address ORDER BY address DESC LIMIT 1
"""
_FOLLOWING_SYMBOLS = """
SELECT address - :address, name, kind FROM symbols
WHERE object_id = :id AND address > :address AND address < :end AND kind NOT IN ('tls', 'absolute')
ORDER BY address LIMIT 64
"""
# Padding, linker thunks and copies for early boot, which kallsyms may omit.
_OPTIONAL_SYMBOL = re.compile(r"^__(?:pfx|cfi|pi|efistub)_|Thunk_|_veneer$")

# equal: a symbol starts at that distance. unknown: the function is the last of its section, and no larger.
# unpadded: it is the function's own size, or symbols are missing from the index.
_SizeMatch = Literal["equal", "unknown", "unpadded"]


def _match_size(session: Session, symbol: SymbolRow, size: int) -> _SizeMatch | None:
    """Compare `size` with the distance from `symbol` to the next one. Return None if they conflict."""
    parameters = {"id": symbol.object_id, "address": symbol.address}
    parameters["end"] = max(session.fetch_column(_SECTION_END, parameters), default=symbol.address)
    is_own_size = size < symbol.size if symbol.size_inferred else size == symbol.size
    for distance, name, kind in session.fetch_rows(_FOLLOWING_SYMBOLS, parameters):
        if distance == size:
            return "equal"
        if distance > size or (kind == "function" and not _OPTIONAL_SYMBOL.search(name)):
            return "unpadded" if is_own_size else None
    return "unknown" if symbol.size_inferred or symbol.size <= size else None


def filter_by_size(session: Session, symbols: list[SymbolRow], size: int) -> tuple[list[SymbolRow], bool]:
    """Return the `symbols` that `size` matches best, and whether that match is doubtful."""
    matches = [(symbol, _match_size(session, symbol, size)) for symbol in symbols]
    for quality in ("equal", "unknown", "unpadded"):
        if matching := [symbol for symbol, match in matches if match == quality]:
            return matching, quality == "unpadded"
    return [], False
