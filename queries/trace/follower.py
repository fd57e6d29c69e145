"""The follower, which converts a start address and atoms into ranges of executed instructions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from cidx.core.addresses import parse_hex, to_unsigned
from cidx.core.errors import BadRequest
from cidx.core.failures import Failure
from cidx.core.memory_spaces import MemorySpace, parse_memory_space, validate_trace_id
from cidx.queries.base.records import Miss
from cidx.queries.base.selection import require_single_object
from cidx.queries.lookup.operands import (
    find_ambiguous_words,
    make_ambiguity_failure,
    resolve_name,
    strip_punctuation,
)
from cidx.queries.trace.images import Images, View
from cidx.queries.trace.paths import PathCache
from cidx.queries.trace.records import Atoms, TraceRange, Waypoints
from cidx.queries.trace.walker import Walker, format_contradiction
from cidx.store.connection import escape_non_utf8

_IS_EXECUTED = {"E": True, "e": True, "N": False, "n": False}
_IS_CORTEX_M = {None: None, "a": False, "r": False, "m": True}
_VIEW_CACHE_SIZE = 256


class Follower:
    """Follows trace through the objects that were indexed when `Index.follower` created it.

    Walked ranges are cached. If `isa` is None, the instruction set recorded in the index is used. A T32
    address may have its low bit set. A call's `memory_space` and `trace_id` override the follower's.
    """

    def __init__(
        self,
        images: Images,
        waypoints: Waypoints,
        core_profile: str | None,
        memory_space: MemorySpace,
        trace_id: int | None,
    ) -> None:
        profile = None if core_profile is None else core_profile.lower()
        if profile not in _IS_CORTEX_M:
            raise BadRequest(f"{core_profile}: a core profile is a, r or m")
        self._images, self._waypoints, self._is_cortex_m = images, waypoints, _IS_CORTEX_M[profile]
        self._memory_space, self._trace_id = parse_memory_space(memory_space), validate_trace_id(trace_id)
        self._get_paths = lru_cache(_VIEW_CACHE_SIZE)(self._create_paths)

    def _create_paths(self, memory_space: MemorySpace, trace_id: int | None, single: bool) -> PathCache:
        view = View(
            self._images,
            parse_memory_space(memory_space) or self._memory_space,
            self._trace_id if trace_id is None else validate_trace_id(trace_id),
        )
        return PathCache(Walker(view, self._waypoints, self._is_cortex_m), "single" if single else "waypoint")

    def follow(
        self,
        start: int | str,
        isa: str | None = None,
        atom: str = "E",
        *,
        single: bool = False,
        end: int | str | None = None,
        count: int | None = None,
        memory_space: MemorySpace = None,
        trace_id: int | None = None,
    ) -> TraceRange:
        """Return the range that one `atom` executes from `start`.

        The range ends at the next waypoint by default, after one instruction if `single`, at the exclusive
        address `end`, or after `count` instructions.
        """
        is_executed = _IS_EXECUTED.get(atom)
        if is_executed is None:
            raise BadRequest(f"{atom}: an atom is E or N")
        paths = self._get_paths(memory_space, trace_id, single)
        address = start if type(start) is int else self.address_of(start)
        if end is None and count is None:
            return paths.get_range(address, isa, is_executed)  # type: ignore[return-value]
        start_node = paths.get_start(address, isa)
        if single:
            if count not in (None, 1):
                raise BadRequest(f"a single instruction cannot have a count of {count}")
            count = 1
        if count is not None and count < 1:
            raise BadRequest(f"{count}: a count is 1 or more")
        if end is None:
            return paths.walker.walk(start_node.address, start_node.isa, atom.upper(), "count", count or 1)
        end = self.address_of(end) & (~1 if start_node.isa == "t32" else -1)
        if end <= start_node.address:
            raise BadRequest(f"the end, {end:#x}, must come after the start, {start_node.address:#x}")
        trace_range = paths.walker.walk(
            start_node.address, start_node.isa, atom.upper(), "end", end - start_node.address
        )
        return _check_range(trace_range, end, count)

    def path(
        self,
        start: int | str,
        atoms: Atoms,
        isa: str | None = None,
        *,
        single: bool = False,
        return_stack: bool = False,
        memory_space: MemorySpace = None,
        trace_id: int | None = None,
    ) -> list[TraceRange | Miss]:
        """Return a range for each of `atoms`, beginning at `start`.

        Where the next address is unknown, one Miss replaces the atoms up to the next address in `atoms`.
        """
        paths = self._get_paths(memory_space, trace_id, single)
        words = atoms.replace(",", " ").split() if isinstance(atoms, str) else atoms
        records = paths.follow(paths.get_start(self.address_of(start), isa), words, return_stack)
        return cast("list[TraceRange | Miss]", records)

    def locate(
        self, records: Sequence[TraceRange | Miss], *, memory_space: MemorySpace = None
    ) -> list[TraceRange | Miss]:
        """Return `records` with the object, function and source line fields of each range filled."""
        from cidx.queries.trace.sources import add_source_locations

        return add_source_locations(
            records,
            self._images.pool,
            lambda trace_id: self._get_paths(memory_space, trace_id, False).walker.view,
        )

    def address_of(self, operand: int | str) -> int:
        """Return the address of `operand`: an integer, hexadecimal text, or a name such as `main+0x10`."""
        if not isinstance(operand, str):
            return operand.__index__()
        text = strip_punctuation(operand)
        number = parse_hex(text)
        if number is not None and text[0].isdigit():
            return number
        return self._resolve_address(text, number)

    def _resolve_address(self, text: str, number: int | None) -> int:
        with self._images.pool.acquire_session() as session:
            if number is not None:
                if find_ambiguous_words(session, self._images.object_ids, [text]):
                    raise BadRequest(f"{text}: {make_ambiguity_failure(text).message}")
                return number
            locations = resolve_name(session, self._images.object_ids, escape_non_utf8(text))
            if isinstance(locations, Failure):
                raise BadRequest(f"{text}: {locations.message}")
            require_single_object(session, sorted({location.object_id for location in locations}), text)
        addresses = sorted({to_unsigned(location.address + self._images.bias) for location in locations})
        if len(addresses) > 1:
            raise BadRequest(f"{text}: it names {len(addresses)} addresses; give one, as {addresses[0]:#x}")
        return addresses[0]


def _check_range(trace_range: TraceRange, end: int, count: int | None) -> TraceRange:
    """Return `trace_range`, with a contradiction if it disagrees with the traced `end` or `count`."""
    if trace_range.address is None and trace_range.end != end:
        return trace_range._replace(
            contradiction=format_contradiction(f"the end, {end:#x}, is inside an instruction")
        )
    if trace_range.address is None and count not in (None, trace_range.count):
        return trace_range._replace(
            contradiction=format_contradiction(f"the count is {trace_range.count}, not {count}")
        )
    return trace_range
