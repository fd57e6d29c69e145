"""Naming PLT stubs after the GOT slots that they jump through."""

import re
import struct
from collections.abc import Callable, Iterator

from cidx.indexer.formats.elf.file import ElfFile
from cidx.indexer.model.objects import Slot, Symbol, make_stub_symbol

PLT_SECTIONS = (".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt")
# An optional endbr, mold's mov to r11d, an optional bnd prefix, then jmp *slot.
_X86_STUB = re.compile(rb"(?:\xf3\x0f\x1e[\xfa\xfb])?(?:\x41\xbb....)?\xf2?\xff([\x25\xa3])(....)", re.DOTALL)
_A64_BTI_C = 0xD503245F

# The offset, size and slot address of each stub in a section.
Stubs = Iterator[tuple[int, int, int]]


def _sign_extend(value: int, bits: int) -> int:
    return (value & (1 << bits) - 1 ^ 1 << bits - 1) - (1 << bits - 1)


def _unpack_words(code: bytes, byte_order: str = "<") -> tuple[int, ...]:
    return struct.unpack_from(f"{byte_order}{len(code) // 4}I", code)


def _find_x86_stubs(elf: ElfFile, code: bytes, address: int) -> Stubs:
    got = elf.get_section(".got.plt") or elf.get_section(".got")
    for offset in range(0, len(code), 8):
        if match := _X86_STUB.match(code, offset):
            operand = int.from_bytes(match[2], "little", signed=True)
            if elf.machine == "X86_64":
                yield offset, 16, address + match.end() + operand
            elif match[1] == b"\x25":
                yield offset, 16, operand & 0xFFFF_FFFF
            elif got:
                yield offset, 16, got.address + operand


def _find_a64_stubs(elf: ElfFile, code: bytes, address: int) -> Stubs:
    words = _unpack_words(code)
    for index, (adrp, load) in enumerate(zip(words, words[1:], strict=False)):  # noqa: RUF007
        if adrp & 0x9F00_001F == 0x9000_0010 and load & 0xFFC0_03FF == 0xF940_0211:  # x16, then x17
            pages = _sign_extend((adrp >> 5 & 0x7FFFF) << 2 | adrp >> 29 & 3, 21)
            slot = ((address + 4 * index >> 12) + pages << 12) + 8 * (load >> 10 & 0xFFF)
            yield 4 * (index - (index > 0 and words[index - 1] == _A64_BTI_C)), 24, slot


def _find_a32_stubs(elf: ElfFile, code: bytes, address: int) -> Stubs:
    start = slot = 0
    for index, word in enumerate(_unpack_words(code)):
        rotation = 2 * (word >> 8 & 0xF)
        immediate = ((word & 0xFF) >> rotation | (word & 0xFF) << 32 - rotation) & 0xFFFF_FFFF
        if word >> 12 == 0xE28FC:  # add ip, pc, #imm
            start, slot = 4 * index, address + 4 * index + 8 + immediate
        elif word >> 12 == 0xE28CC:  # add ip, ip, #imm
            slot += immediate
        elif word >> 12 == 0xE5BCF:  # ldr pc, [ip, #imm]!
            yield start, 4 * index + 4 - start, slot + (word & 0xFFF) & 0xFFFF_FFFF


def _find_riscv_stubs(elf: ElfFile, code: bytes, address: int) -> Stubs:
    words = _unpack_words(code)
    for index, (auipc, load) in enumerate(zip(words, words[1:], strict=False)):  # noqa: RUF007
        if auipc & 0xFFF == 0xE17 and load & 0xF8FFF == 0xE0E03:  # both into t3
            yield (
                4 * index,
                16,
                address + 4 * index + _sign_extend(auipc & ~0xFFF, 32) + _sign_extend(load >> 20, 12),
            )


def _find_s390x_stubs(elf: ElfFile, code: bytes, address: int) -> Stubs:
    for offset in range(0, len(code), 32):
        if code[offset : offset + 2] == b"\xc0\x10":  # larl %r1, slot
            yield (
                offset,
                32,
                address + offset + 2 * int.from_bytes(code[offset + 2 : offset + 6], signed=True),
            )


_STUB_FINDERS: dict[str, Callable[[ElfFile, bytes, int], Stubs]] = {
    "X86_64": _find_x86_stubs,
    "386": _find_x86_stubs,
    "AARCH64": _find_a64_stubs,
    "ARM": _find_a32_stubs,
    "RISCV": _find_riscv_stubs,
    "S390": _find_s390x_stubs,
}


def iter_plt_symbols(elf: ElfFile, slots: dict[int, Slot]) -> Iterator[Symbol]:
    find_stubs = _STUB_FINDERS.get(elf.machine)
    for section in map(elf.get_section, PLT_SECTIONS):
        if find_stubs and section and section.is_code:
            stubs = list(find_stubs(elf, elf.read_section(section), section.address))
            ends = [offset for offset, _, _ in stubs[1:]] + [section.size]
            for (offset, size, slot), end in zip(stubs, ends, strict=False):
                if slot in slots and slots[slot].name:
                    yield make_stub_symbol(
                        slots[slot].name, section.address + offset, min(size, end - offset)
                    )
