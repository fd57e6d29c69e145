"""Probing a WebAssembly module: its build identity, its layers, and its separate debug file."""

import os
from functools import partial
from urllib.parse import unquote, urlsplit

from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.debug_paths import list_build_id_paths, list_debug_link_paths
from cidx.indexer.formats.debug_search import find_first_match
from cidx.indexer.formats.digests import hash_contents, hash_values
from cidx.indexer.formats.wasm.file import HEADER_SIZE, WasmFile
from cidx.indexer.formats.wasm.reader import WasmObject, find_dwarf_sections
from cidx.indexer.model.objects import (
    DEBUG_BYTES_PER_CODE_BYTE,
    HAS_LINES,
    HAS_SCOPES,
    HAS_SECTIONS,
    NO_DEBUG,
    NO_IMAGE,
    BuildIdentity,
    LayerGrades,
    ProbeRequest,
    ProbeResult,
    Problem,
    SkippedInput,
    Source,
)

_MODULE_VERSION = b"\1\0\0\0"
_COMPONENT_LAYER = b"\1\0"  # in the second half of the version


def probe_wasm(request: ProbeRequest) -> ProbeResult:
    header = request.blob.slice(0, HEADER_SIZE, "the WebAssembly header").read_all()
    if header.endswith(_COMPONENT_LAYER):
        raise SkippedInput("a WebAssembly component; extract its core modules, and index those")
    if not header.endswith(_MODULE_VERSION):
        raise SkippedInput(f"a WebAssembly module of the unknown version {header[4:].hex()}")
    module = WasmFile(request.blob)
    if not module.code_section and find_dwarf_sections(module):
        raise SkippedInput("debug information that is read through the objects that refer to it")
    result = _make_probe_result(module, request.source, request.path, request.name)
    if module.code_section and result.layers.debug_grade < HAS_SCOPES:
        debug_dirs = request.options.debug_dirs
        link_paths = _list_link_paths(request.path, module.debug_link, debug_dirs)
        attach_debug_file(result, list_build_id_paths(module.build_id, debug_dirs) + link_paths)
    return result


def _hash_code(module: WasmFile) -> str | None:
    return module.get_contents(module.code_section).compute_sha256() if module.code_section else None


def _make_probe_result(module: WasmFile, source: Source, path: str, name: str) -> ProbeResult:
    is_relocatable, is_shared = module.get_custom_section("linking"), module.get_custom_section("dylink.0")
    kind = "relocatable" if is_relocatable else "shared" if is_shared else "executable"
    dwarf, names = find_dwarf_sections(module), module.get_custom_section("name")
    layers = LayerGrades(
        HAS_SECTIONS,
        names.size if names else 0,  # only compared with that of the same build
        NO_DEBUG if "line" not in dwarf else HAS_SCOPES if "info" in dwarf else HAS_LINES,
    )
    code = module.code_section
    # Removing a section that precedes the code changes every address, and so makes another build.
    digests = {"code_ranges": hash_values([code.offset, code.size])} if code else {}
    if "line" in dwarf:
        digests["lines"] = hash_contents(dwarf[name] for name in ("line", "line_str") if name in dwarf)
    identity = BuildIdentity(build_id=module.build_id, code_digest=_hash_code(module), digests=digests)
    columns: dict[str, int | str | None] = {"arch": f"wasm{module.bits}", "bits": module.bits}
    result = ProbeResult(WasmObject, source, path, name, kind, module.blob.size, identity, layers, columns)
    result.debug_link = module.debug_link
    result.estimated_cost = module.blob.size // DEBUG_BYTES_PER_CODE_BYTE
    return result


def _list_link_paths(path: str, url: str | None, debug_dirs: tuple[str, ...]) -> list[str]:
    """Return the local paths for the `url` in external_debug_info. Of a remote one, only the file name is used."""
    if not url or "%00" in url:
        return []
    parts = urlsplit(url)
    link = unquote(parts.path)
    local_paths = [] if parts.netloc else [os.path.normpath(os.path.join(os.path.dirname(path), link))]
    return [*local_paths, *list_debug_link_paths(path, link, debug_dirs)]


def attach_debug_file(result: ProbeResult, paths: list[str]) -> None:
    """Make the first of `paths` that has the DWARF of the module `result` its debug file."""

    def get_mismatch(debug_file: WasmFile) -> str | None:
        if debug_file.build_id != result.identity.build_id:
            return "its build id differs"
        if _hash_code(debug_file) not in (None, result.identity.code_digest):
            return "its code differs"
        return None if find_dwarf_sections(debug_file) else "it has no DWARF"

    rejections: list[str] = []
    other_paths = [path for path in paths if os.path.realpath(path) != os.path.realpath(result.path)]
    match = find_first_match(other_paths, WasmFile, get_mismatch, rejections)
    if not match:
        problems = (Problem("missing", f"the debug file {rejection}") for rejection in rejections)
        result.problems = list(dict.fromkeys([*result.problems, *problems]))
        return
    path, debug_file = match
    debug = _make_probe_result(debug_file, Source(CompressedBlob(debug_file.blob)), path, result.name)
    debug.opener = partial(WasmObject, code_source=result.source)
    debug.layers.image_grade = NO_IMAGE
    debug.identity.digests.pop("code_ranges", None)
    debug.identity.sha256 = debug_file.blob.compute_sha256()
    result.debug_file, result.problems = debug, []
