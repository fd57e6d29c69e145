"""RPM packages, and the cpio archives in the "new ASCII" format that hold their files."""

import os
import stat
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import ChunkStream
from cidx.indexer.formats.packages.members import InflationBudget, Link, Member, Reader, RegularFile

_LEAD_SIZE = 96
_HEADER_MAGIC = b"\x8e\xad\xe8\x01"
_HEADER_INTRO = struct.Struct(">4s4xII")  # magic, entry count, data size
_HEADER_ENTRY = struct.Struct(">IIII")  # tag, type, offset, count
_FILE_MODES, _FILE_FLAGS, _FILE_INODES, _LONG_FILE_SIZES = 1030, 1037, 1096, 5008
_DIRECTORY_INDEXES, _BASE_NAMES, _DIRECTORY_NAMES = 1116, 1117, 1118
_INTEGER_CODES = {3: "H", 4: "I", 5: "Q"}
_GHOST = 1 << 6  # a file that is not in the payload

_CPIO_MAGICS = (b"070701", b"070702")
# Version 6 packages, and those with a file over 4 GB, give only an index into the header's table of files.
_STRIPPED_MAGIC = b"07070X"
_CPIO_FIELD_COUNT, _CPIO_FIELD_SIZE, _CPIO_ALIGNMENT = 13, 8, 4
_TRAILER = "TRAILER!!!"
_MAX_LINK_SIZE = 4096


class _CpioEntry(NamedTuple):
    name: str
    mode: int
    size: int
    inode: int
    link_count: int


def _measure_header(blob: Blob, offset: int) -> int:
    magic, entry_count, data_size = _HEADER_INTRO.unpack(
        blob.slice(offset, _HEADER_INTRO.size, "a header").read_all()
    )
    if magic != _HEADER_MAGIC:
        raise BadInput(f"damaged: expected an RPM header at offset {offset}")
    return int(_HEADER_INTRO.size + entry_count * _HEADER_ENTRY.size + data_size)


def _read_file_table(header: bytes) -> list[_CpioEntry]:
    data_offset = _HEADER_INTRO.size + _HEADER_INTRO.unpack_from(header)[1] * _HEADER_ENTRY.size
    entries = {
        tag: rest for tag, *rest in _HEADER_ENTRY.iter_unpack(header[_HEADER_INTRO.size : data_offset])
    }

    def read_integers(tag: int) -> tuple[int, ...]:
        data_type, offset, count = entries[tag]
        return struct.unpack_from(f">{count}{_INTEGER_CODES[data_type]}", header, data_offset + offset)

    def read_strings(tag: int) -> list[str]:
        _, offset, count = entries[tag]
        return list(map(os.fsdecode, header[data_offset + offset :].split(b"\0", count)[:count]))

    directories, inodes = read_strings(_DIRECTORY_NAMES), read_integers(_FILE_INODES)
    link_counts = Counter(
        inode for inode, flags in zip(inodes, read_integers(_FILE_FLAGS), strict=True) if not flags & _GHOST
    )
    columns = map(read_integers, (_DIRECTORY_INDEXES, _FILE_MODES, _LONG_FILE_SIZES))
    return [
        _CpioEntry(directories[directory_index] + name, mode, size, inode, link_counts[inode])
        for name, inode, directory_index, mode, size in zip(
            read_strings(_BASE_NAMES), inodes, *columns, strict=True
        )
    ]


def _read_exactly(stream: ChunkStream, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise BadInput("truncated: its cpio archive ends before the trailer")
    return data


def _skip_padding(stream: ChunkStream) -> None:
    _read_exactly(stream, -stream.tell() % _CPIO_ALIGNMENT)


def _open_member(stream: ChunkStream, end: int) -> Reader:
    return lambda size: _read_exactly(stream, min(size, end - stream.tell()))


def _iter_entries(
    stream: ChunkStream, get_file_table: Callable[[], list[_CpioEntry]]
) -> Iterator[_CpioEntry]:
    """Yield each entry with `stream` at its data. Of the hard links to a file, only one has a size."""
    link_counts = Counter[int]()
    while True:
        start, magic = stream.tell(), _read_exactly(stream, len(_STRIPPED_MAGIC))
        if magic == _STRIPPED_MAGIC:
            entry = get_file_table()[int(_read_exactly(stream, _CPIO_FIELD_SIZE), 16)]
            link_counts[entry.inode] += 1
            is_last_link = stat.S_ISREG(entry.mode) and link_counts[entry.inode] >= entry.link_count
            entry = entry if is_last_link or stat.S_ISLNK(entry.mode) else entry._replace(size=0)
        elif magic in _CPIO_MAGICS:
            digits = _read_exactly(stream, _CPIO_FIELD_COUNT * _CPIO_FIELD_SIZE).decode("ascii")
            inode, mode, link_count, size, name_size = struct.unpack(">II8xI4xI16xI4x", bytes.fromhex(digits))
            name = os.fsdecode(_read_exactly(stream, name_size).partition(b"\0")[0])
            if name == _TRAILER:
                return
            entry = _CpioEntry(name, mode, size, inode, link_count)
        else:
            raise BadInput(f"damaged: expected a cpio header at offset {start}")
        _skip_padding(stream)
        end = stream.tell() + entry.size
        yield entry
        stream.seek(end)
        _skip_padding(stream)


def _iter_members(stream: ChunkStream, get_file_table: Callable[[], list[_CpioEntry]]) -> Iterator[Member]:
    names_with_data: dict[int, str] = {}  # by inode
    empty_links: list[_CpioEntry] = []
    for entry in _iter_entries(stream, get_file_table):
        read = _open_member(stream, stream.tell() + entry.size)
        if stat.S_ISLNK(entry.mode):
            yield Link(entry.name, os.fsdecode(read(_MAX_LINK_SIZE)), True)
        elif stat.S_ISREG(entry.mode) and entry.size:
            names_with_data[entry.inode] = entry.name
            yield RegularFile(entry.name, read)
        elif stat.S_ISREG(entry.mode) and entry.link_count > 1:
            empty_links.append(entry)
    for entry in empty_links:
        if entry.inode in names_with_data:
            yield Link(entry.name, names_with_data[entry.inode], False)
    stream.skip_to_end()  # which verifies the checksum of a compressed stream


def iter_cpio_members(blob: Blob, budget: InflationBudget) -> Iterator[Member]:
    return _iter_members(budget.open_payload(blob, "the archive"), list)


def iter_rpm_members(blob: Blob, budget: InflationBudget) -> Iterator[Member]:
    signature_end = _LEAD_SIZE + _measure_header(blob, _LEAD_SIZE)
    header_offset = signature_end + -signature_end % 8
    header = blob.slice(header_offset, _measure_header(blob, header_offset), "the header")
    payload_offset = header_offset + header.size
    payload = blob.slice(payload_offset, blob.size - payload_offset, "the payload")
    return _iter_members(
        budget.open_payload(payload, "the payload"), cache(lambda: _read_file_table(header.read_all()))
    )
