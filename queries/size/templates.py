"""The template that a demangled function name is an instantiation of."""

import re
from typing import Final

from mypy_extensions import i64

from cidx.core.demangle import STUB_SUFFIX

# Symbols in an operator's name are not brackets. LLVM writes operator< <int> without the space.
_OPERATOR: Final = re.compile(
    r"operator(?:\(\)|\[\]|<=>|<<=?(?=[<( ]|$)|>>=?|->\*?|[<>]=?|[-+*/%^&|~!=,]{1,2}| [^(<]+)"
)
_ANONYMOUS_NAMESPACE: Final = "(anonymous namespace)"
_GO_TYPE_ARGUMENTS: Final = re.compile(r"\[go\.shape\..*\]")


def _skip_brackets(name: str, position: i64) -> i64:
    """Return the index after the bracket that closes the one at `position`, or -1 if there is none."""
    angle_depth: i64 = 0
    parenthesis_depth: i64 = 0  # in parentheses, < and > may be comparisons
    while position < len(name):
        character: i64 = ord(name[position])
        if character == ord("("):
            parenthesis_depth += 1
        elif character == ord(")"):
            parenthesis_depth -= 1
        elif parenthesis_depth == 0 and character == ord("<"):
            angle_depth += 1
        elif parenthesis_depth == 0 and character == ord(">") and ord(name[position - 1]) != ord("-"):
            angle_depth -= 1
        elif character == ord("r") and position >= 7 and ord(name[position - 1]) == ord("o"):
            operator = _OPERATOR.match(name, position - 7)
            position = operator.end() - 1 if operator else position
        position += 1
        if angle_depth <= 0 and parenthesis_depth <= 0:
            return position
    return -1


def derive_template_name(name: str) -> str:
    """Return `name` without return type, template arguments and parameters, or unchanged if it is no instantiation."""
    if "<" not in name:
        return _GO_TYPE_ARGUMENTS.sub("[...]", name) if "[" in name else name
    if name.endswith(STUB_SUFFIX) and name.count(STUB_SUFFIX) == 1:  # a stub is not an instantiation
        return derive_template_name(name.removesuffix(STUB_SUFFIX)) + STUB_SUFFIX
    parts: list[str] = []
    copied_end: i64 = 0  # the text before it is in `parts`, or is dropped
    path_depth: i64 = 0  # within Rust's <Type as Trait> and <impl Trait for Type>
    has_arguments = False
    position: i64 = 0
    while position < len(name):
        character: i64 = ord(name[position])
        end = position + 1
        if character == ord("o") and (position == 0 or name[position - 1] in ": "):
            operator = _OPERATOR.match(name, position)
            end = operator.end() if operator else end
            if operator and name.startswith(" <", end):
                end += 1
        elif character == ord("<") and (position == 0 or name.startswith("impl ", end)):
            path_depth += 1
        elif character == ord("<"):
            end = _skip_brackets(name, position)
            parts += [name[copied_end:position], "<>"]
            copied_end, has_arguments = end, True
        elif path_depth > 0:
            path_depth -= 1 if character == ord(">") else 0
        elif character == ord(" "):  # what came before is the return type
            parts, copied_end, has_arguments = [], end, False
        elif character == ord("(") or character == ord("{"):
            end = _skip_brackets(name, position) if character == ord("(") else name.find("}", position) + 1
            is_in_return_type = position == copied_end == 0 or name.endswith(
                ("decltype", "decltype "), 0, position
            )
            if character == ord("(") and not (
                is_in_return_type or name.startswith(_ANONYMOUS_NAMESPACE, position)
            ):
                parts.append(name[copied_end:position])
                scope_end: i64 = name.find("::", end)  # a lambda or a local class follows the parameters
                copied_end = end = len(name) if scope_end < 0 or end < 0 else scope_end
        if end <= position:
            return name
        position = end
    return "".join([*parts, name[copied_end:]]).lstrip("*&") if has_arguments else name
