"""Probing a Mach-O file: its build identity, and which layers of that build it contains."""

import hashlib
import struct
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.debug_paths import list_dsym_paths
from cidx.indexer.formats.digests import hash_contents, hash_values
from cidx.indexer.formats.macho import file
from cidx.indexer.formats.macho.architectures import MACHINES, describe_unsupported, get_architecture_name
from cidx.indexer.formats.macho.dsym import find_dsym, hash_code_ranges
from cidx.indexer.formats.macho.file import MachOFile
from cidx.indexer.formats.macho.reader import MachOObject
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

# By file type. Preloaded programs are executables; dylibs, dyld, bundles and kernel extensions are shared.
_KINDS = {file.OBJECT: "relocatable", 0x2: "executable", 0x5: "executable"} | dict.fromkeys(
    (0x6, 0x7, 0x8, 0xB), "shared"
)
_GO_SECTIONS = ("__go_buildinfo", "__gopclntab")
_UNREAD_TYPES = {0x4: "a Mach-O core dump", 0x9: "a Mach-O stub library", 0xC: "a Mach-O kernel collection"}


def probe_shared_cache(request: ProbeRequest) -> ProbeResult:
    raise SkippedInput("a dyld shared cache; extract its libraries, and index those")


def _check_is_supported(request: ProbeRequest) -> None:
    header = request.blob.slice(0, 16, "the Mach-O header").read_all()
    byte_order = ">" if header.startswith(b"\xfe") else "<"
    cpu_type, cpu_subtype, file_type = struct.unpack(f"{byte_order}4x3I", header)
    if cpu_type not in MACHINES:
        raise SkippedInput(describe_unsupported(get_architecture_name(cpu_type, cpu_subtype)))
    if file_type not in _KINDS and file_type != file.DSYM:
        raise SkippedInput(_UNREAD_TYPES.get(file_type, f"a Mach-O file of the unknown type {file_type}"))


def probe_macho(request: ProbeRequest) -> ProbeResult:
    _check_is_supported(request)
    macho = MachOFile(request.blob)
    result = _make_probe_result(macho, request.source, request.path, request.name)
    if macho.file_type != file.DSYM and result.layers.debug_grade < HAS_SCOPES:
        path = request.path.removesuffix(f":{macho.architecture}")  # of the universal binary, if any
        attach_dsym(result, list_dsym_paths(path))
    return result


def attach_dsym(result: ProbeResult, paths: list[str]) -> None:
    """Make the first of `paths` that is a dSYM of the Mach-O file `result` its debug file."""
    problems: list[Problem] = []
    if paths and (match := find_dsym(MachOFile(result.source.open()), paths, problems)):
        path, dsym = match
        result.debug_file = _make_probe_result(dsym, Source(CompressedBlob(dsym.blob)), path, result.name)
        result.problems = [problem for problem in result.problems if problem.kind != "missing"]
    result.problems += problems


def _make_probe_result(macho: MachOFile, source: Source, path: str, name: str) -> ProbeResult:
    # A dSYM does not record the type of its binary, but only a program has __PAGEZERO.
    is_program = any(segment.name == "__PAGEZERO" for segment in macho.segments)
    kind = _KINDS.get(macho.file_type, "executable" if is_program else "shared")
    arch, machine = MACHINES[macho.cpu_type]
    dwarf = {
        name: macho.get_compressed_blob(section) for name, section in macho.find_dwarf_sections().items()
    }
    layers = LayerGrades(
        HAS_SECTIONS if macho.has_image else NO_IMAGE,
        macho.unpack_command(file.SYMTAB, "4xI")[0],
        NO_DEBUG if "line" not in dwarf else HAS_SCOPES if "info" in dwarf else HAS_LINES,
    )
    identity = BuildIdentity(build_id=macho.uuid, digests=_compute_digests(macho, dwarf))
    columns: dict[str, int | str | None] = {"arch": arch, "bits": 64}
    result = ProbeResult(
        MachOObject, source, path, name, kind, macho.blob.size, identity, layers, columns, machine
    )
    result.estimated_cost = dwarf["info"].size // DEBUG_BYTES_PER_CODE_BYTE if "info" in dwarf else 0
    if macho.has_image:
        digest = hashlib.sha256()
        for code in (macho.get_contents(section) for section in macho.sections if section.is_code):
            result.estimated_cost += code.size
            for chunk in code.iter_chunks():
                digest.update(chunk)
        identity.code_digest = digest.hexdigest()
        if not macho.is_relocatable and any(section.name in _GO_SECTIONS for section in macho.sections):
            from cidx.indexer.formats.macho.go_object import add_go_support

            add_go_support(result, macho)
    return result


def _compute_digests(macho: MachOFile, dwarf: dict[str, CompressedBlob]) -> dict[str, str]:
    """Return a digest for each part that `macho` has. Stripping and signing change none of them."""

    def hash_dwarf(*names: str) -> str:
        return hash_contents(dwarf[name] for name in names if name in dwarf)

    digests = {"code_ranges": hash_code_ranges(macho)}
    if macho.has_image:
        loaded_sections = [section for section in macho.sections if section.is_loaded]
        digests["layout"] = hash_values((section.address, section.offset) for section in loaded_sections)
        digests["data"] = hash_contents(
            CompressedBlob(macho.get_contents(section)) for section in loaded_sections if not section.is_code
        )
    with suppress(BadInput):  # the DWARF reader reports the damage
        if "line" in dwarf:
            digests["lines"] = hash_dwarf("line", "line_str")
        if "line" in dwarf and "info" in dwarf:
            digests |= {"strings": hash_dwarf("str"), f"units:{hash_dwarf('abbrev')}": hash_dwarf("info")}
    return digests
