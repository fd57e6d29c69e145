"""Loading a profile: reading the recording, resolving its frames and attributing its samples."""

from collections.abc import Sequence

from cidx.core.errors import BadInput, BadRequest
from cidx.queries.base.records import PcRule
from cidx.queries.base.session import Session
from cidx.queries.profiles.call_sites import charge_call_sites
from cidx.queries.profiles.readers.detect import open_recording
from cidx.queries.profiles.readers.gpu.recording import GpuRecording
from cidx.queries.profiles.records import Profile
from cidx.queries.profiles.resolve.attribution import attribute_samples, choose_rule, mark_frames_outside_code
from cidx.queries.profiles.resolve.focus import FunctionFocus
from cidx.queries.profiles.resolve.jit_code import list_load_timestamps
from cidx.queries.profiles.resolve.stacks import resolve_recording
from cidx.queries.profiles.tasks import select_tasks
from cidx.queries.runtime.address_space import AddressSpace
from cidx.store.connection import escape_non_utf8

_PPROF_RULE: tuple[PcRule, str] = (
    "exact",
    "pprof does not say whether they are adjusted: addresses stay as recorded; for timer samples, give --pc sample",
)


def load_profile(
    session: Session,
    ids: list[int],
    empty_space: AddressSpace,
    path: str,
    pc: PcRule | None,
    explicit_space: AddressSpace | None,
    *,
    delimiter: str | None = None,
    skip_rows: int | None = None,
    focus: Sequence[str] = (),
) -> Profile:
    name = escape_non_utf8(path)
    # Matching every mapped file, sampled or not, would download them all.
    can_focus = focus and not explicit_space and not session.downloader
    partitioner = FunctionFocus(session, ids, focus).partition_addresses if can_focus else None
    with open_recording(
        path, list_load_timestamps(session), delimiter=delimiter, skip_rows=skip_rows, partitioner=partitioner
    ) as recording:
        if isinstance(recording, GpuRecording):
            from cidx.queries.profiles.resolve.gpu.attribution import attribute_gpu_samples

            if explicit_space:
                raise BadRequest(f"{name} is a GPU profile; --maps and --load-address do not apply to it")
            return attribute_gpu_samples(session, ids, name, recording, pc)
        frames, stacks, tasks = resolve_recording(session, ids, empty_space, recording, explicit_space)
    if not stacks:
        raise BadInput(f"{name}: it holds no samples")
    for notice in recording.notices:
        session.notify_once(f"{name}: {notice}")
    frames = mark_frames_outside_code(session, frames)
    metadata, events = recording.pprof_metadata, []
    for event, totals in stacks.items():
        rule = _PPROF_RULE if metadata and not pc else choose_rule(event, recording.is_list, pc)
        events.append(attribute_samples(session, frames, totals, event, *rule)._replace(tasks=tasks[event]))
    events.sort(key=lambda event: (not metadata or event.event != metadata.default_type, -event.samples))
    return Profile(name, tuple(events), recording.lost_samples, metadata)


def select_event(profile: Profile, event: str) -> Profile:
    """Return `profile` with only the event named `event`. Modifiers such as :u may be omitted."""
    matches = [event_profile for event_profile in profile.events if event_profile.event == event] or [
        event_profile
        for event_profile in profile.events
        if (event_profile.event or "").startswith((f"{event}:", f"{event}/", f"{event} "))
    ]
    if not matches:
        event_names = (
            ", ".join(event_profile.event for event_profile in profile.events if event_profile.event)
            or "not named"
        )
        raise BadRequest(f"{profile.name} has no samples of {event}; its events are {event_names}")
    return profile._replace(events=tuple(matches))


def apply_filters(
    session: Session,
    profile: Profile,
    event: str | None,
    pid: int | Sequence[int] | None,
    comm: str | Sequence[str] | None,
    call_site: str | Sequence[str] | None,
) -> Profile:
    """Apply the arguments of `Index.read_profile` that also suit a saved profile."""
    pids = [pid] if isinstance(pid, int) else pid or []
    comms, patterns = (
        [escape_non_utf8(text) for text in ([value] if isinstance(value, str) else value or [])]
        for value in (comm, call_site)
    )
    if event is not None:
        profile = select_event(profile, event)
    if pids or comms:
        profile = select_tasks(profile, pids, comms)
    return charge_call_sites(session, profile, patterns) if patterns else profile
