"""A unit's functions and the inlined instances within them (DWARF 5, 3.3)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import Cursor
from cidx.core.read_errors import DwarfFormatError
from cidx.indexer.binary.limits import DIE_DEPTH, REFERENCE_HOPS
from cidx.indexer.formats.dwarf import entries, forms
from cidx.indexer.formats.dwarf.entries import Entry
from cidx.indexer.formats.dwarf.ranges import RangeReader
from cidx.indexer.formats.dwarf.units import Unit
from cidx.indexer.model.source_chunk import NameTable

INLINED_SUBROUTINE: Final = 0x1D
SUBPROGRAM: Final = 0x2E
NO_SCOPE: Final = -1
_DECLARATION_SLOTS: Final[i64] = (
    1 << entries.NAME | 1 << entries.LINKAGE_NAME | 1 << entries.DECL_FILE | 1 << entries.DECL_LINE
)


@final
class Declaration:
    """The name and source position of a function, which all its inlined instances share."""

    def __init__(self) -> None:
        self.name: i64 = NO_VALUE
        self.file: i64 = -1  # a number in the line table of `unit`
        self.unit: Unit | None = None
        self.line: i64 = 0


@final
class Scope:
    def __init__(self, declaration: Declaration, first_range: i64, end_range: i64) -> None:
        self.declaration = declaration
        self.first_range = first_range
        self.end_range = end_range
        self.parent: i64 = NO_SCOPE  # an index into Function.scopes
        self.call_file: i64 = -1
        self.call_line: i64 = 0
        self.call_column: i64 = 0


@final
class Function:
    """A subprogram that has code."""

    def __init__(self, ranges: RangeReader, root: Scope) -> None:
        self.ranges = ranges
        self.scopes = [root]  # followed by the inlined instances, each after its parent

    def get_declared_position(self, scope: Scope) -> tuple[i64, i64]:
        """Return the declaration file number and line of `scope`. The file is -1 if it is another unit's."""
        declaration = scope.declaration
        return declaration.file if declaration.unit is self.ranges.unit else i64(-1), declaration.line

    def set_range(self, start: i64, end: i64) -> None:
        """Replace the ranges with `start` to `end`. Drop the inlined instances, whose ranges are then unknown."""
        root = self.scopes[0]
        self.scopes = [root]
        self.ranges.starts[root.first_range] = start
        self.ranges.ends[root.first_range] = end
        root.end_range = root.first_range + 1


@final
class ScopeReader:
    def __init__(self, names: NameTable) -> None:
        self.names = names
        self._entry = Entry()
        self._origin_entry = Entry()
        self._declarations: list[Declaration] = []  # of the origins that have been read
        self.unsupported: list[str] = []  # distinct messages about attributes that were read as null

    def read_functions(self, unit: Unit) -> list[Function]:
        """Return the functions of `unit`. Visit every entry: gcc nests lambdas and local classes in types."""
        functions: list[Function] = []
        ranges = RangeReader(unit)
        table = unit.table
        cursor = Cursor(unit.data, unit.header.first_entry, unit.file.big_endian)
        # The enclosing function and scope at each depth.
        owners = vec[i64]([NO_SCOPE])
        parents = vec[i64]([NO_SCOPE])
        depth: i64 = 0
        while cursor.offset < len(unit.data):
            code = cursor.read_uleb()
            if code == 0:
                depth -= 1
                if depth <= 0:
                    break
                continue
            abbreviation = table.find(code)
            owner = owners[depth]
            parent = parents[depth]
            is_function = abbreviation.tag == SUBPROGRAM
            if is_function and (abbreviation.has(entries.LOW_PC) or abbreviation.has(entries.RANGES)):
                table.read(cursor, abbreviation, self._entry)
                owner = len(functions)
                parent = 0
                functions.append(Function(ranges, self._read_scope(unit, ranges)))
            elif abbreviation.tag == INLINED_SUBROUTINE and owner != NO_SCOPE:
                table.read(cursor, abbreviation, self._entry)
                scopes = functions[owner].scopes
                scopes.append(self._read_inlined_scope(unit, ranges, parent))
                parent = len(scopes) - 1
            else:
                table.skip(cursor, abbreviation)
                if is_function:
                    owner = NO_SCOPE
            if abbreviation.has_children:
                depth += 1
                if depth == len(owners):
                    if depth > DIE_DEPTH:
                        raise DwarfFormatError(f"its entries nest over {DIE_DEPTH} deep")
                    owners = append(owners, 0)
                    parents = append(parents, 0)
                owners[depth] = owner
                parents[depth] = parent
            elif depth == 0:
                break
        _check_ended(cursor)
        return functions

    def _read_scope(self, unit: Unit, ranges: RangeReader) -> Scope:
        first_range: i64 = len(ranges.starts)
        ranges.read(self._entry)
        return Scope(self._find_declaration(unit, self._entry), first_range, len(ranges.starts))

    def _read_inlined_scope(self, unit: Unit, ranges: RangeReader, parent: i64) -> Scope:
        scope = self._read_scope(unit, ranges)
        scope.parent = parent
        scope.call_file = self._read_constant(self._entry, entries.CALL_FILE, -1)
        scope.call_line = self._read_constant(self._entry, entries.CALL_LINE, 0)
        scope.call_column = self._read_constant(self._entry, entries.CALL_COLUMN, 0)
        return scope

    def _read_constant(self, entry: Entry, slot: i64, default: i64) -> i64:
        """Return the constant in `slot`, or `default` if the attribute is absent or of another class."""
        if not entry.has(slot):
            return default
        if forms.is_constant(entry.forms[slot]):
            return entry.values[slot]
        self._report_form(entry, slot)
        return default

    def _resolve_origin(self, unit: Unit, entry: Entry) -> tuple[Unit | None, i64]:
        if not forms.is_offset_reference(entry.forms[entries.ORIGIN]):
            self._report_form(entry, entries.ORIGIN)
        return unit.resolve_reference(entry, entries.ORIGIN)

    def _report_form(self, entry: Entry, slot: i64) -> None:
        message = entry.describe_form(slot)
        if message not in self.unsupported:
            self.unsupported.append(message)

    def _find_declaration(self, unit: Unit, entry: Entry) -> Declaration:
        if (entry.slot_mask & _DECLARATION_SLOTS) != 0 or not entry.has(entries.ORIGIN):
            return self._read_declaration(unit, entry)
        # The entry has only an origin, which all instances of an inlined function share: cache its declaration.
        origin, entry_offset = self._resolve_origin(unit, entry)
        if origin is None:
            return Declaration()
        if origin.name_table is not self.names:  # the file keeps a referenced unit for later chunks
            origin.name_table = self.names
            origin.declarations = {}
        index: i64 = origin.declarations.get(entry_offset, -1)
        if index < 0:
            index = len(self._declarations)
            self._declarations.append(self._read_declaration(unit, entry))
            origin.declarations[entry_offset] = index
        return self._declarations[index]

    def _read_declaration(self, unit: Unit, entry: Entry) -> Declaration:
        """Take the first of each attribute in the origin chain of `entry`. A linkage name overrides DW_AT_name."""
        declaration = Declaration()
        name = ""
        has_linkage_name = False
        for _ in range(i64(REFERENCE_HOPS)):
            if not has_linkage_name and entry.has(entries.LINKAGE_NAME):
                name = unit.read_string(entry, entries.LINKAGE_NAME)
                has_linkage_name = True
            elif not name:
                name = unit.read_string(entry, entries.NAME)
            if declaration.file < 0 and _has_constant(entry, entries.DECL_FILE):
                declaration.file = entry.values[entries.DECL_FILE]
                declaration.unit = unit
            if declaration.line == 0 and _has_constant(entry, entries.DECL_LINE):
                declaration.line = entry.values[entries.DECL_LINE]
            is_complete = has_linkage_name and declaration.file >= 0 and declaration.line != 0
            origin = None if is_complete else self._read_origin(unit, entry)
            if origin is None:
                declaration.name = self.names.intern(name)
                return declaration
            unit = origin
            entry = self._origin_entry
        raise DwarfFormatError(f"its references form a cycle, or a chain of over {REFERENCE_HOPS}")

    def _read_origin(self, unit: Unit, entry: Entry) -> Unit | None:
        """Read the origin of `entry` into `_origin_entry`, and return its unit, which may differ from `unit`."""
        if not entry.has(entries.ORIGIN):
            return None
        origin, entry_offset = self._resolve_origin(unit, entry)
        if origin is not None:
            origin.read_entry(entry_offset, self._origin_entry)
        return origin


def _has_constant(entry: Entry, slot: i64) -> bool:
    return entry.has(slot) and forms.is_constant(entry.forms[slot])


def _check_ended(cursor: Cursor) -> None:
    """Raise unless `cursor` is at the end of the unit, which is rare for damaged entries that still parse."""
    if cursor.offset > len(cursor.data) or cursor.data[cursor.offset :].strip(b"\0"):
        raise DwarfFormatError("its entries do not end at its declared length")
