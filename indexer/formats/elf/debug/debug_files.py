"""Finding the files that contain an object's DWARF: separate debug files and dwz supplementary files."""

import os
from collections.abc import Iterable, Sequence

from isal import isal_zlib

from cidx.core.cursor import Cursor, read_c_string
from cidx.core.file_stamps import read_stat_signature
from cidx.indexer.formats.debug_paths import SYSTEM_DEBUG_DIR, list_build_id_paths, list_debug_link_paths
from cidx.indexer.formats.debug_search import find_first_match
from cidx.indexer.formats.elf.debug.digests import hash_code_ranges
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.model.objects import Problem


def read_stat_signatures(paths: Iterable[str]) -> tuple[tuple[str, str | None], ...]:
    """Pair each of `paths` with its stat signature, so that a file created or modified there is detected."""
    return tuple((path, read_stat_signature(path)) for path in paths)


def read_debug_link(elf: ElfFile) -> tuple[str | None, int]:
    """Return the file name and CRC in .gnu_debuglink, or `(None, 0)` if there is no name."""
    data = elf.read_section(elf.get_section(".gnu_debuglink"))
    if b"\0" not in data[:-4]:
        return None, 0
    return read_c_string(data, 0), int.from_bytes(data[-4:], "big" if elf.big_endian else "little")


def find_debug_file(
    elf: ElfFile, path: str, debug_dirs: Sequence[str], problems: list[Problem]
) -> tuple[str, ElfFile] | None:
    link, expected_crc = read_debug_link(elf)

    def get_build_mismatch(debug_file: ElfFile) -> str | None:
        if debug_file.build_id != elf.build_id:
            return "its build id differs"
        if elf.has_section_table and hash_code_ranges(debug_file) != hash_code_ranges(elf):
            return "its code sections have other addresses or sizes"
        return None

    def get_contents_mismatch(debug_file: ElfFile) -> str | None:
        actual_crc = 0
        for chunk in debug_file.blob.iter_chunks():
            actual_crc = isal_zlib.crc32(chunk, actual_crc)
        return get_build_mismatch(debug_file) or (None if actual_crc == expected_crc else "its CRC differs")

    rejections: list[str] = []
    match = find_first_match(
        list_build_id_paths(elf.build_id, debug_dirs), ElfFile, get_build_mismatch, rejections
    ) or find_first_match(
        list_debug_link_paths(path, link, debug_dirs), ElfFile, get_contents_mismatch, rejections
    )
    if not match:
        problems += [Problem("missing", f"the debug file {rejection}") for rejection in rejections]
    return match


def read_supplement_link(elf: ElfFile) -> tuple[str, str] | None:
    """Return the path and id of the supplementary file of `elf`. A supplementary file has only its own id."""
    if data := elf.read_section(elf.get_section(".gnu_debugaltlink")):
        return read_c_string(data, 0), data.partition(b"\0")[2].hex()
    if data := elf.read_section(elf.get_section(".debug_sup")):  # DWARF 5, 7.3.6
        cursor = Cursor(data, 3, elf.big_endian)
        cursor.skip_c_string()
        size = cursor.read_uleb()
        return read_c_string(data, 3), data[cursor.offset : cursor.offset + size].hex()
    return None


def find_supplement(
    elf: ElfFile, path: str, debug_dirs: Sequence[str], problems: list[Problem], known_path: str | None = None
) -> ElfFile | None:
    """Return the dwz common file of `elf`, which is at `path`. `known_path` is tried first."""
    name, supplement_id = read_supplement_link(elf) or ("", "")
    if not name:
        return None
    directories = [os.path.dirname(os.path.realpath(path)), os.path.dirname(path)]
    paths = [
        *filter(None, [known_path]),
        *(os.path.join(directory, name) for directory in directories),
        *(
            debug_dir + name.removeprefix(SYSTEM_DEBUG_DIR)
            for debug_dir in debug_dirs
            if name.startswith("/")
        ),
        *list_build_id_paths(supplement_id, debug_dirs),
        *(os.path.join(directory, os.path.basename(name)) for directory in (*directories, *debug_dirs)),
    ]

    def get_id_mismatch(supplement: ElfFile) -> str | None:
        return (
            None
            if supplement_id in (supplement.build_id, (read_supplement_link(supplement) or "  ")[1])
            else "its id differs"
        )

    rejections: list[str] = []
    if match := find_first_match(paths, ElfFile, get_id_mismatch, rejections):
        return match[1]
    cause = "; ".join(rejections) or f"{name} was not found"
    problems.append(
        Problem(
            "missing", f"the names in dwz's common file are unknown: {cause}", read_stat_signatures(paths)
        )
    )
    return None
