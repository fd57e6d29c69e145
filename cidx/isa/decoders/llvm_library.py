"""Finds and loads a shared library with LLVM's C disassembler (llvm-c/Disassembler.h)."""

import ctypes
import re
import sys
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path

from cidx.core.errors import DecoderUnavailable

WHEEL_LIBRARY = "rocm/llvm/librocmllvm.so"
SYSTEM_DIRECTORIES = (
    "/usr/lib/*-linux-*",
    "/usr/lib64",
    "/usr/lib",
    "/usr/local/lib",
    f"{sys.base_prefix}/lib",
)
COMPONENTS = ("TargetInfo", "TargetMC", "Disassembler")


class LlvmLibrary:
    def __init__(self, path: str) -> None:
        try:
            self.api = ctypes.CDLL(path)
            create, decode = self.api.LLVMCreateDisasmCPUFeatures, self.api.LLVMDisasmInstruction
        except (OSError, AttributeError) as error:
            raise DecoderUnavailable(f"{path}: not a usable LLVM library ({error})") from error
        text, pointer, number = ctypes.c_char_p, ctypes.c_void_p, ctypes.c_uint64
        create.argtypes = [text, text, text, pointer, ctypes.c_int, pointer, pointer]
        create.restype = pointer
        decode.argtypes = [pointer, text, number, number, text, ctypes.c_size_t]
        decode.restype = ctypes.c_size_t
        self.api.LLVMSetDisasmOptions.argtypes = [pointer, number]
        self.version = (
            ".".join(map(str, self._get_version() or _parse_version_from_name(path))) or "of unknown version"
        )

    def _get_version(self) -> list[int]:
        if not hasattr(self.api, "LLVMGetVersion"):  # before LLVM 16
            return []
        parts = [ctypes.c_uint() for _ in range(3)]
        self.api.LLVMGetVersion(*map(ctypes.byref, parts))
        return [part.value for part in parts]

    def initialize(self, backend: str) -> None:
        """Initialize `backend`, or all backends: some of AMD's builds export only the functions for all."""
        for component in COMPONENTS:
            for name in (f"LLVMInitialize{backend}{component}", f"LLVMInitializeAll{component}s"):
                with suppress(AttributeError):
                    self.api[name]()
                    break


def _parse_version_from_name(path: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", Path(path).name.removesuffix(".so.1"))]


@cache
def _load_library(path: str) -> LlvmLibrary:
    return LlvmLibrary(path)


def find_library(explicit_path: str | None, for_amd: bool) -> LlvmLibrary:
    """Load `explicit_path`; without it, AMD's wheel if `for_amd`, or else the system's newest library."""
    if explicit_path is not None:
        return _load_library(str(Path(explicit_path).absolute()))
    wheel_paths = [
        str(Path(directory, WHEEL_LIBRARY))
        for directory in sys.path
        if for_amd and Path(directory).is_absolute()
    ]
    system_paths = [
        path
        for directory in SYSTEM_DIRECTORIES
        for path in glob(f"{directory}/libLLVM[-.]*")
        if ".so" in path
    ]
    for path in wheel_paths + sorted(system_paths, key=_parse_version_from_name, reverse=True):
        with suppress(DecoderUnavailable):
            return _load_library(path)
    remedy = 'run "pip install rocm-llvm-python", or install' if for_amd else "install"
    raise DecoderUnavailable(f"no LLVM library found: {remedy} your system's (libllvm19 on Debian)")
