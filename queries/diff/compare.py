"""Comparing the functions and sections of two builds."""

import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from cidx.core.addresses import to_unsigned
from cidx.core.demangle import extract_base_name
from cidx.core.name_counters import strip_name_counters
from cidx.queries.base.lines_only import describe_lines_only
from cidx.queries.base.session import format_json_array
from cidx.queries.diff.causes import SourceSizes, compare_inlined, compare_lines, list_rewritten_lines
from cidx.queries.diff.functions import Function, FunctionSet, pair_functions
from cidx.queries.diff.operands import ObjectGroup, Side, pair_objects
from cidx.queries.diff.records import (
    KERNEL_METRICS,
    AlignedInstruction,
    BuildDiff,
    ChangeStatus,
    FunctionChange,
    RenamedFunction,
    SectionTotal,
)

_SECTIONS = """
SELECT s.name, s.size FROM json_each(?) j CROSS JOIN sections s ON s.object_id = j.value
WHERE s.address IS NOT NULL AND s.size > 0
"""
# The sections that a compiler makes for each function or variable count as one.
_SECTION_FAMILY = re.compile(
    r"\.(?:data\.rel\.ro|text|rodata|t?data|t?bss|gcc_except_table|nv\.constant\d+|nv\.shared|nv\.local)(?=\.)"
)
_NO_RESOURCES = (None,) * len(KERNEL_METRICS)


class DiffOptions(NamedTuple):
    target: str | None
    function: str | None  # a name or a glob: only these functions
    explained_count: int | None  # how many changed functions get their causes; None for all
    with_instructions: bool


class _Difference(NamedTuple):
    """A change, with the functions to read its causes from."""

    change: FunctionChange
    old: Function | None
    new: Function | None


def _matches_name(function: Function | None, pattern: str) -> bool:
    name = function and (function.name or hex(to_unsigned(function.address)))
    return bool(name) and any(
        candidate == pattern or fnmatchcase(candidate, pattern)
        for candidate in (name or "", (name or "").partition("(")[0], extract_base_name(name or ""))
    )


def _list_values(function: Function | None, owner: FunctionSet) -> tuple[int | None, ...]:
    """Return the METRICS of `function`, its address and its object's id."""
    if function is None:
        return (None, None, *_NO_RESOURCES, None, None)
    return (
        function.size,
        owner.details[function.id].frame_size,
        *(owner.get_resources(function) or _NO_RESOURCES),
        to_unsigned(function.address),
        function.object_id,
    )


def _is_renamed(old: Function, new: Function) -> bool:
    return bool(old.name and new.name and strip_name_counters(old.name) != strip_name_counters(new.name))


def _rank_effect(difference: _Difference) -> tuple[object, ...]:
    change = difference.change
    deltas = [
        -abs((new_value or 0) - (old_value or 0))
        for old_value, new_value in map(change.get_values, ("size", "spills", "registers", "frame_size"))
    ]
    return *deltas, -change.size_delta, change.function or "", change.object, change.target or ""


def _describe_missing_fingerprints(functions: FunctionSet) -> Iterator[str]:
    for object_id in sorted(
        {function.object_id for function in functions.functions if function.fingerprint is None}
    ):
        record = functions.objects[object_id]
        if record.lines_only:
            yield describe_lines_only(functions.session, [object_id], "fingerprints") or ""
        elif not record.decoder:
            cause = "no decoder read its instructions" if record.has_code else "the index lacks its code"
            yield f"{record.path} has no fingerprints: {cause}"
        else:
            yield f'{record.path} was indexed without fingerprints; "cidx build" on that file adds them'


class _Comparison:
    """Accumulates the differences of each pair of object groups."""

    def __init__(self, old: Side, new: Side, function_pattern: str | None) -> None:
        self._old, self._new, self._pattern = old, new, function_pattern
        self.differences: list[_Difference] = []
        self.renamed: list[RenamedFunction] = []
        self.sections: list[SectionTotal] = []
        self.old_size = self.new_size = self.unchanged_count = self.uncompared_count = 0

    def add_group(self, group: ObjectGroup) -> None:
        old, new = FunctionSet(self._old.session, group.old), FunctionSet(self._new.session, group.new)
        self._add_sections(group)
        self._notify_limits(group, old, new)
        pairs, removed, added = pair_functions(old, new)
        if pattern := self._pattern:
            pairs = [pair for pair in pairs if any(_matches_name(function, pattern) for function in pair)]
            removed = [function for function in removed if _matches_name(function, pattern)]
            added = [function for function in added if _matches_name(function, pattern)]
        self.old_size += sum([pair[0].size for pair in pairs]) + sum(function.size for function in removed)
        self.new_size += sum([pair[1].size for pair in pairs]) + sum(function.size for function in added)
        changed = [pair for pair in pairs if self._compare_pair(group, *pair, old, new)]
        if any(function.fingerprint is None for function in chain(old.functions, new.functions)):
            removed, added = self._drop_unidentified(removed, added, bool(group.old and group.new))
        old.load_details(removed + [pair[0] for pair in changed])
        new.load_details(added + [pair[1] for pair in changed])
        for pair in changed:
            self._add_difference(group, "changed", *pair, old, new)
        for function in removed:
            self._add_difference(group, "removed", function, None, old, new)
        for function in added:
            self._add_difference(group, "added", None, function, old, new)

    def _drop_unidentified(
        self, removed: list[Function], added: list[Function], has_both_builds: bool
    ) -> tuple[list[Function], list[Function]]:
        """Without fingerprints, an unnamed function cannot be found in the other build."""
        if not has_both_builds:
            return removed, added
        self.uncompared_count += sum(function.name is None for function in added)
        return [function for function in removed if function.name], [
            function for function in added if function.name
        ]

    def _compare_pair(
        self, group: ObjectGroup, before: Function, after: Function, old: FunctionSet, new: FunctionSet
    ) -> bool:
        """Return whether the function changed, and count it if not."""
        if before.fingerprint is None or after.fingerprint is None:
            is_changed = before.size != after.size
            self.uncompared_count += not is_changed
            return is_changed
        if before.fingerprint != after.fingerprint:
            return True
        if new.resources and old.get_resources(before) != new.get_resources(after):
            return True
        self.unchanged_count += 1
        if before.name != after.name and _is_renamed(before, after):
            self.renamed.append(
                RenamedFunction(group.name, group.target, before.name or "", after.name or "")
            )
        return False

    def _add_difference(
        self,
        group: ObjectGroup,
        status: ChangeStatus,
        before: Function | None,
        after: Function | None,
        old: FunctionSet,
        new: FunctionSet,
    ) -> None:
        function, owner = (after, new) if after else (before, old)
        assert function
        values = zip(_list_values(before, old), _list_values(after, new), strict=True)
        change = FunctionChange._make(
            (
                function.name or (before and before.name),
                group.target,
                status,
                *chain.from_iterable(values),
                owner.objects[function.object_id].path,
                owner.details[function.id].file,
                before.name if before and after and _is_renamed(before, after) else None,
                *FunctionChange._field_defaults.values(),
            )
        )
        self.differences.append(_Difference(change, before, after))

    def _add_sections(self, group: ObjectGroup) -> None:
        old_sizes, new_sizes = Counter[str](), Counter[str]()
        for sizes, side, objects in ((old_sizes, self._old, group.old), (new_sizes, self._new, group.new)):
            for name, size in side.session.fetch_rows(
                _SECTIONS, [format_json_array(row.id for row in objects)]
            ):
                sizes[family[0] if (family := _SECTION_FAMILY.match(name)) else name] += size
        self.sections += [
            SectionTotal(group.name, group.target, name, old_sizes[name], new_sizes[name])
            for name in new_sizes | old_sizes
        ]

    def _notify_limits(self, group: ObjectGroup, old: FunctionSet, new: FunctionSet) -> None:
        if not (group.old and group.new):
            return
        notify = self._new.session.notify_once
        for message in chain(_describe_missing_fingerprints(old), _describe_missing_fingerprints(new)):
            notify(message)
        old_stripped, new_stripped = (
            2 * sum(function.name is None for function in side.functions) > len(side.functions)
            for side in (old, new)
        )
        if old_stripped != new_stripped:
            notify(
                f"{group.name}: only the {'old' if old_stripped else 'new'} build is stripped, so a function that"
                " refers to a local symbol differs; index its debug file too"
            )


def _explain_change(difference: _Difference, old: Side, new: Side, with_instructions: bool) -> FunctionChange:
    change, before, after = difference
    assert before and after
    old_sizes, new_sizes = SourceSizes(old.session, before), SourceSizes(new.session, after)
    has_lines = old_sizes.has_lines and new_sizes.has_lines
    inlined, lines = (
        (compare_inlined(old_sizes, new_sizes), compare_lines(old_sizes, new_sizes))
        if has_lines
        else ((), ())
    )
    instructions: tuple[AlignedInstruction, ...] = ()
    if with_instructions or (has_lines and not lines):
        from cidx.queries.diff.instructions import align_instructions

        instructions = align_instructions(old.session, before, new.session, after)
    return change._replace(
        inlined=inlined,
        lines=lines or list_rewritten_lines(instructions),
        instructions=instructions if with_instructions else (),
    )


def compare_builds(old: Side, new: Side, options: DiffOptions) -> BuildDiff:
    comparison = _Comparison(old, new, options.function)
    for group in pair_objects(old, new, options.target):
        comparison.add_group(group)
    differences = sorted(comparison.differences, key=_rank_effect)
    changes = [difference.change for difference in differences]
    changed_indexes = [index for index, change in enumerate(changes) if change.status == "changed"]
    for index in changed_indexes[: options.explained_count]:
        changes[index] = _explain_change(differences[index], old, new, options.with_instructions)
    return BuildDiff(
        old.description,
        new.description,
        tuple(changes),
        tuple(comparison.renamed),
        tuple(comparison.sections),
        comparison.old_size,
        comparison.new_size,
        comparison.unchanged_count,
        comparison.uncompared_count,
    )
