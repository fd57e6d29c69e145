"""Shortening names and paths for a terminal."""

import os
import re
from functools import lru_cache

_MAX_NAME_LENGTH = 80
_MAX_PATH_LENGTH = 48
_CACHE_SIZE = 4096
_ELLIPSIS = "..."
# Operators, whose angle brackets are not paired, and then the brackets themselves.
_TOKEN = re.compile(r"\boperator(?:<=>|<<(?![\w:])=?|>>=?|[<>]=?|\(\))|->| (?:<<|>>|[<>]=?) |[<>()]")
_OPENING_BRACKETS = {">": "<", ")": "("}


def _find_argument_lists(name: str) -> list[tuple[str, int, int, int]]:
    """Return the bracket, depth, start and end of each argument list in `name`, ordered by start.

    Rust's `<T as Trait>` and C++'s `(anonymous namespace)` follow no name, so they are not argument lists.
    """
    argument_lists = []
    open_brackets: list[tuple[str, int, bool]] = []
    depth, operator_end = 0, -1
    for token in _TOKEN.finditer(name):
        start, bracket = token.start(), token[0]
        if bracket.startswith("operator"):
            operator_end = token.end()
        elif bracket in ("<", "("):
            is_argument_list = (
                start == operator_end
                or (start > 0 and name[start - 1] not in " :<(&*")
                or (bracket == "<" and name.endswith("::", 0, start) and not name.startswith("<impl ", start))
            )
            open_brackets.append((bracket, token.end(), is_argument_list))
            depth += is_argument_list and bracket == "<"
        elif open_brackets and open_brackets[-1][0] == _OPENING_BRACKETS.get(bracket):
            bracket, arguments_start, is_argument_list = open_brackets.pop()
            if is_argument_list:
                depth -= bracket == "<"
                argument_lists.append((bracket, depth, arguments_start, start))
    return sorted(argument_lists, key=lambda argument_list: argument_list[2])


def _elide_spans(name: str, spans: list[tuple[int, int]]) -> str:
    parts, offset = [], 0
    for start, end in spans:
        if start >= offset and end - start > len(_ELLIPSIS):
            parts += [name[offset:start], _ELLIPSIS]
            offset = end
    return "".join([*parts, name[offset:]])


@lru_cache(_CACHE_SIZE)
def abbreviate_name(name: str) -> str:
    """Elide the nested template arguments of a long `name`; if that is not enough, all of them; then its parameters."""
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    argument_lists = _find_argument_lists(name)
    for brackets, min_depth in (("<", 1), ("<", 0), ("<(", 0)):
        abbreviation = _elide_spans(
            name,
            [
                (start, end)
                for bracket, depth, start, end in argument_lists
                if bracket in brackets and depth >= min_depth
            ],
        )
        if len(abbreviation) <= _MAX_NAME_LENGTH:
            break
    return abbreviation


def make_path_relative(path: str) -> str:
    """Return `path` relative to the working directory if it is under that directory, else unchanged."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


@lru_cache(_CACHE_SIZE)
def abbreviate_path(path: str) -> str:
    """Return `path` relative to the working directory, so that it can still be opened; else only its tail, if long."""
    if len(path) > _MAX_PATH_LENGTH:
        path = os.path.normpath(path)
    if (relative_path := make_path_relative(path)) != path or len(path) <= _MAX_PATH_LENGTH:
        return relative_path
    separators = [separator.start() for separator in re.finditer(r"[/\\]", path)]
    min_start = len(path) + len(_ELLIPSIS) - _MAX_PATH_LENGTH
    start = next((start for start in separators if start >= min_start), separators[-1] if separators else 0)
    return _ELLIPSIS + path[start:] if start > len(_ELLIPSIS) else path
