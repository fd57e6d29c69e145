"""A function's instructions as text that does not depend on where the function or its targets are."""

import json
import re
import zlib
from contextlib import suppress
from typing import NamedTuple

from cidx.core.addresses import to_unsigned
from cidx.core.constant_data import get_string_size
from cidx.core.demangle import STUB_SUFFIX
from cidx.core.name_counters import strip_name_counters
from cidx.isa.operands.text import get_access_size, mask_sass_operands, replace_address
from cidx.queries.base.session import Session
from cidx.queries.diff.functions import Function
from cidx.queries.lookup.range_queries import find_covering_symbols, find_inline_chains

_INSTRUCTIONS = """
SELECT i.address, f.size, f.isa, f.mnemonic, f.operands, f.shows_target, f.flow, f.conditional, i.target
FROM functions o CROSS JOIN function_ranges r ON r.function_id = o.id
CROSS JOIN _instructions i ON i.object_id = r.object_id AND i.address >= r.start_address AND i.address < r.end_address
CROSS JOIN instruction_forms f ON f.id = i.form_id
WHERE o.id = ? ORDER BY r.start_address != o.address, i.address
"""
_REFERENCES = """
SELECT d.address, d.kind, d.target_address, d.symbol, d.symbol_offset, d.text, d.through_slot
FROM function_ranges r CROSS JOIN data_references d
  ON d.object_id = r.object_id AND d.address >= r.start_address AND d.address < r.end_address
WHERE r.function_id = ?
"""
_CONSTANT_PAGE = """
SELECT address, bytes FROM _constants WHERE object_id = ? AND address <= ? ORDER BY address DESC LIMIT 1
"""
_SIZED_SYMBOLS = "SELECT demangled FROM symbols WHERE object_id = ? AND address = ? AND NOT size_inferred"
_PADDING = re.compile(r"(?:.* )?(?:nop[lw]?|NOP|s_nop|s_code_end|int3)")
_SASS_ADDRESS_OPCODES = ("BSSY", "RET", "BRX", "LEPC", "WARPSYNC", "CALL")
_TRAILING_ADDRESS = re.compile(r"0x[0-9a-f]+$")
_UNNAMED = "<unnamed>"


class ListedInstruction(NamedTuple):
    address: int  # unsigned
    size: int
    text: str  # a `local_target` is not included
    local_target: int | None  # an address in the function
    file: str | None
    line: int | None


class _Row(NamedTuple):
    address: int
    size: int
    isa: str
    mnemonic: str
    operands: str
    shows_target: bool
    flow: str
    is_conditional: bool
    target: int | None


class _Reference(NamedTuple):
    address: int
    kind: str
    target: int | None
    symbol: str | None
    offset: int | None
    text: str | None
    through_slot: bool


def _format_symbol(name: str, offset: int | None) -> str:
    return f"<{name.removesuffix(STUB_SUFFIX)}{f'{offset:+#x}' if offset else ''}>"


class _Lister:
    def __init__(self, session: Session, function: Function) -> None:
        self._session, self._object_id = session, function.object_id
        self.rows = list(map(_Row._make, session.fetch_rows(_INSTRUCTIONS, [function.id])))
        self.addresses = {row.address for row in self.rows}
        self._references: dict[int, list[_Reference]] = {}
        for reference in map(_Reference._make, session.fetch_rows(_REFERENCES, [function.id])):
            self._references.setdefault(reference.address, []).append(reference)
        targets = sorted({row.target for row in self.rows if row.target is not None} - self.addresses)
        self._callees = dict(
            zip(targets, find_covering_symbols(session, function.object_id, targets), strict=True)
        )
        self._pages: dict[int, bytes] = {}

    def _read_constants(self, address: int) -> bytes:
        """Return the stored constants from `address` to the end of its page."""
        for start, blob in self._session.fetch_rows(_CONSTANT_PAGE, [self._object_id, address]):
            with suppress(zlib.error):
                if start not in self._pages:
                    self._pages[start] = zlib.decompress(blob)
                return self._pages[start][address - start :]
        return b""

    def _describe_reference(self, row: _Row, reference: _Reference) -> str:
        symbol, offset, text = reference.symbol, reference.offset, reference.text
        value = ""
        if reference.target is not None and not reference.through_slot:
            start = reference.target - (offset or 0)
            if symbol and offset and not self._session.fetch_rows(_SIZED_SYMBOLS, [self._object_id, start]):
                symbol = None  # a label only precedes the target
            data = self._read_constants(reference.target)
            size = get_access_size(row.isa, row.mnemonic, row.operands) if reference.kind == "read" else 0
            if data and size:
                value, text = f"={int.from_bytes(data[:size], 'little'):#x}", None
            elif text is None and 0 < (text_size := get_string_size(data)) < len(data):
                text = data[:text_size].decode()
        if symbol and symbol.startswith((".L", "$str")):
            symbol = None
        parts = [
            symbol and _format_symbol(symbol, offset),
            value,
            text and json.dumps(text, ensure_ascii=False),
        ]
        return " ".join(filter(None, parts)) or _UNNAMED

    def format_row(self, row: _Row) -> tuple[str, int | None]:
        """Return the text of `row`, and its target if that is in the function."""
        operands, local_target = row.operands, None
        references = self._references.get(row.address, [])
        for reference in references:
            is_local = reference.target in self.addresses
            local_target = reference.target if is_local else local_target
            description = "<local>" if is_local else self._describe_reference(row, reference)
            target = None if reference.target is None else to_unsigned(reference.target)
            operands = replace_address(row.isa, operands, target, description)
        if row.target is not None and not references:
            is_distance = row.isa == "amdgcn" and operands.lstrip("-").isdigit()
            operands = (
                "" if is_distance else operands.removesuffix("#") if row.shows_target else f"{operands} "
            )
            if row.target in self.addresses:
                local_target = row.target
            else:
                callee = self._callees[row.target]
                operands += (
                    _format_symbol(callee.demangled, row.target - callee.address) if callee else _UNNAMED
                )
        elif row.mnemonic in ("adrp", "auipc") and not references:
            operands = replace_address(row.isa, operands, None, "<page>")
        elif row.isa == "sass" and not references:
            operands = mask_sass_operands(operands)
            if row.mnemonic.rpartition(" ")[2].startswith(_SASS_ADDRESS_OPCODES):
                operands = _TRAILING_ADDRESS.sub("<local>", operands)
        return f"{row.mnemonic} {operands}".strip(), local_target

    def is_high_half(self, index: int) -> bool:
        """Return whether the row at `index` adds the sign of a distance on an AMD GPU."""
        return self.rows[index].mnemonic in ("s_addc_u32", "s_add_co_ci_u32") and any(
            row.address in self._references for row in self.rows[max(index - 2, 0) : index]
        )


def _drop_alignment(rows: list[_Row], listed: list[ListedInstruction]) -> list[ListedInstruction]:
    """Omit the no-ops that precede a branch target, follow a jump or end the function."""
    labels = {instruction.local_target for instruction in listed}
    kept: list[ListedInstruction] = []
    padding: list[ListedInstruction] = []
    is_reachable = True
    for row, instruction in zip(rows, listed, strict=True):
        if _PADDING.fullmatch(row.mnemonic) and instruction.address not in labels:
            is_reachable = is_reachable and not (row.isa in ("x86-64", "i386") and row.size > 1)
            padding.append(instruction)
            continue
        kept += (
            [*padding, instruction] if is_reachable and instruction.address not in labels else [instruction]
        )
        padding = []
        is_reachable = row.is_conditional or row.flow not in ("branch", "return", "indirect", "trap")
    return kept


def list_instructions(session: Session, function: Function) -> list[ListedInstruction]:
    lister = _Lister(session, function)
    addresses = sorted(lister.addresses)
    chains = dict(zip(addresses, find_inline_chains(session, function.object_id, addresses), strict=True))
    listed = []
    for index, row in enumerate(lister.rows):
        text, local_target = lister.format_row(row)
        if lister.is_high_half(index):
            text = f"{text.rpartition(', ')[0]}, <high half>"
        _, file, line, _ = chains[row.address][0] if chains[row.address] else (None,) * 4
        target = None if local_target is None else to_unsigned(local_target)
        listed.append(ListedInstruction(to_unsigned(row.address), row.size, text, target, file, line))
    return _drop_alignment(lister.rows, listed)


def get_comparison_key(instruction: ListedInstruction) -> str:
    """Return the text of `instruction` without the counters in its names. A string keeps its digits."""
    names, quote, text = instruction.text.partition('"')
    return (strip_name_counters(names) if "<" in names else names) + quote + text
