"""Names in the index that resemble a mistyped one or complete a prefix. No query reads more than a part of an index."""

import json
import os
import re

from cidx.core.demangle import demangle, extract_base_name
from cidx.core.failures import Failure, Reason
from cidx.core.spelling import find_similar_names, format_suggestions, iter_single_edits
from cidx.queries.base.selection import is_glob
from cidx.queries.base.session import Session, format_json_array

_MAX_SUGGESTED_MISSES = 100  # for each session: a suggestion costs as much as a hundred lookups
_MAX_WORD_LENGTH = 100
_MAX_COMPLETIONS = 1000
_IS_SELECTED = "+object_id IN (SELECT value FROM json_each(:ids))"
# The names one edit away, and the neighbours in sort order, which differ only near their ends.
_CANDIDATES = f"""
SELECT j.value FROM json_each(:edits) j WHERE EXISTS (SELECT 1 FROM {{0}} WHERE {{1}} = j.value AND {_IS_SELECTED})
UNION SELECT * FROM (SELECT DISTINCT {{1}} FROM {{0}} WHERE {{1}} > :word AND {_IS_SELECTED} ORDER BY 1 LIMIT 10)
UNION SELECT * FROM (SELECT DISTINCT {{1}} FROM {{0}} WHERE {{1}} < :word AND {_IS_SELECTED} ORDER BY 1 DESC LIMIT 10)
"""
_FULL_NAMES = f"SELECT DISTINCT demangled FROM symbols WHERE base_name = :word AND {_IS_SELECTED} LIMIT 100"
_COMPLETIONS = f"""
SELECT DISTINCT {{1}} FROM {{0}} WHERE {{1}} >= :word AND {{1}} < :word || char(0x10ffff) AND {_IS_SELECTED}
ORDER BY 1 LIMIT {_MAX_COMPLETIONS}
"""


def _may_suggest(session: Session, word: str) -> bool:
    session.suggestion_count += 1
    is_plain = 0 < len(word) <= _MAX_WORD_LENGTH and not is_glob(word)
    return is_plain and session.suggestion_count <= _MAX_SUGGESTED_MISSES


def _find_similar(session: Session, ids: list[int], word: str, *sources: tuple[str, str]) -> list[str]:
    """Return the values like `word` in the indexed columns `sources`, which are (relation, column) pairs."""
    values = {
        "ids": format_json_array(ids),
        "word": word,
        "edits": json.dumps([*set(iter_single_edits(word))]),
    }
    names = [name for source in sources for name in session.fetch_column(_CANDIDATES.format(*source), values)]
    return find_similar_names(word, names)


def suggest_symbols(session: Session, ids: list[int], text: str, *, with_inlined: bool = False) -> str:
    """Return the clause that suggests symbols for the operand `text`, which names none in the objects `ids`."""
    name = demangle(re.sub(r"\s*\+\s*\d[\w/]*$", "", text))
    word = extract_base_name(name)
    if not _may_suggest(session, word):
        return ""
    # If the identifier exists, the mistake is in its scope or parameters.
    full_names = session.fetch_column(_FULL_NAMES, {"ids": format_json_array(ids), "word": word})
    if full_names := [full_name for full_name in full_names if full_name != name]:
        return format_suggestions(find_similar_names(name, full_names) or sorted(full_names, key=len))
    sources = [("symbols", "base_name"), *[("_names", "base_name")] * with_inlined]
    return format_suggestions(_find_similar(session, ids, word, *sources))


def add_suggestions(session: Session, ids: list[int], text: str, failure: Failure) -> Failure:
    """Return `failure`, with similar symbols in its message if the operand `text` is an unknown name."""
    if failure.reason is not Reason.UNKNOWN_NAME:
        return failure
    return failure._replace(message=failure.message + suggest_symbols(session, ids, text))


def suggest_files(session: Session, ids: list[int], path: str) -> str:
    """Return the clause that suggests source files for `path`, which names none in the objects `ids`."""
    name = os.path.basename(path)
    return (
        format_suggestions(_find_similar(session, ids, name, ("files", "name")))
        if _may_suggest(session, name)
        else ""
    )


def list_symbol_completions(session: Session, ids: list[int], prefix: str) -> list[str]:
    values = {"ids": format_json_array(ids), "word": prefix}
    return session.fetch_column(_COMPLETIONS.format("symbols", "base_name"), values)
