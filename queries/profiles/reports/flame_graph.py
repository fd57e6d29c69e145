"""The call tree of a profile, with inlined functions, as the frames of a flame graph."""

from typing import NamedTuple

from cidx.queries.base.records import Address
from cidx.queries.base.session import Session
from cidx.queries.profiles.records import EventProfile, Profile
from cidx.queries.profiles.reports.comparison import find_baseline_event
from cidx.queries.profiles.reports.counters import compute_share
from cidx.queries.profiles.reports.groups import StackFunction, list_site_functions
from cidx.queries.profiles.reports.positions import remove_clone_suffix

_ROOT = StackFunction("all", False, None, None, None)


class FlameFrame(NamedTuple):
    """A function at one call path. Its counts include those of its callees, which follow it at `depth` + 1.

    `address` is the function's entry, and None if it is inlined. The baseline's counts are None without one.
    """

    depth: int
    function: str
    inlined: bool
    object: str | None
    object_id: int | None
    address: Address | None
    samples: int
    share: float
    baseline_samples: int | None
    baseline_share: float | None


class _Node:
    __slots__ = ("children", "function", "periods", "samples")

    def __init__(self, function: StackFunction) -> None:
        self.function = function
        self.children: dict[StackFunction, _Node] = {}
        self.samples, self.periods = [0, 0], [0, 0]  # in the profile, and in the baseline


def _find_same_name_child(
    parent: _Node, function: StackFunction, tables: dict[_Node, dict[str, _Node]]
) -> _Node | None:
    """Return the hottest child of `parent` with the name of `function`. `tables` caches the children by name."""
    if parent not in tables:
        children = sorted(parent.children.values(), key=lambda child: child.periods[0])
        tables[parent] = {remove_clone_suffix(child.function.name): child for child in children}
    return tables[parent].get(remove_clone_suffix(function.name))


def _add_stacks(session: Session, root: _Node, profile: EventProfile, is_baseline: bool) -> None:
    site_functions = list_site_functions(session, profile.sites)
    tables: dict[_Node, dict[str, _Node]] = {}
    for stack in profile.stacks:
        path = [root]
        for function in [function for site in stack.sites[::-1] for function in site_functions[site]]:
            parent = path[-1]
            node = parent.children.get(function)
            if node is None and is_baseline:
                node = _find_same_name_child(parent, function, tables)
            if node is None:
                node = parent.children[function] = _Node(function)
            path.append(node)
        for node in path:
            node.samples[is_baseline] += stack.samples
            node.periods[is_baseline] += stack.period


def build_flame_graph(session: Session, profile: EventProfile, baseline: Profile | None) -> list[FlameFrame]:
    """Return the frames in preorder from the root, with callees sorted by name."""
    root = _Node(_ROOT)
    _add_stacks(session, root, profile, is_baseline=False)
    if baseline:
        _add_stacks(session, root, find_baseline_event(session, profile, baseline), is_baseline=True)
    frames = []
    pending = [(0, root)]
    while pending:
        depth, node = pending.pop()
        frames.append(
            FlameFrame(
                depth,
                *node.function,
                node.samples[0],
                compute_share(node.periods[0], root.periods[0]),
                node.samples[1] if baseline else None,
                compute_share(node.periods[1], root.periods[1]) if baseline else None,
            )
        )
        children = sorted(node.children.values(), key=lambda child: child.function.name, reverse=True)
        pending += [(depth + 1, child) for child in children]
    return frames
