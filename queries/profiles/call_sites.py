"""Charging the samples of inlined helpers to the lines that call them."""

import os
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache

from cidx.core.demangle import extract_base_name
from cidx.queries.base.records import Frame
from cidx.queries.base.session import Session
from cidx.queries.lookup.range_queries import find_frames
from cidx.queries.profiles.records import Profile
from cidx.queries.profiles.reports.groups import probe_sites


def charge_call_sites(session: Session, profile: Profile, patterns: Collection[str]) -> Profile:
    """Return `profile` with each site's innermost inlined frames skipped while they match one of the glob `patterns`.

    A pattern matches a function's whole or base name, or the path or name of its source file.
    """

    @cache
    def is_helper(function: str | None, file: str | None) -> bool:
        names = (function or "", extract_base_name(function or ""), file or "", os.path.basename(file or ""))
        return any(name == pattern or fnmatchcase(name, pattern) for name in names for pattern in patterns)

    def count_helpers(frames: tuple[Frame, ...]) -> int:
        helper_count = 0
        while helper_count < len(frames) - 1 and is_helper(*frames[helper_count][:2]):
            helper_count += 1
        return helper_count

    events = []
    for event in profile.events:
        chains = probe_sites(session, event.sites, find_frames)
        sites = [
            site._replace(skipped_frames=count_helpers(frames or ()))
            for site, frames in zip(event.sites, chains, strict=True)
        ]
        events.append(event._replace(sites=sites))
    if not any(site.skipped_frames for event in events for site in event.sites):
        session.notify_once(
            f"{profile.name}: no sample is in an inlined function that matches {' or '.join(patterns)}"
        )
    return profile._replace(events=tuple(events))
