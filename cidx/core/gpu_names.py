"""How users name GPU code: by model, and by the URIs that ROCm's tools print."""

import os
from typing import NamedTuple

from cidx.core.errors import BadRequest

FILE_SCHEME, MEMORY_SCHEME = "file://", "memory://"


class FilePart(NamedTuple):
    path: str  # absolute
    offset: int = 0
    size: int | None = None  # None for the rest of the file

    def __str__(self) -> str:
        """Return the path under which the part is indexed, or a prefix of that path if `size` is None."""
        return f"{self.path}#offset={self.offset}&size={self.size or ''}"


def matches_target(target: str | None, glob: str) -> bool:
    """Return whether `target` matches `glob`. A model matches its variants: gfx90a matches gfx90a:xnack-."""
    from fnmatch import fnmatchcase

    return target is not None and (fnmatchcase(target, glob) or fnmatchcase(target, f"{glob}:*"))


def parse_uri(uri: str) -> FilePart:
    """Parse file://PATH#offset=N&size=N, as in "Loaded Code Object Path URI" of LLVM's AMDGPU guide."""
    from urllib.parse import unquote

    path, _, fields = uri.removeprefix(FILE_SCHEME).replace("?", "#", 1).partition("#")
    numbers = {}
    for field in filter(None, fields.split("&")):
        key, _, digits = field.partition("=")
        try:
            numbers[key] = int(digits, 16 if digits[:2].lower() == "0x" else 8 if digits[:1] == "0" else 10)
        except ValueError:
            numbers[key] = -1
        if key not in ("offset", "size") or not 0 <= numbers[key] < 1 << 63:
            raise BadRequest(f"{uri}: a code object URI looks like file://lib.so#offset=4096&size=1234")
    path = os.path.abspath(unquote(path, errors="surrogateescape"))
    return FilePart(path, numbers.get("offset", 0), numbers.get("size") or None)
