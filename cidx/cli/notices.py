"""Grouping notices that differ only in the file that they are about."""

import os
import re

from cidx.cli.terminal import print_notice

_MAX_SHOWN_NOTICES = 3
_MAX_LISTED_NAMES = 10
_WORD = r"[^\s,;]+"

_subjects_by_template: dict[str, list[str]] = {}


def _is_variable(word: str) -> bool:
    """Return whether `word` looks like a path, a file name, a build id or a number."""
    return bool(re.search(r"[/.\d]", word))


def print_grouped_notice(message: str) -> None:
    """Print `message`, unless several like it have been printed: `print_notice_summaries` then counts it."""
    subject = next(filter(_is_variable, re.findall(_WORD, message)), "")
    template = re.sub(_WORD, lambda word: "..." if _is_variable(word[0]) else word[0], message)
    subjects = _subjects_by_template.setdefault(template, [])
    subjects.append(os.path.basename(subject.rstrip(":")))
    if len(subjects) <= _MAX_SHOWN_NOTICES:
        print_notice(message)


def print_notice_summaries() -> None:
    for template, subjects in _subjects_by_template.items():
        if hidden := subjects[_MAX_SHOWN_NOTICES:]:
            names = [*filter(None, dict.fromkeys(hidden))]
            names[_MAX_LISTED_NAMES:] = ["..."] * (len(names) > _MAX_LISTED_NAMES)
            suffix = f", for {', '.join(names)}" if names else ""
            print_notice(f'and {len(hidden):,} more like "{template}"{suffix}')
    _subjects_by_template.clear()
