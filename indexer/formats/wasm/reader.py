"""A WebAssembly module as a code object."""

from collections.abc import Iterator
from functools import cached_property

from cidx.core.demangle import demangle
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.wasm.file import FunctionName, WasmFile, WasmSection
from cidx.indexer.model.objects import (
    DWARF_SECTIONS,
    Batch,
    CodeObject,
    DebugSections,
    Extent,
    Options,
    ProbeResult,
    Problem,
    Section,
    Segment,
    Source,
    Symbol,
)
from cidx.indexer.model.regions import compute_regions

_LOADED_CODE_FLAGS = 6  # as `sections.flags` defines them for every format
_READABLE_CODE_FLAGS = 5  # as `segments.flags` does


def find_dwarf_sections(module: WasmFile) -> dict[str, CompressedBlob]:
    return {
        name: CompressedBlob(module.get_contents(section), f"section {section.name}")
        for name in DWARF_SECTIONS
        if (section := module.get_custom_section(f".debug_{name}"))
    }


class WasmObject(CodeObject):
    """Only code has addresses: linear memory is another address space. Instructions are not decoded."""

    def __init__(self, probe_result: ProbeResult, code_source: Source | None = None) -> None:
        """If `probe_result` is a separate debug file, `code_source` is the module that it describes."""
        super().__init__()
        self._path = probe_result.path
        self._file = WasmFile(probe_result.source.open())
        self._module = module = WasmFile(code_source.open()) if code_source else self._file
        self._has_debug_file = probe_result.debug_file is not None
        self.is_relocatable = probe_result.kind == "relocatable"
        self.sections = [self._make_section(section) for section in module.sections]
        if code := module.code_section:
            self.segments = [
                Segment(
                    "LOAD", code.offset, code.size, code.offset, code.size, _READABLE_CODE_FLAGS, True, True
                )
            ]
        self.regions = compute_regions(self.sections, [])

    def _make_section(self, section: WasmSection) -> Section:
        is_code = section is self._module.code_section
        address, flags = (section.offset, _LOADED_CODE_FLAGS) if is_code else (None, 0)
        return Section(section.name, address, section.size, section.offset, flags, section.type, is_code)

    @cached_property
    def _bodies(self) -> dict[int, tuple[int, int]]:
        """The start and end of each defined function, by function index."""
        return dict(enumerate(self._module.read_bodies(), len(self._module.imported_functions)))

    def _read_function_names(self, file: WasmFile) -> list[FunctionName]:
        try:
            return file.read_function_names()
        except PARSE_ERRORS as error:  # engines ignore a damaged custom section too
            self.problems.append(Problem("damaged", f"its names were left out: {describe_read_error(error)}"))
            return []

    def read_symbols(self, image: CodeObject) -> list[Symbol]:
        if self._has_debug_file:  # whose object returns those of both files
            return []
        names = self._read_function_names(self._module)
        if not names and self._file is not self._module:
            names = self._read_function_names(self._file)
        exports = self._module.read_exported_functions()
        exported = {(index, name) for index, name, _ in exports}
        named = {(index, name) for index, name, _ in names}
        named_indexes = {index for index, _ in named}
        symbols = []
        for index, name, binding in [*names, *(entry for entry in exports if entry[:2] not in named)]:
            if name and index in self._bodies:
                start, end = self._bodies[index]
                # An export's name may be minified, so it must rank below the function's own.
                kind = "label" if index in named_indexes and (index, name) not in named else "function"
                symbols.append(
                    Symbol(name, start, end - start, kind, binding, exported=(index, name) in exported)
                )
        return symbols

    def read_extents(self) -> list[Extent]:
        return [Extent("", [body]) for body in self._bodies.values()]

    def load_debug_sections(self, options: Options) -> DebugSections | None:
        # An object file's relocations need not be applied: their places already have the values for that file.
        sections, code = find_dwarf_sections(self._file), self._module.code_section
        if not sections or not code:
            return None
        return DebugSections(sections, {}, False, (self._path,), address_base=code.offset)

    def iter_extra_batches(self) -> Iterator[Batch]:
        # An import's name may be empty. It needs a row too, since their count gives the indexes of functions.
        rows = []
        for index, (module, name) in enumerate(self._module.imported_functions):
            name = name or f"wasm-function[{index}]"
            rows.append((name, demangle(name), module, "global"))
        yield Batch.from_rows("imports", "name demangled library binding", rows)
