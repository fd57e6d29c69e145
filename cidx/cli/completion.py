"""Shell completion of symbols, objects and labels, from the index that the command line names."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

from cidx.core.errors import CidxError

if TYPE_CHECKING:
    from cidx.queries.base.session import Session

# A shell inserts a completion unquoted, and names come from untrusted binaries.
_SHELL_SAFE_WORD = r"[\w/][\w.+@/-]*"
_OBJECT_NAMES = """
SELECT name FROM objects WHERE state = 'current' UNION SELECT name FROM object_paths WHERE is_current
UNION SELECT path FROM object_paths WHERE is_current AND instr(?, '/')
"""
_LABELS = "SELECT DISTINCT label FROM object_paths WHERE label IS NOT NULL"


def _complete(
    context: typer.Context, prefix: str, fetch_names: "Callable[[Session], Iterable[str]]"
) -> list[str]:
    from cidx.api.index import Index

    try:
        with Index(context.params.get("db")) as index, index.pool.acquire_session() as session:
            names = sorted(fetch_names(session))
    except CidxError:
        return []
    return [name for name in names if name.startswith(prefix) and re.fullmatch(_SHELL_SAFE_WORD, name)]


def complete_symbol(context: typer.Context, incomplete: str) -> list[str]:
    from cidx.queries.base.selection import Selector, select_objects
    from cidx.queries.lookup.suggestions import list_symbol_completions

    selector = Selector(*(context.params.get(name) or None for name in ("object", "label", "target")))
    return _complete(
        context,
        incomplete,
        lambda session: list_symbol_completions(session, select_objects(session, selector), incomplete),
    )


def complete_object(context: typer.Context, incomplete: str) -> list[str]:
    return _complete(context, incomplete, lambda session: session.fetch_column(_OBJECT_NAMES, [incomplete]))


def complete_label(context: typer.Context, incomplete: str) -> list[str]:
    return _complete(context, incomplete, lambda session: session.fetch_column(_LABELS))
