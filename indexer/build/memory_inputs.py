"""Inputs that are not whole files: bytes in memory, and the byte ranges of files that URIs name."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from cidx.core.errors import BadInput
from cidx.core.gpu_names import FilePart
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.build.inputs import Entry, make_failure_outcome
from cidx.indexer.formats.registry import probe_blob, translate_parse_errors
from cidx.indexer.model.objects import Options, SkippedInput
from cidx.indexer.report import Listener


def _try_make_entry(path: str, make_entry: Callable[[], Entry], notify_listener: Listener) -> list[Entry]:
    try:
        with translate_parse_errors([]):
            return [make_entry()]
    except (SkippedInput, BadInput) as error:
        notify_listener(make_failure_outcome(path, error), 0)
        return []


def make_bytes_entries(data: bytes, path: str, options: Options, notify_listener: Listener) -> list[Entry]:
    return _try_make_entry(
        path, lambda: Entry(probe_blob(Blob.from_bytes(data), path, options), [path]), notify_listener
    )


def _make_part_entry(part: FilePart, options: Options) -> Entry:
    file_blob = Blob.from_file(part.path)
    size = part.size or file_blob.size - part.offset
    blob = file_blob.slice(part.offset, size, "the part that the URI names")
    paths = [str(FilePart(path, part.offset, size)) for path in (os.path.realpath(part.path), part.path)]
    probe_result = probe_blob(blob, paths[0], options)
    probe_result.columns["container_offset"] = part.offset
    with translate_parse_errors([probe_result]):  # closes the file until the object is written
        return Entry(probe_result, paths)


def make_part_entries(parts: Iterable[FilePart], options: Options, notify_listener: Listener) -> list[Entry]:
    return [
        entry
        for part in parts
        for entry in _try_make_entry(part.path, partial(_make_part_entry, part, options), notify_listener)
    ]
