"""Comparing function names in logs with indexed names, which other tools may format differently."""

import re
from functools import lru_cache

from cidx.core.demangle import demangle, extract_base_name

_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b")
# A sanitizer reports its interceptor under the name of the intercepted function, and glibc has internal aliases.
_PREFIX = re.compile(r"^_*(?:interceptor_(?:trampoline_)?|GI_)?_*")


def get_identifier(name: str) -> str:
    """Return the identifier of a mangled or demangled `name`, as `symbols.base_name` has it."""
    return extract_base_name(_RUST_HASH.sub("", demangle(name)))


@lru_cache(4096)
def _split_name(name: str) -> tuple[str | None, str]:
    """Return the enclosing class or namespace, if it is a plain identifier, and the normalized identifier."""
    identifier = get_identifier(name)
    if re.match(r"operator\b", identifier):  # demanglers differ in how they write these
        return None, "operator"
    scope = re.search(rf"(?:^|[ :])(\w+)::{re.escape(identifier)}(?![\w:])", demangle(name).partition("<")[0])
    return scope and scope[1], _PREFIX.sub("", identifier)


def is_same_function(logged_name: str, indexed_name: str) -> bool:
    """Return whether both names may denote one function, ignoring parameters, templates and clone suffixes."""
    (logged_scope, logged), (indexed_scope, indexed) = _split_name(logged_name), _split_name(indexed_name)
    return logged == indexed and (logged_scope == indexed_scope or not (logged_scope and indexed_scope))
