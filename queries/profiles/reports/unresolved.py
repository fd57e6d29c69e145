"""Summarizing the samples that reached no indexed code."""

import os
import shlex
from collections.abc import Collection

from cidx.core.file_stamps import LIVE_KALLSYMS_PATH
from cidx.queries.profiles.records import Site, Stack, Unresolved
from cidx.queries.profiles.reports.counters import SampleCounts, add_stacks, compute_share

_KERNEL_PATHS = (
    "vmlinux",
    "/usr/lib/debug/boot/vmlinux-{release}",
    "/usr/lib/debug/lib/modules/{release}/vmlinux",
    "/lib/modules/{release}/build/vmlinux",
    LIVE_KALLSYMS_PATH,
)


def _format_build_command(path: str | None) -> str | None:
    """Return the command that indexes the recorded file `path`, if this machine has such a file."""
    if path is None:
        return None
    if path.startswith("[kernel"):
        candidates = [path.format(release=os.uname().release) for path in _KERNEL_PATHS]
    else:
        candidates = [path.removesuffix(" (deleted)")] if os.path.isabs(path) else []
    return next((f"cidx build {shlex.quote(path)}" for path in candidates if os.path.isfile(path)), None)


def summarize_unresolved(
    sites: list[Site], stacks: list[Stack], unindexed_sites: Collection[Site]
) -> list[Unresolved]:
    """Group the unresolved `sites` by object and message, hottest first.

    The objects of `unindexed_sites` get a build command if their file exists, and are then listed even if only
    callers are in them.
    """
    group_counts = {(site.object, site.unresolved): SampleCounts() for site in sites if site.unresolved}
    if not group_counts:
        return []
    add_stacks(
        stacks, [[group_counts[site.object, site.unresolved]] if site.unresolved else [] for site in sites]
    )
    unindexed_keys = {(site.object, site.unresolved) for site in unindexed_sites}
    total_period = sum(stack.period for stack in stacks)
    groups = [
        Unresolved(
            path,
            message,
            counts.samples,
            compute_share(counts.period, total_period),
            _format_build_command(path) if (path, message) in unindexed_keys else None,
        )
        for (path, message), counts in group_counts.items()
    ]
    return sorted(
        (group for group in groups if group.samples or group.command), key=lambda group: -group.share
    )
