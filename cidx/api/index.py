"""An open index. Each method imports its module when it is called, so that a lookup starts quickly."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from cidx.api.imports import import_cfg, import_graph, select_import_target
from cidx.core.errors import BadRequest
from cidx.core.gc_control import pause_gc
from cidx.queries.base.records import (
    Disassembly,
    IndexedObject,
    LineRange,
    Location,
    Miss,
    PcRule,
    Reference,
    SymbolMatch,
)
from cidx.queries.base.selection import (
    ObjectSpec,
    Selector,
    find_named_objects,
    find_named_paths,
    is_glob,
    list_specs,
    require_single_object,
    select_objects,
)
from cidx.queries.base.session import Session, SessionPool
from cidx.store.connection import StrPath, escape_non_utf8, resolve_database_path

if TYPE_CHECKING:
    from cidx.core.memory_spaces import MemorySpace
    from cidx.indexer.imports.model import (
        GraphBlock,
        GraphEdge,
        GraphFunction,
        ImportedGraph,
        ImportedLines,
        ImportedTable,
    )
    from cidx.indexer.imports.tables.type_inference import ColumnType
    from cidx.indexer.report import Finding
    from cidx.queries.base.user_sql import Parameters, Rows
    from cidx.queries.cores.records import Backtrace
    from cidx.queries.diff.records import BuildDiff
    from cidx.queries.export.records import ExportedRelation
    from cidx.queries.graphs.records import Call, ControlFlowGraph, Loop
    from cidx.queries.logs.symbolizer import Symbolizer
    from cidx.queries.lookup.gpu import CodeSymbol, Kernel, SourcedInstruction, SourceSpan
    from cidx.queries.lookup.source_context import SourceViewer
    from cidx.queries.profiles.records import Annotation, EventProfile, Group, Grouping, Profile
    from cidx.queries.profiles.reports.comparison import GroupChange
    from cidx.queries.profiles.reports.flame_graph import FlameFrame
    from cidx.queries.runtime.address_space import AddressSpace
    from cidx.queries.runtime.process_map import ProcessMap
    from cidx.queries.size.records import DuplicateFunction, SizeGroup
    from cidx.queries.trace.follower import Follower

    ProfileSource = Profile | StrPath


def _resolve_operand(session: Session, operand: int | str, selector: Selector) -> tuple[list[int], str]:
    """Return the ids of the objects to search for `operand`, a name or an address, and `operand` as text."""
    text = escape_non_utf8(operand).strip() if isinstance(operand, str) else hex(operand)
    return select_objects(session, selector, by_address=text[:1].isdigit()), text


_OBJECTS_WITH_CODE = (
    "SELECT o.id FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value WHERE has_code OR lines_only"
)


def _select_code_object(session: Session, object: ObjectSpec, label: str | None, target: str | None) -> int:
    """Return the id of the only selected object that has code."""
    ids = select_objects(session, Selector(object, label, target), by_address=True)
    object_id = require_single_object(
        session, session.fetch_column(_OBJECTS_WITH_CODE, [str(ids)]), "the request"
    )
    session.get_object_path(object_id)  # reports a file that has changed on disk
    return object_id


class Index:
    """An open index, which many threads may share.

    `notify` receives each notice once, such as that a file has changed. In every query, `object`, `label` and
    `target` select objects as -o, --label and --target do. With `debuginfod`, the builds that a log, core or profile
    names by build id are downloaded and added to the index, and missing source files are downloaded.
    """

    def __init__(
        self,
        db: StrPath | None = None,
        *,
        notify: Callable[[str], None] | None = None,
        debuginfod: bool = False,
    ) -> None:
        downloader = None
        if debuginfod:
            from cidx.api.downloads import DebuginfodDownloader

            downloader = DebuginfodDownloader(resolve_database_path(db), notify)
        self.pool = SessionPool(db, notify=notify, downloader=downloader)
        self.path = self.pool.path

    def close(self) -> None:
        self.pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Addresses, lines and symbols

    def where(
        self,
        address: int | str,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        file_offset: bool = False,
        load_address: int | None = None,
        maps: StrPath | None = None,
        pc: PcRule = "exact",
    ) -> list[Location | Miss]:
        """Return one Location per object that contains `address`, matches in code first, or else one Miss.

        With `load_address` or `maps`, `address` is a run-time address: see `address_space`. With `pc`, it is a
        return address or a timer sample, and the result describes the instruction that it is attributed to.
        """
        return self.where_many(
            [address],
            object=object,
            label=label,
            target=target,
            file_offset=file_offset,
            load_address=load_address,
            maps=maps,
            pc=pc,
        )[0]

    def where_many(
        self,
        addresses: Iterable[int | str],
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        file_offset: bool = False,
        load_address: int | None = None,
        maps: StrPath | None = None,
        pc: PcRule = "exact",
    ) -> list[list[Location | Miss]]:
        """Return the result of `where` for each of `addresses`, in order. Much faster than a loop."""
        from cidx.queries.lookup.locations import lookup_operands

        if load_address is not None or maps is not None:
            if file_offset:
                raise BadRequest("a file offset is not a run-time address; omit the load address or map")
            space = self.address_space(
                object=object, label=label, target=target, load_address=load_address, maps=maps
            )
            return space.where_many(addresses, pc=pc)
        operands = [
            escape_non_utf8(value) if isinstance(value, str) else value.__index__() for value in addresses
        ]
        selector = Selector(object, label, target)
        with self.pool.acquire_session() as session, pause_gc():
            ids = select_objects(session, selector, by_address=True)
            answers = lookup_operands(session, ids, operands, file_offset, any(selector))
            if answers and isinstance(hit := answers[0][0], Location) and hit.address >> 63:
                from cidx.queries.runtime.kernel_tables import report_boot_assumption

                report_boot_assumption(session, hit.object_id)
            if pc == "exact":
                return answers
            from cidx.queries.runtime.locations import adjust_answers, resolve_signed_answers

            answers = answers if file_offset else resolve_signed_answers(session, ids, answers)
            return adjust_answers(session, answers, pc)

    def line(
        self, position: str, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> list[LineRange | Miss]:
        """Return every address range of `position`, including inlined copies.

        `position` is FILE:LINE or FILE:FIRST-LAST, where FILE may be a path suffix.
        """
        from cidx.queries.lookup.lines import find_line_ranges

        with self.pool.acquire_session() as session, pause_gc():
            return find_line_ranges(
                session,
                select_objects(session, Selector(object, label, target)),
                escape_non_utf8(position).strip(),
            )

    def symbol(
        self,
        name: str,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        inlined: bool = True,
    ) -> list[SymbolMatch | Miss]:
        """Return the symbols that match `name` (mangled, demangled or a glob), then their inlined copies."""
        from cidx.queries.lookup.symbols import find_matches

        with self.pool.acquire_session() as session, pause_gc():
            return find_matches(
                session,
                select_objects(session, Selector(object, label, target)),
                escape_non_utf8(name).strip(),
                inlined,
            )

    def disasm(
        self, what: str, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> list[Disassembly | Miss]:
        """Return the instructions of `what`: a function's name, an address in a function, or START..END."""
        from cidx.queries.lookup.disassembly import disassemble

        with self.pool.acquire_session() as session, pause_gc():
            ids = select_objects(session, Selector(object, label, target), by_address=what[:1].isdigit())
            return disassemble(session, ids, escape_non_utf8(what).strip())

    def refs(
        self,
        what: int | str | None = None,
        *,
        string: str | None = None,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> list[Reference | Miss]:
        """Return the instructions and pointers that refer to `what`, a name or an address, or else to `string`."""
        from cidx.queries.lookup.references import find_references, find_string_references

        selector = Selector(object, label, target)
        with self.pool.acquire_session() as session, pause_gc():
            if what is not None and string is None:
                return find_references(session, *_resolve_operand(session, what, selector))
            if what is None and string:
                return find_string_references(
                    session, select_objects(session, selector), escape_non_utf8(string)
                )
            raise BadRequest("refs takes either a name or an address, or a string that is not empty")

    def source_viewer(
        self,
        *,
        context: int = 0,
        source_root: StrPath | Sequence[StrPath] | None = None,
        source_map: Mapping[str, str] | None = None,
    ) -> "SourceViewer":
        """Create a reader of source lines, with `context` lines on each side. It caches the files that it reads.

        `source_root` and `source_map` find moved sources, as --source-root and --source-map do.
        """
        from cidx.queries.lookup.source_context import SourceViewer
        from cidx.queries.lookup.source_files import SourceReader

        return SourceViewer(self.pool, SourceReader(source_map, source_root), context)

    def objects(
        self,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        history: bool = False,
    ) -> list[IndexedObject]:
        """List the selected objects; by default all, including superseded ones. `history` adds replaced builds."""
        from cidx.queries.base.objects import list_objects

        with self.pool.acquire_session() as session:
            return list_objects(session, Selector(object, label, target), history)

    def diff(
        self,
        old: StrPath | int,
        new: StrPath | int | None = None,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        function: str | None = None,
        explain: int | None = 20,
        instructions: bool = False,
        fail_on: str | Iterable[str] = (),
    ) -> "BuildDiff":
        """Compare two builds, or one with its previous build. Each is an object, label:NAME or an index file.

        The first `explain` changed functions, or all if it is None, get their causes and, with `instructions`,
        their aligned instructions. The rules in `fail_on` that are met give the result's `violations`.
        """
        from cidx.api.diffs import diff_builds
        from cidx.queries.diff.compare import DiffOptions

        options = DiffOptions(target, function and escape_non_utf8(function), explain, instructions)
        operands = [old] if new is None else [old, new]
        return diff_builds(self.pool, operands, Selector(object, label), options, fail_on)

    def size(
        self,
        by: str | Sequence[str] = "object",
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> "list[SizeGroup]":
        """Group the bytes of code by the keys in `by`, largest group first. The sizes add up to the total."""
        from cidx.queries.size.groups import measure_sizes, parse_size_keys

        with self.pool.acquire_session() as session, pause_gc():
            return measure_sizes(
                session, select_objects(session, Selector(object, label, target)), parse_size_keys(by)
            )

    def duplicates(
        self, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> "list[DuplicateFunction]":
        """Return the functions and kernels that are present more than once, the most redundant bytes first."""
        from cidx.queries.size.duplicates import find_duplicates

        with self.pool.acquire_session() as session, pause_gc():
            return find_duplicates(session, select_objects(session, Selector(object, label, target)))

    def export(
        self,
        directory: StrPath,
        relations: str | Sequence[str] | None = None,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> "list[ExportedRelation]":
        """Write `relations`, by default all the public ones, as Parquet files in `directory`."""
        from cidx.queries.export.directory import export_relations

        selector, names = (
            Selector(object, label, target),
            [relations] if isinstance(relations, str) else relations,
        )
        with self.pool.acquire_session() as session, pause_gc():
            ids = select_objects(session, selector) if any(selector) else None
            return export_relations(session, os.fspath(directory), names or [], ids)

    def sql(self, query: str, parameters: "Parameters" = ()) -> "Rows":
        """Run read-only SQL. The result has `columns`, and streams its rows as tuples."""
        from cidx.queries.base.user_sql import Rows

        self.pool.check_open()
        return Rows(self.path, query, parameters)

    # Graphs. A function is given by its name, a glob, or an address in it.

    def cfg(
        self,
        function: int | str,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        instructions: bool = False,
    ) -> "list[ControlFlowGraph | Miss]":
        """Return the blocks, edges and loops of each function that matches `function`."""
        from cidx.queries.graphs.cfg import find_graphs

        with self.pool.acquire_session() as session, pause_gc():
            return find_graphs(
                session, *_resolve_operand(session, function, Selector(object, label, target)), instructions
            )

    def loops(
        self,
        function: int | str | None = None,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> "list[Loop | Miss]":
        """Return the loops of `function`, or of all functions. Each loop is followed by its nested loops."""
        from cidx.queries.graphs.loops import find_loops

        selector = Selector(object, label, target)
        with self.pool.acquire_session() as session, pause_gc():
            if function is None:
                return find_loops(session, select_objects(session, selector), None)
            return find_loops(session, *_resolve_operand(session, function, selector))

    def calls(
        self,
        function: int | str,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        callers: bool = True,
        callees: bool = True,
    ) -> "list[Call | Miss]":
        """Return the calls to `function` from the selected objects, then the calls that it makes.

        Callers are found even if `function` itself is not indexed.
        """
        from cidx.queries.graphs.calls import find_calls

        with self.pool.acquire_session() as session, pause_gc():
            return find_calls(
                session,
                *_resolve_operand(session, function, Selector(object, label, target)),
                callers,
                callees,
            )

    # GPU code. Except for `kernels`, the options must select exactly one object, of any kind.

    def kernels(
        self,
        name: str | None = None,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> "list[Kernel | Miss]":
        """Return all kernels, or those that match `name`: mangled, demangled, an unqualified name or a glob."""
        from cidx.queries.lookup.gpu import find_kernels

        with self.pool.acquire_session() as session, pause_gc():
            ids = select_objects(session, Selector(object, label, target))
            return find_kernels(session, ids, name and escape_non_utf8(name).strip())

    def file_offset_of(
        self, address: int, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> int | None:
        """Return the offset of `address` in the object. Add `container_offset` for the offset in its host file."""
        from cidx.queries.lookup.gpu import convert_to_file_offset

        with self.pool.acquire_session() as session:
            return convert_to_file_offset(
                session, _select_code_object(session, object, label, target), address
            )

    def address_of(
        self,
        file_offset: int,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> int | None:
        """Return the address of `file_offset` in the object, or None if that offset is not loaded."""
        from cidx.queries.lookup.gpu import convert_to_address

        with self.pool.acquire_session() as session:
            return convert_to_address(
                session, _select_code_object(session, object, label, target), file_offset
            )

    def instruction_at(
        self, address: int, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> "SourcedInstruction | None":
        """Return the instruction that contains `address`, with its source line and inline chain."""
        from cidx.queries.lookup.gpu import find_instruction

        with self.pool.acquire_session() as session:
            return find_instruction(session, _select_code_object(session, object, label, target), address)

    def kernel_map(
        self, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> "dict[int, CodeSymbol]":
        """Return the kernels and other functions, keyed by address in ascending order."""
        from cidx.queries.lookup.gpu import build_kernel_map

        with self.pool.acquire_session() as session:
            return build_kernel_map(session, _select_code_object(session, object, label, target))

    def line_map(
        self, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> "list[SourceSpan]":
        """Return the disjoint line ranges in ascending order, each with its inline chain."""
        from cidx.queries.lookup.gpu import build_line_map

        with self.pool.acquire_session() as session, pause_gc():
            return build_line_map(session, _select_code_object(session, object, label, target))

    # Hardware trace

    def follower(
        self,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        load_address: int | None = None,
        wfi_wfe: bool = False,
        dsb_dmb: bool = False,
        tstart: bool = False,
        core_profile: str | None = None,
        memory_space: "MemorySpace" = None,
        trace_id: int | None = None,
    ) -> "Follower":
        """Create a trace follower for the selected objects' code, valid until this Index is closed.

        `wfi_wfe`, `dsb_dmb` and `tstart` make those instructions waypoints. `core_profile` is a, r or m.
        `load_address` is the load address of the single selected object.
        """
        from cidx.queries.trace.follower import Follower
        from cidx.queries.trace.images import Images, compute_load_bias
        from cidx.queries.trace.records import Waypoints

        with self.pool.acquire_session() as session:
            ids = select_objects(session, Selector(object, label, target), by_address=True)
            images = Images(self.pool, session, ids, compute_load_bias(session, ids, load_address))
        return Follower(images, Waypoints(wfi_wfe, dsb_dmb, tstart), core_profile, memory_space, trace_id)

    # Run-time addresses

    def address_space(
        self,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        load_address: int | None = None,
        maps: StrPath | None = None,
    ) -> "AddressSpace":
        """Create an address space whose names resolve to the objects that `object`, `label` and `target` select.

        It starts empty, or with the single selected object at `load_address`, or with the mappings in `maps`, a
        saved /proc/PID/maps or a core file.
        """
        from cidx.queries.runtime.address_space import AddressSpace

        if load_address is not None and maps is not None:
            raise BadRequest("give a load address or a map, not both")
        if maps is not None:
            return self._read_process_map(Selector(object, label, target), maps)
        space = AddressSpace(self.pool, Selector(object, label, target))
        if load_address is not None:
            space.load(None, load_address)
        return space

    def _read_process_map(self, selector: Selector, maps: StrPath) -> "ProcessMap":
        from cidx.queries.runtime.core_map import read_process_map

        return read_process_map(self.pool, selector, os.fspath(maps))

    def backtrace(
        self,
        core: StrPath,
        *,
        thread: int | Iterable[int] | None = None,
        object: ObjectSpec = None,
        label: str | None = None,
    ) -> "Backtrace":
        """Return the stack of each thread in the core file `core`, or of those whose id is in `thread`."""
        from cidx.queries.cores.backtrace import read_backtrace

        thread_ids = [thread] if isinstance(thread, int) else list(thread or ())
        with pause_gc():
            return read_backtrace(self.pool, Selector(object, label), os.fspath(core), thread_ids)

    def symbolizer(
        self,
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        maps: StrPath | None = None,
    ) -> "Symbolizer":
        """Create a symbolizer for the stack frames of one log. `maps` overrides any memory map in the log."""
        from cidx.queries.logs.symbolizer import Symbolizer

        selector = Selector(object, label, target)
        return Symbolizer(
            self.pool, selector, None if maps is None else self._read_process_map(selector, maps)
        )

    # Profiles. A method that takes one also accepts a file or a saved name, read with default options.

    def read_profile(
        self,
        source: StrPath,
        *,
        pc: PcRule | None = None,
        event: str | None = None,
        pid: int | Sequence[int] | None = None,
        comm: str | Sequence[str] | None = None,
        call_site: str | Sequence[str] | None = None,
        space: "AddressSpace | None" = None,
        delimiter: str | None = None,
        skip_rows: int | None = None,
        focus: Sequence[str] = (),
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> "Profile":
        """Read perf.data, perf script's text, pprof, a GPU profile or an address list; or else a saved profile.

        `pc` overrides the default rule of each event. `space` translates the run-time addresses of a list,
        and `delimiter` and `skip_rows` give its layout. `pid` and `comm` select samples. Inlined functions that
        match a glob in `call_site` are charged to their call sites.

        `focus` reads perf.data faster, but the result is right only for annotating those functions.
        """
        from cidx.queries.profiles.loader import apply_filters, load_profile
        from cidx.queries.profiles.saved import list_saved_names, load_saved
        from cidx.queries.runtime.address_space import AddressSpace

        path, selector = os.fspath(source), Selector(object, label, target)
        with self.pool.acquire_session() as session, pause_gc():
            if not os.path.isfile(path) and escape_non_utf8(path) in list_saved_names(session):
                profile = load_saved(session, escape_non_utf8(path))
                has_layout = delimiter is not None or skip_rows is not None
                if space or has_layout or any(saved.pc != (pc or saved.pc) for saved in profile.events):
                    raise BadRequest(
                        f"saved profile {path} is already parsed and resolved;"
                        " read its file to change the pc rule, the address space or the layout"
                    )
            else:
                ids = select_objects(session, selector)
                profile = load_profile(
                    session,
                    ids,
                    AddressSpace(self.pool, selector),
                    path,
                    pc,
                    space,
                    delimiter=delimiter,
                    skip_rows=skip_rows,
                    focus=list(map(escape_non_utf8, focus)),
                )
            return apply_filters(session, profile, event, pid, comm, call_site)

    def _ensure_profile(self, source: "ProfileSource") -> "Profile":
        return source if isinstance(source, tuple) else self.read_profile(source)

    def _get_first_event(self, source: "ProfileSource") -> "EventProfile":
        profile = self._ensure_profile(source)
        if len(profile.events) > 1:
            with self.pool.acquire_session() as session:
                others = ", ".join(str(other.event) for other in profile.events[1:])
                session.notify_once(
                    f"showing {profile.events[0].event}; --event selects one of the others: {others}"
                )
        return profile.events[0]

    def profile(
        self, source: "ProfileSource", *, by: "Grouping" = "line", inlined: bool = False
    ) -> list["Group"]:
        """Return each event's sample groups, hottest first. With `inlined`, inlined functions are separate."""
        from cidx.queries.profiles.reports.groups import group_samples

        events = self._ensure_profile(source).events
        with self.pool.acquire_session() as session, pause_gc():
            return [group for event in events for group in group_samples(session, event, by, inlined)]

    def compare_profiles(
        self,
        source: "ProfileSource",
        baseline: "ProfileSource",
        *,
        by: "Grouping" = "line",
        inlined: bool = False,
    ) -> list["GroupChange"]:
        """Return each event's groups with their samples in `baseline`, the largest change of share first."""
        from cidx.queries.profiles.reports.comparison import compare_groups

        events, baseline = self._ensure_profile(source).events, self._ensure_profile(baseline)
        with self.pool.acquire_session() as session, pause_gc():
            return [
                change for event in events for change in compare_groups(session, event, baseline, by, inlined)
            ]

    def flame_graph(
        self, source: "ProfileSource", *, baseline: "ProfileSource | None" = None
    ) -> list["FlameFrame"]:
        """Return the first event's call tree in preorder, with inlined functions and the samples of `baseline`."""
        from cidx.queries.profiles.reports.flame_graph import build_flame_graph

        event = self._get_first_event(source)
        baseline = None if baseline is None else self._ensure_profile(baseline)
        with self.pool.acquire_session() as session, pause_gc():
            return build_flame_graph(session, event, baseline)

    def encode_pprof(self, source: "ProfileSource") -> bytes:
        """Return the contents of a pprof file that has every event, symbolized and with inlined frames."""
        from cidx.queries.profiles.reports.pprof_export import encode_pprof

        profile = self._ensure_profile(source)
        with self.pool.acquire_session() as session, pause_gc():
            return encode_pprof(session, profile)

    def folded_stacks(
        self, source: "ProfileSource", *, process_frame: bool | None = None
    ) -> dict[tuple[str, ...], int]:
        """Return the first event's sample count per call stack, outermost function first, for a flame graph.

        With `process_frame`, each stack starts with its thread's name; by default, if the profile has several.
        """
        from cidx.queries.profiles.reports.groups import fold_stacks

        event = self._get_first_event(source)
        with self.pool.acquire_session() as session, pause_gc():
            return fold_stacks(session, event, process_frame)

    def annotate(
        self,
        *names: str,
        profile: "ProfileSource | None" = None,
        hottest: int = 0,
        source_map: Mapping[str, str] | None = None,
        source_root: StrPath | Sequence[StrPath] | None = None,
        for_page: bool = False,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> list["Annotation | Miss"]:
        """Annotate the functions `names`, then the `hottest` ones, with the samples of the first event.

        A path selects the build that `profile` was recorded on. Moved sources are searched under
        `source_root`. `for_page` omits the text of sources that a shared page must not embed, and ranks the
        hottest functions after the first by inclusive share.
        """
        from cidx.queries.lookup.source_files import SourceReader
        from cidx.queries.profiles.reports.annotation import annotate

        source_reader = SourceReader(source_map, source_root, for_page=for_page)
        selector = Selector(object, label, target)
        if profile is not None and not isinstance(profile, tuple):
            profile = self.read_profile(profile, focus=() if hottest else names)
        event = None if profile is None else self._get_first_event(profile)
        with self.pool.acquire_session() as session, pause_gc():
            return annotate(
                session, selector, list(map(escape_non_utf8, names)), event, hottest, source_reader, for_page
            )

    def saved_profiles(self) -> list[str]:
        """Return the names of the saved profiles, newest first."""
        from cidx.queries.profiles.saved import list_saved_names

        with self.pool.acquire_session() as session:
            return list_saved_names(session)

    def save_profile(self, source: "ProfileSource", name: str) -> None:
        """Save the profile `source` in the `samples` table, replacing any profile called `name`."""
        from cidx.indexer.maintenance.saved_profiles import replace_profile
        from cidx.queries.profiles.saved import iter_profile_rows

        if not name.strip() or name == "-":
            raise BadRequest(f'"{name}" is not a valid profile name')
        rows = iter_profile_rows(escape_non_utf8(name), self._ensure_profile(source))
        self.pool.release_connections()
        replace_profile(self.path, escape_non_utf8(name), rows)

    def forget_profile(self, name: str) -> None:
        """Delete a saved profile."""
        from cidx.indexer.maintenance.saved_profiles import replace_profile

        if escape_non_utf8(name) not in (names := self.saved_profiles()):
            raise BadRequest(f"{name}: no such saved profile; saved profiles: {', '.join(names) or 'none'}")
        self.pool.release_connections()
        replace_profile(self.path, escape_non_utf8(name), [])

    # Imports

    def import_cfg(
        self, file: StrPath, *, object: ObjectSpec = None, label: str | None = None, target: str | None = None
    ) -> "ImportedGraph":
        """Import a dot file into this index. See `cidx.import_cfg`."""
        self.pool.release_connections()
        return import_cfg(file, self.path, object=object, label=label, target=target)

    def import_graph(
        self,
        functions: "Iterable[GraphFunction]",
        blocks: "Iterable[GraphBlock]",
        edges: "Iterable[GraphEdge]",
        *,
        name: str | None = None,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
    ) -> "ImportedGraph":
        """Import a graph given as records into this index. See `cidx.import_graph`."""
        self.pool.release_connections()
        return import_graph(
            functions, blocks, edges, self.path, name=name, object=object, label=label, target=target
        )

    def import_lines(
        self,
        source: StrPath | Iterable[Sequence[int | str]],
        *,
        object: ObjectSpec = None,
        label: str | None = None,
        target: str | None = None,
        delimiter: str | None = None,
        skip_rows: int | None = None,
    ) -> "ImportedLines":
        """Attach a line map to one object: a file, or rows of start, end, file and line.

        `delimiter` and `skip_rows` (lines above the header) give a file's layout, which is otherwise detected.
        """
        from cidx.indexer.imports.input_text import prefix_input_errors, read_text
        from cidx.indexer.imports.line_maps import attach_line_map, read_line_map
        from cidx.indexer.storage.history.policy import open_object_transaction

        object_id = select_import_target(self.path, Selector(object, label, target), may_be_graph=True)
        self.pool.release_connections()
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the line map"
        with prefix_input_errors(name):
            rows = (
                read_line_map(read_text(name), delimiter=delimiter, skip_rows=skip_rows)
                if isinstance(source, str | os.PathLike)
                else enumerate(source, 1)
            )
            with open_object_transaction(self.path, [object_id]) as connection:
                return attach_line_map(connection, object_id, rows)

    def import_table(
        self,
        name: str,
        file: StrPath,
        *,
        replace: bool = False,
        append: bool = False,
        hex: Sequence[str] = (),
        decimal: Sequence[str] = (),
        text: Sequence[str] = (),
        delimiter: str | None = None,
        skip_rows: int | None = None,
    ) -> "ImportedTable":
        """Load a CSV, TSV or JSON Lines file. `hex`, `decimal` and `text` list the columns of each type.

        `delimiter` and `skip_rows` (lines above the header) give the layout, which is otherwise detected.
        """
        from cidx.indexer.imports.input_text import prefix_input_errors, read_text
        from cidx.indexer.imports.tables.reader import parse_table
        from cidx.indexer.imports.tables.writer import check_table_name, convert_columns, load_table
        from cidx.indexer.storage.history.policy import open_object_transaction

        check_table_name(name)
        if replace and append:
            raise BadRequest("give --replace or --append, not both")
        columns_by_type: dict[ColumnType, Sequence[str]] = {"hex": hex, "decimal": decimal, "text": text}
        declared_types: dict[str, ColumnType] = {}
        for kind, names in columns_by_type.items():
            for column in [names] if isinstance(names, str) else names:
                if declared_types.setdefault(column, kind) != kind:
                    raise BadRequest(f"{column}: a column cannot be both {declared_types[column]} and {kind}")
        self.pool.release_connections()
        with prefix_input_errors(os.fspath(file)):
            table = parse_table(read_text(os.fspath(file)), delimiter=delimiter, skip_rows=skip_rows)
            columns = convert_columns(table, declared_types)
            with open_object_transaction(self.path, []) as connection:
                return load_table(connection, name, table, columns, replace, append)

    # Maintenance

    def check(self) -> "list[Finding]":
        """Verify the file and its rows. Return a Finding for each fault and each object changed on disk."""
        from cidx.indexer.maintenance.check import check

        self.pool.check_open()
        return check(self.path)

    def remove(
        self, object: ObjectSpec = None, *, label: str | None = None, force: bool = False
    ) -> list[IndexedObject]:
        """Remove paths, objects or a label, and return the objects that were deleted as a result.

        An object is kept while another path or label refers to it. Only a glob or a label may match several.
        """
        from cidx.indexer.maintenance.remove import RemovalTarget, remove_objects
        from cidx.queries.base.objects import describe_objects

        specs = list_specs(object)
        if label is None and not any(specs):
            raise BadRequest("name the objects to remove, or give a label")
        targets: list[RemovalTarget] = []
        with self.pool.acquire_session() as session:
            for spec in specs:
                matching_ids = find_named_objects(session, spec, label)
                for object_id in (
                    matching_ids
                    if is_glob(str(spec))
                    else [require_single_object(session, matching_ids, str(spec))]
                ):
                    targets.append(RemovalTarget(object_id, find_named_paths(session, object_id, spec)))
            targets = targets or [
                RemovalTarget(object_id) for object_id in find_named_objects(session, None, label)
            ]
            records = describe_objects(session, [target.object_id for target in targets])
        self.pool.release_connections()
        deleted_ids = remove_objects(self.path, targets, label, force)
        with self.pool.acquire_session() as session:
            for kept_object in describe_objects(
                session, [record.id for record in records if record.id not in deleted_ids]
            ):
                names = [*kept_object.paths, *(f"label {name}" for name in kept_object.labels)]
                session.notify_once(
                    f"id:{kept_object.id} stays, as {', '.join(names) or 'other data refers to it'}"
                )
        return [record for record in records if record.id in deleted_ids]

    def prune(self, *, keep: int | None = None, older_than: float | None = None) -> list[IndexedObject]:
        """Delete builds from the history, and return them.

        Keep the newest `keep` builds of each path, and the builds replaced less than `older_than` days ago.
        """
        from cidx.indexer.maintenance.remove import delete_archived_builds, find_expired_builds
        from cidx.queries.base.history import list_archived_builds
        from cidx.queries.base.objects import describe_archived_build

        self.pool.release_connections()
        expired_ids = find_expired_builds(self.path, keep, older_than)
        with self.pool.acquire_session() as session:
            readable_ids = sorted(set(expired_ids).intersection(list_archived_builds(session)))
            records = [describe_archived_build(session, root_id)[0] for root_id in readable_ids]
        self.pool.release_connections()
        delete_archived_builds(
            self.path, expired_ids, with_unlisted_files=keep is None and older_than is None
        )
        return records
