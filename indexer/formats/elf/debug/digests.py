"""Checksums of the parts of an ELF file that all files of one build share."""

from collections.abc import Iterable
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.digests import hash_contents, hash_values
from cidx.indexer.formats.elf.file import SYMTAB, ElfFile
from cidx.indexer.formats.elf.tables import ElfSection

_PROGBITS = 1
_SEGMENT_EXECUTABLE = 1


def compute_digests(elf: ElfFile) -> dict[str, str]:
    """Return a digest for each part that `elf` has. Two files are compared on their common keys."""
    digests = {}
    if elf.has_section_table:
        digests["code_ranges"] = hash_code_ranges(elf)
    if not elf.is_debug_only:
        digests |= _hash_image(elf)
    with suppress(BadInput):  # the DWARF reader reports the damage
        digests |= _hash_debug_information(elf)
    return digests


def hash_code_ranges(elf: ElfFile) -> str:
    """Hash the addresses and sizes of the code sections of `elf`, which a debug-only file also has."""
    return hash_values(
        sorted(
            (section.address, section.size) for section in elf.sections if section.is_code and section.size
        )
    )


def _hash_sections(elf: ElfFile, sections: Iterable[ElfSection]) -> str:
    return hash_contents(map(elf.get_compressed_blob, sections))


def _hash_image(elf: ElfFile) -> dict[str, str]:
    load_segments = [segment for segment in elf.segments if segment.p_type == "PT_LOAD"]
    digests = {
        "layout": ";".join(
            f"{segment.p_vaddr:x},{segment.p_memsz:x},{segment.p_offset:x},{segment.p_flags:x}"
            for segment in load_segments
        )
    }
    # Stripping rewrites the headers, which the first segment contains.
    header_end = elf.header.e_phoff + elf.header.e_phnum * elf.header.e_phentsize
    code_spans = [
        (segment.p_offset or header_end, min(segment.p_offset + segment.p_filesz, elf.blob.size))
        for segment in load_segments
        if segment.p_flags & _SEGMENT_EXECUTABLE
    ]
    digests["code_segments"] = hash_contents(
        CompressedBlob(Blob(elf.blob.store, elf.blob.offset + start, max(end - start, 0)))
        for start, end in code_spans
    )
    if elf.has_section_table:
        data_sections = [
            section
            for section in elf.sections
            if section.is_loaded and not section.is_code and section.type == _PROGBITS and section.size
        ]
        with suppress(BadInput):  # reported when the section is read
            # patchelf moves and rewrites .interp, and reorders the section table.
            data_sections.sort(key=lambda section: section.address)
            digests["data"] = _hash_sections(
                elf, [section for section in data_sections if section.name != ".interp"]
            )
    return digests


def _hash_debug_information(elf: ElfFile) -> dict[str, str]:
    debug_sections = elf.group_debug_sections()
    if "line" not in debug_sections:
        # Stripping changes a symbol table's size, so only tables of equal size are compared.
        tables = [] if elf.is_debug_only else elf.list_sections_of_type(SYMTAB)
        return {
            f"symbols:{table.size}": _hash_sections(elf, elf.sections[table.link : table.link + 1])
            for table in tables
        }

    def hash_debug_sections(*names: str) -> str:
        return _hash_sections(elf, [section for name in names for section in debug_sections.get(name, [])])

    digests = {"lines": hash_debug_sections("line", "line_str")}
    # dwz keeps the line tables. It rewrites the abbreviations and units, and moves strings to its common file.
    if "info" in debug_sections and not (elf.get_section(".gnu_debugaltlink") or "sup" in debug_sections):
        digests |= {
            "strings": hash_debug_sections("str"),
            f"units:{hash_debug_sections('abbrev')}": hash_debug_sections("info"),
        }
    return digests
