"""The text of --print-source-context-lines."""

from functools import lru_cache

from cidx.addr2line.formatter import encode_line
from cidx.queries.lookup.source_files import read_unverified_source

_read_lines = lru_cache(64)(read_unverified_source)


def format_source_context(path: str, line: int, line_count: int) -> bytes:
    """Return `line_count` numbered lines of the file `path` around `line`, if cidx may read that file."""
    first = max(1, line - line_count // 2)
    last = first + line_count - 1
    width = len(str(last - 1))  # LLVM's, which is one short at a power of ten
    return b"".join(
        b"%*d %b: %b\n"
        % (
            width,
            number,
            b">" if number == line else b" ",
            b"\t".join(map(encode_line, text.decode("utf-8", "surrogateescape").split("\t"))),
        )
        for number, text in enumerate(_read_lines(path)[first - 1 : last], first)
    )
