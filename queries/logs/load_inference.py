"""Inferring load addresses for the traces of a log that have only run-time addresses."""

from collections import deque
from itertools import groupby

from cidx.queries.base.session import Session
from cidx.queries.logs.frames import StackFrame, TraceFrame
from cidx.queries.logs.load_candidates import LoadCandidate
from cidx.queries.logs.trace_search import Accepted, ImageCatalog, TraceSearch, relocate_frame
from cidx.queries.runtime.load_bias import MIN_PAGE_SIZE
from cidx.queries.runtime.object_matching import Selection
from cidx.queries.runtime.process_map import ProcessMap

_MAX_KNOWN_CANDIDATES = 64
_MAX_TRACE_FRAMES = 256  # a longer trace is inferred in parts
_MIN_IDENTIFYING_FRAMES = 3


def _is_in_single_program(catalog: ImageCatalog, frame: StackFrame) -> bool:
    address = frame.runtime_address or 0
    return not frame.module and sum(image.has_code_at(address) for image in catalog.fixed_programs) == 1


def _make_trace_key(entries: list[TraceFrame]) -> object:
    """Return a key that the same trace has in each run of its program, if it is long enough to be identified so."""
    modulus = MIN_PAGE_SIZE if len(entries) >= _MIN_IDENTIFYING_FRAMES else 1 << 64
    frames = [entry.frame for entry in entries]
    return tuple(
        ((frame.runtime_address or 0) % modulus, frame.pc, frame.module, frame.function) for frame in frames
    )


def _move_candidates(
    earlier: list[TraceFrame], accepted: list[Accepted], entries: list[TraceFrame]
) -> list[Accepted] | None:
    """Return `accepted`, the result for the trace `earlier`, for `entries`; None if that needs a search of its own."""
    moved = []
    for candidate, doubt in accepted:
        shifts = {
            (entries[row].frame.runtime_address or 0) - (earlier[row].frame.runtime_address or 0)
            for row in candidate.rows
        }
        bias = candidate.bias + min(shifts)
        if len(shifts) > 1 or (doubt and bias != candidate.bias) or not candidate.image.allows_bias(bias):
            return None
        moved.append((candidate._replace(bias=bias), doubt))
    return moved


class LoadAddressInference:
    """Infers load addresses for the traces of one log, and reuses the certain ones within a process."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._space: ProcessMap | None = None  # of the process that has the known candidates
        self._known_candidates: deque[LoadCandidate] = deque(maxlen=_MAX_KNOWN_CANDIDATES)

    def relocate_frames(
        self, session: Session, space: ProcessMap, frames: list[TraceFrame], open_trace_id: int | None
    ) -> list[TraceFrame]:
        """Return `frames`, with a module and an offset for each unmapped run-time address that inference resolves.

        The trace `open_trace_id` may yet have more frames, so a doubtful candidate is not applied to it.
        """
        unmapped = [
            entry
            for entry in frames
            if entry.frame.base == "process" and (entry.frame.runtime_address or 0) not in space
        ]
        if not unmapped:
            return frames
        if space is not self._space:  # a debugger loads each program at the same address
            self._space = space
            self._known_candidates.clear()
        catalog = ImageCatalog(session, self._selection)
        # An address in the only program that is not position-independent needs no inference.
        unmapped = [entry for entry in unmapped if not _is_in_single_program(catalog, entry.frame)]
        traces = [list(group) for _, group in groupby(unmapped, lambda entry: entry.trace_id)]
        parts = [
            trace[start : start + _MAX_TRACE_FRAMES]
            for trace in traces
            for start in range(0, len(trace), _MAX_TRACE_FRAMES)
        ]
        results: dict[object, tuple[list[TraceFrame], list[Accepted]]] = {}  # logs repeat their traces
        relocated: dict[int, TraceFrame] = {}
        for entries in sorted(parts, key=len, reverse=True):  # the longest has the most evidence to pass on
            key = _make_trace_key(entries)
            accepted = _move_candidates(*results[key], entries) if key in results else None
            if accepted is None:
                accepted = TraceSearch(catalog, space, entries).run(self._known_candidates)
                results[key] = entries, accepted
            for candidate, doubt in accepted:
                if not doubt:
                    self._record_candidate(candidate)
                if not doubt or entries[0].trace_id != open_trace_id:
                    for row in candidate.rows:
                        relocated[entries[row].frame_id] = relocate_frame(entries[row], candidate, doubt)
        return [relocated.get(entry.frame_id, entry) for entry in frames]

    def _record_candidate(self, candidate: LoadCandidate) -> None:
        known = [(known.image, known.bias) for known in self._known_candidates]
        if candidate.bias and (candidate.image, candidate.bias) not in known:
            self._known_candidates.append(candidate)
