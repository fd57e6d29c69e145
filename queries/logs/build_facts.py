"""Checking the function names and calls of a trace against one build."""

from functools import cache, cached_property

from cidx.core.addresses import NO_VALUE, to_signed
from cidx.queries.base.records import Location
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.logs.frame_resolver import Conflict, Severity
from cidx.queries.logs.frames import StackFrame
from cidx.queries.logs.function_names import get_identifier, is_same_function
from cidx.queries.runtime.instruction_cache import InstructionCache

_ALIASES = "SELECT name FROM symbols WHERE object_id = ? AND address = ?"
_SAME_IDENTIFIER = """
SELECT name, address, iif(size_inferred, 0, size), exported FROM symbols
WHERE base_name = ? AND +object_id = ? AND kind NOT IN ('plt', 'tls', 'absolute')
"""
_LAST_EXPORTED = """
SELECT address FROM symbols WHERE object_id = ? AND address <= ? AND exported ORDER BY address DESC LIMIT 1
"""
_FUNCTIONS_AT = """
SELECT j.value, (SELECT iif(j.value < end_address, function_id, NULL) FROM function_ranges
  WHERE object_id = ? AND start_address <= j.value ORDER BY start_address DESC LIMIT 1)
FROM json_each(?) j
"""
_JUMPS = """
SELECT i.target_address FROM function_ranges r CROSS JOIN instructions i
ON i.object_id = r.object_id AND i.address >= r.start_address AND i.address < r.end_address
WHERE r.function_id = ? AND i.flow IN ('branch', 'indirect')
  AND coalesce(i.target_address NOT BETWEEN r.start_address AND r.end_address - 1, TRUE)
"""
# A WebAssembly module numbers its imported functions, then its bodies. Function ids are in address order.
_WASM_FIRST_FUNCTION_ID = """
SELECT (SELECT id FROM functions WHERE object_id = ?1 ORDER BY address LIMIT 1)
  - (SELECT count(*) FROM imports WHERE object_id = ?1)
"""


class BuildFacts:
    """Cached queries about the object `object_id`."""

    def __init__(self, session: Session, object_id: int) -> None:
        self._session, self._object_id = session, object_id
        self._code = InstructionCache(session, object_id)
        self._function_ids: dict[int, int | None] = {}  # by address
        self._has_tail_calls = cache(self._query_tail_calls)
        [self.arch] = session.fetch_column("SELECT arch FROM objects WHERE id = ?", [object_id])
        self.is_arm32: bool = self.arch == "arm"

    @cached_property
    def _wasm_first_function_id(self) -> int:
        """The id that function 0 would have."""
        return int(self._session.fetch_column(_WASM_FIRST_FUNCTION_ID, [self._object_id])[0])

    def _check_function_index(self, function_index: int, hit: Location) -> Conflict | None:
        function_id = self._find_function(hit.address)
        if function_id is not None and function_id - self._wasm_first_function_id == function_index:
            return None
        message = f"{hit.address:#x} is not in wasm-function[{function_index}] of {hit.object}"
        return Conflict(message, Severity.CONTRADICTION)

    def check_name(self, frame: StackFrame, hit: Location) -> Conflict | None:
        """Return the conflict, if the function that `frame` names is not at `hit`."""
        if frame.function_index is not None:
            return self._check_function_index(frame.function_index, hit)
        chains = [hit.frames, *(alternative.frames for alternative in hit.alternatives)]
        names = [hit.symbol, *(source.function for chain in chains for source in chain)]
        if not frame.function or any(name and is_same_function(frame.function, name) for name in names):
            return None
        address = to_signed(hit.address)
        if hit.symbol_offset is not None:
            aliases = self._session.fetch_column(_ALIASES, [self._object_id, address - hit.symbol_offset])
            if any(is_same_function(frame.function, alias) for alias in aliases):
                return None
        rows = self._session.fetch_rows(_SAME_IDENTIFIER, [get_identifier(frame.function), self._object_id])
        symbols = [row[1:] for row in rows if is_same_function(frame.function, row[0])]
        if any(start <= address < start + size for start, size, _ in symbols):
            return None  # the logged function contains the symbol at the address
        actual = hit.demangled or next(filter(None, reversed(names)), None)
        if not (actual or symbols) or (frame.may_be_inlined and not (hit.frames and hit.frames[0].line)):
            return None  # the index lacks the symbols or the inlined functions that would decide
        # In a stripped file, some tools name the last exported symbol before the address, whatever its size.
        nearest = self._session.fetch_column(_LAST_EXPORTED, [self._object_id, address])
        is_explicable = frame.may_be_inlined or (
            frame.base != "symbol"
            and any(is_exported and [start] == nearest for start, _, is_exported in symbols)
        )
        return Conflict(
            f"the log has {frame.function} where {hit.object} has {actual or 'another function'}",
            Severity.TRACE if is_explicable else Severity.CONTRADICTION,
        )

    def _fetch_functions(self, addresses: list[int]) -> None:
        if missing := sorted({address for address in addresses if address not in self._function_ids}):
            parameters = [self._object_id, format_json_array(missing)]
            self._function_ids.update(self._session.fetch_rows(_FUNCTIONS_AT, parameters))

    def _find_function(self, address: int) -> int | None:
        if address not in self._function_ids:
            self._fetch_functions([address])
        return self._function_ids[address]

    def prefetch_calls(self, calls: list[Location]) -> None:
        """Read in batches what `can_call` needs for each of `calls`."""
        addresses = [to_signed(call.address) for call in calls]
        self._code.fetch_instructions(addresses)
        instructions = filter(None, (self._code.instructions[address] for address in addresses))
        self._fetch_functions(addresses + [instruction.target for instruction in instructions])

    def _query_tail_calls(self, function_id: int) -> bool:
        [name] = self._session.fetch_column("SELECT name FROM functions WHERE id = ?", [function_id])
        # A retpoline jumps by returning, and a function without a name may be one.
        if name is None or any(word in name for word in ("thunk", "retpoline", "morestack", "context")):
            return True
        targets = self._session.fetch_column(_JUMPS, [function_id])
        return any(target is None or self._find_function(target) != function_id for target in targets)

    def _find_only_callee(self, call: Location) -> int | None:
        """Return the function whose frame must be directly above that of `call`, if that is known."""
        address = to_signed(call.address)
        if address not in self._code.instructions:
            self._code.fetch_instructions([address])
        instruction = self._code.instructions[address]
        if instruction is None or instruction.form.flow != "call" or instruction.target == NO_VALUE:
            return None
        function_id = self._find_function(instruction.target)
        return None if function_id is None or self._has_tail_calls(function_id) else function_id

    def can_call(self, call: Location, callee: Location | None) -> bool:
        """Return whether `call` may lead to the function at `callee`, or if that is None to another module."""
        expected = self._find_only_callee(call)
        if expected is None or callee is None:
            return expected is None
        # A log may list one physical frame several times, as for each function inlined there.
        caller = self._find_function(to_signed(call.address))
        return self._find_function(to_signed(callee.address)) in (expected, caller, None)
