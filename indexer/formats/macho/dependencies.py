"""Resolving the dylibs that a Mach-O file needs as dyld does, by reading and never by running."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.macho.dsym import read_images
from cidx.indexer.formats.macho.file import DSYM
from cidx.indexer.formats.macho.linking import iter_dynamic_entries

# Since macOS 11 the system's libraries exist only in the dyld shared cache.
_SYSTEM_PREFIXES = ("/usr/lib/", "/System/")
_RPATH_PREFIX = "@rpath/"


def _read_entries(path: str) -> list[tuple[str, str]] | None:
    """Return the tag and text of the dynamic entries of all slices; None if `path` is no readable Mach-O file."""
    with suppress(BadInput, OSError, *PARSE_ERRORS):
        images = [image for image in read_images(Blob.from_file(path)) if image.file_type != DSYM]
        return list(
            dict.fromkeys((tag, text) for image in images for tag, _, text in iter_dynamic_entries(image))
        )
    return None


def _expand_prefix(text: str, loader_path: str, executable_path: str) -> str:
    prefix, _, rest = text.partition("/")
    path = {"@loader_path": loader_path, "@executable_path": executable_path}.get(prefix)
    return os.path.join(os.path.dirname(path), rest) if path else text


def iter_dylibs(path: str, is_readable: Callable[[str], bool]) -> Iterator[tuple[str, str | None, str]]:
    """Yield the install name, the path or None, and the dependent file of each dylib that `path` would load."""
    root = os.path.realpath(path)
    loaded_paths = {root}
    # Each file, its entries, and the LC_RPATH directories of the files that led to it, the nearest first.
    queue = deque([(root, _read_entries(root) or [], list[str]())])
    while queue:
        loader, entries, inherited = queue.popleft()
        directories = [
            _expand_prefix(text, loader, root) for tag, text in entries if tag == "RPATH"
        ] + inherited
        for name in (
            text for tag, text in entries if tag == "NEEDED" and not text.startswith(_SYSTEM_PREFIXES)
        ):
            candidates = [_expand_prefix(name, loader, root)]
            if name.startswith(_RPATH_PREFIX):
                candidates = [f"{directory}/{name.removeprefix(_RPATH_PREFIX)}" for directory in directories]
            for library in map(os.path.realpath, filter(is_readable, candidates)):
                if library in loaded_paths:
                    break
                if (library_entries := _read_entries(library)) is not None:
                    loaded_paths.add(library)
                    queue.append((library, library_entries, directories))
                    yield name, library, loader
                    break
            else:
                yield name, None, loader
