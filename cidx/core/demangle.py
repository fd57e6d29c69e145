"""Demangling symbol names, finding the identifier in a name, and naming linker stubs."""

import re
from typing import Final

from mypy_extensions import i64
from pycxxfilt import itanium_demangle, rust_demangle

STUB_SUFFIX: Final = "@plt"
# An object that defines one of these symbols has Go code.
GO_RUNTIME_SYMBOLS: Final = frozenset(["runtime.text", "runtime.mallocgc"])

# Rust's legacy scheme is an Itanium nested name that ends in a hash, with its own escapes.
_RUST_HASH: Final = re.compile(r"17h[0-9a-f]{16}E(?:\..*)?$")
_RUST_ESCAPE: Final = re.compile(r"\$(?:u([0-9a-f]{2,5})|([A-Z]{1,2}))\$|\.\.|(?<![^:])_(?=\$)")
_RUST_CHARACTERS: Final = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}
# Template arguments may follow with no space: operator<<char> is operator<, and operator<<<char> is operator<<.
_OPERATOR: Final = re.compile(
    r"operator(?:\(\)|\[\]|->\*?|<=>|<<(?!\w)=?|>>=?|\+\+|--|&&|\|\||[-+*/%^&|!=<>]=?|[~,]"
    r"| (?:new|delete)(?:\[\])?| [^(]+)"
)
# LLVM's demanglers recurse, and their output can double with each few bytes of input.
_MAX_MANGLED_LENGTH: Final = 16_384
_SWIFT_PREFIXES: Final = ("$s", "$S", "$e", "_$s", "_$S", "_$e")
# These patterns are compiled on first use. Fortran's compilers put source names in lower case.
_GFORTRAN_MODULE_ENTITY: Final = r"__([a-z][a-z0-9_.]*)_MOD_([a-z_].*)"
_FLANG_ENTITY: Final = r"_Q(?:[MSF][a-z0-9_]*)*[PE][a-z][a-z0-9_]*"


def _unescape_rust(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16)).encode("utf-8", "backslashreplace").decode()
    return _RUST_CHARACTERS.get(match[2], match[0]) if match[2] else "::" if match[0] == ".." else ""


def is_itanium_mangled(name: str) -> bool:
    return name.startswith("_Z")


def is_msvc_mangled(name: str) -> bool:
    return name.startswith("?")


def is_swift_mangled(name: str) -> bool:
    return name.startswith(_SWIFT_PREFIXES)


def is_mangled(name: str) -> bool:
    """Return whether `name` has the prefix of a C++ or Rust mangling scheme."""
    return is_itanium_mangled(name) or name.startswith("_R") or is_msvc_mangled(name)


def has_cxx_external_linkage(name: str) -> bool:
    """Return whether `name` is a mangled C++ name that denotes the same entity in every translation unit."""
    return is_itanium_mangled(name) and not name.startswith("_ZL") and "_GLOBAL__N_" not in name


def format_stub_name(target: str) -> str:
    """Return the name that an index stores for a stub that jumps to the function named `target`."""
    return target + STUB_SUFFIX


def parse_stub_target(name: str, is_local: bool) -> str | None:
    """Return the name of the function that the symbol `name` is a stub for, or None if it names no stub.

    mold labels each stub with a local symbol, target$plt or target$pltgot.
    """
    if name.endswith(STUB_SUFFIX):
        return name.removesuffix(STUB_SUFFIX)
    if is_local and name.endswith(("$plt", "$pltgot")):
        return name.rpartition("$")[0]
    return None


def is_rust(name: str) -> bool:
    return name.startswith("_R") or ("17h" in name and _RUST_HASH.search(name) is not None)


def may_be_fortran_mangled(name: str) -> bool:
    return name.startswith("_Q") or (name.startswith("__") and "_MOD_" in name)


def _demangle_fortran(mangled: str) -> str:
    """Return `module::entity`, as gdb writes it, for a name from gfortran or flang."""
    entity = re.fullmatch(_GFORTRAN_MODULE_ENTITY, mangled)
    if entity:
        return f"{entity[1]}::{entity[2]}"
    return "::".join(re.findall("[a-z][a-z0-9_]*", mangled)) if re.fullmatch(_FLANG_ENTITY, mangled) else ""


def _demangle_swift(mangled: str) -> str:
    """Return the simplified form that Apple's tools print: no module, and argument labels without types."""
    from multi_demangle import DemangleOptions, demangle_symbol  # few objects have Swift

    symbol, dot, clone_suffix = mangled.partition(".")
    demangled: str = demangle_symbol(symbol, DemangleOptions.name_only())
    if demangled == symbol:
        return ""
    return f"{demangled} (.{clone_suffix})" if dot else demangled


def _demangle_unversioned(mangled: str) -> str:
    """Return the demangled name. For an invalid one, return "" or raise ValueError."""
    if is_itanium_mangled(mangled):
        hash_match = _RUST_HASH.search(mangled) if "17h" in mangled else None
        if hash_match:
            return _RUST_ESCAPE.sub(
                _unescape_rust, itanium_demangle(f"{mangled[: hash_match.start()]}E") or ""
            )
        return itanium_demangle(mangled) or ""
    if is_msvc_mangled(mangled):
        from cidx.core.msvc_names import demangle_msvc  # few objects are for Windows

        return demangle_msvc(mangled)
    if mangled.startswith("_R"):
        return rust_demangle(mangled) or ""
    return _demangle_swift(mangled) if is_swift_mangled(mangled) else _demangle_fortran(mangled)


def demangle(name: str) -> str:
    """Return the demangled C++, Rust, Swift or Fortran `name`, or `name` unchanged if it is none of these."""
    is_candidate = is_mangled(name) or is_swift_mangled(name) or may_be_fortran_mangled(name)
    if not is_candidate or len(name) > _MAX_MANGLED_LENGTH:
        return name
    # A version or a stub's suffix follows an @, which is also a part of MSVC's scheme.
    mangled = name.removesuffix(STUB_SUFFIX) if is_msvc_mangled(name) else name.partition("@")[0]
    try:
        demangled = _demangle_unversioned(mangled)
    except ValueError:
        return name
    return demangled + name[len(mangled) :] if demangled else name


def derive_base_name(name: str, demangled: str, is_go: bool) -> str:
    """Return the `base_name` column for `name`.

    `is_go` says that the object has Go code. Only that tells Go's main.parse from a C clone such as parse.avx2.
    """
    if is_swift_mangled(name) and demangled != name:
        from cidx.core.dotted_names import extract_swift_base_name

        return extract_swift_base_name(demangled.removesuffix(STUB_SUFFIX))
    if is_go and demangled == name and "." in name:
        from cidx.core.dotted_names import extract_go_base_name

        return extract_go_base_name(name.removesuffix(STUB_SUFFIX)) or extract_base_name(name)
    return extract_base_name(demangled)


def list_base_names(demangled: str) -> list[str]:
    """Return each value that `derive_base_name` can give for `demangled`, or for a name that it abbreviates."""
    base_names = [extract_base_name(demangled)]
    if "." in demangled or " " in demangled:
        from cidx.core.dotted_names import list_dotted_base_names

        base_names += list_dotted_base_names(demangled.removesuffix(STUB_SUFFIX))
    return base_names


def extract_base_name(demangled: str) -> str:
    """Return the identifier in `demangled`: no scope, return type, template arguments, parameters or clone suffix."""
    depth: i64 = 0
    start: i64 = 0  # of the current word
    base_start: i64 = 0
    base_end: i64 = 0
    in_signature = False  # past the parameters, where only qualifiers follow
    position: i64 = 0
    length: i64 = len(demangled)
    while position <= length:
        character: i64 = ord(demangled[position]) if position < length else ord(" ")
        is_opening = (
            character == ord("<") or character == ord("(") or character == ord("[") or character == ord("{")
        )
        is_closing = (
            character == ord(">") or character == ord(")") or character == ord("]") or character == ord("}")
        )
        if depth == 0 and position == start and character == ord("o"):
            operator = _OPERATOR.match(demangled, position)
            if operator:
                position = operator.end()
                continue
        if (
            is_opening
            or is_closing
            or character == ord(" ")
            or character == ord(":")
            or character == ord("@")
        ):
            if depth == 0 and position > start and not in_signature:
                base_start = start
                base_end = position
            if depth == 0 and character == ord("@"):
                break
            if depth == 0 and (character == ord("(") or character == ord(":")):
                in_signature = character == ord("(") and base_end > 0
            depth = depth + 1 if is_opening else max(depth - 1, 0) if is_closing else depth
            start = position + 1
        position += 1
    return demangled[base_start:base_end].partition(".")[0] or demangled
