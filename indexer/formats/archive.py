"""Static archives: the members of a regular archive, and the paths in a thin archive."""

from collections.abc import Iterator
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.model.objects import (
    NO_IMAGE,
    CodeObject,
    LayerGrades,
    ProbeRequest,
    ProbeResult,
    SkippedInput,
)

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"
_HEADER_SIZE = 60
_SYMBOL_INDEX_NAMES = (b"/", b"/SYM64/", b"__.SYMDEF", b"__.SYMDEF SORTED")


class Member(NamedTuple):
    name: str
    offset: int
    size: int


def iter_members(blob: Blob) -> Iterator[Member]:
    is_thin = blob.read(0, len(THIN_MAGIC)) == THIN_MAGIC
    long_names = b""
    offset = len(MAGIC)
    while offset < blob.size:
        header = blob.slice(offset, _HEADER_SIZE, "a member's header").read_all()
        name, size_digits = header[:16].rstrip(), header[48:58].strip()
        if header[58:] != b"`\n" or not size_digits.isdigit():
            raise BadInput(f"damaged: expected a member header at offset {offset}")
        offset, size = offset + _HEADER_SIZE, int(size_digits)
        is_table = name == b"//" or name in _SYMBOL_INDEX_NAMES
        contents = blob.slice(offset, 0 if is_thin and not is_table else size, "a member")
        offset += contents.size + contents.size % 2
        name_size = 0
        if name == b"//":
            long_names = contents.read_all()
        elif name.startswith(b"#1/") and name[3:].isdigit():  # BSD: the name comes before the contents
            name_size = min(int(name[3:]), contents.size)
            name = contents.read(0, name_size).rstrip(b"\0")
        elif name.startswith(b"/") and name[1:].isdigit():
            name = long_names[int(name[1:]) : long_names.find(b"\n", int(name[1:]))]
        if not is_table and name not in _SYMBOL_INDEX_NAMES:
            text = name.removesuffix(b"/").decode("utf-8", "backslashreplace")
            yield Member(text, contents.offset - blob.offset + name_size, size - name_size)


def probe_archive(request: ProbeRequest) -> ProbeResult:
    blob, source, path = request.blob, request.source, request.path
    archive = ProbeResult(
        CodeObject, source, path, request.name, "archive", blob.size, layers=LayerGrades(NO_IMAGE)
    )
    for member in iter_members(blob):
        member_source = source._replace(offset=source.offset + member.offset, size=member.size)
        request.add_member(archive, member_source, f"{path}({member.name})", member.name, request.options)
    if not archive.members and not archive.problems:
        raise SkippedInput("an archive with no code objects in it")
    return archive
