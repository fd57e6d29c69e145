"""jitdump files, as Linux's tools/perf/Documentation/jitdump-specification.txt defines them."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from cidx.core.addresses import NO_VALUE
from cidx.core.cursor import read_c_string
from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.jit.isa_detection import detect_machine, iter_instructions
from cidx.indexer.formats.jit.loads import Load, SourceFrame, SourceRange, add_loads, make_container
from cidx.indexer.model.objects import ProbeRequest, ProbeResult, Problem, Source
from cidx.isa.model import Machine
from cidx.isa.registry import INSTRUCTION_SETS

_LOAD, _MOVE, _DEBUG_INFO, _CLOSE, _UNWINDING_INFO = range(5)
_VERSIONS = (1, 2)  # producers write 1 and the specification says 2, for one layout
_FLAGS_OFFSET = 32
_ARCH_TIMESTAMP = 1
_RECORD_HEADER_SIZE = 16
_ISAS = {
    3: "i386",
    8: "mips64",
    21: "ppc64",
    22: "s390x",
    40: "a32",
    62: "x86-64",
    183: "a64",
    243: "riscv64",
}
# V8 and LLVM give each line the address that it will have after the ELF header that `perf inject` adds.
_LINE_BIAS = 0x40
# V8 writes this value in the header's padding field, and stores the column in the discriminator field.
_V8_SIGNATURE = 0xDEADBEEF
_V8_SCRIPT = re.compile(r" (\S.*):\d+:\d+$")
_SAME_FILE = b"\xff"
_SAMPLE_COUNT = 50

Row = tuple[int, str, int, int]  # address, file, line, column


def probe_jitdump(request: ProbeRequest) -> ProbeResult:
    blob, source, path = request.blob, request.source, request.path
    byte_order = "<" if blob.read(0, 4) == b"DTiJ" else ">"
    _, version, header_size, machine_number, padding = struct.unpack(
        f"{byte_order}5I", blob.slice(0, 20, "its header").read_all()
    )
    if header_size < 20:
        raise BadInput(f"damaged: the header declares {header_size} bytes; expected at least 20")
    parent = make_container(source, path, blob.size)
    if version not in _VERSIONS:
        message = f"its records were left out: jitdump version {version} is not supported"
        parent.problems.append(Problem("unsupported", message))
        return parent
    flags = int.from_bytes(
        blob.read(0, min(header_size, _FLAGS_OFFSET + 8))[_FLAGS_OFFSET:],
        "little" if byte_order == "<" else "big",
    )
    if flags & ~_ARCH_TIMESTAMP:
        parent.problems.append(
            Problem("unsupported", f"the unknown header flags {flags & ~_ARCH_TIMESTAMP:#x} were ignored")
        )
    reader = _Reader(blob, source, byte_order, padding == _V8_SIGNATURE)
    reader.read(header_size)
    loads = reader.loads
    if machine_number:
        machine: Machine | None = Machine(
            _ISAS.get(machine_number, f"machine {machine_number}"), byte_order == ">"
        )
    else:  # as Python writes it
        machine = detect_machine(
            [(load.address, load.source.open().read_all()) for load in loads[:_SAMPLE_COUNT]]
        )
    if padding == _V8_SIGNATURE and machine and machine.isa in INSTRUCTION_SETS:
        _drop_misaligned_lines(loads, machine)
    add_loads(parent, loads, machine)
    parent.problems += [
        Problem("damaged", f"{description}: {count}") for description, count in reader.dropped_counts.items()
    ]
    parent.problems += [
        Problem("unsupported", f"records of the unknown type {kind} left out: {count}")
        for kind, count in reader.unknown_kinds.items()
    ]
    return parent


class _Reader:
    def __init__(self, blob: Blob, source: Source, byte_order: str, is_v8: bool) -> None:
        self._blob, self._source, self._byte_order, self._is_v8 = blob, source, byte_order, is_v8
        self._line_records: dict[int, bytes] = {}  # lines come before the code that they describe
        self._by_address: dict[int, Load] = {}
        self.loads: list[Load] = []
        self.dropped_counts: dict[str, int] = {}
        self.unknown_kinds = Counter[int]()
        self._line_bias = 0

    def _count_dropped(self, description: str) -> None:
        self.dropped_counts[description] = self.dropped_counts.get(description, 0) + 1

    def _iter_records(self, offset: int) -> Iterator[tuple[int, int, int, int]]:
        """Yield the kind, timestamp, body offset and body size of each record, starting at `offset`.

        Records are unaligned. A running or killed process leaves the last record truncated.
        """
        while offset < self._blob.size:
            header = self._blob.read(offset, _RECORD_HEADER_SIZE).ljust(_RECORD_HEADER_SIZE, b"\0")
            kind, size, timestamp = struct.unpack(f"{self._byte_order}IIq", header)
            if not _RECORD_HEADER_SIZE <= size <= self._blob.size - offset:
                self.dropped_counts["bytes left out at its end, where a record is truncated"] = (
                    self._blob.size - offset
                )
                return
            yield kind, timestamp, offset + _RECORD_HEADER_SIZE, size - _RECORD_HEADER_SIZE
            offset += size

    def _detect_line_bias(self, records: list[tuple[int, int, int, int]]) -> int:
        """Return `_LINE_BIAS` or 0, by majority over `records`.

        LLVM's header has no signature, but a function's first line is at its entry plus the bias.
        """
        first_row = struct.Struct(f"{self._byte_order}Q8xQ")
        votes = 0
        for kind, _, offset, size in records:
            if kind == _DEBUG_INFO and size >= first_row.size:
                entry, address = first_row.unpack(self._blob.read(offset, first_row.size))
                votes += (address == entry + _LINE_BIAS) - (address < entry + _LINE_BIAS)
        return _LINE_BIAS if votes > 0 else 0

    def read(self, first_offset: int) -> None:
        records = list(self._iter_records(first_offset))
        self._line_bias = _LINE_BIAS if self._is_v8 else self._detect_line_bias(records)
        for kind, timestamp, offset, size in records:
            body = self._blob.read(offset, size) if kind <= _DEBUG_INFO else b""
            try:
                if kind == _LOAD:
                    self._read_load(body, offset, timestamp)
                elif kind == _MOVE:
                    self._read_move(body, timestamp)
                elif kind == _DEBUG_INFO:
                    self._line_records[struct.unpack_from(f"{self._byte_order}Q", body)[0]] = body
                elif kind not in (_CLOSE, _UNWINDING_INFO):
                    self.unknown_kinds[kind] += 1
            except (struct.error, ValueError, IndexError):
                self._count_dropped("damaged records left out")
        if self._line_records:
            self.dropped_counts["line records left out, since no load follows them"] = len(self._line_records)

    def _add(self, load: Load) -> None:
        if load.address + load.size > NO_VALUE:
            raise ValueError
        if load.size:
            self.loads.append(load)
            self._by_address[load.address] = load

    def _read_load(self, body: bytes, offset: int, timestamp: int) -> None:
        address, size = struct.unpack_from(f"{self._byte_order}QQ", body, 16)
        code_offset = body.index(b"\0", 40) + 1
        if code_offset + size > len(body):
            raise ValueError
        name = read_c_string(body, 40)
        source = self._source._replace(offset=self._source.offset + offset + code_offset, size=size)
        rows = self._pop_line_rows(name, range(address, address + size))
        ends = [row[0] for row in rows[1:]] + [address + size]
        source_ranges = [
            SourceRange(start, end, [SourceFrame(name, file, line, column)])
            for (start, file, line, column), end in zip(rows, ends, strict=False)
            if start < end
        ]
        self._add(Load(name, address, size, source, timestamp, source_ranges))

    def _read_move(self, body: bytes, timestamp: int) -> None:
        old_address, new_address = struct.unpack_from(f"{self._byte_order}QQ", body, 16)
        if load := self._by_address.pop(old_address, None):
            load.unloaded_at = timestamp
            source_ranges = [
                source_range._replace(
                    start=source_range.start + new_address - old_address,
                    end=source_range.end + new_address - old_address,
                )
                for source_range in load.source_ranges
            ]
            self._add(
                replace(
                    load,
                    address=new_address,
                    loaded_at=timestamp,
                    unloaded_at=None,
                    source_ranges=source_ranges,
                )
            )
        else:
            self._count_dropped("move records left out, since no load precedes them")

    def _pop_line_rows(self, name: str, code: range) -> list[Row]:
        record = self._line_records.pop(code.start, None)
        if record is None:
            return []
        # Node 20 writes freed memory in place of a script's name, but at that name's length.
        script = _V8_SCRIPT.search(name) if self._is_v8 else None
        for fallback_name in ["", script[1]] if script else [""]:
            with suppress(struct.error, ValueError):
                return sorted(self._iter_line_rows(record, code, fallback_name), key=lambda row: row[0])
        self._count_dropped("damaged line records left out")
        return []

    def _iter_line_rows(self, record: bytes, code: range, fallback_name: str) -> Iterator[Row]:
        (count,) = struct.unpack_from(f"{self._byte_order}Q", record, 8)
        offset, file = 16, ""
        for _ in range(count):
            address, line, discriminator = struct.unpack_from(f"{self._byte_order}QII", record, offset)
            offset += 16
            name = record[offset : record.index(b"\0", offset)]
            text = name.decode("utf-8", "backslashreplace")
            if fallback_name and not (text.isprintable() and text.startswith(("node:", "/", "file:"))):
                name, text = fallback_name.encode(), fallback_name
            file = file if name == _SAME_FILE else text
            offset += len(name) + 1
            address -= self._line_bias
            if (
                not file.isprintable()
                or record[offset - 1 : offset] != b"\0"
                or not code.start <= address <= code.stop
            ):
                raise ValueError
            yield address, file, line, discriminator if self._is_v8 else 0
        if record[offset:].strip(b"\0"):
            raise ValueError


def _drop_misaligned_lines(loads: list[Load], machine: Machine) -> None:
    """Drop the lines of each of `loads` that has a line which starts inside an instruction.

    For its baseline compiler's code, V8 writes bytecode offsets as if they were addresses.
    """
    for load in loads:
        if load.source_ranges:
            starts = {
                end for end, _, _ in iter_instructions(load.source.open().read_all(), load.address, machine)
            }
            if not all(
                source_range.start in starts or source_range.start == load.address
                for source_range in load.source_ranges
            ):
                load.source_ranges = []
