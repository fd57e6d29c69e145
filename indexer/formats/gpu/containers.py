"""Finding the GPU code objects in bundles and fat binaries, alone or in a host's sections."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.core.gpu_names import matches_target
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import CompressedBlob
from cidx.indexer.formats.gpu import bundles, fatbins
from cidx.indexer.model.objects import (
    NO_IMAGE,
    CodeObject,
    LayerGrades,
    ProbeRequest,
    ProbeResult,
    Problem,
    SkippedInput,
    Source,
)

# Threads help only with hashing and decompression, which release the GIL.
_MAX_THREADS = 4
_PADDING_STEP = 4096
# Bundle entries that are known to hold no machine code: LLVM bitcode, plain or wrapped, and SPIR-V.
_INTERMEDIATE_CODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")


class _Part(NamedTuple):
    target: str
    data: CompressedBlob
    enclosing_bundle: tuple[CompressedBlob, int] | None = (
        None  # the enclosing compressed bundle, and the offset in it
    )


def _skip_padding(area: Blob, offset: int) -> int:
    while (chunk := area.read(offset, _PADDING_STEP)) and not chunk.strip(b"\0"):
        offset += len(chunk)
    return offset + len(chunk) - len(chunk.lstrip(b"\0"))


def _list_bundle_parts(
    bundle: Blob, stream: CompressedBlob | None, errors: list[str]
) -> tuple[list[_Part], int]:
    entries, end = bundles.parse_bundle_entries(bundle)
    parts = []
    for offset, size, target in entries:
        if offset + size > bundle.size:
            errors.append(f"truncated or damaged: the code for {target} lies past the end of its bundle")
        else:
            parts.append(
                _Part(target, CompressedBlob(bundle.slice(offset, size, "")), stream and (stream, offset))
            )
    return parts, end


def _iter_parts(area: Blob, errors: list[str], unsupported: list[str]) -> Iterator[_Part]:
    """Yield the code objects in `area`, where a linker puts one padded container per translation unit."""
    offset = 0
    try:
        while (offset := _skip_padding(area, offset)) < area.size:
            remaining = area.slice(offset, area.size - offset, "")
            head = remaining.read(0, len(bundles.MAGIC))
            if head.startswith(fatbins.MAGIC):
                entries, length = fatbins.parse_fatbin_entries(remaining, unsupported)
                parts = [_Part(entry.target, entry.cubin) for entry in entries]
            elif head.startswith(bundles.COMPRESSED_MAGIC):
                stream, length = bundles.parse_compressed_bundle(remaining)
                parts, _ = _list_bundle_parts(stream.decompress(), stream, errors)
            elif head == bundles.MAGIC:
                parts, length = _list_bundle_parts(remaining, None, errors)
            else:
                raise BadInput(f"no offload bundle or fat binary starts {offset} bytes into its GPU code")
            yield from parts
            offset += length
    except BadInput as error:
        errors.append(str(error))


def _probe_part(parent: ProbeResult, request: ProbeRequest, part: _Part, member_index: int) -> ProbeResult:
    """Probe `part`, and return a copy of `parent` that has only that member or its problem."""
    parent_copy = replace(parent, members=[], problems=[])
    suffix = f":{member_index}:{part.target}"
    source = Source(part.data, depth=parent.source.depth)
    member = request.add_member(
        parent_copy, source, parent.path + suffix, parent.name + suffix, request.options._replace(target=None)
    )
    if member:
        is_uncompressed = not (
            part.enclosing_bundle or part.data.method or parent.source.compressed_blob.method
        )
        member.columns["container_offset"] = (
            part.data.blob.offset - request.blob.offset if is_uncompressed else None
        )
        member.columns["member"] = member_index
        if part.enclosing_bundle:  # release the decompressed data until the member is indexed
            member.source = Source(*part.enclosing_bundle, part.data.blob.size, member.source.depth)
    elif not parent_copy.problems and part.target != "host":
        magic = source.open().read(0, 4)
        if magic not in _INTERMEDIATE_CODE_MAGIC:
            message = f"{parent.name}{suffix} was left out: its format is unknown (magic {magic.hex()})"
            parent_copy.problems.append(Problem("unsupported", message))
    return parent_copy


def _probe_parts(
    parent: ProbeResult, request: ProbeRequest, parts: Iterator[_Part], threads: Executor
) -> Iterator[ProbeResult]:
    """Probe `parts` in order, with limited lookahead: each may keep a decompressed bundle in memory."""
    target = request.options.target
    tasks = deque[Future[ProbeResult]]()
    for member_index, part in enumerate(parts):
        if target is None or matches_target(part.target, target):
            tasks.append(threads.submit(_probe_part, parent, request, part, member_index))
        else:
            parent.has_all_members = False
        if len(tasks) > _MAX_THREADS:
            yield tasks.popleft().result()
    yield from (task.result() for task in tasks)


def add_gpu_members(parent: ProbeResult, request: ProbeRequest, areas: Sequence[Blob]) -> None:
    """Add the code objects in `areas`, the slices of `request.blob` that hold containers, to `parent`."""
    errors: list[str] = []
    unsupported: list[str] = []
    parts = (part for area in areas for part in _iter_parts(area, errors, unsupported))
    with ThreadPoolExecutor(min(request.options.jobs or os.cpu_count() or 1, _MAX_THREADS)) as threads:
        digest = threads.submit(request.blob.compute_sha256)
        for parent_copy in _probe_parts(parent, request, parts, threads):
            parent.members += parent_copy.members
            parent.problems += parent_copy.problems
        parent.identity.sha256 = digest.result()
    parent.problems += [Problem("member", f"GPU code was left out: {error}") for error in errors]
    parent.problems += [
        Problem("unsupported", f"GPU code was left out: {cause}") for cause in dict.fromkeys(unsupported)
    ]


def probe_container(request: ProbeRequest) -> ProbeResult:
    blob = request.blob
    probe_result = ProbeResult(
        CodeObject,
        request.source,
        request.path,
        request.name,
        "bundle",
        blob.size,
        layers=LayerGrades(NO_IMAGE),
    )
    add_gpu_members(probe_result, request, [blob])
    if probe_result.members:
        return probe_result
    if probe_result.problems:
        raise BadInput(probe_result.problems[0].message)
    raise SkippedInput(f"it contains no machine code for {request.options.target or 'a GPU'}")
