"""Finding symbols by name: mangled, demangled, partly qualified, or a glob."""

import json
from typing import Any, NamedTuple

from cidx.core.demangle import demangle, is_swift_mangled, list_base_names, may_be_fortran_mangled
from cidx.queries.base.selection import is_glob, to_sqlite_glob
from cidx.queries.base.session import Session, format_json_array

_SYMBOLS = """
SELECT object_id, name, demangled, address, size, kind, binding, version, size_inferred, file_offset FROM symbols
WHERE {} AND {}object_id IN (SELECT value FROM json_each(:ids)) ORDER BY +object_id, id
"""
_BY_NAME = _SYMBOLS.format("(name = :text OR base_name IN (SELECT value FROM json_each(:bases)))", "+")
_BY_FORTRAN_NAME = _SYMBOLS.format("base_name IN (SELECT value FROM json_each(:fortran_bases))", "+")
# The symbols of functions that the compiler renamed, as gfortran does a program to MAIN__. Clones keep their name.
_RENAMED_SYMBOLS = """id IN (
  SELECT y.id FROM _names n CROSS JOIN json_each(n.scopes) d CROSS JOIN _scopes s ON s.id = n.first_scope_id + d.value
  CROSS JOIN symbols y ON y.object_id = s.object_id AND y.address = s.address
  WHERE n.base_name = :text AND n.name = :text AND s.parent_id IS NULL AND +y.base_name != :text AND y.kind = 'function'
    AND +n.object_id IN (SELECT value FROM json_each(:ids)))"""
_BY_SOURCE_NAME = _SYMBOLS.format(_RENAMED_SYMBOLS, "+")
_BY_GLOB = _SYMBOLS.format("(name GLOB :text OR demangled GLOB :text OR demangled GLOB :text || '(*')", "")
_SIGNATURE_REPLACEMENTS = (
    *((", ", ","), (" *", "*"), (" &", "&"), ("(void)", "()"), ("::<", "<")),
    *(
        (f"{before}{keyword} ", before)
        for before in "(<,"
        for keyword in ("struct", "class", "union", "enum")
    ),
)


class SymbolRow(NamedTuple):
    object_id: int
    name: str
    demangled: str
    address: int  # signed
    size: int
    kind: str
    binding: str
    version: str | None
    size_inferred: int
    file_offset: int | None


def _strip_template_arguments(name: str) -> str:
    parts, depth = [], 0
    for fragment in name.split("<"):
        # `rest` follows the bracket that closes the outermost open one, if this fragment has that bracket.
        *closed, rest = fragment.split(">", depth)
        depth -= len(closed)
        parts.append("" if depth else rest)
        depth += 1
    return "".join(parts)


def _contains_name(demangled: str, text: str) -> bool:
    index = demangled.find(text)
    while index >= 0:
        if demangled[index - 1 : index] in ("", " ", ":") and demangled[
            index + len(text) : index + len(text) + 1
        ] in (
            "",
            "(",
            "<",
            "[",
            " ",
        ):
            return True
        index = demangled.find(text, index + 1)
    return False


def _normalize_signature(name: str) -> str:
    """Remove what demanglers and people write differently: spaces, MSVC's keywords, and Rust's `::` before `<`."""
    for old, new in _SIGNATURE_REPLACEMENTS:
        name = name.replace(old, new)
    return name


def _list_rust_paths(demangled: str) -> list[str]:
    """Return `Type::method` and `Trait::method` for a method whose path has its impl in angle brackets."""
    start = 0 if demangled.startswith("<") else demangled.find("<impl ")
    depth = 0
    for end in range(start, len(demangled)) if start >= 0 else ():
        depth += (demangled[end] == "<") - (demangled[end] == ">" and demangled[end - 1] != "-")
        if depth == 0:
            implementation = _strip_template_arguments(demangled[start + 1 : end].replace("->", ""))
            owners = implementation.removeprefix("impl ").replace(" for ", " as ").split(" as ")
            return [owner.lstrip("&") + demangled[end + 1 :] for owner in owners]
    return []


def matches_name(demangled: str, text: str, name: str | None = None) -> bool:
    """Return whether `text` selects `demangled`, which has the same base name. `name` is its mangled form, if any.

    For example, `area`, `Shape::area` and `area(int)` all select `Shape::area(int)`.
    """
    if name and is_swift_mangled(name):
        from cidx.core.dotted_names import matches_swift_name

        return matches_swift_name(name, demangled, text)
    if "." in demangled and name in (None, demangled):
        from cidx.core.dotted_names import matches_go_name

        if matches_go_name(demangled, text):
            return True
    text = _normalize_signature(text)
    spellings = map(_normalize_signature, [demangled, *_list_rust_paths(demangled)])
    return any(
        _contains_name(spelling, text) or _contains_name(_strip_template_arguments(spelling), text)
        for spelling in spellings
    )


def matches_fortran_name(name: str, demangled: str, text: str) -> bool:
    """Return whether `text`, in any case, is the name in Fortran source of the symbol `name`."""
    text = text.lower()
    if demangled != name:
        return may_be_fortran_mangled(name) and _contains_name(demangled, text)
    identifier, _, number = name.partition(".")
    return name == f"{text}_" or (identifier == text and number.isdigit())  # external, or contained


def make_name_parameters(ids: list[int], text: str) -> dict[str, Any]:
    base_names = list_base_names(demangle(text))
    fortran_name = base_names[0].lower()
    return {
        "ids": format_json_array(ids),
        "text": text,
        "bases": json.dumps(base_names),
        "fortran_bases": json.dumps([fortran_name, f"{fortran_name}_"]),
    }


def find_symbols(session: Session, ids: list[int], text: str) -> list[SymbolRow]:
    """Return the symbols that `text` names. It is a glob only if none matches literally: `f(char*)` has a `*`."""
    parameters = make_name_parameters(ids, text)

    def fetch_symbols(query: str, **overrides: str) -> list[SymbolRow]:
        return [SymbolRow(*row) for row in session.fetch_rows(query, parameters | overrides)]

    matches = [
        row
        for row in fetch_symbols(_BY_NAME)
        if text in (row.name, f"{row.name}{row.version}") or matches_name(row.demangled, text, row.name)
    ]
    if matches:
        return matches
    if is_glob(text):
        return fetch_symbols(_BY_GLOB, text=to_sqlite_glob(text))
    return [
        row for row in fetch_symbols(_BY_FORTRAN_NAME) if matches_fortran_name(row.name, row.demangled, text)
    ] or fetch_symbols(_BY_SOURCE_NAME)


def find_addressable(session: Session, ids: list[int], text: str) -> list[SymbolRow]:
    """Return one symbol for each address that the name `text` resolves to, preferring exact names."""
    rows = [row for row in find_symbols(session, ids, text) if row.kind not in ("tls", "absolute")]
    exact = [row for row in rows if text in (row.name, row.demangled)]
    non_clones = [
        row for row in rows if " (." not in row.demangled
    ]  # LLVM's spelling of a clone: f() (.cold)
    return list(
        {(row.object_id, row.address): row for row in reversed(exact or non_clones or rows)}.values()
    )[::-1]
