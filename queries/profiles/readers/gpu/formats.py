"""Recognizing the files of GPU profilers. Every profile is probed, so a reader is imported only when needed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from cidx.core.delimited import DELIMITERS, apply_layout_options, iter_rows
from cidx.core.errors import BadInput
from cidx.queries.profiles.readers.gpu.recording import NCU_EXPORT_COMMAND, GpuRecording

NCU_REPORT_MAGIC = b"NVR\0"

_ROCPROF_JSON = re.compile(r'\s*\{\s*"rocprofiler-sdk-tool"')
_NCU_COLUMN = re.compile(r"warp stall sampling|sampling data \(|stall_long_sb|smsp__|instructions executed")
_ADVICE = {  # by the header of a file that cannot be used
    re.compile(
        r"sample_timestamp\W+exec_mask"
    ): "rocprofv3's CSV has no addresses; record with --output-format json",
    re.compile(
        r"process id\W+process name\W+host name"
    ): f"this page of Nsight Compute has no instructions; export them with {NCU_EXPORT_COMMAND}",
}


@contextmanager
def _add_name_to_errors(name: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from error


def read_gpu_json(name: str, start: str, text: TextIO) -> GpuRecording | None:
    """Read `text` if `start`, its first characters, are those of rocprofv3's JSON."""
    if not _ROCPROF_JSON.match(start):
        return None
    from cidx.queries.profiles.readers.gpu.rocprof_json import read_rocprof_json

    with _add_name_to_errors(name):
        return read_rocprof_json(text)


def read_gpu_table(
    name: str, first_lines: list[str], lines: Iterable[str], delimiter: str | None, skip_rows: int | None
) -> GpuRecording | None:
    """Read `lines` if `first_lines` include a GPU profiler's header. Otherwise `lines` is not consumed."""
    kernel_index = None
    for line_index, line in enumerate(map(str.lower, first_lines)):
        if "kernel name" in line:
            kernel_index = line_index
        is_trace = "vaddr" in line and "latency" in line
        is_ncu = (
            "address" in line and "source" in line and (kernel_index is not None or _NCU_COLUMN.search(line))
        )
        if is_trace or is_ncu:
            break
        for header, advice in _ADVICE.items():
            if header.search(line):
                raise BadInput(f"{name}: {advice}")
    else:
        return None
    from cidx.queries.profiles.readers.gpu.tables import read_ncu_source_page, read_thread_trace

    # What precedes the table may be the profiled program's output.
    start_index = line_index if kernel_index is None else kernel_index
    lines, delimiter = apply_layout_options(lines, delimiter, skip_rows or start_index)
    rows = iter_rows(lines, delimiter or max(DELIMITERS, key=line.count))
    with _add_name_to_errors(name):
        return read_thread_trace(rows) if is_trace else read_ncu_source_page(rows)
