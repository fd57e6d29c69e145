"""capstone, through its shared library: its Python package would import all its tables."""

import ctypes
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from cidx.core.errors import DecoderUnavailable
from cidx.isa.decode_request import DecodeBatch
from cidx.isa.decoders import capstone_records
from cidx.isa.model import Machine
from cidx.isa.registry import CS_PPC, CS_X86, get_capstone_target

MAJOR_VERSION = 5  # the version whose record layout capstone_records reads
NOT_INSTALLED_MESSAGE = (
    f'capstone {MAJOR_VERSION} is not installed: run pip install "capstone=={MAJOR_VERSION}.*"'
)


@cache
def _find_package_directory() -> Path:
    spec = find_spec("capstone")
    if spec is None or spec.origin is None:
        raise DecoderUnavailable(NOT_INSTALLED_MESSAGE)
    return Path(spec.origin).parent


@cache
def _load_library() -> ctypes.CDLL:
    bundled = sorted(_find_package_directory().glob("lib/libcapstone.*"))
    try:
        library = ctypes.CDLL(str(bundled[0]) if bundled else f"libcapstone.so.{MAJOR_VERSION}")
    except OSError as error:
        raise DecoderUnavailable(NOT_INSTALLED_MESSAGE) from error
    if library.cs_version(None, None) >> 8 != MAJOR_VERSION:
        raise DecoderUnavailable(NOT_INSTALLED_MESSAGE)
    size, pointer = ctypes.c_size_t, ctypes.c_void_p
    library.cs_open.argtypes = [ctypes.c_int, ctypes.c_uint, pointer]
    library.cs_disasm.argtypes = [size, ctypes.c_char_p, size, ctypes.c_uint64, size, pointer]
    library.cs_disasm.restype = size
    library.cs_free.argtypes = [pointer, size]
    return library


def _get_version() -> str:
    """Return the package's version. The shared library reports only its major and minor version."""
    for directory in _find_package_directory().parent.glob("capstone-*.dist-info"):
        return directory.stem.removeprefix("capstone-")
    return str(MAJOR_VERSION)


@cache
def has_iced() -> bool:
    """Return whether iced-x86 is installed. It is a requirement only on x86-64 hosts."""
    return find_spec("iced_x86") is not None


class CapstoneDecoder:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._architecture, modes = get_capstone_target(machine)
        self._handles = [self._open_handle(mode) for mode in modes]
        self.name = f"capstone {_get_version()}"
        if self._architecture == CS_X86 and not has_iced():
            self.name += " without iced-x86"

    def _open_handle(self, mode: int) -> int:
        handle = ctypes.c_size_t()
        if _load_library().cs_open(self._architecture, mode, ctypes.byref(handle)) != 0:
            raise DecoderUnavailable(f"this capstone was built without {self._machine.isa}")
        return handle.value

    def fill(self, batch: DecodeBatch) -> None:
        code = batch.get_code()
        primary_handle, *fallback_handles = self._handles
        capstone_records.fill_batch(batch, partial(_disassemble_range, primary_handle, code))
        for handle in fallback_handles:
            capstone_records.fill_gaps(batch, partial(_disassemble_range, handle, code))
        if self._architecture == CS_PPC:
            _correct_powerpc(batch, code, self._machine.big_endian)
        if self._architecture == CS_X86 and (entries := batch.find_unverified_entries()):
            _correct_x86(batch, entries, 64 if self._machine.isa == "x86-64" else 32)


def _correct_x86(batch: DecodeBatch, entries: list[int], bits: int) -> None:
    """Replace the text of the `entries` that capstone cannot decode or may misdecode."""
    if not has_iced():
        for entry in entries:
            batch.mnemonics[entry] = ""
        return
    from cidx.isa.decoders import iced

    iced.replace_texts(batch, entries, bits)


def _correct_powerpc(batch: DecodeBatch, code: bytes, big_endian: bool) -> None:
    """Correct each unconditional `bc`, such as `bcl 20, 31`, which capstone prints as testing the counter."""
    for entry in batch.find_unverified_entries():
        start = batch.starts[entry]
        word = int.from_bytes(code[start : start + 4], "big" if big_endian else "little")
        if word >> 26 == 16:
            batch.mnemonics[entry] = ("bc", "bcl", "bca", "bcla")[word & 3]
            batch.operands[entry] = f"{word >> 21 & 31}, {word >> 16 & 31}, {word & 0xFFFC:#x}"


def _disassemble_range(handle: int, code: bytes, start: int, end: int) -> bytes:
    library = _load_library()
    records = ctypes.c_void_p()
    count = library.cs_disasm(handle, code[start:end], end - start, start, 0, ctypes.byref(records))
    if count == 0:
        return b""
    copy = ctypes.string_at(records, count * capstone_records.RECORD_SIZE)
    library.cs_free(records, count)
    return copy
