"""The instructions of a function or an address range, with their source lines and named targets."""

from collections.abc import Iterator

from cidx.core.addresses import parse_hex, to_signed, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.queries.base.lines_only import find_lines_only_failure
from cidx.queries.base.records import Disassembly, Miss
from cidx.queries.base.selection import require_single_object
from cidx.queries.base.session import Session
from cidx.queries.lookup.functions import find_code_addresses, find_functions, get_function_ranges
from cidx.queries.lookup.operands import ObjectAddress, resolve_name, strip_punctuation
from cidx.queries.lookup.range_queries import (
    CoveringSymbol,
    find_covering_symbols,
    find_data_targets,
    find_frames,
    format_instruction,
)

_INSTRUCTIONS = """
SELECT i.address, f.size, f.mnemonic, f.operands, f.shows_target, f.flow, i.target, c.external
FROM _instructions i CROSS JOIN instruction_forms f ON f.id = i.form_id
LEFT JOIN _calls c ON f.flow != 'plain' AND c.object_id = i.object_id AND c.address = i.address
WHERE i.object_id = :id AND i.address <= :last AND i.address + f.size > :start AND i.address >= coalesce(
  (SELECT max(address) FROM _instructions WHERE object_id = :id AND address <= :start), :start)
ORDER BY i.address
"""
_PAGES = """
SELECT address, size, bytes FROM _pages WHERE object_id = :id AND address <= :last AND address >= coalesce(
  (SELECT max(address) FROM _pages WHERE object_id = :id AND address <= :start), :start)
ORDER BY address
"""
_HAS_CODE = """
SELECT r.object_id FROM json_each(:ids) j CROSS JOIN _regions r ON r.object_id = j.value
WHERE r.executable AND r.address <= :last AND r.address + r.size > :start GROUP BY 1
"""
_NO_INSTRUCTIONS = Failure(
    Reason.NO_INSTRUCTIONS, "its object has no instructions: it is a debug-only file, or had no decoder"
)


def format_symbol_offset(symbol: CoveringSymbol | None, address: int) -> str | None:
    if symbol is None:
        return None
    return (
        symbol.demangled if address == symbol.address else f"{symbol.demangled}+{address - symbol.address:#x}"
    )


def iter_instructions(session: Session, object_id: int, start: int, end: int) -> Iterator[Disassembly]:
    """Yield the instructions that overlap the signed address range from `start` to `end`."""
    bounds = {"id": object_id, "start": start, "last": end - 1}
    rows = session.fetch_rows(_INSTRUCTIONS, bounds)
    if not rows:
        return
    addresses = [row[0] for row in rows]
    symbol_addresses = sorted({*addresses, *(row[6] for row in rows if row[6] is not None)})
    symbols = dict(
        zip(symbol_addresses, find_covering_symbols(session, object_id, symbol_addresses), strict=True)
    )
    pages = iter(session.fetch_rows(_PAGES, bounds | {"start": addresses[0]}))
    page_start, page_size, page = next(pages)
    path = session.get_object_path(object_id)
    for row, frames in zip(rows, find_frames(session, object_id, addresses), strict=True):
        address, size, mnemonic, operands, shows_target, flow, target, external = row
        while address >= page_start + page_size:
            page_start, page_size, page = next(pages)
        symbol = symbols[address]
        yield Disassembly(
            path,
            object_id,
            to_unsigned(address),
            size,
            page[address - page_start : address - page_start + size].hex(),
            format_instruction(mnemonic, operands, target if shows_target else None),
            flow,
            None if target is None else to_unsigned(target),
            external if target is None else format_symbol_offset(symbols[target], target),
            symbol and symbol.demangled,
            frames[-1].function if frames else None,
            frames[0].function if len(frames) > 1 else None,
            frames[0].file if frames else None,
            frames[0].line if frames else None,
        )


def _iter_with_data_targets(session: Session, object_id: int, start: int, end: int) -> Iterator[Disassembly]:
    """As `iter_instructions`, and name the data that an instruction without a branch target refers to."""
    instructions = list(iter_instructions(session, object_id, start, end))
    addresses = [to_signed(instruction.address) for instruction in instructions]
    targets = find_data_targets(session, object_id, addresses)
    for address, instruction in zip(addresses, instructions, strict=True):
        if address in targets and instruction.target is None and instruction.target_address is None:
            target = targets[address][0]
            instruction = instruction._replace(
                target_address=target.address,
                target=target.name,
                reference=target.kind,
                target_text=target.text,
                through_slot=target.through_slot,
            )
        yield instruction


def _resolve_range(session: Session, ids: list[int], text: str) -> list[tuple[int, int, int]] | Failure:
    """Resolve `text`, which is START..END. Each bound is an address or a name, and END may be +LENGTH."""
    start_text, _, end_text = (strip_punctuation(part) for part in text.partition(".."))
    start = parse_hex(start_text)
    starts = (
        find_code_addresses(session, ids, start_text)
        if start is None
        else [ObjectAddress(object_id, to_signed(start)) for object_id in ids]
    )
    if isinstance(starts, Failure):
        return starts
    spans = []
    for object_id, address in starts:
        if end_text.startswith("+") and (length := parse_hex(end_text[1:])) is not None:
            ends = [address + length]
        elif (end := parse_hex(end_text)) is not None:
            ends = [to_signed(end) if address < 0 else min(end, 1 << 63)]
        else:
            resolved_ends = resolve_name(session, [object_id], end_text)
            ends = (
                []
                if isinstance(resolved_ends, Failure)
                else [end_address.address for end_address in resolved_ends]
            )
        for end in ends[:1]:
            end = min(end, 1 << 63)
            bounds = {"ids": f"[{object_id}]", "start": address, "last": end - 1}
            if address < end and session.fetch_rows(_HAS_CODE, bounds):
                spans.append((object_id, address, end))
    if spans:
        require_single_object(session, sorted({span[0] for span in spans}), text)
    return spans or Failure(Reason.NO_CODE, "no code lies in this range")


def disassemble(session: Session, ids: list[int], text: str) -> list[Disassembly | Miss]:
    functions = find_functions(session, ids, text)
    if not isinstance(functions, Failure):
        if parse_hex(strip_punctuation(text)) is not None:
            require_single_object(session, [function.object_id for function in functions], text)
        spans: list[tuple[int, int, int]] | Failure = [
            (function.object_id, start, end)
            for function in functions
            for start, end in get_function_ranges(session, function)
        ]
    else:
        spans = _resolve_range(session, ids, text) if ".." in text else functions
    if isinstance(spans, Failure):
        return [Miss.from_failure(text, spans)]
    instructions: list[Disassembly | Miss] = [
        instruction for span in spans for instruction in _iter_with_data_targets(session, *span)
    ]
    failure = None if instructions else find_lines_only_failure(session, [span[0] for span in spans])
    return instructions or [Miss.from_failure(text, failure or _NO_INSTRUCTIONS)]
