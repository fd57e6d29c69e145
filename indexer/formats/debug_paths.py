"""The search paths for a separate debug file."""

import os
from collections.abc import Sequence
from contextlib import suppress

from cidx.core.package_paths import get_installed_path

SYSTEM_DEBUG_DIR = "/usr/lib/debug"
_GUID_LENGTH = 32
_MAX_BUNDLE_DEPTH = 3  # as in Name.framework/Versions/A/Name


def list_build_id_paths(build_id: str | None, debug_dirs: Sequence[str]) -> list[str]:
    if not build_id:
        return []
    return [
        f"{debug_dir}/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        for debug_dir in (*debug_dirs, SYSTEM_DEBUG_DIR)
    ]


def list_debug_link_paths(path: str, link: str | None, debug_dirs: Sequence[str]) -> list[str]:
    """Return the paths that gdb searches for `link`, then `link` in each of `debug_dirs`. Omit `path` itself."""
    if not link:
        return []
    name, real_path = os.path.basename(link), os.path.realpath(path)
    paths = []
    for directory in dict.fromkeys(map(os.path.dirname, (path, real_path))):
        paths += [f"{directory}/{name}", f"{directory}/.debug/{name}"]
        directories = dict.fromkeys([directory, get_installed_path(directory)])
        paths += [
            f"{debug_dir}{entry}/{name}"
            for debug_dir in (*debug_dirs, SYSTEM_DEBUG_DIR)
            for entry in directories
        ]
    paths += [f"{debug_dir}/{name}" for debug_dir in debug_dirs]
    return [debug_path for debug_path in paths if debug_path not in (path, real_path)]


def list_dsym_paths(path: str) -> list[str]:
    """Return the existing DWARF files beside the Mach-O file at `path`, or beside a bundle that contains it.

    They are in PATH.dSYM, or in Name.app.dSYM for Name.app/Contents/MacOS/Name. `dsymutil --flat` writes PATH.dwarf.
    """
    paths = []
    for binary_path in dict.fromkeys((path, os.path.realpath(path))):
        owners = [binary_path]
        for _ in range(_MAX_BUNDLE_DEPTH):
            owners.append(os.path.dirname(owners[-1]))
        for directory in (f"{owner}.dSYM/Contents/Resources/DWARF" for owner in owners):
            with suppress(OSError):
                paths += [f"{directory}/{name}" for name in sorted(os.listdir(directory))]
        paths += filter(os.path.isfile, [f"{binary_path}.dwarf"])
    return paths


def list_pdb_paths(
    path: str, recorded_path: str | None, build_id: str | None, debug_dirs: Sequence[str]
) -> list[str]:
    """Return where the PDB of the PE file at `path` may be: beside it, at `recorded_path`, or in `debug_dirs`.

    Each directory may be flat, or a symbol store with NAME/GUIDAGE/NAME.
    """
    if not recorded_path or not build_id:
        return []
    name = recorded_path.replace("\\", "/").rpartition("/")[2]
    names = [name, name.lower(), f"{os.path.splitext(os.path.basename(path))[0]}.pdb"]
    directories = [os.path.dirname(path), os.path.dirname(os.path.realpath(path))]
    paths = [f"{directory}/{name}" for directory in directories for name in names]
    paths.append(os.path.join(directories[0], recorded_path.replace("\\", "/")))
    store_keys = [build_id.upper(), build_id[:_GUID_LENGTH].upper() + build_id[_GUID_LENGTH:], build_id]
    for debug_dir in debug_dirs:
        for name in names:
            paths += [f"{debug_dir}/{name}/{key}/{name}" for key in store_keys]
            paths.append(f"{debug_dir}/{name}")
    return list(dict.fromkeys(paths))
