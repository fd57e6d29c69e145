"""Finding the memory operations that an AMD wait instruction waits for.

Each memory operation increments a counter, and decrements it on completion. A wait for the value N ends when at
most N are outstanding, so it waits for all but the last N (AMD's ISA guides, "Data Dependency Resolution").
"""

import re
from functools import cache

from cidx.queries.profiles.readers.gpu.recording import STALLED
from cidx.queries.profiles.resolve.gpu.flow import FunctionFlow

WAIT_COUNTER = "wait_counter"

_MAX_OUTSTANDING = 64
# The slowest first. gfx10 moved stores out of vmcnt, and gfx12 split and renamed the counters.
_COUNTERS = ("vm", "load", "sample", "bvh", "vs", "store", "lgkm", "km", "ds")
_NAMED_LIMIT = re.compile(r"\b(vm|lgkm)cnt\((\d+)\)")
_SINGLE_WAIT = re.compile(r"s_wait(?:cnt)?_([a-z]+)cnt(_dscnt)? (?:null, )?(0x[0-9a-f]+|0|[1-9]\d*)\b")
_VECTOR_MEMORY = re.compile(r"(?:global|flat|scratch|t?buffer|image)_(?!inv|wb|gl\d|prefetch|nop)")
_SCALAR_MEMORY = re.compile(r"s_(?:(?:buffer_|scratch_)?(?:load|store|atomic)|mem(?:real)?time|sendmsg_rtn)")
_RETURNS_VALUE = re.compile(r"\b(?:glc|sc0)\b|TH_ATOMIC_\w*RETURN")
_EMPTY_LIMITS = dict.fromkeys(_COUNTERS, 0)


def _parse_limits(text: str) -> dict[str, int]:
    """Return the value that the instruction `text` waits for, by counter."""
    if text.startswith("s_wait_idle"):
        return _EMPTY_LIMITS
    if text.startswith("s_waitcnt "):
        return {counter: int(limit) for counter, limit in _NAMED_LIMIT.findall(text)}
    if match := _SINGLE_WAIT.match(text):
        value = int(match[3], 0)
        return {match[1]: value >> 8 & 0x3F, "ds": value & 0x3F} if match[2] else {match[1]: value}
    return {}


def _is_store(text: str) -> bool:
    opcode = text.partition(" ")[0]
    return (
        "_store" in opcode or "_write" in opcode or ("_atomic" in opcode and not _RETURNS_VALUE.search(text))
    )


def _list_counters(text: str, has_store_counter: bool) -> tuple[str, ...]:
    """Return the counters that the instruction `text` increments, under the names of every generation."""
    if text.startswith("ds_"):
        return "lgkm", "ds"
    if _SCALAR_MEMORY.match(text):
        return "lgkm", "km"
    if not _VECTOR_MEMORY.match(text):
        return ()
    shared = ("lgkm", "ds") if text.startswith("flat_") else ()  # a flat address may be in the LDS
    if has_store_counter and _is_store(text):
        return "vs", "store", *shared
    if text.startswith(("image_sample", "image_gather", "image_msaa", "image_get_lod")):
        return "vm", "sample"
    return "vm", "bvh" if text.startswith("image_bvh") else "load", *shared


class AmdStallAnalyzer:
    def __init__(self, flow: FunctionFlow, target: str) -> None:
        self._flow = flow
        has_store_counter = re.match(r"gfx[6-9]", target) is None
        self._get_limits = cache(lambda index: _parse_limits(flow.instructions[index].text))
        self._get_counters = cache(
            lambda index: _list_counters(flow.instructions[index].text, has_store_counter)
        )

    @staticmethod
    def is_memory_stall(stall_reason: str | None, text: str) -> bool:
        """Host-trap samples and thread traces have no reasons, but a wait instruction can stall for only one."""
        return stall_reason in (None, STALLED, "waitcnt") and not _EMPTY_LIMITS.keys().isdisjoint(
            _parse_limits(" ".join(text.lower().split()))
        )

    def _find_required(self, start: int, counter: str, limit: int) -> list[int]:
        def step(index: int, state: tuple[int, int]) -> tuple[bool, tuple[int, int] | None]:
            # Of the operations before this point, the last `outstanding` may be incomplete, and the last
            # `allowed` need not complete.
            allowed, outstanding = state
            if self._flow.instructions[index].flow == "call":  # a function waits for everything on entry
                return False, None
            is_required = False
            if counter in self._get_counters(index):
                is_required, allowed, outstanding = allowed == 0, max(allowed - 1, 0), outstanding - 1
            outstanding = min(outstanding, self._get_limits(index).get(counter, outstanding))
            return is_required, (allowed, outstanding) if outstanding > allowed else None

        return list(self._flow.search_backward(start, (limit, _MAX_OUTSTANDING), step))

    def find_causes(self, index: int, stall_reason: str | None) -> tuple[str, list[int]]:
        """Return the rule, and the operations that instruction `index` waits for: loads first, the latest first."""
        limits = self._get_limits(index)
        causes = dict.fromkeys(
            cause
            for counter in _COUNTERS
            if counter in limits
            for cause in self._find_required(index, counter, limits[counter])
        )
        return WAIT_COUNTER, sorted(causes, key=lambda cause: _is_store(self._flow.instructions[cause].text))
