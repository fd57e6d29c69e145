"""The distinct instruction forms of a sweep, and data directives for undecodable bytes."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.interning import KeyInterner
from cidx.isa.model import DecodedRows


@final
class FormTable:
    def __init__(self) -> None:
        self._numbering = KeyInterner()
        self._name_ids: dict[str, i64] = {}
        self._names_by_id: list[str] = []
        self._mnemonics: list[str] = []
        self._operands: list[str] = []
        self._traits = vec[i64]()
        self._isas: list[str] = []

    def intern(self, mnemonic: str, operands: str, traits: i64, isa: str) -> i64:
        name_id = self._intern_name(mnemonic)
        digest: i64 = hash(operands)
        while True:
            form_index = self._numbering.intern_key(digest, name_id << 32 | self._intern_name(isa), traits)
            if form_index == len(self._traits):
                self._mnemonics.append(self._names_by_id[name_id])
                self._operands.append(operands)
                self._traits = append(self._traits, traits)
                self._isas.append(isa)
            if self._operands[form_index] == operands:
                return form_index
            digest += 1

    def _intern_name(self, name: str) -> i64:
        name_id: i64 = self._name_ids.get(name, -1)
        if name_id < 0:
            name_id = len(self._names_by_id)
            self._name_ids[name] = name_id
            self._names_by_id.append(name)
        return name_id

    def to_decoded(self, addresses: vec[i64], forms: vec[i64], targets: vec[i64]) -> DecodedRows:
        return DecodedRows(
            addresses, forms, targets, self._mnemonics, self._operands, self._traits, self._isas
        )


def format_byte_directive(data: bytes) -> tuple[str, str]:
    return ".byte", "0x" + data.hex(" ").replace(" ", ", 0x")


def format_data_directive(data: bytes, big_endian: bool) -> tuple[str, str]:
    """Return the mnemonic and operands of a directive that assembles to `data`."""
    if len(data) != 4:
        return format_byte_directive(data)
    return ".word", "0x" + (data if big_endian else data[::-1]).hex()
