"""The modules that a log lists for its process, before or after the frames."""

import os
from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import NamedTuple

from cidx.queries.logs.frames import Base, Extent, StackFrame

_START = attrgetter("start")


class ListedModule(NamedTuple):
    """The file `path` at the run-time addresses from `start` to `end`. `start` is `offset` bytes from `base`."""

    path: str
    start: int
    end: int
    base: Base = "mapping"
    offset: int = 0
    build_id: str | None = None


class ModuleList:
    def __init__(self) -> None:
        self._modules: list[ListedModule] = []  # ascending and disjoint
        self._build_ids: dict[str, str] = {}  # by file name
        self.change_count = 0

    def add_module(self, module: ListedModule) -> None:
        """Add `module`, in place of those that it overlaps."""
        if module.start >= module.end:
            return
        first = bisect_right(self._modules, module.start, key=attrgetter("end"))
        self._modules[first : bisect_left(self._modules, module.end, key=_START)] = [module]
        self.change_count += 1
        if module.build_id:
            self.add_build_id(module.path, module.build_id)

    def add_build_id(self, path: str, build_id: str) -> None:
        self._build_ids[os.path.basename(path)] = build_id

    def find_module(self, address: int) -> ListedModule | None:
        index = bisect_right(self._modules, address, key=_START)
        return self._modules[index - 1] if index and address < self._modules[index - 1].end else None

    def complete_frame(self, frame: StackFrame) -> StackFrame:
        """Return `frame` with the module, offset and build id that this list gives it."""
        address = frame.runtime_address or 0
        if frame.base == "process" and (module := self.find_module(address)):
            return frame._replace(
                base=module.base,
                module=module.path,
                build_id=module.build_id,
                offset=address - module.start + module.offset,
                extent=Extent(module.start, module.end),
            )
        if self._build_ids and not frame.build_id:
            return frame._replace(build_id=self._build_ids.get(os.path.basename(frame.module)))
        return frame
