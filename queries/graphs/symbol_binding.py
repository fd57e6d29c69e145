"""Binding a call by name to indexed functions, as far as a linker's rules determine the callee."""

import json
from typing import Any

from cidx.core.demangle import list_base_names
from cidx.queries.base.session import Session
from cidx.queries.graphs.dll_binding import DllBinder
from cidx.queries.lookup.functions import Function
from cidx.store.object_kinds import format_is_graph

# Match the requested version, or else the default. In a graph, a name binds to a function of the same import.
_DEFINITIONS = f"""
SELECT DISTINCT f.id, f.object_id, f.name, f.address,
  CASE WHEN o.id = me.id OR {format_is_graph("me")} THEN 3
    WHEN o.parent_id = me.parent_id OR EXISTS (
      SELECT 1 FROM needed_libraries n WHERE n.object_id = me.id AND (n.name = o.name OR n.name IN (
        SELECT text FROM dynamic_entries WHERE object_id = o.id AND tag = 'SONAME'))) THEN 2
    ELSE 1 END
FROM objects me CROSS JOIN symbols s ON s.base_name IN (SELECT value FROM json_each(:bases)) AND s.demangled = :name
CROSS JOIN objects o ON o.id = s.object_id
CROSS JOIN functions f ON f.object_id = s.object_id AND f.address = s.address
WHERE me.id = :id AND s.kind != 'plt' AND (:raw IS NULL OR s.name = :raw) AND CASE
  WHEN {format_is_graph("me")} THEN o.id = me.parent_id
    OR o.parent_id = me.parent_id AND {format_is_graph("o")}
  WHEN o.id = me.id THEN :raw IS NULL AND coalesce(s.version LIKE '@@%', 1)
  ELSE o.state = 'current' AND o.arch = me.arch AND o.target IS me.target
    AND o.format IS NOT 'pe' AND me.format IS NOT 'pe'
    AND NOT {format_is_graph("o")}
    AND (s.exported OR me.kind = 'relocatable' AND s.binding != 'local')
    AND (me.kind = 'relocatable' OR o.kind != 'relocatable')
    AND (s.version IS NULL OR iif(:version IS NULL, s.version LIKE '@@%', ltrim(s.version, '@') = :version)) END
"""
_IMPORTS = "SELECT demangled, name, version FROM imports WHERE object_id = ?"


class SymbolBinder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.dlls = DllBinder(session)
        self._imports: dict[int, dict[str, list[Any]]] = {}
        self._definitions: dict[tuple[int, str], list[Function]] = {}

    def find_definitions(self, object_id: int, name: str) -> list[Function]:
        """Return the functions that the demangled `name` may bind to in `object_id`.

        The object's own definition takes precedence, then those of its needed libraries, then any other.
        """
        if (object_id, name) not in self._definitions and self.dlls.is_imported(object_id, name):
            self._definitions[object_id, name] = self.dlls.find_definitions(object_id, name)
        if (object_id, name) not in self._definitions:
            rows = [
                row
                for raw_name, version in self._get_import_versions(object_id, name)
                for row in self._session.fetch_rows(
                    _DEFINITIONS,
                    {
                        "id": object_id,
                        "name": name,
                        "bases": json.dumps(list_base_names(name)),
                        "raw": raw_name,
                        "version": version,
                    },
                )
            ]
            best_rank = max((row[-1] for row in rows), default=0)
            functions = [Function(*row[:-1]) for row in dict.fromkeys(rows) if row[-1] == best_rank]
            self._definitions[object_id, name] = functions
        return self._definitions[object_id, name]

    def _get_import_versions(self, object_id: int, name: str) -> list[Any]:
        if object_id not in self._imports:
            imports = self._imports[object_id] = {}
            for demangled, raw_name, version in self._session.fetch_rows(_IMPORTS, [object_id]):
                imports.setdefault(demangled, []).append((raw_name, version))
        return self._imports[object_id].get(name, [(None, None)])
