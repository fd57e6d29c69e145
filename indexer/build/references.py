"""Locating the file that a `FileReference` names: at its recorded path, or else by its build id."""

import os
from collections.abc import Sequence

from cidx.core.errors import BadInput
from cidx.core.file_references import FileReference
from cidx.core.file_stamps import LIVE_KALLSYMS_PATH
from cidx.indexer.build.build_id_search import BuildIdSearch, read_build_id
from cidx.indexer.formats.debug_paths import list_build_id_paths

_PERF_CACHE_DIRECTORY = "~/.debug"
_PERF_CACHE_NAMES = ("elf", "vdso")
_KALLSYMS_NAME = "kallsyms"
_PERF_BUILD_ID_LENGTH = 40  # in hex digits: perf truncates a longer id, and may pad a shorter one with zeros
_DELETED_SUFFIX = " (deleted)"


def _has_build_id(path: str, expected_id: str) -> bool:
    actual_id = read_build_id(path) or ""
    return expected_id in (actual_id, actual_id.ljust(_PERF_BUILD_ID_LENGTH, "0")[:_PERF_BUILD_ID_LENGTH])


def _list_cached_copies(build_id: str, debug_dirs: Sequence[str]) -> list[str]:
    """Return the paths in perf's cache and in the debug directories at which `build_id` may be, debug files last."""
    debug_paths = list_build_id_paths(build_id, [*debug_dirs, os.path.expanduser(_PERF_CACHE_DIRECTORY)])
    entries = [path.removesuffix(".debug") for path in debug_paths]
    paths = [
        path for entry in entries for path in (*(f"{entry}/{name}" for name in _PERF_CACHE_NAMES), entry)
    ]
    return [os.path.realpath(path) for path in paths + debug_paths]


def _find_kallsyms(build_id: str, debug_dirs: Sequence[str]) -> str | None:
    """Return the symbol table of the kernel `build_id`. That of the running kernel has this boot's modules."""
    from cidx.indexer.formats.kallsyms import has_live_addresses, read_kernel_build_id

    if read_kernel_build_id(LIVE_KALLSYMS_PATH) == build_id and has_live_addresses():
        return LIVE_KALLSYMS_PATH
    paths = (os.path.join(path, _KALLSYMS_NAME) for path in _list_cached_copies(build_id, debug_dirs))
    return next(filter(os.path.isfile, paths), None)


def get_reference_name(reference: FileReference, path: str) -> str | None:
    """Return the name under which to index the file at `path`, or None for its own."""
    if path in (reference.path, *reference.alternative_paths) or os.path.basename(path) == _KALLSYMS_NAME:
        return None
    return os.path.basename(reference.path.removesuffix(_DELETED_SUFFIX))


def locate_reference(reference: FileReference, search: BuildIdSearch) -> list[str]:
    """Return the path of the file for `reference`, then that of any debug file that perf cached with it.

    Raises BadInput, with the cause, if there is no such file.
    """
    paths = [path for path in (reference.path, *reference.alternative_paths) if os.path.isfile(path)]
    build_id = reference.build_id
    if not build_id:
        if not paths:
            raise BadInput("no such file, and no build id to find a copy by")
        return paths[:1]
    for path in paths + _list_cached_copies(build_id, search.debug_dirs):
        if _has_build_id(path, build_id):
            debug_path = os.path.join(os.path.dirname(path), "debug")
            return [path, debug_path] if path not in paths and _has_build_id(debug_path, build_id) else [path]
    if copies := search.list_local_paths(build_id):
        return copies
    if download := search.download(build_id, "executable") or search.download(build_id, "debuginfo"):
        return [download]
    if table := _find_kallsyms(build_id, search.debug_dirs):
        return [table]
    cause = "the file is now another build" if reference.path in paths else "no such file"
    raise BadInput(
        f"{cause}, and build id {build_id} is not in {_PERF_CACHE_DIRECTORY} or in a debug directory"
    )
