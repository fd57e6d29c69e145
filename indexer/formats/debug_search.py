"""Trying the paths at which a separate debug file may be."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS, describe_read_error
from cidx.indexer.binary.blobs import Blob

_File = TypeVar("_File")


def find_first_match(
    paths: Iterable[str],
    parse: Callable[[Blob], _File],
    get_mismatch: Callable[[_File], str | None],
    rejections: list[str],
) -> tuple[str, _File] | None:
    """Return the path and parsed file of the first of `paths` for which `get_mismatch` returns None.

    The reason for each rejected file is appended to `rejections`.
    """
    for path in dict.fromkeys(paths):
        if not os.path.isfile(path):
            continue
        try:
            file = parse(Blob.from_file(path))
            mismatch = get_mismatch(file)
        except (BadInput, OSError, *PARSE_ERRORS) as error:
            mismatch = describe_read_error(error)
        if mismatch is None:
            return path, file
        rejections.append(f"{path} was refused: {mismatch}")
    return None
