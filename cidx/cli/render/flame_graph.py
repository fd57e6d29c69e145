"""A flame graph as a self-contained HTML or SVG file. flame_graph.js draws the data that this module encodes."""

import os
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cidx.cli.render.page_templates import StringTable, encode_share, render_template
from cidx.cli.render.profile import format_heading, format_unresolved
from cidx.queries.profiles.records import Profile
from cidx.queries.profiles.reports.flame_graph import FlameFrame

_MAX_FRAMES = 50_000
_MIN_STATIC_SHARE = 0.002
_FUNCTION_COLORS = ["#f9a66c", "#fbb860", "#f7936f", "#fcc875", "#f8ad85", "#fad27e"]
_INLINED_COLORS = ["#8fd3c7", "#a5ddd0", "#9bd6dc"]
_CHANGE_COLORS = [
    "#6ba6ee",
    "#8dbaf1",
    "#adcdf3",
    "#cadcf1",
    "#e2e2e2",
    "#f3d0ca",
    "#f6b3a9",
    "#f79587",
    "#f67664",
]
_UNRESOLVED_COLOR = "#cdd1d6"
_PALETTE = [*_FUNCTION_COLORS, *_INLINED_COLORS, *_CHANGE_COLORS, _UNRESOLVED_COLOR]


class _StaticFrame(NamedTuple):
    frame: FlameFrame
    start: float
    color: str


def _get_width(frame: FlameFrame) -> float:
    return max(frame.share, frame.baseline_share or 0)


def _make_color_function(frames: list[FlameFrame]) -> Callable[[FlameFrame], str]:
    max_change = max(abs(frame.share - (frame.baseline_share or 0)) for frame in frames) or 1
    level_count = len(_CHANGE_COLORS) // 2

    def choose_color(frame: FlameFrame) -> str:
        if frame.baseline_share is not None:
            change = frame.share - frame.baseline_share
            level: int = round(level_count * (abs(change) / max_change) ** 0.5)
            return _CHANGE_COLORS[level_count + (level if change > 0 else -level)]
        if frame.object_id is None:
            return _UNRESOLVED_COLOR
        colors = _INLINED_COLORS if frame.inlined else _FUNCTION_COLORS
        return colors[zlib.crc32(frame.function.encode()) % len(colors)]

    return choose_color


def encode_flame_graph(
    frames: list[FlameFrame], strings: StringTable, find_section: Callable[[FlameFrame], int | None]
) -> dict[str, Any]:
    """Return the widest `frames` as columns. A frame is no wider than its caller, so they still form a tree."""
    widths = sorted(map(_get_width, frames), reverse=True)
    max_omitted_width = widths[_MAX_FRAMES] if len(widths) > _MAX_FRAMES else -1
    kept = [frame for frame in frames if _get_width(frame) > max_omitted_width or frame is frames[0]]
    choose_color = _make_color_function(frames)
    functions: dict[tuple[int, int, int, int, int | None], int] = {}
    function_indexes = [
        functions.setdefault(
            (
                strings.add(frame.function),
                strings.add(os.path.basename(frame.object or "")),
                int(frame.inlined),
                _PALETTE.index(choose_color(frame)),
                find_section(frame),
            ),
            len(functions),
        )
        for frame in kept
    ]
    has_baseline = frames[0].baseline_share is not None
    return {
        "palette": _PALETTE,
        "omittedCount": len(frames) - len(kept),
        "functions": list(functions),
        "functionIndexes": function_indexes,
        "depths": [frame.depth for frame in kept],
        "samples": [frame.samples for frame in kept],
        "shares": [encode_share(frame.share) for frame in kept],
        "baselineSamples": [frame.baseline_samples for frame in kept] if has_baseline else None,
        "baselineShares": [encode_share(frame.baseline_share or 0) for frame in kept]
        if has_baseline
        else None,
    }


def _iter_static_frames(frames: list[FlameFrame]) -> Iterator[_StaticFrame]:
    """Yield the frames for a viewer that runs no script."""
    choose_color = _make_color_function(frames)
    next_starts = {0: 0.0}  # by depth
    for frame in frames:
        start = next_starts[frame.depth + 1] = next_starts[frame.depth]
        next_starts[frame.depth] += frame.share
        if frame.share >= _MIN_STATIC_SHARE:
            yield _StaticFrame(frame, start, choose_color(frame))


def describe_profile(profile: Profile, baseline: Profile | None = None) -> dict[str, Any]:
    """Return the values of a page's header."""
    return {
        "title": " against ".join(os.path.basename(side.name) for side in (profile, baseline) if side),
        "summary": format_heading(profile.events[0]),
        "unresolved_lines": list(format_unresolved(profile.events[0])),
    }


def render_flame_graph(
    frames: list[FlameFrame], profile: Profile, baseline: Profile | None, as_svg: bool
) -> str:
    strings = StringTable()
    data = {
        "flameGraph": encode_flame_graph(frames, strings, lambda frame: None),
        "strings": strings.list_strings(),
    }
    return render_template(
        "flame_graph.svg" if as_svg else "flame_graph.html",
        ["page", "flame_graph"],
        data=data,
        static_frames=list(_iter_static_frames(frames)),
        **describe_profile(profile, baseline),
    )
