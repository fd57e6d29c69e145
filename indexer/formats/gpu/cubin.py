"""An NVIDIA cubin: ELF whose sections all start at 0, with attributes that describe its kernels."""

import re
import struct
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from math import prod

from cidx.core.columns import make_int_column
from cidx.indexer.formats.dwarf.units import DwarfFile
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.gpu_targets import iter_cuda_attributes
from cidx.indexer.formats.elf.probe import probe_elf
from cidx.indexer.formats.elf.reader import ElfObject
from cidx.indexer.formats.elf.symbols import FUNCTION
from cidx.indexer.formats.elf.tables import LOADED, ElfSection
from cidx.indexer.formats.gpu.cubin_code import CubinCode
from cidx.indexer.formats.gpu.cubin_lines import CubinLines
from cidx.indexer.formats.gpu.kernels import Resources, make_kernel_batch
from cidx.indexer.model.objects import (
    Batch,
    DebugSections,
    ExternalDecoder,
    Options,
    ProbeRequest,
    ProbeResult,
    Problem,
    Symbol,
)
from cidx.indexer.model.source_chunk import SourceChunk

_WARP_SIZE = 32
_ENTRY = 0x10  # in st_other
_NOBITS_TYPES = (0x7000_0007, 0x7000_0009, 0x7000_000A, 0x7000_0015)  # global, local and shared memory
_MERCURY_PREFIXES = (".nv.merc.", ".nv.capmerc.")  # from sm_100, a second copy for the driver to translate
_NESTED_PREFIX = re.compile(r"\$[^$]+\$")

# Attribute ids, as `cuobjdump -elf` names them. The values in .nv.info start with a symbol index.
_FRAME_SIZE, _MIN_STACK_SIZE, _REGISTER_COUNT = 0x11, 0x12, 0x2F
_MAX_THREADS, _REQUIRED_THREADS, _PARAMETER_SIZE, _ANNOTATIONS = 0x05, 0x10, 0x19, 0x55
_SPILL_OR_REFILL = 1
_UNBOUNDED = 0xFFFF_FFFF


class CubinFile(ElfFile):
    def _read_sections(self) -> list[ElfSection]:
        sections = super()._read_sections()
        for section in sections:
            if section.type in _NOBITS_TYPES:
                section.type = file.NOBITS
            if section.name.startswith(_MERCURY_PREFIXES):
                section.flags &= ~LOADED
                section.is_loaded = section.is_code = False
        self.is_relocatable = not any(section.address for section in sections)
        return sections


def _unpack_words(value: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(value) // 4}I", value)


def _count_spills(annotations: list[bytes], scratch_bytes: int | None) -> int | None:
    """Count the spills in `annotations`. Return None if there are none but `scratch_bytes` is not 0.

    Older compilers do not annotate spills, so an unannotated stack frame may contain some.
    """
    kinds = (takewhile(_SPILL_OR_REFILL.__eq__, _unpack_words(value)[::2]) for value in annotations)
    return sum(len(list(spills)) for spills in kinds) or (0 if scratch_bytes == 0 else None)


class Cubin(ElfObject):
    cost_per_code_byte = 4

    def __init__(self, probe_result: ProbeResult) -> None:
        super().__init__(probe_result, CubinFile(probe_result.source.open()))
        self._chunks: list[SourceChunk] = []

    @cached_property
    def _functions(self) -> dict[int, tuple[Symbol, bool]]:
        """Each defined function and whether it is a kernel, keyed by symbol index."""
        functions = {}
        for table in self._tables.values():
            columns = table.columns
            for row in range(len(columns.names)):
                if table.get_type(row) == FUNCTION and columns.sections[row] > 0:
                    symbol = Symbol(table.get_name(row), columns.values[row], columns.sizes[row])
                    functions[row] = symbol, bool(columns.others[row] & _ENTRY)
        return functions

    def make_external_decoder(self) -> ExternalDecoder:
        sections = {
            section.name: section.address for section in self.elf.sections if section.is_code and section.size
        }
        addresses = {symbol.name: symbol.address for symbol, _ in self._functions.values()}
        indexes = {symbol.address: index for index, (symbol, _) in self._functions.items()}
        has_debug_info = "info" in self.elf.group_debug_sections()
        return CubinCode(self.elf.blob, self.machine.cpu, sections, addresses, indexes, has_debug_info).decode

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        """Return the DWARF sections, or None if the lines and scopes were read here from the line tables.

        Only -G builds have scopes in .debug_info.
        """
        sections = super().load_debug_sections(options)
        if sections is None:
            return None
        blobs = {name: section.decompress() for name, section in sections.own.items()}
        functions = sorted((symbol.address, symbol.name) for symbol, _ in self._functions.values())
        lines = CubinLines(
            DwarfFile(blobs, False, None),
            make_int_column([address for address, _ in functions]),
            [_NESTED_PREFIX.sub("", name, 1) if name.startswith("$") else name for _, name in functions],
            max((region.address + region.size for region in self.regions if region.executable), default=0),
        )
        if "info" in blobs and not lines.has_inlining:
            return sections
        self._chunks = [lines.output.build_chunk()]
        self.problems += [Problem("damaged", message) for message in lines.errors]
        return None

    def get_source_chunks(self) -> list[SourceChunk]:
        return self._chunks

    def _read_attributes(self, section: str) -> list[tuple[int, bytes]] | None:
        """Return the records of `section`; None, with a problem recorded, if some cannot be read."""
        errors: list[str] = []
        attributes = list(iter_cuda_attributes(self.elf.read_section(self.elf.get_section(section)), errors))
        self.problems += [Problem("unsupported", f"{section} was left out: {error}") for error in errors]
        return None if errors else attributes

    def _iter_kernels(self) -> Iterator[tuple[Symbol, Resources]]:
        by_symbol = {
            (attribute_id, *_unpack_words(value[:4])): _unpack_words(value)[1]
            for attribute_id, value in self._read_attributes(".nv.info") or []
            if len(value) == 8
        }
        for index, (symbol, is_kernel) in self._functions.items():
            if not is_kernel:
                continue
            attributes = self._read_attributes(f".nv.info.{symbol.name}")
            kernel_attributes = dict(attributes or [])
            threads = _unpack_words(
                kernel_attributes.get(_REQUIRED_THREADS) or kernel_attributes.get(_MAX_THREADS, b"")
            )
            scratch = by_symbol.get((_MIN_STACK_SIZE, index), by_symbol.get((_FRAME_SIZE, index)))
            scratch = None if scratch == _UNBOUNDED else scratch
            shared = self.elf.get_section(f".nv.shared.{symbol.name}")
            resources = Resources(
                registers=by_symbol.get((_REGISTER_COUNT, index)),
                spills=_count_spills(
                    [value for attribute_id, value in attributes or [] if attribute_id == _ANNOTATIONS],
                    scratch,
                ),
                shared_bytes=shared.size if shared else 0,
                scratch_bytes=scratch,
                argument_bytes=int.from_bytes(kernel_attributes.get(_PARAMETER_SIZE, b"")[:4], "little"),
                max_threads=prod(threads[:3]) if threads else None,
                wave_size=_WARP_SIZE,
            )
            if attributes is None:
                resources = resources._replace(spills=None, argument_bytes=None)
            yield symbol, resources

    def iter_extra_batches(self) -> Iterator[Batch]:
        yield from super().iter_extra_batches()
        yield make_kernel_batch(self._iter_kernels(), self.machine.cpu, self.regions)


def probe_cubin(request: ProbeRequest) -> ProbeResult:
    return probe_elf(request, Cubin)
