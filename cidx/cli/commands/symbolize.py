"""`cidx symbolize`."""

import io
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Annotated, cast

import typer

from cidx.cli.log_input import iter_log_batches
from cidx.cli.notices import print_grouped_notice
from cidx.cli.options import Db, Debuginfod, Format, Label, Maps, Objects, Target, open_index
from cidx.cli.render.where import create_where_printer, format_doubt, format_source_frames
from cidx.cli.source_options import Context, FullNames, SourceMap, SourceRoots, create_record_decorator
from cidx.cli.terminal import TextStyler, escape_unprintable, print_notice
from cidx.core.gc_control import pause_gc
from cidx.queries.base.records import Location, Miss
from cidx.queries.logs.symbolizer import LogFrame

_INDENT = "        "


def _format_frame_annotation(location: Location, is_reliable: bool, style_text: TextStyler) -> Iterator[str]:
    yield from format_source_frames(location, style_text, _INDENT if is_reliable else f"{_INDENT}? ")
    if not location.frames:
        yield style_text(
            f"{_INDENT}{location.address:#x} in {location.object} (no symbol or line information)", "faint"
        )
    yield from format_doubt(location, style_text, _INDENT)


class _LogWriter:
    """Writes each log line unchanged, followed by the source locations of its stack frame."""

    def __init__(self) -> None:
        self._style_text = TextStyler()
        self._lines_written = 0
        self._reported_misses: set[str] = set()

    def write(self, lines: list[bytes], frames: list[LogFrame]) -> None:
        annotations: dict[int, list[str]] = {}
        deferred_lines: list[str] = []
        frame_counts = Counter(frame.line_number for frame in frames)
        for line_number, location, is_reliable in frames:
            if isinstance(location, Miss):
                if location.miss not in self._reported_misses:
                    self._reported_misses.add(location.miss)
                    print_grouped_notice(location.miss)
            elif line_number > self._lines_written:
                texts = annotations.setdefault(line_number - self._lines_written - 1, [])
                if frame_counts[line_number] > 1:
                    texts.append(f"    {escape_unprintable(location.query)}:")
                texts += _format_frame_annotation(location, is_reliable, self._style_text)
            else:  # what locates the frame arrived after its line was written
                deferred_lines += [
                    f"    {escape_unprintable(location.query)}, on line {line_number}:",
                    *_format_frame_annotation(location, is_reliable, self._style_text),
                ]
        self._lines_written += len(lines)
        if deferred_lines:
            lines = lines or [b""]
            annotations.setdefault(len(lines) - 1, []).extend(deferred_lines)
        for index, texts in annotations.items():
            line = lines[index]
            ending = line[len(line.rstrip(b"\r\n")) :].decode()
            prefix, ending = ("", ending) if ending else ("\n" if line else "", "\n")
            lines[index] += f"{prefix}{ending.join(texts)}{ending}".encode()
        sys.stdout.buffer.write(b"".join(lines))
        sys.stdout.buffer.flush()


def run_symbolize(
    log: Annotated[str, typer.Argument(metavar="[LOG]", help="The log; - reads standard input.")] = "-",
    maps: Maps = None,
    context: Context = None,
    source_root: SourceRoots = None,
    source_map: SourceMap = None,
    full_names: FullNames = False,
    object: Objects = None,
    label: Label = None,
    target: Target = None,
    format: Format = "text",
    debuginfod: Debuginfod = False,
    db: Db = None,
) -> None:
    """Copy a log to standard output, adding function, file, line and inlined calls below each stack frame.

    It reads the frames of glibc, the sanitizers, LLVM, the kernel (call traces, segfault and traps lines),
    systemd-coredump, Android, Apple's crash reports, Breakpad, ESP-IDF, HotSpot, gdb, Valgrind, glog, Abseil, Folly,
    Boost, gfortran, Rust, Go and compute-sanitizer, and any OBJECT+0xOFFSET, also behind a logger's prefix or in
    JSON. Without a memory map, it infers load addresses from the frames. JSON and CSV output has only the frames, in
    the format of "cidx where".
    """
    with (
        open_index(db, debuginfod) as index,
        nullcontext(sys.stdin.buffer) if log == "-" else open(log, "rb") as stream,
    ):
        symbolizer = index.symbolizer(object=object, label=label, target=target, maps=maps)
        decorate = create_record_decorator(index, format, context, source_root, source_map, full_names)
        writer, printer = _LogWriter(), create_where_printer(format, has_runtime_columns=True)

        def write_batch(lines: list[bytes], frames: list[LogFrame]) -> int:
            if decorate:
                frames = [frame._replace(location=decorate(frame.location)) for frame in frames]
            if format == "text":
                writer.write(lines, frames)
            else:
                printer.print([frame.location for frame in frames])
            return len(frames)

        frame_count = 0
        for batch, is_last in iter_log_batches(cast(io.BufferedReader, stream)):
            lines = batch.splitlines(keepends=True)
            texts = [line.decode(errors="backslashreplace") for line in lines]
            with pause_gc():
                frame_count += write_batch(
                    lines, symbolizer.finish(texts) if is_last else symbolizer.feed(texts)
                )
        if frame_count == 0:
            print_notice("no stack frames with an address found; --help lists the supported logs")
