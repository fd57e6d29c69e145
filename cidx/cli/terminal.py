"""Terminal output. Names come from untrusted binaries, so their control characters are escaped."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice

_STYLES = {"name": "1", "address": "33", "location": "36", "faint": "2", "warning": "31"}
_MEASURED_ROW_COUNT = 1000
_MAX_PADDED_WIDTH = 60
_MAX_QUOTED_LENGTH = 80


def escape_unprintable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )


@cache
def is_color_enabled() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


class TextStyler:
    """Escapes unprintable characters, and adds ANSI colors if standard output is a terminal."""

    def __init__(self) -> None:
        self._is_color_enabled = is_color_enabled()

    def __call__(self, text: str, style: str) -> str:
        return (
            f"\x1b[{_STYLES[style]}m{escape_unprintable(text)}\x1b[0m"
            if self._is_color_enabled and text
            else escape_unprintable(text)
        )


def print_notice(message: str, keep_lines: bool = False) -> None:
    lines = message.split("\n") if keep_lines else [message]
    print("cidx:", "\n".join(map(escape_unprintable, lines)), file=sys.stderr)


def format_source_location(file: str | None, line: int | None, column: int | None = None) -> str:
    if file is None:
        return ""
    return file if line is None else f"{file}:{line}" if column is None else f"{file}:{line}:{column}"


def format_instruction(instruction: str, target: str | None) -> str:
    return escape_unprintable(
        f"{instruction} <{target}>" if target and not instruction.endswith(target) else instruction
    )


def quote_string(text: str) -> str:
    """Return `text` as a C string literal, shortened if it is long."""
    escaped = escape_unprintable(text[:_MAX_QUOTED_LENGTH].replace("\\", "\\\\").replace('"', '\\"'))
    return f'"{escaped}"{"..." if len(text) > _MAX_QUOTED_LENGTH else ""}'


def format_data_target(address: int | None, name: str | None, text: str | None, through_slot: bool) -> str:
    """Return the known parts of a data target: `0x4010 <message> "hello"`."""
    parts = [] if address is None else [hex(address)]
    parts += [escape_unprintable(f"<{name}{'@got' if through_slot else ''}>")] if name else []
    return " ".join([*parts, quote_string(text)] if text else parts)


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Yield `rows` as aligned columns, with numbers right-aligned.

    Column widths are computed from the first rows only, so that the remaining rows are streamed.
    """
    remaining = iter(rows)
    measured_rows = list(islice(remaining, _MEASURED_ROW_COUNT))
    texts = [list(map(_format_cell, row)) for row in (header, *measured_rows)]
    widths = [min(max(map(len, column)), _MAX_PADDED_WIDTH) for column in zip(*texts, strict=True)]
    justifiers = [
        str.rjust if any(isinstance(value, int | float) for value in column) else str.ljust
        for column in zip(header, *measured_rows, strict=True)
    ]
    for cells in chain(texts, (map(_format_cell, row) for row in remaining)):
        yield "  ".join(
            [justify(cell, width) for justify, cell, width in zip(justifiers, cells, widths, strict=True)]
        ).rstrip()


def _format_cell(value: object) -> str:
    return "" if value is None else escape_unprintable(str(value))
