"""The qualified names of inlined functions, from a PDB's streams of ids (IPI) and types (TPI)."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.indexer.formats.pdb.records import RecordCursor, read_u32

_LF_CLASS: Final = 0x1504
_LF_STRUCTURE: Final = 0x1505
_LF_UNION: Final = 0x1506
_LF_INTERFACE: Final = 0x1519
_LF_FUNC_ID: Final = 0x1601
_LF_MFUNC_ID: Final = 0x1602
_LF_SUBSTR_LIST: Final = 0x1604
_LF_STRING_ID: Final = 0x1605
_LF_CLASS2: Final = 0x1608
_LF_STRUCTURE2: Final = 0x1609
_LF_UNION2: Final = 0x160A
_LF_INTERFACE2: Final = 0x160B
# The offset of a class's size, which its name follows.
_SIZE_OFFSETS: Final = {
    _LF_CLASS: 16,
    _LF_STRUCTURE: 16,
    _LF_INTERFACE: 16,
    _LF_UNION: 8,
    _LF_CLASS2: 18,
    _LF_STRUCTURE2: 18,
    _LF_INTERFACE2: 18,
    _LF_UNION2: 10,
}
# A 16-bit number is either a value below 0x8000, or the type of the value that follows. These are their sizes.
_NUMBER_SIZES: Final = {0x8000: 1, 0x8001: 2, 0x8002: 2, 0x8003: 4, 0x8004: 4, 0x8009: 8, 0x800A: 8}
_MAX_SUBSTRINGS: Final = 16


@final
class _TypeStream:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._first_index = read_u32(data, 8) if data else i64(0)
        self._offsets = vec[i64]()
        record = RecordCursor(data, read_u32(data, 4) if data else i64(0), len(data))
        offset = record.record_end
        while record.advance():
            self._offsets = append(self._offsets, offset)
            offset = record.record_end

    def find_record(self, index: i64) -> RecordCursor:
        """Return the record of `index`. If there is none, the result has kind 0."""
        row = index - self._first_index
        if not 0 <= row < len(self._offsets):
            return RecordCursor(b"", 0, 0)
        record = RecordCursor(self._data, self._offsets[row], len(self._data))
        record.advance()
        return record


@final
class InlineeNames:
    def __init__(self, ids: bytes, types: bytes) -> None:
        self._ids = _TypeStream(ids)
        self._types = _TypeStream(types)
        self._names: dict[int, str] = {}

    def get_name(self, function_id: i64) -> str:
        """Return the qualified name of `function_id`, or "" if it is unknown."""
        name = self._names.get(function_id)
        if name is None:
            name = self._names[function_id] = self._read_function_name(self._ids.find_record(function_id))
        return name

    def _read_function_name(self, record: RecordCursor) -> str:
        if record.kind == _LF_FUNC_ID:
            scope = self._read_string(record.read_u32(0))
        elif record.kind == _LF_MFUNC_ID:
            scope = self._read_class_name(record.read_u32(0))
        else:
            return ""
        name = record.read_name(8)
        if scope and (name == "{ctor}" or name == "{dtor}"):  # MSVC's spelling, for inlined functions only
            name = ("~" if name == "{dtor}" else "") + _extract_class_identifier(scope)
        return f"{scope}::{name}" if scope else name

    def _read_string(self, string_id: i64) -> str:
        record = self._ids.find_record(string_id)
        if record.kind != _LF_STRING_ID:
            return ""
        prefix = ""
        substrings = self._ids.find_record(record.read_u32(0))
        if substrings.kind == _LF_SUBSTR_LIST:
            for index in range(min(substrings.read_u32(0), i64(_MAX_SUBSTRINGS))):
                prefix += self._ids.find_record(substrings.read_u32(4 + 4 * index)).read_name(4)
        return prefix + record.read_name(4)

    def _read_class_name(self, type_index: i64) -> str:
        record = self._types.find_record(type_index)
        if record.kind not in _SIZE_OFFSETS:
            return ""
        size_offset: i64 = _SIZE_OFFSETS[record.kind]
        return record.read_name(size_offset + 2 + _NUMBER_SIZES.get(record.read_u16(size_offset), 0))


def _extract_class_identifier(class_name: str) -> str:
    """Return `vector` for `std::vector<std::string>`."""
    depth: i64 = 0
    end: i64 = len(class_name)
    while end > 0 and (depth > 0 or class_name[end - 1] == ">"):
        end -= 1
        depth += 1 if class_name[end] == ">" else -1 if class_name[end] == "<" else 0
    return (class_name[:end] if not class_name[:end].endswith("::") and end else class_name).rpartition("::")[
        2
    ]
