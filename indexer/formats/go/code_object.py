"""What a Go program's function table adds to the code object of its file format."""

import re
from collections.abc import Iterable
from functools import cached_property

from cidx.core.addresses import to_signed
from cidx.core.build_ids import hash_go_build_id
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.go.module import GoModule
from cidx.indexer.model.objects import (
    HAS_LINES,
    NO_DEBUG,
    CodeObject,
    ProbeResult,
    Symbol,
)
from cidx.indexer.model.source_chunk import RUNTIME_LINES_DIGEST, SourceChunk

_EMBEDDED_BUILD_ID = re.compile(rb'\xff Go build ID: "([\w-]{1,64}(?:/[\w-]{1,64}){1,3})"')


class GoObject(CodeObject):
    """A mixin, listed before the format's class. The table stands in for absent symbols and absent DWARF."""

    def __init__(self, probe_result: ProbeResult) -> None:
        super().__init__(probe_result)
        self._has_dwarf = RUNTIME_LINES_DIGEST not in probe_result.identity.digests
        self._pointer_size = int(probe_result.columns["bits"] or 0) // 8

    def read_pointer(self, address: int) -> int:
        """Return the pointer at `address` as the loader sets it, if the object is loaded where it was linked."""
        data = self.get_memory().read(address, self._pointer_size)
        return to_signed(int.from_bytes(data, "big" if self.big_endian_data else "little"))

    @cached_property
    def _go_module(self) -> GoModule:
        return GoModule(self, self.read_pointer)

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        symbols = super().read_symbols(image)
        if any(symbol.name == "runtime.text" for symbol in symbols):
            return symbols
        return symbols + self._go_module.list_symbols()

    def read_symbols_containing(self, address: int) -> list[Symbol] | None:
        return None

    def get_source_chunks(self) -> list[SourceChunk]:
        chunks = super().get_source_chunks()
        return chunks if self._has_dwarf else chunks + self._go_module.read_source_chunks()


def find_embedded_build_id(code_sections: Iterable[Blob]) -> str | None:
    """Return the `build_id` for the id that Go's linker puts in the code of formats that have no notes."""
    matches = (_EMBEDDED_BUILD_ID.search(code.read(0, code.size)) for code in code_sections)
    return next((hash_go_build_id(match[1]) for match in matches if match), None)


def offer_go_table(result: ProbeResult, opener: type[GoObject]) -> None:
    """Make `opener` open `result`, a linked file with Go code, and count the table as its lines if it has no DWARF."""
    result.opener = opener
    if result.layers.debug_grade == NO_DEBUG:
        # The table has scopes too, but DWARF also covers the C code of cgo, and so must replace it.
        result.layers.debug_grade = HAS_LINES
        result.identity.digests[RUNTIME_LINES_DIGEST] = "go"
