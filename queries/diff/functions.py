"""Loading the functions of a group of objects, and pairing those of two builds."""

import os
from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

from cidx.core.columns import new_record
from cidx.core.demangle import STUB_SUFFIX
from cidx.core.name_counters import strip_name_counters
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.diff.matching import pair_by_keys
from cidx.queries.diff.operands import DiffObject
from cidx.queries.diff.records import KERNEL_METRICS

_FUNCTIONS = """
SELECT name, fingerprint, size, id, object_id, address FROM functions WHERE object_id = ? ORDER BY address
"""
_STUB_SECTIONS = """
SELECT address, address + size FROM _regions WHERE object_id = ? AND executable
  AND (section GLOB '.plt*' OR section GLOB '*__stub*' OR section IN ('.iplt', '.MIPS.stubs'))
"""
_KERNELS = f"""
SELECT k.object_id, k.address, {", ".join(KERNEL_METRICS)}
FROM json_each(?) j CROSS JOIN kernels k ON k.object_id = j.value
"""
_DETAILS = """
SELECT f.id, f.file, f.frame_size,
  NOT EXISTS (SELECT 1 FROM symbols WHERE object_id = f.object_id AND address = f.address AND binding != 'local')
FROM json_each(?) j CROSS JOIN functions f ON f.id = j.value
"""
_UNNAMED_CALLEES = """
SELECT c.caller_id, c.callee_id FROM json_each(?) j CROSS JOIN _calls c ON c.object_id = j.value
CROSS JOIN functions f ON f.id = c.callee_id WHERE f.name IS NULL ORDER BY c.object_id, c.address
"""
_ADDRESS = 5
_MAX_SIZE_DIFFERENCE = 0.3


class Function(NamedTuple):
    name: str | None
    fingerprint: int | None
    size: int
    id: int
    object_id: int
    address: int  # signed


class FunctionDetails(NamedTuple):
    file: str | None
    frame_size: int | None
    is_local: bool


FunctionPair = tuple[Function, Function]
_Key = Callable[[Function], Hashable]


class FunctionSet:
    """The functions of `objects`, without the linker's stubs: those only reflect what the code imports."""

    def __init__(self, session: Session, objects: list[DiffObject]) -> None:
        self.session = session
        self.objects = {record.id: record for record in objects}
        self.functions = [function for record in objects for function in self._load_functions(record.id)]
        self.resources: dict[tuple[int, int], tuple[int | None, ...]] = {
            row[:2]: row[2:] for row in session.fetch_rows(_KERNELS, [format_json_array(self.objects)])
        }
        self.details: dict[int, FunctionDetails] = {}

    def _load_functions(self, object_id: int) -> list[Function]:
        rows = self.session.fetch_rows(_FUNCTIONS, [object_id])
        for start, end in self.session.fetch_rows(_STUB_SECTIONS, [object_id]):
            rows = [row for row in rows if not start <= row[_ADDRESS] < end]
        return [new_record(Function, row) for row in rows if not (row[0] and row[0].endswith(STUB_SUFFIX))]

    def load_details(self, functions: list[Function]) -> None:
        ids = format_json_array(function.id for function in functions if function.id not in self.details)
        self.details |= {
            row[0]: FunctionDetails(*row[1:]) for row in self.session.fetch_rows(_DETAILS, [ids])
        }

    def get_resources(self, function: Function) -> tuple[int | None, ...] | None:
        """Return the KERNEL_METRICS of `function`, or None if it is no kernel."""
        return self.resources.get((function.object_id, function.address))

    def list_unnamed_callees(self) -> dict[int, list[int]]:
        """Return the ids of the unnamed functions that each function calls, in the order of the calls."""
        callees: dict[int, list[int]] = {}
        for caller_id, callee_id in self.session.fetch_rows(
            _UNNAMED_CALLEES, [format_json_array(self.objects)]
        ):
            callees.setdefault(caller_id, []).append(callee_id)
        return callees


class _Candidate(NamedTuple):
    """A function with what tells it from others of its name."""

    function: Function
    name: str | None  # without counters
    path: tuple[str, ...]  # the components of its source file's path
    member: str  # the archive member, or ""
    is_local: bool


def _make_candidates(functions: list[Function], owner: FunctionSet) -> list[_Candidate]:
    owner.load_details([function for function in functions if function.name])
    candidates = []
    for function in functions:
        file, _, is_local = owner.details.get(function.id, (None, None, True))
        record = owner.objects[function.object_id]
        candidates.append(
            _Candidate(
                function,
                function.name and strip_name_counters(function.name),
                tuple(os.path.normpath(file.replace("\\", "/")).split("/")) if file else (),
                record.name if record.parent_id and not record.target else "",
                is_local,
            )
        )
    return candidates


def _index_unique_names(functions: list[Function]) -> dict[str | None, Function]:
    by_name = {function.name: function for function in functions}
    if len(by_name) < len(functions):
        for name, count in Counter([function.name for function in functions]).items():
            if count > 1:
                del by_name[name]
    by_name.pop(None, None)
    return by_name


def _pair_identical(
    old: FunctionSet, new: FunctionSet
) -> tuple[list[FunctionPair], list[Function], list[Function]]:
    """Pair the functions that have one unique name and one fingerprint, which are most."""
    old_by_name, new_by_name = _index_unique_names(old.functions), _index_unique_names(new.functions)
    pairs = {
        name: (old_function, new_function)
        for name, new_function in new_by_name.items()
        if (old_function := old_by_name.get(name)) and old_function.fingerprint == new_function.fingerprint
    }
    return (
        list(pairs.values()),
        [function for function in old.functions if function.name not in pairs],
        [function for function in new.functions if function.name not in pairs],
    )


def _make_path_key(component_count: int, with_fingerprint: bool) -> Callable[[_Candidate], Hashable]:
    return lambda candidate: (
        (
            candidate.name,
            candidate.path[-component_count:],
            with_fingerprint and candidate.function.fingerprint,
        )
        if candidate.name and candidate.path
        else None
    )


def _pair_by_name(
    old: list[_Candidate], new: list[_Candidate]
) -> tuple[list[tuple[_Candidate, _Candidate]], list[_Candidate], list[_Candidate]]:
    """Two builds may be from different directories, so ever shorter suffixes of the source paths are compared."""
    has_sources = any(candidate.path for candidate in old) and any(candidate.path for candidate in new)
    keys: list[Callable[[_Candidate], Hashable]] = [
        *(_make_path_key(count, is_exact) for count in (3, 2, 1) for is_exact in (True, False)),
        lambda candidate: (
            candidate.name and (candidate.name, candidate.member, candidate.function.fingerprint)
        ),
        lambda candidate: candidate.name and (candidate.name, candidate.function.fingerprint),
    ]
    pairs, old, new = pair_by_keys(old, new, keys)

    def get_name(candidate: _Candidate) -> str | None:
        """Return None for a static function whose source file has no counterpart."""
        return None if has_sources and candidate.is_local and candidate.path else candidate.name

    keys = [
        lambda candidate: get_name(candidate) and (candidate.function.name, candidate.member),
        lambda candidate: get_name(candidate) and (candidate.name, candidate.function.size),
        get_name,
    ]
    more_pairs, old, new = pair_by_keys(old, new, keys)
    return pairs + more_pairs, old, new


def _pair_by_callers(
    pairs: list[FunctionPair],
    unpaired: tuple[list[Function], list[Function]],
    old: FunctionSet,
    new: FunctionSet,
) -> tuple[list[Function], list[Function]]:
    """Add to `pairs` the unnamed functions that paired functions call at the same call sites. Return the rest."""
    old_by_id, new_by_id = ({function.id: function for function in functions} for functions in unpaired)
    if not all(any(function.name is None for function in functions) for functions in unpaired):
        return unpaired
    old_callees, new_callees = old.list_unnamed_callees(), new.list_unnamed_callees()
    old_fingerprints, new_fingerprints = (
        Counter(function.fingerprint for function in functions) for functions in unpaired
    )
    for old_caller, new_caller in pairs:  # which grows
        old_ids, new_ids = old_callees.get(old_caller.id, []), new_callees.get(new_caller.id, [])
        if old_caller.fingerprint != new_caller.fingerprint:
            old_ids = [callee_id for callee_id in dict.fromkeys(old_ids) if callee_id in old_by_id]
            new_ids = [callee_id for callee_id in dict.fromkeys(new_ids) if callee_id in new_by_id]
            if len(old_ids) != 1:
                continue
        for old_id, new_id in zip(old_ids, new_ids, strict=True) if len(old_ids) == len(new_ids) else ():
            if old_id in old_by_id and new_id in new_by_id:
                old_value, new_value = old_by_id[old_id].fingerprint, new_by_id[new_id].fingerprint
                # A function whose code is in both builds equally often did not change.
                if old_value == new_value or (
                    old_fingerprints[old_value] > new_fingerprints[old_value]
                    and new_fingerprints[new_value] > old_fingerprints[new_value]
                ):
                    pairs.append((old_by_id.pop(old_id), new_by_id.pop(new_id)))
                    old_fingerprints[old_value] -= 1
                    new_fingerprints[new_value] -= 1
    return list(old_by_id.values()), list(new_by_id.values())


def _group_by_gap(
    functions: list[Function], unpaired: list[Function], pair_numbers: dict[int, int]
) -> dict[tuple[int | None, int | None], list[Function]]:
    """Return the unnamed `unpaired` functions, keyed by the numbers of the pairs before and after them."""
    unpaired_ids = {function.id for function in unpaired if function.name is None}
    gaps: dict[tuple[int | None, int | None], list[Function]] = {}
    gap, previous_number = [], None
    for function in functions:
        if function.id in unpaired_ids:
            gap.append(function)
        elif function.id in pair_numbers:
            if gap:
                gaps[previous_number, pair_numbers[function.id]], gap = gap, []
            previous_number = pair_numbers[function.id]
    return gaps | ({(previous_number, None): gap} if gap else {})


def _pair_by_position(
    pairs: list[FunctionPair],
    unpaired: tuple[list[Function], list[Function]],
    old: FunctionSet,
    new: FunctionSet,
) -> tuple[list[Function], list[Function]]:
    """Add to `pairs` the unnamed functions of similar size at one position between paired neighbours."""
    old_gaps, new_gaps = (
        _group_by_gap(
            owner.functions, unpaired[side], {pair[side].id: number for number, pair in enumerate(pairs)}
        )
        for side, owner in enumerate((old, new))
    )
    new_pairs = [
        (before, after)
        for key, gap in old_gaps.items()
        if len(gap) == len(new_gaps.get(key, ())) and key != (None, None)
        for before, after in zip(gap, new_gaps[key], strict=True)
        if abs(before.size - after.size) <= _MAX_SIZE_DIFFERENCE * max(before.size, after.size)
    ]
    pairs += new_pairs
    paired_old, paired_new = ({pair[side].id for pair in new_pairs} for side in (0, 1))
    return (
        [function for function in unpaired[0] if function.id not in paired_old],
        [function for function in unpaired[1] if function.id not in paired_new],
    )


def pair_functions(
    old: FunctionSet, new: FunctionSet
) -> tuple[list[FunctionPair], list[Function], list[Function]]:
    """Return the pairs, the functions that only `old` has, and those that only `new` has."""
    pairs, removed, added = _pair_identical(old, new)
    named_pairs, old_rest, new_rest = _pair_by_name(
        _make_candidates([function for function in removed if function.name], old),
        _make_candidates([function for function in added if function.name], new),
    )
    pairs += [
        (old_candidate.function, new_candidate.function) for old_candidate, new_candidate in named_pairs
    ]
    removed = [function for function in removed if not function.name] + [entry.function for entry in old_rest]
    added = [function for function in added if not function.name] + [entry.function for entry in new_rest]

    # Many small functions have the same code, so only a unique fingerprint shows a rename.
    unique_pairs, removed, added = pair_by_keys(
        removed, added, [lambda function: function.fingerprint], only_unique=True
    )
    pairs += unique_pairs
    if Counter(function.fingerprint for function in removed) != Counter(
        function.fingerprint for function in added
    ):
        removed, added = _pair_by_callers(pairs, (removed, added), old, new)
    unnamed_keys: list[_Key] = [lambda function: None if function.name else function.fingerprint]
    unnamed_pairs, removed, added = pair_by_keys(removed, added, unnamed_keys)
    pairs += unnamed_pairs
    if all(any(not function.name and function.fingerprint for function in side) for side in (removed, added)):
        removed, added = _pair_by_position(pairs, (removed, added), old, new)
        removed, added = _pair_by_callers(pairs, (removed, added), old, new)
    return pairs, removed, added
