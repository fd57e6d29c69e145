"""Resolving the frames of a batch, module by module."""

from cidx.core.failures import Failure
from cidx.queries.base.records import Location
from cidx.queries.base.session import Session
from cidx.queries.logs.build_choice import Outcome, choose_builds
from cidx.queries.logs.evidence import Verdict
from cidx.queries.logs.frames import TraceFrame
from cidx.queries.logs.modules import Module, ModuleFinder, find_module_builds
from cidx.queries.runtime.locations import warn_of_missing_call
from cidx.queries.runtime.object_matching import Candidates, Selection, report_assumption
from cidx.queries.runtime.process_map import ProcessMap


def resolve_frames(
    session: Session, selection: Selection, space: ProcessMap, finder: ModuleFinder, frames: list[TraceFrame]
) -> dict[int, Outcome]:
    """Return the outcome of each of `frames`, by frame id."""
    outcomes: dict[int, Outcome] = {}
    groups: dict[Module, list[TraceFrame]] = {}
    for entry, module in zip(frames, finder.find_modules(frames), strict=True):
        if isinstance(module, Failure):
            outcomes[entry.frame_id] = Outcome(module, Verdict(None))
        else:
            groups.setdefault(module, []).append(entry)
    builds = {module: find_module_builds(session, selection, module) for module in groups}
    for module, group in groups.items():
        outcomes |= _resolve_module(session, builds[module], space, group)
    # Only now is it known which frames of other modules are signal trampolines.
    for module, group in groups.items():
        if (updated := _update_signal_states(group, outcomes)) != group:
            outcomes |= _resolve_module(session, builds[module], space, updated)
        _report_guesses(session, module, builds[module], [outcomes[entry.frame_id] for entry in group])
    return outcomes


def _resolve_module(
    session: Session, candidates: Candidates | Failure, space: ProcessMap, frames: list[TraceFrame]
) -> dict[int, Outcome]:
    if isinstance(candidates, Failure):
        outcomes = [Outcome(candidates, Verdict(None))] * len(frames)
    else:
        outcomes = choose_builds(session, candidates, space, frames)
    return {entry.frame_id: outcome for entry, outcome in zip(frames, outcomes, strict=True)}


def _update_signal_states(frames: list[TraceFrame], outcomes: dict[int, Outcome]) -> list[TraceFrame]:
    """Return one module's `frames`, with `after_signal` decided wherever another module's frame is located."""
    own_ids = {entry.frame_id for entry in frames}
    updated = []
    for entry in frames:
        callee = outcomes.get(entry.callee[0]) if entry.callee and entry.callee[0] not in own_ids else None
        if callee and isinstance(callee.answer, Location):
            if callee.verdict.is_trampoline:
                entry = entry._replace(after_signal="yes")
            elif entry.after_signal == "maybe" and callee.answer.instruction and not callee.verdict.conflict:
                entry = entry._replace(after_signal="no")
        updated.append(entry)
    return updated


def _report_guesses(
    session: Session, module: Module, candidates: Candidates | Failure, outcomes: list[Outcome]
) -> None:
    """Report once which builds were assumed for `module`, and in which a return address follows no call."""
    if isinstance(candidates, Failure):
        return
    if not module.build_id:
        for object_id in {answer.object_id for answer, _ in outcomes if isinstance(answer, Location)}:
            report_assumption(session, candidates.name, object_id)
    for _, verdict in outcomes:
        if verdict.location and verdict.lacks_call:
            warn_of_missing_call(session, verdict.location.object)
