"""Finding the dSYM of a Mach-O file. Only one with the same UUID is accepted."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.debug_search import find_first_match
from cidx.indexer.formats.digests import hash_values
from cidx.indexer.formats.macho.file import DSYM, MachOFile
from cidx.indexer.formats.macho.universal import list_slices
from cidx.indexer.model.objects import Problem


def hash_code_ranges(macho: MachOFile) -> str:
    """Hash the addresses and sizes of the code sections of `macho`, which its dSYM also has."""
    return hash_values(
        sorted(
            (section.address, section.size) for section in macho.sections if section.is_code and section.size
        )
    )


def read_images(blob: Blob) -> list[MachOFile]:
    """Return the Mach-O file `blob`, or the supported slices of the universal binary `blob`."""
    slices = list_slices(blob)
    return (
        [
            MachOFile(blob.slice(member.offset, member.size, "a slice"))
            for member in slices
            if member.is_supported
        ]
        if slices
        else [MachOFile(blob)]
    )


def find_dsym(
    macho: MachOFile, paths: Iterable[str], problems: list[Problem]
) -> tuple[str, MachOFile] | None:
    """Return the first of `paths` that has the DWARF of `macho`, and the slice that does."""
    if not macho.uuid:
        return None

    def read_matching_slice(blob: Blob) -> MachOFile | None:
        return next((image for image in read_images(blob) if image.uuid == macho.uuid), None)

    def get_mismatch(dsym: MachOFile | None) -> str | None:
        if dsym is None:
            return "its UUID differs"
        if dsym.cpu_type != macho.cpu_type or hash_code_ranges(dsym) != hash_code_ranges(macho):
            return "its code sections have other addresses or sizes"
        return None

    rejections: list[str] = []
    path, dsym = find_first_match(paths, read_matching_slice, get_mismatch, rejections) or ("", None)
    if dsym is None:
        problems += [Problem("missing", f"the dSYM {rejection}") for rejection in rejections]
        return None
    return path, dsym


def _iter_candidate_paths(debug_dir: str) -> Iterator[str]:
    """Yield the files in `debug_dir` itself, and those of the dSYM bundles at any depth below it."""
    for directory, subdirectories, names in os.walk(debug_dir):
        subdirectories.sort()
        if directory == debug_dir or os.path.basename(directory) == "DWARF":
            yield from (os.path.join(directory, name) for name in sorted(names))


def map_uuids_to_paths(debug_dirs: Sequence[str], excluded_paths: Collection[str]) -> dict[str, list[str]]:
    """Return the DWARF files in `debug_dirs` by UUID. `excluded_paths` are resolved paths that are not opened."""
    paths: dict[str, list[str]] = {}
    for debug_dir in debug_dirs:
        for path in _iter_candidate_paths(debug_dir):
            with suppress(BadInput, OSError, *PARSE_ERRORS):
                for image in (
                    [] if os.path.realpath(path) in excluded_paths else read_images(Blob.from_file(path))
                ):
                    if image.uuid and image.file_type == DSYM:
                        paths.setdefault(image.uuid, []).append(path)
    return paths
