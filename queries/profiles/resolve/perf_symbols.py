"""Using the symbols that perf printed to find an object's load bias, and to detect another build."""

from collections.abc import Iterable
from functools import cache

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.queries.base.selection import is_glob
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.lookup.symbol_search import SymbolRow, find_symbols
from cidx.queries.profiles.readers.events import PerfFrame
from cidx.queries.runtime.load_bias import LoadBiasEstimator, find_aligned_biases

SAVE_MAPPINGS_HINT = 'save the text with "perf script --show-mmap-events --show-task-events"'

_MAX_SYMBOLS_CHECKED = 200
_MISMATCH_WEIGHT = 10  # perf may know a local symbol that has an indexed one's name
_MAX_CANDIDATE_PAGES = 64


def describe_unknown_load(path: str) -> Failure:
    return Failure(Reason.NO_MEMORY_MAP, f"nothing says where {path} was loaded; {SAVE_MAPPINGS_HINT}")


class PerfSymbolMatcher:
    """Matches the symbols that perf printed to indexed symbols."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._get_symbols = cache(self._query_symbols)

    def _query_symbols(self, ids: tuple[int, ...], name: str) -> list[SymbolRow]:
        rows = [] if name.endswith("@plt") else find_symbols(self._session, list(ids), name)
        return [row for row in rows if not is_glob(name) or name in row.demangled]

    def find_biases(self, object_id: int, frame: PerfFrame) -> set[int]:
        """Return the page-aligned load biases of `object_id` that put `frame` inside its symbol."""
        biases: set[int] = set()
        for symbol in self._get_symbols((object_id,), frame.symbol) if frame.symbol else ():
            start = to_unsigned(symbol.address) + (frame.symbol_offset or 0)
            size = symbol.size if frame.symbol_offset is None else 1
            biases.update(find_aligned_biases(frame.value, start, start + size)[:_MAX_CANDIDATE_PAGES])
        return biases

    def find_object(self, ids: tuple[int, ...], frame: PerfFrame) -> int | None:
        """Return the only object in `ids` that can contain `frame`, for which perf printed no file; or None."""
        candidate_ids = (
            {symbol.object_id for symbol in self._get_symbols(ids, frame.symbol)} if frame.symbol else set()
        )
        object_ids = [object_id for object_id in candidate_ids if self.find_biases(object_id, frame)]
        return object_ids[0] if len(object_ids) == 1 else None

    def is_other_build(self, object_id: int, frames: Iterable[PerfFrame]) -> bool:
        named_frames = list({frame.symbol: frame for frame in frames if frame.symbol}.items())[
            :_MAX_SYMBOLS_CHECKED
        ]
        matches = [
            bool(self.find_biases(object_id, frame))
            for name, frame in named_frames
            if self._get_symbols((object_id,), name)
        ]
        return matches.count(False) * _MISMATCH_WEIGHT > matches.count(True)

    def resolve_by_symbol(self, object_id: int, frame: PerfFrame) -> ObjectAddress | None:
        """Resolve `frame` by its symbol and offset, for a kernel module, whose sections are loaded separately."""
        symbols = self._get_symbols((object_id,), frame.symbol) if frame.symbol else []
        if len(symbols) != 1 or frame.symbol_offset is None:
            return None
        return ObjectAddress(object_id, symbols[0].address + frame.symbol_offset)

    def resolve_frames(
        self, object_id: int, frames: list[PerfFrame], defaults: list[ObjectAddress | Failure]
    ) -> list[ObjectAddress | Failure]:
        """Resolve the `frames` of one load of an object. A frame whose symbol is inconclusive uses the common bias.

        `defaults` has each frame's result for when the symbols neither contradict it nor determine another.
        """
        frame_biases = [self.find_biases(object_id, frame) for frame in frames]
        estimator = LoadBiasEstimator()
        for candidates in frame_biases:
            estimator.add_candidates(candidates)
        locations: list[ObjectAddress | Failure] = []
        for frame, candidates, default in zip(frames, frame_biases, defaults, strict=True):
            biases = estimator.estimate_biases(candidates)
            if len(biases) == 1 and frame.value >= min(biases):
                locations.append(ObjectAddress(object_id, to_signed(frame.value - min(biases))))
            elif isinstance(default, Failure) or not biases or frame.value - default.address in biases:
                locations.append(default)
            else:
                locations.append(describe_unknown_load(self._session.get_object_path(object_id)))
        return locations
