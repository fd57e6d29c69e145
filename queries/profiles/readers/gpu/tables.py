"""Reading the CSV profiles: Nsight Compute's source page, and rocprofv3's thread-trace statistics."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from cidx.core.delimited import Row, normalize_name, parse_whole_number
from cidx.core.errors import BadInput
from cidx.queries.profiles.readers.gpu.recording import (
    ISSUED,
    NCU_EXPORT_COMMAND,
    STALLED,
    GpuRecording,
    RecordedCode,
    SampleKey,
)

_SASS_INSTRUCTION_SIZE = 16
_NCU_EVENT, _TRACE_EVENT = "warp_samples", "latency_cycles"
# Each release of Nsight Compute has some of these names for the sample count.
_NCU_TOTAL_COLUMNS = (
    "samples",
    "smsp_pcsamp_sample_count",
    "warp_stall_sampling_all_samples",
    "warp_stall_sampling_all_cycles",
    "sampling_data_all",
)
_NCU_STALL_COLUMN = re.compile(r"(?:stall|smsp_pcsamp_warps_issue_stalled)_(\w+)(?<!_not_issued)")
_NCU_REASON_ALIASES = {"long_scoreboard": "long_sb", "short_scoreboard": "short_sb"}
_TRACE_COLUMNS = ("codeobj", "vaddr", "instruction", "latency", "stall")
_HEX_ADDRESS = re.compile(r"(?:0x)?[0-9a-f]{1,16}", re.IGNORECASE)


class _Header:
    """The columns of a table by normalized name. A name that occurs twice means its first column."""

    def __init__(self, row: Row) -> None:
        self.names = [normalize_name(cell.lower()) for cell in row[1]]
        self.indexes = {name: self.names.index(name) for name in self.names}
        self.width = len(self.names)

    def get_cells(self, row: Row) -> list[str]:
        line_number, cells, width = row
        if width < self.width:
            raise BadInput(
                f"line {line_number}: {width} cells for {self.width} columns; is the file truncated?"
            )
        return cells + [""] * (self.width - len(cells))

    def parse_count(self, line_number: int, cells: list[str], column: int) -> int:
        count = 0 if cells[column] in ("0", "", "-") else parse_whole_number(cells[column])
        if count is None:
            raise BadInput(
                f"line {line_number}: {self.names[column]} is {cells[column]!r}, not a whole number"
            )
        return count


class _NcuHeader(_Header):
    def __init__(self, row: Row) -> None:
        super().__init__(row)
        total_columns = [self.indexes[name] for name in _NCU_TOTAL_COLUMNS if name in self.indexes]
        self.total_column = total_columns[0] if total_columns else None
        self.stall_columns = {
            _NCU_REASON_ALIASES.get(match[1], match[1]): column
            for name, column in self.indexes.items()
            if (match := _NCU_STALL_COLUMN.fullmatch(name))
        }
        if not total_columns and not self.stall_columns:
            raise BadInput(f"line {row[0]}: no column of samples; record with ncu --section SourceCounters")

    def parse_total(self, line_number: int, cells: list[str]) -> int:
        columns = self.stall_columns.values() if self.total_column is None else [self.total_column]
        return sum(self.parse_count(line_number, cells, column) for column in columns)


class _NcuReader:
    def __init__(self) -> None:
        self.code: dict[object, RecordedCode] = {}  # launches of the same code share an entry
        self.excess_count = 0
        self._kernel: str | None = None
        self._instructions: dict[int, tuple[str, Counter[str | None]]] = {}

    def _add_instruction(self, header: _NcuHeader, row: Row) -> None:
        line_number, cells = row[0], header.get_cells(row)
        address = cells[header.indexes["address"]]
        if not _HEX_ADDRESS.fullmatch(address):
            raise BadInput(f"line {line_number}: the address {address!r} is not hexadecimal")
        text = cells[header.indexes["source"]]
        counts = self._instructions.setdefault(int(address, 16), (text, Counter()))[1]
        if remaining_count := header.parse_total(line_number, cells):
            for reason, column in header.stall_columns.items():
                if count := header.parse_count(line_number, cells, column):
                    counts[reason] += min(count, remaining_count)
                    self.excess_count += max(count - remaining_count, 0)
                    remaining_count = max(remaining_count - count, 0)
            counts[None] += remaining_count

    def _finish_launch(self) -> None:
        """Add each run of consecutive instructions as a function. A launch starts with its kernel."""
        runs = [
            [address for _, address in run]
            for _, run in groupby(
                enumerate(sorted(self._instructions)), lambda item: item[1] - item[0] * _SASS_INSTRUCTION_SIZE
            )
        ]
        first_address = next(iter(self._instructions), 0)
        for addresses in runs:
            start = addresses[0]
            is_kernel = self._kernel is not None and start <= first_address <= addresses[-1]
            texts = {address - start: self._instructions[address][0] for address in addresses}
            kernels = {self._kernel or ""} if is_kernel else set()
            name = self._kernel if self._kernel and is_kernel else f"the function at {start:#x}"
            code = self.code.setdefault((name, start, *texts.values()), RecordedCode(name, kernels))
            code.texts, code.load_address = texts, start
            for address in addresses:
                for reason, count in self._instructions[address][1].items():
                    if count:
                        code.counts[SampleKey(_NCU_EVENT, address - start, reason)] += count
        self._instructions = {}

    def read(self, rows: Iterable[Row]) -> None:
        header = None
        for row in rows:
            cells = row[1]
            first_cells = [cell.lower() for cell in cells[:3]]
            if "kernel name" in (first_cells[0], cells[-1].lower()):
                self._finish_launch()
                self._kernel = next((cell for cell in cells if cell.lower() not in ("", "kernel name")), None)
                header = None
            elif "address" in first_cells or (header is None and "source" in map(str.lower, cells)):
                header = _NcuHeader(row)
                if header.names.count("source") != 1 or "address" not in header.names:
                    raise BadInput(f"line {row[0]}: not the SASS view; export it with {NCU_EXPORT_COMMAND}")
            elif header and not cells[0].startswith("=="):  # ncu's log lines
                self._add_instruction(header, row)
        self._finish_launch()


def read_ncu_source_page(rows: Iterable[Row]) -> GpuRecording:
    reader = _NcuReader()
    reader.read(rows)
    recording = GpuRecording("nvidia", [code for code in reader.code.values() if code.counts])
    if reader.excess_count:
        recording.notices.append(
            f"its stall reasons exceed its sample counts by {reader.excess_count:,}; the excess is left out"
        )
    return recording


def _iter_trace_rows(rows: Iterable[Row]) -> Iterator[tuple[int, int, str, int, int]]:
    """Yield the values of `_TRACE_COLUMNS`. The header may repeat, where files were concatenated."""
    header = None
    for row in rows:
        if "vaddr" in map(str.lower, row[1]):
            header = _Header(row)
            header.indexes.setdefault("codeobj", header.indexes.get("code_obj", -1))
            if missing := [name for name in _TRACE_COLUMNS if header.indexes.get(name, -1) < 0]:
                raise BadInput(f"line {row[0]}: the thread-trace statistics lack the column {missing[0]}")
        elif header:
            cells = header.get_cells(row)
            code_object_id, address, latency, stall = (
                header.parse_count(row[0], cells, header.indexes[name])
                for name in _TRACE_COLUMNS
                if name != "instruction"
            )
            yield code_object_id, address, cells[header.indexes["instruction"]], latency, stall


def read_thread_trace(rows: Iterable[Row]) -> GpuRecording:
    """Read `stats_*.csv`. Each cycle of an instruction's latency, which includes its stall, counts as a sample."""
    code_by_id: dict[int, RecordedCode] = {}
    for code_object_id, address, text, latency, stall in _iter_trace_rows(rows):
        code = code_by_id.get(code_object_id)
        if code is None:
            code = code_by_id[code_object_id] = RecordedCode(f"code object {code_object_id}")
        if text.startswith(";"):  # the symbol that starts at this address
            code.kernels.add(text[1:].strip())
            continue
        if code.texts.setdefault(address, text) != text:
            raise BadInput(f"{code.name} has two instructions at {address}; read each run's file separately")
        for reason, count in ((STALLED, min(stall, latency)), (ISSUED, latency - stall)):
            if count > 0:
                code.counts[SampleKey(_TRACE_EVENT, address, reason)] += count
    return GpuRecording("amd", [code for code in code_by_id.values() if code.counts])
