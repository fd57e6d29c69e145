"""Probing a PE file: its build identity, and where its debug information is."""

import hashlib
import struct
from collections.abc import Sequence

from isal import isal_zlib

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.coff import decode_name, get_architecture, hash_code_ranges
from cidx.indexer.formats.debug_paths import list_debug_link_paths, list_pdb_paths
from cidx.indexer.formats.debug_search import find_first_match
from cidx.indexer.formats.digests import hash_contents
from cidx.indexer.formats.pdb import probe as pdb_probe
from cidx.indexer.formats.pdb.file import PdbFile
from cidx.indexer.formats.pe import file
from cidx.indexer.formats.pe.file import PeFile
from cidx.indexer.formats.pe.reader import PeObject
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

_CLR_HEADER = struct.Struct("<16xI44xI")  # its flags, and the RVA of precompiled code's header
_IL_ONLY = 1
_LINUX_MAGIC_OFFSET, _LINUX_MAGIC = 0x202, b"HdrS"
_GO_BUILD_INFO = b"\xff Go buildinf:"
_AMD64 = 0x8664


def probe_coff_object(request: ProbeRequest) -> ProbeResult:
    raise SkippedInput(
        "a COFF object file, which cidx does not read; index the program or DLL linked from it"
    )


def probe_pe(request: ProbeRequest) -> ProbeResult:
    if request.blob.read(_LINUX_MAGIC_OFFSET, len(_LINUX_MAGIC)) == _LINUX_MAGIC:
        raise SkippedInput("a compressed Linux kernel; index its vmlinux")
    pe = PeFile(request.blob)
    _reject_unreadable_code(pe)
    result = _make_probe_result(pe, request.source, request.path, request.name)
    if _has_go_code(pe):
        from cidx.indexer.formats.pe.go_object import add_go_support

        add_go_support(result, pe)
    if pe.is_debug_only or result.layers.debug_grade == HAS_SCOPES:
        return result
    reference = pe.read_pdb_reference()
    if reference and reference.path:
        result.debug_link = reference.path
        attach_pdb(
            result,
            list_pdb_paths(request.path, reference.path, reference.build_id, request.options.debug_dirs),
        )
    if not result.debug_file and (section := pe.get_section(".gnu_debuglink")):
        _attach_dwarf_file(result, pe.get_section_blob(section).read_all(), request.options.debug_dirs)
    return result


def _has_go_code(pe: PeFile) -> bool:
    section = None if pe.is_debug_only else pe.get_section(".data")
    return section is not None and _GO_BUILD_INFO in pe.get_section_blob(section).read_all()


def _reject_unreadable_code(pe: PeFile) -> None:
    clr_header = pe.read_directory(file.CLR_HEADER)
    if len(clr_header) >= _CLR_HEADER.size:
        flags, native_header_rva = _CLR_HEADER.unpack_from(clr_header)
        if native_header_rva:
            raise SkippedInput("a .NET assembly with ReadyToRun code, which cidx does not read")
        if flags & _IL_ONLY:
            raise SkippedInput("a .NET assembly with no native code")
    if pe.machine == _AMD64 and pe.get_section(".a64xrm"):
        raise SkippedInput("an Arm64EC file, whose mix of arm64 and x86-64 code cidx does not read")


def _make_probe_result(pe: PeFile, source: Source, path: str, name: str) -> ProbeResult:
    architecture = get_architecture(pe.machine, "a PE file")
    reference, dwarf = pe.read_pdb_reference(), pe.list_dwarf_sections()
    identity = BuildIdentity(build_id=reference.build_id if reference else None)
    identity.digests["code_ranges"] = hash_code_ranges(pe.sections)
    debug_grade = NO_DEBUG if "line" not in dwarf else HAS_SCOPES if "info" in dwarf else HAS_LINES
    if debug_grade:
        identity.digests["lines"] = hash_contents([dwarf["line"]])
    cost = dwarf["info"].size // DEBUG_BYTES_PER_CODE_BYTE if "info" in dwarf else 0
    if not pe.is_debug_only:
        digest = hashlib.sha256(str(pe.image_base).encode())
        for section in pe.code_sections:
            cost += section.file_size
            for chunk in pe.get_section_blob(section).iter_chunks():
                digest.update(chunk)
        identity.code_digest = digest.hexdigest()
    return ProbeResult(
        PeObject,
        source,
        path,
        name,
        "shared" if pe.is_dll else "executable",
        pe.blob.size,
        identity,
        LayerGrades(NO_IMAGE if pe.is_debug_only else HAS_SECTIONS, pe.symbol_count, debug_grade),
        {"arch": architecture.name, "bits": architecture.bits},
        architecture.machine,
        estimated_cost=cost,
    )


def _set_debug_file(result: ProbeResult, debug_file: ProbeResult | None, rejections: list[str]) -> None:
    if debug_file:
        result.debug_file = debug_file
        result.problems = [problem for problem in result.problems if problem.kind != "missing"]
    elif not result.debug_file:
        problems = (Problem("missing", f"the debug file {rejection}") for rejection in rejections)
        result.problems = list(dict.fromkeys([*result.problems, *problems]))


def attach_pdb(result: ProbeResult, paths: list[str]) -> None:
    """Make the first of `paths` that is the PDB of the PE file `result` its debug file. Prefer one with lines."""
    identity, candidates = result.identity, []

    def get_mismatch(pdb: PdbFile) -> str | None:
        if pdb.build_id != identity.build_id or not pdb.is_linked:
            return f"its GUID and age are {pdb.build_id}, not {identity.build_id}"
        if hash_code_ranges(pdb.sections) != identity.digests["code_ranges"]:
            return "its code sections have other addresses or sizes"
        return None if pdb.modules or pdb.msf.get_stream_size(pdb.global_stream) else "it has no symbols"

    rejections: list[str] = []
    for path in paths:
        if match := find_first_match([path], PdbFile, get_mismatch, rejections):
            pdb = match[1]
            candidates.append(
                pdb_probe.make_probe_result(pdb, Source(CompressedBlob(pdb.blob)), path, result.name)
            )
            if candidates[-1].layers.debug_grade:
                break
    _set_debug_file(result, max(candidates, key=lambda pdb: pdb.layers.debug_grade, default=None), rejections)


def _attach_dwarf_file(result: ProbeResult, link: bytes, debug_dirs: Sequence[str]) -> None:
    """Find the file that `link`, the contents of .gnu_debuglink, names. `link` ends with that file's CRC."""

    def get_mismatch(debug_file: PeFile) -> str | None:
        crc = 0
        for chunk in debug_file.blob.iter_chunks():
            crc = isal_zlib.crc32(chunk, crc)
        return None if crc.to_bytes(4, "little") == link[-4:] else "its CRC differs"

    def parse(blob: Blob) -> PeFile:
        try:
            return PeFile(blob)
        except SkippedInput as error:
            raise BadInput("it is not a PE file") from error

    result.debug_link, debug_file = decode_name(link), None
    paths = list_debug_link_paths(result.path, result.debug_link, debug_dirs)
    rejections: list[str] = []
    if match := find_first_match(paths, parse, get_mismatch, rejections):
        path, pe = match
        debug_file = _make_probe_result(pe, Source(CompressedBlob(pe.blob)), path, result.name)
        debug_file.identity.sha256 = pe.blob.compute_sha256()  # without a build id, only this links the two
    _set_debug_file(result, debug_file, rejections)
