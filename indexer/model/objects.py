"""The records that readers pass to the rest of a build. Addresses are signed, as in the database."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cidx.core.columns import BoxedColumn
from cidx.core.demangle import format_stub_name
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.model.function_ranges import FunctionRanges
from cidx.indexer.model.instruction_records import Instructions
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.references import AddressSpace, DataRelocations
from cidx.indexer.model.source_chunk import SourceChunk
from cidx.isa.model import DecodedRows, DecoderChoice, Machine
from cidx.unwind.entries import Fde

NO_IMAGE, HAS_SEGMENTS, HAS_SECTIONS = 0, 1, 2
NO_DEBUG, HAS_LINES, HAS_SCOPES = 0, 1, 2
DWARF_SECTIONS = ("info", "abbrev", "line", "str", "line_str", "str_offsets", "addr", "ranges", "rnglists")
DEBUG_BYTES_PER_CODE_BYTE = 16  # this many bytes of DWARF take as long to index as one byte of code


class SkippedInput(Exception):
    """A file is not a code object. The message says what it is."""


class Options(NamedTuple):
    debug_dirs: tuple[str, ...] = ()
    decoder: DecoderChoice = DecoderChoice()
    force_decoder: bool = False  # decode again the code that another decoder decoded
    target: str | None = None  # a glob of the GPU models to index
    jobs: int | None = None
    lines_only: bool = False  # store only the layout, symbols, functions and debug information of new objects
    # The object is opened to read a few units, not to be indexed: it needs no digests, but .debug_aranges helps.
    is_for_lookup: bool = False


class Batch(NamedTuple):
    """Rows for one table, by column, without `id` and `object_id`.

    A column is a vec, with NO_VALUE for null, or a list or Texts, with None or "" for null.
    """

    table: str
    columns: Mapping[str, Any]

    @classmethod
    def from_rows(cls, table: str, names: str, rows: Iterable[Sequence[Any]]) -> "Batch":
        """Transpose the `rows` of a small table. `names` is space-separated; extra fields are ignored."""
        return cls(table, dict(zip(names.split(), zip(*rows, strict=True), strict=False)))

    def is_empty(self) -> bool:
        return not len(next(iter(self.columns.values()), ()))


# Instructions become batches once the writer has interned their forms.
Rows = Batch | Instructions


class Problem(NamedTuple):
    kind: str
    message: str
    missing_paths: tuple[tuple[str, str | None], ...] = ()  # each searched path and its stat signature


class Section(NamedTuple):
    """`flags` and `type` are in the format's own terms. They are stored, and never interpreted."""

    name: str
    address: int | None  # None if it is not loaded
    size: int
    file_offset: int | None
    flags: int
    type: str
    is_executable: bool
    is_thread_local: bool = False


class Segment(NamedTuple):
    """`type` and `flags` are in the format's own terms. They are stored, and never interpreted."""

    type: str
    address: int
    size: int
    file_offset: int | None
    file_size: int | None
    flags: int
    is_loaded: bool  # False if it only describes a part of another segment, or of the file
    is_executable: bool


class Region(NamedTuple):
    """An address range of an object. The regions of an object are ascending and disjoint."""

    address: int
    size: int
    file_offset: int | None
    section: str | None
    executable: bool


class Symbol(NamedTuple):
    name: str
    address: int
    size: int  # 0 if it has none
    kind: str = "function"
    binding: str = "global"
    version: str = ""
    unit: int = 0  # distinguishes the local symbols of different source files
    exported: bool = False
    stub_target: str | None = None  # if it names a stub, the name of the function that the stub jumps to


def make_stub_symbol(target: str, address: int, size: int) -> Symbol:
    """Return the symbol of a linker's stub that jumps to the function named `target`."""
    return Symbol(format_stub_name(target), address, size, "plt", "local", stub_target=target)


class Extent(NamedTuple):
    """A function that is known by other means than a symbol."""

    name: str
    ranges: Sequence[tuple[int, int]]  # the first range starts at the function's entry


# The start and end of some code, and its stack frame's size: NO_VALUE if that is dynamic or unknown.
FrameExtent = tuple[int, int, int]
# A function's entry, its linkage name, and the file and line (or NO_VALUE) of its declaration.
FunctionDeclaration = tuple[int, str, str, int]


class Overlay(NamedTuple):
    """Code that shares its addresses with other code, and is loaded in turn with it."""

    start: int
    end: int
    functions: list[Symbol]


class BranchRelocation(NamedTuple):
    """A relocation that gives the instruction at `place` its target, if that is a branch or a call."""

    place: int
    name: str
    address: int | None  # of the symbol, addend included; None if it is undefined
    adds_displacement: bool  # the displacement that the instruction encodes is added to `address`
    names_callee: bool  # `name` is the callee of an indirect call too


class Slot(NamedTuple):
    """A pointer that the dynamic linker fills in."""

    name: str
    target: int | None


class Run(NamedTuple):
    """An address range that is all data, or all code for one machine."""

    start: int
    end: int
    machine: Machine
    is_data: bool


class DecodeTask(NamedTuple):
    runs: list[Run]
    restarts: list[BoxedColumn]  # addresses known to start instructions, from several sources
    memory: Memory
    linked_memory: Memory
    functions: FunctionRanges
    relocations: list[BranchRelocation]
    slots: dict[int, Slot]
    jump_tables: dict[int, list[int]]
    isa: str
    choice: DecoderChoice
    address_space: AddressSpace
    data_relocations: DataRelocations


class ExternalDecoding(NamedTuple):
    """An external decoder's instructions, not yet linked, and the control flow that it reports."""

    decoded: DecodedRows
    jump_tables: dict[int, list[int]]
    external_callees: dict[int, str]  # by the address of the call
    block_starts: tuple[int, ...]
    problem: Problem | None


ExternalDecoder = Callable[[DecodeTask], ExternalDecoding]


class DebugSections(NamedTuple):
    """DWARF sections by the part of their name after `.debug_`."""

    own: dict[str, CompressedBlob]
    supplement: dict[str, CompressedBlob]
    big_endian: bool
    search_paths: tuple[str, ...]  # files whose directories are searched for split units
    address_base: int = 0  # the object's address for the address 0 in DWARF


class Source(NamedTuple):
    """The location of an object's bytes: a blob, or a slice of the decompressed blob."""

    compressed_blob: CompressedBlob
    offset: int = 0
    size: int | None = None
    depth: int = 0  # the number of enclosing containers

    def open(self) -> Blob:
        blob = self.compressed_blob.decompress()
        return (
            blob
            if self.size is None
            else blob.slice(self.offset, self.size, self.compressed_blob.description)
        )


@dataclass
class BuildIdentity:
    """The evidence that decides which build a file belongs to."""

    sha256: str = ""
    build_id: str | None = None
    code_digest: str | None = None
    digests: dict[str, str] = field(default_factory=dict)  # of the other parts, by format-specific keys


@dataclass
class LayerGrades:
    """How much of each layer a file has."""

    image_grade: int = HAS_SECTIONS
    symbol_count: int = 0
    debug_grade: int = NO_DEBUG


@dataclass
class ProbeResult:
    """A file or a member as its headers describe it, and how to open it."""

    opener: "Callable[[ProbeResult], CodeObject]"
    source: Source
    path: str
    name: str
    kind: str
    size: int
    identity: BuildIdentity = field(default_factory=BuildIdentity)
    layers: LayerGrades = field(default_factory=LayerGrades)
    columns: dict[str, int | str | None] = field(default_factory=dict)  # more columns of `objects`
    machine: Machine | None = None
    debug_link: str | None = None
    debug_file: "ProbeResult | None" = None
    supplement_path: str | None = None  # of dwz's common file, if only a search by build id finds it
    estimated_cost: int = 0  # the indexing cost, in bytes of code
    members: list["ProbeResult"] = field(default_factory=list)
    has_all_members: bool = True  # False if the build's options excluded any member
    problems: list[Problem] = field(default_factory=list)


class ProbeRequest(NamedTuple):
    """The file or member that a format's probe is to describe.

    The registry supplies the two functions, through which a container reaches its members' formats without
    importing them.
    """

    blob: Blob
    source: Source
    path: str
    name: str
    options: Options
    # (parent, source, path, name, options): probe one member, and add it or its problem to the parent
    add_member: Callable[[ProbeResult, Source, str, str, Options], ProbeResult | None]
    # (parent, request, areas): add the GPU code objects that lie in `areas`, slices of `request.blob`
    add_gpu_members: "Callable[[ProbeResult, ProbeRequest, Sequence[Blob]], None]"


class CodeObject:
    """An opened object. Each format overrides the methods for the data that it has."""

    machine: Machine | None = None
    is_relocatable = False
    has_fixed_addresses = False  # it is linked to run at its addresses, so no relocation marks them
    big_endian_data = False

    def __init__(self, probe_result: ProbeResult | None = None) -> None:
        self.sections: list[Section] = []
        self.segments: list[Segment] = []
        self.regions: list[Region] = []
        self.problems: list[Problem] = []

    def get_memory(self) -> Memory:
        """Return the object's code and data, as stored in the file."""
        return Memory([])

    def get_linked_memory(self) -> Memory:
        """Return the object's code and data with relocations applied, for reading jump tables."""
        return self.get_memory()

    def read_symbols(self, image: "CodeObject") -> list[Symbol]:
        """Return the symbols. `image` has the bytes of the same build, which a debug-only file lacks."""
        return []

    def read_symbols_containing(self, address: int) -> list[Symbol] | None:
        """Return those of `read_symbols` that start at or contain `address`, or None if that is no quicker."""
        return None

    def get_modes(self) -> dict[int, str | None]:
        """Return the mode at each address where the instruction set changes. None starts data."""
        return {}

    def get_machine_for_mode(self, mode: str) -> Machine:
        """Return the machine for `mode`: an ISA and optional LLVM features, as in amdgcn+wavefrontsize64."""
        assert self.machine
        isa, plus, features = mode.partition("+")
        return self.machine._replace(isa=isa, features=plus + features or self.machine.features)

    def read_extents(self) -> list[Extent]:
        return []

    def read_fdes(self) -> list[Fde]:
        """Return the call-frame information that is loaded with the code, if cidx unwinds this machine's stacks."""
        return []

    def read_debug_fdes(self) -> list[Fde]:
        """Return the call-frame information that is part of the debug information, under the same condition."""
        return []

    def read_frame_extents(self) -> list[FrameExtent]:
        return []

    def read_branch_relocations(self) -> list[BranchRelocation]:
        return []

    def read_data_relocations(self) -> DataRelocations:
        """Return, in any order, the relocations that give an operand or a pointer its target."""
        return DataRelocations()

    def get_slots(self) -> dict[int, Slot]:
        return {}

    def get_jump_tables(self) -> dict[int, list[int]]:
        """Return the targets of the indirect jumps that are known without analysis."""
        return {}

    def make_external_decoder(self) -> ExternalDecoder | None:
        """Return the object's decoder, if that is a separate program which takes whole sections."""
        return None

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        return None

    def list_overlays(self) -> list[Overlay]:
        """If this object is an overlay, return it and then the overlays that share its addresses."""
        return []

    def get_source_chunks(self) -> list[SourceChunk]:
        """Return the lines and scopes that do not come from DWARF."""
        return []

    def iter_extra_batches(self) -> Iterator[Batch]:
        """Yield the format-specific rows of the image layer."""
        return iter(())
