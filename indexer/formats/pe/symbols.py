"""The COFF symbol table, which MinGW's linkers leave in a PE file."""

import struct
from collections.abc import Iterator

from cidx.indexer.formats.coff import decode_name, undecorate_i386_name
from cidx.indexer.formats.pe.file import PeFile
from cidx.indexer.model.objects import Symbol

_SYMBOL = struct.Struct("<8sIhHBB")
_EXTERNAL, _STATIC, _LABEL, _FILE = 2, 3, 6, 103
_FUNCTION_TYPE = 0x20
# GNU ld defines these in .text, for tables of pointers.
_DATA_IN_CODE = ("__CTOR_LIST__", "__DTOR_LIST__")


def iter_coff_symbols(pe: PeFile) -> Iterator[Symbol]:
    auxiliary_count = unit = 0
    for short_name, offset, number, symbol_type, storage, next_count in _SYMBOL.iter_unpack(
        pe.read_symbol_table()
    ):
        if auxiliary_count:
            auxiliary_count -= 1
            continue
        auxiliary_count = next_count
        unit += storage == _FILE
        if storage not in (_EXTERNAL, _STATIC, _LABEL) or not 0 < number <= len(pe.sections):
            continue
        section = pe.sections[number - 1]
        name = (
            decode_name(short_name)
            if short_name[0]
            else pe.get_table_string(int.from_bytes(short_name[4:], "little"))
        )
        is_function = symbol_type & 0x30 == _FUNCTION_TYPE
        # A local name with a leading dot is that of an input section or of a compiler's label.
        is_marker = storage != _EXTERNAL and name.startswith((".", "$"))
        if not name or is_marker or section.is_dwarf or offset >= section.size:
            continue
        if not section.is_code or name.endswith(_DATA_IN_CODE):
            kind = "object"
        else:
            kind = "function" if is_function else "label"
        yield Symbol(
            undecorate_i386_name(name) if pe.pointer_size == 4 else name,
            pe.image_base + section.rva + offset,
            0,
            kind,
            "global" if storage == _EXTERNAL else "local",
            unit=unit,
        )
