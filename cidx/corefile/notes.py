"""The notes of a core file: the process, its threads and its mapped files (Linux's fs/binfmt_elf.c)."""

import os
import struct
from contextlib import suppress
from typing import NamedTuple

from cidx.corefile.elf import iter_notes
from cidx.corefile.machines import Machine

_PRSTATUS, _PRPSINFO, _AUXV, _SIGINFO, _FILE = 1, 3, 6, 0x5349_4749, 0x4649_4C45
_ARM_SVE, _ARM_PAC_MASK = 0x405, 0x406
_VECTOR_GRANULE_REGISTER = 46  # the SVE vector length in units of 8 bytes, which frame sizes can depend on
_FILE_ENTRY = struct.Struct("<3Q")


class SignalInfo(NamedTuple):
    number: int
    code: int
    address: int  # si_addr, which only a fault sets


class Thread(NamedTuple):
    id: int
    signal_number: int
    registers: dict[int, int]


class FileMapping(NamedTuple):
    start: int
    end: int
    file_offset: int
    path: str


class ProcessNotes:
    """What the notes record. A note that is too short for its type is ignored."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.pid: int | None = None
        self.command: str | None = None
        self.signal: SignalInfo | None = None
        self.threads: list[Thread] = []  # the first is the one that received the signal
        self.file_mappings: list[FileMapping] = []
        self.auxiliary_vector: dict[int, int] = {}
        self.authentication_mask = machine.authentication_mask

    def add_notes(self, data: bytes) -> None:
        for owner, note_type, contents in iter_notes(data):
            if owner in ("CORE", "LINUX"):
                with suppress(struct.error):
                    self._add_note(note_type, contents)

    def _add_note(self, note_type: int, contents: bytes) -> None:
        if note_type == _PRSTATUS:
            signal_number, thread_id = struct.unpack_from("<12xh18xi", contents)
            self.threads.append(
                Thread(thread_id, signal_number, self._machine.status_layout.unpack(contents))
            )
        elif note_type == _PRPSINFO:
            self.pid, name, arguments = struct.unpack_from("<24xi12x16s80s", contents)
            command = arguments.partition(b"\0")[0].strip() or name.partition(b"\0")[0]
            self.command = command.decode(errors="backslashreplace")
        elif note_type == _SIGINFO:  # gdb writes one for each thread
            self.signal = self.signal or SignalInfo._make(struct.unpack_from("<i4xi4xQ", contents))
        elif note_type == _AUXV:
            self.auxiliary_vector = dict(struct.iter_unpack("<2Q", contents))
        elif note_type == _FILE:
            self.file_mappings = _parse_file_mappings(contents)
        elif note_type == _ARM_PAC_MASK:
            (self.authentication_mask,) = struct.unpack_from("<8xQ", contents)
        elif note_type == _ARM_SVE and self.threads:
            (vector_length,) = struct.unpack_from("<8xH", contents)
            self.threads[-1].registers[_VECTOR_GRANULE_REGISTER] = vector_length // 8


def _parse_file_mappings(contents: bytes) -> list[FileMapping]:
    count, page_size = struct.unpack_from("<2Q", contents)
    paths_offset = 16 + count * _FILE_ENTRY.size
    entries = zip(
        _FILE_ENTRY.iter_unpack(contents[16:paths_offset]), contents[paths_offset:].split(b"\0"), strict=False
    )
    return sorted(
        FileMapping(start, end, page * page_size, os.fsdecode(path))
        for (start, end, page), path in entries
        if start < end
    )
