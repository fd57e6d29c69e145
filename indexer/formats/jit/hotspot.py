"""HotSpot's [MachCode] blocks, as -XX:+PrintAssembly and hs_err files hold them when hsdis is absent."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from cidx.core.enums import PLAIN
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.jit.isa_detection import detect_machine, iter_instructions
from cidx.indexer.formats.jit.loads import Load, SourceFrame, SourceRange, add_loads, make_container
from cidx.indexer.model.objects import ProbeRequest, ProbeResult, Problem, SkippedInput, Source
from cidx.isa.model import FLOW_MASK, Machine

_MARKER = b"[MachCode]"
_BYTES = re.compile(r"0x([0-9a-f]{1,16}):((?:[ \t|]+[0-9a-f]{2,4}\b)+)[ \t|]*", re.IGNORECASE)
_ANNOTATION = re.compile(r"0x([0-9a-f]{1,16}):\s*;", re.IGNORECASE)
_ADDRESS = re.compile(r"0x[0-9a-f]+:", re.IGNORECASE)
_FRAME = re.compile(r"; - (?:\(\w+\) )?(\S+)::(\S+)@(-?\d{1,9})(?: \(line (-?\d{1,9})\))?")
_METHOD = re.compile(r"Compiled method .*?(\S+::\S+)|Decoding (?:\w+ - )?(.+?) 0x|(\S+::\S+) \[0x")
_METHOD_COMMENT = re.compile(r"# \{method\} \S+ '(.+?)' '.*' in '(.+?)'")
_ANNOTATION_STEP = 4
_SAMPLE_COUNT = 50


@dataclass
class _Block:
    name: str
    address: int = 0
    code: bytearray = field(default_factory=bytearray)
    labels: list[int] = field(default_factory=list)
    annotations: dict[int, list[SourceFrame]] = field(default_factory=dict)  # innermost first


def probe_log(request: ProbeRequest) -> ProbeResult:
    blob, source, path = request.blob, request.source, request.path
    if not any(
        _MARKER in blob.read(start, (1 << 20) + len(_MARKER)) for start in range(0, blob.size, 1 << 20)
    ):
        raise SkippedInput("not a code object")
    text = blob.read_all().decode("utf-8", "backslashreplace")
    unparsed_lines: list[int] = []
    blocks = [
        block
        for block in _iter_blocks(
            html.unescape(text) if "<hotspot_log" in text[:1000] else text, unparsed_lines
        )
        if block.code
    ]
    if not blocks:
        raise SkippedInput("not a code object")
    # A crash report can print one method twice.
    blocks = list({(block.address, block.name, bytes(block.code)): block for block in blocks}.values())
    machine = detect_machine([(block.address, bytes(block.code)) for block in blocks[:_SAMPLE_COUNT]])
    parent = make_container(source, path, blob.size)
    if machine is None:
        parent.problems.append(Problem("damaged", "the architecture of its code could not be detected"))
    if unparsed_lines:
        message = f"code or frame lines of an unknown syntax left out, from line {unparsed_lines[0]}"
        parent.problems.append(Problem("unsupported", f"{message}: {len(unparsed_lines)}"))
    loads = []
    for block in blocks:
        code = Source(CompressedBlob(Blob.from_bytes(bytes(block.code))))
        source_ranges = list(_iter_source_ranges(block, machine)) if machine else []
        loads.append(
            Load(
                block.name,
                block.address,
                len(block.code),
                code,
                source_ranges=source_ranges,
                entries=block.labels,
            )
        )
    add_loads(parent, loads, machine)
    return parent


def _iter_blocks(text: str, unparsed_lines: list[int]) -> Iterator[_Block]:
    """Yield each block, and add the number of each unreadable code or frame line to `unparsed_lines`."""
    name = ""
    block: _Block | None = None
    frames: list[SourceFrame] = []
    for line_number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line == "[MachCode]":
            yield from filter(None, [block])
            block, name = _Block(name), ""
        elif block is None:
            if match := _METHOD.match(line):
                name = match[match.lastindex or 0]
        elif line == "[/MachCode]":
            yield block
            block = None
        elif match := _BYTES.fullmatch(line):
            address = int(match[1], 16)
            if block.code and address != block.address + len(block.code):
                yield block
                block = _Block(block.name)
            block.address = block.address if block.code else address
            block.code += bytes.fromhex(match[2].replace("|", ""))
        elif line.startswith("["):
            block.labels.append(block.address + len(block.code))
        elif match := _METHOD_COMMENT.match(line):
            block.name = block.name or f"{match[2].replace('/', '.')}::{match[1]}"
        elif match := _ANNOTATION.match(line):
            frames = block.annotations.setdefault(int(match[1], 16), [])
        elif match := _FRAME.match(line):
            frames.append(
                SourceFrame(
                    f"{match[1]}::{match[2]}",
                    _derive_source_path(match[1]),
                    int(match[4] or 0),
                    0,
                    int(match[3]),
                )
            )
        elif line.startswith("; - "):
            unparsed_lines.append(line_number)
            frames.append(SourceFrame("", "", 0))  # keeps the depth of the other frames
        elif _ADDRESS.match(line):
            unparsed_lines.append(line_number)
    yield from filter(None, [block])


def _derive_source_path(class_name: str) -> str:
    """Return the conventional Java source path of `class_name`, since the log has no file names."""
    return f"{re.split('[$/]', class_name)[0].replace('.', '/')}.java"


def _iter_source_ranges(block: _Block, machine: Machine) -> Iterator[SourceRange]:
    """Yield the source ranges of `block`.

    An annotation marks the 4 bytes in which an instruction ends, and covers the code since the previous one.

    If several instructions end in those bytes, HotSpot records the branch or call.
    """
    instructions = list(iter_instructions(bytes(block.code), block.address, machine))
    ends = [end for end, _, _ in instructions]
    labels = [block.address, *block.labels]
    start = block.address
    for address, frames in sorted(block.annotations.items()):
        candidates = instructions[
            bisect_right(ends, address) : bisect_right(ends, address + _ANNOTATION_STEP)
        ]
        if frames and candidates:
            end = next(
                (end for end, traits, _ in candidates if traits & FLOW_MASK != PLAIN), candidates[0][0]
            )
            start = max(start, *(label for label in labels if label < end))
            if start < end <= block.address + len(block.code):
                yield SourceRange(start, end, frames[::-1])
                start = end
