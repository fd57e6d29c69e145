"""Comparing two builds, each of which may be in an index file of its own."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing

from cidx.core.errors import BadRequest, NotAnIndex
from cidx.core.gc_control import pause_gc
from cidx.queries.base.selection import Selector
from cidx.queries.base.session import SessionPool
from cidx.queries.diff.compare import DiffOptions, compare_builds
from cidx.queries.diff.operands import Side, load_previous_side, load_side
from cidx.queries.diff.records import BuildDiff
from cidx.queries.diff.rules import find_violations, parse_rule
from cidx.store.connection import StrPath, escape_non_utf8, has_index


def is_index_file(operand: StrPath | int) -> bool:
    try:
        return not isinstance(operand, int) and has_index(os.fspath(operand))
    except NotAnIndex:
        return False


def _open_side(
    pool: SessionPool,
    operand: StrPath | int,
    selector: Selector,
    notify: Callable[[str], None],
    stack: ExitStack,
) -> tuple[Side, str | int | None]:
    """Return the build that `operand` names, and `operand` as `load_side` takes it."""
    name: str | int | None = operand if isinstance(operand, int) else escape_non_utf8(os.fspath(operand))
    if not isinstance(operand, int) and is_index_file(operand):
        pool, name = stack.enter_context(closing(SessionPool(operand, notify=notify))), None
    return load_side(stack.enter_context(pool.acquire_session()), name, selector), name


def diff_builds(
    pool: SessionPool,
    operands: list[StrPath | int],
    selector: Selector,
    options: DiffOptions,
    fail_on: str | Iterable[str],
) -> BuildDiff:
    """Compare two `operands`, or one with its previous build. Objects and labels are looked up in `pool`."""
    rule_lists = [fail_on] if isinstance(fail_on, str) else fail_on
    rules = [parse_rule(text) for rule_list in rule_lists for text in rule_list.split(",")]
    with ExitStack() as stack, pause_gc():
        notify = stack.enter_context(pool.acquire_session()).notify_once
        sides = [_open_side(pool, operand, selector, notify, stack) for operand in operands]
        new = sides[-1][0]
        old = sides[0][0] if len(sides) > 1 else load_previous_side(*sides[0])
        diff = compare_builds(old, new, options)
    if options.function and not (diff.old_size or diff.new_size):
        raise BadRequest(f"{options.function}: neither build has such a function")
    return diff._replace(violations=find_violations(rules, diff))
