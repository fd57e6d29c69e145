"""Printing records as text, JSON Lines or CSV."""

import io
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import typer

from cidx.cli.options import FormatName, iter_operand_batches
from cidx.cli.terminal import escape_unprintable, print_notice
from cidx.queries.base.records import Miss

TextFormatter = Callable[[list[Any]], Iterable[str]]
RecordDecorator = Callable[[Any], Any]
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")
_QUERY_BATCH_SIZE = 10_000
_WRITE_BATCH_SIZE = 64


def _write(texts: Iterable[str]) -> None:
    """Write `texts` in batches, since standard output may be unbuffered."""
    remaining = iter(texts)
    while batch := list(islice(remaining, _WRITE_BATCH_SIZE)):
        sys.stdout.write("".join(batch))


def write_lines(lines: Iterable[str]) -> None:
    _write(f"{line}\n" for line in lines)


def write_json(records: list[Any]) -> None:
    from cidx.cli.render.json_lines import JsonEncoder

    _write(map(JsonEncoder().encode_line, records))


def _make_csv_encoder() -> Callable[[Sequence[object]], str]:
    import csv

    text = io.StringIO()
    # Before Python 3.13, the writer quotes only the line-end characters that are in its terminator.
    writer = csv.writer(text, lineterminator="\r\n")
    is_terminal = sys.stdout.isatty()

    def encode_row(row: Sequence[object]) -> str:
        """Encode `row`, prefixing an apostrophe to text that a spreadsheet would evaluate as a formula."""
        text.seek(0)
        text.truncate()
        cells = [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell
            for cell in row
        ]
        if is_terminal:
            cells = [escape_unprintable(cell) if isinstance(cell, str) else cell for cell in cells]
        writer.writerow(cells)
        return f"{text.getvalue()[:-2]}\n"

    return encode_row


def write_csv(rows: Iterable[Sequence[object]]) -> None:
    _write(map(_make_csv_encoder(), rows))


def _format_csv_cell(value: object, is_address: bool) -> object:
    if isinstance(value, tuple):
        separator = " " if type(value) is tuple else ".."
        return separator.join(str(_format_csv_cell(part, is_address or separator == "..")) for part in value)
    if isinstance(value, bool):
        return int(value)
    return hex(value) if is_address and isinstance(value, int) else value


class Printer:
    """Prints the results of one command, and exits with status 1 if any result was a miss.

    The fields of `record_type` are the CSV columns; `flatten` converts a nested record to those fields.
    A miss is a separate record in JSON, and otherwise a notice, unless `record_type` has a `miss` field.
    `decorate` replaces each record just before it is formatted.
    """

    def __init__(
        self,
        format: FormatName,
        format_text: TextFormatter,
        record_type: Any,
        flatten: Callable[[Any], Any] | None = None,
        decorate: RecordDecorator | None = None,
    ) -> None:
        self._decorate = decorate
        self._format, self._format_text, self._record_type, self._flatten = (
            format,
            format_text,
            record_type,
            flatten,
        )
        self._shows_misses = format == "json" or "miss" in record_type._fields
        self._has_miss = False
        if format == "csv":
            write_csv([[name.removesuffix("_") for name in record_type._fields]])

    def _make_renderer(self) -> Callable[[list[Any]], Iterable[str]]:
        render, decorate = self._make_format_renderer(), self._decorate
        return (lambda records: render(list(map(decorate, records)))) if decorate else render

    def _make_format_renderer(self) -> Callable[[list[Any]], Iterable[str]]:
        if self._format == "text":
            return lambda records: (f"{line}\n" for line in (self._format_text(records) if records else ()))
        from cidx.cli.render.json_lines import JsonEncoder, is_address

        if self._format == "json":
            json_line = JsonEncoder().encode_line
            return lambda records: map(json_line, records)
        csv_line, flatten = _make_csv_encoder(), self._flatten or tuple
        are_addresses = [
            is_address(self._record_type.__annotations__[name]) for name in self._record_type._fields
        ]
        return lambda records: (
            csv_line(list(map(_format_csv_cell, flatten(record), are_addresses))) for record in records
        )

    def _filter_misses(self, records: list[Any]) -> list[Any]:
        if Miss not in map(type, records):
            return records
        self._has_miss = True
        if self._shows_misses:
            return records
        for miss in (record for record in records if type(record) is Miss):
            print_notice(f"{miss.query}: {miss.miss}")
        return [record for record in records if type(record) is not Miss]

    def print(self, records: list[Any]) -> None:
        _write(self._make_renderer()(self._filter_misses(records)))
        sys.stdout.flush()

    def print_repeating(self, batches: Iterable[list[Any]], cache_size: int) -> None:
        """Print `batches` of recurring records, caching the text of the `cache_size` most recently used."""

        @lru_cache(cache_size)
        def render_record(record: Any) -> str:
            return "".join(render([record]))

        for records in batches:
            render = self._make_renderer()
            _write(map(render_record, self._filter_misses(records)))
            sys.stdout.flush()

    def print_address_results(
        self, addresses: list[str], query: Callable[[list[str]], Iterable[list[Any]]]
    ) -> None:
        """Print the results of `query` for `addresses`, in input order.

        Adjacent addresses are queried together and rendered while their records are in the CPU cache.
        """
        texts = dict.fromkeys(addresses, "")
        ordered = sorted(sorted(texts), key=len)
        for start in range(0, len(ordered), _QUERY_BATCH_SIZE):
            render, batch = self._make_renderer(), ordered[start : start + _QUERY_BATCH_SIZE]
            texts.update(
                zip(
                    batch,
                    ["".join(render(self._filter_misses(records))) for records in query(batch)],
                    strict=True,
                )
            )
        _write(map(texts.__getitem__, addresses))
        sys.stdout.flush()

    def finish(self) -> None:
        if self._has_miss:
            raise typer.Exit(1)


def add_empty_notice(
    query: Callable[[Any], list[Any]], format: FormatName, message: str
) -> Callable[[Any], list[Any]]:
    """Wrap `query` so that text output says `message` for an operand that has no records."""

    def run_query(name: str | None) -> list[Any]:
        records = query(name)
        if not records and format == "text":
            print_notice(f"{name}: {message}" if name else message)
        return records

    return run_query


def print_query_results(operands: list[str], query: Callable[[str], list[Any]], printer: Printer) -> None:
    for batch in iter_operand_batches(operands):
        for operand in batch:
            printer.print(query(operand))
    printer.finish()
