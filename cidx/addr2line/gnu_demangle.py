"""Demangled names in GNU's syntax: `> >`, `{lambda()#1}` and `[clone .cold]`, where LLVM differs."""

import ctypes
from collections.abc import Callable
from functools import cache

from cidx.core.demangle import demangle, is_rust


@cache
def _load_gnu_demangler() -> Callable[[str], str | None]:
    """Load the binutils demangler from libstdc++. It returns None for names that would recurse too deeply."""
    try:
        library = ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return lambda name: None
    cxa_demangle, free = library["__cxa_demangle"], library["free"]
    cxa_demangle.restype, free.restype = ctypes.c_void_p, None
    free.argtypes = [ctypes.c_void_p]

    def demangle_gnu(name: str) -> str | None:
        buffer = cxa_demangle(name.encode(errors="surrogateescape"), None, None, None)
        if not buffer:
            return None
        text = ctypes.string_at(buffer)
        free(buffer)
        return text.decode(errors="surrogateescape")

    return demangle_gnu


def demangle_in_style(name: str, style: str) -> str:
    """Demangle the linkage name `name` in `style`, one of addr2line's demangling styles."""
    if is_rust(name):
        return demangle(name) if style in ("auto", "rust") else name
    if name.startswith("_Z") and style in ("auto", "gnu-v3"):
        return _load_gnu_demangler()(name) or demangle(name)
    return name
