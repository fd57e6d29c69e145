"""Attributing recorded samples and their callers to instructions."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE, to_unsigned
from cidx.core.columns import new_record
from cidx.core.failures import Failure, Reason
from cidx.queries.base.records import PcRule
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.lookup.regions import iter_containing_regions
from cidx.queries.profiles.readers.events import TIMER_EVENTS
from cidx.queries.profiles.records import EventProfile, Site, Stack
from cidx.queries.profiles.reports.unresolved import summarize_unresolved
from cidx.queries.profiles.resolve.stacks import ResolvedFrame
from cidx.queries.runtime import pc_adjustment
from cidx.queries.runtime.instruction_cache import Instruction, InstructionCache
from cidx.queries.runtime.pc_adjustment import PcAdjustment, adjust_pcs

SYSTEM_CALL: Final = "syscall"  # the rule for a caller that entered the kernel by a system call

_EFFECTS: Final = {
    "sample": "each is charged to the instruction that ran before the recorded one",
    "return": "each is charged to the call that ends at the recorded address",
    "exact": "addresses stay as recorded",
}


def choose_rule(event: str | None, is_list: bool, requested_rule: PcRule | None) -> tuple[PcRule, str]:
    """Return the pc rule for the samples of `event`, and an explanation. `requested_rule` overrides the default."""
    rule: PcRule = requested_rule or "exact"
    if requested_rule:
        cause = f"--pc {requested_rule}"
    elif event is None:
        cause = "a plain list" if is_list else "no event is named"
        return rule, f"{cause}, so the skid is unknown: {_EFFECTS[rule]}; for timer samples, give --pc sample"
    elif event.startswith(TIMER_EVENTS):
        rule, cause = "sample", "timer samples"
    else:
        cause = "not a timer event, so its skid is unknown"
    return rule, f"{cause}: {_EFFECTS[rule]}"


@final
class _SampleAttributor:
    def __init__(self, session: Session, frames: list[ResolvedFrame]) -> None:
        self._session, self._frames = session, frames
        self.sites: dict[Site, int] = {}
        self.unindexed_sites: set[Site] = set()
        self._unwound: set[int] = set()

    def _group_by_object(self, frame_ids: Iterable[int]) -> dict[int, dict[int, int]]:
        """Return the address of each resolved frame in `frame_ids`, by object id and frame id."""
        addresses: dict[int, dict[int, int]] = defaultdict(dict)
        for frame_id in frame_ids:
            if isinstance(location := self._frames[frame_id].location, ObjectAddress):
                addresses[location.object_id][frame_id] = location.address
        return addresses

    def _intern_site(self, frame_id: int, adjustment: PcAdjustment | None) -> int:
        location, recorded, path, symbol, _ = self._frames[frame_id]
        if isinstance(location, Failure):
            site = Site(None, path, None, recorded, None, (), symbol, location.message)
            if location.reason is Reason.NOT_INDEXED:
                self.unindexed_sites.add(site)
        else:
            assert adjustment is not None  # every resolved frame has an adjustment
            address, rule, candidates = adjustment
            fields = (
                location.object_id,
                self._session.get_object_path(location.object_id),
                to_unsigned(address),
                to_unsigned(location.address),
                rule,
                tuple([to_unsigned(candidate) for candidate in candidates]),
                None,
                None,
                None,
                0,
            )
            site = new_record(Site, fields)
        return self.sites.setdefault(site, len(self.sites))

    def _intern_sites(self, frame_ids: set[int], adjustments: dict[int, PcAdjustment]) -> dict[int, int]:
        return {
            frame_id: self._intern_site(frame_id, adjustments.get(frame_id)) for frame_id in sorted(frame_ids)
        }

    def _adjust_frames(self, frame_ids: Iterable[int], rule: str, shift: int = 0) -> dict[int, PcAdjustment]:
        adjustments: dict[int, PcAdjustment] = {}
        for object_id, frames in self._group_by_object(frame_ids).items():
            addresses = [address + shift for address in frames.values()]
            adjustments.update(
                zip(frames, adjust_pcs(self._session, object_id, addresses, rule), strict=True)
            )
        return adjustments

    def _adjust_callers(self, frame_ids: set[int]) -> dict[int, PcAdjustment]:
        """Adjust the return addresses `frame_ids`. If perf unwound a stack by DWARF, it already subtracted 1."""
        adjustments = self._adjust_frames(frame_ids, "return")
        doubtful = [
            frame_id
            for frame_id, adjustment in adjustments.items()
            if adjustment.rule_used == pc_adjustment.NO_CALL
        ]
        for frame_id, adjustment in self._adjust_frames(doubtful, "return", 1).items():
            if adjustment.rule_used == pc_adjustment.CALL:
                adjustments[frame_id] = adjustment
                self._unwound.add(frame_id)
        return adjustments

    def _find_preceding_instructions(self, object_id: int, addresses: list[int]) -> list[Instruction | None]:
        """Return the instruction that contains the byte before each of `addresses`."""
        code = InstructionCache(self._session, object_id)
        code.fetch_instructions([address - 1 for address in addresses])
        return [code.instructions[address - 1] for address in addresses]

    def _adjust_interrupted_frames(self, frame_ids: set[int]) -> dict[int, PcAdjustment]:
        """Adjust the first user frames `frame_ids`: each is a fault, interrupt or system call, not a return address."""
        adjustments = self._adjust_frames(frame_ids, "exact")
        for object_id, frames in self._group_by_object(frame_ids).items():
            for frame_id, preceding in zip(
                frames, self._find_preceding_instructions(object_id, list(frames.values())), strict=True
            ):
                if preceding is not None and preceding.form.flow == "syscall":
                    adjustments[frame_id] = PcAdjustment(preceding.address, SYSTEM_CALL, ())
        return adjustments

    def _find_entering_call(self, leaf: int, caller: int) -> PcAdjustment | None:
        """Return the call that led to `leaf`, a sample at a function's entry, if `caller` is certainly that call."""
        entry, return_address = self._frames[leaf].location, self._frames[caller].location
        if (
            isinstance(entry, Failure)
            or isinstance(return_address, Failure)
            or entry.object_id != return_address.object_id
        ):
            return None
        is_unwound = caller in self._unwound
        [call] = self._find_preceding_instructions(return_address.object_id, [return_address.address])
        # Frame pointers skip the caller here, so an indirect call in their chain may be an earlier one.
        if not is_unwound and (call is None or call.target == NO_VALUE):
            return None
        [adjustment] = adjust_pcs(
            self._session, entry.object_id, [entry.address], "sample", [return_address.address + is_unwound]
        )
        return adjustment if adjustment.rule_used == pc_adjustment.CALL else None

    def _find_user_depth(self, stack: tuple[int, ...]) -> i64:
        """Return the depth of the first user frame in `stack` if it was sampled in the kernel; otherwise 0."""
        for depth, frame_id in enumerate(stack):
            if not self._frames[frame_id].in_kernel:
                return depth
        return 0

    def attribute_stacks(self, totals: dict[tuple[int, ...], list[int]], rule: PcRule) -> list[Stack]:
        leaves = {stack[0] for stack in totals}
        starts = {
            stack: depth for stack in totals if len(stack) > 1 and (depth := self._find_user_depth(stack))
        }
        interrupted = {stack[depth] for stack, depth in starts.items()}
        callers = {frame_id for stack in totals for frame_id in stack[1:]}
        leaf_adjustments = self._adjust_frames(leaves, rule)
        leaf_sites = self._intern_sites(leaves, leaf_adjustments)
        caller_sites = self._intern_sites(callers, self._adjust_callers(callers))
        user_sites = self._intern_sites(interrupted, self._adjust_interrupted_frames(interrupted))
        entries = {
            frame_id
            for frame_id, adjustment in leaf_adjustments.items()
            if adjustment.rule_used == pc_adjustment.ENTRY
        }
        entered = {
            pair: self._intern_site(pair[0], call)
            for pair in sorted({stack[:2] for stack in totals if stack[0] in entries and len(stack) > 1})
            if (call := self._find_entering_call(*pair))
        }
        stacks: list[Stack] = []
        for stack, (samples, period) in totals.items():
            sites = [leaf_sites[stack[0]]] + [caller_sites[caller] for caller in stack[1:]]
            if len(stack) > 1:
                if starts and (start := starts.get(stack)):
                    sites[start] = user_sites[stack[start]]
                elif stack[:2] in entered:
                    sites[:2] = [entered[stack[:2]]]
            stacks.append(new_record(Stack, (tuple(sites), samples, period)))
        return stacks


def mark_frames_outside_code(session: Session, frames: list[ResolvedFrame]) -> list[ResolvedFrame]:
    """Return `frames` with a `Failure` for each one outside code: a stale stack value, or a sign of another build."""
    addresses: dict[int, set[int]] = defaultdict(set)
    for frame in frames:
        if isinstance(frame.location, ObjectAddress):
            addresses[frame.location.object_id].add(frame.location.address)
    for object_id, non_code_addresses in addresses.items():
        for region, contained in iter_containing_regions(session, [object_id], sorted(non_code_addresses)):
            non_code_addresses.difference_update(contained if region.executable else ())
    return [
        frame._replace(
            location=Failure(
                Reason.OUT_OF_RANGE,
                f"outside the code of {session.get_object_path(frame.location.object_id)}",
            )
        )
        if isinstance(frame.location, ObjectAddress)
        and frame.location.address in addresses[frame.location.object_id]
        else frame
        for frame in frames
    ]


def attribute_samples(
    session: Session,
    frames: list[ResolvedFrame],
    totals: dict[tuple[int, ...], list[int]],
    event: str | None,
    rule: PcRule,
    attribution: str,
) -> EventProfile:
    attributor = _SampleAttributor(session, frames)
    stacks = attributor.attribute_stacks(totals, rule)
    sites = list(attributor.sites)
    unresolved = summarize_unresolved(sites, stacks, attributor.unindexed_sites)
    return EventProfile(event, rule, attribution, sites, stacks, unresolved)
