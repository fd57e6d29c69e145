"""Finding the symbol of a name that another demangler wrote. NVIDIA's has `const T1 *` and `(bool)1`."""

import re
from collections import Counter

from cidx.queries.base.session import Session
from cidx.queries.logs.function_names import get_identifier, is_same_function
from cidx.queries.lookup.symbol_search import SymbolRow, find_addressable

# The cast of a template argument, a reference to a template parameter, and an anonymous namespace.
_VARYING_PARTS = re.compile(r"(?<=[<, ])\([\w: ]+\)(?=-?\d)|\bT\d+\b|<unnamed>|\(anonymous namespace\)")
_WORD = re.compile(r"\b(?!true\b|false\b)[A-Za-z_]\w*|[*&]")
_CONSTANT = re.compile(r"-?\b\d+(?=[ul]*\b)|\btrue\b|\bfalse\b")
_BOOLEANS = {"false": "0", "true": "1"}


def _count_words(name: str) -> Counter[str]:
    return Counter(_WORD.findall(_VARYING_PARTS.sub(" ", name)))


def _list_constants(name: str) -> list[str]:
    return [_BOOLEANS.get(word, word) for word in _CONSTANT.findall(name)]


def find_logged_symbols(session: Session, ids: list[int], name: str) -> list[SymbolRow]:
    """Return the symbols `name`; or else those of its identifier that have all its words, and the fewest others."""
    if (symbols := find_addressable(session, ids, name)) or "(" not in name:
        return symbols
    words, constants = _count_words(name), _list_constants(name)
    matches = [
        (symbol_words.total(), symbol)
        for symbol in find_addressable(session, ids, get_identifier(name))
        if is_same_function(name, symbol.name)
        and words <= (symbol_words := _count_words(symbol.demangled))
        and constants == _list_constants(symbol.demangled)
    ]
    fewest = min((count for count, _ in matches), default=0)
    return [symbol for count, symbol in matches if count == fewest]
