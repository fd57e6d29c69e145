"""What the index and the core say about the code at a run-time address."""

import io
from bisect import bisect_right
from functools import cached_property
from operator import attrgetter

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.cursor import CURSOR_ERRORS
from cidx.core.errors import UnusableIndex
from cidx.core.failures import Failure
from cidx.corefile.elf import PF_X, PT_GNU_EH_FRAME
from cidx.corefile.modules import VDSO_NAME, Module
from cidx.corefile.reader import CoreFile
from cidx.queries.base.lines_only import describe_lines_only
from cidx.queries.base.records import Location
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.runtime.core_map import CoreMap
from cidx.queries.runtime.locations import locate_adjusted
from cidx.queries.runtime.pc_adjustment import NO_CALL, adjust_pcs
from cidx.unwind.chunks import CHUNK_ERRORS, decode_chunk
from cidx.unwind.entries import Fde, find_eh_frame, read_eh_frame

_CHUNK = "SELECT id, address, size FROM {} WHERE object_id = ? AND address <= ? ORDER BY address DESC LIMIT 1"
_CHUNK_TABLES = ("_call_frames", "_debug_call_frames")
_CODE_BYTES = """
SELECT substr(bytes, ?2 - address + 1, ?3) FROM _pages WHERE object_id = ?1 AND address <= ?2
ORDER BY address DESC LIMIT 1
"""
_CALL_TARGET = "SELECT target FROM _instructions WHERE object_id = ? AND address = ?"
_PROVENANCE = "SELECT image_grade, is_image_outdated FROM _provenance WHERE object_id = ?"
_MAX_IMAGE_READ_SIZE = 1 << 20
_EH_FRAME_HEADER_SIZE = 16
_START = attrgetter("start")


def _find_covering_fde(fdes: list[Fde], address: int) -> Fde | None:
    index = bisect_right(fdes, address, key=_START) - 1
    return fdes[index] if index >= 0 and address < fdes[index].end else None


class _MemoryImage:
    """An object whose tables may be in the core, as those of the vDSO always are."""

    def __init__(self, core: CoreFile, module: Module) -> None:
        self._core, self._module = core, module

    @cached_property
    def fdes(self) -> list[Fde]:
        """The entries of .eh_frame in order, with run-time addresses."""
        for header in self._module.headers:
            if header.type == PT_GNU_EH_FRAME:
                address = self._module.get_bias() + header.address
                data = self._core.read_memory(address, _EH_FRAME_HEADER_SIZE)
                try:
                    address = find_eh_frame(data, address, 8, False)
                except CURSOR_ERRORS:
                    break
                data = self._core.read_memory(address, _MAX_IMAGE_READ_SIZE)
                return sorted(read_eh_frame(data, address, 8, False).fdes, key=_START)
        return []

    @cached_property
    def functions(self) -> list[tuple[int, int, str]]:
        """The offset, size and name of each function in the symbol tables."""
        from elftools.elf.elffile import ELFFile
        from elftools.elf.sections import SymbolTableSection

        segment = self._core.find_segment(self._module.start)
        data = self._core.read_memory(self._module.start, min(segment.size if segment else 0, 1 << 16))
        try:
            return [
                (
                    symbol["st_value"] + self._module.get_bias() - self._module.start,
                    symbol["st_size"],
                    symbol.name,
                )
                for section in ELFFile(io.BytesIO(data)).iter_sections()
                if isinstance(section, SymbolTableSection)
                for symbol in section.iter_symbols()
                if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_info"]["bind"] == "STB_GLOBAL"
            ]
        except Exception:  # pyelftools raises many types for damaged data, and the names are optional
            return []


class ProcessCode:
    def __init__(self, session: Session, core: CoreFile, space: CoreMap) -> None:
        self._session, self._core, self._space = session, core, space
        self._chunks: dict[tuple[str, int, int], list[Fde]] = {}
        self._images: dict[int, _MemoryImage] = {}  # by start address

    def resolve_address(self, address: int) -> ObjectAddress | Failure:
        resolved = self._space.resolve_address(address)
        if isinstance(resolved, ObjectAddress):
            self._session.get_object_path(resolved.object_id)  # attaches the history file of an earlier build
        return resolved

    def _get_image(self, module: Module) -> _MemoryImage:
        return self._images.setdefault(module.start, _MemoryImage(self._core, module))

    def _load_chunk(self, table: str, chunk_id: int, object_id: int, address: int) -> list[Fde]:
        if (table, chunk_id, object_id) not in self._chunks:
            query = f"SELECT entries FROM {table} WHERE id = ? AND +object_id = ?"
            [data] = self._session.fetch_column(query, [chunk_id, object_id])
            try:
                self._chunks[table, chunk_id, object_id] = decode_chunk(address, data)
            except CHUNK_ERRORS as error:
                raise UnusableIndex(
                    f"{self._session.path}: the call-frame information of id:{object_id} is damaged;"
                    " remove that object and build it again"
                ) from error
        return self._chunks[table, chunk_id, object_id]

    def find_fde(self, address: int) -> tuple[Fde, int] | None:
        """Return the FDE that covers the run-time `address`, and that address in the FDE's terms."""
        resolved = self.resolve_address(address)
        if isinstance(resolved, ObjectAddress):
            for table in _CHUNK_TABLES:
                for chunk_id, start, size in self._session.fetch_rows(_CHUNK.format(table), resolved):
                    if resolved.address < start + size:
                        fdes = self._load_chunk(table, chunk_id, resolved.object_id, start)
                        if fde := _find_covering_fde(fdes, resolved.address):
                            return fde, resolved.address
        file = self._space.find_file(address)
        fde = _find_covering_fde(self._get_image(file.module).fdes if file else [], to_signed(address))
        return (fde, to_signed(address)) if fde else None

    def describe_missing_fde(self, address: int) -> str:
        resolved = self.resolve_address(address)
        if isinstance(resolved, Failure):
            has_file = self._space.find_file(address) is not None
            return resolved.message if has_file else f"{address:#x} is {resolved.message}"
        path = self._session.get_object_path(resolved.object_id)
        if message := describe_lines_only(self._session, [resolved.object_id], "unwind tables"):
            return message
        for image_grade, is_outdated in self._session.fetch_rows(_PROVENANCE, [resolved.object_id]):
            if is_outdated:
                return f'{path} was indexed without call-frame information; run "cidx build" on it again'
            if not image_grade:
                return f"only the debug file of {path} is indexed, which lacks .eh_frame"
        return f"{path} has no call-frame information for {to_unsigned(resolved.address):#x}"

    def find_vdso_symbol(self, address: int) -> str | None:
        file = self._space.find_file(address)
        if file is None or file.path != VDSO_NAME:
            return None
        offset = address - file.module.start
        functions = self._get_image(file.module).functions
        return next((name for start, size, name in functions if 0 <= offset - start < size), None)

    def read_code(self, address: int, size: int) -> bytes:
        """Read up to `size` bytes of code, at most as many as an instruction can have."""
        resolved = self.resolve_address(address)
        if isinstance(resolved, ObjectAddress):
            pages = self._session.fetch_column(_CODE_BYTES, [*resolved, size])
            if pages and pages[0]:
                return bytes(pages[0])
        return self._core.read_memory(address, size)

    def may_be_code(self, address: int) -> bool:
        """Return whether `address` is in executable memory. gdb omits the segments whose bytes it does not dump."""
        if segment := self._core.find_segment(address):
            return bool(segment.flags & PF_X)
        return self._space.find_file(address) is not None

    def may_follow_call(self, address: int) -> bool:
        """Return whether `address` can be a return address."""
        if not self.may_be_code(address - 1):
            return False
        resolved = self.resolve_address(address)
        return (
            isinstance(resolved, Failure)
            or adjust_pcs(self._session, resolved.object_id, [resolved.address], "return")[0].rule_used
            != NO_CALL
        )

    def locate(self, address: int, rule: str) -> Location | None:
        resolved = self.resolve_address(address)
        if isinstance(resolved, Failure):
            return None
        return locate_adjusted(self._session, [resolved], rule).get(resolved)

    def find_call_target(self, return_address: int) -> int | None:
        """Return the run-time address that the call before `return_address` enters, if that is a direct call."""
        call = self.locate(return_address, "return")
        if call is None or call.raw_address is None or call.pc_rule == NO_CALL:
            return None
        targets = self._session.fetch_column(_CALL_TARGET, [call.object_id, to_signed(call.address)])
        if not targets or targets[0] is None:
            return None
        return return_address - call.raw_address + to_unsigned(targets[0])
