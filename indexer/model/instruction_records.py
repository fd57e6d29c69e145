"""Instruction forms as byte records, which the writer interns without creating strings for known forms.

A record is a word with the text's size and the traits, then the text, padded to whole words.
"""

from typing import Final, NamedTuple, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import gather_rows, make_filled_column
from cidx.core.enums import FORM_CONDITIONAL, FORM_SHOWS_TARGET, FORM_SIZE_SHIFT
from cidx.core.interning import mix_hash
from cidx.isa.model import CONDITIONAL, FLOW_MASK, SHOWS_TARGET, SIZE_MASK, SIZE_SHIFT, DecodedRows

_WORD_SIZE: Final = 8
_HALF_BITS: Final = 32
_LOW_HALF: Final = 0xFFFF_FFFF
_PREFETCH_COUNT: Final = 256


class Instructions(NamedTuple):
    addresses: vec[i64]
    forms: vec[i64]  # each row's index in `records`
    targets: vec[i64]
    records: bytes


def _encode_traits(traits: i64) -> i64:
    stored = traits & FLOW_MASK | (traits >> SIZE_SHIFT & SIZE_MASK) << FORM_SIZE_SHIFT
    if traits & CONDITIONAL:
        stored |= FORM_CONDITIONAL
    return stored | FORM_SHOWS_TARGET if traits & SHOWS_TARGET else stored


def pack_instructions(decoded: DecodedRows) -> Instructions:
    """Pack `decoded` with only the forms that its rows use, in order of first use."""
    isas, mnemonics, operands = decoded.form_isas, decoded.form_mnemonics, decoded.form_operands
    record_indexes = make_filled_column(len(operands), NO_VALUE)
    records = BytesWriter()
    count: i64 = 0
    for form in decoded.forms:
        if record_indexes[form] == NO_VALUE:
            record_indexes[form] = count
            count += 1
            text = f"{isas[form]}\0{mnemonics[form]}\0{operands[form]}".encode()
            size: i64 = len(text)
            write_i64_le(records, size << _HALF_BITS | _encode_traits(decoded.form_traits[form]))
            records.write(text)
            for _ in range(-size & (_WORD_SIZE - 1)):
                records.append(0)
    return Instructions(
        decoded.addresses, gather_rows(record_indexes, decoded.forms), decoded.targets, records.getvalue()
    )


def _get_record_end(records: bytes, start: i64) -> i64:
    return start + _WORD_SIZE + ((read_i64_le(records, start) >> _HALF_BITS) + _WORD_SIZE - 1 & -_WORD_SIZE)


@final
class FormNumbering:
    """Assigns ids from 0 to distinct records, in order of first appearance, and buffers new ones as columns."""

    def __init__(self) -> None:
        self.count: i64 = 0
        # String hashes differ in each process, so an input cannot force collisions.
        self._seed: i64 = hash("instruction form seed")
        self._slots = make_filled_column(64, 0)  # the digest (high half) and an index in `_words`; 0 if empty
        self._words = make_filled_column(1, 0)  # each record, preceded by its id
        self._reset_columns()

    def _reset_columns(self) -> None:
        self._isas: list[str] = []
        self._mnemonics: list[str] = []
        self._operands: list[str] = []
        self._traits = vec[i64]()

    def take_new_forms(self) -> dict[str, list[str] | vec[i64]]:
        columns: dict[str, list[str] | vec[i64]] = {
            "isa": self._isas,
            "mnemonic": self._mnemonics,
            "operands": self._operands,
            "traits": self._traits,
        }
        self._reset_columns()
        return columns

    def intern_records(self, records: bytes) -> vec[i64]:
        form_ids = vec[i64]()
        start: i64 = 0
        while start < len(records):
            digests = self._compute_digests(records, start)
            self._prefetch(digests)
            for digest in digests:
                end = _get_record_end(records, start)
                form_ids = append(form_ids, self._intern_record(records, start, end, digest))
                start = end
        return form_ids

    def _compute_digests(self, records: bytes, start: i64) -> vec[i64]:
        digests = vec[i64](capacity=_PREFETCH_COUNT)
        while start < len(records) and len(digests) < _PREFETCH_COUNT:
            end = _get_record_end(records, start)
            digest = self._seed
            for offset in range(start, end, _WORD_SIZE):
                digest = mix_hash(digest + read_i64_le(records, offset))
            digests = append(digests, digest >> _HALF_BITS)
            start = end
        return digests

    def _prefetch(self, digests: vec[i64]) -> None:
        """Prefetch the slots and records for `digests`. In branch-free loops the cache misses overlap."""
        mask: i64 = len(self._slots) - 1
        slots = gather_rows(self._slots, vec[i64]([digest & mask for digest in digests]))
        gather_rows(self._words, vec[i64]([slot & _LOW_HALF for slot in slots]))

    def _intern_record(self, records: bytes, start: i64, end: i64, digest: i64) -> i64:
        mask: i64 = len(self._slots) - 1
        slot = digest & mask
        while self._slots[slot] != 0:
            word_index = self._slots[slot] & _LOW_HALF
            if self._slots[slot] >> _HALF_BITS == digest and self._matches_record(
                word_index + 1, records, start, end
            ):
                return self._words[word_index]
            slot = (slot + 1) & mask
        self._slots[slot] = digest << _HALF_BITS | len(self._words)
        self._add(records, start, end)
        return self.count - 1

    def _matches_record(self, word_index: i64, records: bytes, start: i64, end: i64) -> bool:
        for offset in range(start, end, _WORD_SIZE):
            if self._words[word_index] != read_i64_le(records, offset):
                return False
            word_index += 1
        return True

    def _add(self, records: bytes, start: i64, end: i64) -> None:
        self._words = append(self._words, self.count)
        for offset in range(start, end, _WORD_SIZE):
            self._words = append(self._words, read_i64_le(records, offset))
        header = read_i64_le(records, start)
        isa, mnemonic, operands = (
            records[start + _WORD_SIZE : start + _WORD_SIZE + (header >> _HALF_BITS)].decode().split("\0", 2)
        )
        self._isas.append(isa)
        self._mnemonics.append(mnemonic)
        self._operands.append(operands)
        self._traits = append(self._traits, header & _LOW_HALF)
        self.count += 1
        if self.count * 2 > len(self._slots):
            self._expand_table()

    def _expand_table(self) -> None:
        slots = make_filled_column(len(self._slots) * 4, 0)
        mask: i64 = len(slots) - 1
        for entry in self._slots:
            if entry != 0:
                slot = entry >> _HALF_BITS & mask
                while slots[slot] != 0:
                    slot = (slot + 1) & mask
                slots[slot] = entry
        self._slots = slots
