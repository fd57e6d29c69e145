"""Suggestions for a mistyped name."""

from collections.abc import Iterable, Iterator

_MAX_SUGGESTIONS = 3
_MIN_SIMILARITY = 0.7
_ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."


def iter_single_edits(word: str) -> Iterator[str]:
    """Yield `word` in other cases, and with one character deleted, swapped with the next, replaced or inserted."""
    yield from (word.lower(), word.upper(), word.capitalize())
    for index in range(len(word) + 1):
        head, tail = word[:index], word[index:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        for character in _ALPHABET:
            yield from (head + character + tail[1:], head + character + tail)


def find_similar_names(text: str, names: Iterable[str]) -> list[str]:
    """Return the few `names` that most resemble `text`, ignoring case, the closest first."""
    from difflib import get_close_matches  # only a miss pays for the import

    spellings = {name.lower(): name for name in sorted(names) if name != text}
    matches = get_close_matches(text.lower(), spellings, _MAX_SUGGESTIONS, _MIN_SIMILARITY)
    return [spellings[match] for match in matches]


def format_suggestions(names: list[str]) -> str:
    """Return the clause that ends a message with `names`; empty if there are none."""
    return f"; did you mean {' or '.join(names[:_MAX_SUGGESTIONS])}?" if names else ""
