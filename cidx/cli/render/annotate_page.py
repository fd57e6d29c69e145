"""Annotated functions as one self-contained HTML page. annotate.js draws the data that this module encodes."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

from cidx.cli.render.flame_graph import describe_profile, encode_flame_graph
from cidx.cli.render.page_templates import StringTable, encode_json, encode_share, render_template
from cidx.cli.render.profile import format_totals
from cidx.queries.profiles.records import (
    AnnotatedInstruction,
    AnnotatedLine,
    Annotation,
    FunctionSamples,
    Group,
    Profile,
)
from cidx.queries.profiles.reports.flame_graph import FlameFrame

_MAX_LISTED_FUNCTIONS = 200
_MAX_DATA_SIZE = 2_800_000

Row = TypeVar("Row")
_Counted = AnnotatedInstruction | AnnotatedLine | Annotation | FunctionSamples


def _encode_counts(record: _Counted) -> list[int]:
    if not record.inclusive:
        return []
    return [
        record.samples,
        encode_share(record.share),
        record.inclusive,
        encode_share(record.inclusive_share),
    ]


class _SectionEncoder:
    """Encodes one function. Its source and its instructions are each a list of runs, cold or not."""

    def __init__(self, function: Annotation, strings: StringTable, fold: bool, with_cold_rows: bool) -> None:
        self._function, self._strings, self._fold, self._with_cold_rows = (
            function,
            strings,
            fold,
            with_cold_rows,
        )
        self._source_indexes = {source.file: index for index, source in enumerate(function.sources)}
        self._addresses = {instruction.address for instruction in function.instructions}
        self._origins: dict[tuple[int, ...], int] = {}

    def _encode_instruction(self, instruction: AnnotatedInstruction) -> list[int | None]:
        """Return the offset, text, origin, loop depth (negative at a header) and target, then any counts."""
        entry, text, target = self._function.address, instruction.text, instruction.target_address
        origin = (
            self._strings.add(instruction.inlined_function),
            *(value for file, line in instruction.positions for value in (self._source_indexes[file], line)),
        )
        is_local_jump = target in self._addresses and text.endswith(hex(target or 0))
        if is_local_jump:
            text = text.removesuffix(hex(target or 0))
        elif instruction.target and not text.endswith(instruction.target):
            text = f"{text} <{instruction.target}>"
        row: list[int | None] = [
            instruction.address - entry,
            self._strings.add(text),
            self._origins.setdefault(origin, len(self._origins)),
            instruction.loop_depth * (-1 if instruction.address in instruction.loops else 1),
        ]
        if is_local_jump or instruction.inclusive:
            row += [(target or 0) - entry if is_local_jump else None, *_encode_counts(instruction)]
        return row

    def _encode_line(self, source_line: tuple[int, AnnotatedLine]) -> list[int]:
        source_index, line = source_line
        return [source_index, line.line, self._strings.add(line.text), *_encode_counts(line)]

    def _iter_runs(
        self,
        rows: Sequence[Row],
        get_record: Callable[[Row], AnnotatedInstruction | AnnotatedLine],
        encode_row: Callable[[Row], object],
    ) -> Iterator[list[object]]:
        """Yield each run's rows, or None if they are left out. A cold run adds its length and its share."""
        for is_cold, run in groupby(rows, lambda row: self._fold and get_record(row).cold):
            run_rows = list(run)
            encoded = list(map(encode_row, run_rows)) if self._with_cold_rows or not is_cold else None
            share = sum(get_record(row).share for row in run_rows)
            yield [encoded, len(run_rows), encode_share(share)] if is_cold else [encoded]

    def encode(self) -> dict[str, Any]:
        function, strings = self._function, self._strings
        lines = [(index, line) for index, source in enumerate(function.sources) for line in source.lines]
        return {
            "name": strings.add(function.function or hex(function.address)),
            "object": strings.add(os.path.basename(function.object)),
            "totals": format_totals(function),
            "entry": hex(function.address),
            "files": [[strings.add(source.file), strings.add(source.warning)] for source in function.sources],
            "lines": list(self._iter_runs(lines, lambda row: row[1], self._encode_line)),
            "code": list(self._iter_runs(function.instructions, lambda row: row, self._encode_instruction)),
            "origins": list(self._origins),
        }


def _encode_sections(
    functions: list[Annotation], strings: StringTable, fold: bool, size_limit: int
) -> list[dict[str, Any]]:
    """Encode the hot code of `functions`, then their cold code, until `size_limit`. The first is always whole."""
    sections: list[dict[str, Any]] = []
    sizes: dict[int, int] = {}
    total_size = 0
    for with_cold_rows in (False, True):
        for index, function in enumerate(functions[: len(sections)] if with_cold_rows else functions):
            string_count = len(strings)
            section = _SectionEncoder(function, strings, fold, with_cold_rows or index == 0).encode()
            growth = len(encode_json(section)) - sizes.get(index, 0)
            if index and total_size + growth + strings.size > size_limit:
                strings.truncate(string_count)
                break
            sections[index : index + 1] = [section]
            sizes[index] = sizes.get(index, 0) + growth
            total_size += growth
    return sections


def _iter_function_rows(
    functions: list[Annotation], groups: list[Group]
) -> Iterator[FunctionSamples | Annotation]:
    """Yield the hottest `groups`, then those of `functions` that have no samples, or fewer."""
    listed = [
        group for group in groups if isinstance(group, FunctionSamples) and (group.samples or group.function)
    ][:_MAX_LISTED_FUNCTIONS]
    yield from listed
    entries = {(group.object_id, group.address) for group in listed}
    yield from (function for function in functions if (function.object_id, function.address) not in entries)


def render_page(
    functions: list[Annotation],
    profile: Profile | None,
    groups: list[Group],
    frames: list[FlameFrame],
    fold: bool,
) -> str:
    """Return the page's HTML. `functions[0]` is visible when the page opens."""
    strings = StringTable()
    section_indexes = {
        (function.object_id, instruction.address): index
        for index, function in enumerate(functions)
        for instruction in function.instructions
    }

    def find_section(record: FlameFrame | FunctionSamples | Annotation) -> int | None:
        if record.object_id is None or record.address is None:
            return None
        return section_indexes.get((record.object_id, record.address))

    def format_name(row: FunctionSamples | Annotation) -> str:
        return row.function or ("[unresolved]" if row.object_id is None else hex(row.address or 0))

    data: dict[str, object] = {
        "flameGraph": encode_flame_graph(frames, strings, find_section) if frames else None,
        "functions": [
            [
                strings.add(format_name(row)),
                strings.add(os.path.basename(row.object or "")),
                find_section(row),
                *_encode_counts(row),
            ]
            for row in _iter_function_rows(functions, groups)
        ],
    }
    data["sections"] = _encode_sections(functions, strings, fold, _MAX_DATA_SIZE - len(encode_json(data)))
    data["strings"] = strings.list_strings()
    header = {"title": os.path.basename(functions[0].object), "summary": "No samples", "unresolved_lines": []}
    return render_template(
        "annotate.html",
        ["page", "flame_graph", "annotate"],
        data=data,
        **(describe_profile(profile) if profile else header),
    )
