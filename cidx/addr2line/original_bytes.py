r"""Recovering the bytes of a name that is not UTF-8.

The index stores the byte 0xe9 as the text `\xe9`, which a name can also contain literally, as in `src\x86\a.c`.
Only the object's files distinguish the two.
"""

import re
from contextlib import suppress
from functools import cached_property

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.registry import translate_parse_errors

_ESCAPE = re.compile(rb"\\x([89a-f][0-9a-f])")
# Part of a path between separators: DWARF stores directories and file names separately.
_COMPONENT = re.compile(rb"(?:\\x[89a-f][0-9a-f]|[^/\\])+")
_COMPONENT_END = rb"(?=[/\\\0])"
# Sections that contain only strings are searched first, since other data can match a short name by chance.
_DEBUG_SECTIONS = ("line_str", "str")
_SYMBOL_SECTIONS = (".strtab", ".dynstr")
_MIXED_DEBUG_SECTIONS = ("line", "info")


class OriginalBytes:
    def __init__(self, paths: list[str]) -> None:
        """`paths` are the ELF files that may contain the object's names; unreadable ones are ignored."""
        self._paths = paths
        self._components: dict[bytes, bytes] = {}

    @cached_property
    def _sections(self) -> list[bytes]:
        sections: list[bytes] = []
        for path in dict.fromkeys(self._paths):
            with suppress(BadInput, OSError), translate_parse_errors([]):
                sections += _read_name_sections(ElfFile(Blob.from_file(path)))
        return sections

    def restore_name(self, name: str) -> bytes:
        """Return the stored `name` as the files encode it. A component found in no file keeps its escapes."""
        return _COMPONENT.sub(self._restore_component, name.encode())

    def _restore_component(self, match: re.Match[bytes]) -> bytes:
        stored = match[0]
        if not _ESCAPE.search(stored):
            return stored
        if stored not in self._components:
            parts = _ESCAPE.split(stored)  # text, then the digits of an escape, alternately
            pattern = b"".join(
                rb"(?:\\x%b|\x%b)" % (part, part) if index % 2 else re.escape(part)
                for index, part in enumerate(parts)
            )
            self._components[stored] = self._search(re.escape(stored)) or self._search(pattern) or stored
        return self._components[stored]

    def _search(self, pattern: bytes) -> bytes | None:
        matches = map(re.compile(pattern + _COMPONENT_END).search, self._sections)
        return next((match[0] for match in matches if match), None)


def _read_name_sections(elf: ElfFile) -> list[bytes]:
    debug_sections = elf.group_debug_sections()
    sections = [
        *(section for name in _DEBUG_SECTIONS for section in debug_sections.get(name, [])),
        *filter(None, map(elf.get_section, _SYMBOL_SECTIONS)),
        *(section for name in _MIXED_DEBUG_SECTIONS for section in debug_sections.get(name, [])),
    ]
    return [elf.get_compressed_blob(section).decompress().read_all() for section in sections]
