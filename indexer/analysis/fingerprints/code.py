"""Hashing the instructions of each function range in a chunk, without the addresses in them.

A target in the same range is hashed as the number of instructions before it. Alignment padding is not counted,
since it depends on where the function is. Other targets are listed for `targets`, which knows the whole object.
"""

from typing import Final, NamedTuple, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import count_at_most, count_below, make_filled_column
from cidx.core.enums import BRANCH, CALL, INDIRECT, INFERRED, RETURN, TRAP
from cidx.core.name_counters import strip_name_counters
from cidx.indexer.analysis.cfg.transfers import Transfers
from cidx.indexer.analysis.fingerprints.hashing import SEED, combine, hash_text, read_word
from cidx.indexer.analysis.fingerprints.uses import MAY_BE_JUMP_TABLE, UseClassifier
from cidx.indexer.model.objects import DecodeTask
from cidx.indexer.model.references import PARTIAL, References
from cidx.isa.model import (
    CONDITIONAL,
    FLOW_MASK,
    PADDING,
    SASS,
    SHOWS_TARGET,
    SIZE_MASK,
    SIZE_SHIFT,
    DecodedRows,
)
from cidx.isa.operands.text import mask_sass_operands

_A64_ADR: Final = 0x1000_0000
_A64_ADR_MASK: Final = 0x9F00_0000
_A64_ADD: Final = 0x9100_0000
_A64_ADD_MASK: Final = 0xFFC0_0000
_IS_LABEL: Final = 1
_IS_SKIPPED: Final = 2


class CodeDigests(NamedTuple):
    """For each function range of a chunk its index and digest, and the end of its rows of `targets` and `uses`."""

    ranges: vec[i64]
    digests: vec[i64]
    target_ends: vec[i64]
    targets: vec[i64]
    uses: vec[i64]


@final
class _CodeHasher:
    def __init__(
        self,
        decoded: DecodedRows,
        references: References,
        transfers: Transfers,
        external: dict[int, str],
        isa: str,
    ) -> None:
        self._addresses = decoded.addresses
        self._forms = decoded.forms
        self._row_targets = decoded.targets
        self._traits = decoded.form_traits
        self._mnemonics = decoded.form_mnemonics
        self._operands = decoded.form_operands
        self._references = references
        self._case_jumps, self._case_targets = transfers.case_jumps, transfers.case_targets
        self._external = external
        self._is_a64, self._is_sass = isa == "a64", isa == SASS
        self._is_x86 = isa in ("x86-64", "i386")
        self._use_classifier = UseClassifier(decoded, isa)
        self._text_digests = make_filled_column(len(self._traits), 0)  # by form, once it is needed
        self._row_flags = make_filled_column(len(self._addresses), 0)
        self._ordinals = make_filled_column(len(self._addresses), 0)
        self._target_rows = make_filled_column(len(self._addresses), 0)  # valid for a target in the range
        self.targets = vec[i64]()
        self.uses = vec[i64]()
        self.code = b""
        self.code_start: i64 = 0
        # The current range.
        self._start: i64 = 0
        self._end: i64 = 0
        self._first_row: i64 = 0
        self._end_row: i64 = 0
        self._table_flag: i64 = 0
        self._reference: i64 = 0  # the next one

    def hash_range(self, start: i64, end: i64) -> i64:
        addresses = self._addresses
        self._start, self._end = start, end
        self._first_row, self._end_row = (
            count_below(addresses, start),
            count_at_most(addresses, end - 1),
        )
        self._reference = count_below(self._references.addresses, start)
        self._mark_labels()
        self._number_rows()
        digest: i64 = SEED
        for row in range(self._first_row, self._end_row):
            if not self._row_flags[row] & _IS_SKIPPED:
                digest = self._hash_row(digest, row)
        return digest

    def _find_row(self, address: i64) -> i64:
        """Return the row of the current range that contains `address`."""
        low, high = self._first_row, self._end_row
        while high - low > 1:
            middle = (low + high) >> 1
            if self._addresses[middle] <= address:
                low = middle
            else:
                high = middle
        return low

    def _mark_labels(self) -> None:
        self._table_flag = 0
        for row in range(self._first_row, self._end_row):
            target = self._row_targets[row]
            if self._start <= target < self._end:
                self._target_rows[row] = target_row = self._find_row(target)
                self._row_flags[target_row] |= _IS_LABEL
            elif self._traits[self._forms[row]] & FLOW_MASK == INDIRECT:
                self._table_flag = MAY_BE_JUMP_TABLE
                for target in self._get_cases(self._addresses[row]):
                    if self._start <= target < self._end:
                        self._row_flags[self._find_row(target)] |= _IS_LABEL

    def _get_cases(self, jump: i64) -> vec[i64]:
        return self._case_targets[count_below(self._case_jumps, jump) : count_at_most(self._case_jumps, jump)]

    def _number_rows(self) -> None:
        ordinal: i64 = 0
        padding_end = self._first_row
        for row in range(self._first_row, self._end_row):
            if row >= padding_end and self._traits[self._forms[row]] & PADDING:
                padding_end = self._skip_padding(row)
            self._ordinals[row] = ordinal
            if not self._row_flags[row] & _IS_SKIPPED:
                ordinal += 1
        if self._is_a64:
            self._skip_pages()

    def _skip_padding(self, first_row: i64) -> i64:
        """Mark the run of no-ops from `first_row` as skipped, if it may be alignment. Return the row after it."""
        end_row = first_row
        has_long_nop = False
        while end_row < self._end_row and self._traits[self._forms[end_row]] & PADDING:
            has_long_nop = has_long_nop or (self._is_x86 and self._get_size(end_row) > 1)
            end_row += 1
        previous = self._traits[self._forms[first_row - 1]] if first_row > self._first_row else i64(0)
        flow = previous & FLOW_MASK
        is_unreachable = not previous & CONDITIONAL and (
            flow == BRANCH or flow == RETURN or flow == INDIRECT or flow == TRAP
        )
        if is_unreachable or has_long_nop or end_row == self._end_row or self._row_flags[end_row] & _IS_LABEL:
            for row in range(first_row, end_row):
                self._row_flags[row] |= _IS_SKIPPED
        elif self._is_a64 and self._read_a64_word(end_row) & _A64_ADR_MASK == _A64_ADR:
            self._row_flags[end_row - 1] |= _IS_SKIPPED
        return end_row

    def _skip_pages(self) -> None:
        """Leave out each `adrp`: where the target is near enough, a linker rewrites `adrp; add` as `nop; adr`."""
        references, reference, skipped_count = self._references, self._reference, i64(0)
        for row in range(self._first_row, self._end_row):
            self._ordinals[row] -= skipped_count
            while (
                reference < len(references.addresses)
                and references.addresses[reference] <= self._addresses[row]
            ):
                if (
                    references.kinds[reference] == PARTIAL
                    and references.addresses[reference] == self._addresses[row]
                ):
                    self._row_flags[row] |= _IS_SKIPPED
                    skipped_count += 1
                reference += 1

    def _get_size(self, row: i64) -> i64:
        return self._traits[self._forms[row]] >> SIZE_SHIFT & SIZE_MASK

    def _read_a64_word(self, row: i64) -> i64:
        return read_word(self.code, self._addresses[row] - self.code_start, 4)

    def _hash_form_text(self, form: i64) -> i64:
        if self._text_digests[form] == 0:
            text = self._mnemonics[form]
            if self._is_sass:
                text += mask_sass_operands(self._operands[form])
            elif self._traits[form] & SHOWS_TARGET:
                text += self._operands[form].removesuffix("#")
            self._text_digests[form] = hash_text(text)
        return self._text_digests[form]

    def _hash_row(self, digest: i64, row: i64) -> i64:
        address, form, target = self._addresses[row], self._forms[row], self._row_targets[row]
        traits, size = self._traits[form], self._get_size(row)
        reference_addresses = self._references.addresses
        while self._reference < len(reference_addresses) and reference_addresses[self._reference] < address:
            self._reference += 1
        if (
            self._reference < len(reference_addresses)
            and reference_addresses[self._reference] < address + size
        ):
            return self._hash_referring_row(digest, row, size)
        if target != NO_VALUE:  # as text, since the distance decides the encoding
            digest = combine(digest, self._hash_form_text(form))
            if self._start <= target < self._end:
                return combine(digest, self._ordinals[self._target_rows[row]])
            self._add_target(target, 0)
            return digest
        offset = address - self.code_start
        digest = combine(digest + size, read_word(self.code, offset, size))
        if size > 8:
            digest = combine(digest, read_word(self.code, offset + 8, size - 8))
            if self._is_sass and self._has_sass_symbol(form):
                digest = combine(digest, self._hash_form_text(form))
        if BRANCH <= traits & FLOW_MASK <= INDIRECT:
            digest = self._hash_unresolved_transfer(digest, address)
        return digest

    def _has_sass_symbol(self, form: i64) -> bool:
        """Return whether `form` names a symbol, which the bytes of an unrelocated instruction do not show."""
        operands = self._operands[form]
        return "(" in operands or (self._traits[form] & FLOW_MASK == CALL and "0x" not in operands)

    def _hash_unresolved_transfer(self, digest: i64, address: i64) -> i64:
        if self._external and (name := self._external.get(address)):
            digest = combine(digest, hash_text(strip_name_counters(name)))
        if self._table_flag:
            for target in self._get_cases(address):
                if self._start <= target < self._end:
                    digest = combine(digest, self._ordinals[self._find_row(target)])
        return digest

    def _hash_referring_row(self, digest: i64, row: i64, size: i64) -> i64:
        references, address = self._references, self._addresses[row]
        low = read_word(self.code, address - self.code_start, size)
        high = read_word(self.code, address - self.code_start + 8, size - 8) if size > 8 else i64(0)
        while (
            self._reference < len(references.addresses)
            and references.addresses[self._reference] < address + size
        ):
            reference = self._reference
            self._reference += 1
            mask, shift = references.field_masks[reference], 8 * references.field_offsets[reference]
            if shift >= 64:
                high &= ~(mask << shift - 64)
            else:
                low &= ~(mask << shift)
                high &= ~(mask >> 64 - shift & (i64(1) << shift) - 1) if shift else i64(-1)
            if self._is_a64 and mask and (low & _A64_ADD_MASK == _A64_ADD or low & _A64_ADR_MASK == _A64_ADR):
                low = _A64_ADR | low & 31
            if references.kinds[reference] != PARTIAL:
                digest = self._hash_reference(digest, row, reference)
        if self._is_sass:  # where a bank's offset is depends on the opcode; an immediate is in bits 32 to 63
            form = self._forms[row]
            return combine(digest, self._hash_form_text(form) if "c[" in self._operands[form] else low << 32)
        digest = combine(combine(digest + size, low), high)
        return self._hash_unresolved_transfer(digest, address) if self._is_indirect_jump(row) else digest

    def _is_indirect_jump(self, row: i64) -> bool:
        return self._traits[self._forms[row]] & FLOW_MASK == INDIRECT

    def _hash_reference(self, digest: i64, row: i64, reference: i64) -> i64:
        references = self._references
        target, name = references.targets[reference], references.names[reference]
        if name:
            return combine(combine(digest, hash_text(strip_name_counters(name))), target)
        if self._start <= target < self._end:
            return combine(digest, self._ordinals[self._find_row(target)])
        if references.kinds[reference] & INFERRED:
            target += self._use_classifier.find_initial_offset(row, self._first_row)
        has_field = references.field_masks[reference] != 0 or self._is_sass
        use = self._use_classifier.classify(row, self._end_row, references.kinds[reference], has_field)
        self._add_target(target, use | self._table_flag)
        return digest

    def _add_target(self, target: i64, use: i64) -> None:
        self.targets = append(self.targets, target)
        self.uses = append(self.uses, use)


def hash_code(
    decoded: DecodedRows,
    references: References,
    transfers: Transfers,
    external: dict[int, str],
    task: DecodeTask,
) -> CodeDigests:
    """Hash the function ranges that start in the runs of `task`. `external` names callees by call address."""
    hasher = _CodeHasher(decoded, references, transfers, external, task.isa)
    starts, ends = task.functions.starts, task.functions.ends
    ranges, digests, target_ends = vec[i64](), vec[i64](), vec[i64]()
    chunk_start: i64 = task.runs[0].start
    chunk_end: i64 = task.runs[-1].end
    for index in range(count_below(starts, chunk_start), count_at_most(starts, chunk_end - 1)):
        start, end = starts[index], ends[index]
        if not hasher.code or end > hasher.code_start + len(hasher.code):
            hasher.code, hasher.code_start = task.memory.read(start, chunk_end - start), start
        if end <= hasher.code_start + len(hasher.code):
            ranges = append(ranges, index)
            digests = append(digests, hasher.hash_range(start, end))
            target_ends = append(target_ends, len(hasher.targets))
    return CodeDigests(ranges, digests, target_ends, hasher.targets, hasher.uses)
