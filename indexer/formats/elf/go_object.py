"""An ELF file with Go code."""

from functools import cached_property

from cidx.core.addresses import NO_VALUE
from cidx.indexer.formats.elf import file
from cidx.indexer.formats.elf.reader import ElfObject
from cidx.indexer.formats.elf.relocations.machine_types import TYPES, UNKNOWN
from cidx.indexer.formats.elf.relocations.tables import read_relocation_table
from cidx.indexer.formats.go.code_object import GoObject


class GoElfObject(GoObject, ElfObject):
    @cached_property
    def _relative_addends(self) -> dict[int, int]:
        relative_type = TYPES.get(self.elf.machine, UNKNOWN).relative
        addends = {}
        for table in self.elf.list_sections_of_type(file.RELA, file.ANDROID_RELA):
            columns = read_relocation_table(self.elf, table)
            for place, relocation_type, addend in zip(
                columns.places, columns.types, columns.addends, strict=True
            ):
                if relocation_type == relative_type and addend != NO_VALUE:
                    addends[place] = addend
        return addends

    def read_pointer(self, address: int) -> int:
        # lld stores a relative relocation's value only in its addend.
        return super().read_pointer(address) or self._relative_addends.get(address, 0)
