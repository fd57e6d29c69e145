"""The objects that the process of a core had loaded.

Linux and gdb list the mapped files in a note, and dump the first page of each ELF file, which has its build id. Other
writers, such as QEMU, do neither, and leave only the dynamic linker's list.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from cidx.core.build_ids import GNU_BUILD_ID, GO_BUILD_ID, select_build_id
from cidx.core.file_references import FileReference
from cidx.corefile import elf
from cidx.corefile.elf import ProgramHeader
from cidx.corefile.notes import FileMapping
from cidx.corefile.reader import CoreFile, NotACore, open_core

VDSO_NAME = "[vdso]"
_PAGE_SIZE = 4096
_AT_PHDR, _AT_EXECFN, _AT_SYSINFO_EHDR = 3, 31, 33
_GNU_NOTE_HEADER = re.compile(rb"\x04\0\0\0(.)\0\0\0\x03\0\0\0GNU\0", re.DOTALL)
_DT_DEBUG = struct.pack("<Q", 21)
_MAX_HEADER_COUNT = 256
_MAX_NOTES_SIZE = 1 << 16
_MAX_SCANNED_SEGMENTS, _MAX_SCANNED_SIZE = 6, 16 << 20
_MAX_LINK_MAP_LENGTH = 1 << 16


class Module(NamedTuple):
    """One load of a file, whose lowest mapping begins at `start`.

    `headers` is empty if the core lacks the file's first page, or if that is not an ELF header. `mappings` is empty
    if the core lists no mapped files. `dynamic_address` is that of its dynamic section, from the dynamic linker.
    """

    path: str
    start: int
    headers: list[ProgramHeader]
    build_id: str | None
    mappings: list[FileMapping]
    dynamic_address: int | None = None

    def list_loads(self) -> list[ProgramHeader]:
        return [header for header in self.headers if header.type == elf.PT_LOAD and header.size]

    def get_bias(self) -> int:
        """Return the load bias of a module that has `headers`."""
        first = self.list_loads()[0]
        return self.start - (first.address - first.offset)


def _read_module(core: CoreFile, path: str, start: int) -> Module:
    module = Module(path, start, [], None, [])
    header = elf.parse_header(core.read_memory(start, elf.HEADER.size))
    if header and header.type in (elf.ET_EXEC, elf.ET_DYN) and header.segment_count <= _MAX_HEADER_COUNT:
        table_size = header.segment_count * elf.PROGRAM_HEADER.size
        table = core.read_memory(start + header.segments_offset, table_size)
        described = module._replace(headers=elf.parse_program_headers(table))
        if len(table) == table_size and described.list_loads():
            return described._replace(build_id=_read_build_id(core, described))
    return module


def _read_build_id(core: CoreFile, module: Module) -> str | None:
    notes: dict[tuple[str, int], bytes] = {}
    for header in module.headers:
        if header.type == elf.PT_NOTE:
            data = core.read_memory(
                module.get_bias() + header.address, min(header.file_size, _MAX_NOTES_SIZE)
            )
            for owner, note_type, contents in elf.iter_notes(data, 8 if header.alignment == 8 else 4):
                notes.setdefault((owner, note_type), contents)
    if GO_BUILD_ID in notes:  # Go's linker puts the GNU note in the first page, but in no PT_NOTE segment
        page = core.read_memory(module.start, _PAGE_SIZE)
        if match := _GNU_NOTE_HEADER.search(page):
            notes.setdefault(GNU_BUILD_ID, page[match.end() : match.end() + match[1][0]])
    return select_build_id(notes)


def _continues_module(module: Module, mapping: FileMapping) -> bool:
    """Return whether `mapping` is of the load `module`. In a small file from lld, several start at offset 0."""
    if mapping.file_offset:
        return True
    if not module.headers:
        return not module.mappings[-1].file_offset and mapping.start - module.mappings[-1].end <= 1 << 16
    distance = mapping.start - module.get_bias()
    return any(0 <= load.address - distance == load.offset for load in module.list_loads()[1:])


def _group_file_mappings(core: CoreFile) -> list[Module]:
    modules: list[Module] = []
    latest: dict[str, Module] = {}  # by path
    for mapping in core.notes.file_mappings:
        module = latest.get(mapping.path)
        if module is None or not _continues_module(module, mapping):
            module = latest[mapping.path] = (
                Module(mapping.path, mapping.start - mapping.file_offset, [], None, [])
                if mapping.file_offset
                else _read_module(core, mapping.path, mapping.start)
            )
            modules.append(module)
        module.mappings.append(mapping)
    # A program that reads an object, as a symbolizer does, maps it in one piece.
    return [module for module in modules if not len(module.mappings) == 1 < len(module.list_loads())]


def _read_words(core: CoreFile, address: int, count: int) -> tuple[int, ...]:
    """Read `count` 64-bit words. Those that are not in the core are 0."""
    return struct.unpack(f"<{count}Q", core.read_memory(address, 8 * count).ljust(8 * count, b"\0"))


def _find_link_map(core: CoreFile, program_start: int) -> int:
    """Return the address of the first `struct link_map`, or 0.

    The program's headers may be missing, so its DT_DEBUG entry is found by scanning the segments that follow it.
    """
    segments = [segment for segment in core.segments if segment.address >= program_start]
    for segment in segments[:_MAX_SCANNED_SEGMENTS]:
        data, offset = core.read_memory(segment.address, min(segment.file_size, _MAX_SCANNED_SIZE)), -1
        while (offset := data.find(_DT_DEBUG, offset + 1)) >= 0:
            version, first_entry = _read_words(
                core, int.from_bytes(data[offset + 8 : offset + 16], "little"), 2
            )
            dynamic_address = _read_words(core, first_entry, 3)[2]
            if (
                version & 0xFFFF_FFFF in (1, 2)
                and 0 <= segment.address + offset - dynamic_address < _PAGE_SIZE
            ):
                return first_entry
    return 0


def _iter_linked_modules(core: CoreFile) -> Iterator[Module]:
    """Yield the program, and then the libraries in the dynamic linker's list."""
    auxiliary_vector = core.notes.auxiliary_vector
    segment = core.find_segment(auxiliary_vector.get(_AT_PHDR, -1))
    if segment is None:
        return
    path = (
        core.read_string(auxiliary_vector.get(_AT_EXECFN, -1)) or (core.notes.command or "").partition(" ")[0]
    )
    _, _, dynamic_address, entry = _read_words(core, _find_link_map(core, segment.address), 4)
    yield _read_module(core, path, segment.address)._replace(dynamic_address=dynamic_address or None)
    visited = {0}
    while entry not in visited and len(visited) < _MAX_LINK_MAP_LENGTH:
        visited.add(entry)
        bias, name_address, dynamic_address, entry = _read_words(core, entry, 4)
        if bias:
            yield _read_module(core, core.read_string(name_address), bias)._replace(
                dynamic_address=dynamic_address
            )


def list_modules(core: CoreFile) -> list[Module]:
    """Return the mapped files, objects or not, and the vDSO, in address order."""
    if core.notes.file_mappings:
        modules = {module.mappings[0].start: module for module in _group_file_mappings(core)}
    else:
        modules = {module.start: module for module in _iter_linked_modules(core)}
    if vdso_start := core.notes.auxiliary_vector.get(_AT_SYSINFO_EHDR):
        modules[vdso_start] = _read_module(core, VDSO_NAME, vdso_start)
    return [module for _, module in sorted(modules.items())]


def _may_be_loaded_object(core: CoreFile, module: Module) -> bool:
    if module.headers or not module.mappings:
        return module.path != VDSO_NAME
    segments = [core.find_segment(mapping.start) for mapping in module.mappings]
    return any(segment and segment.flags & elf.PF_X for segment in segments) and len(segments) > 1


def _make_reference(module: Module, core_path: str) -> FileReference:
    """A core is often copied together with its program, so a file that can be verified is also sought beside it."""
    neighbor = os.path.join(
        os.path.dirname(core_path), os.path.basename(module.path.removesuffix(" (deleted)"))
    )
    return FileReference(module.path, module.build_id, (neighbor,) if module.build_id else ())


def list_core_files(path: str) -> list[FileReference] | None:
    """Return the objects that the core at `path` maps, or None if that file is not a core."""
    try:
        with open_core(path) as core:
            modules = [module for module in list_modules(core) if _may_be_loaded_object(core, module)]
    except NotACore:
        return None
    return list(dict.fromkeys(_make_reference(module, path) for module in modules))
