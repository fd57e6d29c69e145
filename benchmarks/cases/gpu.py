"""GPU code objects: speed against llvm-objdump, and agreement with LLVM's and NVIDIA's tools."""

import hashlib
import struct
from collections.abc import Iterator
from functools import cache
from os.path import normpath
from pathlib import Path

import cidx
from benchmarks import peers
from benchmarks.cases import register_case
from benchmarks.cases.agreement import run_llvm_symbolizer, to_llvm_chain
from benchmarks.gpu_listings import Chain, parse_amd_instructions, parse_sass_instructions
from benchmarks.inputs import fetch
from benchmarks.measure import VerificationError, make_temporary_path, require, run_once
from benchmarks.product import build, get_default_build, query, run_cidx, write_lines
from benchmarks.report import (
    AT_MOST_PEER,
    UNEXPLAINED,
    Agreement,
    Row,
    format_megabytes,
    make_slowdown_limit,
    make_speedup_target,
)
from cidx.isa.decoders.nvdisasm import find_cuda_tool

MEMORY_CAP = 3e9
NOISE_FACTOR = 1.1
MEMBERS = "SELECT id, container_offset, size FROM objects WHERE target IS NOT NULL ORDER BY id"
_IN_FUNCTIONS = """
SELECT count(*) FROM objects o CROSS JOIN function_ranges r ON r.object_id = o.id CROSS JOIN instructions i
ON i.object_id = o.id AND i.address >= r.start_address AND i.address < r.end_address WHERE o.target IS NOT NULL
"""
CUB_SORT = """
#include <cub/cub.cuh>
void sort(void *room, size_t size, int *in, int *out, int count) {
  cub::DeviceRadixSort::SortKeys(room, size, in, out, count);
}
"""
CUDA_MODELS = (80, 90, 100)


@cache
def _extract_amd_objects(name: str) -> dict[int, Path]:
    """Return a copy of each code object by its id, since the peers cannot read one inside a host binary."""
    copies = {}
    with fetch(name).open("rb") as host:
        for object_id, offset, size in query(get_default_build(name).db, MEMBERS):
            host.seek(offset)
            copies[object_id] = make_temporary_path(f"{object_id}.co")
            copies[object_id].write_bytes(data := host.read(size))
            require(struct.unpack_from("<4s14xH", data) == (b"\x7fELF", 224), f"no code object at {offset}")
    return copies


def _to_chain(frames: tuple[cidx.Frame, ...]) -> Chain:
    return [(normpath(frame.file), frame.line or 0) for frame in frames if frame.file]


def _measure_against_objdump(name: str, factor: float) -> Row:
    cidx_build = get_default_build(name)
    listing = peers.measure_llvm_listing_per_file(list(_extract_amd_objects(name).values()))
    ((in_functions,),) = query(cidx_build.db, _IN_FUNCTIONS)  # the peer omits the zeros between functions
    peers.require_same_instructions(listing.peer, listing.instruction_count, in_functions)
    object_count = len(_extract_amd_objects(name))
    note = (
        f"{object_count} code objects, {listing.instruction_count:,} instructions; cidx indexes the host too"
    )
    return Row(
        "build",
        name,
        listing.peer,
        listing.run.seconds,
        cidx_build.run.seconds,
        make_speedup_target(factor),
        note,
    )


@register_case("build-gpu", "librocrand.so")
def measure_small_library(name: str) -> Iterator[Row]:
    yield _measure_against_objdump(name, 1)


def _time_lookup(name: str) -> float:
    db = get_default_build(name).db
    kernels = query(db, "SELECT object_id, address FROM kernels")
    object_id, address = kernels[len(kernels) // 2]
    return run_cidx(db, "where", "-o", f"id:{object_id}", hex(address)).require_matches(r":[0-9]+").seconds


@register_case("build-gpu", "librocsparse.so", long=True)
def measure_large_library(name: str) -> Iterator[Row]:
    yield _measure_against_objdump(name, 2)
    yield Row(
        "peak memory (PSS)",
        name,
        "a fixed cap",
        MEMORY_CAP,
        get_default_build(name).run.pss,
        AT_MOST_PEER,
        unit=format_megabytes,
    )
    small = _time_lookup("librocrand.so")
    yield Row(
        "where", name, "cidx, librocrand.so", small, _time_lookup(name), make_slowdown_limit(NOISE_FACTOR)
    )


@register_case("agree-gpu", "librocrand.so")
def compare_amd_text_and_frames(name: str) -> Iterator[Agreement]:
    texts = Agreement("instruction text", name, "llvm-objdump")
    frames = Agreement("files, lines and chain depth", name, "llvm-symbolizer")
    with cidx.open(get_default_build(name).db) as index:
        for object_id, path in _extract_amd_objects(name).items():
            instructions = parse_amd_instructions(run_once([*peers.LLVM_OBJDUMP, "-d", path]).read_output())
            hits = index.where_many(instructions, object=object_id)
            symbolized = run_llvm_symbolizer(path, write_lines(map(hex, instructions)))
            for (address, text), (hit,), symbol in zip(instructions.items(), hits, symbolized, strict=True):
                if isinstance(hit, cidx.Miss) or hit.instruction is None:
                    raise VerificationError(f"cidx has no instruction at {address:#x} of id:{object_id}")
                location = f"id:{object_id} {address:#x}"
                texts.compared_count += 1
                if (address, text) != (hit.instruction.address, hit.instruction.text):
                    texts.record_difference(UNEXPLAINED, f"{location}: LLVM {text}, cidx {hit.instruction}")
                frames.compared_count += 1
                peer_chain = [frame for frame in to_llvm_chain(symbol) if frame != (".", 0)]
                if peer_chain != _to_chain(hit.frames):
                    frames.record_difference(
                        UNEXPLAINED, f"{location}: LLVM {peer_chain}, cidx {_to_chain(hit.frames)}"
                    )
    yield from (texts, frames)


def _require_cuda_tool(name: str) -> str:
    tool = find_cuda_tool(name)
    if tool is None:
        raise VerificationError(f"needs {name}: pip install nvidia-cuda-{name}")
    return tool


@register_case("agree-gpu", "cub-sort")
def compare_cuda_members_and_chains(name: str) -> Iterator[Agreement]:
    source = make_temporary_path("sort.cu")
    fatbin = make_temporary_path("sort.fatbin")
    directory = make_temporary_path("cubins")
    source.write_text(CUB_SORT)
    models = [f"-gencode=arch=compute_{model},code=sm_{model}" for model in CUDA_MODELS]
    run_once(
        [
            _require_cuda_tool("nvcc"),
            "-fatbin",
            "-lineinfo",
            "-Xfatbin=-compress-all",
            *models,
            source,
            "-o",
            fatbin,
        ]
    )
    directory.mkdir()
    run_once(["env", "-C", directory, _require_cuda_tool("cuobjdump"), "-xelf", "all", fatbin])
    db = build(fatbin).db
    ids = dict(query(db, "SELECT sha256, id FROM objects WHERE target IS NOT NULL"))
    cubins = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in directory.iterdir()}
    members = Agreement("members", name, "cuobjdump -xelf all", len(ids.keys() | cubins.keys()))
    for digest in ids.keys() ^ cubins.keys():
        members.record_difference(UNEXPLAINED, f"only one of them has {digest}")
    chains = Agreement("files, lines and inline chains", name, "nvdisasm -gi")
    for digest in ids.keys() & cubins.keys():
        _compare_chains(db, ids[digest], cubins[digest], chains)
    yield from (members, chains)


def _compare_chains(db: Path, object_id: int, cubin: Path, result: Agreement) -> None:
    starts = dict(query(db, "SELECT name, address FROM sections WHERE object_id = ?", object_id))
    instructions = list(
        parse_sass_instructions(run_once([_require_cuda_tool("nvdisasm"), "-c", "-gi", cubin]).read_output())
    )
    with cidx.open(db) as index:
        hits = index.where_many(
            [starts[instruction.section] + instruction.offset for instruction in instructions],
            object=object_id,
        )
    for instruction, (hit,) in zip(instructions, hits, strict=True):
        cidx_chain = [] if isinstance(hit, cidx.Miss) else _to_chain(hit.frames)
        result.compared_count += 1
        if cidx_chain != instruction.chain:
            is_stale = instruction.is_carried_over and cidx_chain[:1] == instruction.chain[:1]
            reason = "where the callers change and the line does not, so that nvdisasm prints no new chain"
            result.record_difference(
                reason if is_stale else UNEXPLAINED, f"{cubin.name} {instruction}: cidx {cidx_chain}"
            )
