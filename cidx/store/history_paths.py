"""Paths of an index's history: one index file per replaced build, in a directory beside the index."""

import os
from contextlib import suppress


def get_history_directory(db: str) -> str:
    return f"{os.path.realpath(db)}.history"


def get_history_path(db: str, file_name: str) -> str:
    """Return the path of a history file. `file_name` is read from the index, so its directories are ignored."""
    return os.path.join(get_history_directory(db), os.path.basename(file_name))


def measure_history(db: str) -> int:
    """Return the size in bytes of the files in the history directory."""
    total_size = 0
    with suppress(OSError), os.scandir(get_history_directory(db)) as entries:
        for entry in entries:
            total_size += entry.stat().st_size
    return total_size
