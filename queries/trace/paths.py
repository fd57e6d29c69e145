"""Following sequences of atoms. Each range is walked once, and then linked to the start of the next."""

from collections.abc import Iterable
from typing import Final, final

from mypy_extensions import i64

from cidx.core.addresses import ADDRESS_MASK
from cidx.core.errors import BadRequest
from cidx.core.failures import Reason
from cidx.isa.registry import resolve_isa_name
from cidx.queries.base.records import Miss
from cidx.queries.lookup.operands import parse_address
from cidx.queries.trace.records import TraceRange
from cidx.queries.trace.walker import Walker, format_contradiction

LOWER_CASE_BIT: Final = 0x20
EXECUTED: Final = 0x65  # e
NOT_EXECUTED: Final = 0x6E  # n
MAX_CACHE_SIZE: Final = 1 << 19


@final
class StartNode:
    """An address in an instruction set, with the ranges that begin there."""

    def __init__(self, address: int, isa: str | None) -> None:
        self.address = address
        self.isa = isa
        self.executed: Step | None = None
        self.not_executed: Step | None = None


@final
class Step:
    def __init__(
        self, record: TraceRange, next_start: StartNode | None, return_start: StartNode | None
    ) -> None:
        self.record: object = record  # mypyc would check a tuple's type at every use
        self.next_start = next_start
        self.return_start = return_start
        self.is_return = record.atom == "E" and record.subtype in ("ret", "implied_ret")
        self.is_complete = record.address is None
        # Copies of `record`, keyed by the next address that the trace or the return stack gave.
        self.records_by_traced_target: dict[StartNode, object] = {}
        self.records_by_return_target: dict[StartNode, object] = {}


@final
class PathCache:
    """Caches the ranges of one view, which end at a waypoint or after one instruction, by `ended_by`."""

    def __init__(self, walker: Walker, ended_by: str) -> None:
        self.walker = walker
        self._ended_by = ended_by
        self._starts: dict[tuple[int, str | None], StartNode] = {}
        self._starts_by_argument: dict[str | None, dict[object, StartNode]] = {}
        self._starts_by_token: dict[str | None, dict[object, StartNode]] = {}
        self._cache_size: i64 = 0

    def get_start(self, address: int, isa: str | None) -> StartNode:
        """Return the start node for a caller-supplied `address` and `isa`, before normalization."""
        if self._cache_size > MAX_CACHE_SIZE:
            self._starts, self._starts_by_argument, self._starts_by_token = {}, {}, {}
            self._cache_size = 0
        start = _get_cached_start(self._starts_by_argument, isa, address)
        if start is None:
            start = self._resolve_start(address, isa, None)
            self._starts_by_argument.setdefault(isa, {})[address] = start
        return start

    def get_range(self, address: int, isa: str | None, is_executed: bool) -> object:
        return self._get_step(self.get_start(address, isa), is_executed).record

    def _resolve_start(self, address: int, isa: str | None, current_isa: str | None) -> StartNode:
        if not 0 <= address <= ADDRESS_MASK:
            raise BadRequest(f"{address:#x}: an address is from 0 to {ADDRESS_MASK:#x}")
        if isa is not None:
            isa = resolve_isa_name(isa)
        else:
            view = self.walker.view
            image = view.find_image(address)
            isa = current_isa
            if image is not None and (image.kind != "raw" or current_isa is None):
                isa = view.images.get_isa(image, address)
            if isa == "a32" and address & 1:
                isa = "t32"
        return self._intern_start(address & ~1 if isa == "t32" else address, isa)

    def _intern_start(self, address: int, isa: str | None) -> StartNode:
        key = (address, isa)
        start = self._starts.get(key)
        if start is None:
            start = self._starts[key] = StartNode(address, isa)
            self._cache_size += 1
        return start

    def _get_step(self, start: StartNode, is_executed: bool) -> Step:
        step = start.executed if is_executed else start.not_executed
        if step is None:
            step = self._create_step(start, "E" if is_executed else "N")
            if is_executed:
                start.executed = step
            else:
                start.not_executed = step
        return step

    def _create_step(self, start: StartNode, atom: str) -> Step:
        record = self.walker.walk(start.address, start.isa, atom, self._ended_by, 1)
        next_start = None if record.next is None else self._intern_start(record.next, record.next_isa)
        # x86 code calls the next instruction to get its address, and never returns there.
        reads_pc = record.next == record.end and start.isa in ("x86-64", "i386")
        is_call = atom == "E" and record.link and not reads_pc
        return Step(record, next_start, self._intern_start(record.end, start.isa) if is_call else None)

    def follow(self, first: StartNode, tokens: Iterable[object], has_return_stack: bool) -> list[object]:
        """Return a TraceRange for each atom, and a Miss for each run of atoms whose start is unknown."""
        records: list[object] = []
        return_stack: list[StartNode] = []
        current_start: StartNode | None = first
        last_step: Step | None = None
        isa = first.isa
        unfollowed_count: i64 = 0
        atom_count: i64 = 0
        for token in tokens:
            if not isinstance(token, str) or token.startswith("0"):
                current_start = self._parse_traced_start(token, isa)
                if unfollowed_count:
                    records.append(_make_miss(atom_count, unfollowed_count, last_step))
                elif last_step is not None:
                    records[-1] = self._with_next_address(
                        last_step, current_start, last_step.records_by_traced_target, "trace"
                    )
                    if last_step.is_return and return_stack and return_stack[-1] is current_start:
                        return_stack.pop()
                last_step, unfollowed_count, isa = None, 0, current_start.isa or isa
                continue
            for index in range(i64(len(token))):
                letter: i64 = ord(token[index]) | LOWER_CASE_BIT
                if letter != EXECUTED and letter != NOT_EXECUTED:
                    raise BadRequest(
                        f"atom {atom_count + 1} is {token[index]!r}: an atom is E or N,"
                        " and an address among them is a word of its own that starts with 0x"
                    )
                atom_count += 1
                if current_start is None and last_step is not None and last_step.is_return and return_stack:
                    current_start = return_stack.pop()
                    records[-1] = self._with_next_address(
                        last_step, current_start, last_step.records_by_return_target, "return_stack"
                    )
                if current_start is None:
                    unfollowed_count += 1
                    continue
                last_step, isa = self._get_step(current_start, letter == EXECUTED), current_start.isa or isa
                records.append(last_step.record)
                current_start = last_step.next_start
                if current_start is not None:
                    isa = current_start.isa or isa
                if not last_step.is_complete:
                    unfollowed_count = 1
                elif has_return_stack and last_step.return_start is not None:
                    return_stack.append(last_step.return_start)
        if unfollowed_count:
            records.append(_make_miss(atom_count, unfollowed_count, last_step))
        elif last_step is not None and last_step.is_return and return_stack:
            records[-1] = self._with_next_address(
                last_step, return_stack.pop(), last_step.records_by_return_target, "return_stack"
            )
        return records

    def _parse_traced_start(self, token: object, current_isa: str | None) -> StartNode:
        start = _get_cached_start(self._starts_by_token, current_isa, token)
        if start is None:
            text, _, isa = (token if isinstance(token, str) else hex(token)).partition(":")  # type: ignore[arg-type]
            start = self._resolve_start(
                parse_address(text, "an address among atoms"), isa or None, current_isa
            )
            self._starts_by_token.setdefault(current_isa, {})[token] = start
        return start

    def _with_next_address(
        self, step: Step, start: StartNode, cache: dict[StartNode, object], source: str
    ) -> object:
        linked_record = cache.get(start)
        if linked_record is None:
            record = step.record
            assert isinstance(record, TraceRange)
            contradiction = record.contradiction
            if record.type == "branch" and record.atom == "E" and record.next not in (None, start.address):
                contradiction = format_contradiction(
                    f"the code branches to {record.next:#x}, and the trace to {start.address:#x}"
                )
            linked_record = cache[start] = record._replace(
                next=start.address,
                next_isa=self.walker.get_isa_if_mapped(start.address, start.isa),
                next_from=source,
                contradiction=contradiction,
            )
            self._cache_size += 1
        return linked_record


def _get_cached_start(
    by_isa: dict[str | None, dict[object, StartNode]], isa: str | None, key: object
) -> StartNode | None:
    starts = by_isa.get(isa)
    return None if starts is None else starts.get(key)


def _make_miss(atom_count: int, unfollowed_count: int, last_step: Step | None) -> Miss:
    assert last_step is not None
    record = last_step.record
    assert isinstance(record, TraceRange)
    if record.address is not None:
        reason, detail = Reason.OUT_OF_RANGE, f"no image contains the code at {record.address:#x}"
    else:
        hint = (
            "; give that address, or use the return stack" if last_step.is_return else "; give that address"
        )
        reason = Reason.INSUFFICIENT_DATA
        detail = f"the code does not say where {record.end - (record.last_size or 0):#x} goes{hint}"
    query = (
        f"atom {atom_count}"
        if unfollowed_count == 1
        else f"atoms {atom_count - unfollowed_count + 1}-{atom_count}"
    )
    return Miss(query, f"not followed: {detail}", reason)
