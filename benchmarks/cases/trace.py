"""Following a long trace, beside OpenCSD's trc_pkt_lister.

No package has a long capture, so the trace is a seeded random walk through a real library, written as ETE
packets. cidx generates the walk; the peer then decodes the packets and reads the code by itself.
"""

import json
import random
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from elftools.elf.elffile import ELFFile

import cidx
from benchmarks.cases import register_case
from benchmarks.inputs import fetch
from benchmarks.measure import Run, make_temporary_path, require, run_fastest, run_once, time_call
from benchmarks.product import get_default_build, query, run_cidx, write_lines
from benchmarks.report import UNEXPLAINED, Agreement, Result, Row, make_speedup_target
from cidx.queries.trace.follower import Follower
from cidx.queries.trace.records import TraceRange

ATOM_COUNT = 1_000_000
# A random walk can enter an infinite loop, so trace is restarted after this many atoms.
ATOMS_PER_BURST = 1000
PEER = "trc_pkt_lister -decode_only"

# Packets (Arm ARM, D5: "ETE Protocol Descriptions").
SYNC_AND_INFO = bytes(11) + b"\x80\x01\x00"
TRACE_ON, ADDRESS, ADDRESS_AND_CONTEXT, NONSECURE_A64 = b"\x04", b"\x9d", b"\x85", b"\x30"
ATOM_HEADERS = {1: 0xF6, 2: 0xD8, 3: 0xF8}  # by the number of atoms, which fill the low bits

SNAPSHOT = {
    "snapshot.ini": "[snapshot]\nversion=1.0\n[device_list]\ndevice0=core.ini\ndevice1=unit.ini\n"
    "[trace]\nmetadata=trace.ini\n",
    "core.ini": "[device]\nname=core\nclass=core\ntype=ARM-AA64\n[regs]\nPC(size:64)=0\n"
    "[dump]\nfile=code.bin\naddress={address:#x}\nlength={length:#x}\n",
    # No speculation, no return stack, and WFI and WFE are no waypoints.
    "unit.ini": "[device]\nname=unit\nclass=trace_source\ntype=ETE\n[regs]\nTRCCONFIGR=0x1\nTRCTRACEIDR=0x1\n"
    "TRCDEVARCH=0x47705a13\nTRCIDR0=0x28000ea1\nTRCIDR1=0x4100fff0\nTRCIDR2=0x1088\nTRCIDR8=0x0\n",
    "trace.ini": "[trace_buffers]\nbuffers=buffer\n[buffer]\nname=memory\nfile=trace.bin\nformat=source_data\n"
    "[source_buffers]\nunit=memory\n[core_trace_sources]\ncore=unit\n",
}
PEER_RANGE = re.compile(r"exec range=(\w+):\[(\w+)\] num_i\((\d+)\) last_sz\(4\) \(ISA=A64\) ([EN]) (.*)\)")
PEER_TYPES = {"branch": "BR", "indirect": "iBR", "isb": "ISB"}
PEER_SUBTYPES = {"none": "", "link": "b+link", "ret": "A64:ret", "eret": "A64:eret"}

Burst = list[str | int]  # an address, then atoms and the addresses that indirect branches go to


def _generate_burst(follower: Follower, entries: list[int], text: range, rng: random.Random) -> Burst:
    address = rng.choice(entries)
    burst: Burst = [address]
    return_stack: list[int] = []
    for _ in range(ATOMS_PER_BURST):
        step = follower.follow(address, "a64")
        if step.start not in text or step.end not in text:
            break
        if step.conditional and rng.random() < 0.5:
            step = follower.follow(address, "a64", "N")
        burst.append(step.atom)
        return_stack += [step.end] if step.link else []
        if step.next is None:
            address = return_stack.pop() if step.subtype == "ret" and return_stack else rng.choice(entries)
            burst.append(address)
        else:
            address = step.next
    return burst


def _join_atoms(burst: Burst) -> Iterator[str | int]:
    for is_atom, group in groupby(burst, lambda token: isinstance(token, str)):
        tokens = list(group)
        yield from ["".join(map(str, tokens))] if is_atom else tokens


def _encode_address(address: int) -> bytes:
    return bytes([address >> 2 & 0x7F, address >> 9 & 0x7F]) + (address >> 16).to_bytes(6, "little")


def _encode_packets(burst: Burst) -> Iterator[bytes]:
    for index, token in enumerate(burst):
        if isinstance(token, str):
            for atoms in re.findall(".{1,3}", token):
                yield bytes(
                    [
                        ATOM_HEADERS[len(atoms)]
                        | sum(1 << bit for bit, atom in enumerate(atoms) if atom == "E")
                    ]
                )
        elif index:
            yield ADDRESS + _encode_address(token)
        else:
            yield TRACE_ON + ADDRESS_AND_CONTEXT + _encode_address(token) + NONSECURE_A64


def _write_snapshot(bursts: list[Burst], code: bytes, address: int) -> Path:
    directory = make_temporary_path("snapshot")
    directory.mkdir()
    for name, text in SNAPSHOT.items():
        (directory / name).write_text(text.format(address=address, length=len(code)))
    (directory / "code.bin").write_bytes(code)
    (directory / "trace.bin").write_bytes(
        SYNC_AND_INFO + b"".join(packet for burst in bursts for packet in _encode_packets(burst))
    )
    return directory


def _format_as_peer(record: TraceRange) -> list[str]:
    condition = "<cond>" if record.conditional else ""
    kind = f"{PEER_TYPES[str(record.type)]} {PEER_SUBTYPES[str(record.subtype)]} {condition}"
    return [hex(record.start), hex(record.end), str(record.count), record.atom, *kind.split()]


@register_case("follow", "libc-arm64.so.6")
def measure_long_trace(name: str) -> Iterator[Result]:
    db, rng = get_default_build(name).db, random.Random(0)
    with fetch(name).open("rb") as stream:
        section = ELFFile(stream).get_section_by_name(".text")
        assert section is not None, f"{name} has no .text"
        code, address = section.data(), section["sh_addr"]
    text = range(address, address + len(code))
    entries = [entry for (entry,) in query(db, "SELECT address FROM functions ORDER BY 1") if entry in text]
    bursts: list[Burst] = []
    count = 0
    with cidx.open(db) as index:
        follower = index.follower()
        while count < ATOM_COUNT:
            bursts.append(list(_join_atoms(_generate_burst(follower, entries, text, rng))))
            count += sum(len(token) for token in bursts[-1] if isinstance(token, str))

    def follow_all() -> list[TraceRange | cidx.Miss]:
        with cidx.open(db) as index:
            follower = index.follower()
            return [record for start, *atoms in bursts for record in follower.path(start, atoms, "a64")]

    cidx_seconds, records = time_call(follow_all)
    ranges = [record for record in records if isinstance(record, TraceRange) and record.count]
    require(len(ranges) == count, f"cidx gave {len(ranges):,} ranges for {count:,} atoms")
    snapshot, log = _write_snapshot(bursts, code, address), make_temporary_path("listing")

    def list_all() -> Run:
        """Run the peer with a new log: it appends to an existing one, and -logstdout would print twice."""
        log.unlink(missing_ok=True)
        return run_once([*PEER.split(), "-ss_dir", snapshot, "-logfilename", log])

    peer_run = run_fastest(list_all)
    peer_ranges = PEER_RANGE.findall(log.read_text())
    require(len(peer_ranges) == count, f"trc_pkt_lister gave {len(peer_ranges):,} ranges for {count:,} atoms")

    work = f"Follower.path(), {count:,} atoms"
    note = (
        f"{count / cidx_seconds:,.0f} against {count / peer_run.seconds:,.0f} ranges a second;"
        " the peer also decodes packets and prints;"
        f" cidx starts cold and walks {len({record[:6] for record in ranges}):,} distinct ranges"
    )
    yield Row(work, name, PEER, peer_run.seconds, cidx_seconds, make_speedup_target(2), note)
    requests = write_lines(
        json.dumps({"start": record.start, "isa": "a64", "atom": record.atom}) for record in ranges
    )
    command = run_cidx(db, "follow", "-", stdin=requests).require_matches('"kind": "range"', count)
    yield Row(f"follow -, {count:,} JSON requests", name, PEER, peer_run.seconds, command.seconds)
    agreement = Agreement("ranges of a trace", name, PEER, compared_count=count)
    for cidx_range, (*fields, kind) in zip(ranges, peer_ranges, strict=True):
        if _format_as_peer(cidx_range) != [*fields, *kind.split()]:
            agreement.record_difference(
                UNEXPLAINED, f"{_format_as_peer(cidx_range)} against {[*fields, kind]}"
            )
    yield agreement
