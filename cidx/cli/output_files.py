"""Writing the file that an output option names, without destroying an index, an input or earlier output."""

import errno
import os
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cidx.api.index import Index
from cidx.core.errors import BadRequest
from cidx.queries.base.session import get_file_identity
from cidx.store.connection import APPLICATION_ID, escape_non_utf8

_INDEX_SUFFIXES = ("", "-wal", "-shm", "-journal", ".history")
_APPLICATION_ID_OFFSET = 68  # in SQLite's database header
_DESCRIPTOR_PREFIXES = ("/dev/fd/", "/dev/stdout", "/dev/stderr", "/proc/self/fd/")
# These cover the inputs whose paths the index does not store, such as .dwo files and saved profiles' recordings.
_INPUT_MAGICS = {
    b"\x7fELF": "an ELF file",
    b"\xcf\xfa\xed\xfe": "a Mach-O file",
    b"PERFILE2": "a perf recording",
}
_INDEXED_PATHS = """
SELECT path FROM object_paths UNION SELECT debug_path FROM objects WHERE debug_path IS NOT NULL
"""
_SOURCE_PATHS = "SELECT DISTINCT path FROM files WHERE name IN (?, ?)"


def _read_bytes(path: str, offset: int, size: int) -> bytes:
    """Return `size` bytes at `offset`, or b"" if `path` is not a readable regular file."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return os.pread(file.fileno(), size, offset)
    return b""


def _list_enclosing_paths(path: str) -> set[str]:
    """Return `path` and all the directories above it, with links resolved."""
    real_path = Path(os.path.realpath(path))
    return {str(enclosing_path) for enclosing_path in (real_path, *real_path.parents)}


def _is_within(path: str, protected_path: str) -> bool:
    """Return whether `path` is `protected_path`, a link to it, or under it. Neither needs to exist."""
    identity = get_file_identity(protected_path)
    real_path = os.path.realpath(protected_path)
    return any(
        enclosing_path == real_path
        or (identity is not None and get_file_identity(enclosing_path) == identity)
        for enclosing_path in _list_enclosing_paths(path)
    )


def _find_owning_index(path: str, index_path: str) -> str | None:
    """Return the index whose database, journal or history `path` is: `index_path`, another one, or None."""
    # The open index comes first, because reading its header would release SQLite's locks on it.
    if any(_is_within(path, os.path.realpath(index_path) + suffix) for suffix in _INDEX_SUFFIXES):
        return index_path
    for enclosing_path in _list_enclosing_paths(path):
        for database in {enclosing_path.removesuffix(suffix) for suffix in _INDEX_SUFFIXES}:
            if _read_bytes(database, _APPLICATION_ID_OFFSET, 4) == APPLICATION_ID.to_bytes(4, "big"):
                return database
    return None


def _iter_indexed_files(index: Index, path: str) -> Iterator[str]:
    """Yield the paths of all indexed files, and of the indexed source files that have the name of `path`."""
    names = [escape_non_utf8(os.path.basename(alias)) for alias in (path, os.path.realpath(path))]
    with index.pool.acquire_session() as session:
        indexed_paths = session.fetch_column(_INDEXED_PATHS) + session.fetch_column(_SOURCE_PATHS, names)
    for indexed_path in indexed_paths:
        yield indexed_path
        yield indexed_path.rpartition("#offset=")[0]  # a part of a file
        yield indexed_path.rpartition("@")[0]  # a raw image is FILE@ADDRESS


def _describe_conflict(path: str, index: Index, input_paths: Iterable[str]) -> str | None:
    """Return what writing to `path` would overwrite, or None if it is safe."""
    if database := _find_owning_index(path, index.path):
        return f"part of the index {database}"
    if not os.path.isfile(path):
        return None
    for input_path in input_paths:
        if _is_within(path, "/dev/stdin" if input_path == "-" else input_path):
            return "standard input" if input_path == "-" else f"the input {input_path}"
    identity = get_file_identity(path)
    for indexed_path in _iter_indexed_files(index, path):
        if get_file_identity(indexed_path) == identity:
            return f"the indexed file {indexed_path}"
    return next(
        (kind for magic, kind in _INPUT_MAGICS.items() if _read_bytes(path, 0, len(magic)) == magic), None
    )


def _replace_file(path: str, data: bytes) -> None:
    """Replace the target of `path` atomically, keeping its permissions."""
    real_path = os.path.realpath(path)
    mode = stat.S_IMODE(os.stat(real_path).st_mode) if os.path.exists(real_path) else None
    if mode is not None and not os.access(real_path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    temporary_path = os.path.join(os.path.dirname(real_path), f".cidx-{os.urandom(8).hex()}")
    # These signals would terminate the process and leave the temporary file.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGHUP))
    try:
        with open(temporary_path, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
        os.replace(temporary_path, real_path)
    finally:
        Path(temporary_path).unlink(missing_ok=True)
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def write_output_file(
    option: str, path: str, contents: str | bytes, index: Index, input_paths: Iterable[str]
) -> None:
    """Write `contents` to `path`, the value of `option`. A failure leaves an existing regular file unchanged.

    Raise BadRequest if `path` is part of any index, a file that `index` was built from, or one of `input_paths`,
    in which `-` is standard input.
    """
    if not os.path.basename(path):
        raise BadRequest(f'{option} "{path}": expected a file name')
    if conflict := _describe_conflict(path, index, input_paths):
        raise BadRequest(f"{option} {path} would overwrite {conflict}; name another file")
    data = contents.encode() if isinstance(contents, str) else contents
    is_special_file = os.path.exists(path) and not os.path.isfile(path)
    try:
        if is_special_file or os.path.abspath(path).startswith(_DESCRIPTOR_PREFIXES):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            _replace_file(path, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
