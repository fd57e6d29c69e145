"""Turning a GPU recording into a profile: each memory stall is attributed to the load that it waits for."""

from collections import Counter, defaultdict
from functools import cache

from cidx.core.addresses import to_unsigned
from cidx.core.errors import BadInput, BadRequest
from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import PcRule
from cidx.queries.base.session import Session
from cidx.queries.lookup.functions import Function
from cidx.queries.profiles.readers.gpu.recording import GpuRecording, RecordedCode, SampleKey
from cidx.queries.profiles.records import EventProfile, Profile, Site, Stack
from cidx.queries.profiles.reports.unresolved import summarize_unresolved
from cidx.queries.profiles.resolve.gpu.amd_stalls import AmdStallAnalyzer
from cidx.queries.profiles.resolve.gpu.flow import load_flow
from cidx.queries.profiles.resolve.gpu.matching import CodeLocation, CodeMatcher
from cidx.queries.profiles.resolve.gpu.nvidia_stalls import NvidiaStallAnalyzer
from cidx.queries.runtime.instruction_cache import InstructionCache
from cidx.queries.runtime.pc_adjustment import CALL, EXACT

NO_LOAD = (
    "no_load"  # the rule for a stall that stays where it was sampled, as its function has no pending load
)

_EXPLANATIONS = {
    "sample": "GPU samples: each memory stall is charged to the load that it waits for",
    "exact": "--pc exact: addresses stay as recorded",
}
_NO_TEXT = Failure(Reason.INSUFFICIENT_DATA, "the profiler recorded no instruction there")
_FUNCTION = "SELECT name, address FROM functions WHERE id = ?"
_CALLS = "SELECT caller_id, address FROM _calls WHERE callee_id = ?1 AND caller_id != ?1 ORDER BY address"


class _Attributor:
    def __init__(self, session: Session, matcher: CodeMatcher, is_nvidia: bool, rule: PcRule) -> None:
        self._session, self._matcher, self._rule = session, matcher, rule
        self._analyzer_type = NvidiaStallAnalyzer if is_nvidia else AmdStallAnalyzer
        self._get_callers = cache(self._find_callers)
        self.stacks: dict[str, Counter[tuple[Site, ...]]] = defaultdict(Counter)  # by event
        self.unindexed_sites: set[Site] = set()

    def _make_site(self, object_id: int, addresses: list[int], raw_address: int, rule: str) -> Site:
        """Return a site at the first of `addresses`. The others are its candidates."""
        address, *candidates = map(to_unsigned, addresses)
        path = self._session.get_object_path(object_id)
        return Site(object_id, path, address, to_unsigned(raw_address), rule, tuple(candidates), None, None)

    def _find_callers(self, object_id: int, function_id: int | None) -> tuple[Site, ...]:
        """Return the calls that lead from a kernel to `function_id`, as far as each function has one caller."""
        callers: dict[int | None, Site] = {}
        while function_id not in callers:
            calls = self._session.fetch_rows(_CALLS, [function_id])
            if len({caller_id for caller_id, _ in calls}) != 1:
                break
            addresses = [address for _, address in calls]
            callers[function_id] = self._make_site(object_id, addresses, addresses[0], CALL)
            function_id = calls[0][0]
        return tuple(callers.values())

    def _add_unresolved(self, code: RecordedCode, key: SampleKey, failure: Failure) -> None:
        raw_address = code.load_address + key.offset
        site = Site(None, code.path or code.name, None, raw_address, None, (), None, failure.message)
        site = site._replace(stall_reason=key.stall_reason)
        if failure.reason is Reason.NOT_INDEXED:
            self.unindexed_sites.add(site)
        self.stacks[key.event][site,] += code.counts[key]

    def _add_function(
        self, code: RecordedCode, location: CodeLocation, function_id: int | None, keys: list[SampleKey]
    ) -> None:
        object_id = location.object_id
        stalls = {
            key
            for key in (keys if self._rule == "sample" and function_id is not None else ())
            if self._analyzer_type.is_memory_stall(key.stall_reason, code.texts[key.offset])
        }
        causes: dict[SampleKey, tuple[str, list[int]]] = {}
        if stalls:
            [(name, entry)] = self._session.fetch_rows(_FUNCTION, [function_id])
            flow = load_flow(self._session, Function(function_id or 0, object_id, name, entry))
            analyzer = self._analyzer_type(flow, location.target)
            addresses = [instruction.address for instruction in flow.instructions]
            indexes = {address: index for index, address in enumerate(addresses)}
            for key in stalls:
                index = indexes[to_unsigned(location.get_address(key.offset))]
                rule, cause_indexes = analyzer.find_causes(index, key.stall_reason)
                causes[key] = (
                    rule if cause_indexes else NO_LOAD,
                    [addresses[cause] for cause in cause_indexes],
                )
        for key in keys:
            raw_address = location.get_address(key.offset)
            rule, addresses = causes.get(key, (EXACT, []))
            site = self._make_site(object_id, addresses or [raw_address], raw_address, rule)
            stack = (site._replace(stall_reason=key.stall_reason), *self._get_callers(object_id, function_id))
            self.stacks[key.event][stack] += code.counts[key]

    def add_code(self, code: RecordedCode) -> None:
        location = self._matcher.match(code)
        if isinstance(location, Failure):
            for key in code.counts:
                self._add_unresolved(code, key, location)
            return
        rows = InstructionCache(self._session, location.object_id)
        rows.fetch_blocks([location.get_address(key.offset) for key in code.counts])
        keys_by_function: dict[int | None, list[SampleKey]] = defaultdict(list)
        for key in code.counts:
            if key.offset in code.texts:
                block = rows.blocks[location.get_address(key.offset)]
                keys_by_function[block.function_id if block else None].append(key)
            else:
                self._add_unresolved(code, key, _NO_TEXT)
        for function_id, keys in keys_by_function.items():
            self._add_function(code, location, function_id, keys)


def attribute_gpu_samples(
    session: Session, ids: list[int], name: str, recording: GpuRecording, requested_rule: PcRule | None
) -> Profile:
    rule = requested_rule or "sample"
    if rule not in _EXPLANATIONS:
        raise BadRequest(f"--pc {rule}: the rule for a GPU profile must be sample or exact")
    if not recording.code:
        raise BadInput(f"{name}: it holds no samples")
    for notice in recording.notices:
        session.notify_once(f"{name}: {notice}")
    matcher = CodeMatcher(session, ids, recording.vendor)
    attributor = _Attributor(session, matcher, recording.vendor == "nvidia", rule)
    for code in recording.code:
        attributor.add_code(code)
    events = []
    for event, counts in attributor.stacks.items():
        site_indexes: dict[Site, int] = {}
        stacks = [
            Stack(tuple(site_indexes.setdefault(site, len(site_indexes)) for site in stack), count, count)
            for stack, count in counts.items()
        ]
        sites = list(site_indexes)
        unresolved = summarize_unresolved(sites, stacks, attributor.unindexed_sites)
        events.append(EventProfile(event, rule, _EXPLANATIONS[rule], sites, stacks, unresolved))
    return Profile(name, tuple(sorted(events, key=lambda event_profile: -event_profile.samples)))
