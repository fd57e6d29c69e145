"""A PDB as a debug-only code object."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error
from cidx.indexer.formats.coff import get_architecture, make_sections, make_segments
from cidx.indexer.formats.pdb.file import ID_STREAM, TYPE_STREAM, PdbFile
from cidx.indexer.formats.pdb.inlinee_names import InlineeNames
from cidx.indexer.formats.pdb.line_tables import ModuleLines
from cidx.indexer.formats.pdb.records import AddressMap
from cidx.indexer.formats.pdb.scopes import ModuleReader
from cidx.indexer.formats.pdb.symbols import PdbSymbols
from cidx.indexer.model.objects import CodeObject, ProbeResult, Problem, Symbol
from cidx.indexer.model.regions import compute_regions
from cidx.indexer.model.source_chunk import ChunkBuilder, SourceChunk

_MODULE_BYTES_PER_CHUNK = 2 << 20
_IMPORT_MODULE_PREFIX = "Import:"


class PdbObject(CodeObject):
    def __init__(self, probe_result: ProbeResult) -> None:
        super().__init__()
        self._pdb = pdb = PdbFile(probe_result.source.open())
        architecture = get_architecture(pdb.machine, "a PDB")
        self.machine = architecture.machine
        self._is_i386 = architecture.bits == 32
        self._image_base = pdb.infer_image_base(architecture.bits)
        header_size = min((section.rva for section in pdb.sections), default=0)
        self.sections = make_sections(pdb.sections, self._image_base, has_bytes=False)
        self.segments = make_segments(pdb.sections, self._image_base, header_size, has_bytes=False)
        self.regions = compute_regions(self.sections, self.segments)

    @contextmanager
    def _skip_if_damaged(self, description: str) -> Iterator[None]:
        try:
            yield
        except (BadInput, *PARSE_ERRORS) as error:
            self.problems.append(
                Problem("damaged", f"{description} were left out: {describe_read_error(error)}")
            )

    @cached_property
    def _addresses(self) -> AddressMap:
        sections = self._pdb.sections
        return AddressMap(
            [self._image_base + section.rva for section in sections], [section.size for section in sections]
        )

    @cached_property
    def _symbols(self) -> PdbSymbols:
        pdb, symbols = self._pdb, PdbSymbols(self._addresses, self._is_i386)
        with self._skip_if_damaged("public symbols of the PDB"):
            symbols.add_globals(pdb.msf.read_stream(pdb.global_stream))
        for module in pdb.modules:
            add_module = (
                symbols.add_import_module
                if module.name.startswith(_IMPORT_MODULE_PREFIX)
                else symbols.add_module
            )
            with self._skip_if_damaged(f"symbols of {module.name} in the PDB"):
                add_module(pdb.read_module(module, module.symbols_size))
        return symbols

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        """Return the symbols at the image base of `image`, which the lines then have too."""
        self._image_base = min((region.address for region in image.regions), default=self._image_base)
        return self._symbols.list_symbols()

    def get_source_chunks(self) -> list[SourceChunk]:
        return list(self._iter_source_chunks())

    def _iter_source_chunks(self) -> Iterator[SourceChunk]:
        pdb, strings, names = self._pdb, b"", InlineeNames(b"", b"")
        with self._skip_if_damaged("the PDB's file names"):
            strings = pdb.read_string_table()
        with self._skip_if_damaged("the PDB's names of inlined functions"):
            names = InlineeNames(pdb.msf.read_stream(ID_STREAM), pdb.msf.read_stream(TYPE_STREAM))
        output, pending_size = ChunkBuilder(), 0
        for module in pdb.modules:
            if not module.lines_size:
                continue
            with self._skip_if_damaged(f"lines of {module.name} in the PDB"):
                data = pdb.read_module(module, module.lines_offset + module.lines_size)
                pending_size += len(data)
                lines = ModuleLines(data[module.lines_offset :], self._addresses, strings, output)
                ModuleReader(data[: module.symbols_size], lines, self._symbols, names, output).read(
                    self._addresses
                )
            if pending_size >= _MODULE_BYTES_PER_CHUNK:
                yield output.build_chunk()
                output, pending_size = ChunkBuilder(), 0
        yield output.build_chunk()
