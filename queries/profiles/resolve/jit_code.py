"""Finding the load of JIT code that contained a process's address at a given time."""

import os
from bisect import bisect_right
from collections.abc import Collection
from operator import attrgetter
from typing import NamedTuple

from cidx.core.addresses import to_signed
from cidx.core.failures import Failure, Reason
from cidx.queries.base.session import Session
from cidx.queries.lookup.operands import ObjectAddress
from cidx.queries.runtime.object_matching import match_object

_MAP_NAMES = ("hs_err_pid{}.log", "hotspot_pid{}.log", "perf-{}.map")  # most detailed first
_LOADS = """
SELECT r.address, r.address + r.size, o.id, o.live_from, o.live_until
FROM objects o CROSS JOIN _regions r ON r.object_id = o.id WHERE o.parent_id = ? ORDER BY r.address
"""
_LOAD_TIMESTAMPS = """
SELECT live_from FROM objects WHERE live_from > 0 UNION SELECT live_until FROM objects WHERE live_until > 0
"""
_START = attrgetter("start")


class _Load(NamedTuple):
    start: int
    end: int
    object_id: int
    live_from: int | None
    live_until: int | None


def list_load_timestamps(session: Session) -> list[int]:
    """Return the times at which any JIT code was loaded or unloaded, in ascending order."""
    return sorted(session.fetch_column(_LOAD_TIMESTAMPS))


class _Dump:
    def __init__(self, session: Session, object_id: int) -> None:
        self.path = session.get_object_path(object_id)
        # Loads overlap. Within a size class, only loads that start near an address can contain it.
        self._by_size: dict[int, list[_Load]] = {}
        for load in map(_Load._make, session.fetch_rows(_LOADS, [object_id])):
            self._by_size.setdefault(1 << (load.end - load.start).bit_length(), []).append(load)

    def _find_loads(self, address: int) -> list[_Load]:
        return [
            load
            for size, loads in self._by_size.items()
            for load in loads[
                bisect_right(loads, address - size, key=_START) : bisect_right(loads, address, key=_START)
            ]
            if address < load.end
        ]

    def resolve_address(self, address: int, time: int | None) -> ObjectAddress | Failure | None:
        loads = self._find_loads(address)
        if not loads:
            return None
        has_clock = all(load.live_from is not None for load in loads)
        if has_clock and time is not None:
            loads = [load for load in loads if (load.live_from or 0) <= time < (load.live_until or time + 1)]
            if not loads:
                return Failure(Reason.NO_CODE, f"no code of {self.path} was live there at the sample's time")
        if len(loads) == 1:
            return ObjectAddress(loads[0].object_id, address)
        if has_clock:
            advice = 'record with "perf record -k mono", and save text with "perf script --header --ns"'
            return Failure(
                Reason.AMBIGUOUS,
                f"{self.path} has several versions of the code there; to distinguish them by time, {advice}",
            )
        return Failure(
            Reason.AMBIGUOUS,
            f"{self.path} has several versions of the code there, and no timestamps to distinguish them",
        )


class JitCode:
    def __init__(self, session: Session, ids: Collection[int]) -> None:
        self._session, self._ids = session, ids
        self._dumps: dict[tuple[int, str], list[_Dump | Failure]] = {}

    def _get_dumps(self, pid: int, jitdump_path: str) -> list[_Dump | Failure]:
        if (pid, jitdump_path) not in self._dumps:
            indexed_paths = [
                path
                for path in (jitdump_path, *(name.format(pid) for name in _MAP_NAMES))
                if self._session.fetch_rows("SELECT 1 FROM objects WHERE name = ?", [os.path.basename(path)])
            ]
            matches = [match_object(self._session, self._ids, path) for path in indexed_paths]
            self._dumps[pid, jitdump_path] = [
                match if isinstance(match, Failure) else _Dump(self._session, match) for match in matches
            ]
        return self._dumps[pid, jitdump_path]

    def resolve_address(
        self, pid: int, mapped_jitdump: str | None, address: int, time: int | None
    ) -> ObjectAddress | Failure:
        """Resolve `address` in the JIT code of process `pid`. `time` is None unless it is on the monotonic clock."""
        jitdump_path = mapped_jitdump.removesuffix(" (deleted)") if mapped_jitdump else f"jit-{pid}.dump"
        dumps = self._get_dumps(pid, jitdump_path)
        for dump in dumps:
            if (
                location := dump
                if isinstance(dump, Failure)
                else dump.resolve_address(to_signed(address), time)
            ):
                return location
        if dumps:
            return Failure(
                Reason.ANONYMOUS_MEMORY,
                f"in anonymous memory that no indexed JIT code of process {pid} covers",
            )
        return Failure(
            Reason.ANONYMOUS_MEMORY,
            f"in anonymous memory; for JIT code, index {jitdump_path}"
            + ("" if mapped_jitdump else f" or perf-{pid}.map"),
        )
