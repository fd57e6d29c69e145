"""Searching backward from an instruction, along every path of its function's control-flow graph."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from cidx.core.addresses import to_signed
from cidx.queries.base.records import Disassembly
from cidx.queries.base.session import Session
from cidx.queries.graphs.cfg import load_graph
from cidx.queries.lookup.disassembly import iter_instructions
from cidx.queries.lookup.functions import Function, get_function_ranges

State = TypeVar("State", bound=Hashable)

MAX_SEARCH_STEPS = 4096  # keeps the time for a function linear in its size


class FunctionFlow:
    """A function's `instructions`, and the predecessors of each. Instructions are identified by index."""

    def __init__(self, instructions: Sequence[Disassembly], predecessors: Sequence[Sequence[int]]) -> None:
        self.instructions, self._predecessors = instructions, predecessors

    def search_backward(
        self, start: int, state: State, step: Callable[[int, State], tuple[bool, State | None]]
    ) -> dict[int, int]:
        """Return the distance from `start` of each instruction that `step` selects, nearest first.

        `step` takes an index and the state of a path. It returns whether to select that instruction, and the
        path's next state, or None to end the path.
        """
        selected: dict[int, int] = {}
        visited: set[tuple[int, State]] = set()
        queue = deque((index, state, 1) for index in self._predecessors[start])
        while queue and len(visited) < MAX_SEARCH_STEPS:
            index, state, distance = queue.popleft()
            if (index, state) in visited:
                continue
            visited.add((index, state))
            is_selected, next_state = step(index, state)
            if is_selected:
                selected.setdefault(index, distance)
            if next_state is not None:
                queue.extend((other, next_state, distance + 1) for other in self._predecessors[index])
        return selected


def load_flow(session: Session, function: Function) -> FunctionFlow:
    instructions = [
        instruction
        for start, end in sorted(get_function_ranges(session, function))
        for instruction in iter_instructions(session, function.object_id, start, end)
    ]
    graph = load_graph(session, function, with_instructions=False)
    indexes_by_end = {
        to_signed(instruction.address + instruction.size): index
        for index, instruction in enumerate(instructions)
    }
    last_indexes = {block.start: indexes_by_end.get(to_signed(block.end)) for block in graph.blocks}
    sources: dict[int, list[int]] = defaultdict(list)
    for edge in sorted(graph.edges, key=lambda edge: not edge.back):  # a loop runs more often than its entry
        if (source := last_indexes.get(edge.source)) is not None:
            sources[edge.target].append(source)
    predecessors = [
        sources[instruction.address] if instruction.address in last_indexes or not index else [index - 1]
        for index, instruction in enumerate(instructions)
    ]
    return FunctionFlow(instructions, predecessors)
