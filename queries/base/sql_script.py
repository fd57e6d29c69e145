"""Split an SQL script into statements, and distribute positional parameters among them."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from cidx.core.errors import BadRequest

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_QUOTED = r"""'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^]]*]?"""
_SEMICOLON = re.compile(rf"{_COMMENT}|{_QUOTED}|(;)", re.DOTALL)
_PLACEHOLDER = re.compile(rf"{_COMMENT}|{_QUOTED}|(\?[0-9]{{0,9}}|(?:[:@]|(?<![\w$])\$)[\w$]+)", re.DOTALL)
_BLANK = re.compile(rf"(?:[\s;]|{_COMMENT})*+", re.DOTALL)


def split_statements(script: str) -> list[str]:
    """Return the statements of `script` that are not only comments, in time linear in its length."""
    statements = []
    statement_start = segment_start = 0
    for token in _SEMICOLON.finditer(script):
        if not token[1]:
            continue
        # Only a trigger spans semicolons. The prefix restores that state without rescanning its body.
        prefix = "" if segment_start == statement_start else "CREATE TRIGGER;"
        if sqlite3.complete_statement(prefix + script[segment_start : token.end()]):
            statements.append(script[statement_start : token.end()])
            statement_start = token.end()
        segment_start = token.end()
    statements.append(script[statement_start:])
    return [statement for statement in statements if not _BLANK.fullmatch(statement)]


def _iter_parameter_slices(statements: list[str]) -> Iterator[slice]:
    """Yield the part of the parameter list that each statement binds."""
    consumed_count = 0
    for statement in statements:
        parameter_count, start = 0, consumed_count
        names: set[str] = set()
        for placeholder in filter(None, _PLACEHOLDER.findall(statement)):
            if placeholder == "?":
                parameter_count += 1
            elif placeholder.startswith("?"):
                parameter_count, start = max(parameter_count, int(placeholder[1:])), 0
            elif placeholder not in names:
                names.add(placeholder)
                parameter_count += 1
        yield slice(start, start + parameter_count)
        consumed_count = max(consumed_count, start + parameter_count)


def distribute_parameters(statements: list[str], parameters: Sequence[Any]) -> list[Sequence[Any]]:
    """Return each statement's parameters: `?` takes the next unused value, and `?N` takes value N."""
    if len(statements) == 1:
        return [parameters]
    slices = list(_iter_parameter_slices(statements))
    expected_count = max(part.stop for part in slices)
    if expected_count != len(parameters):
        raise BadRequest(
            f"SQL: wrong number of parameters: the script uses {expected_count}, and {len(parameters)} were given"
        )
    return [parameters[part] for part in slices]
