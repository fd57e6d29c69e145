"""`cidx.build`: the indexer's build, given the readers in `queries` of the inputs that name other files."""

import re
from collections.abc import Iterable
from functools import partial, update_wrapper
from importlib import import_module

from cidx.core.file_references import FileReference, ReferenceReader
from cidx.indexer.build import api

_HEAD_SIZE = 64
# A regular expression for the first bytes of a file, and the "module:function" of its ReferenceReader.
_REFERENCE_READERS = (
    (rb"PERFILE2|2ELIFREP", "cidx.queries.profiles.recorded_files:list_recorded_files"),
    # A core, or a zstd, xz, lz4 or gzip file, which may be one.
    (
        rb"\x7fELF.{12}\x04\0|\x28\xb5\x2f\xfd|\xfd7zXZ|\x04\x22\x4d\x18|\x1f\x8b",
        "cidx.corefile.modules:list_core_files",
    ),
)


def _read_references(path: str) -> Iterable[FileReference] | None:
    with open(path, "rb", buffering=0) as file:
        head = file.read(_HEAD_SIZE)
    for signature, reader_name in _REFERENCE_READERS:
        if re.match(signature, head, re.DOTALL):
            module, _, function = reader_name.partition(":")
            reader: ReferenceReader = getattr(import_module(module), function)
            return reader(path)
    return None


build = partial(api.build, read_references=_read_references)
update_wrapper(build, api.build, assigned=("__name__", "__doc__"))
