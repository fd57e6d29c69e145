"""Batch queries for the rows that contain addresses of one object. Addresses are signed and ascending."""

from collections.abc import Callable
from typing import Any, Final, NamedTuple

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE, to_unsigned
from cidx.core.columns import make_filled_column, new_record
from cidx.core.enums import POINTER, SLOT
from cidx.queries.base.bulk import fetch_integers, fetch_rows_by_id, format_id_query, to_optional
from cidx.queries.base.records import DataItem, DataTarget, EnclosingLoop, Frame, Instruction
from cidx.queries.base.session import Session
from cidx.store.object_kinds import format_is_graph


def make_probe_query(table: str, columns: str, condition: str = "a.value < r.address + r.size") -> str:
    """Return SQL for `probe` that selects each address's list index and `columns` of its row in `table`.

    An address's row is the last one that starts at or before it.
    """
    return f"""
SELECT group_concat((SELECT iif({condition}, json_array(a.key, {columns}), NULL) FROM {table} r
  WHERE r.object_id = :id AND r.address <= a.value ORDER BY r.address DESC LIMIT 1))
FROM json_each(:addresses) a"""


_LINES: Final = make_probe_query("_lines", "r.scope_id, r.file_id, r.line, r.col, r.discriminator")
_SYMBOL_RANGES: Final = make_probe_query("_symbol_ranges", "r.address, r.size, r.symbol_id")
_SYMBOLS: Final = format_id_query("r.id, r.address, r.name, r.demangled", "symbols")
INSTRUCTION_PROBE: Final = make_probe_query("_instructions", "r.address, r.form_id, r.target", "1")
_FORMS: Final = format_id_query("r.id, r.size, r.mnemonic, r.operands, r.shows_target", "instruction_forms")
_BLOCKS: Final = make_probe_query("_blocks", "r.loop_id", "a.value < r.address + r.size AND r.loop_id")
_GRAPH_BLOCKS: Final = make_probe_query("_blocks", "r.loop_id")
_GRAPHS: Final = f"""
SELECT id FROM objects o WHERE parent_id = ? AND member IS NULL AND {format_is_graph("o")}
  AND NOT (SELECT numbered FROM _imported_functions WHERE object_id = o.id) ORDER BY +id
"""
_LOOPS: Final = format_id_query("r.id, r.parent_id, r.header_address, r.depth, r.file, r.line", "loops")
_DATA_TARGETS: Final = """
SELECT d.address, d.kind, d.target_address, d.symbol, d.symbol_offset, d.text, d.through_slot, d.inferred
FROM json_each(:addresses) a CROSS JOIN data_references d ON d.object_id = :id AND d.address = a.value
ORDER BY a.key, d.kind = 'address', d.through_slot DESC
"""
# For each address, the pointer that contains it, and the last string and the last symbol that start at or before it.
_DATA_ITEMS: Final = f"""
SELECT o.bits / 8, p.address, p.kind = {SLOT}, t.address, t.text, s.address, s.size
FROM objects o CROSS JOIN json_each(:addresses) a
LEFT JOIN _data_references p ON (p.object_id, p.address, p.kind) = (
  SELECT object_id, address, kind FROM _data_references
  WHERE object_id = :id AND address BETWEEN a.value - o.bits / 8 + 1 AND a.value AND kind IN ({POINTER}, {SLOT}))
LEFT JOIN strings t ON t.id = (SELECT id FROM strings
  WHERE object_id = :id AND address <= a.value ORDER BY address DESC LIMIT 1)
LEFT JOIN symbols s ON s.kind = 'object' AND s.id = (SELECT symbol_id FROM _symbol_ranges
  WHERE object_id = :id AND address <= a.value ORDER BY address DESC LIMIT 1)
WHERE o.id = :id ORDER BY a.key
"""
ADDRESS_BATCH_SIZE: Final = 2000  # small enough that the pages of a batch's scopes stay in SQLite's cache

Chain = tuple[Frame, ...]


class CoveringSymbol(NamedTuple):
    address: int
    name: str
    demangled: str


def format_instruction(mnemonic: str, operands: str, shown_target: int | None) -> str:
    if shown_target is not None:
        return f"{mnemonic} {operands}{hex(to_unsigned(shown_target))}"
    return f"{mnemonic} {operands}" if operands else mnemonic


def probe(session: Session, query: str, object_id: int, addresses: list[int]) -> vec[i64]:
    if not addresses:
        return vec[i64]()
    return fetch_integers(session.connections, query, {"id": object_id, "addresses": str(addresses)})


def get_probe_column(rows: vec[i64], column: i64, width: i64) -> list[int | None]:
    return [to_optional(rows[width * row + column]) for row in range(i64(len(rows)) // width)]


def _contains_address(start: i64, size: i64, address: i64) -> bool:
    return 0 <= address - start < size  # a distance of 2**63 or more wraps


def find_symbol_ids(session: Session, object_id: int, addresses: list[int]) -> list[int | None]:
    """Return the id of the symbol that contains each of `addresses`, or None.

    Adjacent addresses mostly share a symbol, so a sample is queried first, and each result is assigned to all the
    addresses that its symbol contains.
    """
    values = vec[i64](addresses)
    ids = make_filled_column(len(values), NO_VALUE)
    stride: i64 = 16
    while stride:
        probed_indexes = vec[i64](
            [index for index in range(i64(0), len(ids), stride) if ids[index] == NO_VALUE]
        )
        rows = probe(session, _SYMBOL_RANGES, object_id, [addresses[index] for index in probed_indexes])
        for row in range(i64(0), len(rows), 4):
            index, start, size = probed_indexes[rows[row]], rows[row + 1], rows[row + 2]
            while (
                index > 0 and ids[index - 1] == NO_VALUE and _contains_address(start, size, values[index - 1])
            ):
                index -= 1
            while (
                index < len(ids) and ids[index] == NO_VALUE and _contains_address(start, size, values[index])
            ):
                ids[index] = rows[row + 3]
                index += 1
        stride //= 4
    return get_probe_column(ids, 0, 1)


def find_covering_symbols(
    session: Session, object_id: int, addresses: list[int]
) -> list[CoveringSymbol | None]:
    ids = find_symbol_ids(session, object_id, addresses)
    symbols: dict[object, Any] = {
        row[0]: new_record(CoveringSymbol, row[1:])
        for row in fetch_rows_by_id(session.connections, _SYMBOLS, set(ids) - {None})
    }
    return [None if symbol is None else symbols[symbol] for symbol in ids]


def find_instructions(session: Session, object_id: int, addresses: list[int]) -> list[Instruction | None]:
    rows = probe(session, INSTRUCTION_PROBE, object_id, addresses)
    ids = get_probe_column(rows, 2, 4)
    forms: dict[object, tuple[Any, ...]] = {
        form[0]: (*form[1:], format_instruction(form[2], form[3], None))
        for form in fetch_rows_by_id(session.connections, _FORMS, set(ids))
    }
    instructions: list[Any] = [None] * len(addresses)
    for row in range(i64(len(ids))):
        address_index, start, target = rows[4 * row], rows[4 * row + 1], rows[4 * row + 3]
        size, mnemonic, operands, shows_target, text = forms[ids[row]]
        if _contains_address(start, size, addresses[address_index]):
            if target != NO_VALUE and shows_target:
                text = format_instruction(mnemonic, operands, target)
            instructions[address_index] = new_record(Instruction, (to_unsigned(start), size, text))
    return instructions


def find_data_targets(
    session: Session, object_id: int, addresses: list[int]
) -> dict[int, tuple[DataTarget, ...]]:
    """Return the references of the instructions and pointers that start at `addresses`, by address."""
    targets: dict[int, tuple[DataTarget, ...]] = {}
    rows = (
        session.fetch_rows(_DATA_TARGETS, {"id": object_id, "addresses": str(addresses)}) if addresses else []
    )
    for address, kind, target, symbol, offset, text, through_slot, inferred in rows:
        name = symbol + format(offset, "+#x") if symbol and offset else symbol
        fields = (
            kind,
            None if target is None else to_unsigned(target),
            name,
            text,
            bool(through_slot),
            bool(inferred),
        )
        targets[address] = (*targets.get(address, ()), new_record(DataTarget, fields))
    return targets


def find_data_items(
    session: Session, object_id: int, addresses: list[int]
) -> dict[int, tuple[DataItem, int | None]]:
    """Return by address the item that contains each of `addresses`, and the start of a pointer that does."""
    items: dict[int, tuple[DataItem, int | None]] = {}
    rows = (
        session.fetch_rows(_DATA_ITEMS, {"id": object_id, "addresses": str(addresses)}) if addresses else []
    )
    for address, row in zip(addresses, rows, strict=True):
        pointer_size, pointer, is_slot, string, text, variable, variable_size = row
        if is_slot:
            items[address] = DataItem("slot", to_unsigned(pointer), pointer_size), pointer
        elif text is not None and address <= string + len(text.encode()):
            items[address] = DataItem("string", to_unsigned(string), len(text.encode()) + 1, text), None
        elif variable is not None and address < variable + variable_size:
            items[address] = DataItem("variable", to_unsigned(variable), variable_size), pointer
        elif pointer is not None:
            items[address] = DataItem("pointer", to_unsigned(pointer), pointer_size), pointer
    return items


def find_inline_chains(
    session: Session, object_id: int, addresses: list[int], discriminators: dict[int, int] | None = None
) -> list[Chain]:
    """Return the inline chain of each of `addresses`, from the debug information alone.

    A chain is empty if the address has no line, and a function is None if it has no name. If `discriminators` is
    given, the discriminator of each address that has one is stored in it.
    """
    cache = session.frames
    chains: list[Chain] = [()] * len(addresses)
    for start in range(i64(0), len(addresses), ADDRESS_BATCH_SIZE):
        rows = probe(session, _LINES, object_id, addresses[start : start + ADDRESS_BATCH_SIZE])
        scopes, files = get_probe_column(rows, 1, 6), get_probe_column(rows, 2, 6)
        cache.load(scopes, files)
        for row in range(i64(len(scopes))):
            offset = 6 * row
            address_index = start + rows[offset]
            chains[address_index] = cache.get_frames(
                scopes[row], files[row], to_optional(rows[offset + 3]), to_optional(rows[offset + 4])
            )
            if discriminators is not None and rows[offset + 5] != NO_VALUE:
                discriminators[addresses[address_index]] = rows[offset + 5]
    return chains


def is_nameless(chain: Chain) -> bool:
    return len(chain) == 0 or chain[len(chain) - 1][0] is None


def with_function_name(chain: Chain, name: str) -> Chain:
    """Return `chain` with the symbol name `name` in place of its unknown outermost function."""
    return (*chain[:-1], chain[-1]._replace(function=name)) if chain else (Frame(name, None, None, None),)


def fill_names_from_symbols(
    session: Session,
    object_id: int,
    addresses: list[int],
    chains: list[Chain],
    get_name: Callable[[CoveringSymbol], str | None],
) -> list[Chain]:
    """Name each unnamed chain in `chains` after its address's symbol, unless `get_name` returns None."""
    rows = [row for row, chain in enumerate(chains) if is_nameless(chain)]
    symbols = find_covering_symbols(session, object_id, [addresses[row] for row in rows])
    for row, symbol in zip(rows, symbols, strict=True):
        name = None if symbol is None else get_name(symbol)
        if name is not None:
            chains[row] = with_function_name(chains[row], name)
    return chains


def find_frames(session: Session, object_id: int, addresses: list[int]) -> list[Chain]:
    """Return only the frames of the code `addresses`, at about half the cost of a whole `Location`."""
    chains = find_inline_chains(session, object_id, addresses)
    return fill_names_from_symbols(session, object_id, addresses, chains, lambda symbol: symbol.demangled)


def find_enclosing_loops(
    session: Session, object_id: int, addresses: list[int]
) -> list[tuple[EnclosingLoop, ...]]:
    innermost: list[Any] = [None] * len(addresses)
    # An imported graph overrides the object's own graph.
    for graph_id in [object_id, *session.fetch_column(_GRAPHS, [object_id])]:
        blocks = probe(session, _BLOCKS if graph_id == object_id else _GRAPH_BLOCKS, graph_id, addresses)
        for offset in range(i64(0), len(blocks), 2):
            innermost[blocks[offset]] = to_optional(blocks[offset + 1])
    rows: dict[Any, tuple[Any, ...]] = {}
    missing_ids: set[Any] = {loop for loop in innermost if loop is not None}
    while missing_ids:
        level = fetch_rows_by_id(session.connections, _LOOPS, missing_ids)
        rows.update([(row[0], row) for row in level])
        missing_ids = {row[1] for row in level if row[1] is not None and row[1] not in rows}
    records = {
        loop: EnclosingLoop(to_unsigned(fields[2]), fields[3], fields[4], fields[5])
        for loop, fields in rows.items()
    }
    nests: dict[Any, tuple[EnclosingLoop, ...]] = {}
    for loop in set(innermost):
        nest: list[EnclosingLoop] = []
        outer = loop
        while outer is not None:
            nest.append(records[outer])
            outer = rows[outer][1]
        nests[loop] = tuple(nest)
    return [nests[loop] for loop in innermost]
