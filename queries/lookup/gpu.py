"""GPU kernels, and the symbol and line maps of one code object for profilers."""

from typing import NamedTuple

from cidx.core.addresses import ADDRESS_MASK, to_signed, to_unsigned
from cidx.core.failures import Reason
from cidx.queries.base.records import Address, Frame, Miss
from cidx.queries.base.selection import to_sqlite_glob
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.lookup.range_queries import find_frames, find_instructions
from cidx.queries.lookup.regions import iter_containing_regions
from cidx.queries.lookup.suggestions import suggest_symbols


class Kernel(NamedTuple):
    """A GPU kernel. The fields are the columns of the `kernels` table."""

    object: str
    object_id: int
    name: str
    symbol: str
    target: str
    address: Address
    size: int
    file_offset: Address | None
    registers: int | None
    scalar_registers: int | None
    accumulation_registers: int | None
    spills: int | None
    scalar_spills: int | None
    shared_bytes: int | None
    scratch_bytes: int | None
    argument_bytes: int | None
    max_threads: int | None
    wave_size: int | None


class CodeSymbol(NamedTuple):
    """A kernel, or a function that kernels call."""

    name: str
    demangled: str
    address: Address
    size: int
    file_offset: Address | None
    is_kernel: bool


class SourcedInstruction(NamedTuple):
    address: Address
    size: int
    text: str
    file_offset: Address | None
    frames: tuple[Frame, ...]


class SourceSpan(NamedTuple):
    start: Address
    end: Address
    frames: tuple[Frame, ...]


_KERNELS = f"""
SELECT {", ".join(f"k.{field}" for field in Kernel._fields[1:])}
FROM json_each(:ids) j CROSS JOIN kernels k ON k.object_id = j.value
WHERE :name IS NULL OR :name IN (k.name, k.symbol) OR k.name GLOB :glob OR k.symbol GLOB :glob OR EXISTS
  (SELECT 1 FROM symbols s WHERE s.object_id = k.object_id AND s.address = k.address AND +s.base_name GLOB :glob)
"""
_CODE_SYMBOLS = """
SELECT name, demangled, address, size, file_offset,
  EXISTS (SELECT 1 FROM kernels k WHERE k.object_id = s.object_id AND k.address = s.address)
FROM symbols s WHERE object_id = ? AND kind = 'function' ORDER BY address, id
"""
_LINES = "SELECT address, size FROM _lines WHERE object_id = ? ORDER BY address"


def find_kernels(session: Session, ids: list[int], name: str | None) -> list[Kernel | Miss]:
    rows = session.fetch_rows(
        _KERNELS, {"ids": format_json_array(ids), "name": name, "glob": name and to_sqlite_glob(name)}
    )
    kernels = [Kernel(session.get_object_path(row[0]), *row) for row in rows]
    if not kernels and name is not None:
        return [
            Miss(name, f"no kernel has this name{suggest_symbols(session, ids, name)}", Reason.UNKNOWN_NAME)
        ]
    return [kernel._replace(address=to_unsigned(kernel.address)) for kernel in kernels]


def convert_to_file_offset(session: Session, object_id: int, address: int) -> int | None:
    addresses = [to_signed(address)] if 0 <= address <= ADDRESS_MASK else []
    for region, (signed_address,) in iter_containing_regions(session, [object_id], addresses):
        return None if region.file_offset is None else region.file_offset + signed_address - region.address
    return None


def convert_to_address(session: Session, object_id: int, file_offset: int) -> int | None:
    offsets = [file_offset] if 0 <= file_offset < 1 << 63 else []
    for region, _ in iter_containing_regions(session, [object_id], offsets, are_offsets=True):
        return to_unsigned(region.address + file_offset - (region.file_offset or 0))
    return None


def find_instruction(session: Session, object_id: int, address: int) -> SourcedInstruction | None:
    if not 0 <= address <= ADDRESS_MASK:
        return None
    [instruction] = find_instructions(session, object_id, [to_signed(address)])
    if instruction is None:
        return None
    [frames] = find_frames(session, object_id, [to_signed(instruction.address)])
    return SourcedInstruction(
        *instruction, convert_to_file_offset(session, object_id, instruction.address), frames
    )


def build_kernel_map(session: Session, object_id: int) -> dict[int, CodeSymbol]:
    symbols: dict[int, CodeSymbol] = {}
    for name, demangled, signed_address, size, file_offset, is_kernel in session.fetch_rows(
        _CODE_SYMBOLS, [object_id]
    ):
        address = to_unsigned(signed_address)
        symbols.setdefault(address, CodeSymbol(name, demangled, address, size, file_offset, bool(is_kernel)))
    return symbols


def build_line_map(session: Session, object_id: int) -> list[SourceSpan]:
    rows = session.fetch_rows(_LINES, [object_id])
    chains = find_frames(session, object_id, [start for start, _ in rows])
    return [
        SourceSpan(to_unsigned(start), to_unsigned(start) + size, frames)
        for (start, size), frames in zip(rows, chains, strict=True)
    ]
