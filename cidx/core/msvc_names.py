"""Demangling MSVC's C++ names to the form that Itanium names have: the qualified name and the parameters."""

import re

from pycxxfilt import msvc_demangle

# An operator's angle brackets are not nested. A quotation opens with a backtick, or with an apostrophe after "for".
_NESTING_TOKEN = re.compile(
    r"operator(?:<=>|<<=?|>>=?|->\*?|[<>]=?)|(?P<open>[<`{]|(?<=for )')|(?P<close>[>'}])"
)
# The convention of a function pointer follows an opening parenthesis.
_CALLING_CONVENTION = re.compile(r"(?<![(\w])__(?:cdecl|pascal|eabi|[a-z]+call) ")
_VARIABLE_NAME = re.compile(r"(?<![\w:$])[\w:$]++(?=[)\[]|$)")
_STRING_LITERAL, _TYPE_DESCRIPTOR = "??_C", "??_R0"


def _mask_nested_text(declaration: str) -> str:
    """Replace template arguments and quotations by as many underscores."""
    parts, depth, position = [], 0, 0
    for token in _NESTING_TOKEN.finditer(declaration):
        if token["open"]:
            if depth == 0:
                parts.append(declaration[position : token.start()])
                position = token.start()
            depth += 1
        elif token["close"] and depth:
            depth -= 1
            if depth == 0:
                parts.append("_" * (token.end() - position))
                position = token.end()
    return "".join(parts) + declaration[position:]


def _find_declarator_end(masked: str, start: int) -> int:
    """Return where the declarator at `start` ends, which is before the rest of a returned pointer's type."""
    depth = 0
    for position in range(start, len(masked)):
        depth += (masked[position] == "(") - (masked[position] == ")")
        if depth < 0:
            return position
    return len(masked)


def demangle_msvc(name: str) -> str:
    """Demangle `name` without its access, calling convention, and return or variable type. Raises ValueError."""
    declaration = msvc_demangle(name) or ""
    if name.startswith((_STRING_LITERAL, _TYPE_DESCRIPTOR)):
        return declaration
    masked = _mask_nested_text(declaration)
    if convention := _CALLING_CONVENTION.search(masked):
        prefix = "[thunk]: " if declaration.startswith("[thunk]: ") else ""
        return prefix + declaration[convention.end() : _find_declarator_end(masked, convention.end())]
    variable = _VARIABLE_NAME.search(masked)
    return declaration[variable.start() : variable.end()] if variable else declaration
