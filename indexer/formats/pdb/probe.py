"""Probing a PDB: the build that it belongs to, and whether it has lines."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.coff import get_architecture, hash_code_ranges
from cidx.indexer.formats.pdb.file import PdbFile
from cidx.indexer.formats.pdb.reader import PdbObject
from cidx.indexer.model.objects import (
    HAS_SCOPES,
    NO_DEBUG,
    NO_IMAGE,
    BuildIdentity,
    LayerGrades,
    ProbeRequest,
    ProbeResult,
    SkippedInput,
    Source,
)

_PDB_BYTES_PER_CODE_BYTE = 16  # this many bytes of a PDB take as long to index as one byte of code
_MIN_RECORD_SIZE = 4
_UNREADABLE_KINDS = {
    b"BSJB": "a portable PDB, which describes .NET code and no native code",
    b"Microsoft C/C++ program database 2.00": "a PDB of Visual C++ 6 or earlier, which cidx does not read",
    b"Microsoft MSFZ Container": "a compressed PDB (MSFZ), which cidx does not read; convert it to a plain PDB",
}


def probe_pdb(request: ProbeRequest) -> ProbeResult:
    for magic, description in _UNREADABLE_KINDS.items():
        if request.blob.read(0, len(magic)) == magic:
            raise SkippedInput(description)
    return make_probe_result(PdbFile(request.blob), request.source, request.path, request.name)


def map_build_ids_to_paths(directories: Sequence[str], excluded_paths: set[str]) -> dict[str, list[str]]:
    """Return the files named *.pdb in `directories`, except those that resolve to `excluded_paths`."""
    paths: dict[str, list[str]] = {}
    for directory in directories:
        for path in sorted(glob.glob(os.path.join(glob.escape(directory), "*.[Pp][Dd][Bb]"))):
            if os.path.realpath(path) not in excluded_paths:
                with suppress(BadInput, OSError, *PARSE_ERRORS):
                    paths.setdefault(PdbFile(Blob.from_file(path)).build_id, []).append(path)
    return paths


def make_probe_result(pdb: PdbFile, source: Source, path: str, name: str) -> ProbeResult:
    if not pdb.is_linked:
        raise SkippedInput("a compiler's PDB, which has only types; index the one that the linker wrote")
    architecture = get_architecture(pdb.machine, "a PDB")
    has_lines = any(module.lines_size for module in pdb.modules)
    # The linker gives each set of line tables a new GUID or age.
    digests = {"code_ranges": hash_code_ranges(pdb.sections)} | ({"lines": pdb.build_id} if has_lines else {})
    # An upper bound, which ranks a full PDB above a stripped one, and that above the exports of its PE file.
    symbol_count = pdb.msf.get_stream_size(pdb.global_stream) // _MIN_RECORD_SIZE
    return ProbeResult(
        PdbObject,
        source,
        path,
        name,
        "shared" if pdb.is_for_dll else "executable",
        pdb.blob.size,
        BuildIdentity(build_id=pdb.build_id, digests=digests),
        LayerGrades(NO_IMAGE, symbol_count, HAS_SCOPES if has_lines else NO_DEBUG),
        {"arch": architecture.name, "bits": architecture.bits},
        architecture.machine,
        estimated_cost=pdb.blob.size // _PDB_BYTES_PER_CODE_BYTE,
    )
