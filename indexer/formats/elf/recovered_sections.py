"""The tables of a file with no section headers, located through its segments and dynamic tags."""

from contextlib import suppress

from cidx.core.addresses import to_signed
from cidx.core.cursor import Cursor
from cidx.core.read_errors import UnsupportedEncoding
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.dynamic import read_dynamic_entries
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.relocations.tables import read_relocation_table
from cidx.indexer.formats.elf.tables import LOADED, ElfSection
from cidx.indexer.model.objects import Problem
from cidx.unwind.entries import find_eh_frame

_PROGBITS = 1
_MAX_VERSION_TABLE_SIZE = 1 << 20
# The section type of the table that each tag locates. The tag for its size has the suffix SZ.
_RELOCATION_TAGS = {
    "RELA": file.RELA,
    "REL": file.REL,
    "ANDROID_RELA": file.ANDROID_RELA,
    "ANDROID_REL": file.ANDROID_REL,
    "RELR": file.RELR,
    "ANDROID_RELR": file.ANDROID_RELR,
    "CREL": file.CREL,
}
_PLT_TABLE_TYPES = {7: file.RELA, 17: file.REL, 0x4000_0026: file.CREL}  # by the value of DT_PLTREL
_MIPS_SYMTABNO = "0x70000011"
_AARCH64_AUTH_RELR = "0x70000012"
_FIRST_PROCESSOR_TAG = 0x7000_0000


def recover_sections(elf: ElfFile, problems: list[Problem]) -> None:
    """Add to `elf.sections` the tables that the segments locate, so that the reader needs no special case."""
    _add_section(elf, "", 0, None, 0)
    for segment in elf.segments:
        address = to_signed(segment.p_vaddr)
        if segment.p_type == "PT_GNU_EH_FRAME":
            header = elf.blob.read(segment.p_offset, 16)
            frame_address = find_eh_frame(header, address, elf.bits // 8, elf.big_endian)
            _add_section(elf, ".eh_frame", _PROGBITS, frame_address, elf.blob.size)
        elif segment.p_type == "PT_DYNAMIC" and not elf.get_section(".dynamic"):
            _add_section(elf, ".dynamic", file.DYNAMIC, address, segment.p_filesz, len(elf.sections) + 1)
            tags = dict(read_dynamic_entries(elf))
            _add_dynamic_tables(elf, tags)
            problems += [
                Problem("unsupported", f"the dynamic tag {tag} is unknown, so any table at it was not read")
                for tag in tags
                if (tag.startswith("0x") and int(tag, 16) < _FIRST_PROCESSOR_TAG)
                or (elf.machine, tag) == ("AARCH64", _AARCH64_AUTH_RELR)
            ]


def _add_section(
    elf: ElfFile, name: str, section_type: int, address: int | None, size: int, link: int = 0
) -> ElfSection:
    """Append a section to `elf`, truncated at the end of its segment. It is empty if `address` is None."""
    offset, available = elf.get_file_range(address) if address is not None else (0, 0)
    header = (0, section_type, LOADED, address or 0, offset, min(size, available), link, 0, 1)
    section = ElfSection(len(elf.sections), name, header)
    elf.add_section(section)
    return section


def _add_dynamic_tables(elf: ElfFile, tags: dict[str, int]) -> None:
    strings = _add_section(elf, ".dynstr", file.STRTAB, tags.get("STRTAB"), tags.get("STRSZ", 0))
    symbols = _add_section(elf, ".dynsym", file.DYNSYM, tags.get("SYMTAB"), elf.blob.size, strings.index)
    symbol_count = _count_declared_symbols(elf, tags)
    # A GNU hash table covers only exports, so in a program without exports it does not count the imports.
    for table in _add_relocation_tables(elf, tags, symbols.index):
        with suppress(UnsupportedEncoding):  # reported when the relocations are indexed
            symbol_count = max(symbol_count, 1 + max(read_relocation_table(elf, table).symbols, default=0))
    symbols.size = min(symbols.size, symbol_count * (24 if elf.bits == 64 else 16))
    _add_section(elf, "", file.VERSYM, tags.get("VERSYM"), 2 * symbol_count, symbols.index)
    _add_section(elf, "", file.VERDEF, tags.get("VERDEF"), _MAX_VERSION_TABLE_SIZE, strings.index)
    _add_section(elf, "", file.VERNEED, tags.get("VERNEED"), _MAX_VERSION_TABLE_SIZE, strings.index)


def _add_relocation_tables(elf: ElfFile, tags: dict[str, int], link: int) -> list[ElfSection]:
    tables = []
    plt_address, plt_size = tags.get("JMPREL"), tags.get("PLTRELSZ", 0)
    for tag, section_type in _RELOCATION_TAGS.items():
        if tag in tags:
            size = elf.blob.size if tag == "CREL" else tags.get(f"{tag}SZ", 0)  # CREL stores its count
            if plt_address is not None and tags[tag] <= plt_address == tags[tag] + size - plt_size:
                size -= plt_size  # some linkers include the PLT's relocations in DT_RELASZ
            tables.append(_add_section(elf, "", section_type, tags[tag], size, link))
    if plt_address is not None:
        plt_type = _PLT_TABLE_TYPES.get(tags.get("PLTREL", 0))
        if plt_type is None:
            raise UnsupportedEncoding(f"DT_PLTREL is {tags.get('PLTREL')}, not DT_REL, DT_RELA or DT_CREL")
        tables.append(_add_section(elf, "", plt_type, plt_address, plt_size, link))
    return tables


def _make_cursor(elf: ElfFile, address: int) -> Cursor:
    """Return a cursor over the bytes from `address` to the end of its segment."""
    return Cursor(elf.blob.read(*elf.get_file_range(address)), 0, elf.big_endian)


def _count_declared_symbols(elf: ElfFile, tags: dict[str, int]) -> int:
    """Return the number of dynamic symbols that the hash tables account for, which is a lower bound."""
    if elf.machine == "MIPS" and _MIPS_SYMTABNO in tags:
        return tags[_MIPS_SYMTABNO]
    if "HASH" in tags:
        entry_size = 8 if elf.machine in ("S390", "ALPHA") and elf.bits == 64 else 4
        cursor = _make_cursor(elf, tags["HASH"])
        cursor.skip(entry_size)  # the bucket count
        return cursor.read_unsigned(entry_size)
    if "GNU_HASH" not in tags:
        return 0
    cursor = _make_cursor(elf, tags["GNU_HASH"])
    bucket_count, first_hashed, bloom_word_count, _ = (cursor.read_unsigned(4) for _ in range(4))
    cursor.skip(bloom_word_count * elf.bits // 8)
    last_symbol = max((cursor.read_unsigned(4) for _ in range(bucket_count)), default=0)
    if last_symbol < first_hashed or not last_symbol:
        return first_hashed
    cursor.skip(4 * (last_symbol - first_hashed))
    while not cursor.read_unsigned(4) & 1:  # the low bit ends a chain
        last_symbol += 1
    return last_symbol + 1
