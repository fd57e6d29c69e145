"""tar archives, and Debian packages, whose files are in one (deb(5))."""

import tarfile
from collections.abc import Iterator
from typing import Any, Self

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.binary.compression import ChunkStream
from cidx.indexer.formats import archive
from cidx.indexer.formats.packages.members import InflationBudget, Link, Member, Reader, RegularFile


class _CheckedHeader(tarfile.TarInfo):
    """Reports a damaged header, at which `tarfile` would stop as if the archive ended there."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        start = tar.offset
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if type(error).__name__ in ("EOFHeaderError", "EmptyHeaderError"):
                raise
            raise BadInput(f"truncated or damaged: expected a tar header at offset {start}") from error


def _open_member(tar: tarfile.TarFile, header: tarfile.TarInfo, budget: InflationBudget) -> Reader:
    file: Any = tar.extractfile(header)

    def read_member(size: int) -> bytes:
        try:
            data: bytes = file.read(size)
        except tarfile.TarError as error:
            raise BadInput(f"truncated: it ends within {header.name}") from error
        return budget.charge_bytes(data) if header.issparse() else data  # holes are not in the stream

    return read_member


def iter_stream_members(stream: ChunkStream, budget: InflationBudget) -> Iterator[Member]:
    try:
        # Not a stream mode, which would copy what it skips. The reader only ever seeks forward.
        tar: Any = tarfile.TarFile(fileobj=stream, tarinfo=_CheckedHeader)
        while header := tar.next():
            tar.members.clear()
            if header.isreg():
                yield RegularFile(header.name, _open_member(tar, header, budget))
            elif header.issym() or header.islnk():
                yield Link(header.name, header.linkname, header.issym())
    except (tarfile.TarError, RecursionError) as error:
        raise BadInput(f"truncated or damaged: its tar archive cannot be read ({error})") from error
    stream.skip_to_end()  # which verifies the checksum of a compressed stream


def iter_tar_members(blob: Blob, budget: InflationBudget) -> Iterator[Member]:
    return iter_stream_members(budget.open_payload(blob, "the archive"), budget)


def iter_deb_members(blob: Blob, budget: InflationBudget) -> Iterator[Member]:
    for name, offset, size in archive.iter_members(blob):
        if name.startswith("data.tar"):
            return iter_stream_members(budget.open_payload(blob.slice(offset, size, name), name), budget)
    raise BadInput("truncated or damaged: the Debian package has no data.tar")
