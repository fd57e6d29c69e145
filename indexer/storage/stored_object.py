"""An object read back from the index, so that another file of its build can enrich it without the original file."""

import sqlite3
import zlib
from functools import partial
from itertools import groupby
from typing import Any

from cidx.core.addresses import NO_VALUE
from cidx.core.demangle import parse_stub_target
from cidx.core.enums import BACK_EDGE, FORM_SHOWS_TARGET, INDIRECT_EDGE, POINTER, SLOT
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.model.memory import Memory, Span
from cidx.indexer.model.objects import (
    BranchRelocation,
    CodeObject,
    Extent,
    FrameExtent,
    FunctionDeclaration,
    Region,
    Symbol,
)
from cidx.indexer.model.references import RESOLVED, DataRelocations, collect_relocations
from cidx.isa.model import Machine

_REGIONS = "SELECT address, size, file_offset, section, executable FROM _regions WHERE object_id = :id"
_PAGES = "SELECT address, substr(bytes, 1, size) FROM _pages WHERE object_id = :id ORDER BY address"
_CONSTANTS = "SELECT address, bytes FROM _constants WHERE object_id = :id"
_SYMBOLS = """
SELECT name, address, iif(size_inferred, 0, size), kind, binding, coalesce(version, ''), -1, exported
FROM symbols WHERE object_id = :id
"""
_FUNCTIONS = """
SELECT f.id, coalesce(f.name, ''), r.start_address, r.end_address
FROM functions f JOIN function_ranges r ON r.function_id = f.id
WHERE f.object_id = :id ORDER BY f.id, r.start_address != f.address, r.start_address
"""
_DECLARATIONS = f"""
SELECT address, '', file, coalesce(line, {NO_VALUE}) FROM functions WHERE object_id = :id AND file IS NOT NULL
"""
_FRAMES = """
SELECT r.start_address, r.end_address, f.frame_size FROM functions f JOIN function_ranges r ON r.function_id = f.id
WHERE f.object_id = :id AND f.frame_size IS NOT NULL
"""
# The ends of an imported range need not be those of instructions.
_LINE_STARTS = """
SELECT address FROM _lines WHERE object_id = :id AND address NOT IN (
  SELECT address FROM _imported_lines WHERE object_id = :id
  UNION ALL SELECT address + size FROM _imported_lines WHERE object_id = :id)
"""
# Targets that did not come from the instruction's own bytes. A call of a PLT stub has a callee_id, and is direct.
_BRANCH_RELOCATIONS = f"""
SELECT i.address, coalesce(c.external, ''), i.target
FROM _instructions i JOIN _forms f ON f.id = i.form_id
LEFT JOIN _calls c ON c.object_id = i.object_id AND c.address = i.address AND c.callee_id IS NULL
WHERE i.object_id = :id
  AND (c.external IS NOT NULL OR (i.target IS NOT NULL AND (:relocatable OR NOT f.traits & {FORM_SHOWS_TARGET})))
ORDER BY i.address
"""
# The references that only relocations show. Those of other linked code follow from its bytes.
_DATA_RELOCATIONS = f"""
SELECT d.address, {RESOLVED} + d.kind, coalesce(d.target, d.name_offset), coalesce(n.name, '')
FROM objects o CROSS JOIN _data_references d ON d.object_id = o.id LEFT JOIN _reference_names n ON n.id = d.name_id
WHERE o.id = :id AND (:relocatable OR d.kind IN ({POINTER}, {SLOT})
  OR (d.kind < {POINTER} AND (o.isa = 'i386' OR (o.isa = 'x86-64' AND o.format = 'pe'))))
"""
# A position-independent executable has a dynamic section, and is linked at 0.
_HAS_FIXED_ADDRESSES = """
SELECT kind = 'executable' AND format = 'elf' AND NOT (
  EXISTS (SELECT 1 FROM dynamic_entries WHERE object_id = :id)
  AND EXISTS (SELECT 1 FROM segments WHERE object_id = :id AND type = 'LOAD' AND address = 0))
FROM objects WHERE id = :id
"""
_JUMP_TABLES = f"""
SELECT (SELECT max(address) FROM _instructions WHERE object_id = :id AND address < b.address + b.size), e.target
FROM _more_edges e JOIN _blocks b ON b.object_id = e.object_id AND b.address = e.source
WHERE e.object_id = :id AND e.kind & {BACK_EDGE - 1} = {INDIRECT_EDGE}
"""


class StoredObject(CodeObject):
    def __init__(
        self, connection: sqlite3.Connection, object_id: int, machine: Machine | None, with_image: bool
    ) -> None:
        """Without `with_image`, read only what a file with the code bytes may lack: symbols, functions and modes."""
        super().__init__()
        self.machine = machine
        self.big_endian_data = bool(machine and machine.big_endian)
        kind = connection.execute("SELECT kind FROM objects WHERE id = ?", [object_id]).fetchone()[0]
        self.is_relocatable = kind == "relocatable"

        def fetch_rows(query: str) -> list[Any]:
            return connection.execute(query, {"id": object_id, "relocatable": self.is_relocatable}).fetchall()

        self._symbols = [_make_symbol(row) for row in fetch_rows(_SYMBOLS)]
        self._modes = dict(fetch_rows("SELECT address, isa FROM _modes WHERE object_id = :id"))
        self._extents = [
            Extent(name, [row[2:] for row in ranges])
            for (_, name), ranges in groupby(fetch_rows(_FUNCTIONS), lambda row: row[:2])
        ]
        self.declarations: list[FunctionDeclaration] = fetch_rows(_DECLARATIONS)
        self._frames: list[FrameExtent] = fetch_rows(_FRAMES)
        self.line_starts = [address for (address,) in fetch_rows(_LINE_STARTS)]
        self._spans: list[Span] = []
        self._branch_relocations: list[BranchRelocation] = []
        self._jump_tables: dict[int, list[int]] = {}
        self._data_relocations = collect_relocations(fetch_rows(_DATA_RELOCATIONS) if with_image else [])
        if with_image:
            self.has_fixed_addresses = bool(fetch_rows(_HAS_FIXED_ADDRESSES)[0][0])
            self.regions = [Region._make([*row, bool(is_code)]) for *row, is_code in fetch_rows(_REGIONS)]
            self._spans += _coalesce_pages(fetch_rows(_PAGES))
            self._spans += [
                (address, partial(_decompress_page, data)) for address, data in fetch_rows(_CONSTANTS)
            ]
            self._branch_relocations = [
                BranchRelocation(address, name, target, False, True)
                for address, name, target in fetch_rows(_BRANCH_RELOCATIONS)
            ]
            for jump, target in fetch_rows(_JUMP_TABLES):
                self._jump_tables.setdefault(jump, []).append(target)

    def add_symbols(self, other: "StoredObject", *, is_preferred: bool) -> None:
        """Add the symbols, functions and modes of another copy of the build. The preferred copy's take priority."""
        preferred, fallback = (other, self) if is_preferred else (self, other)
        self._symbols = preferred._symbols + fallback._symbols
        self._extents = fallback._extents + preferred._extents
        self.declarations = preferred.declarations + fallback.declarations
        self._frames += other._frames
        self._modes = preferred._modes or fallback._modes

    def shift_addresses(self, distance: int) -> None:
        """Add `distance` to the addresses of an object that was read without its image."""
        self._symbols = [symbol._replace(address=symbol.address + distance) for symbol in self._symbols]
        self._extents = [
            Extent(name, [(start + distance, end + distance) for start, end in ranges])
            for name, ranges in self._extents
        ]
        self.declarations = [
            (entry + distance, name, file, line) for entry, name, file, line in self.declarations
        ]
        self.line_starts = [address + distance for address in self.line_starts]

    def get_memory(self) -> Memory:
        return Memory(self._spans)

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        return self._symbols

    def get_modes(self) -> dict[int, str | None]:
        return self._modes

    def read_extents(self) -> list[Extent]:
        return self._extents

    def read_frame_extents(self) -> list[FrameExtent]:
        return self._frames

    def read_branch_relocations(self) -> list[BranchRelocation]:
        return self._branch_relocations

    def read_data_relocations(self) -> DataRelocations:
        return self._data_relocations

    def get_jump_tables(self) -> dict[int, list[int]]:
        return self._jump_tables


def _make_symbol(row: tuple[Any, ...]) -> Symbol:
    """Convert a row of `_SYMBOLS`."""
    name, _, _, _, binding, _, _, exported = row
    return Symbol._make([*row[:-1], bool(exported), parse_stub_target(name, binding == "local")])


def _decompress_page(data: bytes) -> Blob:
    return Blob.from_bytes(zlib.decompress(data))


def _coalesce_pages(pages: list[tuple[int, bytes]]) -> list[tuple[int, Blob]]:
    runs: list[tuple[int, list[bytes]]] = []
    end = None
    for address, data in pages:
        if address != end:
            runs.append((address, []))
        runs[-1][1].append(data)
        end = address + len(data)
    return [(address, Blob.from_bytes(b"".join(parts))) for address, parts in runs]
