"""Finding the file that contains a frame, and that file's builds."""

import re
from typing import Literal, NamedTuple

from cidx.core.failures import Failure, Reason
from cidx.queries.base.history import find_former_builds
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.logs.frame_resolver import NO_MAP, find_fixed_programs, find_page_matches
from cidx.queries.logs.frames import StackFrame, TraceFrame
from cidx.queries.logs.kernel_addresses import find_table_ids
from cidx.queries.logs.logged_symbols import find_logged_symbols
from cidx.queries.lookup.symbol_search import find_addressable
from cidx.queries.runtime.object_matching import Candidates, Selection, filter_candidates, find_candidates
from cidx.queries.runtime.process_map import ProcessMap

_MAX_NAME_WORDS = 6
_NAMED_LIKE = """
SELECT object_id FROM object_paths WHERE name GLOB ?1 AND (is_current OR label IS NOT NULL)
UNION SELECT id FROM objects WHERE name GLOB ?1
"""
_TARGETS = "SELECT o.id, o.target FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value"
_WASM_MODULES = "SELECT id FROM objects WHERE format = 'wasm' AND kind != 'relocatable' ORDER BY id"
_FORMER_NAMES = "SELECT DISTINCT name FROM _former_paths WHERE name GLOB ?"


class Module(NamedTuple):
    """A file of the logged process. The name of a kernel module is as the kernel prints it; empty for vmlinux.

    A module of kind `symbol` or `gpu_symbol` is whichever object for that processor defines the symbol `name`.
    One of kind `wasm` may have no name.
    """

    kind: Literal["file", "kernel", "symbol", "gpu_symbol", "wasm"]
    name: str
    build_id: str | None = None


class ModuleFinder:
    """Finds the module of each frame. `paths` maps file names to the full paths found in a memory map."""

    def __init__(
        self, session: Session, selection: Selection, space: ProcessMap, paths: dict[str, str]
    ) -> None:
        self._session, self._selection, self._space, self._paths = session, selection, space, paths
        self._modules: dict[StackFrame, Module | Failure] = {}

    def find_modules(self, frames: list[TraceFrame]) -> list[Module | Failure]:
        """Return the module of each frame, or why it has none."""
        for frame in {entry.frame for entry in frames} - self._modules.keys():
            self._modules[frame] = self._find_module(frame)
        modules = [self._modules[entry.frame] for entry in frames]
        # gdb names no file for the program. A function that the current build lacks may be in an earlier one.
        rows = [
            row
            for row, frame in enumerate(entry.frame for entry in frames)
            if frame.base == "process" and frame.symbol and not frame.module
        ]
        programs = {frames[row].trace_id: modules[row] for row in rows if isinstance(modules[row], Module)}
        for row in rows:
            if isinstance(module := modules[row], Failure) and module.reason is Reason.NO_MEMORY_MAP:
                modules[row] = programs.get(frames[row].trace_id, module)
        return modules

    def _find_module(self, frame: StackFrame) -> Module | Failure:
        if frame.base == "kernel":
            return Module("kernel", frame.module, frame.build_id)
        if frame.function_index is not None:
            return Module("wasm", frame.module)
        if frame.module_symbol:
            return Module("gpu_symbol" if frame.is_on_gpu else "symbol", frame.module_symbol)
        if frame.base == "process":
            if mapping := self._space.get_unmatched_mapping(frame.runtime_address or 0):
                if mapping.file:
                    return Module("file", mapping.file.path, mapping.file.build_id)
                assert isinstance(mapping.source, Failure)  # a memory map's entry is a file or anonymous
                return mapping.source
            if not frame.module:
                return self._find_program(frame)
        name = self._complete_name(frame)
        return Module("file", self._paths.get(name, name), frame.build_id)

    def _complete_name(self, frame: StackFrame) -> str:
        """Return the module's name with as many of the preceding words as give an indexed file."""
        words = frame.preceding_words
        for word in list(re.finditer(r"\S+", words))[-_MAX_NAME_WORDS:]:
            name = words[word.start() :] + frame.module
            if isinstance(find_candidates(self._session, self._selection, name), Candidates):
                return name
        return frame.module

    def _find_program(self, frame: StackFrame) -> Module | Failure:
        """Identify the object of an absolute address that no mapping contains."""
        ids = list(self._selection.ids)
        symbols = find_addressable(self._session, ids, frame.symbol) if frame.symbol else []
        for object_ids in (
            {match.object_id for match in find_page_matches(symbols, frame)},
            set(find_fixed_programs(self._session, ids, frame.runtime_address or 0)),
            {symbol.object_id for symbol in symbols},
        ):
            paths = {self._session.get_object_path(object_id) for object_id in object_ids}
            if len(paths) == 1:
                return Module("file", paths.pop())
        return NO_MAP


def _find_defining_builds(
    session: Session, selection: Selection, symbol: str, is_on_gpu: bool
) -> Candidates | Failure:
    """Return the objects that define `symbol` as builds of one file, so that a difference among them is a doubt."""
    targets = dict(session.fetch_rows(_TARGETS, [format_json_array(selection.ids)]))
    # A kernel's launch stub in the host's code has the same name.
    ids = [object_id for object_id, target in targets.items() if (target is not None) == is_on_gpu]
    owner_ids = sorted({row.object_id for row in find_logged_symbols(session, ids, symbol)}, reverse=True)
    if not owner_ids:
        return Failure(Reason.NOT_INDEXED, f"no indexed {'GPU ' * is_on_gpu}object defines {symbol}")
    if len(owner_targets := sorted({targets[object_id] or "" for object_id in owner_ids})) > 1:
        session.notify_once(
            f"the log may be of any of the targets {', '.join(owner_targets)}; choose with --target"
        )
    paths = [session.get_object_path(object_id) for object_id in owner_ids]
    earlier = [object_id for path in paths for object_id in find_former_builds(session, path)]
    name = "the GPU's code" if is_on_gpu else "the program"
    return filter_candidates(
        session, selection, Candidates(name, owner_ids[:1], owner_ids[1:] + earlier), None
    )


def _find_wasm_builds(session: Session, selection: Selection, name: str) -> Candidates | Failure:
    """Return the modules called `name`, or else all: bundlers rename modules, and engines need not know a name."""
    module_ids = [
        object_id for object_id in session.fetch_column(_WASM_MODULES) if object_id in selection.ids
    ]
    named = find_candidates(session, selection._replace(ids=module_ids), name) if name else None
    if isinstance(named, Candidates) and named.current:
        return named
    paths = dict.fromkeys(session.get_object_path(object_id) for object_id in module_ids)
    earlier = [object_id for path in paths for object_id in find_former_builds(session, path)]
    return filter_candidates(
        session, selection, Candidates(name or "the WebAssembly module", module_ids, earlier), None
    )


def find_module_builds(session: Session, selection: Selection, module: Module) -> Candidates | Failure:
    """Return the builds that `module` may have been, or why there is none."""
    if module.kind == "file":
        return find_candidates(session, selection, module.name, module.build_id)
    if module.kind == "wasm":
        return _find_wasm_builds(session, selection, module.name)
    if module.kind != "kernel":
        return _find_defining_builds(session, selection, module.name, module.kind == "gpu_symbol")
    # The kernel shows a module's hyphens as underscores.
    pattern = f"{re.sub('[-_]', '[-_]', module.name)}.ko*" if module.name else "vmlinux*"
    current = [
        object_id for object_id in session.fetch_column(_NAMED_LIKE, [pattern]) if object_id in selection.ids
    ]
    names = session.fetch_column(_FORMER_NAMES, [pattern])
    earlier = [object_id for name in names for object_id in find_former_builds(session, name)]
    name_candidates = Candidates(f"{module.name}.ko" if module.name else "vmlinux", current, earlier)
    candidates = filter_candidates(session, selection, name_candidates, module.build_id)
    if isinstance(candidates, Failure) and (table_ids := find_table_ids(session, selection.ids, module.name)):
        return Candidates(name_candidates.name, table_ids, [])
    return candidates
