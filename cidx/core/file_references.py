"""The files that an input such as perf.data names, and that a build indexes instead of that input."""

from collections.abc import Callable, Iterable
from typing import NamedTuple


class FileReference(NamedTuple):
    """A file by its recorded `path`. If `build_id` is known, only a file with that id is indexed for it."""

    path: str
    build_id: str | None = None
    alternative_paths: tuple[str, ...] = ()  # tried after `path`, and before the build-id directories


# Takes the path of a regular file. Returns None if that file is not of a kind that names other files.
ReferenceReader = Callable[[str], Iterable[FileReference] | None]
