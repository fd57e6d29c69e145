"""Universal binaries: one Mach-O file or archive for each of several architectures (<mach-o/fat.h>)."""

import struct
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.digests import hash_values
from cidx.indexer.formats.macho.architectures import MACHINES, describe_unsupported, get_architecture_name
from cidx.indexer.model.objects import (
    NO_IMAGE,
    CodeObject,
    LayerGrades,
    ProbeRequest,
    ProbeResult,
    Problem,
    SkippedInput,
)

_HEADER = struct.Struct(">4sI")
_SLICE_LAYOUTS = {
    b"\xca\xfe\xba\xbe": struct.Struct(">IIII4x"),
    b"\xca\xfe\xba\xbf": struct.Struct(">IIQQ8x"),
}
_MAX_SLICE_COUNT = 44  # a Java class file has the same magic number, and then a version of 45 or more


class Slice(NamedTuple):
    architecture: str
    is_supported: bool
    offset: int
    size: int


def list_slices(blob: Blob) -> list[Slice]:
    """Return the slices of `blob`, or `[]` if it is not a universal binary."""
    magic, count = _HEADER.unpack(blob.read(0, _HEADER.size).ljust(_HEADER.size, b"\0"))
    if magic not in _SLICE_LAYOUTS or count > _MAX_SLICE_COUNT:
        return []
    layout = _SLICE_LAYOUTS[magic]
    table = blob.slice(_HEADER.size, count * layout.size, "the table of architectures").read_all()
    slices = [
        Slice(get_architecture_name(cpu_type, cpu_subtype), cpu_type in MACHINES, offset, size)
        for cpu_type, cpu_subtype, offset, size in layout.iter_unpack(table)
    ]
    end = _HEADER.size + len(table)
    for member in sorted(slices, key=lambda member: member.offset):
        if member.offset < end:
            raise BadInput(f"damaged: the slice for {member.architecture} overlaps another part of the file")
        end = member.offset + member.size
    return slices


def probe_universal(request: ProbeRequest) -> ProbeResult:
    """Probe a universal binary. Its members are named NAME:ARCHITECTURE, as llvm-symbolizer names them."""
    blob, source, path, name = request.blob, request.source, request.path, request.name
    slices = list_slices(blob)
    if not any(member.is_supported for member in slices):
        raise SkippedInput(describe_unsupported(" and ".join(member.architecture for member in slices)))
    result = ProbeResult(CodeObject, source, path, name, "universal", blob.size, layers=LayerGrades(NO_IMAGE))
    for architecture, is_supported, offset, size in sorted(slices):  # members are matched by position
        member_name = f"{name}:{architecture}"
        if not is_supported:
            message = f"{member_name} was left out: it is {describe_unsupported(architecture)}"
            result.problems.append(Problem("unsupported", message))
        elif offset + size > blob.size:
            message = f"{member_name} was left out: it lies past the end of the file"
            result.problems.append(Problem("member", message))
        else:
            member_source = source._replace(offset=source.offset + offset, size=size)
            request.add_member(result, member_source, f"{path}:{architecture}", member_name, request.options)
    if not result.members:
        if damage := [problem.message for problem in result.problems if problem.kind == "member"]:
            raise BadInput("; ".join(damage))
        raise SkippedInput("a universal binary with no code objects in it")
    if all(member.identity.build_id for member in result.members):
        _derive_identity(result)
    return result


def _derive_identity(universal: ProbeResult) -> None:
    """Identify `universal` by its slices, so that it is one build with its stripped copies and its dSYM."""
    members = universal.members
    universal.identity.build_id = hash_values(member.identity.build_id for member in members)
    universal.columns["arch"] = "+".join(str(member.columns["arch"]) for member in members)
    universal.layers.image_grade = max(member.layers.image_grade for member in members)
    for position, member in enumerate(members):
        digests = member.identity.digests | {"code": member.identity.code_digest}
        universal.identity.digests |= {f"{key}:{position}": value for key, value in digests.items() if value}
