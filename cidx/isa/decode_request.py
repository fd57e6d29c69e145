"""A decoder's input and output: the distinct instructions of one machine, and their text."""

from typing import final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.isa.classifier import MAY_BE_MISDECODED, get_instruction_size


@final
class DecodeBatch:
    """Concatenated instructions. Any code between two entries only sets the decoder's state."""

    def __init__(self) -> None:
        self.starts = vec[i64]()
        self.traits = vec[i64]()
        # Filled by the decoder. A mnemonic stays empty if it decodes no instruction of the entry's size.
        self.mnemonics: list[str] = []
        self.operands: list[str] = []
        self._code = BytesWriter()

    def add(self, code: bytes, offset: i64, traits: i64) -> None:
        self.starts = append(self.starts, len(self._code))
        self.traits = append(self.traits, traits)
        self.mnemonics.append("")
        self.operands.append("")
        for position in range(offset, offset + get_instruction_size(traits)):
            self._code.append(code[position])

    def add_context_code(self, code: bytes) -> None:
        self._code.write(code)

    def get_code(self) -> bytes:
        return self._code.getvalue()

    def get_end(self, entry: i64) -> i64:
        return self.starts[entry] + get_instruction_size(self.traits[entry])

    def find_unverified_entries(self) -> list[int]:
        """Return the indexes of the entries that have no text or are flagged MAY_BE_MISDECODED."""
        entries: list[int] = []
        for entry in range(i64(len(self.starts))):
            if self.traits[entry] & MAY_BE_MISDECODED or not self.mnemonics[entry]:
                entries.append(entry)
        return entries
