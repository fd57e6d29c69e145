"""Dividing a profile's samples among processes and thread names."""

from collections import Counter
from collections.abc import Collection

from cidx.core.errors import BadRequest
from cidx.queries.profiles.metadata import TaskSamples
from cidx.queries.profiles.records import EventProfile, Profile, Stack
from cidx.queries.profiles.reports.unresolved import summarize_unresolved

_MAX_COMM_SIZE = 15  # the kernel truncates a thread's name to this many bytes
_MAX_LISTED_TASKS = 10


def _keep_tasks(event: EventProfile, tasks: list[TaskSamples]) -> EventProfile:
    """Return `event` with only the samples of `tasks`, and only the sites and stacks that they use."""
    samples: Counter[int] = Counter()
    periods: Counter[int] = Counter()
    for task in tasks:
        for stack_index, sample_count, period in zip(
            task.stack_indexes, task.samples, task.periods, strict=True
        ):
            samples[stack_index] += sample_count
            periods[stack_index] += period
    site_indexes: dict[int, int] = {}
    stacks = [
        Stack(
            tuple([site_indexes.setdefault(site, len(site_indexes)) for site in event.stacks[index].sites]),
            samples[index],
            periods[index],
        )
        for index in samples
    ]
    sites = [event.sites[site] for site in site_indexes]
    stack_indexes = {old_index: new_index for new_index, old_index in enumerate(samples)}
    unindexed_keys = {(cause.object, cause.reason) for cause in event.unresolved if cause.command}
    unindexed_sites = [site for site in sites if (site.object, site.unresolved) in unindexed_keys]
    return event._replace(
        sites=sites,
        stacks=stacks,
        unresolved=summarize_unresolved(sites, stacks, unindexed_sites),
        tasks=[
            task._replace(stack_indexes=[stack_indexes[index] for index in task.stack_indexes])
            for task in tasks
        ],
    )


def _describe_tasks(profile: Profile) -> str:
    counts: Counter[str] = Counter()
    for event in profile.events:
        for task in event.tasks:
            description = " ".join(
                filter(None, [task.comm, None if task.pid is None else f"(pid {task.pid})"])
            )
            counts[description] += sum(task.samples) if description else 0
    names = [description for description, _ in (+counts).most_common()]
    if not names:
        return "it names no processes"
    rest = f" and {len(names) - _MAX_LISTED_TASKS} more" if len(names) > _MAX_LISTED_TASKS else ""
    return f"it has {', '.join(names[:_MAX_LISTED_TASKS])}{rest}"


def select_tasks(profile: Profile, pids: Collection[int], comms: Collection[str]) -> Profile:
    """Return the samples of `profile` that are in one of `pids` and one of `comms`. An empty one selects all."""
    names = {*comms, *(comm.encode()[:_MAX_COMM_SIZE].decode("utf-8", "backslashreplace") for comm in comms)}
    events = []
    for event in profile.events:
        if tasks := [
            task
            for task in event.tasks
            if (not pids or task.pid in pids) and (not names or task.comm in names)
        ]:
            events.append(_keep_tasks(event, tasks))
    if not events:
        conditions = [
            f"{noun} {' or '.join(map(str, values))}"
            for noun, values in (("pid", pids), ("comm", comms))
            if values
        ]
        raise BadRequest(
            f"{profile.name} has no samples with {' and '.join(conditions)}; {_describe_tasks(profile)}"
        )
    return profile._replace(events=tuple(events))
