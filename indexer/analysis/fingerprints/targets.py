"""Completing the fingerprints of an object's functions with what their branches, calls and references name."""

from typing import Final, NamedTuple, final

from librt.strings import read_i32_le
from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.addresses import NO_VALUE
from cidx.core.columns import argsort_column, count_at_most, gather_rows, make_filled_column
from cidx.core.demangle import STUB_SUFFIX
from cidx.core.enums import SLOT
from cidx.core.interning import KeyInterner
from cidx.core.name_counters import strip_name_counters
from cidx.indexer.analysis.fingerprints.code import CodeDigests
from cidx.indexer.analysis.fingerprints.constants import MIN_UNAMBIGUOUS_STRING_SIZE, Constants
from cidx.indexer.analysis.fingerprints.hashing import SEED, combine, hash_text, read_word
from cidx.indexer.analysis.fingerprints.uses import (
    IS_ADDRESS,
    IS_COMPARED,
    IS_DERIVED,
    IS_SCALED_JUMP_TABLE,
    MAY_BE_JUMP_TABLE,
    SIZE_MASK,
)
from cidx.indexer.analysis.symbol_table import SymbolTable
from cidx.indexer.model.objects import Batch, DecodeTask, Region
from cidx.indexer.model.references import FILLS_SLOT, RESOLVED, DataRelocations
from cidx.isa.classifier import sign_extend

# Values that stand for a target in place of a digest.
_UNNAMED: Final = 1
_UNREADABLE: Final = 2
_OWN_FUNCTION: Final = 3
_SECTION_BOUND: Final = 4
_UNNAMED_FUNCTION: Final = 5
_NOT_FOUND: Final = -1
_MIN_CASE_COUNT: Final = 3
_MAX_JUMP_TABLE_SIZE: Final = 4096
_32_BIT_ISAS: Final = ("i386", "a32", "t32", "riscv32", "ppc32", "mips32")
# The contents of virtual tables and type descriptors are their class's, not those of the code that names them.
_DESCRIPTOR_PREFIXES: Final = (
    "vtable for ",
    "VTT for ",
    "typeinfo for ",
    "construction vtable for ",
    "type:",
    "type.",
)


class TargetNames(NamedTuple):
    """What an object's addresses are called. The columns of `variables` ascend, without aliases."""

    functions: list[str]
    variables: list[str]
    variable_addresses: vec[i64]
    variable_sizes: vec[i64]  # negative if inferred
    markers: vec[i64]  # the addresses of symbols without a size
    regions: list[Region]
    relocations: DataRelocations
    is_go: bool


class Fingerprints(NamedTuple):
    column: vec[i64]  # by function
    constants: Batch


def collect_target_names(
    table: SymbolTable, function_names: list[str], regions: list[Region], relocations: DataRelocations
) -> TargetNames:
    names: list[str] = []
    addresses, sizes, markers = vec[i64](), vec[i64](), vec[i64]()
    demangled = table.demangled
    for row, symbol in enumerate(table.symbols):
        kind, address = symbol.kind, table.addresses[row]
        if kind != "object" and kind != "label":
            continue
        size = table.sizes[row] if symbol.size else -table.sizes[row]
        if size <= 0:
            markers = append(markers, address)
        if size == 0 or (size < 0 and kind == "label") or table.region_indexes[row] == NO_VALUE:
            continue
        if not names or addresses[len(names) - 1] != address:
            names.append(demangled[row])
            addresses, sizes = append(addresses, address), append(sizes, size)
        elif sizes[len(names) - 1] < 0 < size:
            names[-1], sizes[len(names) - 1] = demangled[row], size
    return TargetNames(function_names, names, addresses, sizes, markers, regions, relocations, table.is_go)


def _hash_name(name: str) -> i64:
    return hash_text(strip_name_counters(name.removesuffix(STUB_SUFFIX)))


def _contains_value(ascending: vec[i64], value: i64) -> bool:
    index = count_at_most(ascending, value) - 1
    return index >= 0 and ascending[index] == value


def _hash_ranks(values: vec[i64]) -> i64:
    """Hash the order of `values`, which are the targets of a jump table: padding changes only their distances."""
    order = argsort_column(values)
    ranks = make_filled_column(len(values), 0)
    for index in range(i64(1), len(order)):
        is_distinct = values[order[index]] != values[order[index - 1]]
        ranks[order[index]] = ranks[order[index - 1]] + (1 if is_distinct else 0)
    digest: i64 = SEED
    for rank in ranks:
        digest = combine(digest, rank)
    return digest


@final
class _TargetHasher:
    def __init__(self, task: DecodeTask, names: TargetNames, chunks: list[CodeDigests]) -> None:
        functions, relocations = task.functions, names.relocations
        self._starts, self._ends, self._owners = functions.starts, functions.ends, functions.owners
        self._entries = functions.entries
        self._function_names, self._variable_names = names.functions, names.variables
        self._variable_addresses, self._variable_sizes = names.variable_addresses, names.variable_sizes
        self._markers = names.markers
        self._relocations = relocations
        self._is_go = names.is_go
        pointer_size: i64 = 4 if task.isa in _32_BIT_ISAS else 8
        self.constants = Constants(names.regions, task.linked_memory.read, relocations, pointer_size)
        self._bounds = self._collect_bounds(chunks)
        self._keys = KeyInterner()
        self._digests = vec[i64]()  # by key
        self._scaled_tables: set[int] = set()
        # The current range.
        self._owner: i64 = 0
        self._unnamed_numbers: dict[int, int] = {}

    def _collect_bounds(self, chunks: list[CodeDigests]) -> vec[i64]:
        """Return the addresses at which something is known to start among the constants, in ascending order."""
        bounds = vec[i64]()
        for column in [
            self._variable_addresses,
            self._relocations.values,
            *[chunk.targets for chunk in chunks],
        ]:
            for address in column:
                if self.constants.get_size_left(address):
                    bounds = append(bounds, address)
        return gather_rows(bounds, argsort_column(bounds))

    def _get_max_size(self, address: i64) -> i64:
        index = count_at_most(self._bounds, address)
        return (
            self._bounds[index] - address
            if index < len(self._bounds)
            else self.constants.get_size_left(address)
        )

    def _find_range(self, address: i64) -> i64:
        index = count_at_most(self._starts, address) - 1
        return index if index >= 0 and address < self._ends[index] else i64(_NOT_FOUND)

    def _find_variable(self, address: i64) -> i64:
        index = count_at_most(self._variable_addresses, address) - 1
        if index < 0:
            return _NOT_FOUND
        size = self._variable_sizes[index]
        if size < 0 and self.constants.get_size_left(address):  # unnamed constants may follow it
            return _NOT_FOUND
        return index if address - self._variable_addresses[index] < max(size, -size) else i64(_NOT_FOUND)

    def _get_part_offset(self, index: i64, address: i64) -> i64:
        """Return the offset of `address` in the range `index`, with bit 40 set unless that is the entry's."""
        is_entry_range = self._starts[index] <= self._entries[self._owners[index]] < self._ends[index]
        return address - self._starts[index] + (0 if is_entry_range else i64(1) << 40)

    def hash_range(self, chunk: CodeDigests, row: i64) -> i64:
        """Return the digest of the range at `row` of `chunk` with its targets, or NO_VALUE if one is unreadable."""
        index, digest = chunk.ranges[row], chunk.digests[row]
        self._owner = self._owners[index]
        name = self._function_names[self._owner]
        if name.endswith(STUB_SUFFIX):
            return combine(SEED, _hash_name(name))
        first, end = chunk.target_ends[row - 1] if row else i64(0), chunk.target_ends[row]
        targets, uses = chunk.targets[first:end], chunk.uses[first:end]
        if self._unnamed_numbers:
            self._unnamed_numbers = {}
        for position in range(end - first):
            if uses[position] & IS_SCALED_JUMP_TABLE:
                self._scaled_tables.add(targets[position])
        for position in range(end - first):
            target, use = targets[position], uses[position]
            value: i64 = _NOT_FOUND
            if use & IS_DERIVED and use & IS_ADDRESS:
                value = self._hash_derived_address(target, targets)
            elif use & IS_COMPARED:
                value = self._hash_array_end(target, targets)
            elif use & MAY_BE_JUMP_TABLE and use & SIZE_MASK == 4 and self.constants.get_size_left(target):
                value = self._hash_table_entry(target, targets)
            if value == _NOT_FOUND:
                value = self._hash_target(target, use)
            if value == _UNREADABLE:
                return NO_VALUE
            digest = combine(digest, value)
        return digest

    def _hash_array_end(self, target: i64, range_targets: vec[i64]) -> i64:
        """Hash `target` as an end, if it is that of a section or of a variable that the range refers to."""
        variable = self._find_variable(target - 1)
        if (
            variable != _NOT_FOUND
            and self._variable_addresses[variable] + self._variable_sizes[variable] == target
        ):
            for other in range_targets:
                if self._variable_addresses[variable] <= other < target:
                    return combine(_hash_name(self._variable_names[variable]), self._variable_sizes[variable])
        return _SECTION_BOUND if _contains_value(self._markers, target) else _NOT_FOUND

    def _hash_table_entry(self, target: i64, range_targets: vec[i64]) -> i64:
        """Hash `target` as an entry of one of the range's jump tables, which gcc reads where it knows the index."""
        entry = sign_extend(read_word(self.constants.read(target, 4), 0, 4), 32)
        for table in range_targets if entry < -_MAX_JUMP_TABLE_SIZE else vec[i64]():
            index = (
                self._find_range(table + entry)
                if 0 <= target - table < _MAX_JUMP_TABLE_SIZE
                else i64(_NOT_FOUND)
            )
            if index != _NOT_FOUND and self._owners[index] == self._owner:
                return _OWN_FUNCTION
        return _NOT_FOUND

    def _hash_derived_address(self, target: i64, range_targets: vec[i64]) -> i64:
        """Return SEED unless `target` is a string, or in a constant and not the end of the previous one."""
        if (
            self.constants.get_size_left(target) == 0
            or self._hash_array_end(target, range_targets) != _NOT_FOUND
        ):
            return SEED
        is_string = len(self.constants.read_string(target) or b"") >= MIN_UNAMBIGUOUS_STRING_SIZE
        return _NOT_FOUND if is_string or self._find_variable(target) != _NOT_FOUND else SEED

    def _hash_target(self, target: i64, use: i64) -> i64:
        if use & MAY_BE_JUMP_TABLE and self.constants.get_size_left(target):
            digest = self._hash_jump_table(target, use)
            if digest != _NOT_FOUND:
                return digest
        index = self._find_range(target)
        if index != _NOT_FOUND and self._owners[index] == self._owner:
            return combine(_OWN_FUNCTION, self._get_part_offset(index, target))
        use &= SIZE_MASK | IS_DERIVED
        key = self._keys.intern_key(target, use, 0)
        if key == len(self._digests):
            self.constants.is_incomplete = False
            digest = self._hash_address(target, use, True)
            self._digests = append(
                self._digests, i64(_UNREADABLE) if self.constants.is_incomplete else digest
            )
        digest = self._digests[key]
        if (
            digest == _UNNAMED or digest == _UNNAMED_FUNCTION
        ):  # all that is known is which of them are the same
            digest = combine(digest, self._unnamed_numbers.setdefault(target, len(self._unnamed_numbers)))
        return digest

    def _find_slot(self, address: i64) -> i64:
        relocations = self._relocations
        index = count_at_most(relocations.places, address) - 1
        if index < 0:
            return _NOT_FOUND
        mode, offset = relocations.modes[index], address - relocations.places[index]
        return index if offset == 0 and (mode == FILLS_SLOT or mode == RESOLVED + SLOT) else i64(_NOT_FOUND)

    def _hash_address(self, address: i64, use: i64, follows_slot: bool) -> i64:
        slot = self._find_slot(address) if follows_slot else i64(_NOT_FOUND)
        if slot != _NOT_FOUND:
            name, value = self._relocations.names[slot], self._relocations.values[slot]
            return combine(_hash_name(name), value) if name else self._hash_address(value, 0, False)
        index = self._find_range(address)
        if index != _NOT_FOUND:
            name = self._function_names[self._owners[index]]
            return (
                combine(_hash_name(name), self._get_part_offset(index, address))
                if name
                else _UNNAMED_FUNCTION
            )
        constants, size = self.constants, use & SIZE_MASK
        is_constant = constants.get_size_left(address) > 0
        variable = self._find_variable(address)
        if use & IS_DERIVED and not is_constant:  # the instruction itself has the offset
            return SEED
        if variable != _NOT_FOUND:
            name, offset = self._variable_names[variable], address - self._variable_addresses[variable]
            digest = combine(_hash_name(name), offset)
            if not is_constant or name.startswith(_DESCRIPTOR_PREFIXES):
                return digest
            return combine(
                digest, constants.hash_range(address, size or self._variable_sizes[variable] - offset)
            )
        if not is_constant:
            return _UNNAMED
        if size:
            return constants.hash_range(address, size)
        return constants.hash_unnamed(address, self._get_max_size(address), self._is_go)

    def _hash_jump_table(self, table: i64, use: i64) -> i64:
        if self._scaled_tables and table in self._scaled_tables:
            return self._hash_scaled_table(table, use & SIZE_MASK) if use & IS_SCALED_JUMP_TABLE else SEED
        if use & SIZE_MASK:
            return _NOT_FOUND
        data = self.constants.read(table, self._get_max_size(table))
        for is_relative in [True, False] if self.constants.may_be_pointer(table) else [True]:
            cases = vec[i64]()
            has_own_case = False
            entry_size = i64(4) if is_relative else self.constants.pointer_size
            for offset in range(i64(0), len(data) - entry_size + 1, entry_size):
                case = (
                    table + i64(read_i32_le(data, offset))
                    if is_relative
                    else read_word(data, offset, entry_size)
                )
                index = self._find_range(case)
                if index == _NOT_FOUND:  # an unreachable case points to the function's end
                    index = self._find_range(case - 1)
                if index == _NOT_FOUND:
                    break
                is_own = self._owners[index] == self._owner
                has_own_case = has_own_case or is_own
                cases = append(cases, self._get_part_offset(index, case) if is_own else i64(NO_VALUE))
            if has_own_case and len(cases) >= _MIN_CASE_COUNT:
                return _hash_ranks(cases)
        return _NOT_FOUND

    def _hash_scaled_table(self, table: i64, entry_size: i64) -> i64:
        data = self.constants.read(table, self._get_max_size(table)).rstrip(b"\0")
        entries = vec[i64]()
        for offset in range(i64(0), len(data), entry_size):
            entries = append(entries, sign_extend(read_word(data, offset, entry_size), 8 * entry_size))
        return _hash_ranks(entries)


def compute_fingerprints(task: DecodeTask, names: TargetNames, chunks: list[CodeDigests]) -> Fingerprints:
    """Return NO_VALUE for a function whose code or constants could not all be read."""
    hasher = _TargetHasher(task, names, chunks)
    owners = task.functions.owners
    range_digests = make_filled_column(len(owners), NO_VALUE)
    for chunk in chunks:
        for row in range(i64(len(chunk.ranges))):
            range_digests[chunk.ranges[row]] = hasher.hash_range(chunk, row)
    # A sum, since a linker can place the parts of a function in any order.
    fingerprints = make_filled_column(len(names.functions), 0)
    for index in range(i64(len(owners))):
        owner, digest = owners[index], range_digests[index]
        is_known = digest != NO_VALUE and fingerprints[owner] != NO_VALUE
        fingerprints[owner] = fingerprints[owner] + digest if is_known else i64(NO_VALUE)
    return Fingerprints(fingerprints, hasher.constants.make_batch())
