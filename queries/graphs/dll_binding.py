"""Binding a PE file's imports as the Windows loader does: in the DLL that each names, by name or by ordinal."""

from collections.abc import Iterator
from functools import cached_property

from cidx.core.demangle import STUB_SUFFIX
from cidx.queries.base.session import Session
from cidx.queries.lookup.functions import Function

# The thunk of an import by ordinal also has the name that the PDB gives it.
_IMPORTS = f"""
WITH own AS (
  SELECT i.* FROM objects o CROSS JOIN imports i ON i.object_id = o.id WHERE o.id = ? AND o.format = 'pe')
SELECT demangled, name, library FROM own UNION ALL
SELECT substr(a.demangled, 1, length(a.demangled) - {len(STUB_SUFFIX)}), i.name, i.library
FROM own i CROSS JOIN symbols s ON s.name = i.name || '{STUB_SUFFIX}' AND +s.object_id = i.object_id
CROSS JOIN symbols a ON a.object_id = s.object_id AND a.address = s.address AND a.kind = 'plt'
WHERE instr(i.name, '#')
"""
_FILES = """
SELECT o.id, o.arch, o.name FROM objects o WHERE o.format = 'pe' AND o.state = 'current' AND o.has_code UNION
SELECT o.id, o.arch, p.name FROM objects o CROSS JOIN object_paths p ON p.object_id = o.id AND p.is_current
WHERE o.format = 'pe' AND o.has_code
"""
_ARCH = "SELECT arch FROM objects WHERE id = ?"
_EXPORTS = "SELECT tag, value, text FROM dynamic_entries WHERE object_id = ? AND tag IN ('EXPORT', 'FORWARD')"
_FUNCTIONS = """
SELECT DISTINCT f.id, f.object_id, f.name, f.address FROM symbols s
CROSS JOIN functions f ON f.object_id = s.object_id AND f.address = s.address
WHERE s.name = ? AND +s.object_id = ? AND s.exported
"""
# The imports whose names need not be those of the functions that they bind to.
_RENAMED_IMPORTS = """
SELECT DISTINCT i.object_id, i.name, i.demangled FROM objects o CROSS JOIN imports i ON i.object_id = o.id
WHERE o.format = 'pe' AND (instr(i.name, '#') OR i.name IN (
  SELECT e.text FROM objects d CROSS JOIN dynamic_entries e ON e.object_id = d.id AND e.tag = 'EXPORT'
  WHERE d.format = 'pe' AND (d.id, e.value) IN (SELECT object_id, value FROM dynamic_entries WHERE tag = 'FORWARD')))
"""
_IS_PE = "SELECT 1 FROM objects WHERE id = ? AND format = 'pe'"
_API_SET_PREFIXES = ("api-ms-", "ext-ms-")
_MAX_FORWARDS = 8


class _ExportTable:
    def __init__(self, session: Session, object_id: int) -> None:
        self.names: dict[int, str] = {}  # by ordinal
        self.ordinals: dict[str, int] = {}
        self.forwarders: dict[int, str] = {}  # by ordinal
        for tag, ordinal, text in session.fetch_rows(_EXPORTS, [object_id]):
            if tag == "FORWARD":
                self.forwarders[ordinal] = text
            else:
                self.names[ordinal], self.ordinals[text] = text, ordinal

    def find_ordinal(self, name: str) -> int | None:
        """Return the ordinal of `name`, which may be [LIBRARY]#ORDINAL."""
        _, separator, digits = name.rpartition("#")
        if separator and digits.isascii() and digits.isdigit() and len(digits) <= 5:
            return int(digits) if int(digits) in self.names else None
        return self.ordinals.get(name)


class DllBinder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._imports: dict[int, dict[str, list[tuple[str, str]]]] = {}
        self._export_tables: dict[int, _ExportTable] = {}

    def _get_imports(self, object_id: int) -> dict[str, list[tuple[str, str]]]:
        if object_id not in self._imports:
            imports = self._imports[object_id] = {}
            for demangled, name, library in self._session.fetch_rows(_IMPORTS, [object_id]):
                imports.setdefault(demangled, []).append((library, name))
        return self._imports[object_id]

    def is_imported(self, object_id: int, name: str) -> bool:
        """Return whether the object is a PE file that imports the demangled `name`."""
        return name in self._get_imports(object_id)

    def find_definitions(self, object_id: int, name: str) -> list[Function]:
        """Return the functions that the object's import with the demangled `name` may bind to."""
        [arch] = self._session.fetch_column(_ARCH, [object_id])
        functions = (
            function
            for library, raw_name in self._get_imports(object_id)[name]
            for function in self._iter_exported_functions(arch, library, raw_name)
        )
        return list(dict.fromkeys(functions))

    def list_renamed_imports(self, function: Function) -> list[tuple[int, str, str]]:
        """Return the object, name and demangled name of each import of `function` by ordinal or by a forwarder."""
        if not self._session.fetch_rows(_IS_PE, [function.object_id]):
            return []
        return self._renamed_imports.get(function, [])

    @cached_property
    def _renamed_imports(self) -> dict[Function, list[tuple[int, str, str]]]:
        imports: dict[Function, list[tuple[int, str, str]]] = {}
        for object_id, name, demangled in self._session.fetch_rows(_RENAMED_IMPORTS, []):
            for function in self.find_definitions(object_id, demangled):
                imports.setdefault(function, []).append((object_id, name, demangled))
        return imports

    @cached_property
    def _ids_by_name(self) -> dict[tuple[str, str], list[int]]:
        """The PE files by their architecture and lower-case name."""
        ids: dict[tuple[str, str], list[int]] = {}
        for object_id, arch, name in self._session.fetch_rows(_FILES, []):
            ids.setdefault((arch, name.rpartition("/")[2].lower()), []).append(object_id)
        return ids

    def _find_libraries(self, arch: str, library: str) -> list[int]:
        """Return the files named `library`. The system maps an API set to a DLL, so any may be meant."""
        library = library.lower()
        ids = self._ids_by_name.get((arch, library)) or self._ids_by_name.get((arch, f"{library}.dll"), [])
        if not ids and library.startswith(_API_SET_PREFIXES):
            return [
                object_id for key, ids in self._ids_by_name.items() if key[0] == arch for object_id in ids
            ]
        return ids

    def _iter_exported_functions(self, arch: str, library: str, name: str) -> Iterator[Function]:
        exports = {(library, name)}
        for _ in range(_MAX_FORWARDS):
            forwarded = set()
            for library, name in sorted(exports):
                for object_id in self._find_libraries(arch, library):
                    if object_id not in self._export_tables:
                        self._export_tables[object_id] = _ExportTable(self._session, object_id)
                    table = self._export_tables[object_id]
                    ordinal = table.find_ordinal(name)
                    if ordinal is None:
                        continue
                    if ordinal in table.forwarders:
                        target_library, _, target = table.forwarders[ordinal].rpartition(".")
                        forwarded.add((target_library, target))
                    else:
                        rows = self._session.fetch_rows(_FUNCTIONS, [table.names[ordinal], object_id])
                        yield from (Function(*row) for row in rows)
            exports = forwarded
