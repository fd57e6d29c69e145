"""Whether cidx's answers equal the peers'. A difference counts as explained only on evidence."""

import json
import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from os.path import normpath
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.inputs import CROSS_LIBCS, fetch
from benchmarks.measure import make_temporary_path, require, run_once
from benchmarks.product import (
    ADDRESS_MASK,
    get_command,
    get_default_build,
    query,
    run_cidx_addr2line,
    sample_instruction_addresses,
    write_lines,
)
from benchmarks.report import UNEXPLAINED, Agreement

SAMPLE_SIZE = 20_000
WITH_DWARF = ("libjvm.so", "libc.so.6", "python3.11d", "vmlinux", "modules-20")
ELF64_SH_ADDR_OFFSET = 16

LISTING_LINE = re.compile(r" *([0-9a-f]+):\s+(.*)")
X86_PREFIXES = re.compile(r"((lock|rep|repne|data16|addr32|rex64|[c-gs]s|xacquire|xrelease|notrack)\s*)+")
# Stripped files lack the attributes from which LLVM selects the target.
OBJDUMP_OPTIONS = {"libc-armhf.so.6": ["--triple=thumbv7a"], "libc-s390x.so.6": ["--mcpu=z16"]}

Chain = list[tuple[str, int]]


def _iter_objects(name: str) -> Iterator[tuple[int, Path]]:
    """Yield each object's id, and a file in which the peers see the object at cidx's addresses."""
    db = get_default_build(name).db
    for object_id, path, kind in query(db, "SELECT id, path, kind FROM objects"):
        yield (
            object_id,
            _copy_with_section_addresses(db, object_id, Path(path)) if kind == "relocatable" else Path(path),
        )


def _copy_with_section_addresses(db: Path, object_id: int, path: Path) -> Path:
    """Copy the little-endian 64-bit object at `path`, with cidx's section addresses instead of zeros."""
    loaded = "SELECT name, file_offset, address FROM sections WHERE object_id = ? AND address IS NOT NULL"
    addresses = {(name, offset): address for name, offset, address in query(db, loaded, object_id)}
    image, copy = bytearray(path.read_bytes()), make_temporary_path(path.name)
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        for number, section in enumerate(elf.iter_sections()):
            header = elf["e_shoff"] + number * elf["e_shentsize"]
            address = addresses.get((section.name, section["sh_offset"]), 0)
            struct.pack_into("<q", image, header + ELF64_SH_ADDR_OFFSET, address)
            # LLVM 19 reads this section without its relocations, and ignores it if it has no name.
            if section.name == ".debug_aranges":
                struct.pack_into("<I", image, header, 0)
    copy.write_bytes(image)
    return copy


def run_llvm_symbolizer(path: Path, addresses: Path) -> list[list[dict[str, Any]]]:
    peer_run = run_once([peers.LLVM_SYMBOLIZER, "--output-style=JSON", "-e", path], stdin=addresses)
    return [json.loads(line)["Symbol"] for line in peer_run.read_output().splitlines()]


def to_llvm_chain(frames: list[dict[str, Any]]) -> Chain:
    return [(normpath(frame["FileName"]), frame["Line"]) for frame in frames]


def _to_cidx_chain(frames: list[dict[str, Any]]) -> Chain:
    return [(normpath(frame["file"] or ""), frame["line"] or 0) for frame in frames] or [(".", 0)]


def _has_duplicated_directory(peer_path: str, cidx_path: str) -> bool:
    extra = peer_path.removesuffix(cidx_path)
    return extra != peer_path and extra.endswith("/") and cidx_path.startswith(extra)


def _matches_ignoring_duplicated_directory(peer_chain: Chain, cidx_chain: Chain) -> bool:
    return len(peer_chain) == len(cidx_chain) and all(
        peer_line == cidx_line and (peer_file == cidx_file or _has_duplicated_directory(peer_file, cidx_file))
        for (peer_file, peer_line), (cidx_file, cidx_line) in zip(peer_chain, cidx_chain, strict=True)
    )


def _explain_frame_difference(peer_chain: Chain, cidx_chain: Chain, record: dict[str, Any]) -> str:
    if cidx_chain == [(".", 0)] and [line for _, line in peer_chain] == [0]:
        return "without a line, where LLVM names a file from the symbol table"
    is_padding = record["symbol"] is None and re.match(r"nop|int3", record["instruction"]["text"])
    if peer_chain == [(".", 0)] and is_padding:
        return "in padding that the line table covers and the unit's ranges do not"
    if any(_to_cidx_chain(other["frames"]) == peer_chain for other in record.get("alternatives") or ()):
        return "in folded code, where LLVM's answer is among cidx's alternatives"
    if _matches_ignoring_duplicated_directory(peer_chain, cidx_chain):
        return "where LLVM joins a relative compile directory twice"
    return UNEXPLAINED


@register_case("agree-frames", *WITH_DWARF)
def compare_frames(name: str) -> Iterator[Agreement]:
    db = get_default_build(name).db
    result = Agreement("files, lines and chain depth", name, "llvm-symbolizer")
    resolved_count = 0
    for object_id, path in _iter_objects(name):
        addresses = write_lines(map(hex, sample_instruction_addresses(db, SAMPLE_SIZE, object_id)))
        where = [*get_command(), "where", "--db", db, "-o", f"id:{object_id}", "--format", "json", "-"]
        records = map(json.loads, run_once(where, stdin=addresses).read_output().splitlines())
        for record, symbol in zip(records, run_llvm_symbolizer(path, addresses), strict=True):
            peer_chain, cidx_chain = to_llvm_chain(symbol), _to_cidx_chain(record["frames"])
            result.compared_count += 1
            resolved_count += peer_chain[0][1] > 0
            if peer_chain != cidx_chain:
                example = (
                    f"{Path(record['object']).name} {record['address']}: LLVM {peer_chain}, cidx {cidx_chain}"
                )
                result.record_difference(_explain_frame_difference(peer_chain, cidx_chain, record), example)
    # Over half of the kernel's rows are padding.
    require(resolved_count > result.compared_count / 4, f"llvm-symbolizer found only {resolved_count} lines")
    yield result


def _find_llvm_boundaries(path: Path, options: list[str]) -> tuple[set[int], list[int]]:
    """Return LLVM's instruction starts, with prefixes joined, and the sorted addresses it cannot decode."""
    listing = run_once([*peers.LLVM_OBJDUMP, "-dz", "--no-show-raw-insn", *options, path])
    starts, undecoded, after_prefix = set(), [], False
    with listing.output.open(errors="replace") as lines:
        for match in filter(None, map(LISTING_LINE.match, lines)):
            address, text = int(match[1], 16), match[2]
            if not after_prefix:
                starts.add(address)
            after_prefix = X86_PREFIXES.fullmatch(text) is not None
            if text.startswith("<unknown>"):
                undecoded.append(address)
    listing.output.unlink()
    require(bool(starts), f"llvm-objdump printed no instructions of {path}")
    return starts, sorted(undecoded)


def _has_address_between(ordered: list[int], start: int, end: int) -> bool:
    return bisect_left(ordered, start) < bisect_left(ordered, end)


@register_case("agree-boundaries", *WITH_DWARF, *CROSS_LIBCS)
def compare_boundaries(name: str) -> Iterator[Agreement]:
    db, result = get_default_build(name).db, Agreement("instruction boundaries", name, "llvm-objdump -d")
    starts = "SELECT address FROM instructions WHERE object_id = ?"
    for object_id, path in _iter_objects(name):
        peer_starts, undecoded = _find_llvm_boundaries(path, OBJDUMP_OPTIONS.get(name, []))
        cidx_starts = {address & ADDRESS_MASK for (address,) in query(db, starts, object_id)}
        data_rows = query(db, f"{starts} AND flow = 'data'", object_id)
        data = sorted(address & ADDRESS_MASK for (address,) in data_rows)
        in_a32 = [address for (address,) in query(db, f"{starts} AND isa = 'a32' ORDER BY 1", object_id)]
        ifuncs = query(db, "SELECT address + 1 FROM symbols WHERE kind = 'ifunc' ORDER BY 1")
        thumb_ifuncs = [address for (address,) in ifuncs if in_a32 and address in peer_starts]
        shared = [0, *sorted(peer_starts & cidx_starts), ADDRESS_MASK]
        result.compared_count += len(peer_starts | cidx_starts)
        for address in sorted(peer_starts ^ cidx_starts):
            # The cause lies between the last start that both share and the next.
            after = bisect_left(shared, address, lo=1)
            interval = shared[after - 1], shared[after]
            if _has_address_between(undecoded, *interval):
                reason = "around bytes that LLVM cannot decode"
            elif _has_address_between(data, *interval):
                reason = "around bytes that cidx keeps as data"
            elif _has_address_between(in_a32, *interval):
                reason = "in the PLT and in functions whose symbols say A32, which LLVM reads as Thumb"
            elif _has_address_between(thumb_ifuncs, *interval):
                reason = "in ifuncs, which LLVM starts a byte late, at their Thumb bit"
            else:
                reason = UNEXPLAINED
            result.record_difference(
                reason, f"{path.name} {address:#x}: only {'cidx' if address in cidx_starts else 'LLVM'}"
            )
    yield result


def _split_addr2line_output(text: str) -> list[list[str]]:
    """Split `text` into the lines of each address: the address, then each frame's function and location."""
    return [answer.splitlines() for answer in re.split(r"(?m)^(?=0x[0-9a-f]+$)", text)[1:]]


def _parse_addr2line_chain(answer: list[str]) -> Chain:
    locations = (location.partition(" (discriminator")[0].rpartition(":") for location in answer[2::2])
    return [(normpath(file.removeprefix("??")), int(line.replace("?", "0"))) for file, _, line in locations]


def _strip_directories(answer: list[str]) -> list[str]:
    return answer[1::2] + [location.rpartition("/")[2] for location in answer[2::2]]


def _explain_addr2line_difference(gnu: list[str], cidx_lines: list[str], llvm: list[dict[str, Any]]) -> str:
    """Return why `gnu` and `cidx_lines` differ, with llvm-symbolizer's frames `llvm` as the reference."""
    gnu_chain, cidx_chain = _parse_addr2line_chain(gnu), _parse_addr2line_chain(cidx_lines)
    is_same_location = _matches_ignoring_duplicated_directory(gnu_chain, cidx_chain)
    if (
        is_same_location
        and gnu_chain != cidx_chain
        and _strip_directories(gnu) == _strip_directories(cidx_lines)
    ):
        return "only in that GNU joins a relative compile directory twice"
    if not is_same_location:
        if cidx_chain == to_llvm_chain(llvm):
            return "in file, line or depth, where LLVM agrees with cidx"
        if not any(line for _, line in gnu_chain + cidx_chain + to_llvm_chain(llvm)):
            return "in the file named for code that has no line"
    elif gnu[1::2] != cidx_lines[1::2]:
        if cidx_lines[1::2] == [frame["FunctionName"].partition("@")[0] or "??" for frame in llvm]:
            return "in a function's name, where LLVM agrees with cidx"
    elif [line.partition(" (discriminator")[2] for line in gnu] == [
        line.partition(" (discriminator")[2] for line in cidx_lines
    ]:
        return "in the spelling of the same location"
    return UNEXPLAINED


@register_case("agree-addr2line", "libc.so.6", "python3.11d")
def compare_addr2line_output(name: str) -> Iterator[Agreement]:
    db = get_default_build(name).db
    path = fetch(name)
    result = Agreement("cidx-addr2line -afiC", name, "addr2line")
    addresses = write_lines(map(hex, sample_instruction_addresses(db, SAMPLE_SIZE)))
    gnu = run_once(["addr2line", "-afiC", "-e", path], stdin=addresses).require_matches(
        ":[1-9]", SAMPLE_SIZE / 2
    )
    answers = (
        _split_addr2line_output(tool_run.read_output())
        for tool_run in (gnu, run_cidx_addr2line(db, path, addresses))
    )
    for gnu_lines, cidx_lines, llvm in zip(*answers, run_llvm_symbolizer(path, addresses), strict=True):
        result.compared_count += 1
        if gnu_lines != cidx_lines:
            result.record_difference(
                _explain_addr2line_difference(gnu_lines, cidx_lines, llvm),
                f"GNU {gnu_lines}, cidx {cidx_lines}",
            )
    yield result
