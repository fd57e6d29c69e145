"""zip archives: wheels, jars, Android packages, and conda packages, whose files are in an inner tar archive."""

import lzma
import os
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob, Descriptor
from cidx.indexer.formats.packages.members import (
    InflationBudget,
    Link,
    Member,
    MemberError,
    RegularFile,
)
from cidx.indexer.formats.packages.tar import iter_tar_members

_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    NotImplementedError,
    ValueError,
)
_ENCRYPTED = 1
_MAX_LINK_SIZE = 4096
_CONDA_PAYLOAD = re.compile(r"pkg-[^/]*\.tar(?:\.\w+)?")


class _MemberFile:
    """One member, which is opened on the first read."""

    def __init__(self, archive: zipfile.ZipFile, header: zipfile.ZipInfo, budget: InflationBudget) -> None:
        self._open, self._header, self._budget = partial(archive.open, header), header, budget
        self._file: IO[bytes] | None = None

    def read(self, size: int) -> bytes:
        if self._header.flag_bits & _ENCRYPTED:
            raise MemberError("it is encrypted")
        try:
            self._file = self._file or self._open()
            return self._budget.charge_bytes(self._file.read(size))
        except NotImplementedError as error:
            raise MemberError(
                f"it is compressed by the unsupported method {self._header.compress_type}"
            ) from error
        except _ZIP_ERRORS as error:
            raise MemberError(f"truncated or damaged: {error or 'its data ends early'}") from error


def iter_zip_members(blob: Blob, budget: InflationBudget) -> Iterator[Member]:
    assert isinstance(blob.store, Descriptor)
    with open(blob.store.fileno(), "rb", closefd=False) as file:
        try:
            archive = zipfile.ZipFile(file)
        except _ZIP_ERRORS as error:
            raise BadInput("truncated or damaged: the directory of the zip archive cannot be read") from error
        is_conda = "metadata.json" in archive.NameToInfo
        for header in archive.infolist():
            name, read = header.filename.replace("\\", "/"), _MemberFile(archive, header, budget).read
            if stat.S_ISLNK(header.external_attr >> 16):
                with suppress(MemberError):
                    yield Link(name, os.fsdecode(read(_MAX_LINK_SIZE)), True)
            elif is_conda and _CONDA_PAYLOAD.fullmatch(name) and header.compress_type == zipfile.ZIP_STORED:
                yield from _iter_conda_members(blob, header, budget)
            elif not name.endswith("/"):
                yield RegularFile(name, read)


def _iter_conda_members(blob: Blob, header: zipfile.ZipInfo, budget: InflationBudget) -> Iterator[Member]:
    # The local header has 30 bytes, of which the last four are the sizes of the two fields that follow it.
    name_size, extra_size = struct.unpack("<HH", blob.read(header.header_offset + 26, 4))
    offset = header.header_offset + 30 + name_size + extra_size
    return iter_tar_members(blob.slice(offset, header.compress_size, header.filename), budget)
