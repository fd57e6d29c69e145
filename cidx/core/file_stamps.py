"""Detecting file changes cheaply, by stat signature: size, inode number and timestamps."""

import os
import stat
import time
from collections.abc import Mapping

# A second write within one tick of the file system's clock is undetectable.
# A timestamp in whole seconds indicates a coarse clock.
_SECOND_NS = 1_000_000_000
_FINE_TICK_NS = 50_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS
# Its metadata says nothing about its contents. Its signature is the boot id, which equals no stat signature.
LIVE_KALLSYMS_PATH = "/proc/kallsyms"


def read_boot_id() -> str:
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()


def format_stat_signature(status: os.stat_result) -> str:
    """Return the stat signature of `status`. It includes ctime, which a copy or `touch` cannot reset like mtime."""
    return f"{status.st_size}:{status.st_ino}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def read_stat_signature(path: str) -> str | None:
    """Return the stat signature of the regular file at `path`, or None if there is none."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return format_stat_signature(status) if stat.S_ISREG(status.st_mode) else None


def has_new_file(signatures: Mapping[str, str | None]) -> bool:
    """Return whether a file was created or modified since `signatures` were read. Deletions are ignored."""
    return any(read_stat_signature(path) not in (None, signature) for path, signature in signatures.items())


def get_stable_stat_signature(status: os.stat_result) -> str | None:
    """Return the stat signature of `status`, or None if it is so recent that a write might not change it."""
    tick = _FINE_TICK_NS if status.st_ctime_ns % _SECOND_NS else _COARSE_TICK_NS
    return format_stat_signature(status) if time.time_ns() - status.st_ctime_ns > tick else None


def compute_file_sha256(path: str) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_changed(path: str, size: int, sha256: str, signature: str | None) -> bool:
    """Return whether the contents at `path` differ from `size` and `sha256`. A missing file is unchanged."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    if path == LIVE_KALLSYMS_PATH:
        return signature != read_boot_id()
    status = os.stat(path)
    if format_stat_signature(status) == signature or status.st_size != size:
        return status.st_size != size
    return compute_file_sha256(path) != sha256
