"""Splits code into rows, and collects the distinct byte patterns so that each is decoded once."""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE, to_unsigned
from cidx.core.columns import BoxedColumn
from cidx.core.enums import DATA
from cidx.core.interning import KeyInterner
from cidx.isa.classifier import (
    HAS_DATA_ADDRESS,
    MAY_BE_MISDECODED,
    TRUNCATED,
    UNPRINTABLE,
    Classifier,
    get_instruction_size,
)
from cidx.isa.decode_request import DecodeBatch
from cidx.isa.instruction_texts import FormTable, format_byte_directive, format_data_directive
from cidx.isa.model import FLOW_MASK, SHOWS_TARGET, SIZE_SHIFT, DecodedRows

UNDECODED: Final = -1


@final
class MachineStream:
    """The state of a sweep for one machine: its classifier and the patterns to decode."""

    def __init__(self, index: i64, isa: str, classifier: Classifier) -> None:
        self.index = index
        self.isa = isa
        self.classifier = classifier
        self.batch = DecodeBatch()
        self.patterns = vec[i64]()  # for each entry of the batch
        self.data_addresses = vec[i64]()


@final
class RowBuilder:
    def __init__(self) -> None:
        self.forms = FormTable()
        self.identity = object()  # a cache key for this sweep that does not keep its rows alive
        self._addresses = vec[i64]()
        self._patterns = vec[i64]()
        self._targets = vec[i64]()
        self._numbering = KeyInterner()
        self._pattern_forms = vec[i64]()

    def add_code(self, stream: MachineStream, code: bytes, address: i64, known_starts: BoxedColumn) -> None:
        restarts: vec[i64] = known_starts
        classifier = stream.classifier
        length: i64 = len(code)
        offset = min(-address & (classifier.alignment - 1), length)
        self._add_undecodable(stream, code, 0, offset, address)
        restart_index: i64 = 0
        restart_count: i64 = len(restarts) if classifier.variable_length else 0
        while offset < length:
            traits = classifier.classify_next(code, offset, address + offset)
            end = offset + get_instruction_size(traits) if traits != TRUNCATED else length + 1
            limit = length
            while restart_index < restart_count:
                boundary = restarts[restart_index] - address
                if (
                    boundary > offset + classifier.prefix_size
                    and restarts[restart_index] % classifier.alignment == 0
                ):
                    limit = min(boundary, length)
                    break
                restart_index += 1
            if end > limit:
                self._add_undecodable(stream, code, offset, limit, address)
                end = limit
            elif traits & FLOW_MASK == DATA:
                self._add_undecodable(stream, code, offset, end, address)
            else:
                self._add_instruction(stream, code, offset, address + offset, traits)
            offset = end

    def add_data(self, code: bytes, address: i64, isa: str, big_endian: bool) -> None:
        self._add_data_rows(code, 0, len(code), address, isa, big_endian)

    def add_form(self, address: i64, form: i64, target: i64) -> None:
        """Add a row whose text is already known."""
        self._add_row(address, ~form, target)

    def _add_row(self, address: i64, pattern: i64, target: i64) -> None:
        self._addresses = append(self._addresses, address)
        self._patterns = append(self._patterns, pattern)
        self._targets = append(self._targets, target)

    def _add_data_rows(
        self, code: bytes, offset: i64, end: i64, address: i64, isa: str, big_endian: bool
    ) -> None:
        while offset < end:
            size: i64 = 4
            while size > end - offset or (address + offset) & (size - 1):
                size >>= 1
            mnemonic, operands = format_data_directive(code[offset : offset + size], big_endian)
            form = self.forms.intern(mnemonic, operands, DATA | size << SIZE_SHIFT, isa)
            self.add_form(address + offset, form, NO_VALUE)
            offset += size

    def _add_undecodable(
        self, stream: MachineStream, code: bytes, offset: i64, end: i64, address: i64
    ) -> None:
        if stream.classifier.alignment > 1:
            self._add_data_rows(code, offset, end, address, stream.isa, stream.classifier.big_endian)
            return
        while offset < end:
            size = min(end - offset, i64(8))
            mnemonic, operands = format_byte_directive(code[offset : offset + size])
            form = self.forms.intern(mnemonic, operands, DATA | size << SIZE_SHIFT, stream.isa)
            self.add_form(address + offset, form, NO_VALUE)
            offset += size

    def _add_instruction(
        self, stream: MachineStream, code: bytes, offset: i64, address: i64, traits: i64
    ) -> None:
        classifier = stream.classifier
        size = get_instruction_size(traits) - classifier.offset_size
        target = classifier.target
        extra_key: i64 = 0
        if traits & HAS_DATA_ADDRESS:
            extra_key, target = target, NO_VALUE
        elif size > 8:
            extra_key = _pack_bytes(code, offset + 8, size - 8)
        state_key = traits | classifier.context << 32 | stream.index << 40
        pattern = self._numbering.intern_key(_pack_bytes(code, offset, size), extra_key, state_key)
        self._add_row(address, pattern, target)
        if pattern < len(self._pattern_forms):
            return
        self._pattern_forms = append(self._pattern_forms, UNDECODED)
        stream.patterns = append(stream.patterns, pattern)
        stream.data_addresses = append(stream.data_addresses, classifier.target)
        stream.batch.add_context_code(classifier.get_setup_code())
        stream.batch.add(code, offset, traits)
        stream.batch.add_context_code(classifier.get_reset_code())

    def intern_forms(self, stream: MachineStream) -> None:
        """Intern a form for each entry of `stream.batch`. Call after a decoder has filled the batch."""
        batch = stream.batch
        code = batch.get_code()
        for entry in range(i64(len(batch.starts))):
            mnemonic, operands, traits = batch.mnemonics[entry], batch.operands[entry], batch.traits[entry]
            if not mnemonic or traits & UNPRINTABLE:
                data = code[batch.starts[entry] : batch.get_end(entry)]
                if stream.classifier.alignment > 1:
                    mnemonic, operands = format_data_directive(data, stream.classifier.big_endian)
                else:
                    mnemonic, operands = format_byte_directive(data)
                traits &= ~SHOWS_TARGET
            elif traits & SHOWS_TARGET:
                operands = _strip_last_operand(operands)
            elif traits & HAS_DATA_ADDRESS:
                operands = _strip_last_operand(operands) + hex(to_unsigned(stream.data_addresses[entry]))
            traits &= ~(HAS_DATA_ADDRESS | MAY_BE_MISDECODED | UNPRINTABLE)
            self._pattern_forms[stream.patterns[entry]] = self.forms.intern(
                mnemonic, operands, traits, stream.isa
            )

    def to_decoded(self) -> DecodedRows:
        forms = vec[i64](capacity=len(self._patterns))
        for pattern in self._patterns:
            forms = append(forms, ~pattern if pattern < 0 else self._pattern_forms[pattern])
        return self.forms.to_decoded(self._addresses, forms, self._targets)


def _pack_bytes(code: bytes, offset: i64, size: i64) -> i64:
    """Return `size` bytes at `offset`, at most eight, as a little-endian integer."""
    if offset + 8 <= len(code):
        value = read_i64_le(code, offset)
        return value if size >= 8 else value & ((i64(1) << size * 8) - 1)
    value = 0
    for byte_index in range(size):
        value |= i64(code[offset + byte_index]) << byte_index * 8
    return value


def _strip_last_operand(operands: str) -> str:
    comma = operands.rfind(",")
    return operands[:comma] + ", " if comma >= 0 else ""
