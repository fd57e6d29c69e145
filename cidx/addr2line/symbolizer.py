"""The lookups in one object that the stand-ins need, whatever they are answered from.

Addresses are signed, as in the database, and each list of them must ascend.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from cidx.core.demangle import demangle
from cidx.queries.lookup.range_queries import Chain, is_nameless, with_function_name


class SymbolRange(NamedTuple):
    name: str  # mangled
    address: int
    size: int  # inferred if the symbol has none
    kind: str  # as in the table `symbols`
    size_inferred: int


class SectionRange(NamedTuple):
    name: str
    address: int | None  # None if it is not loaded
    size: int


class FunctionStart(NamedTuple):
    """The first address of a function or an inlined copy, and the position of its declaration."""

    address: int | None = None  # None for a function in several ranges: its symbol has its entry
    file: str | None = None
    line: int | None = None


class CodeFrame(NamedTuple):
    """A function at an address. What is unknown is None."""

    linkage_name: str | None
    file: str | None
    line: int | None
    column: int | None
    discriminator: int | None  # only the innermost frame has one
    start: FunctionStart

    @property
    def demangled_name(self) -> str | None:
        return self.linkage_name and demangle(self.linkage_name)


class Symbolizer(ABC):
    """`cidx.addr2line.engine` opens one. No lock is held between calls."""

    def __init__(self, format: str | None, bits: int, is_relocatable: bool, file_paths: list[str]) -> None:
        """`file_paths` are the object's file, then the other files that its names may have been read from."""
        self.bits, self.is_relocatable, self.file_paths = bits, is_relocatable, file_paths
        self.format = format  # as in the table `objects`
        self._restore_name: Callable[[str], bytes] | None = None

    @abstractmethod
    def find_debug_chains(self, addresses: list[int], discriminators: dict[int, int]) -> list[Chain]:
        """Return the frames that the debug information has for each address, with linkage names.

        The discriminator of each address that has one is stored in `discriminators`.
        """

    @abstractmethod
    def find_function_starts(self, addresses: list[int]) -> list[tuple[FunctionStart, ...]]:
        """Return for each address the start of each of its scopes, innermost first."""

    @abstractmethod
    def find_symbols(self, addresses: list[int]) -> list[SymbolRange | None]:
        """Return the code or data symbol that contains each address."""

    @abstractmethod
    def resolve_name(self, text: str) -> int | None:
        """Return the address of `text`, which is a symbol or a section with an optional +OFFSET."""

    @abstractmethod
    def list_sections(self) -> list[SectionRange]: ...

    @abstractmethod
    def find_relative_path(self, path: str) -> str:
        """Return `path`, a file of an earlier result, without the compile directory that it was joined to."""

    @abstractmethod
    def find_image_base(self) -> int:
        """Return the lowest address of the loaded segments, or 0 if there are none."""

    def prepare_batch(self, addresses: list[int]) -> None:  # noqa: B027
        """Announce all the `addresses` that the next calls will ask about, a part at a time."""

    def find_chains(self, addresses: list[int], discriminators: dict[int, int]) -> list[Chain]:
        """Return `find_debug_chains`, with each unnamed outermost function named after its symbol.

        A PLT stub stays unnamed, since the file has no symbol for it.
        """
        chains = self.find_debug_chains(addresses, discriminators)
        rows = [row for row, chain in enumerate(chains) if is_nameless(chain)]
        symbols = self.find_symbols([addresses[row] for row in rows]) if rows else []
        for row, symbol in zip(rows, symbols, strict=True):
            if symbol and symbol.kind != "plt":
                chains[row] = with_function_name(chains[row], symbol.name)
        return chains

    def find_frames(self, addresses: list[int]) -> list[list[CodeFrame]]:
        """Return the frames of each address, innermost first: `find_chains` with the starts of the functions."""
        discriminators: dict[int, int] = {}
        chains = self.find_chains(addresses, discriminators)
        return [
            [
                CodeFrame(
                    *frame,
                    None if depth else discriminators.get(address),
                    starts[depth] if depth < len(starts) else FunctionStart(),
                )
                for depth, frame in enumerate(chain)
            ]
            for address, chain, starts in zip(
                addresses, chains, self.find_function_starts(addresses), strict=True
            )
        ]

    def restore_bytes(self, stored: str) -> str:
        """Return the name or path `stored` with each escaped non-UTF-8 byte as a surrogate."""
        if "\\x" not in stored:
            return stored
        if self._restore_name is None:
            from cidx.addr2line.original_bytes import OriginalBytes

            self._restore_name = OriginalBytes(self.file_paths).restore_name
        return self._restore_name(stored).decode("utf-8", "surrogateescape")
