"""Deferred call chains in the text of `perf script --no-merge-callchains`.

A sample's chain has its kernel frames and then a cookie. A later record with that cookie has the user frames.
"""

from collections.abc import Iterator

from cidx.queries.profiles.readers.events import PerfFrame, Samples, describe_missing_chains

COOKIE_SYMBOL = "(cookie)"

_CPU_MASK = (1 << 32) - 1  # a cookie is a non-zero counter above a CPU's number
_CPU_LIMIT = 8192


def _get_cookie(frames: tuple[int | PerfFrame, ...]) -> PerfFrame | None:
    """Return the last of `frames` if it is a cookie or, in text without symbols, has the form of one."""
    last = frames[-1] if frames else None
    if not isinstance(last, PerfFrame) or last.path or not last.in_chain:
        return None
    if last.symbol:
        return last if last.symbol == COOKIE_SYMBOL else None
    has_cookie_form = 0 < last.value >> 32 < 1 << 31 and last.value & _CPU_MASK < _CPU_LIMIT
    if has_cookie_form and all(isinstance(frame, PerfFrame) and frame.value >> 63 for frame in frames[:-1]):
        return last
    return None


class DeferredChains:
    def __init__(self) -> None:
        self._pending: dict[int, list[Samples]] = {}  # by cookie
        self._has_chains = False

    def defer_samples(self, samples: Samples) -> bool:
        """Keep `samples` and return True, if their user frames are yet to come."""
        cookie = _get_cookie(samples.frames)
        if cookie:
            self._has_chains |= cookie.symbol == COOKIE_SYMBOL
            self._pending.setdefault(cookie.value, []).append(samples)
        return cookie is not None

    def complete_samples(self, cookie: int, user_frames: list[PerfFrame]) -> Iterator[Samples]:
        """Yield the samples that were waiting for `cookie`, with `user_frames` in its place."""
        self._has_chains = True
        for samples in self._pending.pop(cookie, ()):
            yield samples._replace(frames=(*samples.frames[:-1], *user_frames))

    def release_samples(self, notices: list[str]) -> Iterator[Samples]:
        """Yield the samples whose user frames never came, and add their count to `notices`."""
        remaining = [samples for pending in self._pending.values() for samples in pending]
        if remaining and self._has_chains:
            notices.append(describe_missing_chains(sum(samples.samples for samples in remaining)))
            remaining = [samples._replace(frames=samples.frames[:-1]) for samples in remaining]
        yield from remaining
