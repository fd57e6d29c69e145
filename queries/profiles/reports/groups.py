"""A profile by line, function, instruction or loop, and as folded stacks."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.errors import BadRequest
from cidx.queries.base.containers import get_outermost_object
from cidx.queries.base.lines_only import notify_lines_only
from cidx.queries.base.records import Frame
from cidx.queries.base.session import Session
from cidx.queries.lookup.range_queries import (
    find_covering_symbols,
    find_enclosing_loops,
    find_frames,
    find_instructions,
)
from cidx.queries.profiles.records import (
    GROUP_RECORD_TYPES,
    EventProfile,
    Group,
    LineSamples,
    ObjectSamples,
    Site,
    StallSamples,
)
from cidx.queries.profiles.reports.counters import SampleCounts, add_stacks

T = TypeVar("T")
# The key of a group within its object, and the fields that are specific to its record type.
Member = tuple[object, tuple[Any, ...]]
GroupingFunction = Callable[[Session, int, list[int]], list[list[Member]]]

_COMMON_FIELD_COUNT = LineSamples._fields.index("function")
_KIND = "SELECT kind FROM objects WHERE id = ?"
_NO_FRAME = Frame(None, None, None, None)
_ENTRIES = """
SELECT (SELECT iif(j.value < r.end_address, (SELECT address FROM functions WHERE id = r.function_id), NULL)
  FROM function_ranges r WHERE r.object_id = :id AND r.start_address <= j.value
  ORDER BY r.start_address DESC LIMIT 1)
FROM objects o CROSS JOIN json_each(:addresses) j WHERE o.id = :id
"""


class StackFunction(NamedTuple):
    """A function in a call stack. An inlined one has no `address`."""

    name: str
    inlined: bool
    object: str | None
    object_id: int | None
    address: int | None


def probe_sites(
    session: Session, sites: list[Site], probe: Callable[[Session, int, list[int]], list[T]]
) -> list[T | None]:
    """Return the result of `probe` for each of `sites`, or None for a site without an address."""
    sites_by_object: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for site_index, site in enumerate(sites):
        if site.object_id is not None and site.address is not None:
            sites_by_object[site.object_id][to_signed(site.address)].append(site_index)
    answers: list[T | None] = [None] * len(sites)
    for object_id, site_indexes in sites_by_object.items():
        session.get_object_path(object_id)  # attaches the history file of an earlier build
        addresses = sorted(site_indexes)
        for address, answer in zip(addresses, probe(session, object_id, addresses), strict=True):
            for site_index in site_indexes[address]:
                answers[site_index] = answer
    return answers


def _group_by_line(session: Session, object_id: int, addresses: list[int]) -> list[list[Member]]:
    return [
        [(frame[1:3] if frame.line else frame[:3], frame[:3]) for frame in frames or [_NO_FRAME]]
        for frames in find_frames(session, object_id, addresses)
    ]


def _group_by_function(session: Session, object_id: int, addresses: list[int]) -> list[list[Member]]:
    """Group `addresses` by symbol, as perf does. A stripped function is identified by its entry address."""
    symbols = find_covering_symbols(session, object_id, addresses)
    unnamed_addresses = [
        address for address, symbol in zip(addresses, symbols, strict=True) if symbol is None
    ]
    entries = iter(session.fetch_column(_ENTRIES, {"id": object_id, "addresses": str(unnamed_addresses)}))
    names = iter(find_frames(session, object_id, unnamed_addresses))
    members: list[list[Member]] = []
    name: str | None
    for symbol in symbols:
        if symbol:
            name, entry = symbol.demangled, symbol.address
        else:
            name, entry = (next(names) or [_NO_FRAME])[-1].function, next(entries)
        members.append([(entry, (name, None if entry is None else to_unsigned(entry), False))])
    return members


def _group_by_inlined_function(session: Session, object_id: int, addresses: list[int]) -> list[list[Member]]:
    bodies = _group_by_function(session, object_id, addresses)
    return [
        [*(((frame.function,), (frame.function, None, True)) for frame in frames[:-1]), *body]
        for frames, body in zip(find_frames(session, object_id, addresses), bodies, strict=True)
    ]


def _group_by_instruction(session: Session, object_id: int, addresses: list[int]) -> list[list[Member]]:
    notify_lines_only(session, [object_id], "instructions")
    members: list[list[Member]] = []
    results = find_instructions(session, object_id, addresses), find_frames(session, object_id, addresses)
    for address, instruction, frames in zip(addresses, *results, strict=True):
        start, text = (instruction.address, instruction.text) if instruction else (to_unsigned(address), None)
        inner, outer = (frames[0], frames[-1]) if frames else (_NO_FRAME, _NO_FRAME)
        members.append([(start, (outer.function, start, text, inner.file, inner.line))])
    return members


def _group_by_loop(session: Session, object_id: int, addresses: list[int]) -> list[list[Member]]:
    notify_lines_only(session, [object_id], "loops")
    members: list[list[Member]] = []
    results = (
        find_enclosing_loops(session, object_id, addresses),
        _group_by_function(session, object_id, addresses),
    )
    for loops, [(entry, (name, *_))] in zip(*results, strict=True):
        members.append(
            [(loop[:2], (name, *loop)) for loop in loops] or [(entry, (name, None, 0, None, None))]
        )
    return members


_GROUPING_FUNCTIONS: dict[str, GroupingFunction] = {
    "line": _group_by_line,
    "function": _group_by_function,
    "instruction": _group_by_instruction,
    "loop": _group_by_loop,
}


def _collect_origins(sites: list[Site]) -> tuple[tuple[Any, ...], ...]:
    return (
        tuple(sorted({site.raw_address for site in sites if site.raw_address is not None})),
        tuple(sorted({site.rule for site in sites if site.rule})),
        tuple(sorted({address for site in sites for address in site.candidates})),
    )


def _group_by_stall(profile: EventProfile) -> list[Group]:
    totals: dict[str | None, SampleCounts] = defaultdict(SampleCounts)
    for stack in profile.stacks:
        counts = totals[profile.sites[stack.sites[0]].stall_reason]
        counts.samples = counts.inclusive = counts.samples + stack.samples
        counts.period = counts.inclusive_period = counts.period + stack.period
    total_period = profile.period
    return [
        StallSamples(profile.event, *counts.get_metrics(total_period), counts.period, stall_reason)
        for stall_reason, counts in sorted(totals.items(), key=lambda item: -item[1].period)
    ]


def _group_by_object(session: Session, profile: EventProfile) -> list[Group]:
    @cache
    def get_owner(object_id: int) -> tuple[str, int]:
        """Return the path and id of the object to report. Each load of JIT code is a member of its dump."""
        outermost = get_outermost_object(session, object_id)
        if session.fetch_column(_KIND, [outermost.id]) == ["jit"]:
            return outermost.path, outermost.id
        return session.get_object_path(object_id), object_id

    totals: dict[tuple[str | None, int | None, str | None], SampleCounts] = defaultdict(SampleCounts)
    keys = [
        (site.object, None, site.unresolved) if site.object_id is None else (*get_owner(site.object_id), None)
        for site in profile.sites
    ]
    add_stacks(profile.stacks, [[totals[key]] for key in keys])
    total_period = profile.period
    return [
        ObjectSamples(profile.event, *counts.get_metrics(total_period), counts.period, *key)
        for key, counts in sorted(
            totals.items(), key=lambda item: (-item[1].period, -item[1].inclusive_period)
        )
        if counts.inclusive
    ]


def group_samples(session: Session, profile: EventProfile, by: str, inlined: bool = False) -> list[Group]:
    """Group `profile` by `by`, hottest first. Every sample is in the `samples` of exactly one group."""
    if by not in GROUP_RECORD_TYPES:
        raise BadRequest(f"{by}: a profile is grouped by {', '.join(GROUP_RECORD_TYPES)}")
    if by == "stall":
        return _group_by_stall(profile)
    if by == "object":
        return _group_by_object(session, profile)
    has_inlined_members = by == "line" or (inlined and by == "function")
    record_type, sites = GROUP_RECORD_TYPES[by], profile.sites
    specific_field_count = (
        len(record_type._fields) - _COMMON_FIELD_COUNT - 1 - (3 if by == "instruction" else 0)
    )
    results = probe_sites(
        session,
        sites,
        _group_by_inlined_function if inlined and by == "function" else _GROUPING_FUNCTIONS[by],
    )
    groups: dict[object, tuple[SampleCounts, Site, tuple[Any, ...]]] = {}
    site_counts: list[list[SampleCounts]] = []
    for site, members in zip(sites, results, strict=True):
        if members is None:
            name = site.symbol if by == "function" else None
            members = [((site.object, site.unresolved, name), (name, *[None] * (specific_field_count - 1)))]
        elif site.skipped_frames and has_inlined_members:
            members = members[site.skipped_frames :]
        site_counts.append(member_counts := [])
        for key, fields in members:
            if (group := groups.get((site.object_id, key))) is None:
                group = groups[site.object_id, key] = SampleCounts(), site, fields
            member_counts.append(group[0])
    add_stacks(profile.stacks, site_counts)

    sampled: dict[SampleCounts, list[Site]] = defaultdict(list)
    for site_index in {stack.sites[0] for stack in profile.stacks} if by == "instruction" else ():
        sampled[site_counts[site_index][0]] += [] if sites[site_index].unresolved else [sites[site_index]]
    total_period = profile.period
    ranked = sorted(groups.values(), key=lambda group: (-group[0].period, -group[0].inclusive_period))
    return [
        record_type(
            profile.event,
            *counts.get_metrics(total_period),
            counts.period,
            site.object,
            site.object_id,
            *fields,
            *(_collect_origins(sampled[counts]) if by == "instruction" else ()),
            site.unresolved,
        )
        for counts, site, fields in ranked
        if counts.inclusive
    ]


def list_site_functions(session: Session, sites: list[Site]) -> list[list[StackFunction]]:
    """Return the function of each of `sites`, followed by the functions inlined there, outermost first."""
    functions = []
    for site, members in zip(sites, probe_sites(session, sites, _group_by_inlined_function), strict=True):
        unknown = f"[{os.path.basename(site.object or 'unknown').strip('[]')}]"
        entries = (
            [fields for _, fields in members[site.skipped_frames :][::-1]]
            if members
            else [(site.symbol, None, False)]
        )
        functions.append(
            [
                StackFunction(name or unknown, inlined, site.object, site.object_id, address)
                for name, address, inlined in entries
            ]
        )
    return functions


def fold_stacks(
    session: Session, profile: EventProfile, process_frame: bool | None = False
) -> dict[tuple[str, ...], int]:
    """Return the sample count of each chain of function names, outermost first, including inlined functions.

    With `process_frame`, each chain starts with its task's name. None means that it does if there are several.
    """
    names = [
        [function.name for function in functions] for functions in list_site_functions(session, profile.sites)
    ]
    counts: Counter[tuple[str, ...]] = Counter()
    if process_frame is None:
        process_frame = len({task.comm for task in profile.tasks}) > 1
    if process_frame:
        for task, stack in profile.iter_task_stacks():
            task_name = task.comm or ("[unknown]" if task.pid is None else f"[pid {task.pid}]")
            counts[(task_name, *[name for site in stack.sites[::-1] for name in names[site]])] += (
                stack.samples
            )
    else:
        for stack in profile.stacks:
            counts[tuple([name for site in stack.sites[::-1] for name in names[site]])] += stack.samples
    return dict(sorted(counts.items()))
