"""Detecting the format of a profile file."""

import codecs
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import BinaryIO

from cidx.core.errors import BadInput, BadRequest
from cidx.queries.profiles.readers.address_lists import is_list, read_list
from cidx.queries.profiles.readers.events import Partitioner, Recording
from cidx.queries.profiles.readers.gpu.formats import NCU_REPORT_MAGIC, read_gpu_json, read_gpu_table
from cidx.queries.profiles.readers.gpu.recording import NCU_EXPORT_COMMAND
from cidx.queries.profiles.readers.perf_data import MAGIC, read_perf_data
from cidx.queries.profiles.readers.perf_text import read_perf_text
from cidx.queries.profiles.readers.pprof_detection import read_if_pprof

_PROBE_BYTE_COUNT = 4096
_PROBE_LINE_COUNT = 1000


def _read_with_perf_tool(name: str, source: str | BinaryIO, load_timestamps: list[int]) -> Recording:
    from cidx.queries.profiles.readers.perf_tool import read_through_perf

    return read_through_perf(name, source, load_timestamps)


def _open_seekable(name: str, files: ExitStack) -> BinaryIO:
    """Open `name`. A pipe is copied to a file that has no name, so that no signal can leave the copy behind."""
    file = sys.stdin.buffer if name == "-" else files.enter_context(open(name, "rb"))  # noqa: SIM115
    if name != "-" and os.path.isfile(name):
        return file
    copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


def _read_recording(
    name: str,
    load_timestamps: list[int],
    files: ExitStack,
    delimiter: str | None,
    skip_rows: int | None,
    partitioner: Partitioner | None,
) -> Recording:
    is_declared_list = delimiter is not None or skip_rows is not None
    if name != "-" and not is_declared_list and os.path.isfile(os.path.join(name, "data")):
        return _read_with_perf_tool(name, name, load_timestamps)  # perf record --threads or --kcore
    file = _open_seekable(name, files)
    start = file.read(_PROBE_BYTE_COUNT)
    file.seek(0)
    if start.startswith((MAGIC, MAGIC[::-1])):
        if is_declared_list:
            raise BadRequest(f"{name} is perf.data; --delimiter and --skip-rows are for lists of addresses")
        return read_perf_data(name, file, load_timestamps, partitioner) or _read_with_perf_tool(
            name, file, load_timestamps
        )
    if start.startswith(NCU_REPORT_MAGIC):
        raise BadInput(f"{name}: an Nsight Compute report; export its samples with {NCU_EXPORT_COMMAND}")
    if not is_declared_list and (recording := read_if_pprof(name, file, start)):
        return recording
    # PowerShell redirects output as UTF-16.
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    start_text = start.decode(encoding, "replace")
    if "\0" in start_text:
        raise BadInput(f"{name}: neither perf.data nor UTF-8 text")
    text = io.TextIOWrapper(file, encoding=encoding, errors="backslashreplace")
    if recording := read_gpu_json(name, start_text, text):  # before reading lines, as it may be one line
        return recording
    first_lines = list(islice(text, _PROBE_LINE_COUNT))
    lines = chain(first_lines, text)
    if recording := read_gpu_table(name, first_lines, lines, delimiter, skip_rows):
        return recording
    if is_declared_list or is_list(first_lines):
        return read_list(name, lines, delimiter=delimiter, skip_rows=skip_rows)
    return read_perf_text(name, lines, load_timestamps)


@contextmanager
def open_recording(
    name: str,
    load_timestamps: list[int],
    *,
    delimiter: str | None = None,
    skip_rows: int | None = None,
    partitioner: Partitioner | None = None,
) -> Iterator[Recording]:
    """Read the profile `name` (`-` is standard input). Samples are not summed across `load_timestamps`.

    Giving `delimiter` or `skip_rows` declares that the file is a table: a list of addresses, or a GPU's CSV.
    """
    with ExitStack() as files:
        try:
            recording = _read_recording(name, load_timestamps, files, delimiter, skip_rows, partitioner)
        except OSError as error:
            raise BadInput(f"{name}: {error.strerror}") from error
        yield recording
