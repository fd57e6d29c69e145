"""One ELF symbol table: its defined symbols, its imports and its mapping symbols."""

import struct
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from cidx.core.columns import argsort_column, make_filled_column, new_record
from cidx.core.demangle import parse_stub_target
from cidx.indexer.formats.elf import file, tables
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.tables import ElfSection, SymbolColumns
from cidx.indexer.model.objects import Problem, Symbol

FUNCTION: Final = 2
SECTION: Final = 3
FILE: Final = 4
TLS: Final = 6
IFUNC: Final = 10
_KINDS: Final = {0: "label", 1: "object", FUNCTION: "function", 5: "object", TLS: "tls", IFUNC: "ifunc"}
_CUDA_KINDS: Final = {**_KINDS, 13: "object"}  # STT_CUDA_OBJECT: a variable of relocatable device code
_BINDINGS: Final = {0: "local", 1: "global", 2: "weak", 10: "unique"}
_HIDDEN_VERSION: Final = 0x8000
_MIPS_COMPRESSED: Final = 0x80  # in st_other: MIPS16 or microMIPS
_MAPPED_MACHINES: Final = ("ARM", "AARCH64", "RISCV")


def _is_mapping_symbol(name: str) -> bool:
    """Return whether `name` is a mapping symbol. On RISC-V, `$x` may be followed by the ISA string."""
    return name.startswith(("$a", "$t", "$x", "$d")) and (
        len(name) == 2 or name[2] == "." or name.startswith("$xrv")
    )


def _read_versions(elf: ElfFile) -> dict[int, tuple[str, str]]:
    """Return `(name, library)` by version index. `library` is empty except for a needed version."""
    versions: dict[int, tuple[str, str]] = {}
    for section in elf.list_sections_of_type(file.VERDEF, file.VERNEED):
        data = elf.read_section(section)
        strings = elf.read_linked_strings(section)
        remaining_count = (
            len(data) // 8
        )  # every entry has at least 8 bytes, so this bounds overlapping chains
        offset = 0
        next_entry = 1 if data else 0
        while next_entry and remaining_count > 0:
            remaining_count -= 1
            if section.type == file.VERDEF:
                _, _, index, _, _, aux_offset, next_entry = struct.unpack_from(
                    elf.byte_order + "HHHHIII", data, offset
                )
                versions[index] = (
                    strings.get_string(
                        struct.unpack_from(elf.byte_order + "I", data, offset + aux_offset)[0]
                    ),
                    "",
                )
            else:
                _, count, library, aux_offset, next_entry = struct.unpack_from(
                    elf.byte_order + "HHIII", data, offset
                )
                for _ in range(min(count, remaining_count)):
                    _, _, index, name, next_aux = struct.unpack_from(
                        elf.byte_order + "IHHII", data, offset + aux_offset
                    )
                    versions[index & ~_HIDDEN_VERSION] = (
                        strings.get_string(name),
                        strings.get_string(library),
                    )
                    aux_offset += next_aux
                    remaining_count -= 1
            offset += next_entry
    versions.pop(1, None)  # the base version, which names the file
    return versions


@final
class ElfSymbols:
    def __init__(
        self, elf: ElfFile, section: ElfSection, selected_sections: list[bool], is_for_search: bool = False
    ) -> None:
        """`selected_sections` specifies for each section of `elf` whether `defined` includes its symbols.

        With `is_for_search`, `defined` is left empty.
        """
        self._elf = elf
        self._is_dynamic = section.type == file.DYNSYM
        self._strings = elf.read_linked_strings(section)
        extended = [
            other for other in elf.list_sections_of_type(file.SYMTAB_SHNDX) if other.link == section.index
        ]
        indexes = elf.read_section(extended[0]) if extended else b""
        self.columns = SymbolColumns(elf.read_section(section), indexes, elf.bits, elf.big_endian)
        if elf.is_relocatable:
            self.columns.add_section_addresses(
                vec[i64]([other.address if other.is_loaded else 0 for other in elf.sections])
            )
        self._versions = _read_versions(elf) if self._is_dynamic else {}
        numbers = (
            b"".join([elf.read_section(other) for other in elf.list_sections_of_type(file.VERSYM)])
            if self._versions
            else b""
        )
        self._version_numbers: tuple[int, ...] = struct.unpack_from(
            f"{elf.byte_order}{len(numbers) // 2}H", numbers
        )
        self._names: dict[int, str] = {}
        self.mapping_symbols: dict[int, str] = {}  # the letter of each mapping symbol in code, by address
        self.thumb_by_address: dict[
            int, bool
        ] = {}  # by function address, whether the symbol's low bit was set
        self._unknown_infos: set[int] = set()  # the st_info values of the skipped symbols
        self._selected_sections = selected_sections
        self._units = self._compute_unit_numbers()
        self.defined: list[Symbol] = []
        if not is_for_search:
            # Later stages visit symbols by address, so allocate them in that order for locality. Bit 0 marks Thumb.
            self.defined = self._read_defined(
                argsort_column(vec[i64]([value & ~1 for value in self.columns.values]))
            )

    def read_containing(self, address: i64) -> list[Symbol]:
        """Return the defined symbols that start at or contain `address`, and perhaps their neighbours."""
        values, sizes = self.columns.values, self.columns.sizes
        rows = vec[i64]([row for row in range(i64(len(values))) if -1 <= address - values[row] <= sizes[row]])
        return self._read_defined(rows)

    def get_type(self, row: i64) -> i64:
        return self.columns.infos[row] & 0xF

    def get_name(self, row: i64) -> str:
        """Return the name of the symbol at `row`. A section symbol, which has none, gets its section's name."""
        name = self._names.get(row)
        if name is None:
            is_section = self.get_type(row) == SECTION and self.columns.sections[row] > 0
            if is_section:
                name = self._elf.sections[self.columns.sections[row]].name
            else:
                name = self._strings.get_string(self.columns.names[row])
            self._names[row] = name
        return name

    def _get_version(self, row: i64) -> tuple[str, str]:
        number = self._version_numbers[row] if row < len(self._version_numbers) else 0
        return self._versions.get(number & ~_HIDDEN_VERSION, ("", ""))

    def _compute_unit_numbers(self) -> vec[i64]:
        """Return for each row the number of STT_FILE symbols up to and including that row."""
        units = make_filled_column(len(self.columns.names), 0)
        for row in range(i64(1), len(units)):
            units[row] = units[row - 1] + i64(self.get_type(row) == FILE)
        return units

    def _read_defined(self, rows: vec[i64]) -> list[Symbol]:
        elf = self._elf
        columns = self.columns
        has_mapping = elf.machine in _MAPPED_MACHINES
        is_arm = elf.machine == "ARM"
        is_mips = elf.machine == "MIPS"
        kinds = _CUDA_KINDS if elf.machine == "CUDA" else _KINDS
        has_sections: bool = elf.has_section_table
        can_export: bool = self._is_dynamic or elf.is_relocatable
        symbols: list[Symbol] = []
        selected, units = self._selected_sections, self._units
        for row in rows:
            symbol_type = self.get_type(row)
            section = columns.sections[row]
            kind = (
                "absolute" if section == tables.ABSOLUTE and symbol_type in _KINDS else kinds.get(symbol_type)
            )
            in_memory = section > 0 and (not has_sections or (section < len(selected) and selected[section]))
            if row == 0 or symbol_type in (SECTION, FILE) or not (in_memory or kind == "absolute"):
                continue
            binding = _BINDINGS.get(columns.infos[row] >> 4)
            if kind is None or binding is None:
                self._unknown_infos.add(columns.infos[row])
                continue
            name = self._strings.get_string(columns.names[row])
            address = columns.values[row]
            if has_mapping and _is_mapping_symbol(name):
                if in_memory and elf.sections[section].is_code:
                    self.mapping_symbols[address] = name[1]
                continue
            if not name or (kind == "label" and binding == "local" and name.startswith(".L")):
                continue
            if (symbol_type == FUNCTION or symbol_type == IFUNC) and in_memory and (is_arm or is_mips):
                self.thumb_by_address[address & ~1] = bool(
                    address & 1 or (is_mips and columns.others[row] & _MIPS_COMPRESSED)
                )
                address &= ~1
            stub_target = parse_stub_target(name, binding == "local")
            version = self._get_version(row)[0] if self._versions else ""
            if version:
                is_default = (
                    not self._version_numbers[row] & _HIDDEN_VERSION and not self._get_version(row)[1]
                )
                version = ("@@" if is_default else "@") + version
            elif "@" in name[1:] and stub_target is None and symbol_type != 0 and binding != "local":
                name, separator, version = name.partition("@")
                version = separator + version
            exported = binding != "local" and can_export
            fields = (
                name,
                address,
                columns.sizes[row],
                kind,
                binding,
                version,
                units[row],
                exported,
                stub_target,
            )
            symbols.append(new_record(Symbol, fields))
        return symbols

    def group_functions_by_section(self, section_indexes: set[int]) -> dict[int, list[Symbol]]:
        """Return the function symbols of each section in `section_indexes`, whether selected or not."""
        columns = self.columns
        address_mask: i64 = ~1 if self._elf.machine in ("ARM", "MIPS") else -1
        functions: dict[int, list[Symbol]] = {index: [] for index in section_indexes}
        for row in range(i64(1), len(columns.names)):
            if self.get_type(row) == FUNCTION and columns.sections[row] in functions:
                symbol = Symbol(self.get_name(row), columns.values[row] & address_mask, columns.sizes[row])
                functions[columns.sections[row]].append(symbol)
        return functions

    def list_problems(self) -> list[Problem]:
        """Return one problem for each unknown pair of type and binding among the defined symbols."""
        if self._elf.machine == "CUDA":  # CUDA-specific types are textures, surfaces and constant banks
            return []
        return [
            Problem("unsupported", f"symbols of type {info & 0xF} and binding {info >> 4} were left out")
            for info in sorted(self._unknown_infos)
        ]

    def list_imports(self) -> list[tuple[str, str, str, str, int]]:
        """Return the name, version, library, binding and value of each undefined symbol."""
        columns = self.columns
        imports: list[tuple[str, str, str, str, int]] = []
        for row in range(i64(1), len(columns.names)):
            if columns.sections[row] == tables.UNDEFINED and columns.names[row] != 0:
                version, library = self._get_version(row)
                binding = _BINDINGS.get(columns.infos[row] >> 4, "global")
                imports.append((self.get_name(row), version, library, binding, columns.values[row]))
        return imports
