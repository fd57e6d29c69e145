"""A WebAssembly module's sections, function bodies, imports and names (WebAssembly core specification, 5.5)."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cidx.core.cursor import Cursor
from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.limits import WASM_SECTION_COUNT

_SECTION_TYPE_NAMES = (
    "CUSTOM TYPE IMPORT FUNCTION TABLE MEMORY GLOBAL EXPORT START ELEM CODE DATA DATACOUNT TAG"
)
_SECTION_TYPES = dict(enumerate(_SECTION_TYPE_NAMES.split()))
HEADER_SIZE = 8
_MAX_SECTION_HEADER_SIZE = 11  # an id, and two 32-bit LEB128 numbers

# The kinds of imports and exports.
_FUNCTION, _TABLE, _MEMORY, _GLOBAL, _TAG = range(5)
_HAS_MAXIMUM, _IS_64_BIT, _HAS_PAGE_SIZE = 1, 4, 8
_TYPED_REFERENCES = (0x63, 0x64)  # a heap type follows
_FUNCTION_NAMES = 1  # a subsection of the name section

# In the symbol table of an object file (tool-conventions, Linking.md).
_SYMBOL_TABLE = 8
_FUNCTION_SYMBOL, _DATA_SYMBOL, _SECTION_SYMBOL = 0, 1, 3
_WEAK, _LOCAL, _UNDEFINED, _HAS_EXPLICIT_NAME = 0x1, 0x2, 0x10, 0x40


class WasmSection(NamedTuple):
    name: str  # a custom section's own, or else the type
    type: str
    offset: int  # of its contents, which in a custom section follow the name
    size: int


class FunctionName(NamedTuple):
    function_index: int
    name: str
    binding: str = "global"


def _read_vector(cursor: Cursor) -> bytes:
    size = cursor.read_uleb()
    cursor.skip(size)
    return cursor.data[cursor.offset - size : cursor.offset]


def _read_name(cursor: Cursor) -> str:
    return _read_vector(cursor).decode("utf-8", "backslashreplace").replace("\0", "\\x00")


def _skip_value_type(cursor: Cursor) -> None:
    if cursor.read_byte() in _TYPED_REFERENCES:
        cursor.read_sleb()


def _read_limit_flags(cursor: Cursor) -> int:
    flags = cursor.read_byte()
    for _ in range(1 + bool(flags & _HAS_MAXIMUM) + bool(flags & _HAS_PAGE_SIZE)):
        cursor.read_uleb()
    return flags


def _iter_subsections(cursor: Cursor, subsection_id: int) -> Iterator[Cursor]:
    while cursor.offset < len(cursor.data):
        actual_id, contents = cursor.read_byte(), _read_vector(cursor)
        if actual_id == subsection_id:
            yield Cursor(contents, 0, False)


class WasmFile:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        self.sections: list[WasmSection] = []
        offset = HEADER_SIZE
        while offset < blob.size:
            if len(self.sections) == WASM_SECTION_COUNT:
                raise BadInput(f"it has over {WASM_SECTION_COUNT:,} sections")
            self.sections.append(self._read_section_header(offset))
            offset = self.sections[-1].offset + self.sections[-1].size
        self._sections_by_key = {(section.type, section.name): section for section in reversed(self.sections)}
        self.code_section = self._sections_by_key.get(("CODE", "CODE"))

    def _read_section_header(self, offset: int) -> WasmSection:
        cursor = Cursor(self.blob.read(offset, _MAX_SECTION_HEADER_SIZE), 0, False)
        section_id, size = cursor.read_byte(), cursor.read_uleb()
        start = offset + cursor.offset
        section_type = _SECTION_TYPES.get(section_id) or hex(section_id)
        contents = self.blob.slice(start, size, f"the {section_type} section at {offset:#x}")
        if section_type != "CUSTOM":
            return WasmSection(section_type, section_type, start, size)
        name_end = cursor.read_uleb() + offset + cursor.offset - start
        name = _read_name(Cursor(contents.read(0, name_end), 0, False))
        return WasmSection(name, section_type, start + name_end, size - name_end)

    def get_custom_section(self, name: str) -> WasmSection | None:
        return self._sections_by_key.get(("CUSTOM", name))

    def get_contents(self, section: WasmSection) -> Blob:
        return self.blob.slice(section.offset, section.size, f"section {section.name}")

    def _open_section(self, section_type: str, name: str | None = None) -> Cursor:
        """Return a cursor on a section. An absent standard section is an empty vector."""
        section = self._sections_by_key.get((section_type, name or section_type))
        return Cursor(self.get_contents(section).read_all() if section else b"" if name else b"\0", 0, False)

    @cached_property
    def build_id(self) -> str | None:
        cursor = self._open_section("CUSTOM", "build_id")
        return (_read_vector(cursor).hex() or None) if cursor.data else None

    @cached_property
    def debug_link(self) -> str | None:
        """The URL of the module that has the DWARF."""
        cursor = self._open_section("CUSTOM", "external_debug_info")
        return (_read_name(cursor) or None) if cursor.data else None

    def read_bodies(self) -> list[tuple[int, int]]:
        """Return the start and end in the file of each defined function. It starts after its size, as in DWARF."""
        cursor, bodies = self._open_section("CODE"), []
        base = self.code_section.offset if self.code_section else 0
        for _ in range(cursor.read_uleb()):
            size = cursor.read_uleb()
            if size == 0:
                raise BadInput(f"damaged: the function body at {base + cursor.offset:#x} is empty")
            cursor.skip(size)
            bodies.append((base + cursor.offset - size, base + cursor.offset))
        return bodies

    @cached_property
    def _imports(self) -> tuple[list[tuple[str, str]], list[int]]:
        """The module and name of each imported function, and the limit flags of each imported memory."""
        cursor, functions, memories = self._open_section("IMPORT"), [], []
        for _ in range(cursor.read_uleb()):
            module, name, kind = _read_name(cursor), _read_name(cursor), cursor.read_byte()
            if kind == _FUNCTION:
                cursor.read_uleb()
                functions.append((module, name))
            elif kind == _TABLE:
                _skip_value_type(cursor)
                _read_limit_flags(cursor)
            elif kind == _MEMORY:
                memories.append(_read_limit_flags(cursor))
            elif kind == _GLOBAL:
                _skip_value_type(cursor)
                cursor.skip(1)
            elif kind == _TAG:
                cursor.skip(1)
                cursor.read_uleb()
            else:
                raise BadInput(f"its import {name} has the unknown kind {kind:#x}")
        return functions, memories

    @property
    def imported_functions(self) -> list[tuple[str, str]]:
        """The module and name of each imported function. They take the first function indexes."""
        return self._imports[0]

    @cached_property
    def bits(self) -> int:
        """The width of an address in the first memory."""
        cursor = self._open_section("MEMORY")
        memories = self._imports[1] or [_read_limit_flags(cursor) if cursor.read_uleb() else 0]
        return 64 if memories[0] & _IS_64_BIT else 32

    def read_exported_functions(self) -> list[FunctionName]:
        cursor = self._open_section("EXPORT")
        exports = [
            (_read_name(cursor), cursor.read_byte(), cursor.read_uleb()) for _ in range(cursor.read_uleb())
        ]
        return [FunctionName(index, name) for name, kind, index in exports if kind == _FUNCTION]

    def read_function_names(self) -> list[FunctionName]:
        """Return the names in the name section, or in the symbol table of an object file."""
        return [
            FunctionName(cursor.read_uleb(), _read_name(cursor))
            for cursor in _iter_subsections(self._open_section("CUSTOM", "name"), _FUNCTION_NAMES)
            for _ in range(cursor.read_uleb())
        ] or list(self._iter_function_symbols())

    def _iter_function_symbols(self) -> Iterator[FunctionName]:
        linking = self._open_section("CUSTOM", "linking")
        if linking.data:
            linking.read_uleb()  # the version
        for cursor in _iter_subsections(linking, _SYMBOL_TABLE):
            for _ in range(cursor.read_uleb()):
                kind, flags = cursor.read_byte(), cursor.read_uleb()
                is_defined = not flags & _UNDEFINED
                if kind == _DATA_SYMBOL:
                    _read_vector(cursor)
                    for _ in range(3 if is_defined else 0):  # its segment, offset and size
                        cursor.read_uleb()
                    continue
                index = cursor.read_uleb()
                has_name = kind != _SECTION_SYMBOL and (is_defined or flags & _HAS_EXPLICIT_NAME)
                name = _read_name(cursor) if has_name else ""
                if kind == _FUNCTION_SYMBOL and is_defined:
                    yield FunctionName(
                        index, name, "local" if flags & _LOCAL else "weak" if flags & _WEAK else "global"
                    )
