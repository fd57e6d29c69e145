"""Opening the files of an object, and reading what every later stage depends on."""

from typing import NamedTuple

from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.formats.registry import translate_parse_errors
from cidx.indexer.model.objects import (
    CodeObject,
    DebugSections,
    Extent,
    Options,
    Overlay,
    ProbeResult,
    Problem,
)
from cidx.indexer.model.source_chunk import SourceChunk


class Inputs(NamedTuple):
    """The opened files of an object."""

    files: list[CodeObject]
    symbol_sources: list[CodeObject]  # the stored object, if any, then `files`
    image: CodeObject
    debug: CodeObject | None
    overlays: list[Overlay]
    paths: list[str]  # of `files`


class Symbols(NamedTuple):
    table: SymbolTable
    extents: list[Extent]


def open_inputs(
    files: list[ProbeResult],
    image_file: ProbeResult | None,
    debug_file: ProbeResult | None,
    stored: CodeObject | None = None,
) -> Inputs:
    """Open `files`, which include the other two. Without `image_file`, the image is that of `stored`."""
    opened = {id(file): file.opener(file) for file in files}
    sources = [*([stored] if stored else []), *opened.values()]
    image = opened[id(image_file)] if image_file else sources[0]
    debug = opened[id(debug_file)] if debug_file else None
    overlays = sources[-1].list_overlays() if debug else []
    return Inputs(list(opened.values()), sources, image, debug, overlays, [file.path for file in files])


def read_symbols(inputs: Inputs) -> Symbols:
    sources, image = inputs.symbol_sources, inputs.image
    extents = [extent for source in sources for extent in source.read_extents()]
    symbols = [symbol for source in reversed(sources) for symbol in source.read_symbols(image)]
    return Symbols(SymbolTable(symbols, image.regions, extents), extents)


def load_debug_sections(inputs: Inputs, options: Options) -> DebugSections | None:
    """Return None if there is no DWARF, and raise BadInput if it cannot be read."""
    with translate_parse_errors([]):
        sections = inputs.debug.load_debug_sections(options) if inputs.debug else None
    if sections is None:
        return None
    return sections._replace(search_paths=tuple(dict.fromkeys([*inputs.paths, *sections.search_paths])))


def read_source_chunks(
    image_file: ProbeResult, debug_file: ProbeResult
) -> tuple[list[SourceChunk], list[Problem]]:
    """Return the lines that are not DWARF's, such as a PDB's or Go's, and the problems met. This is a task."""
    files = [image_file] if debug_file is image_file else [image_file, debug_file]
    with translate_parse_errors(files):
        inputs = open_inputs(files, image_file, debug_file)
        assert inputs.debug
        if inputs.debug is not inputs.image:
            inputs.debug.read_symbols(inputs.image)  # a PDB takes its addresses from the image
        return inputs.debug.get_source_chunks(), inputs.debug.problems
