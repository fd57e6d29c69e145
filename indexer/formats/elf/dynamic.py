"""The dynamic section."""

import struct

from elftools.elf.enums import ENUM_D_TAG_COMMON

from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.model.objects import Batch

_RANGE_BOUNDS = ("ENCODING", "NUM", "PROCNUM", "LOOS", "HIOS", "LOPROC", "HIPROC", "VALRNGLO")  # not tags
_TAG_NAMES = {
    number: name[3:]
    for name, number in ENUM_D_TAG_COMMON.items()
    if name.startswith("DT_") and name[3:] not in _RANGE_BOUNDS
} | {0x4000_0026: "CREL"}
_TEXT_TAGS = ("NEEDED", "SONAME", "RPATH", "RUNPATH", "AUXILIARY", "FILTER")


def read_dynamic_entries(elf: ElfFile) -> list[tuple[str, int]]:
    entries = []
    layout = struct.Struct(elf.byte_order + ("qq" if elf.bits == 64 else "iI"))
    for section in elf.list_sections_of_type(file.DYNAMIC)[:1]:
        data = elf.read_section(section)
        for tag, value in layout.iter_unpack(data[: len(data) - len(data) % layout.size]):
            if tag == 0:
                break
            entries.append((_TAG_NAMES.get(tag, hex(tag)), value))
    return entries


def read_dynamic_texts(elf: ElfFile) -> list[tuple[str, str]]:
    """Return the tag and the text of each entry whose value is a string."""
    entries = [(tag, value) for tag, value in read_dynamic_entries(elf) if tag in _TEXT_TAGS]
    strings = elf.read_linked_strings(elf.list_sections_of_type(file.DYNAMIC)[0]) if entries else None
    return [(tag, strings.get_string(value)) for tag, value in entries if strings]


def make_dynamic_rows(elf: ElfFile) -> Batch:
    texts = (text for _, text in read_dynamic_texts(elf))
    rows = [
        (ordinal, tag, value, next(texts, None) if tag in _TEXT_TAGS else None)
        for ordinal, (tag, value) in enumerate(read_dynamic_entries(elf))
    ]
    return Batch.from_rows("dynamic_entries", "ordinal tag value text", rows)
