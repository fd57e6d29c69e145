"""The objects that requests name, and llvm-symbolizer's rules for combining their debug information and symbols."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from cidx.addr2line.engine import Notifier, open_build_id, open_file
from cidx.addr2line.llvm.arguments import Options
from cidx.addr2line.llvm.names import demangle_like_llvm, derive_short_name, select_outermost_name
from cidx.addr2line.llvm.requests import ModuleName
from cidx.addr2line.symbolizer import FunctionStart, Symbolizer, SymbolRange
from cidx.core.addresses import ADDRESS_MASK, to_signed, to_unsigned
from cidx.core.errors import BadInput, CidxError
from cidx.queries.base.records import Frame
from cidx.queries.lookup.range_queries import ADDRESS_BATCH_SIZE, Chain
from cidx.store.connection import escape_non_utf8

UNKNOWN_CHAIN: Chain = (Frame(None, None, None, None),)


class CodeResult(NamedTuple):
    """`chain` is not empty, and has linkage names. `starts` is empty, or has an entry for each frame."""

    chain: Chain = UNKNOWN_CHAIN
    discriminator: int = 0  # of the innermost frame
    starts: tuple[FunctionStart, ...] = ()


class DataResult(NamedTuple):
    name: str | None = None
    address: int = 0
    size: int = 0


class Module:
    """An object, addressed as llvm-symbolizer addresses it."""

    def __init__(self, symbolizer: Symbolizer, options: Options) -> None:
        self._symbolizer, self._options = symbolizer, options
        self._needs_starts = options.style == "JSON" or "verbose" in options.switches
        is_relative = symbolizer.format == "pe" and "relative-address" in options.switches
        self._bias = (symbolizer.find_image_base() if is_relative else 0) - options.vma_adjustment
        self._find_relative_path = cache(symbolizer.find_relative_path)
        # All sections of a relocatable object start at 0. The index lays them out consecutively, code first.
        # LLVM also counts WebAssembly's addresses from its only loaded section, the code, as DWARF does.
        self._has_section_offsets = symbolizer.is_relocatable or symbolizer.format == "wasm"
        sections = symbolizer.list_sections() if self._has_section_offsets else []
        self._sections = sorted(
            (entry.address, entry.size) for entry in sections if entry.address is not None
        )

    def _list_stored_addresses(self, address: int) -> list[int]:
        """Return the signed addresses in the index that the requested `address` can mean, best first."""
        address = (address + self._bias) & ADDRESS_MASK
        if not self._has_section_offsets:
            return [to_signed(address)]
        return [start + address for start, size in self._sections if address < size]

    def _to_object_address(self, stored_address: int) -> int:
        if not self._has_section_offsets:
            return to_unsigned(stored_address)
        starts = (start for start, size in self._sections if start <= stored_address < start + size)
        return to_unsigned(stored_address - next(starts, 0))

    def _find_symbols(self, stored_addresses: list[int]) -> list[SymbolRange | None]:
        """Return the symbols of `stored_addresses`, without PLT stubs, which have none in the file."""
        symbols = self._symbolizer.find_symbols(stored_addresses)
        return [symbol if symbol and symbol.kind != "plt" else None for symbol in symbols]

    def _find_starts(self, stored_addresses: list[int]) -> list[tuple[FunctionStart, ...]]:
        start_chains = self._symbolizer.find_function_starts(stored_addresses)
        if not self._has_section_offsets and stored_addresses and stored_addresses[0] >= 0:
            return start_chains
        return [
            tuple(
                start._replace(address=start.address and self._to_object_address(start.address))
                for start in starts
            )
            for starts in start_chains
        ]

    def _symbolize_batch(
        self, stored_addresses: list[int], has_inlines: bool, keeps_inlined_name: bool = False
    ) -> list[CodeResult]:
        """Without `has_inlines`, LLVM gives the innermost position with the symbol, unless `keeps_inlined_name`."""
        discriminators: dict[int, int] = {}
        chains = self._symbolizer.find_debug_chains(stored_addresses, discriminators)
        unknown = [None] * len(chains)
        symbols = self._find_symbols(stored_addresses) if self._options.functions == "linkage" else unknown
        start_lists = self._find_starts(stored_addresses) if self._needs_starts else unknown
        results = []
        for address, chain, symbol, starts in zip(
            stored_addresses, chains, symbols, start_lists, strict=True
        ):
            chain = chain or UNKNOWN_CHAIN
            if starts is not None and len(starts) != len(chain):
                starts = (FunctionStart(),) * len(chain)
            outermost_name = chain[-1].function
            if not has_inlines:
                if keeps_inlined_name and len(chain) > 1:
                    symbol = None
                chain, starts = chain[:1], starts and starts[:1]
            if symbol:
                if symbol.name != chain[-1].function:
                    name = select_outermost_name(outermost_name, symbol.name)
                    chain = (*chain[:-1], chain[-1]._replace(function=name))
                if starts and starts[-1].address != (entry := self._to_object_address(symbol.address)):
                    starts = (*starts[:-1], starts[-1]._replace(address=entry))
            results.append(CodeResult(chain, discriminators.get(address, 0), starts or ()))
        return results

    def iter_code_results(
        self, addresses: Iterable[int], has_inlines: bool
    ) -> Iterator[tuple[int, CodeResult]]:
        """Yield each distinct one of `addresses` with its result. Neighbours are adjacent, which caches favor."""
        requested: dict[int, int] = {}
        for address in set(addresses):
            if stored_addresses := self._list_stored_addresses(address):
                requested[stored_addresses[0]] = address
            else:
                yield address, CodeResult()
        ordered = sorted(requested)
        self._symbolizer.prepare_batch(ordered)
        for start in range(0, len(ordered), ADDRESS_BATCH_SIZE):
            batch = ordered[start : start + ADDRESS_BATCH_SIZE]
            results = self._symbolize_batch(batch, has_inlines, self._options.style == "GNU")
            yield from zip(map(requested.__getitem__, batch), results, strict=True)

    def _describe_symbol(self, stored_addresses: list[int]) -> DataResult:
        symbols = list(filter(None, self._find_symbols(stored_addresses)))
        if not symbols:
            return DataResult()
        symbol = next((symbol for symbol in symbols if symbol.kind == "object"), symbols[0])
        name = self._symbolizer.restore_bytes(symbol.name)
        return DataResult(
            demangle_like_llvm(name) if "demangle" in self._options.switches else name,
            self._to_object_address(symbol.address),
            0 if symbol.size_inferred else symbol.size,
        )

    def symbolize_data(self, address: int) -> DataResult:
        return self._describe_symbol(self._list_stored_addresses(address))

    def _resolve_symbol(self, name: str, offset: int) -> list[int]:
        """Return the stored address of `name` plus `offset`. As in LLVM, an offset past the symbol is ignored."""
        is_pattern = re.search(r"[*\[+]", name) is not None
        address = None if is_pattern else self._symbolizer.resolve_name(escape_non_utf8(name))
        if address is None:
            return []
        [symbol] = self._find_symbols([address])
        return [address + offset if symbol and offset < symbol.address + symbol.size - address else address]

    def locate_code_symbol(self, name: str, offset: int) -> CodeResult | None:
        """Return the position of the symbol `name` plus `offset`, or None if it has none."""
        results = self._symbolize_batch(self._resolve_symbol(name, offset), has_inlines=False)
        return results[0] if results and results[0].chain[0].file else None

    def locate_data_symbol(self, name: str, offset: int) -> DataResult:
        return self._describe_symbol(self._resolve_symbol(name, offset))

    def format_function(self, linkage_name: str | None) -> str | None:
        if linkage_name is None or self._options.functions == "none":
            return None
        name = self._symbolizer.restore_bytes(linkage_name)
        if self._options.functions == "short":
            return derive_short_name(name)
        return demangle_like_llvm(name) if "demangle" in self._options.switches else name

    def format_file(self, path: str | None) -> str | None:
        if path is None:
            return None
        if "relativenames" in self._options.switches:
            path = self._find_relative_path(path)
        path = self._symbolizer.restore_bytes(path)
        if "basenames" not in self._options.switches:
            return path
        return (path.replace("\\", "/") if self._symbolizer.format == "pe" else path).rpartition("/")[2]


def _search_build(build_id: str, logged_path: str, options: Options, notify: Notifier) -> str | None:
    """Return a file with `build_id`: `logged_path`, any file of a debug directory, or a download."""
    from cidx.indexer.build.build_id_search import BuildIdSearch, read_build_id

    if os.path.isfile(logged_path) and read_build_id(logged_path) == build_id:
        return logged_path
    client = None
    if "debuginfod" in options.switches:
        from cidx.core.debuginfod import DebuginfodClient

        client = DebuginfodClient(lambda server, message: notify(f"{server}: {message}"))
    search = BuildIdSearch(options.debug_dirs, client, set())
    return next(iter(search.list_local_paths(build_id)), None) or search.download(build_id, "debuginfo")


def _open_symbolizer(name: ModuleName, options: Options, notify: Notifier) -> Symbolizer:
    if name.is_build_id:
        if symbolizer := open_build_id(name.text, notify, debug_dirs=options.debug_dirs):
            return symbolizer
        if debug_path := _search_build(name.text.lower(), name.logged_path, options, notify):
            return open_file(debug_path, notify, debug_dirs=options.debug_dirs)
        raise BadInput("could not find build ID")
    path, arch = name.text, options.default_arch
    if ":" in path and not os.path.exists(path) and os.path.exists(path.rpartition(":")[0]):
        path, _, arch = path.rpartition(":")
    if not os.path.isfile(path):
        os.listdir(path)  # raises the error that LLVM reports for a missing file
        raise BadInput("Is a directory")
    return open_file(path, notify, arch=arch, debug_dirs=options.debug_dirs)


def open_module(name: ModuleName, options: Options, notify: Notifier) -> Module | str:
    """Return the module `name`, or why it cannot be read. A caller that waits for its reply must still get one."""
    try:
        return Module(_open_symbolizer(name, options, notify), options)
    except OSError as error:
        return error.strerror or str(error)
    except (CidxError, ValueError) as error:  # ValueError: a NUL in the path
        return str(error).removeprefix(f"{name.text}: ")
