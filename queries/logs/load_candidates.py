"""Scoring the load biases at which one object would contain frames of a trace. Evidence is counted in bits."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from cidx.core.addresses import NO_VALUE
from cidx.queries.base.session import Session, format_json_array
from cidx.queries.logs.frames import StackFrame
from cidx.queries.runtime.instruction_cache import Instruction, InstructionCache
from cidx.queries.runtime.load_bias import find_aligned_biases

# A random address follows a call once in about 32 times on x86, and once in 8 where instructions are aligned.
_X86_CALL_BITS, _CALL_BITS = 5, 3
_NAME_BITS = 8  # the frame is in the function that the log names
_CALLEE_BITS = 6  # the frame's direct call leads to the function of the frame above
_IRREGULAR_BITS = -4
# Besides its calls, a trace may have a signal trampoline and the frame that the signal interrupted.
_MAX_IRREGULAR_FRAMES = 2
_MIN_LOAD_ADDRESS = 0x10000  # Linux's usual vm.mmap_min_addr
_DELAY_SLOT_SIZE = 4
_SEGMENTS = """
SELECT o.id, o.path, o.kind, o.format, o.arch, s.address, s.size, s.flags & 1
FROM json_each(?) j CROSS JOIN objects o ON o.id = j.value CROSS JOIN segments s ON s.object_id = o.id
WHERE o.kind IN ('executable', 'shared') AND o.target IS NULL AND s.type = 'LOAD' AND s.size > 0 AND s.address >= 0
"""

# How a frame's address relates to the instructions there.
_Fit = Literal["call", "plausible", "irregular", "impossible"]


class Image(NamedTuple):
    """A program or shared library, with the addresses that it occupies and those of its code."""

    object_id: int
    path: str
    arch: str
    is_program: bool
    is_fixed: bool  # it can be loaded only at its own addresses
    span: range
    code: tuple[range, ...]

    @property
    def code_size(self) -> int:
        return sum(map(len, self.code))

    def has_code_at(self, address: int) -> bool:
        return any(address in segment for segment in self.code)

    def allows_bias(self, bias: int) -> bool:
        return bias == 0 or (not self.is_fixed and self.span.start + bias >= _MIN_LOAD_ADDRESS)


class LoadCandidate(NamedTuple):
    """The object `image` loaded at `bias`, and the evidence for that."""

    image: Image
    bias: int
    rows: tuple[int, ...]  # the indexes of the frames that it contains
    support: int  # how many distinct addresses follow a call or fit their name
    bits: float

    def format_load(self) -> str:
        return f"{os.path.basename(self.image.path)} at {self.image.span.start + self.bias:#x}"


def read_images(session: Session, object_ids: Iterable[int]) -> list[Image]:
    """Return the programs and shared libraries among `object_ids` that have code."""
    segments: dict[tuple[int, str, str, str, str | None], list[tuple[range, bool]]] = {}
    for row in session.fetch_rows(_SEGMENTS, [format_json_array(object_ids)]):
        address, size, is_executable = row[5:]
        segments.setdefault(row[:5], []).append((range(address, address + size), is_executable))
    images = []
    for (object_id, path, kind, file_format, arch), parts in segments.items():
        span = range(min(part.start for part, _ in parts), max(part.stop for part, _ in parts))
        is_fixed = kind == "executable" and file_format == "elf" and span.start > 0
        if code := tuple(part for part, is_executable in parts if is_executable):
            images.append(Image(object_id, path, arch or "", kind == "executable", is_fixed, span, code))
    return images


class BiasScorer:
    """Tests biases of `image` against `frames`, which are keyed by their indexes in their trace.

    `symbols` has, for each of those indexes, the address ranges of the functions in `image` with the logged name.
    """

    def __init__(
        self, session: Session, image: Image, frames: dict[int, StackFrame], symbols: dict[int, list[range]]
    ) -> None:
        self._image, self._frames, self._symbols = image, frames, symbols
        self._code = InstructionCache(session, image.object_id)
        thumb_bit = int(image.arch == "arm")
        self._addresses = {row: (frame.runtime_address or 0) & ~thumb_bit for row, frame in frames.items()}
        self._call_distance = _DELAY_SLOT_SIZE if image.arch.startswith("mips") else 0

    def find_named_biases(self) -> set[int]:
        """Return the biases that put any frame in a function with its name. A call may end its function."""
        return {
            bias
            for row, extents in self._symbols.items()
            for extent in extents
            for bias in find_aligned_biases(self._addresses[row], extent.start, extent.stop + 1)
        }

    def find_call_biases(self, include_exact: bool) -> set[int]:
        """Return the biases under which one of the lowest frames in the image follows a call.

        With `include_exact`, a trace that has no return address gives those under which an instruction starts.
        """
        seeds = {self._addresses[row]: row for row, frame in self._frames.items() if frame.pc != "exact"}
        if include_exact and not seeds:
            seeds = {address: row for row, address in self._addresses.items()}
        ordered, biases = sorted(seeds), set[int]()
        for position, address in enumerate(ordered):
            # A bias that also puts the frames below this one in the image has been found through them.
            end = self._image.span.stop
            if position > _MAX_IRREGULAR_FRAMES:
                end = self._image.span.start + address - ordered[position - _MAX_IRREGULAR_FRAMES - 1]
            candidates = [
                bias
                for segment in self._image.code
                for bias in find_aligned_biases(address, segment.start, min(segment.stop + 1, end))
                if bias not in biases and self._image.allows_bias(bias)
            ]
            frame = self._frames[seeds[address]]
            self._fetch_code([address - bias for bias in candidates])
            expected = "plausible" if frame.pc == "exact" else "call"
            biases.update(bias for bias in candidates if self._classify(frame, address - bias)[0] == expected)
        return biases

    def _fetch_code(self, addresses: list[int]) -> None:
        distances = {0, 1, 1 + self._call_distance}
        self._code.fetch_instructions([address - distance for address in addresses for distance in distances])

    def _classify(self, frame: StackFrame, address: int) -> tuple[_Fit, Instruction | None]:
        """Return how `frame` fits the object address `address`, and its call if it has one."""
        if not (self._image.has_code_at(address) or self._image.has_code_at(address - 1)):
            return "irregular", None  # an unwinder may mistake data for a frame
        current = self._code.instructions[address]
        if current is None and self._code.instructions[address - 1] is None:
            return "plausible", None  # the code is not decoded
        is_start = current is not None and current.address == address
        if frame.pc in ("return", "caller"):
            call = self._code.get_instruction_ending_at(address - self._call_distance)
            if call and call.form.flow == "call":
                return "call", call
        if frame.pc in ("in_call", "stepped_back", "caller"):
            if current and current.form.flow == "call" and current.end == address + 1:
                return "call", current
            if current and current.end == address + 1 and not is_start:
                return "irregular", None
        if is_start or frame.pc == "in_instruction":
            is_expected = frame.pc in ("exact", "in_instruction", "stepped_back")
            return "plausible" if is_expected else "irregular", None
        return "impossible", None

    def score_biases(self, biases: Iterable[int]) -> list[LoadCandidate]:
        """Return a candidate for each of `biases` that the frames do not rule out."""
        span = self._image.span
        contents = {
            bias: {row: address - bias for row, address in self._addresses.items() if address - bias in span}
            for bias in biases
            if self._image.allows_bias(bias)
        }
        # Most biases fail on their first frames, so the later ones are read only for those that remain.
        for row, frame in self._frames.items():
            self._fetch_code([addresses[row] for addresses in contents.values() if row in addresses])
            contents = {
                bias: addresses
                for bias, addresses in contents.items()
                if row not in addresses or self._classify(frame, addresses[row])[0] != "impossible"
            }
        self._code.fetch_blocks(
            [address - 1 for addresses in contents.values() for address in addresses.values()]
        )
        candidates = (self._score_bias(bias, addresses) for bias, addresses in contents.items() if addresses)
        return [candidate for candidate in candidates if candidate]

    def _score_bias(self, bias: int, addresses: dict[int, int]) -> LoadCandidate | None:
        call_bits = _X86_CALL_BITS if self._image.arch in ("x86-64", "i386") else _CALL_BITS
        evidence: dict[int, int] = {}  # by address, since a recursion repeats its frames
        for row, address in addresses.items():
            fit, call = self._classify(self._frames[row], address)
            bits = call_bits if call else _IRREGULAR_BITS if fit == "irregular" else 0
            if any(extent.start <= address <= extent.stop for extent in self._symbols.get(row, ())):
                bits += _NAME_BITS
            if call and call.target != NO_VALUE and row - 1 in addresses:
                callee = addresses[row - 1]
                block = self._code.blocks[callee - 1]
                if call.target in (callee, block and block.entry):
                    bits += _CALLEE_BITS
            evidence[address] = max(bits, evidence.get(address, bits))
        if sum(bits < 0 for bits in evidence.values()) > _MAX_IRREGULAR_FRAMES + len(evidence) // 8:
            return None
        support = sum(bits > 0 for bits in evidence.values())
        return LoadCandidate(self._image, bias, tuple(addresses), support, sum(evidence.values()))
