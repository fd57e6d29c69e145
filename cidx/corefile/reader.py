"""An open core file: its notes, and the memory of its process."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter

from cidx.core.errors import BadInput
from cidx.corefile import elf
from cidx.corefile.elf import Header, ProgramHeader
from cidx.corefile.machines import MACHINES
from cidx.corefile.notes import ProcessNotes
from cidx.corefile.storage import Storage, open_storage

_EXTENDED_COUNT = 0xFFFF  # PN_XNUM
_MAX_SEGMENT_COUNT = 1 << 21
_MAX_NOTES_SIZE = 1 << 29  # a thread takes up to 12 KiB


class NotACore(BadInput):
    """The file is of another kind."""


def _has_core_type(head: bytes) -> bool:
    """Return whether `head` starts an ELF core file of any class and byte order."""
    return head.startswith(b"\x7fELF") and head[5:6] + head[16:18] in (b"\1\4\0", b"\2\0\4")


class CoreFile:
    """`is_truncated` is set once a read has needed data that is missing from the end of the file."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.is_truncated = False
        head = storage.read(0, elf.HEADER.size)
        if not _has_core_type(head):
            raise NotACore(storage.damage or "not an ELF core file")
        header = elf.parse_header(head)
        if len(head) == elf.HEADER.size and (header is None or header.machine not in MACHINES):
            raise BadInput("only the cores of x86-64 and little-endian AArch64 processes are supported")
        if header is None:
            raise BadInput("truncated within its ELF header")
        self.machine = MACHINES[header.machine]
        segments = self._read_segments(header)
        self.notes = ProcessNotes(self.machine)
        note_segments = [segment for segment in segments if segment.type == elf.PT_NOTE]
        if sum(segment.file_size for segment in note_segments) > _MAX_NOTES_SIZE:
            raise BadInput(f"its notes exceed the limit of {_MAX_NOTES_SIZE >> 20} MiB")
        for segment in note_segments:
            self.notes.add_notes(self._read_file(segment.offset, segment.file_size))
        if not self.notes.threads:
            raise BadInput(
                f"{storage.damage or 'truncated'} before the registers of its first thread"
                if self.is_truncated
                else "it has no NT_PRSTATUS note with the registers of a Linux thread"
            )
        self.segments = sorted(
            (segment for segment in segments if segment.type == elf.PT_LOAD and segment.size),
            key=attrgetter("address"),
        )
        self._starts = [segment.address for segment in self.segments]

    def _read_file(self, offset: int, size: int) -> bytes:
        data = self._storage.read(offset, size)
        self.is_truncated |= len(data) < size
        return data

    def _read_segments(self, header: Header) -> list[ProgramHeader]:
        offset, count, entry_size = header.segments_offset, header.segment_count, elf.PROGRAM_HEADER.size
        if count == _EXTENDED_COUNT:
            # The count is in a section header at the end, which may be lost. The table ends where the data starts.
            segments = elf.parse_program_headers(self._read_file(offset, count * entry_size))
            data_offset = min((segment.offset for segment in segments if segment.file_size), default=offset)
            count = max(count, (data_offset - offset) // entry_size)
            if count > _MAX_SEGMENT_COUNT:
                raise BadInput(f"it has over {_MAX_SEGMENT_COUNT:,} segments, which is the limit")
        return elf.parse_program_headers(self._read_file(offset, count * entry_size))

    def describe_truncation(self) -> str:
        return self._storage.damage or "the core is truncated"

    def find_segment(self, address: int) -> ProgramHeader | None:
        index = bisect_right(self._starts, address) - 1
        segment = self.segments[index] if index >= 0 else None
        return segment if segment and address < segment.address + segment.size else None

    def read_memory(self, address: int, size: int) -> bytes:
        """Read up to `size` bytes at `address`; fewer if the rest is not in the core."""
        data = b""
        while len(data) < size and (segment := self.find_segment(address + len(data))):
            distance = address + len(data) - segment.address
            part_size = min(size - len(data), segment.file_size - distance)
            if part_size <= 0 or not (part := self._read_file(segment.offset + distance, part_size)):
                break
            data += part
        return data

    def read_string(self, address: int) -> str:
        return os.fsdecode(self.read_memory(address, 4096).partition(b"\0")[0])

    def describe_absence(self, address: int) -> str:
        """Return why the memory at `address` cannot be read."""
        segment = self.find_segment(address)
        if segment and address - segment.address < segment.file_size and self.is_truncated:
            return f"the memory at {address:#x} is lost: {self.describe_truncation()}"
        return f"the memory at {address:#x} is not in the core"


@contextmanager
def open_core(path: str) -> Iterator[CoreFile]:
    """Open the core file at `path`. Raise NotACore or BadInput, whose message is only the cause, or OSError."""
    with ExitStack() as resources:
        yield CoreFile(open_storage(path, resources))


@contextmanager
def translate_core_errors(path: str) -> Iterator[None]:
    """Convert the errors of reading the core at `path` to BadInput with a message that names it."""
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from error
