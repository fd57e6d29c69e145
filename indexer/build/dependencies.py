"""Resolving the libraries that an ELF file needs as glibc's dynamic linker does, by reading and never by running."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from cidx.core.errors import BadInput
from cidx.core.read_errors import PARSE_ERRORS
from cidx.indexer.binary.blobs import Blob
from cidx.indexer.formats.elf.dynamic import read_dynamic_entries, read_dynamic_texts
from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.formats.elf.loader_paths import Host, read_default_directories
from cidx.indexer.formats.elf.recovered_sections import recover_sections

_NO_DEFAULT_LIBRARIES = 0x800  # DF_1_NODEFLIB
_MAX_PATH_SIZE = 4096
_TOKEN = re.compile(r"\$(?:(ORIGIN|LIB|PLATFORM)\b|\{(ORIGIN|LIB|PLATFORM)\})")


class Dependency(NamedTuple):
    name: str
    path: str | None  # None if it was not found
    needed_by: str


class _Abi(NamedTuple):
    machine: str
    bits: int
    big_endian: bool


class _LinkingInfo(NamedTuple):
    abi: _Abi
    is_shared: bool
    interpreter: str | None
    texts: list[tuple[str, str]]  # the dynamic entries that are strings, by tag
    uses_default_directories: bool

    def get_text(self, tag: str) -> str | None:
        return dict(self.texts).get(tag)


class _LoadedFile(NamedTuple):
    path: str
    info: _LinkingInfo
    inherited_directories: list[str]  # the DT_RPATH of the files that led to it, the nearest first


def _read_linking_info(path: str) -> _LinkingInfo | None:
    """Return None if there is no readable ELF file at `path`."""
    with suppress(BadInput, OSError, *PARSE_ERRORS):
        elf = ElfFile(Blob.from_file(path))
        if not elf.has_section_table:
            recover_sections(elf, [])
        interpreters = (
            os.fsdecode(
                elf.blob.read(segment.p_offset, min(segment.p_filesz, _MAX_PATH_SIZE)).partition(b"\0")[0]
            )
            for segment in elf.segments
            if segment.p_type == "PT_INTERP" and not elf.is_debug_only
        )
        return _LinkingInfo(
            _Abi(elf.machine, elf.bits, elf.big_endian),
            elf.header.e_type == "ET_DYN",
            next(interpreters, None),
            read_dynamic_texts(elf),
            not dict(read_dynamic_entries(elf)).get("FLAGS_1", 0) & _NO_DEFAULT_LIBRARIES,
        )
    return None


def _substitute_tokens(text: str, values: dict[str, str]) -> str:
    return _TOKEN.sub(lambda match: values[match[1] or match[2]], text)


def _make_absolute(path: str) -> str:
    """Unlike `abspath`, follow a symbolic link before a `..` that comes after it."""
    directory, name = os.path.split(path)
    return (
        os.path.join(os.path.realpath(directory), name) if ".." in path.split("/") else os.path.abspath(path)
    )


class DependencyResolver:
    """Resolves the dependencies of any number of files, reading each library once."""

    def __init__(self, is_readable: Callable[[str], bool] = os.path.isfile) -> None:
        """`is_readable` says whether a path is a regular file that may be opened."""
        self.is_readable = is_readable
        self.host = Host()
        self.read_info = cache(_read_linking_info)
        self.get_default_directories = cache(read_default_directories)

    def iter_dependencies(self, path: str) -> Iterator[Dependency]:
        """Yield what loading the file at `path` would load, in that order; nothing unless it is ELF or Mach-O."""
        if self.is_readable(path) and (info := self.read_info(path)):
            # The kernel resolves the links to a program, so its $ORIGIN is its real directory.
            root = _LoadedFile(os.path.realpath(path) if info.interpreter else path, info, [])
            yield from _Process(self, root).iter_dependencies()
        elif self.is_readable(path):
            from cidx.indexer.formats.macho.dependencies import iter_dylibs  # most builds have only ELF files

            yield from map(Dependency._make, iter_dylibs(path, self.is_readable))


class _Process:
    """The search of one dynamic linker, for the file `root` and then for each library, breadth first."""

    def __init__(self, resolver: DependencyResolver, root: _LoadedFile) -> None:
        self._resolver, self._root = resolver, root
        # A library names no dynamic linker, so that of this process stands in.
        own_info = resolver.read_info("/proc/self/exe")
        own_interpreter = own_info.interpreter if own_info and own_info.abi == root.info.abi else None
        self._default_directories = resolver.get_default_directories(root.info.interpreter or own_interpreter)
        self._environment_directories = self._expand_list(
            os.environ.get("LD_LIBRARY_PATH", "").replace(";", ":"), root
        )

    def _expand_tokens(self, text: str, file: _LoadedFile) -> list[str]:
        """Return `text` with its dynamic string tokens expanded, once for each value that $PLATFORM may have."""
        values = {
            "ORIGIN": os.path.dirname(file.path),
            "LIB": re.sub(".*?/(?=lib)", "", self._default_directories[0], count=1),
        }
        platforms = self._resolver.host.list_platforms(file.info.abi.machine) if "PLATFORM" in text else [""]
        return [_substitute_tokens(text, values | {"PLATFORM": platform}) for platform in platforms]

    def _expand_list(self, text: str | None, file: _LoadedFile) -> list[str]:
        entries = text.split(":") if text else []
        return [directory for entry in entries for directory in self._expand_tokens(entry or ".", file)]

    def _list_rpath_directories(self, file: _LoadedFile) -> list[str]:
        own_path = file.info.get_text("RPATH") if file.info.get_text("RUNPATH") is None else None
        return self._expand_list(own_path, file) + file.inherited_directories

    def _iter_candidates(self, name: str, file: _LoadedFile) -> Iterator[str]:
        if "/" in name:
            yield name
            return
        host, runpath = self._resolver.host, file.info.get_text("RUNPATH")
        subdirectories = host.capability_directories if file.info.abi.machine == "X86_64" else []

        def iter_paths(directories: list[str]) -> Iterator[str]:
            return (
                os.path.join(directory, subdirectory, name)
                for directory in directories
                for subdirectory in (*subdirectories, "")
            )

        if runpath is None:
            yield from iter_paths(self._list_rpath_directories(file))
        yield from iter_paths(self._environment_directories + self._expand_list(runpath, file))
        if file.info.uses_default_directories:
            yield from host.list_cached_paths(name)
            yield from iter_paths(self._default_directories)
        else:
            prefixes = tuple(f"{directory}/" for directory in self._default_directories)
            yield from (path for path in host.list_cached_paths(name) if not path.startswith(prefixes))

    def _find_library(self, names: list[str], file: _LoadedFile) -> _LoadedFile | None:
        for name in names:
            for path in filter(self._resolver.is_readable, self._iter_candidates(name, file)):
                info = self._resolver.read_info(path := _make_absolute(path))
                if info and info.is_shared and info.abi == self._root.info.abi:
                    return _LoadedFile(path, info, self._list_rpath_directories(file))
        return None

    def iter_dependencies(self) -> Iterator[Dependency]:
        root = self._root
        loaded_names, loaded_paths = {root.info.get_text("SONAME")}, {os.path.realpath(root.path)}
        if interpreter := root.info.interpreter:
            linker = self._find_library([os.path.abspath(interpreter)], root)
            loaded_names.add(linker and linker.info.get_text("SONAME"))
            yield Dependency(interpreter, linker and linker.path, root.path)
        queue = deque([root])
        while queue:
            file = queue.popleft()
            for tag, text in file.info.texts:
                names = self._expand_tokens(text, file)
                if tag not in ("NEEDED", "FILTER", "AUXILIARY") or names[0] in loaded_names:
                    continue
                library = self._find_library(names, file)
                if library or tag != "AUXILIARY":
                    yield Dependency(text, library and library.path, file.path)
                if library:
                    loaded_names |= {names[0], library.info.get_text("SONAME")}
                    if (real_path := os.path.realpath(library.path)) not in loaded_paths:
                        loaded_paths.add(real_path)
                        queue.append(library)
