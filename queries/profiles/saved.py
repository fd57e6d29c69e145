"""Converting saved profiles to and from table rows."""

import json
from collections.abc import Iterator
from typing import Any

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.failures import Failure
from cidx.queries.base.selection import Selector, select_objects
from cidx.queries.base.session import Session
from cidx.queries.profiles.metadata import TaskSamples
from cidx.queries.profiles.records import EventProfile, Profile, Site, Stack
from cidx.queries.profiles.reports.counters import SampleCounts, add_stacks
from cidx.queries.profiles.reports.unresolved import summarize_unresolved
from cidx.queries.profiles.resolve.frames import ANONYMOUS_PATH, KERNEL, KERNEL_FILE_NAME
from cidx.queries.runtime.object_matching import Selection, find_candidates

_EVENTS = "SELECT event, pc, attribution, stacks, tasks FROM _profiles WHERE profile = ? ORDER BY id"
_SITES = "\nUNION ALL ".join(
    f"SELECT site, object_id, object, address, raw_address, rule, candidates, symbol, unresolved, stall_reason"
    f" FROM {table} WHERE profile = :profile AND event IS :event"
    for table in ("samples", "_callers")
)
_REMOVED = Site(None, None, None, None, None, (), None, "its object has been removed from the index")


def list_saved_names(session: Session) -> list[str]:
    """Return the names of the saved profiles, the latest first."""
    return session.fetch_column("SELECT profile FROM _profiles GROUP BY profile ORDER BY max(id) DESC")


def _to_optional_signed(address: int | None) -> int | None:
    return None if address is None else to_signed(address)


def _to_optional_unsigned(address: int | None) -> int | None:
    return None if address is None else to_unsigned(address)


def iter_profile_rows(name: str, profile: Profile) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield `(table, row)` for each row that stores `profile` under `name`."""
    for event_profile in profile.events:
        key_columns = {"profile": name, "event": event_profile.event}
        stacks = json.dumps(event_profile.stacks, separators=(",", ":"))
        tasks = [
            [task.pid, task.comm, task.stack_indexes, task.samples, task.periods]
            for task in event_profile.tasks
        ]
        yield (
            "_profiles",
            key_columns
            | {
                "pc": event_profile.pc,
                "attribution": event_profile.attribution,
                "stacks": stacks,
                "tasks": json.dumps(tasks, separators=(",", ":")),
            },
        )
        site_counts = [SampleCounts() for _ in event_profile.sites]
        add_stacks(event_profile.stacks, [[counts] for counts in site_counts])
        for site_index, (site, counts) in enumerate(zip(event_profile.sites, site_counts, strict=True)):
            row = key_columns | site._asdict() | {"site": site_index}
            row |= {
                "address": _to_optional_signed(site.address),
                "raw_address": _to_optional_signed(site.raw_address),
            }
            del row["skipped_frames"]  # an option of a report, not a fact of the recording
            row["candidates"] = json.dumps(list(map(to_signed, site.candidates)))
            if counts.samples:
                yield "samples", row | {"samples": counts.samples, "period": counts.period}
            elif counts.inclusive:
                yield "_callers", row


def _find_unindexed_sites(session: Session, sites: list[Site]) -> list[Site]:
    """Return the unresolved `sites` whose file matches no indexed object. A saved site has no `Reason` to say so."""
    paths = {site.object for site in sites if site.unresolved and site.object}
    if not paths:
        return []
    selection = Selection(set(select_objects(session, Selector())), is_narrowed=True)
    unindexed_paths = {
        path
        for path in paths
        if not ANONYMOUS_PATH.match(path)
        and isinstance(
            find_candidates(session, selection, KERNEL_FILE_NAME if path == KERNEL else path), Failure
        )
    }
    return [site for site in sites if site.unresolved and site.object in unindexed_paths]


def _load_event(
    session: Session,
    name: str,
    event: str | None,
    pc: Any,
    attribution: str,
    stacks_json: str,
    tasks_json: str | None,
) -> EventProfile:
    stacks = [Stack(tuple(sites), samples, period) for sites, samples, period in json.loads(stacks_json)]
    sites = [_REMOVED] * (max(max(stack.sites) for stack in stacks) + 1)
    for site_index, object_id, path, address, raw_address, rule, candidates_json, *rest in session.fetch_rows(
        _SITES, {"profile": name, "event": event}
    ):
        candidates = tuple(map(to_unsigned, json.loads(candidates_json)))
        sites[site_index] = Site(
            object_id,
            path,
            _to_optional_unsigned(address),
            _to_optional_unsigned(raw_address),
            rule,
            candidates,
            *rest,
        )
    unresolved = summarize_unresolved(sites, stacks, _find_unindexed_sites(session, sites))
    tasks = [TaskSamples(pid, comm, (), *columns) for pid, comm, *columns in json.loads(tasks_json or "[]")]
    return EventProfile(event, pc, attribution, sites, stacks, unresolved, tasks)


def load_saved(session: Session, name: str) -> Profile:
    return Profile(
        name, tuple(_load_event(session, name, *row) for row in session.fetch_rows(_EVENTS, [name]))
    )
