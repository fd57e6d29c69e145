"""Probing an ELF file: its build identity, and which layers of that build it contains."""

import hashlib

from cidx.core.gpu_names import matches_target
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.debug.debug_files import find_debug_file, read_debug_link
from cidx.indexer.formats.elf.debug.digests import compute_digests
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.machines import describe_machine, read_gpu_target
from cidx.indexer.formats.elf.overlay_object import add_overlay_members
from cidx.indexer.formats.elf.reader import ElfObject
from cidx.indexer.model.objects import (
    DEBUG_BYTES_PER_CODE_BYTE,
    HAS_LINES,
    HAS_SCOPES,
    HAS_SECTIONS,
    HAS_SEGMENTS,
    NO_DEBUG,
    NO_IMAGE,
    BuildIdentity,
    Options,
    ProbeRequest,
    ProbeResult,
    SkippedInput,
    Source,
)

_KINDS = {"ET_EXEC": "executable", "ET_DYN": "shared", "ET_REL": "relocatable"}
_GO_SECTIONS = (".go.buildinfo", ".gopclntab")
_GPU_SECTIONS = (".hip_fatbin", ".nv_fatbin", "__nv_relfatbin")


def probe_elf(request: ProbeRequest, reader: type[ElfObject] = ElfObject) -> ProbeResult:
    """Probe the ELF file of `request`. `reader` is the class that opens the file and its debug file."""
    path, name, options = request.path, request.name, request.options
    elf = ElfFile(request.blob)
    result = _make_probe_result(elf, reader, request.source, path, name, options)
    target = read_gpu_target(elf)
    if target and options.target is not None and not matches_target(target, options.target):
        raise SkippedInput(f"GPU code for {target}")
    gpu_sections = [section for section in elf.sections if section.name in _GPU_SECTIONS]
    if gpu_sections and not options.is_for_lookup:
        result.has_all_members = not elf.is_debug_only
        request.add_gpu_members(
            result, request, [elf.get_compressed_blob(section).blob for section in gpu_sections]
        )
    if result.layers.image_grade != NO_IMAGE and result.layers.debug_grade < HAS_SCOPES:
        match = find_debug_file(elf, path, options.debug_dirs, result.problems)
        if match:
            debug_path, debug_elf = match
            result.debug_file = _make_probe_result(
                debug_elf, reader, Source(CompressedBlob(debug_elf.blob)), debug_path, name, options
            )
            # If the debug file is also an input, only its hash links it to the object.
            if not elf.build_id and not options.is_for_lookup:
                result.debug_file.identity.sha256 = debug_elf.blob.compute_sha256()
    add_overlay_members(result, elf)
    return result


def _make_probe_result(
    elf: ElfFile, reader: type[ElfObject], source: Source, path: str, name: str, options: Options
) -> ProbeResult:
    if elf.header.e_type not in _KINDS:
        raise SkippedInput("a core dump" if elf.header.e_type == "ET_CORE" else "an ELF file of unknown type")
    debug_sections = elf.group_debug_sections()
    is_empty = not any(
        section.is_loaded and section.size and section.type != file.NOTE for section in elf.sections
    )
    if (
        debug_sections
        and is_empty
        and ("info.dwo" in debug_sections or not elf.list_sections_of_type(file.SYMTAB))
    ):
        raise SkippedInput("debug information that is read through the objects that refer to it")
    kind = _KINDS[elf.header.e_type]
    if (
        kind == "shared"
        and ".so" not in name
        and any(segment.p_type == "PT_INTERP" for segment in elf.segments)
    ):
        kind = "executable"
    arch, machine = describe_machine(elf)
    result = ProbeResult(
        reader, source, path, name, kind, elf.blob.size, BuildIdentity(build_id=elf.build_id), machine=machine
    )
    result.columns = {"arch": arch, "bits": elf.bits, "target": read_gpu_target(elf)}
    result.layers.symbol_count = sum(table.size for table in elf.list_sections_of_type(file.SYMTAB)) // (
        elf.bits // 4 + 8
    )
    result.debug_link = read_debug_link(elf)[0]
    result.layers.debug_grade = (
        NO_DEBUG if "line" not in debug_sections else HAS_SCOPES if "info" in debug_sections else HAS_LINES
    )
    result.estimated_cost = (
        sum(elf.get_compressed_blob(section).size for section in debug_sections.get("info", []))
        // DEBUG_BYTES_PER_CODE_BYTE
    )
    if elf.is_debug_only:
        result.layers.image_grade = NO_IMAGE
    elif elf.has_section_table:
        result.layers.image_grade = HAS_SECTIONS
        code_size = sum(section.size for section in elf.sections if section.is_code)
        result.estimated_cost += code_size * reader.cost_per_code_byte
    else:
        result.layers.image_grade = HAS_SEGMENTS
        result.estimated_cost += elf.blob.size
    if not options.is_for_lookup:
        result.identity.digests = compute_digests(elf)
        result.identity.code_digest = _hash_code(elf) if result.layers.image_grade == HAS_SECTIONS else None
    if not elf.is_debug_only and _has_linked_go_code(elf):
        from cidx.indexer.formats.elf.go_object import GoElfObject
        from cidx.indexer.formats.go.code_object import offer_go_table

        offer_go_table(result, GoElfObject)
    return result


def _hash_code(elf: ElfFile) -> str:
    digest = hashlib.sha256()
    for section in elf.sections:
        for chunk in elf.get_compressed_blob(section).blob.iter_chunks() if section.is_code else ():
            digest.update(chunk)
    return digest.hexdigest()


def _has_linked_go_code(elf: ElfFile) -> bool:
    # The note is optional, and llvm-strip garbles the section names of Go's older releases.
    return not elf.is_relocatable and (
        any(map(elf.get_section, _GO_SECTIONS)) or any(owner == "Go" for owner, _, _ in elf.iter_notes())
    )
