"""An ELF file's relocations, with the symbols that they reference."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, gather_rows, new_record
from cidx.core.interning import KeyInterner
from cidx.core.read_errors import UnsupportedEncoding
from cidx.indexer.binary.blobs import EMPTY, Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.relocations.apply import apply_relocations
from cidx.indexer.formats.elf.relocations.data_targets import DataTargetReader
from cidx.indexer.formats.elf.relocations.machine_types import TYPES, UNKNOWN, get_type_names
from cidx.indexer.formats.elf.relocations.tables import read_relocation_table
from cidx.indexer.formats.elf.section_types import find_unknown_sections
from cidx.indexer.formats.elf.symbols import IFUNC, SECTION, ElfSymbols
from cidx.indexer.formats.elf.tables import ElfSection, RelocationColumns
from cidx.indexer.model.memory import Memory
from cidx.indexer.model.objects import Batch, BranchRelocation, Problem, Slot
from cidx.indexer.model.references import DataRelocations

_NONE: Final = 0  # R_*_NONE on every machine


def _collect_types(columns: RelocationColumns) -> set[int]:
    types: set[int] = set()
    previous_type: i64 = -1
    for relocation_type in columns.types:
        if relocation_type != previous_type:
            types.add(relocation_type)
            previous_type = relocation_type
    return types


def _make_unknown_target(place: int) -> BranchRelocation:
    """Return a relocation that makes the target of a direct branch or call at `place` null."""
    return BranchRelocation(place, "", None, False, False)


@final
class Relocations:
    """The relocations of an ELF file.

    For a linked file, only the dynamic relocations: those kept by --emit-relocs are already applied.
    """

    def __init__(self, elf: ElfFile, symbols: dict[int, ElfSymbols], problems: list[Problem]) -> None:
        """Unsupported tables and relocation types are appended to `problems` when they are read."""
        self._elf = elf
        self._symbols = symbols
        self._problems = problems
        self._types = TYPES.get(elf.machine, UNKNOWN)
        self._tables: list[ElfSection] = []
        self._tables_by_target: dict[int, list[ElfSection]] = {}
        self._unreadable_by_target: dict[int, ElfSection] = {}
        for table in elf.list_sections_of_type(*file.RELOCATION_SECTION_TYPES):
            if not elf.is_relocatable:
                self._tables += [table] if table.is_loaded and table.size else []
            elif table.link in symbols:
                self._tables.append(table)
                self._tables_by_target.setdefault(table.info, []).append(table)
            elif table.size:
                self._unreadable_by_target[table.info] = table
                self._report_unsupported(
                    f"{table.name} was left out: its sh_link is not the index of the symbol table"
                )
        for table in find_unknown_sections(elf) if elf.is_relocatable else []:
            if table.link in symbols and 0 < table.info < len(elf.sections):  # as in every relocation table
                self._unreadable_by_target[table.info] = table

    def _report_unsupported(self, message: str) -> None:
        problem = Problem("unsupported", message)
        if problem not in self._problems[-1:]:
            self._problems.append(problem)

    def _read_columns(self, table: ElfSection) -> RelocationColumns:
        try:
            return read_relocation_table(self._elf, table)
        except UnsupportedEncoding as error:
            if self._elf.is_relocatable:  # its code and DWARF would be wrong without the table
                raise
            self._report_unsupported(
                f"the relocations in {table.name or 'the dynamic segment'} were left out: {error}"
            )
            return RelocationColumns()

    def _find_unknown_types(self, section: ElfSection, columns: RelocationColumns) -> set[int]:
        """Return and report the unsupported types in `columns`, which apply to the code or data `section`."""
        supported_types = self._types.supported
        unknown_types = {
            number
            for number in (_collect_types(columns) if supported_types else set())
            if not any(number in numbers for numbers in supported_types)
        }
        if unknown_types:
            self._report_unsupported(
                f"targets that depend on {section.name} are unknown: "
                f"it has the unknown relocation type {min(unknown_types)}"
            )
        return unknown_types

    def _apply_tables(self, section: ElfSection, tables: list[tuple[int, RelocationColumns]]) -> Blob:
        data = self._elf.read_section(section)
        for link, columns in tables if data else []:
            values = self._symbols[link].columns.values
            data = apply_relocations(
                data, section.address, columns, values, self._types.actions, self._elf.big_endian
            )
        return Blob.from_bytes(data)

    def _read_tables(self, section: ElfSection) -> list[tuple[int, RelocationColumns]]:
        """Return the symbol table's index and the entries of each table that applies to `section`."""
        return [
            (table.link, self._read_columns(table)) for table in self._tables_by_target.get(section.index, [])
        ]

    def relocate_dwarf(self, section: ElfSection) -> CompressedBlob:
        """Return a DWARF section with its relocations applied, or raise UnsupportedEncoding."""
        if section.index in self._unreadable_by_target:
            name = self._unreadable_by_target[section.index].name
            raise UnsupportedEncoding(f"the relocations of {section.name} in {name} cannot be read")
        tables = self._read_tables(section)
        for _, columns in tables:
            types = self._types
            if unknown_types := _collect_types(columns) - {_NONE, *types.actions, *types.ignored_in_dwarf}:
                raise UnsupportedEncoding(
                    f"{section.name} has the relocation type {min(unknown_types)} of EM_{self._elf.machine}, "
                    "which cidx cannot apply"
                )
        return (
            CompressedBlob(self._apply_tables(section, tables))
            if tables
            else self._elf.get_compressed_blob(section)
        )

    def relocate_section(self, section: ElfSection) -> Blob:
        """Return the loaded `section` with its relocations applied, or EMPTY if any is unsupported."""
        tables = self._read_tables(section)
        if section.index in self._unreadable_by_target or any(
            self._find_unknown_types(section, columns) for _, columns in tables
        ):
            return EMPTY
        return self._apply_tables(section, tables) if tables else self._elf.get_compressed_blob(section).blob

    def list_branches(self) -> list[BranchRelocation]:
        branches: list[BranchRelocation] = []
        for index, tables in self._tables_by_target.items():
            section = self._elf.sections[index]
            for table in tables if section.is_code else []:
                branches += self._list_section_branches(
                    section, self._read_columns(table), self._symbols[table.link]
                )
        for index in self._unreadable_by_target:
            section = self._elf.sections[index]
            # Any instruction of the section may have a relocation.
            size = self._elf.get_compressed_blob(section).blob.size if section.is_code else 0
            branches += [_make_unknown_target(section.address + offset) for offset in range(size)]
        return sorted(branches, key=itemgetter(0))

    def _list_section_branches(
        self, section: ElfSection, columns: RelocationColumns, symbols: ElfSymbols
    ) -> list[BranchRelocation]:
        branches: list[BranchRelocation] = []
        is_arm = self._elf.machine == "ARM"
        unknown_types = self._find_unknown_types(section, columns)
        for row in range(i64(len(columns.places))):
            branch = self._types.branches.get(columns.types[row])
            if branch is None:
                if columns.types[row] in unknown_types:
                    branches.append(_make_unknown_target(section.address + columns.places[row]))
                continue
            symbol = columns.symbols[row]
            targets_slot = branch.names_callee and branch.distance == 0  # then the addend is not the callee's
            is_implicit = columns.addends[row] == NO_VALUE
            addend = 0 if is_implicit or targets_slot else columns.addends[row]
            value = symbols.columns.values[symbol]
            is_named = symbols.get_type(symbol) != SECTION
            address: int | None = None
            if symbols.columns.sections[symbol] > 0:
                address = (value & ~1 if is_arm else value) + addend
            # With no addend in the table, a jump into a section has its offset in the instruction.
            adds_displacement = (branch.adds_displacement and not (is_arm and is_named and is_implicit)) or (
                not is_named and is_implicit
            )
            place = section.address + columns.places[row] + branch.distance
            if adds_displacement and not branch.adds_displacement and address is not None:
                address += place  # the instruction encodes an absolute target, as MIPS's jal does
            fields = (place, symbols.get_name(symbol), address, adds_displacement, branch.names_callee)
            branches.append(new_record(BranchRelocation, fields))
        return branches

    def list_data_targets(self, memory: Memory, has_fixed_addresses: bool) -> DataRelocations:
        reader = DataTargetReader(self._elf, self._types, memory)
        for table in [] if self._elf.is_debug_only else self._tables:
            if not self._elf.is_relocatable:
                reader.add_dynamic_table(self._read_columns(table), self._symbols.get(table.link))
            elif (section := self._elf.sections[table.info]).is_loaded:
                reader.add_section_table(section, self._read_columns(table), self._symbols[table.link])
        if has_fixed_addresses:
            reader.add_constant_slots()
        return reader.relocations

    def read_slots(self, ifuncs: dict[int, str]) -> dict[int, Slot]:
        """Return the GOT entries by address. Other pointers are omitted: they can change at run time."""
        elf = self._elf
        tables = [section for section in elf.sections if section.name in (".got", ".got.plt", ".plt")]
        low: i64 = min([section.address for section in tables]) if tables else 0
        high: i64 = max([section.address + section.size for section in tables]) if tables else NO_VALUE
        slots: dict[int, Slot] = {}
        for table in [] if elf.is_relocatable else self._tables:
            columns = self._read_columns(table)
            symbols = self._symbols.get(table.link)
            for row in range(i64(len(columns.places))):
                place = columns.places[row]
                if not low <= place < high or (
                    tables and not any(0 <= place - section.address < section.size for section in tables)
                ):
                    continue
                symbol = columns.symbols[row]
                if symbol != 0 and symbols is not None:
                    is_defined = symbols.columns.sections[symbol] > 0 and symbols.get_type(symbol) != IFUNC
                    slots[place] = Slot(
                        symbols.get_name(symbol), symbols.columns.values[symbol] if is_defined else None
                    )
                    continue
                addend = elf.read_pointer(place) if columns.addends[row] == NO_VALUE else columns.addends[row]
                if columns.types[row] == self._types.ifunc and addend in ifuncs:
                    slots[place] = Slot(ifuncs[addend], None)
                elif columns.types[row] == self._types.relative and tables:
                    slots[place] = Slot("", addend)
        return slots

    def iter_rows(self) -> Iterator[Batch]:
        places = vec[i64]()
        addends = vec[i64]()
        kinds = vec[i64]()
        numbering = KeyInterner()
        types: list[str] = []
        names: list[str] = []
        type_names_by_number = get_type_names(self._types.enum)
        for table in self._tables:
            target = self._elf.sections[table.info] if self._elf.is_relocatable else None
            if target is not None and not target.is_loaded:
                continue
            base: i64 = target.address if target is not None else 0
            columns = self._read_columns(table)
            link: i64 = table.link
            symbols = self._symbols.get(link)
            for row in range(i64(len(columns.places))):
                places = append(places, base + columns.places[row])
                symbol = columns.symbols[row]
                kinds = append(kinds, numbering.intern_key(columns.types[row], link, symbol))
                if numbering.count > len(types):
                    types.append(type_names_by_number.get(columns.types[row]) or str(columns.types[row]))
                    names.append(symbols.get_name(symbol) if symbol != 0 and symbols is not None else "")
            addends = extend(addends, columns.addends)
        order = argsort_column(places)
        yield Batch("_relocation_kinds", {"number": list(range(len(types))), "type": types, "symbol": names})
        yield Batch(
            "_relocations",
            {
                "address": gather_rows(places, order),
                "ordinal": order,
                "kind": gather_rows(kinds, order),
                "addend": gather_rows(addends, order),
            },
        )
