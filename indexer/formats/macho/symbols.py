"""A Mach-O file's symbol table (<mach-o/nlist.h>) and export trie."""

from typing import Final, final

from librt.strings import read_i64_le, read_u16_le, read_u32_le
from mypy_extensions import i64

from cidx.core.columns import new_record
from cidx.core.cursor import Cursor
from cidx.core.errors import BadInput
from cidx.indexer.binary.limits import NAME_BYTES_PER_BYTE
from cidx.indexer.binary.string_table import StringTable
from cidx.indexer.model.objects import Symbol

ENTRY_SIZE: Final = 16

# The fields of n_type.
_STAB: Final = 0xE0
_PRIVATE_EXTERNAL: Final = 0x10
_TYPE_MASK: Final = 0x0E
_EXTERNAL: Final = 0x01
_UNDEFINED: Final = 0x0
_ABSOLUTE: Final = 0x2
_IN_SECTION: Final = 0xE

# The flags of n_desc.
_WEAK_REFERENCE: Final = 0x40
_WEAK_DEFINITION: Final = 0x80

# The flags of an export.
_EXPORT_KIND_MASK: Final = 0x03
_EXPORT_ABSOLUTE: Final = 0x02
_EXPORT_WEAK: Final = 0x04
_REEXPORT: Final = 0x08


def strip_symbol_prefix(name: str) -> str:
    """Return `name` as source code, DWARF and crash reports spell it: without Mach-O's leading underscore."""
    return name[1:] if name.startswith("_") else name


@final
class MachOSymbols:
    def __init__(self, entries: bytes, strings: bytes) -> None:
        self._entries = entries
        self._strings = StringTable(strings)
        self._names: dict[int, str] = {}
        self.count: i64 = len(entries) // ENTRY_SIZE

    def _read_raw_name(self, row: i64) -> str:
        offset = i64(read_u32_le(self._entries, row * ENTRY_SIZE))
        return self._strings.get_string(offset) if offset else ""

    def _get_type(self, row: i64) -> i64:
        return self._entries[row * ENTRY_SIZE + 4]

    def _get_description(self, row: i64) -> i64:
        return i64(read_u16_le(self._entries, row * ENTRY_SIZE + 6))

    def _get_value(self, row: i64) -> i64:
        return read_i64_le(self._entries, row * ENTRY_SIZE + 8)

    def get_name(self, row: i64) -> str:
        name = self._names.get(row)
        if name is None:
            name = self._names[row] = strip_symbol_prefix(self._read_raw_name(row))
        return name

    def get_address(self, row: i64) -> int | None:
        """Return None if the symbol at `row` is not defined in this file."""
        symbol_type = self._get_type(row) & _TYPE_MASK
        return self._get_value(row) if symbol_type == _IN_SECTION or symbol_type == _ABSOLUTE else None

    def read_defined(self, section_kinds: list[str], is_relocatable: bool) -> list[Symbol]:
        """`section_kinds` has the kind of the symbols in each section, or "" for a section that is not loaded."""
        symbols: list[Symbol] = []
        for row in range(self.count):
            type_bits = self._get_type(row)
            if type_bits & _STAB:
                continue
            kind = "absolute" if type_bits & _TYPE_MASK == _ABSOLUTE else ""
            section_number: i64 = self._entries[row * ENTRY_SIZE + 5]
            if type_bits & _TYPE_MASK == _IN_SECTION and 0 < section_number <= len(section_kinds):
                kind = section_kinds[section_number - 1]
            raw_name = self._read_raw_name(row) if kind else ""
            if not raw_name or raw_name == "<redacted>":
                continue
            is_external = type_bits & _EXTERNAL != 0
            # Compilers prefix every name but those of Objective-C methods; the rest are assembly labels.
            if not is_external and not raw_name.startswith(("_", "-[", "+[")):
                if is_relocatable and raw_name.startswith(("l", "L")):  # the linker drops these
                    continue
                kind = "label" if kind == "function" else kind
            elif raw_name.startswith("__mh_") and kind == "function":  # the header, which is in no section
                kind = "object"
            is_weak = self._get_description(row) & _WEAK_DEFINITION != 0
            binding = ("weak" if is_weak else "global") if is_external else "local"
            exported = is_external and (is_relocatable or type_bits & _PRIVATE_EXTERNAL == 0)
            name = strip_symbol_prefix(raw_name)
            fields = (name, self._get_value(row), 0, kind, binding, "", 0, exported, None)
            symbols.append(new_record(Symbol, fields))
        return symbols

    def list_imports(self) -> list[tuple[str, int, str]]:
        """Return the name, library ordinal and binding of each undefined symbol. A common symbol has a value."""
        imports: list[tuple[str, int, str]] = []
        for row in range(self.count):
            if self._get_type(row) & (_STAB | _TYPE_MASK) == _UNDEFINED and self._get_value(row) == 0:
                description = self._get_description(row)
                binding = "weak" if description & _WEAK_REFERENCE else "global"
                imports.append((self.get_name(row), description >> 8, binding))
        return imports


def read_export_trie(trie: bytes, base_address: i64) -> list[Symbol]:
    """Return the exports that the file defines. Their kind is "object" unless they are absolute."""
    exports: list[Symbol] = []
    cursor = Cursor(trie, 0, False)
    pending: list[tuple[int, bytes]] = [(0, b"")] if trie else []
    # A tree has fewer edges than bytes, so these also end a cycle.
    remaining_edge_count: i64 = len(trie)
    remaining_name_size: i64 = NAME_BYTES_PER_BYTE * len(trie)
    while pending:
        node_offset, prefix = pending.pop()
        cursor.offset = 0
        cursor.skip(node_offset)
        export_size = cursor.read_uleb()
        export_offset = cursor.offset
        flags = cursor.read_uleb() if export_size else i64(_REEXPORT)
        if flags & _REEXPORT == 0:
            is_absolute = flags & _EXPORT_KIND_MASK == _EXPORT_ABSOLUTE
            address = cursor.read_uleb() + (0 if is_absolute else base_address)
            kind = "absolute" if is_absolute else "object"
            binding = "weak" if flags & _EXPORT_WEAK else "global"
            name = strip_symbol_prefix(prefix.decode("utf-8", "backslashreplace"))
            fields = (name, address, 0, kind, binding, "", 0, True, None)
            exports.append(new_record(Symbol, fields))
        cursor.offset = export_offset
        cursor.skip(export_size)
        for _ in range(cursor.read_byte()):
            label_offset = cursor.offset
            cursor.skip_c_string()
            child_name = prefix + trie[label_offset : cursor.offset - 1]
            pending.append((cursor.read_uleb(), child_name))
            remaining_edge_count -= 1
            remaining_name_size -= len(child_name)
            if remaining_edge_count < 0 or remaining_name_size < 0:
                raise BadInput(
                    f"its export trie has a cycle, or names of over {NAME_BYTES_PER_BYTE} times its size"
                )
    return exports


def read_function_starts(table: bytes, base_address: i64) -> list[int]:
    """Return the addresses in the data of LC_FUNCTION_STARTS: differences in ULEB128, up to a zero."""
    starts: list[int] = []
    cursor = Cursor(table, 0, False)
    address = base_address
    while cursor.offset < len(table):
        distance = cursor.read_uleb()
        if distance <= 0:
            break
        address += distance
        starts.append(address)
    return starts
