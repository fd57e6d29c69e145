"""Where glibc's dynamic linker looks for a library, apart from the paths that a program gives (ld.so(8))."""

import os
import re
import struct
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cidx.core.cursor import read_c_string
from cidx.core.errors import BadInput
from cidx.indexer.binary.blobs import Blob

_CACHE_PATH = "/etc/ld.so.cache"
_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_CACHE_HEADER = struct.Struct("=20xI24x")  # the number of entries
_CACHE_ENTRY = struct.Struct("=4xII4xQ")  # the offsets of a name and a path, and the hardware capabilities
# The default directories are compiled into the dynamic linker, as consecutive strings that end in a slash.
_DIRECTORY_LIST = re.compile(rb"(?:/[\w/.+-]{0,200}lib[\w/.+-]{0,200}/\0)+")
_MAX_LINKER_SIZE = 4 << 20
_USUAL_DIRECTORIES = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
# What each level of the x86-64 psABI adds, as /proc/cpuinfo names it.
_X86_LEVELS = {
    "x86-64-v2": "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "x86-64-v3": "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}


def _read_file(path: str) -> bytes:
    with suppress(OSError):
        return Path(path).read_bytes()
    return b""


def read_default_directories(linker_path: str | None) -> list[str]:
    """Return the directories that the dynamic linker at `linker_path` searches last."""
    with suppress(OSError, BadInput):
        data = Blob.from_file(linker_path).read(0, _MAX_LINKER_SIZE) if linker_path else b""
        if strings := max(_DIRECTORY_LIST.findall(data), key=len, default=b""):
            return os.fsdecode(strings).split("/\0")[:-1]
    return list(_USUAL_DIRECTORIES)


class Host:
    """This machine's library cache and processor."""

    @cached_property
    def _cpu_words(self) -> set[str]:
        return set(_read_file("/proc/cpuinfo").partition(b"\n\n")[0].decode("latin-1").split())

    @cached_property
    def capability_directories(self) -> list[str]:
        """The subdirectories for this processor that are searched before each directory, the best first."""
        directories: list[str] = []
        for level, flags in _X86_LEVELS.items():
            if not self._cpu_words.issuperset(flags.split()):
                break
            directories.insert(0, f"glibc-hwcaps/{level}")
        return directories

    def list_platforms(self, machine: str) -> list[str]:
        """Return the values that $PLATFORM may have for ELF files of `machine`. Some glibc versions name Intel's."""
        if machine == "386":
            return ["i686"]
        is_haswell = "GenuineIntel" in self._cpu_words and len(self.capability_directories) > 1
        return ["haswell"] * is_haswell + [os.uname().machine]

    @cached_property
    def _cache(self) -> dict[str, list[tuple[str, int]]]:
        data = _read_file(_CACHE_PATH)
        data = data[max(data.find(_CACHE_MAGIC), 0) :]  # an older format may precede it
        entries: dict[str, list[tuple[str, int]]] = {}
        with suppress(struct.error, ValueError):  # the linker ignores a damaged cache too
            for row in range(_CACHE_HEADER.unpack_from(data)[0] if data.startswith(_CACHE_MAGIC) else 0):
                name, path, capabilities = _CACHE_ENTRY.unpack_from(
                    data, _CACHE_HEADER.size + row * _CACHE_ENTRY.size
                )
                entries.setdefault(read_c_string(data, name), []).append(
                    (read_c_string(data, path), capabilities)
                )
        return entries

    def list_cached_paths(self, name: str) -> list[str]:
        """Return the paths in ld.so.cache for the library `name`, of any machine, the best first."""
        entries = self._cache.get(name, [])
        return [
            path
            for directory in self.capability_directories
            for path, _ in entries
            if f"/{directory}/" in path
        ] + [path for path, capabilities in entries if not capabilities]
