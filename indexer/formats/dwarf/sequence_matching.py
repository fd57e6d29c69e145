"""Matching each line sequence to the functions that it describes.

Addresses alone are ambiguous: a linker gives folded functions one address, and puts discarded functions at a
tombstone, which in firmware is also the address of live code.
"""

from bisect import bisect_right
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from cidx.core.columns import argsort_column, count_at_most, gather_rows
from cidx.indexer.formats.dwarf.line_program import LineProgram, Sequence
from cidx.indexer.formats.dwarf.scopes import Function

# A source position is one integer: file number * _FILE_STRIDE + line.
_FILE_STRIDE: Final = 1 << 40
_NO_POSITION: Final = -1

# The rules that match a sequence to a body, strictest first. The sequence has rows in:
_ALL_SCOPES: Final = 0  # the function and each function inlined into it, and in no other
_INLINED_SCOPES: Final = 1  # each inlined function, and in no other
_OUTER_SCOPE: Final = 2  # the function, among others


@final
class FunctionBody:
    """One address range of a function."""

    def __init__(self, function: Function, start: i64, end: i64) -> None:
        self.function = function
        self.start = start
        self.end = end
        self.is_matched = False


@final
class DeclarationTable:
    """The declaration positions of the functions and inlined functions of `bodies`, for attributing rows."""

    def __init__(self, bodies: list[FunctionBody]) -> None:
        declarations = {
            body: [body.function.get_declared_position(scope) for scope in body.function.scopes]
            for body in bodies
        }
        # If a file number refers to another unit's line table, only lines can be compared.
        has_files = all(file >= 0 for scopes in declarations.values() for file, line in scopes if line > 0)
        self._stride: int = _FILE_STRIDE if has_files else 0
        self._scope_positions = {
            body: [file * self._stride + line if line > 0 else _NO_POSITION for file, line in scopes]
            for body, scopes in declarations.items()
        }
        self._positions = sorted(
            {position for positions in self._scope_positions.values() for position in positions}
        )

    def get_body_key(self, body: FunctionBody, rule: int) -> frozenset[int]:
        """Return the positions of the declarations that `rule` expects of the sequence of `body`."""
        positions = self._scope_positions[body]
        if rule != _ALL_SCOPES:
            positions = positions[1:] if rule == _INLINED_SCOPES else positions[:1]
        return frozenset([position for position in positions if position != _NO_POSITION])

    def attribute_rows(self, program: LineProgram, sequence: Sequence) -> frozenset[int]:
        """Return the position of the nearest declaration at or before each row of `sequence`, in its file."""
        positions: set[int] = set()
        for row in range(sequence.first_row, sequence.end_row):
            file_start = int(program.files[row]) * self._stride
            count = bisect_right(self._positions, file_start + int(program.lines[row]))
            if count and self._positions[count - 1] > file_start:
                positions.add(self._positions[count - 1])
        return frozenset(positions)


@final
class SequenceGroup:
    """Sequences that have equal rows, and so are interchangeable."""

    def __init__(self, declarations: frozenset[int]) -> None:
        self.declarations = declarations
        self.unpaired_indexes: list[int] = []

    def get_keys(self, rule: int) -> list[frozenset[int]]:
        """Return the keys of the bodies that match under `rule`."""
        if rule == _OUTER_SCOPE:
            return [frozenset([position]) for position in self.declarations]
        return [self.declarations] if self.declarations else []


@final
class SequenceMatcher:
    def __init__(self, functions: list[Function], program: LineProgram) -> None:
        self._program = program
        bodies: list[FunctionBody] = []
        starts = vec[i64]()
        for function in functions:
            root = function.scopes[0]
            for row in range(root.first_range, root.end_range):
                bodies.append(FunctionBody(function, function.ranges.starts[row], function.ranges.ends[row]))
                starts = append(starts, function.ranges.starts[row])
        order = argsort_column(starts)
        self._bodies = [bodies[row] for row in order]
        self._starts = gather_rows(starts, order)
        self._tables_by_size: dict[int, DeclarationTable] = {}
        self._bodies_by_extent: dict[tuple[int, int], list[FunctionBody]] = {}
        for body in self._bodies:
            self._bodies_by_extent.setdefault((body.start, body.end), []).append(body)

    def match_functions(self, sequences: list[Sequence]) -> list[list[Function]]:
        """Return for each of `sequences` the functions that it contains."""
        indexes_by_extent: dict[tuple[int, int], list[int]] = {}
        for index, sequence in enumerate(sequences):
            indexes_by_extent.setdefault((sequence.origin, sequence.end), []).append(index)
        functions_by_sequence: list[list[Function]] = [[] for _ in sequences]
        for extent, indexes in indexes_by_extent.items():
            bodies = self._bodies_by_extent.get(extent, [])
            is_ambiguous = len(indexes) > 1 or len(bodies) > 1
            pairs = self._match_by_declarations(sequences, indexes, bodies) if is_ambiguous else []
            if bodies and len(indexes) == 1 and not pairs:
                pairs = [(indexes[0], bodies[-1])]  # several bodies for one sequence are aliases
            for index, body in pairs:
                functions_by_sequence[index].append(body.function)
            for body in bodies:
                body.is_matched = True
        unmatched_by_size: dict[int, list[int]] = {}
        for index, sequence in enumerate(sequences):
            functions_by_sequence[index] = functions_by_sequence[index] or self._find_overlapping_functions(
                sequence
            )
            if not functions_by_sequence[index]:
                unmatched_by_size.setdefault(sequence.end - sequence.start, []).append(index)
        # lld keeps the lines of a folded function, but moves its entries to address 0.
        for size, indexes in unmatched_by_size.items():
            bodies = [body for body in self._bodies_by_extent.get((0, size), []) if not body.is_matched]
            for index, body in self._match_by_declarations(sequences, indexes, bodies):
                body.function.set_range(sequences[index].start, sequences[index].end)
                functions_by_sequence[index].append(body.function)
        return functions_by_sequence

    def _match_by_declarations(
        self, sequences: list[Sequence], indexes: list[int], bodies: list[FunctionBody]
    ) -> list[tuple[int, FunctionBody]]:
        """Pair the sequences at `indexes` with `bodies`, all of one size. Omit the pairs that are ambiguous.

        No single row identifies a function: even the first may be in an inlined one.
        """
        if not bodies:
            return []
        table = self._get_declaration_table(bodies[0].end - bodies[0].start)
        groups = self._group_sequences(sequences, indexes, table)
        pairs: list[tuple[int, FunctionBody]] = []
        for rule in (_ALL_SCOPES, _INLINED_SCOPES, _OUTER_SCOPE):
            paired_bodies = {body for _, body in pairs}
            bodies_by_key: dict[frozenset[int], list[FunctionBody]] = {}
            for body in bodies:
                if body not in paired_bodies:
                    bodies_by_key.setdefault(table.get_body_key(body, rule), []).append(body)
            groups = [group for group in groups if group.unpaired_indexes]
            group_counts: dict[frozenset[int], int] = {}
            for group in groups:
                for key in group.get_keys(rule):
                    group_counts[key] = group_counts.get(key, 0) + 1
            for group in groups:
                keys = [key for key in group.get_keys(rule) if key in bodies_by_key]
                if any(group_counts[key] > 1 for key in keys):
                    continue
                matches = [body for key in keys for body in bodies_by_key[key]]
                if len(matches) <= len(group.unpaired_indexes):
                    # Lookups report the first sequence at an address, so it must not be the unmatched one.
                    pairs += [(group.unpaired_indexes.pop(0), body) for body in reversed(matches)]
        return pairs

    def _get_declaration_table(self, size: int) -> DeclarationTable:
        """Return the table for all bodies of `size`, which includes those that lld moved to address 0."""
        if size not in self._tables_by_size:
            bodies = [body for body in self._bodies if body.end - body.start == size]
            self._tables_by_size[size] = DeclarationTable(bodies)
        return self._tables_by_size[size]

    def _group_sequences(
        self, sequences: list[Sequence], indexes: list[int], table: DeclarationTable
    ) -> list[SequenceGroup]:
        program = self._program
        groups: dict[object, SequenceGroup] = {}
        for index in indexes:
            sequence = sequences[index]
            rows = tuple(
                (program.addresses[row], program.files[row], program.lines[row], program.columns[row])
                for row in range(sequence.first_row, sequence.end_row)
            )
            if rows not in groups:
                groups[rows] = SequenceGroup(table.attribute_rows(program, sequence))
            groups[rows].unpaired_indexes.append(index)
        return list(groups.values())

    def _find_overlapping_functions(self, sequence: Sequence) -> list[Function]:
        """Return the functions that overlap `sequence` and that no sequence matched exactly."""
        functions: dict[Function, None] = {}
        row = max(count_at_most(self._starts, sequence.start) - 1, 0)
        while row < len(self._bodies) and self._starts[row] < sequence.end:
            body = self._bodies[row]
            if body.end > sequence.start and not body.is_matched:
                functions[body.function] = None
            row += 1
        return list(functions)
