"""An address space that a memory map describes, whose files may have had several builds."""

from collections.abc import Iterable

from cidx.core.failures import Failure
from cidx.queries.base.records import Location, Miss, PcRule
from cidx.queries.base.selection import Selector, select_objects
from cidx.queries.base.session import SessionPool
from cidx.queries.runtime.address_space import AddressSpace, Mapping
from cidx.queries.runtime.object_matching import Selection, find_candidates


class ProcessMap(AddressSpace):
    """A memory map has no build ids, so an answer in a file that has had other builds is doubtful."""

    def __init__(self, index: SessionPool, selector: Selector) -> None:
        super().__init__(index, selector)
        self._doubts: dict[str, str | None] = {}  # by path

    def get_unmatched_mapping(self, address: int) -> Mapping | None:
        """Return the mapping that contains `address`, without matching its file to an object."""
        return self._find_mapping(address)

    def _find_doubt(self, path: str) -> str | None:
        """Return the reason for doubt, if `path` has had several builds that the selector allows."""
        with self._index.acquire_session() as session:
            selection = Selection(set(select_objects(session, self._selector)), any(self._selector))
            candidates = find_candidates(session, selection, path)
        if isinstance(candidates, Failure) or not (others := (candidates.current + candidates.earlier)[1:]):
            return None
        return (
            f"the map may be of an earlier build of {candidates.name}, such as id:{others[0]}; choose with -o"
        )

    def _mark_doubtful(self, hit: Location | Miss) -> Location | Miss:
        if isinstance(hit, Miss) or hit.doubtful or hit.runtime_address is None:
            return hit
        mapping = self._find_mapping(hit.runtime_address)
        if mapping is None or mapping.file is None:
            return hit
        path = mapping.file.path
        if path not in self._doubts:
            self._doubts[path] = self._find_doubt(path)
        return hit._replace(doubtful=self._doubts[path]) if self._doubts[path] else hit

    def where_many(
        self, addresses: Iterable[int | str], *, pc: PcRule = "exact"
    ) -> list[list[Location | Miss]]:
        """Look up the run-time `addresses`, and set `doubtful` on each hit whose file's build is a guess."""
        return [list(map(self._mark_doubtful, answer)) for answer in super().where_many(addresses, pc=pc)]
