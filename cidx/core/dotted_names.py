"""Go's and Swift's names, whose qualifiers are separated by dots: main.(*Queue).Push and Cart.weigh(scale:)."""

import re

_BRACKET = re.compile(r"([\[\]<>()])")
_POINTER_RECEIVER = re.compile(r"(?:^|(?<=\.))\(\*")
_SWIFT_FIXITY = re.compile(r" (?:in|pre|post)fix\b")
_SWIFT_MODIFIERS = re.compile(r"(?:static |specialized |merged |@objc )*")
_SWIFT_ACCESSORS = ("getter", "setter", "modify", "read", "willset", "didset")
_GO_ABI_SUFFIXES = ("abi0", "abiinternal")
# Go names an instantiation after the shapes of its arguments. Before 1.20 it also numbers them.
_GO_SHAPE = re.compile(r"go\.shape\.|_\d+(?=[,\]])| ")
_C_CLONE_SUFFIX = re.compile(r"\.(?:cold$|(?:cold|part|isra|constprop|lto_priv|llvm)\.\d)")


def _strip_brackets(name: str) -> str:
    """Remove the type arguments and parameters from `name`, and the punctuation of a Go pointer receiver."""
    if not _BRACKET.search(name):
        return name
    parts, depth = [], 0
    for token in _BRACKET.split(_POINTER_RECEIVER.sub("", name).replace("<-", "")):
        if token in ("[", "<", "("):
            depth += 1
        elif token in ("]", ">", ")"):
            depth = max(depth - 1, 0)
        elif depth == 0:
            parts.append(token)
    return "".join(parts)


def split_dotted_name(name: str) -> list[str]:
    """Return the components of `name`, those of a Go import path included."""
    path = _SWIFT_FIXITY.sub("", _strip_brackets(name)).replace("%2e", ".").replace("/", ".")
    components = [component for component in path.split(".") if component] or [name]
    return components[:-1] if len(components) > 1 and components[-1] in _GO_ABI_SUFFIXES else components


def _get_last_identifier(components: list[str]) -> str:
    """Return the last component that is not a number, as the 0 of Go's main.init.0 is."""
    return next((word for word in reversed(components) if not word.isdigit()), components[-1])


def _split_swift_name(demangled: str) -> list[str]:
    return split_dotted_name(_SWIFT_MODIFIERS.sub("", demangled, count=1))


def _strip_swift_accessor(components: list[str], demangled: str) -> list[str]:
    is_accessor = len(components) > 1 and components[-1] in _SWIFT_ACCESSORS and not demangled.endswith(")")
    return components[:-1] if is_accessor else components


def extract_go_base_name(name: str) -> str | None:
    """Return the identifier in `name`, or None if it is a clone of a C function that cgo linked in."""
    return None if _C_CLONE_SUFFIX.search(name) else _get_last_identifier(split_dotted_name(name))


def extract_swift_base_name(demangled: str) -> str:
    return _strip_swift_accessor(_split_swift_name(demangled), demangled)[-1]


def list_dotted_base_names(text: str) -> list[str]:
    """Return the base names that a Go or Swift name has if `text` selects it."""
    return [_get_last_identifier(split_dotted_name(text)), extract_swift_base_name(text)]


def find_go_runtime_spellings(names: list[str]) -> set[str]:
    """Return those of the aliases `names` that only repeat another as the runtime's table spells it.

    That table omits an ABI suffix, keeps middle dots, and before Go 1.21 abbreviates type arguments.
    """
    preferred_names: dict[tuple[str, ...], str] = {}
    for name in sorted(names, key=lambda name: ("[...]" not in name, "·" not in name, len(name))):
        preferred_names[tuple(split_dotted_name(name.replace("·", ".")))] = name
    return set(names).difference(preferred_names.values())


def _get_go_type_arguments(name: str) -> str | None:
    """Return the normalized type arguments of `name`, or None if it does not spell them out."""
    arguments = name[name.find("[") : name.rfind("]") + 1] if "[" in name else "[...]"
    return None if arguments == "[...]" else _GO_SHAPE.sub("", arguments)


def matches_go_name(name: str, text: str) -> bool:
    """Return whether `text` selects `name`: `Push`, `Queue.Push` and `(*Queue).Push` select main.(*Queue).Push."""
    components, typed = split_dotted_name(name), split_dotted_name(text)
    if typed[-1] == "init" and components[-1].isdigit():  # a package can have many
        components.pop()
    if components[-len(typed) :] != typed or any(bracket in text and bracket not in name for bracket in "[<"):
        return False
    if text.endswith(")"):  # Go's names have no parameters
        return False
    arguments, typed_arguments = _get_go_type_arguments(name), _get_go_type_arguments(text)
    return arguments is None or typed_arguments in (None, arguments)


def matches_swift_name(mangled: str, demangled: str, text: str) -> bool:
    """Return whether `text` selects the function, with or without its module, type and argument labels."""
    if "(" in text and not demangled.endswith(text[text.rindex("(") :]):
        return False
    components, typed = _split_swift_name(demangled), _split_swift_name(text)
    if any(" " in component for component in components):  # describes a closure, a thunk or metadata
        return text == demangled
    module = typed[0]
    has_module = mangled.lstrip("_")[2:].startswith(f"{len(module)}{module}")
    return any(
        candidate[-len(typed) :] == typed or (has_module and candidate == typed[1:])
        for candidate in (components, _strip_swift_accessor(components, demangled))
    )
