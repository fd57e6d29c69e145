"""Comparing the groups of a profile with those of a baseline, which may be of another build."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from cidx.core.errors import BadRequest
from cidx.queries.base.session import Session
from cidx.queries.profiles.records import EventProfile, Group, Profile
from cidx.queries.profiles.reports.groups import group_samples
from cidx.queries.profiles.reports.positions import PositionFinder

_NO_SAMPLES: dict[str, Any] = {
    "samples": 0,
    "share": 0.0,
    "inclusive": 0,
    "inclusive_share": 0.0,
    "period": 0,
}
# The fields that depend on which of a group's addresses were sampled.
_SAMPLED_FIELDS = {"event", *_NO_SAMPLES, "raw_addresses", "rules", "candidates"}
_EVENT_MODIFIERS = re.compile(r"[: ].*|/\w*/\w*$|/\w*$")


class GroupChange(NamedTuple):
    """A `group` with its counts in the baseline. A group that only the baseline has, has no samples."""

    group: Group
    baseline_samples: int
    baseline_share: float
    baseline_inclusive: int
    baseline_inclusive_share: float

    @property
    def change(self) -> float:
        return self.group.share - self.baseline_share

    @property
    def inclusive_change(self) -> float:
        return self.group.inclusive_share - self.baseline_inclusive_share


def find_baseline_event(session: Session, event: EventProfile, baseline: Profile) -> EventProfile:
    """Return the event of `baseline` that has the name of `event`, or else its only event."""
    for normalize in (str, lambda name: _EVENT_MODIFIERS.sub("", str(name))):
        for candidate in baseline.events:
            if normalize(candidate.event) == normalize(event.event):
                return candidate
    names = ", ".join(str(candidate.event) for candidate in baseline.events)
    if len(baseline.events) > 1:
        raise BadRequest(
            f"the baseline {baseline.name} has no samples of {event.event or 'an unnamed event'};"
            f" its events are {names}, and --event selects one"
        )
    if event.event and baseline.events[0].event:
        session.notify_once(f"comparing {event.event} with the baseline's {names}")
    return baseline.events[0]


def _get_identity(group: Group) -> object:
    """Return a key that is equal for the same group in two profiles of one build."""
    fields = {name: value for name, value in group._asdict().items() if name not in _SAMPLED_FIELDS}
    if fields.get("line") and "address" not in fields and "header" not in fields:
        del fields["function"]  # several functions can share a line
    return tuple(fields.values())


def _get_object_name(group: Group) -> str:
    return os.path.basename(getattr(group, "object", None) or "")


def _match_groups(session: Session, groups: list[Group], baseline_groups: list[Group]) -> dict[int, int]:
    """Return the index in `baseline_groups` for each index in `groups` that has a match. No group matches twice."""
    find_positions = cache(PositionFinder(session).find_positions)
    current_ids, baseline_ids = (
        {getattr(group, "object_id", None) for group in side} for side in (groups, baseline_groups)
    )
    shared_ids = current_ids & baseline_ids

    def make_position_key(level: int, needs_same_name: bool) -> Callable[[Group], object]:
        def get_key(group: Group) -> object:
            # Within a build that both profiles have, a group that its identity did not match has no match.
            positions = None if getattr(group, "object_id", None) in shared_ids else find_positions(group)
            return positions and (positions[level], needs_same_name and _get_object_name(group))

        return get_key

    def get_nameless_key(group: Group) -> object:
        """Match the rows that stand for a whole object, or for one of perf's symbols in it."""
        fields = group._asdict()
        has_position = any(
            fields.get(name) is not None for name in ("address", "depth", "line", "stall_reason")
        )
        is_nameless = fields.get("unresolved") or not (has_position or fields.get("function"))
        return (_get_object_name(group), fields.get("function")) if is_nameless else None

    stages: list[Callable[[Group], object]] = [_get_identity, get_nameless_key]
    stages += [
        make_position_key(level, needs_same_name) for needs_same_name in (True, False) for level in (0, 1)
    ]
    matches: dict[int, int] = {}
    for get_key in stages:
        matched = set(matches.values())
        candidates: dict[object, deque[int]] = defaultdict(deque)
        for baseline_index, group in enumerate(baseline_groups):
            if baseline_index not in matched and (key := get_key(group)) is not None:
                candidates[key].append(baseline_index)
        for group_index, group in enumerate(groups) if candidates else ():
            if group_index not in matches and (indexes := candidates.get(get_key(group))):
                matches[group_index] = indexes.popleft()
    return matches


def _make_change(group: Group, baseline: Group | None) -> GroupChange:
    if baseline is None:
        return GroupChange(group, 0, 0.0, 0, 0.0)
    return GroupChange(group, baseline.samples, baseline.share, baseline.inclusive, baseline.inclusive_share)


def compare_groups(
    session: Session, profile: EventProfile, baseline: Profile, by: str, inlined: bool
) -> list[GroupChange]:
    """Return the groups of `profile` and `baseline`, with the largest change of share first."""
    groups = group_samples(session, profile, by, inlined)
    baseline_groups = group_samples(session, find_baseline_event(session, profile, baseline), by, inlined)
    matches = _match_groups(session, groups, baseline_groups)
    changes = [
        _make_change(group, baseline_groups[matches[group_index]] if group_index in matches else None)
        for group_index, group in enumerate(groups)
    ]
    matched = set(matches.values())
    changes += [
        _make_change(group._replace(event=profile.event, **_NO_SAMPLES), group)
        for baseline_index, group in enumerate(baseline_groups)
        if baseline_index not in matched
    ]
    return sorted(changes, key=lambda change: (-abs(change.change), -abs(change.inclusive_change)))
