"""The rows that describe how a Mach-O file is linked: its libraries, imports and relocations."""

import struct
from collections.abc import Iterator

from cidx.core.cursor import read_c_string
from cidx.core.demangle import demangle
from cidx.indexer.formats.macho.file import POINTER_SIZE, MachOFile
from cidx.indexer.formats.macho.fixups import Fixup
from cidx.indexer.formats.macho.symbols import MachOSymbols
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import Batch, Slot
from cidx.indexer.model.references import ABSOLUTE, FILLS_SLOT

# LC_LOAD_DYLIB and its weak, re-exporting, lazy and upward variants. Library ordinals count them from 1.
_LIBRARY_COMMANDS = (0xC, 0x18, 0x1F, 0x20, 0x23)
_ID_DYLIB, _RPATH = 0xD, 0x1C
_TAGS = {**dict.fromkeys(_LIBRARY_COMMANDS, "NEEDED"), _ID_DYLIB: "SONAME", _RPATH: "RPATH"}
_MAX_LIBRARY_ORDINAL = 0xFD  # the rest stand for the executable and for any library


def iter_dynamic_entries(macho: MachOFile) -> Iterator[tuple[str, int, str]]:
    """Yield the equivalent ELF tag, the library's current version or 0, and the path of each command."""
    for command_type, command in macho.commands:
        if command_type in _TAGS:
            (path_offset,) = struct.unpack_from("<8xI", command)
            version = 0 if command_type == _RPATH else struct.unpack_from("<16xI", command)[0]
            yield _TAGS[command_type], version, read_c_string(command + b"\0", path_offset)


def iter_library_batches(macho: MachOFile, symbols: MachOSymbols) -> Iterator[Batch]:
    entries = list(iter_dynamic_entries(macho))
    yield Batch.from_rows(
        "dynamic_entries",
        "ordinal tag value text",
        [(ordinal, *entry) for ordinal, entry in enumerate(entries)],
    )
    paths = [path for tag, _, path in entries if tag == "NEEDED"]
    libraries = dict(enumerate(paths[:_MAX_LIBRARY_ORDINAL], 1))
    rows = [
        (name, demangle(name), None, libraries.get(ordinal), binding)
        for name, ordinal, binding in symbols.list_imports()
        if name
    ]
    yield Batch.from_rows("imports", "name demangled version library binding", rows)


def iter_pointers(
    fixups: list[Fixup], slots: dict[int, Slot], memory: Memory
) -> Iterator[tuple[int, int, int, str]]:
    """Yield the data relocations of a linked file. Slots and binds are first, since they override a rebase."""
    for address, slot in slots.items():
        if slot.target is not None:
            yield address, FILLS_SLOT, slot.target, ""
        elif slot.name:
            yield address, FILLS_SLOT, 0, slot.name
    for address, _, symbol, addend in sorted(fixups, key=lambda fixup: not fixup.symbol):
        if addend is None and not symbol:
            addend = int.from_bytes(memory.read(address, POINTER_SIZE), "little", signed=True)
        yield address, ABSOLUTE, addend or 0, symbol


def iter_relocation_batches(fixups: list[Fixup]) -> Iterator[Batch]:
    kinds: dict[tuple[str, str], int] = {}
    rows = sorted(
        (address, ordinal, kinds.setdefault((fixup_type, symbol), len(kinds)), addend)
        for ordinal, (address, fixup_type, symbol, addend) in enumerate(fixups)
    )
    yield Batch.from_rows(
        "_relocation_kinds", "number type symbol", [(number, *kind) for kind, number in kinds.items()]
    )
    yield Batch.from_rows("_relocations", "address ordinal kind addend", rows)
