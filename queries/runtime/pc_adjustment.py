"""Adjusting a return address or a timer sample to the instruction that it is attributed to. Addresses are signed."""

from collections.abc import Sequence
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import new_record
from cidx.core.enums import BACK_EDGE
from cidx.core.errors import BadRequest
from cidx.queries.base.session import Session
from cidx.queries.runtime.instruction_cache import Block, Instruction, InstructionCache

# The values of `PcAdjustment.rule_used`. The first five change the address.
CALL: Final = "call"  # to the call that ends there, or that entered the function
FALL_THROUGH: Final = "fall_through"  # to the instruction before
BRANCH: Final = "branch"  # to a jump that leads there
FUSED: Final = "fused"  # to a compare of memory that retires with such a jump
BYTE_BEFORE: Final = "byte_before"  # a return address in code that is not decoded
EXACT: Final = "exact"
REPEAT: Final = "repeat"  # a string instruction, which is interrupted part-way
ENTRY: Final = "entry"  # a function's entry, reached by an unknown call
NO_CALL: Final = "no_call"  # a return address that follows no call
NO_PREDECESSOR: Final = "no_predecessor"
UNDECODED: Final = "undecoded"  # a sample at which no known instruction starts

_MAX_CANDIDATE_CALLS: Final = 8
_FUSIBLE_MNEMONICS: Final = ("cmp", "test", "add", "sub", "and", "inc", "dec")
_STRING_MNEMONICS: Final = ("movs", "stos", "lods", "cmps", "scas", "ins", "outs")
_DELAY_SLOT_SIZE: Final = 4

# No index leads from a block to the jumps that enter it, so all the jumps of its function are read.
_JUMPS: Final = f"""
WITH spans AS (
  SELECT r.start_address, r.end_address FROM json_each(:functions) j
  CROSS JOIN function_ranges r ON r.function_id = j.value),
targets AS (SELECT value FROM json_each(:targets))
SELECT b.target, b.address + b.size, b.ending >> 4 & {BACK_EDGE} FROM spans s CROSS JOIN _blocks b
ON b.object_id = :id AND b.address >= s.start_address AND b.address < s.end_address WHERE b.target IN targets
UNION ALL
SELECT e.target, (SELECT address + size FROM _blocks WHERE object_id = :id AND address = e.source),
  e.kind & {BACK_EDGE} FROM spans s CROSS JOIN _more_edges e
ON e.object_id = :id AND e.source >= s.start_address AND e.source < s.end_address WHERE +e.target IN targets
ORDER BY 3 DESC, 2
"""
_CALLS_TO_FUNCTION: Final = f"SELECT address FROM _calls WHERE callee_id = ? LIMIT {_MAX_CANDIDATE_CALLS}"


class PcAdjustment(NamedTuple):
    address: int
    rule_used: str
    other_candidates: tuple[int, ...]


def _make_adjustment(address: int, rule: str, other_candidates: Sequence[int] = ()) -> PcAdjustment:
    adjustment: PcAdjustment = new_record(PcAdjustment, (address, rule, tuple(other_candidates)))
    return adjustment


@final
class _ObjectCode:
    """One object's cached instructions and blocks, with the rules of its architecture."""

    def __init__(self, session: Session, object_id: int) -> None:
        self.rows = InstructionCache(session, object_id)
        self.arch = "".join(
            session.fetch_column("SELECT coalesce(arch, '') FROM objects WHERE id = ?", [object_id])
        )
        self.is_x86 = self.arch in ("x86-64", "i386")

    def find_calls_returning_to(self, addresses: list[int]) -> list[Instruction | None]:
        slots = [0, _DELAY_SLOT_SIZE] if self.arch.startswith("mips") else [0]
        self.rows.fetch_instructions([address - slot - 1 for address in addresses for slot in slots])
        calls: list[Instruction | None] = []
        for address in addresses:
            call: Instruction | None = None
            for slot in slots:
                preceding = self.rows.get_instruction_ending_at(address - slot)
                if preceding is not None and preceding.form.flow == "call":
                    call = preceding
            calls.append(call)
        return calls

    def clear_thumb_bits(self, addresses: list[int]) -> list[int]:
        return [address & ~1 for address in addresses] if self.arch == "arm" else addresses


def _adjust_return_addresses(code: _ObjectCode, addresses: list[int]) -> list[PcAdjustment]:
    return_addresses = code.clear_thumb_bits(addresses)
    adjustments: list[PcAdjustment] = []
    for address, call in zip(return_addresses, code.find_calls_returning_to(return_addresses), strict=True):
        if call is not None:
            adjustments.append(_make_adjustment(call.address, CALL))
        elif code.rows.instructions[address - 1] is None:
            adjustments.append(_make_adjustment(address - 1, BYTE_BEFORE))
        else:  # a signal's trampoline, the instruction that a signal interrupted, or another build
            adjustments.append(_make_adjustment(address, NO_CALL))
    return adjustments


def _find_jump_ends(code: _ObjectCode, leaders: list[Block]) -> dict[int, list[int]]:
    """Map the address of each of `leaders` to the ends of the blocks that jump to it, back edges first."""
    ends: dict[int, list[int]] = {}
    parameters = {
        "id": code.rows.object_id,
        "functions": str(sorted({block.function_id for block in leaders})),
        "targets": str([block.address for block in leaders]),
    }
    for target, end, _ in code.rows.session.fetch_rows(_JUMPS, parameters):
        ends.setdefault(target, []).append(end)
    return ends


def _has_fall_through_edge(code: _ObjectCode, address: int) -> bool:
    block = code.rows.blocks[address]
    if block is not None and block.address < address:
        return True
    preceding = code.rows.blocks[address - 1]
    if block is not None:
        return (
            preceding is not None and preceding.falls_through and preceding.function_id == block.function_id
        )
    last = code.rows.get_instruction_ending_at(address)  # code that belongs to no function has no blocks
    return (
        preceding is None
        and last is not None
        and (last.form.flow in ("plain", "call") or last.form.is_conditional)
    )


def _find_predecessors(code: _ObjectCode, addresses: list[int]) -> dict[int, list[Instruction]]:
    """Map each of `addresses` to its possible predecessors in the same function, the likeliest first."""
    code.rows.fetch_instructions([address - 1 for address in addresses])
    code.rows.fetch_blocks(addresses)
    leaders: list[Block] = []
    preceding_addresses: list[int] = []
    for address in addresses:
        block = code.rows.blocks[address]
        if block is None or block.address == address:
            preceding_addresses.append(address - 1)
            if block is not None:
                leaders.append(block)
    code.rows.fetch_blocks(preceding_addresses)
    jumps = _find_jump_ends(code, leaders)
    code.rows.fetch_instructions([end - 1 for ends in jumps.values() for end in ends])
    predecessors: dict[int, list[Instruction]] = {}
    for address in addresses:
        ends = [address] if _has_fall_through_edge(code, address) else []
        ends += [end for end in jumps.get(address, ()) if end != address or not ends]
        predecessors[address] = [
            predecessor
            for predecessor in [code.rows.get_instruction_ending_at(end) for end in ends]
            if predecessor is not None
        ]
    return predecessors


def _can_fuse(code: _ObjectCode, jump: Instruction) -> bool:
    return code.is_x86 and jump.form.flow == "branch" and jump.form.is_conditional


def _adjust_to_predecessor(code: _ObjectCode, address: int, predecessors: list[Instruction]) -> PcAdjustment:
    first = predecessors[0]
    other_candidates = [predecessor.address for predecessor in predecessors[1:]]
    if _can_fuse(code, first):
        compare, block = code.rows.get_instruction_ending_at(first.address), code.rows.blocks[first.address]
        is_pair = block is not None and block.address < first.address
        if is_pair and compare is not None and compare.form.mnemonic in _FUSIBLE_MNEMONICS:
            if compare.form.uses_memory:
                return _make_adjustment(compare.address, FUSED, [first.address, *other_candidates])
            other_candidates.insert(0, compare.address)
    if first.form.flow == "call":
        return _make_adjustment(first.address, CALL, other_candidates)
    always_jumps = first.form.flow in ("branch", "indirect") and not first.form.is_conditional
    is_fall_through = first.end == address and not always_jumps
    return _make_adjustment(first.address, FALL_THROUGH if is_fall_through else BRANCH, other_candidates)


def _is_repeated(instruction: Instruction) -> bool:
    mnemonic = instruction.form.mnemonic
    return mnemonic.startswith("rep") and mnemonic.rpartition(" ")[2].startswith(_STRING_MNEMONICS)


def _adjust_entry(code: _ObjectCode, block: Block, call: Instruction | None) -> PcAdjustment:
    if call is not None:
        return _make_adjustment(call.address, CALL)
    return _make_adjustment(
        block.address, ENTRY, code.rows.session.fetch_column(_CALLS_TO_FUNCTION, [block.function_id])
    )


def _adjust_samples(
    code: _ObjectCode, addresses: list[int], callers: Sequence[int | None]
) -> list[PcAdjustment]:
    code.rows.fetch_instructions(addresses)
    predecessors = _find_predecessors(code, sorted(set(addresses)))
    jumps = [
        candidates[0].address
        for candidates in predecessors.values()
        if candidates and _can_fuse(code, candidates[0])
    ]
    code.rows.fetch_instructions([jump - 1 for jump in jumps])
    code.rows.fetch_blocks(jumps)
    returns = [caller for caller in set(callers) if caller is not None]
    calls = dict(zip(returns, code.find_calls_returning_to(code.clear_thumb_bits(returns)), strict=True))
    adjustments: list[PcAdjustment] = []
    for index in range(i64(len(addresses))):
        address = addresses[index]
        instruction, block, preceding = (
            code.rows.instructions[address],
            code.rows.blocks[address],
            predecessors[address],
        )
        if instruction is None or instruction.address != address or instruction.form.flow == "data":
            adjustments.append(_make_adjustment(address, UNDECODED))
        elif _is_repeated(instruction):
            adjustments.append(
                _make_adjustment(address, REPEAT, [predecessor.address for predecessor in preceding])
            )
        elif block is not None and block.entry == address:
            caller = callers[index] if callers else None
            call = None if caller is None else calls[caller]
            # Frame pointers skip the caller of a function that has not yet set up its frame.
            if call is not None and call.target != NO_VALUE and call.target != address:
                call = None
            if preceding:  # the entry heads a loop, which runs at least as often as the call
                adjustments.append(
                    _adjust_to_predecessor(code, address, preceding + ([call] if call else []))
                )
            else:
                adjustments.append(_adjust_entry(code, block, call))
        elif preceding:
            adjustments.append(_adjust_to_predecessor(code, address, preceding))
        else:
            adjustments.append(_make_adjustment(address, NO_PREDECESSOR))
    return adjustments


def adjust_pcs(
    session: Session, object_id: int, addresses: list[int], rule: str, callers: Sequence[int | None] = ()
) -> list[PcAdjustment]:
    """Return a `PcAdjustment` for each of `addresses`, which may repeat. `rule` is exact, return or sample.

    `callers` has the return address of each sample's function, if it is known and in this object.
    """
    if rule == "exact":
        return [_make_adjustment(address, EXACT) for address in addresses]
    if rule == "return":
        return _adjust_return_addresses(_ObjectCode(session, object_id), addresses)
    if rule == "sample":
        return _adjust_samples(_ObjectCode(session, object_id), addresses, callers)
    raise BadRequest(f"{rule}: the pc rule must be exact, return or sample")
