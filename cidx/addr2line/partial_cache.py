"""Answering for a file that has no complete index in the cache, and deciding when to build one."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from cidx.addr2line import cache
from cidx.addr2line.object_lookup import make_format_error, select_candidate
from cidx.addr2line.symbolizer import FunctionStart, SectionRange, Symbolizer, SymbolRange
from cidx.addr2line.unit_store import UnitStore
from cidx.addr2line.unit_symbolizer import UnitSymbolizer
from cidx.core.errors import BadInput, UnusableIndex
from cidx.core.file_stamps import get_stable_stat_signature
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob, InputFile
from cidx.indexer.formats.registry import probe_blob, translate_parse_errors
from cidx.indexer.model.objects import Options, ProbeResult, SkippedInput
from cidx.indexer.pipeline.partial_object import PartialObject, WholeObjectRequired
from cidx.indexer.storage.identity import list_object_files
from cidx.queries.lookup.range_queries import Chain

T = TypeVar("T")

# The CPU time of a lines-only build, roughly.
_BUILD_START_SECONDS = 0.15
_BUILD_SECONDS_PER_UNIT_BYTE = 30e-9
_BUILD_SECONDS_PER_SYMBOL = 10e-6
_MIN_RECORDED_SECONDS = 0.01
_MIN_BATCH_SIZE = 16
_BATCH_BUILD_KEY = "batch build"


def _probe_file(path: str, arch: str | None, options: Options) -> tuple[ProbeResult, int]:
    """Return the object in the file at `path` that has code for `arch`, and its index among the candidates."""
    try:
        with translate_parse_errors([]):
            result = probe_blob(Blob.from_file(os.path.abspath(path)), os.path.abspath(path), options)
    except SkippedInput:
        raise make_format_error(path) from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    candidates = [result, *result.members]
    index = select_candidate([(entry.kind, entry.columns.get("arch")) for entry in candidates], path, arch)
    return candidates[index], index


def _open_store(statuses: list[os.stat_result], member_index: int) -> UnitStore:
    """Open the entry for the files with `statuses`. Hashing their contents would take longer than an answer."""
    signatures = [(status.st_dev, get_stable_stat_signature(status)) for status in statuses]
    if not all(signature for _, signature in signatures):
        return UnitStore("", lambda: None)
    path = cache.make_entry_path(
        hashlib.sha256(repr((signatures, member_index)).encode()).hexdigest(), "units"
    )
    return UnitStore(path, lambda: cache.evict_entries(path))


def _get_content_version(file: InputFile) -> tuple[int, int]:
    """Not the stat signature, which changes when an open file is replaced or linked."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


class _CompletingSymbolizer(Symbolizer):
    """Reads units, until that has taken as long in all processes together as building the index would.

    So the total is at most about twice that of the better choice. The index is built before an answer, never in the
    background.
    """

    def __init__(
        self,
        probe_result: ProbeResult,
        member_index: int,
        options: Options,
        build_index: Callable[[], Symbolizer],
        start_time: float,
    ) -> None:
        partial_object = PartialObject(probe_result, options)
        self._versions = {file: _get_content_version(file) for file in partial_object.list_input_files()}
        self._store = _open_store([os.fstat(file.fileno()) for file in self._versions], member_index)
        self._units = UnitSymbolizer(partial_object, int(probe_result.columns.get("bits") or 64), self._store)
        super().__init__(
            self._units.format, self._units.bits, self._units.is_relocatable, self._units.file_paths
        )
        self._build_index = build_index
        self._index: Symbolizer | None = None
        symbol_count = list_object_files(probe_result)[-1].layers.symbol_count
        self._fixed_build_seconds = _BUILD_START_SECONDS + _BUILD_SECONDS_PER_SYMBOL * symbol_count
        self._unit_build_seconds = _BUILD_SECONDS_PER_UNIT_BYTE * partial_object.unit_size
        # The time starts again from zero, so a caller that kills every build still gets most answers.
        self._is_index_cheaper = self._store.take_seconds(
            self._fixed_build_seconds + self._unit_build_seconds
        )
        self._unrecorded_seconds = time.process_time() - start_time

    def _complete_cache(self) -> Symbolizer:
        self._index = self._build_index()
        self._store.delete()
        return self._index

    def _look_up_in_units(self, look_up: Callable[[Symbolizer], T]) -> T:
        start_time = time.process_time()
        result = look_up(self._units)
        for file, version in self._versions.items():
            if _get_content_version(file) != version:
                raise BadInput(f"{file.path} changed while it was being read")
        self._unrecorded_seconds += time.process_time() - start_time
        if self._unrecorded_seconds > _MIN_RECORDED_SECONDS:
            self._store.add_seconds(self._unrecorded_seconds)
            self._unrecorded_seconds = 0
        return result

    def _look_up(self, look_up: Callable[[Symbolizer], T]) -> T:
        if self._is_index_cheaper:
            self._is_index_cheaper = False
            with suppress(UnusableIndex, OSError):  # such as a full disk
                self._complete_cache()
        if self._index is None:
            # A build reads past damage, or reports it.
            with suppress(WholeObjectRequired, BadInput, *PARSE_ERRORS):
                return self._look_up_in_units(look_up)
        return look_up(self._index or self._complete_cache())

    def prepare_batch(self, addresses: list[int]) -> None:
        """Build the index if `addresses` need over half of the units, since a build reads them in parallel.

        That is tried once: if the caller kills the build, later processes keep each unit that they read.
        """
        if self._index or len(addresses) < _MIN_BATCH_SIZE or self._store.has(_BATCH_BUILD_KEY):
            return
        with suppress(WholeObjectRequired, BadInput, *PARSE_ERRORS):  # raised again by the lookup
            read_seconds = _BUILD_SECONDS_PER_UNIT_BYTE * self._units.estimate_unread_size(addresses)
            if read_seconds > self._fixed_build_seconds + self._unit_build_seconds / 2:
                self._store.save(_BATCH_BUILD_KEY, ())
                self._is_index_cheaper = True

    def find_debug_chains(self, addresses: list[int], discriminators: dict[int, int]) -> list[Chain]:
        return self._look_up(lambda symbolizer: symbolizer.find_debug_chains(addresses, discriminators))

    def find_function_starts(self, addresses: list[int]) -> list[tuple[FunctionStart, ...]]:
        return self._look_up(lambda symbolizer: symbolizer.find_function_starts(addresses))

    def find_relative_path(self, path: str) -> str:
        return self._look_up(lambda symbolizer: symbolizer.find_relative_path(path))

    def find_image_base(self) -> int:
        return self._look_up(lambda symbolizer: symbolizer.find_image_base())

    def find_symbols(self, addresses: list[int]) -> list[SymbolRange | None]:
        return self._look_up(lambda symbolizer: symbolizer.find_symbols(addresses))

    def resolve_name(self, text: str) -> int | None:
        return self._look_up(lambda symbolizer: symbolizer.resolve_name(text))

    def list_sections(self) -> list[SectionRange]:
        return self._units.list_sections()


def open_partially(
    path: str,
    arch: str | None,
    debug_dirs: tuple[str, ...],
    build_index: Callable[[], Symbolizer],
    start_time: float,
) -> Symbolizer:
    """Open the file at `path`. `start_time` is the CPU time at which the cache was found to have no index of it."""
    options = Options(debug_dirs, is_for_lookup=True)
    probe_result, member_index = _probe_file(path, arch, options)
    with suppress(BadInput, *PARSE_ERRORS):  # a build reads past damage, or reports it
        return _CompletingSymbolizer(probe_result, member_index, options, build_index, start_time)
    return build_index()
