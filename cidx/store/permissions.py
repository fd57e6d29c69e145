"""The permissions of a new index, which holds its inputs' code and strings."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from cidx.core.file_stamps import LIVE_KALLSYMS_PATH

_DEFAULT_MODE = 0o644  # SQLite's default


def choose_index_mode(db: str, input_paths: Iterable[str]) -> int:
    """Return permission bits under which nobody can read `db` who cannot read each of `input_paths`."""
    index_directories = Path(os.path.realpath(db)).parents
    group_id = os.getegid()
    with suppress(OSError):
        status = os.stat(index_directories[0])
        group_id = status.st_gid if status.st_mode & stat.S_ISGID else group_id

    def get_readers(path: Path, other_bit: int) -> int:
        status = path.stat()
        others_have_access = bool(status.st_mode & other_bit)
        group_has_access = (
            status.st_mode & other_bit << 3 if status.st_gid == group_id else others_have_access
        )
        return (stat.S_IRGRP if group_has_access else 0) | (stat.S_IROTH if others_have_access else 0)

    @cache
    def get_directory_readers(directory: Path) -> int:
        if directory in index_directories:  # it protects the index too
            return _DEFAULT_MODE
        return get_readers(directory, stat.S_IXOTH) & get_directory_readers(directory.parent)

    readers = _DEFAULT_MODE
    for path in (Path(os.path.realpath(input_path)) for input_path in input_paths):
        if str(path) == LIVE_KALLSYMS_PATH:  # anybody may open it, but it shows addresses only to some
            readers = 0
        with suppress(OSError):
            readers &= get_readers(path, stat.S_IROTH) & get_directory_readers(path.parent)
    return readers | stat.S_IRUSR | stat.S_IWUSR
