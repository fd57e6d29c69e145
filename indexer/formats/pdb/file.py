"""The streams that describe a PDB as a whole: its identity, modules, sections and string table."""

import re
import struct
from functools import cached_property
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.core.read_errors import UnsupportedEncoding
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.coff import CoffSection, decode_name, format_build_id, parse_section_headers
from cidx.indexer.formats.pdb.msf import MsfFile

TYPE_STREAM, ID_STREAM = 2, 4
_INFO_STREAM, _DBI_STREAM = 1, 3
_INFO_HEADER = struct.Struct("<8xI16sI")  # the age, the GUID, and the size of the streams' names
_DBI_HEADER = struct.Struct("<8xI8xH2x5I4x2I2xH4x")
_MODULE_HEADER = struct.Struct("<34xH3I16x")
_STRING_TABLE_HEADER_SIZE = 12
# Indexes into the DBI stream's list of optional streams.
_OMAP_FROM_SOURCE, _SECTION_HEADERS = 4, 5
_NO_STREAM = 0xFFFF
_LINKER_MODULE = "* Linker *"
_DLL_OPTION = re.compile(rb'(?i)\s"?[-/](?:dll|out:(?:"[^"]{1,999}|\S{1,999})\.(?:dll|pyd))["\s]')
_BASE_OPTION = re.compile(rb'(?i)\s"?[-/]base:"?(0x[0-9a-f]{1,15}|[1-9][0-9]{0,17})\b')
_MAX_COMMAND_OFFSET = 1 << 16


class Module(NamedTuple):
    """One of the linker's inputs. Its stream has symbol records, obsolete line tables, then current ones."""

    name: str
    stream: int
    symbols_size: int
    lines_offset: int
    lines_size: int


class PdbFile:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        self.msf = MsfFile(blob)
        self._info = self.msf.read_stream(_INFO_STREAM)
        info_age, guid, _ = _INFO_HEADER.unpack_from(self._info)
        header = self.msf.read_stream(_DBI_STREAM, _DBI_HEADER.size)
        self.is_linked = bool(header)  # a compiler's PDB has only types
        age, self.global_stream, *sizes, optional_size, name_table_size, self.machine = _DBI_HEADER.unpack(
            header or bytes(_DBI_HEADER.size)
        )
        self._modules_size = sizes[0]
        self._optional_offset = _DBI_HEADER.size + sum(sizes) + name_table_size
        self._optional_count = optional_size // 2
        # A tool that adds a stream, as source indexing does, increments only `info_age`.
        self.build_id = format_build_id(guid, age or info_age)

    @cached_property
    def _dbi(self) -> bytes:
        return self.msf.read_stream(_DBI_STREAM)

    @cached_property
    def modules(self) -> list[Module]:
        data, modules = self._dbi, []
        offset, streams = _DBI_HEADER.size, set[int]()
        while offset < _DBI_HEADER.size + self._modules_size:
            stream, symbols_size, old_lines_size, lines_size = _MODULE_HEADER.unpack_from(data, offset)
            name_end = data.index(0, offset + _MODULE_HEADER.size)
            name = decode_name(data[offset + _MODULE_HEADER.size : name_end])
            if stream != _NO_STREAM and stream not in streams:
                streams.add(stream)
                modules.append(Module(name, stream, symbols_size, symbols_size + old_lines_size, lines_size))
            offset = data.index(0, name_end + 1) + 4 & ~3  # past the name of its library
        return modules

    def read_module(self, module: Module, size: int) -> bytes:
        """Return the first `size` bytes of the stream of `module`."""
        data = self.msf.read_stream(module.stream, size)
        if len(data) < size:
            raise BadInput("its stream is shorter than its contents")
        return data

    def _read_optional_stream(self, index: int) -> bytes:
        streams = struct.unpack_from(f"<{self._optional_count}H", self._dbi, self._optional_offset)
        return self.msf.read_stream(streams[index]) if index < len(streams) else b""

    @cached_property
    def sections(self) -> list[CoffSection]:
        if self._read_optional_stream(_OMAP_FROM_SOURCE):
            raise UnsupportedEncoding(
                "its code was rearranged after linking, and cidx does not read OMAP tables"
            )
        return parse_section_headers(self._read_optional_stream(_SECTION_HEADERS))

    def read_string_table(self) -> bytes:
        """Return the strings of the stream named /names, which has the paths of the source files."""
        info = self._info
        names_end = _INFO_HEADER.size + _INFO_HEADER.unpack_from(info)[2]
        # A hash table follows the names: its size and capacity, two bit vectors, then its entries.
        (entry_count,) = struct.unpack_from("<I", info, names_end)
        offset = names_end + 8
        for _ in range(2):
            offset += 4 + 4 * struct.unpack_from("<I", info, offset)[0]
        for name_offset, stream in struct.iter_unpack("<II", info[offset : offset + 8 * entry_count]):
            if info.startswith(b"/names\0", _INFO_HEADER.size + name_offset):
                return self.msf.read_stream(stream)[_STRING_TABLE_HEADER_SIZE:]
        return b""

    @cached_property
    def _linker_command(self) -> bytes:
        streams = [module.stream for module in self.modules if module.name == _LINKER_MODULE]
        records = self.msf.read_stream(streams[0], _MAX_COMMAND_OFFSET) if streams else b""
        return b" " + records.partition(b"\0cmd\0")[2].partition(b"\0")[0] + b" "

    @property
    def is_for_dll(self) -> bool:
        return bool(_DLL_OPTION.search(self._linker_command))

    def infer_image_base(self, bits: int) -> int:
        """Return the base that the linker's recorded options imply. Only the PE file states the base itself."""
        if bases := _BASE_OPTION.findall(self._linker_command):
            return int(bases[-1], 0) & ~0xFFFF
        if bits == 64:
            return 0x1_8000_0000 if self.is_for_dll else 0x1_4000_0000
        return 0x1000_0000 if self.is_for_dll else 0x40_0000
