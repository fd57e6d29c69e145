"""The callers and callees of a function, through PLT stubs and across objects."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from cidx.core.addresses import parse_hex, to_unsigned
from cidx.core.demangle import STUB_SUFFIX, demangle, format_stub_name
from cidx.core.failures import Failure
from cidx.queries.base.lines_only import find_lines_only_failure, notify_lines_only
from cidx.queries.base.records import Miss
from cidx.queries.base.selection import is_glob, to_sqlite_glob
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.graphs.overlays import (
    find_graph_functions,
    find_origin,
    find_source_lines,
    list_imported_versions,
)
from cidx.queries.graphs.records import Call
from cidx.queries.graphs.symbol_binding import SymbolBinder
from cidx.queries.lookup.functions import Function
from cidx.queries.lookup.operands import strip_punctuation
from cidx.queries.lookup.symbol_search import matches_name
from cidx.store.object_kinds import format_is_graph

_SITES = """
SELECT c.address, c.tail, c.external, c.target, l.depth, n.label,
  a.id, a.object_id, a.name, a.address, b.id, b.object_id, b.name, b.address
FROM {source} CROSS JOIN functions a ON a.id = c.caller_id LEFT JOIN functions b ON b.id = c.callee_id
LEFT JOIN _blocks k ON k.object_id = c.object_id AND k.address =
  (SELECT max(address) FROM _blocks WHERE object_id = c.object_id AND address <= c.address)
LEFT JOIN _loops l ON l.id = k.loop_id
LEFT JOIN _block_labels n ON n.object_id = k.object_id AND n.address = k.address
WHERE {condition}
"""
_FROM_FUNCTION = _SITES.format(
    source="function_ranges r CROSS JOIN _calls c ON c.object_id = r.object_id"
    " AND c.address >= r.start_address AND c.address < r.end_address",
    condition="r.function_id = ?",
)
_TO_FUNCTION = _SITES.format(source="_calls c", condition="c.callee_id = ?")
_TO_NAME = _SITES.format(
    source="_calls c", condition="c.object_id = ? AND c.external = ? AND +c.callee_id IS NULL"
)
_ANY_CALL = """
SELECT 1 FROM function_ranges r CROSS JOIN _calls c ON c.object_id = r.object_id
  AND c.address >= r.start_address AND c.address < r.end_address WHERE r.function_id = ? LIMIT 1
"""
_ALIASES = "SELECT name, demangled FROM symbols WHERE object_id = ? AND address = ?"
_IS_STUB = "SELECT 1 FROM symbols WHERE object_id = ? AND address = ? AND kind = 'plt' AND demangled = ?"
_IMPORTERS = "SELECT object_id FROM imports WHERE name = ?"
_STUBS = """
SELECT f.id FROM symbols s CROSS JOIN functions f ON f.object_id = s.object_id AND f.address = s.address
WHERE s.name = ? AND +s.object_id = ?
"""
_GRAPHS = (
    f"SELECT o.id FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value WHERE {format_is_graph('o')}"
)
_EXTERNAL_NAMES = """
SELECT i.object_id, i.name, i.demangled FROM json_each(:ids) j CROSS JOIN imports i ON i.object_id = j.value
WHERE {0} UNION
SELECT c.object_id, c.external, c.external FROM json_each(:graphs) j CROSS JOIN _calls c ON c.object_id = j.value
WHERE {1}
"""
_EXTERNAL_BY_NAME = _EXTERNAL_NAMES.format(
    "i.name = :text OR instr(i.demangled, :word)", "instr(c.external, :word)"
)
_EXTERNAL_BY_GLOB = _EXTERNAL_NAMES.format(
    "i.name GLOB :glob OR i.demangled GLOB :glob", "c.external GLOB :glob"
)


class _CallSite(NamedTuple):
    address: int
    tail: int
    external: str | None
    target: int | None
    depth: int | None
    label: str | None
    caller: Function
    callee: Function | None


class _CallSearch:
    def __init__(self, session: Session, ids: list[int]) -> None:
        self.session, self.ids = session, set(ids)
        self.graph_ids = session.fetch_column(_GRAPHS, [format_json_array(ids)])
        self.binder = SymbolBinder(session)
        self._reported_versions: dict[Function, Function] = {}
        self.get_origin = cache(partial(find_origin, session))
        self._is_stub: dict[Function, bool] = {}

    def is_stub(self, function: Function) -> bool:
        """Return whether `function`, or the binary's function that it overrides, is named by a PLT symbol."""
        if function not in self._is_stub:
            _, object_id, name, address = self.get_origin(function).original
            self._is_stub[function] = bool(self.session.fetch_rows(_IS_STUB, [object_id, address, name]))
        return self._is_stub[function]

    def fetch_sites(self, query: str, *parameters: object) -> list[_CallSite]:
        return [
            _CallSite._make([*row[:6], Function(*row[6:10]), Function(*row[10:]) if row[10] else None])
            for row in self.session.fetch_rows(query, parameters)
        ]

    def get_reported_version(self, function: Function) -> Function:
        """Return the version of `function` to report: the latest import that has calls, else the original."""
        if function not in self._reported_versions:
            original = self.get_origin(function).original
            versions = list_imported_versions(self.session, original)
            self._reported_versions[function] = next(
                (version for version in versions if self.session.fetch_rows(_ANY_CALL, [version.id])),
                original,
            )
        return self._reported_versions[function]

    def resolve_callee(self, site: _CallSite) -> tuple[str | None, str | None, list[Function]]:
        """Return the callee's name at `site`, the `via` value of the call, and the candidate callees."""
        via: str | None
        if site.callee and self.is_stub(site.callee):
            name, via = str(site.callee.name).removesuffix(STUB_SUFFIX), "plt"
        elif site.callee:
            return site.callee.name, None, [self.get_origin(site.callee).original]
        elif site.external:
            name, via = site.external, None if self.get_origin(site.caller).imported else "symbol"
        else:
            return None, None, []
        return name, via, self.binder.find_definitions(site.caller.object_id, name)

    def find_sites_by_name(self, object_id: int, raw_name: str, name: str) -> list[_CallSite]:
        sites = self.fetch_sites(_TO_NAME, object_id, name)
        for stub in self.session.fetch_column(_STUBS, [format_stub_name(raw_name), object_id]):
            sites += self.fetch_sites(_TO_FUNCTION, stub)
        return sites

    def find_caller_sites(self, function: Function) -> list[_CallSite]:
        session = self.session
        versions = [function, *list_imported_versions(session, function)]
        sites = [site for version in versions for site in self.fetch_sites(_TO_FUNCTION, version.id)]
        for raw_name, name in session.fetch_rows(_ALIASES, [function.object_id, function.address]):
            for object_id in {
                function.object_id,
                *session.fetch_column(_IMPORTERS, [raw_name]),
                *self.graph_ids,
            }:
                if object_id in self.ids and function in self.binder.find_definitions(object_id, name):
                    sites += self.find_sites_by_name(object_id, raw_name, name)
        for object_id, raw_name, name in self.binder.dlls.list_renamed_imports(function):
            if object_id in self.ids:
                sites += self.find_sites_by_name(object_id, raw_name, name)
        return self.filter_reported_sites(sites)

    def filter_reported_sites(self, sites: list[_CallSite]) -> list[_CallSite]:
        """Return `sites` without the calls made by stubs or by versions of a function that are not reported."""
        return [
            site
            for site in sites
            if not self.is_stub(site.caller) and self.get_reported_version(site.caller) == site.caller
        ]

    def iter_unindexed_callees(
        self, text: str, functions: set[Function]
    ) -> Iterator[tuple[str, list[_CallSite]]]:
        """Yield (name, call sites) for each external name that matches `text` and binds to none of `functions`."""
        word = demangle(text).partition("(")[0].rpartition("::")[2]
        values = {
            "ids": format_json_array(self.ids),
            "graphs": format_json_array(self.graph_ids),
            "text": text,
            "word": word,
        }
        rows = self.session.fetch_rows(_EXTERNAL_BY_NAME, values)
        rows = [row for row in rows if text == row[1] or matches_name(row[2], demangle(text))]
        if not rows and is_glob(text):
            rows = self.session.fetch_rows(_EXTERNAL_BY_GLOB, values | {"glob": to_sqlite_glob(text)})
        unbound = [row for row in rows if functions.isdisjoint(self.binder.find_definitions(row[0], row[2]))]
        for name, group in groupby(sorted(unbound, key=lambda row: row[2]), lambda row: row[2]):
            yield (
                name,
                self.filter_reported_sites([site for row in group for site in self.find_sites_by_name(*row)]),
            )

    def iter_records(
        self, requested: Function | str, direction: str, sites: list[_CallSite]
    ) -> Iterator[Call]:
        session = self.session
        subject: tuple[str | None, str | None, int | None] = (
            (requested, None, None)
            if isinstance(requested, str)
            else (
                requested.name,
                session.get_object_path(requested.object_id),
                to_unsigned(requested.address),
            )
        )
        ordered = sorted(dict.fromkeys(sites), key=lambda site: (site.caller.id, site.address))
        for caller, group in groupby(ordered, lambda site: site.caller):
            caller_sites, origin = list(group), self.get_origin(caller)
            lines = find_source_lines(session, origin, [site.address for site in caller_sites])
            for site, (file, line) in zip(caller_sites, lines, strict=True):
                name, via, callees = self.resolve_callee(site)
                callee = callees[0] if len(callees) == 1 else None
                address = callee.address if callee else None if name else site.target
                yield Call(
                    *subject,
                    direction,
                    session.get_object_path(caller.object_id),
                    caller.object_id,
                    to_unsigned(site.address),
                    caller.name,
                    to_unsigned(caller.address),
                    name,
                    session.get_object_path(callee.object_id) if callee else None,
                    None if address is None else to_unsigned(address),
                    via,
                    bool(site.tail),
                    site.depth or 0,
                    file,
                    line,
                    site.label,
                    origin.numbered,
                )


def find_calls(
    session: Session, ids: list[int], text: str, callers: bool, callees: bool
) -> list[Call | Miss]:
    search = _CallSearch(session, ids)
    matches = find_graph_functions(session, ids, text)
    functions = (
        [] if isinstance(matches, Failure) else [search.get_origin(function).original for function in matches]
    )
    if STUB_SUFFIX not in text and parse_hex(strip_punctuation(text)) is None:
        functions = [function for function in functions if not search.is_stub(function)]
    calls: list[Call | Miss] = []
    for function in functions:
        aliases = dict(session.fetch_rows(_ALIASES, [function.object_id, function.address]))
        requested = function._replace(name=aliases.get(text, function.name))
        if callers:
            calls += search.iter_records(requested, "caller", search.find_caller_sites(function))
        if callees:
            calls += search.iter_records(
                requested,
                "callee",
                search.fetch_sites(_FROM_FUNCTION, search.get_reported_version(function).id),
            )
    unindexed = [] if text[:1].isdigit() else list(search.iter_unindexed_callees(text, set(functions)))
    for name, sites in unindexed if callers else ():
        calls += search.iter_records(name, "caller", sites)
    if not calls and (
        failure := find_lines_only_failure(session, [function.object_id for function in functions])
    ):
        return [Miss.from_failure(text, failure)]
    notify_lines_only(session, ids if callers else [], "calls")
    return [Miss.from_failure(text, matches)] if isinstance(matches, Failure) and not unindexed else calls
