"""Choosing for each trace the build of a module that its frames agree with."""

from itertools import groupby
from typing import NamedTuple

from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import Location
from cidx.queries.base.session import Session
from cidx.queries.logs.evidence import Verdict, check_frames, describe_location
from cidx.queries.logs.frame_resolver import Severity
from cidx.queries.logs.frames import StackFrame, TraceFrame
from cidx.queries.runtime.object_matching import Candidates
from cidx.queries.runtime.process_map import ProcessMap


class Outcome(NamedTuple):
    """The `Location` or `Failure` of a frame, and the verdict of the best matching build."""

    answer: Location | Failure
    verdict: Verdict


def _get_source(verdict: Verdict) -> object:
    hit = verdict.location
    return hit and (hit.frames or hit.address)


class _BuildSelector:
    """Tracks the build that best matches one trace. In a tie, the first build is kept."""

    def __init__(self, candidates: Candidates, frames: list[StackFrame]) -> None:
        self._candidates, self._frames = candidates, frames
        self._score: tuple[bool, int] | None = None
        self._verdicts: list[Verdict] = []
        self._object_ids: list[int] = []  # all that have the best score
        self._doubts: dict[int, str] = {}  # by frame index

    def add_build(self, object_id: int, verdicts: list[Verdict]) -> None:
        # A signal handler may put the faulting address in its trace, but only one.
        without_call = {
            frame
            for frame, verdict in zip(self._frames, verdicts, strict=True)
            if verdict.lacks_call and verdict.severity == Severity.TRACE
        }
        severities = [verdict.severity for verdict in verdicts]
        score = (Severity.CONTRADICTION in severities or len(without_call) > 1, sum(severities))
        if self._score is None or score < self._score:
            self._score, self._verdicts, self._object_ids, self._doubts = score, verdicts, [object_id], {}
        elif score == self._score:
            self._object_ids.append(object_id)
            for index, (best, other) in enumerate(zip(self._verdicts, verdicts, strict=True)):
                if index not in self._doubts and _get_source(best) != _get_source(other):
                    meaning = f", where this is {describe_location(other.location)}" if other.location else ""
                    self._doubts[index] = f"the trace also fits the build id:{object_id}{meaning}"

    def get_outcomes(self, has_build_id: bool) -> list[Outcome]:
        candidates = self._candidates
        worst = max(self._verdicts, key=lambda verdict: verdict.severity)
        message = worst.conflict.message if worst.conflict else ""
        if self._score and self._score[0]:
            build_count = len(candidates.current) + len(candidates.earlier)
            others = f" than the {build_count} that are indexed" if build_count > 1 else ""
            return self._reject_frames(f"{message}, so the trace is from another build{others}")
        same_name = [object_id for object_id in self._object_ids if object_id in candidates.current]
        if len(same_name) > 1 and not has_build_id:
            return [Outcome(candidates.describe_ambiguity(same_name), verdict) for verdict in self._verdicts]
        trace_doubt = (
            f"{message}, so the trace may be from another build" if worst.severity == Severity.TRACE else None
        )
        return [
            _make_outcome(verdict, self._doubts.get(index) or trace_doubt)
            for index, verdict in enumerate(self._verdicts)
        ]

    def _reject_frames(self, message: str) -> list[Outcome]:
        """A kernel frame whose own name and size match is still answered, as doubtful."""
        return [
            _make_outcome(verdict, message)
            if frame.base == "kernel" and not verdict.conflict
            else Outcome(Failure(Reason.BUILD_MISMATCH, message), verdict)
            for frame, verdict in zip(self._frames, self._verdicts, strict=True)
        ]


def _make_outcome(verdict: Verdict, doubt: str | None) -> Outcome:
    hit, conflict = verdict.location, verdict.conflict
    if hit is None:
        assert conflict  # a build gives a frame no location only because of a conflict
        return Outcome(Failure(conflict.reason, conflict.message), verdict)
    doubt = hit.doubtful or doubt or (conflict.message if conflict else None)
    return Outcome(hit._replace(doubtful=doubt) if doubt else hit, verdict)


def choose_builds(
    session: Session, candidates: Candidates, space: ProcessMap, frames: list[TraceFrame]
) -> list[Outcome]:
    """Return the outcome of each of `frames`, which are in one module and in the log's order."""
    traces = [[entry.frame for entry in group] for _, group in groupby(frames, lambda entry: entry.trace_id)]
    selectors = [_BuildSelector(candidates, trace) for trace in traces]
    for object_id in candidates.current + candidates.earlier:
        verdicts, start = check_frames(session, object_id, space, frames), 0
        for selector, trace in zip(selectors, traces, strict=True):
            selector.add_build(object_id, verdicts[start : start + len(trace)])
            start += len(trace)
    has_build_id = bool(frames[0].frame.build_id)
    return [outcome for selector in selectors for outcome in selector.get_outcomes(has_build_id)]
