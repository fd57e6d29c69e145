"""The GPU target of an ELF file."""

import struct
from collections.abc import Iterator
from typing import Any

import msgpack

from cidx.indexer.formats.elf.file import ElfFile

# By the low byte of e_flags ("AMDGPU EF_AMDGPU_MACH Values" in LLVM's AMDGPU guide), from 0x20; - is unused.
_AMD_MODELS = """
600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906
908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a
940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950
- 9-generic 10-1-generic 10-3-generic 11-generic 1152 - - 1153 12-generic 1251 12-5-generic - - - 9-4-generic
"""
_AMD_MODEL_BY_NUMBER = {
    number: f"gfx{name}" for number, name in enumerate(_AMD_MODELS.split(), 0x20) if name != "-"
}
_AMD_HSA, _AMD_CODE_OBJECT_4 = 64, 2  # as the OS ABI and its version
_AMD_METADATA = 32
_FEATURE_SIGNS = {2: "-", 3: "+"}  # 0 means "unsupported" and 1 means "any"

_CUDA_NEW_FLAGS = 8  # the ABI version from which the model is in the second byte of e_flags
_CUDA_OLD_ARCH_SPECIFIC, _CUDA_ARCH_SPECIFIC = 0x800, 0x8
_COMPAT_ARCH_SPECIFIC = 0x09
_NO_VALUE, _SIZED = 1, 4  # the first and last record formats


def read_amd_metadata(elf: ElfFile) -> list[dict[str, Any]]:
    """Return the AMDGPU metadata maps of `elf`; a linker may keep one note for each of its inputs.

    Raises ValueError if a note is damaged.
    """
    notes = (
        contents
        for owner, note_type, contents in elf.iter_notes()
        if (owner, note_type) == ("AMDGPU", _AMD_METADATA)
    )
    maps = [msgpack.unpackb(note, unicode_errors="backslashreplace") for note in notes]
    if not all(isinstance(metadata, dict) for metadata in maps):
        raise ValueError("an AMDGPU metadata note is not a map")
    return maps


def read_amd_target(elf: ElfFile) -> str:
    flags = elf.header.e_flags
    model = _AMD_MODEL_BY_NUMBER.get(flags & 0xFF)
    if model is None:
        targets = (
            str(metadata.get("amdhsa.target", "")).partition("--")[2] for metadata in read_amd_metadata(elf)
        )
        return next(filter(None, targets), f"amdgpu-{flags & 0xFF:#x}")
    abi, version = elf.blob.read(7, 2)
    if abi == _AMD_HSA and version >= _AMD_CODE_OBJECT_4:
        for feature, shift in (("sramecc", 10), ("xnack", 8)):
            if sign := _FEATURE_SIGNS.get(flags >> shift & 3):
                model += f":{feature}{sign}"
    return model


def iter_cuda_attributes(data: bytes, errors: list[str]) -> Iterator[tuple[int, bytes]]:
    """Yield the number and value of each record in `data`, a .nv.info or .nv.compat section.

    A record whose length is unknown ends the iteration, and its description is added to `errors`.
    """
    offset = 0
    while offset + 4 <= len(data):
        form, number, size = struct.unpack_from("<BBH", data, offset)
        if not _NO_VALUE <= form <= _SIZED:
            errors.append(f"attribute {number:#x} has the unknown format {form}")
            return
        start, offset = (offset + 4, offset + 4 + size) if form == _SIZED else (offset + 2, offset + 4)
        if offset > len(data):
            errors.append(f"attribute {number:#x} runs past the end of its section")
            return
        yield number, data[start:offset]


def read_cuda_target(elf: ElfFile) -> str:
    flags = elf.header.e_flags
    if elf.header.e_ident.EI_ABIVERSION < _CUDA_NEW_FLAGS:
        return f"sm_{flags & 0xFF}{'a' if flags & _CUDA_OLD_ARCH_SPECIFIC else ''}"
    compatibility = dict(iter_cuda_attributes(elf.read_section(elf.get_section(".nv.compat")), []))
    is_arch_specific = flags & _CUDA_ARCH_SPECIFIC or any(compatibility.get(_COMPAT_ARCH_SPECIFIC, b""))
    return f"sm_{flags >> 8 & 0xFF}{'a' if is_arch_specific else ''}"
