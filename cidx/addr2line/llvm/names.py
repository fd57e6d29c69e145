"""Function names as llvm-symbolizer prints them."""

from contextlib import suppress
from functools import cache

from pycxxfilt import itanium_demangle

from cidx.core.demangle import (
    demangle,
    extract_base_name,
    is_itanium_mangled,
    is_mangled,
    is_rust,
)


@cache
def demangle_like_llvm(name: str) -> str:
    """Demangle a C++ or Rust `name`. A legacy Rust name keeps its hash and escapes, which suppressions may match."""
    demangled = demangle(name) if is_mangled(name) else name
    if demangled != name and is_itanium_mangled(name) and is_rust(name):
        with suppress(ValueError):
            return itanium_demangle(name) or name
    return demangled


@cache
def derive_short_name(name: str) -> str:
    """Return the unqualified name in the linkage name `name`, with its template arguments, as DW_AT_name has it."""
    demangled = demangle(name)
    if demangled == name:
        return name
    base_name = extract_base_name(demangled)
    # The function's own name is its last occurrence outside brackets.
    short_name, start, depth = base_name, None, 0
    for index, character in enumerate(demangled):
        is_base_name = demangled.startswith(base_name, index) and demangled[index - 1 : index] in ": *&"
        if depth == 0 and is_base_name:
            short_name, start = base_name, index
        if start is not None and index < start + len(base_name):
            continue  # an operator's brackets are not paired
        depth += (character in "<(") - (character in ">)")
        if start is not None and depth == 0:
            if character == ">":
                short_name = demangled[start : index + 1].replace(">>", "> >").replace(">>", "> >")
            start = None
    return short_name


def select_outermost_name(debug_name: str | None, symbol_name: str) -> str:
    """Return `symbol_name`, as LLVM does, unless it names another function that was folded into `debug_name`."""
    if debug_name is None or not is_mangled(debug_name) or symbol_name.startswith(debug_name):
        return symbol_name
    symbol_text, debug_text = demangle_like_llvm(symbol_name), demangle_like_llvm(debug_name)
    # A constructor's variants have one demangled name. Only a clone's is longer than that of its function.
    is_clone = symbol_text != debug_text and symbol_text.startswith(debug_text)
    return symbol_name if is_clone or not is_mangled(symbol_name) else debug_name
