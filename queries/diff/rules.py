"""The rules of `diff --fail-on`."""

import re
from typing import NamedTuple

from cidx.core.errors import BadRequest
from cidx.queries.diff.records import BuildDiff, FunctionChange

_TOTAL_SIZE = "size"
_STATUSES = ("changed", "added", "removed", "renamed")
# The metric of FunctionChange for each name in a rule.
_METRICS = {
    "function-size": "size",
    "frame": "frame_size",
    "registers": "registers",
    "spills": "spills",
    "shared": "shared_bytes",
    "scratch": "scratch_bytes",
}
_RULE = re.compile(r"([a-z-]+)(?:\+(\d{1,18}(?:\.\d+)?)(%?)|>(\d{1,18}))?")
_MAX_NAMED_FUNCTIONS = 3


class Rule(NamedTuple):
    """A `subject` with a `limit` on its value, or else with the growth that it is allowed."""

    text: str
    subject: str
    allowed_growth: float
    is_percentage: bool
    limit: int | None

    def is_exceeded(self, old_value: int, new_value: int) -> bool:
        if self.limit is not None:
            return new_value > self.limit
        if self.is_percentage:
            return 100 * (new_value - old_value) > self.allowed_growth * old_value
        return new_value - old_value > self.allowed_growth


def parse_rule(text: str) -> Rule:
    match = _RULE.fullmatch("".join(text.lower().split()))
    if not match or not (match[0] in _STATUSES or match[1] in (_TOTAL_SIZE, *_METRICS)):
        raise BadRequest(
            f'"{text}" is not a rule; expected one of {", ".join(_STATUSES)}, or one of'
            f" {', '.join([_TOTAL_SIZE, *_METRICS])} with an optional +N, +N% or >N"
        )
    limit = None if match[4] is None else int(match[4])
    return Rule(match[0], match[1], float(match[2] or 0), bool(match[3]), limit)


def _is_violated_by(rule: Rule, change: FunctionChange) -> bool:
    old_value, new_value = change.get_values(_METRICS[rule.subject])
    if new_value is None:
        return False
    if old_value is None and rule.limit is None:
        # Every function has a size, a frame and registers, but a new kernel should have no spills.
        return change.status == "added" and rule.subject == "spills" and rule.is_exceeded(0, new_value)
    return rule.is_exceeded(old_value or 0, new_value)


def _format_name(change: FunctionChange) -> str:
    name = change.function or hex(change.new_address or change.old_address or 0)
    return f"{name} [{change.target}]" if change.target else name


def _list_offenders(rule: Rule, diff: BuildDiff) -> list[str]:
    if rule.subject == _TOTAL_SIZE:
        is_exceeded = rule.is_exceeded(diff.old_size, diff.new_size)
        return [f"the code went from {diff.old_size:,} to {diff.new_size:,} bytes"] if is_exceeded else []
    if rule.subject == "renamed":
        return [f"{function.old_function} is now {function.new_function}" for function in diff.renamed]
    if rule.subject in _STATUSES:
        offenders = [
            f"{_format_name(change)} was {change.status}"
            for change in diff.changes
            if rule.subject in ("changed", change.status)
        ]
        if rule.subject == "changed" and diff.uncompared_count:
            offenders.append(f"{diff.uncompared_count:,} functions could not be compared")
        return offenders
    return [
        f"{_format_name(change)} has {change.get_values(_METRICS[rule.subject])[1]:,}"
        for change in diff.changes
        if _is_violated_by(rule, change)
    ]


def find_violations(rules: list[Rule], diff: BuildDiff) -> tuple[str, ...]:
    """Return a message for each of `rules` that `diff` meets."""
    messages = []
    for rule in rules:
        if offenders := _list_offenders(rule, diff):
            if len(offenders) > _MAX_NAMED_FUNCTIONS:
                offenders[_MAX_NAMED_FUNCTIONS:] = [f"and {len(offenders) - _MAX_NAMED_FUNCTIONS:,} more"]
            messages.append(f"{rule.text}: {'; '.join(offenders)}")
    return tuple(messages)
