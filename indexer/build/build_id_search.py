"""Finding files by build id where no path leads to them: in debug directories, and on debuginfod servers.

This runs in the writer between probing and planning, so each directory is read once and one client sees every failure.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob, detect_file_compression
from cidx.indexer.formats.elf.debug.debug_files import find_supplement, read_supplement_link
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.registry import probe_files, translate_parse_errors
from cidx.indexer.model.objects import HAS_SCOPES, NO_DEBUG, NO_IMAGE, Options, ProbeResult
from cidx.indexer.storage.identity import are_digests_compatible, select_debug_source

if TYPE_CHECKING:
    from cidx.core.debuginfod import Artifact, DebuginfodClient


def read_build_id(path: str) -> str | None:
    """Return the build id of the ELF or WebAssembly file at `path`, which may be compressed; else None."""
    try:
        blob = Blob.from_file(path)
        compressed_blob = CompressedBlob(blob, "", detect_file_compression(blob))
        head = next(compressed_blob.iter_chunks(), b"")
        if head.startswith(b"\0asm"):
            from cidx.indexer.formats.wasm.file import WasmFile  # most builds have no WebAssembly

            return WasmFile(compressed_blob.decompress()).build_id
        return ElfFile(compressed_blob.decompress()).build_id if head.startswith(b"\x7fELF") else None
    except (BadInput, OSError, *PARSE_ERRORS):
        return None


def _describe_mismatch(build_id: str, path: str) -> str | None:
    actual_id = read_build_id(path)
    if actual_id == build_id:
        return None
    return f"its build id is {actual_id}" if actual_id else "it is not an ELF file with a build id"


class BuildIdSearch:
    def __init__(
        self, debug_dirs: Sequence[str], client: "DebuginfodClient | None", excluded_paths: set[str]
    ) -> None:
        """`excluded_paths` are the resolved paths of the index's own files, which must not be opened."""
        self.debug_dirs, self._client, self._excluded_paths = debug_dirs, client, excluded_paths

    @cached_property
    def _paths_by_build_id(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for directory in self.debug_dirs:
            with suppress(OSError):
                for path in sorted(entry.path for entry in os.scandir(directory) if entry.is_file()):
                    if os.path.realpath(path) not in self._excluded_paths and (
                        build_id := read_build_id(path)
                    ):
                        paths.setdefault(build_id, []).append(path)
        return paths

    @cached_property
    def _dsym_paths_by_uuid(self) -> dict[str, list[str]]:
        from cidx.indexer.formats.macho.dsym import map_uuids_to_paths  # most builds have no Mach-O file

        return map_uuids_to_paths(self.debug_dirs, self._excluded_paths)

    def _add_dsym(self, result: ProbeResult) -> None:
        from cidx.indexer.formats.macho.probe import attach_dsym

        uuid = result.identity.build_id
        if uuid and select_debug_source(result).layers.debug_grade < HAS_SCOPES:
            with suppress(BadInput), translate_parse_errors([result]):  # the build reports a damaged file
                attach_dsym(result, self._dsym_paths_by_uuid.get(uuid, []))

    @cached_property
    def _pdb_paths_by_build_id(self) -> dict[str, list[str]]:
        from cidx.indexer.formats.pdb.probe import map_build_ids_to_paths  # most builds have no PE file

        return map_build_ids_to_paths(self.debug_dirs, self._excluded_paths)

    def _add_pdb(self, result: ProbeResult) -> None:
        from cidx.indexer.formats.pe.probe import attach_pdb

        build_id = result.identity.build_id
        if build_id and result.debug_link and select_debug_source(result).layers.debug_grade < HAS_SCOPES:
            with suppress(BadInput), translate_parse_errors([result]):  # the build reports a damaged file
                attach_pdb(result, self._pdb_paths_by_build_id.get(build_id, []))

    def _add_wasm_debug_file(self, result: ProbeResult) -> None:
        from cidx.indexer.formats.wasm.probe import attach_debug_file

        build_id = result.identity.build_id
        if build_id and select_debug_source(result).layers.debug_grade < HAS_SCOPES:
            with suppress(BadInput), translate_parse_errors([result]):  # the build reports a damaged file
                attach_debug_file(result, self.list_local_paths(build_id))

    def list_local_paths(self, build_id: str) -> list[str]:
        return self._paths_by_build_id.get(build_id, [])

    def download(self, build_id: str, artifact: "Artifact") -> str | None:
        verify = partial(_describe_mismatch, build_id)
        return self._client.fetch_object(build_id, artifact, verify) if self._client else None

    def _iter_debug_paths(self, build_id: str) -> Iterator[str]:
        yield from self.list_local_paths(build_id)
        yield from filter(None, [self.download(build_id, "debuginfo")])

    def add_debug_files(self, result: ProbeResult, options: Options) -> None:
        """Give `result` the debug file and the dwz common file that its probe did not find."""
        if result.columns.get("format") == "macho":
            self._add_dsym(result)
        if result.columns.get("format") == "pe":
            self._add_pdb(result)
        if result.columns.get("format") == "wasm":
            self._add_wasm_debug_file(result)
        if result.columns.get("format") != "elf":
            return
        build_id = result.identity.build_id
        if build_id and select_debug_source(result).layers.debug_grade < HAS_SCOPES:
            for path in self._iter_debug_paths(build_id):
                _try_attach_debug_file(result, path, options)
                if select_debug_source(result).layers.debug_grade == HAS_SCOPES:
                    break
        debug = select_debug_source(result)
        if debug.layers.debug_grade != NO_DEBUG:
            with suppress(BadInput), translate_parse_errors([debug]):  # the build reports a damaged file
                debug.supplement_path = self._find_supplement(debug)

    def _find_supplement(self, debug: ProbeResult) -> str | None:
        elf = ElfFile(debug.source.open())
        name, supplement_id = read_supplement_link(elf) or ("", "")
        if not name or find_supplement(elf, debug.path, self.debug_dirs, []):
            return None
        return next(self._iter_debug_paths(supplement_id), None)

    def download_code(self, result: ProbeResult, options: Options) -> ProbeResult | None:
        """Return the downloaded executable of `result`, if that is an ELF file with no code."""
        build_id = result.identity.build_id
        if not build_id or result.layers.image_grade != NO_IMAGE or result.columns.get("format") != "elf":
            return None
        path = self.download(build_id, "executable")
        [executable] = probe_files([path], options) if path else [None]
        if not isinstance(executable, ProbeResult):
            return None
        executable.name = result.name.removesuffix(".debug")
        return executable


def _try_attach_debug_file(result: ProbeResult, path: str, options: Options) -> None:
    [candidate] = probe_files([path], options)
    if (
        isinstance(candidate, ProbeResult)
        and candidate.machine == result.machine
        and are_digests_compatible(result.identity.digests, candidate.identity.digests)
        and _rank_debug_file(candidate) > _rank_debug_file(result.debug_file or result)
    ):
        result.debug_file = candidate
        for overlay in (member for member in result.members if member.kind == "overlay"):
            overlay.debug_file = replace(candidate, opener=overlay.opener)


def _rank_debug_file(result: ProbeResult) -> tuple[int, int]:
    return result.layers.debug_grade, result.layers.symbol_count
