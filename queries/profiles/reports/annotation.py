"""A function's source and instructions, with their samples and loops."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice, pairwise

from cidx.core.addresses import to_signed, to_unsigned
from cidx.core.failures import Failure, Reason
from cidx.queries.base.lines_only import find_lines_only_failure
from cidx.queries.base.records import Disassembly, Miss
from cidx.queries.base.selection import Selector
from cidx.queries.base.session import Session
from cidx.queries.lookup.disassembly import iter_instructions
from cidx.queries.lookup.functions import (
    Function,
    find_containing_function,
    find_functions,
    get_function_ranges,
)
from cidx.queries.lookup.range_queries import find_enclosing_loops, find_frames
from cidx.queries.lookup.source_files import SourceReader, SourceText, decode_source_line
from cidx.queries.profiles.records import (
    AnnotatedInstruction,
    AnnotatedLine,
    AnnotatedSource,
    Annotation,
    EventProfile,
    FunctionSamples,
    SourcePosition,
)
from cidx.queries.profiles.reports.cold_code import find_cold_rows
from cidx.queries.profiles.reports.counters import SampleCounts, add_stacks
from cidx.queries.profiles.reports.groups import group_samples
from cidx.queries.profiles.reports.recorded_builds import select_recorded_builds

_CONTEXT_LINES = 2
_MAX_GAP_LINES = 12
_MAX_PAGE_INSTRUCTIONS = 250_000

_SourceFunction = Callable[[int, str], SourceText]


def _select_lines(code_lines: list[int], line_count: int) -> list[int]:
    selected = {
        context_line
        for line in code_lines
        for context_line in range(line - _CONTEXT_LINES, line + _CONTEXT_LINES + 1)
    }
    for line, next_line in pairwise(code_lines):
        selected.update(range(line, next_line) if next_line - line <= _MAX_GAP_LINES else ())
    return sorted({line for line in selected if 1 <= line <= line_count}.union(code_lines))


class _FunctionCounts:
    """The instructions of one function, with a counter for it, for each instruction and for each source line."""

    def __init__(self, session: Session, function: Function, code: list[Disassembly]) -> None:
        self.function, self.code = function, code
        addresses = sorted(to_signed(instruction.address) for instruction in code)
        unsigned_addresses = list(map(to_unsigned, addresses))
        self.loops = {
            address: tuple(loop.header for loop in loops)
            for address, loops in zip(
                unsigned_addresses, find_enclosing_loops(session, function.object_id, addresses), strict=True
            )
        }
        self.positions = {
            address: tuple(
                SourcePosition(frame.file, frame.line) for frame in frames if frame.file and frame.line
            )
            for address, frames in zip(
                unsigned_addresses, find_frames(session, function.object_id, addresses), strict=True
            )
        }
        self.total = SampleCounts()
        self.by_instruction = [SampleCounts() for _ in code]
        self.by_line: dict[str, dict[int, SampleCounts]] = defaultdict(lambda: defaultdict(SampleCounts))
        self.line_counts = [  # outermost first, so that the function's own file is the first in `by_line`
            [self.by_line[file][line] for file, line in self.positions[instruction.address][::-1]][::-1]
            for instruction in code
        ]


def _read_function(session: Session, function: Function) -> _FunctionCounts | Miss:
    code = [
        instruction
        for span in get_function_ranges(session, function)
        for instruction in iter_instructions(session, function.object_id, *span)
    ]
    if code:
        return _FunctionCounts(session, function, code)
    name = function.name or hex(to_unsigned(function.address))
    if failure := find_lines_only_failure(session, [function.object_id]):
        return Miss.from_failure(name, failure)
    return Miss(
        name,
        "its object has no instructions: it holds no code bytes, or had no decoder",
        Reason.NO_INSTRUCTIONS,
    )


def _count_samples(profile: EventProfile, functions: list[_FunctionCounts]) -> None:
    site_indexes: dict[tuple[int | None, int | None], list[int]] = defaultdict(list)
    for site_index, site in enumerate(profile.sites):
        site_indexes[site.object_id, site.address].append(site_index)
    # A site's innermost counter differs by function, instruction and line, so each view takes a pass.
    views: list[list[list[SampleCounts]]] = [[[]] * len(profile.sites) for _ in range(3)]
    for counts in functions:
        for instruction, instruction_counts, lines in zip(
            counts.code, counts.by_instruction, counts.line_counts, strict=True
        ):
            for address in range(instruction.address, instruction.address + instruction.size):
                for site_index in site_indexes.get((instruction.object_id, address), ()):
                    views[0][site_index], views[1][site_index] = [counts.total], [instruction_counts]
                    views[2][site_index] = lines if instruction.line else [SampleCounts(), *lines]
    for view in views:
        add_stacks(profile.stacks, view)


def _annotate_sources(
    counts: _FunctionCounts, total_period: int, read_source: _SourceFunction
) -> Iterator[AnnotatedSource]:
    sources = []
    for file, by_line in counts.by_line.items():
        texts, warning = read_source(counts.function.object_id, file)
        lines = [
            (line, by_line.get(line) or SampleCounts()) for line in _select_lines(sorted(by_line), len(texts))
        ]
        sources.append((file, warning, texts, lines))
    is_cold = iter(find_cold_rows([row for *_, lines in sources for _, row in lines], counts.total))
    for file, warning, texts, lines in sources:
        annotated_lines = [
            AnnotatedLine(
                line,
                decode_source_line(texts[line - 1]) if line <= len(texts) else None,
                *row.get_metrics(total_period),
                next(is_cold),
            )
            for line, row in lines
        ]
        yield AnnotatedSource(file, warning, tuple(annotated_lines))


def _make_annotation(counts: _FunctionCounts, total_period: int, read_source: _SourceFunction) -> Annotation:
    function = counts.function
    instructions = [
        AnnotatedInstruction(
            instruction.object,
            function.name,
            instruction.address,
            instruction.text,
            instruction.target_address,
            instruction.target,
            *row.get_metrics(total_period),
            instruction.inlined_function,
            instruction.file,
            instruction.line,
            len(counts.loops[instruction.address]),
            counts.loops[instruction.address],
            counts.positions[instruction.address],
            is_cold,
        )
        for instruction, row, is_cold in zip(
            counts.code,
            counts.by_instruction,
            find_cold_rows(counts.by_instruction, counts.total),
            strict=True,
        )
    ]
    return Annotation(
        counts.code[0].object,
        function.object_id,
        function.name,
        to_unsigned(function.address),
        *counts.total.get_metrics(total_period),
        tuple(_annotate_sources(counts, total_period, read_source)),
        tuple(instructions),
    )


def _iter_hottest_functions(
    session: Session, ids: list[int], profile: EventProfile, with_callers: bool
) -> Iterator[Function]:
    """Yield the sampled functions by their own share; if `with_callers`, all but the first by inclusive share."""
    selected = set(ids)
    groups = [
        group
        for group in group_samples(session, profile, "function")
        if isinstance(group, FunctionSamples) and group.object_id in selected and group.address is not None
    ]
    if with_callers:
        groups[1:] = sorted(groups[1:], key=lambda group: -group.inclusive_share)
    for group in groups:
        if function := find_containing_function(session, group.object_id or 0, to_signed(group.address or 0)):
            yield function


def annotate(
    session: Session,
    selector: Selector,
    names: list[str],
    profile: EventProfile | None,
    hottest_count: int,
    source_reader: SourceReader,
    for_page: bool,
) -> list[Annotation | Miss]:
    """Annotate the functions `names`, and the `hottest_count` hottest ones. A name's matches are hottest first."""
    ids, selected_ids, notices = select_recorded_builds(session, selector, profile)
    seen: dict[Function, _FunctionCounts | Miss] = {}
    matches: list[list[_FunctionCounts | Miss]] = []
    for name in names:
        functions = find_functions(session, ids, name)
        # A later build may have added the function.
        if isinstance(functions, Failure) and ids != selected_ids:
            functions = find_functions(session, selected_ids, name)
        if isinstance(functions, Failure):
            matches.append([Miss.from_failure(name, functions)])
        else:
            unseen = {
                function: _read_function(session, function) for function in functions if function not in seen
            }
            matches.append(list(unseen.values()))
            seen |= unseen
    instruction_count = 0
    hottest = _iter_hottest_functions(session, ids, profile, for_page) if profile and hottest_count else ()
    for function in islice(hottest, hottest_count):
        if function not in seen:
            counts = seen[function] = _read_function(session, function)
            if isinstance(counts, _FunctionCounts):
                matches.append([counts])
                instruction_count += len(counts.code)
        if for_page and instruction_count > _MAX_PAGE_INSTRUCTIONS:
            break
    if profile:
        _count_samples(profile, [counts for counts in seen.values() if isinstance(counts, _FunctionCounts)])

    total_period = profile.period if profile else 0
    read_source = cache(partial(source_reader.read_source, session))
    answers: list[Annotation | Miss] = []
    for match in matches:
        answers += sorted(
            [
                item if isinstance(item, Miss) else _make_annotation(item, total_period, read_source)
                for item in match
            ],
            key=lambda answer: 0 if isinstance(answer, Miss) else -answer.inclusive_share,
        )
    for answer in answers:
        if isinstance(answer, Annotation) and answer.object_id in notices:
            session.notify_once(notices[answer.object_id])
    return answers
